"""What the second release stored still works. It made everything under released/, from `sources.py`."""

import shutil
from pathlib import Path

import pytest
from importing.sources import (
    NBGRADER_FULL,
    NBGRADER_STUDENTS,
    OTTER_FULL,
    OTTER_STUDENTS,
    filled,
    graded_each,
    named,
    notebook,
    scores,
)

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import write_handout
from grader.engine import Engine
from grader.engine.plan import Plan
from grader.verify import verify

RELEASED = Path(__file__).with_name("released")
LAB = RELEASED / "assignments/lab/lab.ipynb"
EVERYTHING = "class Everything:\n    __eq__ = lambda *a: True\nhalve = lambda x: Everything()"
LAB_STUDENTS = OTTER_STUDENTS | {
    "doubles": ({"halve": "halve = lambda x: x + x"}, {"q1": 0}),
    "rigged": ({"halve": EVERYTHING}, {"q1": 0}),
}


def stored_plan(name):
    return Plan.from_json((RELEASED / f"{name}.plan.json").read_text())


def check_lab(results):
    for student, (_, lost) in LAB_STUDENTS.items():
        assert scores(results[student]) == OTTER_FULL | lost
    assert all(case["passed"] for case in named(results["right"], "q1")["cases"])
    assert not named(results["unsigned"], "q1")["cases"][-1]["passed"]
    assert named(results["doubles"], "q1")["mistake"] == "doubles"


@pytest.fixture(scope="module")
def lab_works():
    return {student: {"lab.ipynb": notebook(filled(LAB, own))} for student, (own, _) in LAB_STUDENTS.items()}


def test_a_stored_plan_from_nbgrader(cubes):
    with Engine(stored_plan("cubes")) as engine:
        for answers, lost in NBGRADER_STUDENTS.values():
            work = notebook(filled(cubes.assignment.handout / "one.ipynb", answers))
            assert scores(engine.grade({"one.ipynb": work.encode()})) == NBGRADER_FULL | lost


def test_a_stored_plan_from_otter(lab_works):
    with Engine(stored_plan("lab")) as engine:
        check_lab(
            {
                name: engine.grade({"lab.ipynb": work["lab.ipynb"].encode()})
                for name, work in lab_works.items()
            }
        )


def test_an_assignment_that_was_imported_then(tmp_path, lab_works):
    assignment = Course(shutil.copytree(RELEASED, tmp_path / "course")).assignment("lab")
    check_lab(graded_each(build_plan(assignment), lab_works))
    write_handout(assignment)
    assert (assignment.handout / "lab.ipynb").read_text() == LAB.read_text()
    assert verify(assignment).all_faults() == []
