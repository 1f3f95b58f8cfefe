"""Proposes edits to loops: to indentation, running totals and bounds."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import replace

from grader.hints.behaviour import RETURNS_EARLY
from grader.hints.code import Code, called, names_read
from grader.hints.edits.edit import Edit, bracketed, is_number, replace_node, replace_operator
from grader.hints.evidence import Hint

Loop = ast.For | ast.While

_INSIDE = Hint(
    "inside_loop", "A statement is inside a loop, but should run once after it. Check its indentation."
)
_OUTSIDE = Hint(
    "outside_loop", "A statement is after a loop, but should run on every pass. Check its indentation."
)
_RESET = Hint(
    "reset_in_loop", "A variable is reset on every pass of a loop, so it loses what was added to it."
)
_NOT_RESET = Hint(
    "not_reset_in_loop", "A variable is set once before a loop, but should be reset on every pass."
)
_OVERWRITES = Hint("overwrites_total", "An assignment in a loop replaces a value that it should add to.")
_BREAKS = Hint("break_for_continue", "A `break` ends the whole loop where only one pass should be skipped.")
_FIXED_INDEX = Hint(
    "fixed_index", "An index in a loop is always the same, but should follow the loop's variable."
)
_END = Hint("wrong_end", "A slice drops an item from the wrong end.")
_LENGTH = Hint(
    "length_for_end", "A slice has a length after its colon. It needs the position at which it ends."
)
_BOUND = Hint(
    # A loop that runs once more also makes up for a wrong start, or for returning the value of the pass before.
    "bound_off_by_one",
    "Something is one step off: a bound, an index or a count, or else the value that your code starts from or "
    "returns. Follow the first and the last step by hand.",
)
_OTHER_END = {"1:": ":-1", ":-1": "1:"}
# The functions that make starting values.
_MAKERS = {"np", "float", "math", "Counter", "defaultdict", "dict", "list", "set", "int"}


def misplaced_statements(code: Code) -> Iterator[Edit]:
    """Move one statement into or out of each loop, and let a fixed index follow the loop."""
    for parent in code.nodes:
        body = getattr(parent, "body", None)
        if not isinstance(body, list):
            continue
        for index, loop in enumerate(body):
            if isinstance(loop, Loop):
                yield from _moved_out(code, loop)
                yield from _moved_in(code, loop, before=body[:index], after=body[index + 1 :])
                yield from _fixed_indices(code, loop)


def wrong_statements(code: Code) -> Iterator[Edit]:
    """Inside loops, turn `break` into `continue`, and `=` into `+=`."""
    loops = (node for node in code.nodes if isinstance(node, Loop))
    for node in dict.fromkeys(inner for loop in loops for inner in ast.walk(loop)):
        if isinstance(node, ast.Break):
            yield replace_node(code, node, "continue", _BREAKS)
        elif isinstance(node, ast.Assign) and _may_be_a_total(code, node):
            yield replace_operator(code, node.targets[0], node.value, "=", "+=", _OVERWRITES)


def bounds(code: Code) -> Iterator[Edit]:
    """Shift each end of a range or a slice by one, and remove each + 1 and - 1."""
    for node in code.nodes:
        yield from (replace(edit, fits_by_chance=True) for edit in _edits_of_bounds(code, node))


def _edits_of_bounds(code: Code, node: ast.AST) -> Iterator[Edit]:
    """Yield the edits that move the ends of a range or a slice, or drop a `+ 1` or a `- 1`."""
    match node:
        case ast.Call(args=[first, *rest]) if called(node) in ("range", "arange"):
            if not rest:
                yield replace_node(code, first, f"1, {code.source(first)}", _BOUND)
            yield from _shifted(code, first, *rest[:1])
        case ast.Slice(lower, upper):
            if code.source(node) in _OTHER_END:
                yield replace_node(code, node, _OTHER_END[code.source(node)], _END)
            elif isinstance(lower, ast.Name) and isinstance(upper, ast.Name):
                yield replace_node(code, upper, f"{lower.id} + {upper.id}", _LENGTH)
            yield from _shifted(code, lower, upper)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right) if is_number(right, 1):
            yield replace_node(code, node, bracketed(code, left), _BOUND)


def _shifted(code: Code, *ends: ast.expr | None) -> Iterator[Edit]:
    """Yield the edits that add 1 to, and take 1 from, each of these ends of a range or a slice."""
    for end in filter(None, ends):
        for step in "+ 1", "- 1":
            yield replace_node(code, end, f"{bracketed(code, end)} {step}", _BOUND)


def _moved_out(code: Code, loop: Loop) -> Iterator[Edit]:
    """Yield the edits that move a loop's last statement below it, or a starting value in it above it."""
    *rest, last = loop.body
    if isinstance(last, ast.Return):
        yield _rewritten(code, loop, [_with_body(loop, rest), last], last, RETURNS_EARLY)
    elif rest and isinstance(last, ast.Assign | ast.AugAssign):
        yield _rewritten(code, loop, [_with_body(loop, rest), last], last, _INSIDE)
    for statement in filter(_sets_a_starting_value, rest):
        others = [other for other in loop.body if other is not statement]
        yield _rewritten(code, loop, [statement, _with_body(loop, others)], statement, _RESET)


def _moved_in(code: Code, loop: Loop, before: list[ast.stmt], after: list[ast.stmt]) -> Iterator[Edit]:
    """Yield the edits that move a starting value from above a loop, or the statement below it, into the loop."""
    if any(isinstance(statement, ast.For) for statement in loop.body):
        for statement in filter(_sets_a_starting_value, before[-2:]):
            yield _rewritten(code, loop, [_with_body(loop, [statement, *loop.body])], statement, _NOT_RESET)
    if not after or isinstance(after[0], ast.Return | ast.For) or not names_read(after[0]) & _names_set(loop):
        return
    edit = _rewritten(code, loop, [_with_body(loop, [*loop.body, after[0]])], after[0], _OUTSIDE)
    # The statement must also leave its old place. The text from there on is still unchanged.
    start, stop = code.span(after[0])
    above = edit.source.removesuffix(code.text[start:].decode())
    yield replace(edit, source=f"{above}pass{code.text[stop:].decode()}")


def _fixed_indices(code: Code, loop: Loop) -> Iterator[Edit]:
    """Yield the edits that turn an index of 0, inside a loop over a `range`, into the loop's variable."""
    if not (isinstance(loop, ast.For) and isinstance(loop.target, ast.Name) and called(loop.iter) == "range"):
        return
    for statement in loop.body:
        for node in ast.walk(statement):
            if isinstance(node, ast.Subscript) and is_number(node.slice, 0):
                yield replace_node(code, node.slice, loop.target.id, _FIXED_INDEX)


def _with_body(loop: Loop, body: list[ast.stmt]) -> Loop:
    """Return a copy of the loop with these statements as its body, or with `pass` if there are none."""
    changed = copy.copy(loop)
    changed.body = body or [ast.Pass()]
    return changed


def _rewritten(code: Code, loop: Loop, statements: list[ast.stmt], moved: ast.stmt, hint: Hint) -> Edit:
    """Return the edit that puts `statements` in the loop's place, and marks the line of the one that moved."""
    start = code.span(loop)[0]
    indentation = code.text[start - loop.col_offset : start].decode()
    text = "\n".join(map(ast.unparse, statements)).replace("\n", f"\n{indentation}")
    return replace(replace_node(code, loop, text, hint), line=moved.lineno)


def _sets_a_starting_value(statement: ast.stmt) -> bool:
    """Say whether a statement assigns a fresh value that uses no variable, such as 0, [] or `np.zeros(n)`."""
    if not isinstance(statement, ast.Assign):
        return False
    return called(statement.value) in ("zeros", "zeros_like") or names_read(statement.value) <= _MAKERS


def _names_set(root: ast.AST) -> set[str]:
    return {
        node.id for node in ast.walk(root) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }


def _may_be_a_total(code: Code, assignment: ast.Assign) -> bool:
    """Return whether it assigns to an entry, or to a variable that exists already and that it does not read."""
    target = assignment.targets[0]
    if not isinstance(target, ast.Name):
        return isinstance(target, ast.Subscript)
    earlier = {node.id for node in code.nodes if isinstance(node, ast.Name) and node.lineno < target.lineno}
    return target.id in earlier - names_read(assignment.value)
