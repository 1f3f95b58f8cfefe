"""Draws a student's code as HTML, with its own line numbers and the line at fault marked."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from grader.core.result import Excerpt, Place, describe_cell, describe_place
from grader.core.terminal import count

MAX_OPEN_EXCERPTS = 6  # Later helpers are folded.
MAX_LINES = 60  # of one excerpt
MAX_WIDTH = 300  # characters
NARROWEST_SCREEN = 32  # characters
MAX_HANGING_INDENT = 16  # characters
MAX_SIGNATURE_LINES = 8

_DOCSTRING = re.compile(r"""[ \t]+[rR]?(\"\"\"|''')""")


class _Gap(NamedTuple):
    """Lines that are left out, and the text that stands in for them."""

    start: int
    stop: int
    text: str


def listing(excerpts: Sequence[Excerpt], place: Place | None = None) -> Markup:
    """Return an answer and all its helpers. The line at `place` is marked or, if it is not among them, named."""
    shown, folded = [], []
    for index, excerpt in enumerate(excerpts):
        if index < MAX_OPEN_EXCERPTS or _marked_index(excerpt, place) is not None:
            shown.append(excerpt)
        else:
            folded.append(excerpt)
    page = _box(shown, place)
    if folded:
        summary = f"<summary>Show {count(len(folded), 'more helper')}</summary>"
        page += f'<details class="small">{summary}{_box(folded, None)}</details>'
    if place and all(_marked_index(excerpt, place) is None for excerpt in shown):
        page += f'<p class="soft small">See {html.escape(describe_place(place))}.</p>'
    return Markup(page)


def code_line(line: str, number: int, is_marked: bool) -> str:
    """Return one line of code as HTML. If it may wrap, the style sheet is told its indent."""
    tag, style = "span", ""
    if is_marked:
        tag = "mark"
    if len(line) > NARROWEST_SCREEN:
        style = f" style=--indent:{min(len(line) - len(line.lstrip()), MAX_HANGING_INDENT)}"
    if len(line) > MAX_WIDTH:
        line = f"{line[:MAX_WIDTH]} …"
    return f"<{tag} data-n={number}{style}>{html.escape(line, quote=False)}</{tag}>"


def _box(excerpts: list[Excerpt], place: Place | None) -> str:
    """Return the excerpts as one HTML listing, under the names of their cells; "" if there are none."""
    if not excerpts:
        return ""
    parts, last_cell = [], None
    for excerpt in excerpts:
        cell = describe_cell(excerpt)
        if cell != last_cell:
            parts.append(f'<div class="where">{html.escape(cell)}</div>')
        parts.append(f"<pre>{_numbered_lines(excerpt, place)}</pre>")
        last_cell = cell
    return f'<div class="listing">{"".join(parts)}</div>'


def _numbered_lines(excerpt: Excerpt, place: Place | None) -> str:
    """Return an excerpt's lines as HTML, with the line at `place` marked and long stretches left out."""
    lines, marked = excerpt["text"].rstrip().split("\n"), _marked_index(excerpt, place)
    rows = [code_line(line, excerpt["line"] + index, index == marked) for index, line in enumerate(lines)]
    for gap in reversed(_gaps(lines, marked)):
        rows[gap.start : gap.stop] = [f'<span class="soft" data-n="⋮">{gap.text}</span>']
    return "".join(rows)


def _marked_index(excerpt: Excerpt, place: Place | None) -> int | None:
    """Return which of an excerpt's lines `place` is, from 0. Return None if it is elsewhere."""
    if not place or (excerpt["file"], excerpt["cell"]) != (place["file"], place["cell"]):
        return None
    index = place["line"] - excerpt["line"]
    if 0 <= index <= excerpt["text"].rstrip().count("\n"):
        return index
    return None


def _gaps(lines: list[str], marked: int | None) -> list[_Gap]:
    """Return what to leave out: the docstring, which came with the stub, and the far parts of very long code."""
    gaps, start = [], 0
    docstring = _long_docstring(lines)
    if docstring and marked not in range(docstring.start, docstring.stop):
        gaps.append(docstring)
        start = docstring.stop
    if marked is not None and marked >= start + MAX_LINES:
        resume = marked - MAX_LINES // 2
        gaps.append(_Gap(start + 1, resume, f"… {resume - start - 1:,} lines"))
        start = resume
    more = len(lines) - start - MAX_LINES
    if more > 1:
        gaps.append(_Gap(start + MAX_LINES, len(lines), f"… {more:,} more lines"))
    return gaps


def _long_docstring(lines: list[str]) -> _Gap | None:
    """Return the gap for the docstring under the first signature, if it has three lines or more."""
    for start in range(1, min(len(lines), MAX_SIGNATURE_LINES)):
        opening = _DOCSTRING.match(lines[start])
        if opening and lines[start - 1].rstrip().endswith(":"):
            quote = opening[1]
            end = next((at for at in range(start + 1, len(lines)) if quote in lines[at]), start)
            if lines[start].count(quote) == 1 and end > start + 1:
                return _Gap(start, end + 1, f"{opening[0]}…{quote}")
            return None
    return None
