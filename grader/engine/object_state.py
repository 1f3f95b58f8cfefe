"""Judges what a call did to its objects, beyond its result, and decides between the two ways to build them.

The first call gets copies of the reference's objects, and their attributes are compared afterwards. That isolates
the method, but says little of a student who keeps the state in another way. So where it fails, or where the student's
object keeps more, a second call gets objects that the student's own methods built, and probes look at them.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from grader.core import wire
from grader.engine.plan import PlannedTrial, StateCheck
from grader.judge.base import Verdict, wrong
from grader.judge.close import Close
from grader.judge.compare import Tolerance, matches
from grader.sandbox.guest.attributes import Layout
from grader.sandbox.guest.objects import BEFORE, MISSING, Inspection, error_value
from grader.sandbox.guest.recipes import State

if TYPE_CHECKING:
    from grader.engine.problem_run import Observation

_MAX_TIME_FACTOR = 6  # for the replay and the probes, on top of the call
_ERRORS_WHEN_EMPTY = [
    error_value(name) for name in ("ZeroDivisionError", "ValueError", "IndexError", "StatisticsError")
]
_WRONG_STATE = (
    "wrong_state",
    "After the call, the object does not hold what it should. Check every attribute that must be set or changed.",
)


def judge_objects(
    seen: "Observation", run: Callable[[PlannedTrial], "Observation"] | None, faulty_members: set[str]
) -> "Observation":
    """Return the observation that counts for a trial with a `state`.

    `run` makes and judges a second call. What the `faulty_members` show there cannot undo a right first call.
    """
    assert seen.trial.state
    check = seen.trial.state
    if check["is_query"] and faulty_members:
        check = _without_probes_of(faulty_members, check)
    judge, replay = _StateJudge(seen, check, faulty_members), check["replay"]
    if run is None or replay is None or not judge.needs_second_call():
        return judge.first
    return judge.decide(run(_replayed(seen.trial, replay)))


def _without_probes_of(members: set[str], check: StateCheck) -> StateCheck:
    """Return a check that never calls these members, since a faulty one may damage the object that it looks at."""
    if not (replay := check["replay"]):
        return check
    dropped = {probe["label"] for probe in replay["probes"] if probe["call"]["member"] in members}
    kept = [probe for probe in replay["probes"] if probe["label"] not in dropped]
    before = {label: value for label, value in check["before"].items() if label not in dropped}
    after = {label: value for label, value in check["after"].items() if label not in dropped}
    return check | {"replay": replay | {"probes": kept}, "before": before, "after": after}


def _replayed(trial: PlannedTrial, replay: Inspection) -> PlannedTrial:
    """Return the trial with its objects built from their history. It shares the record of the known mistakes."""
    time_factor = trial.time_factor * min(2 + len(replay["probes"]), _MAX_TIME_FACTOR)
    return replace(trial, options=trial.options | {"inspection": replay}, time_factor=time_factor)


class _StateJudge:
    """Judges the objects of one trial."""

    def __init__(self, seen: "Observation", check: StateCheck, faulty_members: set[str]) -> None:
        self._faulty_members = faulty_members
        self._check, self._layout = check, seen.reply.layout
        self._probes = {probe["label"]: probe for probe in (check["replay"] or {}).get("probes", [])}
        self._recipes = seen.trial.options.get("objects", {})
        self._member = seen.trial.options.get("inspection", {}).get("member")
        self._is_constructor = any("is_new" in recipe for recipe in self._recipes.values())
        self._attributes = self._under_expected_labels(seen.reply.state)
        self.first = self._with_state(seen, check["attributes"], self._attributes)
        self._is_proof = not self.first.verdict.failure_kind and check["is_complete"]
        # Where the student keeps the state in another way, a failure on a copied object says little.
        self._has_own_layout = self._layout in (Layout.GUESSED, Layout.OTHER)

    def needs_second_call(self) -> bool:
        """Tell whether the first call failed, or could have left something of the student's own out of date."""
        keeps_more = self._layout >= Layout.MORE or self._check["has_cache"]
        return not self._is_proof or (keeps_more and bool(self._check["before"]))

    def decide(self, seen: "Observation") -> "Observation":
        """Return the observation that counts, given that of the second call."""
        state = seen.reply.state
        seen.reply.layout = self._layout  # the second call cannot tell, if its object could not be built
        wrong_before = {label for label in self._check["before"] if self._was_wrong_before(label, state)}
        second = self._with_state(seen, self._required_probes(wrong_before, state), state)
        if not second.verdict.failure_kind:
            return second
        # If the object was wrong before the call already, that is the fault of another method.
        is_to_blame = not wrong_before and self._worked_before(second)
        if self._is_proof:
            return second if is_to_blame else self.first
        return second if self._explains_better(second, is_to_blame) else self.first

    def _explains_better(self, second: "Observation", is_to_blame: bool) -> bool:
        """Tell whether to report the second call, where neither proves the answer right."""
        first = self.first
        if not first.verdict.failure_kind or second.verdict.failure_kind == "modified":
            return True
        if first.verdict.failure_kind == "modified" or first.cause == second.cause:
            return False
        return (
            is_to_blame or self._has_own_layout or (self._layout == Layout.MORE and not second.reply.failure)
        )

    def _matches(self, got: object, expected: object) -> bool:
        rtol, atol = self._check["tolerance"]
        return matches(got, expected, Tolerance(rtol, atol, nan_matches=True))

    def _under_expected_labels(self, state: State) -> State:
        """Pair the attributes that a constructor named otherwise with the missing ones: by value, then by type."""
        expected = self._check["attributes"]
        state, spare = dict(state), [label for label in state if label not in expected]
        for is_alike in (self._matches, lambda own, value: type(own) is type(value)):
            for label in expected:
                alike = [own for own in spare if is_alike(state[own], expected[label])]
                if alike and label not in state:
                    state[label] = state[alike[0]]
                    spare.remove(alike[0])
        return state

    def _was_wrong_before(self, label: str, state: State) -> bool:
        """Return whether this probe already differed from the reference's before the call was made."""
        got, expected = state.get(BEFORE + label, MISSING), self._check["before"][label]
        if self._probes[label]["times"] > 1 and isinstance(got, list) and isinstance(expected, list):
            got = got[: len(expected)]  # there may have been fewer items to take out
        return not self._matches(got, expected)

    def _worked_before(self, failure: "Observation") -> bool:
        """Tell whether a failure is in the call's own result, or in a probe that was also tried before the call."""
        before = self._check["before"]
        if failure.trial.state:  # `_with_state` has not replaced the trial
            return bool(before) and failure.reply.failure in (None, "error")
        return any(label in before for label in failure.trial.parts)

    def _required_probes(self, wrong_before: set[str], state: State) -> State:
        """Return what the probes must show after the second call. Those that show another's fault are left out."""
        after = self._check["after"]
        left_out: set[str] = set()
        if self._is_constructor:
            left_out = self._probes_through_procedures()
        elif self._has_own_layout:
            left_out = self._probes_of_faulty_members(wrong_before)
        if self._check["is_query"]:  # It is not meant to change the object, so it cannot put that right.
            left_out = left_out | wrong_before
        if self._is_proof:
            left_out = left_out | self._probes_of(self._faulty_members)
        lacks_attributes = self._check["attributes"].keys() - self._attributes.keys()
        if lacks_attributes or (self._has_own_layout and not self._is_constructor):
            left_out = left_out | {
                label for label in after if _is_unspecified(state.get(label), after[label])
            }
        required = {label: value for label, value in after.items() if label not in left_out}
        for label in required.keys() & wrong_before & self._probes_of(self._faulty_members):
            # A faulty `pop` that takes nothing out still shows the top item, again and again.
            if self._repeats_first_item(label, state):
                required[label] = [after[label][0]] * len(after[label])
        return required

    def _repeats_first_item(self, label: str, state: State) -> bool:
        """Tell whether, before the call, a repeated probe gave the right first item each time."""
        got, expected = state.get(BEFORE + label), self._check["before"][label]
        times = self._probes[label]["times"]
        return times > 1 and not self._probes[label]["then"] and self._matches(got, [expected[0]] * times)

    def _probes_through_procedures(self) -> set[str]:
        """Return the probes that use a method which changes the object, unless a constructor gave cause for them.

        The cases of those methods use the student's constructor, so a fault in either is charged there.
        """
        for label in self._check["indirect"]:
            if label in self._attributes and not self._matches(
                self._attributes[label], self._check["attributes"][label]
            ):
                return set()
        return {label for label, probe in self._probes.items() if probe["then"]}

    def _probes_of_faulty_members(self, wrong_before: set[str]) -> set[str]:
        """Return the probes of the members that were wrong before the call, if the rest still show what it changes."""
        faulty = {self._probes[label]["call"]["member"] for label in wrong_before}
        if len(faulty) > 1 and self._helped_to_build():  # more likely, this method built the object wrongly
            return set()
        left_out = self._probes_of(faulty | self._faulty_members)
        working = self._check["after"].keys() - left_out
        return left_out if self._check["is_query"] or any(map(self._shows_the_change, working)) else set()

    def _probes_of(self, members: set[str]) -> set[str]:
        return {label for label, probe in self._probes.items() if probe["call"]["member"] in members}

    def _shows_the_change(self, label: str) -> bool:
        """Return whether the probe can show the call's effect: its value changes, or it looks at the call's result."""
        before, after = self._check["before"], self._check["after"]
        if label in before:
            return not self._matches(before[label], after[label])
        return label in self._probes and self._probes[label]["subject"][0] == ""  # it looks at a new object

    def _helped_to_build(self) -> bool:
        histories = [recipe.get("history", []) for recipe in self._recipes.values()]
        return any(call["member"] == self._member for history in histories for call in history)

    def _with_state(self, seen: "Observation", expected: State, state: State) -> "Observation":
        """Return an observation of the parts of the state that are wrong.

        Return `seen` itself if none is, or if the call's result is already wrong.
        """
        labels = [
            label for label in expected if not self._matches(state.get(label, MISSING), expected[label])
        ]
        if not labels or seen.verdict.failure_kind not in (None, "modified"):
            return seen
        case = copy.copy(seen.case)
        case.judge = Close(*self._check["tolerance"])
        options = seen.trial.options | {"shown": labels}
        options.pop("catch", None)
        options.pop("prints", None)
        trial = replace(
            seen.trial, expected=_as_result(expected, labels), parts=labels, options=options, state=None
        )
        reply = replace(seen.reply, value=_as_result(state, labels))
        verdict = self._verdict(case.judge.compare(reply.value, trial).message, seen.trial.must_raise)
        return replace(seen, case=case, trial=trial, reply=reply, verdict=verdict)

    def _verdict(self, difference: str, has_raised: bool) -> Verdict:
        """Return the verdict on a wrong state: "modified" if the call should change nothing, else a wrong value."""
        if self._check["is_query"]:
            return wrong("modified", f"The result is right, but it changed the object: {difference}")
        start = "It raises the right exception, but after that" if has_raised else "After the call,"
        return Verdict("close", f"{start} {difference}", math.inf, hint=_WRONG_STATE)


def _is_unspecified(got: object, expected: object) -> bool:
    """Tell whether a probe has met a case that the reference handles by accident, such as the mean of nothing."""
    if not (isinstance(expected, float) and expected == 0):
        return False
    if isinstance(got, wire.Opaque):
        return got in _ERRORS_WHEN_EMPTY
    return got is None or (isinstance(got, float) and math.isnan(got))


def _as_result(state: State, labels: list[str]) -> object:
    """Return the state's values for these labels as a tuple, or the value alone if there is one label."""
    values = tuple(state.get(label, MISSING) for label in labels)
    return values[0] if len(values) == 1 else values
