"""Adapts numpy's arrays of anything other than numbers: text, dates and objects."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.core.values.base import Adapter, CannotCross, Convert, is_shape


@dataclass(frozen=True, eq=False)
class OtherArray(Adapter):
    """An array as a flat list of its items, with its shape and its dtype."""

    adapts = ("numpy.ndarray",)
    items: list[Any]
    shape: tuple[int, ...]
    dtype: str

    @classmethod
    def of(cls, value: Any, convert: Convert) -> "OtherArray":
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

    def bare(self) -> Any:
        return self._objects().tolist()

    def describe(self) -> str:
        return f"an array of shape {self.shape}"
