"""Puts the sandbox's guards around the comparisons in a test's code. They leave its meaning as it is."""

import ast
import copy
import re
from collections.abc import Callable

from grader.notebooks.guest.guards import FUNCTION, OPERAND, REDUCTION

_PREDICATE = re.compile(r"(.*\.)?(isclose|allclose|array_equal|array_equiv|isinstance)")
_ASSERTION = re.compile(r".*\.assert_(?!not_|less|greater)\w*(equal|allclose)")
_DISTANCE = re.compile(r"(.*\.)?(abs|absolute|fabs|round|norm)")

Origin = Callable[[ast.expr], str]
"""Gives the dotted name of a library's function, such as `numpy.isclose`, and "" for anything else."""


def guarded(node: ast.AST, origin: Origin) -> str:
    """Return the source of a statement or expression, with guards."""
    return ast.unparse(ast.fix_missing_locations(_Guarding(origin).visit(copy.deepcopy(node))))


class _Guarding(ast.NodeTransformer):
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return node  # it is an input for the student's code, as a sort key is, and not a check

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops):
            return node
        return ast.Compare(_operand(node.left), node.ops, [_operand(side) for side in node.comparators])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = self._origin(node.func)
        self.generic_visit(node)
        match node.args:
            case [ast.BinOp(left, ast.Sub(), right), *_] if _DISTANCE.fullmatch(name):
                node.args[0] = ast.BinOp(_operand(left), ast.Sub(), _operand(right))
                node.func = _wrapped(REDUCTION, node.func, True)
            case [_] if name in ("builtins.all", "builtins.any", "numpy.all"):
                node.func = _wrapped(REDUCTION, node.func, False)
            case [_, _, *_] if _PREDICATE.fullmatch(name) or _ASSERTION.fullmatch(name):
                node.func = _wrapped(FUNCTION, node.func, bool(_ASSERTION.fullmatch(name)))
        return node


def _wrapped(guard: str, function: ast.expr, option: bool) -> ast.expr:
    return ast.Call(ast.Name(guard), [function, ast.Constant(option)], [])


def _operand(node: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(OPERAND), [node], [])
