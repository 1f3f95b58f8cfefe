// Draws the rubric, gives its items their number keys, and says when someone else has changed it.
import { signed } from "./draw.js";
import { byId, session } from "./shell.js";

const KEYS = [1, 2, 3, 4, 5, 6, 7, 8, 9];
const storageKey = `keys ${session} ${byId("desk").dataset.question}`;

// A marker presses these keys without looking, so an item keeps its key for as long as this tab is open.
const itemIds = JSON.parse(sessionStorage.getItem(storageKey)) ?? {};
let known = null; // the items, as this page last drew them
let drawn = "";

export function itemForKey(view, key) {
  return view.rubric.find((item) => item.id === itemIds[key]);
}

const keyOf = (item) => KEYS.find((key) => itemIds[key] === item.id);

/** Gives each new item a key. That of a deleted item is used again only when no other is left. */
function assignKeys(view) {
  for (const item of view.rubric.filter((item) => !keyOf(item))) {
    const key = KEYS.find((key) => !(key in itemIds)) ?? KEYS.find((key) => !itemForKey(view, key));
    if (key) itemIds[key] = item.id;
  }
  sessionStorage.setItem(storageKey, JSON.stringify(itemIds));
}

/** `ownItem` is the id of an item that this marker has just changed, which is no news to them. */
export function drawRubric(view, draft, actions, ownItem) {
  const shape = JSON.stringify([view.rubric, view.deleted]);
  // A button that is replaced loses its focus, or half a click, so the rows are replaced only on a change.
  if (shape !== drawn) {
    drawn = shape;
    assignKeys(view);
    if (known) announce(describeChanges(known, view.rubric, ownItem));
    byId("rubric").replaceChildren(...view.rubric.map((item) => itemRow(item, actions)));
    byId("deleted").replaceChildren(...view.deleted.map((item) => deletedRow(item, actions)));
    byId("bin").hidden = !view.deleted.length;
  }
  known = view.rubric;
  byId("rubric").querySelectorAll(".tick").forEach((tick, index) => {
    tick.setAttribute("aria-checked", draft.items.includes(view.rubric[index].id));
  });
}

function describeChanges(before, after, ownItem) {
  const describe = (item) => `“${item.text}” (${signed(item.points)})`;
  const changes = [];
  for (const old of before.filter((item) => item.id !== ownItem)) {
    const item = after.find(({ id }) => id === old.id);
    if (!item) changes.push(`${describe(old)} was deleted.`);
    else if (item.text !== old.text) changes.push(`${describe(old)} is now ${describe(item)}.`);
    else if (item.points !== old.points) changes.push(`${describe(old)} is now worth ${signed(item.points)}.`);
  }
  for (const item of after.filter((item) => item.id !== ownItem)) {
    if (!before.some(({ id }) => id === item.id)) changes.push(`${describe(item)} was added.`);
  }
  return changes;
}

function announce(changes) {
  for (const change of changes) {
    const line = document.createElement("li");
    line.textContent = change;
    byId("rubric-changes").append(line);
    byId("rubric-news").hidden = false;
  }
}

/** Forgets the items as they were drawn. Hiding or showing names changes their words, and that is no news. */
export function forgetRubric() {
  known = null;
  dismissNews();
}

function dismissNews() {
  byId("rubric-changes").replaceChildren();
  byId("rubric-news").hidden = true;
}

function itemRow(item, actions) {
  const row = byId("item").content.cloneNode(true);
  const tick = row.querySelector(".tick");
  tick.classList.add(item.points > 0 ? "good" : "bad");
  tick.querySelector("kbd").textContent = keyOf(item) ?? "·";
  tick.querySelector(".number").textContent = signed(item.points);
  tick.querySelector(".prose").innerHTML = item.html; // The server has sanitised it.
  tick.onclick = () => actions.toggle(item);
  row.querySelector(".edit").onclick = () => actions.edit(item);
  return row;
}

function deletedRow(item, actions) {
  const row = byId("deleted-item").content.cloneNode(true);
  row.querySelector("span").textContent = `${signed(item.points)} ${item.text}`;
  row.querySelector("button").onclick = () => actions.restore(item);
  return row;
}

byId("dismiss-news").onclick = dismissNews;
