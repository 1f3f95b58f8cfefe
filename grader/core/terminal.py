"""Makes text safe to print, whoever wrote it."""

import re
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with how many are done, and of how many."""

# Control characters but tab and newline, the marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return the text without the characters that a terminal would obey."""
    return _UNSAFE.sub("", text)


def one_line(text: str) -> str:
    """Return the text as one printable line."""
    return " ".join(printable(text).split())


def who(student: str, name: str) -> str:
    """Return a student's id, with their name in brackets if it says more."""
    return f"{student} ({name})" if name and name != student else student


def count(number: float, noun: str) -> str:
    """Return a number with its noun, as in "1 file" and "3 files"."""
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"
