"""Finds the LaTeX in a text, and draws it as MathML, which browsers show without a script or a download."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.reports import converter

_NEXT = re.compile(
    r"""(?P<code>```.*?(?:```|\Z)|`[^`\n]+`|\\[\\$]|\]\(https?://[^\s)]*)
    |\$\$(?P<display>.+?)\$\$
    |\$(?P<inline>(?:\\text\{[^{}$\n]*(?:\$[^{}$\n]*\$[^{}$\n]*)+\}|\\.|[^$\\\n]|\n(?![ \t]*\n))+)\$
    |\\\[(?P<bracketed>(?:\\\\|(?!\\[\[\\]).)+?)\\\]
    |\\\((?P<parenthesised>(?:(?!\\\().)+?)\\\)
    |(?P<environment>\\begin\{(?P<name>[a-zA-Z]{1,20}\*?)\}.{1,4000}?\\end\{(?P=name)\})""",
    re.DOTALL | re.VERBOSE,
)


MAX_FORMULA = 4_000  # characters
MAX_MACRO = 200  # characters
MAX_MACROS = 60  # in one text
MAX_SUBPROCESSES = 30  # formulas of one text that need a process of their own
LONG = 24  # symbols, past which a formula may break across lines

# fmt: off
TAGS = {
    "math", "menclose", "merror", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded", "mphantom",
    "mprescripts", "mroot", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup", "mtable", "mtd", "mtext",
    "mtr", "munder", "munderover",
}
ATTRIBUTES = {
    "accent", "accentunder", "class", "depth", "displaystyle", "form", "height", "largeop", "linethickness",
    "lspace", "mathvariant", "maxsize", "minsize", "movablelimits", "notation", "rspace", "scriptlevel",
    "stretchy", "style", "symmetric", "voffset", "width",
}
# fmt: on

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_DEFINITION = re.compile(
    r"\\(?P<how>(?:re)?newcommand|def|DeclareMathOperator)(?P<star>\*?)\s*\{?\\(?P<name>[a-zA-Z]+)\}?"
    rf"\s*(?:\[\d\]|(?:#\d)*)\s*(?P<body>{_GROUP})"
)
_DEFINES = re.compile(r"\\(?:[a-z]*command|[a-z]*environment|[egx]?def|let)(?![a-zA-Z])")
_COMMAND = re.compile(r"\\([a-zA-Z]+)")
_STACKED = ("mfrac", "mover", "mtable", "munder", "munderover")
_TEXT = re.compile(rf"\\(text(?:rm|bf|it|tt)?|mbox|hbox)\s*({_GROUP})")
_BREAK = re.compile(r"<mo>(?=[=≠≈≤≥∝⇒⟹+−]</mo>)")

# What MathJax draws in a notebook, in words that the converter knows.
_MACROS = {
    "cancelto": r"\cancel{#2}^{#1}",
    "mathbbm": r"\mathbb{#1}",
    "pmb": r"\boldsymbol{#1}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
}
_RESPELLINGS = [
    (r"(?<!\\)([%#])", r"\\\1"),  # the rest of the line is not a comment
    (r"\\(?:label|require)\{[^{}]*\}|\\(?:nonumber|notag|[lL]arge|small|normalsize)(?![a-zA-Z])", ""),
    (r"\\(?:begin|end)\{(?:equation\*?|displaymath)\}", ""),
    (r"\\(?:eq)?ref\{([^{}]*)\}", r"\\text{(\1)}"),
    (r"\\tag\*?\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    (r"\\(begin|end)\{(?:align|split|eqnarray|align(?:ed)?at|flalign)\*?\}(?:\{\d\})?", r"\\\1{aligned}"),
    (r"\\(begin|end)\{(?:gather|multline)\*?\}", r"\\\1{gathered}"),
    (r"&\s*(=|<|>|\\[a-z]+)\s*&(?=(?:(?!\\begin).)*?\\end\{aligned\})", r"&\1 "),
    (r"\\mathop\s*(" + _GROUP + r")\s*\\limits\s*_(" + _GROUP + r"|\\[a-zA-Z]+|\w)", r"\\underset{\2}\1"),
    (r"\\emph(?![a-zA-Z])", r"\\textit"),
]


class Formula(NamedTuple):
    start: int
    end: int
    latex: str
    display: bool


def find_formulas(text: str) -> Iterator[Formula]:
    """Yield a text's formulas. As in Jupyter, this comes first, so that Markdown never sees their | or *."""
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


class Typesetter:
    """Draws the formulas of one text, in order: a macro that one defines holds for the rest."""

    def __init__(self) -> None:
        self.macros = dict(_MACROS)
        self._subprocesses_left = MAX_SUBPROCESSES

    def draw(self, latex: str, display: bool) -> str:
        """Return a formula as HTML, or its source if it cannot be drawn."""
        if not (math := self._convert(latex, display)):
            return f'<code class="latex" dir="ltr">{html.escape(latex)}</code>'
        pieces = _pieces(math)
        if not display:
            return f'<span class="formula" dir="ltr"><math>{"</math><math>".join(pieces)}</math></span>'
        drawn = "".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)
        width = max(map(_width, pieces))
        return f'<span class="formula display" dir="ltr" style="--width:{width:.0f}">{drawn}</span>'

    def _convert(self, latex: str, display: bool) -> str | None:
        """Return one formula as MathML, or None or "" if it cannot be drawn. Macros that it defines are
        remembered.

        One that might take long goes to a subprocess. After a time-out, no more are started for this text.
        """
        if len(latex) > MAX_FORMULA:
            return None
        latex = _DEFINITION.sub(self._define, latex)
        if _DEFINES.search(latex):  # It has a definition that was refused.
            return None
        latex = _respell(latex)
        bodies = "".join(self.macros.get(name, "") for name in _COMMAND.findall(latex))
        if converter.is_safe(latex + bodies) and self.macros.keys().isdisjoint(_COMMAND.findall(bodies)):
            return converter.convert(latex, display, self.macros)
        if not self._subprocesses_left:
            return None
        math = converter.convert_in_subprocess(latex, display, self.macros)
        self._subprocesses_left -= 1
        if math is None:  # One time-out is all that a text may cost.
            self._subprocesses_left = 0
        return math

    def _define(self, found: re.Match[str]) -> str:
        """Record a macro's definition, and return "" to take its place. One that is not safe is returned as it is."""
        body = found["body"]
        parameters = re.findall(r"#\d", body)
        # A macro that repeats an argument can double its size at each step.
        if len(body) > MAX_MACRO or len(set(parameters)) < len(parameters) or _DEFINES.search(body):
            return found[0]
        if len(self.macros) >= MAX_MACROS:
            return found[0]
        operator = found["how"] == "DeclareMathOperator"
        self.macros[found["name"]] = rf"\operatorname{found['star']}{body}" if operator else body[1:-1]
        return ""


def _respell(latex: str) -> str:
    """Rewrite what MathJax accepts in a notebook into what the converter accepts."""
    for pattern, spelling in _RESPELLINGS:
        latex = re.sub(pattern, spelling, latex, flags=re.DOTALL)
    latex = _TEXT.sub(_text, latex)
    outside = re.sub(r"\\begin.*\\end|\\substack" + _GROUP, "", latex, flags=re.DOTALL)
    if r"\\" in outside:
        lines = "aligned" if "&" in outside else "gathered"
        return rf"\begin{{{lines}}}{latex}\end{{{lines}}}"
    return latex


def _text(found: re.Match[str]) -> str:
    r"""Rewrite a \text{…}, which may hold formulas of its own, or a bare underscore."""
    command = found[1] if found[1].startswith("text") else "text"
    parts = re.split(r"(?<!\\)\$", found[2][1:-1])  # Words and formulas take turns.
    escaped = [re.sub(r"(?<!\\)([_&])", r"\\\1", words) for words in parts[0::2]]
    parts[0::2] = [f"\\{command}{{{words}}}" for words in escaped]
    parts[1::2] = [f"{{{formula}}}" for formula in parts[1::2]]
    return "".join(parts)


def _pieces(math: str) -> list[str]:
    """Cut a long formula before each outermost relation or sum, since browsers break no line within one."""
    inner = math[math.index(">") + 1 : -len("</math>")]
    if len(re.findall(r"</m[ino]>|</mtext>", inner)) <= LONG:
        return [inner]
    pieces, start, depth = [], 0, 0
    for tag in re.finditer(r"<[^>]*>", inner):
        if not depth and tag.start() and _BREAK.match(inner, tag.start()):
            pieces.append(inner[start : tag.start()])
            start = tag.start()
        if tag[0].startswith("</"):
            depth -= 1
        elif not tag[0].endswith("/>"):
            depth += 1
    pieces.append(inner[start:])
    return pieces[:1] + ['<mo form="infix">' + piece.removeprefix("<mo>") for piece in pieces[1:]]


def _width(piece: str) -> float:
    """Estimate a width in ems, on the high side, so that a page with no script can shrink it to fit."""
    open_tags: list[list[float]] = [[]]
    for closing, tag, empty, text in re.findall(r"<(/?)(\w+)[^>]*?(/?)>([^<]*)", piece):
        if closing:
            parts = open_tags.pop()
            open_tags[-1].append(max(parts) + 0.2 if tag in _STACKED else sum(parts))
        elif not empty:
            open_tags.append([0.65 * len(html.unescape(text)) + {"mo": 0.65, "mtd": 0.8}.get(tag, 0)])
    return max(sum(open_tags[0]), 1)
