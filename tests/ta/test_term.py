"""The term's policy, its refusals, and its totals' way out."""

import shutil

import pytest
from classroom import HALF, RIGHT, Desk, canvas, write
from terms import Work, late_policy

from grader.errors import UsageError
from grader.gradebook import Gradebook, results
from grader.platforms.exports.upload import write_uploads
from grader.term.following import open_to_send

FIRST, SECOND = late_policy("2026-02-03T23:59"), late_policy("2026-02-10T23:59")
PEOPLE = {"1": "Ada King", "2": "Bo Berg", "3": "Cy Diaz"}


def fill(term, name, policy, *scores, days_late=0, unmarked=""):
    at = f"{policy['due'][:8]}{int(policy['due'][8:10]) + days_late:02}T12:00"
    works = [
        Work(id, person, score, at, id in unmarked) for (id, person), score in zip(PEOPLE.items(), scores)
    ]
    term.fill(name, works, policy)


def export(folder, content, include=()):
    given, out = write(folder.parent, {"platform.csv": content}) / "platform.csv", folder.parent / "up.csv"
    said = []
    with open_to_send(folder, None, said.extend) as book:
        said += write_uploads(book, "canvas", given, out, None, "88", include, True)
    rows = [line.split(",") for line in out.read_text().splitlines()[2:]]
    return {row[1]: row[-1] for row in rows}, "\n".join(said)


def test_slip_days_reach_feedback_and_a_late_extension_hands_them_on(term):
    fill(term, "ps0", FIRST, 8, days_late=2)
    fill(term, "ps1", SECOND, 8, days_late=2)
    assert "ps1, 1 (Ada King): 6.4 -> 7.2: spends 1 slip day" in term.total("slip_days: 3")
    page = term.folder / "ps1/feedback/1.html"
    assert "You spent 1 slip day, so the penalty is for 1 day." in page.read_text()
    assert '["1 slip day"]' in (term.folder / "ps1/class.html").read_text()
    said = term.adjust("ps0", "student,extension,reason\n1,2 days,Ill")
    assert "ps1, 1 (Ada King): 7.2 -> 8: spends 2 slip days, not 1" in said
    assert (
        "You spent 2 slip days, so there is no penalty. After this assignment, you had 1 slip day"
        in page.read_text()
    )
    assert "slip day" not in (term.folder / "ps0/feedback/1.html").read_text()


def test_an_export_never_leaves_with_old_slip_days(term):
    fill(term, "ps0", FIRST, 8, days_late=1)
    write(term.root, {"course.yaml": "slip_days: 2"})
    with pytest.raises(UsageError, match="grader term"):
        export(term.folder / "ps0", canvas())
    term.total()
    fill(term, "ps1", SECOND, 8, days_late=2)
    assert export(term.folder / "ps1", canvas())[0] == {"1": "7.2"}
    write(term.root, {"course.yaml": "slip_days: three"})
    with pytest.raises(UsageError, match="fix slip_days"):
        export(term.folder / "ps1", canvas())
    assert "out of date" in term.adjust("ps1", "student,extension,reason\n1,2 days,Ill")


def test_a_term_that_is_copied_without_its_course_keeps_its_policy(term, tmp_path_factory):
    fill(term, "ps0", FIRST, 8, days_late=2)
    term.total("slip_days: 1\naccommodations: {Ada King: 1 day}")
    copy = shutil.copytree(term.folder, tmp_path_factory.mktemp("laptop") / "term")
    scores, said = export(copy, canvas())
    assert scores == {"1": "8"}
    assert "the last run's policy holds" in said


@pytest.mark.parametrize(
    ("extension", "score"), [("1 day", "7.2"), ("2026-02-04 23:59", "6.4"), ("2026-02-07 23:59", "8")]
)
def test_an_accommodation_adds_to_a_length_and_not_to_a_date(term, extension, score):
    fill(term, "ps0", FIRST, 8, days_late=4)
    term.adjust("ps0", f"student,extension,reason\n1,{extension},Ill")
    term.total("accommodations: {1: 2 days}")
    assert term.column("ps0") == {"1": score}


def test_totals_leave_as_an_assignments_scores_do(term):
    fill(term, "ps0", FIRST, 8, 6, None)
    fill(term, "ps1", SECOND, None, 4, None, unmarked="2")
    term.total("")
    scores, said = export(term.folder, canvas())
    assert scores == {"1": "4"}
    assert "Left out, awaiting marks: 2 (Bo Berg)" in said and "Left out, missing: 3 (Cy Diaz)" in said
    assert "counts_zero (Missing work counts as 0): 1 (Ada King)" in said
    scores, said = export(term.folder, canvas(ada=9), ["awaiting_marks", "missing"])
    assert scores == {"2": "5", "3": "0"}
    assert "changed on the platform and kept: 1 (Ada King) 9 there and 4 here" in said


def test_a_flag_that_holds_a_grade_holds_the_total(term):
    fill(term, "ps0", FIRST, 8, 6, 4)
    fill(term, "ps1", SECOND, 8, 6, None)
    term.adjust("ps1", "student,extension,reason\n3,2199-01-01,Leave")
    with Gradebook(term.folder / "ps0") as book:
        flags = {"flags": ["No memory."], "flag_kinds": {"No memory.": "machine"}}
        results.store_result(book, "2", book.result("2") | flags)
    term.total("")
    assert term.column("status") == {"1": "final", "2": "provisional", "3": "provisional"}
    scores, said = export(term.folder, canvas())
    assert scores == {"1": "8"}
    assert "flagged machine" in said and "flagged not_due" in said
    assert export(term.folder, canvas(), ["flagged"])[0] == {"1": "8", "2": "6", "3": "2"}


def test_a_withheld_grade_is_no_zero_and_keeps_its_slip_days(term):
    fill(term, "ps0", FIRST, 8, days_late=1)
    fill(term, "ps1", SECOND, 8, days_late=1)
    with Gradebook(term.folder / "ps0") as book:
        results.withhold(book, "1", "The grader failed.")
    term.total("slip_days: 1")
    assert list(term.table()["1"].values())[2:7] == ["", "7.2", "0", "72", "provisional"]


def test_one_who_dropped_has_no_total_unless_they_came_back(term):
    fill(term, "ps0", FIRST, 8, 6, None)
    fill(term, "ps1", SECOND, None, 4, None)
    term.adjust("ps0", "student,status,reason\n1,dropped,Left\n2,dropped,Left")
    assert "3 (Cy Diaz): missed the last 2" in term.total("")
    assert term.column("total") == {"1": "", "2": "40", "3": "0"}
    assert term.column("status")["1"] == "dropped"


def test_before_anything_that_counts_nobody_is_excused(term):
    fill(term, "ps0", FIRST, 8)
    write(term.root, {"solutions/ps1/assignment.yaml": ""})
    assert "0 slip days, 0 scores dropped, its weights" in term.total("weights: {ps0: 0, ps1: 1}")
    assert (term.column("total"), term.column("status")) == ({"1": ""}, {"1": "provisional"})


def test_names_stay_text_in_the_csv(term):
    term.fill("ps0", [Work("=1+1 @x", '=HYPERLINK("x"),\x1b[2J', 8)])
    assert "\x1b" not in term.total("")
    (row,) = term.table().values()
    assert [row[key] for key in ("student", "name", "other_ids")] == ["'=1+1", '\'=HYPERLINK("x"),[2J', "'@x"]


def test_a_bad_policy_names_its_cause_and_changes_nothing(term):
    term.fill("ps0", [Work("wli", "Wei Li", 8), Work("wli2", "Wei Li", 2)])
    term.total("Slip Days: 2\nWeights: {PS0: 20%}")
    before = term.table()
    causes = {
        "slipdays: 3": "Did you mean slip_days?",
        "slip_days: -1": "fix slip_days: .* greater than or equal to 0",
        "slip_days: 1.5": "fix slip_days: .* integer",
        "slip_days_each: 1": "Add slip_days",
        "format: 2": "Upgrade the grader",
        "- slip_days": "lines of `key: value`",
        "weights: {ps0: 1": "not valid YAML",
        "weights: {pso: 1}": "no assignment 'pso'. Did you mean ps0?",
        "weights: {ps0: -1}": "fix weights.ps0",
        "weights: {ps0: .nan}": "fix weights.ps0",
        "weights: {ps0: 0}": "all 0",
        "weights: {ps0: 1, PS0: 2}": "ps0 is given twice",
        "accommodations: {wli: 2}": "fix accommodations.wli: .* like 2 days",
        "accommodations: {wly: 2 days}": "no student 'wly'. Did you mean wli?",
        "accommodations: {Wei Li: 2 days}": "could be ps0/wli .* or ps0/wli2",
        "accommodations: {wli: 2 days, WLI: 1 day}": "wli is given twice",
        "same_student: [[wli, wli2]]": "cannot be told apart: same_student",
    }
    for text, cause in causes.items():
        with pytest.raises(UsageError, match=f"(?=.*course.yaml).*{cause}"):
            term.total(text)
    (term.root / "course.yaml").rename(term.root / "course.yml")
    with pytest.raises(UsageError, match="Rename it"):
        term.total()
    assert term.table() == before


def test_no_folder_is_left_out_or_counted_twice_in_silence(term):
    with pytest.raises(UsageError, match="holds no graded folder"):
        term.total("")
    fill(term, "ps0", FIRST, 8)
    fill(term, "ps1", SECOND, 8)
    write(term.root, {"solutions/ps2/assignment.yaml": ""})
    said = term.total("weights: {ps0: 2, ps2: 1}")
    assert "gives none: ps1" in said and "in no total: ps2" in said
    shutil.copytree(term.folder / "ps0", term.folder / "ps0 copy")
    with pytest.raises(UsageError, match="both hold ps0"):
        term.total()
    with Gradebook(term.folder / "ps0 copy") as book:
        book.db.execute("UPDATE students SET row = substr(row, 1, 40) || char(0)")
    with pytest.raises(UsageError, match="its students are damaged"):
        term.total()
    (term.folder / "ps0 copy/gradebook.sqlite").unlink()
    with pytest.raises(UsageError, match="it is gone"):
        term.total()


def test_an_accommodation_changes_which_attempt_was_on_time(desk):
    desk.set_late_policy()
    desk.out = desk.root / "term/ps1"
    for day, code in (("03", HALF), ("05", RIGHT)):
        desk.write({f"class/PS1_ada_attempt_2026-02-{day}-12-00-00_ps1.py": code})
    desk.grade(attempt="on-time")
    desk.write({"course.yaml": "accommodations: {ada: 2 days}"})
    assert "4 -> no score: an accommodation changed; another attempt counts" in desk.call("term", "term")
    desk.grade(None)
    assert desk.table("../term.csv")[0]["total"] == "80"


def export_by_command(term, folder, *options, content=None):
    """Return the scores that `grader export` writes, by id."""
    write(term.root, {"platform.csv": content or canvas()})
    files = "--gradebook", "platform.csv", "--out", "up.csv", "--column", "88", "--scale"
    term.desk.call("export", folder, "--to", "canvas", *files, *options)
    rows = [line.split(",") for line in (term.root / "up.csv").read_text().splitlines()[2:]]
    return {row[1]: row[-1] for row in rows}


@pytest.fixture
def desk_term(term):
    term.desk = Desk(term.root)
    return term


@pytest.mark.parametrize("folder", ["term/ps0", "term"])
def test_staff_can_send_results_before_they_are_due(desk_term, folder):
    fill(desk_term, "ps0", late_policy("2199-02-03T23:59"), 8, 5)
    desk_term.total()
    with pytest.raises(UsageError, match="--include not_due"):
        export_by_command(desk_term, folder)
    assert export_by_command(desk_term, folder, "--include", "not_due") == {"1": "8", "2": "5"}


def test_a_grade_waits_while_its_slip_days_would_give_away_an_unreturned_zero(desk_term):
    fill(desk_term, "ps0", FIRST, 0, 8, days_late=1)
    fill(desk_term, "ps1", SECOND, 8, 8, days_late=2)
    desk_term.total("slip_days: 2")
    assert desk_term.column("ps1") == {"1": "8", "2": "7.2"}
    assert export_by_command(desk_term, "term/ps1") == {"2": "7.2"}
    assert export_by_command(desk_term, "term/ps0") == {"1": "0", "2": "8"}
    assert export_by_command(desk_term, "term/ps1") == {"1": "8", "2": "7.2"}


def test_a_total_leaves_out_what_canvas_has_excused(desk_term):
    fill(desk_term, "ps0", FIRST, 8, None, None)
    fill(desk_term, "ps1", SECOND, 6, 6, 6)
    desk_term.total()
    content = (
        "Student,ID,Section,PS0 (1),PS1 (2),Term total (88)\nPoints Possible,,,10,10,100\n"
        "Ada King,1,A,8,6,\nBo Berg,2,A,EX,6,\nCy Diaz,3,A,,6,\n"
    )
    assert export_by_command(desk_term, "term", content=content) == {"1": "70", "2": "60", "3": "30"}


def test_row_numbers_that_shift_between_assignments_are_refused(term):
    term.fill("ps0", [Work("1", "Ada King", 8), Work("2", "Bo Berg", 4)])
    term.total()
    term.fill("ps1", [Work("1", "Abe Aldo", 2), Work("2", "Ada King", 8), Work("3", "Bo Berg", 4)])
    with pytest.raises(UsageError, match="One id stands for different students"):
        term.total()
    assert term.column("total") == {"1": "80", "2": "40"}
