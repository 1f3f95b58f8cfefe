// The mark on the screen, and saving it. A key changes the draft at once, and the save follows.
// The page never moves to another answer while a mark is unsaved.
import { drawAnswer, drawConflict } from "./draw.js";
import { byId, get, marker, parsePoints, post, session } from "./shell.js";

const TYPING_PAUSE_MS = 700;
export const question = byId("desk").dataset.question;
export const reader = Math.random().toString(36).slice(2); // tells this page from the marker's others
const storageKey = `draft ${session} ${question}`;

export const state = {
  view: null, // the answer and its mark, as the server last gave them
  draft: null, // the mark on the screen
  unsaved: false,
  saving: null, // the promise of the request that is on its way
  conflict: null, // the server's view, when someone else saved first
  failure: "", // why the last save or move failed
  onChange: null,
};

let pointsWhenOpened = null;
let confirmed = false; // The marker has decided on a score for this answer, so a stale mark is stale no more.
let timer;

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export function fetchAnswer(which) {
  return get(`answer?${new URLSearchParams({ ...which, question, reader, marker: marker() })}`);
}

export function hasBadPoints() {
  if (!state.view) return false;
  const points = parsePoints(byId("points").value);
  return Number.isNaN(points) || Math.abs(points) > state.view.most;
}

export function draftOf(mark) {
  if (!mark) return { items: [], points: null, comment: "" };
  const items = mark.items.map((item) => item.id);
  const hasPoints = !mark.pending && (mark.points !== 0 || items.length === 0);
  return { items, points: hasPoints ? mark.points : null, comment: mark.comment };
}

/** Shows an answer and its saved mark, in place of whatever was on the screen. */
export function adopt(view) {
  const isAnother = view.alias !== state.view?.alias;
  Object.assign(state, { view, conflict: null, failure: "", unsaved: false });
  sessionStorage.removeItem(storageKey);
  // The address names the student, since a new hand-in moves everyone's position.
  history.replaceState(null, "", `?student=${view.alias}`);
  drawAnswer(view);
  show(draftOf(view.mark));
  pointsWhenOpened = state.draft.points;
  confirmed = false;
  if (isAnother) scrollTo(0, Math.min(scrollY, byId("desk").offsetTop));
}

function show(draft) {
  state.draft = draft;
  byId("comment").value = draft.comment;
  byId("points").value = draft.points ?? "";
}

/** Opens the answer that the address names, with whatever was typed for it just before a reload. */
export async function start() {
  const kept = JSON.parse(sessionStorage.getItem(storageKey));
  adopt(await fetchAnswer(Object.fromEntries(new URLSearchParams(location.search))));
  if (!kept || kept.student !== state.view.alias || kept.marker !== marker()) return;
  const draft = kept.mark ?? draftOf(null);
  if (same(draft, state.draft)) return;
  state.view = { ...state.view, basis: kept.basis, revision: kept.revision };
  confirmed = kept.confirm;
  show(draft);
  saveSoon(0);
}

/** Saves what is unsaved, and then opens another answer. */
export async function open(which) {
  await flush();
  adopt(await fetchAnswer(which));
}

/** Saves a score that the marker has decided on. `fields` are the parts of the draft that change. */
export function decide(fields) {
  state.draft = { ...state.draft, ...fields };
  if ("points" in fields) byId("points").value = fields.points ?? "";
  if ("comment" in fields) byId("comment").value = fields.comment;
  confirmed = true;
  saveSoon(0);
}

/** Saves the comment and the extra points. Typing confirms no stale mark, unless it ends in other points. */
export function saveFields(stillTyping) {
  const points = hasBadPoints() ? state.draft.points : parsePoints(byId("points").value);
  const typed = { ...state.draft, points, comment: byId("comment").value };
  const isDecision = !stillTyping && !confirmed && points !== pointsWhenOpened;
  if (state.unsaved || isDecision || !same(typed, state.draft)) {
    state.draft = typed;
    confirmed ||= isDecision;
    saveSoon(stillTyping ? TYPING_PAUSE_MS : 0);
  }
  state.onChange();
}

/** Saves the draft over the mark that someone else has saved. */
export function overwriteConflict() {
  state.view = state.conflict;
  state.conflict = null;
  decide({ items: state.draft.items.filter((id) => state.view.rubric.some((item) => item.id === id)) });
}

function saveSoon(delay) {
  state.unsaved = true;
  rememberDraft();
  clearTimeout(timer);
  timer = setTimeout(() => flush().catch(state.onChange), delay);
}

function rememberDraft() {
  if (state.unsaved) sessionStorage.setItem(storageKey, JSON.stringify({ ...markChange(), marker: marker() }));
  else sessionStorage.removeItem(storageKey);
}

function markChange() {
  const { view, draft } = state;
  const mark = same(draft, draftOf(null)) ? null : draft;
  return { student: view.alias, question, basis: view.basis, revision: view.revision, mark, confirm: confirmed };
}

/** Waits until everything is saved. Throws if it cannot be. */
export async function flush() {
  clearTimeout(timer);
  while (state.unsaved && !state.conflict && !state.failure) {
    state.saving ??= send().finally(() => {
      state.saving = null;
      state.onChange();
    });
    await state.saving;
  }
  if (state.conflict || state.failure) throw new Error(state.failure);
}

async function send() {
  const sent = markChange();
  try {
    const saved = await post("mark", sent).catch((error) => examineRefusal(error, sent));
    Object.assign(state.view, saved);
    state.unsaved = !same(markChange().mark, sent.mark) || confirmed !== sent.confirm;
    rememberDraft();
  } catch (error) {
    if (!state.conflict) state.failure = `The mark is not saved. ${error.message}`;
  }
}

/** Returns the server's view if it already has the mark that was sent, as after a reload. Otherwise throws. */
async function examineRefusal(error, sent) {
  if (error.status !== 409) throw error;
  const { alias, basis, revision, mark } = state.view;
  const theirs = await fetchAnswer({ student: alias });
  const mine = sent.mark ?? draftOf(null);
  if (theirs.basis === basis && same(draftOf(theirs.mark), { ...mine, comment: mine.comment.trim() })) return theirs;
  state.conflict = theirs;
  state.view = { ...theirs, basis, revision, mark };
  drawAnswer(state.view);
  drawConflict(theirs, error.message);
  throw error;
}

/** Sends what is unsaved as the page closes. Nobody is left to tell if that fails. */
export function saveOnClose() {
  if (state.unsaved && !state.saving && !state.conflict) post("mark", markChange()).catch(() => {});
}
