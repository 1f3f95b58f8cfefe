"""Compares the bars of two panels as they are seen: stacked, side by side, or hidden behind each other."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from grader.judge.drawing_axes import number_named
from grader.judge.preview import number
from grader.sandbox.drawing import Panel, simplifier, within

_MAX_PAINTED = 2000  # finding what covers what takes time with the square of the number of bars
_ROUNDING = 1e-9


class Fault(NamedTuple):
    """One way in which a drawing differs from the expected one."""

    name: str  # of its hint
    message: str  # may quote values, so students see it for public cases only
    failure_kind: str = "drawn"


@dataclass(frozen=True)
class Bar:
    centre: float
    width: float
    base: float
    length: float  # negative for a bar that hangs down
    name: str
    colour: float = math.nan
    is_opaque: bool = False
    has_outline: bool = False
    layer: float = 0

    @property
    def low(self) -> float:
        return min(self.base, self.base + self.length)

    @property
    def high(self) -> float:
        return max(self.base, self.base + self.length)

    @property
    def place(self) -> float:
        """Return the number that the bar stands for, or NaN if it stands for a category.

        pandas and seaborn put the bar for 1990 at 0, and name it.
        """
        if self.name:
            return number_named(self.name)
        return self.centre

    def part(self, low: float, high: float) -> "Bar":
        """Return the part of the bar between two heights."""
        if self.length < 0:
            return replace(self, base=high, length=low - high)
        return replace(self, base=low, length=high - low)


def bar_fault(got: Panel, expected: Panel, tolerance: float, extras: bool) -> Fault | None:
    """Return how the student's bars differ from the expected ones, or None if they show the same."""
    if not len(expected.bar_styles):  # the plan does not say what covers what
        got = replace(got, bar_styles=expected.bar_styles)
    drawn, wanted = _bars_of(got), _bars_of(expected)
    seen, wanted_seen = _visible_parts(drawn), _visible_parts(wanted)
    matcher = _Matcher(wanted, tolerance, extras)
    # The same bars in another style are right too, as long as no more of them is hidden.
    if matcher.same(seen, wanted_seen) or (len(seen) >= len(wanted_seen) and matcher.same(drawn, wanted)):
        if not extras and _shows_every_bar(expected) and not _shows_every_bar(got):
            return Fault("outside_limits", "A bar ends outside the limits of the axes")
        return None
    for bars in (wanted_seen, wanted):
        if not (matcher.length_fault(drawn, bars) and matcher.length_fault(seen, bars)):
            return _arrangement_fault(drawn, wanted, wanted_seen)
    return matcher.length_fault(drawn, wanted)


def _bars_of(panel: Panel) -> list[Bar]:
    """Return each of the panel's bars as a `Bar`, with its name and any style."""
    styles = panel.bar_styles.tolist() or [[]] * len(panel.bars)
    return [
        Bar(centre, width, base, length, name, *style)
        for (centre, length, width, base), name, style in zip(panel.bars.tolist(), panel.bar_names, styles)
    ]


def _shows_every_bar(panel: Panel) -> bool:
    """Return whether the end of every bar lies within the limits of the panel's axes."""
    ends = np.column_stack([panel.bars[:, 0], panel.bars[:, 1] + panel.bars[:, 3]])
    if panel.sideways:
        ends = ends[:, ::-1]
    return bool(within(panel.limits, ends, share=0.01).all())


def _visible_parts(bars: list[Bar]) -> list[Bar]:
    """Return what is left of the bars once each opaque one is painted over those below it."""
    if not 0 < len(bars) <= _MAX_PAINTED:
        return bars
    centres, widths, layers, opaque = np.array([[b.centre, b.width, b.layer, b.is_opaque] for b in bars]).T
    parts = []
    for bar in bars:
        spans_it = np.abs(centres - bar.centre) <= (widths - bar.width) / 2 + 1e-6 * bar.width
        covers = np.flatnonzero(spans_it & (opaque > 0) & (layers > bar.layer))
        parts += _uncovered(bar, [bars[index] for index in covers])
    return _joined(parts)


def _uncovered(bar: Bar, covers: list[Bar]) -> list[Bar]:
    """Return the parts of a bar's length that none of the covering bars hides."""
    parts, low = [], bar.low
    least = _ROUNDING * abs(bar.length)
    for cover in sorted(covers, key=lambda cover: cover.low):
        if (high := min(cover.low, bar.high)) - low > least:
            parts.append(bar.part(low, high))
        low = max(low, cover.high)
    if bar.high - low > least:
        parts.append(bar.part(low, bar.high))
    return parts


def _joined(bars: list[Bar]) -> list[Bar]:
    """Join the bars that look like one, because they touch and nothing shows where."""
    joined: list[Bar] = []
    for bar in sorted(bars, key=lambda bar: (bar.centre, bar.low)):
        if joined and _continues(joined[-1], bar):
            joined[-1] = bar.part(joined[-1].low, bar.high)
        else:
            joined.append(bar)
    return joined


def _continues(lower: Bar, upper: Bar) -> bool:
    """Say whether two bars look like one: the upper starts at the lower's end, in its colour, with no outline."""
    is_alike = (lower.centre, lower.width, lower.colour) == (upper.centre, upper.width, upper.colour)
    has_outline = lower.has_outline or upper.has_outline
    return is_alike and not has_outline and math.isclose(lower.high, upper.low)


def _count_columns(bars: list[Bar]) -> int:
    """Count the places at which bars stand. A stack is one column, and a group has several."""
    if not bars:
        return 0
    gaps = np.diff(sorted(bar.centre for bar in bars))
    return 1 + int((gaps > 1e-3 * min(bar.width for bar in bars)).sum())


def _is_stacked(bars: list[Bar]) -> bool:
    """Tell whether a bar starts where another of its column ends."""
    ends = {(bar.centre, number(bar.base + bar.length)) for bar in bars}
    return any((bar.centre, number(bar.base)) in ends for bar in bars)


def _arrangement_fault(drawn: list[Bar], wanted: list[Bar], wanted_seen: list[Bar]) -> Fault:
    """Say what is wrong with bars that have the right lengths."""
    if _is_stacked(wanted_seen) and not _is_stacked(drawn):
        return Fault("bars_not_stacked", "The bars should be stacked on top of each other")
    if _count_columns(drawn) < _count_columns(wanted):
        return Fault("bars_not_grouped", "The bars of a group should stand side by side")
    if len(_visible_parts(drawn)) < len(wanted_seen):
        return Fault("bars_hidden", "Some bars cannot be seen, or cannot be told apart")
    return Fault("bars_misplaced", "The bars do not start or stand where they should")


class _Matcher:
    """Pairs each expected bar with one of the student's."""

    def __init__(self, wanted: list[Bar], tolerance: float, extras: bool) -> None:
        self.tolerance, self.extras = tolerance, extras
        self.length_error = tolerance * max(abs(bar.length) for bar in wanted)
        span = np.ptp([bar.centre for bar in wanted]) + wanted[0].width
        self.place_error = max(tolerance * span, _half_gap_between_groups(wanted))
        self.simplify = simplifier(bar.name for bar in wanted)

    def same(self, bars: list[Bar], wanted: list[Bar]) -> bool:
        """Tell whether the bars start and end where the wanted ones do, in as many columns."""
        pairs = self._pair(bars, wanted, by_ends=True)
        if len(pairs) < len(wanted) or (len(bars) > len(wanted) and not self.extras):
            return False
        return _count_columns(pairs) == _count_columns(wanted)

    def length_fault(self, bars: list[Bar], wanted: list[Bar]) -> Fault | None:
        """Return the first bar that is missing, is too many, or has the wrong length, wherever it starts."""
        pairs = self._pair(bars, wanted, by_ends=False)
        if len(pairs) == len(wanted):
            if len(bars) > len(wanted) and not self.extras:
                return Fault("other_bars", f"It has {len(bars)} bars and should have {len(wanted)}")
            return None
        missing = wanted[len(pairs)]
        if missing.name:
            which = f"for {missing.name}"
        else:
            which = f"at {number(missing.centre)}"
        taken = set(map(id, pairs))
        there = [bars[i] for i in np.flatnonzero(self._finder(bars)(missing)) if id(bars[i]) not in taken]
        if not there:
            return Fault("other_bars" if bars else "no_bars", f"There is no bar {which}")
        message = f"The bar {which} measures {number(there[0].length)}, not {number(missing.length)}"
        return Fault(self._kind_of_length_fault(bars, wanted), message)

    def _pair(self, bars: list[Bar], wanted: list[Bar], by_ends: bool) -> list[Bar]:
        """Return a partner for each wanted bar in turn, up to the first that has none."""

        def measures(bar: Bar) -> tuple[float, float]:
            """Return the two numbers by which a bar is matched: its ends, or else 0 and its length."""
            if by_ends:
                return (bar.low, bar.high)
            return (0, bar.length)

        table, find = np.array([measures(bar) for bar in bars]).reshape(-1, 2), self._finder(bars)
        is_free, partners = np.ones(len(bars), bool), []
        for bar in wanted:
            fits = is_free & find(bar) & (np.abs(table - measures(bar)) <= self.length_error).all(axis=1)
            if not fits.any():
                break
            is_free[fits.argmax()] = False
            partners.append(bars[fits.argmax()])
        return partners

    def _finder(self, bars: list[Bar]) -> Callable[[Bar], np.ndarray]:
        """Return a function that tells which of these bars stand for the same category or number as a bar."""
        names = np.array([self.simplify(bar.name) for bar in bars], object)
        places = np.array([bar.centre if math.isnan(bar.place) else bar.place for bar in bars])

        def find(bar: Bar) -> np.ndarray:
            has_its_name = names == (self.simplify(bar.name) or None)
            return has_its_name | (np.abs(places - bar.place) <= self.place_error)

        return find

    def _kind_of_length_fault(self, bars: list[Bar], wanted: list[Bar]) -> str:
        """Return the name of the hint for wrong lengths: right but misplaced, all off by one factor, or just wrong."""
        if len(bars) != len(wanted):
            return "bar_lengths"
        ratios = np.sort([bar.length for bar in bars]) / np.sort([bar.length for bar in wanted])
        if not np.allclose(ratios, ratios[0], rtol=self.tolerance):
            return "bar_lengths"
        if np.isclose(ratios[0], 1, rtol=self.tolerance):
            return "bars_misnamed"
        return "bars_scaled"


def _half_gap_between_groups(bars: list[Bar]) -> float:
    """Return how far a bar of a group may be from its place, since students choose the width. 0 for other bars."""
    if any(bar.name for bar in bars) or _count_columns(bars) < len(bars):
        return 0
    centres_by_colour: dict[float, list[float]] = {}
    for bar in bars:
        centres_by_colour.setdefault(bar.colour, []).append(bar.centre)
    between_groups = min(map(_least_gap, centres_by_colour.values()))
    # Bars of one colour that are next to each other, as in a histogram, are not in groups.
    if math.isinf(between_groups) or between_groups < 1.5 * _least_gap([bar.centre for bar in bars]):
        return 0
    return 0.49 * between_groups


def _least_gap(places: list[float]) -> float:
    return float(np.diff(sorted(places)).min(initial=math.inf))
