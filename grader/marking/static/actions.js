// The queue of the marker's actions. A key acts at once, except while the page is between two answers. It then
// waits its turn, so that it applies to the answer that it was meant for.
import { byId } from "./shell.js";

const waiting = [];

export const queue = {
  busy: false,
  hasWaiting: () => waiting.length > 0,
  onFailure: null,
  onChange: null,
};

/** Runs an action in its turn. One that returns a promise holds back the later ones, and drops them if it fails. */
export function enqueue(action, onDropped) {
  waiting.push({ action, onDropped });
  runWaiting();
}

function runWaiting() {
  while (!queue.busy && waiting.length) {
    const result = waiting.shift().action();
    if (result instanceof Promise) {
      queue.busy = true;
      result.catch(dropWaiting).then(() => {
        queue.busy = false;
        runWaiting();
      });
    }
  }
  queue.onChange();
}

function dropWaiting(error) {
  for (const { onDropped } of waiting.splice(0)) onDropped?.();
  queue.onFailure(error);
}

/**
 * Puts the cursor in `field`. While the queue is busy the cursor goes into a temporary box, so that the text
 * does not run as shortcuts. In its turn the text moves to `field`, and `commit` is told whether typing goes on.
 */
export function typeInto(field, commit) {
  if (!queue.busy) {
    focus(field);
    return;
  }
  const { card, box } = temporaryBox(field);
  const moveText = () => {
    const stillTyping = document.activeElement === box;
    if (field.localName === "textarea") field.value += box.value;
    else if (box.value) field.value = box.value;
    if (stillTyping) field.focus({ preventScroll: true });
    if (stillTyping && !box.value) focus(field);
    card.remove();
    return commit(stillTyping);
  };
  enqueue(moveText, () => markUnsaved(card));
}

/** Takes text that is meant for an answer which did not open. It stays on the screen, to copy. */
export function typeAside(field) {
  markUnsaved(temporaryBox(field).card);
}

function temporaryBox(field) {
  const card = byId("typed-ahead").content.firstElementChild.cloneNode(true);
  const box = document.createElement(field.localName);
  box.dir = "auto";
  box.name = field.id;
  card.querySelector("label").append(box);
  byId("ahead").append(card);
  box.focus({ preventScroll: true });
  return { card, box };
}

function markUnsaved(card) {
  card.querySelector("span").textContent = "Not saved: this was typed for an answer that did not open. Copy it.";
  const discard = card.querySelector("button");
  discard.hidden = false;
  discard.onclick = () => card.remove();
}

export function focus(field) {
  field.focus();
  if (field.localName === "input") field.select();
  else field.setSelectionRange(field.value.length, field.value.length);
}
