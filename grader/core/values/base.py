"""What every adapter has in common."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np

Convert = Callable[[Any], Any]
Show = Callable[[Any], str]
Near = Callable[[np.ndarray, np.ndarray], np.ndarray]


class WireError(ValueError):
    """Bytes that are no message, or a value that is not plain data."""


class CannotCross(WireError):
    """Its text names the value and the mend, as in "an open file: send what it holds"."""


class Mismatch(Exception):
    """Two values differ before any of their entries is compared."""

    def __init__(self, failure_kind: str, message: str = "") -> None:
        """`message` goes on from the value's name. Without one, the two values are shown."""
        self.failure_kind, self.message = failure_kind, message


class Keep(IntEnum):
    """How much of a result's type is sent."""

    VALUES = 0
    LABELS = 1
    TYPES = 2


class Cells(NamedTuple):
    """Two equally long runs of entries, in which a missing one equals a missing one."""

    got: Any
    expected: Any
    where: Callable[[int], str]  # goes on from the value's name


@dataclass(frozen=True, eq=False)
class Adapter:
    """A library's value as plain data: its fields are all that is sent. Only `of` and `live` use the library."""

    adapts: ClassVar[tuple[str, ...]] = ()  # classes, as "package.Class"
    kept_from: ClassVar[Keep] = Keep.TYPES
    is_plain: ClassVar[bool] = False  # whether even the judge gets the live value

    @classmethod
    def of(cls, value: Any, convert: Convert) -> Any:
        """`convert` is for what the value holds."""
        raise NotImplementedError

    @classmethod
    def stripped(cls, value: Any) -> Any:
        """Where its type is not kept: something that can be read as numbers or as a container."""
        return value

    def is_sound(self) -> bool:
        """Student code can send any fields. Once this holds, only `live` may raise."""
        raise NotImplementedError

    def live(self) -> Any:
        """The library's own value. What the fields hold has been made live already."""
        raise NotImplementedError

    def bare(self) -> Any:
        """Its entries alone, as numbers, arrays and lists, if it has such a form."""
        return self

    def like(self, expected: Any) -> Any:
        """What it counts as where `expected`, of no adapter's kind, is due."""
        return self.bare()

    def against(self, got: Any, show: Show) -> Iterable[Cells]:
        """The entries to compare, where this is the expected value. Raises Mismatch."""
        if (entries := self.bare()) is not self:
            return [Cells([got], [entries], lambda _: "")]
        if not (type(got) is type(self) and got == self):
            raise Mismatch("close")
        return []

    def aligned(self, got: Any, near: Near | None = None) -> Any:
        """`got`, laid out as this is. With `near`, which compares numbers, its rows may be reordered."""
        return got

    def rounding(self) -> float:
        """The machine epsilon of its entries, if tolerances should follow it."""
        return 0.0

    def describe(self) -> str:
        """Its kind, as in "a table"."""
        raise NotImplementedError

    def preview(self, show: Show) -> str:
        return show(self.bare())


def is_array(value: Any, kinds: str, ndim: int | None = None) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in kinds and ndim in (None, value.ndim)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
