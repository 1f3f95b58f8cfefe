"""What a released version stored must open, whole, in this one."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest
from classroom import HALF, NEARLY, RIGHT, answered, notebook

from grader.engine import Engine
from grader.engine.plan import Plan
from grader.gradebook import Gradebook, marking, migrations, results
from grader.grading import outputs

SCORES = {"ana": "6", "jonas": "5", "mira": "9.5"}


# The first release's grades.csv for gradebook-1-week.sql, up to its flags.
WEEK = """\
1,Ada King,graded,8.1,10,5,0.5,yes,1,,0,4,1
2,Bo Berg,awaiting_marks,7,10,3,0,,,,0,3,
3,Cy Diaz,graded,7.8,10,5.75,1.15,yes,2,2026-02-05T12:00:00-05:00,0,4,1.75
4,Di Eze,graded,8.78,10,5.75,0.57,yes,1,,0,4,1.75
5,Ed Fox,graded,6.4,10,4,0.8,yes,2,2026-02-05T09:00:00-05:00,0,4,0
6,Flo Gray,graded,7.5,10,,,,,,,,
7,Gus Hill,missing,,10,,,,,,,,
9,ivesjo,graded,3.6,10,0,0,yes,1,,0,0,0"""
KEPT = {
    "decisions": "id, student, kind, subject, iif(kind = 'mark', json_remove(value, '$.out_of'), value), reason, author, at",
    "attempts": "id, handle, label, digest, seen, json_remove(details, '$.code_only')",
    **dict.fromkeys(["results", "contents", "plans", "rubric", "answers", "files"], "*"),
    "moves": "student, before, after, why, at, told",
}


def load(desk, name):
    desk.out.mkdir()
    with contextlib.closing(sqlite3.connect(desk.out / "gradebook.sqlite")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return desk.out / "gradebook.sqlite"


def read(path, *queries):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return [db.execute(query).fetchall() for query in queries]


@pytest.fixture
def released(desk):
    load(desk, "gradebook-1.sql")
    return desk


def test_an_upgrade_keeps_every_row_and_every_score(desk):
    path = load(desk, "gradebook-1-week.sql")
    queries = [f"SELECT {columns} FROM {table}" for table, columns in KEPT.items()]
    before = read(path, *queries)
    with desk.book() as book:
        outputs.rebuild(book)
    assert all(before) and read(path, *queries) == before
    assert read(desk.out / "backups/format-1.sqlite", *queries, "PRAGMA user_version") == [*before, [(1,)]]
    assert [",".join(list(row.values())[:13]) for row in desk.table()] == WEEK.splitlines()
    assert (desk.flags()["9"], desk.flags()["4"]) == (["not_on_roster"], ["unknown_time"])

    desk.set_late_policy()
    desk.edit("checks.py", "dict(x=rng.normal(size=5))", "dict(x=np.ones((2, 3)))", 1)
    assert "moved" not in desk.grade(None)
    assert [",".join(list(row.values())[:13]) for row in desk.table()] == WEEK.splitlines()

    columns = "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c ORDER BY 1, 2"
    with Gradebook(desk.root, create=True) as new:
        assert read(path, columns) == read(new.path, columns)


def test_an_upgrade_that_fails_changes_nothing(desk, monkeypatch):
    path, step = load(desk, "gradebook-1-week.sql"), migrations.STEPS[1]
    monkeypatch.setitem(migrations.STEPS, 1, lambda db: step(db) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        desk.book()
    monkeypatch.undo()
    assert read(path, "PRAGMA user_version") == [[(1,)]]
    with desk.book() as book:
        assert book.grade("1")["score"] == 8.1


def test_its_reports_are_written_again_with_every_mark_and_override(released):
    with released.book() as book:
        outputs.rebuild(book)
    assert released.column("score") == SCORES
    assert released.result("ana")["override"]["reason"] == "Agreed in office hours"
    assert "Name the likelihood." in (released.out / "feedback/mira.html").read_text(encoding="utf-8")


def test_its_plan_still_grades_its_submissions(released):
    with released.book() as book:
        plan, files = (
            Plan.loads(results.stored_plan(book, book.metadata("fingerprint"))),
            book.submission("jonas"),
        )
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


def test_an_upload_whose_checkpoints_are_now_kept_is_no_new_attempt(released):
    released.set_late_policy()
    released.write({"class/ana.py": HALF, "class/ana/.ipynb_checkpoints/ana-checkpoint.py": RIGHT})
    released.grade()
    with released.book() as book:
        assert (len(book.submission("ana")), book.grade("ana")["override"]["stale"]) == (2, False)


def test_a_released_gradebook_takes_its_place_in_a_term(desk):
    load(desk, "gradebook-1-week.sql")
    desk.write({"course.yaml": "slip_days: 1"})
    assert "5 (Ed Fox): 6.4 -> 6.8: spends 1 slip day" in desk.call("term", ".")
    desk.out = desk.root
    totals = {row["student"]: (row["total"], row["slip_days_left"]) for row in desk.table("term.csv")}
    assert [totals[student] for student in "567"] == [("68", "0"), ("75", "1"), ("0", "1")]


@pytest.mark.parametrize(("read_then", "flags"), [("It is best.", {}), ("It is", {"ana": ["stale_mark"]})])
def test_a_mark_holds_when_the_same_files_only_gain_a_figure(desk, read_then, flags):
    figure = {"cell_type": "code", "source": "plot()", "outputs": [{"data": {"image/png": "iVBORw=="}}]}
    answer = {"cell_type": "markdown", "source": "**Your answer** (`why`)\n\nIt is best."}
    desk.write(
        {"class/ana.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": RIGHT}, answer, figure]})}
    )
    desk.grade()
    with desk.book() as book:
        result = results.reusable_result(book, "ana")
        assert result["problems"][-1]["answer"]["pictures"]
        result["problems"][-1]["answer"] = {"text": read_then, "pictures": {}}  # as the first release read it
        outputs.commit_result(book, "ana", False, result)
        marking.save_mark(book, "ana", "why", marker="sam", points=2, revision=None)
    desk.grade(afresh=True)
    assert desk.flags() == flags
