"""Finds where a notebook's text or demonstrations repeat an answer, as code or as a value."""

import ast
import contextlib
import math
import re
from collections.abc import Iterable, Iterator
from numbers import Real

from grader.author.notebook.statements import Statement

# A shorter expression that a function returns, such as `x.sum()`, turns up in a demonstration by chance.
_MIN_RETURNED_CHARACTERS = 20
# So does a number with fewer digits.
_MIN_DIGITS = 3
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?!\w)")


def answer_patterns(
    statements: Iterable[Statement], variables: set[str]
) -> list[tuple[str, re.Pattern[str]]]:
    """Return the name of each answer, with a pattern for the code that gives its result, however it is spaced."""
    patterns = []
    for statement in statements:
        if statement.is_given or statement.cell.role == "demo":
            continue
        for code in _results(statement, variables):
            tokens = map(re.escape, re.findall(r"\w+|\S", code))
            pattern = re.compile(r"(?<![\w.])" + r"\s*".join(tokens) + r"(?!\w)")
            patterns.append((min(statement.names.binds), pattern))
    return patterns


def _results(statement: Statement, variables: set[str]) -> Iterator[str]:
    """Yield the expression that a graded variable is worked out with, or those that a definition returns."""
    node = statement.node
    if isinstance(node, ast.Assign) and statement.names.binds & variables:
        if statement.names.reads and not isinstance(node.value, ast.Name):
            yield ast.unparse(node.value)
    elif isinstance(node, ast.FunctionDef | ast.ClassDef):
        returned = [ast.unparse(n.value) for n in ast.walk(node) if isinstance(n, ast.Return) and n.value]
        yield from (code for code in returned if len(code) >= _MIN_RETURNED_CHARACTERS)


def long_numbers(text: str) -> list[str]:
    """Return the numbers in a text that have too many digits to match an answer by chance."""
    return [text for text in _NUMBER.findall(text) if len(text.replace(".", "").strip("0")) >= _MIN_DIGITS]


def is_rounding_of(number: str, value: object) -> bool:
    """Return whether a number, as it is written, is this value without its sign and its later digits."""
    decimals = len(number.partition(".")[2])
    with contextlib.suppress(OverflowError):  # An integer may be too large for a float.
        if isinstance(value, Real):
            return math.isclose(abs(float(value)), float(number), rel_tol=0, abs_tol=0.5 * 10**-decimals)
    return False
