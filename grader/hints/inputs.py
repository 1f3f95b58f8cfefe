"""For an answer that is mostly right: a kind of input that tells its failures from its successes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.core.values import bare_each
from grader.hints.patterns.answers import Hint

Arguments = dict[str, Any]
_TINY = 1e-6
_CHANCE = 0.02


def _numbers(value: Any) -> np.ndarray:
    return np.asarray(value if type(value) in (np.ndarray, int, float) else [])


def _reals(value: Any) -> np.ndarray:
    numbers = _numbers(value)
    return numbers if numbers.dtype.kind == "f" else np.empty(0)


_CONDITIONS: list[tuple[str, Callable[[Any], Any], str]] = [
    (
        "integers",
        lambda x: type(x) is np.ndarray and x.dtype.kind in "iu",
        "{} holds integers. Look for fractions that are stored in an array of its type",
    ),
    (
        "infinities",
        lambda x: np.isinf(_reals(x)).any(),
        "{} holds an infinity. Work out what that should do to the answer",
    ),
    (
        "missing_values",
        lambda x: np.isnan(_reals(x)).any(),
        "{} holds a missing value. Work out what that should do to the answer",
    ),
    (
        "zeros",
        lambda x: (_reals(x) == 0).any(),
        "{} is or holds 0. Work out by hand what each term should be there",
    ),
    (
        "tiny_values",
        lambda x: ((_reals(x) != 0) & (np.abs(_reals(x)) < _TINY)).any(),
        "{} is or holds a tiny number. Look for an epsilon, a threshold, or a product that underflows",
    ),
    (
        "zeros_and_tiny_values",
        lambda x: (np.abs(_reals(x)) < _TINY).any(),
        "{} is or holds 0 or a tiny number. Look for an epsilon, a floor or a threshold",
    ),
    (
        "axis_of_one",
        lambda x: type(x) is np.ndarray and 1 in x.shape,
        "{} has an axis of length 1. Follow the shapes through for that case",
    ),
    (
        "rectangles",
        lambda x: type(x) is np.ndarray and x.ndim == 2 and len(x) != x.shape[1],
        "{} is not square. Look for rows and columns that are mixed up",
    ),
    ("one", lambda x: type(x) in (int, float) and x == 1, "{} is 1. Follow your code by hand for that case"),
    (
        "negative_values",
        lambda x: (_numbers(x) < 0).any(),
        "{} is or holds a negative number. Follow your code by hand for that case",
    ),
    (
        "matrices",
        lambda x: type(x) is np.ndarray and x.ndim == 2 and len(x) == x.shape[1] > 1,
        "{} is larger than 1 × 1. Check each product, inverse and determinant",
    ),
    (
        "several_items",
        lambda x: type(x) is list and len(x) > 1,
        "{} has more than one item. Check what carries over from one to the next",
    ),
]


def separate(failed: list[Arguments], passed: list[Arguments]) -> Hint | None:
    """If conditions of two kinds fit, neither is named."""
    if len(failed) < 2 or not passed:
        return None
    failed, passed = ([bare_each(arguments) for arguments in inputs] for inputs in (failed, passed))
    fitting = [
        (also, kind, text, name)
        for kind, holds, text in _CONDITIONS
        for name in failed[0]
        if all(holds(a[name]) for a in failed)
        for also in [sum(bool(holds(a[name])) for a in passed)]
        if _is_no_accident(len(failed), len(passed), also)
    ]
    fitting = [fit for fit in fitting if fit[0] == min(fitting)[0]]
    if len({"zeros" if "zeros" in kind or "tiny" in kind else kind for _, kind, _, _ in fitting}) != 1:
        return None
    _, kind, text, name = fitting[0]
    return f"fails_on_{kind}", f"Every input that it fails is one where {text.format(name)}."


def _is_no_accident(failed: int, passed: int, also: int) -> bool:
    """`also` of the inputs that passed meet the condition too."""
    if not also:
        return passed > 1 or failed > 4
    return math.comb(failed + also, failed) < _CHANCE * math.comb(failed + passed, failed)
