"""States facts about a result of the right shape: which entries are wrong, and which rule they break."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.hints.code import Code
from grader.hints.hint import Hint
from grader.hints.patterns.answers import Numbers, failures, sizes

# The words for a region, the number of axes that it needs, and whether an index lies in it given the shape.
_REGIONS: list[tuple[str, int, Callable[..., Any]]] = [
    ("in its first entry", 1, lambda i, length: i == 0),
    ("in its last entry", 1, lambda i, length: i == length - 1),
    ("in its first row", 2, lambda i, j, rows, columns: i == 0),
    ("in its last row", 2, lambda i, j, rows, columns: i == rows - 1),
    ("in its first column", 2, lambda i, j, rows, columns: j == 0),
    ("in its last column", 2, lambda i, j, rows, columns: j == columns - 1),
    ("on its diagonal", 2, lambda i, j, rows, columns: (i == j) & (rows == columns)),
    ("off its diagonal", 2, lambda i, j, rows, columns: (i != j) & (rows == columns)),
]
_ENOUGH_INPUTS = 3  # for something that holds of them all to be no accident


def describe(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """State what the wrong entries of arrays have in common."""
    failed = failures(results)
    if not all(map(_is_finite_array, failed)):
        return
    yield from _broken_rules(results)
    if all(np.array_equal(np.sort(result.got, None), np.sort(result.expected, None)) for result in failed):
        yield Hint(
            "misplaced", "has the right values in the wrong places. Check the order of each loop and index."
        )
    miscount = _miscount(results)
    yield from _wrong_regions(failed, miscount)
    if miscount and len(failed) > 1:
        yield Hint("", f"{miscount}. Follow your code by hand on a small input.")
    yield from _shared_errors(failed)
    if all(map(_is_zero_where_wrong, failed)) and any(result.got.any() for result in failed):
        yield Hint("left_at_zero", "is 0 wherever it is wrong. Does your code reach every entry?")


def describe_direction(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Say whether single numbers are all too high or all too low."""
    failed = failures(results)
    if len(failed) < _ENOUGH_INPUTS or any(result.got.ndim or result.expected.ndim for result in failed):
        return
    for side, sign in ("high", 1), ("low", -1):
        if all(sign * (result.got - result.expected) > 0 for result in failed):
            yield Hint(
                "", f"is too {side} for every input that it fails. Check each term against the formula."
            )


def _is_finite_array(result: Numbers) -> bool:
    is_finite = np.isfinite(result.got).all() and np.isfinite(result.expected).all()
    return bool(is_finite and result.got.ndim and result.has_right_shape)


def _broken_rules(results: list[Numbers]) -> Iterator[Hint]:
    """Name a rule that every right answer follows and the student's does not."""

    def is_broken(rule: Callable[[np.ndarray], bool]) -> bool:
        always_holds = len(results) > 1 and all(rule(result.expected) for result in results)
        return always_holds and not all(rule(result.got) for result in failures(results))

    if is_broken(_sums_to_one):
        where = " in each row" if results[0].got.ndim > 1 else ""
        yield Hint(
            "not_normalised", f"should sum to 1{where}, but does not always. Check what you divide by."
        )
    if is_broken(_is_symmetric):
        yield Hint("not_symmetric", "is not symmetric, but should be. Check both sides of the diagonal.")


def _sums_to_one(array: np.ndarray) -> bool:
    return array.ndim > 0 and np.allclose(array.sum(axis=-1), 1, rtol=0, atol=1e-5)


def _is_symmetric(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.shape[0] == array.shape[1] and np.allclose(array, array.T)


def _wrong_regions(failed: list[Numbers], miscount: str) -> Iterator[Hint]:
    if sum(len(result.got) > 2 for result in failed) < 2:
        return
    also = f", and {miscount}" if miscount else ""
    for where, ndim, contains in _REGIONS:
        if all(result.got.ndim == ndim and _is_right_outside(result, contains) for result in failed):
            yield Hint("wrong_region", f"is wrong only {where}{also}. What should be there?")


def _is_right_outside(result: Numbers, contains: Callable[..., Any]) -> bool:
    shape = result.got.shape
    return bool((result.near(result.expected) | contains(*np.indices(shape, sparse=True), *shape)).all())


def _miscount(results: list[Numbers]) -> str:
    """Return words for counts that all err to one side, or "" if they do not, or if the answers are not counts."""
    if not all(((result.expected % 1 == 0) & (result.expected >= 0)).all() for result in results):
        return ""
    failed = failures(results)
    for side, sign in ("high", 1), ("low", -1):
        if all((sign * (result.got - result.expected) >= 0).all() for result in failed):
            size = _size_that_equals_the_error(failed)
            return (
                f"has a total that is too {side} by {size}" if size else f"is too {side} in every wrong entry"
            )
    return ""


def _size_that_equals_the_error(failed: list[Numbers]) -> str | None:
    errors = [abs((result.got - result.expected).sum()) for result in failed]
    for size in sizes(failed[0].arguments):
        if len(set(errors)) > 1 and errors == [sizes(result.arguments).get(size) for result in failed]:
            return size
    return None


def _shared_errors(failed: list[Numbers]) -> Iterator[Hint]:
    """Recognise a factor or a term that is the same within each result, though it may differ between inputs."""
    if all(np.unique(result.expected).size <= 2 for result in failed):
        return
    if all(map(_is_a_multiple, failed)):
        yield Hint("wrong_scale", "is right up to one factor for all its entries. Check what you divide by.")
    if all(result.equals(result.expected + (result.got - result.expected).flat[0]) for result in failed):
        yield Hint(
            "wrong_shared_term", "is off by the same amount in every entry. Check the terms that they share."
        )


def _is_a_multiple(result: Numbers) -> bool:
    largest = np.abs(result.expected).argmax()
    factor = result.got.flat[largest] / result.expected.flat[largest]
    return bool(factor) and result.equals(factor * result.expected)


def _is_zero_where_wrong(result: Numbers) -> bool:
    return bool(result.near(result.expected)[result.got != 0].all())
