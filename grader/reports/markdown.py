"""Draws anyone's Markdown and LaTeX as HTML that runs nothing, fetches nothing and leaves no word out."""

import html
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

import nh3
from markdown_it.token import Token
from markupsafe import Markup

from grader.loader.written import INLINE_PICTURE
from grader.reports import formulas
from grader.reports.delimiters import Formula, find_formulas
from grader.reports.dialect import new_parser
from grader.reports.tags import FORMATTING_TAGS, formatting_tags

MAX_RENDERED = 100_000  # characters; what follows is shown as typed
MAX_ADDRESS = 200  # characters

_IMG = re.compile(r"""<img\s[^<>]{0,200}?src=["']([^"'<>]+)["'][^<>]{0,200}>""", re.IGNORECASE)
_PLACEHOLDER = re.compile("\ue000([0-9]+)\ue001")  # between two characters for private use
_FORGED_PLACEHOLDER = re.compile("\ue000|&#x0*e000;|&#0*57344;", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+|\ue000[0-9]+")
_ADDRESS_OR_ENTITY = re.compile(r"\]\((?:<[^<>\n]*>|[^\s()\]]*)|&#?\w+;|<https?://[^\s<>]*>")
_CODE_OR_TAG = re.compile(r"(<code[^>]*>[^<]*|<[^>]*>)")
_ALLOWED_ATTRIBUTES = {
    **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES),
    "*": {"dir"},
    "a": {"href", "title"},
    "code": {"class"},
    "div": {"class"},
    "img": {"src", "alt"},
    "ol": {"start"},
    "span": {"class", "style"},
    "td": {"style"},
    "th": {"style"},
}
_ALLOWED_VALUES = {
    "src": INLINE_PICTURE,
    "href": re.compile(r"https?://.*"),
    "style": re.compile(r"[\w\s:;.%#-]*"),
}


def markdown_html(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """Return `text` as HTML. `pictures` maps the names in `![](attachment:name)` to data URLs."""
    text, attachments = _detach_pictures(text, pictures or {})
    text = _FORGED_PLACEHOLDER.sub("\ufffd", text)
    placeholders = _Placeholders()
    prepared = placeholders.hide(text[:MAX_RENDERED])
    unshown = dict(attachments)
    rendered = _PARSER.render(prepared, {"unshown": unshown})
    if _loses_a_word(prepared, rendered):
        return sanitise(_as_typed(text, attachments))
    return sanitise(placeholders.restore(rendered) + _as_typed(text[MAX_RENDERED:], unshown))


def sanitise(rendered: str) -> Markup:
    """Remove from HTML whatever could run or fetch something."""
    clean = nh3.clean(
        rendered.encode(errors="replace").decode(),
        tags=FORMATTING_TAGS | formulas.TAGS | {"a", "img"},
        attributes=_ALLOWED_ATTRIBUTES,
        attribute_filter=_allowed_value,
        url_schemes={"http", "https", "data"},
    )
    return Markup(clean)


def _detach_pictures(text: str, pictures: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Turn the pictures that are pasted into a text into attachments. Return the text and all attachments."""
    attachments = dict(pictures)

    def attach(pasted: re.Match[str]) -> str:
        name = f"inline-{len(attachments)}"
        attachments[name] = pasted[0]
        return f"attachment:{name}"

    return INLINE_PICTURE.sub(attach, text), attachments


def _loses_a_word(markdown: str, rendered: str) -> bool:
    typed = Counter(_WORD.findall(_ADDRESS_OR_ENTITY.sub(" ", markdown)))
    return bool(typed - Counter(_WORD.findall(rendered)))


def _as_typed(text: str, pictures: dict[str, str]) -> str:
    if not text:
        return ""
    images = [_image(data, name) for name, data in pictures.items() if INLINE_PICTURE.fullmatch(data)]
    return f'<pre dir="auto">{html.escape(text)}</pre>{"".join(images)}'


class _Placeholders:
    """Keeps formulas and HTML tags out of Markdown's way, each behind a number."""

    def __init__(self) -> None:
        self._hidden: list[tuple[str, Formula | str]] = []  # each as it was typed, and what to draw
        self._typesetter = formulas.Typesetter()

    def hide(self, text: str) -> str:
        text = self._replace(text, [(formula.start, formula.end, formula) for formula in find_formulas(text)])
        text = _IMG.sub(r"![](<\1>)", text)
        return self._replace(text, [(tag.start, tag.end, tag.bare) for tag in formatting_tags(text)])

    def restore(self, rendered: str) -> str:
        """Draw what was hidden. In code, and in a tag's attributes, put it back as it was typed."""
        parts = _CODE_OR_TAG.split(rendered)
        parts[0::2] = [_PLACEHOLDER.sub(self._drawn, part) for part in parts[0::2]]
        parts[1::2] = [_PLACEHOLDER.sub(self._typed, part) for part in parts[1::2]]
        return "".join(parts)

    def _replace(self, text: str, spans: Sequence[tuple[int, int, Formula | str]]) -> str:
        parts, done = [], 0
        for start, end, meaning in spans:
            parts += [text[done:start], f"\ue000{len(self._hidden)}\ue001"]
            self._hidden.append((text[start:end], meaning))
            done = end
        return "".join(parts) + text[done:]

    def _typed(self, placeholder: re.Match[str]) -> str:
        typed, _ = self._hidden[int(placeholder[1])]
        return html.escape(typed)

    def _drawn(self, placeholder: re.Match[str]) -> str:
        _, meaning = self._hidden[int(placeholder[1])]
        if isinstance(meaning, str):
            return meaning
        return self._typesetter.draw(meaning.latex, meaning.display)


def _allowed_value(tag: str, attribute: str, value: str) -> str | None:
    pattern = _ALLOWED_VALUES.get(attribute)
    if pattern and not pattern.fullmatch(value):
        return None
    return value


def _image(data: str, caption: str) -> str:
    return f'<img src="{data}" alt="{html.escape(caption or "A pasted picture")}">'


def _render_picture(
    renderer: object, tokens: Sequence[Token], index: int, options: object, env: dict[str, dict[str, str]]
) -> str:
    """Draw an attached picture, and name any other. Each is drawn once, so a short text cannot make a huge page."""
    token = tokens[index]
    address = unquote(str(token.attrs["src"])).replace("\ue000", "")
    caption = f"{token.content} {token.attrs.get('title', '')}".strip()
    data = env["unshown"].pop(address.removeprefix("attachment:"), "")
    if INLINE_PICTURE.fullmatch(data):
        return _image(data, caption)
    description = f"{address[:MAX_ADDRESS]} {caption}".strip()
    return f'<span class="absent">Picture not shown: {html.escape(description)}</span>'


_PARSER = new_parser()
_PARSER.add_render_rule("image", _render_picture)
