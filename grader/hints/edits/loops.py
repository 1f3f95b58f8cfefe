"""Slips in loops: indentation, totals, and bounds."""

import ast
import copy
from collections.abc import Iterator

from grader.hints.code import Code, called
from grader.hints.edits.edit import Edit, is_number, replace, replace_between
from grader.hints.patterns.answers import Hint

RETURNS_EARLY = "return_in_loop", "A `return` is inside a loop, and ends it early. Check its indentation."
_INSIDE = "inside_loop", "A statement is inside a loop, and should run once after it. Check its indentation."
_OUTSIDE = (
    "outside_loop",
    "A statement comes after a loop, and should run on every pass. Check its indentation.",
)
_RESET = "reset_in_loop", "A variable starts afresh on every pass of a loop, and loses what it had gathered."
_CARRIED = "not_reset_in_loop", "A variable is set once before a loop, and should start afresh on every pass."
_OVERWRITES = "overwrites_total", "An assignment in a loop replaces a value that it should add to."
_BREAKS = "break_for_continue", "A loop is left altogether where only one pass should be skipped."
_STUCK = "fixed_index", "An index in a loop is fixed where it should follow the loop's variable."
_END = "wrong_end", "A slice drops an item from the wrong end."
_LENGTH = "length_for_end", "A slice has a length after its colon, where the position of its end belongs."
_BOUND = (
    "bound_off_by_one",
    "A range, a slice or a count is off by one. Try its first and last value by hand.",
)


def edits(code: Code) -> Iterator[Edit]:
    for parent in code.nodes:
        body = getattr(parent, "body", None)
        if not isinstance(body, list):
            continue
        for index, loop in enumerate(body):
            if isinstance(loop, ast.For | ast.While):
                yield from _moves(code, loop, body[:index], body[index + 1 :])
            if (
                isinstance(loop, ast.For)
                and isinstance(loop.target, ast.Name)
                and called(loop.iter) == "range"
            ):
                for node in (node for statement in loop.body for node in ast.walk(statement)):
                    if isinstance(node, ast.Subscript) and is_number(node.slice, 0):
                        yield replace(code, node.slice, loop.target.id, _STUCK)
    inside = {
        id(n): n for loop in code.nodes if isinstance(loop, ast.For | ast.While) for n in ast.walk(loop)
    }
    for node in inside.values():
        if isinstance(node, ast.Break):
            yield replace(code, node, "continue", _BREAKS)
        elif isinstance(node, ast.Assign) and _is_set_earlier(code, node):
            yield replace_between(code, node.targets[0], node.value, "=", "+=", _OVERWRITES)


def bounds(code: Code) -> Iterator[Edit]:
    for node in code.nodes:
        if isinstance(node, ast.Call) and called(node) in ("range", "arange") and node.args:
            ends: list[ast.expr | None] = [*node.args[:2]]
            if len(ends) == 1:
                yield replace(code, node.args[0], f"1, {code.source(node.args[0])}", _BOUND)
        elif isinstance(node, ast.Slice):
            ends = [node.lower, node.upper]
            if other := {"1:": ":-1", ":-1": "1:"}.get(code.source(node)):
                yield replace(code, node, other, _END)
            elif isinstance(node.lower, ast.Name) and isinstance(node.upper, ast.Name):
                yield replace(code, node.upper, f"{node.lower.id} + {node.upper.id}", _LENGTH)
        else:
            ends = []
            if (
                isinstance(node, ast.BinOp)
                and isinstance(node.op, ast.Add | ast.Sub)
                and is_number(node.right, 1)
            ):
                yield replace(code, node, f"({code.source(node.left)})", _BOUND)
        for end in filter(None, ends):
            for step in "+-":
                yield replace(code, end, f"({code.source(end)}) {step} 1", _BOUND)


def _moves(
    code: Code, loop: ast.For | ast.While, before: list[ast.stmt], after: list[ast.stmt]
) -> Iterator[Edit]:
    def rewritten(body: list[ast.stmt], moved: ast.stmt, hint: Hint, first: str = "", last: str = "") -> Edit:
        changed = copy.copy(loop)
        changed.body = body or [ast.Pass()]
        start = code.span(loop)[0]
        indent = "\n" + code.text[start - loop.col_offset : start].decode()
        text = "\n".join(filter(None, [first, ast.unparse(changed), last]))
        return replace(code, loop, text.replace("\n", indent), hint, moved.lineno)

    *rest, grade = loop.body
    if isinstance(grade, ast.Return):
        yield rewritten(rest, grade, RETURNS_EARLY, last=ast.unparse(grade))
    elif rest and isinstance(grade, ast.Assign | ast.AugAssign):
        yield rewritten(rest, grade, _INSIDE, last=ast.unparse(grade))
    for statement in loop.body[:-1]:
        if _starts_afresh(statement):
            others = [other for other in loop.body if other is not statement]
            yield rewritten(others, statement, _RESET, first=ast.unparse(statement))
    for statement in before[-2:]:
        if _starts_afresh(statement) and any(isinstance(inner, ast.For) for inner in loop.body):
            yield rewritten([statement, *loop.body], statement, _CARRIED)
    bound = {n.id for n in ast.walk(loop) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    if after and not isinstance(after[0], ast.Return | ast.For) and _reads(after[0]) & bound:
        edit = rewritten([*loop.body, after[0]], after[0], _OUTSIDE)
        old_place, below = (code.text[at:].decode() for at in code.span(after[0]))
        edit.source = f"{edit.source.removesuffix(old_place)}pass{below}"
        yield edit


def _starts_afresh(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign):
        return False
    makers = {"np", "float", "math", "Counter", "defaultdict", "dict", "list", "set", "int"}
    return called(statement.value) in ("zeros", "zeros_like") or _reads(statement.value) <= makers


def _reads(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _is_set_earlier(code: Code, assignment: ast.Assign) -> bool:
    target = assignment.targets[0]
    if not isinstance(target, ast.Name):
        return isinstance(target, ast.Subscript)
    return target.id not in _reads(assignment.value) and any(
        isinstance(n, ast.Name) and n.id == target.id and n.lineno < target.lineno for n in code.nodes
    )
