"""Reads the earlier decisions on one subject, which later ones have replaced."""

import json

from grader.gradebook.book import Gradebook
from grader.gradebook.student_state import Decision


def history_of(book: Gradebook, student: str, kind: str, subject: str) -> list[Decision]:
    """Return every decision on one subject, the latest last. One whose value is None is a withdrawal."""
    rows = book.db.execute(
        "SELECT value, basis, reason, author, at, id FROM decisions"
        " WHERE student = ? AND kind = ? AND subject = ? ORDER BY id",
        (student, kind, subject),
    )
    return [Decision(json.loads(value), *rest) for value, *rest in rows]
