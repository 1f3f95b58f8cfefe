"""Finds a fault by making one small edit to the student's code, and running the edited code.

An edit is only a guess. Its hint is given once the edited code has been run and found right.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from grader.core.values import bare_each
from grader.hints.code import Code
from grader.hints.declared import is_telling
from grader.hints.edits import arithmetic, arrays, loops, python, variables
from grader.hints.edits.edit import Edit
from grader.hints.evidence import Call, Evidence, Hint, Rerunner
from grader.hints.mutations import WRONG_CONDITION
from grader.judge.base import Arguments
from grader.sandbox.host.calls import Reply


def propose(code: Code, arguments: Arguments) -> Iterator[Edit]:
    """Yield the edits to try. Only so many are run, so faults with few possible places come first.

    `arguments` are those of one input, and show which parameters are of the same kind.
    """
    works_with_sizes = "range" in code.names and int in map(type, arguments.values())
    # Code may be nested too deeply to print, and before Python 3.12 the places in an f-string are not exact.
    with contextlib.suppress(RecursionError, ValueError, IndexError):
        yield from loops.misplaced_statements(code)
        yield from loops.wrong_statements(code)
        yield from python.misused_calls(code)
        yield from arithmetic.rare_operators_and_calls(code)
        yield from arrays.products(code)
        yield from arrays.axes(code)
        yield from arithmetic.brackets(code)
        yield from loops.bounds(code)
        yield from python.missing_steps(code, arguments)
        guesses = [
            variables.misplaced_values(code, bare_each(arguments)),
            arithmetic.common_operators(code),
            python.control_flow(code),
        ]
        for edits in guesses:
            for edit in _without_blame_in_conditions(code, edits):
                yield replace(edit, fits_by_chance=works_with_sizes)


def _without_blame_in_conditions(code: Code, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Word each edit inside a condition as a fact about that condition.

    Almost any change to a condition can switch a faulty branch off. That shows that the condition is wrong, but
    not that the name or the operator that was changed is.
    """
    for edit in edits:
        yield replace(edit, hint=WRONG_CONDITION) if code.is_in_condition(edit.offset) else edit


Proposals = Callable[[Arguments], Iterator[Edit]]  # gives the edits to try, from one input's arguments

_NODES_A_CALL = 300  # compiling this much code costs as much as one call
_KEPT_FOR_CONFIRMING = 30  # calls that are kept back for an edit that passes its first input
_BATCH = 10
_ENOUGH_ROUND_ANSWERS = 8
_ENOUGH_SMALL_INPUTS = 3
_MUTABLE_DEFAULT = Hint(
    "mutable_default",
    "Its result depends on earlier calls. A default argument is made only once, so a list, a dict or an array "
    "there keeps whatever earlier calls put in it.",
)


def harmful_epsilon(evidence: Evidence) -> Hint | None:
    """Blame the code's small constants, if making them far smaller fixes failed inputs and breaks no other input."""
    if not evidence.code.small_constants or evidence.first_failure_raised:
        return None
    return _search(evidence, lambda arguments: arithmetic.smaller_epsilons(evidence.code))


def edit_that_fixes_it(evidence: Evidence) -> Hint | None:
    """Give the hint of the first edit that fixes failed inputs and breaks no other input."""
    return _search(evidence, lambda arguments: propose(evidence.code, arguments))


def _search(evidence: Evidence, proposals: Proposals) -> Hint | None:
    """Run the proposed edits, if that is allowed and could find the fault."""
    calls = [call for call in evidence.calls if not (call.is_property or call.must_raise)]
    rerunner, code = evidence.rerunner, evidence.code
    if rerunner is None or rerunner.budget <= _KEPT_FOR_CONFIRMING or not any(call.failed for call in calls):
        return None
    if code.answer is None or code.is_placeholder:  # there is no work to correct
        return None
    if evidence.faulty & code.names:  # it calls another failed problem, and the fault is more likely there
        return None
    return _Search(evidence, rerunner, calls).find(proposals)


class _Search:
    """Tries each edit on the cheapest failed input, and an edit that passes there on all the other inputs."""

    def __init__(self, evidence: Evidence, rerunner: Rerunner, calls: list[Call]) -> None:
        self.evidence, self.code, self.rerunner = evidence, evidence.code, rerunner
        self.calls = sorted(calls, key=lambda call: (rerunner.cost(call), not _has_telling_answer(call)))
        self.first = next(call for call in self.calls if call.failed)
        self.has_only_small_inputs = all(call.is_public for call in calls)
        self.compile_cost = len(self.code.nodes) // _NODES_A_CALL
        self.cost = rerunner.cost(self.first) + self.compile_cost  # of trying one edit

    def find(self, proposals: Proposals) -> Hint | None:
        """Return the hint of the first edit that fixes the code, or None.

        The unedited code is run first. If it now passes, only a mutable default argument can be blamed.
        """
        if self.rerunner.budget < _KEPT_FOR_CONFIRMING + 2 * self.cost:
            return None
        # An edit that passes shows nothing, unless the unedited code fails in the same way when it is run so.
        controls = self._try_on_first([self.code.text.decode()])
        if not controls:
            return None
        if _is_right(controls[0], self.first):
            line = self.code.mutable_default()
            return _MUTABLE_DEFAULT._replace(place=self.code.place(line)) if line else None
        if controls[0][0].exception != self.first.reply.exception:
            return None
        return self._try_edits(proposals(self.first.trial.arguments))

    def _try_edits(self, edits: Iterator[Edit]) -> Hint | None:
        """Try the edits in batches while the budget lasts. Return the hint of the first that is confirmed, or None."""
        while batch := list(islice(edits, self._batch_size())):
            for edit, replies in zip(batch, self._try_on_first([edit.source for edit in batch])):
                if _is_right(replies, self.first) and (effect := self._effect(edit)):
                    text = (
                        f"{edit.hint.text} With one change to the marked line, your code gets {effect} right."
                    )
                    return Hint(edit.hint.name, text, self.code.place(edit.line))
        return None

    def _batch_size(self) -> int:
        affordable = (self.rerunner.budget - _KEPT_FOR_CONFIRMING) // self.cost
        return max(min(_BATCH, affordable), 0)

    def _try_on_first(self, sources: list[str]) -> list[list[Reply]]:
        self.rerunner.budget -= len(sources) * self.compile_cost
        return self.rerunner.run(sources, self.first)

    def _effect(self, edit: Edit) -> str | None:
        """Return words for what the edit gets right, or None if that could be chance or if it breaks an input."""
        outcome = self._try_on_the_rest(edit)
        if outcome is None:
            return None
        right, still_wrong = outcome
        fixed = [call for call in right if call.failed]
        if edit.fits_by_chance and self.has_only_small_inputs and len(fixed) < _ENOUGH_SMALL_INPUTS:
            return None
        if edit.fits_by_chance and still_wrong:
            return None
        if len(right) < len(self.calls):
            # If a second fault remains, the edit must fix at least two unround answers.
            needed = 2 if still_wrong else 1
            return "more inputs" if sum(map(_has_telling_answer, fixed)) >= needed else None
        return self._effect_of_passing_all(fixed)

    def _effect_of_passing_all(self, fixed: list[Call]) -> str | None:
        """Say what an edit that passes every call has fixed. Return None if so few round answers could be chance."""
        if len(self.calls) < _ENOUGH_ROUND_ANSWERS and not any(map(_has_telling_answer, self.calls)):
            return None
        # Properties are not run again, so it is not known whether those that failed would pass.
        return "all of these cases" if len(fixed) == len(self.evidence.failures) else "more inputs"

    def _try_on_the_rest(self, edit: Edit) -> tuple[list[Call], int] | None:
        """Run the edit on the other calls that the budget allows. Return those that it gets right, and how many
        still fail.

        Return None once it breaks a passing call, or has failed more calls than it has fixed.
        """
        right, still_wrong = [self.first], 0
        for call in self.calls:
            if call is self.first or self.rerunner.cost(call) > self.rerunner.budget:
                continue
            replies = self.rerunner.run([edit.source], call)
            if replies and _is_right(replies[0], call):
                right.append(call)
                continue
            still_wrong += 1
            if not call.failed or still_wrong > sum(other.failed for other in right):
                return None
        return right, still_wrong


def _is_right(replies: list[Reply], call: Call) -> bool:
    """Return whether the call's judge accepts these replies of edited code."""
    if any(reply.failure or (reply.modified and not call.reply.modified) for reply in replies):
        return False
    values = [reply.value for reply in replies]
    try:
        got = values if call.judge.by_chance else call.trial.in_order(values[0])
        return not call.judge.compare(got, call.trial).failure_kind
    except Exception:
        # An author's judge may not foresee what a wrong edit returns, and the next edit may work.
        return False


def _has_telling_answer(call: Call) -> bool:
    return is_telling(call.trial.expected, call)
