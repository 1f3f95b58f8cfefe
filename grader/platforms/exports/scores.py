"""Gathers the grades that are to be exported: one assignment's, or a term's totals."""

from collections.abc import Collection
from dataclasses import dataclass, field

from grader.gradebook import Gradebook, record
from grader.gradebook.store import Store
from grader.gradebook.types import LatePolicy, Row
from grader.gradebook.visibility import feedback_holds
from grader.platforms.known import platform_named
from grader.platforms.person import Person

STILL_OPEN = "since they or a partner can still hand in on time"
SEND_ANYWAY = "To send results that students should not see yet, give --include not_due."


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
    waiting: dict[str, str] = field(default_factory=dict)  # by student, why they may not see results yet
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


def reasons_to_wait(book: Gradebook, include: Collection[str] = ()) -> dict[str, str]:
    """Return, by student, why a score or its feedback would tell them something too early."""
    if "not_due" in include:
        return {}
    reasons = {}
    for student, earlier in (book.metadata("slip_days_reveal") or {}).items():
        reasons[student] = f"since their slip days would give away their score on {earlier} (send that first)"
    return reasons | dict.fromkeys(feedback_holds(book), STILL_OPEN)


def _add_assignment_details(scores: Scores, book: Gradebook) -> None:
    scores.policy = book.outline()["policy"]
    scores.roster = {person["id"]: person for person in book.metadata("roster") or []}
    scores.uploads = record.counted_ids(book)
    scores.waiting = reasons_to_wait(book)
    scores.unmatched_files = [file["path"] for file in book.files("unmatched")]
    for student, details in record.student_details(book).items():
        scores.partners[student] = details["partners"]
        if attempt := record.counted_attempt(book, student):
            scores.platforms[student] = platform_named(attempt["platform"]).ids_from
