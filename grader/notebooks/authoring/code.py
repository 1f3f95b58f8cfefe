"""Reads the code of a test, which is either Python statements or a doctest."""

import ast
import doctest
import re
from collections.abc import Iterable
from dataclasses import dataclass

from grader.loader.names import Names, scan
from grader.loader.repair import parse_cell
from grader.notebooks.guest import magics
from grader.notebooks.guest.jupyter import compile_cell

_STARTS_AS_DOCTEST = re.compile(r"(\s*#.*\n)*\s*>>>")
_ASSERTING = re.compile(r"assert|raises|^(ok|eq)_$")
_COMPARING = re.compile(r"isclose|allclose|array_equal|equals$|^approx$|^eq_$|assert\w*([eE]qual|[cC]lose)")


@dataclass
class TestStatement:
    node: ast.stmt
    example: doctest.Example | None = None  # what it should show, if the test is a doctest


def statements_in(code: str) -> list[ast.stmt]:
    """Return the statements of a cell, with IPython's magics as plain Python. Raises SyntaxError."""
    statements = []
    cell = parse_cell(code)
    for piece in cell.pieces:
        if not isinstance(piece, ast.stmt):
            raise SyntaxError(f"line {piece.line}: {piece.message.removeprefix('SyntaxError: ')}")
        statements.append(_LineMagics(cell.lines).visit(piece))
    return statements


class _LineMagics(ast.NodeTransformer):
    """Puts back, as calls, the magics that do something. The loader leaves a `pass` or an import for each."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def visit_Pass(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(magics.as_python(self._lines[node.lineno - 1]) or node, node)

    visit_ImportFrom = visit_Pass


def read_test(code: str) -> list[TestStatement]:
    """Return each statement of a test. Raises SyntaxError."""
    if not _STARTS_AS_DOCTEST.match(code):
        return [TestStatement(node) for node in statements_in(code)]
    try:
        examples = doctest.DocTestParser().get_examples(code)
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    found = []
    for example in examples:
        nodes = [] if example.options.get(doctest.SKIP) else statements_in(example.source)
        found += [TestStatement(node, doctest.Example(example.source, "")) for node in nodes[:-1]]
        found += [TestStatement(node, example) for node in nodes[-1:]]
    return found


def names_in(nodes: Iterable[ast.stmt | ast.expr]) -> Names:
    """Return the globals that some code reads and binds."""
    source = "\n".join(map(ast.unparse, nodes))
    try:
        return scan(compile_cell(source, "<test>", "exec"))
    except SyntaxError:  # such as a `return` outside a function
        return Names()


def mentioned_names(node: ast.AST) -> set[str]:
    """Return every variable that is read, assigned or deleted, in any scope."""
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def asserts_something(node: ast.AST) -> bool:
    """Return whether the code holds an assertion of any kind."""
    return any(
        isinstance(inner, ast.Assert | ast.Raise) or _ASSERTING.search(_called_name(inner))
        for inner in ast.walk(node)
    )


def compares_values(node: ast.AST) -> bool:
    """Return whether the code compares something with a value. A test of a type, or of None, does not."""
    return any(
        _is_value_comparison(inner) or _COMPARING.search(_called_name(inner)) for inner in ast.walk(node)
    )


def _is_value_comparison(node: ast.AST) -> bool:
    match node:
        case ast.Compare(ast.Call(ast.Name("type"))) | ast.Compare(_, _, [ast.Constant(None)]):
            return False
        case ast.Compare(_, [ast.Is() | ast.IsNot()]):
            return False
    return isinstance(node, ast.Compare)


def _called_name(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""
