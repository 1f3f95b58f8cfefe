"""The versions of Python and packages that code runs on, and the errors that a difference is known to cause."""

import re
import sys
from collections.abc import Iterable
from functools import cache

import numpy as np

Versions = dict[str, str]
"""By name: "Python", "numpy", and each of the assignment's packages."""

_MAX_LINE = 500
_SCALARS = "took an array of one element as a number"
_NO = r"(?:has no attribute|cannot import name|No module named) '(?:{})'".format
# An error's text, the release that brought it in, and what was so until then.
_REMOVED = (
    ("only 0-dimensional arrays can be converted", "numpy", "2.4", _SCALARS),
    ("setting an array element with a sequence\\.$", "numpy", "2.4", _SCALARS),
    (_NO("trapz|in1d"), "numpy", "2.4", "had this function"),
    (
        r"(?:reshape|quantile|percentile)\(\) got .* '(?:newshape|interpolation)'",
        "numpy",
        "2.4",
        "took this argument",
    ),
    (r"was removed .*NumPy 2\.0|ndarray' object " + _NO("ptp|itemset"), "numpy", "2.0", "had this name"),
    ("'numpy' " + _NO("product|cumproduct|math|sometrue"), "numpy", "2.0", "had this name"),
    ("Unable to avoid copy", "numpy", "2.0", "allowed this"),
    (
        "(?:DataFrame|Series)' object " + _NO("applymap|swapaxes|first|last|bool|view|ravel"),
        "pandas",
        "3.0",
        "had this method",
    ),
    (
        r"fillna\(\) got .* 'method'|(?:groupby|rolling|resample)\(\) got .* 'axis'|delim_whitespace",
        "pandas",
        "3.0",
        "took this argument",
    ),
    ("Invalid value .* for dtype", "pandas", "3.0", "changed the column's type to fit the value"),
    ("Invalid frequency: \\d*(?:[AHLMQSTY]|BM)\\b", "pandas", "3.0", "had this name for a frequency"),
    ("(?:destination|output array) is read-only", "pandas", "3.0", "let code change the array of `.values`"),
    (_NO("distutils|imp"), "Python", "3.12", "had this module"),
)
# An error's text, and the release that ends it.
_ADDED = (
    ("numpy.*" + _NO("trapezoid|vecdot|mT|matrix_transpose|concat|pow|permute_dims|unique_counts"), "numpy", "2.0"),
    ("numpy.*" + _NO("vector_norm|matrix_norm|svdvals|unique_values|unique_inverse|unique_all"), "numpy", "2.0"),
    ("numpy.*" + _NO("cumulative_sum|cumulative_prod|unstack"), "numpy", "2.1"),
    ("numpy.*" + _NO("matvec|vecmat"), "numpy", "2.2"),
    ("'math' " + _NO("cbrt|exp2") + "|" + _NO("Self|StrEnum|tomllib"), "Python", "3.11"),
    (_NO("sumprod|batched|binomialvariate|override"), "Python", "3.12"),
    (_NO("fma|kde|TypeIs") + "|'copy' " + _NO("replace"), "Python", "3.13"),
)  # fmt: skip
_FIELD = r"""\{(?!\{)(?:[^{}'"]|'[^']*'|"[^"]*"|\{[^{}]*\})*\}"""
_F_STRING = re.compile(
    rf"""\b(?:[fF][rR]?|[rR][fF])(["'])(?!\1\1)((?:\{{\{{|\\[^{{]|\\(?=\{{)|{_FIELD}|(?!\1)[^{{\\])*)\1"""
)
_STATEMENTS = (
    (re.compile(r"\s*(?:type \w+(?:\[.*\])? *=|(?:def|class) \w+\[)"), "3.12", "type parameters or `type`"),
    (re.compile(r"\s*except\*"), "3.11", "`except*`"),
    (re.compile(r"\s*except [\w.]+(?:, *[\w.]+)+:"), "3.14", "`except` without brackets"),
)


def installed(requirements: Iterable[str]) -> Versions:
    names = [re.split(r"[^\w.-]", requirement.strip())[0] for requirement in requirements]
    found = {name: version for name in names if (version := _version_of(name))}
    return {"Python": ".".join(map(str, sys.version_info[:3])), **found, "numpy": np.__version__}


@cache
def _version_of(package: str) -> str | None:
    from importlib import metadata  # Slow to import, and most assignments name no package.

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def release(version: str) -> tuple[int, ...]:
    """(2, 4) for "2.4.6". Later numbers count only repairs, which break no code."""
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:2]))


def minor(version: str) -> str:
    return ".".join(map(str, release(version)))


def differing(ours: Versions, theirs: Versions) -> list[str]:
    return [name for name in ours if name in theirs and release(ours[name]) != release(theirs[name])]


def in_words(versions: Versions, names: Iterable[str] | None = None) -> str:
    return " and ".join(f"{name} {versions[name]}" for name in names or versions)


def known_change(error: str, here: Versions, there: Versions) -> str | None:
    """How another version would not have raised `error`, unless `there` is known not to be such a one."""

    def is_before(versions: Versions, name: str, change: str) -> bool | None:
        return release(versions[name]) < release(change) if name in versions else None

    for text, name, change, until in _REMOVED:
        crossed = is_before(here, name, change) is False and is_before(there, name, change) is not False
        if crossed and re.search(text, error):
            return f"{name} before {change} {until}, and this is {name} {here[name]}"
    for text, name, change in _ADDED:
        if is_before(here, name, change) and not is_before(there, name, change) and re.search(text, error):
            return f"that name came with {name} {change}, and this is {name} {here[name]}"
    return None


def newer_syntax(code: str, python: str) -> tuple[str, str] | None:
    """What in `code` is too new for that Python, and the release that allows it. Any Python can tell."""
    for line in code.split("\n"):
        if len(line) > _MAX_LINE or line.lstrip().startswith("#"):
            continue
        found = [(what, since) for pattern, since, what in _STATEMENTS if pattern.match(line)]
        for quote, text in _F_STRING.findall(line):
            fields = "".join(re.findall(_FIELD, text.replace("{{", "")))
            if quote in fields or "\\" in fields:
                found.append(
                    ("an f-string with its own kind of quote, or a backslash, in its braces", "3.12")
                )
        for what, since in found:
            if release(python) < release(since):
                return what, since
    return None
