"""Defines the judge for a sorted answer, such as "the most common first", in which rows may tie."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from grader.core.values.tables import Table
from grader.judge.base import Arguments, Trial
from grader.judge.close import ATOL, RTOL, Close, as_rows, reorder_together
from grader.judge.compare import as_items, matches
from grader.judge.pairing import pair_items

SortKey = str | int | list[str | int] | Callable[[Any, Arguments], object] | None


class TiesInAnyOrder(Close):
    """Accepts the reference's rows or items in the reference's order, but lets those that tie change places.

    `by` says what the answer is sorted by:

    - for a Series, nothing, which means its values
    - for a DataFrame, a column's label or a list of labels
    - for a list of tuples or dicts, the position or the key, or a list of them
    - for parts of equal length, as in `return words, counts`, the name of a part
    - for any list or array, a function `(item, arguments)` that returns the item's sort key
    """

    def __init__(self, by: SortKey = None, rtol: float = RTOL, atol: float = ATOL) -> None:
        super().__init__(rtol, atol)
        self.by = by

    def expect(self, answer: object) -> object:
        """Return the reference's answer. Raise ValueError, as the plan is made, if `by` does not suit it."""
        if type(answer) is not Table:
            if self.by is None or as_items(answer) is None:
                raise ValueError("TiesInAnyOrder needs a Series, or by= and a DataFrame, a list or an array")
        elif not answer.is_series and not set(self._keys()) <= set(answer.column_labels):
            raise ValueError(f"TiesInAnyOrder needs by= to name columns among {answer.column_labels}")
        return answer

    def aligned(self, got: object, trial: Trial) -> object:
        """Put the rows in the reference's order, if that only moves rows that tie."""
        got, expected = trial.in_order(got), trial.expected
        if type(expected) is Table:
            return self._align_table(got, expected)
        if type(expected) is tuple and all(key in trial.parts for key in self._keys()):
            return self._align_parts(got, trial)
        items, targets = as_items(got), as_items(expected)
        if items is None or targets is None or len(items) != len(targets):
            return got
        sort_keys = [self._sort_key(target, trial.arguments) for target in targets]
        return [items[position] for position in self._order(items, targets, sort_keys)]

    def _keys(self) -> list[Any]:
        """Return `by` as a list of labels, positions or names."""
        if isinstance(self.by, list | tuple):
            return list(self.by)
        return [self.by]

    def _sort_key(self, item: Any, arguments: Arguments) -> object:
        """Return what an item is sorted by: the result of the function `by`, or else the entries that `by` names."""
        if callable(self.by):
            # An entry of an array comes as an array with no axes, which could not be looked up in a dict.
            if getattr(item, "shape", None) == ():
                item = item.item()
            return self.by(item, arguments)
        return [item[key] for key in self._keys()]

    def _runs(self, sort_keys: Sequence[object]) -> list[slice]:
        """Split the positions into runs in which the reference's sort keys tie."""
        tolerance = replace(self._tolerance(), nan_matches=True)
        starts = [0]
        for position, sort_key in enumerate(sort_keys):
            if not matches(_plain(sort_key), _plain(sort_keys[starts[-1]]), tolerance):
                starts.append(position)
        return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(sort_keys)])]

    def _order(
        self, items: Sequence[object], targets: Sequence[object], sort_keys: Sequence[object]
    ) -> list[int]:
        """Return, for each target, the position of its item among those that tie with it."""
        order = []
        for run in self._runs(sort_keys):
            order += [
                run.start + position for position in pair_items(items[run], targets[run], self._tolerance())
            ]
        return order

    def _align_parts(self, got: object, trial: Trial) -> object:
        """Reorder together all the parts that are as long as the part that they are sorted by."""
        parts = as_items(got)
        if parts is None or len(parts) != len(trial.expected):
            return got
        expected = trial.expected
        sort_keys = as_rows(expected, [trial.parts.index(key) for key in self._keys()])
        indices = [index for index, part in enumerate(expected) if _length(part) == len(sort_keys)]
        if not sort_keys or any(_length(parts[index]) != len(sort_keys) for index in indices):
            return got
        order = self._order(as_rows(parts, indices), as_rows(expected, indices), sort_keys)
        reorder_together(parts, indices, order)
        return tuple(parts)

    def _align_table(self, got: object, expected: Table) -> object:
        """Return the student's table with rows that tie in the expected order, if its size and columns are right."""
        got = expected.aligned(got)
        if type(got) is not Table or (len(got), got.column_labels) != (len(expected), expected.column_labels):
            return got
        labels = [None] if expected.is_series else self._keys()
        columns = [expected.columns[expected.column_labels.index(label)].items for label in labels]
        runs = self._runs(list(zip(*columns)))
        return expected.aligned_within(got, runs, self._tolerance().near)


def _length(part: object) -> int:
    return len(as_items(part) or [])


def _plain(sort_key: Any) -> object:
    """Turn numpy's numbers, which an author's function may return, into Python's."""
    if type(sort_key) in (list, tuple):
        return [_plain(item) for item in sort_key]
    if hasattr(sort_key, "tolist"):
        return sort_key.tolist()
    return sort_key
