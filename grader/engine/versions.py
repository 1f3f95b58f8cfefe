"""Compares the versions of Python and packages that code ran on, and recognises errors that a version causes."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from grader.sandbox.host.libraries import package_name

Versions = dict[str, str]
"""By name: "Python", "numpy", and each of the assignment's packages."""


class _Change(NamedTuple):
    """A release that started or stopped raising some errors."""

    package: str
    version: str
    errors: tuple[str, ...]  # patterns for their text


def _no_name(names: str) -> str:
    """Return a pattern for the errors that say that one of these names, separated by `|`, does not exist."""
    return rf"(?:has no attribute|cannot import name|No module named) '(?:{names})'"


def _not_in_numpy(names: str) -> str:
    """Return a pattern for the errors that say that numpy itself lacks one of these names, separated by `|`."""
    return rf"'numpy' has no attribute '(?:{names})'|cannot import name '(?:{names})' from 'numpy'"


# A receipt shows any failure that a version causes, and needs no list. These lists serve only work that comes
# without one, such as a bare script, where the error's text is the only sign. So they hold only common cases.
_REMOVED = (
    _Change("numpy", "1.24", (_not_in_numpy("int|float|bool|complex|object|str|long|unicode|typeDict"),)),
    _Change("numpy", "1.23", (_not_in_numpy("asscalar|alen|loads"),)),
    _Change("numpy", "2.0", (
        r"was removed .*NumPy 2\.0",
        "Unable to avoid copy",
        "ndarray' object " + _no_name("ptp|itemset"),
        _not_in_numpy("product|cumproduct|math|sometrue|alltrue|msort|round_|MachAr"),
        # `from numpy import NaN` gives only Python's usual error. numpy 2 has a table of such names.
        *map(_not_in_numpy, getattr(np, "__expired_attributes__", ())),
    )),
    _Change("numpy", "2.4", (
        "only 0-dimensional arrays can be converted",
        r"setting an array element with a sequence\.$",
        r"(?:reshape|quantile|percentile)\(\) got .* '(?:newshape|interpolation)'",
        _no_name("trapz|in1d"),
    )),
    _Change("pandas", "3.0", (
        "(?:DataFrame|Series)' object " + _no_name("applymap|swapaxes|first|last|bool|view|ravel"),
        r"fillna\(\) got .* 'method'|(?:groupby|rolling|resample)\(\) got .* 'axis'|delim_whitespace",
        "Invalid value .* for dtype",
        r"Invalid frequency: \d*(?:[AHLMQSTY]|BM)\b",
        "(?:destination|output array) is read-only",
    )),
    _Change("Python", "3.12", (_no_name("distutils|imp"),)),
)  # fmt: skip
_ADDED = (
    _Change("numpy", "2.0", (
        "numpy.*" + _no_name("trapezoid|vecdot|mT|matrix_transpose|concat|pow|permute_dims|unique_counts"),
        "numpy.*" + _no_name("vector_norm|matrix_norm|svdvals|unique_values|unique_inverse|unique_all"),
    )),
    _Change("numpy", "2.1", ("numpy.*" + _no_name("cumulative_sum|cumulative_prod|unstack"),)),
    _Change("numpy", "2.2", ("numpy.*" + _no_name("matvec|vecmat"),)),
    _Change("Python", "3.11", ("'math' " + _no_name("cbrt|exp2"), _no_name("Self|StrEnum|tomllib"))),
    _Change("Python", "3.12", (_no_name("sumprod|batched|binomialvariate|override"),)),
    _Change("Python", "3.13", (_no_name("fma|kde|TypeIs"), "'copy' " + _no_name("replace"))),
)  # fmt: skip


class Syntax(NamedTuple):
    """A piece of syntax, and the version of Python that first allows it."""

    description: str
    since: str


# An older Python cannot parse newer syntax, so it is found by its text.
_NEW_STATEMENTS = {
    re.compile(r"\s*(?:type \w+(?:\[.*\])? *=|(?:(?:async )?def|class) \w+\[)"): Syntax(
        "type parameters or `type`", "3.12"
    ),
    re.compile(r"\s*except\*"): Syntax("`except*`", "3.11"),
    re.compile(r"\s*except [\w.]+(?:, *[\w.]+)+:"): Syntax("`except` without brackets", "3.14"),
}
_NEW_F_STRING = Syntax("an f-string with its own kind of quote, or a backslash, in its braces", "3.12")
_SPLIT_F_STRING = Syntax("an f-string with a line break in its braces", "3.12")
_FIELD = r"""\{(?!\{)(?:[^{}'"]|'[^']*'|"[^"]*"|\{[^{}]*\})*\}"""  # one pair of braces in an f-string
_F_STRING_START = re.compile(r"""\b(?:fr?|rf)("{3}|'{3}|"|')""", re.IGNORECASE)
_F_STRING_PART = re.compile(rf"\{{\{{|\\N\{{[\w -]*\}}|\\[^{{]|({_FIELD})|[^{{]")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# The patterns could be slow on more than this.
_MAX_LINE, _MAX_F_STRING, _MAX_F_STRINGS = 500, 2000, 1000


def installed(requirements: Iterable[str]) -> Versions:
    """Return the versions that this process has of Python, numpy and the required packages."""
    found = {name: version for name in map(package_name, requirements) if (version := _version_of(name))}
    return {"Python": ".".join(map(str, sys.version_info[:3])), **found, "numpy": np.__version__}


@cache
def _version_of(package: str) -> str | None:
    """Return the installed version of a package, or None if it is not installed."""
    from importlib import metadata  # Slow to import, and most assignments name no package.

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def release(version: str) -> tuple[int, ...]:
    """Return (2, 4) for "2.4.6". The later numbers count only bug fixes, which break no code."""
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:2]))


def minor(version: str) -> str:
    """Return "2.4" for "2.4.6"."""
    return ".".join(map(str, release(version)))


def differing(ours: Versions, theirs: Versions) -> list[str]:
    """Return the packages of which the two sides have different releases."""
    return [name for name in ours if name in theirs and release(ours[name]) != release(theirs[name])]


def in_words(versions: Versions, names: Iterable[str] | None = None) -> str:
    """Return text such as "Python 3.12.1 and numpy 2.4.6", for these names or for all."""
    return " and ".join(f"{name} {versions[name]}" for name in names or versions)


def known_change(error: str, here: Versions, there: Versions) -> str | None:
    """Say which other version would not have raised this error, if one is known and the student may have had it."""
    for change in (*_REMOVED, *_ADDED):
        if not _raises_on(here, change) or _raises_on(there, change):
            continue
        if any(re.search(pattern, error) for pattern in change.errors):
            now = in_words(here, [change.package])
            if change in _REMOVED:
                return f"{change.package} before {change.version} allowed this, and this is {now}"
            return f"that name came with {change.package} {change.version}, and this is {now}"
    return None


def _raises_on(versions: Versions, change: _Change) -> bool:
    """Return whether these versions are known to raise the errors of this change."""
    if change.package not in versions:
        return False
    has_change = release(versions[change.package]) >= release(change.version)
    return has_change == (change in _REMOVED)


def newer_syntax(code: str, python: str) -> Syntax | None:
    """Return the first syntax in `code` that is too new for that version of Python, if there is any."""
    code = _COMMENT_LINE.sub("", code)
    found = chain(_new_statements(code), _new_f_strings(code))
    return next((syntax for syntax in found if release(python) < release(syntax.since)), None)


def _new_statements(code: str) -> Iterator[Syntax]:
    for line in code.split("\n"):
        yield from (syntax for pattern, syntax in _NEW_STATEMENTS.items() if pattern.match(line[:_MAX_LINE]))


def _new_f_strings(code: str) -> Iterator[Syntax]:
    for start in islice(_F_STRING_START.finditer(code), _MAX_F_STRINGS):
        quote = start[1]
        fields = _fields(code[start.end() : start.end() + _MAX_F_STRING], quote)
        if quote in fields or "\\" in fields:
            yield _NEW_F_STRING
        elif "\n" in fields and len(quote) == 1:
            yield _SPLIT_F_STRING


def _fields(text: str, quote: str) -> str:
    """Return all the pairs of braces in the f-string whose content starts `text`, or "" if it never ends."""
    fields, position = "", 0
    while not text.startswith(quote, position):
        part = _F_STRING_PART.match(text, position)
        if not part or (part[0] == "\n" and len(quote) == 1):
            return ""
        fields += part[1] or ""
        position = part.end()
    return fields
