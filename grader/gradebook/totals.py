"""From one student's grades to their total for the term. Nothing here reads or writes."""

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
    flags: list[Flag] = field(default_factory=list)  # doubts on who they are
    slip_days_left: int = 0
    extra_hours: float = 0


class TermCell(NamedTuple):
    column: TermColumn
    row: Row | None

    @property
    def status(self) -> GradeStatus:
        return self.row["status"] if self.row else "missing"

    @property
    def score(self) -> float | None:
        """None where it does not count. A withheld grade is our fault, so it is no 0."""
        if self.status in (*SET_ASIDE, "withheld"):
            return None
        return (self.row and self.row["score"]) or 0

    def is_open(self, now: datetime) -> bool:
        """Whether nothing is handed in, and there is still time."""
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
        if self.status in SET_ASIDE:
            return self.status
        unsure = self.status in UNFINISHED or any(RULES[flag.kind].holds for flag in self.flags)
        return "provisional" if unsure else "final"


def total_of(member: TermStudent, columns: list[TermColumn], drop_lowest: int, now: datetime) -> Total:
    cells = [TermCell(column, member.rows.get(column.name)) for column in columns]
    if _has_left(cells):
        return Total(member, cells, None, [], "dropped", [], 0)
    weighed = [cell for cell in cells if cell.column.weight and cell.status not in SET_ASIDE]
    shares = {
        cell.column.name: (100 * cell.score / cell.column.outline["max_score"], cell.column.weight)
        for cell in weighed
        if cell.score is not None
    }
    percent, kept = best_mean(shares, drop_lowest) if shares else (None, [])
    lowest = [name for name in shares if name not in kept]
    # While nothing that has a weight is graded, there is no total, and that is no excusal.
    statuses = {cell.status for cell in weighed} if any(column.weight for column in columns) else {"withheld"}
    status: GradeStatus = "excused" if not weighed else "missing" if statuses == {"missing"} else "graded"
    status = next((unfinished for unfinished in UNFINISHED if unfinished in statuses), status)
    flags = member.flags + [flag for cell in weighed for flag in _doubts(cell, lowest, now)]
    due = [cell.status for cell in cells if cell.status not in SET_ASIDE and not cell.is_open(now)]
    missed = next((at for at, one in enumerate(reversed(due)) if one != "missing"), len(due))
    return Total(member, cells, percent, lowest, status, flags, missed)


def best_mean(shares: dict[str, tuple[float, float]], drop: int) -> tuple[float, list[str]]:
    """The highest weighted mean that dropping can give, and what it keeps, which is never nothing.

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


def _has_left(cells: list[TermCell]) -> bool:
    """Staff say so once, on any assignment. Later work shows that they came back."""
    signs = [cell.status for cell in cells if cell.status not in ("missing", "excused")]
    return signs[-1:] == ["dropped"]


def _doubts(cell: TermCell, lowest: list[str], now: datetime) -> list[Flag]:
    name, row = cell.column.name, cell.row
    flags = [Flag(kind, f"{name}: {text}") for kind, text in flags_of(row)] if row else []
    if cell.status in UNFINISHED:
        flags.append(Flag("provisional", f"{name} is {cell.status.replace('_', ' ')}."))
    elif cell.is_open(now):
        flags.append(Flag("not_due", f"{name} is not handed in, and is not due yet."))
    elif not row:
        flags.append(Flag("not_listed", f"Not in the gradebook of {name}, so it is taken to be missing."))
    elif cell.status == "missing" and name not in lowest:
        flags.append(Flag("counts_zero", f"{name} is missing, and counts as 0."))
    return flags


def row_of_total(total: Total) -> Row:
    member = total.member
    score = None if total.percent is None or total.status == "missing" else round(total.percent, 2)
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
