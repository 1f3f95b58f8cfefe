"""Reads a matplotlib figure as what can be seen in it, whichever calls put it there.

Each pair of axes becomes a `Panel`, which says what the columns of its tables mean.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.sandbox.drawing import BOX_COLOUR, ENDLESS, MARKERS, Panel, within
from grader.sandbox.guest import axis_values, origins

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.legend import Legend
    from matplotlib.lines import Line2D
    from matplotlib.markers import MarkerStyle
    from matplotlib.patches import Patch, Rectangle, Wedge
    from matplotlib.path import Path
    from matplotlib.transforms import Transform
    from numpy.typing import ArrayLike

_NO_LINE = ("None", "none", " ", "")


def read_figure(figure: "Figure") -> list[Panel]:
    """Return a panel for each visible pair of axes. Colour bars and 3-D axes are left out."""
    flat = [axes for axes in figure.axes if axes.name != "3d" and not hasattr(axes, "_colorbar")]
    return [_read_axes(axes) for axes in flat if axes.get_visible()]


def _read_axes(axes: "Axes") -> Panel:
    """Return a `Panel` of all that is visible in one pair of axes."""
    # From the lowest to the topmost, which is the order in which matplotlib paints them.
    artists = sorted(filter(_is_visible, axes.get_children()), key=lambda artist: artist.get_zorder())
    limits = np.array([axes.get_xlim(), axes.get_ylim()], float)
    if axes.name == "polar":  # an angle beyond the limits goes round again
        limits = np.empty((0, 2))
    caps = _caps_of_error_bars(axes)
    points = _stack([_points(axes, artist) for artist in artists if artist not in caps], 5)
    is_in_view = within(limits, points[:, :2])
    segments = _stack([_segments(axes, artist) for artist in artists], 5)
    bars, sideways = _bars(axes, artists)
    slices = _slices(artists)
    boxes, boxes_are_sideways = origins.boxes_among(artists)
    x = np.concatenate([points[:, 0], segments[:, 0], segments[:, 2], bars[:, 0]])
    legend = _legend_entries(axes)
    images = [image for artist in artists if (image := _image(axes, artist))]
    return Panel(
        points=points[is_in_view],
        clipped_points=points[~is_in_view],
        marks=_stack([*(_marks(axes, artist) for artist in artists), *(cap.get_xydata() for cap in caps)], 2),
        segments=segments,
        outlines=_stack([_outline(axes, artist) for artist in artists], 5),
        slices=_stack([[(wedge.theta2 - wedge.theta1) / 360] for wedge in slices], 1),
        slice_names=[str(wedge.get_label()) for wedge in slices],
        boxes=boxes[:, 1:],
        box_names=axis_values.tick_names(axes.yaxis if boxes_are_sideways else axes.xaxis, boxes[:, 0]),
        bars=bars[:, :4],
        bar_styles=bars[:, 4:],
        bar_names=axis_values.tick_names(axes.yaxis if sideways else axes.xaxis, bars[:, 0]),
        sideways=sideways,
        images=[values for values, _, _ in images],
        row_names=[names for _, names, _ in images],
        column_names=[names for _, _, names in images],
        scales=[axes.get_xscale(), axes.get_yscale()],
        labels=_labels(axes),
        legend_names=list(legend),
        legend_colours=_stack([[colour] for colour in legend.values()], 1),
        limits=limits,
        periods=axis_values.periods(axes.xaxis, x[np.abs(x) < ENDLESS]),
        categories=[axis_values.categories(axes.xaxis), axis_values.categories(axes.yaxis)],
    )


def _caps_of_error_bars(axes: "Axes") -> "list[Line2D]":
    """Return the little strokes that end error bars. They mark a place, but are never points too many."""
    from matplotlib.container import ErrorbarContainer

    return [cap for bars in axes.containers if isinstance(bars, ErrorbarContainer) for cap in bars.lines[1]]


def _slices(artists: "list[Artist]") -> "list[Wedge]":
    """Return the slices of a pie chart."""
    from matplotlib.patches import Wedge

    return [artist for artist in artists if isinstance(artist, Wedge) and artist.theta2 > artist.theta1]


def _is_visible(artist: "Artist") -> bool:
    alpha = artist.get_alpha()
    return artist.get_visible() and (alpha is None or bool(np.any(alpha)))


def _stack(tables: "Sequence[ArrayLike | None]", width: int) -> np.ndarray:
    """Join rows, or tables of rows, into one table. None and the rows that are not finite are left out."""
    table = np.vstack([np.empty((0, width)), *(rows for rows in tables if rows is not None)])
    return table[np.isfinite(table).all(axis=1)]


def _in_data_coordinates(axes: "Axes", transform: "Transform", places: "ArrayLike") -> np.ndarray:
    """Return places in an artist's `transform` as rows of x and y in the axes' data. Masked values become NaN."""
    places = np.ma.filled(np.ma.asarray(places, float), np.nan).reshape(-1, 2)
    if transform is axes.transData:
        return places
    return (transform - axes.transData).transform(places)


def _colour_number(rgba: "ArrayLike") -> np.ndarray:
    return np.round(np.asarray(rgba)[..., :3] * 255) @ [1 << 16, 1 << 8, 1]


def _points(axes: "Axes", artist: "Artist") -> np.ndarray | None:
    """Return the points of a scatter plot, or the markers of a line."""
    from matplotlib.collections import PathCollection
    from matplotlib.colors import to_rgba_array
    from matplotlib.lines import Line2D
    from matplotlib.markers import MarkerStyle

    if isinstance(artist, PathCollection) and artist.get_paths():
        artist.update_scalarmappable()
        places = _in_data_coordinates(axes, artist.get_offset_transform(), artist.get_offsets())
        shapes = [_shape_number(path) for path in artist.get_paths()[: len(places)]]
        return _point_rows(places, artist.get_facecolor(), artist.get_edgecolor(), shapes, artist.get_sizes())
    if isinstance(artist, Line2D) and (marker := MarkerStyle(artist.get_marker())):
        places = _in_data_coordinates(axes, artist.get_transform(), artist.get_xydata())
        edges = to_rgba_array(artist.get_markeredgecolor())
        if marker.is_filled():
            faces = to_rgba_array(artist.get_markerfacecolor())
        else:
            faces = edges
        shapes = [_shape_number(_marker_path(marker))]
        rows = _point_rows(places, faces, edges, shapes, [artist.get_markersize() ** 2])
        return _marked_if_in_box(artist, rows, colour_column=2)
    return None


def _point_rows(
    places: np.ndarray, faces: "ArrayLike", edges: "ArrayLike", shapes: "ArrayLike", areas: "ArrayLike"
) -> np.ndarray:
    """Return a row for each visible point. Styles that are fewer than the places are repeated."""
    face = np.resize(faces, (len(places), 4))
    edge = np.resize(edges, (len(places), 4))
    shape = np.resize(np.asarray(shapes, float), len(places))
    area = np.resize(np.asarray(areas, float), len(places))
    # A hollow or white point is known by the colour of its edge.
    is_filled = (face[:, 3] > 0) & ((face[:, :3] < 1).any(axis=1) | (edge[:, 3] == 0))
    colour = np.where(is_filled[:, None], face, edge)
    rows = np.column_stack([places, _colour_number(colour), shape, area])
    return rows[(colour[:, 3] > 0) & (area > 0)]


def _marker_path(marker: "MarkerStyle") -> "Path":
    return marker.get_path().transformed(marker.get_transform())


def _shape_number(path: "Path") -> int:
    return _shape_numbers().get(np.asarray(path.vertices).tobytes(), 0)


@cache
def _shape_numbers() -> dict[bytes, int]:
    """Return each marker's position in MARKERS, by the bytes of its path's vertices."""
    from matplotlib.markers import MarkerStyle

    paths = [_marker_path(MarkerStyle(name)) for name in MARKERS]
    return {np.asarray(path.vertices).tobytes(): index for index, path in enumerate(paths)}


def _marks(axes: "Axes", artist: "Artist") -> np.ndarray | None:
    """Return where a text or a round patch stands, since those are other ways to mark a place."""
    from matplotlib.patches import Ellipse, RegularPolygon
    from matplotlib.text import Annotation, Text

    if isinstance(artist, Annotation):
        if artist.xycoords != "data":
            return None
        return np.array([artist.convert_xunits(artist.xy[0]), artist.convert_yunits(artist.xy[1])], float)
    if isinstance(artist, Text) and artist.get_text() and artist.get_transform() is axes.transData:
        return np.array(artist.get_unitless_position())
    if isinstance(artist, Ellipse | RegularPolygon):
        return _in_data_coordinates(axes, artist.get_transform(), [0, 0])
    return None


def _segments(axes: "Axes", artist: "Artist") -> np.ndarray | None:
    """Return the straight pieces of a line, or of a collection of lines."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba_array
    from matplotlib.lines import Line2D

    lines: Any
    colours: Any
    if isinstance(artist, Line2D) and artist.get_linestyle() not in _NO_LINE and artist.get_linewidth():
        lines, colours = [artist.get_path().vertices], to_rgba_array(artist.get_color())
    elif isinstance(artist, LineCollection):
        artist.update_scalarmappable()
        lines, colours = artist.get_segments(), artist.get_edgecolor()
    else:
        return None
    coloured = zip(lines, np.resize(colours, (len(lines), 4)))
    transform = artist.get_transform()
    rows = _stack([_line_rows(axes, transform, line, colour) for line, colour in coloured if colour[3]], 5)
    return _marked_if_in_box(artist, rows, colour_column=4)


def _marked_if_in_box(artist: "Artist", rows: np.ndarray, colour_column: int) -> np.ndarray:
    """Return the rows, with their colour set to BOX_COLOUR in place if the artist is part of a box plot."""
    if origins.is_part_of_box(artist):
        rows[:, colour_column] = BOX_COLOUR
    return rows


def _outline(axes: "Axes", artist: "Artist") -> np.ndarray | None:
    """Return the straight pieces around a filled area, each with whether seaborn made the area."""
    from matplotlib.collections import PolyCollection
    from matplotlib.patches import Polygon

    # Hexagons, arrows and heat maps are collections of polygons too, and `fill_between` has marked its own.
    if isinstance(artist, PolyCollection) and hasattr(artist, "is_seaborns"):
        paths = artist.get_paths()
    elif type(artist) is Polygon and artist.get_fill() and not _step_bars(artist):
        paths = [artist.get_path()]
    else:
        return None
    if artist.get_transform() != axes.transData:
        return None
    corners = [np.asarray(path.vertices) for path in paths]
    ends = _stack([np.hstack([places[:-1], places[1:]]) for places in corners], 4)
    return np.column_stack([ends, np.full(len(ends), origins.is_seaborns(artist))])


def _line_rows(axes: "Axes", transform: "Transform", line: "ArrayLike", colour: np.ndarray) -> np.ndarray:
    """Return a row of x1, y1, x2, y2 and colour for each piece of a line. An axhline or axvline is endless."""
    places = _in_data_coordinates(axes, transform, line)
    ends = np.hstack([places[:-1], places[1:]])
    # A line from axhline or axvline spans the view, whatever that happens to be.
    if transform is axes.get_yaxis_transform():
        ends[:, 0::2] = -ENDLESS, ENDLESS
    elif transform is axes.get_xaxis_transform():
        ends[:, 1::2] = -ENDLESS, ENDLESS
    return np.column_stack([ends, np.full(len(ends), _colour_number(colour))])


def _bars(axes: "Axes", artists: list[Any]) -> tuple[np.ndarray, bool]:
    """Return each bar's measures followed by its style, and whether the bars are horizontal."""
    from matplotlib.container import BarContainer

    containers = [bars for bars in axes.containers if isinstance(bars, BarContainer) and len(bars)]
    sideways = bool(containers) and containers[-1].orientation == "horizontal"
    rectangles = {bar for bars in containers for bar in bars}
    rows = []
    for layer, artist in enumerate(artists):
        if artist in rectangles:
            measures = [_rectangle_bar(artist, sideways)]
        else:
            measures = _step_bars(artist)
        rows += _with_style(measures, artist, layer)
    table = _stack(rows, 8)
    table = table[(table[:, 1] != 0) & (table[:, 2] != 0)]
    return table[np.lexsort(table.T[::-1])], sideways


def _rectangle_bar(rectangle: "Rectangle", sideways: bool) -> list[float]:
    """Return a rectangle's centre, length, width and base as a bar."""
    across, along = rectangle.get_bbox().get_points().T
    if sideways:
        across, along = along, across
    return [across.mean(), along[1] - along[0], abs(across[1] - across[0]), along[0]]


def _step_bars(artist: Any) -> list[list[float]]:
    """Return the bars of a histogram that is drawn as one outline of steps."""
    from matplotlib.patches import Polygon, StepPatch

    if isinstance(artist, Polygon | StepPatch):
        corners = np.asarray(artist.get_path().vertices)
    elif origins.is_seaborns(artist) and artist.get_paths():  # it goes along the base, and back over the top
        corners = artist.get_paths()[0].vertices[::-1]
    else:
        return []
    moves = np.diff(corners, axis=0)
    if moves.all(axis=1).any():  # it has a slanted side
        return []
    return [[x + width / 2, y, width, 0] for (x, y), (width, _) in zip(corners, moves) if width > 0]


def _with_style(bars: list[list[float]], patch: "Patch", layer: int) -> list[list[float]]:
    """Add to each bar its colour, whether it is opaque and has an outline, and its layer. Drop invisible ones."""
    if not bars:
        return []
    # A collection has a list of each, which may be empty.
    face, edge = (tuple(np.resize(colour, 4)) for colour in (patch.get_facecolor(), patch.get_edgecolor()))
    has_outline = bool(edge[3] > 0 and np.any(patch.get_linewidth()))
    if not (face[3] or has_outline):
        return []
    colour = float(_colour_number(face if face[3] else edge))
    style: list[float] = [colour, face[3] == 1, has_outline and edge != face, layer]
    return [bar + style for bar in bars]


def _image(axes: "Axes", artist: "Artist") -> tuple[np.ndarray, list[str], list[str]] | None:
    """Return an image's values and the names of its rows and its columns, as they are seen from the top left."""
    from matplotlib.collections import PolyQuadMesh, QuadMesh
    from matplotlib.image import AxesImage

    if not isinstance(artist, AxesImage | QuadMesh | PolyQuadMesh) or (values := artist.get_array()) is None:
        return None
    # x and y are the edges of the cells, in the order of the values.
    if isinstance(artist, AxesImage):
        left, right, bottom, top = artist.get_extent()
        x, y = np.linspace(left, right, values.shape[1] + 1), np.linspace(bottom, top, len(values) + 1)
        if artist.origin == "upper":
            y = y[::-1]
    else:
        corners = np.asarray(artist.get_coordinates())
        x, y = corners[0, :, 0], corners[:, 0, 1]
        if values.ndim == 1:
            values = values.reshape(len(corners) - 1, -1)
    image = _pixel_values(values)
    if (y[0] > y[-1]) == axes.yaxis_inverted():
        image, y = image[::-1], y[::-1]
    if (x[0] < x[-1]) == axes.xaxis_inverted():
        image, x = image[:, ::-1], x[::-1]
    return image, axis_values.cell_names(axes.yaxis, y), axis_values.cell_names(axes.xaxis, x)


def _pixel_values(values: np.ndarray) -> np.ndarray:
    """Return the values as floats. Those of a colour image go from 0 to 1, and have no alpha."""
    image: np.ndarray = np.ma.filled(np.ma.asarray(values, float), np.nan)
    if image.ndim < 3:
        return image
    white = 255 if values.dtype.kind in "iu" else 1
    return image[..., :3] / white


def _labels(axes: "Axes") -> dict[str, str]:
    """Return the panel's labels. A label of the whole figure, or of a shared axis, serves each panel."""
    figure = axes.figure
    x, y = [], []
    if axes.axison:
        x = [other.get_xlabel() for other in (axes, *axes.get_shared_x_axes().get_siblings(axes))]
        y = [other.get_ylabel() for other in (axes, *axes.get_shared_y_axes().get_siblings(axes))]
    titles = [axes.get_title(side) for side in ("center", "left", "right")]
    return {
        "x": _first_text([*x, figure.get_supxlabel()]),
        "y": _first_text([*y, figure.get_supylabel()]),
        "title": _first_text([*titles, figure.get_suptitle()]),
        "legend": _first_text([_legend_text(legend) for legend in (axes.get_legend(), *figure.legends)]),
    }


def _legend_entries(axes: "Axes") -> dict[str, float]:
    """Return the colour that the legend shows beside each of its names."""
    from matplotlib.colors import to_rgba_array
    from matplotlib.lines import Line2D

    entries = {}
    for legend in filter(None, [*axes.figure.legends, axes.get_legend()]):
        for text, handle in zip(legend.get_texts(), legend.legend_handles):
            if not isinstance(handle, Line2D):
                colours = to_rgba_array(getattr(handle, "get_facecolor", list)())
            elif handle.get_linestyle() in _NO_LINE:
                colours = to_rgba_array(handle.get_markerfacecolor())
            else:
                colours = to_rgba_array(handle.get_color())
            if len(colours):
                entries[text.get_text()] = float(_colour_number(colours[0]))
    return entries


def _legend_text(legend: "Legend | None") -> str:
    """Return a legend's entries, one on each line, or "" if there is no visible legend."""
    if legend is None or not legend.get_visible():
        return ""
    return "\n".join(text.get_text() for text in legend.get_texts())


def _first_text(texts: list[str]) -> str:
    return next((text.strip() for text in texts if text.strip()), "")
