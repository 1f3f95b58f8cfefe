"""Calls math-core, in a process of its own for a formula that could stall or crash it.

Its time doubles with each bracket that is left open, and it overflows its stack on deep nesting.
"""

import json
import re
import subprocess
import sys
from functools import lru_cache

from math_core import LatexError, LatexToMathML

MAX_EXPANSIONS = 100
SAFE_BRACKETS = 10
SAFE_NESTING = 300
SECONDS = 5

_PAIR = re.compile(r"\((?:[\w ,;|+=-]*[a-zA-Z0-9](?<![_^].)|[a-zA-Z]_\w)\)")
_BRACKET = re.compile(r"[(\[]|\\(?:\{|[lL](?!og|ambda|n|e|im|dots)|ul|mathopen)|[^\w\x00-\x7f]")
_NESTS = re.compile(r"[\\{(\[^_]")


def is_safe(latex: str) -> bool:
    """Say whether a formula is simple enough to convert in this process."""
    return (
        len(_NESTS.findall(latex)) <= SAFE_NESTING
        and len(_BRACKET.findall(_PAIR.sub("", latex))) <= SAFE_BRACKETS
    )


def convert(latex: str, display: bool, macros: dict[str, str]) -> str:
    """Return a formula as MathML, or an empty string if it is faulty."""
    try:
        return _converter(tuple(macros.items())).convert_with_local_state(latex, displaystyle=display)
    except (LatexError, UnicodeError):
        return ""


def convert_in_subprocess(latex: str, display: bool, macros: dict[str, str]) -> str | None:
    """Do as `convert` does, in a new process. Return None if it takes too long."""
    request = json.dumps([latex, display, macros]).encode()
    try:
        done = subprocess.run([sys.executable, __file__], input=request, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return None
    return done.stdout.decode()


@lru_cache(maxsize=8)
def _converter(macros: tuple[tuple[str, str], ...]) -> LatexToMathML:
    return LatexToMathML(
        macros=dict(macros),
        ignore_unknown_commands=True,
        allow_unreliable_rendering=True,
        fancy_error=False,
        max_expansions=MAX_EXPANSIONS,
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(convert(*json.load(sys.stdin)).encode())
