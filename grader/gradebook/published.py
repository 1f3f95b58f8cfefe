"""Records what has left the gradebook: the students' own files, and the scores that were sent to a platform."""

import json

from grader.gradebook import score_changes
from grader.gradebook.book import Gradebook, now, to_json
from grader.gradebook.scoring import row_of
from grader.gradebook.store import Store
from grader.gradebook.types import Grade, Row


def changes_behind(book: Gradebook, student: str) -> int:
    """Count the changes that a student's files do not show yet. Read it in one snapshot with their grade."""
    return book.fetch("SELECT dirty FROM students WHERE student = ?", student) or 0


def note_written(book: Gradebook, grade: Grade, behind: int) -> None:
    """Record that a student's files show `grade`, unless it has changed since `changes_behind` gave `behind`."""
    with book.transaction():
        book.db.execute(
            "UPDATE students SET dirty = 0, row = :row, scored = iif(unsettled OR :withheld, scored, :row)"
            " WHERE student = :student AND dirty = :behind",
            {
                "row": to_json(row_of(grade)),
                "withheld": grade["status"] == "withheld",
                "student": grade["student"],
                "behind": behind,
            },
        )
        book.note_change()


def note_given(book: Store, scores: dict[str, float | None]) -> None:
    """Record the scores that students have been given, so that their feedback reports any later change."""
    if not isinstance(book, Gradebook):  # A term's total has no feedback.
        return
    with book.transaction():
        for student, score in scores.items():
            score_changes.note_shown(book, student, score)


def was_given(book: Gradebook, row: Row) -> bool:
    """Say whether a student may know their score already, since it was sent or shown to them."""
    if row["score"] is None or book.metadata("shown_is_unknown"):
        return True
    return book.fetch("SELECT shown FROM students WHERE student = ?", row["student"]) == row["score"]


def exported(book: Store, target: str) -> dict[str, list[str]]:
    """Return, by the platform's id, the exported scores that each cell may hold, the latest last."""
    rows = book.db.execute("SELECT person, scores FROM exports WHERE target = ?", (target,))
    # The first item is unused. Format 2 kept there what the cell held before any export.
    return {person: json.loads(scores)[1:] for person, scores in rows}


def note_exported(book: Store, target: str, scores: dict[str, list[str]]) -> None:
    """Remember what `exported` is to return for these people."""
    with book.transaction():
        book.db.executemany(
            "INSERT INTO exports VALUES (?, ?, ?, ?) ON CONFLICT (target, person)"
            " DO UPDATE SET scores = excluded.scores, at = excluded.at WHERE scores != excluded.scores",
            [(target, person, to_json(["", *sent]), now()) for person, sent in scores.items()],
        )
