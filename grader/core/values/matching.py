"""Pairs the rows of two tables by the values in them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from grader.core.values.base import Near
from grader.core.values.columns import Column

_SEARCHED_UP_TO = 3000  # rows that sorting did not pair; the search takes quadratic time


def match_rows(
    got: list[Column],
    expected: list[Column],
    got_keys: Sequence[Hashable],
    keys: Sequence[Hashable],
    near: Near,
) -> list[int]:
    """Return, for each expected row, the position of an equal row with the same key, or else of a leftover row.

    The two tables must have the same keys, in any order.
    """
    is_numeric = [a.numbers is not None and b.numbers is not None for a, b in zip(got, expected)]
    values, groups = _split(got, is_numeric, got_keys)
    targets, expected_groups = _split(expected, is_numeric, keys)
    paired: dict[int, int] = {}
    for group, rows in expected_groups.items():
        if group in groups:
            paired |= _pair_by_numbers(values, groups[group], targets, rows, near)
    # A leftover row goes to an expected row with the same key, so that the message compares like with like.
    leftover = defaultdict(list)
    for row in sorted(set(range(len(keys))) - set(paired.values()), reverse=True):
        leftover[got_keys[row]].append(row)
    for row, key in enumerate(keys):
        if row not in paired:
            paired[row] = leftover[key].pop()
    return [paired[row] for row in range(len(keys))]


def _pair_by_numbers(
    values: np.ndarray, got_rows: list[int], targets: np.ndarray, expected_rows: list[int], near: Near
) -> dict[int, int]:
    """Pair rows that agree in everything but their numbers. Return the row of `values` for each row of `targets`."""
    free, wanted = _sorted(got_rows, values), _sorted(expected_rows, targets)
    paired = {}
    if len(free) == len(wanted):  # sorting pairs most rows at once
        fits = near(values[free], targets[wanted]).all(axis=1)
        paired = dict(zip(wanted[fits].tolist(), free[fits].tolist()))
        free, wanted = free[~fits], wanted[~fits]
    if len(wanted) <= _SEARCHED_UP_TO:
        for row in wanted.tolist():
            found = np.flatnonzero(near(values[free], targets[row]).all(axis=1))
            if len(found):
                paired[row] = int(free[found[0]])
                free = np.delete(free, found[0])
    unpaired = [row for row in wanted.tolist() if row not in paired]
    return paired | dict(zip(unpaired, free.tolist()))


def _split(
    columns: list[Column], is_numeric: list[bool], keys: Sequence[Hashable]
) -> tuple[np.ndarray, dict[Hashable, list[int]]]:
    """Return the table's numbers as a matrix, and its rows grouped by their key and their other entries."""
    numbers = [np.asarray(column.numbers) for column, numeric in zip(columns, is_numeric) if numeric]
    others = [column.items for column, numeric in zip(columns, is_numeric) if not numeric]
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row, (key, *items) in enumerate(zip(keys, *others)):
        groups[key, _exact_form(items)].append(row)
    return np.column_stack([np.zeros(len(keys)), *numbers]), groups


def _exact_form(item: Any) -> Hashable:
    """Return an entry in a form that can be hashed, with floats rounded so that near ones are usually equal."""
    if type(item) in (list, tuple):
        return tuple(map(_exact_form, item))
    if type(item) is float:
        return float(f"{item:.6g}")
    return item if isinstance(item, Hashable) else None


def _sorted(rows: list[int], numbers: np.ndarray) -> np.ndarray:
    """Sort rows by their numbers, in single precision so that rounding errors seldom decide the order."""
    return np.array(rows)[np.lexsort(numbers[rows].real.astype(np.float32).T[::-1])]
