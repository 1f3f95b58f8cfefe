"""What `verify` finds."""

import math
from dataclasses import dataclass, field


@dataclass
class ProblemReport:
    name: str
    points: float
    mistakes: int
    worst_right: float = 0.0  # the share of the tolerance that it uses
    nearest_wrong: float = math.inf  # in tolerances
    naive_share: float = 0.0  # of the time limit, in its slowest call
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fault(self, text: str) -> None:
        if text not in self.faults:
            self.faults.append(text)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


@dataclass
class Report:
    problems: dict[str, ProblemReport]
    faults: list[str]  # of the assignment as a whole

    def all_faults(self) -> list[str]:
        return self.faults + [f"{p.name}: {fault}" for p in self.problems.values() for fault in p.faults]

    def all_warnings(self) -> list[str]:
        return [f"{p.name}: {warning}" for p in self.problems.values() for warning in p.warnings]
