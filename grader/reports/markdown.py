"""Markdown with LaTeX, from anyone, as HTML that can run nothing, fetch nothing and leaves no word out."""

import html
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import nh3
from markdown_it.token import Token
from markupsafe import Markup

from grader.reports import formulas
from grader.reports.delimiters import Formula, find_formulas
from grader.reports.dialect import parser
from grader.sandbox.loader.written import INLINE_PICTURE

MAX_RENDERED = 100_000  # characters; what follows is shown as typed

_IMG = re.compile(r"""<img\s[^<>]{0,200}?src=["']([^"'<>]+)["'][^<>]{0,200}>""", re.IGNORECASE)
_TAG = re.compile(
    r"""<(/?)([a-z]+[1-6]?)(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[\w#%]+))*\s*/?>""", re.IGNORECASE
)
_STAND_IN = re.compile("\ue000([0-9]+)\ue001")
_FORGED = re.compile("\ue000|&#x0*e000;|&#0*57344;", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+|\ue000[0-9]+")
_UNREAD = re.compile(r"\]\((?:<[^<>\n]*>|[^\s()\]]*)|&#?\w+;|<https?://[^\s<>]*>")  # addresses and entities
# fmt: off
_TYPED_TAGS = {
    "b", "blockquote", "br", "center", "code", "del", "div", "em", "font", "h1", "h2", "h3", "h4", "h5", "h6",
    "hr", "i", "li", "mark", "ol", "p", "pre", "s", "small", "span", "strong", "sub", "sup", "table", "tbody",
    "td", "th", "thead", "tr", "u", "ul",
}
# fmt: on
_ATTRIBUTES = {
    **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES),
    **{tag: {"class"} for tag in ("code", "div")},
    "span": {"class", "style"},
    **{tag: {"style"} for tag in ("td", "th")},
    "*": {"dir"},
    "a": {"href", "title"},
    "img": {"src", "alt"},
    "ol": {"start"},
}
_VALUES = {"src": INLINE_PICTURE, "href": re.compile(r"https?://.*"), "style": re.compile(r"[\w\s:;.%#-]*")}


def markdown_html(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """`pictures` maps the names in `![](attachment:name)` to data URLs."""
    unshown = dict(pictures or {})

    def attach(pasted: re.Match[str]) -> str:
        name = f"inline-{len(unshown)}"
        unshown[name] = pasted[0]
        return f"attachment:{name}"

    text = _FORGED.sub("\ufffd", INLINE_PICTURE.sub(attach, text))
    stand_ins = _StandIns()
    prepared = stand_ins.hide(text[:MAX_RENDERED])
    environment = {"unshown": dict(unshown)}
    rendered = _PARSER.render(prepared, environment)
    if Counter(_WORD.findall(_UNREAD.sub(" ", prepared))) - Counter(_WORD.findall(rendered)):
        rendered, rest = "", text  # Markdown has swallowed a word
    else:
        rendered, rest, unshown = stand_ins.restore(rendered), text[MAX_RENDERED:], environment["unshown"]
    if rest:
        rendered += f'<pre dir="auto">{html.escape(rest)}</pre>'
        rendered += "".join(
            _image(data, name) for name, data in unshown.items() if INLINE_PICTURE.fullmatch(data)
        )
    return sanitise(rendered)


def sanitise(rendered: str) -> Markup:
    clean = nh3.clean(
        rendered.encode(errors="replace").decode(),
        tags=_TYPED_TAGS | formulas.TAGS | {"a", "img"},
        attributes=_ATTRIBUTES,
        attribute_filter=_safe_value,
        url_schemes={"http", "https", "data"},
    )
    return Markup(clean)


class _StandIns:
    """Keeps formulas and HTML tags out of Markdown's way, each behind a number."""

    def __init__(self) -> None:
        self._hidden: list[tuple[str, Formula | str]] = []  # as typed, and what it means
        self._typesetter = formulas.Typesetter()

    def hide(self, text: str) -> str:
        parts, at = [], 0
        for formula in find_formulas(text):
            parts += [text[at : formula.start], self._add(text[formula.start : formula.end], formula)]
            at = formula.end
        # A tag that is never closed is more likely an inequality, or a token such as <s>.
        closed = {name.lower() for name in re.findall(r"</(\w+)>", text)} | {"br", "hr"}
        known = closed & _TYPED_TAGS - {"s"}

        def hide_tag(tag: re.Match[str]) -> str:
            return self._add(tag[0], f"<{tag[1]}{tag[2]}>") if tag[2].lower() in known else tag[0]

        return _TAG.sub(hide_tag, _IMG.sub(r"![](<\1>)", "".join(parts) + text[at:]))

    def restore(self, rendered: str) -> str:
        """In code and in a tag's attributes, as typed."""
        parts = re.split(r"(<code[^>]*>[^<]*|<[^>]*>)", rendered)
        return "".join(_STAND_IN.sub(self._typed if at % 2 else self._meant, p) for at, p in enumerate(parts))

    def _add(self, typed: str, meant: Formula | str) -> str:
        self._hidden.append((typed, meant))
        return f"\ue000{len(self._hidden) - 1}\ue001"

    def _typed(self, found: re.Match[str]) -> str:
        return html.escape(self._hidden[int(found[1])][0])

    def _meant(self, found: re.Match[str]) -> str:
        meant = self._hidden[int(found[1])][1]
        return meant if isinstance(meant, str) else self._typesetter.draw(meant.latex, meant.display)


def _safe_value(tag: str, attribute: str, value: str) -> str | None:
    return value if attribute not in _VALUES or _VALUES[attribute].fullmatch(value) else None


def _image(data: str, caption: str) -> str:
    return f'<img src="{data}" alt="{html.escape(caption or "A pasted picture")}">'


def _picture(renderer: object, tokens: Sequence[Token], at: int, options: object, env: Any) -> str:
    token = tokens[at]
    address = unquote(str(token.attrs["src"])).replace("\ue000", "")
    caption = f"{token.content} {token.attrs.get('title', '')}".strip()
    # Each picture shows once, so a short text cannot make a huge page.
    data = env["unshown"].pop(address.removeprefix("attachment:"), "")
    if INLINE_PICTURE.fullmatch(data):
        return _image(data, caption)
    return (
        f'<span class="absent">Picture not shown: {html.escape(f"{address[:200]} {caption}".strip())}</span>'
    )


_PARSER = parser()
_PARSER.add_render_rule("image", _picture)
