"""Parses Markdown as notebooks do, except for the few rules that would change what a student said."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline, image, link
from markdown_it.token import Token

_PRODUCT = re.compile(r"(?<=[a-zA-Z0-9α-ωΑ-Ω)\]])\*{1,2}(?=[a-zA-Z0-9α-ωΑ-Ω(\[])")
_LABEL = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]\("
_LINK, _IMAGE = re.compile(_LABEL + "https?://"), re.compile("!" + _LABEL)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def new_parser() -> MarkdownIt:
    # A line like "[1]: Bishop" would be taken for a link's definition, and not shown.
    markdown = MarkdownIt("js-default", {"maxNesting": 20}).disable("reference")
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    markdown.inline.ruler.before("emphasis", "product", _product)
    markdown.inline.ruler.at("link", _link)
    markdown.inline.ruler.at("image", _image)
    markdown.core.ruler.push("direction", _direction)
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


def _image(state: StateInline, silent: bool) -> bool:
    """Parse a picture. Look ahead first, since the parser is slow over a run of open brackets."""
    return bool(_IMAGE.match(state.src, state.pos)) and image(state, silent)


def _direction(state: StateCore) -> None:
    """Set each block's direction. A browser goes by the first letter, which may be that of an English term."""
    for token in state.tokens:
        if token.level == 0 and token.nesting == 1:
            token.attrSet("dir", "auto")
        elif token.children and _is_mostly_right_to_left(token.content):
            token.children.insert(0, Token("text", "", 0, content="\N{RIGHT-TO-LEFT MARK}"))


def _is_mostly_right_to_left(text: str) -> bool:
    return 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))
