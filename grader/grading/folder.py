"""Checks that the --out folder is the grader's and is complete, locks it, and restores it from a backup."""

import csv
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from grader.core.terminal import who
from grader.core.text import read_text
from grader.errors import UsageError
from grader.gradebook import Gradebook, backups, record
from grader.gradebook.book import EVENTS
from grader.gradebook.schema import BACKUPS, FILE_NAME, GRADEBOOK
from grader.gradebook.types import Event
from grader.grading import outputs
from grader.grading.summary import describe_event, section

QUIET_SECONDS = 0.5  # of waiting, before a command says why


def is_begun(out: Path, source: Path | None) -> bool:
    """Say whether `out` has, or should have, a gradebook. Raise UsageError if it holds something else."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Give --out a folder.")
    if source and out.resolve() == source.resolve():
        raise UsageError(f"{out} holds the submissions. Give --out another folder.")
    if (out / FILE_NAME).exists() or any((out / BACKUPS).glob("*.sqlite")):
        return True
    if reports := _reports(out):
        raise UsageError(
            f"{out} holds {reports[0]} but no {FILE_NAME}, so it is not ours. Give --out a new folder."
        )
    return False


@contextmanager
def sole_use(out: Path, assignment: str) -> Iterator[Gradebook]:
    """Lock a folder, and yield its gradebook, which is created if the folder is new.

    Raise UsageError if the folder is in use, is damaged, or holds another assignment's grades.
    """
    out.mkdir(parents=True, exist_ok=True)
    # Beside its reports or backups, an empty gradebook is a lost one, and they may be the last copy of the marks.
    with (
        locked(out),
        Gradebook(out, create=not _reports(out) and not any((out / BACKUPS).glob("*.sqlite"))) as book,
    ):
        book.check()
        outline = book.metadata("outline")
        if outline and outline["assignment"] != assignment:
            raise UsageError(f"{out} holds the grades of {outline['assignment']}. Give --out another folder.")
        yield book


def restore(out: Path, wanted: Path | None) -> list[str]:
    """Go back to `wanted`, or to the newest whole backup, and return the lines to print."""
    backup = backups.choose(out, GRADEBOOK, wanted)
    made = datetime.fromtimestamp(backup.stat().st_mtime)
    with locked(out):
        return [f"Went back to {backup}, of {made:%Y-%m-%d %H:%M}.", *put_back(out, backup)]


def put_back(out: Path, backup: Path) -> list[str]:
    """Replace the gradebook of a locked folder, write its reports again, and say what the backup lacks.

    The old reports are set aside with the old gradebook, since they may be the last record of later marks.
    """
    aside = backups.restore(out, GRADEBOOK, backup)
    for name in _reports(out):
        shutil.move(out / name, aside)
    with Gradebook(out) as book:
        outputs.rebuild(book)
        names = {student: who(student, one["name"]) for student, one in record.student_details(book).items()}
        lost = _lost_decisions(aside / FILE_NAME, book, names)
    if not any(aside.iterdir()):
        aside.rmdir()
        return []
    before, after = _scores(aside), _scores(out)
    moved = [
        f"{names.get(student, student)}: {score or 'no score'} -> {after.get(student) or 'no score'}"
        for student, score in before.items()
        if score != after.get(student)
    ]
    return [
        f"The gradebook and the reports that were in {out} are now in {aside}.",
        *section("Scores that differ from those reports", moved, len(moved)),
        *section("Decided after the backup, and so to be entered again", lost, len(lost)),
    ]


def _lost_decisions(old_path: Path, book: Gradebook, names: dict[str, str]) -> list[str]:
    """Describe what staff decided in the old gradebook and not in this one, as far as the old can be read."""
    try:
        lost = backups.lost_rows(book, old_path, f"{EVENTS} ORDER BY id")
    except sqlite3.Error:
        return [
            "Not known, since the old gradebook cannot be read. Its reports show its marks and extensions."
        ]
    latest = {}
    for student, kind, subject, value, reason, by, at in lost:
        event = Event(student=student, kind=kind, subject=subject, value=value, reason=reason, by=by, at=at)
        latest[student, kind, subject] = (
            f"{names.get(student) or student or 'Everyone'}: {describe_event(event)}"
        )
    return list(latest.values())


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Keep other commands out of a folder inside the block. Raise UsageError if another has it.

    The system frees the lock if its holder is killed.
    """
    try:
        with _after_the_site(out):
            lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another `grader grade` is at work in {out}. Run this one when it ends.") from None
    with lock:
        yield


@contextmanager
def borrowed(out: Path) -> Iterator[bool]:
    """Lock a folder for the site, which grades a few students at a time. Yield False if a command has it."""
    with _site_lock(out), ExitStack() as stack:
        try:
            stack.enter_context(FileLock(out / ".lock").acquire(timeout=0))
            is_free = True
        except Timeout:
            is_free = False
        yield is_free


def _after_the_site(out: Path) -> AbstractContextManager[object]:
    """Return the site's lock for a `with` block, which waits for its batch. If that takes a while, say so."""
    try:
        return _site_lock(out).acquire(timeout=QUIET_SECONDS)
    except Timeout:
        print(f"The course site is grading in {out}. Waiting for it to finish a batch.", file=sys.stderr)
        return _site_lock(out)


def _site_lock(out: Path) -> FileLock:
    return FileLock(out / ".site.lock")


def _reports(out: Path) -> list[str]:
    return [name for name in outputs.REPORTS if (out / name).exists()]


def _scores(folder: Path) -> dict[str, str]:
    """Read each student's score from a grades.csv, which may be missing or damaged."""
    path = folder / "grades.csv"
    if not path.exists():
        return {}
    lines = read_text(path).replace("\0", "").splitlines()
    rows = csv.DictReader(lines)
    return {row["student"]: row["score"] for row in rows if "student" in row and "score" in row}
