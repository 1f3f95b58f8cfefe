"""Defines what all adapters share. An adapter holds a library's value, such as a table, as plain data."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, TypeGuard

import numpy as np

Convert = Callable[[object], Any]  # turns a value into plain data
Show = Callable[[object], str]  # writes a value for a message
Near = Callable[[np.ndarray, np.ndarray], np.ndarray]  # says which entries are within the tolerance


class WireError(ValueError):
    """Raised for bytes that are not a valid message, or for a value that is not plain data."""


class CannotCross(WireError):
    """Raised for a value that cannot be sent. Its text names the value and the fix: "an open file: use ..."."""


@dataclass(eq=False)
class Mismatch(Exception):
    """Raised when two values differ before any of their entries is compared."""

    failure_kind: str
    message: str = (
        ""  # continues a sentence that starts with the value's name; without it, both values are shown
    )
    summary: str = ""  # a sentence that quotes no value, for a hidden case


class Keep(IntEnum):
    """How much of a result's type is sent: only its values, its labels too, or its exact type."""

    VALUES = 0
    LABELS = 1
    TYPES = 2


class Cells(NamedTuple):
    """Two equally long runs of entries to compare. A missing entry equals a missing entry."""

    got: Any
    expected: Any
    where: Callable[[int], str]  # the words that follow the value's name to say where an entry is
    column: object = None  # the label of the table's column that they come from
    size: int | None = None  # how many entries they stand for, if equal ones were left out


@dataclass(frozen=True, eq=False)
class Adapter:
    """A library's value as plain data. Only its fields are sent, and only `of` and `live` use the library."""

    adapts: ClassVar[tuple[str, ...]] = ()  # classes, as "package.Class"
    kept_from: ClassVar[Keep] = Keep.TYPES  # the lowest level at which a result keeps this form
    is_plain: ClassVar[bool] = False  # whether even the judge gets the live value

    @classmethod
    def of(cls, value: Any, convert: Convert) -> Any:
        """Make the adapter for a library's value. `convert` is applied to the values inside it."""
        raise NotImplementedError

    @classmethod
    def stripped(cls, value: Any) -> Any:
        """Return the value as numbers or as a container, for a result whose type is not kept."""
        return value

    def is_sound(self) -> bool:
        """Return whether the fields are valid, since student code can send any. If so, only `live` may raise."""
        raise NotImplementedError

    def live(self) -> Any:
        """Return the library's own value. The values inside the fields have been made live already."""
        raise NotImplementedError

    def bare(self) -> Any:
        """Return only the entries, as numbers, arrays and lists; or the adapter itself if it has no such form."""
        return self

    def like(self, expected: object) -> object:
        """Return what this value counts as when it is compared with `expected`, which is plain data."""
        return self.bare()

    def against(self, got: object, show: Show) -> Iterable[Cells]:
        """Return the entries of `got` and of this expected value that must be compared, or raise Mismatch."""
        entries = self.bare()
        if entries is not self:
            return [Cells([got], [entries], lambda _: "")]
        if not (type(got) is type(self) and got == self):
            raise Mismatch("close")
        return []

    def aligned(self, got: object, near: Near | None = None) -> Any:
        """Return `got`, laid out like this value. If `near` is given, the rows of `got` may be reordered too."""
        return got

    def rounding(self) -> float:
        """Return the machine epsilon of the entries if the default tolerance should follow it, or else 0."""
        return 0.0

    def describe(self) -> str:
        """Say what kind of value this is, as in "a table"."""
        raise NotImplementedError

    def preview(self, show: Show) -> str:
        """Write the value, or its beginning, for a message."""
        return show(self.bare())


def is_array(value: object, kinds: str, ndim: int | None = None) -> TypeGuard[np.ndarray]:
    """Return whether the value is an array with one of these dtype kinds and, if given, that many axes."""
    return type(value) is np.ndarray and value.dtype.kind in kinds and ndim in (None, value.ndim)


def is_shape(value: object) -> TypeGuard[tuple[int, ...]]:
    """Return whether the value is a tuple of at most 8 sizes."""
    return type(value) is tuple and len(value) <= 8 and all(type(size) is int and size >= 0 for size in value)


def missing_and_extra(thing: str, labels: Iterable[Hashable], wanted: Iterable[Hashable], show: Show) -> str:
    """Say which rows, columns, keys or members are missing and which are extra. Return "" if there are none."""
    given, right = Counter(list(labels)), Counter(list(wanted))
    missing, extra = list((right - given).elements()), list((given - right).elements())
    faults = []
    if missing:
        faults.append(f"lacks the {thing} {show(missing[0])} ({len(missing)} missing)")
    if extra and extra[0] in right:
        faults.append(f"has the {thing} {show(extra[0])} too many times ({len(extra)} extra)")
    elif extra:
        faults.append(f"should not have the {thing} {show(extra[0])} ({len(extra)} extra)")
    return " and ".join(faults)
