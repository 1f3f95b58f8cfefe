"""Collects what `verify` finds. A fault makes it fail, and a warning does not."""

import math
from dataclasses import dataclass, field


@dataclass
class ProblemReport:
    """What `verify` finds of one problem."""

    name: str
    points: float
    mistakes: int  # how many are declared
    worst_right: float = 0.0  # the largest error of a right answer, as a share of the tolerance
    nearest_wrong: float = math.inf  # the error of the mistake that comes closest to passing, in tolerances
    naive_share: float = 0.0  # the slowest call of the naive answer, as a share of the time limit
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fault(self, text: str) -> None:
        """Add a fault, unless an earlier seed has already shown it."""
        if text not in self.faults:
            self.faults.append(text)

    def warn(self, text: str) -> None:
        """Add a warning, unless an earlier seed has already shown it."""
        if text not in self.warnings:
            self.warnings.append(text)


@dataclass
class Report:
    """What `verify` finds of an assignment."""

    problems: dict[str, ProblemReport]
    faults: list[str]  # those of the assignment as a whole

    def all_faults(self) -> list[str]:
        """Return the faults of the assignment and of its problems."""
        return self.faults + [f"{p.name}: {fault}" for p in self.problems.values() for fault in p.faults]

    def all_warnings(self) -> list[str]:
        """Return the warnings of every problem, each after the problem's name."""
        return [f"{p.name}: {warning}" for p in self.problems.values() for warning in p.warnings]
