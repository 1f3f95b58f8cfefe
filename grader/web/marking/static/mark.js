// Marking one question. A key changes the draft at once, and saving follows. Nothing moves on while a mark is unsaved.
import { drawAnswer, drawConflict, drawMark, drawRubric, round, sum } from "./desk.js";
import { clearEditor, editItem } from "./editor.js";
import { $, call, marker, names, parsePoints, root } from "./shell.js";
import { act, turns, typeInto } from "./turns.js";

const TYPING_PAUSE_MS = 700;
const RENEW_HOLD_MS = 30_000;
const question = $("desk").dataset.question;
const reader = Math.random().toString(36).slice(2);
const stash = `draft ${document.body.dataset.session} ${question}`;

let view = null; // the answer and its mark, as the server last gave them
let draft = null; // the mark on the screen
let unsaved = false;
let saving = null; // the request that is on its way
let conflict = null; // the server's view, when someone else got there first
let failure = ""; // why the last save or move failed
let pause;

const fetchAnswer = (where) => call(`answer?${new URLSearchParams({ ...where, question, reader, marker: marker() })}`);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const badPoints = () => view && !(Math.abs(parsePoints($("points").value)) <= view.most);
// A marker who types ahead believes that the page has moved on. Until they have seen why not, keys change no mark.
const halted = () => !view || conflict || failure || badPoints();

function draftOf({ mark }) {
  const items = mark?.items.map(({ id }) => id) ?? [];
  const given = mark && !mark.pending && (mark.points || !items.length);
  return { items, points: given ? mark.points : null, comment: mark?.comment ?? "" };
}

function draw() {
  document.body.setAttribute("aria-busy", Boolean(turns.moving || saving || (unsaved && !halted())));
  const mend = badPoints() && document.activeElement !== $("points");
  $("error").textContent = mend ? `Extra points must be a number from −${view.most} to ${view.most}.` : failure;
  $("alarm").hidden = !$("error").textContent;
  $("retry").hidden = mend;
  if (!view) return;
  $("conflict").hidden = !conflict;
  $("saved").textContent = standing();
  drawMark(view, draft);
  drawRubric(view, draft, rubricActions);
  if (unsaved) sessionStorage.setItem(stash, JSON.stringify({ ...change(), draft }));
}

function standing() {
  if (unsaved) return halted() ? "Not saved" : "Saving…";
  if (!view.mark) return "Not marked";
  return view.mark.pending ? "Saved, but still to mark" : `Saved by ${view.mark.marker}`;
}

function adopt(answer) {
  const moved = answer.alias !== view?.alias;
  [view, conflict, failure, unsaved] = [answer, null, "", false];
  sessionStorage.removeItem(stash);
  history.replaceState(null, "", `?at=${view.position}`);
  drawAnswer(view);
  show(draftOf(view));
  if (moved) scrollTo(0, Math.min(scrollY, $("desk").offsetTop));
}

function show(next) {
  draft = next;
  [$("comment").value, $("points").value] = [draft.comment, draft.points ?? ""];
}

function change() {
  const empty = !draft.items.length && draft.points === null && !draft.comment;
  return { student: view.alias, question, basis: view.basis, revision: view.revision, mark: empty ? null : draft };
}

/** Settles when all is saved, and is refused if it cannot be. */
async function flush() {
  clearTimeout(pause);
  while (unsaved && !conflict && !failure) await (saving ??= send().finally(() => ((saving = null), draw())));
  if (conflict || failure) throw new Error(failure);
}

async function send() {
  const sent = draft;
  try {
    Object.assign(view, await call("mark", change()).catch((error) => settle(error, sent)));
    unsaved = draft !== sent;
    if (!unsaved) sessionStorage.removeItem(stash);
  } catch (error) {
    if (!conflict) failure = `The mark is not saved. ${error.message}`;
  }
}

/** A refused save is no conflict if the mark is already what was sent, as after a reload. */
async function settle(error, sent) {
  if (error.status !== 409) throw error;
  const theirs = await fetchAnswer({ student: view.alias });
  if (theirs.basis === view.basis && same(draftOf(theirs), { ...sent, comment: sent.comment.trim() })) return theirs;
  conflict = theirs;
  view = { ...theirs, basis: view.basis, revision: view.revision, mark: view.mark };
  drawAnswer(view);
  drawConflict(theirs, error.message);
  throw error;
}

function save(fields = {}, wait = 0) {
  [draft, unsaved] = [{ ...draft, ...fields }, true];
  clearTimeout(pause);
  pause = setTimeout(() => flush().catch(draw), wait);
}

function takeFields(typing) {
  const typed = { comment: $("comment").value, points: badPoints() ? draft.points : parsePoints($("points").value) };
  if (unsaved || !same({ ...draft, ...typed }, draft)) save(typed, typing ? TYPING_PAUSE_MS : 0);
  draw();
}

function give(items, points) {
  $("points").value = points ?? "";
  save({ items: items.toSorted((a, b) => a - b), points });
}

function toggle(item) {
  if (!item) return;
  const others = draft.items.filter((id) => id !== item.id);
  give(others.length < draft.items.length ? others : [...others, item.id], draft.points || null);
}

async function go(where) {
  await flush();
  adopt(await fetchAnswer(where));
}

/** Opens the page, with whatever was typed just before a reload. */
async function start() {
  const kept = JSON.parse(sessionStorage.getItem(stash));
  adopt(await fetchAnswer(Object.fromEntries(new URLSearchParams(location.search))));
  if (kept?.student !== view.alias || same(kept.draft, draft)) return;
  view = { ...view, basis: kept.basis, revision: kept.revision };
  show(kept.draft);
  save();
}

async function changeRubric(item, fields) {
  await flush();
  const { id } = await call("rubric", { question, id: item?.id ?? null, revision: item?.revision ?? 0, ...fields });
  await go({ student: view.alias });
  if (fields.delete) $("bin").open = true;
  if (item) return;
  clearEditor();
  toggle({ id });
}

const unlessHalted = (action) => act(() => halted() || action());
const rubricActions = {
  toggle: (item) => unlessHalted(() => toggle(item)),
  edit: (item) => editItem(item, view?.most ?? Infinity, (fields) => unlessHalted(() => changeRubric(item, fields))),
  restore: (item) => unlessHalted(() => changeRubric(item, { text: item.text, points: item.points, restore: true })),
};
const jump = () => halted() || go({ at: parseInt($("position").value) || view.position });

const marking = {
  Enter: () => go({ after: view.position }),
  ArrowRight: () => go({ at: view.position + 1 }),
  ArrowLeft: () => go({ at: view.position - 1 }),
  0: () => give([], 0),
  f: () => {
    const credits = view.rubric.filter(({ points }) => points > 0);
    return round(sum(credits)) === view.most ? give(credits.map(({ id }) => id), null) : give([], view.most);
  },
  u: () => {
    show(draftOf({}));
    save();
  },
  y: () => view.mark?.stale && save(),
};
for (let digit = 1; digit <= 9; digit++) marking[digit] = () => toggle(view.rubric[digit - 1]);

const anytime = {
  t: () => conflict && adopt(conflict),
  m: () => {
    if (!conflict) return;
    [view, conflict] = [conflict, null];
    save({ items: draft.items.filter((id) => view.rubric.some((item) => item.id === id)) });
  },
  r: () => {
    if (!failure) return;
    failure = "";
    return view ? go({ student: view.alias }) : start();
  },
  s: () => ([$("answer").hidden, $("source").hidden] = [$("source").hidden, $("answer").hidden]),
  o: () => view && open(`${root}student?id=${view.alias}`, "_blank", "noopener"),
};

// These open a text box, so they never wait.
const instant = {
  a: () => rubricActions.edit(null),
  c: () => typeInto($("comment"), takeFields),
  p: () => typeInto($("points"), takeFields),
  g: () => typeInto($("position"), (typing) => typing || jump()),
  h: () => $("hide-names").click(),
};

function press(key) {
  if (key in instant) instant[key]();
  else if (key in anytime) act(anytime[key]);
  else unlessHalted(marking[key]);
}

function leaveBox({ key, target }, chord) {
  const finished = key === "Enter" && (chord || target.localName === "input");
  if (key !== "Escape" && !finished) return false;
  const isPosition = (target.id || target.name) === "position";
  if (isPosition && !finished) target.value = target.id && view.position;
  target.blur();
  if (target.id === "position" && finished) act(jump);
  else if (finished && chord && !isPosition) press("Enter");
  return true;
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if ($("editor").open || event.isComposing) return;
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  if (target.matches("textarea, input:not([type=checkbox]):not(dialog *)")) {
    if (!leaveBox(event, chord)) return;
  } else if (chord || ![marking, anytime, instant].some((keys) => Object.hasOwn(keys, key))) {
    return;
  } else if (key === "Enter" && target.matches("a, summary, button:not(.tick, dialog *)")) {
    return;
  } else if (!event.repeat || (key.startsWith("Arrow") && !turns.moving)) {
    press(key);
  }
  event.preventDefault();
});
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
// A click leaves the focus nowhere, so that Enter still means "next".
addEventListener("mousedown", (event) => {
  if (!event.target.closest("main > :not(dialog) :is(button, summary)")) return;
  event.preventDefault();
  document.activeElement.blur();
});

for (const [key, field] of Object.entries({ c: $("comment"), p: $("points") })) {
  field.oninput = () => takeFields(true);
  field.onblur = () => turns.moving || takeFields(false);
  field.onfocus = () => turns.moving && press(key);
}
// Another tab may ask while a comment is being typed here, so only the answer is drawn again.
names.redraw = async () => {
  $("name").textContent = "";
  const fresh = view && (await fetchAnswer({ student: view.alias }).catch(() => null));
  if (!fresh || fresh.alias !== view.alias) return;
  const { name, html, source, earlier } = fresh;
  drawAnswer(Object.assign(view, { name, html, source, earlier }));
};

const hold = (student) => call("reading", { reader, question, student }).catch(() => {});
setInterval(() => view && !turns.moving && hold(view.alias), RENEW_HOLD_MS);
addEventListener("pagehide", () => {
  if (unsaved && !saving && !conflict) call("mark", change()).catch(() => {});
  hold(null);
});
addEventListener("beforeunload", (event) => {
  if ((unsaved && halted()) || turns.waiting() || $("ahead").children.length) event.preventDefault();
});
// A tab waits for the mark that is on its way.
for (const link of document.querySelectorAll("nav a:not([target])")) {
  link.onclick = (event) => {
    if (halted()) return;
    event.preventDefault();
    act(flush);
    act(() => location.assign(link.href));
  };
}

turns.onChange = draw;
turns.onFailure = (error) => (failure ||= conflict ? "" : error.message);
act(start);
