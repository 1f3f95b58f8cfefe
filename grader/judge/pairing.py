"""Pairs the items of two lists whose order does not count. `core/values/matching.py` does the same for tables."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from grader.judge.base import Tolerance
from grader.judge.compare import matches

SortKey = tuple[tuple[float, str], ...]
_PATIENCE = (
    100_000  # comparisons; once a target has no match, the rest of the pairing only serves the message
)
_ENTRIES_IN_A_KEY = 64  # of an array


def pair_items(items: Sequence[object], targets: Sequence[object], tolerance: Tolerance) -> list[int]:
    """Return, for each target, the position of an item that matches it, or else of an item that is left over."""
    pairing = _Pairing(items, targets, tolerance)
    if not pairing.pair_sorted():  # one wrong item shifts many others in the sorted order
        pairing.pair_equal_keys()
        pairing.search(pairing.sorted_targets, _PATIENCE)
        pairing.search(range(len(targets)), patience=0)  # a message names the first target that has no match
    left = iter(sorted(pairing.free_items()))
    return [pairing.order[index] if index in pairing.order else next(left) for index in range(len(targets))]


class _Pairing:
    """Pairs items with targets. Sort keys only suggest a pair, and `matches` decides."""

    def __init__(self, items: Sequence[object], targets: Sequence[object], tolerance: Tolerance) -> None:
        self._items, self._targets, self._tolerance = items, targets, tolerance
        self._item_keys, self._target_keys = list(map(_sort_key, items)), list(map(_sort_key, targets))
        self._sorted_items = sorted(range(len(items)), key=self._item_keys.__getitem__)
        self.sorted_targets = sorted(range(len(targets)), key=self._target_keys.__getitem__)
        self.order: dict[int, int] = {}  # the position of each paired target's item

    def free_items(self) -> list[int]:
        """Return the positions of the items that have no target yet, in sorted order."""
        taken = set(self.order.values())
        return [position for position in self._sorted_items if position not in taken]

    def _fits(self, position: int, index: int) -> bool:
        return matches(self._items[position], self._targets[index], self._tolerance)

    def pair_sorted(self) -> bool:
        """Pair all of them in sorted order and return True, if every such pair matches."""
        if not all(map(self._fits, self._sorted_items, self.sorted_targets)):
            return False
        self.order = dict(zip(self.sorted_targets, self._sorted_items))
        return True

    def pair_equal_keys(self) -> None:
        """Pair each target with the next item that has the same sort key, if that matches."""
        by_key: dict[SortKey, list[int]] = defaultdict(list)
        for position in reversed(self._sorted_items):
            by_key[self._item_keys[position]].append(position)
        for index, key in enumerate(self._target_keys):
            if by_key[key] and self._fits(by_key[key][-1], index):
                self.order[index] = by_key[key].pop()

    def search(self, indices: Iterable[int], patience: int) -> None:
        """Look through the free items for each of these targets that has none, until `patience` tries were in vain."""
        free = self.free_items()
        for index in [index for index in indices if index not in self.order]:
            position = next((position for position in free if self._fits(position, index)), None)
            if position is None:
                patience -= len(free)
            else:
                self.order[index] = position
                free.remove(position)
            if patience < 0:
                return


def _sort_key(value: object) -> SortKey:
    """Return a key by which any two values can be sorted, and which values that match usually share."""
    return tuple(_entries(value))


def _entries(value: Any) -> Iterator[tuple[float, str]]:
    """Yield each number and each text in a value. Numbers are rounded, so that rounding errors seldom decide an order."""
    if type(value) is str:
        yield 0, value
    elif type(value) is int:
        yield value, ""
    elif type(value) in (float, bool):
        yield (0, "nan") if math.isnan(value) else (float(f"{round(value, 9):.6g}"), "")
    elif type(value) is np.ndarray:
        yield from _entries(value.ravel()[:_ENTRIES_IN_A_KEY].tolist())
    elif type(value) in (list, tuple):
        for item in value:
            yield from _entries(item)
    elif type(value) is dict:
        yield from _entries([[key, value[key]] for key in sorted(value, key=_sort_key)])
    elif type(value) is set:
        yield from _entries(sorted(value, key=_sort_key))
