"""How one panel falls short of another. Only the kinds of thing that the expected panel holds are looked at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grader.judge.drawing import Panel
from grader.judge.preview import number
from grader.sandbox.guest.artists import RULE

_BLOCK = 1 << 20  # pairs that are measured at once


class Fault(NamedTuple):
    failure_kind: str
    name: str  # of its hint
    message: str  # may quote values


@dataclass
class Comparison:
    got: Panel
    due: Panel
    tolerance: float  # a share of the extent of what is due
    extras: bool

    def __post_init__(self) -> None:
        places = np.vstack([self.due.points[:, :2], self.due.segments[:, :4].reshape(-1, 2)])
        places = np.ma.masked_where(np.abs(places) >= RULE, self._stretched(places))
        low, high = (np.ma.filled(f(places, axis=0), 0) if len(places) else 0 for f in (np.ma.min, np.ma.max))
        self._low, self._extent = low, np.where(high > low, high - low, np.where(low, np.abs(low), 1))

    def _stretched(self, places: np.ndarray) -> np.ndarray:
        logarithmic = [scale == "log" for scale in self.due.scales]
        return np.where(logarithmic, np.log(np.maximum(places, 1 / RULE)), places)

    def _scaled(self, places: np.ndarray) -> np.ndarray:
        """What is due fills the unit square."""
        scaled = np.clip((self._stretched(places) - self._low) / self._extent, -1e6, 1e6)
        return np.where(np.abs(places) >= RULE, np.sign(places) * 1e6, scaled)

    def content(self) -> Iterator[Fault]:
        for kind in self.due.amounts():
            yield from getattr(self, f"_{kind}s")()
        for axis, got, due in zip("xy", self.got.scales, self.due.scales):
            if got != due:
                yield Fault("drawn", "scale", f"The {axis} axis should have a {due} scale")

    def _near(self, these: np.ndarray, those: np.ndarray) -> Iterator[np.ndarray]:
        """For each of these places, which of those are at it."""
        these, those = self._scaled(these[:, :2]), self._scaled(those[:, :2])
        for block in _blocks(these, len(those)):
            across, up = (np.abs(block[:, i, None] - those[:, i]) <= self.tolerance for i in (0, 1))
            yield from across & up

    def _absent(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        return these[[not near.any() for near in self._near(these, those)]]

    def _points(self) -> Iterator[Fault]:
        got, due = self.got.points, self.due.points
        if len(lacking := self._absent(due, np.vstack([got[:, :2], self.got.marks]))):
            joined = not len(self._absent(lacking, self.got.segments[:, :4].reshape(-1, 2)))
            name = "joined" if joined else "some_points" if len(lacking) < len(due) else "no_points"
            message = f"It lacks {len(lacking)} of the {len(due)} points, such as {_place(lacking[0])}"
            yield Fault("drawn", name, message)
        elif not self.extras and len(more := self._absent(got, due)):
            yield Fault("drawn", "more_points", f"It has a point at {_place(more[0])}, where none is due")

    def colours(self) -> Iterator[Fault]:
        """Among points of one shape that are due in several colours, only the grouping counts."""
        got, due = self.got.points, self.due.points
        plain = np.array([len(set(due[near, 2])) == 1 for near in self._near(due, due)], bool)
        own = np.array([got[near, 2][-1] if near.any() else -1 for near in self._near(due, got)])
        for shape in np.unique(due[:, 3]):
            chosen = plain & (due[:, 3] == shape) & (own >= 0)
            pairs = set(zip(due[chosen, 2], own[chosen]))
            groups, used = (len({pair[side] for pair in pairs}) for side in (0, 1))
            if groups > 1 and used == 1:
                yield Fault("colours", "one_colour", f"Points that should have {groups} colours have one")
            elif groups > 1 and len(pairs) > groups:
                yield Fault("colours", "mixed_colours", "Points of one group have different colours")
            elif used < groups:
                yield Fault("colours", "shared_colour", f"The {groups} groups have only {used} colours")

    def _lines(self) -> Iterator[Fault]:
        got, due = (panel.segments[:, :4] for panel in (self.got, self.due))
        rules = (np.abs(due) >= RULE).any(axis=1)
        lacking = self._off(_along(due[~rules]), got)
        if len(lacking):
            visited = not len(self._absent(due[~rules], got.reshape(-1, 2)))
            name = "out_of_order" if visited else "other_line" if len(got) else "no_line"
            yield Fault("drawn", name, f"No line passes through {_place(lacking[0])}")
        ends, straight = self._scaled(got.reshape(-1, 2)).reshape(-1, 2, 2), got[:, :2] == got[:, 2:]
        for rule in due[rules]:
            axis = int(abs(rule[0]) >= RULE)
            there = np.abs(ends[:, 0, axis] - self._scaled(rule[:2])[axis]) <= self.tolerance
            if not (there & straight[:, axis]).any():
                yield Fault("drawn", "no_line", f"There is no line at {'xy'[axis]} = {number(rule[axis])}")
        slanted = got[~straight.any(axis=1)]  # level and upright lines pass for guides
        if not self.extras and len(more := self._off(_along(slanted), due)):
            name = "more_lines" if len(self._absent(slanted, due.reshape(-1, 2))) else "out_of_order"
            yield Fault("drawn", name, f"A line passes through {_place(more[0])}, where none is due")

    def _off(self, places: np.ndarray, segments: np.ndarray) -> np.ndarray:
        """The places that lie on none of the segments."""
        start, way = (
            self._scaled(segments[:, :2]),
            self._scaled(segments[:, 2:]) - self._scaled(segments[:, :2]),
        )
        scaled = self._scaled(places).mean(axis=1)  # midway as it is seen, on any scale
        found = [np.zeros(0, bool)]
        for block in _blocks(scaled, len(segments)):
            offset = block[:, None] - start
            share = np.clip((offset * way).sum(axis=2) / np.maximum((way**2).sum(axis=1), 1e-300), 0, 1)
            found.append((np.abs(offset - share[..., None] * way).max(axis=2) <= self.tolerance).any(axis=1))
        return places[~np.concatenate(found)].mean(axis=1)

    def _bars(self) -> Iterator[Fault]:
        got, due = self.got.bars, self.due.bars
        reach = self.tolerance * np.array([np.ptp(due[:, 0]) + due[0, 2], np.abs(due[:, 1]).max()])
        names, free = np.array(list(map(_plain, self.got.bar_names)), object), np.ones(len(got), bool)
        # pandas and seaborn stand a bar for 1990 at 0, and name it.
        places = np.array([_as_float(name, at) for name, at in zip(self.got.bar_names, got[:, 0])])
        for (place, length, *_), name in zip(due, self.due.bar_names):
            at = _as_float(name, np.nan if name else place)
            there = free & ((np.abs(places - at) <= reach[0]) | (names == (_plain(name) or None)))
            if len(fits := np.flatnonzero(there & (np.abs(got[:, 1] - length) <= reach[1]))):
                free[fits[0]] = False
                continue
            which = f"for {name}" if name else f"at {number(place)}"
            if there.any():
                message = f"The bar {which} measures {number(got[there][0, 1])}, not {number(length)}"
                yield Fault("drawn", self._bar_slip(), message)
            else:
                yield Fault("drawn", "other_bars" if len(got) else "no_bars", f"There is no bar {which}")
            return
        if free.any() and not self.extras:
            yield Fault("drawn", "other_bars", f"It has {len(got)} bars, where {len(due)} are due")

    def _bar_slip(self) -> str:
        got, due = (np.sort(panel.bars[:, 1]) for panel in (self.got, self.due))
        if len(got) != len(due) or not np.allclose(got / due, got[0] / due[0], rtol=self.tolerance):
            return "bar_lengths"
        return "bars_misnamed" if np.isclose(got[0], due[0], rtol=self.tolerance) else "bars_scaled"

    def _images(self) -> Iterator[Fault]:
        for due in self.due.images:
            reach = self.tolerance * (np.ptp(np.nan_to_num(due)) or 1)

            def shows(image: np.ndarray, reach: float = reach) -> bool:
                same_shape = (got for got in self.got.images if got.shape == image.shape)
                return any(np.allclose(got, image, rtol=0, atol=reach, equal_nan=True) for got in same_shape)

            if not shows(due):
                name = "upside_down" if shows(due[::-1]) else "other_image"
                yield Fault(
                    "drawn", name, f"No image has the {len(due)} × {due.shape[1]} values that are due"
                )


def says(got: str, due: str) -> bool:
    """Each line of `due` is within `got`, whatever the case, spacing and punctuation."""
    return all(f" {_plain(line)} " in f" {_plain(got)} " for line in due.split("\n"))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold())) or text


def _as_float(name: str, otherwise: float) -> float:
    try:
        return float(name)
    except ValueError:
        return otherwise


def _along(segments: np.ndarray) -> np.ndarray:
    """Each segment's start, middle and end, as the two places that it lies midway between."""
    return segments.reshape(-1, 2, 2)[:, [[0, 0], [0, 1], [1, 1]]].reshape(-1, 2, 2)


def _blocks(rows: np.ndarray, against: int) -> Iterator[np.ndarray]:
    size = max(_BLOCK // max(against, 1), 1)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _place(row: np.ndarray) -> str:
    return f"({number(row[0], 4)}, {number(row[1], 4)})"
