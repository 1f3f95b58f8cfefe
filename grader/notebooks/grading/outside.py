"""Makes a test's comparisons in the judge, on copies of the values that the sandbox sent."""

import math
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import live
from grader.notebooks.grading.steps import Step
from grader.notebooks.guest import nose

_MAX_ENTRIES = 1 << 24  # that the values of one comparison may broadcast to
_TESTS_OF_EQUALITY = {
    f"assert_{kind}equal" for kind in ("", "list_", "tuple_", "dict_", "set_", "multi_line_")
}
NUMPY_NAMES = "import numpy as np\nfrom numpy import array, nan, inf, float32, float64, int32, int64, uint8"
"""The imports with which the text of a numpy value can be evaluated."""


def decode_copy(copy: object, max_bytes: int) -> object:
    """Return the value of a `Copy`, or an Opaque if it holds none. Student code may have forged it."""
    if type(copy) is not dict:
        return wire.Opaque("an object")
    data = copy.get("data")
    if type(data) is bytes and wire.decoded_size(data) <= 2 * max_bytes:
        try:
            return wire.decode(data)
        except wire.WireError:
            pass
    kind = copy.get("type")
    is_name = type(kind) is str and kind.isidentifier() and len(kind) <= 60
    return wire.Opaque(f"a {kind}" if is_name else "an object")


def compare_outside(condition: str, step: Step, values: list[object], expected: object) -> bool | None:
    """Evaluate a condition of the values _0, _1 and so on. Return None if the judge cannot decide it.

    An exception is passed on: with exact copies, the same comparison raises it in an honest sandbox too.
    """
    if not condition or any(type(value) is wire.Opaque for value in values):
        return None
    operands = [_revived(value) for value in values]
    if _broadcast_size([*operands, expected]) > _MAX_ENTRIES:
        return None
    names = _imported(step.imports) | {f"_{index}": value for index, value in enumerate(operands)}
    with np.errstate(all="ignore"):
        return bool(eval(_compiled(condition), names))


def evaluate(constant: str, imports: str) -> object:
    """Return the value of a constant that the author wrote."""
    return eval(_compiled(constant), dict(_imported(imports)))


def is_same_value(got: Any, expected: Any) -> bool:
    """Return whether two values differ only in how they are written, as `2.0`, `np.int64(2)` and `2` do."""
    got, expected = _without_numpy_scalar(got), _without_numpy_scalar(expected)
    if {type(got), type(expected)} <= {int, float}:
        return bool(got == expected)
    if type(got) is not type(expected):
        return False
    if isinstance(got, np.ndarray):
        return np.array_equal(got, expected)
    if isinstance(got, dict):
        return got.keys() == expected.keys() and all(is_same_value(got[key], expected[key]) for key in got)
    if isinstance(got, list | tuple):
        return len(got) == len(expected) and all(map(is_same_value, got, expected))
    return bool(got == expected)


def _without_numpy_scalar(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value.item()
    return value


def _revived(value: object) -> object:
    if type(value) is np.ndarray:
        return value[()]  # a numpy scalar travels as an array with no axes
    return live(value)


class _Assertions:
    """Stands for `nose.tools` and for a `unittest.TestCase` in the judge."""

    def __getattr__(self, name: str) -> object:
        if name == "tools":
            return self
        usual = nose.usual_name(name)
        # unittest describes unequal values with difflib, which a student could make take hours.
        return _assert_equal if usual in _TESTS_OF_EQUALITY else nose.tools()[usual]


def _assert_equal(first: object, second: object, *message: object, **keywords: object) -> None:
    if not first == second:
        raise AssertionError


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<condition>", "eval", dont_inherit=True)


@lru_cache(maxsize=64)
def _imported(imports: str) -> dict[str, object]:
    names: dict[str, object] = {"_nose": _Assertions()}
    exec(imports, names)
    return names


def _broadcast_size(values: list[object]) -> int:
    shapes = []
    for value in values:
        try:
            shapes.append(np.shape(value) if isinstance(value, list | tuple) else getattr(value, "shape", ()))
        except ValueError:  # a ragged list
            continue
    try:
        return math.prod(np.broadcast_shapes(*shapes))
    except ValueError:
        return 0
