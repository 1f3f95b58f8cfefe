"""The site beside other routes and commands: a download, a partner's file, a changed check, a renamed folder."""

import csv

from classroom import zipped
from terms import Term, Work, late_policy

from grader.author.course import Course
from grader.gradebook import Gradebook, published
from grader.site.opening import open_assignment, remove
from grader.term.run import total_term


def test_slip_days_do_not_show_a_downloaded_zero_until_it_is_exported(weeks):
    late = "2026-02-05T12:00"
    works = [Work("cy", "Cy Diaz", 0, late), Work("dee", "Dee Eze", 8, late)]
    Term(weeks.root).fill("first", works, late_policy("2026-02-03T23:59"))
    for student in ("cy", "dee"):
        weeks.hand_in(student, weeks.work.right, name="second", days_late=3)
    weeks.settle()
    weeks.publish(name="second")

    def seen(student):
        standing = weeks.standing(student, "second")
        return standing.charge.slip_days, standing.grade["score"]

    assert seen("cy") == seen("dee") == (1, 6.4)
    with Gradebook(weeks.term / "first") as book:
        published.note_given(book, {"cy": 0})
    total_term(weeks.term)
    assert seen("cy") == (3, 8)


def test_the_receipt_for_a_late_copy_of_a_partners_file_gives_no_penalty(weeks):
    weeks.hand_in("ben", weeks.work.right, days_late=0)
    weeks.settle()
    receipt = weeks.hand_in("ada", zipped({"copy.py": weeks.work.right}), "copy.zip").json["receipt"]
    assert "same work" in receipt["late"] and weeks.standing("ada").charge.days == 0
    weeks.settle()
    assert weeks.scores()["ada"] == 8


def test_opening_again_lists_the_scores_that_it_moves(weeks):
    weeks.hand_in("cy", weeks.work.wrong_in_secret, days_late=0)
    weeks.settle()
    weeks.publish()
    checks = weeks.root / "solutions/spread/checks.py"
    checks.write_text(checks.read_text().replace("7654.0", "76.0"))
    said = open_assignment(weeks.term, Course(weeks.root).assignment("spread"), None)
    assert "cy (Cy Diaz): 6 -> 8" in "\n".join(said)


def test_removing_an_assignment_finds_its_renamed_folder(weeks):
    (weeks.term / "second").rename(weeks.term / "week2")
    remove(weeks.term, "second")
    with (weeks.term / "term.csv").open(encoding="utf-8") as file:
        assert "second" not in next(csv.reader(file))
    assert [path.name for path in weeks.term.glob(".removed/*/*")] == ["second"]
