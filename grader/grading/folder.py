"""The --out folder: whether it is ours and whole, having it to ourselves, and going back to a backup."""

import csv
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from grader.core.errors import UsageError
from grader.core.terminal import who
from grader.gradebook import Gradebook, backups, record
from grader.gradebook.schema import BACKUPS, FILE_NAME, GRADEBOOK
from grader.grading import outputs
from grader.grading.summary import section

QUIET_SECONDS = 0.5  # of waiting, before a command says why


def is_begun(out: Path, source: Path | None) -> bool:
    """Whether `out` has, or should have, a gradebook."""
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
    out.mkdir(parents=True, exist_ok=True)
    # Beside its reports or backups, an empty gradebook is a lost one, and they may be the last copy of the marks.
    with (
        _locked(out),
        Gradebook(out, create=not _reports(out) and not any((out / BACKUPS).glob("*.sqlite"))) as book,
    ):
        book.check()
        outline = book.metadata("outline")
        if outline and outline["assignment"] != assignment:
            raise UsageError(f"{out} holds the grades of {outline['assignment']}. Give --out another folder.")
        yield book


def restore(out: Path, wanted: Path | None) -> list[str]:
    """Gives the lines to print. The reports are set aside too, since they may know of later marks."""
    backup = backups.choose(out, GRADEBOOK, wanted)
    made = datetime.fromtimestamp(backup.stat().st_mtime)
    with _locked(out):
        aside = backups.restore(out, GRADEBOOK, backup)
        for name in _reports(out):
            shutil.move(out / name, aside)
        with Gradebook(out) as book:
            outputs.rebuild(book)
            names = {student: details["name"] for student, details in record.student_details(book).items()}
    before, after = _scores(aside), _scores(out)
    moved = [
        f"{who(student, names.get(student, ''))}: {score or 'no score'} -> {after.get(student) or 'no score'}"
        for student, score in before.items()
        if score != after.get(student)
    ]
    return [
        f"Went back to {backup}, of {made:%Y-%m-%d %H:%M}.",
        f"The gradebook and the reports that were there are now in {aside}.",
        *(section("Scores that differ from those reports", moved, len(moved)) if before else []),
    ]


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, so a killed run leaves nothing to clear away."""
    try:
        with _after_the_site(out):
            lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(f"Another `grader grade` is at work in {out}. Run this one when it ends.") from None
    with lock:
        yield


@contextmanager
def borrowed(out: Path) -> Iterator[bool]:
    """For the site, which grades a few students at a time. False while a command has the folder."""
    with _site_lock(out), ExitStack() as stack:
        try:
            stack.enter_context(FileLock(out / ".lock").acquire(timeout=0))
            is_free = True
        except Timeout:
            is_free = False
        yield is_free


def _after_the_site(out: Path) -> AbstractContextManager[object]:
    """A command waits for the site, where it would refuse to wait for another command."""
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
    path = folder / "grades.csv"
    lines = (
        path.read_text(encoding="utf-8", errors="replace").replace("\0", "").splitlines()
        if path.exists()
        else []
    )
    return {
        row["student"]: row["score"] for row in csv.DictReader(lines) if "student" in row and "score" in row
    }
