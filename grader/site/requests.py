"""Takes and answers regrade requests, and gives extensions.

Each write by staff names the revision that its page showed.
"""

import sqlite3
import threading
from datetime import datetime, timezone
from typing import NamedTuple

from grader.core.parsing import format_number as number
from grader.core.parsing import parse_number
from grader.core.terminal import printable, who
from grader.errors import UsageError
from grader.gradebook import Gradebook, backups, marking, record
from grader.gradebook.database import now
from grader.gradebook.lateness import due_time, has_passed
from grader.gradebook.marking import Conflict, Revision
from grader.gradebook.scoring import TOTAL
from grader.gradebook.types import Grade, GradedProblem, LatePolicy, Outline, Row
from grader.grading import adjustment_table, enrolment
from grader.grading.rosters import Lookup
from grader.site import tables
from grader.site.tables import Regrade
from grader.term.folders import folder_of
from grader.term.store import Opened, TermStore

MAX_CHARACTERS = 2000
MAX_REQUESTS = 2  # on one problem
_one_at_a_time = threading.Lock()  # A reply changes two databases, and only one server has the folder.


class Reply(NamedTuple):
    """A TA's answer to a regrade request, as they typed it."""

    request: int
    is_refusal: bool
    score: str
    reason: str
    revision: str


class NewExtension(NamedTuple):
    """An extension, as a TA typed it."""

    student: str
    length: str  # as in `grader adjust`: a length of time, a new due time, or `remove`
    reason: str
    revision: str


class Extension(NamedTuple):
    """An extension that staff have given."""

    outline: Outline
    row: Row
    reason: str
    by: str


def askable(grade: Grade, earlier: list[Regrade]) -> list[GradedProblem]:
    """List the problems that have a score, no request waiting, and a request left."""
    asked = [one.problem for one in earlier]
    waiting = {one.problem for one in earlier if not one.answered}
    return [
        problem
        for problem in grade["problems"]
        if problem["outcome"] != "unmarked"
        and problem["name"] not in waiting
        and asked.count(problem["name"]) < MAX_REQUESTS
    ]


def ask_regrade(
    site: TermStore, student: str, assignment: str, grade: Grade, name: str, request: str
) -> None:
    """Store a student's regrade request on the problem `name`. Raise UsageError if it is not allowed."""
    with site.transaction():
        earlier = tables.requests_of(site, student, assignment)
        problem = next((problem for problem in askable(grade, earlier) if problem["name"] == name), None)
        if not problem:
            raise UsageError(
                f"Choose a problem that has a score and no request waiting."
                f" You can ask about each problem {MAX_REQUESTS} times."
            )
        words = _required_text(request, "Say why you think that the score is wrong.")
        tables.store_request(site, student, assignment, name, words, problem["score"])


def asked_about(book: Gradebook, asked: Regrade) -> tuple[str, GradedProblem | None]:
    """Return the gradebook's id for the student who asked, and their problem if it still exists."""
    student = tables.student_for(book, asked.student) or asked.student
    problems = book.markable(student)["problems"] if record.counted_id(book, student) else []
    return student, next((problem for problem in problems if problem["name"] == asked.problem), None)


def answer_regrade(site: TermStore, reply: Reply, by: str) -> str:
    """Save a reply to a regrade request, with any new score, and return a sentence on what was done.

    Raise Conflict if someone has answered it, or changed the score, since the page was shown.
    """
    reason = _required_text(reply.reason, "Give a reason. The student reads it.")
    with _one_at_a_time:
        asked = next((one for one in tables.all_requests(site) if one.id == reply.request), None)
        if not asked:
            raise Conflict("There is no such request.")
        if asked.answered:
            raise Conflict(f"{asked.marker} has answered it already.")
        with Gradebook(folder_of(site.folder, asked.assignment)) as book:
            book.make_durable()
            with book.transaction():
                before, after = _apply_reply(book, asked, reply, reason, by)
            tables.store_reply(
                site, asked._replace(before=before, after=after, reply=reason, marker=by, answered=now())
            )
            if after is None:
                return f"Refused {asked.student}'s request on {asked.problem}."
            said = f"{asked.student}'s {asked.problem} went from {number(before)} to {number(after)}."
            if book.markable(asked_about(book, asked)[0])["override"]:
                said += " Staff have set their total, which stays as it is."
            return said + _back_up(book)


def _apply_reply(
    book: Gradebook, asked: Regrade, reply: Reply, reason: str, by: str
) -> tuple[float, float | None]:
    """Set the reply's new score as an override, and return the problem's score before and after.

    A refusal changes nothing, and has None as its score after.
    """
    student, problem = asked_about(book, asked)
    if problem is None:
        if reply.is_refusal:
            return asked.before, None
        raise UsageError(
            f"{asked.student} has no graded {asked.problem} now, so its score cannot be changed."
        )
    seen, before = Revision.parse(reply.revision), problem["score"]
    if not reply.is_refusal:
        after = _new_score(reply.score)
        marking.set_override(book, student, asked.problem, after, reason=reason, by=by, revision=seen)
        return before, after
    marking.require_unchanged(book, student, "override", asked.problem, seen)
    if reply.score.strip() and _new_score(reply.score) != before:
        raise UsageError(
            "You typed a new score and pressed Refuse. Clear the score, or press Change the score."
        )
    return before, None


def _new_score(text: str) -> float:
    if text.strip().startswith("+"):
        raise UsageError(f"{text.strip()} has a sign. Give the new score, not the change.")
    try:
        return parse_number(text)
    except ValueError:
        raise UsageError("Give the problem's new score, as a number.") from None


def reopen_lost_replies(site: TermStore, book: Gradebook) -> list[Regrade]:
    """Let each request wait again whose new score a restored gradebook lacks, and return those requests."""
    lost = []
    for asked in tables.all_requests(site):
        is_granted_here = asked.assignment == book.folder.name and asked.after is not None
        if is_granted_here and not tables.has_override_for(book, asked):
            tables.store_reply(site, asked._replace(after=None, reply=None, marker=None, answered=None))
            lost.append(asked)
    return lost


def give_extension(site: TermStore, book: Gradebook, given: NewExtension, by: str) -> str:
    """Give or withdraw an extension, back the gradebook up, and return a sentence on what was done."""
    name, policy = book.folder.name, book.outline()["policy"]
    if not policy:
        raise UsageError(f"{name} has no due time, so there is nothing to extend.")
    student = Lookup(book).student(given.student.strip())
    reason = _required_text(given.reason, "An extension needs a reason.")
    value, seen = _extension_value(policy, given.length), Revision.parse(given.revision)
    book.make_durable()
    with book.transaction():
        marking.decide(book, student, "extension", TOTAL, value, by, reason, revision=seen)
        if book.metadata("attempt_rule") == "on-time":
            enrolment.enrol(book)
        grade = book.grade(student)
    due = due_time(policy, grade["extended_to"])
    said = f"{name} is now due on {due:%Y-%m-%d %H:%M %Z} for {who(student, grade['name'])}."
    if value is not None:
        said += _effect_on_hand_in(site.assignments().get(name), due)
    return said + _back_up(book)


def _extension_value(policy: LatePolicy, length: str) -> str | float | None:
    """Return the typed extension as a time or as hours, or None to withdraw it. Raise UsageError if bad."""
    if length.strip().lower() == adjustment_table.WITHDRAW:
        return None
    try:
        value = adjustment_table.parse_change("extension", length)
    except ValueError as error:
        cause = str(error)
        raise UsageError(f"{cause[:1].upper()}{cause[1:]}.") from None
    if due_time(policy, value) < due_time(policy, None):
        raise UsageError(f"{length.strip()} is before the class's due time.")
    return value


def _effect_on_hand_in(opened: Opened | None, due: datetime) -> str:
    """Return sentences on whether a new due time reopens a closed hand-in, or "" if it is not closed."""
    if not opened or not opened.is_closed:
        return ""
    if has_passed(due, datetime.now(timezone.utc)):
        return " That time has passed, so hand-in stays closed. To let them hand in, give a later time."
    if not opened.published:
        return " They can hand in until then."
    return " They can hand in until then. Their feedback, which they may have read, is hidden until then."


def extensions(book: Gradebook) -> list[Extension]:
    """List the extensions that staff have given, and not withdrawn."""
    found, outline = [], book.outline()
    for student in tables.ever_extended(book):
        if given := book.decisions(student).get(("extension", TOTAL)):
            found.append(Extension(outline, book.row(student), given.reason, given.by))
    return found


def _back_up(book: Gradebook) -> str:
    """Back up a gradebook, and return "", or else a sentence that says why that failed."""
    try:
        backups.back_up(book)
    except (UsageError, OSError, sqlite3.Error) as error:
        return f" This is saved, but it could not be backed up: {error}"
    return ""


def _required_text(text: str, if_blank: str) -> str:
    """Return typed text made printable. Raise UsageError if it is too long, or with `if_blank` if blank."""
    text = printable(text).strip()
    if not text:
        raise UsageError(if_blank)
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"That is {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    return text
