"""Adapts dates, times of day and durations, whether they come from Python, numpy or pandas."""

import datetime as dt
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from grader.core.values.base import Adapter, Cells, Convert, Keep, Mismatch, Show

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
_UNITS = {"W": 604_800 * 10**9, "D": 86_400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, **NANOSECONDS}
_KINDS = {"date": "a date", "datetime": "a date and time", "time": "a time of day", "duration": "a duration"}
_LIBRARIES = ("datetime", "numpy", "pandas")
_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)


@dataclass(frozen=True, eq=False)
class Time(Adapter):
    """A moment or a duration. Equal ones are equal whichever library made them. A date equals its midnight."""

    adapts = (
        *("datetime.date", "datetime.time", "datetime.timedelta"),
        *("numpy.datetime64", "numpy.timedelta64"),
    )
    kept_from = Keep.VALUES
    kind: str
    nanoseconds: int | None  # from 1970 or from midnight, in UTC if there is a zone; None for NaT
    zone: str | None = None
    library: str = "datetime"
    unit: str = "us"

    @classmethod
    def of(cls, value: Any, convert: Convert) -> "Time":
        if isinstance(value, np.datetime64 | np.timedelta64):
            return cls._of_numpy(value, None, "numpy")
        if getattr(value, "tzinfo", None):
            zone = zone_name(value.tzinfo, value.utcoffset())
        else:
            zone = None
        if hasattr(value, "asm8"):
            return cls._of_numpy(value.asm8, zone, "pandas")
        if isinstance(value, dt.timedelta):
            kind, since = "duration", value
        elif isinstance(value, dt.time):
            kind, since = "time", dt.datetime.combine(_EPOCH, value, None) - _EPOCH
        elif isinstance(value, dt.datetime):
            in_utc = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or dt.timedelta())
            kind, since = "datetime", in_utc
        else:
            kind, since = "date", value - _EPOCH.date()
        return cls(kind, since // _MICROSECOND * 1000, zone)

    @classmethod
    def _of_numpy(cls, value: np.datetime64 | np.timedelta64, zone: str | None, library: str) -> "Time":
        """Make the adapter for a datetime64 or a timedelta64. `library` names the library that the value came from."""
        unit = np.datetime_data(value.dtype)[0]
        if unit in ("Y", "M"):  # years and months have no fixed length
            unit = "D"
        elif unit not in _UNITS:
            unit = "ns"
        count = int(value.astype(f"{value.dtype.kind}8[{unit}]").astype(np.int64))
        kind = "datetime" if value.dtype.kind == "M" else "duration"
        return cls(kind, None if np.isnat(value) else count * _UNITS[unit], zone, library, unit)

    def is_sound(self) -> bool:
        if self.nanoseconds is not None and not (
            type(self.nanoseconds) is int and abs(self.nanoseconds) < 1e33
        ):
            return False
        is_known = self.kind in _KINDS and self.unit in _UNITS and self.library in _LIBRARIES
        return is_known and is_zone(self.zone)

    def live(self) -> object:
        if self.library == "datetime":
            return self._in_python()
        count: str | int = "NaT" if self.nanoseconds is None else self.nanoseconds // _UNITS[self.unit]
        dtype = "timedelta64" if self.kind == "duration" else "datetime64"
        value = np.array(count, f"{dtype}[{self.unit}]")[()]
        if self.library == "numpy":
            return value
        pandas = import_module("pandas")
        if self.kind == "duration":
            return pandas.Timedelta(value)
        moment = pandas.Timestamp(value)
        if self.zone:
            return moment.tz_localize("UTC").tz_convert(find_zone(self.zone))
        return moment

    def _in_python(self) -> dt.date | dt.time | dt.timedelta:
        """Return the value as the standard library's date, datetime, time or timedelta, to the microsecond."""
        since = dt.timedelta(microseconds=(self.nanoseconds or 0) // 1000)
        if self.kind == "duration":
            return since
        moment = _EPOCH + since
        zone = find_zone(self.zone) if self.zone else None
        if self.kind == "datetime":
            if zone:
                return moment.replace(tzinfo=dt.timezone.utc).astimezone(zone)
            return moment
        if self.kind == "date":
            return moment.date()
        return moment.time().replace(tzinfo=zone)

    @property
    def _family(self) -> tuple[str, bool]:
        """What two times must share to be compared: their kind, and whether they have a time zone."""
        kind = "datetime" if self.kind == "date" else self.kind
        return kind, self.zone is not None

    def __eq__(self, other: object) -> bool:
        return type(other) is Time and (other._family, other.nanoseconds) == (self._family, self.nanoseconds)

    def __hash__(self) -> int:
        return hash(self.nanoseconds)

    def against(self, got: object, show: Show) -> Iterable[Cells]:
        if type(got) is not Time or got._family != self._family:
            raise Mismatch("type")
        if got.nanoseconds is None or self.nanoseconds is None:
            is_same = got == self
        else:  # libraries round to different units, of which a microsecond is the coarsest in use
            is_same = abs(got.nanoseconds - self.nanoseconds) <= 1000
        if not is_same:
            raise Mismatch("close")
        return []

    def describe(self) -> str:
        if self.zone:
            return f"{_KINDS[self.kind]} with a time zone"
        return _KINDS[self.kind]

    def preview(self, show: Show) -> str:
        try:
            if self.nanoseconds is None:
                return "NaT"
            return str(self._in_python()).removesuffix(" 00:00:00")
        except (OverflowError, ValueError, LookupError, OSError):
            return f"{self.describe()} that is out of range"


def zone_name(zone: object, offset: dt.timedelta | None) -> str:
    """Return a time zone's name in the tz database, or else its offset in seconds."""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    seconds = int(offset.total_seconds()) if offset else 0
    return name or str(seconds)


def is_zone(name: str | None) -> bool:
    """Return whether this is None or has the form of a result of `zone_name`, so that it is safe to look up."""
    return name is None or bool(
        re.fullmatch(r"-?\d{1,5}|[A-Z][\w+-]{0,30}(/[\w+-]{1,30}){0,2}", name, re.ASCII)
    )


def find_zone(name: str) -> dt.tzinfo:
    """Return the time zone for a result of `zone_name`."""
    if name[0].isalpha():
        return ZoneInfo(name)
    return dt.timezone(dt.timedelta(seconds=int(name)))
