"""Tells the HTML tags that format an answer from those that the answer talks about."""

import re
from collections import defaultdict
from typing import NamedTuple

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

_CODE_OR_TAG = re.compile(
    r"""`[^`\n]+`|<(?P<slash>/?)(?P<name>[a-z]+[1-6]?)(?:\s+[\w-]+=(?:"[^"<>]*"|'[^'<>]*'|[\w#%]+))*\s*/?>""",
    re.IGNORECASE,
)
_CONTENT = re.compile(r"[^\s.,;:/…]")
_ENDS_TEXT = re.compile(r"[\w.:!?)*\ue001]")  # \ue001 ends the placeholder of a formula


class Tag(NamedTuple):
    start: int
    end: int
    name: str
    is_closing: bool

    @property
    def bare(self) -> str:
        """Return the tag without its attributes."""
        return f"</{self.name}>" if self.is_closing else f"<{self.name}>"


def formatting_tags(text: str) -> list[Tag]:
    """Return the tags to draw, in order. Any other stays text, since it may be a word or an inequality."""
    found: list[Tag] = []
    open_tags: dict[str, list[Tag]] = defaultdict(list)
    content_end = 0  # of the last text between two tags that had more than spaces and punctuation
    previous_end = 0
    for tag in _tags(text):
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
            if _wraps_words(text, opening, tag, content_end) or _is_cell_or_item(tag, open_tags):
                found += [opening, tag]
    return sorted(found)


def _tags(text: str) -> list[Tag]:
    """Return the known tags that are outside code."""
    tags = []
    for match in _CODE_OR_TAG.finditer(text):
        name = (match["name"] or "").lower()
        if name in FORMATTING_TAGS and name not in _ALWAYS_TEXT:
            tags.append(Tag(match.start(), match.end(), name, bool(match["slash"])))
    return tags


def _wraps_words(text: str, opening: Tag, closing: Tag, content_end: int) -> bool:
    return content_end > opening.end and not _stand_as_words(text, opening, closing)


def _is_cell_or_item(tag: Tag, open_tags: dict[str, list[Tag]]) -> bool:
    """Say whether a tag is part of an open table or list, which needs it even if it is empty."""
    return tag.name in _CONTAINER_PARTS and any(open_tags[name] for name in _CONTAINERS)


def _is_break(text: str, tag: Tag, found: list[Tag]) -> bool:
    """Say whether a <br> or <hr> ends some text or has a line to itself, and so is no word of a sentence."""
    before, after = text[max(0, tag.start - 1) : tag.start], text[tag.end : tag.end + 1]
    has_own_line = before in ("", "\n") and after == "\n"
    follows_markup = bool(found) and found[-1].end == tag.start
    return follows_markup or has_own_line or bool(_ENDS_TEXT.match(before))


def _stand_as_words(text: str, opening: Tag, closing: Tag) -> bool:
    """Say whether two tags are set off from the text between them, as in "<p> opens and </p> closes"."""
    return (
        text[opening.end] in " ,)\"'"
        and text[closing.start - 1] in " (\"'"
        and not _fills_line(text, opening, closing)
    )


def _fills_line(text: str, opening: Tag, closing: Tag) -> bool:
    return (
        text[max(0, opening.start - 1) : opening.start] in ("", "\n")
        and text[closing.end : closing.end + 1] == "\n"
    )
