"""Describes what was drawn in one pair of axes, as the guest sends it and the judge reads it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.core.terminal import count, one_line

LABELS = {"x": "label on the x axis", "y": "label on the y axis", "title": "title", "legend": "legend"}
MAX_PANELS = 64
MARKERS = "o.,xX+P*sDd^v<>ph|_"  # a point's shape is its position in this text
ENDLESS = 1e300  # the coordinate at which a line from axhline or axvline ends
BOX_COLOUR = -1  # marks the lines and points that make up a box plot
_COLUMNS = {
    "points": 5,
    "clipped_points": 5,
    "marks": 2,
    "segments": 5,
    "outlines": 5,
    "boxes": 5,
    "slices": 1,
    "bars": 4,
    "bar_styles": 4,
    "limits": 2,
    "periods": 3,
    "legend_colours": 1,
}


@dataclass
class Panel:
    """One pair of axes. A field with a default may be missing from a stored plan, and is then not judged."""

    points: np.ndarray  # x, y, colour, shape and area, from the lowest to the topmost
    marks: np.ndarray  # x and y of texts and round patches
    segments: np.ndarray  # x and y of one end, x and y of the other, and colour
    bars: np.ndarray  # centre, length, width and base
    bar_names: list[str]
    sideways: bool  # whether the bars are horizontal
    images: list[np.ndarray]
    scales: list[str]
    labels: dict[str, str]
    # The points that are outside the limits, with the same columns as `points`.
    clipped_points: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))
    # For each bar: its colour, whether it is opaque, whether it has an outline, and its layer.
    bar_styles: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    # The left and right limit of x, and the lower and upper limit of y.
    limits: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    # Where x counts periods of time: each one's number, and its start and end in days since 1970.
    periods: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    # For x and for y, the names that stand at 0, 1, 2 and so on.
    categories: list[list[str]] = field(default_factory=lambda: [[], []])
    # The edges of filled areas: x and y of one end, x and y of the other, and whether seaborn made the area.
    outlines: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))
    # For each box of a box plot: the lower whisker's end, the three quartiles, and the upper whisker's end.
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 5)))
    box_names: list[str] = field(default_factory=list)
    # Each slice's share of a pie chart.
    slices: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    slice_names: list[str] = field(default_factory=list)
    # The legend's entries, and the colour that each one shows.
    legend_names: list[str] = field(default_factory=list)
    legend_colours: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    # For each image, the names of its rows from the top, and of its columns from the left. "" is no name.
    row_names: list[list[str]] = field(default_factory=list)
    column_names: list[list[str]] = field(default_factory=list)

    def size(self) -> int:
        """Count the points, line segments, edges of areas, bars, slices and images."""
        tables = [self.points, self.segments, self.outlines, self.bars, self.slices]
        return sum(map(len, tables)) + len(self.images)

    def counts(self) -> dict[str, int]:
        """Count the things of each kind. A kind of which there is none is left out."""
        rest = self.without_box_parts()
        found = {
            "point": len(rest.points),
            "line": _count_paths(rest.segments),
            "bar": len(self.bars),
            "image": len(self.images),
            "filled area": _count_paths(self.outlines),
            "box plot": len(self.boxes),
            "slice": len(self.slices),
        }
        return {kind: amount for kind, amount in found.items() if amount}

    def is_empty(self) -> bool:
        """Tell whether nothing is drawn, not even outside the limits."""
        return not (self.counts() or len(self.clipped_points))

    def in_words(self) -> str:
        """Describe the panel in one line, for a report."""
        parts = [count(amount, kind) for kind, amount in self.counts().items()]
        if "point" in self.counts():
            parts[0] += f" in {count(len(np.unique(self.points[:, 2])), 'colour')}"
        if len(self.clipped_points):
            parts.append(f"{count(len(self.clipped_points), 'point')} outside the limits")
        labels = [f"{name}: “{one_line(text)[:40]}”" for name, text in self.labels.items() if text]
        return ", ".join((parts or ["empty axes"]) + labels)

    def swapped(self) -> "Panel":
        """Return the panel with x and y exchanged."""
        return replace(
            self,
            points=self.points[:, [1, 0, 2, 3, 4]],
            clipped_points=self.clipped_points[:, [1, 0, 2, 3, 4]],
            marks=self.marks[:, ::-1],
            segments=self.segments[:, [1, 0, 3, 2, 4]],
            outlines=self.outlines[:, [1, 0, 3, 2, 4]],
            sideways=not self.sideways,
            images=[image.swapaxes(0, 1) for image in self.images],
            row_names=self.column_names,
            column_names=self.row_names,
            scales=self.scales[::-1],
            labels=self.labels | {"x": self.labels["y"], "y": self.labels["x"]},
            limits=self.limits[::-1],
            categories=self.categories[::-1],
        )

    def series(self) -> dict[str, "Panel"]:
        """Return the points, lines and bars that each entry of the legend stands for, by the entry's words."""
        found = {}
        for name, (colour,) in zip(self.legend_names, self.legend_colours):
            bars = np.flatnonzero(self.bar_styles[:, 0] == colour)
            found[plain_words(name)] = replace(
                self,
                points=self.points[self.points[:, 2] == colour],
                segments=self.segments[self.segments[:, 4] == colour],
                bars=self.bars[bars],
                bar_styles=self.bar_styles[bars],
                bar_names=[self.bar_names[index] for index in bars],
            )
        return found

    def without_box_parts(self) -> "Panel":
        """Return the panel without the lines and points of its boxes, whose places and widths are style."""
        points, segments = self.points[:, 2] != BOX_COLOUR, self.segments[:, 4] != BOX_COLOUR
        return replace(self, points=self.points[points], segments=self.segments[segments])

    def without_limits(self) -> "Panel":
        """Return the panel as it would be if its axes showed everything."""
        points = np.vstack([self.points, self.clipped_points])
        return replace(self, points=points, clipped_points=points[:0], limits=self.limits[:0])


def _count_paths(segments: np.ndarray) -> int:
    joints = (segments[1:, :2] == segments[:-1, 2:4]).all(axis=1).sum()
    return len(segments) - int(joints)


def merged(panels: list[Panel]) -> Panel:
    """Return one panel, without limits, that holds what all of these hold."""
    panels = [panel.without_limits() for panel in panels]
    joined: dict[str, Any] = {}
    for table in ("points", "marks", "segments", "outlines", "boxes", "slices", "bars"):
        joined[table] = np.vstack([getattr(panel, table) for panel in panels])
    for items in ("box_names", "slice_names", "bar_names", "images", "row_names", "column_names"):
        joined[items] = [item for panel in panels for item in getattr(panel, items)]
    labels = {name: max(panel.labels[name] for panel in panels) for name in LABELS}
    return replace(panels[0], **joined, bar_styles=panels[0].bar_styles[:0], labels=labels)


def within(limits: np.ndarray, places: np.ndarray, share: float = 1e-9) -> np.ndarray:
    """Tell for each place whether it is inside the limits, widened by a `share` of their range.

    Where there are no limits, every place is inside.
    """
    if not len(limits):
        return np.ones(len(places), bool)
    low, high = np.sort(limits).T
    margin = (high - low) * share
    return np.all((places >= low - margin) & (places <= high + margin), axis=1)


def plain_words(text: str) -> str:
    """Return the words of a label in lower case, without punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold())) or text


def simplifier(names: Iterable[str]) -> Callable[[str], str]:
    """Return a function that drops a name's case and punctuation, unless they tell names apart, as in A and A+."""
    distinct = set(names)
    if len(set(map(plain_words, distinct))) == len(distinct):
        return plain_words
    return str.strip


def read_panels(drawing: Any) -> list[Panel] | None:
    """Return the panels of a drawing, or None if it is not one. Student code can send any data."""
    try:
        panels = [Panel(**panel) for panel in drawing["panels"][:MAX_PANELS]]
        if all(_has_valid_numbers(panel) and _has_valid_texts(panel) for panel in panels):
            return panels
    except (TypeError, LookupError, ValueError, AttributeError):
        pass
    return None


def _has_valid_numbers(panel: Panel) -> bool:
    """Return whether a panel's numeric fields have the right types and shapes, since student code can send any."""
    return (
        all(_is_table(getattr(panel, name), columns) for name, columns in _COLUMNS.items())
        and len(panel.bar_styles) in (0, len(panel.bars))
        and len(panel.limits) in (0, 2)
        and type(panel.sideways) is bool
        and type(panel.images) is list
        and all(image.dtype == float and image.ndim in (2, 3) for image in panel.images)
    )


def _is_table(table: np.ndarray, columns: int) -> bool:
    return table.dtype == float and table.shape[1:] == (columns,) and bool(np.isfinite(table).all())


def _has_valid_texts(panel: Panel) -> bool:
    """Return whether a panel's names and labels are lists of strings, with the lengths that its tables need."""
    lists = [
        panel.bar_names,
        panel.box_names,
        panel.slice_names,
        panel.legend_names,
        panel.scales,
        list(panel.labels.values()),
        *panel.categories,
        *panel.row_names,
        *panel.column_names,
    ]
    return (
        all(type(texts) is list and all(type(text) is str for text in texts) for texts in lists)
        and (len(panel.bar_names), len(panel.scales), len(panel.categories)) == (len(panel.bars), 2, 2)
        and (len(panel.box_names), len(panel.slice_names)) == (len(panel.boxes), len(panel.slices))
        and len(panel.legend_names) == len(panel.legend_colours)
        and panel.labels.keys() == LABELS.keys()
    )
