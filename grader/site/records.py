"""Reads what a gradebook holds on one student of the site, and remembers it until that gradebook changes.

A student's page needs every assignment, since slip days join them, and most gradebooks have not changed for weeks.
"""

import json
import os
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypedDict

from grader.gradebook import Gradebook, published
from grader.gradebook.published import Hold
from grader.gradebook.schema import FILE_NAME
from grader.gradebook.types import GradeStatus, Outline
from grader.site import tables
from grader.site.people import Member
from grader.site.tables import Entry
from grader.term.folders import folder_of

QUIET_SECONDS = 2  # A file's times may be this coarse, so they could miss a second change within it.
MAX_REMEMBERED = 16_000  # records, of 1 or 2 kB each

_parse_outline = lru_cache(maxsize=256)(json.loads)  # The records of an assignment share one copy.


class BriefGrade(TypedDict):
    student: str
    status: GradeStatus
    score: float | None
    raw_score: float | None


class Record(NamedTuple):
    """One student in one gradebook. Nothing here depends on the time, or on the term's store."""

    outline: Outline
    rule: str  # which attempt counts
    entry: Entry
    grade: BriefGrade | None = None  # None if they are not enrolled
    days_late: int = 0
    has_points_to_lose: bool = True
    was_given: bool = False  # whether they may know their score already
    shown: float | None = None  # the score that they were last shown
    due_times: tuple[Hold, ...] = ()  # their own and their partners', past ones too


def record_of(term: Path, name: str, member: Member, is_on_site: bool) -> Record:
    """Return a student's record on an assignment. Raise UsageError if its gradebook cannot be used."""
    arguments = term, name, member.id, tuple(member.keys), is_on_site
    if version := _version(term, name):
        return _remembered(version, *arguments)
    return _read(*arguments)


def may_be_late(term: Path, name: str, account: str) -> bool:
    """Say whether a student's work on one of the site's assignments could be late, without reading their record."""
    version = _version(term, name)
    return not version or account in _late_accounts(version, term, name)


@lru_cache(maxsize=256)
def _late_accounts(version: tuple[int, ...], term: Path, name: str) -> set[str]:
    with Gradebook(term / name) as book, book.snapshot():
        return tables.late_accounts(book)


def _version(term: Path, name: str) -> tuple[int, ...] | None:
    """Return what differs after any change to a gradebook, or None if it is in use or has only just changed.

    SQLite commits to a log, and empties the log only after it has written the database. So the log is looked at first.
    """
    path = f"{term}/{name}/{FILE_NAME}"
    try:
        if os.path.exists(log := f"{path}-wal") and os.path.getsize(log):
            return None
        file = os.stat(path)
    except OSError:
        return None
    if time.time() - file.st_ctime < QUIET_SECONDS:
        return None
    return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns


@lru_cache(maxsize=MAX_REMEMBERED)
def _remembered(
    version: tuple[int, ...], term: Path, name: str, account: str, keys: tuple[str, ...], is_on_site: bool
) -> Record:
    return _read(term, name, account, keys, is_on_site)


def _read(term: Path, name: str, account: str, keys: tuple[str, ...], is_on_site: bool) -> Record:
    """Read a student's record. They are found by their account or, where the site enrolled nobody, by their ids."""
    with Gradebook(folder_of(term, name)) as book, book.snapshot():
        outline = _parse_outline(book.fetch("SELECT value FROM facts WHERE key = 'outline'"))
        rule = book.metadata("attempt_rule") or "latest"
        student = tables.student_for(book, account) if is_on_site else tables.student_with_key(book, keys)
        entry = tables.entry_of(book, student)
        if not entry.student:
            return Record(outline, rule, entry)
        row = book.row(entry.student)
        may_get_points = row["status"] in ("withheld", "awaiting_marks")
        return Record(
            outline,
            rule,
            entry,
            grade=BriefGrade(
                student=entry.student, status=row["status"], score=row["score"], raw_score=row["raw_score"]
            ),
            days_late=row["days_late"],
            has_points_to_lose=not row["overridden"] and (bool(row["raw_score"]) or may_get_points),
            was_given=published.was_given(book, row),
            shown=published.shown_score(book, entry.student),
            due_times=tuple(published.due_times(book, entry.student, closed=is_on_site)),
        )
