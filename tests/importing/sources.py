"""A small course for each peer, and made-up students. A student is the answers that differ from the right ones."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from grader.author.course import Assignment, Course
from grader.engine import Engine
from grader.engine.plan import Plan
from grader.notebooks.importers.importing import add_assignment
from grader.notebooks.importers.summary import summary

KERNEL = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}


def cell(kind, source, label=None, output=None, **metadata):
    made = {"cell_type": kind, "source": source, "metadata": metadata, **({"id": label} if label else {})}
    shown = {
        "output_type": "execute_result",
        "execution_count": 1,
        "metadata": {},
        "data": {"text/plain": output},
    }
    return made | ({"outputs": [shown] if output else [], "execution_count": 1} if kind == "code" else {})


def notebook(cells, **metadata):
    cells = [{"id": f"cell-{number}"} | own for number, own in enumerate(cells)]
    return json.dumps({"cells": cells, "metadata": KERNEL | metadata, "nbformat": 4, "nbformat_minor": 5})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def marked(kind, label, source, points=None, **flags):
    flags = {"grade": points is not None, "solution": False, "locked": False, "task": False} | flags
    extra = {} if points is None else {"points": points}
    return cell(kind, source, label, nbgrader={"schema_version": 3, "grade_id": label, **flags, **extra})


def answer(label, source):
    return marked("code", label, source, solution=True)


def check(label, source, points):
    return marked("code", label, source, points, locked=True)


CUBES = """\
def cubes(n):
    ### BEGIN SOLUTION
    if n < 0:
        raise ValueError("negative")
    return [i**3 for i in range(1, n + 1)]
    ### END SOLUTION"""
USES_CUBES = """\
kept = cubes
del cubes
try:
    total(2)
except NameError:
    pass
else:
    raise AssertionError("total does not call cubes")
finally:
    cubes = kept"""
PART_ONE = [
    cell("markdown", "# Cubes\n\nList the first cubes, and refuse a negative count."),
    marked("code", "setup", "import numpy as np\nHEIGHTS = np.loadtxt('heights.txt')", locked=True),
    answer("cubes", CUBES),
    cell("code", "cubes(3)"),
    check(
        "cubes_right",
        '"""Lists cubes."""\nassert cubes(2) == [1, 8]\n'
        "### BEGIN HIDDEN TESTS\nfor n, last in [(7, 343), (11, 1331)]:\n    assert cubes(n)[-1] == last\n"
        "### END HIDDEN TESTS",
        2,
    ),
    check("cubes_refuses", "import pytest\nwith pytest.raises(ValueError):\n    cubes(-1)", 1),
    cell("markdown", "## Their sum\n\nAdd them up, by calling your own function."),
    answer("total", "def total(n):\n    ### BEGIN SOLUTION\n    return sum(cubes(n))\n    ### END SOLUTION"),
    check("total_right", "### AUTOTEST total(2)\n### HASHED AUTOTEST total(9)", 1),
    check("total_calls", USES_CUBES, 0.5),
    cell("markdown", "## Heights\n\nSet x to the mean height."),
    answer("mean", "### BEGIN SOLUTION\nx = HEIGHTS.mean()\n### END SOLUTION"),
    check("mean_right", "expected = 1.71\nassert np.allclose(x, expected)", 1),
    cell("markdown", "Now set x to the heights in centimetres."),
    answer("scaled", "### BEGIN SOLUTION\nx = HEIGHTS * 100\n### END SOLUTION"),
    check(
        "scaled_right", "from numpy.testing import assert_allclose\nassert_allclose(x, [160, 171, 182])", 1
    ),
    check("scaled_credit", "import helpers\nhelpers.credit(x)", 3),
    check("for_practice", "assert len(x) == 3", 0),
]
PART_TWO = [
    cell("markdown", "## Why\n\nWhy is the sum of the first cubes a square?"),
    marked("markdown", "why-square", "It is the square of a triangular number.", 2, solution=True),
    marked(
        "markdown",
        "draw",
        "## Draw\n\nDraw it.\n\n=== BEGIN MARK SCHEME ===\nOne point for each shell.\n=== END MARK SCHEME ===",
        3,
        grade=False,
        task=True,
        locked=True,
    ),
]
AUTOTESTS = """\
python3:
    setup: "from hashlib import sha1"
    hash: 'sha1({{snippet}}.encode("utf-8")+b"{{salt}}").hexdigest()'
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
    templates:
        default: [{test: "{{snippet}}", fail: "not the value"}]
        int:
            - {test: "type({{snippet}})", fail: "{{snippet}} should be an int"}
            - {test: "{{snippet}}", fail: "{{snippet}} is wrong"}
"""
NBGRADER = {
    "nbgrader_config.py": 'c = get_config()\nc.CourseDirectory.course_id = "made-up"\n'
    'c.IncludeHeaderFooter.header = "source/top.ipynb"\n',
    "autotests.yml": AUTOTESTS,
    "source/top.ipynb": notebook([cell("markdown", "Run every cell before you hand in.", "top")]),
    "source/cubes/one.ipynb": notebook(PART_ONE),
    "source/cubes/two.ipynb": notebook(PART_TWO),
    "source/cubes/heights.txt": "1.6 1.71 1.82\n",
    "source/cubes/helpers.py": "def credit(x):\n"
    "    return sum(1 for a, b in zip(x, (160, 171, 182)) if abs(a - b) < 0.01)\n",
}
NBGRADER_FULL = {
    "cubes_right": 2,
    "cubes_refuses": 1,
    "total_right": 1,
    "total_calls": 0.5,
    "mean_right": 1,
    "scaled_right": 1,
    "scaled_credit": 3,
    "for_practice": 0,
}
NBGRADER_STUDENTS = {  # their answers, and the scores that are not full
    "right": ({}, {}),
    "public-only": (
        {
            "cubes": "def cubes(n):\n    return [1, 8]",
            "total": "def total(n):\n    return (n * (n + 1) / 2) ** 2",
        },
        {"cubes_right": 0, "cubes_refuses": 0, "total_right": 0, "total_calls": 0},
    ),
    "partly": (
        {"mean": "x = HEIGHTS.sum()", "scaled": "x = np.round(HEIGHTS, 1) * 100"},
        {"mean_right": 0, "scaled_right": 0, "scaled_credit": 1},
    ),
}


def question(name, text, solution, tests, config=""):
    """Each test is its code and its saved output."""
    return [
        cell("raw", f"# BEGIN QUESTION\nname: {name}\n{config}"),
        cell("markdown", text),
        cell("raw", "# BEGIN SOLUTION"),
        solution,
        cell("raw", "# END SOLUTION"),
        *([cell("raw", "# BEGIN TESTS")] if tests else []),
        *(cell("code", code, output=output) for code, output in tests),
        *([cell("raw", "# END TESTS")] if tests else []),
        cell("raw", "# END QUESTION"),
    ]


CONFIGURED = '""" # BEGIN TEST CONFIG\npoints: 2\nhidden: true\nfailure_message: Mind the sign.\n""" # END TEST CONFIG\n'
MASTER = [
    cell("raw", "# ASSIGNMENT CONFIG\nfiles: [prices.txt]\nexport_cell: {pdf: false}\ngenerate: {seed: 7}"),
    cell("markdown", "# Made-up lab"),
    cell("code", "import numpy as np\nprices = np.loadtxt('prices.txt')\nsecret = 1 # IGNORE"),
    *question(
        "q1",
        "**Question 1.** Write `halve`.",
        cell("code", "def halve(x):\n    return x / 2 # SOLUTION", "halve"),
        [("halve(3) == 1.5", "True"), ("halve(0.74)", "0.37"), (CONFIGURED + "halve(-5.3)", "-2.65")],
        "points: 4",
    ),
    *question(
        "q2",
        "**Question 2.** Set `x` to the dearest price.",
        cell("code", "x = float(prices.max()) # SOLUTION", "dearest"),
        [("isinstance(x, float)", "True"), ("# HIDDEN\nassert np.isclose(x, 9.5)", None)],
        "all_or_nothing: true",
    ),
    *question(
        "q3",
        "**Question 3.** Set `x` to three uniform draws.",
        cell("code", "np.random.seed(7) # SEED\nx = np.random.rand(3) # SOLUTION", "draws"),
        [("x.shape", "(3,)"), ("# HIDDEN\nassert abs(x[0] - 0.076308) < 1e-5", None)],
        "points: [1, 2]",
    ),
    *question(
        "q4", "**Question 4.** Why seed?", cell("markdown", "To repeat a run."), [], "manual: true\npoints: 2"
    ),
]
OTTER = {"lab.ipynb": notebook(MASTER), "prices.txt": "2 9.5 4\n"}
OTTER_FULL = {"q1": 4, "q2": 1, "q3": 3}
OTTER_STUDENTS = {
    "right": ({}, {}),
    "unsigned": ({"halve": "def halve(x):\n    return abs(x) / 2", "dearest": "x = 4.0"}, {"q1": 2, "q2": 0}),
    "normal": ({"draws": "x = np.random.randn(3)", "halve": "def halve(x):\n    ..."}, {"q1": 0, "q3": 1}),
}
_SOLVED = {own["id"]: re.sub(r".*# SEED\n", "", own["source"]) for own in PART_ONE + MASTER if "id" in own}
_ANSWERS = ("cubes", "total", "mean", "scaled", "halve", "dearest", "draws")


def filled(handout: Path, answers):
    """The cells of a released notebook, with these answers and otherwise the right ones."""
    cells = json.loads(handout.read_text())["cells"]
    sources = {label: _SOLVED[label] for label in _ANSWERS} | answers
    return [own | {"source": sources.get(own.get("id"), "".join(own["source"]))} for own in cells]


class Imported(NamedTuple):
    assignment: Assignment
    plan: Plan
    said: str  # what `import` prints


def imported(root, files, source, name):
    course = Course(root / "ours")
    described, tried = add_assignment(write(root / "theirs", files) / source, name, course)
    return Imported(course.assignment(name), tried.plan, summary(described, tried))


def graded_each(plan, works):
    """The result of each piece of work, which is a list of cells for a.ipynb, or that and other files."""
    results = {}
    with Engine(plan) as engine:
        for name, work in works.items():
            files = work if isinstance(work, dict) else {"a.ipynb": notebook(work)}
            results[name] = engine.grade({path: text.encode() for path, text in files.items()})
    return results


def scores(result):
    return {problem["name"]: problem["score"] for problem in result["problems"] if problem["kind"] == "code"}


def named(result, name):
    return next(problem for problem in result["problems"] if problem["name"] == name)
