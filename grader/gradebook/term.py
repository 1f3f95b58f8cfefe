"""What the term writes: allowances into an assignment's gradebook, and totals into one of its own."""

from grader.gradebook.book import Gradebook, to_json
from grader.gradebook.types import Allowance, Row, StudentDetails


def changed_allowances(book: Gradebook, allowances: dict[str, Allowance]) -> dict[str, Allowance]:
    stored = dict(book.db.execute("SELECT student, allowance FROM students").fetchall())
    none = to_json(Allowance())
    return {
        student: new for student, new in allowances.items() if to_json(new) != (stored.get(student) or none)
    }


def store_allowances(book: Gradebook, allowances: dict[str, Allowance]) -> None:
    """Slip days change nothing for work that was on time, so those students' files stay as they are."""
    book.db.executemany(
        "UPDATE students SET allowance = ?, dirty = dirty + (dirty OR json_extract(row, '$.days_late')"
        " OR coalesce(json_extract(allowance, '$[2]'), 0) != ?) WHERE student = ?",
        [(to_json(allowance), allowance.extra_hours, student) for student, allowance in allowances.items()],
    )


def senders(book: Gradebook) -> dict[str, str]:
    """The platform that each sender's id comes from."""
    return dict(
        book.db.execute("SELECT handle, json_extract(details, '$.platform') FROM attempts").fetchall()
    )


def store_totals(book: Gradebook, rows: list[Row]) -> None:
    """As the grades of an assignment, so that they leave by the same door. What was exported is kept."""
    book.db.execute("DELETE FROM students")
    book.db.executemany(
        "INSERT INTO students (student, stem, details, dirty, row) VALUES (?, ?, ?, 0, ?)",
        [(row["student"], row["stem"], to_json(_details(row)), to_json(row)) for row in rows],
    )


def _details(row: Row) -> StudentDetails:
    return StudentDetails(
        name=row["name"],
        keys=[row["student"], *row["ids"]],
        group="",
        submitted=None,
        late=None,
        due=None,
        partner="",
        partners=[],
        notes=[],
        flags=row["flags"],
        flag_kinds=row["flag_kinds"],
    )
