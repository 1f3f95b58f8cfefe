"""Hidden results wait while a student, or a partner, can still hand in on time."""

from datetime import datetime, timezone

from classroom import HALF, RIGHT
from terms import Work, late_policy

from grader.gradebook import Gradebook
from grader.gradebook.published import feedback_holds


def held(folder, day, closed=False):
    """Map each student who must wait on that day of February to the one for whom they wait."""
    with Gradebook(folder) as book:
        holds = feedback_holds(book, datetime(2026, 2, day, 12, tzinfo=timezone.utc), closed=closed)
    return {student: hold.student for student, hold in holds.items()}


def test_results_wait_for_each_students_own_due_time(term):
    term.fill("ps0", [Work(name, "", 8) for name in "abcd"], late_policy("2026-02-03T23:59"))
    term.adjust("ps0", "student,extension,status,reason\na,1 day,,Ill\nd,9 days,dropped,Left")
    term.total("accommodations: {b: 3 days}")
    folder = term.folder / "ps0"
    assert held(folder, 3) == {"a": "a", "b": "b", "c": "c"}
    assert held(folder, 3, closed=True) == held(folder, 4) == {"a": "a", "b": "b"}
    assert held(folder, 6) == {"b": "b"}
    assert held(folder, 7) == {}


def test_an_extension_holds_results_where_there_is_no_due_time(term):
    term.fill("ps0", [Work("a", "", 8), Work("b", "", 8)])
    term.adjust("ps0", "student,extension,reason\na,2026-02-10,Ill")
    assert (held(term.folder / "ps0", 9), held(term.folder / "ps0", 12)) == ({"a": "a"}, {})


def test_a_partner_waits_too_even_with_an_upload_of_their_own(desk):
    desk.set_late_policy()
    roster = "student,group\nada,Red Team\nben,red-team\ncy,\n"
    desk.write({"roster.csv": roster, "class/ada.py": RIGHT, "class/ben.py": HALF, "class/cy.py": HALF})
    desk.write({"ill.csv": "student,extension,reason\nben,9 days,Ill"})
    desk.call("grade", "ps1", "class", "--roster", "roster.csv", "--out", str(desk.out))
    desk.call("adjust", str(desk.out), "ill.csv")
    assert held(desk.out, 8) == {"ada": "ben", "ben": "ben"}
