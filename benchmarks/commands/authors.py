"""Times the author's commands, and the student's two in what the author released."""

import shutil
import zipfile
from functools import partial
from pathlib import Path

from benchmarks.commands import floors
from benchmarks.commands.courses import lab, problem_set, ps1_work
from benchmarks.commands.fixtures import Fixtures, write
from benchmarks.commands.rows import Timing, grader, require, row
from benchmarks.measure import Cost
from benchmarks.students import cell, notebook
from grader.author.course import Course

PROBLEMS = (4, 40)
PYTHON = "Python starts, with argparse"
ONE_PLAN = "Python, numpy, and one run of the reference and each mistake"
OWN_CODE = "Python, numpy, and the student's code on the public cases"
PACKAGES = {"ps2": ("pandas", "matplotlib.pyplot")}


@row("help", (1,), "run", PYTHON)
def show_help(fixtures: Fixtures, size: int) -> Timing:
    cost = grader("--help", cwd=fixtures.scratch)
    require("Grade a class" in cost.output, cost.output)
    return Timing(cost, floors.start("argparse"))


@row("init", (1,), "course", PYTHON)
def init(fixtures: Fixtures, size: int) -> Timing:
    cost = grader("init", "course", cwd=fixtures.scratch)
    require(Course(fixtures.scratch / "course").names() == ["example"], cost.output)
    return Timing(cost, floors.start("argparse"))


@row("new", (3, 30), "assignments", PYTHON)
def new(fixtures: Fixtures, assignments: int) -> Timing:
    for number in range(assignments):
        shutil.copytree(
            lab(fixtures, PROBLEMS[0]) / "solutions/lab", fixtures.scratch / f"solutions/lab{number}"
        )
    cost = grader("new", "extra", cwd=fixtures.scratch)
    require("extra" in Course(fixtures.scratch).names(), cost.output)
    return Timing(cost, floors.start("argparse"))


@row("doctor", (1,), "machine", "Python and numpy start")
def doctor(fixtures: Fixtures, size: int) -> Timing:
    cost = grader("doctor", cwd=fixtures.scratch)
    require("holds" in cost.output, cost.output)
    return Timing(cost, floors.start("numpy"))


@row("import", PROBLEMS, "problems", "Python and numpy start; the notebook's code takes no time")
def import_nbgrader(fixtures: Fixtures, problems: int) -> Timing:
    cells = [cell("imports", "import numpy as np")]
    for number in range(problems):
        answer = f"def f{number}(x):\n    ### BEGIN SOLUTION\n    return np.sum(x) + {number}\n    ### END SOLUTION"
        test = f"assert np.isclose(f{number}([1, 2]), {number + 3})"
        kinds = {"schema_version": 3, "solution": False, "grade": False, "locked": False}
        cells += [
            cell(f"f{number}", answer, nbgrader=kinds | {"grade_id": f"f{number}", "solution": True}),
            cell(f"t{number}", test, nbgrader=kinds | {"grade_id": f"t{number}", "grade": True, "points": 1}),
        ]
    write(fixtures.scratch, {"source/lab/lab.ipynb": notebook(cells)})
    cost = grader("import", "source/lab", "--name", "lab", "--course", "course", cwd=fixtures.scratch)
    require(Course(fixtures.scratch / "course").assignment("lab").settings.points == problems, cost.output)
    return Timing(cost, floors.start("numpy"))


def _as_new(fixtures: Fixtures, released: Path) -> Path:
    """Return a copy of a course without what earlier commands have stored, such as its plan."""
    course = fixtures.copy(released)
    shutil.rmtree(course / ".verify_cache")
    return course


def _verify(course: Path, name: str) -> Cost:
    cost = grader("verify", name, cwd=course)
    require(f"{name}: verified" in cost.output, cost.output)
    return cost


@row("verify", PROBLEMS, "problems", ONE_PLAN)
def verify(fixtures: Fixtures, problems: int) -> Timing:
    course = _as_new(fixtures, lab(fixtures, problems))
    return Timing(_verify(course, "lab"), floors.one_plan(course, "lab"))


@row("verify-one-edit", PROBLEMS, "problems", "A full run's share for one problem, after Python and numpy")
def verify_one_edit(fixtures: Fixtures, problems: int) -> Timing:
    course = _as_new(fixtures, lab(fixtures, problems))
    full, reference = _verify(course, "lab"), course / "solutions/lab/reference.py"
    reference.write_text(
        reference.read_text().replace("    return -np", "    edited = True\n    return -np", 1)
    )
    cost = _verify(course, "lab")
    require(f"not proved again: {problems - 1} problems" in cost.output, cost.output)
    return Timing(cost, floors.start("numpy") + full.cpu / problems)


def verify_problem_set(name: str, fixtures: Fixtures, size: int) -> Timing:
    course = _as_new(fixtures, problem_set(fixtures, name))
    return Timing(_verify(course, name), floors.one_plan(course, name, *PACKAGES.get(name, ())))


for _name in "ps1", "ps2":
    row(f"verify-{_name}", (1,), "assignment", ONE_PLAN)(partial(verify_problem_set, _name))


def _release(fixtures: Fixtures, released: Path, name: str) -> Timing:
    course = _as_new(fixtures, released)
    shutil.rmtree(course / "assignments")
    cost = grader("release", name, "--zip", "new.zip", "--gradescope", "autograder.zip", cwd=course)
    require((course / f"assignments/{name}/{name}.ipynb").exists(), cost.output)
    require(
        zipfile.is_zipfile(course / "new.zip") and zipfile.is_zipfile(course / "autograder.zip"), cost.output
    )
    return Timing(cost, floors.one_plan(course, name))


@row("release", PROBLEMS, "problems", ONE_PLAN)
def release(fixtures: Fixtures, problems: int) -> Timing:
    return _release(fixtures, lab(fixtures, problems), "lab")


@row("release-ps1", (1,), "assignment", ONE_PLAN)
def release_ps1(fixtures: Fixtures, size: int) -> Timing:
    return _release(fixtures, problem_set(fixtures, "ps1"), "ps1")


@row("simulate", (20, 200), "students", "Python writes as many bytes")
def simulate(fixtures: Fixtures, students: int) -> Timing:
    out = fixtures.scratch / "class"
    cost = grader(
        "simulate", "ps1", "--students", str(students), "--out", out, cwd=problem_set(fixtures, "ps1")
    )
    written = list(out.iterdir())
    require(len(written) == students, cost.output)
    return Timing(cost, floors.read_and_write(fixtures, floors.ONE_ROW, [], written))


def as_student(fixtures: Fixtures, command: str, course: Path, name: str, work: Path) -> Cost:
    """Run `check` or `submit` on some work in a hand-out, in which the student has run the grader before."""
    handout = shutil.copytree(
        next((course / "student").rglob("handout.json")).parent, fixtures.scratch / name
    )
    shutil.copy(work, handout / f"{name}{work.suffix}")
    grader(command, cwd=handout, statuses=(0, 1))  # It compiles the hand-out's own copy of the grader.
    cost = grader(command, cwd=handout, statuses=(0, 1))
    require(f"{name}{work.suffix}" in cost.output and "pass" in cost.output, cost.output)
    if command == "submit":
        require(zipfile.is_zipfile(cost.output.split()[-1]), cost.output)
    return cost


def in_lab(command: str, fixtures: Fixtures, problems: int) -> Timing:
    course = lab(fixtures, problems)
    work = course / "solutions/lab/alternatives/other.py"
    cost = as_student(fixtures, command, course, "lab", work)
    require(f"{problems} of {problems}" in cost.output, cost.output)
    return Timing(cost, floors.own_code(fixtures, course, "lab", [work], "public"))


def in_ps1(command: str, fixtures: Fixtures, size: int) -> Timing:
    course, work = problem_set(fixtures, "ps1"), ps1_work(fixtures, 1)
    cost = as_student(fixtures, command, course, "ps1", next(work.glob("sent/*")))
    return Timing(cost, floors.own_code(fixtures, course, "ps1", list(work.glob("code/*")), "public"))


for _name in "check", "submit":
    row(_name, PROBLEMS, "problems", OWN_CODE)(partial(in_lab, _name))
    row(f"{_name}-ps1", (1,), "student", OWN_CODE)(partial(in_ps1, _name))
