"""Adds up one student's grades to their total for the term. Nothing here reads or writes."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from grader.gradebook.flags import RULES, Flag, flags_of
from grader.gradebook.lateness import due_time
from grader.gradebook.types import SET_ASIDE, GradeStatus, Outline, Row

UNFINISHED: tuple[GradeStatus, ...] = ("withheld", "unreadable", "awaiting_marks")


class TermColumn(NamedTuple):
    """An assignment's place in the term."""

    name: str
    folder: str  # its name in the term's folder
    outline: Outline
    weight: float


@dataclass
class TermStudent:
    """One student, across the assignments."""

    student: str
    name: str
    ids: list[str]  # their others
    rows: dict[str, Row]  # by assignment, where its gradebook has them
    flags: list[Flag] = field(default_factory=list)  # those that belong to no one grade
    slip_days_left: int = 0
    extra_hours: float = 0
    can_hand_in: set[str] = field(default_factory=set)  # the assignments whose results they may not see yet
    unreturned: str = ""  # an assignment that took no slip days because of a score that they were not given
    joined: datetime | None = None  # when they joined the course site, if that was after it began


class TermCell(NamedTuple):
    column: TermColumn
    row: Row | None

    @property
    def status(self) -> GradeStatus:
        return self.row["status"] if self.row else "missing"

    @property
    def score(self) -> float | None:
        """The score that counts, or None if it does not count. A withheld grade is our fault, and is no 0."""
        if self.status in (*SET_ASIDE, "withheld"):
            return None
        return (self.row and self.row["score"]) or 0

    def is_open(self, now: datetime) -> bool:
        """Say whether nothing is handed in, and there is still time."""
        if self.status != "missing":
            return False
        policy, extended_to = self.column.outline["policy"], self.row and self.row["extended_to"]
        if extended_to:
            return datetime.fromisoformat(extended_to).astimezone() > now
        return policy is not None and due_time(policy, None) > now


class Total(NamedTuple):
    member: TermStudent
    cells: list[TermCell]
    percent: float | None
    lowest: list[str]  # the assignments that are dropped
    status: GradeStatus  # as an export takes it
    flags: list[Flag]
    missed: int  # how many of the last assignments that were due they did not hand in

    @property
    def state(self) -> str:
        """Return "final", or "provisional" if the total may still change, or else "dropped" or "excused"."""
        if self.status in SET_ASIDE:
            return self.status
        is_unsure = any(flag.kind == "provisional" or RULES[flag.kind].holds for flag in self.flags)
        if self.status in UNFINISHED or is_unsure:
            return "provisional"
        return "final"


def total_of(member: TermStudent, columns: list[TermColumn], drop_lowest: int, now: datetime) -> Total:
    """Work out one student's total, with every doubt about it."""
    cells = [TermCell(column, member.rows.get(column.name)) for column in columns]
    # They have left the course if staff said so on one assignment, and no work came after it.
    signs = [cell.status for cell in cells if cell.status not in ("missing", "excused")]
    if signs and signs[-1] == "dropped":
        return Total(member, cells, None, [], "dropped", [], 0)
    weighed = [cell for cell in cells if cell.column.weight and cell.status not in SET_ASIDE]
    percent, lowest = _mean(weighed, drop_lowest)
    flags = list(member.flags)
    for cell in weighed:
        flags += _doubts(cell, member, lowest, now)
    return Total(
        member, cells, percent, lowest, _status(columns, weighed), flags, _missed(member, cells, now)
    )


def _mean(cells: list[TermCell], drop_lowest: int) -> tuple[float | None, list[str]]:
    """Return the weighted mean of the percentages, and the assignments that were dropped from it."""
    shares = {
        cell.column.name: (100 * cell.score / cell.column.outline["max_score"], cell.column.weight)
        for cell in cells
        if cell.score is not None
    }
    if not shares:
        return None, []
    percent, kept = best_mean(shares, drop_lowest)
    return percent, [name for name in shares if name not in kept]


def _status(columns: list[TermColumn], weighed: list[TermCell]) -> GradeStatus:
    """Return the status of a total. An unfinished assignment gives it its own, such as "awaiting_marks".

    It is "withheld" if no assignment has a weight, and "excused" if none counts for this student.
    """
    if not any(column.weight for column in columns):
        return "withheld"  # Nothing that counts has been graded yet, and that is no excusal.
    statuses = {cell.status for cell in weighed}
    for unfinished in UNFINISHED:
        if unfinished in statuses:
            return unfinished
    if not weighed:
        return "excused"
    return "missing" if statuses == {"missing"} else "graded"


def _missed(member: TermStudent, cells: list[TermCell], now: datetime) -> int:
    """Count the latest assignments in a row that a student did not hand in, since they joined the course."""
    missed, has_joined = 0, False
    for cell in cells:
        policy = cell.column.outline["policy"]
        was_due_earlier = bool(policy and member.joined and due_time(policy, None) < member.joined)
        has_joined |= cell.row is not None and not was_due_earlier
        if cell.status in SET_ASIDE or cell.is_open(now):
            continue
        if cell.status != "missing":
            missed = 0
        elif has_joined:
            missed += 1
    return missed


def best_mean(shares: dict[str, tuple[float, float]], drop: int) -> tuple[float, list[str]]:
    """Return the highest weighted mean that dropping can give, and what it keeps, which is never nothing.

    `shares` gives each percentage and weight. With unequal weights the lowest need not be the one to drop, so
    this is Dinkelbach's method: keep those that add most above the mean so far, until the mean stops rising.
    """
    best, kept = -1.0, list(shares)
    while True:
        ranked = sorted(shares, key=lambda name: shares[name][1] * (best - shares[name][0]))
        chosen = ranked[: max(1, len(shares) - drop)]
        pairs = [share for name, share in shares.items() if name in chosen]
        mean = sum(percent * weight for percent, weight in pairs) / sum(weight for _, weight in pairs)
        if mean <= best:
            return best, kept
        best, kept = mean, chosen


def _doubts(cell: TermCell, member: TermStudent, lowest: list[str], now: datetime) -> list[Flag]:
    """Return the flags that one assignment puts on a student's total."""
    name, flags = cell.column.name, []
    if cell.row:
        flags = [Flag(kind, f"{name}: {text}") for kind, text in flags_of(cell.row)]
    if cell.is_open(now):
        flags.append(Flag("not_due", f"{name} is not handed in, and is not due yet."))
    elif name in member.can_hand_in:
        flags.append(Flag("not_due", f"{name} can still be handed in, so its score is not to be shown yet."))
    elif not cell.row:
        flags.append(Flag("not_listed", f"Not in the gradebook of {name}, so it is taken to be missing."))
    elif cell.status == "missing" and name not in lowest:
        flags.append(Flag("counts_zero", f"{name} is missing, and counts as 0."))
    if cell.status in UNFINISHED:
        flags.append(Flag("provisional", f"{name} is {cell.status.replace('_', ' ')}."))
    return flags


def row_of_total(total: Total) -> Row:
    """Return a total in the form of a grade, in which it is exported."""
    member = total.member
    score = None
    if total.percent is not None and total.status != "missing":
        score = round(total.percent, 2)
    return Row(
        student=member.student,
        name=member.name,
        stem="",
        ids=member.ids,
        status=total.status,
        score=score,
        raw_score=score,
        penalty=0,
        kept=0,
        adjustment=0,
        overridden=False,
        overridden_problems=[],
        extended_to=None,
        late=None,
        days_late=0,
        submitted=None,
        scores={},
        flags=[flag.text for flag in total.flags],
        flag_kinds={flag.text: flag.kind for flag in total.flags},
        cause="",
        slip_days=0,
        mistakes={},
    )
