"""Reads what the numbers along a matplotlib axis stand for: names, or periods of time."""

import math
import sys
import warnings
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_MAX_CATEGORIES = 500
_UNIX_EPOCH = np.datetime64("1970-01-01")  # matplotlib counts days from here


def tick_names(axis: "Axis", places: np.ndarray, reach: np.ndarray | None = None) -> list[str]:
    """Return the text of the tick that each place belongs to, or "" where the ticks have no names.

    `reach` says how far from each place its tick may be. By default, that is half the gap between ticks.
    """
    if not len(places) or not _has_names(axis):
        return [""] * len(places)
    ticks = np.asarray(axis.get_majorticklocs(), float)
    if not len(ticks):
        return [""] * len(places)
    names = axis.get_major_formatter().format_ticks(list(ticks))
    if reach is None:  # the bars of a group stand on both sides of their tick
        reach = np.array(min(np.diff(np.sort(ticks)), default=1.0) / 2)
    distances = np.abs(ticks - places[:, None])
    is_near = distances.min(axis=1) < reach
    return [str(names[tick]) if near else "" for tick, near in zip(distances.argmin(axis=1), is_near)]


def cell_names(axis: "Axis", edges: np.ndarray) -> list[str]:
    """Return the text of the tick inside each row or column of an image, or "" for one that has none."""
    return tick_names(axis, (edges[:-1] + edges[1:]) / 2, reach=0.499 * np.abs(np.diff(edges)))


def categories(axis: "Axis") -> list[str]:
    """Return the names at 0, 1, 2 and so on, if the axis shows categories. A place without one has ""."""
    from matplotlib.ticker import FixedLocator, FuncFormatter

    last = axis.get_data_interval()[1]
    if not _has_names(axis) or not 0 <= last < _MAX_CATEGORIES:
        return []
    places, formatter = np.arange(math.floor(last) + 1.0), axis.get_major_formatter()
    if isinstance(axis.get_major_locator(), FixedLocator):
        names = tick_names(axis, places)
    elif isinstance(formatter, FuncFormatter) and "pandas" not in str(
        getattr(formatter.func, "__module__", "")
    ):
        names = []  # it only writes numbers in another way, as with a unit
    else:  # not every category need have a tick
        names = [str(name) for name in formatter.format_ticks(list(places))]
    return names if any(names) else []


def _has_names(axis: "Axis") -> bool:
    """Return whether the axis labels its ticks with texts of its own, and not just with their numbers."""
    from matplotlib.category import StrCategoryFormatter
    from matplotlib.ticker import FixedFormatter, FuncFormatter

    return isinstance(axis.get_major_formatter(), StrCategoryFormatter | FixedFormatter | FuncFormatter)


def periods(axis: "Axis", places: np.ndarray) -> np.ndarray:
    """Return the number, the start and the end of each period in which something is drawn.

    pandas draws evenly spaced dates at the numbers of their periods, such as 648 for January 2024.
    matplotlib draws dates at the number of days since 1970, and the start and the end are given that way.
    """
    frequency = getattr(axis, "freq", None) or getattr(axis.get_major_formatter(), "freq", None)
    if frequency is None or "pandas" not in sys.modules:
        return np.empty((0, 3))
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns of the periods of business days that it made itself
        for number in np.unique(np.round(places)):
            try:
                period = sys.modules["pandas"].Period(ordinal=int(number), freq=frequency)
                start, end = period.start_time.to_datetime64(), period.end_time.to_datetime64()
            except (ValueError, OverflowError):  # something is drawn far outside the calendar
                continue
            rows.append([number, days_since_1970(start), days_since_1970(end)])
    return np.array(rows, float).reshape(-1, 3)


def days_since_1970(moment: np.datetime64) -> float:
    """Return where matplotlib draws a date."""
    return float((moment - _UNIX_EPOCH) / np.timedelta64(1, "D"))
