"""Stores in an assignment's gradebook what the term allows each student: slip days and extra time."""

from grader.gradebook.book import Gradebook
from grader.gradebook.store import to_json
from grader.gradebook.types import Allowance


def changed_allowances(book: Gradebook, allowances: dict[str, Allowance]) -> dict[str, Allowance]:
    """Return those of `allowances` that differ from what the gradebook holds."""
    stored = dict(book.db.execute("SELECT student, allowance FROM students").fetchall())
    none = to_json(Allowance())
    return {
        student: new for student, new in allowances.items() if to_json(new) != (stored.get(student) or none)
    }


def store_allowances(book: Gradebook, allowances: dict[str, Allowance]) -> None:
    """Store allowances. Slip days change nothing for work that was on time, so its files stay as they are."""
    book.db.executemany(
        "UPDATE students SET allowance = ?, dirty = dirty + (dirty OR json_extract(row, '$.days_late')"
        " OR coalesce(json_extract(allowance, '$[2]'), 0) != ?) WHERE student = ?",
        [(to_json(allowance), allowance.extra_hours, student) for student, allowance in allowances.items()],
    )
