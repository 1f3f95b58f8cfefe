// Every page works without this script. It keeps pages current, and saves typing and waiting.

const PATIENCE_MS = 5000; // after which a form that seems stuck may be sent again
const LONGEST_PAUSE_MS = 10_000;
const PAUSES_AFTER_CHECK_MS = [1500, 4000, 15_000]; // while the upload goes on into the gradebook

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Fetch this page again, and replace the contents of the elements with these ids where they have changed.
async function refresh(ids) {
  const text = await fetch(location.href).then((reply) => reply.text(), () => "");
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const id of ids) {
    const shown = document.getElementById(id);
    const fresh = page.getElementById(id);
    if (!fresh || fresh.innerHTML === shown.innerHTML) continue;
    shown.replaceChildren(...fresh.childNodes);
    shown.toggleAttribute("data-waiting", fresh.hasAttribute("data-waiting"));
  }
}

// Refuse a file that is too large before it is sent, and keep the cost of an upload current.
function watchUpload(form) {
  form.file.addEventListener("change", () => {
    const megabytes = [...form.file.files].reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
    const most = Number(form.dataset.mostMb);
    document.querySelector("[role=alert]")?.remove();
    form.file.setCustomValidity("");
    if (megabytes > most) {
      const advice = form.dataset.advice ?? "Clear the notebook's outputs, or leave out data.";
      const textContent = `That is over the limit of ${most} MB. ${advice}`;
      form.file.setCustomValidity(textContent);
      form.file.after(Object.assign(document.createElement("p"), { className: "callout bad", role: "alert", textContent }));
    }
    refresh(["cost"]); // The page may have been open since before the due time.
  });
}

// Show the public check when it is ready, and with it whether this attempt counts and what it costs.
async function followReceipt(check) {
  const parts = ["check", "warning", "outcome"];
  for (let pause = 400; check.hasAttribute("data-waiting"); pause = Math.min(pause * 1.4, LONGEST_PAUSE_MS)) {
    await sleep(pause);
    await refresh(parts);
  }
  for (const pause of PAUSES_AFTER_CHECK_MS) {
    await sleep(pause);
    await refresh(parts);
  }
}

// Keep what a TA has typed for one request while they answer another. The draft keeps the revision that it was
// typed against, so it cannot replace a score that has changed since.
function keepDraft(form) {
  const key = `${location.pathname} ${form.dataset.draft}`;
  const fields = ["reply", "score", "revision"].map((name) => form.elements[name]);
  const save = () => {
    if (form.elements.reply.value || form.elements.score.value) {
      sessionStorage.setItem(key, JSON.stringify(fields.map((field) => field.value)));
    } else {
      sessionStorage.removeItem(key);
    }
  };
  const draft = JSON.parse(sessionStorage.getItem(key));
  if (form.hasAttribute("data-typed")) {
    save(); // The site has just refused this reply, and has shown how the problem stands now.
  } else if (draft) {
    fields.forEach((field, index) => (field.value = draft[index]));
  }
  form.addEventListener("input", save);
}

// Ignore a double click.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), PATIENCE_MS);
});

// After a refused form, let Back and Reload fetch the page, and not send the form again.
if (document.body.hasAttribute("data-posted")) history.replaceState(null, "", location.href);

document.querySelectorAll("#hand-in").forEach(watchUpload);
document.querySelectorAll("#check").forEach(followReceipt);
document.querySelectorAll("form[data-draft]").forEach(keepDraft);
