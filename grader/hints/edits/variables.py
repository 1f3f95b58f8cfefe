"""Proposes edits that put one value in the place of a similar one."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from grader.hints.code import Code, called, last_name, names_read
from grader.hints.edits.edit import Edit, bracketed, replace_node
from grader.hints.evidence import Hint
from grader.hints.mutations import symbol_of
from grader.judge.base import Arguments

_WRONG = Hint(
    "wrong_variable", "One variable is used in place of another. Check each name against the formula."
)
_HARD_CODED = Hint("hard_coded", "A fixed number is used where an argument should be.")
_SWAPPED = Hint("swapped_operands", "Two values are swapped. Check their order.")
_POSITION = Hint(
    "position_for_value",
    "A position in a sequence is used as an index, but the value at that position is needed.",
)
Similar = dict[str, set[str]]  # for each variable, the variables that are easily confused with it


def misplaced_values(code: Code, arguments: Arguments) -> Iterator[Edit]:
    """Swap two values, or replace a variable, a number or an index. `arguments` are those of one input."""
    by_name = dict(zip(code.parameters, arguments.values()))  # the student may have renamed the parameters
    similar = _similar_variables(code, by_name)
    floats = [name for name, value in by_name.items() if type(value) is float]
    for node in code.nodes:
        yield from _edits_of_node(code, node, similar, floats)
    for node in code.nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            for other in sorted(similar[node.id] - {node.id}):
                yield replace_node(code, node, other, _WRONG)


def _edits_of_node(code: Code, node: ast.AST, similar: Similar, floats: list[str]) -> Iterator[Edit]:
    """Yield the edits that swap a node's operands or arguments, replace its number, or fix a loop's index."""
    match node:
        case ast.For() | ast.comprehension():
            yield from _positions_for_values(code, node)
        case ast.Constant(float(value)) if value:
            yield from (replace_node(code, node, name, _HARD_CODED) for name in floats)
        case ast.Call():
            yield from _swapped_arguments(code, node, similar)
        case ast.BinOp(ast.Constant(), ast.Div(), ast.Constant(0)):
            pass  # `1 / 0` is a crash on purpose, which a swap would only hide
        case ast.BinOp(left, ast.Div() | ast.Sub() as operator, right) if type(left) is type(right):
            text = f"({bracketed(code, right)} {symbol_of(operator)} {bracketed(code, left)})"
            yield replace_node(code, node, text, _SWAPPED)


def _swapped_arguments(code: Code, call: ast.Call, similar: Similar) -> Iterator[Edit]:
    """Swap two variables among the arguments, if they are similar or next to each other."""
    names = [
        (index, argument.id) for index, argument in enumerate(call.args) if isinstance(argument, ast.Name)
    ]
    for (i, first), (j, second) in combinations(names, 2):
        if second in similar[first] or j == i + 1:
            texts = [*map(code.source, call.args), *map(ast.unparse, call.keywords)]
            texts[i], texts[j] = second, first
            yield replace_node(code, call, f"{code.source(call.func)}({', '.join(texts)})", _SWAPPED)


def _similar_variables(code: Code, arguments: Arguments) -> Similar:
    """Return, for each variable, those that play a like part in the code and so could be mistaken for it."""
    groups: dict[object, set[str]] = defaultdict(set)
    for name, value in arguments.items():  # parameters of one type and one number of axes
        groups[type(value), value.ndim if type(value) is np.ndarray else 0].add(name)
    for node in code.nodes:
        for group, name in _groups_of(node):
            groups[group].add(name)
    similar: Similar = defaultdict(set)
    for names in groups.values():
        for name in names:
            similar[name] |= names - {"_", ""}
    return similar


def _groups_of(node: ast.AST) -> list[tuple[object, str]]:
    """Return each variable that the node sets, after a key that it shares with the variables like it."""
    match node:
        case ast.Tuple(items, ast.Store()):  # names that are unpacked together
            return [(node, item.id) for item in items if isinstance(item, ast.Name)]
        case ast.For(target, values) | ast.comprehension(target, values) if called(values) == "range":
            return [("counters", last_name(target))]
        case ast.Name(name, ast.Store()) if len(name) > 1:  # names that differ in one letter
            return [((name[:at], name[at + 1 :]), name) for at in range(len(name))]
    return []


def _positions_for_values(code: Code, loop: ast.For | ast.comprehension) -> Iterator[Edit]:
    """In `for i in range(len(s))`, turn `table[i]` into `table[s[i]]`."""
    sequence = _sequence_counted(code, loop)
    if sequence is None:
        return
    for node in code.nodes:
        if not isinstance(node, ast.Subscript) or code.source(node.value) == sequence:
            continue
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        use_the_counter = all(last_name(loop.target) in names_read(index) for index in indices)
        if use_the_counter and sequence not in code.source(node.slice):
            text = ", ".join(f"{sequence}[{code.source(index)}]" for index in indices)
            yield replace_node(code, node.slice, text, _POSITION)


def _sequence_counted(code: Code, loop: ast.For | ast.comprehension) -> str | None:
    """Return the text of s in a loop over `range(len(s))`."""
    if called(loop.iter) != "range" or not isinstance(loop.target, ast.Name):
        return None
    for node in ast.walk(loop.iter):
        if isinstance(node, ast.Call) and called(node) == "len" and node.args:
            return code.source(node.args[0])
    return None
