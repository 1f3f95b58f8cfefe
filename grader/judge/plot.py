"""The judge of a function that draws."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.errors import AuthorError
from grader.judge.base import Judge, Question, Verdict, wrong
from grader.judge.drawing import LABELS, Panel, read_panels, together
from grader.judge.drawing_faults import Comparison, Fault, says
from grader.judge.sketch import sketch
from grader.sandbox.guest.figures import capture

_PNG, _MAX_PNG = b"\x89PNG\r\n\x1a\n", 1 << 20
_HINTS = {
    "nothing": "It draws nothing. Draw inside the function, on a figure that the call itself makes.",
    "split": "What belongs together is spread over several figures or axes. Is one made, or shown, too soon?",
    "panels": "It draws in too few axes. Each panel needs its own, as from plt.subplots.",
    "swapped": "Its axes are swapped: what should run along x runs along y.",
    "joined": "It draws a line through places that should be points. Without a marker, plot joins them up.",
    "some_points": "Some points are there and others are not. Is a group left out, or outside the axes' limits?",
    "no_points": "None of the points is where it should be. Check what is given as x and what as y.",
    "more_points": "It draws all the right points, and others too.",
    "one_colour": "The points are in the right places, and all have one colour. It should tell the groups apart.",
    "mixed_colours": "The points are in the right places, but their colours do not follow the groups.",
    "shared_colour": "The points are in the right places, but different groups share a colour.",
    "no_line": "A line is missing. Points alone, as from scatter, are not a line.",
    "out_of_order": "Its line joins the right places in the wrong order. Are they sorted?",
    "other_line": "Its lines do not follow all of the expected ones. Check their x as well as their y.",
    "more_lines": "It draws the right lines, and more. Is a line too long, or joined to another?",
    "no_bars": "It draws no bars. Lines and points do not stand for them.",
    "other_bars": "Its bars are not for the expected categories or bins.",
    "bar_lengths": "A bar has the wrong length.",
    "bars_misnamed": "Its bars have the right lengths in the wrong places. Are names and values in one order?",
    "bars_scaled": "Its bars are all off by one factor, as counts are from shares or densities.",
    "upside_down": "Its image is upside down. Look at `origin`, and at which way the y axis runs.",
    "other_image": "It shows no image with the expected values.",
    "scale": "The data are right, and an axis has the wrong scale. Should it be logarithmic?",
    "labels_swapped": "The labels of its axes are swapped.",
    **{f"no_{name}": f"It draws the right data, with no {what}." for name, what in LABELS.items()},
    **{f"other_{name}": f"Its {what} does not say what was asked." for name, what in LABELS.items()},
}


class Plot(Judge):
    """The points, lines, bars and images that the reference draws must be drawn, by any calls.

    `labels` names those that must be there, of x, y, title and legend: by default, those that the reference has.
    With `wording` they must hold the reference's words. With `colours`, points must be grouped by colour as
    the reference's are. `extras` allows more than is due. `tolerance` is a share of the data's extent.
    """

    least_room = 4 << 20

    def __init__(
        self,
        labels: Sequence[str] | None = None,
        wording: bool = False,
        colours: bool = False,
        extras: bool = False,
        tolerance: float = 1e-3,
    ) -> None:
        self.labels = [labels] if isinstance(labels, str) else None if labels is None else list(labels)
        if unknown := set(self.labels or ()) - LABELS.keys():
            raise ValueError(f"labels= names {min(unknown)}, and a figure has: {', '.join(LABELS)}")
        self.wording, self.colours, self.extras, self.tolerance = wording, colours, extras, tolerance

    def around(self, public: bool) -> Callable[..., Any]:
        return lambda call, arguments: capture(call, public)

    def expect(self, answer: Any) -> Any:
        panels = [vars(panel) for panel in read_panels(answer) or [] if panel.amounts()]
        if not panels:
            raise AuthorError(
                "the reference draws no points, lines, bars or images, which are what Plot judges"
            )
        return {"panels": panels}

    def compare(self, got: Any, question: Question) -> Verdict:
        panels, due = read_panels(got), read_panels(question.expected) or []
        if panels is None:
            return wrong("drawn", f"What it drew cannot be judged: it is {self.answer(got, question)}")
        with np.errstate(all="ignore"):
            fault = self._first_fault(panels, due)
        if fault is None:
            return Verdict()
        return Verdict(
            fault.failure_kind, fault.message, np.inf, hint=(f"plot_{fault.name}", _HINTS[fault.name])
        )

    def _first_fault(self, panels: list[Panel], due: list[Panel]) -> Fault | None:
        left = [panel for panel in panels if panel.amounts()]
        if not left:
            return Fault("drawn", "nothing", "It draws no points, lines, bars or images")
        for wanted in due:
            if not left:
                return Fault("drawn", "panels", f"It should draw in {len(due)} pairs of axes")
            faults = [self._fault(panel, wanted) for panel in left]
            if None in faults:
                del left[faults.index(None)]
                continue
            fault = max(filter(None, faults), key=lambda fault: fault.failure_kind != "drawn")
            if len(panels) > len(due) and not self._fault(together(panels), wanted):
                return fault._replace(name="split")
            if fault.failure_kind == "drawn" and any(self._shows(panel.swapped(), wanted) for panel in left):
                return fault._replace(name="swapped")
            return fault._replace(name="panels") if len(panels) < len(due) else fault
        return None

    def _shows(self, got: Panel, due: Panel) -> bool:
        return not any(Comparison(got, due, self.tolerance, self.extras).content())

    def _fault(self, got: Panel, due: Panel) -> Fault | None:
        if len(due.bars) and got.sideways != due.sideways:  # bars may stand or lie
            got = got.swapped()
        comparison = Comparison(got, due, self.tolerance, self.extras)
        colours = comparison.colours() if self.colours else iter(())
        return next(comparison.content(), None) or next(colours, None) or next(self._labels(got, due), None)

    def _labels(self, got: Panel, due: Panel) -> Iterator[Fault]:
        for name in [n for n in LABELS if due.labels[n]] if self.labels is None else self.labels:
            if not got.labels[name]:
                yield Fault("labels", f"no_{name}", f"It has no {LABELS[name]}")
            elif self.wording and due.labels[name] and not says(got.labels[name], due.labels[name]):
                swapped = name in "xy" and says(got.swapped().labels[name], due.labels[name])
                message = f"The {LABELS[name]} should say {due.labels[name]!r}"
                yield Fault("labels", "labels_swapped" if swapped else f"other_{name}", message)

    def answer(self, got: Any, question: Question) -> Any:
        if (panels := read_panels(got)) is None:
            return got.description if type(got) is wire.Opaque else "not a drawing"
        return wire.Opaque("\n".join(panel.in_words() for panel in panels[:6]) or "no figure")

    def shown(self, question: Question) -> str:
        return str(self.answer(question.expected, question).description)

    def pictures(self, got: Any, question: Question) -> dict[str, bytes]:
        png = got.get("png") if type(got) is dict else None
        own = {"Your figure": png} if type(png) is bytes and png[:8] == _PNG and len(png) < _MAX_PNG else {}
        return own | {"Expected, in any style": sketch(wire.encode(question.expected))}

    def trace(self, got: Any, question: Question, verdict: Verdict) -> Any:
        """The kind of fault and, where that is in the data, the data."""
        panels = [panel for panel in read_panels(got) or [] if panel.amounts()]
        misdrawn = {"panels": [vars(panel) for panel in panels]} if verdict.failure_kind == "drawn" else None
        return {"fault": verdict.hint and verdict.hint[0], "drawn": misdrawn}

    def alike(self, trace: Any, known: Any) -> bool | None:
        own, other = (read_panels(side["drawn"]) for side in (trace, known))
        if trace["fault"] != known["fault"] or not (own and other):
            return bool(trace["fault"] == known["fault"])
        with np.errstate(all="ignore"):
            return not any(Comparison(together(own), together(other), self.tolerance, False).content())
