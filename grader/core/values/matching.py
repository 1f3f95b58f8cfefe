"""Pairs the rows of two tables of equal length, by their labels or by the values in them.

The work is done on *keys*: an array with a row of small integers for each table, the student's first.
Rows of the tables that belong together have the same integer.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from itertools import count, islice

import numpy as np

from grader.core.values.base import Near
from grader.core.values.columns import EXACT_TYPES, Column

_FIRST_LOOK = 128  # rows
# How many rows to look at in vain. Once a row has no match, the rest of the search only serves the message.
_PATIENCE = 300_000


def keys_of(got: Column, expected: Column, form: Callable[[object], Hashable]) -> np.ndarray:
    """Return keys that are equal where the entries of two columns have the same `form`."""
    if got.has_integers_like(expected):
        return _numbered(np.stack([got.values, expected.values]))
    items = got.items + expected.items
    if not set(map(type, items)) <= EXACT_TYPES:
        items = list(map(form, items))
    numbers: dict[object, int] = {}
    return np.fromiter(map(numbers.setdefault, items, count()), int, len(items)).reshape(2, -1)


def combined(keys: np.ndarray, others: Iterable[np.ndarray]) -> np.ndarray:
    """Return keys that are equal only where `keys` and all the other keys are."""
    for other in others:
        keys = _numbered(keys * other.size + other)
    return keys


def _numbered(values: np.ndarray) -> np.ndarray:
    """Replace each value by its position among the distinct values."""
    return np.unique(values, return_inverse=True)[1].reshape(values.shape)


def order_by_keys(keys: np.ndarray) -> np.ndarray | None:
    """Return, for each expected row, the position of a row with its key; or None if the tables' keys differ."""
    got, expected = np.argsort(keys, kind="stable")
    if not np.array_equal(keys[0, got], keys[1, expected]):
        return None
    order = np.empty_like(got)
    order[expected] = got
    return order


def match_rows(got: list[Column], expected: list[Column], keys: np.ndarray, near: Near) -> np.ndarray:
    """Return, for each expected row, the position of an equal row with the same key, or else of a leftover row.

    The two tables must have the same keys, in any order.
    """
    numbers, others = [np.zeros(keys.shape)], []
    for own, right in zip(got, expected):
        if own.numbers is None or right.numbers is None:
            others.append(keys_of(own, right, _exact_form))
        else:
            numbers.append(np.stack([own.numbers, right.numbers]))
    groups = combined(keys, others)  # rows that agree in everything but their numbers
    pairing = _Pairing(np.stack(numbers, axis=-1), near)
    pairing.pair_sorted(groups)
    if pairing.is_open.any():  # one wrong row shifts many others in the sorted order
        pairing.pair_sorted(pairing.with_equal_numbers(groups))
        pairing.search(groups)
        # A leftover row goes to an expected row with the same key, so that the message compares like with like.
        free, wanted = map(np.flatnonzero, pairing.is_open)
        pairing.order[wanted] = free[order_by_keys(np.stack([keys[0, free], keys[1, wanted]]))]
    return pairing.order


class _Pairing:
    """Pairs rows by their numbers. Each method pairs rows that are still open, and only within their groups."""

    def __init__(self, numbers: np.ndarray, near: Near) -> None:
        self.numbers, self.near = numbers, near  # the numbers are by table, row and column
        self.rounded = numbers.real.astype(np.float32)  # so that rounding errors seldom decide an order
        self.is_open = np.ones(numbers.shape[:2], bool)
        self.order = np.empty(numbers.shape[1], int)  # for each expected row, its partner
        self._patience = _PATIENCE

    def _pair(self, rows: np.ndarray | int, expected_rows: np.ndarray | int) -> None:
        """Record that these rows of the student's go with these expected rows, and mark both as no longer open."""
        self.order[expected_rows] = rows
        self.is_open[0, rows] = self.is_open[1, expected_rows] = False

    def _sorted(self, table: int, groups: np.ndarray) -> np.ndarray:
        """Return a table's open rows, sorted by their group and then by their numbers."""
        rows = np.flatnonzero(self.is_open[table])
        return rows[np.lexsort([*self.rounded[table, rows].T[::-1], groups[table, rows]])]

    def with_equal_numbers(self, groups: np.ndarray) -> np.ndarray:
        """Split the groups so that the rows of each have the same rounded numbers."""
        return combined(groups, map(_numbered, np.moveaxis(self.rounded, -1, 0)))

    def pair_sorted(self, groups: np.ndarray) -> None:
        """Sort each group that has as many rows in both tables, and pair the rows that then agree."""
        free, wanted = self._sorted(0, groups), self._sorted(1, groups)
        sizes = np.bincount(groups[0, free], minlength=groups.size)
        is_even = sizes == np.bincount(groups[1, wanted], minlength=groups.size)
        free, wanted = free[is_even[groups[0, free]]], wanted[is_even[groups[1, wanted]]]
        fits = self.near(self.numbers[0, free], self.numbers[1, wanted]).all(axis=1)
        self._pair(free[fits], wanted[fits])

    def search(self, groups: np.ndarray) -> None:
        """Look through its group for a row that agrees with each expected row. Pair the rest in sorted order."""
        members: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for table in (0, 1):
            for row in self._sorted(table, groups).tolist():
                members[groups[table, row]][table].append(row)
        for rows, wanted in members.values():
            free = deque(rows)
            if len(free) * len(wanted) > 1:
                self._search_group(free, wanted)
            for row, expected_row in zip(free, [row for row in wanted if self.is_open[1, row]]):
                self._pair(row, expected_row)

    def _search_group(self, free: deque[int], wanted: list[int]) -> None:
        """Pair each wanted row with the first free row that agrees with it, and take that out of `free`."""
        for expected_row in wanted:
            if self._patience < 0:
                return
            position = self._first_that_agrees(free, expected_row)
            if position is None:
                self._patience -= max(len(free), _FIRST_LOOK)
            else:
                self._pair(free[position], expected_row)
                del free[position]

    def _first_that_agrees(self, free: deque[int], expected_row: int) -> int | None:
        """Return the position in `free` of the first row that agrees with the expected row, if there is one."""
        size = _FIRST_LOOK  # both tables are sorted, so the row is usually near the front
        while True:
            rows = list(islice(free, size))
            found = np.flatnonzero(
                self.near(self.numbers[0, rows], self.numbers[1, expected_row]).all(axis=1)
            )
            if len(found):
                return int(found[0])
            if size >= len(free):
                return None
            size *= 8


def _exact_form(item: object) -> Hashable:
    """Return an entry in a form that can be hashed, with floats rounded so that near ones are usually equal."""
    if type(item) is list or type(item) is tuple:
        return tuple(map(_exact_form, item))
    if type(item) is float:
        return float(f"{item:.6g}")
    return item if isinstance(item, Hashable) else None
