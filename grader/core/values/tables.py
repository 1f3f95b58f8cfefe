"""Adapts pandas's DataFrame and Series, and the Table of Berkeley's `datascience`.

Labels count in a comparison. Dtypes, the names of axes and the order of columns do not.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.core.terminal import count
from grader.core.values.base import Adapter, Cells, Convert, Keep, Mismatch, Near, Show, missing_and_extra
from grader.core.values.columns import Column, Positions
from grader.core.values.matching import combined, keys_of, match_rows, order_by_keys

if TYPE_CHECKING:
    from pandas import DataFrame, Index, Series

_SHOWN_ROWS, _SHOWN_COLUMNS, _SHOWN_CHARACTERS = 6, 6, 20
Fields = list[tuple[Any, ...]]  # the fields of a `Column`, for each of several columns


@dataclass(frozen=True, eq=False)
class Table(Adapter):
    """A table as columns: one for each level of its index and of its header, and one for each column of data."""

    adapts = ("pandas.DataFrame", "pandas.Series", "datascience.Table")
    kept_from = Keep.LABELS
    index_levels: Fields
    header_levels: Fields
    data: Fields
    is_series: bool
    is_datascience: bool = False

    @classmethod
    def of(cls, value: "DataFrame | Series", convert: Convert) -> "Table":
        def levels(index: "Index") -> Fields:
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
    def row_labels(self) -> list[Hashable]:
        return _labels(self.index)

    @cached_property
    def column_labels(self) -> list[Hashable]:
        if self.is_series:
            return [None]
        return _labels(self.header)

    def __len__(self) -> int:
        return len(self.index[0])

    @property
    def is_numbered(self) -> bool:
        """Whether its index is pandas's default one, which only counts 0, 1, 2 and so on."""
        return [(level.dtype, level.name) for level in self.index] == [("range", None)]

    def is_sound(self) -> bool:
        if not type(self.index_levels) is type(self.header_levels) is type(self.data) is list:
            return False
        if not all(column.is_sound() for column in (*self.index, *self.header, *self.columns)):
            return False
        heights = set(map(len, self.index + self.columns))
        widths = set(map(len, self.header))
        if heights != {len(self)} or widths != {len(self.columns)}:
            return False
        return self.is_series is False or (self.is_series is True and len(self.columns) == 1)

    def live(self) -> object:
        if self.is_series:
            series = self.columns[0].as_series().set_axis(_pandas_index(self.index))
            series.name = self.header[0].values[0]
            return series
        by_position = dict(enumerate(column.as_series() for column in self.columns))
        frame = import_module("pandas").DataFrame(by_position, range(len(self)))
        frame.index, frame.columns = _pandas_index(self.index), _pandas_index(self.header)
        if self.is_datascience:
            pairs = [item for label, column in frame.items() for item in (label, column.tolist())]
            return import_module("datascience").Table().with_columns(pairs)
        return frame

    def bare(self) -> object:
        if self.is_series:
            return self.columns[0].bare()
        numbers = [column.numbers for column in self.columns if column.numbers is not None]
        if len(numbers) < len(self.columns):
            return [list(row) for row in zip(*(column.items for column in self.columns))]
        if numbers:
            return np.column_stack(numbers)
        return np.empty((len(self), 0))

    def like(self, expected: object) -> object:
        if self.is_series and type(expected) is dict and len(set(self.row_labels)) == len(self):
            return dict(zip(self.row_labels, self.columns[0].items))
        return self.bare()

    def take(self, rows: Positions | None = None, columns: Positions | None = None) -> "Table":
        """Return a table of the rows and columns at these positions. None stands for all of them."""
        if columns is None:
            data = self.columns
        else:
            data = [self.columns[position] for position in columns]
        return Table(
            _taken(self.index, rows), _taken(self.header, columns), _taken(data, rows), self.is_series
        )

    def aligned(self, got: object, near: Near | None = None) -> Any:
        if self.is_series and type(got) is dict:
            index, values = (list(got), "object"), (list(got.values()), "object")
            got = Table([index], [([None], "object")], [values], True)
        if type(got) is not Table or got.is_series != self.is_series:
            return got
        if got.column_labels != self.column_labels:
            if Counter(got.column_labels) != Counter(self.column_labels):
                return got
            got = got.take(columns=order_by_keys(_label_keys(got.column_labels, self.column_labels)))
        if near is None or len(got) != len(self):
            return got
        return self._with_rows_paired(got, near)

    def _row_keys(self, got: "Table") -> np.ndarray:
        """Return keys that are equal where the rows of an equally long table have the same labels as these."""
        if len(got.index) != len(self.index):  # one level of tuples equals several levels
            return _label_keys(got.row_labels, self.row_labels)
        first, *others = (keys_of(own, right, _label) for own, right in zip(got.index, self.index))
        return combined(first, others)

    def _with_rows_paired(self, got: "Table", near: Near) -> "Table":
        """Return `got` with its rows in this table's order, or unchanged if its row labels differ.

        Rows are paired by label, and by their values where labels repeat or only number the rows.
        """
        keys = self._row_keys(got)
        rows = order_by_keys(keys)
        if rows is None:
            return got
        if self.is_numbered:  # labels that only count the rows do not say which row is which
            rows = match_rows(got.columns, self.columns, np.zeros_like(keys), near)
        elif (np.bincount(keys[1]) > 1).any():  # nor do labels that occur twice
            rows = match_rows(got.columns, self.columns, keys, near)
        return Table(self.index_levels, got.header_levels, _taken(got.columns, rows), got.is_series)

    def aligned_within(self, got: "Table", runs: list[slice], near: Near) -> "Table":
        """Reorder the rows of `got` to match this table's, moving each row only within its run of positions.

        `got` must have the same columns in the same order, and the same number of rows.
        """
        run_numbers = np.repeat(np.arange(len(runs)), [run.stop - run.start for run in runs])
        run_keys, row_keys = np.stack([run_numbers, run_numbers]), self._row_keys(got)
        if self.is_numbered and np.array_equal(*row_keys):
            rows = match_rows(got.columns, self.columns, run_keys, near)
            return replace(got.take(rows), index_levels=got.index_levels)
        keys = combined(run_keys, [row_keys])
        if order_by_keys(keys) is None:
            return got
        return got.take(match_rows(got.columns, self.columns, keys, near))

    def against(self, got: object, show: Show) -> Iterable[Cells]:
        got = self.aligned(got)
        if type(got) is not Table:
            raise Mismatch("type", summary=f"The result should be {self.kind}.")
        if got.is_series != self.is_series:
            raise Mismatch("shape", summary=f"The result is {got.kind} and should be {self.kind}.")
        if got.column_labels != self.column_labels:
            faults = missing_and_extra("column", got.column_labels, self.column_labels, show)
            raise Mismatch("keys", faults, "The table has the wrong columns.")
        self._require_same_rows(got, show)
        return [self._cells(*column, show) for column in zip(self.column_labels, got.columns, self.columns)]

    def _require_same_rows(self, got: "Table", show: Show) -> None:
        """Raise Mismatch, with the difference in words, unless `got` has this table's row labels in the same order."""
        has_same_shape = (len(got), len(got.index)) == (len(self), len(self.index))
        if has_same_shape and not any(map(Column.rows_that_may_differ, got.index, self.index)):
            return
        if got.row_labels == self.row_labels:
            return
        faults = missing_and_extra("row", got.row_labels, self.row_labels, show)
        if len(got) != len(self):
            message = f"has {count(len(got), 'row')}, not {len(self)}: it {faults}"
            raise Mismatch("shape", message, "The table has the wrong number of rows.")
        if faults:
            raise Mismatch("keys", faults, "The table has the wrong index (the labels of its rows).")
        for position, (label, right) in enumerate(zip(got.row_labels, self.row_labels)):
            if label != right:
                where = f"at position {position} is the row {show(label)}, where {show(right)} should be"
                summary = "The rows of the table are in the wrong order."
                raise Mismatch("close", f"has its rows in the wrong order: {where}", summary)

    def _cells(self, label: object, got: Column, expected: Column, show: Show) -> Cells:
        """Return the entries of one column to compare: all if they are numbers, or else those that may differ."""

        def where(row: int) -> str:
            """Return words for an entry's place, such as " at row 3, column 'x'"."""
            at_row = f" at row {show(self.take([row], []).row_labels[0])}"
            if self.is_series:
                return at_row
            return f"{at_row}, column {show(label)}"

        if got.numbers is not None and expected.numbers is not None:
            return Cells(got.numbers, expected.numbers, where, column=label)
        rows = got.rows_that_may_differ(expected)
        items = got.take(rows).items, expected.take(rows).items
        return Cells(*items, lambda position: where(rows[position]), column=label, size=len(self))

    @property
    def kind(self) -> str:
        if self.is_series:
            return "a Series"
        return "a DataFrame"

    def describe(self) -> str:
        rows = f"{self.kind} of {count(len(self), 'row')}"
        if self.is_series:
            return rows
        return f"{rows} and {count(len(self.columns), 'column')}"

    def preview(self, show: Show) -> str:
        def cell(value: object) -> str:
            """Return one entry as short text, without quotes. A missing value is "NaN"."""
            if value is None:
                return "NaN"
            text = show(value)
            if type(value) is str:
                text = text[1:-1]  # without the quotes
            return text[:_SHOWN_CHARACTERS]

        height, width = min(len(self), _SHOWN_ROWS), min(len(self.columns), _SHOWN_COLUMNS)
        corner = self.take(list(range(height)), list(range(width)))
        columns = [["", *map(cell, corner.row_labels)]]
        for label, column in zip(corner.column_labels, corner.columns):
            columns.append([cell(label), *map(cell, column.items)])
        padded = [[text.rjust(max(map(len, column))) for text in column] for column in columns]
        header, *rows = ("  ".join(row) for row in zip(*padded))
        if not self.is_series:
            rows.insert(0, header)
        return "\n".join([self.describe(), *rows])


def _taken(columns: list[Column], positions: Positions | None) -> Fields:
    """Return the fields of each column, with only the values at these positions, or with all for None."""
    if positions is not None:
        columns = [column.take(positions) for column in columns]
    return [column.fields() for column in columns]


def _pandas_index(levels: list[Column]) -> "Index":
    indexes = [level.as_index() for level in levels]
    if len(indexes) > 1:
        return import_module("pandas").MultiIndex.from_arrays(indexes)
    return indexes[0]


def _labels(levels: list[Column]) -> list[Hashable]:
    """Return the labels along one axis. With several levels, each label is a tuple."""
    labels = [list(map(_label, level.items)) for level in levels]
    if len(labels) == 1:
        return labels[0]
    return list(zip(*labels))


def _label(item: object) -> Hashable:
    """Return a label in a form that can be hashed and compared exactly."""
    if type(item) is float and not item.is_integer():
        return float(f"{item:.12g}")  # a computed label may differ in its last bits
    if type(item) is tuple:
        return tuple(map(_label, item))
    if isinstance(item, Hashable):
        return item
    return type(item).__name__


def _label_keys(labels: list[Hashable], wanted: list[Hashable]) -> np.ndarray:
    return keys_of(Column(labels, "object"), Column(wanted, "object"), _label)
