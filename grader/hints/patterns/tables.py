"""Recognises patterns in DataFrames and Series. No label is quoted, since it may be part of a hidden answer."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from grader.core.values.tables import Fields, Table
from grader.hints.evidence import Hint, Pair
from grader.hints.patterns.answers import is_reversal_telling
from grader.judge.base import Tolerance
from grader.judge.compare import matches


@dataclass
class _Tables:
    """The student's table and the right one. Each public method tests one way in which they can differ."""

    got: Table
    right: Table
    tolerance: Tolerance

    def _same(self, got: Table, right: Table) -> bool:
        return matches(got, right, self.tolerance)

    def _same_but_for_index(self, got: Table, right: Table) -> bool:
        return len(got) == len(right) and self._same(replace(got, index_levels=right.index_levels), right)

    def _same_in_any_order(self, got: Table, right: Table) -> bool:
        return self._same(right.aligned(got, self.tolerance.near), right)

    def _same_single_column(self) -> bool:
        recast = replace(self.got, header_levels=self.right.header_levels, is_series=self.right.is_series)
        return len(self.got.columns) == len(self.right.columns) == 1 and self._same(recast, self.right)

    def is_transposed(self) -> bool:
        """Return whether the student's table would be right, in any order, with its rows and columns swapped."""
        got, right = self.got, self.right
        if got.is_series or right.is_series or Counter(got.row_labels) != Counter(right.column_labels):
            return False
        rows: Fields = [(list(row), "object") for row in zip(*(column.items for column in got.columns))]
        turned = Table(got.header_levels, got.index_levels, rows, is_series=False)
        return len(rows) == len(got) and self._same_in_any_order(turned, right)

    def is_right_but_a_series(self) -> bool:
        return self.got.is_series and not self.right.is_series and self._same_single_column()

    def is_right_but_a_frame(self) -> bool:
        return self.right.is_series and not self.got.is_series and self._same_single_column()

    def has_a_column_as_index(self) -> bool:
        return self.right.is_numbered and self._same_but_for_index(_reset_index(self.got), self.right)

    def has_the_index_as_column(self) -> bool:
        """Return whether the student's table is the right one after `reset_index()`."""
        if not self.got.is_numbered or len(self.got) != len(self.right):
            return False
        return self._same_in_any_order(
            self.got, replace(_reset_index(self.right), index_levels=self.got.index_levels)
        )

    def is_right_but_for_index(self) -> bool:
        return self._same_but_for_index(self.got, self.right)

    def is_right_but_not_numbered(self) -> bool:
        return self.right.is_numbered and self.is_right_but_for_index()

    def is_right_but_numbered(self) -> bool:
        return self.got.is_numbered and self.is_right_but_for_index()

    def is_reversed(self) -> bool:
        backwards = self.got.take(list(reversed(range(len(self.got)))))
        if self.right.is_numbered:
            return self._same_but_for_index(backwards, self.right)
        return self._same(backwards, self.right)

    def is_right_in_another_order(self) -> bool:
        return self._same_in_any_order(self.got, self.right)

    def is_right_but_for_extra_columns(self) -> bool:
        kept = [
            index for index, label in enumerate(self.got.column_labels) if label in self.right.column_labels
        ]
        if self.got.is_series or len(kept) == len(self.got.columns):
            return False
        return self._same(self.got.take(columns=kept), self.right)

    def is_right_but_for_column_labels(self) -> bool:
        if len(self.got.columns) != len(self.right.columns):
            return False
        return self._same(replace(self.got, header_levels=self.right.header_levels), self.right)

    def is_right_but_for_incomplete_rows(self) -> bool:
        return len(self.got) > len(self.right) and self._same(_drop_missing(self.got), self.right)

    def has_missing_for_zero(self) -> bool:
        return _has_missing(self.got) and self._same_in_any_order(_fill_with_zero(self.got), self.right)

    def has_zero_for_missing(self) -> bool:
        return _has_missing(self.right) and self._same(self.got, _fill_with_zero(self.right))


_EXPLANATIONS: dict[Callable[[_Tables], bool], Hint] = {
    _Tables.is_transposed: Hint(
        "table_transposed", "Its rows and columns are swapped. Which labels should be in the index?"
    ),
    _Tables.is_right_but_a_series: Hint(
        "series_for_frame",
        "It is a Series with the right values, but it should be a DataFrame. See .to_frame().",
    ),
    _Tables.is_right_but_a_frame: Hint(
        "frame_for_series",
        "It is a DataFrame with one column, but it should be a Series. Single brackets select a Series.",
    ),
    _Tables.has_a_column_as_index: Hint(
        "labels_in_index", "Its index should be a column. reset_index() turns the index into a column."
    ),
    _Tables.has_the_index_as_column: Hint(
        "labels_in_column",
        "One of its columns should be its index. Look for reset_index() or as_index=False, or use set_index().",
    ),
    _Tables.is_right_but_not_numbered: Hint(
        "index_not_reset",
        "Its values are right, but its rows should be numbered 0, 1, 2 and so on. See reset_index(drop=True).",
    ),
    _Tables.is_right_but_numbered: Hint(
        "index_lost",
        "Its values are right, but its rows have lost their labels. Look for reset_index, .values or a new table.",
    ),
    _Tables.is_reversed: Hint(
        "rows_reversed",
        "Its rows are right, but in reverse order. Should the sort be ascending or descending?",
    ),
    _Tables.is_right_in_another_order: Hint(
        "rows_unsorted",
        "Its rows are right, but in another order than those of the expected answer. Their order counts here.",
    ),
    _Tables.is_right_but_for_index: Hint("row_labels", "Its values are right, but its index is wrong."),
    _Tables.is_right_but_for_extra_columns: Hint(
        "extra_columns", "It is right except that it has extra columns. Which ones should it have?"
    ),
    _Tables.is_right_but_for_column_labels: Hint(
        "column_labels", "Its values are right, but its columns have the wrong labels."
    ),
    _Tables.is_right_but_for_incomplete_rows: Hint(
        "missing_values_kept", "It is right except for extra rows, which hold missing values. See dropna()."
    ),
    _Tables.has_missing_for_zero: Hint(
        "missing_for_zero", "It has missing values where the right answer has 0. See fill_value= or fillna()."
    ),
    _Tables.has_zero_for_missing: Hint(
        "zero_for_missing", "It has 0 where the right answer has missing values. Leave them missing."
    ),
}


def explain(pairs: list[Pair]) -> Iterator[Hint]:
    """Recognise a table that is right except for one thing, such as its index."""
    failed = [pair for pair in pairs if pair.failed]
    if all(map(_is_right_but_unlabelled, failed)):
        yield Hint(
            "no_labels", "Its values are right, but it has no labels. It should be a DataFrame or a Series."
        )
    if not _are_tables(failed):
        return
    tables = [_Tables(pair.got, pair.expected, pair.tolerance) for pair in failed]
    for holds, hint in _EXPLANATIONS.items():
        if holds is _Tables.is_reversed and not is_reversal_telling(len(pair.got) for pair in failed):
            continue
        if all(map(holds, tables)):
            yield hint


def describe(pairs: list[Pair]) -> Iterator[Hint]:
    """State each way in which every wrong table differs from the right one."""
    failed = [pair for pair in pairs if pair.failed]
    if _are_tables(failed):
        first, *others = (list(differences(pair.got, pair.expected)) for pair in failed)
        yield from (hint.about("It") for hint in first if all(hint in hints for hints in others))


def differences(got: Table, right: Table) -> Iterator[Hint]:
    """Yield the facts about how one table's form differs from the right one's. Each starts with its verb."""
    if got.is_series != right.is_series:
        yield Hint("", f"is {got.kind}, but it should be {right.kind}.")
    if set(got.column_labels) < set(right.column_labels):
        yield Hint("missing_columns", "lacks a column. Which columns should it have?")
    if Counter(got.column_labels) != Counter(right.column_labels):
        yield Hint("", "has the wrong columns. Print their labels, and compare them with the problem.")
    if len(got) < len(right):
        yield Hint("missing_rows", "has too few rows. Print the number of rows after each step.")
    if len(got) > len(right):
        yield Hint("extra_rows", "has too many rows. Print the number of rows after each step.")
    if Counter(got.row_labels) != Counter(right.row_labels):
        yield Hint("", "has the wrong index. Print the labels of its rows.")
    if _has_missing(got) and not _has_missing(right):
        yield Hint(
            "missing_values",
            "has missing values, but the right answer has none. Find the step at which they first appear.",
        )


def _are_tables(pairs: list[Pair]) -> bool:
    return all(type(pair.got) is type(pair.expected) is Table for pair in pairs)


def _is_right_but_unlabelled(pair: Pair) -> bool:
    """Return whether a table is expected, and the result has its values without being a table."""
    if type(pair.expected) is not Table or type(pair.got) is Table:
        return False
    return matches(pair.got, pair.expected.bare(), replace(pair.tolerance, nan_matches=True))


def _reset_index(table: Table) -> Table:
    """Return the table with its index moved into its columns and its rows numbered, as `reset_index` does."""
    labels = [table.header[0].items[0]] if table.is_series else table.column_labels
    header = [level.name for level in table.index] + labels
    numbers = list(range(len(table)))
    return Table(
        [(numbers, "object")], [(header, "object")], table.index_levels + table.data, is_series=False
    )


def _has_missing(table: Table) -> bool:
    return any(item is None for column in table.columns for item in column.items)


def _fill_with_zero(table: Table) -> Table:
    filled: Fields = []
    for column in table.columns:
        filled.append(([0 if item is None else item for item in column.items], "object"))
    return replace(table, data=filled)


def _drop_missing(table: Table) -> Table:
    complete = [
        row for row in range(len(table)) if all(column.items[row] is not None for column in table.columns)
    ]
    return table.take(complete)
