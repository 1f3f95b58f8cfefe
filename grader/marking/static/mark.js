// The page for marking one question: what each key and button does.
import { enqueue, focus, queue, typeAside, typeInto } from "./actions.js";
import {
  adopt, decide, draftOf, fetchAnswer, flush, hasBadPoints, open, overwriteConflict, question, reader,
  saveFields, saveOnClose, start, state,
} from "./draft.js";
import { drawAnswer, drawMark, round, sum } from "./draw.js";
import { clearEditor, editItem } from "./editor.js";
import { PAPER_KEYS } from "./paper.js";
import { drawRubric, forgetRubric, itemForKey } from "./rubric.js";
import { byId, names, post, root } from "./shell.js";

const RENEW_HOLD_MS = 30_000;

let moveRefused = false; // The marker asked for another answer, and it did not open.
let ownItem = null; // the id of the rubric item that this marker is changing

// A marker who types ahead believes that the page has moved on. Until they have seen why not, keys change no mark.
const isHalted = () => Boolean(!state.view || state.conflict || state.failure || hasBadPoints());

function draw() {
  if (!isHalted() && !queue.busy) moveRefused = false;
  document.body.setAttribute("aria-busy", Boolean(queue.busy || state.saving || (state.unsaved && !isHalted())));
  drawError();
  if (!state.view) return;
  byId("conflict").hidden = !state.conflict;
  byId("saved").textContent = describeSaving();
  drawMark(state.view, state.draft);
  drawRubric(state.view, state.draft, rubricActions, ownItem);
}

function drawError() {
  let message = state.failure;
  if (hasBadPoints() && document.activeElement !== byId("points")) {
    message = `Extra points must be a number from −${state.view.most} to ${state.view.most}.`;
  }
  byId("error").textContent = message;
  byId("alarm").hidden = !message;
}

function describeSaving() {
  const { mark } = state.view;
  if (state.unsaved) return isHalted() ? "Not saved" : "Saving…";
  if (!mark) return "Not marked";
  return mark.pending ? "Saved, but still to mark" : `Saved by ${mark.marker}`;
}

function unlessHalted(action) {
  enqueue(() => (isHalted() ? null : action()));
}

/** Opens another answer in its turn. `which` is called then, and says which. */
function move(which) {
  enqueue(() => moveNow(which), () => {
    moveRefused = true;
  });
}

async function moveNow(which) {
  try {
    if (isHalted()) throw new Error(state.failure);
    await open(which());
  } catch (error) {
    moveRefused = true;
    throw error;
  }
}

function toggle(item) {
  if (!item) return;
  const { items, points } = state.draft;
  const ticked = items.includes(item.id) ? items.filter((id) => id !== item.id) : [...items, item.id];
  decide({ items: ticked.toSorted((a, b) => a - b), points: points || null });
}

function giveFullMarks() {
  const { rubric, most } = state.view;
  const credits = rubric.filter((item) => item.points > 0);
  if (round(sum(credits)) === most) decide({ items: credits.map((item) => item.id), points: null });
  else decide({ items: [], points: most });
}

async function changeRubric(item, fields) {
  await flush();
  const { id } = await post("rubric", { question, id: item?.id ?? null, revision: item?.revision ?? 0, ...fields });
  ownItem = id;
  await open({ student: state.view.alias });
  draw();
  ownItem = null;
  if (fields.delete) byId("bin").open = true;
  if (!item) {
    clearEditor();
    toggle({ id });
  }
}

const rubricActions = {
  toggle: (item) => unlessHalted(() => toggle(item)),
  edit: (item) => {
    editItem(item, state.view?.most ?? Infinity, (fields) => unlessHalted(() => changeRubric(item, fields)));
  },
  restore: (item) => unlessHalted(() => changeRubric(item, { text: item.text, points: item.points, restore: true })),
};

function retry() {
  if (!state.failure) return null;
  state.failure = "";
  return state.view ? open({ student: state.view.alias }) : start();
}

function toggleSource() {
  byId("answer").hidden = !byId("answer").hidden;
  byId("source").hidden = !byId("answer").hidden;
}

function openWholeFile() {
  if (state.view) window.open(`${root}student?id=${state.view.alias}`, "_blank", "noopener");
}

const typedPosition = () => ({ at: parseInt(byId("position").value) || state.view.position });

/** After a refused move, a comment or points are meant for the next student, and must not go to this one. */
function typeMark(field) {
  if (!queue.busy && (moveRefused || !state.view)) typeAside(field);
  else typeInto(field, saveFields);
}

const KEYS = {
  Enter: () => move(() => ({ after: state.view.alias })),
  ArrowRight: () => move(() => ({ student: state.view.alias, step: 1 })),
  ArrowLeft: () => move(() => ({ student: state.view.alias, step: -1 })),
  0: () => unlessHalted(() => decide({ items: [], points: 0 })),
  f: () => unlessHalted(giveFullMarks),
  u: () => unlessHalted(() => decide(draftOf(null))),
  y: () => unlessHalted(() => byId("stale").hidden || decide({})),

  // These work while the page is halted.
  t: () => enqueue(() => state.conflict && adopt(state.conflict)),
  m: () => enqueue(() => state.conflict && overwriteConflict()),
  r: () => (hasBadPoints() ? focus(byId("points")) : enqueue(retry)),
  s: () => enqueue(toggleSource),
  o: () => enqueue(openWholeFile),

  // These never wait their turn, since the next keys may be text.
  a: () => rubricActions.edit(null),
  c: () => typeMark(byId("comment")),
  p: () => typeMark(byId("points")),
  g: () => typeInto(byId("position"), (stillTyping) => stillTyping || moveNow(typedPosition)),
  h: () => byId("hide-names").click(),
};
for (const [key, action] of Object.entries(PAPER_KEYS)) KEYS[key] = () => enqueue(action);
for (let digit = 1; digit <= 9; digit++) {
  KEYS[digit] = () => unlessHalted(() => toggle(itemForKey(state.view, digit)));
}

/** Handles a key in a text box. Returns whether the key has left the box. */
function leaveBox({ key, target }, withModifier) {
  const isFinished = key === "Enter" && (withModifier || target.localName === "input");
  if (key !== "Escape" && !isFinished) return false;
  const isPosition = (target.id || target.name) === "position";
  if (isPosition && !isFinished) target.value = target.id ? state.view.position : "";
  target.blur();
  if (isFinished && target.id === "position") move(typedPosition);
  else if (isFinished && withModifier && !isPosition) KEYS.Enter();
  return true;
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (byId("editor").open || event.isComposing) return;
  const withModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (target.matches("textarea, input:not([type=checkbox]):not(dialog *)")) {
    if (leaveBox(event, withModifier)) event.preventDefault();
    return;
  }
  if (withModifier || !Object.hasOwn(KEYS, key)) return;
  if (key === "Enter" && target.matches("a, summary, button:not(.tick, dialog *)")) return;
  event.preventDefault();
  // Of the keys that are held down, only an arrow repeats, and no faster than the answers arrive.
  if (!event.repeat || (key.startsWith("Arrow") && !queue.busy)) KEYS[key]();
});

for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => KEYS[button.dataset.key]();
}

// A click leaves the focus nowhere, so that Enter still means "next".
addEventListener("mousedown", (event) => {
  if (!event.target.closest("main > :not(dialog) :is(button, summary)")) return;
  event.preventDefault();
  document.activeElement.blur();
});

for (const field of [byId("comment"), byId("points")]) {
  field.oninput = () => saveFields(true);
  field.onblur = () => {
    if (!queue.busy) saveFields(false);
  };
  field.onfocus = () => {
    if (queue.busy) typeInto(field, saveFields);
  };
}

names.redraw = async () => {
  byId("name").textContent = "";
  if (!state.view) return;
  await flush().catch(() => {});
  const fresh = await fetchAnswer({ student: state.view.alias }).catch(() => null);
  if (fresh?.alias !== state.view.alias) return;
  forgetRubric();
  if (state.unsaved || queue.busy || isHalted()) {
    // The comment box holds text that is not saved yet, so it must stay as it is.
    const { name, html, source, paper, earlier, rubric, deleted } = fresh;
    drawAnswer(Object.assign(state.view, { name, html, source, paper, earlier, rubric, deleted }));
  } else {
    adopt(fresh);
  }
  draw();
};

function holdAnswer(student) {
  post("reading", { reader, question, student }).catch(() => {}); // At worst, two markers open one answer.
}

setInterval(() => {
  if (state.view && !queue.busy) holdAnswer(state.view.alias);
}, RENEW_HOLD_MS);

addEventListener("pagehide", () => {
  saveOnClose();
  holdAnswer(null);
});

addEventListener("beforeunload", (event) => {
  const wouldLoseWork = (state.unsaved && isHalted()) || queue.hasWaiting() || byId("ahead").children.length > 0;
  if (wouldLoseWork) event.preventDefault();
});

// A link to another tab waits for the mark that is on its way.
for (const link of document.querySelectorAll("nav a:not([target])")) {
  link.onclick = (event) => {
    if (isHalted()) return;
    event.preventDefault();
    enqueue(flush);
    enqueue(() => location.assign(link.href));
  };
}

state.onChange = draw;
queue.onChange = draw;
queue.onFailure = (error) => {
  if (!state.conflict && !state.failure) state.failure = error.message;
};
enqueue(start);
