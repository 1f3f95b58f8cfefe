"""Reads numbers and times as people type them. What is ambiguous raises a ValueError that says how to fix it."""

import re
import unicodedata
from datetime import datetime
from functools import lru_cache

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)\b")
_AS_ISO = "Write it like 2026-02-03 23:59"


def parse_number(text: str) -> float:
    """Return the number in a text. A comma is a decimal mark too, since no score needs its thousands grouped."""
    bare = unicodedata.normalize("NFKC", text).strip().replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(bare):
        raise ValueError(f"{text!r} is not a number")
    return float(bare.replace(",", "."))


@lru_cache(maxsize=1024)  # A class has few different scores.
def format_number(value: float | None) -> str:
    """Return a number with at most two decimal places, or an empty text for None."""
    return "" if value is None else f"{round(value, 2) + 0:.2f}".rstrip("0").rstrip(".")


def parse_time(text: str) -> datetime:
    """Return the time that a text gives, with a zone only if it names one. A date alone means the end of that day."""
    from dateutil import parser

    bare = " ".join(text.split())
    bare = re.sub(r"(?:UTC|GMT) ?(?=[+-]\d)", "", bare)  # dateutil reads UTC+1 as one hour behind
    if re.fullmatch(r"\d{5}([.,]\d+)?", bare):
        raise ValueError(f"{text!r} is a spreadsheet's count of days, not a date. {_AS_ISO}")
    day_first = _has_day_first(bare)
    try:
        # Whatever the text leaves out comes from the default, so two defaults show what it left out.
        time, other = (
            parser.parse(bare, default=default, dayfirst=day_first, tzinfos=_offset_of_zone)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
    except LookupError as error:
        raise ValueError(f"{text!r} names the zone {error}, which is ambiguous. {_AS_ISO} -05:00") from None
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a date and time. {_AS_ISO}") from None
    if time.date() != other.date() or not 1990 < time.year < 2200:
        raise ValueError(f"{text!r} lacks the day, the month or the year. {_AS_ISO}")
    if time.hour != other.hour:
        return time.replace(hour=23, minute=59, second=59)
    return time


def _has_day_first(text: str) -> bool:
    """Return whether a date such as 25/03/2026 or 3.4.2026 starts with its day. Raise ValueError if nothing tells."""
    match = _YEAR_LAST.search(text)
    if not match:
        return False
    first, separator, second = int(match[1]), match[2], int(match[3])
    if separator == "." or first > 12:
        return True
    if first != second and second <= 12:
        raise ValueError(f"{text!r} could have the day or the month first. {_AS_ISO}")
    return False


def _offset_of_zone(name: str | None, offset: int | None) -> int | None:
    """Return a zone's offset for dateutil. A bare name such as CST means different zones in different countries."""
    if name and offset is None:
        raise LookupError(name)
    return offset


_SPAN = re.compile(r"\+?(?P<number>\d{1,4}(?:[.,]\d+)?) ?(?P<unit>d|days?|h|hrs?|hours?|weeks?)")
_HOURS = {"h": 1, "d": 24, "w": 168}


def hours_in(text: str) -> float | None:
    """Return the hours in text such as `2 days`, `36 hours` or `1 week`, or None if it is not like those."""
    span = _SPAN.fullmatch(text.strip().lower())
    if span is None:
        return None
    return parse_number(span["number"]) * _HOURS[span["unit"][0]]
