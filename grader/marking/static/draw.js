// Draws an answer and its mark.
import { drawPaper } from "./paper.js";
import { byId, marker, say } from "./shell.js";

export const round = (points) => Math.round(points * 100) / 100;
export const sum = (items) => items.reduce((total, item) => total + item.points, 0);
export const signed = (points) => `${points > 0 ? "+" : ""}${points}`.replace("-", "−");

export function drawAnswer(view) {
  // The server has sanitised this HTML.
  byId("answer").innerHTML = view.source ? view.html : "";
  byId("earlier").innerHTML = view.earlier;
  byId("before").hidden = !view.earlier;
  byId("source").textContent = view.source;
  byId("name").textContent = view.name;
  byId("position").value = view.position;
  byId("desk").hidden = false;
  drawPaper(view);
}

export function drawMark(view, draft) {
  drawProgress(view);
  drawScore(view, draft);
  const staleReason = whyStale(view);
  byId("stale").hidden = !staleReason;
  byId("why-stale").textContent = staleReason;
  say(byId("overridden"), describeOverride(view));
  say(byId("others"), describeOtherMarkers(view));
  say(byId("file-error"), view.file_error && `Marks are saved, but the reports are out of date. ${view.file_error}`);
}

function drawProgress({ done, total }) {
  byId("total").textContent = total;
  byId("progress").max = total;
  byId("progress").value = done;
  byId("done").textContent = `${done} marked`;
  byId("finished").hidden = done < total;
  const tab = document.querySelector("[aria-current] .tag");
  tab.textContent = `${done} / ${total}`;
  tab.className = done === total ? "tag good" : "tag idle";
}

function drawScore({ rubric, most }, draft) {
  const ticked = rubric.filter((item) => draft.items.includes(item.id));
  const points = round(sum(ticked) + (draft.points ?? 0));
  const score = Math.max(0, Math.min(most, points));
  const isMarked = ticked.length > 0 || draft.points !== null;
  byId("most").textContent = most;
  byId("score").textContent = isMarked ? score : "–";
  say(byId("capped"), score === points ? "" : `The parts add up to ${points}, so the mark is capped.`);
}

function whyStale({ mark, changed, replaced, most }) {
  if (!mark || mark.pending) return "";
  if (changed) return "The answer changed after it was marked.";
  if (mark.out_of !== most) return `This was marked out of ${mark.out_of}, and the question is now worth ${most}.`;
  if (!replaced.length) return "";
  const texts = mark.items.filter((item) => replaced.includes(item.id)).map((item) => `“${item.text}”`);
  return `written.yaml has replaced ${texts.join(" and ") || "an item of this mark"}. Mark this answer again.`;
}

function describeOverride({ override, total_override: total }) {
  if (total) return `${total.by} set this student's total to ${total.score}, so this mark does not change the grade.`;
  if (override) return `${override.by} set this score to ${override.score}, which counts in place of the mark.`;
  return "";
}

function describeOtherMarkers({ also_open: other, free, done, total }) {
  if (other && other !== marker()) return `${other} has this answer open too.`;
  if (!free && done < total) return "Every answer that is left is open on another marker's page.";
  return "";
}

export function drawConflict(theirs, cause) {
  byId("theirs").textContent = `${cause} Your mark is not saved. ${describeMark(theirs.mark)}`;
  byId("conflict").hidden = false;
  byId("conflict").scrollIntoView({ block: "nearest" });
}

function describeMark(mark) {
  if (!mark) return "The answer is not marked.";
  const action = mark.pending ? "wrote" : `gave ${mark.score}`;
  const details = [...mark.items.map((item) => item.text), mark.comment].filter(Boolean).join(" · ");
  return details ? `${mark.marker} ${action}: ${details}` : `${mark.marker} ${action}.`;
}
