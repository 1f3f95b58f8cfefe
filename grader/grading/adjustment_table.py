"""Reads the table that `grader adjust` takes. Each row gives one or more changes for one student."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from grader.core.parsing import hours_in, parse_number, parse_time
from grader.errors import UsageError
from grader.gradebook.flags import GRADE_RULES
from grader.gradebook.types import SET_ASIDE, TOTAL
from grader.grading.accepting import require_kinds
from grader.grading.rosters import Lookup
from grader.platforms.table import Table, label, read_table, value

COLUMNS = {
    "student": ("student", "id", "studentid", "username", "email"),
    "problem": ("problem", "question"),
    "score": ("score", "points", "mark", "override"),
    "extension": ("extension", "due", "newdue"),
    "submitted": ("submitted",),
    "status": ("status",),
    "accept": ("accept",),
    "comment": ("comment", "feedback"),
    "reason": ("reason", "why"),
    "by": ("by", "who", "marker"),
}
WITHDRAW = "remove"
NOUNS = {"submitted": "time", "accept": "accepted flag"}
_COLUMN_OF = {spelling: column for column, spellings in COLUMNS.items() for spelling in spellings}
_EXPECTED = "It needs student and reason, with problem and score, or extension, submitted, status or accept"
_CHANGES = ("score", "extension", "submitted", "status", "accept")
_STATUS_OF = {"ex": "excused", "exempt": "excused", "withdrawn": "dropped"} | {
    name: name for name in SET_ASIDE
}

Value = float | str | bool | None
"""A score, a number of hours, a time, a status, or True for an accepted flag. None withdraws a decision."""


class Adjustment(NamedTuple):
    student: str
    kind: str
    subject: str
    value: Value
    comment: str
    reason: str
    by: str
    line: int


def read_adjustment_table(path: Path) -> Table:
    return read_table(path, _COLUMN_OF.get, _EXPECTED)


def adjustments_in(table: Table, lookup: Lookup, by: str) -> list[Adjustment]:
    """Return each change that a table asks for, once. `by` is the author of a row that names none."""
    columns = _find_columns(table)
    found: dict[tuple[str, str, str], Adjustment] = {}
    for line, row in table.rows:
        cells = dict.fromkeys(COLUMNS, "") | {column: value(row[at]) for column, at in columns.items()}
        if "comment" in columns:
            cells["comment"] = row[columns["comment"]].strip()  # It keeps its line breaks.
        with blaming(table, line):
            for change in _read_row(lookup, cells, cells["by"] or by, line):
                first = found.setdefault((change.student, change.kind, change.subject), change)
                if first.value != change.value:
                    raise ValueError(f"line {first.line} gives another {change.kind} for this. Delete one")
                found[change.student, change.kind, change.subject] = change
    return list(found.values())


@contextmanager
def blaming(table: Table, line: int) -> Iterator[None]:
    """Report an error inside the block as a fault of one line of the table."""
    try:
        yield
    except (ValueError, UsageError) as error:
        stop = "" if str(error).endswith((".", "?")) else "."
        raise table.error(line, f"{error}{stop} Nothing was changed") from None


def _find_columns(table: Table) -> dict[str, int]:
    """Return the position of each column of COLUMNS that the table has.

    Raise UsageError if a heading is misspelt or repeated, or a column that is needed is missing.
    """
    columns: dict[str, int] = {}
    for at, heading in enumerate(table.header):
        column = _COLUMN_OF.get(label(heading))
        if column is None:
            # A heading that is nearly a known one is refused, since its adjustments would silently be lost.
            if near := difflib.get_close_matches(label(heading), COLUMNS, n=1, cutoff=0.8):
                raise UsageError(f"{table.path} has a column {heading!r}. Did you mean {near[0]}?")
        elif column not in columns:
            columns[column] = at
        elif column != "student" or table.labels.count("student") > 1:
            # An id and an email may both be there.
            raise UsageError(f"{table.path} has two columns for the {column}. Delete one.")
    if "student" not in columns or not columns.keys() & _CHANGES:
        raise UsageError(f"{table.path} lacks a column. {_EXPECTED}.")
    return columns


def _read_row(lookup: Lookup, cells: dict[str, str], by: str, line: int) -> Iterator[Adjustment]:
    """Yield each change that one row asks for. Raise ValueError if the row is incomplete."""
    _settle_status(cells)
    filled = [column for column in _CHANGES if cells[column]]
    if not filled:
        if cells["comment"] or cells["reason"]:
            raise ValueError("there is no score, extension, time, dropped or excused to go with these words")
        return  # It is a row of a marking sheet that is not filled in yet.
    student = lookup.student(cells["student"])
    for column in filled:
        for kind, subject, new in _read_cell(lookup, column, cells[column], cells["problem"]):
            if kind != "mark" and not cells["reason"]:
                raise ValueError(f"the {NOUNS.get(kind, kind)} needs a reason")
            yield Adjustment(student, kind, subject, new, cells["comment"], cells["reason"], by, line)


def _settle_status(cells: dict[str, str]) -> None:
    """Change a row in place: move a status such as EX out of the score, and clear a status that asks nothing.

    Raise ValueError if such a status is given for one problem.
    """
    if label(cells["score"]) in _STATUS_OF:
        if cells["problem"].lower() not in ("", "total"):
            raise ValueError(f"{cells['score']} is for the whole assignment. Write total, or give a score")
        cells["status"] = cells["score"]
        cells["score"] = ""
    elif not difflib.get_close_matches(label(cells["status"]), [*_STATUS_OF, WITHDRAW], cutoff=0.8):
        cells["status"] = ""  # It is the TA's own note, or a status copied from grades.csv.


def _read_cell(lookup: Lookup, column: str, text: str, problem: str) -> list[tuple[str, str, Value]]:
    """Return the kind, the subject and the value of each decision in one cell."""
    is_withdrawn = text.lower() == WITHDRAW
    if column == "accept" and is_withdrawn:
        return [(column, kind, None) for kind in GRADE_RULES]
    if column == "accept":
        kinds = re.findall(r"\w+", text.lower())
        require_kinds(kinds)
        return [(column, kind, True) for kind in kinds]
    new = None if is_withdrawn else parse_change(column, text)
    if column == "score":
        return [(*_scored_thing(lookup, problem), new)]
    return [(column, TOTAL, new)]


def _scored_thing(lookup: Lookup, problem: str) -> tuple[str, str]:
    """Return the kind and the subject of the decision that sets the score of a problem, or the total."""
    if not problem:
        raise ValueError("a score needs a problem. Name one, or write total")
    if problem.lower() == "total":
        return "override", TOTAL
    # This is how grades.csv heads a problem that is named like another column, and how to mean one named total.
    heading = lookup.problem(problem.removesuffix(" (problem)"))
    return "mark" if heading["kind"] == "written" else "override", heading["name"]


def parse_change(column: str, text: str) -> float | str:
    """Read a score, a status, an extension or a time. Raise ValueError with the remedy if it is none."""
    if column == "status":
        if label(text) not in _STATUS_OF:
            raise ValueError(f"{text!r} is not a status. Write dropped, excused or remove")
        return _STATUS_OF[label(text)]
    if column == "score":
        if text.startswith(("+", "-", "\N{MINUS SIGN}")):
            raise ValueError(f"{text} has a sign. Give the new score, not the change")
        return parse_number(text)
    if column == "extension":
        if (hours := hours_in(text)) is not None:
            return hours
        if re.fullmatch(r"[\d.,]{1,6}", text):
            raise ValueError(
                f"the extension {text} has no unit. Write it like 2 days, 36 hours or a new due time"
            )
    return parse_time(text).isoformat()
