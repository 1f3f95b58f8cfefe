"""Regrade requests and extensions."""

import threading
from typing import NamedTuple

from grader.core.errors import UsageError
from grader.core.parsing import format_number as number
from grader.core.parsing import parse_number
from grader.core.terminal import printable, who
from grader.gradebook import Gradebook, marking
from grader.gradebook.lateness import due_time
from grader.gradebook.scoring import TOTAL
from grader.gradebook.site import Site, books, people, regrades
from grader.gradebook.site.regrades import Regrade
from grader.gradebook.types import Grade, GradedProblem, LatePolicy
from grader.grading import adjustment_table, enrolment
from grader.grading.lookup import Lookup

MAX_CHARACTERS = 2000
MAX_REQUESTS = 2  # on one problem
_one_at_a_time = threading.Lock()  # a reply changes two databases, and one server has the folder


class Extension(NamedTuple):
    assignment: str
    student: str
    name: str
    due: str | None
    policy: LatePolicy | None
    reason: str
    by: str


def askable(grade: Grade, earlier: list[Regrade]) -> list[GradedProblem]:
    """The problems that have a score, no request waiting, and a request left."""
    asked = [one.problem for one in earlier]
    waiting = {one.problem for one in earlier if not one.answered}
    return [
        problem
        for problem in grade["problems"]
        if problem["outcome"] != "unmarked"
        and problem["name"] not in waiting
        and asked.count(problem["name"]) < MAX_REQUESTS
    ]


def ask_regrade(site: Site, student: str, assignment: str, grade: Grade, name: str, request: str) -> None:
    with site.transaction():
        earlier = regrades.of_student(site, student, assignment)
        problem = next((p for p in askable(grade, earlier) if p["name"] == name), None)
        if not problem:
            raise UsageError(
                f"Choose a problem that has a score and no request waiting. Each may have {MAX_REQUESTS} requests."
            )
        regrades.ask(
            site,
            student,
            assignment,
            name,
            _words(request, "Say what you think was missed."),
            problem["score"],
        )


def graded_as(site: Site, book: Gradebook, student: str) -> str | None:
    """The gradebook's id for one of the site's."""
    return books.student_for(book, people.student(site, student) or people.Member(False, student, "", []))


def answer_regrade(site: Site, request_id: int, score: str | None, reply: str, by: str) -> str:
    """With no `score` it is refused. Gives what was done."""
    reply = _words(reply, "Give a reason. The student reads it.")
    with _one_at_a_time:
        asked = next((one for one in regrades.everyones(site) if one.id == request_id), None)
        if not asked or asked.answered:
            raise marking.Conflict(
                f"{asked.marker} has answered it already." if asked else "There is no such request."
            )
        if score is None:
            regrades.answer(site, request_id, asked.before, None, reply, by)
            return f"Refused {asked.student}'s request on {asked.problem}."
        try:
            after = parse_number(score)
        except ValueError:
            raise UsageError("Give the problem's new score, as a number.") from None
        if score.strip().startswith("+"):
            raise UsageError(f"{score.strip()} has a sign. Give the new score, not the change.")
        with Gradebook(site.folder / asked.assignment) as book:
            books.make_durable(book)
            student = graded_as(site, book, asked.student) or asked.student
            marking.set_override(book, student, asked.problem, after, reason=reply, by=by)
            is_fixed = book.markable(student)["override"]
        regrades.answer(site, request_id, asked.before, after, reply, by)
    moved = f"{asked.student}'s {asked.problem} went from {number(asked.before)} to {number(after)}."
    return moved + " Staff have set their total, which stays as it is." * bool(is_fixed)


def give_extension(book: Gradebook, student: str, length: str, reason: str, by: str) -> str:
    """`length` is as in `grader adjust`: a span, a new due time, or `remove`. Gives what was done."""
    if not (policy := book.outline()["policy"]):
        raise UsageError(f"{book.folder.name} has no due time, so there is nothing to extend.")
    student, reason = Lookup(book).student(student.strip()), _words(reason, "An extension needs a reason.")
    try:
        value = (
            None
            if length.strip().lower() == adjustment_table.WITHDRAW
            else adjustment_table.parse_change("extension", length)
        )
    except ValueError as error:
        raise UsageError(f"{str(error)[:1].upper()}{str(error)[1:]}.") from None
    if value is not None and due_time(policy, value) < due_time(policy, None):
        raise UsageError(f"{length.strip()} is before the class's due time.")
    books.make_durable(book)
    with book.transaction():
        marking.decide(book, student, "extension", TOTAL, value, by, reason)
        if book.metadata("attempt_rule") == "on-time":
            enrolment.enrol(book)
        grade = book.grade(student)
    due = due_time(policy, grade["extended_to"])
    return f"{book.folder.name} is now due on {due:%Y-%m-%d %H:%M %Z} for {who(student, grade['name'])}."


def extensions(book: Gradebook) -> list[Extension]:
    found, policy = [], book.outline()["policy"]
    for student in books.extended(book):
        if given := book.decisions(student).get(("extension", TOTAL)):
            grade = book.grade(student)
            due = grade["extended_to"]
            found.append(
                Extension(book.folder.name, student, grade["name"], due, policy, given.reason, given.by)
            )
    return found


def _words(text: str, if_blank: str) -> str:
    text = printable(text).strip()
    if not text:
        raise UsageError(if_blank)
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"That is {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    return text
