"""Lists the operators and functions that are easily written in place of one another.

The search for a hint tries these swaps on a student's code, to find one that fixes it. `grader verify --mutate`
tries them on the reference, to find one that the cases do not notice.
"""

import ast
from typing import NamedTuple

from grader.hints.evidence import Hint
from grader.hints.exceptions import CARET


class Swap(NamedTuple):
    """One operator or function in place of another."""

    old: str
    new: str
    hint: Hint | None = None  # what to say if it fixes a student's code; without one it is not tried there


OPERATORS: dict[str, type] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "//": ast.FloorDiv,
    "**": ast.Pow,
    "@": ast.MatMult,
    "^": ast.BitXor,
    "&": ast.BitAnd,
    "|": ast.BitOr,
    "and": ast.And,
    "or": ast.Or,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
    "==": ast.Eq,
    "!=": ast.NotEq,
}
_SYMBOLS = {kind: symbol for symbol, kind in OPERATORS.items()}

# A changed sign or factor can make up for a slip in any other term, so the text does not say which change worked.
CHECK_TERMS = "Check each term of the formula, and each value that goes into it."
WRONG_SIGN = Hint("wrong_sign_of_term", CHECK_TERMS)
PLUS_OR_TIMES = Hint("plus_or_times", CHECK_TERMS)
_BASE = Hint("wrong_base", "A logarithm has the wrong base.")
_EXTREME = Hint(
    "wrong_extreme", "It picks the wrong extreme. Check which one is due, and the values that it compares."
)
_STRICT = Hint("wrong_comparison", "A comparison gives the wrong outcome when its two sides are equal.")
_REVERSED = Hint(
    "reversed_comparison", "A comparison has the wrong outcome. Check its direction, and both its sides."
)
# Almost any change to a condition can switch a faulty branch off, so this does not say which change worked.
WRONG_CONDITION = Hint(
    "wrong_condition",
    "A condition has the wrong outcome for some inputs. Work out by hand exactly when it should be true.",
)


def _both_ways(first: str, second: str, hint: Hint | None = None) -> list[Swap]:
    return [Swap(first, second, hint), Swap(second, first, hint)]


SWAPS = [
    *_both_ways("+", "-", WRONG_SIGN),
    *_both_ways("*", "/", Hint("times_or_divided", CHECK_TERMS)),
    *_both_ways("+", "*", PLUS_OR_TIMES),
    Swap("//", "/", Hint("floor_division", "A // drops the fraction where the fraction should be kept.")),
    Swap("/", "//"),
    Swap("^", "**", CARET),
    Swap("**", "*"),
    Swap("@", "*"),  # in a student's code, edits/arrays.py tries this for np.dot too
    *_both_ways("&", "|", WRONG_CONDITION),
    *_both_ways("and", "or", WRONG_CONDITION),
    *_both_ways("<", "<=", _STRICT),
    *_both_ways(">", ">=", _STRICT),
    *_both_ways("<", ">", _REVERSED),
    *_both_ways("<=", ">=", _REVERSED),
    *_both_ways("==", "!="),
    *_both_ways("min", "max", _EXTREME),
    *_both_ways("argmin", "argmax", _EXTREME),
    *_both_ways("sum", "mean", Hint("sum_or_mean", "A sum and a mean are mixed up.")),
    *_both_ways("any", "all", WRONG_CONDITION),
    *_both_ways("std", "var", Hint("std_or_variance", "A standard deviation and a variance are mixed up.")),
    Swap("log2", "log", _BASE),
    Swap("log10", "log", _BASE),
    Swap("log", "log2"),
    *_both_ways("exp", "exp2"),
    *_both_ways("zeros", "ones"),
]
_BARE_FUNCTIONS = ("min", "max", "any", "all", "argmin", "argmax", "log2", "log10")


def symbol_of(operator: ast.AST) -> str:
    """Return the text of an operator, or "" for one that is in no swap."""
    return _SYMBOLS.get(type(operator), "")


def operator_swaps(operator: ast.AST) -> list[Swap]:
    """Return the swaps that replace this operator."""
    return [swap for swap in SWAPS if swap.old == symbol_of(operator)]


def name_swaps(node: ast.AST) -> list[Swap]:
    """Return the swaps that replace this name of a function or a method."""
    if isinstance(node, ast.Attribute):
        return [swap for swap in SWAPS if swap.old == node.attr]
    # A variable may be called mean or var, so a bare name counts only if it is a function that students import.
    if isinstance(node, ast.Name) and node.id in _BARE_FUNCTIONS:
        return [swap for swap in SWAPS if swap.old == node.id]
    return []
