"""Decides whether a student may see hidden results. The site, `export` and `push` all ask here.

A score and its feedback both tell of the hidden cases. They wait while the student, or a partner with whom
they would share what they learn, can still hand in on time.
"""

from datetime import datetime, timezone
from typing import NamedTuple

from grader.gradebook import record
from grader.gradebook.book import Gradebook
from grader.gradebook.lateness import (
    Extension,
    due_time,
    end_of_extension,
    extension_of,
    has_passed,
    is_extended,
)
from grader.gradebook.types import TOTAL


class Hold(NamedTuple):
    """Why a student's results must wait."""

    until: datetime
    student: str  # whose due time that is: their own, or a partner's


def feedback_hold(
    book: Gradebook, student: str, now: datetime | None = None, *, closed: bool = False
) -> Hold | None:
    """Return why a student may not yet see hidden results, or None if they may.

    `closed` says that hand-in has been closed for the class, so that only a later due time of one's own counts.
    """
    now = now or datetime.now(timezone.utc)
    with book.snapshot():
        holds = []
        for member in (student, *record.details_of(book, student)["partners"]):
            until = open_until(book, member, closed=closed)
            if until and not has_passed(until, now):
                holds.append(Hold(until, member))
    return max(holds, key=lambda hold: hold.until, default=None)


def feedback_holds(book: Gradebook, now: datetime | None = None, *, closed: bool = False) -> dict[str, Hold]:
    """Return `feedback_hold` for each student who must wait."""
    with book.snapshot():
        holds = {student: feedback_hold(book, student, now, closed=closed) for student in book.students()}
    return {student: hold for student, hold in holds.items() if hold}


def open_until(book: Gradebook, student: str, *, closed: bool = False) -> datetime | None:
    """Return the time up to which a student can hand in without being late, if there is one."""
    outline, decisions = book.outline(), book.decisions(student)
    if ("status", TOTAL) in decisions:  # One who has dropped or is excused has nothing more to hand in.
        return None
    policy, extension = outline["policy"], extension_for(book, student)
    if closed and not is_extended(policy, extension):
        return None
    if policy:
        return due_time(policy, extension)
    end = end_of_extension(extension, outline, decisions)
    return datetime.fromisoformat(end).astimezone() if end else None


def extension_for(book: Gradebook, student: str) -> Extension:
    """Return a student's own due time or extra hours, from staff, course.yaml and the platform together."""
    details, extra_hours = record.details_of(book, student), book.allowance(student).extra_hours
    has_section_due = details.get("platform", {}).get("has_section_due", False)
    return extension_of(book.outline(), book.decisions(student), details["due"], extra_hours, has_section_due)
