"""Holds the site's queries on assignments, groups and regrade requests, and those that only it makes of a gradebook.

people.py and uploads.py have the rest of its SQL.
"""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from grader.gradebook import Gradebook, backups, record
from grader.gradebook.database import now, to_json
from grader.gradebook.published import extension_for
from grader.gradebook.scoring import TOTAL
from grader.term.store import TermStore

_LISTED_IF_LOST = (
    "SELECT assignment || ', ' || student || ': attempt ' || number || ', of ' || received FROM uploads",
    "SELECT assignment || ', ' || student || ': regrade request on ' || problem || ', of ' || asked FROM regrades",
    "SELECT assignment || ', ' || student || ': reply on ' || problem || ', of ' || answered FROM regrades"
    " WHERE answered NOTNULL",
    "SELECT name || ': its publishing' FROM assignments WHERE published NOTNULL",
    "SELECT name || ': its closing' FROM assignments WHERE closed NOTNULL",
    "SELECT id || ': their place on the site, and their link' FROM people",
)


class Regrade(NamedTuple):
    id: int
    student: str
    assignment: str
    problem: str
    request: str
    asked: str
    before: float
    after: float | None  # None if it waits or was refused
    reply: str | None
    marker: str | None  # for staff only
    answered: str | None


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


def store_assignment(site: TermStore, name: str, opens: str, handout: bytes, public_plan: bytes) -> None:
    """Add an assignment to the site, or replace what students get of it."""
    statement = (
        "INSERT INTO assignments (name, opens, handout, public_plan) VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE"
        " SET opens = excluded.opens, handout = excluded.handout, public_plan = excluded.public_plan, removed = NULL"
    )
    site.change(statement, name, opens, site.keep(handout), site.keep(public_plan))


def set_time(
    site: TermStore, name: str, event: Literal["closed", "published", "removed"], time: str | None
) -> None:
    """Record when an assignment was closed, published or removed. None undoes that."""
    site.change(f"UPDATE assignments SET {event} = ? WHERE name = ?", time, name)


def teams(site: TermStore, name: str) -> dict[str, str]:
    """Return the group of each student who takes an assignment. It is empty for one who works alone."""
    query = "SELECT student, team FROM enrolments WHERE assignment = ? ORDER BY student"
    return dict(site.db.execute(query, (name,)).fetchall())


def store_teams(site: TermStore, name: str, teams: dict[str, str]) -> None:
    """Replace the class of an assignment."""
    with site.transaction():
        site.db.execute("DELETE FROM enrolments WHERE assignment = ?", (name,))
        site.db.executemany(
            "INSERT INTO enrolments VALUES (?, ?, ?)", [(name, *one) for one in teams.items()]
        )
        # Each gradebook remembers the version that it last took, and so can tell that it is behind.
        site.set_metadata("roster", secrets.token_hex(8))
        site.note_change()


def all_requests(site: TermStore) -> list[Regrade]:
    """List the requests on every assignment that has not been removed, the oldest first."""
    query = (
        "SELECT r.* FROM regrades r JOIN assignments ON name = assignment WHERE removed ISNULL ORDER BY id"
    )
    return [Regrade(*row) for row in site.db.execute(query)]


def requests_of(site: TermStore, student: str, assignment: str | None = None) -> list[Regrade]:
    """List a student's requests on one assignment, or on all, the oldest first."""
    query = "SELECT * FROM regrades WHERE student = ? AND assignment = coalesce(?, assignment) ORDER BY id"
    return [Regrade(*row) for row in site.db.execute(query, (student, assignment))]


def store_request(
    site: TermStore, student: str, assignment: str, problem: str, text: str, score: float
) -> None:
    statement = "INSERT INTO regrades (student, assignment, problem, request, asked, before) VALUES (?, ?, ?, ?, ?, ?)"
    site.change(statement, student, assignment, problem, text, now(), score)


def store_reply(site: TermStore, request: Regrade) -> None:
    """Save a request's reply as it now stands. With none, the request waits again."""
    statement = "UPDATE regrades SET before = ?, after = ?, reply = ?, marker = ?, answered = ? WHERE id = ?"
    site.change(
        statement, request.before, request.after, request.reply, request.marker, request.answered, request.id
    )


def lost_since(site: TermStore, replaced: Path) -> list[str]:
    """Describe what a store that was replaced by this one has, and this one lacks."""
    return [row[0] for query in _LISTED_IF_LOST for row in backups.lost_rows(site, replaced, query)]


def has_work(site: TermStore, book: Gradebook) -> bool:
    """Say whether anything has been handed in for an assignment, by any route."""
    has_uploads = site.fetch("SELECT 1 FROM uploads WHERE assignment = ?", book.folder.name)
    return bool(has_uploads or book.fetch("SELECT 1 FROM attempts"))


def student_for(book: Gradebook, account: str) -> str | None:
    """Return the gradebook's id for a student of the site, as it was settled when they were enrolled."""
    return (book.metadata("accounts") or {}).get(account)


def late_accounts(book: Gradebook) -> set[str]:
    """Return the site's students whose work is late, with those whose row is out of date and so cannot tell."""
    query = "SELECT student FROM students WHERE dirty OR json_extract(row, '$.days_late')"
    late = {student for (student,) in book.db.execute(query)}
    return {account for account, student in (book.metadata("accounts") or {}).items() if student in late}


def student_with_key(book: Gradebook, keys: Sequence[str]) -> str | None:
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
        partners_differ=any(flag.kind == "partners_differ" for flag in record.upload_flags(details)),
        extension=extension_for(book, student),
        set_aside=status.value if status else None,
    )


def _name_of(book: Gradebook, student: str) -> str:
    return record.details_of(book, student)["name"] or student


def forget_scores(book: Gradebook, students: list[str]) -> None:
    """Forget these students' scores, so that staff are not told of a move each time that they hand in again."""
    query = "UPDATE students SET scored = NULL WHERE NOT kept AND student = ?"
    book.db.executemany(query, [(student,) for student in students])


def ever_extended(book: Gradebook) -> list[str]:
    """List those who have, or had, an extension from staff."""
    query = "SELECT DISTINCT student FROM decisions JOIN students USING (student) WHERE kind = 'extension'"
    return [row[0] for row in book.db.execute(query)]


def has_override_for(book: Gradebook, request: Regrade) -> bool:
    """Say whether a reply's new score was ever set, even if another override has replaced it since."""
    query = "SELECT value, reason FROM decisions WHERE student = coalesce(?, student) AND kind = 'override' AND subject = ?"
    logged = book.db.execute(query, (student_for(book, request.student), request.problem))
    return (request.after, request.reply) in [(json.loads(score), reason) for score, reason in logged]
