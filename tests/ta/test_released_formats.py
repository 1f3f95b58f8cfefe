"""What a released version stored must open, whole, in this one."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from classroom import HALF, NEARLY, RIGHT, answered, notebook

from grader.engine import Engine
from grader.gradebook import record
from grader.plan import Plan
from grader.run import outputs

SCORES = {"ana": "6", "jonas": "5", "mira": "9.5"}


@pytest.fixture
def released(desk):
    desk.out.mkdir()
    with contextlib.closing(sqlite3.connect(desk.out / "gradebook.sqlite")) as db:
        db.executescript(Path(__file__).with_name("gradebook-1.sql").read_text(encoding="utf-8"))
    return desk


def test_its_reports_are_written_again_with_every_mark_and_override(released):
    with released.book() as book:
        outputs.rebuild(book)
    assert released.column("score") == SCORES
    assert released.result("ana")["override"]["reason"] == "Agreed in office hours"
    assert "Name the likelihood." in (released.out / "feedback/mira.html").read_text(encoding="utf-8")


def test_its_plan_still_grades_its_submissions(released):
    with released.book() as book:
        plan, files = Plan.loads(record.stored_plan(book, book.fact("fingerprint"))), book.submission("jonas")
    with Engine(plan) as engine:
        result = engine.grade(files)
    assert (result["score"], result["problems"][1]["mistake"]) == (5, "divides_by_n_minus_1")


def test_a_regrade_moves_no_score(released):
    released.set_late_policy()
    released.write(
        {"class/mira.py": answered(RIGHT), "class/jonas.ipynb": notebook(NEARLY), "class/ana.py": HALF}
    )
    assert "graded 3 now" in released.grade()
    assert released.column("score") == SCORES
