"""Records what a matplotlib artist was drawn for, where its shape alone does not tell."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Method = Callable[..., Any]
_STATISTICS = ("whislo", "q1", "med", "q3", "whishi")


def recording_boxes(bxp: Method) -> Method:
    """Wrap `Axes.bxp`, through which matplotlib, pandas and seaborn all draw their box plots."""

    @functools.wraps(bxp)
    def wrapper(axes: Any, bxpstats: Any, *arguments: object, **keywords: object) -> Any:
        """Draw the boxes, mark each artist as part of one, and keep each box's statistics on its median line."""
        parts = bxp(axes, bxpstats, *arguments, **keywords)
        for artists in parts.values():
            for artist in artists:
                artist.is_part_of_box = True
        for median, statistics in zip(parts["medians"], bxpstats):
            median.box_statistics = [statistics[name] for name in _STATISTICS]
        return parts

    return wrapper


def recording_seaborn(fill: Method) -> Method:
    """Wrap a method that fills an area, so that the area records whether seaborn drew it.

    seaborn adds bands that nobody asked for, and draws histograms this way.
    """

    @functools.wraps(fill)
    def wrapper(*arguments: object, **keywords: object) -> Any:
        area = fill(*arguments, **keywords)
        area.is_seaborns = sys._getframe(1).f_globals.get("__name__", "").startswith("seaborn.")
        return area

    return wrapper


def is_part_of_box(artist: object) -> bool:
    return getattr(artist, "is_part_of_box", False)


def is_seaborns(artist: object) -> bool:
    return getattr(artist, "is_seaborns", False)


def boxes_among(artists: list[Any]) -> tuple[np.ndarray, bool]:
    """Return each box's place and its five statistics, in order of place, and whether the boxes are horizontal."""
    medians = [artist for artist in artists if hasattr(artist, "box_statistics")]
    sideways = bool(medians) and bool(np.ptp(medians[0].get_xdata()) == 0)
    rows = [[line.get_xydata()[:, int(sideways)].mean(), *line.box_statistics] for line in medians]
    boxes = np.array(sorted(rows), float).reshape(-1, 6)
    return boxes[np.isfinite(boxes).all(axis=1)], sideways
