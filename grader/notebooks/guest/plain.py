"""Tells which values are plain data, and copies them for the judge.

A value is plain if a copy of it compares as the value itself does. An object of the student's own class is
not plain, since its comparisons are the student's code.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import adapter_for
from grader.core.values.base import Keep
from grader.sandbox.guest.values import TooLarge, name_only, to_data

MAX_ITEMS = 250_000  # a container with more is compared inside the sandbox only
_MAX_INTEGER_BITS = 13_000  # the wire format turns a larger integer into a float
_SCALARS = {type(None), bool, int, float, complex, str, bytes, range}
_COLLECTIONS = {list, tuple, set, frozenset, deque}
_MAPPINGS = {dict, Counter, OrderedDict, defaultdict}
_LIBRARIES = {"datetime", "fractions", "decimal", "pandas", "torch"}


def looks_plain(value: object) -> bool:
    """Return whether the first hundred parts of a value are plain. This is quick for a value of any size."""
    return type(value) in _SCALARS or all(islice(_plainness(value), 100))


def copy_for_judge(value: object, max_bytes: int) -> bytes | None:
    """Return a plain value in the wire format, with its types. Return None if no exact copy can be made."""
    parts = list(islice(_plainness(value), MAX_ITEMS + 1))
    if len(parts) > MAX_ITEMS or not all(parts):
        return None
    if isinstance(value, np.number | np.bool_):
        value = np.asarray(value)  # so that the judge can restore the numpy scalar
    left_behind = []

    def leave_behind(part: object) -> object:
        left_behind.append(part)
        return name_only(part)

    try:
        data = to_data(value, max_bytes, leave_behind, compact=False, keep=Keep.TYPES, refuse=leave_behind)
    except TooLarge:
        return None
    if left_behind or type(data) is wire.Opaque:
        return None
    encoded = wire.encode(data)
    return encoded if len(encoded) <= max_bytes else None


def _plainness(value: object) -> Iterable[bool]:
    """Yield, for the value and for each part of it, whether that is of a plain type."""
    pending = deque([iter([value])])
    is_nested = False
    while pending:
        for part in pending.popleft():
            if type(part) in _SCALARS:
                yield _is_plain_scalar(part, is_nested)
            elif (inner := _parts_of(part, is_nested)) is None:
                yield False
            else:
                yield True
                pending.append(iter(inner))
        is_nested = True


def _is_plain_scalar(value: object, is_nested: bool) -> bool:
    """Return whether a scalar can be copied exactly: no huge integer, and no NaN inside a container."""
    if type(value) is int:
        return value.bit_length() <= _MAX_INTEGER_BITS
    # A container finds its own NaN by identity, which a copy loses.
    return not is_nested or bool(value == value)


def _parts_of(value: Any, is_nested: bool) -> Iterable[object] | None:
    """Return the Python objects that a container of a plain type holds. Return None for any other object."""
    kind = type(value)
    if kind in _COLLECTIONS or _is_named_tuple(kind):
        return value
    if kind in _MAPPINGS:
        return chain.from_iterable(value.items())
    if kind is np.ndarray:
        return value.flat if value.dtype == object else ()
    return _parts_of_library_value(value, is_nested)


def _parts_of_library_value(value: Any, is_nested: bool) -> Iterable[object] | None:
    """Do as `_parts_of` does, for a numpy scalar or a value of a library such as pandas."""
    library = str(type(value).__module__).partition(".")[0]
    if library == "numpy" and isinstance(value, np.generic):
        return () if _is_plain_scalar(value, is_nested) else None
    if library not in _LIBRARIES or not adapter_for(type(value)):
        return None
    if library == "pandas" and np.any(getattr(value, "dtypes", None) == np.dtype(object)):
        return value.to_numpy().flat
    return ()


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields") and kind.__eq__ is tuple.__eq__
