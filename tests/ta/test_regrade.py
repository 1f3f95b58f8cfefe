"""Running again into the same folder, and what staff decide in between."""

import shutil

import pytest
from classroom import HALF, NEARLY, RIGHT, Desk, answered

from grader.errors import UsageError
from grader.gradebook import marking
from grader.grading.outputs import refresh

HARDER = '''

@mean.case(points=2)
def matrix(rng):
    """Averages every entry."""
    return dict(x=rng.normal(size=(2, 3)))
'''


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("graded"))
    desk.set_late_policy()
    desk.write({"class/ada.py": answered(RIGHT), "class/bo.py": NEARLY, "class/cy.py": HALF})
    desk.grade()
    return desk


@pytest.fixture
def graded(graded_once, desk):
    return desk.copy_from(graded_once)


def outputs(desk):
    files = (path for path in desk.out.rglob("*") if path.suffix in (".csv", ".html", ".json"))
    return {path: path.read_bytes() for path in files}


def make_harder(desk):
    desk.edit("checks.py", "@mean.case(points=4)", HARDER + "\n\n@mean.case(points=2)")


def test_nothing_changed_means_nothing_is_run_or_written(graded):
    stamps = {path: path.stat().st_mtime_ns for path in outputs(graded)}
    assert "nothing needed grading" in graded.grade()
    assert {path: path.stat().st_mtime_ns for path in outputs(graded)} == stamps
    assert "graded 3 now" in graded.grade(afresh=True)


def test_the_gradebook_alone_gives_every_other_file(graded):
    graded.adjust("student,problem,score,comment\nada,why,1,Good\n")
    before = outputs(graded)
    (graded.out / "feedback/bo.html").unlink()
    graded.grade()
    assert outputs(graded) == before
    for folder in ("class", "solutions", "graded/results", "graded/feedback"):
        shutil.rmtree(graded.root / folder)
    graded.write({"graded/grades.csv": "scribbled on", "graded/class.html": ""})
    graded.call("rebuild", "graded")
    assert outputs(graded) == before


def test_a_changed_check_says_whose_score_moved_and_why(graded):
    make_harder(graded)
    assert "bo: 5 -> 3: mean 4 -> 2 (new case matrix fails)" in graded.grade()
    summary = graded.grade(void=["mean.matrix"], reason="The hand-out promised a vector.")
    assert "bo: 3 -> 5: mean 2 -> 4 (matrix is void)" in summary
    assert graded.result("bo")["problems"][0]["outcome"] == "passed"
    assert "moved" not in graded.grade()
    assert "bo: 5 -> 3" in graded.grade(unvoid=["mean.matrix"])


def test_a_void_case_gives_nothing_to_those_who_did_not_try(graded):
    with pytest.raises(UsageError, match="Did you mean variance.spread"):
        graded.grade(void=["spread"], reason="broken")
    with pytest.raises(UsageError, match="needs a --reason"):
        graded.grade(void=["variance.spread"])
    graded.grade(void=["variance.spread"], reason="broken")
    assert graded.column("score") == {"ada": "8", "bo": "8", "cy": "4"}


def test_kept_scores_last_and_are_never_paid_twice(graded):
    make_harder(graded)
    graded.grade(keep_scores=True)
    graded.grade(afresh=True)
    assert graded.column("score") == {"ada": "8", "bo": "5", "cy": "4"}
    assert (graded.result("bo")["raw_score"], graded.result("bo")["kept"]) == (3, 2)
    graded.adjust("student,problem,score\nada,why,1\n")
    graded.grade(void=["mean.matrix"], reason="unfair")
    assert graded.column("score") == {"ada": "9", "bo": "5", "cy": "4"}
    assert graded.result("bo")["kept"] == 0


def test_decisions_survive_and_are_flagged_when_the_answer_changes(graded):
    decisions = "student,problem,score,reason\nada,why,2,\nbo,variance,3,Lecture used N - 1\n"
    graded.adjust(decisions)
    graded.write({"class/ada.py": "# tidied\n" + answered(RIGHT), "class/bo.py": NEARLY + "\nprint(1)\n"})
    graded.grade()
    assert not any(kind.startswith("stale") for kinds in graded.flags().values() for kind in kinds)
    graded.write({"class/ada.py": answered(RIGHT, "No idea."), "class/bo.py": RIGHT})
    summary = graded.grade()
    assert "ada: The answer to why changed" in summary
    assert "bo: The answer to variance changed" in summary
    assert graded.column("score") == {"ada": "10", "bo": "7", "cy": "4"}
    assert "Made 0 adjustments" in graded.adjust(decisions)
    graded.adjust("student,problem,score,reason\nada,why,2,Read again\nbo,variance,remove,Resubmitted\n")
    assert graded.column("score")["bo"] == "8"
    assert not any(kind.startswith("stale") for kinds in graded.flags().values() for kind in kinds)


def test_a_fault_in_the_checks_withholds_and_destroys_nothing(graded):
    graded.adjust("student,problem,score\nada,why,2\n")
    graded.edit("checks.py", "np.full(3, 2.0)", "np.full(3, 2 / 0)")
    assert "checks.py, line" in graded.call("grade", "ps1", "class", "--out", "graded", status=1)
    assert set(graded.column("status").values()) == {"withheld"}
    assert set(graded.column("score").values()) == {""}
    assert "checks.py" not in (graded.out / "feedback/ada.html").read_text()
    graded.edit("checks.py", "2 / 0", "2.0")
    assert "moved" not in graded.grade()
    assert graded.column("score") == {"ada": "10", "bo": "5", "cy": "4"}


def test_times_extensions_and_totals(graded):
    graded.write({"roster.csv": "student,name\nada,Ada\nbo,Bo Berg\ncy,Cy\ndi,Di\n"})
    graded.grade(roster="roster.csv")
    graded.adjust(
        "Adjustments, week 3\n\nStudent;Problem;Score;Extension;Submitted;Reason;By\n"
        "Berg, Bo;;;1 day;05.02.2026 12:00;Ill;kim\n;;;\nDI;Total;7,5;;;On paper;\nada;why;;;;;\n"
    )
    assert graded.column("score") == {"ada": "8", "bo": "4.5", "cy": "4", "di": "7.5"}
    assert graded.column("status")["di"] == "graded"
    assert "extension of 24 hours, by kim: Ill" in graded.call("show", "graded", "bo")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("adda,mean,1,,r", "Did you mean ada"),
        ("ada,varience,1,,r", "Did you mean variance"),
        ("ada,mean,5,,r", "out of 4"),
        ("ada,mean,-1,,r", "new score, not the change"),
        ("ada,mean,nan,,r", "not a number"),
        ("ada,mean,1,,", "needs a reason"),
        ("ada,,1,,r", "needs a problem"),
        ("ada,,,2,r", "has no unit"),
        ("ada,,,03/04/2026,r", "day or the month first"),
        ("bo,mean,2,,r", "line 2 gives another override"),
    ],
)
def test_one_bad_row_changes_nothing(graded, row, message):
    with pytest.raises(UsageError, match=f"line 3: .*{message}.* Nothing was changed"):
        graded.adjust(f"student,problem,score,extension,reason\nbo,mean,1,,r\n{row}\n")
    with graded.book() as book:
        assert book.log("bo") == []


def test_the_rubric_follows_its_file_and_keeps_what_markers_did(graded):
    with graded.book() as book:
        first, second = (item["id"] for item in book.rubric("why"))
        marking.save_mark(book, "ada", "why", marker="kim", items=[first], revision=marking.Revision(0))
        with pytest.raises(marking.Conflict, match="kim"):
            marking.save_mark(book, "ada", "why", marker="sam", revision=marking.Revision(0))
        marking.delete_rubric_item(book, second, revision=1)
        refresh(book)
    graded.edit("written.yaml", "points: 1.5", "points: 1")
    graded.edit("written.yaml", "points: 0.5}", "points: 0.5}\n      - {text: Derives it, points: 0.5}")
    assert "ada: 9.5 -> 9" in graded.grade()
    with graded.book() as book:
        assert [item["text"] for item in book.rubric("why")] == ["Names the likelihood", "Derives it"]
