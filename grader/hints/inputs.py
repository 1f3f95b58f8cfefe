"""Names the kind of input that separates an answer's failures from its successes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grader.core.values import bare_each
from grader.hints.evidence import Evidence, Hint
from grader.judge.base import Arguments

_TINY = 1e-6
_CHANCE = 0.01  # the largest probability that any of the conditions fits the failures by accident


class _Condition(NamedTuple):
    name: str
    holds: Callable[[Any], bool | np.bool_]  # of one argument
    description: str  # follows the argument's name
    family: str = ""  # conditions of one family overlap, so it does not matter if several of them fit


def _numbers(value: object) -> np.ndarray:
    return np.asarray(value if type(value) in (np.ndarray, int, float) else [])


def _floats(value: object) -> np.ndarray:
    numbers = _numbers(value)
    return numbers if numbers.dtype.kind == "f" else np.empty(0)


def _is_empty(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return not value.size
    return isinstance(value, list | tuple | str) and not value


def _is_matrix(value: object) -> bool:
    return type(value) is np.ndarray and value.ndim == 2


_CONDITIONS = [
    _Condition("integers", lambda x: type(x) is np.ndarray and x.dtype.kind in "iu", "holds integers"),
    _Condition("infinities", lambda x: np.isinf(_floats(x)).any(), "holds an infinity"),
    _Condition("missing_values", lambda x: np.isnan(_floats(x)).any(), "holds a missing value"),
    _Condition("zeros", lambda x: (_floats(x) == 0).any(), "is or holds 0", family="small"),
    _Condition(
        "tiny_values",
        lambda x: ((_floats(x) != 0) & (np.abs(_floats(x)) < _TINY)).any(),
        "is or holds a tiny number",
        family="small",
    ),
    _Condition(
        "zeros_and_tiny_values",
        lambda x: (np.abs(_floats(x)) < _TINY).any(),
        "is or holds 0 or a tiny number",
        family="small",
    ),
    _Condition("axis_of_one", lambda x: type(x) is np.ndarray and 1 in x.shape, "has an axis of length 1"),
    _Condition("rectangles", lambda x: _is_matrix(x) and x.shape[0] != x.shape[1], "is not square"),
    _Condition("one", lambda x: type(x) in (int, float) and x == 1, "is 1"),
    _Condition("negative_values", lambda x: (_numbers(x) < 0).any(), "is or holds a negative number"),
]


class _Fit(NamedTuple):
    """A condition that one argument meets on every input that failed."""

    condition: _Condition
    argument: str


def kind_of_failing_input(evidence: Evidence) -> Hint | None:
    """Name the condition that every failed input meets and no other does. If two different ones fit, name neither."""
    if any(call.is_property for call in evidence.failures):
        return None
    # An input that must be refused does not reach the code that computes a result.
    calls = [call for call in evidence.calls if not (call.is_property or call.must_raise)]
    failed = [bare_each(call.trial.arguments) for call in calls if call.failed]
    passed = [bare_each(call.trial.arguments) for call in calls if not call.failed]
    # Nearly any code is right on an empty input, so that says nothing about what makes the others fail.
    passed = [arguments for arguments in passed if not any(map(_is_empty, arguments.values()))]
    if len(failed) < len(evidence.failures) or not _rules_out_chance(failed, passed):
        return None
    fits = _fits(failed, passed)
    if len({fit.condition.family or fit.condition.name for fit in fits}) != 1:
        return None
    condition, argument = fits[0]
    text = f"In every input that it fails, {argument} {condition.description}. Follow your code by hand for such an input."
    return Hint(f"fails_on_{condition.name}", text)


def _fits(failed: list[Arguments], passed: list[Arguments]) -> list[_Fit]:
    """Return the conditions that hold for every failed input, and for none of the inputs that passed."""
    fits = []
    for condition in _CONDITIONS:
        for name in failed[0]:
            in_every_failure = all(condition.holds(arguments.get(name)) for arguments in failed)
            if in_every_failure and not any(condition.holds(arguments.get(name)) for arguments in passed):
                fits.append(_Fit(condition, name))
    return fits


def _rules_out_chance(failed: list[Arguments], passed: list[Arguments]) -> bool:
    """Return whether there are enough inputs of both kinds that no condition would separate them by accident."""
    # If most inputs fail, those that pass are the special ones, and the others share whatever is ordinary.
    if len(failed) > len(passed):
        return False
    tried = len(_CONDITIONS) * len(failed[0])
    return tried < _CHANCE * math.comb(len(failed) + len(passed), len(failed))
