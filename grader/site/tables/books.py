"""Reads and writes what only the site needs of an assignment's gradebook."""

import json
from typing import NamedTuple

from grader.gradebook import record
from grader.gradebook.book import Gradebook
from grader.gradebook.scoring import TOTAL
from grader.gradebook.store import to_json
from grader.gradebook.visibility import extension_for


class Entry(NamedTuple):
    """One student's place in a gradebook. Nothing here depends on a score."""

    student: str | None = None  # their id there; None until they are enrolled
    label: str | None = None  # of the attempt that counts, if there is one
    received: str | None = None  # that attempt's own time, if it has one
    has_work: bool = False
    checksums: tuple[str, ...] = ()  # of that attempt's work
    partner: str = ""  # the name of the partner whose upload that is, if it is not their own
    partners: tuple[str, ...] = ()  # the names of the others in their group
    partners_differ: bool = False
    extension: str | float | None = None
    set_aside: str | None = None  # "dropped" or "excused"


def student_for(book: Gradebook, account: str) -> str | None:
    """Return the gradebook's id for a student of the site, as it was settled when they were enrolled."""
    return (book.metadata("accounts") or {}).get(account)


def student_with_key(book: Gradebook, keys: list[str]) -> str | None:
    """Return the one student who has any of these ids, in a gradebook that is not on the site."""
    query = (
        "SELECT DISTINCT student FROM students, json_each(details, '$.keys')"
        " WHERE value IN (SELECT value FROM json_each(?))"
    )
    found = book.db.execute(query, (to_json(keys),)).fetchall()
    return found[0][0] if len(found) == 1 else None


def entry_of(book: Gradebook, student: str | None) -> Entry:
    """Return what the gradebook holds on a student's hand-in, or an empty entry if it does not list them."""
    query = "SELECT label, a.details FROM students LEFT JOIN attempts a ON id = attempt WHERE student = ?"
    found = book.db.execute(query, (student,)).fetchone()
    if student is None or found is None:
        return Entry()
    attempt = json.loads(found["details"] or "{}")
    details, decisions = record.details_of(book, student), book.decisions(student)
    status = decisions.get(("status", TOTAL))
    return Entry(
        student=student,
        label=found["label"],
        received=attempt.get("submitted"),
        has_work=attempt.get("has_code", False),
        checksums=tuple(record.checksums_of_work(attempt.get("files", {}))),
        partner=details["partner"] and _name_of(book, details["partner"]),
        partners=tuple(_name_of(book, partner) for partner in details["partners"]),
        partners_differ="partners_differ" in details["flag_kinds"].values(),
        extension=extension_for(book, student),
        set_aside=status.value if status else None,
    )


def _name_of(book: Gradebook, student: str) -> str:
    return record.details_of(book, student)["name"] or student


def labels(book: Gradebook) -> set[tuple[str, str]]:
    """Return the sender and the label of every attempt that the gradebook holds."""
    return {(sender, label) for sender, label in book.db.execute("SELECT handle, label FROM attempts")}


def forget_scores(book: Gradebook, students: list[str]) -> None:
    """Forget these students' scores, so that staff are not told of a move each time that they hand in again."""
    query = "UPDATE students SET scored = NULL WHERE NOT kept AND student IN (SELECT value FROM json_each(?))"
    book.db.execute(query, (to_json(students),))


def extended(book: Gradebook) -> list[str]:
    """List those who have, or had, an extension from staff."""
    query = "SELECT DISTINCT student FROM decisions JOIN students USING (student) WHERE kind = 'extension'"
    return [row[0] for row in book.db.execute(query)]


def has_logged_override(book: Gradebook, account: str, problem: str, score: float, reason: str) -> bool:
    """Say whether this override was ever made, even if another has replaced it since."""
    query = (
        "SELECT value, reason FROM decisions"
        " WHERE student = coalesce(?, student) AND kind = 'override' AND subject = ?"
    )
    logged = book.db.execute(query, (student_for(book, account), problem))
    return any((json.loads(row["value"]), row["reason"]) == (score, reason) for row in logged)
