"""Stores students' requests for a second look at one problem, and the replies."""

from typing import NamedTuple

from grader.gradebook.store import now
from grader.site.tables.store import Site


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


def everyones(site: Site) -> list[Regrade]:
    """List the requests on every assignment that has not been removed, the oldest first."""
    query = (
        "SELECT r.* FROM regrades r JOIN assignments ON name = assignment WHERE removed ISNULL ORDER BY id"
    )
    return [Regrade(*row) for row in site.db.execute(query)]


def of_student(site: Site, student: str, assignment: str) -> list[Regrade]:
    query = "SELECT * FROM regrades WHERE student = ? AND assignment = ? ORDER BY id"
    return [Regrade(*row) for row in site.db.execute(query, (student, assignment))]


def ask(site: Site, student: str, assignment: str, problem: str, request: str, score: float) -> None:
    _write(
        site,
        "INSERT INTO regrades (student, assignment, problem, request, asked, before) VALUES (?, ?, ?, ?, ?, ?)",
        (student, assignment, problem, request, now(), score),
    )


def answer(site: Site, number: int, before: float, after: float | None, reply: str, marker: str) -> None:
    _write(
        site,
        "UPDATE regrades SET before = ?, after = ?, reply = ?, marker = ?, answered = ? WHERE id = ?",
        (before, after, reply, marker, now(), number),
    )


def reopen(site: Site, number: int) -> None:
    """Take a reply back, so that the request waits again."""
    query = "UPDATE regrades SET after = NULL, reply = NULL, marker = NULL, answered = NULL WHERE id = ?"
    _write(site, query, (number,))


def _write(site: Site, statement: str, values: tuple[object, ...]) -> None:
    with site.transaction():
        site.db.execute(statement, values)
        site.note_change()
