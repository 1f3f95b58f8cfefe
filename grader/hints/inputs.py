"""Names the kind of input that separates an answer's failures from its successes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from grader.core.values import bare_each
from grader.hints.evidence import Evidence, Hint
from grader.judge.base import Arguments

_TINY = 1e-6
_CHANCE = 0.02  # the largest probability that a condition fits the failures by accident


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
    _Condition("matrices", lambda x: _is_matrix(x) and x.shape[0] == x.shape[1] > 1, "is larger than 1 × 1"),
    _Condition("several_items", lambda x: type(x) is list and len(x) > 1, "has more than one item"),
]


class _Fit(NamedTuple):
    """A condition that one argument meets on every input that failed."""

    condition: _Condition
    argument: str
    also_passed: int  # how many of the inputs that passed meet it too


def kind_of_failing_input(evidence: Evidence) -> Hint | None:
    """Name the condition that best separates the failures. If two different ones fit equally well, name neither."""
    if any(call.is_property for call in evidence.failures):
        return None
    failed = [bare_each(call.trial.arguments) for call in evidence.failures]
    passed = [
        bare_each(call.trial.arguments) for call in evidence.calls if not (call.failed or call.is_property)
    ]
    # Nearly any code is right on an empty input, so that says nothing about what makes the others fail.
    passed = [arguments for arguments in passed if not any(map(_is_empty, arguments.values()))]
    if len(failed) < 2 or not passed:
        return None
    fits = _best_fits(failed, passed)
    if len({fit.condition.family or fit.condition.name for fit in fits}) != 1:
        return None
    condition, argument, _ = fits[0]
    text = f"In every input that it fails, {argument} {condition.description}. Follow your code by hand for such an input."
    return Hint(f"fails_on_{condition.name}", text)


def _best_fits(failed: list[Arguments], passed: list[Arguments]) -> list[_Fit]:
    """Return the conditions that hold for every failed input, and for the fewest of the inputs that passed."""
    fits = []
    for condition in _CONDITIONS:
        for name in failed[0]:
            if not all(condition.holds(arguments[name]) for arguments in failed):
                continue
            also_passed = sum(bool(condition.holds(arguments[name])) for arguments in passed)
            if _is_no_accident(len(failed), len(passed), also_passed):
                fits.append(_Fit(condition, name, also_passed))
    fewest = min((fit.also_passed for fit in fits), default=0)
    return [fit for fit in fits if fit.also_passed == fewest]


def _is_no_accident(failed: int, passed: int, also_passed: int) -> bool:
    if not also_passed:
        return passed > 1 or failed > 4
    # The probability that failures at random would all fall on inputs that meet the condition.
    return math.comb(failed + also_passed, failed) < _CHANCE * math.comb(failed + passed, failed)
