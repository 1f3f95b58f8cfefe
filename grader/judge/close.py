"""Defines the judges that compare an answer with the reference's answer."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from grader.core.values import Adapter, adapted_in
from grader.judge.base import Judge, Tolerance, Trial, Verdict, wrong
from grader.judge.compare import as_array, as_items, compare, matches
from grader.judge.pairing import pair_items
from grader.judge.preview import number, preview

RTOL, ATOL = 1e-6, 1e-9
# The default tolerances for bfloat16, float16 and float32, each under the least machine epsilon that it is for.
# Each leaves room for sums that are taken in another order.
_LOW_PRECISION = {5e-3: Tolerance(5e-2, 1e-2), 5e-4: Tolerance(1e-2, 1e-3), 1e-7: Tolerance(1e-4, 1e-5)}


class Close(Judge):
    """Accepts an answer in which each number is within `atol + rtol * |expected|`. Integers must be exact."""

    def __init__(self, rtol: float = RTOL, atol: float = ATOL) -> None:
        self.rtol, self.atol = rtol, atol

    def _tolerance(self) -> Tolerance:
        return Tolerance(self.rtol, self.atol)

    def attributes(self, trials: Sequence[Trial]) -> dict[str, Any]:
        """Return the attributes to store, with wider default tolerances if the reference is below double precision."""
        attributes = dict(vars(self))
        epsilon = max(_machine_epsilon(trial) for trial in trials)
        wider = next((tolerance for least, tolerance in _LOW_PRECISION.items() if epsilon >= least), None)
        if wider and self.rtol == RTOL:
            attributes["rtol"] = wider.rtol
        if wider and self.atol == ATOL:
            attributes["atol"] = wider.atol
        return attributes

    def align(self, got: object, expected: object) -> object:
        """Return the form of `got` that is nearest to `expected`, among the forms that mean the same."""
        return got

    def aligned(self, got: object, trial: Trial) -> object:
        """Do what `align` does, for a subclass that needs more of the trial than the expected value."""
        return self.align(trial.in_order(got), trial.expected)

    def compare(self, got: object, trial: Trial) -> Verdict:
        return compare(self.aligned(got, trial), trial.expected, self._tolerance(), trial.parts)

    def for_patterns(self, got: object, trial: Trial) -> tuple[object, Tolerance] | None:
        return self.aligned(got, trial), self._tolerance()

    def alike(self, trace: object, known: object) -> bool | None:
        return matches(self.align(trace, known), known, Tolerance(self.rtol, self.atol, nan_matches=True))


def _machine_epsilon(trial: Trial) -> float:
    """Return the machine epsilon of the result. A plain float shows none, so then the arguments decide."""
    of_arguments = max((value.rounding() for value in adapted_in(trial.arguments)), default=0.0)
    of_result = max(_epsilons(trial.expected), default=of_arguments)
    if of_result <= 1e-15:
        return of_result
    return max(of_result, of_arguments)  # a result in bfloat16 arrives as float32


def _epsilons(value: Any) -> Iterator[float]:
    """Yield the machine epsilon of each array of floats in the value."""
    if type(value) is np.ndarray and value.dtype.kind in "fc":
        yield float(np.finfo(value.dtype).eps)
    elif type(value) is dict:
        yield from _epsilons(list(value.values()))
    elif type(value) in (list, tuple):
        for item in value:
            yield from _epsilons(item)


class Part(Close):
    """Judges one named part of a tuple, for partial credit."""

    def __init__(self, name: str, rtol: float = RTOL, atol: float = ATOL) -> None:
        super().__init__(rtol, atol)
        self.name = name

    def compare(self, got: object, trial: Trial) -> Verdict:
        """Judge the named part, or the whole answer if that has the wrong number of parts.

        Raise ValueError if the reference returns no part of this name.
        """
        if self.name not in trial.returned_parts + trial.parts:
            names = ", ".join(trial.returned_parts or trial.parts)
            raise ValueError(f"the reference returns {names}, and no {self.name}")
        items = as_items(trial.in_order(got))
        if items is None or len(items) != len(trial.parts):
            return super().compare(got, trial)
        if self.name in trial.returned_parts:
            return self.compare(items[0], trial.about_returned())
        index = trial.parts.index(self.name)
        return compare(items[index], trial.expected[index], self._tolerance(), [self.name])


class Identity(Close):
    """Compares each term, and also says whether the student's own terms satisfy `equation`."""

    def __init__(self, equation: str, rtol: float = RTOL, atol: float = ATOL) -> None:
        super().__init__(rtol, atol)
        self.equation = equation

    def compare(self, got: object, trial: Trial) -> Verdict:
        verdict = super().compare(got, trial)
        if verdict.failure_kind and (remark := self.remark(got, trial)):
            verdict.message += f". {remark}"
        return verdict

    def remark(self, got: object, trial: Trial) -> str | None:
        """Return a sentence on whether the student's terms fit the equation; None unless each is one real number."""
        if trial.returned_parts and type(got) is tuple and got:
            return self.remark(got[0], trial.about_returned())
        terms = as_array(trial.in_order(got))
        if terms is None or terms.shape != (len(trial.parts),) or terms.dtype.kind == "c":
            return None
        named = dict(zip(trial.parts, terms.astype(float)))
        with np.errstate(all="ignore"):
            left, right = (float(eval(side, {"np": np}, named)) for side in self.equation.split("=="))
        equation = self.equation.replace("==", "=")
        if matches(left, right, self._tolerance()):
            return f"Your terms satisfy {equation}"
        return f"Your terms do not satisfy {equation}: the sides are {number(left)} and {number(right)}"


class UpToSign(Close):
    """Accepts the answer or its negative, as for an eigenvector.

    With `axis=0` each column may be negated alone. With `axis=1` each row may be.
    """

    def __init__(self, axis: int | None = None, rtol: float = RTOL, atol: float = ATOL) -> None:
        super().__init__(rtol, atol)
        self.axis = axis

    def align(self, got: object, expected: object) -> object:
        """Return `got` with the whole, or each column or row, negated where it points away from `expected`."""
        values, target = as_array(got), as_array(expected)
        if values is None or target is None:
            return got
        if values.shape != target.shape or values.ndim <= (self.axis or 0):
            return got
        with np.errstate(all="ignore"):
            points_away = np.sum(values * target, self.axis, keepdims=True).real < 0
            return values * np.where(points_away, -1, 1)


class AnyOrder(Close):
    """Accepts the items, or the rows, in any order.

    In `return means, variances` the parts keep their places, and parts of equal length are reordered together.
    """

    def aligned(self, got: object, trial: Trial) -> object:
        got, expected = trial.in_order(got), trial.expected
        if len(trial.parts) == 1 or isinstance(expected, Adapter):
            return self._reorder_items(got, expected)
        if trial.parts and type(expected) is tuple and any(map(as_items, expected)):
            return self._reorder_parts(got, expected)
        return self.align(got, expected)

    def align(self, got: object, expected: object) -> object:
        """Return `got` with its items, or the items of each of its parts, in the order of `expected`."""
        # With no names to go by, a tuple holds parts if one of its items is a list or an array.
        if type(expected) is tuple and any(type(item) is not tuple and as_items(item) for item in expected):
            return self._reorder_parts(got, expected)
        return self._reorder_items(got, expected)

    def _reorder_parts(self, got: object, expected: tuple[object, ...]) -> object:
        """Return a tuple's parts with their items in the expected order. Parts of equal length move together.

        A value with the wrong number of parts comes back as it is.
        """
        parts = as_items(got)
        if parts is None or len(parts) != len(expected):
            return got
        for index, right in enumerate(expected):
            if isinstance(right, Adapter):
                parts[index] = self._reorder_items(parts[index], right)
        for indices in _parts_by_length(parts, expected).values():
            order = pair_items(as_rows(parts, indices), as_rows(expected, indices), self._tolerance())
            reorder_together(parts, indices, order)
        return tuple(parts)

    def _reorder_items(self, got: object, expected: object) -> object:
        """Return the items or rows of `got` in the order of `expected`, or `got` itself if they cannot be paired."""
        if isinstance(expected, Adapter):
            return expected.aligned(got, self._tolerance().near)
        if type(expected) is dict and type(got) is dict:
            tables = [key for key in got if isinstance(expected.get(key), Adapter)]
            return got | {key: self._reorder_items(got[key], expected[key]) for key in tables}
        items, targets = _members(got), as_items(expected)
        if items is None or targets is None or len(items) != len(targets):
            return got
        return [items[position] for position in pair_items(items, targets, self._tolerance())]


def _parts_by_length(parts: Sequence[object], expected: tuple[object, ...]) -> dict[int, list[int]]:
    """Group the positions of the parts that are lists or arrays of the right length, by that length."""
    groups: dict[int, list[int]] = {}
    for index, (part, right) in enumerate(zip(parts, expected)):
        length = len(as_items(right) or [])
        if length and not isinstance(right, Adapter) and length == len(_members(part) or []):
            groups.setdefault(length, []).append(index)
    return groups


def as_rows(parts: Sequence[object], indices: list[int]) -> list[tuple[object, ...]]:
    """Turn the parts at these positions, which have equal lengths, into rows with one item of each part."""
    return list(zip(*(_members(parts[index]) or [] for index in indices)))


def reorder_together(parts: list[object], indices: list[int], order: list[int]) -> None:
    """Replace each of the parts at these positions by a list of its items in the given order."""
    for index in indices:
        items = _members(parts[index]) or []
        parts[index] = [items[position] for position in order]


def _members(value: object) -> list[object] | None:
    """Return the items of a set, a list or a tuple, or the rows of an array. Return None for anything else."""
    if type(value) is set:
        return list(value)
    return as_items(value)


class IsSet(Judge):
    """Accepts any value but None. A public case can check no more of a variable without revealing its value."""

    def expect(self, answer: object) -> object:
        return "any value"

    def compare(self, got: object, trial: Trial) -> Verdict:
        if got is None:
            return wrong("present", "It is None")
        return Verdict()


_RETURNS = (
    "should_raise",
    "For some inputs it must raise an exception, but it returns a value. The docstring says which inputs.",
)
_OTHER_EXCEPTION = (
    "other_exception",
    "It raises an exception where it should, but not the kind of exception that the docstring asks for.",
)


class Raises(Close):
    """Words the failure of an answer that did not raise the expected exception.

    Two such answers are alike if they return the same value, or raise the same other class of exception.
    """

    def compare(self, got: object, trial: Trial) -> Verdict:
        message = f"It returned {preview(got)} and should raise {trial.expected}"
        return Verdict("raises", message, math.inf, hint=_RETURNS)

    def another(self, text: str, trial: Trial) -> Verdict:
        """Return the verdict on an answer that raised another exception, whose text is given."""
        message = f"It should raise {trial.expected}, and raised {text}"
        return Verdict("raises", message, math.inf, hint=_OTHER_EXCEPTION)

    def shown(self, trial: Trial) -> str:
        return f"raises {trial.expected}"

    def for_patterns(self, got: object, trial: Trial) -> None:
        return None

    def trace(self, got: Any, trial: Trial, verdict: Verdict) -> object:
        if verdict.hint is _OTHER_EXCEPTION:
            return {"raised": got.description.partition(":")[0]}
        return got


_ENOUGH_DRAWS = 30
_STANDARD_ERRORS = 4
_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?")


class SameSpread(Close):
    """Compares two wrong answers to a property of variables.

    They are alike if they fail the same assertion, and have the same values or the same mean and spread.
    """

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        return {"failed": _NUMBER.sub("", verdict.message), "values": got}

    def alike(self, trace: Any, known: Any) -> bool | None:
        if type(known) is not dict:  # a plan of the first release stored only the values
            return super().alike(trace["values"], known)
        if trace["failed"] != known["failed"] or len(trace["values"]) != len(known["values"]):
            return False
        for yours, theirs in zip(trace["values"], known["values"]):
            if not (super().alike(yours, theirs) or _same_mean_and_spread(yours, theirs)):
                return False
        return True


def _same_mean_and_spread(first: object, second: object) -> bool:
    """Return whether two large samples of one shape agree in mean and standard deviation, up to sampling error."""
    a, b = as_array(first), as_array(second)
    if a is None or b is None or a.shape != b.shape or a.size < _ENOUGH_DRAWS:
        return False
    with np.errstate(all="ignore"):
        allowed = _STANDARD_ERRORS / math.sqrt(a.size)
        same_mean = abs(a.mean() - b.mean()) < allowed * math.hypot(a.std(), b.std())
        same_spread = abs(np.log(a.std() / b.std())) < allowed
    return bool(same_mean and same_spread)
