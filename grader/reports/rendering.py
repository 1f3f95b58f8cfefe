"""Sets up the templates, and draws the small pieces of HTML that pages share."""

import base64
import contextlib
import hashlib
import html
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files

import jinja2
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from jinja2.bccache import Bucket
from markupsafe import Markup

from grader.core import layout
from grader.core.hashing import sha256
from grader.core.result import Grid, evidence_rows
from grader.core.terminal import count
from grader.reports import words
from grader.reports.listing import listing

OPENING_LENGTH = 120  # characters of an unmarked answer that the feedback quotes
OPENING_SEARCHED = 5_000
HEAT_SHADES = 4
HEAT_MAP_PIXELS, HEAT_SQUARE_PIXELS = 160, 24

_DECORATION = re.compile(r"(?<!\w)\*\*|\*\*(?!\w)|^#+ |!\[[^\]]*\](?:\([^)]*\)?)?", re.MULTILINE)
_MARKDOWN_SIGN = re.compile(r"[$*_`\\\[<&~\n\u0590-\u08ff]|^(?:[#>+-]|\d+[.)] )")


@cache
def asset(name: str, package: str = __package__) -> Markup:
    """Return a style sheet or a script from a package's static/, to put inside a page."""
    return Markup((files(package) / "static" / name).read_text(encoding="utf-8"))


@cache
def template(name: str, package: str = __package__) -> Template:
    """Return one of a package's templates. It may extend or import those of the reports."""
    return _environment(package).get_template(name)


@cache
def _environment(package: str) -> Environment:
    """Return the Jinja environment of a package, which escapes HTML and also finds the reports' templates."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
    )
    equip(environment)
    with contextlib.suppress(OSError, RuntimeError):  # There may be no safe folder for it.
        environment.bytecode_cache = _CompiledTemplates()
    return environment


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Keeps compiled templates in the user's temporary folder, since compiling takes longer than most commands' work.

    Jinja compares each one's source. The files' names cover its version, its settings and our filters.
    """

    def __init__(self) -> None:
        code = b"".join(layout.sources(("reports/*.py", "core/*.py")).values())
        super().__init__(pattern=f"grader-{jinja2.__version__}-{sha256(code, 16)}-%s")

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(Exception):  # A damaged one is compiled again.
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


def equip(environment: Environment) -> None:
    """Add the functions and filters that the reports' templates use."""
    environment.trim_blocks = True
    environment.lstrip_blocks = True
    environment.globals.update(
        asset=asset,
        digest=_script_digest,
        evidence_rows=evidence_rows,
        heat_map=heat_map,
        listing=listing,
        prose=prose,
    )
    environment.filters.update(
        count=count,
        error_first=words.error_first,
        inline=inline,
        number=words.number,
        opening=opening,
        percent=words.percent,
        points=words.points,
        signed=words.signed,
    )


def _script_digest(name: str, package: str = __package__) -> str:
    """Return the hash by which a Content-Security-Policy allows a script inside a page."""
    return "sha256-" + base64.b64encode(hashlib.sha256(asset(name, package).encode()).digest()).decode()


@lru_cache(maxsize=2048)  # Most messages are the same for the whole class.
def inline(text: str) -> Markup:
    """Return a message as HTML. Its only markup is `code`."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


def prose(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """Return Markdown with LaTeX as HTML."""
    if not _MARKDOWN_SIGN.search(text):
        return Markup('<p dir="auto">{}</p>').format(text)
    # Its libraries are slow to import, and a plain sentence does without them.
    from grader.reports.markdown import markdown_html

    return markdown_html(text, pictures)


def opening(text: str) -> Markup:
    """Return an answer's first words, with their formulas whole and drawn.

    Every unmarked answer needs this, so it does without the Markdown library.
    """
    text = text[:OPENING_SEARCHED]
    shown, done, room = "", 0, OPENING_LENGTH
    if "$" in text or "\\" in text:
        from grader.reports.formulas import Typesetter, find_formulas

        typesetter = Typesetter()
        for formula in find_formulas(text):
            before = text[done : formula.start]
            if len(before) >= room:
                break
            shown += _undecorated(before) + typesetter.draw(formula.latex, display=False)
            room -= len(before) + len(formula.latex) // 2  # A formula is about half as wide as its source.
            done = formula.end
    return Markup(shown + _undecorated(_cut_at_a_word(text[done:], max(room, 0))))


def _cut_at_a_word(text: str, length: int) -> str:
    """Return the text, cut at a space before `length` and ended with "…" if it is longer than that."""
    start = text[:length]
    if not text[length:].strip():
        return start
    return f"{start.rsplit(' ', 1)[0]} …"


def _undecorated(text: str) -> str:
    return html.escape(_DECORATION.sub("", text))


def heat_map(grid: Grid) -> Markup:
    """Draw a square for each entry of a matrix: green where it is right, and redder the more it is wrong."""
    errors = grid["errors"]
    height, width = len(errors), max(map(len, errors), default=0)
    squares: dict[int, str] = defaultdict(str)  # by shade
    for y, row in enumerate(errors):
        for x, error in enumerate(row):
            squares[_shade(error)] += f"M{x} {y}h.9v.9h-.9z"
    paths = "".join(f'<path class="e{shade}" d="{path}"/>' for shade, path in sorted(squares.items()))
    side = min(HEAT_SQUARE_PIXELS, HEAT_MAP_PIXELS // max(width, height, 1))
    return Markup(
        f'<svg class="heat" role="img" aria-label="Which entries differ" viewBox="0 0 {width} {height}"'
        f' width="{width * side}" height="{height * side}">{paths}</svg>'
    )


def _shade(error: float) -> int:
    """Return the heat map's shade for an error from 0 to 1: 0 if it is right, and up to HEAT_SHADES."""
    if error <= 0:
        return 0
    if error < 1:
        return 1 + int(error * HEAT_SHADES)
    return HEAT_SHADES
