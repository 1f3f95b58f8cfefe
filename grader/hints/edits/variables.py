"""One variable in the place of another that is like it."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from grader.hints.code import Code, called
from grader.hints.edits.edit import Edit, replace

_WRONG = "wrong_variable", "One variable stands where another belongs. Check each name against the formula."
_HARD_CODED = "hard_coded", "A fixed number stands where an argument belongs."
_SWAPPED = "swapped_operands", "Two values are in each other's places. Check their order."
_POSITION = (
    "position_for_value",
    "An index is a position in a sequence where the value at that position is meant.",
)


def edits(code: Code, arguments: dict[str, Any]) -> Iterator[Edit]:
    """`arguments`, of one input, show which parameters are of a kind."""
    alike = _alike(code, arguments)
    parameters = zip(code.answer.args.args if code.answer else [], arguments.values())
    reals = [parameter.arg for parameter, value in parameters if type(value) is float]
    for node in code.nodes:
        if isinstance(node, ast.For | ast.comprehension):
            yield from _positions(code, node)
        elif isinstance(node, ast.Constant) and type(node.value) is float and node.value:
            yield from (replace(code, node, name, _HARD_CODED) for name in reals)
        elif isinstance(node, ast.Call):
            for first, second in combinations([a for a in node.args if isinstance(a, ast.Name)], 2):
                if second.id in alike[first.id] or node.args.index(second) == node.args.index(first) + 1:
                    swapped = {first: second, second: first}
                    given = [code.source(swapped.get(a, a)) for a in node.args]  # type: ignore[call-overload]
                    text = ", ".join(given + [ast.unparse(keyword) for keyword in node.keywords])
                    yield replace(code, node, f"{code.source(node.func)}({text})", _SWAPPED)
        elif isinstance(node, ast.BinOp) and type(node.left) is type(node.right):
            sign = {ast.Div: "/", ast.Sub: "-"}.get(type(node.op))
            if sign:
                text = f"(({code.source(node.right)}) {sign} ({code.source(node.left)}))"
                yield replace(code, node, text, _SWAPPED)
    for node in code.nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            for other in sorted(alike[node.id] - {node.id}):
                yield replace(code, node, other, _WRONG)


def _alike(code: Code, arguments: dict[str, Any]) -> dict[str, set[str]]:
    """Parameters of one form, names that are unpacked together, loop counters, and names one letter apart."""
    groups: dict[Any, set[str]] = defaultdict(set)
    for parameter, value in zip(code.answer.args.args if code.answer else [], arguments.values()):
        groups[type(value), value.ndim if type(value) is np.ndarray else 0].add(parameter.arg)
    for node in code.nodes:
        if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Store):
            groups[node] = {item.id for item in node.elts if isinstance(item, ast.Name)} - {"_"}
        elif isinstance(node, ast.For | ast.comprehension) and called(node.iter) == "range":
            groups["counters"] |= {getattr(node.target, "id", "_")} - {"_"}
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and len(node.id) > 1:
            for at in range(len(node.id)):
                groups[node.id[:at], node.id[at + 1 :]].add(node.id)
    alike: dict[str, set[str]] = defaultdict(set)
    for group in groups.values():
        for name in group:
            alike[name] |= group
    return alike


def _positions(code: Code, loop: ast.For | ast.comprehension) -> Iterator[Edit]:
    lengths = [n for n in ast.walk(loop.iter) if isinstance(n, ast.Call) and called(n) == "len" and n.args]
    if called(loop.iter) != "range" or not lengths or not isinstance(loop.target, ast.Name):
        return
    sequence = code.source(lengths[0].args[0])
    for node in code.nodes:
        if isinstance(node, ast.Subscript) and code.source(node.value) != sequence:
            indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            counts = all(loop.target.id in {getattr(n, "id", "") for n in ast.walk(i)} for i in indices)
            if counts and sequence not in code.source(node.slice):
                text = ", ".join(f"{sequence}[{code.source(index)}]" for index in indices)
                yield replace(code, node.slice, text, _POSITION)
