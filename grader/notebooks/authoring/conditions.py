"""Separates what a test expects from what needs the notebook, so that the expected value can stay out of the sandbox.

`Constants` follows the variables that a test sets to constants. In `want = [1, 8]` followed by
`assert cubes(2) == want`, the comparison can use the list itself. A hidden test then need not run the assignment, and
the student's function cannot look the answer up. `Split` then takes the operand `cubes(2)` out of the comparison.
"""

import ast
import copy
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import cast

from grader.notebooks.authoring.code import Scope, asserts_something, mentioned_names, names_in

_MAX_TURNS = 50  # of a loop that is unrolled
Assignment = tuple[str, ast.expr]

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
class Constants:
    """The variables of a test that are known to hold constants, at one place in it."""

    scope: Scope
    shared: set[str]  # the variables that code in the sandbox uses, and so may change in place
    mentions: Counter[str]  # how often the test reads each variable
    values: dict[str, ast.expr] = field(default_factory=dict)

    def value_of(self, node: ast.expr) -> ast.expr | None:
        """Return the expression with its variables filled in, if that makes it a constant; or else None."""
        return self._filled_in(node, self.values)

    def assignments_in(self, target: ast.expr, value: ast.expr) -> list[Assignment] | None:
        """Split an assignment of constants into one for each name. Return None if it is anything else."""
        # Filling in a list would hide that two names hold the one object.
        immutable = {name: known for name, known in self.values.items() if _is_immutable(known)}
        constant = self._filled_in(value, immutable)
        return _unpacked(target, constant) if constant else None

    def assign(self, name: str, value: ast.expr) -> None:
        """Remember a variable's constant, unless code in the sandbox could change it."""
        self.values.pop(name, None)
        may_change = name in self.shared and not _is_immutable(value)
        if not may_change and name not in self.scope.global_variables:
            self.values[name] = value

    def forget(self, statement: ast.stmt) -> None:
        """Forget the variables that a statement may assign or delete."""
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                self.values.pop(node.id, None)
        for name in names_in([statement]).binds:
            self.values.pop(name, None)

    def turns_of(self, loop: ast.For, is_nested: bool) -> list[list[Assignment]] | None:
        """Return what a loop over constants assigns on each turn. Return None if it must run as a loop."""
        jumps = any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))
        if jumps or loop.orelse or not asserts_something(loop):
            return None
        items = self._items(loop.iter, is_nested)
        if items is None or len(items) > _MAX_TURNS:
            return None
        turns = [self.assignments_in(loop.target, item) for item in items]
        return None if None in turns else cast(list[list[Assignment]], turns)

    def _items(self, node: ast.expr, is_nested: bool) -> list[ast.expr] | None:
        """Return the expression of each item, where they are written out."""
        match node:
            case ast.List(items) | ast.Tuple(items):
                return None if any(isinstance(item, ast.Starred) for item in items) else items
            case ast.Name(name):
                value = self._unshared(name, is_nested)
                return self._items(value, is_nested) if isinstance(value, ast.List | ast.Tuple) else None
            case ast.Call(ast.Attribute(mapping, "items"), [], []):
                return self._pairs(mapping, is_nested)
            case ast.Call(function, arguments, []):
                return self._items_of_call(self.scope.origin(function), arguments, is_nested)
        return None

    def _items_of_call(
        self, function: str, arguments: list[ast.expr], is_nested: bool
    ) -> list[ast.expr] | None:
        """Return the items of a `range`, an `enumerate` or a `zip` of written-out items."""
        if function == "builtins.range":
            return self._numbers(arguments)
        columns = [self._items(argument, is_nested) for argument in arguments]
        if None in columns:
            return None
        if function == "builtins.enumerate" and len(columns) == 1:
            columns.insert(0, [ast.Constant(number) for number in range(_MAX_TURNS + 1)])
        elif function != "builtins.zip":
            return None
        return [ast.Tuple(list(row), ast.Load()) for row in zip(*cast(list[list[ast.expr]], columns))]

    def _numbers(self, arguments: list[ast.expr]) -> list[ast.expr] | None:
        """Return the numbers of a `range` with these arguments, up to one more than can be unrolled."""
        try:
            numbers = range(*(ast.literal_eval(self.value_of(bound) or bound) for bound in arguments))
        except (ValueError, TypeError):
            return None
        return [ast.parse(str(number), mode="eval").body for number in numbers[: _MAX_TURNS + 1]]

    def _pairs(self, mapping: ast.expr, is_nested: bool) -> list[ast.expr] | None:
        """Return the items of a dict that is written out, unless a key is repeated."""
        value = self._unshared(mapping.id, is_nested) if isinstance(mapping, ast.Name) else mapping
        if not isinstance(value, ast.Dict):
            return None
        keys = cast(list[ast.expr], value.keys)
        try:
            has_repeats = len({ast.literal_eval(key) for key in keys}) < len(keys)
        except (ValueError, TypeError):
            return None
        if has_repeats:
            return None
        return [ast.Tuple(list(pair), ast.Load()) for pair in zip(keys, value.values)]

    def _unshared(self, name: str, is_nested: bool) -> ast.expr | None:
        """Return a variable's constant, unless anything could see a change that the loop makes to its items."""
        value = self.values.get(name)
        is_read_once = self.mentions[name] == 1 and not is_nested
        has_fixed_items = isinstance(value, ast.List | ast.Tuple) and all(map(_is_immutable, value.elts))
        return value if is_read_once or has_fixed_items else None

    def _filled_in(self, node: ast.expr, values: dict[str, ast.expr]) -> ast.expr | None:
        """Return the expression with these values in place of its variables, or None if it is still no constant."""
        own = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        known = {name: values[name] for name in mentioned_names(node) - own if name in values}
        if known and ast.JoinedStr in map(type, ast.walk(node)):
            return None  # before Python 3.12, not every constant can be written inside an f-string
        if known:
            node = _Substitution(known).visit(copy.deepcopy(node))
        if self.scope.is_constant(node):
            return node
        return None


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._values.get(node.id, node)


def _unpacked(target: ast.expr, value: ast.expr) -> list[Assignment] | None:
    """Pair each name in a target such as `a, (b, c)` with its part of the value. Return None if they do not fit."""
    if isinstance(target, ast.Name):
        return [(target.id, value)]
    if not (isinstance(target, ast.Tuple | ast.List) and isinstance(value, ast.Tuple | ast.List)):
        return None
    if len(target.elts) != len(value.elts) or any(isinstance(item, ast.Starred) for item in value.elts):
        return None
    found = []
    for pair in zip(target.elts, value.elts):
        if (inner := _unpacked(*pair)) is None:
            return None
        found += inner
    return found


def _is_immutable(node: ast.expr) -> bool:
    """Return whether an expression is made only of literals, tuples and operators, so its value cannot change."""
    match node:
        case ast.Tuple(items):
            return all(map(_is_immutable, items))
        case ast.UnaryOp(_, operand):
            return _is_immutable(operand)
        case ast.BinOp(left, _, right):
            return _is_immutable(left) and _is_immutable(right)
    return isinstance(node, ast.Constant)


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
        """Return the expression with constants filled in, and _0, _1 and so on for parts that need the notebook.

        Those parts are appended to `operands`, from left to right.
        """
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
        """Return a comparing call, such as `np.allclose(a, b)` or `(a == b).all()`, with its parts rewritten."""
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
        """Return whether a call compares values, as `np.allclose` does, or reduces a comparison, as `all` does."""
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
        """Return whether a call is a method such as `.all()` or `.max()` on a comparison."""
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
