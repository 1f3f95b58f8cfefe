"""Turns results, or their parts, into arrays of numbers for the patterns to compare."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grader.core.values import bare_each
from grader.core.values.tables import Table
from grader.hints.evidence import Pair
from grader.judge.base import Arguments, Tolerance, Trial
from grader.judge.compare import as_array, as_items, matches, plainly_differ


@dataclass
class Numbers:
    """One result, or one part of it, beside the expected numbers. Both are arrays of floats."""

    got: np.ndarray
    expected: np.ndarray
    arguments: Arguments
    tolerance: Tolerance
    failed: bool

    def near(self, predicted: np.ndarray) -> np.ndarray:
        """Return, for each entry of `got`, whether it is near the prediction."""
        return self.tolerance.near(self.got, predicted)

    def equals(self, predicted: ArrayLike, rtol: float = 0, atol: float = 0) -> bool:
        """Return whether `got` has the prediction's shape, and is near it in every entry. `rtol` and `atol` only widen."""
        predicted, tolerance = np.asarray(predicted), self.tolerance
        if rtol or atol:
            tolerance = Tolerance(max(tolerance.rtol, rtol), max(tolerance.atol, atol))
        if plainly_differ(self.got, predicted, tolerance):
            return False
        return bool(tolerance.near(self.got, predicted).all())

    @property
    def has_right_shape(self) -> bool:
        return self.got.shape == self.expected.shape

    @property
    def scale(self) -> float:
        """The size of the largest finite entry that is expected."""
        return float(np.abs(self.expected[np.isfinite(self.expected)]).max(initial=0))


def failures(results: list[Numbers]) -> list[Numbers]:
    return [result for result in results if result.failed]


def is_reversal_telling(lengths: Iterable[int]) -> bool:
    """Return whether results of these lengths are too long to be backwards by chance, as two unsorted items are."""
    other_orders = (math.factorial(min(length, 6)) - 1 for length in lengths if length > 1)
    return math.prod(other_orders) > 100


def wrong_parts(pairs: list[Pair]) -> Iterator[tuple[str, list[Numbers]]]:
    """Yield the result, or each part of it, that consists of numbers and is sometimes wrong, with words for it."""
    first = pairs[0].trial
    subjects: dict[int | None, str] = {None: "Your result"}
    if type(first.expected) is tuple:
        subjects = {index: f"Your result for {name}" for index, name in enumerate(part_names(first))}
    for index, subject in subjects.items():
        results = [result for pair in pairs if (result := _numbers(pair, index))]
        if len(results) == len(pairs) and failures(results):
            # A small failure comes first, since it refutes most patterns soonest.
            yield subject, sorted(results, key=lambda result: (not result.failed, result.got.size))


def part_names(trial: Trial) -> list[str]:
    """Return a name for each part of an expected tuple."""
    if len(trial.parts) == len(trial.expected):
        return trial.parts
    return [f"item {index}" for index in range(len(trial.expected))]


def _numbers(pair: Pair, index: int | None) -> Numbers | None:
    """Return the result, or its part at `index`, as numbers; or None if it does not consist of real numbers."""
    got, expected, failed = pair.got, pair.expected, pair.failed
    if index is not None:
        items = as_items(got)
        if items is None or type(expected) is not tuple or not len(items) == len(expected) > index:
            return None
        got, expected = items[index], expected[index]
        failed = not matches(got, expected, pair.tolerance)
    values, target = _real_array(_under_same_labels(got, expected)), _real_array(expected)
    if values is None or target is None:
        return None
    if values.dtype.kind != "f":  # float32 is kept, because a pattern looks for it
        values = values.astype(float)
    # Equal numbers can fail only for their type, as True does for 1. No pattern in numbers explains that.
    failed = failed and not np.array_equal(values, target, equal_nan=True)
    arguments = bare_each(pair.trial.arguments)
    return Numbers(values, target.astype(float, copy=False), arguments, pair.tolerance, failed)


def _real_array(value: object) -> np.ndarray | None:
    array = as_array(value)
    return None if array is None or array.dtype.kind == "c" else array


def _under_same_labels(got: object, expected: object) -> object:
    """Return `got`, or None if a table is expected and `got` has other labels, so its numbers mean nothing."""
    if type(expected) is not Table:
        return got
    got = expected.aligned(got)
    if (
        type(got) is Table
        and got.row_labels == expected.row_labels
        and got.column_labels == expected.column_labels
    ):
        return got
    return None


def sizes(arguments: Arguments) -> dict[str, int]:
    """Return each positive size in an input, by the words for it, such as "the length of x"."""
    found = {}
    for name, value in arguments.items():
        if type(value) is np.ndarray and value.ndim == 2:
            found[f"the number of rows of {name}"], found[f"the number of columns of {name}"] = value.shape
        elif type(value) in (list, tuple) or (type(value) is np.ndarray and value.ndim):
            found[f"the length of {name}"] = len(value)
        elif type(value) is int:
            found[name] = value
    return {words: size for words, size in found.items() if size > 0}
