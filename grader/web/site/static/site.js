// Every page works without this. It saves a long upload that would be refused, a double click, and a reload.
const upload = document.getElementById("hand-in");
upload?.file.addEventListener("change", ({ target }) => {
  const megabytes = [...target.files].reduce((sum, file) => sum + file.size, 0) / 2 ** 20;
  const most = Number(upload.dataset.mostMb);
  upload.querySelector("[role=alert]")?.remove();
  const refusal = megabytes > most ? `That is over the limit of ${most} MB. Clear the notebook's outputs, or leave out data.` : "";
  target.setCustomValidity(refusal);
  if (refusal) target.after(Object.assign(document.createElement("p"), { className: "callout bad", role: "alert", textContent: refusal }));
});

const PATIENCE_MS = 5000; // after which a form that seems stuck may be sent again
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), PATIENCE_MS);
});

for (let pause = 400; document.querySelector("#check[data-waiting]"); pause = Math.min(pause * 1.4, 10_000)) {
  await new Promise((resolve) => setTimeout(resolve, pause));
  const page = await fetch(location.href).then((reply) => reply.text(), () => "");
  const fresh = new DOMParser().parseFromString(page, "text/html");
  const check = fresh.querySelector("#check:not([data-waiting])");
  if (!check) continue;
  document.getElementById("check").replaceWith(check);
  document.getElementById("warning").append(...fresh.getElementById("warning").children);
}
