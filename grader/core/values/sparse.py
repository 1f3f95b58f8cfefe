"""scipy's sparse matrices and arrays."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from grader.core.values.base import Adapter, Cells, Convert, Keep, Mismatch, Show, is_array

_DENSE_UP_TO = 1 << 20  # entries


@dataclass(frozen=True, eq=False)
class Sparse(Adapter):
    """Equal to any matrix with the same entries, sparse in any format or dense."""

    adapts = ("scipy._spbase", "scipy.spmatrix")
    kept_from = Keep.VALUES
    shape: tuple[int, ...]
    positions: np.ndarray  # in the flattened matrix, rising
    entries: np.ndarray
    kind: str = "coo_array"

    @classmethod
    def of(cls, value: Any, convert: Convert) -> "Sparse":
        coo = value.tocoo(copy=True)
        coo.sum_duplicates()
        at = np.ravel_multi_index(getattr(coo, "coords", None) or (coo.row, coo.col), coo.shape)
        order = np.argsort(at)
        kind = f"{value.format}_{'matrix' if import_module('scipy.sparse').isspmatrix(value) else 'array'}"
        return cls(tuple(map(int, coo.shape)), convert(at[order]), convert(coo.data[order]), kind)

    def is_sound(self) -> bool:
        return (
            type(self.shape) is tuple
            and 1 <= len(self.shape) <= 8
            and all(type(size) is int and size >= 0 for size in self.shape)
            and math.prod(size or 1 for size in self.shape) < 1 << (20 if 0 in self.shape else 62)
            and is_array(self.positions, "i", 1)
            and is_array(self.entries, "biufc", 1)
            and len(self.positions) == len(self.entries)
            and bool(((self.positions >= 0) & (self.positions < math.prod(self.shape))).all())
            and bool((np.diff(self.positions) > 0).all())
            and bool(re.fullmatch("(bsr|coo|csc|csr|dia|dok|lil)_(array|matrix)", self.kind))
        )

    def live(self) -> Any:
        form, family = self.kind.split("_")
        make = getattr(import_module("scipy.sparse"), f"coo_{family}")
        return make((self.entries.copy(), np.unravel_index(self.positions, self.shape)), self.shape).asformat(
            form
        )

    def _dense(self) -> np.ndarray:
        dense = np.zeros(self.shape, self.entries.dtype)
        dense.flat[self.positions] = self.entries
        return dense

    def bare(self) -> Any:
        return self._dense() if math.prod(self.shape) <= _DENSE_UP_TO else self

    def like(self, expected: Any) -> Any:
        return self._dense() if getattr(expected, "shape", None) == self.shape else self.bare()

    def against(self, got: Any, show: Show) -> Iterable[Cells]:
        if is_array(got, "biufc"):
            got = Sparse(got.shape, np.flatnonzero(got), got.flat[np.flatnonzero(got)])
        if type(got) is not Sparse or got.shape != self.shape:
            raise Mismatch("shape" if type(got) is Sparse else "type")
        either = np.union1d(got.positions, self.positions)

        def where(index: int) -> str:
            return f"[{', '.join(map(str, np.unravel_index(either[index], self.shape)))}]"

        return [Cells(got._at(either), self._at(either), where, size=math.prod(self.shape))]

    def _at(self, positions: np.ndarray) -> np.ndarray:
        entries = np.zeros(len(positions), self.entries.dtype)
        entries[np.searchsorted(positions, self.positions)] = self.entries
        return entries

    def describe(self) -> str:
        return f"a sparse matrix of shape {self.shape}"

    def preview(self, show: Show) -> str:
        places = (tuple(map(int, np.unravel_index(at, self.shape))) for at in self.positions[:6])
        first = "".join(f", {at}: {show(entry)}" for at, entry in zip(places, self.entries[:6].tolist()))
        return f"sparse, shape {self.shape}{first}{', ...' if len(self.positions) > 6 else ''}"
