"""What the site asks of an assignment's gradebook, besides what the commands ask."""

import json
from typing import NamedTuple

from grader.gradebook.book import Gradebook, to_json
from grader.gradebook.scoring import TOTAL, extension_of
from grader.gradebook.site.people import Member
from grader.gradebook.types import Allowance, Outline


class Terms(NamedTuple):
    """One student's place in a gradebook. Nothing here depends on a score."""

    student: str | None  # their id there; None until they are enrolled
    submitted: str | None  # when the attempt that counts was handed in
    label: str | None  # of that attempt, if there is one
    partner: str
    extension: str | float | None
    allowance: Allowance
    set_aside: str | None


def make_durable(book: Gradebook) -> None:
    """From now on, a commit reaches the disk before it returns."""
    book.db.execute("PRAGMA synchronous = FULL")


def student_for(book: Gradebook, member: Member) -> str | None:
    """A folder that was graded with another roster may know them by another of their ids."""
    if book.db.execute("SELECT 1 FROM students WHERE student = ?", (member.id,)).fetchone():
        return member.id
    query = "SELECT DISTINCT student FROM students, json_each(details, '$.keys') WHERE value = ?"
    found = book.db.execute(query, (member.id,)).fetchall()
    return found[0][0] if len(found) == 1 else None


def terms_of(book: Gradebook, outline: Outline, member: Member) -> Terms:
    with book.snapshot():
        if (student := student_for(book, member)) is None:
            return Terms(None, None, None, "", None, Allowance(), None)
        query = "SELECT s.details, attempt, label FROM students s LEFT JOIN attempts ON id = attempt WHERE student = ?"
        text, attempt, label = book.db.execute(query, (student,)).fetchone()
        details, decisions, allowance = json.loads(text), book.decisions(student), book.allowance(student)
    given, status = decisions.get(("submitted", TOTAL)), decisions.get(("status", TOTAL))
    submitted = given.value if given and given.work_hash == str(attempt) else details["submitted"]
    extension = extension_of(outline, decisions, details["due"], allowance.extra_hours)
    return Terms(student, submitted, label, details["partner"], extension, allowance, status and status.value)


def labels(book: Gradebook) -> set[tuple[str, str]]:
    return {(sender, label) for sender, label in book.db.execute("SELECT handle, label FROM attempts")}


def forget_scores(book: Gradebook, students: list[str]) -> None:
    """A score that nobody has been shown cannot move."""
    query = "UPDATE students SET scored = NULL WHERE NOT kept AND student IN (SELECT value FROM json_each(?))"
    book.db.execute(query, (to_json(students),))


def extended(book: Gradebook) -> list[str]:
    """Those who have, or had, an extension from staff."""
    query = "SELECT DISTINCT student FROM decisions JOIN students USING (student) WHERE kind = 'extension'"
    return [row[0] for row in book.db.execute(query)]
