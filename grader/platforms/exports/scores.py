"""The grades that are to leave: one assignment's, or a term's totals."""

from dataclasses import dataclass, field

from grader.gradebook import Gradebook, record
from grader.gradebook.types import LatePolicy, Row
from grader.platforms.known import platform_named
from grader.platforms.person import Person


@dataclass
class Scores:
    name: str
    titles: list[str]  # that the platform's column may have, the likeliest first
    max_score: float
    rows: list[Row]
    policy: LatePolicy | None = None
    roster: dict[str, Person] = field(default_factory=dict)  # as it was when they were graded
    uploads: dict[str, str] = field(default_factory=dict)  # by student; the same for those who share one
    platforms: dict[str, str] = field(default_factory=dict)  # by student, where their upload came from
    unmatched_files: list[str] = field(default_factory=list)


def scores_in(book: Gradebook) -> Scores:
    with book.snapshot():
        outline, rows = book.outline(), list(book.rows())
        attempts = ((row["student"], record.counted_attempt(book, row["student"])) for row in rows)
        return Scores(
            name=outline["assignment"],
            titles=[outline["title"], outline["title"].partition(":")[0], outline["assignment"]],
            max_score=outline["max_score"],
            rows=rows,
            policy=outline["policy"],
            roster={person["id"]: person for person in book.metadata("roster") or []},
            uploads=record.counted_ids(book),
            platforms={
                student: platform_named(attempt["platform"]).ids_from
                for student, attempt in attempts
                if attempt
            },
            unmatched_files=[file["path"] for file in book.files("unmatched")],
        )
