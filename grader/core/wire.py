"""Turns plain data into bytes and back. Decoding runs nothing, so the judge may read what a student's process wrote.

A message is the length of a JSON tree, the tree, and a blob that holds its arrays. In the tree an object
is a dict with text keys, and every JSON array is a tagged value such as ["tuple", [1, 2]]. A library's value goes
as the fields of its adapter, in `grader.core.values`.
"""

import json
import math
import struct
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from grader.core.values import ADAPTERS, Adapter, adapter_for, field_values, refusal
from grader.core.values.base import CannotCross, WireError

MAX_DEPTH = 32
ALIGNMENT = 16
TREE_WEIGHT = 16  # a byte of JSON can take about this much memory once parsed
LENGTH = struct.Struct("<I")
DTYPES = {
    name: np.dtype(f"<{name}")
    for name in ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
}
_DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_SCALARS = frozenset({type(None), bool, int, float, str})
_ADAPTER_TAGS = {adapter: tag for tag, adapter in ADAPTERS.items()}
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = json.JSONDecoder().raw_decode


@dataclass(frozen=True)
class Opaque:
    """Stands for a value that could not be sent."""

    description: str


@dataclass(frozen=True)
class Code:
    """Self-contained source that defines `name`. It stays text until someone who trusts it loads it."""

    source: str
    name: str


@dataclass(frozen=True)
class Seed:
    """Becomes a fresh random generator where the call is made."""

    number: int


@dataclass(frozen=True)
class Handle:
    """Refers to an object that stays in the sandbox."""

    number: int


_RECORDS: dict[str, tuple[type, list[type]]] = {
    "opaque": (Opaque, [str]),
    "code": (Code, [str, str]),
    "seed": (Seed, [int]),
    "handle": (Handle, [int]),
}
_RECORD_TAGS = {record: tag for tag, (record, _) in _RECORDS.items()}


Pieces = list[bytes | memoryview]
Blob = Pieces  # the arrays of a message, each followed by its padding
Fields = list[Any]  # the JSON values that follow a tag, not yet checked


def encode(value: object) -> bytes:
    """Return the message that holds a value. Raise WireError if the value is not plain data."""
    return b"".join(encode_in_pieces(value))


def encode_in_pieces(value: object) -> Pieces:
    """Return a message as its tree and then views of its arrays, so that it can be sent without a copy."""
    blob: Blob = []
    tree = _to_json(_pack(value, blob, 0)).encode()
    return [LENGTH.pack(len(tree)) + tree + bytes(-(LENGTH.size + len(tree)) % ALIGNMENT), *blob]


def decode(message: Any, revived: list[Any] | None = None) -> Any:
    """Return the value in a message. Its arrays are views of the buffer. Raise WireError if it is invalid.

    With `revived`, tables, tensors and the like come as their libraries' own values, and are listed there.
    """
    try:
        view = memoryview(message)
        end = LENGTH.size + LENGTH.unpack_from(view)[0]
        tree = _from_json(str(view[LENGTH.size : end], "ascii"))[0]
        return _unpack(tree, _Reader(view[end + -end % ALIGNMENT :], revived), 0)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError, struct.error) as error:
        raise WireError(f"not a message: {error}") from None


def decoded_size(*pieces: bytes | memoryview) -> int:
    """Return about how many bytes a message takes once it is decoded."""
    tree = LENGTH.unpack_from(pieces[0])[0] if len(pieces[0]) >= LENGTH.size else 0
    return sum(map(len, pieces)) + TREE_WEIGHT * tree


def to_tree(value: object) -> Any:
    """Return a value as JSON data alone, with its arrays written out, for files that people read."""
    return _pack(value, None, 0)


def from_tree(tree: object) -> Any:
    """Return the value of which `to_tree` made this tree."""
    return _unpack(tree, None, 0)


class _Reader:
    """Hands out each byte of a blob once, so that a small message cannot decode to a large value."""

    def __init__(self, view: memoryview, revived: list[object] | None) -> None:
        self.view, self.revived = view, revived
        self.position = 0

    def take(self, count: int, dtype: np.dtype) -> np.ndarray:
        """Return the next `count` entries of the blob as an array, and move past them and their padding."""
        if count < 0:
            raise WireError("bad length")
        piece = np.frombuffer(self.view, dtype, count, self.position)
        self.position += piece.nbytes + -piece.nbytes % ALIGNMENT
        return piece


def _pack(value: Any, blob: Blob | None, depth: int) -> object:
    """Return the JSON tree of a value. Its arrays go into `blob`, or into the tree if there is none."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if depth > MAX_DEPTH:
        raise WireError("nested too deeply")
    if kind in _ADAPTER_TAGS:
        return [_ADAPTER_TAGS[kind], *_pack_each(field_values(value), blob, depth)]
    if isinstance(value, np.ndarray) and value.dtype in _DTYPE_NAMES:
        return ["array", _DTYPE_NAMES[value.dtype], list(value.shape), _store(value.ravel(), blob)]
    if adapter := adapter_for(kind):
        return _pack(adapter.of(value, lambda inner: inner), blob, depth)
    if isinstance(value, dict):
        return _pack_dict(value, blob, depth)
    if isinstance(value, list | tuple | set):
        return _pack_container(value, blob, depth)
    return _pack_single(value, blob, depth)


def _pack_each(items: Iterable[object], blob: Blob | None, depth: int) -> list[object]:
    # Most items are scalars, and testing for that here saves a call for each.
    return [item if type(item) in _SCALARS else _pack(item, blob, depth + 1) for item in items]


def _pack_dict(value: dict[object, object], blob: Blob | None, depth: int) -> object:
    """Return a dict's tree: a JSON object if all its keys are text, or else tagged lists of keys and of values."""
    if all(type(key) is str for key in value):
        return dict(zip(value, _pack_each(value.values(), blob, depth)))
    return ["dict", _pack_each(value, blob, depth), _pack_each(value.values(), blob, depth)]


def _pack_container(value: Collection[object], blob: Blob | None, depth: int) -> list[object]:
    """Return the tree of a set, a tuple or a list. A long list of 1-D arrays of one dtype goes as one array."""
    if isinstance(value, set):
        return ["set", _pack_each(sorted(value, key=repr), blob, depth)]
    if isinstance(value, tuple):
        return ["tuple", _pack_each(value, blob, depth)]
    # Many short arrays, such as the sentences of a corpus, travel much faster as one.
    if type(value) is list and len(value) > 8 and all(_is_row_like(row, value[0]) for row in value):
        return ["rows", [len(row) for row in value], _pack(np.concatenate(value), blob, depth + 1)]
    return ["list", _pack_each(value, blob, depth)]


def _pack_single(value: Any, blob: Blob | None, depth: int) -> object:
    """Return the tree of bytes, a complex number, one of this module's records or a numpy scalar."""
    kind = type(value)
    if kind is bytes and blob is None:
        return ["bytes", len(value), value.decode("latin-1")]
    if kind is bytes:
        return ["bytes", len(value), _store(np.frombuffer(value, np.uint8), blob)]
    if kind is complex:
        return ["complex", value.real, value.imag]
    if kind in _RECORD_TAGS:
        return [_RECORD_TAGS[kind], *vars(value).values()]
    if isinstance(value, np.generic) and not isinstance(value.item(), np.generic):
        return _pack(value.item(), blob, depth + 1)
    raise CannotCross(refusal(value) or f"a {kind.__name__}, which is not plain data")


def _is_row_like(row: Any, first: Any) -> bool:
    return (
        type(row) is np.ndarray and row.ndim == 1 and row.dtype == first.dtype and row.dtype in _DTYPE_NAMES
    )


def _unpack(tree: Any, blob: _Reader | None, depth: int) -> Any:
    """Return the value of a JSON tree. The tree may be hostile, so every size in it is checked."""
    if type(tree) in _SCALARS:
        return tree
    if depth > MAX_DEPTH:
        raise WireError("nested too deeply")
    if type(tree) is dict:
        return dict(zip(tree, _unpack_each(tree.values(), blob, depth)))
    tag, *fields = tree
    if tag in _UNPACKERS:
        return _UNPACKERS[tag](fields, blob, depth)
    if tag in ADAPTERS:
        return _adapted(ADAPTERS[tag](*_unpack_each(fields, blob, depth)), blob)
    record, types = _RECORDS[tag]
    if list(map(type, fields)) != types:
        raise WireError(f"bad {tag}")
    return record(*fields)


def _unpack_each(trees: Iterable[object], blob: _Reader | None, depth: int) -> list[Any]:
    return [tree if type(tree) in _SCALARS else _unpack(tree, blob, depth + 1) for tree in trees]


def _unpack_array(fields: Fields, blob: _Reader | None, depth: int) -> np.ndarray:
    """Return the array that a dtype, a shape and the data describe. Raise WireError if the shape is invalid."""
    dtype, shape, data = DTYPES[fields[0]], fields[1], fields[2]
    if len(shape) > MAX_DEPTH or not _are_sizes(shape):
        raise WireError("bad shape")
    if 0 in shape and math.prod(size or 1 for size in shape) > 1 << 20:
        raise WireError("an empty array with a vast axis")
    if blob is None:
        return np.array(data, dtype).reshape(shape)
    return blob.take(math.prod(shape), dtype).reshape(shape)


def _unpack_rows(fields: Fields, blob: _Reader | None, depth: int) -> list[np.ndarray]:
    """Return the list of 1-D arrays that was packed as their lengths and one joined array."""
    lengths, joined = fields[0], _unpack(fields[1], blob, depth + 1)
    if type(joined) is not np.ndarray or not _are_sizes(lengths):
        raise WireError("bad rows")
    return [joined[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]


def _unpack_dict(fields: Fields, blob: _Reader | None, depth: int) -> dict[object, object]:
    keys, values = (_unpack_each(part, blob, depth) for part in fields)
    return dict(zip(_hashable(keys), values, strict=True))


def _unpack_bytes(fields: Fields, blob: _Reader | None, depth: int) -> bytes:
    if blob is None:
        return bytes(fields[1].encode("latin-1"))
    return blob.take(fields[0], DTYPES["u1"]).tobytes()


_UNPACKERS: dict[str, Callable[[Fields, _Reader | None, int], object]] = {
    "list": lambda fields, blob, depth: _unpack_each(fields[0], blob, depth),
    "tuple": lambda fields, blob, depth: tuple(_unpack_each(fields[0], blob, depth)),
    "set": lambda fields, blob, depth: set(_hashable(_unpack_each(fields[0], blob, depth))),
    "complex": lambda fields, blob, depth: complex(*fields),
    "array": _unpack_array,
    "rows": _unpack_rows,
    "dict": _unpack_dict,
    "bytes": _unpack_bytes,
}


def _are_sizes(numbers: Iterable[object]) -> bool:
    return all(type(number) is int and number >= 0 for number in numbers)


def _adapted(value: Adapter, blob: _Reader | None) -> object:
    """Check an adapter that came in a message, and return it, or its library's own value if that is wanted."""
    if not value.is_sound():
        raise WireError(f"bad {_ADAPTER_TAGS[type(value)]}")
    if not value.is_plain and (blob is None or blob.revived is None):
        return value
    made = value.live()
    if blob and blob.revived is not None:
        blob.revived.append(made)
    return made


def _store(flat: np.ndarray, blob: Blob | None) -> list[object] | None:
    """Add the entries of an array to the blob. If there is no blob, return them for the tree."""
    if blob is None:
        return flat.tolist()
    blob += [flat.view(np.uint8).data, bytes(-flat.nbytes % ALIGNMENT)]
    return None


def _hashable(keys: list[object]) -> list[object]:
    """Return the keys of a dict or a set. Raise WireError if they were chosen to make hashing slow."""
    # Thousands of keys with one hash would cost the judge quadratic time.
    if len(keys) > 256 and max(Counter(map(hash, keys)).values()) > 256:
        raise WireError("colliding keys")
    return keys
