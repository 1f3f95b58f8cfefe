"""Proves what is wrong with an answer, by finding one small edit of its code that puts it right.

Edited code runs after every graded call, and bears on no grade.
"""

import ast
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from grader.engine.mistakes import is_telling
from grader.engine.problem_run import Observation, ProblemRun
from grader.hints.edits import Edit, propose
from grader.hints.patterns import Code
from grader.sandbox.host.calls import Reply
from grader.sandbox.host.session import LocalSession

# Work is counted in calls on a small input, and not in seconds, so that the same code gets the same hint.
CALLS_A_PROBLEM = 70
CALLS_A_SUBMISSION = 130
_BYTES_A_CALL = 50_000
_NODES_A_CALL = 300  # of code to compile
_DRAWS_A_CALL = 100
_CONFIRMING = 30  # calls that are kept back for an edit that passes its first input
_BATCH = 10
_SECONDS = 0.25  # for a call, since an edit may make a loop endless
_ENOUGH_ROUND_ANSWERS = 5
_ENOUGH_SMALL_INPUTS = 3
_KEEPS_STATE = (
    "mutable_default",
    "A default argument is made once, so a list, a dict or an array there keeps what earlier calls put in it.",
)


@dataclass
class Editor:
    """Serves one submission."""

    calls_left: int = CALLS_A_SUBMISSION
    faulty: set[str] = field(default_factory=set)  # the problems that have failed so far

    def mend(self, attempt: ProblemRun, code: Code, seen: list[Observation]) -> Edit | None:
        judged = [o for o in seen if not (o.case.is_property or o.trial.must_raise)]
        if (
            attempt.timeouts
            or attempt.crashes
            or not (code.answer and any(o.verdict.failure_kind for o in judged))
        ):
            return None
        if isinstance(attempt.session, LocalSession):  # a notebook's kernel may have no way to end a loop
            if any(isinstance(node, ast.While) for node in code.nodes):
                return None
        elif not attempt.session.stand_ins and code.names & (self.faulty - {code.name}):
            return None  # the fault is more likely in what it calls
        search = _Search(attempt, code, judged, allowed := min(self.calls_left, CALLS_A_PROBLEM))
        found = search.find()
        self.calls_left -= allowed - search.calls_left
        return found


class _Search:
    def __init__(self, attempt: ProblemRun, code: Code, judged: list[Observation], calls: int) -> None:
        self.attempt, self.code, self.calls_left = attempt, code, calls
        self.costs = {id(seen): self._cost(seen) for seen in judged}
        self.judged = sorted(judged, key=lambda seen: (self.costs[id(seen)], not _tells(seen)))
        self.first = next(seen for seen in self.judged if seen.verdict.failure_kind)

    def find(self) -> Edit | None:
        code, cost = self.code, self.costs[id(self.first)] + len(self.code.nodes) // _NODES_A_CALL
        if self.calls_left < _CONFIRMING + 2 * cost:
            return None
        # Unless the code fails here too as it stands, an edit that passes shows nothing.
        (control,) = self._call([code.text.decode()], self.first) or [[Reply(failure="error")]]
        if _is_right(control, self.first):
            return Edit(_KEEPS_STATE, line, "") if (line := code.mutable_default()) else None
        if control[0].exception != self.first.reply.exception:
            return None
        edits = propose(code, self.first.trial.arguments)
        while batch := list(islice(edits, max(min(_BATCH, (self.calls_left - _CONFIRMING) // cost), 0))):
            for edit, replies in zip(batch, self._call([edit.source for edit in batch], self.first)):
                if _is_right(replies, self.first) and (effect := self._effect(edit)):
                    name, text = edit.hint
                    edit.hint = name, f"{text} With one change at the line shown, your code gets {effect}."
                    return edit
        return None

    def _effect(self, edit: Edit) -> str | None:
        """It must break nothing. Where a second fault remains, it must put several unround answers right."""
        right, mended, wrong = [self.first], [self.first], 0
        for seen in self.judged:
            if seen is self.first or self.costs[id(seen)] > self.calls_left:
                continue
            replies = self._call([edit.source], seen)
            if replies and _is_right(replies[0], seen):
                right.append(seen)
                mended += [seen] if seen.verdict.failure_kind else []
            elif not seen.verdict.failure_kind or (wrong := wrong + 1) > len(mended):
                return None
        if (
            edit.loose
            and all(seen.case.public for seen in self.judged)
            and len(mended) < _ENOUGH_SMALL_INPUTS
        ):
            return None
        if len(right) == len(self.judged):
            enough = any(map(_tells, right)) or len(right) >= _ENOUGH_ROUND_ANSWERS
            whole = len(self.attempt.failures) == len(mended)  # properties are not run again
            return ("all of these cases right" if whole else "more inputs right") if enough else None
        return "more inputs right" if sum(map(_tells, mended)) >= 1 + bool(wrong) else None

    def _call(self, sources: list[str], seen: Observation) -> list[list[Reply]]:
        """Each version's replies to one input. After a time-out or a crash, nothing more is tried."""
        problem, trial = self.attempt.problem, seen.trial
        self.calls_left -= len(sources) * self.costs[id(seen)]
        if seen is self.first:  # each version is compiled once
            self.calls_left -= len(sources) * (len(self.code.nodes) // _NODES_A_CALL)
        runs = trial.runs
        requests = [request for source in sources for request in trial.requests(problem, edited=source)]
        replies: list[Reply] = []
        while len(replies) < len(requests):
            replies += self.attempt.session.call(requests[len(replies) :], _SECONDS)
            if any(reply.failure and not reply.exception for reply in replies):
                self.calls_left = -CALLS_A_SUBMISSION
                return []
        return [replies[start : start + len(runs)] for start in range(0, len(replies), len(runs))]

    def _cost(self, seen: Observation) -> int:
        requests = seen.trial.requests(self.attempt.problem)
        cost = 1 + len(requests[0].message) // _BYTES_A_CALL
        if seen.case.judge.by_chance:  # a small input may ask for many draws
            counts = [value for value in seen.trial.arguments.values() if type(value) is int]
            cost += int(np.prod(counts, dtype=float)) // _DRAWS_A_CALL
        return cost * len(requests)


def _is_right(replies: list[Reply], seen: Observation) -> bool:
    if any(reply.failure or (reply.modified and not seen.reply.modified) for reply in replies):
        return False
    judge, values = seen.case.judge, [reply.value for reply in replies]
    try:
        return not judge.compare(
            values if judge.by_chance else seen.trial.in_order(values[0]), seen.trial
        ).failure_kind
    except Exception:  # an author's judge may not foresee what a wrong edit returns, and no grade rests on it
        return False


def _tells(seen: Observation) -> bool:
    return is_telling(seen.trial.expected, seen)
