"""Collects the evidence about a failed problem, and asks the hint rules for a hint.

Some rules run edited versions of the student's code. That happens after every graded call, within a budget, and has
no effect on a grade.
"""

import ast
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.engine.plan import PlannedTrial
from grader.engine.problem_run import Observation, ProblemRun
from grader.hints.behaviour import TOO_SLOW
from grader.hints.code import Code
from grader.hints.evidence import Call, Evidence, Hint
from grader.hints.rules import find_hint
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

    seconds_left: float = math.inf  # of CPU time, for running edited code
    calls_left: int = CALLS_A_SUBMISSION
    faulty: set[str] = field(default_factory=set)  # the problems that have failed so far


def diagnose(run: ProblemRun, editor: Editor | None = None) -> Hint | None:
    """Return the hint for a failed problem, if there is one. It never raises, since no grade may depend on it."""
    try:
        return _diagnose(run, editor or Editor())
    except Exception:  # an author's judge may not foresee every wrong answer
        logging.getLogger(__name__).info("No hint for %s.", run.problem.name, exc_info=True)
        return None


def _diagnose(run: ProblemRun, editor: Editor) -> Hint | None:
    """Gather the evidence from a failed run of a problem, and return the hint that explains it, if any."""
    problem = run.problem
    editor.faulty.add(problem.name)
    # A call that was stopped has no result and no exception, so it says nothing about the code's logic.
    ended = [seen for seen in run.observations if seen.reply.exception or not seen.reply.failure]
    if not any(seen.verdict.failure_kind for seen in ended):
        return TOO_SLOW if run.timeouts else None
    calls = {_call(seen, with_signature=bool(problem.hints)): seen.trial for seen in ended}
    code, parameters = Code(run.code, problem.name), list(problem.parameters)
    if problem.traits.is_program:  # The rules that read code are about functions.
        code, parameters = Code(), []
    evidence = Evidence(
        calls=list(calls),
        code=code,
        parameters=parameters,
        declared=problem.hints,
        is_variable=problem.traits.is_value,
    )
    allowed = min(editor.calls_left, CALLS_A_PROBLEM)
    rerunner = _SessionRerunner(run, calls, allowed, editor)
    if editor.seconds_left > 0 and _can_run_edits(run, code):
        evidence.rerunner = rerunner
    if not isinstance(run.session, LocalSession) and not run.session.stand_ins:
        evidence.faulty = editor.faulty - {problem.name}
    hint = find_hint(evidence)
    editor.calls_left -= allowed - rerunner.budget
    return hint


def _can_run_edits(run: ProblemRun, code: Code) -> bool:
    if run.timeouts or run.crashes or run.is_slow_and_wrong or run.problem.traits.is_program:
        return False
    if isinstance(run.session, LocalSession):  # a notebook's kernel may have no way to end a loop
        return not any(isinstance(node, ast.While) for node in code.nodes)
    return True


def _call(seen: Observation, with_signature: bool) -> Call:
    """Turn an observation into the `Call` that the hint rules read."""
    call = Call(
        judge=seen.case.judge,
        trial=seen.trial,
        reply=seen.reply,
        verdict=seen.verdict,
        is_public=seen.case.public,
        is_property=seen.case.is_property,
        must_raise=seen.trial.must_raise,
        mistakes=seen.trial.mistakes,
    )
    if call.failed and with_signature:  # a sampler's signature is slow to compute
        call.signature = seen.failure_signature
    return call


@dataclass
class _SessionRerunner:
    """Runs edited code in the session in which the problem was graded."""

    failed: ProblemRun
    inputs: dict[Call, PlannedTrial]
    budget: int
    editor: Editor

    def cost(self, call: Call) -> int:
        requests = self.inputs[call].requests(self.failed.problem)
        cost = 1 + len(requests[0].message) // _BYTES_A_CALL
        if call.judge.by_chance:  # a small input may ask for many draws
            counts = [value for value in call.trial.arguments.values() if type(value) is int]
            cost += abs(math.prod(counts)) // _DRAWS_A_CALL
        return cost * len(requests) * call.judge.calls

    def run(self, sources: Sequence[str], call: Call) -> list[list[Reply]]:
        """Make the call with each edited source, charge the budget, and return the replies of each source.

        If an edit times out or crashes, or the time for edits is up, return an empty list and use up the whole budget.
        """
        problem, trial = self.failed.problem, self.inputs[call]
        self.budget -= len(sources) * self.cost(call)
        requests = [request for source in sources for request in trial.requests(problem, edited=source)]
        session, replies = self.failed.session, list[Reply]()
        while len(replies) < len(requests):
            before = session.cpu_time()
            replies += session.call(requests[len(replies) :], _SECONDS, pause_after=_SECONDS)
            self.editor.seconds_left -= max(session.cpu_time() - before, 0)
            if self.editor.seconds_left < 0 or any(
                reply.failure and not reply.exception for reply in replies
            ):
                self.budget = -CALLS_A_SUBMISSION  # after a time-out or a crash, nothing more is tried
                return []
        size = len(trial.runs)
        return [replies[start : start + size] for start in range(0, len(replies), size)]
