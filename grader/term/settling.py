"""Hands out slip days and accommodations, one assignment after another."""

from datetime import datetime, timezone
from typing import NamedTuple

from grader.core.parsing import format_number as number
from grader.core.terminal import count, who
from grader.gradebook import Gradebook, published
from grader.gradebook.flags import Flag
from grader.gradebook.lateness import due_time, has_passed, judge_lateness, penalty_percent, spend_slip_days
from grader.gradebook.published import Hold, feedback_holds
from grader.gradebook.record import changed_allowances, store_allowances
from grader.gradebook.types import SET_ASIDE, Allowance, LatePolicy, Row
from grader.grading import enrolment, outputs
from grader.term.folders import Graded
from grader.term.policy import TermPolicy
from grader.term.store import Opened
from grader.term.totals import TermStudent


class Charge(NamedTuple):
    """What one assignment's lateness costs."""

    days: int = 0
    slip_days: int = 0  # those of the days that cost no points
    percent: float = 0


def charge_for(policy: LatePolicy, days: int, allowance: Allowance) -> Charge:
    """Return the cost of work that is `days` late, supposing that it has points to lose."""
    lateness = judge_lateness(policy, None, None, None)
    lateness["days"] = days
    lateness["percent"] = penalty_percent(policy, days)
    spend_slip_days(policy, lateness, allowance)
    return Charge(days, lateness["slip_days"], lateness["percent"])


def _is_returned(book: Gradebook, row: Row, opened: Opened | None) -> bool:
    """Say whether a score has been handed back, so that slip days may depend on it."""
    if opened:
        return bool(opened.published)
    return published.was_given(book, row)


def settle(
    graded: Graded, members: list[TermStudent], policy: TermPolicy, on_site: dict[str, Opened]
) -> tuple[list[str], list[Hold]]:
    """Give one gradebook each student's allowance, and take from `members` the slip days that they spend there.

    Return a line for each score that moved, and the holds on hidden results.
    """
    opened, moved = on_site.get(graded.path.name), []
    present = {m.rows[graded.name]["student"]: m for m in members if graded.name in m.rows}
    allowances = {
        student: Allowance(member.slip_days_left, policy.slip_days_each, member.extra_hours)
        for student, member in present.items()
    }
    with Gradebook(graded.path) as book:
        rows = [row for row in _give(book, graded, allowances) if row["student"] in present]
        holds = _holds(book, rows, closed=bool(opened and opened.is_closed))
        _note_revealing_grades(book, rows, present)
        for row in rows:
            student, member = row["student"], present[row["student"]]
            moved += _describe_move(graded.name, member.rows[graded.name], row)
            member.rows[graded.name] = row
            member.slip_days_left -= row["slip_days"]
            if student in holds:
                member.can_hand_in.add(graded.name)
            spared = _days_spared(graded, row, allowances[student])
            if spared and (student in holds or not _is_returned(book, row, opened)):
                _hide_spared_days(member, graded.name, spared, shows_slip_days=bool(on_site))
    return moved, list(holds.values())


def _days_spared(graded: Graded, row: Row, allowance: Allowance) -> int:
    """Count the slip days that late work did not take because of its score, such as a 0."""
    policy = graded.outline["policy"]
    if not policy or not row["days_late"] or row["status"] in SET_ASIDE:
        return 0
    return max(0, charge_for(policy, row["days_late"], allowance).slip_days - row["slip_days"])


def _hide_spared_days(member: TermStudent, name: str, days: int, shows_slip_days: bool) -> None:
    """Keep the days that a hidden score has spared from giving that score away.

    The course site shows a student's slip days at all times, so they are set aside. Without a site they show only
    in a later grade. That grade waits instead, since staff may have handed this score back in their own way.
    """
    if shows_slip_days or name in member.can_hand_in:
        member.slip_days_left -= days
        text = f"{name} keeps {count(days, 'slip day')} set aside until its score is published or exported."
        member.flags.append(Flag("provisional", text))
    else:
        member.unreturned = name


def _note_revealing_grades(book: Gradebook, rows: list[Row], present: dict[str, TermStudent]) -> None:
    """Record whose slip days here would give away an earlier score, so that an export holds their grade."""
    revealing = {}
    for row in rows:
        if row["slip_days"] and (earlier := present[row["student"]].unreturned):
            revealing[row["student"]] = earlier
    if revealing != (book.metadata("slip_days_reveal") or {}):
        book.set_metadata("slip_days_reveal", revealing)


def _holds(book: Gradebook, rows: list[Row], closed: bool) -> dict[str, Hold]:
    """Return the hold on each student who may not see their results yet.

    Asking for each student is slow, so this first sees whether every due time has passed.
    """
    ends = [datetime.fromisoformat(row["extended_to"]) for row in rows if row["extended_to"]]
    if policy := book.outline()["policy"]:
        ends.append(due_time(policy, None))
    now = datetime.now(timezone.utc)
    if all(has_passed(end, now) for end in ends):
        return {}
    return feedback_holds(book, now, closed=closed)


def _give(book: Gradebook, graded: Graded, allowances: dict[str, Allowance]) -> list[Row]:
    """Store the allowances that changed, rewrite the reports, and return the gradebook's new rows.

    Allowances can be worked out again, so this starts no backup.
    """
    behind = book.outdated()
    changed = changed_allowances(book, allowances) if graded.outline["policy"] else {}
    if not changed and not behind:
        return graded.rows
    book.check()
    with book.transaction():
        store_allowances(book, changed)
        if book.metadata("attempt_rule") == "on-time":  # An accommodation may change which attempt that is.
            enrolment.enrol(book)
    outputs.write_students(book)
    outputs.write_tables(book)
    rows = list(book.rows())
    # class.html shows no due time.
    undated = {"extended_to": None}
    if behind or [{**row, **undated} for row in rows] != [{**row, **undated} for row in graded.rows]:
        outputs.write_overview(book)
    return rows


def _describe_move(assignment: str, before: Row, after: Row) -> list[str]:
    """Return a line on how and why a student's score changed, or no line if it did not."""
    if before["score"] == after["score"]:
        return []
    causes = []
    if before["extended_to"] != after["extended_to"]:
        causes.append("an accommodation changed")
    if before["slip_days"] != after["slip_days"]:
        was = f", not {before['slip_days']}" if before["slip_days"] else ""
        causes.append(f"spends {count(after['slip_days'], 'slip day')}{was}")
    if after["status"] == "withheld":
        causes.append(f"another attempt counts, so grade {assignment} again")
    old, new = number(before["score"]) or "no score", number(after["score"]) or "no score"
    return [f"{assignment}, {who(after['student'], after['name'])}: {old} -> {new}: {'; '.join(causes)}"]
