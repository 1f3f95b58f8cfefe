"""Reads the decisions that no longer hold: those that later ones replaced, and those that a restore lost."""

import json
from pathlib import Path

from grader.gradebook import backups
from grader.gradebook.book import Gradebook
from grader.gradebook.student_state import Decision
from grader.gradebook.types import Event


def history_of(book: Gradebook, student: str, kind: str, subject: str) -> list[Decision]:
    """Return every decision on one subject, the latest last. One whose value is None is a withdrawal."""
    rows = book.db.execute(
        "SELECT value, basis, reason, author, at, id FROM decisions"
        " WHERE student = ? AND kind = ? AND subject = ? ORDER BY id",
        (student, kind, subject),
    )
    return [Decision(json.loads(value), *rest) for value, *rest in rows]


def lost_decisions(book: Gradebook, replaced: Path) -> list[Event]:
    """Return what staff decided in a gradebook that was replaced by this one, and that this one lacks."""
    query = "SELECT student, kind, subject, value, reason, author, at FROM decisions ORDER BY id"
    return [
        Event(student=student, kind=kind, subject=subject, value=value, reason=reason, by=by, at=at)
        for student, kind, subject, value, reason, by, at in backups.lost_rows(book, replaced, query)
    ]
