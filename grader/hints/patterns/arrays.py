"""Recognises results that have the wrong shape, or whose entries are wrong in certain places or break a rule."""

from collections.abc import Callable, Iterator

import numpy as np

from grader.hints.code import Code
from grader.hints.evidence import Hint
from grader.hints.patterns.answers import Numbers, failures, sizes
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
    # A single count is also the sum of many arrays that are not its terms.
    is_telling = len(failed) > 2 or any((result.expected % 1).any() for result in failed)
    if surpluses == {1} and is_telling and all(map(_sums_to_the_answer, failed)):
        yield Hint("not_summed", "holds several numbers where one is due. Their sum is the right answer.")


def explain_order(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise values that are not sorted, or are normalised along the wrong axis."""
    failed = failures(results)
    are_too_short = all(result.got.size <= 3 for result in failed)
    if are_too_short or not all(result.has_right_shape for result in results):
        return
    if all(map(_is_right_once_sorted, results)):
        yield Hint("unsorted", "has the right values, but they are not sorted in the right order.")
    if all(map(_is_normalised_along_another_axis, failed)):
        yield Hint(
            "normalised_along_wrong_axis",
            "is normalised along the wrong axis. Check the axis of each softmax and each sum.",
        )


def describe_shapes(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Say in which way the shapes are wrong."""
    misfits = [(result.got.shape, result.expected.shape) for result in results if not result.has_right_shape]
    if not misfits:
        return
    when = "" if len(misfits) == len(results) else " for some inputs"
    surpluses = {np.sign(len(got) - len(right)) for got, right in misfits}
    if all(right == () for _, right in misfits):
        yield Hint("", f"is not a single number{when}, but it should be. Print it after each step.")
    if surpluses == {1}:
        yield Hint("", f"has too many axes{when}. Print the shape after each step.")
    if surpluses == {-1}:
        yield Hint("", f"has too few axes{when}. Print the shape after each step.")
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
    """Return whether the result would be right if axes of length 1 were added or removed."""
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
    """Return whether the result sums to 1 along other axes than the right one does, as it is or after `exp`."""
    for got, expected in (result.got, result.expected), (np.exp(result.got), np.exp(result.expected)):
        axes, right_axes = _normalised_axes(got), _normalised_axes(expected)
        if axes and right_axes and not axes & right_axes:
            return True
    return False


def _normalised_axes(array: np.ndarray) -> set[int]:
    return {axis for axis in range(array.ndim) if np.allclose(array.sum(axis), 1, rtol=0, atol=1e-4)}


# The words for a region, the number of axes that it needs, and whether an index lies in it given the shape.
_REGIONS: list[tuple[str, int, Callable[..., np.ndarray]]] = [
    ("in its first entry", 1, lambda i, length: i == 0),
    ("in its last entry", 1, lambda i, length: i == length - 1),
    ("in its first row", 2, lambda i, j, rows, columns: i == 0),
    ("in its last row", 2, lambda i, j, rows, columns: i == rows - 1),
    ("in its first column", 2, lambda i, j, rows, columns: j == 0),
    ("in its last column", 2, lambda i, j, rows, columns: j == columns - 1),
    ("on its diagonal", 2, lambda i, j, rows, columns: (i == j) & (rows == columns)),
    ("off its diagonal", 2, lambda i, j, rows, columns: (i != j) & (rows == columns)),
]


def describe_entries(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """State what the wrong entries of arrays have in common."""
    failed = failures(results)
    if not all(map(_is_finite_array, failed)):
        return
    yield from _broken_rules(results)
    if all(np.array_equal(np.sort(result.got, None), np.sort(result.expected, None)) for result in failed):
        yield Hint("misplaced", "has the right values in the wrong places. What decides their order?")
    miscount = _miscount(results)
    yield from _wrong_regions(failed, miscount)
    if miscount and len(failed) > 1:
        yield Hint("", f"{miscount}. Follow your code by hand on a small input.")
    yield from _shared_errors(failed)
    if all(map(_is_zero_where_wrong, failed)) and any(result.got.any() for result in failed):
        yield Hint("left_at_zero", "is 0 wherever it is wrong.")


def _is_finite_array(result: Numbers) -> bool:
    is_finite = np.isfinite(result.got).all() and np.isfinite(result.expected).all()
    return bool(is_finite and result.got.ndim and result.has_right_shape)


def _broken_rules(results: list[Numbers]) -> Iterator[Hint]:
    """Name a rule that every right answer follows and the student's does not."""

    def is_broken(rule: Callable[[np.ndarray], bool]) -> bool:
        """Return whether every right answer, of at least two, follows the rule, and some wrong result does not."""
        always_holds = len(results) > 1 and all(rule(result.expected) for result in results)
        return always_holds and not all(rule(result.got) for result in failures(results))

    if is_broken(_sums_to_one):
        where = " in each row" if results[0].got.ndim > 1 else ""
        yield Hint("not_normalised", f"should sum to 1{where}, but does not always.")
    if is_broken(_is_symmetric):
        yield Hint("not_symmetric", "is not symmetric, but should be.")


def _sums_to_one(array: np.ndarray) -> bool:
    return array.ndim > 0 and np.allclose(array.sum(axis=-1), 1, rtol=0, atol=1e-5)


def _is_symmetric(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.shape[0] == array.shape[1] and np.allclose(array, array.T)


def _wrong_regions(failed: list[Numbers], miscount: str) -> Iterator[Hint]:
    """Yield a hint for each region, such as the first row, outside which every wrong result is right."""
    if sum(len(result.got) > 2 for result in failed) < 2:
        return
    also = f", and {miscount}" if miscount else ""
    for where, ndim, contains in _REGIONS:
        if all(result.got.ndim == ndim and _is_right_outside(result, contains) for result in failed):
            yield Hint("wrong_region", f"is wrong only {where}{also}. What should be there?")


def _is_right_outside(result: Numbers, contains: Callable[..., np.ndarray]) -> bool:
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
    """Return the words for a size of the input that equals each result's total error, or None if there is none."""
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
        yield Hint("wrong_scale", "is right up to one factor for all its entries.")
    if all(result.equals(result.expected + (result.got - result.expected).flat[0]) for result in failed):
        yield Hint("wrong_shared_term", "is off by the same amount in every entry.")


def _is_a_multiple(result: Numbers) -> bool:
    """Return whether the result is the right one times a single factor that is not 0."""
    largest = np.abs(result.expected).argmax()
    factor = result.got.flat[largest] / result.expected.flat[largest]
    return bool(factor) and result.equals(factor * result.expected)


def _is_zero_where_wrong(result: Numbers) -> bool:
    return bool(result.near(result.expected)[result.got != 0].all())
