"""What a student is told of an upload's cost, and what they are not shown of hidden results."""

import re

from grader.author.course import Course
from grader.gradebook import Gradebook, marking
from grader.grading.run import Options, grade_class
from grader.term.run import total_term
from grader.term.settling import Charge


def warnings(weeks, student, name="spread"):
    """Return the warnings that a program gets, having checked that the form shows them too."""
    found = weeks.visitor().get(f"{weeks.links[student]}/{name}").json["warnings"]
    page = weeks.visitor(student).get(f"/work/{name}").text
    assert all(sentence in page for sentence in found)
    return " ".join(found)


def total_of(weeks, student):
    return next(total for total in total_term(weeks.term).totals if total.member.student == student)


def test_the_form_and_the_receipt_give_the_penalty_that_is_then_charged(weeks):
    cost = "4 days late. That uses 3 slip days, and the late penalty is 10% of your score."
    assert cost in warnings(weeks, "cy", "second")
    receipt = weeks.hand_in("cy", weeks.work.right, name="second").json["receipt"]
    assert receipt["counts"] and cost in receipt["late"]
    assert cost in weeks.visitor("cy").get("/work/second/attempts/1").text
    assert weeks.standing("cy", "second").charge == Charge(days=4, slip_days=3, percent=10)
    weeks.settle()
    assert weeks.grade("cy", "second")["score"] == 7.2


def test_a_late_upload_warns_of_the_slip_days_that_it_takes_from_another_assignment(weeks):
    weeks.hand_in("cy", weeks.work.right, name="second", days_late=2)
    effect = "the late penalty on Second is 20% instead of 0%"
    assert effect in warnings(weeks, "cy")
    assert effect in weeks.hand_in("cy", weeks.work.right).json["receipt"]["late"]
    weeks.settle()
    assert weeks.grade("cy", "second")["lateness"]["percent"] == 20


def test_a_late_upload_warns_of_the_work_that_it_replaces(weeks):
    weeks.hand_in("ada", weeks.work.right, days_late=0)
    weeks.settle()
    weeks.mail("cy", weeks.work.right)
    assert "replaces attempt 1, which is not late" in warnings(weeks, "ada")
    assert "replaces the work that Ada Ångström handed in, which is not late" in warnings(weeks, "ben")
    assert "replaces the work that the staff already have" in warnings(weeks, "cy")
    assert "replaces" not in warnings(weeks, "dee")
    weeks.extend("dee", "30 days")
    assert warnings(weeks, "dee") == ""


def test_partners_are_told_while_their_work_differs(weeks):
    def told():
        weeks.settle()
        return ["different work" in weeks.visitor(student).get("/").text for student in ("ada", "ben", "cy")]

    weeks.hand_in("ada", weeks.work.right, days_late=0)
    weeks.hand_in("ben", weeks.work.wrong, days_late=0)
    assert told() == [True, True, False]
    weeks.hand_in("ben", weeks.work.right, days_late=0)
    assert told() == [False, False, False]


def test_an_accommodation_holds_the_whole_groups_results(weeks):
    (weeks.root / "course.yaml").write_text("accommodations: {ben: 30 days}")
    for student in ("ada", "cy"):
        weeks.hand_in(student, weeks.work.wrong_in_secret, days_late=0)
    weeks.settle()
    weeks.publish()
    statuses = [weeks.visitor(who).get("/work/spread/feedback").status_code for who in ("ada", "ben", "cy")]
    assert statuses == [404, 404, 200]
    assert [weeks.standing(student).can_hand_in for student in ("ada", "ben", "cy")] == [False, True, False]
    assert "Your group can still hand in" in weeks.visitor("ada").get("/").text
    assert "not_due" in [flag.kind for flag in total_of(weeks, "ada").flags]


def test_an_extension_after_publishing_reopens_hand_in_and_says_why_feedback_is_hidden(weeks):
    weeks.hand_in("cy", weeks.work.wrong, days_late=0)
    weeks.settle()
    weeks.publish()
    weeks.extend("cy", "1 day")
    assert weeks.standing("cy").grade and weeks.hand_in("cy", weeks.work.right).status_code == 403
    weeks.extend("cy", "30 days")
    assert "You have an extension" in weeks.visitor("cy").get("/").text and not weeks.standing("cy").grade
    assert weeks.hand_in("cy", weeks.work.right).status_code == 201


def test_an_extension_reopens_hand_in_after_publishing_early(campus):
    with Gradebook(campus.term / "spread") as book:
        outline = book.outline()
        outline["policy"]["due"] = "2099-01-01T23:59:00+00:00"
        book.set_metadata("outline", outline)
    campus.publish()
    campus.extend("ada", "1 day")
    assert [campus.hand_in(who, campus.work.right).status_code for who in ("ada", "ben")] == [201, 403]


def test_slip_days_do_not_give_away_a_hidden_zero(weeks):
    for student, work in (("cy", weeks.work.worthless), ("dee", weeks.work.right)):
        weeks.hand_in(student, work, days_late=2)
        weeks.hand_in(student, weeks.work.right, name="second", days_late=2)
    weeks.settle()
    weeks.publish(name="second")

    def shown(student):
        grade = weeks.grade(student, "second")
        assert weeks.standing(student, "second").grade["score"] == grade["score"]
        days_left = re.search(r'id="slip-days"><b>(\d)', weeks.visitor(student).get("/").text)[1]
        return grade["score"], grade["lateness"], days_left

    assert shown("cy") == shown("dee")
    assert (shown("cy")[0], shown("cy")[2], total_of(weeks, "cy").state) == (7.2, "0", "provisional")
    assert "7.2 -> 8" in weeks.publish()
    assert (shown("cy")[0], shown("cy")[2], shown("dee")[0]) == (8, "1", 7.2)


def test_a_reply_shows_on_the_home_page_with_the_score_that_it_replaced(weeks):
    weeks.hand_in("cy", weeks.work.wrong, days_late=0)
    weeks.settle()
    weeks.publish()
    weeks.post(weeks.visitor("cy"), "/work/spread/feedback", problem="spread", request="Please")
    with Gradebook(weeks.term / "spread") as book:
        marking.set_override(book, "cy", "spread", 1, reason="In office hours", by="Kim", revision=None)
    weeks.reply(score="3")
    home = weeks.visitor("cy").get("/").text
    assert "replied" in home and "from 1 to 3" in home


def test_an_extension_does_not_replace_one_that_its_author_has_not_seen(weeks):
    kim, path = weeks.visitor("Kim"), "/staff/extensions"
    form = weeks.hidden_fields(kim, path) | {"assignment": "spread", "length": "1 day", "reason": "Ill"}
    weeks.extend("cy", "5 days")
    assert [weeks.post(kim, path, student=who, **form).status_code for who in ("cy", "dee")] == [409, 303]
    assert weeks.standing("cy").entry.extension == 5 * 24


def test_feedback_tells_of_a_change_only_from_a_score_that_was_shown(weeks):
    for student in ("cy", "dee"):
        weeks.hand_in(student, weeks.work.wrong, days_late=0)
    weeks.settle()
    weeks.publish()
    weeks.visitor("cy").get("/")
    options = Options(jobs=1, void=["spread.ordinary"], reason="It was unfair")
    grade_class(Course(weeks.root).assignment("spread"), None, weeks.term / "spread", options)
    pages = [weeks.visitor(student).get("/work/spread/feedback").text for student in ("cy", "dee")]
    assert ['id="changes"' in page for page in pages] == [True, False]
