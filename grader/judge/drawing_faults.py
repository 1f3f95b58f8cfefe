"""Finds how one panel differs from the expected one.

Only the kinds of thing that the expected panel holds are compared, so a line through points does no harm.
"""

import math
from collections.abc import Iterator

import numpy as np

from grader.judge.drawing_axes import in_same_coordinates, number_named
from grader.judge.drawing_bars import Fault, bar_fault
from grader.judge.preview import number
from grader.sandbox.drawing import ENDLESS, Panel, simplifier, within

_PAIRS_AT_ONCE = 1 << 20  # bounds the memory that distances take
_MIN_STROKES = 3  # one or two are more likely guides of the reference's own
_FAR = 1e6  # in widths of the expected data


class Comparison:
    """Compares the student's panel with the expected one.

    `tolerance` is a share of the extent of the expected data. With `extras`, `got` may hold more.
    """

    def __init__(self, got: Panel, expected: Panel, tolerance: float, extras: bool) -> None:
        if len(expected.boxes):
            got, expected = got.without_box_parts(), expected.without_box_parts()
        self.got, self.expected = in_same_coordinates(got, expected)
        self.tolerance, self.extras = tolerance, extras
        self._ruler = _Ruler(self.expected, tolerance)

    def content_fault(self) -> Fault | None:
        """Return the first difference in what is drawn, or in the axes."""
        checks = {
            "point": self._points,
            "line": self._lines,
            "bar": self._bars,
            "image": self._images,
            "filled area": self._areas,
            "box plot": self._boxes,
            "slice": self._slices,
        }
        for kind in self.expected.counts():
            if fault := checks[kind]():
                return fault
        return self._scales() or self._axis_names() or self._directions()

    def colour_fault(self) -> Fault | None:
        """Return the fault if the points are grouped by colour differently, or None. The colours used never count."""
        got, expected, near = self.got.points, self.expected.points, self._ruler.near
        # Where points of different colours lie on each other, either may be on top.
        has_one_colour = np.array([len(set(expected[at, 2])) == 1 for at in near(expected, expected)], bool)
        topmost = np.array([got[at, 2][-1] if at.any() else -1 for at in near(expected, got)])
        for shape in np.unique(expected[:, 3]):
            chosen = has_one_colour & (expected[:, 3] == shape) & (topmost >= 0)
            if fault := _grouping_fault(expected[chosen, 2], topmost[chosen]):
                return fault
        return None

    def image_name_fault(self) -> Fault | None:
        """Find a heat map that has the reference's names on other rows or columns. A student's own names are free."""
        drawn = list(zip(self.got.images, self.got.row_names, self.got.column_names))
        for image, *wanted in zip(self.expected.images, self.expected.row_names, self.expected.column_names):
            namings = [names for got, *names in drawn if self._is_same_image(got, image)]
            if namings and all(self._is_misnamed(image, names, wanted) for names in namings):
                return Fault(
                    "names_swapped", "A row or a column of the image has the name of another", "labels"
                )
        return None

    def _is_misnamed(self, image: np.ndarray, own: list[list[str]], wanted: list[list[str]]) -> bool:
        """Tell whether a reader who goes by the student's names of rows and columns would find other values."""
        simplify = simplifier(wanted[0] + wanted[1])
        rows, columns, wanted_rows, wanted_columns = (list(map(simplify, names)) for names in own + wanted)
        if (
            _are_among(rows, wanted_columns)
            and _are_among(columns, wanted_rows)
            and not _are_among(rows, wanted_rows)
        ):
            return True
        places = np.ix_(
            _places_of(rows, wanted_rows, len(image)), _places_of(columns, wanted_columns, image.shape[1])
        )
        return not self._is_same_image(image[places], image)

    def _points(self) -> Fault | None:
        """Return the fault if an expected point is missing or, unless extras are allowed, one is extra; or None."""
        got, expected, absent = self.got.points, self.expected.points, self._ruler.absent
        missing = absent(expected, np.vstack([got[:, :2], self.got.marks]))
        if len(missing):
            message = f"It lacks {len(missing)} of the {len(expected)} points, such as {_place(missing[0])}"
            return Fault(self._why_points_are_missing(missing), message)
        if not self.extras and len(others := absent(got, expected)):
            return Fault("more_points", f"It has a point at {_place(others[0])}, where none belongs")
        return None

    def _why_points_are_missing(self, missing: np.ndarray) -> str:
        """Return the name of the hint that is true of these missing points."""
        absent, expected = self._ruler.absent, self.expected.points
        drawn = self.got.without_limits().points[:, :2]
        others = absent(drawn, expected)
        if not len(absent(missing, drawn)):
            return "outside_limits"
        if not len(absent(missing, _ends(self.got.segments))):
            return "joined"
        if not len(absent(missing, np.vstack([drawn, self.got.marks])[:, ::-1])):
            if len(missing) == len(expected):
                return "swapped"
            return "some_swapped"
        if len(absent(expected, drawn)) == len(expected):
            return "no_points"
        if len(others):
            return "misplaced_points"
        return "some_points"

    def _lines(self) -> Fault | None:
        """Return the fault if a line is missing, is extra, or is cut off by the limits of the axes; or None."""
        got, expected = self.got.segments[:, :4], self.expected.segments[:, :4]
        is_endless = (np.abs(expected) >= ENDLESS).any(axis=1)
        return (
            self._missing_line(got, expected[~is_endless])
            or self._missing_endless_line(got, expected[is_endless])
            or self._extra_line(got, expected)
            or self._line_outside_limits(_ends(expected[~is_endless]))
        )

    def _missing_line(self, got: np.ndarray, expected: np.ndarray) -> Fault | None:
        """Return the fault if no drawn line passes through some place on an expected segment, or else None."""
        missing = self._ruler.places_off(expected, got)
        if not len(missing):
            return None
        if not len(got):
            name = "no_line"
        elif self._joins_the_same_places(got, expected):
            name = "out_of_order"
        else:
            name = "other_line"
        return Fault(name, f"No line passes through {_place(missing[0])}")

    def _joins_the_same_places(self, got: np.ndarray, expected: np.ndarray) -> bool:
        """Return whether the drawn segments have the expected end points, but join them in another order."""
        absent = self._ruler.absent
        finite = got[(np.abs(got) < ENDLESS).all(axis=1)]
        if len(absent(_ends(expected), _ends(got))) or len(absent(_ends(finite), _ends(expected))):
            return False
        return len(self._ruler.places_off(finite, expected)) > 0

    def _missing_endless_line(self, got: np.ndarray, expected: np.ndarray) -> Fault | None:
        """Return the fault if a line from axhline or axvline is missing, or None. Any line in its place will do."""
        starts, is_constant = self._ruler.scaled(got[:, :2]), got[:, :2] == got[:, 2:]
        for line in expected:
            axis = int(abs(line[0]) >= ENDLESS)
            is_there = np.abs(starts[:, axis] - self._ruler.scaled(line[:2])[axis]) <= self.tolerance
            if not (is_there & is_constant[:, axis]).any():
                return Fault("no_line", f"There is no line at {'xy'[axis]} = {number(line[axis])}")
        return None

    def _extra_line(self, got: np.ndarray, expected: np.ndarray) -> Fault | None:
        """Return the fault if a line that is no guide is where none is expected; None if not, or if allowed."""
        lines = got[~self._are_guides(got, expected)]
        if self.extras or not len(others := self._ruler.places_off(lines, expected)):
            return None
        name = "more_lines" if len(self._ruler.absent(_ends(lines), _ends(expected))) else "out_of_order"
        return Fault(name, f"A line passes through {_place(others[0])}, where none belongs")

    def _are_guides(self, got: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Tell which segments pass for guides: the horizontal and vertical ones, but for a stroke that is too long.

        Where several strokes stand alone, as error bars and stems do, their lengths are the data.
        """
        are_guides = (got[:, :2] == got[:, 2:]).any(axis=1)
        strokes = _lone_segments(expected[(np.abs(expected) < ENDLESS).all(axis=1)])
        if len(strokes) < _MIN_STROKES:
            return are_guides
        for index in np.flatnonzero(are_guides & (np.abs(got) < ENDLESS).all(axis=1)):
            are_guides[index] = not self._ruler.covers_any(got[index], strokes)
        return are_guides

    def _areas(self) -> Fault | None:
        """Compare the edges of filled areas. Upright edges follow from the others, and depend on how areas are cut."""
        got, expected = (_not_upright(panel.outlines) for panel in (self.got, self.expected))
        if len(missing := self._ruler.places_off(expected, got)):
            name = "other_area" if len(got) else "no_area"
            return Fault(name, f"No filled area has an edge at {_place(missing[0])}")
        return None

    def _boxes(self) -> Fault | None:
        """Compare the boxes by name if they have the same names, and otherwise in order."""
        got, expected = self.got.boxes, self.expected.boxes
        if (order := _order_by_name(self.got.box_names, self.expected.box_names)) is not None:
            got = got[order]
        if _is_near(got, expected, self.tolerance * (np.ptp(expected) or 1)):
            return None
        return Fault("other_boxes", "Its box plots do not have the expected quartiles and whiskers")

    def _slices(self) -> Fault | None:
        """Compare the slices of a pie by name if they have the same names, and otherwise by size."""
        got, expected = np.sort(self.got.slices, axis=0), np.sort(self.expected.slices, axis=0)
        if (order := _order_by_name(self.got.slice_names, self.expected.slice_names)) is not None:
            got, expected = self.got.slices[order], self.expected.slices
        if _is_near(got, expected, self.tolerance):
            return None
        return Fault("other_slices", "It has no pie chart with the expected shares")

    def _line_outside_limits(self, places: np.ndarray) -> Fault | None:
        """Return the fault if the student's limits cut off one of these places that the reference shows, or None."""
        if not len(self.expected.limits):
            return None
        # Round limits often cut off a sliver of a curve, and a reader misses nothing.
        is_cut_off = within(self.expected.limits, places) & ~within(self.got.limits, places, share=0.05)
        if not is_cut_off.any():
            return None
        where = _place(places[is_cut_off][0])
        return Fault("outside_limits", f"The line leaves the limits of the axes, as at {where}")

    def _bars(self) -> Fault | None:
        return bar_fault(self.got, self.expected, self.tolerance, self.extras)

    def _images(self) -> Fault | None:
        """Return the fault if an expected image is missing or upside down, or else None."""
        for image in self.expected.images:
            if not self._shows_image(image):
                name = "upside_down" if self._shows_image(image[::-1]) else "other_image"
                return Fault(name, f"No image has the expected {len(image)} × {image.shape[1]} values")
        return None

    def _shows_image(self, image: np.ndarray) -> bool:
        return any(self._is_same_image(got, image) for got in self.got.images)

    def _is_same_image(self, got: np.ndarray, image: np.ndarray) -> bool:
        return _is_near(got, image, self.tolerance * (np.ptp(np.nan_to_num(image)) or 1))

    def _scales(self) -> Fault | None:
        """Return the fault if an axis has the wrong scale, such as linear for log, or else None."""
        for axis, got, expected in zip("xy", self.got.scales, self.expected.scales):
            if got != expected:
                return Fault("scale", f"The {axis} axis should have a {expected} scale")
        return None

    def _has_only_points_and_lines(self) -> bool:
        """Return whether the expected panel has no bars, boxes or images, whose names and directions must be kept."""
        return not (len(self.expected.bars) or len(self.expected.boxes) or self.expected.images)

    def _axis_names(self) -> Fault | None:
        """Return the fault if an axis shows numbers where the expected one shows names of categories, or else None."""
        for axis, got, expected in zip("xy", self.got.categories, self.expected.categories):
            has_words = any(name and math.isnan(number_named(name)) for name in expected)
            if has_words and all(expected) and not got and self._has_only_points_and_lines():
                return Fault("no_names", f"The {axis} axis should show names, such as {expected[0]}")
        return None

    def _directions(self) -> Fault | None:
        """Return the fault if an axis of points and lines runs the opposite way to the expected one, or else None."""
        for axis, got, expected in zip("xy", self.got.limits, self.expected.limits):
            if (got[1] - got[0]) * (expected[1] - expected[0]) < 0 and self._has_only_points_and_lines():
                return Fault("reversed", f"The {axis} axis runs the wrong way")
        return None


class _Ruler:
    """Measures distances as they are seen, in a view that the expected points and lines just fill."""

    def __init__(self, expected: Panel, tolerance: float) -> None:
        self._tolerance = tolerance
        self._is_logarithmic = [scale == "log" for scale in expected.scales]
        self._low, self._extent = np.zeros(2), np.ones(2)
        places = np.vstack([expected.points[:, :2], _ends(expected.segments), _ends(expected.outlines)])
        for axis, values in enumerate(self._stretched(places).T):
            values = values[np.abs(places[:, axis]) < ENDLESS]
            if len(values):
                self._low[axis] = values.min()
                self._extent[axis] = np.ptp(values) or abs(values.min()) or 1

    def _stretched(self, places: np.ndarray) -> np.ndarray:
        return np.where(self._is_logarithmic, np.log(np.maximum(places, 1 / ENDLESS)), places)

    def scaled(self, places: np.ndarray) -> np.ndarray:
        """Return the places in coordinates in which the expected data go from 0 to 1."""
        scaled = np.clip((self._stretched(places) - self._low) / self._extent, -_FAR, _FAR)
        return np.where(np.abs(places) >= ENDLESS, np.sign(places) * _FAR, scaled)

    def near(self, places: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
        """Yield, for each of the places, which of the others are at it."""
        places, others = self.scaled(places[:, :2]), self.scaled(others[:, :2])
        for block in _blocks(places, len(others)):
            same_x = np.abs(block[:, 0, None] - others[:, 0]) <= self._tolerance
            same_y = np.abs(block[:, 1, None] - others[:, 1]) <= self._tolerance
            yield from same_x & same_y

    def absent(self, places: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the places at which there is none of the others."""
        return places[[not at.any() for at in self.near(places, others)]]

    def covers_any(self, segment: np.ndarray, others: np.ndarray) -> bool:
        """Tell whether one of the other segments lies wholly on this horizontal or vertical one."""
        ends = self.scaled(segment.reshape(2, 2))
        low, high = ends.min(axis=0) - self._tolerance, ends.max(axis=0) + self._tolerance
        other_ends = self.scaled(others.reshape(-1, 2, 2))
        return bool(((low <= other_ends) & (other_ends <= high)).all(axis=(1, 2)).any())

    def places_off(self, segments: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the starts, middles and ends of the segments that lie on none of the other segments."""
        starts = self.scaled(others[:, :2])
        directions = self.scaled(others[:, 2:]) - starts
        squared_lengths = np.maximum((directions**2).sum(axis=1), 1e-300)
        # Each place is the middle of two ends, which is then right on a logarithmic scale too.
        pairs = segments.reshape(-1, 2, 2)[:, [[0, 0], [0, 1], [1, 1]]].reshape(-1, 2, 2)
        is_on = [np.zeros(0, bool)]
        for block in _blocks(self.scaled(pairs).mean(axis=1), len(others)):
            offsets = block[:, None] - starts
            along = np.clip((offsets * directions).sum(axis=2) / squared_lengths, 0, 1)
            distances = np.abs(offsets - along[..., None] * directions).max(axis=2)
            is_on.append((distances <= self._tolerance).any(axis=1))
        return pairs[~np.concatenate(is_on)].mean(axis=1)


def _grouping_fault(expected_colours: np.ndarray, colours: np.ndarray) -> Fault | None:
    """Return the fault if the points' colours do not split them into the expected groups, or else None."""
    groups, used = len(set(expected_colours)), len(set(colours))
    if groups < 2:
        return None
    if used == 1:
        return Fault("one_colour", f"Points that should have {groups} colours have one", "colours")
    if len(set(zip(expected_colours, colours))) > groups:
        return Fault("mixed_colours", "Points of one group have different colours", "colours")
    if used < groups:
        return Fault("shared_colour", f"The {groups} groups have only {used} colours", "colours")
    return None


def _ends(segments: np.ndarray) -> np.ndarray:
    return segments[:, :4].reshape(-1, 2)


def _lone_segments(segments: np.ndarray) -> np.ndarray:
    """Return the segments that have some length, and are joined neither to the one before nor to the next."""
    is_joined = np.zeros(len(segments) + 1, bool)
    is_joined[1:-1] = (segments[1:, :2] == segments[:-1, 2:]).all(axis=1)
    has_length = (segments[:, :2] != segments[:, 2:]).any(axis=1)
    return segments[has_length & ~is_joined[:-1] & ~is_joined[1:]]


def _order_by_name(names: list[str], expected: list[str]) -> list[int] | None:
    """Return the position of each expected name, or None unless both lists have the same names, once each."""
    if not sorted(names) == sorted(set(expected)) == sorted(expected):
        return None
    return [names.index(name) for name in expected]


def _are_among(names: list[str], wanted: list[str]) -> bool:
    """Tell whether there are names, and all of them are among the wanted ones."""
    return any(names) and set(filter(None, names)) <= set(wanted)


def _places_of(names: list[str], wanted: list[str], count: int) -> np.ndarray:
    """Return, for each of an image's `count` rows or columns, the place at which the reference has its name."""
    places = np.arange(count)
    # Rows that are counted from 1 share most of their names with rows that are counted from 0.
    has_only_wanted_names = _are_among(names, wanted)
    for place, name, right in zip(range(count), names, wanted):
        if (
            name
            and name != right
            and name in wanted
            and (has_only_wanted_names or math.isnan(number_named(name)))
        ):
            places[place] = wanted.index(name)
    return places


def _is_near(got: np.ndarray, expected: np.ndarray, error: float) -> bool:
    return got.shape == expected.shape and np.allclose(got, expected, rtol=0, atol=error, equal_nan=True)


def _not_upright(outlines: np.ndarray) -> np.ndarray:
    return outlines[outlines[:, 0] != outlines[:, 2], :4]


def _blocks(rows: np.ndarray, others: int) -> Iterator[np.ndarray]:
    """Split the rows into blocks that are small enough to compare with `others` rows at once."""
    size = max(_PAIRS_AT_ONCE // max(others, 1), 1)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _place(row: np.ndarray) -> str:
    return f"({number(row[0], 4)}, {number(row[1], 4)})"
