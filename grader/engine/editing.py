"""Runs edited versions of a student's code for the hint rules, within a budget.

Edited code runs after every graded call, and has no effect on a grade.
"""

import ast
import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from grader.engine.plan import CaseInput
from grader.engine.problem_run import ProblemRun
from grader.hints.code import Code
from grader.hints.evidence import Call, Rerunner
from grader.sandbox.host.calls import Reply
from grader.sandbox.host.session import LocalSession

# Work is counted in calls on a small input, and not in seconds, so that the same code gets the same hint.
CALLS_A_PROBLEM = 70
CALLS_A_SUBMISSION = 130
_BYTES_A_CALL = 50_000
_DRAWS_A_CALL = 100
_SECONDS = 0.25  # for one call, since an edit may make a loop endless


@dataclass
class Editor:
    """Shares one budget for edited code among the problems of one submission."""

    calls_left: int = CALLS_A_SUBMISSION
    faulty: set[str] = field(default_factory=set)  # the problems that have failed so far

    @contextlib.contextmanager
    def rerunner(
        self, attempt: ProblemRun, code: Code, inputs: dict[Call, CaseInput]
    ) -> Iterator[Rerunner | None]:
        """Lend a part of the budget to one problem. Yield None if no edits of its code should be run."""
        if not self._may_edit(attempt, code):
            yield None
            return
        allowed = min(self.calls_left, CALLS_A_PROBLEM)
        rerunner = _SessionRerunner(attempt, inputs, allowed)
        yield rerunner
        self.calls_left -= allowed - rerunner.budget

    def _may_edit(self, attempt: ProblemRun, code: Code) -> bool:
        if attempt.timeouts or attempt.crashes:
            return False
        if isinstance(attempt.session, LocalSession):  # a notebook's kernel may have no way to end a loop
            return not any(isinstance(node, ast.While) for node in code.nodes)
        # If it calls another failed problem, the fault is more likely there, unless the reference stands in.
        # The text is searched first, since most hints need no parsing.
        mentioned = {name for name in self.faulty - {code.name} if name.encode() in code.text}
        calls_a_faulty_problem = mentioned and mentioned & code.names
        return bool(attempt.session.stand_ins) or not calls_a_faulty_problem


@dataclass
class _SessionRerunner:
    """Runs edited code in the session in which the problem was graded."""

    attempt: ProblemRun
    inputs: dict[Call, CaseInput]
    budget: int

    def cost(self, call: Call) -> int:
        requests = self.inputs[call].requests(self.attempt.problem)
        cost = 1 + len(requests[0].message) // _BYTES_A_CALL
        if call.judge.by_chance:  # a small input may ask for many draws
            counts = [value for value in call.question.arguments.values() if type(value) is int]
            cost += abs(math.prod(counts)) // _DRAWS_A_CALL
        return cost * len(requests)

    def run(self, sources: Sequence[str], call: Call) -> list[list[Reply]]:
        problem, trial = self.attempt.problem, self.inputs[call]
        self.budget -= len(sources) * self.cost(call)
        requests = [request for source in sources for request in trial.requests(problem, edited=source)]
        replies: list[Reply] = []
        while len(replies) < len(requests):
            replies += self.attempt.session.call(requests[len(replies) :], _SECONDS)
            if any(reply.failure and not reply.exception for reply in replies):
                self.budget = -CALLS_A_SUBMISSION  # after a time-out or a crash, nothing more is tried
                return []
        size = len(trial.runs)
        return [replies[start : start + size] for start in range(0, len(replies), size)]
