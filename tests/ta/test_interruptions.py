"""Real signals, a real limit on writing and real rival processes, against the real command."""

import os
import resource
import signal
import sqlite3
import time
from contextlib import closing

import pytest
from classroom import HALF, NEARLY, RIGHT

from grader.errors import UsageError

GRADE = ("grade", "ps1", "class", "--out", "graded", "--jobs", "1")
SLOW = "import time\n" + RIGHT.replace("    return sum", "    time.sleep(0.1)\n    return sum")
CLASS = {"a": NEARLY, "b": HALF} | {f"s{n}": f"{SLOW}# {n}\n" for n in range(5)}
SCORES = dict.fromkeys(CLASS, "8") | {"a": "5", "b": "4"}


@pytest.fixture
def desk(desk):
    desk.write({f"class/{student}.py": code for student, code in CLASS.items()})
    return desk


def wait_for_second_result(desk, process):
    while len(list(desk.out.glob("feedback/*.html"))) < 2:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)


def assert_sound(desk):
    assert desk.column("score") == SCORES
    assert {path.stem for path in desk.out.glob("feedback/*")} == set(CLASS)
    with desk.book() as book:
        assert book.db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_goes_on_after_a_signal(desk, how):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with desk.start(*GRADE, start_new_session=True, preexec_fn=heed_ctrl_c) as process:
        wait_for_second_result(desk, process)
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        output = process.communicate()[0]
    if how == signal.SIGINT:
        assert (process.returncode, output.partition(".")[0]) == (130, "Stopped")
        assert "withheld" in desk.column("status").values()
    summary = desk.grade()
    assert f"graded {len(CLASS)} now" not in summary
    assert "nothing needed" not in summary
    assert_sound(desk)


def test_the_same_command_goes_on_when_there_is_room_again(desk):
    desk.grade("class/a.py")
    room = (desk.out / "gradebook.sqlite").stat().st_size + 100_000

    def fill_up_soon():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "same command again" in desk.run(*GRADE, status=2, preexec_fn=fill_up_soon)
    desk.grade()
    assert_sound(desk)


def test_a_second_run_is_turned_away_and_adjusting_is_not(desk):
    with desk.start(*GRADE) as process:
        wait_for_second_result(desk, process)
        with pytest.raises(UsageError, match="Another `grader grade`"):
            desk.grade()
        desk.adjust("student,problem,score,reason\na,total,5,Checked\n")
        assert process.wait() == 0
    assert_sound(desk)
    assert desk.result("a")["override"]["reason"] == "Checked"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("grade", "ps1", "nowhere", "--out", "graded"), "nowhere is not a file or a folder"),
        (("grade", "ps9", "class", "--out", "graded"), "ps9"),
        ((*GRADE, "--roster", "none.csv"), "none.csv cannot be read"),
        (("grade", "ps1", "class", "--out", "class"), "holds the submissions"),
        (("show", "class", "a"), "holds no gradebook.sqlite"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(desk, arguments, message):
    (line,) = desk.call(*arguments, status=2).splitlines()
    assert message in line
    assert not desk.out.exists()


def test_files_that_are_not_ours_are_left_alone(desk):
    desk.write({"graded/grades.csv": "mine"})
    with pytest.raises(UsageError, match="holds grades.csv but no gradebook"):
        desk.grade()
    desk.write({"graded/gradebook.sqlite": "not a database, but long enough to be read as one" * 9})
    with pytest.raises(UsageError, match="Restore it from a copy"):
        desk.grade()


def test_a_newer_gradebook_or_another_assignment_is_refused(desk):
    desk.grade("class/a.py")
    (desk.root / "solutions/ps1").rename(desk.root / "solutions/ps2")
    assert "holds the grades of ps1" in desk.run("grade", "ps2", "class", "--out", "graded", status=2)
    with closing(sqlite3.connect(desk.out / "gradebook.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UsageError, match="Upgrade the grader"):
        desk.book()
