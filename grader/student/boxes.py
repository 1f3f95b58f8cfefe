"""Draws the result of a student's check as a box in a notebook's cell."""

import builtins
import html
from dataclasses import dataclass, replace
from typing import NamedTuple

from grader.core.result import Picture, ProblemResult
from grader.core.terminal import printable
from grader.core.view import fails
from grader.engine.receipt import as_attribute
from grader.student.text import CODE_LABELS, as_text, explain, verdict

GREEN, RED, AMBER, GREY = "#1f9d55", "#d64545", "#e0a100", "#8a939e"


class Line(NamedTuple):
    """A line of a summary. One that has a colour in a terminal is bold in a notebook."""

    text: str
    colour: str | None = None


@dataclass(frozen=True)
class Box:
    """A cell's output. Only its border has a colour, so that it suits light and dark themes."""

    text: str  # what is shown where HTML is not
    body: str  # HTML
    colour: str
    receipt: str = ""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        style = f"border-left:4px solid {self.colour};padding:.3em .8em;margin:.2em 0;max-width:60em"
        # The classes keep a dollar sign in a message from being drawn as a formula.
        attributes = f'class="tex2jax_ignore mathjax_ignore" style="{style}"'
        if self.receipt:
            attributes += f" {as_attribute(self.receipt)}"
        return f"<div {attributes}>{self.body}</div>"

    def show(self, receipt: str = "") -> None:
        """Display the box, or print its text outside a notebook. The notebook saves `receipt` unseen."""
        display = getattr(builtins, "display", print)  # IPython adds `display` to the built-ins.
        display(replace(self, receipt=receipt))


def say(text: str, colour: str = GREY) -> None:
    """Show one line in a box."""
    summary([Line(text)], colour).show()


def summary(lines: list[Line], colour: str) -> Box:
    """Return a box with these lines, but without the empty ones."""
    texts, body = [], ""
    for line in lines:
        if line.text:
            texts.append(printable(line.text))
            weight = "bold" if line.colour else "normal"
            body += f'<div style="margin:.2em 0;font-weight:{weight}">{html.escape(texts[-1])}</div>'
    return Box("\n".join(texts), body, colour)


def report(problem: ProblemResult, others: list[ProblemResult]) -> Box:
    """Return the box of one problem's result. `others` are the results of the problems that it calls."""
    rows = explain(problem, others)
    if problem["outcome"] == "not_attempted":
        rows.append(("Note", "If you have written it, run its cell. Then run this check again."))
    heading = f"<b><code>{html.escape(problem['name'])}</code>: {html.escape(verdict(problem))}</b>"
    parts = [
        heading,
        *(_row(label, text) for label, text in rows),
        *map(_figure, problem.get("pictures", [])),
    ]
    text = f"{problem['name']}: {verdict(problem)}\n{as_text(rows)}".rstrip()
    return Box(text, "".join(parts), _colour(problem))


def _row(label: str, text: str) -> str:
    font = "font-family:monospace;" if label in CODE_LABELS else ""
    return (
        f'<div style="display:flex;margin-top:.35em"><span style="flex:0 0 6em;opacity:.7">{label}</span>'
        f'<span style="{font}white-space:pre-wrap;min-width:0">{html.escape(text)}</span></div>'
    )


def _figure(picture: Picture) -> str:
    caption = html.escape(picture["caption"])
    return (
        '<figure style="display:inline-block;margin:.5em .5em 0 0;width:22em;max-width:100%">'
        f'<img style="width:100%" alt="{caption}" src="data:image/png;base64,{picture["png"]}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _colour(problem: ProblemResult) -> str:
    if fails(problem):
        return RED
    if problem["outcome"] == "passed":
        return GREEN
    return GREY
