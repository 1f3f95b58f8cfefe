"""Follows the excusals that a teacher has set on a course platform, so that a term's total leaves them out.

Such an excusal is an ordinary decision, whose basis says where it was seen. One that staff made here has no
basis, and is never changed by a platform.
"""

from typing import Literal

from grader.gradebook import marking
from grader.gradebook.book import Gradebook
from grader.gradebook.student_state import TOTAL

Source = Literal["roster", "pull", "current"]
"""Where an excusal was seen. Only what `export` and `push` read is known to be current."""

# A roster or a pulled folder may be older than what was seen elsewhere.
_MAY_WITHDRAW: dict[Source, tuple[Source, ...]] = {
    "roster": (),
    "pull": ("pull",),
    "current": ("roster", "pull", "current"),
}


def follow(book: Gradebook, excused: dict[str, bool], platform: str, source: Source) -> dict[str, bool]:
    """Record whether the platform has excused each of these students. Return those for whom that is news."""
    news = {}
    with book.transaction():
        rows = book.db.execute(
            "SELECT student, value, basis FROM decisions WHERE kind = 'status' ORDER BY id"
        )
        last = {student: (value != "null", basis) for student, value, basis in rows}
        for student, is_excused in excused.items():
            was_excused, seen_in = last.get(student, (False, source))
            if not seen_in or is_excused == was_excused:
                continue
            if is_excused or seen_in in _MAY_WITHDRAW[source]:
                status = "excused" if is_excused else None
                marking.decide(
                    book,
                    student,
                    "status",
                    TOTAL,
                    status,
                    platform,
                    f"As on {platform}.",
                    source,
                    revision=None,
                )
                news[student] = is_excused
    return news
