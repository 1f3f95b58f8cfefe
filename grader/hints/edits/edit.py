"""One replacement in the text of a student's code."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grader.hints.code import Code
from grader.hints.patterns.answers import Hint


@dataclass
class Edit:
    hint: Hint
    line: int
    source: str  # all of the code, as edited
    loose: bool = False  # whether it may put a small input right by accident


def loosely(edits: Iterable[Edit], loose: bool = True) -> Iterator[Edit]:
    """For edits of sizes and indices: on a small input, different sums of whole numbers often agree."""
    return (Edit(edit.hint, edit.line, edit.source, loose) for edit in edits)


def replace(code: Code, node: ast.AST, text: str, hint: Hint, line: int = 0) -> Edit:
    start, stop = code.span(node)
    source = code.text[:start].decode() + text + code.text[stop:].decode()
    return Edit(hint, line or getattr(node, "lineno", 1), source)


def replace_between(code: Code, left: ast.AST, right: ast.AST, old: str, new: str, hint: Hint) -> Edit:
    """Replaces an operator as the student would, so that precedence changes with it."""
    start, stop = code.span(left)[1], code.span(right)[0]
    before, between, after = (
        part.decode() for part in (code.text[:start], code.text[start:stop], code.text[stop:])
    )
    return Edit(hint, getattr(right, "lineno", 1), before + between.replace(old, new, 1) + after)


def rename_call(code: Code, call: ast.Call, name: str, hint: Hint) -> Edit:
    owner, dot, _ = code.source(call.func).rpartition(".")
    return replace(code, call.func, owner + dot + name, hint)


def is_number(node: ast.AST | None, *values: float) -> bool:
    return (
        isinstance(node, ast.Constant)
        and type(node.value) in (int, float)
        and node.value in (values or [node.value])
    )
