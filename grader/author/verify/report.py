"""Collects what `verify` finds. A fault makes it fail, and a warning does not."""

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

FaultKind = Literal[
    # Of the assignment as a whole
    "points_do_not_add_up",
    "dataset_missing",
    "dataset_changed",
    "dataset_unlisted",
    "stale_handout",
    "blank_not_graded",
    "blank_is_an_attempt",
    "unknown_alternative",
    # Of a problem's cases
    "no_points",
    "no_public_case",
    "inputs_vary",
    "variable_revealed",
    # Of its right answers
    "right_answer_fails",
    "right_answer_refused",
    "naive_too_slow",
    "reference_too_slow",
    "reference_is_random",
    "tolerance_too_tight",
    "ill_conditioned",
    # Of its wrong answers
    "mistake_passes",
    "mistake_fails_by_luck",
    "mistake_cannot_run",
    "mistake_has_twin",
    "mistake_misdiagnosed",
    "mistake_passes_publicly",
    "mistake_misdiagnosed_publicly",
    "shortcut_earns_points",
    "rng_ignored",
    "cases_too_weak",
]
WarningKind = Literal[
    "no_time_for_loops",
    "mutant_passes",
    "mistake_cuts_graph",
    "needless_hidden_only",
    "blank_earns_points",
    "order_not_stated",
    "advice",
]


@dataclass(frozen=True)
class Finding:
    """One fault or warning."""

    kind: FaultKind | WarningKind
    text: str
    problem: str | None = None  # None for the assignment as a whole

    @property
    def is_fault(self) -> bool:
        return self.kind in get_args(FaultKind)

    def __str__(self) -> str:
        if self.problem:
            return f"{self.problem}: {self.text}"
        return self.text


class _Findings:
    findings: list[Finding]

    @property
    def faults(self) -> list[str]:
        """The text of each of its own faults."""
        return [finding.text for finding in self.findings if finding.is_fault]

    @property
    def warnings(self) -> list[str]:
        """The text of each of its own warnings."""
        return [finding.text for finding in self.findings if not finding.is_fault]


@dataclass
class ProblemReport(_Findings):
    """What `verify` finds of one problem."""

    name: str
    points: float
    mistakes: int  # how many are declared
    worst_right: float = 0.0  # the largest error of a right answer, as a share of the tolerance
    nearest_wrong: float = math.inf  # the error of the mistake that comes closest to passing, in tolerances
    naive_share: float = 0.0  # the slowest call in plain loops, timed or estimated, as a share of the limit
    estimated: dict[str, float] = field(default_factory=dict)  # each mistake's error, for a random estimate
    mutants_caught: int = 0
    mutants_missed: int = 0  # They keep full marks, and some input shows that they are wrong.
    judges_row_order: bool = False  # of a table with labelled rows
    findings: list[Finding] = field(default_factory=list)
    is_reused: bool = False  # whether an earlier run found all this

    def add(self, kind: FaultKind | WarningKind, text: str) -> None:
        """Add a finding, unless an earlier seed has already shown it."""
        finding = Finding(kind, text, self.name)
        if finding not in self.findings:
            self.findings.append(finding)


@dataclass
class Report(_Findings):
    """What `verify` finds of an assignment."""

    problems: dict[str, ProblemReport]
    findings: list[Finding]  # those of the assignment as a whole

    def all_findings(self) -> list[Finding]:
        """Return the faults and warnings of the assignment, and then those of each problem."""
        return self.findings + [finding for problem in self.problems.values() for finding in problem.findings]

    def all_faults(self) -> list[str]:
        """Return the text of every fault, after the name of its problem if it has one."""
        return [str(finding) for finding in self.all_findings() if finding.is_fault]

    def all_warnings(self) -> list[str]:
        """Return the text of every warning, after the name of its problem if it has one."""
        return [str(finding) for finding in self.all_findings() if not finding.is_fault]
