"""The gradebook is checked, backed up and enough for a regrade, and says why each score is what it is."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from classroom import HALF, NEARLY, RIGHT, Desk, answered, canvas

from grader.errors import UsageError
from grader.grading import folder, outputs, run

GRADE = ("grade", "ps1", "class", "--out", "graded")
LONG = "".join(f"# a comment, line {n}\n" for n in range(900))


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("graded"))
    files = {"kingada_1_10_ps1.py": answered(RIGHT), "bergbo_2_11_ps1.py": NEARLY + LONG}
    desk.write({f"class/{name}": code for name, code in files.items()} | {"roster.csv": canvas()})
    desk.grade(roster="roster.csv")
    desk.adjust("student,problem,score\n1,why,1.5\n")
    return desk


@pytest.fixture
def graded(graded_once, desk):
    return desk.copy_from(graded_once)


def test_a_lost_gradebook_is_refused_and_comes_back(graded):
    path, before = graded.out / "gradebook.sqlite", graded.table()
    for lose in (lambda: path.write_bytes(b""), path.unlink):
        lose()
        for command in (GRADE, ("rebuild", "graded")):
            assert "grader restore graded" in graded.call(*command, status=2)
        assert (graded.table(), path.exists() and path.read_bytes()) in [(before, b""), (before, False)]
        assert "differ" not in graded.call("restore", "graded")
        assert graded.table() == before
    shutil.rmtree(graded.out / "backups")
    path.write_bytes(b"")
    with pytest.raises(UsageError, match="it is empty"):
        graded.grade()


def test_any_zeroed_page_is_noticed_or_held_nothing(graded):
    path = graded.out / "gradebook.sqlite"
    whole = path.read_bytes()

    def dump():
        with closing(sqlite3.connect(path)) as db:
            return list(db.iterdump())

    expected, refused = dump(), 0
    for start in range(0, len(whole), 4096):
        path.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        try:
            with graded.book() as book:
                book.check()
        except UsageError as error:
            refused += "grader restore" in str(error)
        else:
            assert dump() == expected
    assert refused > 20
    path.write_bytes(whole[:8192] + bytes(4096) + whole[12288:])
    for command in (GRADE, ("rebuild", "graded")):
        assert "grader restore graded" in graded.call(*command, status=2)


def test_going_back_passes_over_a_damaged_backup_and_says_what_is_lost(graded):
    newest = max(graded.out.glob("backups/gradebook-*"))
    newest.write_bytes(newest.read_bytes()[:9000])
    assert "  1 (Ada King): 9.5 -> 8" in folder.restore(graded.out, None)
    (aside,) = graded.out.glob("backups/replaced-*")
    folder.restore(graded.out, aside / "gradebook.sqlite")
    assert graded.column("score")["1"] == "9.5"
    with pytest.raises(UsageError, match="not a whole copy of gradebook"):
        folder.restore(graded.out, graded.root / "roster.csv")
    for score in range(5):
        graded.adjust(f"student,problem,score,reason\n2,total,{score},Again\n")
    assert len(list(graded.out.glob("backups/gradebook-*"))) == 3


def test_a_regrade_needs_no_download_and_tells_who_moved(graded):
    shutil.rmtree(graded.root / "class")
    graded.edit(
        "checks.py", "dict(x=rng.normal(size=5))\n\n\n@variance", "dict(x=np.zeros(5))\n\n\n@variance"
    )
    why = "variance 1 -> 4 (spread now passes)"
    assert f"2 (Bo Berg): 5 -> 8: {why}" in graded.call("grade", "ps1", "--out", "graded")
    assert [(c["before"], c["after"], c["why"]) for c in graded.result("2")["changes"]] == [(5, 8, why)]
    assert graded.result("1")["changes"] == []
    assert "spread now passes" in (graded.out / "class.html").read_text(encoding="utf-8")
    assert "spread now passes" not in (graded.out / "feedback/2.html").read_text(
        encoding="utf-8"
    )  # never shown 5
    assert "holds no submissions" in graded.call("grade", "ps1", "--out", "elsewhere", status=2)


def test_staff_work_on_during_a_regrade_and_that_is_no_move(graded, monkeypatch):
    grade = run.grade_students

    def adjust_first(*arguments):
        graded.adjust("student,problem,score,reason\n1,why,0.5,\n2,mean,1,Copied\n")
        with pytest.raises(UsageError, match="with a score on the platform and none here: 1 .*, 2"):
            graded.export("canvas", canvas(ada="9.5", bo="5"), include=["withheld"])
        return grade(*arguments)

    graded.export("canvas", canvas())
    monkeypatch.setattr(run, "grade_students", adjust_first)
    assert "moved" not in graded.grade(None, afresh=True, keep_scores=True)
    assert (graded.column("score"), graded.flags()) == ({"1": "8.5", "2": "2", "3": ""}, {})


def test_pages_are_written_while_others_may_write(graded, monkeypatch):
    replace = outputs.write_file

    def write_too(path, content):
        with closing(sqlite3.connect(graded.out / "gradebook.sqlite", timeout=0)) as db:
            db.execute("BEGIN IMMEDIATE")
        replace(path, content)

    monkeypatch.setattr(outputs, "write_file", write_too)
    assert "graded 2 now" in graded.grade(afresh=True)


def test_dropped_and_excused(graded):
    graded.write({"class/foxed_9_12_ps1.py": HALF})
    assert "median 5," in graded.grade()
    graded.adjust("student,problem,score,status,reason\n9,,,Dropped,Left\n2,total,EX,,Ill\n3,,,missing,\n")
    assert graded.column("status") == {"1": "graded", "2": "excused", "3": "missing", "9": "dropped"}
    assert (graded.column("score")["2"], graded.flags()) == ("", {})
    assert "median 9.5," in graded.grade()
    scores, said = graded.export("canvas", canvas())
    assert (scores, "Left out, dropped: 9" in said) == ({"Ada King": "9.5", "Bo Berg": "EX"}, True)
    graded.adjust("student,status,reason\n2,remove,Recovered\n")
    assert graded.export("canvas", canvas(bo="EX"))[0]["Bo Berg"] == "5"
    for row, message in [
        ("1,mean,EX,,,r", "whole assignment"),
        ("1,,,droped,,r", "not a status"),
        ("1,,,,draft,r", "no flag draft"),
    ]:
        with pytest.raises(UsageError, match=message):
            graded.adjust(f"student,problem,score,status,accept,reason\n{row}\n")


def test_grades_csv_adds_up_and_has_the_other_ids(graded):
    graded.write({"roster.csv": "student,id,name,email\naking,1,Ada King,ada@example.edu\n"})
    graded.edit("checks.py", "dict(x=rng.normal(size=5))", "dict(x=np.ones((2, 3)))", 1)
    graded.grade(roster="roster.csv", keep_scores=True)
    graded.adjust("student,problem,score,reason\naking,total,9,Agreed\n")
    row = graded.table()[-1]
    assert list(row)[-5:] == ["flags", "kept", "adjustment", "other_ids", "slip_days"]
    assert [row[name] for name in ("raw_score", "kept", "adjustment", "score")] == ["5.5", "4", "-0.5", "9"]
    assert row["other_ids"] == "1; ada@example.edu"


def test_show_needs_no_right_to_write(graded):
    # Root may write anywhere, unless it gives that up.
    humble = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if humble and not shutil.which("setpriv"):
        pytest.skip("setpriv is not installed")
    for path in (graded.out / "gradebook.sqlite", graded.out):
        path.chmod(0o555)
    show, rebuild = (
        subprocess.run([*humble, sys.executable, "-m", "grader", *arguments], capture_output=True, text=True)
        for arguments in (("show", graded.out, "Ada King"), ("rebuild", graded.out))
    )
    graded.out.chmod(0o755)
    assert "9.5 of 10" in show.stdout
    assert (rebuild.returncode, "may write" in rebuild.stderr) == (2, True)
