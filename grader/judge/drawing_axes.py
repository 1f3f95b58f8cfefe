"""Brings two panels to the same coordinates, where the same date or category is drawn at different numbers."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.sandbox.drawing import ENDLESS, Panel
from grader.sandbox.guest.axis_values import days_since_1970

Move = Callable[[np.ndarray], np.ndarray]
_ROUNDING = 1e-9  # days
_MAX_DAYS = 3e6  # beyond the year 9999
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d)?)?)?")


def in_same_coordinates(got: Panel, expected: Panel) -> tuple[Panel, Panel]:
    """Return the student's panel and the expected one, moved so that equal numbers mean the same."""
    if len(expected.bars) and got.sideways != expected.sideways:  # bars may be vertical or horizontal
        got = got.swapped()
    if len(expected.periods):
        return _in_days(got, expected.periods), with_dates(expected)
    if len(got.periods) and not _is_at_period_numbers(expected, got.periods):
        return with_dates(got), _in_days(expected, got.periods)
    for axis in (0, 1):
        got = _in_order_of(got, expected.categories[axis], axis)
    return got, expected


def with_dates(panel: Panel) -> Panel:
    """Return the panel with each period of time at the day on which it starts."""
    if not len(panel.periods):
        return panel
    numbers, starts, _ = panel.periods.T

    def to_start(x: np.ndarray) -> np.ndarray:
        return np.interp(np.round(x), numbers, starts)

    return replace(_moved(panel, 0, to_start), bar_names=[_date_text(x) for x in to_start(panel.bars[:, 0])])


def number_named(name: str) -> float:
    """Return the place of the number or the date that a tick's text gives, or NaN for any other text."""
    try:
        if _DATE.fullmatch(name):
            return days_since_1970(np.datetime64(name))
        return float(name.replace("−", "-"))
    except ValueError:
        return math.nan


def _date_text(days: float) -> str:
    """Return days since 1970 as an ISO date, with its time unless that is midnight; "" if out of range."""
    if not abs(days) < _MAX_DAYS:
        return ""
    return str(np.datetime64(round(days * 86_400), "s")).removesuffix("T00:00:00")


def _is_at_period_numbers(panel: Panel, periods: np.ndarray) -> bool:
    """Tell whether a panel is drawn at these periods' numbers. One in a stored plan may not list its periods."""
    x = np.concatenate([panel.points[:, 0], panel.segments[:, 0], panel.bars[:, 0]])
    return bool(np.isin(np.round(x[np.abs(x) < ENDLESS]), periods[:, 0]).all())


def _in_days(panel: Panel, periods: np.ndarray) -> Panel:
    """Move each date to the start of its period, since an axis of months does not show the day."""
    if len(panel.periods):
        return with_dates(panel)
    _, starts, ends = periods.T

    def to_start(x: np.ndarray) -> np.ndarray:
        """Return the start of the period that holds each day. A day that is in no period stays as it is."""
        index = np.maximum(np.searchsorted(starts, x + _ROUNDING, "right") - 1, 0)
        is_inside = (starts[index] <= x + _ROUNDING) & (x <= ends[index])
        return np.where(is_inside, starts[index], x)

    days = np.array([number_named(name) if name else x for name, x in zip(panel.bar_names, panel.bars[:, 0])])
    return replace(_moved(panel, 0, to_start), bar_names=[_date_text(x) for x in to_start(days)])


def _in_order_of(panel: Panel, categories: list[str], axis: int) -> Panel:
    """Move a panel that has the same categories at other places, so that it has them at these places."""
    own = panel.categories[axis]
    names = sorted(filter(None, own))
    if own == categories or names != sorted(set(categories) - {""}) or not names:
        return panel
    places = np.array([categories.index(name) if name else index for index, name in enumerate(own)])

    def to_expected_place(values: np.ndarray) -> np.ndarray:
        nearest = np.clip(np.round(values), 0, len(own) - 1).astype(int)
        return values - nearest + places[nearest]

    return replace(_moved(panel, axis, to_expected_place), limits=panel.limits[:0])


def _moved(panel: Panel, axis: int, move: Move) -> Panel:
    """Move points, lines and limits along an axis. Bars keep their places, which show how they overlap."""

    def moved(table: np.ndarray, columns: list[int]) -> np.ndarray:
        """Return a copy of the table with `move` applied to these columns. The ends of endless lines stay."""
        table = table.copy()
        values = table[:, columns]
        table[:, columns] = np.where(np.abs(values) >= ENDLESS, values, move(values))
        return table

    limits = panel.limits[:0]
    if len(panel.limits) and not len(panel.bars):  # no limits could hold both the bars and what has moved
        limits = moved(panel.limits.T, [axis]).T
    return replace(
        panel,
        points=moved(panel.points, [axis]),
        clipped_points=moved(panel.clipped_points, [axis]),
        marks=moved(panel.marks, [axis]),
        segments=moved(panel.segments, [axis, axis + 2]),
        outlines=moved(panel.outlines, [axis, axis + 2]),
        limits=limits,
    )
