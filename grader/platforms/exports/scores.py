"""Gathers the grades that are to be exported: one assignment's, or a term's totals."""

from dataclasses import dataclass, field

from grader.gradebook import Gradebook, record
from grader.gradebook.store import Store
from grader.gradebook.types import LatePolicy, Row
from grader.gradebook.visibility import feedback_holds
from grader.platforms.known import platform_named
from grader.platforms.person import Person


@dataclass
class Scores:
    name: str
    titles: list[str]  # that the platform's column may have, the likeliest first
    max_score: float
    rows: list[Row]
    # A term's totals have none of the rest.
    policy: LatePolicy | None = None
    roster: dict[str, Person] = field(default_factory=dict)  # as it was when they were graded
    uploads: dict[str, str] = field(default_factory=dict)  # by student; the same for those who share one
    platforms: dict[str, str] = field(default_factory=dict)  # by student, where their upload came from
    partners: dict[str, list[str]] = field(default_factory=dict)
    waiting: set[str] = field(default_factory=set)  # those who may not see results yet
    unmatched_files: list[str] = field(default_factory=list)


def scores_in(book: Store) -> Scores:
    """Read the grades as they stand at one moment."""
    with book.snapshot():
        outline = book.outline()
        titles = [outline["title"], outline["title"].partition(":")[0], outline["assignment"]]
        scores = Scores(outline["assignment"], titles, outline["max_score"], list(book.rows()))
        if isinstance(book, Gradebook):
            _add_assignment_details(scores, book)
    return scores


def _add_assignment_details(scores: Scores, book: Gradebook) -> None:
    scores.policy = book.outline()["policy"]
    scores.roster = {person["id"]: person for person in book.metadata("roster") or []}
    scores.uploads = record.counted_ids(book)
    scores.waiting = set(feedback_holds(book))
    scores.unmatched_files = [file["path"] for file in book.files("unmatched")]
    for student, details in record.student_details(book).items():
        scores.partners[student] = details["partners"]
        if attempt := record.counted_attempt(book, student):
            scores.platforms[student] = platform_named(attempt["platform"]).ids_from
