"""Finds, in a condition, the comparison that the judge can repeat and the operands that need the notebook."""

import ast
import re
from dataclasses import dataclass, field

from grader.notebooks.authoring.constants import Constants

_PREDICATE = re.compile(r"numpy\.(isclose|allclose|array_equal|array_equiv)|c?math\.isclose")
ASSERTION = re.compile(
    r"(numpy|pandas)\.testing\.assert_\w*(equal|allclose|less)|nose\.tools\.assert_\w*(equal|less|greater)"
    r"|nose\.tools\.assert_(not_)?in"
)
"""A library's function that compares two values, and raises AssertionError."""
_REDUCTION = re.compile(
    r"(builtins|numpy|math)\.(abs|absolute|fabs|round|around|all|any|max|amax|min|sum|mean|sqrt|bool|float)"
    r"|numpy\.linalg\.norm|nose\.tools\.assert_(true|false)"
)
_METHODS = ("all", "any", "max", "sum", "mean", "abs", "item")
_NOT_EQUALITY = re.compile(r"not_|less|greater|count|_in$")


@dataclass
class Split:
    """A comparison in which each part that needs the notebook is replaced by _0, _1 and so on."""

    constants: Constants
    operands: list[ast.expr] = field(default_factory=list)
    expected: list[ast.expr] = field(default_factory=list)  # the constants that operands are compared with

    def is_comparison(self, node: ast.expr) -> bool:
        """Return whether it is a comparison or a distance that the judge can work out from plain values."""
        match node:
            case ast.Compare(_, operators, [_, *others]):
                # Python evaluates the rest of a chain only if its start holds.
                is_lazy = not all(map(self.constants.value_of, others))
                return not is_lazy and not any(isinstance(op, ast.Is | ast.IsNot) for op in operators)
            case ast.BinOp(_, ast.Sub(), _):
                return True
            case ast.BinOp(left, ast.Div() | ast.BitAnd() | ast.BitOr(), _):
                return self.is_comparison(left)
            case ast.BinOp(left, ast.Pow(), ast.Constant(2)):
                return self.is_comparison(left)
            case ast.Call():
                return self._is_comparing_call(node)
        return False

    def rewrite(self, node: ast.expr) -> ast.expr:
        """Return the expression with its constants filled in and its operands replaced, from left to right."""
        if constant := self.constants.value_of(node):
            return constant
        if not self.is_comparison(node):
            self.operands.append(node)
            return ast.Name(f"_{len(self.operands) - 1}", ast.Load())
        match node:
            case ast.Compare(left, operators, others):
                first, *rest = self._sides([left, *others])
                return ast.Compare(first, operators, rest)
            case ast.BinOp(left, ast.Sub(), right):
                first, second = self._sides([left, right])
                return ast.BinOp(first, ast.Sub(), second)
            case ast.BinOp(left, operator, right):
                return ast.BinOp(self.rewrite(left), operator, self.rewrite(right))
        assert isinstance(node, ast.Call)
        return self._rewrite_call(node)

    def _sides(self, nodes: list[ast.expr]) -> list[ast.expr]:
        """Rewrite things that are compared with each other, and record the constants that meet an operand."""
        is_distance = any(self.is_comparison(node) and not self.constants.value_of(node) for node in nodes)
        constants = [constant for node in nodes if (constant := self.constants.value_of(node))]
        if not is_distance and len(constants) < len(nodes):
            self.expected += constants
        return [self.rewrite(node) for node in nodes]

    def _rewrite_call(self, node: ast.Call) -> ast.expr:
        name = self.constants.scope.origin(node.func)
        if not name and isinstance(node.func, ast.Attribute):
            return ast.Call(ast.Attribute(self.rewrite(node.func.value), node.func.attr), [], [])
        if _REDUCTION.fullmatch(name):
            arguments = [self.rewrite(argument) for argument in node.args]
        else:
            arguments = self._sides(node.args[:2]) + [self.rewrite(argument) for argument in node.args[2:]]
        keywords = [ast.keyword(keyword.arg, self.rewrite(keyword.value)) for keyword in node.keywords]
        return ast.Call(node.func, arguments, keywords)

    def _is_comparing_call(self, node: ast.Call) -> bool:
        name = self.constants.scope.origin(node.func)
        if not name:
            return self._is_reducing_method(node)
        if not node.args or _unpacks_arguments(node):
            return False
        if _REDUCTION.fullmatch(name):
            return self.is_comparison(node.args[0]) and self._has_constant_options(node, 1)
        if "almost" in name and not self._has_constant_options(node, 2):
            return False
        return len(node.args) >= 2 and bool(_PREDICATE.fullmatch(name) or ASSERTION.fullmatch(name))

    def _is_reducing_method(self, node: ast.Call) -> bool:
        match node:
            case ast.Call(ast.Attribute(inner, method), [], []):
                return method in _METHODS and self.is_comparison(inner)
        return False

    def _has_constant_options(self, node: ast.Call, count: int) -> bool:
        """Return whether all but the first arguments are constants. A vast number of digits would stall the judge."""
        options = [*node.args[count:], *(k.value for k in node.keywords if k.arg not in ("msg", "err_msg"))]
        return all(map(self.constants.value_of, options))


def _unpacks_arguments(call: ast.Call) -> bool:
    has_star = any(isinstance(argument, ast.Starred) for argument in call.args)
    return has_star or not all(keyword.arg for keyword in call.keywords)


def single_expected_value(condition: ast.expr, split: Split) -> ast.expr | None:
    """Return the constant, if the condition says no more than that one operand equals it or is close to it."""
    if len(split.operands) != 1 or len(split.expected) != 1:
        return None
    match condition:
        case ast.Compare(ast.Call(args=[ast.BinOp(left, ast.Sub(), right)]), [ast.Lt() | ast.LtE()], _):
            sides = [left, right]
        case ast.Compare(left, [ast.Eq()], [right]):
            sides = [left, right]
        case ast.Call(function, [left, right, *_]):
            sides = [] if _NOT_EQUALITY.search(split.constants.scope.origin(function)) else [left, right]
        case _:
            return None
    if "_0" not in map(ast.unparse, sides):
        return None
    match split.expected[0]:
        case ast.Call(ast.Name("approx") | ast.Attribute(attr="approx"), [value, *_]):
            return value
    return split.expected[0]
