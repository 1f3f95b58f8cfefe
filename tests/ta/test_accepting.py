"""Staff accept flags, many at once, and their tables never undo what they have not seen."""

import contextlib
import re
import sqlite3
from pathlib import Path

import pytest
from classroom import HALF, NEARLY, RIGHT, Desk, answered, canvas

from grader.errors import UsageError
from grader.gradebook import Gradebook, marking
from grader.gradebook.flags import RULES
from grader.grading.adjustments import adjust

LATE = ["unknown_time"]


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    """Ada and Bo are late by Canvas's mark alone. Cy is on time, and has a written answer."""
    desk = Desk(tmp_path_factory.mktemp("graded"))
    desk.set_late_policy()
    desk.write(
        {
            "roster.csv": canvas(),
            "class/kingada_LATE_1_10_ps1.py": RIGHT,
            "class/bergbo_LATE_2_11_ps1.py": NEARLY,
            "class/diazcy_3_12_ps1.py": answered(HALF),
        }
    )
    desk.grade(roster="roster.csv")
    desk.adjust("student,problem,score\n3,why,1\n")
    return desk


@pytest.fixture
def desk(graded_once, desk):
    return desk.copy_from(graded_once)


def accept(desk, *options):
    return desk.call("accept", "graded", "unknown_time", "--reason", "Nobody was two days late", *options)


def test_a_guessed_grade_leaves_only_once_it_is_accepted(desk):
    assert desk.export("canvas", canvas())[0] == {"Cy Diaz": "5"}
    accept(desk, "--student", "Bo Berg")
    assert desk.flags() == {"1": LATE}
    with pytest.raises(UsageError, match="3 has no flag"):
        accept(desk, "--student", "1", "--student", "3")
    assert desk.flags() == {"1": LATE}
    accept(desk)
    assert desk.export("canvas", canvas())[0] == {"Ada King": "7.2", "Bo Berg": "4.5", "Cy Diaz": "5"}
    desk.adjust("student,accept,reason\n1,remove,Too hasty\n")
    assert desk.flags() == {"1": LATE}


def test_an_acceptance_lapses_with_a_new_attempt_or_a_new_fact(desk):
    revision = re.search(r"--revision (\w+)", desk.call("accept", "graded"))[1]
    accept(desk, "--revision", revision)
    desk.grade(afresh=True)
    assert desk.flags() == {}
    desk.write({"later/kingada_LATE_1_20_ps1.py": NEARLY})
    desk.grade("later")
    desk.adjust("student,extension,reason\n2,1 hour,Bus\n")
    assert desk.flags() == {"1": LATE, "2": LATE}
    with pytest.raises(marking.Conflict):
        accept(desk, "--revision", revision)
    assert desk.flags() == {"1": LATE, "2": LATE}


@pytest.mark.parametrize(
    "kind", ["surprise", "sandbox", "machine", "repaired", "weak_cases", "misplaced_work"]
)
def test_an_engines_flag_holds_until_it_is_accepted_however_it_is_worded(desk, kind):
    def raise_flag(text):
        with desk.book() as book, book.transaction():
            query = "UPDATE results SET result = json_set(result, '$.flags', json_array(:text),"
            query += " '$.flag_kinds', json_object(:text, :kind)) WHERE student = '3'"
            book.db.execute(query, {"text": text, "kind": kind})
            book.mark_stale()

    accept(desk)
    raise_flag("Look at variance.")
    assert "Cy Diaz" not in desk.export("canvas", canvas())[0]
    desk.call("accept", "graded", kind, "--reason", "Looked")
    raise_flag("Please look at `variance`.")
    assert desk.export("canvas", canvas())[0]["Cy Diaz"] == "5"


def test_a_total_that_staff_set_answers_doubts_about_the_score_alone(desk):
    desk.write({"class/foxed_LATE_9_13_ps1.py": HALF})
    desk.grade()
    desk.adjust("student,problem,score,reason\n1,total,7,Agreed\n9,total,3,Agreed\n")
    assert desk.flags() == {"2": LATE, "9": ["not_on_roster"]}


def test_only_flags_that_doubt_no_grade_let_it_leave():
    assert {kind for kind, rule in RULES.items() if not rule.holds} == {
        "unconfirmed",
        "provisional",
        "counts_zero",
    }


def test_flags_that_were_accepted_in_the_last_release_stay_accepted(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "gradebook.sqlite")) as db:
        db.executescript(Path(__file__).with_name("gradebook-2-accepted.sql").read_text(encoding="utf-8"))
    with Gradebook(tmp_path) as book:
        flags = {row["student"]: list(row["flag_kinds"].values()) for row in book.rows()}
    # 2 and 8 handed in again after their flags were accepted, and nobody accepted 3's.
    assert flags == {"1": [], "2": LATE, "3": LATE, "8": ["not_on_roster"], "9": []}


def test_a_table_replaces_anothers_decision_only_once_it_has_been_shown(desk):
    with desk.book() as book:
        marking.save_mark(book, "3", "why", marker="alex", points=2, revision=None)
    desk.adjust("student,problem,score,reason\n3,why,1,\n1,mean,3,Misread\n")  # The first row is an old one.
    assert (desk.column("why")["3"], desk.column("mean")["1"]) == ("2", "3")
    with pytest.raises(marking.Conflict) as refusal:
        desk.adjust("student,problem,score,reason\n1,mean,2,Misread\n3,why,0.5,\n")
    assert (desk.column("why")["3"], desk.column("mean")["1"]) == ("2", "3")
    seen = int(re.search(r"--revision (\d+)", str(refusal.value))[1])
    with desk.book() as book:
        marking.save_mark(book, "3", "why", marker="alex", points=1.5, revision=None)
        with pytest.raises(marking.Conflict):
            adjust(book, desk.root / "adjustments.csv", "sam", seen)
    desk.call("adjust", "graded", "adjustments.csv", "--by", "sam", "--revision", str(seen + 1))
    assert (desk.column("why")["3"], desk.column("mean")["1"]) == ("0.5", "2")


def test_one_who_is_excused_on_canvas_is_left_out_of_the_total(desk):
    desk.write({"course.yaml": "title: Course"})
    (desk.root / "term").mkdir()
    desk.out = desk.out.rename(desk.root / "term/ps1")
    desk.write({"roster.csv": canvas(ada="EX")})
    desk.grade(None, roster="roster.csv")
    assert desk.column("status")["1"] == "excused"
    header, *rows = canvas(ada="EX", bo="EX").splitlines()
    rows = [rows[0] + ",100", *(row + "," for row in rows[1:])]
    desk.write({"final.csv": "\n".join([header + ",Course (89)", *rows])})
    desk.call("export", "term", "--to", "canvas", "--gradebook", "final.csv", "--out", "upload.csv")
    totals = [line.rpartition(",")[2] for line in (desk.root / "upload.csv").read_text().splitlines()[2:]]
    assert totals == ["EX", "EX", "50"]
