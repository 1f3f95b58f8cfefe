"""Finds and reads the graded folders of a term."""

import re
import sqlite3
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from grader.errors import UsageError
from grader.gradebook import Gradebook, backups, record
from grader.gradebook.lateness import due_time
from grader.gradebook.schema import BACKUPS, FILE_NAME
from grader.gradebook.types import Outline, Row
from grader.platforms.base import Platform
from grader.platforms.known import platform_named

REMOVED = ".removed"
"""The folder, in a term's, that holds the assignments which `grader close --remove` took out."""


class Graded(NamedTuple):
    path: Path
    outline: Outline
    rows: list[Row]
    lasting_ids: dict[str, list[str]]  # by student: those that another assignment may know them by

    @property
    def name(self) -> str:
        return self.outline["assignment"]


def is_graded(folder: Path) -> bool:
    """Say whether a folder is an assignment's, even one that has lost its gradebook."""
    if (folder / FILE_NAME).exists() or any((folder / BACKUPS).glob("*.sqlite")):
        return True
    return (folder / "grades.csv").exists() and (folder / "class.html").exists()


def graded_in(folder: Path, but: Container[str] = ()) -> list[Path]:
    """List the assignments' folders in a term's, apart from those whose names are in `but`."""
    return sorted(path for path in folder.glob("[!.]*") if path.name not in but and is_graded(path))


def require_term(folder: Path) -> None:
    """Refuse a path that cannot be a term's folder."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give the folder that holds each assignment's graded folder.")
    if is_graded(folder):
        raise UsageError(f"{folder} is one assignment's folder. Give the folder that holds them all.")


class MissingFolder(UsageError):
    """The folder of an assignment that is on the course site has been deleted or renamed."""


def folder_of(term: Path, name: str) -> Path:
    """Return the folder of an assignment that is on the course site, or raise MissingFolder."""
    if not is_graded(term / name):
        raise MissingFolder(
            f"{name} is on the course site, but its folder {term / name} is gone. Put the folder back under"
            f" that name, or take the assignment out of the term with `grader close {term} {name} --remove`."
        )
    return term / name


def move_to_removed(folder: Path, name: str = "") -> Path:
    """Move an assignment's folder out of its term's sight, under `name` if that is given, and return its new place."""
    kept = folder.parent / REMOVED / backups.stamp() / (name or folder.name)
    kept.parent.mkdir(parents=True)
    return folder.rename(kept)


def read_folders(folder: Path) -> list[Graded]:
    """Read every assignment's grades in brief, in order of due time."""
    found: dict[str, Graded] = {}
    for path in graded_in(folder):
        graded = _read(path)
        if other := found.get(graded.name):
            raise UsageError(f"{other.path} and {path} both hold {graded.name}. Move one out of {folder}.")
        found[graded.name] = graded
    return [found[name] for name in in_due_order([graded.outline for graded in found.values()])]


def in_due_order(outlines: list[Outline]) -> list[str]:
    """Return the assignments' names by due time. One with no due time keeps the place that its name gives it."""
    names = sorted((outline["assignment"] for outline in outlines), key=_with_padded_numbers)
    due = {}
    for outline in outlines:
        if outline["policy"]:
            due[outline["assignment"]] = due_time(outline["policy"], None).timestamp()
    dated = iter(sorted((name for name in names if name in due), key=lambda name: due[name]))
    return [next(dated) if name in due else name for name in names]


def _with_padded_numbers(name: str) -> str:
    """Pad each number with zeros, so that ps2 sorts before ps10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def _read(path: Path) -> Graded:
    """Read one folder's outline and rows. If that fails because the gradebook is damaged, raise Damaged."""
    with Gradebook(path) as book, book.snapshot():
        try:
            rows = list(book.rows())
            return Graded(path, book.outline(), rows, _lasting_ids(book, rows))
        except (ValueError, TypeError, sqlite3.Error):
            # The full check reads every result, so it is kept for when something is seen to be wrong.
            book.check()
            raise


def _lasting_ids(book: Gradebook, rows: list[Row]) -> dict[str, list[str]]:
    """Return each student's ids, without the numbers that a platform such as Moodle gives anew each time."""
    senders = {sender: platform_named(name) for sender, name in record.sender_platforms(book).items()}
    roster = {person["id"] for person in book.metadata("roster") or []}
    assignment, is_renumbered = book.outline()["assignment"], _is_renumbered(book, roster, senders)
    lasting: dict[str, list[str]] = {}
    for row in rows:
        student, keys = row["student"], row["ids"]
        ids = lasting[student] = []
        if student not in roster:
            keys = [student, *keys]
        elif not is_renumbered:
            ids.append(student)
        for key in keys:
            if lasting_id := _lasting_id(key, senders.get(key), assignment):
                ids.append(lasting_id)
    return lasting


def _is_renumbered(book: Gradebook, roster: set[str], senders: dict[str, Platform]) -> bool:
    """Say whether the roster's own ids hold for this assignment only."""
    if origin := book.metadata("roster_platform"):
        return platform_named(origin).renumbers
    # A gradebook of format 1 does not say where its roster came from, but its senders show it.
    return any(senders[key].renumbers for key in roster & set(senders))


def _lasting_id(key: str, platform: Platform | None, assignment: str) -> str | None:
    """Return the form of an id that stays the same across assignments, or None if the platform renumbers."""
    if platform is None:
        return key
    if not platform.local_ids:
        aliases = list(platform.aliases(key, assignment))
        return aliases[-1] if aliases else key
    if platform.renumbers:
        return None
    return f"{platform.name}:{key}"
