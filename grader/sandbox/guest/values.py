"""Turns whatever a function returns into plain data, keeping its values and shape, and its type if asked."""

import dataclasses
import numbers
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, MappingView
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
_SENT_AS_THEY_ARE = frozenset({type(None), bool, float})
_SENT_DTYPES = frozenset(DTYPES.values())


class TooLarge(Exception):
    """A value is past the size limit. The text describes the value."""


def name_only(value: object) -> Opaque:
    """Return a description in place of a value that is not data."""
    return Opaque(refusal(value) or f"a {type(value).__name__[:60]}")


def to_data(
    value: object,
    max_bytes: int,
    other: Callable[[Any], object] = name_only,
    compact: bool = True,
    keep: int = Keep.VALUES,
    refuse: Callable[[str], object] = Opaque,
) -> Any:
    """Return the value as data that the wire format carries. Raise TooLarge past `max_bytes` bytes.

    `other` gives what stands for a value that is not data, and `refuse` for one that its adapter cannot send.
    Unless `compact`, lists stay lists, and an iterator or a record is left to `other`, which may keep it alive.
    """
    try:
        return _Converter(max_bytes, other, compact, keep, refuse).convert(value, 0)
    except RecursionError:
        return Opaque("a value that contains itself or is nested too deeply")
    except TooLarge:
        shape = getattr(value, "shape", None)
        if not isinstance(shape, tuple):
            raise TooLarge("a value") from None
        if isinstance(value, np.ndarray):
            kind = "an array"
        else:
            kind = f"a {type(value).__name__[:30]}"
        raise TooLarge(f"{kind} of shape {tuple(shape)}") from None


@dataclasses.dataclass
class _Converter:
    """Converts one value. Its fields are the arguments of `to_data`."""

    bytes_left: int
    other: Callable[[object], object]
    compact: bool
    keep: int
    refuse: Callable[[str], object]

    def convert(self, value: Any, depth: int) -> object:
        """Return a value as plain data, and count its size against the limit."""
        self._spend(8)
        kind = type(value)
        if kind in _SENT_AS_THEY_ARE:
            return value
        if kind is np.ndarray and (value.dtype in _SENT_DTYPES or self.keep < Keep.TYPES):
            return self._array(value, depth)
        if depth > MAX_DEPTH:
            raise RecursionError
        if (adapter := adapter_for(kind)) and not _holds_numbers(value):
            return self._adapted(adapter, value, depth)
        if isinstance(value, Adapter | Opaque):
            return value
        return self._without_adapter(value, depth)

    def _spend(self, size: int) -> None:
        """Count `size` bytes against the limit, and raise TooLarge once it is passed."""
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise TooLarge

    def _adapted(self, adapter: type[Adapter], value: object, depth: int) -> object:
        """Convert a library's value: as its adapter if types of that kind are kept, or else as its bare values."""
        try:
            if self.keep >= adapter.kept_from:
                return adapter.of(value, lambda inner: self.convert(inner, depth + 1))
            value = adapter.stripped(value)
        except CannotCross as error:
            return self.refuse(str(error))
        return self._without_adapter(value, depth)

    def _without_adapter(self, value: object, depth: int) -> object:
        """Convert a scalar or a container that has no adapter."""
        if isinstance(value, np.generic):
            return self._numpy_scalar(value, depth)
        if isinstance(value, int):
            return self._integer(value)
        if isinstance(value, str | bytes):
            return self._text(value)
        if isinstance(value, Mapping):
            return {self._key(key, depth): self.convert(item, depth + 1) for key, item in value.items()}
        if isinstance(value, set | frozenset):
            return {self._key(item, depth) for item in value}
        if isinstance(value, list | tuple | range | deque | MappingView):
            return self._sequence(value, depth)
        return self._uncommon(value, depth)

    def _uncommon(self, value: object, depth: int) -> object:
        """Convert a value of a rarer type, such as a masked array, another kind of number or an iterator."""
        if value is NotImplemented:
            return NOT_IMPLEMENTED
        if isinstance(value, np.ma.MaskedArray):
            return self._array(_unmasked(value), depth)
        if isinstance(value, complex):
            return complex(value)
        if isinstance(value, numbers.Number):
            return _as_float(value)
        if hasattr(type(value), "__array__") or type(value).__module__ == "array":
            return self._array(np.asarray(value), depth)
        if not self.compact:
            return self.other(value)
        return self._iterator_or_record(value, depth)

    def _iterator_or_record(self, value: object, depth: int) -> object:
        """Use up an iterator to make a list or an array, and make a dataclass a dict. `other` gets the rest."""
        if isinstance(value, Iterator) and not refusal(value):
            items = [self.convert(item, depth + 1) for item in value]
            packed = _as_numeric_array(items, self.bytes_left)
            return items if packed is None else packed
        if (fields := record_as_dict(value)) is not value:
            return self.convert(fields, depth)
        return self.other(value)

    def _array(self, value: np.ndarray, depth: int) -> object:
        """Return an array in a dtype that can be sent, or as lists if it holds dates, strings or objects."""
        self._spend(value.nbytes)
        if value.dtype in _SENT_DTYPES:
            return value
        if value.dtype.kind in "iuf":
            return value.astype(float)
        if value.dtype.kind == "c":
            return value.astype(complex)
        if value.dtype.kind in "Mm":  # `tolist` would make integers of nanoseconds
            if not value.ndim:
                return self.convert(value[()], depth + 1)
            return self.convert(list(value), depth + 1)
        return self.convert(value.tolist(), depth + 1)

    def _numpy_scalar(self, value: np.generic, depth: int) -> object:
        """Return a numpy scalar as Python's own. A float below double precision becomes a 0-D array of its dtype."""
        if value.dtype.kind == "f":  # single precision stays visible to the judge
            if value.itemsize < 8:
                return np.asarray(value)
            return float(value)
        if value.dtype.kind in "biu":
            return value.item()
        return self.convert(value.item(), depth + 1)

    def _integer(self, value: int) -> object:
        if value.bit_length() <= _EXACT_BITS:
            self._spend(value.bit_length() // 64 * 20)  # its digits, where they are many
            return int(value)
        return _as_float(value)

    def _text(self, value: str | bytes) -> object:
        """Return a plain copy, so that nothing of a student's subclass is sent."""
        self._spend(len(value))
        if isinstance(value, bytes):
            return bytes(value)
        return str.__str__(value)[:]

    def _sequence(self, value: Any, depth: int) -> object:
        """Convert a sequence item by item. If `compact`, a long, regular one of numbers becomes an array."""
        if self.compact and (packed := _as_numeric_array(value, self.bytes_left)) is not None:
            return self._array(packed, depth)
        items = [self.convert(item, depth + 1) for item in value]
        if isinstance(value, tuple):
            return tuple(items)
        return items

    def _key(self, value: object, depth: int) -> object:
        """Convert a dict's key or a set's member, which must stay hashable."""
        if isinstance(value, tuple):
            return tuple(self._key(item, depth + 1) for item in value)
        converted = self.convert(value, depth + 1)
        if isinstance(converted, np.ndarray) and converted.ndim == 0:
            return converted.item()
        if isinstance(value, frozenset) and isinstance(converted, set):
            return frozenset(converted)
        if isinstance(converted, set | list | dict | np.ndarray):
            return name_only(value)
        return converted


def record_as_dict(value: object) -> object:
    """Return the fields of a dataclass or a namespace as a dict, and any other value as it is."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return vars(value)
    return value


def is_unchanged(now: object, then: object) -> bool:
    """Tell whether an argument has the same values as before. A tensor's gradient is none of its values."""
    try:
        if adapter_for(type(now)) and type(now) is type(then):
            now, then = (to_data(value, sys.maxsize, keep=Keep.LABELS) for value in (now, then))
        return encode(now) == encode(then)
    except WireError:
        return False


def _holds_numbers(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufc"


def _unmasked(value: np.ma.MaskedArray) -> np.ndarray:
    """Return a masked array as a plain one, with NaN for each masked entry."""
    if np.ma.is_masked(value):
        return np.ma.filled(value.astype(float), np.nan)
    return value.data


def _as_float(value: Any) -> float:
    """Return a number as a float, or as an infinity of its sign if it is too large for one."""
    try:
        return float(value)
    except OverflowError:
        return float("inf") if value > 0 else float("-inf")


def _as_numeric_array(items: Collection[object], max_bytes: int) -> np.ndarray | None:
    """Return a long, regular list of numbers as an array, and None for any other."""
    if isinstance(items, MappingView) or (isinstance(items, tuple) and len(items) < _LONG_LIST):
        return None
    entries = _estimated_entries(items)
    if entries > max_bytes:
        raise TooLarge
    if entries < _LONG_LIST:
        return None
    try:
        packed = np.array(items)
    except (ValueError, TypeError, OverflowError, RuntimeError):  # the last is torch's
        return None
    if packed.dtype.kind == "f" and _has_vast_integer(items, packed):
        return None
    if packed.dtype.kind in "biufc":
        return packed
    return None


def _has_vast_integer(items: Collection[object], packed: np.ndarray) -> bool:
    """Return whether numpy made floats of a list because it holds an integer past 63 bits, which that rounds."""
    is_vast = np.abs(packed) >= 2.0**63
    return bool(is_vast.any()) and int in map(type, np.array(items, object)[is_vast])


def _estimated_entries(items: object) -> int:
    """Count the numbers in nested lists, as if each row were like the first. Return 0 if they hold no numbers."""
    entries, first = 1, items
    for _ in range(MAX_DEPTH):
        if not isinstance(first, list | tuple | range) or not first:
            break
        entries, first = entries * len(first), first[0]
    if not isinstance(first, int | float | np.generic | np.ndarray):
        return 0
    return entries * np.size(first)
