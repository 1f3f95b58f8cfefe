"""pandas's DataFrame and Series, and the Table of Berkeley's `datascience`.

Labels count. Dtypes, the names of axes and the order of columns do not.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from grader.core.values.base import Adapter, Cells, Convert, Keep, Mismatch, Near, Show, counted
from grader.core.values.columns import Column
from grader.core.values.matching import match_rows

_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARACTERS = 6, 6, 20
Fields = list[tuple[Any, ...]]  # of columns


@dataclass(frozen=True, eq=False)
class Table(Adapter):
    adapts = ("pandas.DataFrame", "pandas.Series", "datascience.Table")
    kept_from = Keep.LABELS
    index_levels: Fields
    header_levels: Fields
    data: Fields
    is_series: bool
    is_datascience: bool = False

    @classmethod
    def of(cls, value: Any, convert: Convert) -> "Table":
        def levels(index: Any) -> Fields:
            return [Column.of(index.get_level_values(n), convert).fields() for n in range(index.nlevels)]

        if not hasattr(type(value), "iloc"):
            return replace(cls.of(value.to_df(), convert), is_datascience=True)
        if value.ndim == 1:
            header: Fields = [([convert(value.name)], "object", None, None)]
            return cls(levels(value.index), header, [Column.of(value, convert).fields()], True)
        data = [Column.of(column, convert).fields() for _, column in value.items()]
        return cls(levels(value.index), levels(value.columns), data, False)

    @cached_property
    def index(self) -> list[Column]:
        return [Column(*fields) for fields in self.index_levels]

    @cached_property
    def header(self) -> list[Column]:
        return [Column(*fields) for fields in self.header_levels]

    @cached_property
    def columns(self) -> list[Column]:
        return [Column(*fields) for fields in self.data]

    @cached_property
    def row_labels(self) -> list[Any]:
        return _labels(self.index)

    @cached_property
    def column_labels(self) -> list[Any]:
        return [None] if self.is_series else _labels(self.header)

    def __len__(self) -> int:
        return len(self.index[0])

    @property
    def is_numbered(self) -> bool:
        """Whether its rows have only the numbers that pandas gives by default."""
        return [(level.dtype, level.name) for level in self.index] == [("range", None)]

    def is_sound(self) -> bool:
        return (
            type(self.index_levels) is type(self.header_levels) is type(self.data) is list
            and all(column.is_sound() for column in (*self.index, *self.header, *self.columns))
            and {len(column) for column in (*self.index, *self.columns)} == {len(self)}
            and {len(level) for level in self.header} == {len(self.columns)}
            and (self.is_series is False or (self.is_series is True and len(self.columns) == 1))
        )

    def live(self) -> Any:
        pandas = import_module("pandas")

        def axis(levels: list[Column]) -> Any:
            made = [level.as_index() for level in levels]
            return pandas.MultiIndex.from_arrays(made) if len(made) > 1 else made[0]

        if self.is_series:
            series = self.columns[0].as_series().set_axis(axis(self.index))
            series.name = self.header[0].values[0]
            return series
        frame = pandas.DataFrame(dict(enumerate(c.as_series() for c in self.columns)), range(len(self)))
        frame.index, frame.columns = axis(self.index), axis(self.header)
        if self.is_datascience:
            pairs = [item for label, column in frame.items() for item in (label, column.tolist())]
            return import_module("datascience").Table().with_columns(pairs)
        return frame

    def bare(self) -> Any:
        if self.is_series:
            return self.columns[0].bare()
        numbers = [column.numbers for column in self.columns if column.numbers is not None]
        if len(numbers) < len(self.columns):
            return [list(row) for row in zip(*(column.items for column in self.columns))]
        return np.column_stack(numbers) if numbers else np.empty((len(self), 0))

    def like(self, expected: Any) -> Any:
        if self.is_series and type(expected) is dict and len(set(self.row_labels)) == len(self):
            return dict(zip(self.row_labels, self.columns[0].items))
        return self.bare()

    def take(self, rows: list[int] | None = None, columns: list[int] | None = None) -> "Table":
        def taken(levels: list[Column], order: list[int] | None) -> Fields:
            return [(level if order is None else level.take(order)).fields() for level in levels]

        data = self.columns if columns is None else [self.columns[position] for position in columns]
        return Table(taken(self.index, rows), taken(self.header, columns), taken(data, rows), self.is_series)

    def aligned(self, got: Any, near: Near | None = None) -> Any:
        if self.is_series and type(got) is dict:
            index, values = (list(got), "object"), (list(got.values()), "object")
            got = Table([index], [([None], "object")], [values], True)
        if type(got) is not Table or got.is_series != self.is_series:
            return got
        if (columns := _order(got.column_labels, self.column_labels)) is None:
            return got
        got = got.take(columns=columns)
        if near is None or (rows := _order(got.row_labels, self.row_labels)) is None:
            return got
        if len(set(self.row_labels)) == len(self) and not self.is_numbered:
            return got.take(rows)
        # Labels that recur, or that only count the rows, do not say which row is which.
        got_keys, keys = (
            [None] * len(self) if self.is_numbered else table.row_labels for table in (got, self)
        )
        by_values = got.take(match_rows(got.columns, self.columns, got_keys, keys, near))
        return Table(self.index_levels, by_values.header_levels, by_values.data, self.is_series)

    def against(self, got: Any, show: Show) -> Iterable[Cells]:
        got = self.aligned(got)
        if type(got) is not Table or got.is_series != self.is_series:
            raise Mismatch("shape" if type(got) is Table else "type")
        if faults := list(_faults("column", got.column_labels, self.column_labels, show)):
            raise Mismatch("keys", " and ".join(faults))
        if faults := list(_faults("row", got.row_labels, self.row_labels, show)):
            size = "" if len(got) == len(self) else f"has {counted(len(got), 'row')}, not {len(self)}: it "
            raise Mismatch("shape" if size else "keys", size + " and ".join(faults))
        for position, (label, due) in enumerate(zip(got.row_labels, self.row_labels)):
            if label != due:
                where = f"at position {position} is the row {show(label)}, where {show(due)} should be"
                raise Mismatch("close", f"has its rows in the wrong order: {where}")
        for label, given, column in zip(self.column_labels, got.columns, self.columns):
            across = "" if self.is_series else f", column {show(label)}"

            def place(row: int, across: str = across) -> str:
                return f" at row {show(self.row_labels[row])}{across}"

            if given.numbers is None or column.numbers is None:
                yield Cells(given.items, column.items, place)
            else:
                yield Cells(given.numbers, column.numbers, place)

    def describe(self) -> str:
        if self.is_series:
            return f"a Series of {counted(len(self), 'row')}"
        return f"a DataFrame of {counted(len(self), 'row')} and {counted(len(self.columns), 'column')}"

    def preview(self, show: Show) -> str:
        def cell(value: Any) -> str:
            text = "NaN" if value is None else show(value)
            return (text[1:-1] if type(value) is str else text)[:_SHOWN_CHARACTERS]

        top = self.take(
            list(range(min(len(self), _SHOWN_ROWS))), list(range(len(self.columns)))[:_SHOWN_COLUMNS]
        )
        columns = [["", *map(cell, top.row_labels)]]
        columns += [
            list(map(cell, [name, *column.items])) for name, column in zip(top.column_labels, top.columns)
        ]
        padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
        return "\n".join([self.describe(), *["  ".join(row) for row in zip(*padded)][self.is_series :]])


def _labels(levels: list[Column]) -> list[Any]:
    labels = [list(map(_label, level.items)) for level in levels]
    return labels[0] if len(labels) == 1 else list(zip(*labels))


def _label(item: Any) -> Any:
    if type(item) is float and not item.is_integer():
        return float(f"{item:.12g}")  # one that was computed may differ in its last bits
    if type(item) is tuple:
        return tuple(map(_label, item))
    return item if isinstance(item, Hashable) else type(item).__name__


def _order(labels: list[Any], wanted: list[Any]) -> list[int] | None:
    """The positions that put `labels` in the order of `wanted`, if they are the same labels."""
    if len(labels) != len(wanted):
        return None
    positions: dict[Any, deque[int]] = {label: deque() for label in wanted}
    for position, label in enumerate(labels):
        positions.get(label, deque()).append(position)
    order = [positions[label].popleft() for label in wanted if positions[label]]
    return order if len(order) == len(wanted) else None


def _faults(thing: str, labels: list[Any], wanted: list[Any], show: Show) -> Iterator[str]:
    if labels == wanted:
        return
    left, extra = Counter(wanted), []
    for label in labels:
        if left[label]:
            left[label] -= 1
        else:
            extra.append(label)
    if missing := list(left.elements()):
        yield f"lacks the {thing} {show(missing[0])} ({len(missing)} missing)"
    if extra:
        which = "has once too often the" if extra[0] in left else "should not have the"
        yield f"{which} {thing} {show(extra[0])} ({len(extra)} extra)"
