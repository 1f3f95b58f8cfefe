"""Adapts pandas's sequences of values (a column, an Index, a Categorical) and its own scalars."""

import contextlib
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.core.values.base import Adapter, Convert, Keep, Show, is_array
from grader.core.values.times import NANOSECONDS, Time, find_zone, is_zone, zone_name

if TYPE_CHECKING:
    from pandas import Index, Series

_TIMES = r"(?P<kind>[Mm])8\[(?P<unit>s|ms|us|ns)]"
_NULLABLE = r"U?Int(8|16|32|64)|Float(32|64)|boolean|string"
_FREQUENCY = r"[\w-]{1,40}"
_NAT = np.iinfo(np.int64).min
EXACT_TYPES = {
    str,
    int,
    bool,
    type(None),
}  # entries of these types need no rounding, and hide no missing value
Positions = list[int] | np.ndarray


@dataclass(frozen=True)
class PandasScalar(Adapter):
    """A missing value, an interval or a period."""

    adapts = ("pandas.NAType", "pandas.NaTType", "pandas.Interval", "pandas.Period")
    kept_from = Keep.VALUES
    kind: str
    parts: tuple[Any, ...] = ()

    @classmethod
    def of(cls, value: Any, convert: Convert) -> "PandasScalar":
        if hasattr(value, "closed"):
            return cls("Interval", (convert(value.left), convert(value.right), value.closed))
        if hasattr(value, "ordinal"):
            return cls("Period", (str(value), value.freqstr))
        return cls(type(value).__name__.removesuffix("Type"))

    def is_sound(self) -> bool:
        size = {"NA": 0, "NaT": 0, "Period": 2, "Interval": 3}[self.kind]
        return type(self.parts) is tuple and len(self.parts) == size and type(hash(self.parts)) is int

    def live(self) -> object:
        found = getattr(import_module("pandas"), self.kind)
        return found(*self.parts) if self.parts else found

    def describe(self) -> str:
        return {"Interval": "an interval", "Period": "a period"}.get(self.kind, "a missing value")

    def preview(self, show: Show) -> str:
        if self.parts:
            return f"{self.kind}({', '.join(map(show, self.parts))})"
        return self.kind


@dataclass(frozen=True, eq=False)
class Column(Adapter):
    """One sequence of values. A `Table` holds the fields of its columns, and makes them live itself."""

    adapts = ("pandas.Index", "pandas.ExtensionArray")
    values: Any  # an array of numbers, of times as integers or of categories' codes; or a list
    dtype: str
    detail: Any = None  # a time zone; or the categories' fields, and whether they are ordered
    name: object = None
    is_index: bool = False
    freq: str | None = None  # of an index of dates or durations

    @classmethod
    def of(cls, value: "Series | Index", convert: Convert) -> "Column":
        pandas, dtype = import_module("pandas"), value.dtype
        if isinstance(value, pandas.Index):
            return cls._of_index(value, convert)
        if isinstance(dtype, pandas.CategoricalDtype):
            detail = cls.of(dtype.categories, convert).fields(), bool(dtype.ordered)
            return cls(convert(pandas.Categorical(value).codes), "category", detail)
        if isinstance(dtype, pandas.DatetimeTZDtype):
            zone = zone_name(dtype.tz, dtype.tz.utcoffset(None))
            return replace(cls.of(pandas.Series(value).dt.tz_convert(None), convert), detail=zone)
        if isinstance(dtype, np.dtype) and dtype.kind in "Mm":
            return cls(convert(np.asarray(value).view(np.int64)), dtype.str[1:])
        if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
            return cls(convert(np.asarray(value)), "numbers")
        if re.fullmatch(f"{_NULLABLE}|object", str(dtype)):
            name = str(dtype)
        else:
            name = "inferred"
        return cls([convert(item) for item in value.tolist()], name)

    @classmethod
    def _of_index(cls, index: "Index", convert: Convert) -> "Column":
        """Make the adapter for a pandas Index, with its name and frequency. A default index has the dtype "range"."""
        pandas = import_module("pandas")
        column = cls.of(pandas.Series(index.to_flat_index(), copy=False), convert)
        if isinstance(index, pandas.RangeIndex) and index.equals(pandas.RangeIndex(len(index))):
            column = replace(column, dtype="range")
        return replace(column, name=convert(index.name), is_index=True, freq=_frequency(index))

    def fields(self) -> tuple[Any, ...]:
        """Return the arguments that make this column again. The last two are needed only for a frequency."""
        fields = self.values, self.dtype, self.detail, self.name
        if self.freq:
            return (*fields, self.is_index, self.freq)
        return fields

    def is_sound(self) -> bool:
        if type(self.is_index) is not bool or not (self.freq is None or re.fullmatch(_FREQUENCY, self.freq)):
            return False
        if self.dtype == "category":
            return self._has_sound_categories()
        if re.fullmatch(_TIMES, self.dtype):
            return is_array(self.values, "i", 1) and is_zone(self.detail)
        if self.dtype in ("numbers", "range"):
            return is_array(self.values, "biufc", 1)
        return type(self.values) is list and bool(re.fullmatch(f"{_NULLABLE}|object|inferred", self.dtype))

    def _has_sound_categories(self) -> bool:
        """Return whether a categorical column's categories are valid, and each code is -1 or names one of them."""
        categories, codes = Column(*self.detail[0]), self.values
        if len(self.detail) != 2 or categories.dtype == "category" or not categories.is_sound():
            return False
        if not is_array(codes, "i", 1):
            return False
        is_in_range = (codes >= -1) & (codes < len(categories))  # -1 stands for a missing value
        return bool(is_in_range.all())

    def __len__(self) -> int:
        return len(self.values)

    def live(self) -> object:
        if self.is_index:
            return self.as_index()
        return self.as_series().array

    def as_series(self) -> "Series":
        """Return the values as a pandas Series."""
        pandas = import_module("pandas")
        if self.dtype == "category":
            categories = Column(*self.detail[0]).as_index()
            return pandas.Series(
                pandas.Categorical.from_codes(self.values.copy(), categories, self.detail[1])
            )
        if re.fullmatch(_TIMES, self.dtype):
            times = pandas.Series(self.values.astype(self.dtype))
            if self.detail:
                return times.dt.tz_localize("UTC").dt.tz_convert(find_zone(self.detail))
            return times
        if type(self.values) is np.ndarray:
            return pandas.Series(self.values.copy())
        objects = pandas.Series(np.fromiter(self.values, object, len(self)), dtype=object)
        if self.dtype == "inferred":
            return objects.infer_objects()
        return objects.astype(self.dtype)

    def as_index(self) -> "Index":
        """Return the values as a pandas Index."""
        pandas = import_module("pandas")
        if self.dtype == "range":
            return pandas.RangeIndex(len(self), name=self.name)
        series = self.as_series()
        index = pandas.Index(series, dtype=series.dtype, name=self.name, tupleize_cols=False)
        if self.freq:
            # A frequency with its own holidays cannot be made from its name.
            with contextlib.suppress(ValueError):
                index.freq = self.freq
        return index

    def take(self, positions: Positions) -> "Column":
        """Return a column of the values at these positions."""
        positions = np.asarray(positions, int)
        values: np.ndarray | list[object]
        if type(self.values) is np.ndarray:
            values = self.values[positions]
        else:
            values = [self.values[position] for position in positions.tolist()]
        dtype = "numbers" if self.dtype == "range" else self.dtype
        return replace(self, values=values, dtype=dtype, freq=None)

    def has_integers_like(self, other: "Column") -> bool:
        """Return whether both columns hold integers that mean the same, as times in one unit do."""
        if not (is_array(self.values, "i") and is_array(other.values, "i")) or self.dtype == "category":
            return False
        return (self.dtype, self.detail is None) == (other.dtype, other.detail is None)

    def rows_that_may_differ(self, other: "Column") -> list[int]:
        """Return the positions at which an equally long column does not plainly hold the same value."""
        if self.has_integers_like(other):
            return np.flatnonzero(self.values != other.values).tolist()
        return [
            row
            for row, (own, theirs) in enumerate(zip(self.items, other.items))
            if not (type(own) is type(theirs) and type(own) in EXACT_TYPES and own == theirs)
        ]

    @cached_property
    def items(self) -> list[Any]:
        """The values as a list, with None for each missing value."""
        if self.dtype == "category":
            categories = [*Column(*self.detail[0]).items, None]
            return [categories[code] for code in self.values.tolist()]
        if times := re.fullmatch(_TIMES, self.dtype):
            kind = "datetime" if times["kind"] == "M" else "duration"
            scale = NANOSECONDS[times["unit"]]
            return [None if n == _NAT else Time(kind, n * scale, self.detail) for n in self.values.tolist()]
        if type(self.values) is np.ndarray:
            return _with_none_for_missing(self.values.tolist())
        return _with_none_for_missing(self.values)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The values as an array, with NaN for each missing value; or None if some of them are not numbers."""
        if self.dtype in ("numbers", "range"):
            return np.asarray(self.values)
        if re.fullmatch(_TIMES, self.dtype) and (self.values != _NAT).any():  # making their items is slow
            return None
        if not all(item is None or type(item) in (bool, int, float) for item in self.items):
            return None
        numbers = np.array([math.nan if item is None else item for item in self.items])
        if numbers.dtype.kind in "biuf":
            return numbers
        return None

    def bare(self) -> object:
        if self.numbers is None:
            return self.items
        return self.numbers

    def describe(self) -> str:
        if self.is_index:
            return f"an index of {len(self)}"
        return f"an array of {len(self)}"


def _frequency(index: "Index") -> str | None:
    """Return the name of the frequency of an index of dates or durations, if it has one."""
    if index.dtype.kind not in "Mm":
        return None
    name = getattr(index, "freqstr", None)
    if name and re.fullmatch(_FREQUENCY, name):
        return name
    return None


def _with_none_for_missing(items: list[object]) -> list[object]:
    if set(map(type, items)) <= EXACT_TYPES:
        return items
    return [None if _is_missing(item) else item for item in items]


def _is_missing(item: object) -> bool:
    if type(item) is PandasScalar:
        return not item.parts
    return (type(item) is float and math.isnan(item)) or (type(item) is Time and item.nanoseconds is None)
