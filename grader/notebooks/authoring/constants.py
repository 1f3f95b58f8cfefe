"""Follows the variables that a test sets to constants, so that an expected value can stay out of the sandbox.

In `want = [1, 8]` followed by `assert cubes(2) == want`, the comparison can use the list itself. A hidden test
then need not run the assignment, and the student's function cannot look the answer up.
"""

import ast
import copy
from collections import Counter
from dataclasses import dataclass, field
from typing import cast

from grader.notebooks.authoring.code import asserts_something, mentioned_names, names_in
from grader.notebooks.authoring.scope import Scope

_MAX_TURNS = 50  # of a loop that is unrolled
Assignment = tuple[str, ast.expr]


@dataclass
class Constants:
    scope: Scope
    shared: set[str]  # the variables that code in the sandbox uses, and so may change in place
    mentions: Counter[str]  # how often the test reads each variable
    values: dict[str, ast.expr] = field(default_factory=dict)

    def value_of(self, node: ast.expr) -> ast.expr | None:
        """Return the expression with its variables filled in, if that makes it a constant."""
        return self._filled_in(node, self.values)

    def assignments_in(self, target: ast.expr, value: ast.expr) -> list[Assignment] | None:
        """Split an assignment of constants into one for each name. Return None if it is anything else."""
        # Filling in a list would hide that two names hold the one object.
        immutable = {name: known for name, known in self.values.items() if _is_immutable(known)}
        constant = self._filled_in(value, immutable)
        return _unpacked(target, constant) if constant else None

    def assign(self, name: str, value: ast.expr) -> None:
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
        try:
            numbers = range(*(ast.literal_eval(self.value_of(bound) or bound) for bound in arguments))
        except (ValueError, TypeError):
            return None
        return [ast.parse(str(number), mode="eval").body for number in numbers[: _MAX_TURNS + 1]]

    def _pairs(self, mapping: ast.expr, is_nested: bool) -> list[ast.expr] | None:
        value = self._unshared(mapping.id, is_nested) if isinstance(mapping, ast.Name) else mapping
        if not isinstance(value, ast.Dict):
            return None
        keys = cast(list[ast.expr], value.keys)
        try:
            has_repeats = len({ast.literal_eval(key) for key in keys}) < len(keys)
        except (ValueError, TypeError):
            return None
        return (
            None if has_repeats else [ast.Tuple(list(pair), ast.Load()) for pair in zip(keys, value.values)]
        )

    def _unshared(self, name: str, is_nested: bool) -> ast.expr | None:
        """Return a variable's constant, unless anything could see a change that the loop makes to its items."""
        value = self.values.get(name)
        is_read_once = self.mentions[name] == 1 and not is_nested
        has_fixed_items = isinstance(value, ast.List | ast.Tuple) and all(map(_is_immutable, value.elts))
        return value if is_read_once or has_fixed_items else None

    def _filled_in(self, node: ast.expr, values: dict[str, ast.expr]) -> ast.expr | None:
        own = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        known = {name: values[name] for name in mentioned_names(node) - own if name in values}
        if known and any(isinstance(inner, ast.JoinedStr) for inner in ast.walk(node)):
            return None  # before Python 3.12, not every constant can be written inside an f-string
        filled = cast(ast.expr, _Substitution(known).visit(copy.deepcopy(node))) if known else node
        return filled if self.scope.is_constant(filled) else None


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._values.get(node.id, node)


def _unpacked(target: ast.expr, value: ast.expr) -> list[Assignment] | None:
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
    match node:
        case ast.Tuple(items):
            return all(map(_is_immutable, items))
        case ast.UnaryOp(_, operand):
            return _is_immutable(operand)
        case ast.BinOp(left, _, right):
            return _is_immutable(left) and _is_immutable(right)
    return isinstance(node, ast.Constant)
