"""Answers that are DataFrames or Series. No label is quoted, since it may be part of a hidden answer."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from grader.core.values.tables import Table
from grader.hints.patterns.answers import Hint, Pair
from grader.judge.compare import Tolerance, matches

TableTest = Callable[[Table, Table, Tolerance], Any]


def _same_values(got: Table, right: Table, tolerance: Tolerance) -> bool:
    """Whatever its rows are called."""
    return len(got) == len(right) and matches(replace(got, index_levels=right.index_levels), right, tolerance)


def _same_rows(got: Table, right: Table, tolerance: Tolerance) -> bool:
    return matches(right.aligned(got, tolerance.near), right, tolerance)


def _reversed(got: Table, right: Table, tolerance: Tolerance) -> bool:
    backwards = got.take(list(range(len(got)))[::-1])
    return len(got) > 2 and (_same_values if right.is_numbered else matches)(backwards, right, tolerance)


def _swapped(got: Table, right: Table, tolerance: Tolerance) -> bool:
    if got.is_series or right.is_series or Counter(got.row_labels) != Counter(right.column_labels):
        return False
    rows = [(list(row), "object") for row in zip(*(column.items for column in got.columns))]
    turned = Table(got.header_levels, got.index_levels, list(rows), False)
    return len(rows) == len(got) and _same_rows(turned, right, tolerance)


def _with_index_as_columns(table: Table) -> Table:
    names = [level.name for level in table.index]
    names += [table.header[0].items[0]] if table.is_series else table.column_labels
    numbers = list(range(len(table))), "object"
    return Table([numbers], [(names, "object")], table.index_levels + table.data, False)


def _only_the_right_columns(got: Table, right: Table, tolerance: Tolerance) -> bool:
    kept = [i for i, label in enumerate(got.column_labels) if label in right.column_labels]
    return (
        not got.is_series
        and len(kept) < len(got.columns)
        and matches(got.take(columns=kept), right, tolerance)
    )


def _renamed(got: Table, right: Table, tolerance: Tolerance) -> bool:
    return (
        len(got.columns) == len(right.columns)
        and Counter(got.column_labels) != Counter(right.column_labels)
        and matches(replace(got, header_levels=right.header_levels), right, tolerance)
    )


def _other_container(got: Table, right: Table, tolerance: Tolerance) -> bool:
    same_kind = replace(got, header_levels=right.header_levels, is_series=right.is_series)
    return len(got.columns) == len(right.columns) == 1 and matches(same_kind, right, tolerance)


def _has_gap(table: Table) -> bool:
    return any(item is None for column in table.columns for item in column.items)


def _zeros_for_gaps(table: Table) -> Table:
    filled = [([0 if item is None else item for item in c.items], "object") for c in table.columns]
    return replace(table, data=list(filled))


def _without_gaps(table: Table) -> Table:
    return table.take([i for i in range(len(table)) if all(c.items[i] is not None for c in table.columns)])


_SLIPS: list[tuple[str, TableTest, str]] = [
    (
        "table_transposed",
        _swapped,
        "Its rows and columns are swapped. Which labels should run down the side?",
    ),
    (
        "series_for_frame",
        lambda got, right, t: got.is_series and not right.is_series and _other_container(got, right, t),
        "It is a Series with the right values, where a DataFrame is asked for. See .to_frame().",
    ),
    (
        "frame_for_series",
        lambda got, right, t: right.is_series and not got.is_series and _other_container(got, right, t),
        "It is a DataFrame of one column, where a Series is asked for. Single brackets pick a Series.",
    ),
    (
        "labels_in_index",
        lambda got, right, t: right.is_numbered and _same_values(_with_index_as_columns(got), right, t),
        "What should be a column is its index. reset_index() makes a column of it.",
    ),
    (
        "labels_in_column",
        lambda got, right, t: (
            got.is_numbered and _same_rows_unlabelled(got, _with_index_as_columns(right), t)
        ),
        "What should be its index is a column. Look for a reset_index() or as_index=False, or use set_index().",
    ),
    (
        "index_not_reset",
        lambda got, right, t: right.is_numbered and _same_values(got, right, t),
        "Its values are right, and its rows should be numbered afresh from 0: reset_index(drop=True).",
    ),
    (
        "index_lost",
        lambda got, right, t: got.is_numbered and _same_values(got, right, t),
        "Its values are right, and its rows have lost their labels. Look for reset_index, .values or a new table.",
    ),
    ("rows_reversed", _reversed, "Its rows are right, in reverse order. Should the sort rise or fall?"),
    ("rows_unsorted", _same_rows, "Its rows are right, in another order. Sort them as the problem asks."),
    ("row_labels", _same_values, "Its values are right, and its rows have other labels than they should."),
    ("extra_columns", _only_the_right_columns, "It is right but for extra columns. Select those asked for."),
    ("column_labels", _renamed, "Its values are right, and its columns have other labels than they should."),
    (
        "missing_values_kept",
        lambda got, right, t: len(got) > len(right) and matches(_without_gaps(got), right, t),
        "It is right but for extra rows, which hold missing values. See dropna().",
    ),
    (
        "missing_for_zero",
        lambda got, right, t: _has_gap(got) and _same_rows(_zeros_for_gaps(got), right, t),
        "It has missing values where the answer has 0. See fill_value= or fillna().",
    ),
    (
        "zero_for_missing",
        lambda got, right, t: _has_gap(right) and matches(got, _zeros_for_gaps(right), t),
        "It has 0 where the answer has missing values. Leave them missing.",
    ),
]
_FACTS: list[tuple[str, TableTest, str]] = [
    ("", lambda got, right, _: got.is_series > right.is_series, "It is a Series, and should be a DataFrame."),
    ("", lambda got, right, _: got.is_series < right.is_series, "It is a DataFrame, and should be a Series."),
    (
        "missing_columns",
        lambda got, right, _: set(got.column_labels) < set(right.column_labels),
        "It lacks a column. Compare its columns with those that the problem lists.",
    ),
    (
        "",
        lambda got, right, _: Counter(got.column_labels) != Counter(right.column_labels),
        "It has other columns than it should. Compare their labels with the problem's, letter by letter.",
    ),
    (
        "missing_rows",
        lambda got, right, _: len(got) < len(right),
        "It has too few rows. Check what each filter, dropna, merge or groupby leaves out.",
    ),
    (
        "extra_rows",
        lambda got, right, _: len(got) > len(right),
        "It has too many rows. Check what each filter lets through, and whether a merge repeats rows.",
    ),
    (
        "",
        lambda got, right, _: Counter(got.row_labels) != Counter(right.row_labels),
        "Its rows have other labels than they should. Print its index.",
    ),
    (
        "missing_values",
        lambda got, right, _: _has_gap(got) and not _has_gap(right),
        "It has missing values, and the answer has none. pandas lines tables up by label, and not by position.",
    ),
]


def _same_rows_unlabelled(got: Table, right: Table, tolerance: Tolerance) -> bool:
    numbered = replace(right, index_levels=got.index_levels)
    return len(got) == len(right) and _same_rows(got, numbered, tolerance)


def slips(pairs: list[Pair]) -> Iterator[Hint]:
    failed = [pair for pair in pairs if pair.failed]
    if all(
        type(right := p.question.expected) is Table
        and type(p.got) is not Table
        and matches(p.got, right.bare(), replace(p.tolerance, nan_matches=True))
        for p in failed
    ):
        yield (
            "no_labels",
            "Its values are right, and it has no labels. Return a DataFrame or a Series, as asked.",
        )
    yield from _holding(_SLIPS, failed)


def facts(pairs: list[Pair]) -> Iterator[Hint]:
    return _holding(_FACTS, [pair for pair in pairs if pair.failed])


def _holding(tests: list[tuple[str, TableTest, str]], failed: list[Pair]) -> Iterator[Hint]:
    if all(type(pair.got) is type(pair.question.expected) is Table for pair in failed):
        for name, holds, text in tests:
            if all(holds(pair.got, pair.question.expected, pair.tolerance) for pair in failed):
                yield name, text
