"""Judges a function that draws."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import filterfalse
from typing import Any

import numpy as np

from grader.core import wire
from grader.errors import AuthorError
from grader.judge.base import Judge, Trial, Verdict, wrong
from grader.judge.drawing_bars import Fault
from grader.judge.drawing_faults import Comparison
from grader.judge.sketch import sketch
from grader.sandbox.drawing import LABELS, Panel, merged, plain_words, read_panels
from grader.sandbox.guest.figures import capture

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_MAX_PNG_BYTES = 1 << 20
_HINTS = {
    "nothing": "No points, lines, bars or images can be seen. Draw them inside the function, on a new figure.",
    "split": "One picture is spread over several figures or axes. Do you call show() or figure() too soon?",
    "panels": "It draws in too few axes. Each panel needs its own, as from plt.subplots.",
    "swapped": "Its axes are swapped: what should run along x runs along y.",
    "outside_limits": "Some of the data lie outside the limits of the axes. Look at xlim and ylim.",
    "joined": "It draws a line through places that should be points. Without a marker, plot joins them up.",
    "some_points": "Some of the points are missing. Is a group or a row left out?",
    "some_swapped": "Some of the points have x and y swapped.",
    "misplaced_points": "Some of the points are where they should be, and others are not.",
    "no_points": "None of the points is where it should be. Check what is given as x and what as y.",
    "more_points": "It draws all the right points, and others too.",
    "one_colour": "The points are in the right places, and all have one colour. Each group needs its own.",
    "mixed_colours": "The points are in the right places, but their colours do not follow the groups.",
    "shared_colour": "The points are in the right places, but different groups share a colour.",
    "no_line": "A line is missing, or is not where it should be.",
    "out_of_order": "Its line joins the right places in the wrong order. Are they sorted?",
    "other_line": "Its lines do not follow all of the expected ones. Check their x as well as their y.",
    "more_lines": "It draws the right lines, and more. Is a line too long, or joined to another?",
    "no_bars": "It draws no bars. Use bar or hist.",
    "other_bars": "Its bars are not for the expected categories or bins.",
    "bar_lengths": "A bar has the wrong length.",
    "bars_misnamed": "Its bars have the right lengths in the wrong places. Are names and values in one order?",
    "bars_scaled": "All of its bars are wrong by the same factor. Should they show counts, shares or densities?",
    "bars_not_stacked": "The bars have the right lengths, but are not stacked. Each must start where the last ends.",
    "bars_not_grouped": "The bars have the right lengths, but those of a group should stand side by side.",
    "bars_hidden": "The bars have the right lengths, but some are hidden behind others, or share their colour.",
    "bars_misplaced": "The bars have the right lengths, but do not start or stand where they should.",
    "no_area": "It fills no area. Look at fill_between.",
    "other_area": "Its filled area does not have the expected edges. Check its lower and its upper bound.",
    "other_boxes": "Its box plots do not show the expected groups of values.",
    "other_slices": "It shows no pie chart whose slices have the expected sizes.",
    "upside_down": "Its image is upside down. Look at `origin`, and at which way the y axis runs.",
    "other_image": "It shows no image with the expected values.",
    "scale": "The data are right, but an axis has the wrong scale. Check which axes should be logarithmic.",
    "reversed": "The data are right, but an axis runs the wrong way.",
    "no_names": "An axis shows numbers where it should show the names of the categories.",
    "labels_swapped": "The labels of its axes are swapped.",
    "titles_swapped": "The data are right, but one panel has the title of another.",
    "names_swapped": "The values are right, but a row or a column of the image has the name of another.",
    "legend_swapped": "The data are right, but the legend gives one series the name of another.",
    **{f"no_{name}": f"It draws the right data, with no {what}." for name, what in LABELS.items()},
    **{f"other_{name}": f"Its {what} does not say what was asked." for name, what in LABELS.items()},
}


class Plot(Judge):
    """Requires the points, lines, bars, boxes, pies, filled areas and images that the reference draws, by any calls.

    `labels` names those that must be there, of x, y, title and legend: by default, those that the reference has.
    With `wording` they must hold the reference's words. With `colours`, points must be grouped by colour as
    the reference's are. `extras` lets the student draw more. `tolerance` is a share of the data's extent.
    """

    def __init__(
        self,
        labels: Sequence[str] | None = None,
        wording: bool = False,
        colours: bool = False,
        extras: bool = False,
        tolerance: float = 1e-3,
    ) -> None:
        if isinstance(labels, str):
            labels = [labels]
        self.labels = None if labels is None else list(labels)
        if unknown := set(self.labels or ()) - LABELS.keys():
            raise ValueError(f"labels= names {min(unknown)}, and a figure has: {', '.join(LABELS)}")
        self.wording, self.colours, self.extras, self.tolerance = wording, colours, extras, tolerance

    def around(self, public: bool) -> Callable[..., object]:
        return lambda call, arguments: capture(call, public)

    def expect(self, answer: object) -> object:
        """Return the data of each panel that the reference draws in. Raise AuthorError if none can be judged."""
        drawn = read_panels(answer) or []
        for panel in drawn:  # seaborn's bands come unasked, and are random
            panel.outlines = panel.outlines[panel.outlines[:, 4] == 0]
        panels = [vars(panel) for panel in drawn if panel.counts()]
        if not panels:
            raise AuthorError(
                "the reference draws no points, lines, bars, boxes, pies, filled areas or images, which Plot judges"
            )
        return {"panels": panels}

    def compare(self, got: object, trial: Trial) -> Verdict:
        panels = read_panels(got)
        if panels is None:
            return wrong("drawn", f"What it drew cannot be judged: it is {self.answer(got, trial)}")
        with np.errstate(all="ignore"):
            fault = self._first_fault(panels, read_panels(trial.expected) or [])
        if fault is None:
            return Verdict()
        hint = f"plot_{fault.name}", _HINTS[fault.name]
        return Verdict(fault.failure_kind, fault.message, np.inf, hint=hint)

    def _first_fault(self, panels: list[Panel], expected: list[Panel]) -> Fault | None:
        """Pair each expected panel with one of the student's, and return the first fault, or None if all is right."""
        drawn = list(filterfalse(Panel.is_empty, panels))
        if not drawn:
            return Fault("nothing", "It draws no points, lines, bars or images")

        fits = cache(lambda own, wanted: not self._fault(drawn[own], expected[wanted]))
        partners = _pair_panels(len(drawn), len(expected), fits)
        unmatched = [panel for wanted, panel in enumerate(expected) if wanted not in partners.values()]
        if not unmatched:
            return self._title_fault(drawn, expected)
        spare = [panel for own, panel in enumerate(drawn) if own not in partners]
        if len(panels) < len(expected) or not spare:
            return Fault("panels", f"It should draw in {len(expected)} pairs of axes")
        return self._explain(unmatched[0], spare, panels, has_too_many=len(panels) > len(expected))

    def _title_fault(self, drawn: list[Panel], expected: list[Panel]) -> Fault | None:
        """Find a panel that has the title of another, if the student's titles are the reference's own."""
        titled = {plain_words(panel.labels["title"]): panel for panel in drawn}
        titles = [plain_words(panel.labels["title"]) for panel in expected]
        if sorted(titled) != sorted(titles):
            return None
        for title, wanted in zip(titles, expected):
            if title and self._fault(titled[title], wanted):
                return Fault("titles_swapped", f"The title {title!r} is on the wrong panel", "labels")
        return None

    def _explain(self, wanted: Panel, spare: list[Panel], panels: list[Panel], has_too_many: bool) -> Fault:
        """Say why none of the spare panels is the wanted one. With too many `panels`, it may have been split."""
        faults = [fault for panel in spare if (fault := self._fault(panel, wanted))]
        # A panel that has the right data comes nearest.
        fault = max(faults, key=lambda fault: fault.failure_kind != "drawn")
        if has_too_many and fault.name != "outside_limits" and not self._fault(merged(panels), wanted):
            return fault._replace(name="split")
        if fault.failure_kind == "drawn" and any(self._is_swapped(panel, wanted) for panel in spare):
            return fault._replace(name="swapped")
        return fault

    def _is_swapped(self, panel: Panel, wanted: Panel) -> bool:
        """Return whether a wrong panel would be the wanted one if its x and y were swapped."""

        def fits(panel: Panel) -> bool:
            return not Comparison(panel.without_limits(), wanted, self.tolerance, self.extras).content_fault()

        return fits(panel.swapped()) and not fits(panel)

    def _fault(self, got: Panel, expected: Panel) -> Fault | None:
        """Return the first way in which one panel is wrong, in its data, colours, labels or legend; or None."""
        comparison = Comparison(got, expected, self.tolerance, self.extras)
        fault = comparison.content_fault()
        if not fault and self.colours:
            fault = comparison.colour_fault()
        return (
            fault
            or comparison.image_name_fault()
            or self._label_fault(comparison.got, expected)
            or self._legend_fault(got, expected)
        )

    def _legend_fault(self, got: Panel, expected: Panel) -> Fault | None:
        """Find a series that has the reference's name for another one. A student's own names are free."""
        drawn, wanted = got.series(), expected.series()
        shared = [name for name in wanted if name in drawn]

        def shows(own: str, name: str) -> bool:
            return not Comparison(drawn[own], wanted[name], self.tolerance, extras=True).content_fault()

        for name in shared:
            if not shows(name, name) and any(shows(other, name) for other in shared):
                return Fault("legend_swapped", f"The legend's {name!r} stands for another series", "labels")
        return None

    def _label_fault(self, got: Panel, expected: Panel) -> Fault | None:
        """Return the fault if a required label is missing, is swapped or, with `wording`, has other words; or None."""
        required = self.labels
        if required is None:
            required = [name for name in LABELS if expected.labels[name]]
        for name in required:
            text = expected.labels[name]
            if not got.labels[name]:
                return Fault(f"no_{name}", f"It has no {LABELS[name]}", "labels")
            if not text or _says(got.labels[name], text):
                continue
            if name in ("x", "y") and _has_swapped_labels(got, expected):
                return Fault("labels_swapped", f"The {LABELS[name]} should say {text!r}", "labels")
            if self.wording:
                return Fault(f"other_{name}", f"The {LABELS[name]} should say {text!r}", "labels")
        return None

    def answer(self, got: object, trial: Trial) -> object:
        """Return a description in words of what was drawn, which is shown as the student's answer."""
        if (panels := read_panels(got)) is None:
            if type(got) is wire.Opaque:
                return got.description
            return "not a drawing"
        return wire.Opaque(_in_words(panels))

    def shown(self, trial: Trial) -> str:
        return _in_words(read_panels(trial.expected) or [])

    def pictures(self, got: object, trial: Trial) -> dict[str, bytes]:
        pictures = {}
        png = got.get("png") if type(got) is dict else None
        if type(png) is bytes and png.startswith(_PNG_SIGNATURE) and len(png) < _MAX_PNG_BYTES:
            pictures["Your figure"] = png
        pictures["Expected, in any style"] = sketch(wire.encode(trial.expected))
        return pictures

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        """Keep the kind of fault and, if the data are wrong, the data."""
        drawing = None
        if verdict.failure_kind == "drawn":
            drawing = {"panels": [vars(panel) for panel in read_panels(got) or [] if panel.counts()]}
        return {"fault": verdict.hint and verdict.hint[0], "drawn": drawing}

    def alike(self, trace: Any, known: Any) -> bool | None:
        own, other = read_panels(trace["drawn"]), read_panels(known["drawn"])
        if trace["fault"] != known["fault"] or not (own and other):
            return bool(trace["fault"] == known["fault"])
        with np.errstate(all="ignore"):
            return not Comparison(merged(own), merged(other), self.tolerance, extras=False).content_fault()


def _pair_panels(drawn: int, expected: int, fits: Callable[[int, int], bool]) -> dict[int, int]:
    """Give as many expected panels as possible one of the student's. Return the one that each of those serves.

    Panels are known by their positions. `fits(own, wanted)` tells whether a drawn panel shows an expected one.
    """
    partners: dict[int, int] = {}

    def assign(wanted: int, tried: set[int]) -> bool:
        """Find a drawn panel for the wanted one, moving earlier pairs if needed. Return whether one was found."""
        # A panel with more in it may fit several, so an earlier choice may have to change.
        for own in range(drawn):
            if own not in tried and fits(own, wanted):
                tried.add(own)
                if own not in partners or assign(partners[own], tried):
                    partners[own] = wanted
                    return True
        return False

    for wanted in range(expected):
        assign(wanted, set())
    return partners


def _in_words(panels: list[Panel]) -> str:
    return "\n".join(panel.in_words() for panel in panels[:6]) or "no figure"


def _has_swapped_labels(got: Panel, expected: Panel) -> bool:
    """Tell whether each axis has the reference's words for the other one."""
    return all(_says(got.swapped().labels[axis], expected.labels[axis]) for axis in "xy")


def _says(label: str, expected: str) -> bool:
    """Tell whether each line of the expected label is in this one, whatever the case and punctuation."""
    return all(f" {plain_words(line)} " in f" {plain_words(label)} " for line in expected.split("\n"))
