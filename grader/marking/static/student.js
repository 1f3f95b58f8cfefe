// The forms that override a score.
import { byId, post, readScore, say, session } from "./shell.js";

function setUp(form) {
  const { score, reason } = form.elements;
  // Saving one form reloads the page, which must not erase what was typed in the others.
  const draftKey = `override ${session} ${form.dataset.student} ${form.dataset.problem}`;
  const draft = JSON.parse(sessionStorage.getItem(draftKey));
  if (draft) {
    score.value = draft.score;
    reason.value = draft.reason;
    say(form.querySelector(".unsaved"), "What you typed here is not saved yet.");
  }
  form.oninput = () => sessionStorage.setItem(draftKey, JSON.stringify({ score: score.value, reason: reason.value }));

  form.onsubmit = async (event) => {
    event.preventDefault();
    history.replaceState(null, "", `#${form.closest("details").id}`);
    try {
      if (event.submitter?.value === "withdraw") {
        await post("override", { ...form.dataset, score: null, reason: "" });
      } else {
        await post("override", { ...form.dataset, score: readScore(score.value), reason: reason.value });
      }
      sessionStorage.removeItem(draftKey);
      location.reload();
    } catch (error) {
      const advice = error.status === 409 ? " Nothing was saved. Reload the page to see the change." : "";
      say(form.querySelector("[role=alert]"), error.message + advice);
    }
  };
}

document.querySelectorAll("form.override").forEach(setUp);
byId(decodeURIComponent(location.hash.slice(1)))?.setAttribute("open", "");
