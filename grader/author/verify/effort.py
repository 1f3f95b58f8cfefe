"""Counts the work of the reference's calls, and verifies that the time limit leaves room for plain loops."""

import inspect
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

import numpy as np

from grader.author.planned import PlannedProblem
from grader.author.verify.report import ProblemReport
from grader.core import wire
from grader.core.values import bare
from grader.engine.plan import Case, PlannedTrial

MAX_COUNTED = 50_000  # lines or calls; counting slows the code down
_LINES_OF_A_PROGRAM = 500  # assumed for each run
_SECONDS_OF_A_STEP = 3e-6  # at most, for a line or a call of Python that is being counted
_SECONDS_OF_A_TURN = 3e-7  # for one turn of a plain loop over an array
# How many times slower than numpy plain loops are, in general and for a product of matrices.
_SLOWER, _SLOWER_FOR_PRODUCTS = 300, 5000
_PRODUCT = re.compile(r" @ |\b(dot|matmul|einsum|tensordot)\(")


@dataclass
class Effort:
    """What one call of the reference takes. All but `seconds` is the same on every machine."""

    case: Case
    trial: PlannedTrial
    lines: int = 0  # of the author's code
    calls: int = 0  # of any Python function
    seconds: float = 0.0

    def measure(self, planned: PlannedProblem) -> None:
        if planned.plan.traits.is_program:  # It may run in a fork, where nothing can be counted.
            self.lines = _LINES_OF_A_PROGRAM
            return
        answer = planned.checks.answers[planned.plan.name]
        planned.run(self._counting(answer), [replace(self.case, trials=[replace(self.trial, state=None)])])

    def _counting(self, answer: Callable[..., object]) -> Callable[..., object]:
        own_globals = getattr(inspect.unwrap(answer), "__globals__", None)

        def count(frame: FrameType, event: str, argument: object) -> Any:
            self.calls += event == "call"
            self.lines += event == "line"
            if max(self.lines, self.calls) > MAX_COUNTED:
                sys.settrace(None)
            return count if frame.f_globals is own_globals else None

        def counted(*arguments: object, **keywords: object) -> object:
            other_tracer, start = sys.gettrace(), time.thread_time()
            sys.settrace(count)
            try:
                return answer(*arguments, **keywords)
            finally:
                sys.settrace(other_tracer)
                self.seconds += time.thread_time() - start

        return counted

    def weight(self) -> int:
        """Return the cost of the call, where the quickest cost 1."""
        size = len(wire.encode([self.trial.arguments, self.trial.expected]))
        return 1 + (self.lines + self.calls) // 500 + size // 20_000


def efforts_of(planned: PlannedProblem) -> list[Effort]:
    """Return the effort of each call in which a function, a method or a program gives what is compared."""
    if not planned.plan.traits.has_parameters:
        return []
    cases = [case for case in planned.plan.cases if not (case.is_property or case.judge.by_chance)]
    efforts = [
        Effort(case, trial) for case in cases for trial in case.trials if "around" not in trial.options
    ]
    for effort in efforts:
        effort.measure(planned)
    return efforts


def estimate_plain_loops(
    planned: PlannedProblem, efforts: list[Effort], source: str, report: ProblemReport
) -> None:
    """Estimate the time of an answer in plain loops, and warn of a case in which it would run out."""
    for effort in efforts:
        seconds = _seconds_in_loops(effort, bool(_PRODUCT.search(source)))
        share = seconds / (planned.limits.cpu_seconds * effort.trial.time_factor)
        report.naive_share = max(report.naive_share, share)
        if share > 1:
            report.add(
                "no_time_for_loops",
                f"An answer in plain loops would probably run out of time in the case {effort.case.name}. "
                "If loops are allowed, make its inputs smaller or raise its time_factor.",
            )


def _seconds_in_loops(effort: Effort, has_product: bool) -> float:
    """Scale up the time that the reference spends in compiled code, within what the size of its arrays allows."""
    if max(effort.lines, effort.calls) > MAX_COUNTED:
        return 0.0  # The reference is plain loops itself, and the sandbox has timed it.
    compiled = max(effort.seconds - (effort.lines + effort.calls) * _SECONDS_OF_A_STEP, 0.0)
    numbers = _entries(bare([effort.trial.arguments, effort.trial.expected]))
    seconds = min(compiled * _SLOWER, numbers**2 * _SECONDS_OF_A_TURN)
    if has_product:
        return max(seconds, min(compiled * _SLOWER_FOR_PRODUCTS, numbers**1.5 * _SECONDS_OF_A_TURN / 5))
    return seconds


def _entries(value: object) -> int:
    """Return how many entries the arrays in a value have."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_entries, value))
    return value.size if isinstance(value, np.ndarray) else 0
