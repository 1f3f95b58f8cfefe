"""Answers of the wrong shape."""

from collections.abc import Iterator

import numpy as np

from grader.hints.code import Code
from grader.hints.patterns.answers import Hint, Numbers, failures
from grader.judge.compare import matches


def slips(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    failed = failures(seen)
    if all(_differs_by_axes_of_one(n) for n in failed):
        if all(n.got.ndim > n.expected.ndim for n in failed):
            yield "extra_axis", "has the right values, with an extra axis of length 1."
        if all(n.got.ndim < n.expected.ndim for n in failed):
            yield (
                "missing_axis",
                "has the right values, but has lost an axis of length 1. Keep the shape asked for.",
            )
    if all(n.got.ndim > n.expected.ndim == 0 and _sums_to(n) for n in failed):
        yield "not_summed", "holds the right terms, but they have not been added up."
    if all(n.got.shape == n.expected.shape for n in seen) and any(n.got.size > 3 for n in failed):
        if all(_is_unsorted(n) for n in seen):
            yield "unsorted", "has the right values, and they are not sorted as the answer's are."
        if all(_is_normalised_across(n) for n in failed):
            yield (
                "normalised_along_wrong_axis",
                "is normalised along the wrong axis, as by a softmax or a sum over the other one.",
            )


def facts(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    misshapen = [(n.got.shape, n.expected.shape) for n in seen if n.got.shape != n.expected.shape]
    if not misshapen:
        return
    sometimes = "" if len(misshapen) == len(seen) else " on some inputs"
    if all(len(got) > len(right) for got, right in misshapen):
        yield (
            "",
            f"has too many axes{sometimes}. Is a sum missing, or do two shapes broadcast against each other?",
        )
    if all(len(got) < len(right) for got, right in misshapen):
        yield "", f"has too few axes{sometimes}. Check the axis of each sum, and each index and product."
    for axis, things in enumerate(["rows", "columns"] if len(misshapen[0][1]) == 2 else ["entries"]):
        if all(len(got) == len(right) == 1 + (things != "entries") for got, right in misshapen):
            for amount, sign in ("many", 1), ("few", -1):
                if all(sign * (got[axis] - right[axis]) > 0 for got, right in misshapen):
                    yield (
                        "",
                        f"has too {amount} {things}{sometimes}. Work out by hand how many there should be.",
                    )
    yield (
        "",
        f"has the wrong shape{sometimes}. Print the shape at each step, on an input whose sizes all differ.",
    )


def _differs_by_axes_of_one(n: Numbers) -> bool:
    return n.got.squeeze().shape == n.expected.squeeze().shape and n.is_(n.expected.reshape(n.got.shape))


def _is_unsorted(n: Numbers) -> bool:
    rising = np.sort(n.got, None).reshape(n.got.shape)
    return n.got.ndim == 1 and any(
        matches(order, n.expected, n.tolerance) for order in (rising, rising[::-1])
    )


def _is_normalised_across(n: Numbers) -> bool:
    """Of probabilities, or of their logarithms."""

    def axes(x: np.ndarray) -> set[int]:
        return {axis for axis in range(x.ndim) if np.allclose(x.sum(axis), 1, rtol=0, atol=1e-4)}

    pairs = (axes(n.got), axes(n.expected)), (axes(np.exp(n.got)), axes(np.exp(n.expected)))
    return any(got and right and not got & right for got, right in pairs)


def _sums_to(numbers: Numbers) -> bool:
    return matches(float(numbers.got.sum()), float(numbers.expected), numbers.tolerance)
