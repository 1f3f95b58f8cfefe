// The dialog for a rubric item. It opens at once, so that what is typed next lands in it.
import { signed } from "./draw.js";
import { byId, get, parsePoints } from "./shell.js";

const form = byId("editor").querySelector("form");
const { text, points } = form.elements;

/** Opens the dialog on an item, or with no `item` on a new one. `submit` is given the item's fields. */
export function editItem(item, most, submit) {
  // The words of a new item stay in the form until they are saved, in case the save fails.
  if (item || form.dataset.item) {
    text.value = item?.text ?? "";
    points.value = item?.points ?? "";
  }
  form.dataset.item = item?.id ?? "";
  byId("reach").textContent = item ? "" : "It is ticked for this answer, and offered for the others.";
  byId("loss").textContent = "Every mark that has this item changes.";
  byId("delete").hidden = !item;
  byId("sure").hidden = true;
  points.oninput = () => checkPoints(most);
  checkPoints(most);
  form.onsubmit = (event) => {
    const button = event.submitter.value;
    if (button === "save") submit({ text: text.value, points: parsePoints(points.value) });
    if (button === "delete") submit({ text: item.text, points: item.points, delete: true });
  };
  byId("editor").showModal();
  text.focus();
  if (item) showReach(item);
}

export function clearEditor() {
  if (!byId("editor").open) form.reset();
}

function checkPoints(most) {
  const isValid = Math.abs(parsePoints(points.value) ?? NaN) <= most;
  points.setCustomValidity(isValid ? "" : `Give a number from −${most} to ${most}.`);
}

/** Says how many marks a change would reach. The dialog works without the number if the server does not answer. */
async function showReach(item) {
  const reply = await get(`holders/${item.id}`).catch(() => null);
  if (!reply) return;
  const marks = reply.count === 1 ? "1 mark changes" : `${reply.count} marks change`;
  byId("reach").textContent = `A change applies to everyone who has this item: ${reply.count} so far.`;
  byId("loss").textContent = `${marks} by ${signed(-item.points)}. You can restore it under “Deleted items”.`;
}

byId("delete").onclick = () => {
  byId("sure").hidden = false;
};
