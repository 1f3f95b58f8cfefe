"""Draws the expected panels again. A plan keeps their data and no picture, which would differ between machines."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from grader.core import wire
from grader.judge.drawing_axes import with_dates
from grader.sandbox.drawing import ENDLESS, MARKERS, Panel, read_panels
from grader.sandbox.guest.figures import as_png

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


@lru_cache(maxsize=32)  # the picture is the same for the whole class
def sketch(encoded_drawing: bytes) -> bytes:
    """Return a PNG of a drawing's panels."""
    from matplotlib.figure import Figure

    figure, panels = Figure(), read_panels(wire.decode(encoded_drawing)) or []
    figure.set_layout_engine("constrained" if len(panels) > 1 else "none")
    rows = math.isqrt(len(panels))
    for position, panel in enumerate(panels, 1):
        _draw(figure.add_subplot(rows, math.ceil(len(panels) / rows), position), with_dates(panel))
    return as_png(figure)


def _draw(axes: "Axes", panel: Panel) -> None:
    """Draw a panel's images, slices, areas, bars, lines and points on matplotlib's axes."""
    for image in panel.images:
        axes.imshow(image, cmap="gray")
    for axis, names in zip((axes.yaxis, axes.xaxis), panel.row_names[-1:] + panel.column_names[-1:]):
        if any(names):
            axis.set_ticks(np.flatnonzero(np.array(names) != ""), list(filter(None, names)))
    if len(panel.slices):
        axes.pie(panel.slices[:, 0], labels=panel.slice_names)
    _draw_areas(axes, panel.outlines)
    _draw_bars(axes, panel)
    _draw_lines(axes, panel.segments)
    for shape in dict.fromkeys(panel.points[:, 3]):
        x, y, colours, _, areas = panel.points[panel.points[:, 3] == shape].T
        axes.scatter(x, y, areas, list(map(_colour, colours)), marker=MARKERS[int(shape)])
    axes.set(xlabel=panel.labels["x"], ylabel=panel.labels["y"], title=panel.labels["title"])
    for scale, set_scale in zip(panel.scales, (axes.set_xscale, axes.set_yscale)):
        if scale in ("log", "symlog", "logit"):
            set_scale(scale)
    if not (len(panel.bars) or panel.images):
        _set_up_axes(axes, panel)


def _draw_areas(axes: "Axes", outlines: np.ndarray) -> None:
    """Fill each area on the axes. A new area starts where a segment does not continue the one before it."""
    starts = np.flatnonzero((outlines[1:, :2] != outlines[:-1, 2:4]).any(axis=1)) + 1
    for outline in filter(len, np.split(outlines, starts)):
        axes.fill(*np.vstack([outline[:, :2], outline[-1:, 2:4]]).T, alpha=0.4)


def _draw_bars(axes: "Axes", panel: Panel) -> None:
    """Draw the panel's bars on the axes, with their colours, their layers and their names as ticks."""
    if not len(panel.bars):
        return
    centres, lengths, widths, bases = panel.bars.T
    axis: Axis
    if panel.sideways:
        bars, axis = axes.barh(centres, lengths, widths, bases), axes.yaxis
    else:
        bars, axis = axes.bar(centres, lengths, widths, bases), axes.xaxis
    for bar, style in zip(bars, panel.bar_styles):
        colour, is_opaque, has_outline, layer = style
        bar.set(facecolor=_colour(colour), alpha=1 if is_opaque else 0.5, zorder=1 - 1 / (layer + 2))
        bar.set_edgecolor("black" if has_outline else "none")
    names = np.array(panel.bar_names)
    if labels := [name for name in dict.fromkeys(panel.bar_names) if name]:
        axis.set_ticks([centres[names == name].mean() for name in labels], labels)


def _draw_lines(axes: "Axes", segments: np.ndarray) -> None:
    """Draw the segments on the axes in their colours. An endless one becomes an axhline or an axvline."""
    is_endless = (np.abs(segments) >= ENDLESS).any(axis=1)
    for x, y, _, _, colour in segments[is_endless]:
        if abs(x) >= ENDLESS:
            axes.axhline(y, color=_colour(colour))
        else:
            axes.axvline(x, color=_colour(colour))
    finite = segments[~is_endless]
    for colour in np.unique(finite[:, 4]):
        # A NaN after each segment keeps it apart from the next.
        ends = np.pad(finite[finite[:, 4] == colour, :4], [(0, 0), (0, 2)], constant_values=np.nan)
        axes.plot(*ends.reshape(-1, 2).T, color=_colour(colour))


def _set_up_axes(axes: "Axes", panel: Panel) -> None:
    """Give the axes of points and lines their names or dates, and their directions."""
    for axis, names in zip((axes.xaxis, axes.yaxis), panel.categories):
        if names and all(names):
            axis.set_ticks(range(len(names)), names)
    if len(panel.periods):
        axes.xaxis_date()
        axes.tick_params("x", labelrotation=30)
    for axis, (first, last) in zip((axes.xaxis, axes.yaxis), panel.limits):
        axis.set_inverted(first > last)


def _colour(number: float) -> str:
    return f"#{max(int(number), 0):06x}"  # the parts of a box plot have none, and are drawn in black
