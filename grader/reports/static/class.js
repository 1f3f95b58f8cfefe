// The tables of students and problems. Students are drawn a page at a time, so that a large class stays quick.
"use strict";
const PAGE_ROWS = 100;
const MORE_ROWS = 500;
const TONES = { g: "good", p: "part", b: "bad", i: "idle", w: "wait" };
const STATUS_TONES = { graded: "good", awaiting_marks: "wait", missing: "idle", dropped: "idle", excused: "idle" };

// The fields are in the order of StudentRow in tally.py.
const students = data.students.map(([student, name, link, status, score, late, tones, ids, notes], index) => {
  const searchText = foldWords(`${name} ${student} ${ids}`).join(" ");
  return { index, student, name: name || student, link, status, score, late, tones, notes, searchText };
});
const problems = [...document.querySelectorAll(".problem")].map((element) => {
  const read = (key) => (key in element.dataset ? Number(element.dataset[key]) : null);
  return { element, order: read("order"), pass: read("pass"), mean: read("mean") };
});
const folds = [...document.querySelectorAll("details")];

// All that the reader has chosen. The browser's history keeps it, so Back finds the page as it was left.
const state = {
  search: "",
  show: "all:",
  rows: PAGE_ROWS,
  students: ["name", 1], // the column to sort by, and the direction
  problems: ["order", 1],
  open: null,
  ...history.state,
};

/** Returns the test for a choice in the menu, such as "status:missing". */
function filterFor(choice) {
  const [kind, which] = choice.split(":");
  const among = (indices) => {
    const members = new Set(indices);
    return (student) => members.has(student.index);
  };
  switch (kind) {
    case "late": return (student) => student.late !== null;
    case "noted": return (student) => student.notes.length > 0;
    case "status": return (student) => student.status === which;
    case "problem": return (student) => ["part", "bad", "idle"].includes(TONES[student.tones[which]]);
    case "group": return among(data.groups[which]);
    case "flagged": return among(data.flagged);
    case "moved": return among(data.moved);
    default: return () => true;
  }
}

function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function describeLateness(days) {
  if (days === null) return "";
  return days ? `${days} d` : "yes";
}

function studentRow(student) {
  const cell = (className, ...children) => create("td", { className }, ...children);
  const name = cell("", create("a", { href: student.link, dir: "auto" }, student.name));
  if (student.student !== student.name) name.append(create("span", { className: "narrow soft small" }, student.student));
  const status = create("span", { className: `tag ${STATUS_TONES[student.status] ?? "bad"}` }, data.statuses[student.status]);
  const squares = [...student.tones].map((tone, index) => create("i", { className: TONES[tone], title: data.problems[index] }));
  const notes = student.notes.map((note) => create("span", { className: "aside" }, note));
  return create(
    "tr",
    {},
    name,
    cell("wide soft", create("span", { className: "id" }, student.student)),
    cell("", status),
    cell("wide", create("span", { className: "squares" }, ...squares)),
    cell("number wide", describeLateness(student.late)),
    cell("number", student.score ?? "–", ...notes),
  );
}

/** Returns `list` in order, with blanks last, and marks the column among `headings` that it is sorted by. */
function sorted(list, [key, direction], headings) {
  const ariaSort = direction > 0 ? "ascending" : "descending";
  for (const button of headings.querySelectorAll("[data-sort]")) {
    button.parentNode.ariaSort = button.dataset.sort === key ? ariaSort : null;
  }
  return [...list].sort((first, second) => {
    const [a, b] = [first[key], second[key]];
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
  });
}

function drawStudents(rows) {
  const matches = students.filter(filterFor(state.show)).filter(searchFor(state.search));
  const shown = sorted(matches, state.students, document.querySelector("thead")).slice(0, rows);
  const drawn = new DocumentFragment();
  for (const student of shown) drawn.append(studentRow(student));
  byId("rows").replaceChildren(drawn);
  const isComplete = shown.length === matches.length;
  byId("more").hidden = isComplete;
  byId("shown").textContent = isComplete ? `${shown.length} shown` : `The first ${shown.length} of ${matches.length}`;
}

function draw() {
  byId("show").value = state.show;
  if (!byId("show").value) { // The page has been written again since, without that filter.
    state.show = "all:";
    byId("show").value = state.show;
  }
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("rates").append(...sorted(problems, state.problems, byId("rates")).map((problem) => problem.element));
  drawStudents(state.rows);
}

function remember() {
  history.replaceState(state, "");
}

function choose(choice) {
  Object.assign(state, choice);
  draw();
  remember();
}

function readControls() {
  choose({ search: byId("search").value, show: byId("show").value, rows: PAGE_ROWS });
}

byId("search").oninput = readControls;
byId("show").onchange = readControls;
byId("more").onclick = () => choose({ rows: state.rows + MORE_ROWS });
for (const button of document.querySelectorAll("[data-sort]")) {
  const table = button.closest("#rates") ? "problems" : "students";
  button.onclick = () => {
    const [key, direction] = state[table];
    choose({ [table]: [button.dataset.sort, key === button.dataset.sort ? -direction : 1] });
  };
}
for (const link of document.querySelectorAll("[data-show]")) {
  link.onclick = () => choose({ search: "", show: link.dataset.show, rows: PAGE_ROWS });
}
folds.forEach((fold, index) => {
  fold.open = state.open?.[index] ?? fold.open;
  fold.ontoggle = () => {
    state.open = folds.map((other) => other.open);
    remember();
  };
});
addEventListener("hashchange", remember);
addEventListener("pageshow", (event) => {
  if (event.persisted) draw();
});
// A printout has every row.
addEventListener("beforeprint", () => drawStudents(Infinity));
addEventListener("afterprint", () => drawStudents(state.rows));
matchMedia("print").onchange = (event) => drawStudents(event.matches ? Infinity : state.rows);
draw();
