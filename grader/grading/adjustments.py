"""`grader adjust`: marks, overrides, extensions and submission times from a CSV, all or nothing."""

import difflib
import re
from pathlib import Path
from typing import Any, NamedTuple

from grader.core.errors import UsageError
from grader.core.parsing import format_number as number
from grader.core.parsing import parse_number, parse_time
from grader.core.terminal import count, who
from grader.gradebook import Gradebook, marking, record
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.scoring import TOTAL, work_hash_of_flags
from grader.gradebook.types import SET_ASIDE
from grader.grading import enrolment, outputs
from grader.grading.lookup import Lookup
from grader.grading.spans import hours_in
from grader.grading.summary import section
from grader.grading.term.following import follow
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
_COLUMN_OF = {spelling: column for column, spellings in COLUMNS.items() for spelling in spellings}
_EXPECTED = "It needs student and reason, with problem and score, or extension, submitted, status or accept"
_CHANGES = ("score", "extension", "submitted", "status", "accept")
_STATUS_OF = {"ex": "excused", "exempt": "excused", "withdrawn": "dropped", **{s: s for s in SET_ASIDE}}
_NOUNS = {"submitted": "time", "accept": "accepted flag"}
WITHDRAW = "remove"


class Adjustment(NamedTuple):
    student: str
    kind: str
    subject: str
    value: Any  # None withdraws
    comment: str
    reason: str
    by: str


def adjust(book: Gradebook, path: Path, by: str) -> list[str]:
    """Gives the lines to print."""
    table = read_table(path, _COLUMN_OF.get, _EXPECTED)
    columns, lookup = _columns(table), Lookup(book)
    seen: dict[tuple[str, ...], tuple[int, Adjustment]] = {}
    with book.transaction():
        before = {row["student"]: row["score"] for row in book.rows()}
        done: dict[str, list[str]] = {}
        for line, row in table.rows:
            cells = dict.fromkeys(COLUMNS, "") | {column: value(row[at]) for column, at in columns.items()}
            cells["comment"] = row[columns["comment"]].strip() if "comment" in columns else ""
            try:
                for change in _read_row(lookup, cells, by):
                    first_line, first = seen.setdefault(change[:3], (line, change))
                    if first.value != change.value:
                        raise ValueError(
                            f"line {first_line} gives another {change.kind} for this. Delete one"
                        )
                    if said := _apply(book, change):
                        done.setdefault(change.student, []).append(said)
            except (ValueError, UsageError) as error:
                stop = "" if str(error).endswith((".", "?")) else "."
                raise table.error(line, f"{error}{stop} Nothing was changed") from None
        # Which attempt was on time may have changed.
        if book.metadata("attempt_rule") == "on-time" and any(
            kind in ("extension", "submitted") for _, kind, _ in seen
        ):
            enrolment.enrol(book)
    outputs.refresh(book)
    term = follow(book.folder)
    moved = [
        f"{who(row['student'], row['name'])}: {number(before[row['student']]) or 'no score'} ->"
        f" {number(row['score']) or 'no score'}: {'; '.join(done[row['student']])}"
        for row in book.rows()
        if row["student"] in done
    ]
    made = sum(map(len, done.values()))
    asked = sum(change.kind != "accept" or change.value is not None for _, change in seen.values())
    held = f"; {asked - made:,} held already" if asked > made else ""
    lines = [f"Made {count(made, 'adjustment')} from {path}{held}."]
    if not book.outline()["policy"] and any(kind == "extension" for _, kind, _ in seen):
        lines.append("The assignment has no late policy, so an extension changes no score.")
    if any(row["status"] == "withheld" and row["student"] in done for row in book.rows()):
        lines.append("A withheld grade gets its score when `grader grade` has run to its end.")
    return lines + section("Scores", moved, len(moved)) + term


def _columns(table: Table) -> dict[str, int]:
    columns: dict[str, int] = {}
    for at, heading in enumerate(table.header):
        column = _COLUMN_OF.get(label(heading))
        if column is None:
            # Other columns are the TA's own, but a misspelt one would silently lose its adjustments.
            if near := difflib.get_close_matches(label(heading), COLUMNS, n=1, cutoff=0.8):
                raise UsageError(f"{table.path} has a column {heading!r}. Did you mean {near[0]}?")
        elif columns.setdefault(column, at) != at and (
            column != "student" or table.labels.count("student") > 1
        ):
            raise UsageError(f"{table.path} has two columns for the {column}. Delete one.")
    if "student" not in columns or not set(_CHANGES) & set(columns):
        raise UsageError(f"{table.path} lacks a column. {_EXPECTED}.")
    return columns


def _read_row(lookup: Lookup, cells: dict[str, str], by: str) -> list[Adjustment]:
    if label(cells["score"]) in _STATUS_OF:
        if cells["problem"].lower() not in ("", "total"):
            raise ValueError(f"{cells['score']} is for the whole assignment. Write total, or give a score")
        cells["status"], cells["score"] = cells["score"], ""
    elif not difflib.get_close_matches(label(cells["status"]), [*_STATUS_OF, WITHDRAW], cutoff=0.8):
        cells["status"] = ""  # the TA's own note, or a status copied from grades.csv
    wanted = [column for column in _CHANGES if cells[column]]
    if not wanted:
        if cells["comment"] or cells["reason"]:
            raise ValueError("there is no score, extension, time, dropped or excused to go with these words")
        return []  # a row of a marking sheet that is not filled in yet
    student, changes = lookup.student(cells["student"]), []
    for column in wanted:
        for kind, subject, new in _read_cell(lookup, column, cells[column], cells["problem"]):
            if kind != "mark" and not cells["reason"]:
                raise ValueError(f"the {_NOUNS.get(kind, kind)} needs a reason")
            changes.append(
                Adjustment(student, kind, subject, new, cells["comment"], cells["reason"], cells["by"] or by)
            )
    return changes


def _read_cell(lookup: Lookup, column: str, text: str, problem: str) -> list[tuple[str, str, Any]]:
    """Each decision's kind, subject and value."""
    withdrawn = text.lower() == WITHDRAW
    if column == "accept":
        kinds = list(RULES) if withdrawn else re.findall(r"\w+", text.lower())
        if unknown := [kind for kind in kinds if kind not in RULES]:
            raise ValueError(f"there is no flag {unknown[0]!r}. `grader show` names a student's flags")
        return [(column, kind, None if withdrawn else True) for kind in kinds]
    new = None if withdrawn else parse_change(column, text)
    if column != "score":
        return [(column, TOTAL, new)]
    if not problem:
        raise ValueError("a score needs a problem. Name one, or write total")
    if problem.lower() == "total":
        return [("override", TOTAL, new)]
    heading = lookup.problem(problem)
    return [("mark" if heading["kind"] == "written" else "override", heading["name"], new)]


def parse_change(column: str, text: str) -> float | str:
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


def _apply(book: Gradebook, change: Adjustment) -> str | None:
    """What was done, or None when it holds already: reading a file twice must not confirm a stale mark."""
    student, kind, subject, new, comment, reason, by = change
    held = book.decisions(student).get((kind, subject))
    stored = {"items": [], "points": new, "comment": comment} if kind == "mark" and new is not None else new
    old = held and (
        {k: held.value[k] for k in ("items", "points", "comment")} if kind == "mark" else held.value
    )
    if (old, held.reason) == (stored, reason) if held else new is None:
        return None
    what = (
        f"{kind} of {subject or 'the total'}" if kind in ("mark", "override") else f"{kind} {subject}".strip()
    )
    if new is None:
        if kind == "mark":
            marking.clear_mark(book, student, subject, marker=by, reason=reason)
        else:
            _decide(book, change)
        return f"{what} removed"
    if kind == "accept":
        return _accept(book, change, again=held is not None)
    if kind == "mark":
        marking.save_mark(book, student, subject, marker=by, points=new, comment=comment, reason=reason)
    elif kind == "override":
        marking.set_override(book, student, subject, new, reason=reason, by=by)
    else:
        _decide(book, change)
    shown = (
        new.replace("T", " ")
        if isinstance(new, str)
        else count(new, "hour")
        if kind == "extension"
        else number(new)
    )
    return f"{what} set to {shown}" + (f", replacing {held.by}'s" if held else "")


def _decide(book: Gradebook, change: Adjustment) -> None:
    """A time is of the attempt that counts now, and so of all who share that attempt."""
    student, kind, subject, new, _, reason, by = change
    counted = record.counted_ids(book) if kind == "submitted" else {}
    attempt = counted.get(student, "")
    for sharer in [other for other in counted if counted[other] == attempt] if attempt else [student]:
        marking.decide(book, sharer, kind, subject, new, by, reason, attempt)


def _accept(book: Gradebook, change: Adjustment, again: bool) -> str | None:
    student, kind, subject, new, _, reason, by = change
    flags = flags_of(book.markable(student))
    if all(flag.kind != subject for flag in flags):
        if again:
            return None
        raise ValueError(f"{student} has no flag {subject}. `grader show` names a student's flags")
    work_hash = work_hash_of_flags(subject, flags, record.counted_ids(book)[student])
    marking.decide(book, student, kind, subject, new, by, reason, work_hash)
    return f"flag {subject} accepted"
