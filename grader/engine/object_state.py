"""Judges what a call did to its objects, beyond its result, and decides between the two ways to build them.

The first call gets copies of the reference's objects, and their attributes are compared afterwards. That isolates
the method, but says little of a student who keeps the state in another way. So where it fails, or where the student's
object keeps more, a second call gets objects that the student's own methods built, and probes look at them.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from grader.core import wire
from grader.engine.plan import CaseInput, StateCheck
from grader.judge.base import wrong
from grader.judge.close import Close
from grader.judge.compare import Tolerance, matches
from grader.sandbox.guest.attributes import Layout
from grader.sandbox.guest.objects import BEFORE
from grader.sandbox.guest.probes import Probe

if TYPE_CHECKING:
    from grader.engine.problem_run import Observation

_MAX_TIME_FACTOR = 6  # for the replay and the probes, on top of the call
_OWN_LAYOUTS = (Layout.GUESSED, Layout.OTHER)  # a failure on a copied object says little of these
_MISSING = wire.Opaque("a missing attribute")


def judge_objects(first: "Observation", run: Callable[[CaseInput], "Observation"] | None) -> "Observation":
    """Return the observation that counts for a trial with a `state`. `run` makes and judges a second call."""
    check = first.trial.state
    assert check
    judge, layout = _StateJudge(check), first.reply.layout
    replayed_trial = _replayed(first.trial, check) if run and check["replay"] else None
    attributes = judge.renamed(first.reply.state)
    first = judge.with_state(first, check["attributes"], attributes)
    is_proof = not first.verdict.failure_kind and check["is_complete"]
    may_hide_a_fault = check["before"] and (layout >= Layout.MORE or check["has_cache"])
    if not (run and replayed_trial) or (is_proof and not may_hide_a_fault):
        return first
    second = run(replayed_trial)
    state = second.reply.state
    is_constructor = any("is_new" in recipe for recipe in first.trial.options.get("objects", {}).values())
    wrong_before = judge.wrong_before(state)
    second = judge.with_state(
        second, judge.due_after(wrong_before, layout, attributes, is_constructor), state
    )
    if not second.verdict.failure_kind:
        return second
    is_to_blame = bool(check["before"]) and not wrong_before and judge.was_seen_to_work(second)
    if is_proof:  # and if the object was wrong before the call, that is another method's fault
        return second if is_to_blame else first
    return _clearer_failure(first, second, is_to_blame or layout in _OWN_LAYOUTS)


def _replayed(trial: CaseInput, check: StateCheck) -> CaseInput:
    """Return the trial with its objects built from their history. It shares the record of the known mistakes."""
    assert check["replay"]
    time_factor = trial.time_factor * min(2 + len(check["replay"]["probes"]), _MAX_TIME_FACTOR)
    return replace(trial, options=trial.options | {"inspection": check["replay"]}, time_factor=time_factor)


def _clearer_failure(first: "Observation", second: "Observation", trusts_second: bool) -> "Observation":
    """Choose between two calls of which neither proves the answer right."""
    if not first.verdict.failure_kind or second.verdict.failure_kind == "modified":
        return second
    if first.verdict.failure_kind == "modified" or first.cause == second.cause:
        return first
    keeps_more = first.reply.layout == Layout.MORE and not second.reply.failure
    return second if trusts_second or keeps_more else first


@dataclass
class _StateJudge:
    check: StateCheck

    def _matches(self, got: Any, expected: Any) -> bool:
        rtol, atol = self.check["tolerance"]
        return matches(got, expected, Tolerance(rtol, atol, nan_matches=True))

    def renamed(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return the state with the attributes that a constructor named otherwise under the expected labels."""
        expected = self.check["attributes"]
        state, spare = dict(state), [label for label in state if label not in expected]
        for is_alike in (self._matches, lambda own, value: type(own) is type(value)):
            for label in [label for label in expected if label not in state]:
                if alike := [own for own in spare if is_alike(state[own], expected[label])]:
                    state[label] = state[alike[0]]
                    spare.remove(alike[0])
        return state

    def wrong_before(self, state: dict[str, Any]) -> set[str]:
        """Return the probes that showed something wrong before the call, which the call cannot have caused."""
        found, repeated = set(), {probe["label"] for probe in self._probes if probe["times"] > 1}
        for label, expected in self.check["before"].items():
            got = state.get(BEFORE + label, _MISSING)
            if type(got) is list and type(expected) is list and label in repeated:
                got = got[: len(expected)]
            if not self._matches(got, expected):
                found.add(label)
        return found

    @property
    def _probes(self) -> list[Probe]:
        return self.check["replay"]["probes"] if self.check["replay"] else []

    def due_after(
        self, wrong_before: set[str], layout: int, attributes: dict[str, Any], is_constructor: bool
    ) -> dict[str, Any]:
        """Return what the probes must show.

        Where only probes can judge the object, faulty ones are left out, as long as another shows the change.
        """
        before, after = self.check["before"], self.check["after"]
        if is_constructor and not any(self._is_wrong(label, attributes) for label in self.check["indirect"]):
            # Without cause, a constructor is not judged through methods that change the object.
            # Their own cases use this constructor, so a fault in either is charged there.
            changing = {probe["label"] for probe in self._probes if probe["then"]}
            return {label: value for label, value in after.items() if label not in changing} or after
        working = {label: value for label, value in after.items() if label not in wrong_before}
        shows_change = any(
            label in before and not self._matches(before[label], after[label]) for label in working
        )
        return working if layout in _OWN_LAYOUTS and (shows_change or self.check["is_query"]) else after

    def _is_wrong(self, label: str, attributes: dict[str, Any]) -> bool:
        return label in attributes and not self._matches(attributes[label], self.check["attributes"][label])

    def was_seen_to_work(self, failure: "Observation") -> bool:
        """Tell whether a failure is in the call's own result, or in a probe that was also tried before the call."""
        if failure.trial.state:
            return failure.reply.failure in (None, "error")
        return any(label in self.check["before"] for label in failure.trial.parts)

    def with_state(
        self, seen: "Observation", expected: dict[str, Any], state: dict[str, Any]
    ) -> "Observation":
        """Return an observation of the parts of the state that are wrong, if the call's result is right."""
        labels = [
            label for label in expected if not self._matches(state.get(label, _MISSING), expected[label])
        ]
        if not labels or seen.verdict.failure_kind not in (None, "modified"):
            return seen
        got, due = (
            _as_result([values.get(label, _MISSING) for label in labels]) for values in (state, expected)
        )
        case = copy.copy(seen.case)
        case.judge = Close(*self.check["tolerance"])
        options = {key: value for key, value in seen.trial.options.items() if key not in ("catch", "prints")}
        trial = replace(
            seen.trial, expected=due, parts=labels, options=options | {"shown": labels}, state=None
        )
        verdict = case.judge.compare(got, trial)
        if self.check["is_query"]:
            verdict = wrong("modified", f"The result is right, but it changed the object: {verdict.message}")
        else:
            when = (
                "It raises the right exception, but after that"
                if seen.trial.must_raise
                else "After the call,"
            )
            verdict = replace(verdict, failure_kind="close", message=f"{when} {verdict.message}")
        return replace(seen, case=case, trial=trial, reply=replace(seen.reply, value=got), verdict=verdict)


def _as_result(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)
