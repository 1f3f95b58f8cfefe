"""The templates' environment, and the pieces of HTML that pages share."""

import base64
import hashlib
import html
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from grader.core.result import Excerpt, Grid, Place, describe_cell, describe_place, evidence_rows
from grader.core.terminal import count
from grader.reports import words
from grader.reports.delimiters import find_formulas

MAX_LINES = 60
MAX_WIDTH = 300
_DOCSTRING = re.compile(r"""[ \t]+[rR]?(\"\"\"|''')""")
OPENING, OPENING_SEARCHED = 120, 5_000  # characters
_DECORATION = re.compile(r"(?<!\w)\*\*|\*\*(?!\w)|^#+ |!\[[^\]]*\](?:\([^)]*\)?)?", re.MULTILINE)
_MARKDOWN_SIGN = re.compile(r"[$*_`\\\[<&~\n\u0590-\u08ff]|^(?:[#>+-]|\d+[.)] )")


@cache
def asset(name: str, package: str = __package__) -> Markup:
    return Markup((files(package) / "static" / name).read_text(encoding="utf-8"))


@cache
def template(name: str, package: str = __package__) -> Template:
    return _environment(package).get_template(name)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
    )
    equip(environment)
    return environment


def equip(environment: Environment) -> None:
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.globals.update(asset=asset, digest=_digest, listing=listing, heat_map=heat_map, prose=prose)
    environment.globals.update(excerpts_to_show=excerpts_to_show, evidence_rows=evidence_rows)
    environment.filters.update(number=words.number, signed=words.signed, points=words.points)
    environment.filters.update(percent=words.percent, count=count, inline=inline, opening=opening)


def _digest(name: str) -> str:
    """What a Content-Security-Policy calls an inlined script."""
    return "sha256-" + base64.b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()


@lru_cache(maxsize=2048)
def inline(text: str) -> Markup:
    """A message, whose only markup is `code`. Most are the same for the whole class."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


def prose(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """Markdown with LaTeX. Its libraries are slow to import, and a plain sentence does without them."""
    if not _MARKDOWN_SIGN.search(text):
        return Markup('<p dir="auto">{}</p>').format(text)
    from grader.reports.markdown import markdown_html

    return markdown_html(text, pictures)


def opening(text: str) -> Markup:
    """An answer's first words, with their formulas whole and drawn. Every unmarked answer needs this, so it is cheap."""
    text = text[:OPENING_SEARCHED]
    shown, at, room = [], 0, OPENING
    if "$" in text or "\\" in text:
        from grader.reports.formulas import Typesetter

        typesetter = Typesetter()
        for formula in find_formulas(text):
            if (room := room - (formula.start - at)) <= 0:
                room += formula.start - at
                break
            shown += [_bare(text[at : formula.start]), typesetter.draw(formula.latex, display=False)]
            at, room = formula.end, room - len(formula.latex) // 2
    last = text[at : at + max(room, 0)]
    if text[at + len(last) :].strip():
        last = last.rpartition(" ")[0] + " …" if " " in last else last + " …"
    return Markup("".join(shown) + _bare(last))


def _bare(text: str) -> str:
    return html.escape(_DECORATION.sub("", text) if "*" in text or "#" in text or "![" in text else text)


def excerpts_to_show(code: list[Excerpt], place: Place | None, most: int) -> list[Excerpt]:
    """The answer and its first helpers, and always the one with the line to mark."""
    return code[:most] + [more for more in code[most:] if place and _holds(more, place)]


def listing(excerpts: Sequence[Excerpt], place: Place | None = None) -> Markup:
    """Code with its own line numbers. The line at `place` is marked or, if it is not among them, named."""
    parts, last = [], None
    for excerpt in excerpts:
        where = describe_cell(excerpt)
        if where != last:
            parts.append(f'<div class="where">{html.escape(where)}</div>')
        parts.append(f"<pre>{_lines(excerpt, place)}</pre>")
        last = where
    shown = f'<div class="listing">{"".join(parts)}</div>' if parts else ""
    if place and not any(_holds(excerpt, place) for excerpt in excerpts):
        shown += f'<p class="soft small">See {html.escape(describe_place(place))}.</p>'
    return Markup(shown)


def _lines(excerpt: Excerpt, place: Place | None) -> str:
    first, lines = excerpt["line"], excerpt["text"].rstrip().split("\n")
    marked = place["line"] - first if place and _holds(excerpt, place) else None
    if len(max(lines, key=len)) > MAX_WIDTH:
        lines = [line[:MAX_WIDTH] + " …" * (len(line) > MAX_WIDTH) for line in lines]
    escaped = html.escape("\n".join(lines), quote=False).split("\n")
    rows = [f"<span data-n={number}>{line}</span>" for number, line in enumerate(escaped, first)]
    if marked is not None:
        rows[marked] = f"<mark data-n={first + marked}>{escaped[marked]}</mark>"
    for start, stop, text in reversed(_folds(lines, marked)):
        rows[start:stop] = [f'<span class="soft" data-n="⋮">{text}</span>']
    return "".join(rows)


def _holds(excerpt: Excerpt, place: Place) -> bool:
    same_cell = (excerpt["file"], excerpt["cell"]) == (place["file"], place["cell"])
    return same_cell and 0 <= place["line"] - excerpt["line"] <= excerpt["text"].rstrip().count("\n")


def _folds(lines: list[str], marked: int | None) -> list[tuple[int, int, str]]:
    """What to leave out: the docstring, which came with the stub, and the far parts of very long code."""
    folds, body = [], 0
    for start, line in enumerate(lines[:8]):
        if start and (quote := _DOCSTRING.match(line)) and lines[start - 1].rstrip().endswith(":"):
            if line.count(quote[1]) == 1:
                end = next((at for at in range(start + 1, len(lines)) if quote[1] in lines[at]), start)
                if end > start + 1 and not (marked is not None and start <= marked <= end):
                    folds.append((start, body := end + 1, quote[0] + "…" + quote[1]))
            break
    if marked is not None and marked >= body + MAX_LINES:
        first = marked - MAX_LINES // 2
        folds.append((body + 1, first, f"… {first - body - 1:,} lines"))
        body = first
    if (more := len(lines) - body - MAX_LINES) > 1:
        folds.append((body + MAX_LINES, len(lines), f"… {more:,} more lines"))
    return folds


def heat_map(grid: Grid) -> Markup:
    """A square for each entry: green where it is right, and redder the more it is out."""
    errors = grid["errors"]
    height, width = len(errors), max(map(len, errors), default=0)
    shades: list[list[str]] = [[], [], [], [], []]
    for y, row in enumerate(errors):
        for x, error in enumerate(row):
            shades[0 if error <= 0 else 1 + int(error * 4) if error < 1 else 4].append(f"M{x} {y}h.9v.9h-.9z")
    paths = "".join(f'<path class="e{at}" d="{"".join(path)}"/>' for at, path in enumerate(shades) if path)
    side = min(24, 160 // max(width, height, 1))
    return Markup(
        f'<svg class="heat" role="img" aria-label="Which entries differ" viewBox="0 0 {width} {height}"'
        f' width="{width * side}" height="{height * side}">{paths}</svg>'
    )
