"""Recognises results that have the wrong shape, or the right values along the wrong axis."""

from collections.abc import Iterator

import numpy as np

from grader.hints.code import Code
from grader.hints.hint import Hint
from grader.hints.patterns.answers import Numbers, failures
from grader.judge.compare import matches

Shape = tuple[int, ...]
_ALONG_EACH_AXIS = {1: ["entries"], 2: ["rows", "columns"]}  # by the number of axes


def explain_axes(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise the right values with an axis too many or too few."""
    failed = failures(results)
    surpluses = {np.sign(result.got.ndim - result.expected.ndim) for result in failed}
    only_axes_of_one = all(map(_differs_by_axes_of_one, failed))
    if only_axes_of_one and surpluses == {1}:
        yield Hint("extra_axis", "has the right values, but with an extra axis of length 1.")
    if only_axes_of_one and surpluses == {-1}:
        yield Hint("missing_axis", "has the right values, but has lost an axis of length 1. Keep that axis.")
    if surpluses == {1} and all(map(_sums_to_the_answer, failed)):
        yield Hint("not_summed", "holds terms whose sum is the right answer. Add them up.")


def explain_order(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise values that are not sorted, or are normalised along the wrong axis."""
    failed = failures(results)
    if not all(result.has_right_shape for result in results) or all(
        result.got.size <= 3 for result in failed
    ):
        return
    if all(map(_is_right_once_sorted, results)):
        yield Hint("unsorted", "has the right values, but they are not sorted in the right order.")
    if all(map(_is_normalised_along_another_axis, failed)):
        yield Hint(
            "normalised_along_wrong_axis",
            "is normalised along the wrong axis. Check the axis of each softmax and each sum.",
        )


def describe(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Say in which way the shapes are wrong."""
    misfits = [(result.got.shape, result.expected.shape) for result in results if not result.has_right_shape]
    if not misfits:
        return
    when = "" if len(misfits) == len(results) else " for some inputs"
    surpluses = {np.sign(len(got) - len(right)) for got, right in misfits}
    if surpluses == {1}:
        yield Hint("", f"has too many axes{when}. Is a sum missing, or are two shapes broadcast together?")
    if surpluses == {-1}:
        yield Hint("", f"has too few axes{when}. Check the axis of each sum, and each index and product.")
    if words := _too_many_or_few(misfits):
        yield Hint("", f"has {words}{when}. Work out by hand how many there should be.")
    yield Hint(
        "",
        f"has the wrong shape{when}. Print the shape after each step, for an input whose sizes all differ.",
    )


def _too_many_or_few(misfits: list[tuple[Shape, Shape]]) -> str | None:
    """Return words such as "too few rows", if they are true of every wrong shape."""
    numbers_of_axes = {len(shape) for misfit in misfits for shape in misfit}
    if len(numbers_of_axes) != 1:
        return None
    for axis, things in enumerate(_ALONG_EACH_AXIS.get(numbers_of_axes.pop(), [])):
        if all(got[axis] > right[axis] for got, right in misfits):
            return f"too many {things}"
        if all(got[axis] < right[axis] for got, right in misfits):
            return f"too few {things}"
    return None


def _differs_by_axes_of_one(result: Numbers) -> bool:
    if result.got.squeeze().shape != result.expected.squeeze().shape:
        return False
    return result.equals(result.expected.reshape(result.got.shape))


def _sums_to_the_answer(result: Numbers) -> bool:
    return not result.expected.ndim and matches(
        float(result.got.sum()), float(result.expected), result.tolerance
    )


def _is_right_once_sorted(result: Numbers) -> bool:
    if result.got.ndim != 1:
        return False
    rising = np.sort(result.got)
    return any(matches(order, result.expected, result.tolerance) for order in (rising, rising[::-1]))


def _is_normalised_along_another_axis(result: Numbers) -> bool:
    """Check the entries as probabilities, and also as the logarithms of probabilities."""
    for got, expected in (result.got, result.expected), (np.exp(result.got), np.exp(result.expected)):
        axes, right_axes = _normalised_axes(got), _normalised_axes(expected)
        if axes and right_axes and not axes & right_axes:
            return True
    return False


def _normalised_axes(array: np.ndarray) -> set[int]:
    return {axis for axis in range(array.ndim) if np.allclose(array.sum(axis), 1, rtol=0, atol=1e-4)}
