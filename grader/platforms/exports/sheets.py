"""Finds the column of a platform's gradebook file that takes the scores, and reads that file's numbers."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from grader.core.parsing import parse_number
from grader.errors import UsageError
from grader.platforms.table import Table, label, value

POINTS = r"(\d(?:[\d.,' \xa0\u202f]*\d)?)"
_OTHER_MARK = {",": ".", ".": ","}


class Wanted(NamedTuple):
    """Which column takes the scores."""

    column: str | None  # as --column gives it
    titles: list[str]  # to try in turn otherwise


@dataclass
class Sheet:
    """How to write scores into one platform's file."""

    column: int  # that takes the scores
    kept: list[int]  # the columns to write
    maximum: float | None
    mark: str  # the decimal mark
    key: str  # of the column, which stays the same from one download to the next
    leading: list[list[str]] = field(default_factory=list)  # rows to write before the students'


def columns_like(table: Table, pattern: str) -> list[int]:
    """Return the columns whose heading matches a pattern."""
    return [at for at, heading in enumerate(table.header) if re.search(pattern, heading, re.IGNORECASE)]


def title_in(heading: str, decoration: str) -> str:
    """Remove what the platform adds after a title. The title may have brackets and numbers of its own."""
    return re.sub(rf"\s*({decoration})\s*$", "", heading, flags=re.IGNORECASE).strip()


def last_number(heading: str) -> str:
    """Return the last number in a heading, which is the platform's id for the column, or nothing."""
    numbers = re.findall(r"\d+", heading)
    return numbers[-1] if numbers else ""


def stated_points(table: Table, column: int, first_score: int, pattern: str) -> tuple[float | None, str]:
    """Return what a column's heading says it is out of, and the file's decimal mark. `pattern` holds POINTS."""
    matches = [re.search(pattern, heading, re.IGNORECASE) for heading in table.header]
    stated = [match[1] if match else "" for match in matches]
    mark = decimal_mark(table, first_score, stated)
    return number_in(stated[column], _mark_of(stated[column], is_maximum=True) or mark), mark


def decimal_mark(table: Table, first_score: int, maxima: Iterable[str] = ()) -> str:
    """Return the decimal mark of the file's own numbers. If it has none, a semicolon implies a comma."""
    marks = chain(
        (_mark_of(value(cell)) for _, row in table.rows for cell in row[first_score:]),
        (_mark_of(maximum, is_maximum=True) for maximum in maxima),
    )
    return next(filter(None, marks), "," if table.separator == ";" else ".")


def _mark_of(text: str, is_maximum: bool = False) -> str | None:
    """Return the decimal mark that a number shows, or None if it shows none for certain."""
    if not re.fullmatch(r"\d[\d.,' \xa0\u202f]*[.,]\d{1,5}", text):
        return None
    last = text.rstrip("0123456789")[-1]
    if re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", text):
        # A score of 1,000 could be read either way, but no column is out of 1 to three decimal places.
        return _OTHER_MARK[last] if is_maximum else None
    return last if text.count(last) == 1 else None


def choose(table: Table, assignments: list[int], wanted: Wanted, decoration: str) -> int:
    """Return the column among `assignments` that has a wanted name. Raise UsageError unless exactly one has."""
    if not assignments:
        raise UsageError(
            f"{table.path} has no assignment column. Create the assignment, then export it again."
        )
    names = [wanted.column] if wanted.column else wanted.titles
    for name in names:
        found = _columns_named(table, assignments, label(name), decoration)
        if len(found) == 1:
            return found[0]
    choices = ", ".join(repr(table.header[at].strip()) for at in assignments)
    raise UsageError(
        f"{table.path} does not have exactly one column for {names[0]!r}. Choose with --column from {choices}."
    )


def _columns_named(table: Table, assignments: list[int], name: str, decoration: str) -> list[int]:
    """Match by the whole title, or else by the title without its brackets, or else by the column's id."""
    by_title, by_short_title, by_id = [], [], []
    for column in assignments:
        heading = table.header[column]
        title = title_in(heading, decoration)
        if name in (label(title), label(heading)):
            by_title.append(column)
        elif name == label(title.partition("[")[0]):
            by_short_title.append(column)
        elif name and name == last_number(heading):
            by_id.append(column)
    return by_title or by_short_title or by_id


def number_in(cell: str, mark: str) -> float | None:
    """Return the number in a cell, whose thousands may be grouped, or None if it holds none.

    `mark` is the decimal mark, unless the number shows its own.
    """
    text = unicodedata.normalize("NFKC", value(cell))
    grouping = _OTHER_MARK[_mark_of(text) or mark]
    try:
        return parse_number(re.sub(rf"(?<=\d)[{grouping}' ](?=\d{{3}})", "", text))
    except ValueError:
        return None
