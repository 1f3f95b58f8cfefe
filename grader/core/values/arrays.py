"""Adapts scipy's sparse matrices, and numpy's arrays of anything other than numbers: text, dates and objects."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.core.values.base import (
    Adapter,
    CannotCross,
    Cells,
    Convert,
    Keep,
    Mismatch,
    Show,
    is_array,
    is_shape,
)

if TYPE_CHECKING:
    from scipy.sparse import sparray


@dataclass(frozen=True, eq=False)
class OtherArray(Adapter):
    """An array as a flat list of its items, with its shape and its dtype."""

    adapts = ("numpy.ndarray",)
    items: list[Any]
    shape: tuple[int, ...]
    dtype: str

    @classmethod
    def of(cls, value: np.ndarray, convert: Convert) -> "OtherArray":
        if value.dtype.names:
            raise CannotCross("a structured array: use a DataFrame, or a dict of arrays")
        if value.dtype.kind not in "USOMmT":
            raise CannotCross(f"an array of {value.dtype}: convert it with .astype(float)")
        if value.dtype.kind in "Mm":  # tolist() would turn some times into plain integers
            items, dtype = list(value.ravel()), value.dtype.str[1:]
        else:
            items, dtype = value.ravel().tolist(), value.dtype.kind
        return cls([convert(item) for item in items], value.shape, dtype)

    def is_sound(self) -> bool:
        if (
            not is_shape(self.shape)
            or type(self.items) is not list
            or math.prod(self.shape) != len(self.items)
        ):
            return False
        # A shape such as (10**9, 0) has no items, but would become a huge list of empty lists.
        is_small = math.prod(size or 1 for size in self.shape) <= max(len(self.items), 1024)
        return is_small and bool(re.fullmatch(r"[USOT]|[Mm]8(\[\w+])?", self.dtype))

    def _objects(self) -> np.ndarray:
        return np.fromiter(self.items, object, len(self.items)).reshape(self.shape)

    def live(self) -> np.ndarray:
        return self._objects().astype(self.dtype)

    def bare(self) -> object:
        return self._objects().tolist()

    def describe(self) -> str:
        return f"an array of shape {self.shape}"


_DENSE_UP_TO = 1 << 20  # entries
_SHOWN = 6  # entries


@dataclass(frozen=True, eq=False)
class Sparse(Adapter):
    """A sparse matrix. It equals any matrix with the same entries, whether that is dense or sparse in any format."""

    adapts = ("scipy._spbase", "scipy.spmatrix")
    kept_from = Keep.VALUES
    shape: tuple[int, ...]
    positions: np.ndarray  # of the entries in the flattened matrix, in rising order
    entries: np.ndarray
    kind: str = "coo_array"

    @classmethod
    def of(cls, value: "sparray", convert: Convert) -> "Sparse":
        coo = value.tocoo(copy=True)
        coo.sum_duplicates()
        at = np.ravel_multi_index(getattr(coo, "coords", None) or (coo.row, coo.col), coo.shape)
        order = np.argsort(at)
        if import_module("scipy.sparse").isspmatrix(value):
            family = "matrix"
        else:
            family = "array"
        kind = f"{value.format}_{family}"
        return cls(tuple(map(int, coo.shape)), convert(at[order]), convert(coo.data[order]), kind)

    def is_sound(self) -> bool:
        if not (
            _is_addressable(self.shape)
            and is_array(self.positions, "i", 1)
            and is_array(self.entries, "biufc", 1)
        ):
            return False
        inside = (self.positions >= 0) & (self.positions < math.prod(self.shape))
        has_valid_positions = inside.all() and (np.diff(self.positions) > 0).all()
        is_known_kind = re.fullmatch("(bsr|coo|csc|csr|dia|dok|lil)_(array|matrix)", self.kind)
        return bool(has_valid_positions and is_known_kind and len(self.positions) == len(self.entries))

    def live(self) -> "sparray":
        form, family = self.kind.split("_")
        make = getattr(import_module("scipy.sparse"), f"coo_{family}")
        coordinates = np.unravel_index(self.positions, self.shape)
        return make((self.entries.copy(), coordinates), self.shape).asformat(form)

    def _dense(self) -> np.ndarray:
        dense = np.zeros(self.shape, self.entries.dtype)
        dense.flat[self.positions] = self.entries
        return dense

    def bare(self) -> object:
        if math.prod(self.shape) <= _DENSE_UP_TO:
            return self._dense()
        return self

    def like(self, expected: object) -> object:
        if getattr(expected, "shape", None) == self.shape:
            return self._dense()
        return self.bare()

    def against(self, got: object, show: Show) -> Iterable[Cells]:
        if is_array(got, "biufc"):
            got = Sparse(got.shape, np.flatnonzero(got), got.flat[np.flatnonzero(got)])
        if type(got) is not Sparse:
            raise Mismatch("type")
        if got.shape != self.shape:
            raise Mismatch("shape")
        either = np.union1d(got.positions, self.positions)

        def where(index: int) -> str:
            return f"[{', '.join(map(str, np.unravel_index(either[index], self.shape)))}]"

        return [Cells(got._at(either), self._at(either), where, size=math.prod(self.shape))]

    def _at(self, positions: np.ndarray) -> np.ndarray:
        """Return the entries at these positions, which must include all of this matrix's own."""
        entries = np.zeros(len(positions), self.entries.dtype)
        entries[np.searchsorted(positions, self.positions)] = self.entries
        return entries

    def describe(self) -> str:
        return f"a sparse matrix of shape {self.shape}"

    def preview(self, show: Show) -> str:
        pieces = [f"sparse, shape {self.shape}"]
        for position, entry in zip(self.positions[:_SHOWN], self.entries[:_SHOWN].tolist()):
            pieces.append(f"{tuple(map(int, np.unravel_index(position, self.shape)))}: {show(entry)}")
        if len(self.positions) > _SHOWN:
            pieces.append("...")
        return ", ".join(pieces)


def _is_addressable(shape: object) -> bool:
    """Return whether this is a shape whose entries can be numbered in 64 bits."""
    if not is_shape(shape) or not shape:
        return False
    # An empty matrix is always made dense, and even then its other sides take memory as lists.
    limit = _DENSE_UP_TO if 0 in shape else 1 << 62
    return math.prod(size or 1 for size in shape) < limit
