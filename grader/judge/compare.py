"""Compares a value with the expected value: first its presence, then its type, its shape and its entries.

Shapes must be equal. Nothing is broadcast.
"""

import math
from dataclasses import dataclass, replace
from itertools import compress, repeat
from typing import Any

import numpy as np

from grader.core.values import Adapter
from grader.core.values.base import Cells, Mismatch, missing_and_extra
from grader.core.wire import Opaque
from grader.judge.base import Tolerance, Verdict, wrong
from grader.judge.preview import describe, number, preview

_NUMBERS = (bool, int, float, complex)
_EXACT = (str, int, bool)  # two values of one of these types match only if they are equal
_WHOLE_TOLERANCE = 1e-9  # a relative tolerance would let a large count be off by one
_EXACT_IN_A_FLOAT = 2**53
_MOST_ITEMS = 1 << 17  # a longer array is not split into a list, which would be slow
_RESULT = "the result"


def compare(got: object, expected: object, tolerance: Tolerance, parts: list[str]) -> Verdict:
    """Compare `got` with `expected`. `parts` has the names that messages use for the value or its items."""
    comparer = _Comparer(tolerance, [_RESULT, *parts])
    if len(parts) == 1:
        return comparer.compare(got, expected, parts[0])
    return comparer.compare(got, expected, _RESULT, parts)


def matches(got: object, expected: object, tolerance: Tolerance) -> bool:
    """Return whether `compare` would accept `got`."""
    # The search for a hint asks this hundreds of times, so the usual answers are decided without a message.
    if type(got) is float:
        return _float_matches(got, expected, tolerance)
    if type(got) is type(expected) and type(got) in _EXACT:
        return got == expected
    if isinstance(got, list | tuple) and isinstance(expected, list | tuple):
        return len(got) == len(expected) and all(map(matches, got, expected, repeat(tolerance)))
    if type(got) is dict and type(expected) is dict and got.keys() != expected.keys():
        return False
    if type(got) is np.ndarray and type(expected) is np.ndarray and plainly_differ(got, expected, tolerance):
        return False
    return compare(got, expected, tolerance, []).failure_kind is None


def _float_matches(got: float, expected: object, tolerance: Tolerance) -> bool:
    """Return whether `compare` would accept this float, without building a verdict in the usual cases."""
    if type(expected) is float and math.isfinite(expected):
        return bool(abs(got - expected) <= tolerance.around(expected))
    if type(expected) in (list, tuple, dict) or (type(expected) is np.ndarray and expected.ndim):
        return False
    return compare(got, expected, tolerance, []).failure_kind is None


def plainly_differ(got: np.ndarray, expected: np.ndarray, tolerance: Tolerance) -> bool:
    """Return whether the shapes or the first entries of two arrays are enough to show that they differ."""
    if got.shape != expected.shape:
        return True
    if not got.size:
        return False
    own, right = got.item(0), expected.item(0)
    # The factor leaves an error that is near the limit to the full comparison, in the arrays' own precision.
    return type(own) is type(right) is float and abs(own - right) > 2 * tolerance.around(right)


def as_array(value: object) -> np.ndarray | None:
    """Return the value as an array if it is numbers in a regular container, or else None."""
    value = _bare(value)
    if type(value) is np.ndarray:
        return value
    if type(value) in (list, tuple) and value and isinstance(value[0], Adapter):
        value = [_bare(item) for item in value]
    if not _all_numbers([value]):
        return None
    try:
        array = np.array(value)
        if array.dtype == object:  # It has an integer past 64 bits.
            array = array.astype(float)
    except (ValueError, OverflowError):
        return None
    if array.dtype.kind in "biufc":
        return array
    return None


def as_items(value: object) -> list[Any] | None:
    """Return the items of a list or a tuple, or the rows of an array. Return None for anything else."""
    value = _bare(value)
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is np.ndarray and value.ndim and len(value) < _MOST_ITEMS:
        return [np.asarray(row) for row in value]
    return None


def _bare(value: object) -> Any:
    """Return the plain array or value inside a library's value, such as a Series. Any other is unchanged."""
    if isinstance(value, Adapter):
        return value.bare()
    return value


def _all_numbers(items: Any) -> bool:
    """Return whether each item is a number, an array, or a nested list or tuple of those."""
    # This is checked before numpy sees them: one long text among many numbers would make a huge array.
    return all(
        type(item) in _NUMBERS
        or type(item) is np.ndarray
        or (type(item) in (list, tuple) and _all_numbers(item))
        for item in items
    )


@dataclass
class _Comparer:
    """Walks through two values together. Each method's `name` is what messages call the value at hand."""

    tolerance: Tolerance
    outer_names: list[str]  # of the whole result and of its named parts

    def compare(self, got: object, expected: object, name: str, parts: list[str] | None = None) -> Verdict:
        """Return the verdict on one value. `parts` names the items of an expected tuple, for messages."""
        if type(got) is type(expected) and type(got) in _EXACT and got == expected:
            return Verdict()
        if expected is None:
            if got is None:
                return Verdict()
            return _wrong_kind("type", name, got, expected)
        if got is None:
            return wrong("present", f"{name} is None and should be {describe(expected)}")
        if type(got) is Opaque and ": " in got.description:  # the description says how to fix it
            return wrong("type", f"{name} is {describe(got)}")
        if isinstance(expected, Adapter):
            return self._library_value(got, expected, name)
        if isinstance(got, Adapter):
            got = got.like(expected)
        return self._plain_value(got, expected, name, parts or [])

    def _plain_value(self, got: Any, expected: Any, name: str, parts: list[str]) -> Verdict:
        """Compare with an expected value that has no adapter, in the way that its type needs."""
        kind = type(expected)
        if kind is np.ndarray or kind in _NUMBERS:
            return self._numbers(got, expected, name)
        if kind in (list, tuple):
            return self._sequence(got, expected, name, parts)
        if type(got) is not kind:
            return _wrong_kind("type", name, got, expected)
        if kind is dict:
            return self._dict(got, expected, name)
        if got == expected:
            return Verdict()
        if kind is set:
            return wrong("close", f"{name} {missing_and_extra('member', got, expected, preview)}")
        return _wrong_value(name, got, expected)

    def _sequence(self, got: object, expected: Any, name: str, parts: list[str]) -> Verdict:
        """Compare with an expected list or tuple: first the length, and then item by item."""
        items = as_items(got)
        if items is None or len(items) != len(expected):
            wanted = f"({', '.join(parts)})" if parts else describe(expected)
            failure_kind = "type" if items is None else "shape"
            return wrong(failure_kind, f"{name} is {describe(got)} and should be {wanted}")
        if len(parts) != len(items):
            parts = [f"{name}[{index}]" for index in range(len(items))]
        return _first_failure(list(map(self.compare, items, expected, parts)))

    def _dict(self, got: dict[object, object], expected: dict[object, object], name: str) -> Verdict:
        """Compare with an expected dict: first the keys, and then the values, up to the first that is wrong."""
        if got.keys() != expected.keys():
            return wrong("keys", f"{name} {missing_and_extra('key', got, expected, preview)}")
        verdicts = []
        for key, value in expected.items():
            if type(value) is int and type(got[key]) in (int, float) and got[key] == value:
                continue  # a dict of many counts is quick this way
            verdicts.append(self.compare(got[key], value, f"{name}[{preview(key)}]"))
            if verdicts[-1].failure_kind:
                break
        return _first_failure(verdicts)

    def _numbers(self, got: object, expected: object, name: str) -> Verdict:
        if type(got) is float and type(expected) is float and math.isfinite(got - expected):
            return self._floats(got, expected, name)
        if type(expected) is int and abs(expected) > _EXACT_IN_A_FLOAT:
            return _large_integers(got, expected, name)
        values, target = as_array(got), np.asarray(expected)
        if values is None and type(got) in (list, tuple) and _all_numbers(got):
            return wrong("shape", f"{name} has rows of different lengths and should be {describe(expected)}")
        if values is None or (type(got) is bool and target.dtype.kind != "b"):
            return _wrong_kind("type", name, got, expected)
        if values.shape != target.shape:
            return _wrong_kind("shape", name, values, expected)
        return self._arrays(values, target, name)

    def _floats(self, got: float, expected: float, name: str) -> Verdict:
        """Compare two finite floats. The verdict's margin is the error as a multiple of the error that is allowed."""
        error, allowed = abs(got - expected), self.tolerance.around(expected)
        if not error:
            return Verdict()
        margin = error / allowed if allowed else math.inf
        if margin <= 1:
            return Verdict(margin=margin)
        return Verdict("close", _numbers_differ(name, got, expected), margin)

    def _arrays(self, values: np.ndarray, target: np.ndarray, name: str) -> Verdict:
        """Compare two arrays of one shape. A failure names the worst entry and, for a matrix, holds all the errors."""
        if (values == target).all():
            return Verdict()
        errors = _Errors(values, target, self.tolerance)
        if errors.margin <= 1:
            return Verdict(margin=errors.margin)
        if not target.ndim:
            return errors.verdict(name)
        verdict = errors.verdict(f"{name}[{', '.join(map(str, errors.worst))}]")
        verdict.message += self._count(errors.wrong_count, target.size, name)
        if target.ndim == 2:
            verdict.difference = name, np.where(errors.ratios > 1, errors.absolute, 0)
        return verdict

    def _library_value(self, got: object, expected: Adapter, name: str) -> Verdict:
        """Compare with a table, a date or the like. Its adapter says which entries belong together."""
        try:
            runs = list(expected.against(got, preview))
        except Mismatch as mismatch:
            return _of_mismatch(mismatch, name, got, expected)
        inner = _Comparer(replace(self.tolerance, nan_matches=True), self.outer_names)
        outcomes = [inner._cells(cells, name) for cells in runs]
        verdict = _first_failure([verdict for verdict, _ in outcomes])
        if verdict.failure_kind:
            wrong_counts = [count for _, count in outcomes]
            size = sum(cells.size or len(cells.expected) for cells in runs)
            verdict.message += self._count(sum(wrong_counts), size, name)
            verdict.columns = tuple(
                cells.column for cells in compress(runs, wrong_counts) if cells.column is not None
            )
        return verdict

    def _cells(self, cells: Cells, name: str) -> tuple[Verdict, int]:
        """Return the verdict on one run of entries, and the number of its entries that are wrong."""
        if type(cells.expected) is not np.ndarray:
            return self._mixed_cells(cells, name)
        if not len(cells.expected):
            return Verdict(), 0
        errors = _Errors(cells.got, cells.expected, self.tolerance)
        if errors.margin <= 1:
            return Verdict(margin=errors.margin), 0
        return errors.verdict(name + cells.where(errors.worst[0])), errors.wrong_count

    def _mixed_cells(self, cells: Cells, name: str) -> tuple[Verdict, int]:
        """Compare entries that are not all numbers. Return the verdict on the first wrong one, and how many are wrong."""
        wrong_rows = [
            row
            for row, (got, expected) in enumerate(zip(cells.got, cells.expected))
            if not matches(got, expected, self.tolerance)
        ]
        if not wrong_rows:
            return Verdict(), 0
        row = wrong_rows[0]
        got, expected, place = cells.got[row], cells.expected[row], name + cells.where(row)
        if got is None or expected is None:
            yours = "missing" if got is None else preview(got)
            right = "missing" if expected is None else preview(expected)
            return wrong("close", f"{place} is {yours} and should be {right}"), len(wrong_rows)
        return self.compare(got, expected, place), len(wrong_rows)

    def _count(self, count: int, size: int, name: str) -> str:
        """Say how many entries differ. A count for an item inside the result names that item."""
        if size == 1:
            return ""
        owner = "" if name in self.outer_names else f" of {name}"
        verb = "differs" if count == 1 else "differ"
        return f" ({count} of {size} entries{owner} {verb})"


class _Errors:
    """The errors of an array's entries. `ratios` holds each as a multiple of the error that is allowed."""

    def __init__(self, values: np.ndarray, target: np.ndarray, tolerance: Tolerance) -> None:
        self.values, self.target, self.failure_kind = values, target, "close"
        with np.errstate(all="ignore"):
            self.absolute = np.abs(np.subtract(values, target, dtype=np.result_type(values, target, float)))
            allowed: float | np.ndarray
            if target.dtype.kind in "biu":
                allowed = _WHOLE_TOLERANCE
                if values.dtype.kind in "iu":  # As floats, two large integers may be the same.
                    self.absolute = np.maximum(self.absolute, values != target)
            else:
                allowed = tolerance.around(target)
            self.ratios = np.asarray(self.absolute / allowed)
        self.margin = float(self.ratios.max())
        if not math.isfinite(self.margin):
            self._settle_infinities(tolerance.nan_matches)

    def _settle_infinities(self, nan_matches: bool) -> None:
        """Accept equal infinities, and make a NaN or an infinity that should be finite the worst entry."""
        same = self.values == self.target
        if nan_matches:
            same = same | (np.isnan(self.values) & np.isnan(self.target))
        self.ratios = np.where(same, 0, np.where(np.isnan(self.ratios), np.inf, self.ratios))
        self.margin = float(self.ratios.max())
        should_be_finite = np.isfinite(self.target) & ~np.isfinite(self.values)
        if should_be_finite.any():
            self.failure_kind = "finite"
            self.ratios = np.where(should_be_finite, np.inf, np.minimum(self.ratios, 1e300))

    @property
    def worst(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.ratios.argmax(), self.ratios.shape)))

    @property
    def wrong_count(self) -> int:
        return int(np.count_nonzero(self.ratios > 1))

    def verdict(self, name: str) -> Verdict:
        """Return the failure, with a message about the worst entry, which is called `name`."""
        worst = self.worst
        message = _numbers_differ(name, self.values[worst].item(), self.target[worst].item())
        return Verdict(self.failure_kind, message, self.margin)


def _large_integers(got: object, expected: int, name: str) -> Verdict:
    """Compare with an integer that has more digits than a float can hold. Every digit counts."""
    if type(got) is np.ndarray and not got.ndim:
        got = got.item()
    if type(got) not in (int, float):
        return _wrong_kind("type", name, got, expected)
    if got == expected:
        return Verdict()
    verdict = _wrong_value(name, got, expected)
    if type(got) is float:
        verdict.message += ". A float cannot hold all of its digits, so work with integers"
    elif preview(got) == preview(expected):
        verdict.message = f"{name} starts with the right digits, but its later digits are wrong"
    return verdict


def _first_failure(verdicts: list[Verdict]) -> Verdict:
    """Return the first failure among the verdicts, or a pass, with the largest margin of them all."""
    first = next((verdict for verdict in verdicts if verdict.failure_kind), Verdict())
    first.margin = max((verdict.margin for verdict in verdicts), default=0.0)
    return first


def _of_mismatch(mismatch: Mismatch, name: str, got: object, expected: object) -> Verdict:
    """Return the failing verdict for a `Mismatch` that an adapter raised, in the adapter's words if it has any."""
    if mismatch.message:
        verdict = wrong(mismatch.failure_kind, f"{name} {mismatch.message}")
    elif mismatch.failure_kind == "close":
        verdict = _wrong_value(name, got, expected)
    else:
        verdict = _wrong_kind(mismatch.failure_kind, name, got, expected)
    verdict.summary = mismatch.summary
    return verdict


def _wrong_kind(failure_kind: str, name: str, got: object, expected: object) -> Verdict:
    return wrong(failure_kind, f"{name} is {describe(got)} and should be {describe(expected)}")


def _wrong_value(name: str, got: object, expected: object) -> Verdict:
    return wrong("close", f"{name} is {preview(got)} and should be {preview(expected)}")


def _numbers_differ(name: str, got: object, expected: object) -> str:
    """Say that two numbers differ, with as many digits as it takes to show that."""
    for digits in (6, 9, 12, 17):
        yours, right = number(got, digits), number(expected, digits)
        if yours != right:
            break
    return f"{name} is {yours} and should be {right}"
