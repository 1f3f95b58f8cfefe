"""Defines an edit: one replacement in the text of a student's code."""

import ast
from dataclasses import dataclass

from grader.hints.code import Code
from grader.hints.evidence import Hint

NUMPY = "__import__('numpy')"  # works whatever the student imported numpy as


@dataclass
class Edit:
    hint: Hint
    source: str  # all of the code, with the edit made
    line: int  # the line to mark
    offset: int  # where the replaced text starts, in bytes
    # Set for edits of sizes and indices: on a small input, different sums of whole numbers often agree.
    fits_by_chance: bool = False


def replace_node(code: Code, node: ast.AST, text: str, hint: Hint) -> Edit:
    """Return the edit that puts `text` in the place of an expression or a statement."""
    start, stop = code.span(node)
    source = code.text[:start].decode() + text + code.text[stop:].decode()
    return Edit(hint, source, getattr(node, "lineno", 1), start)


def replace_operator(code: Code, left: ast.AST, right: ast.AST, old: str, new: str, hint: Hint) -> Edit:
    """Return the edit that replaces the operator between two nodes. Precedence changes with it, as if retyped."""
    start, stop = code.span(left)[1], code.span(right)[0]
    between = code.text[start:stop].decode().replace(old, new, 1)
    source = code.text[:start].decode() + between + code.text[stop:].decode()
    return Edit(hint, source, getattr(right, "lineno", 1), start)


def bracketed(code: Code, node: ast.AST) -> str:
    """Return the node's text in brackets, so that it can be put anywhere."""
    return f"({code.source(node)})"


def is_number(node: ast.AST | None, *values: float) -> bool:
    """Return whether the node is a literal number and, if `values` are given, one of them."""
    if not (isinstance(node, ast.Constant) and type(node.value) in (int, float)):
        return False
    return not values or node.value in values
