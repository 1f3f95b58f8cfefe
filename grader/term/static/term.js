// Searches, filters and orders the term's students. The table is complete without this script.
"use strict";
const students = [...byId("rows").children].map((row, index) => {
  const name = row.querySelector("bdi").textContent;
  const total = "total" in row.dataset ? Number(row.dataset.total) : null;
  return { row, index, name, total, searchText: foldWords(`${name} ${row.dataset.ids}`).join(" ") };
});
const controls = ["search", "show", "order"].map(byId);

function compare(a, b) {
  const order = byId("order").value;
  if (order === "name") return collator.compare(a.name, b.name);
  if (a.total === null || b.total === null) return (a.total === null) - (b.total === null); // These come last.
  return order === "lowest" ? a.total - b.total : b.total - a.total;
}

function filter() {
  const isFound = searchFor(byId("search").value);
  const members = new Set(data.groups[byId("show").value]);
  for (const student of students) {
    const isInGroup = byId("show").value === "all" || members.has(student.index);
    student.row.hidden = !(isInGroup && isFound(student));
  }
  byId("shown").textContent = `${students.filter((student) => !student.row.hidden).length} shown`;
  // The browser's history keeps the choices, so Back from a student's feedback finds the page as it was left.
  history.replaceState(controls.map((control) => control.value), "");
}

function draw() {
  byId("rows").append(...[...students].sort(compare).map((student) => student.row));
  filter();
}

function sayIfTooWide() {
  const box = document.querySelector(".scroll");
  byId("too-wide").hidden = box.scrollWidth <= box.clientWidth;
}

byId("search").oninput = filter;
byId("show").onchange = filter;
byId("order").onchange = draw;
for (const link of document.querySelectorAll("[data-show]")) {
  link.onclick = () => {
    byId("search").value = "";
    byId("show").value = link.dataset.show;
    filter();
  };
}
addEventListener("hashchange", filter);
addEventListener("resize", sayIfTooWide);
history.state?.forEach((value, index) => {
  controls[index].value = value;
});
byId("show").value ||= "all"; // The page may have been written again since, without that filter.
draw();
sayIfTooWide();
