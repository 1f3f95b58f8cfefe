"""Draws anyone's Markdown and LaTeX as HTML that runs nothing, fetches nothing and leaves no word out."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, image, link
from markdown_it.token import Token
from markupsafe import Markup

from grader.loader.written import INLINE_PICTURE
from grader.reports import formulas
from grader.reports.formulas import Formula, find_formulas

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


_PRODUCT = re.compile(r"(?<=[a-zA-Z0-9α-ωΑ-Ω)\]])\*{1,2}(?=[a-zA-Z0-9α-ωΑ-Ω(\[])")
_LABEL = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]\("
_LINK, _IMAGE = re.compile(_LABEL + "https?://"), re.compile("!" + _LABEL)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


# fmt: off
FORMATTING_TAGS = {
    "b", "blockquote", "br", "center", "code", "del", "div", "em", "font", "h1", "h2", "h3", "h4", "h5", "h6",
    "hr", "i", "li", "mark", "ol", "p", "pre", "s", "small", "span", "strong", "sub", "sup", "table", "tbody",
    "td", "th", "thead", "tr", "u", "ul",
}
# fmt: on
_ALWAYS_TEXT = {"s"}  # In a language model's sentences, <s> and </s> are tokens.
_BREAKS = {"br", "hr"}
_CONTAINERS = ("table", "ul", "ol")
_CONTAINER_PARTS = {"thead", "tbody", "tr", "th", "td", "li"}

_TYPED_TAG = re.compile(
    r"""`[^`\n]+`|<(?P<slash>/?)(?P<name>[a-z]+[1-6]?)(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[\w#%]+))*\s*/?>""",
    re.IGNORECASE,
)
_CONTENT = re.compile(r"[^\s.,;:/…]")
_ENDS_TEXT = re.compile(r"[\w.:!?)*\ue001]")  # \ue001 ends the placeholder of a formula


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
        """Add a pasted picture to the attachments, and return the link that takes its place."""
        name = f"inline-{len(attachments)}"
        attachments[name] = pasted[0]
        return f"attachment:{name}"

    return INLINE_PICTURE.sub(attach, text), attachments


def _loses_a_word(markdown: str, rendered: str) -> bool:
    typed = Counter(_WORD.findall(_ADDRESS_OR_ENTITY.sub(" ", markdown)))
    return bool(typed - Counter(_WORD.findall(rendered)))


def _as_typed(text: str, pictures: dict[str, str]) -> str:
    """Return the text as preformatted HTML, followed by these pictures; "" if there is no text."""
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
        """Return the text with a placeholder for each formula and formatting tag, and with <img> tags as Markdown."""
        text = self._replace(text, [(formula.start, formula.end, formula) for formula in find_formulas(text)])
        text = _IMG.sub(r"![](<\1>)", text)
        return self._replace(text, [(tag.start, tag.end, tag.bare) for tag in _formatting_tags(text)])

    def restore(self, rendered: str) -> str:
        """Draw what was hidden. In code, and in a tag's attributes, put it back as it was typed."""
        parts = _CODE_OR_TAG.split(rendered)
        parts[0::2] = [_PLACEHOLDER.sub(self._drawn, part) for part in parts[0::2]]
        parts[1::2] = [_PLACEHOLDER.sub(self._typed, part) for part in parts[1::2]]
        return "".join(parts)

    def _replace(self, text: str, spans: Sequence[tuple[int, int, Formula | str]]) -> str:
        """Return the text with a numbered placeholder for each span, and remember what each stands for."""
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
        """Return the HTML that a placeholder stands for: a bare tag, or a drawn formula."""
        _, meaning = self._hidden[int(placeholder[1])]
        if isinstance(meaning, str):
            return meaning
        return self._typesetter.draw(meaning.latex, meaning.display)


def _allowed_value(tag: str, attribute: str, value: str) -> str | None:
    """Return an HTML attribute's value if it is safe, or None to have the sanitiser drop the attribute."""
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


def _new_parser() -> MarkdownIt:
    """Make a parser that reads Markdown as notebooks do, except where that would change what a student said."""
    # A line like "[1]: Bishop" would be taken for a link's definition, and not shown.
    markdown = MarkdownIt("js-default", {"maxNesting": 20}).disable("reference")
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    markdown.inline.ruler.before("emphasis", "product", _product)
    markdown.inline.ruler.at("link", _link)
    markdown.inline.ruler.at("image", _picture)
    markdown.core.ruler.push("direction", _direction)
    markdown.add_render_rule("image", _render_picture)
    return markdown


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table. If a row has more cells than the header, as P(a|b) makes, its last cell keeps them."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    row: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            row.append(token)
        elif token.type == "tr_close" and row[0].map:
            cells = escapedSplit(getLine(state, row[0].map[0]).strip().removeprefix("|"))
            if not cells[-1]:
                cells.pop()
            row[-1].content = "|".join(cells[len(row) - 1 :]).strip()
            row = []
    return True


def _product(state: StateInline, silent: bool) -> bool:
    """Keep the stars of p*q*r and x**2 as text, unless they end an emphasis, as in *n*th."""
    if not (stars := _PRODUCT.match(state.src, state.pos)):
        return False
    last = state.delimiters[-1] if state.delimiters else None
    if last and last.open and not last.close and last.length == len(stars[0]):
        return False
    if not silent:
        state.pending += stars[0]
    state.pos = stars.end()
    return True


def _link(state: StateInline, silent: bool) -> bool:
    """Parse a link, but only to an address on the web, so that E[f](x) stays text."""
    return bool(_LINK.match(state.src, state.pos)) and link(state, silent)


def _picture(state: StateInline, silent: bool) -> bool:
    """Parse a picture. Look ahead first, since the parser is slow over a run of open brackets."""
    return bool(_IMAGE.match(state.src, state.pos)) and image(state, silent)


def _direction(state: StateCore) -> None:
    """Set each block's direction. A browser goes by the first letter, which may be that of an English term."""
    for token in state.tokens:
        if token.level == 0 and token.nesting == 1:
            token.attrSet("dir", "auto")
        elif token.children:
            letters = sum(map(str.isalpha, token.content))
            if 2 * len(_RIGHT_TO_LEFT.findall(token.content)) > letters:
                token.children.insert(0, Token("text", "", 0, content="\N{RIGHT-TO-LEFT MARK}"))


class Tag(NamedTuple):
    start: int
    end: int
    name: str
    is_closing: bool

    @property
    def bare(self) -> str:
        """Return the tag without its attributes."""
        return f"</{self.name}>" if self.is_closing else f"<{self.name}>"


def _formatting_tags(text: str) -> list[Tag]:
    """Return the tags to draw, in order. Any other stays text, since it may be a word or an inequality."""
    found: list[Tag] = []
    open_tags: dict[str, list[Tag]] = defaultdict(list)
    content_end = 0  # of the last text between two tags that had more than spaces and punctuation
    previous_end = 0
    for tag in _tags_outside_code(text):
        if _CONTENT.search(text, previous_end, tag.start):
            content_end = tag.start
        previous_end = tag.end
        if tag.name in _BREAKS:
            if _is_break(text, tag, found):
                found.append(tag)
        elif not tag.is_closing:
            open_tags[tag.name].append(tag)
        elif open_tags[tag.name]:
            opening = open_tags[tag.name].pop()
            # A table or a list needs its parts even if they are empty.
            is_part = tag.name in _CONTAINER_PARTS and any(open_tags[name] for name in _CONTAINERS)
            if is_part or (content_end > opening.end and not _stand_as_words(text, opening, tag)):
                found += [opening, tag]
    return sorted(found)


def _is_break(text: str, tag: Tag, found: list[Tag]) -> bool:
    """Say whether a <br> or <hr> ends some text or has a line to itself, and so is no word of a sentence."""
    before, after = text[max(0, tag.start - 1) : tag.start], text[tag.end : tag.end + 1]
    has_own_line = before in ("", "\n") and after == "\n"
    follows_markup = bool(found) and found[-1].end == tag.start
    return follows_markup or has_own_line or bool(_ENDS_TEXT.match(before))


def _stand_as_words(text: str, opening: Tag, closing: Tag) -> bool:
    """Say whether two tags are set off from the text between them, as in "<p> opens and </p> closes"."""
    before, after = text[max(0, opening.start - 1) : opening.start], text[closing.end : closing.end + 1]
    fill_a_line = before in ("", "\n") and after == "\n"
    return text[opening.end] in " ,)\"'" and text[closing.start - 1] in " (\"'" and not fill_a_line


def _tags_outside_code(text: str) -> Iterator[Tag]:
    """Yield each formatting tag in the text that is not between backticks."""
    for match in _TYPED_TAG.finditer(text):
        name = (match["name"] or "").lower()
        if name in FORMATTING_TAGS and name not in _ALWAYS_TEXT:
            yield Tag(match.start(), match.end(), name, bool(match["slash"]))


_PARSER = _new_parser()
