"""Proposes edits to a formula: to an operator, a pair of brackets or a function."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from grader.hints.code import Code, called
from grader.hints.edits.edit import NUMPY, Edit, bracketed, is_number, replace_node, replace_operator
from grader.hints.evidence import Hint
from grader.hints.mutations import (
    CHECK_TERMS,
    PLUS_OR_TIMES,
    WRONG_SIGN,
    Swap,
    name_swaps,
    operator_swaps,
    symbol_of,
)

_BRACKETS = Hint("misplaced_brackets", "The terms of an expression are grouped wrongly. Check its brackets.")
_SIGN_OR_BRACKETS = Hint("sign_or_brackets", CHECK_TERMS)
_DISTINCT = Hint(
    "distinct_for_total",
    "The length of a dict is the number of its keys, but here the total of its counts is needed.",
)
_CLOSE = Hint(
    "close_for_equal",
    "A test for nearly equal numbers is used where they must be exactly equal. It takes a tiny number for 0.",
)
_EPSILON = Hint(
    "epsilon",
    "A small constant, such as an epsilon or a threshold, is large enough to change the answer.",
)
_FACTOR = Hint("extra_factor", CHECK_TERMS)
_POWER = Hint("extra_power", CHECK_TERMS)
# Calls that may be needless, and what it means if the code is right without one.
_NEEDLESS = {
    **dict.fromkeys(["abs", "fabs", "absolute"], "An absolute value removes a sign that matters."),
    **dict.fromkeys(["set", "unique"], "Repeated values are dropped, but each of them should count."),
    **dict.fromkeys(["sorted", "sort"], "Values are sorted, but their original order matters."),
    **dict.fromkeys(["round", "floor", "ceil"], "A value is rounded, but it should keep all its digits."),
    "sqrt": "There is an extra square root.",
    "exp": "There is an extra exponential.",
    "inv": "A matrix is inverted, but it should be used as it is.",
}
_COMMON = ("+", "-", "*", "/")
_REGROUPED = (*_COMMON, "**")
_ASSOCIATIVE = [("+", "+"), ("+", "-"), ("*", "*"), ("*", "/")]  # a + (b - c) equals (a + b) - c


def smaller_epsilons(code: Code) -> Iterator[Edit]:
    """Make all the small constants far smaller. Removing them could bring back a logarithm of 0."""
    from_the_end = sorted(code.small_constants, key=code.span, reverse=True)
    if not from_the_end:
        return
    for smallest in b"1e-300", b"1e-37":  # for float64 and for float32
        text = code.text
        for start, stop in map(code.span, from_the_end):
            text = text[:start] + smallest + text[stop:]
        yield replace(replace_node(code, from_the_end[-1], "", _EPSILON), source=text.decode())


def rare_operators_and_calls(code: Code) -> Iterator[Edit]:
    """Swap comparisons, functions and the operators of which code has few, and remove needless calls."""
    for node in code.nodes:
        if isinstance(node, ast.Call):
            yield from _edits_of_call(code, node)
        for swap in _swaps_of(node):
            if swap.old not in _COMMON:
                yield _swapped(code, node, swap)


def common_operators(code: Code) -> Iterator[Edit]:
    """Swap +, -, * and /, and remove a minus sign, a constant factor or a power."""
    for node in code.nodes:
        yield from _edits_of_sign_or_quotient(code, node)
    for node in code.nodes:
        if isinstance(node, ast.BinOp):
            yield from _without_constant(code, node)
    for node in code.nodes:
        yield from (_swapped(code, node, swap) for swap in _swaps_of(node) if swap.hint is PLUS_OR_TIMES)


def brackets(code: Code) -> Iterator[Edit]:
    """Turn `a op (b op c)` into `(a op b) op c` and back, and move a call's closing bracket."""
    for node in code.nodes:
        argument = _first_argument(node)
        if isinstance(argument, ast.BinOp) and symbol_of(argument.op) in _REGROUPED:  # f(a op b) to f(a) op b
            call = code.source(node).replace(code.source(argument), code.source(argument.left), 1)
            text = f"({call} {symbol_of(argument.op)} {bracketed(code, argument.right)})"
            yield replace_node(code, node, text, _BRACKETS)
        if isinstance(node, ast.BinOp) and symbol_of(node.op) in _REGROUPED:
            yield from _regrouped(code, node)


def _operands(node: ast.AST) -> tuple[ast.AST, ast.AST, ast.AST] | None:
    """Return the node's first operator, with the operand before it and the operand after it."""
    match node:
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            return left, operator, right
        case ast.BoolOp(operator, [left, right, *_]):
            return left, operator, right
        case ast.Compare(left, [operator, *_], [right, *_]):
            return left, operator, right
    return None


def _swaps_of(node: ast.AST) -> list[Swap]:
    operands = _operands(node)
    return [swap for swap in operator_swaps(operands[1]) if swap.hint] if operands else []


def _swapped(code: Code, node: ast.AST, swap: Swap) -> Edit:
    """Return the edit that replaces the node's first operator as the swap says."""
    operands = _operands(node)
    assert operands and swap.hint
    return replace_operator(code, operands[0], operands[2], swap.old, swap.new, swap.hint)


def _edits_of_call(code: Code, call: ast.Call) -> Iterator[Edit]:
    """Yield the edits that call a similar function in this one's place, or replace or remove the call."""
    for swap in name_swaps(call.func):
        if swap.hint:
            owner, dot, _ = code.source(call.func).rpartition(".")
            yield replace_node(code, call.func, owner + dot + swap.new, swap.hint)
    if call.args:
        yield from _replaced_calls(code, call)


def _replaced_calls(code: Code, call: ast.Call) -> Iterator[Edit]:
    """Yield the edits that turn `isclose` into `==` or `len` into a total of counts, or drop a call like `abs`."""
    name, arguments = called(call), [bracketed(code, argument) for argument in call.args]
    if name in ("isclose", "allclose") and len(arguments) >= 2:
        equal = f"({arguments[0]} == {arguments[1]})"
        yield replace_node(code, call, equal if name == "isclose" else f"{NUMPY}.all{equal}", _CLOSE)
    if name == "len" and code.names & {"items", "values", "Counter", "get"}:
        yield replace_node(code, call, f"sum({arguments[0]}.values())", _DISTINCT)
    if name in _NEEDLESS:
        yield replace_node(code, call, arguments[0], Hint(f"extra_{name}", _NEEDLESS[name]))


def _edits_of_sign_or_quotient(code: Code, node: ast.AST) -> Iterator[Edit]:
    """Yield the edits that drop a minus sign, or swap + with - or * with /. A literal 1 is left alone."""
    # A -1 or a + 1 is mostly an index or a bound, which `loops.bounds` tries.
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and not is_number(node.operand, 1):
        yield replace_node(code, node, bracketed(code, node.operand), WRONG_SIGN)
    elif not (isinstance(node, ast.BinOp) and is_number(node.right, 1)):
        for swap in _swaps_of(node):
            if swap.old in _COMMON and swap.hint is not PLUS_OR_TIMES:
                yield _swapped(code, node, swap)


def _without_constant(code: Code, node: ast.BinOp) -> Iterator[Edit]:
    """Yield the edit that drops a literal factor, divisor or power from this operation, if it has one."""
    if isinstance(node.op, ast.Pow) and is_number(node.right):
        yield replace_node(code, node, bracketed(code, node.left), _POWER)
    elif isinstance(node.op, ast.Mult | ast.Div) and is_number(node.right):
        yield replace_node(code, node, bracketed(code, node.left), _FACTOR)
    elif isinstance(node.op, ast.Mult) and is_number(node.left):
        yield replace_node(code, node, bracketed(code, node.right), _FACTOR)


def _regrouped(code: Code, node: ast.BinOp) -> Iterator[Edit]:
    left, outer, right = node.left, symbol_of(node.op), node.right
    if argument := _first_argument(left):  # f(a) op b to f(a op b)
        joined = f"{bracketed(code, argument)} {outer} {bracketed(code, right)}"
        text = code.source(left).replace(f"({code.source(argument)}", f"({joined}", 1)
        yield replace_node(code, node, text, _BRACKETS)
    if isinstance(left, ast.BinOp) and _grouping_matters(inner := symbol_of(left.op), outer):
        a, b, c = (bracketed(code, term) for term in (left.left, left.right, right))
        yield replace_node(code, node, f"({a} {inner} ({b} {outer} {c}))", _regrouping(inner, outer))
    if isinstance(right, ast.BinOp) and _grouping_matters(outer, inner := symbol_of(right.op)):
        a, b, c = (bracketed(code, term) for term in (left, right.left, right.right))
        yield replace_node(code, node, f"(({a} {outer} {b}) {inner} {c})", _regrouping(outer, inner))


def _regrouping(first: str, second: str) -> Hint:
    """Return the hint for moved brackets. In `a - b + c` they only change a sign, which may be the real slip."""
    return _SIGN_OR_BRACKETS if first == "-" and second in ("+", "-") else _BRACKETS


def _grouping_matters(first: str, second: str) -> bool:
    return first in _REGROUPED and second in _REGROUPED and (first, second) not in _ASSOCIATIVE


def _first_argument(node: ast.AST) -> ast.expr | None:
    """Return the first argument of a call whose closing bracket is easily misplaced."""
    if isinstance(node, ast.Call) and called(node) in ("sum", "mean", "sqrt", "exp", "log") and node.args:
        return node.args[0]
    return None
