"""Facts about an answer of the right shape: which entries are wrong, and what the right ones all satisfy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.hints.code import Code
from grader.hints.patterns.answers import Hint, Numbers, failures, sizes


def _sums_to_one(x: np.ndarray) -> Any:
    return x.ndim and np.allclose(x.sum(axis=-1), 1, rtol=0, atol=1e-6)


def _is_symmetric(x: np.ndarray) -> Any:
    return x.ndim == 2 and len(x) == x.shape[1] and np.allclose(x, x.T)


_LAWS: list[tuple[str, Callable[[np.ndarray], Any], str]] = [
    (
        "not_normalised",
        _sums_to_one,
        "does not always sum to 1{}, as the answer does. Check what you divide by.",
    ),
    ("not_symmetric", _is_symmetric, "is not symmetric, as the answer is. Check both sides of the diagonal."),
]
_REGIONS: list[tuple[str, int, Callable[..., Any]]] = [
    ("in its first entry", 1, lambda i, n: i == 0),
    ("in its last entry", 1, lambda i, n: i == n - 1),
    ("in its first row", 2, lambda i, j, rows, columns: i == 0),
    ("in its last row", 2, lambda i, j, rows, columns: i == rows - 1),
    ("in its first column", 2, lambda i, j, rows, columns: j == 0),
    ("in its last column", 2, lambda i, j, rows, columns: j == columns - 1),
    ("on its diagonal", 2, lambda i, j, rows, columns: (i == j) & (rows == columns)),
    ("off its diagonal", 2, lambda i, j, rows, columns: (i != j) & (rows == columns)),
]
_ENOUGH = 3  # inputs, for what holds of them all to be no accident


def facts(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    failed = [n for n in failures(seen) if n.got.ndim]
    if not failed or not all(np.isfinite(n.got).all() and np.isfinite(n.expected).all() for n in failed):
        return
    for name, law, text in _LAWS:
        if len(seen) > 1 and all(law(n.expected) for n in seen) and not all(law(n.got) for n in failed):
            yield name, text.format(" in each row" * (failed[0].got.ndim > 1))
    if all(np.array_equal(np.sort(n.got, None), np.sort(n.expected, None)) for n in failed):
        yield "misplaced", "has the right values in the wrong places. Check the order of each loop and index."
    surplus = (
        _miscount(failed) if all((n.expected % 1 == 0).all() and n.expected.min() >= 0 for n in seen) else ""
    )
    if sum(len(n.got) > 2 for n in failed) > 1:
        for where, ndim, inside in _REGIONS:
            if all(n.got.ndim == ndim and _right_outside(n, inside) for n in failed):
                yield (
                    "wrong_region",
                    f"is wrong only {where}{surplus and ', and ' + surplus}. What goes there?",
                )
    if surplus and len(failed) > 1:
        yield "", f"{surplus}. Follow your code by hand on a small input."
    if any(np.unique(n.expected).size > 2 for n in failed):
        if all(n.is_(n.expected * _ratio(n)) and _ratio(n) for n in failed):
            yield "wrong_scale", "is right up to one factor for all its entries. Check what you divide by."
        if all(n.is_(n.expected + (n.got - n.expected).flat[0]) for n in failed):
            yield (
                "wrong_shared_term",
                "is off by the same amount in every entry. Check the terms that they share.",
            )
    if all(n.near(n.expected)[n.got != 0].all() for n in failed) and any(n.got.any() for n in failed):
        yield "left_at_zero", "is 0 wherever it is wrong. Does your code reach every entry?"


def lean(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    failed = failures(seen)
    if len(failed) >= _ENOUGH and all(n.got.shape == n.expected.shape == () for n in failed):
        for side, sign in ("high", 1), ("low", -1):
            if all(sign * (n.got - n.expected) > 0 for n in failed):
                yield "", f"is too {side} on every input that it fails. Check each term against the formula."


def _right_outside(n: Numbers, inside: Callable[..., Any]) -> bool:
    return bool((n.near(n.expected) | inside(*np.indices(n.got.shape, sparse=True), *n.got.shape)).all())


def _miscount(failed: list[Numbers]) -> str:
    for side, sign in ("much", 1), ("little", -1):
        if all((sign * (n.got - n.expected) >= 0).all() for n in failed):
            for size in sizes(failed[0].arguments):
                counts = [sizes(n.arguments).get(size) for n in failed]
                if len(set(counts)) > 1 and counts == [abs((n.got - n.expected).sum()) for n in failed]:
                    return f"has a total that is too {'high' if sign > 0 else 'low'} by {size}"
            return f"counts too {side}: no entry is too {'low' if sign > 0 else 'high'}"
    return ""


def _ratio(n: Numbers) -> Any:
    at = np.abs(n.expected).argmax()
    return n.got.flat[at] / n.expected.flat[at]
