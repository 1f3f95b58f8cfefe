"""Reads a length of time as staff type it."""

import re

from grader.core.parsing import parse_number

_SPAN = re.compile(r"\+?(?P<number>\d{1,4}(?:[.,]\d+)?) ?(?P<unit>d|days?|h|hrs?|hours?|weeks?)")
_HOURS = {"h": 1, "d": 24, "w": 168}


def hours_in(text: str) -> float | None:
    """Return the hours in text such as `2 days`, `36 hours` or `1 week`, or None if it is not like those."""
    span = _SPAN.fullmatch(text.strip().lower())
    if span is None:
        return None
    return parse_number(span["number"]) * _HOURS[span["unit"][0]]
