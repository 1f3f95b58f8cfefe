"""Finds the formulas in a text. As in Jupyter, this comes first, so that Markdown never sees their | or *."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NEXT = re.compile(
    r"""(?P<code>```.*?(?:```|\Z)|`[^`\n]+`|\\[\\$]|\]\(https?://[^\s)]*)
    |\$\$(?P<display>.+?)\$\$
    |\$(?P<inline>(?:\\text\{[^{}$\n]*(?:\$[^{}$\n]*\$[^{}$\n]*)+\}|\\.|[^$\\\n]|\n(?![ \t]*\n))+)\$
    |\\\[(?P<bracketed>(?:\\\\|(?!\\[\[\\]).)+?)\\\]
    |\\\((?P<parenthesised>(?:(?!\\\().)+?)\\\)
    |(?P<environment>\\begin\{(?P<name>[a-zA-Z]{1,20}\*?)\}.{1,4000}?\\end\{(?P=name)\})""",
    re.DOTALL | re.VERBOSE,
)


class Formula(NamedTuple):
    start: int
    end: int
    latex: str
    display: bool


def find_formulas(text: str) -> Iterator[Formula]:
    at = 0
    while found := _NEXT.search(text, at):
        kind, at = found.lastgroup or "code", found.end()
        if kind == "inline" and _is_prices(found):
            if found["inline"][0].isdigit():  # After $5, the next $ may still open a formula.
                at -= 1
        elif kind != "code":
            latex = found[kind]
            line_start = text.rfind("\n", 0, found.start()) + 1
            if text[line_start] == ">":  # It is in a quotation, so each of its lines starts with a mark.
                latex = re.sub(r"\n> ?", "\n", latex)
            yield Formula(found.start(), at, latex.strip(), kind not in ("inline", "parenthesised"))


def _is_prices(found: re.Match[str]) -> bool:
    """Say whether this is what lies between two sums of money: $5 and $10, or 5$ and 10$."""
    between, text = found["inline"], found.string
    if re.search(r"[\\^_{]", between):
        return False
    if between[0].isdigit():
        in_a_sentence = between[-1] in " \n(" and re.search(r"[^\W\d]{2}", between)
        return bool(in_a_sentence) or text[found.end() : found.end() + 1].isdigit()
    follows_digit = text[found.start() - 1 : found.start()].isdigit()
    return follows_digit and between[0] in " ,.-" and between[-1].isdigit()
