// What every marking page shares: the marker's name, hiding names, and talking to the server.
export const byId = (id) => document.getElementById(id);
export const root = document.body.dataset.root;
export const session = document.body.dataset.session;

/** Shows `text` in an element, or hides the element if there is no text. */
export function say(element, text) {
  element.textContent = text;
  element.hidden = !text;
}

/** Returns the name that the page shows under "Marking as". */
export function marker() {
  return byId("marker").value.trim() || byId("marker").placeholder;
}

/** Reads a number with either decimal mark. Returns null for a blank, and NaN for anything else. */
export function parsePoints(text) {
  const bare = text.trim().replace("−", "-").replace(",", ".");
  if (!bare) return null;
  return /^[+-]?(\d+\.?\d*|\.\d+)$/.test(bare) ? Number(bare) : NaN;
}

/** Reads a score that replaces another. Throws an Error that says what is wrong with any other text. */
export function readScore(text) {
  if (/^\s*[+−-]/.test(text)) {
    throw new Error(`${text.trim()} has a sign. Give the new score, not the change.`);
  }
  const score = parsePoints(text);
  if (score === null || Number.isNaN(score)) throw new Error("The score must be a number, such as 1.5.");
  return score;
}

/** Reads from the server. A refusal is thrown as an Error, with the server's sentence and `status`. */
export function get(path) {
  return request(path, {});
}

/** Sends a change to the server, in the marker's name. */
export function post(path, change) {
  return request(path, {
    method: "POST",
    keepalive: true, // The request outlives a page that is closing.
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ marker: marker(), ...change }),
  });
}

async function request(path, options) {
  let response;
  try {
    response = await fetch(`${root}api/${path}`, options);
  } catch {
    throw new Error("The server does not answer. Is it still running?");
  }
  const unexplained = { error: "The server refused. Open your link again, or the address in its terminal." };
  const reply = await response.json().catch(() => unexplained);
  if (response.ok && reply !== unexplained) return reply;
  const error = new Error(reply.error);
  error.status = response.status;
  throw error;
}

// The marker's name is kept only as long as this server runs: the next may be started for someone else.
const settingsKey = `review ${session}`;

function restoreMarker() {
  const saved = localStorage.getItem(settingsKey);
  if (saved !== null && !byId("marker").readOnly) byId("marker").value = saved;
}

byId("marker").oninput = () => localStorage.setItem(settingsKey, byId("marker").value);
addEventListener("storage", restoreMarker);
restoreMarker();

// It is the server that leaves names out, so every open page must ask again when the choice changes.
export const names = { redraw: () => location.reload() };
const otherTabs = new BroadcastChannel(settingsKey);

byId("hide-names").onchange = () => {
  const hidden = byId("hide-names").checked;
  document.cookie = `names=${hidden ? "hidden" : "shown"}; path=${root}; samesite=strict`;
  otherTabs.postMessage(hidden);
  names.redraw();
};
otherTabs.onmessage = (message) => {
  byId("hide-names").checked = message.data;
  names.redraw();
};
