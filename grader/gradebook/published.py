"""Decides when a student may see hidden results, and records what has left: files, scores and excusals."""

import json
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Literal, NamedTuple

from grader.gradebook import marking, record, results
from grader.gradebook.book import Gradebook
from grader.gradebook.database import Store, now, to_json
from grader.gradebook.lateness import (
    Extension,
    due_time,
    end_of_extension,
    extension_of,
    has_passed,
    is_extended,
)
from grader.gradebook.scoring import outcomes_of, row_of
from grader.gradebook.types import TOTAL, Decisions, Grade, Outline, Row

ExcusalSource = Literal["roster", "pull", "current"]
"""Where an excusal was seen. Only what `export` and `push` read is known to be current."""

# A roster or a pulled folder may be older than what was seen elsewhere.
_MAY_WITHDRAW = {"roster": (), "pull": ("pull",), "current": ("roster", "pull", "current")}


def changes_behind(book: Gradebook, student: str) -> int:
    """Count the changes that a student's files do not show yet. Read it in one snapshot with their grade."""
    return book.fetch("SELECT dirty FROM students WHERE student = ?", student) or 0


def note_written(book: Gradebook, grade: Grade, behind: int) -> None:
    """Record that a student's files show `grade`, unless it has changed since `changes_behind` gave `behind`."""
    with book.transaction():
        book.db.execute(
            "UPDATE students SET dirty = 0, row = :row, outcomes = :outcomes,"
            " scored = iif(unsettled OR :withheld, scored, :row) WHERE student = :student AND dirty = :behind",
            {
                "row": to_json(row_of(grade)),
                "outcomes": to_json(outcomes_of(grade)),
                "withheld": grade["status"] == "withheld",
                "student": grade["student"],
                "behind": behind,
            },
        )
        book.note_change()


def note_given(book: Store, scores: dict[str, float | None]) -> None:
    """Record the scores that students have been given, so that their feedback reports any later change.

    For a store that is not an assignment's gradebook, do nothing.
    """
    if not isinstance(book, Gradebook):  # A term's total has no feedback.
        return
    with book.transaction():
        for student, score in scores.items():
            results.note_shown(book, student, score)


def was_given(book: Gradebook, row: Row) -> bool:
    """Say whether a student may know their score already, since it was sent or shown to them."""
    if row["score"] is None or book.metadata("shown_is_unknown"):
        return True
    return shown_score(book, row["student"]) == row["score"]


def shown_score(book: Gradebook, student: str) -> float | None:
    """Return the score that a student was last given, unless a run has changed it since."""
    return book.fetch("SELECT shown FROM students WHERE student = ?", student)


def exported(book: Store, target: str) -> dict[str, list[str]]:
    """Return, by the platform's id, the exported scores that each cell may hold, the latest last."""
    rows = book.db.execute("SELECT person, scores FROM exports WHERE target = ?", (target,))
    # The first item is unused. Format 2 kept there what the cell held before any export.
    return {person: json.loads(scores)[1:] for person, scores in rows}


def note_exported(book: Store, target: str, scores: dict[str, list[str]]) -> None:
    """Record the scores that each person's cell of `target` may now hold, so that `exported` returns them."""
    with book.transaction():
        book.db.executemany(
            "INSERT INTO exports VALUES (?, ?, ?, ?) ON CONFLICT (target, person)"
            " DO UPDATE SET scores = excluded.scores, at = excluded.at WHERE scores != excluded.scores",
            [(target, person, to_json(["", *sent]), now()) for person, sent in scores.items()],
        )


def note_excused(
    book: Gradebook, excused: dict[str, bool], platform: str, source: ExcusalSource
) -> list[str]:
    """Record whether a platform has excused each of these students. Return those for whom that is news.

    Such an excusal is an ordinary decision, which has its source in place of a hash of the work. One that staff
    made here has no source, and is never changed by a platform.
    """
    news, reason = [], f"As on {platform}."
    with book.transaction():
        last = {student: (bool(d.value), d.work_hash) for student, d in book.last_decisions("status").items()}
        for student, is_excused in excused.items():
            was_excused, seen_in = last.get(student, (False, source))
            if seen_in and is_excused != was_excused and (is_excused or seen_in in _MAY_WITHDRAW[source]):
                status = "excused" if is_excused else None
                marking.decide(
                    book, student, "status", TOTAL, status, platform, reason, source, revision=None
                )
                news.append(student)
    return news


class Hold(NamedTuple):
    """Why a student's results must wait."""

    until: datetime
    student: str  # whose due time that is: their own, or a partner's


def due_times(book: Gradebook, student: str, *, closed: bool = False) -> list[Hold]:
    """List the times, past ones too, before which a student may not see hidden results.

    `closed` says that hand-in has been closed for the class, so that only a later due time of one's own counts.
    """
    outline, team = book.outline(), (student, *record.details_of(book, student)["partners"])
    return [Hold(until, one) for one in team if (until := _open_until(book, outline, one, closed))]


def last_hold(times: Iterable[Hold], now: datetime) -> Hold | None:
    """Return the last of these times that is still to come, or None if all have passed."""
    holds = [hold for hold in times if not has_passed(hold.until, now)]
    return max(holds, key=lambda hold: hold.until, default=None)


def feedback_holds(book: Gradebook, now: datetime | None = None, *, closed: bool = False) -> dict[str, Hold]:
    """Return, for each student who may not yet see hidden results, why not. `closed` is as for `due_times`."""
    now = now or datetime.now(timezone.utc)
    with book.snapshot():
        outline, details = book.outline(), record.student_details(book)
        ends = {student: _open_until(book, outline, student, closed) for student in details}
    holds = {}
    for student in sorted(details):
        times = [Hold(until, one) for one in (student, *details[student]["partners"]) if (until := ends[one])]
        if hold := last_hold(times, now):
            holds[student] = hold
    return holds


def _open_until(book: Gradebook, outline: Outline, student: str, closed: bool) -> datetime | None:
    """Return the time up to which a student can hand in without being late, if there is one."""
    decisions = book.decisions(student)
    if ("status", TOTAL) in decisions:  # One who has dropped or is excused has nothing more to hand in.
        return None
    policy, extension = outline["policy"], _extension(book, outline, student, decisions)
    if closed and not is_extended(policy, extension):
        return None
    if policy:
        return due_time(policy, extension)
    end = end_of_extension(extension, outline, decisions)
    return datetime.fromisoformat(end).astimezone() if end else None


def extension_for(book: Gradebook, student: str) -> Extension:
    """Return a student's own due time or extra hours, from staff, course.yaml and the platform together."""
    return _extension(book, book.outline(), student, book.decisions(student))


def _extension(book: Gradebook, outline: Outline, student: str, decisions: Decisions) -> Extension:
    details, extra_hours = record.details_of(book, student), book.allowance(student).extra_hours
    has_section_due = details.get("platform", {}).get("has_section_due", False)
    return extension_of(outline, decisions, details["due"], extra_hours, has_section_due)
