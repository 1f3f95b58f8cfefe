"""Hand out slip days and accommodations, one assignment after another."""

from dataclasses import dataclass, field
from datetime import datetime, timezone

from grader.core.parsing import format_number as number
from grader.core.terminal import count, who
from grader.gradebook import Gradebook
from grader.gradebook.allowances import changed_allowances, store_allowances
from grader.gradebook.flags import Flag
from grader.gradebook.lateness import due_time, has_passed
from grader.gradebook.types import SET_ASIDE, Allowance, Row
from grader.gradebook.visibility import Hold, feedback_holds
from grader.grading import enrolment, outputs
from grader.term.folders import Graded
from grader.term.policy import TermPolicy
from grader.term.slip_days import charge_for
from grader.term.store import Opened
from grader.term.totals import TermStudent


@dataclass
class Settlement:
    moved: list[str] = field(default_factory=list)  # a line for each score that moved
    hold_ends: list[datetime] = field(default_factory=list)  # after each, the term must be settled again


def settle(
    folders: list[Graded], members: list[TermStudent], policy: TermPolicy, on_site: dict[str, Opened]
) -> Settlement:
    """Bring each gradebook, its reports and `members` up to date.

    A gradebook is told what each student has left, and works out what they spend. Every run starts from the
    whole allowance, so it repairs whatever an earlier one left, even one that was cut off.
    """
    settlement = Settlement()
    for member in members:
        member.slip_days_left = policy.slip_days
    for graded in folders:
        _settle_one(graded, members, policy, on_site.get(graded.path.name), settlement)
    return settlement


def _settle_one(
    graded: Graded,
    members: list[TermStudent],
    policy: TermPolicy,
    opened: Opened | None,
    settlement: Settlement,
) -> None:
    present = {m.rows[graded.name]["student"]: m for m in members if graded.name in m.rows}
    allowances = {
        student: Allowance(member.slip_days_left, policy.slip_days_each, member.extra_hours)
        for student, member in present.items()
    }
    with Gradebook(graded.path) as book:
        rows = _give(book, graded, allowances)
        holds = _holds(book, rows, closed=bool(opened and opened.is_closed))
    settlement.hold_ends += [hold.until for hold in holds.values()]
    is_unpublished = bool(opened and not opened.published)
    for row in rows:
        student = row["student"]
        if member := present.get(student):
            settlement.moved += _describe_move(graded.name, member.rows[graded.name], row)
            _spend(member, graded, row, allowances[student], student in holds, is_unpublished)


def _spend(
    member: TermStudent, graded: Graded, row: Row, allowance: Allowance, is_held: bool, is_unpublished: bool
) -> None:
    """Take one assignment's slip days from a student.

    Work that scores 0 spends none. While the score is hidden its days are set aside all the same, or the days
    that are left for the next assignment would give the 0 away.
    """
    name, policy, spent = graded.name, graded.outline["policy"], row["slip_days"]
    member.rows[name] = row
    if is_held:
        member.can_hand_in.add(name)
    if policy and (is_held or is_unpublished) and row["status"] not in SET_ASIDE:
        spent = charge_for(policy, row["days_late"], allowance).slip_days
    if spent > row["slip_days"]:
        text = f"{name} keeps {count(spent, 'slip day')} set aside until its feedback is published."
        member.flags.append(Flag("provisional", text))
    member.slip_days_left -= spent


def _holds(book: Gradebook, rows: list[Row], closed: bool) -> dict[str, Hold]:
    """Return who may not see their results yet. Asking for each student is slow, so first see if any can."""
    ends = [datetime.fromisoformat(row["extended_to"]) for row in rows if row["extended_to"]]
    if policy := book.outline()["policy"]:
        ends.append(due_time(policy, None))
    now = datetime.now(timezone.utc)
    if all(has_passed(end, now) for end in ends):
        return {}
    return feedback_holds(book, now, closed=closed)


def _give(book: Gradebook, graded: Graded, allowances: dict[str, Allowance]) -> list[Row]:
    """Store allowances, and return the new grades. They can be worked out again, so this starts no backup."""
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
    # class.html reads every result, and shows no due time.
    if behind or list(map(_undated, rows)) != list(map(_undated, graded.rows)):
        outputs.write_overview(book)
    return rows


def _undated(row: Row) -> dict[str, object]:
    return {**row, "extended_to": None}


def _describe_move(assignment: str, before: Row, after: Row) -> list[str]:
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
