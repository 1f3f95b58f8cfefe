"""Turns whatever a function returns into plain data, keeping its values and shape, and its type if asked."""

import dataclasses
import numbers
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MappingView
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.core.values import Adapter, adapter_for, refusal
from grader.core.values.base import CannotCross, Keep
from grader.core.wire import DTYPES, Opaque, WireError, encode

MAX_DEPTH = 20
NOT_IMPLEMENTED = Opaque("NotImplemented")  # as a comparison returns for what it cannot compare
_LONG_LIST = 64  # from this many entries, a list of numbers travels as an array
_EXACT_BITS = 13_000  # Python writes no integer of more than 4,300 digits
_AS_THEY_ARE = frozenset({type(None), bool, float})
_SENT_DTYPES = frozenset(DTYPES.values())


class TooLarge(Exception):
    """Its text names the value."""


def name_only(value: Any) -> Any:
    return Opaque(refusal(value) or f"a {type(value).__name__[:60]}")


def to_data(
    value: Any,
    max_bytes: int,
    other: Callable[[Any], Any] = name_only,
    compact: bool = True,
    keep: int = Keep.VALUES,
    refuse: Callable[[str], Any] = Opaque,
) -> Any:
    """Raises TooLarge past `max_bytes` bytes. `other` stands in for what is not data, and `refuse` for
    what an adapter cannot send.

    Unless `compact`, lists stay lists, and an iterator or a record is left to `other`, which may keep it alive.
    """

    def spend(size: int) -> None:
        nonlocal max_bytes
        max_bytes -= size
        if max_bytes < 0:
            raise TooLarge

    def array(value: np.ndarray, depth: int) -> Any:
        spend(value.nbytes)
        if value.dtype in _SENT_DTYPES:
            return value
        if value.dtype.kind in "iufc":
            return value.astype(complex if value.dtype.kind == "c" else float)
        if value.dtype.kind in "Mm":  # `tolist` would make integers of nanoseconds
            return convert(list(value) if value.ndim else value[()], depth + 1)
        return convert(value.tolist(), depth + 1)

    def convert(value: Any, depth: int) -> Any:
        spend(8)
        kind = type(value)
        if kind in _AS_THEY_ARE:
            return value
        if value is NotImplemented:
            return NOT_IMPLEMENTED
        if kind is np.ndarray and (value.dtype in _SENT_DTYPES or keep < Keep.TYPES):
            return array(value, depth)
        if depth > MAX_DEPTH:
            raise RecursionError
        if (adapter := adapter_for(kind)) and not _holds_numbers(value):
            try:
                if keep >= adapter.kept_from:
                    return adapter.of(value, lambda inner: convert(inner, depth + 1))
                value = adapter.stripped(value)
                kind = type(value)
            except CannotCross as error:
                return refuse(str(error))
        elif isinstance(value, Adapter | Opaque):
            return value
        if isinstance(value, np.generic):
            if value.dtype.kind == "f":  # single precision stays visible to the judge
                return np.asarray(value) if value.itemsize < 8 else float(value)
            return value.item() if value.dtype.kind in "biu" else convert(value.item(), depth + 1)
        if isinstance(value, int):
            return int(value) if value.bit_length() <= (63 if compact else _EXACT_BITS) else _as_float(value)
        if isinstance(value, str | bytes):
            spend(len(value))
            return bytes(value) if isinstance(value, bytes) else str.__str__(value)[:]
        if isinstance(value, Mapping):
            return {key(k, depth): convert(v, depth + 1) for k, v in value.items()}
        if isinstance(value, set | frozenset):
            return {key(item, depth) for item in value}
        if isinstance(value, list | tuple | range | deque | MappingView):
            if compact and (packed := _numeric(value, max_bytes)) is not None:
                return array(packed, depth)
            items = [convert(item, depth + 1) for item in value]  # type: ignore[union-attr]
            return tuple(items) if isinstance(value, tuple) else items
        if isinstance(value, np.ma.MaskedArray):
            return array(
                np.ma.filled(value.astype(float), np.nan) if np.ma.is_masked(value) else value.data, depth
            )
        if isinstance(value, numbers.Number):
            return complex(value) if isinstance(value, complex) else _as_float(value)
        if hasattr(kind, "__array__") or kind.__module__ == "array":
            return array(np.asarray(value), depth)
        if compact and isinstance(value, Iterator) and not refusal(value):
            items = [convert(item, depth + 1) for item in value]
            packed = _numeric(items, max_bytes)
            return items if packed is None else packed
        if compact and dataclasses.is_dataclass(kind):
            return convert({part.name: getattr(value, part.name) for part in dataclasses.fields(kind)}, depth)
        return convert(vars(value), depth) if compact and isinstance(value, SimpleNamespace) else other(value)

    def key(value: Any, depth: int) -> Any:
        if isinstance(value, tuple):
            return tuple(key(item, depth + 1) for item in value)
        made = convert(value, depth + 1)
        if isinstance(made, np.ndarray) and made.ndim == 0:
            return made.item()
        if isinstance(value, frozenset) and isinstance(made, set):
            return frozenset(made)
        return name_only(value) if isinstance(made, set | list | dict | np.ndarray) else made

    try:
        return convert(value, 0)
    except RecursionError:
        return Opaque("a value that contains itself or is nested too deeply")
    except TooLarge:
        shape = getattr(value, "shape", None)
        kind = "an array" if isinstance(value, np.ndarray) else f"a {type(value).__name__[:30]}"
        raise TooLarge(f"{kind} of shape {tuple(shape)}" if isinstance(shape, tuple) else "a value") from None


def is_unchanged(now: Any, then: Any) -> bool:
    """Of an argument. That a tensor now asks for a gradient, or has one, changes none of its values."""
    try:
        if adapter_for(type(now)) and type(now) is type(then):
            now, then = (to_data(value, sys.maxsize, keep=Keep.LABELS) for value in (now, then))
        return encode(now) == encode(then)
    except WireError:
        return False


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufc"


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return float("inf") if value > 0 else float("-inf")


def _numeric(items: Any, max_bytes: int) -> np.ndarray | None:
    if isinstance(items, MappingView) or (isinstance(items, tuple) and len(items) < _LONG_LIST):
        return None
    entries, first = 1, items
    for _ in range(MAX_DEPTH):
        if not isinstance(first, list | tuple | range) or not first:
            break
        entries, first = entries * len(first), first[0]
    if not isinstance(first, int | float | np.generic | np.ndarray):
        return None
    entries *= np.size(first)
    if entries > max_bytes:
        raise TooLarge
    if entries < _LONG_LIST:
        return None
    try:
        packed = np.array(items)
    except (ValueError, TypeError, OverflowError, RuntimeError):  # the last is torch's
        return None
    return packed if packed.dtype.kind in "biufc" else None
