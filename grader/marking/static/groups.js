// The forms that give a comment and a score to a group of equal wrong answers.
import { byId, post, readScore, session } from "./shell.js";

const cards = [...document.querySelectorAll(".group")];
const firstAlert = () => document.querySelector(".group [role=alert]:not([hidden])");

/** Moves to a card, and into its comment if `typing`. Past the last card is the link to more. */
function goTo(index, typing) {
  const card = cards[Math.max(index, 0)];
  if (!card) return byId("more")?.focus();
  ((typing && card.querySelector("textarea")) || card).focus({ preventScroll: true });
  card.scrollIntoView();
}

function setUp(form, index) {
  const { comment, score, insist, cancel } = form.elements;
  const fields = [comment, score].filter(Boolean);
  const alert = form.querySelector("[role=alert]");
  const draftKey = `group ${session} ${form.dataset.group}`;
  const typed = () => JSON.stringify(fields.map((field) => field.value));
  let busy = false;

  function keepDraft(draft) {
    if (draft) sessionStorage.setItem(draftKey, draft);
    else sessionStorage.removeItem(draftKey);
    form.querySelector(".unsaved").hidden = !draft;
  }

  /** Shows why nothing was saved. Going ahead takes a button of its own, so that no repeated key can do it. */
  function refuse(text, label = "", goAhead = null) {
    alert.firstElementChild.textContent = `Nothing was saved. ${text}`;
    insist.textContent = label;
    insist.onclick = goAhead;
    insist.parentElement.hidden = !goAhead;
    showAlert(true);
    if (cards[index].contains(document.activeElement)) alert.focus();
  }

  /** Shows or hides this form's alert. The banner tells of any alert, since the marker may have moved on. */
  function showAlert(shown) {
    alert.hidden = !shown;
    byId("alarm").hidden = !firstAlert();
  }

  function read() {
    const change = { comment: comment.value.trim(), score: score?.value.trim() ? readScore(score.value) : null };
    if (!change.comment && change.score === null) throw new Error("Write a comment or give a score.");
    return change;
  }

  /** Saves the form, or undoes the mark. `seen` holds what the marker has been warned of. Returns whether it did. */
  async function save(undo, seen = {}) {
    if (busy) return false;
    busy = true;
    try {
      const sent = typed();
      const change = undo ? { comment: "", score: null } : read();
      const reply = await post("group", { ...form.dataset, ...change, ...seen });
      form.querySelector(".status").innerHTML = reply.status;
      if (reply.refusal) {
        const label = reply.lowers ? "Lower the score" : "Replace it";
        refuse(reply.refusal, label, () => save(undo, { revision: reply.revision, lowers: reply.lowers }));
        return false;
      }
      form.dataset.revision = reply.revision;
      if (alert.contains(document.activeElement) || undo) cards[index].focus({ preventScroll: true });
      showAlert(false);
      if (typed() === sent) {
        keepDraft(null);
        if (undo) fields.forEach((field) => (field.value = "")); // Or going on would save it again.
      }
      return true;
    } catch (error) {
      refuse(error.message);
      return false;
    } finally {
      busy = false;
    }
  }

  // A reload, as when names are hidden, must not erase what was typed.
  const draft = sessionStorage.getItem(draftKey);
  if (draft) fields.forEach((field, at) => (field.value = JSON.parse(draft)[at] ?? ""));
  keepDraft(draft);
  form.oninput = () => keepDraft(typed());

  form.onsubmit = (event) => {
    event.preventDefault();
    save(event.submitter?.value === "undo");
  };
  cancel.onclick = () => {
    showAlert(false);
    goTo(index, true);
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !comment) return;
    event.preventDefault();
    // Move at once, so that what is typed next goes to the next group.
    goTo(index + 1, true);
    if (score?.value || comment.value) save(false);
  };
}

cards.forEach((card, index) => setUp(card.querySelector("form"), index));

byId("alarm").querySelector("button").onclick = () => firstAlert().focus();

addEventListener("keydown", (event) => {
  const index = cards.indexOf(event.target.closest(".group"));
  if (event.key === "Escape" && index >= 0) return goTo(index, false);
  if (event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "r") return firstAlert()?.focus();
  const step = { j: 1, k: -1, c: 0 }[event.key];
  if (step === undefined) return;
  event.preventDefault();
  goTo(index + step, event.key === "c");
});
