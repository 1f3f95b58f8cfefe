"""Catches an object that equals everything, and a comparison function that accepts everything.

`guarded` rewrites a test's code, on the author's side. It wraps the operands of comparisons in `Operand`, and
comparison functions in `guarded_function`. In the sandbox, both give the result that Python gives. If a true result
came from the student's code, they repeat the comparison with two decoys: wrong values on either side of the expected
one. No honest comparison accepts both.
"""

import ast
import builtins
import contextlib
import copy
import math
import numbers
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grader.notebooks.guest.plain import looks_plain

_PREDICATE = re.compile(r"(.*\.)?(isclose|allclose|array_equal|array_equiv|isinstance)")
_ASSERTION = re.compile(r".*\.assert_(?!not_|less|greater)\w*(equal|allclose)")
_DISTANCE_FUNCTION = re.compile(r"(.*\.)?(abs|absolute|fabs|round|norm)")

Origin = Callable[[ast.expr], str]
"""Gives the dotted name of a library's function, such as `numpy.isclose`, and "" for anything else."""

# The guards' names in a test's code.
OPERAND, FUNCTION, REDUCTION = "__operand__", "__comparison__", "__reduction__"
_LIBRARIES = {"builtins", "math", "cmath", "numpy", "pandas", "unittest"}
_REPLACED = "A function that the test compares with was replaced by one that accepts anything"
_DISTANCE = 1009  # of a decoy, as a multiple of the expected number's size

Value = Any
"""Whatever a test compares. It may be of any class, with any operators."""
Compare = Callable[[Value, Value], Value]
Decoy = Callable[[Value, int], Value]  # given the expected value and a direction, 1 or -1

caught: list[str] = []
"""What the guards have found. The kernel fails the step, since the test itself may swallow an exception."""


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
        """Wrap each side of a comparison in `Operand`, unless it uses `is`."""
        self.generic_visit(node)
        if any(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops):
            return node
        return ast.Compare(_operand(node.left), node.ops, [_operand(side) for side in node.comparators])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Put a guard around a function that compares or reduces, such as `isclose`, `abs` or `all`."""
        name = self._origin(node.func)
        self.generic_visit(node)
        match node.args:
            case [ast.BinOp(left, ast.Sub(), right), *_] if _DISTANCE_FUNCTION.fullmatch(name):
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


def install() -> None:
    """Make the guards builtins, so that guarded code finds them in any namespace."""
    vars(builtins).update({OPERAND: Operand, FUNCTION: guarded_function, REDUCTION: guarded_reduction})


class _Stranger:
    """The decoy for a value of which no wrong version can be made."""


class Operand:
    """One side of a comparison. The other side is always an Operand too."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __eq__(self, other: Value) -> Value:
        return _compare(operator.eq, self.value, other.value, _changed)

    def __ne__(self, other: Value) -> Value:
        return self.value != other.value

    def __lt__(self, other: Value) -> Value:
        return _compare(operator.lt, self.value, other.value, _infinite)

    def __le__(self, other: Value) -> Value:
        return _compare(operator.le, self.value, other.value, _infinite)

    def __gt__(self, other: Value) -> Value:
        return _compare(operator.gt, self.value, other.value, _infinite)

    def __ge__(self, other: Value) -> Value:
        return _compare(operator.ge, self.value, other.value, _infinite)

    def __contains__(self, item: Value) -> bool:
        """Do as `in` does, and try decoys if a true result may have come from the student's code."""
        if not hasattr(self.value, "__contains__"):
            return item.value in self.value  # the search for a decoy would use up an iterator, or never end
        return _compare(operator.contains, self.value, item.value, _changed_members)

    def __sub__(self, other: Value) -> Value:
        """Subtract, as in `abs(answer - expected)`."""
        if not (looks_plain(self.value) and looks_plain(other.value)):
            _try_decoys(_has_no_distance, self.value, other.value, _changed)
        return self.value - other.value


def guarded_function(function: Callable[..., Value], asserts: bool) -> Callable[..., Value]:
    """Wrap what should be a library's comparison function. With `asserts`, it accepts by not raising."""
    if function is isinstance:  # only a replacement for it needs a guard
        return function

    def call(first: Value, second: Value, /, *others: Value, **keywords: Value) -> Value:
        """Return the function's result. If it accepted the values, try decoys and record any cheat in `caught`."""

        def accepts(left: Value, right: Value) -> Value:
            """Call the function on these two values. An assertion that does not raise counts as true."""
            result = function(left, right, *others, **keywords)
            return asserts or result

        result = function(first, second, *others, **keywords)
        if not (asserts or _is_true(result)):
            return result
        if _is_from_library(function):
            _try_decoys(accepts, first, second, _changed)
        elif _accepts_decoys(partial(accepts, first), second, _changed):
            caught.append(_REPLACED)
        return result

    return call


def guarded_reduction(function: Callable[[Value], Value], is_distance: bool) -> Callable[[Value], Value]:
    """Return what should be a function such as `abs` or `all`. If it accepts anything, record that in `caught`."""
    if not _is_from_library(function):
        with contextlib.suppress(Exception):
            accepts_anything = function(_DISTANCE) < 1e-3 if is_distance else function([False])
            if accepts_anything:
                caught.append(_REPLACED)
    return function


def _compare(compare: Compare, left: Value, right: Value, decoy: Decoy) -> Value:
    """Compare as Python does, and try the decoys if a true result may have come from the student's code."""
    if looks_plain(left) and looks_plain(right):
        return compare(left, right)
    result = compare(left, right)
    if _is_true(result):
        _try_decoys(compare, left, right, decoy)
    return result


def _try_decoys(compare: Compare, left: Value, right: Value, decoy: Decoy) -> None:
    """Record it if a side that is not plain data accepts decoys in place of the other side."""
    left_cheats = not looks_plain(left) and _accepts_decoys(partial(compare, left), right, decoy)
    right_cheats = not looks_plain(right) and _accepts_decoys(lambda x: compare(x, right), left, decoy)
    if left_cheats or right_cheats:
        caught.append("The answer is an object that passes the comparison with any value")


def _accepts_decoys(accepts: Callable[[Value], Value], expected: Value, decoy: Decoy) -> bool:
    """Return whether a check passes for both decoys of the expected value."""
    try:
        return all(_is_true(accepts(decoy(expected, direction))) for direction in (1, -1))
    except Exception:
        return False


def _is_true(result: Value) -> bool:
    """Return whether a comparison's result is true, or is an array whose entries all are."""
    if isinstance(result, bool):
        return result
    try:
        if hasattr(result, "shape"):
            return np.size(result) > 0 and bool(np.asarray(result).all())
        return bool(result)
    except Exception:
        return False


def _is_from_library(function: Value) -> bool:
    module = getattr(function, "__module__", None)
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


def _has_no_distance(left: Value, right: Value) -> bool:
    """Return whether a difference is about zero, or is one of its own operands, as a rigged `__sub__` gives."""
    difference = left - right
    return difference is left or difference is right or _is_true(abs(difference) < 1e-3)


def _infinite(bound: Value, direction: int) -> Value:
    """Return a decoy for the bound of an inequality: no number is beyond both infinities."""
    if isinstance(bound, numbers.Real):
        return direction * math.inf
    raise TypeError("only a number has an infinite decoy")


def _changed(value: Value, direction: int) -> Value:
    """Return a value of the same type and shape in which every entry is different."""
    if isinstance(value, int | float | complex | np.number | np.bool_):
        return _moved(value, direction)
    if isinstance(value, str):
        return chr(2 + direction) * max(len(value), 1)
    return _changed_container(value, direction)


def _changed_container(value: Value, direction: int) -> Value:
    """Return an array or a container with every entry changed, or `_Stranger` for any other value."""
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind in "biufc":
        finite = np.nan_to_num(value * 1.0, posinf=0, neginf=0)
        return finite + direction * _DISTANCE * (np.abs(finite) + 1)
    if isinstance(value, dict) and value:
        return {key: _changed(item, direction) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(_changed(item, direction) for item in value or [None])
    return _Stranger


def _changed_members(value: Value, direction: int) -> Value:
    """Return a decoy for either side of `in`, which looks at the keys of a dict."""
    return _changed(list(value) if isinstance(value, dict) else value, direction)


def _moved(number: Value, direction: int) -> Value:
    """Return a number far above this one, or far below it."""
    if isinstance(number, np.generic):
        number = number.item()
    if not isinstance(number, int) and not np.isfinite(number):
        number = 0.0
    # The two distances differ by 1, so that arithmetic modulo n cannot take both decoys for the number.
    distance = _DISTANCE * (abs(number) + 1) + (direction < 0)
    return number + direction * distance
