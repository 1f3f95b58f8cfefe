"""Text that is safe to print, whoever wrote it."""

import re
from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with how many are done, and of how many."""

# Control characters but tab and newline, the marks that reorder a line, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` without the characters that a terminal would obey."""
    return _UNSAFE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def who(student: str, name: str) -> str:
    return f"{student} ({name})" if name and name != student else student


def count(number: float, noun: str) -> str:
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"
