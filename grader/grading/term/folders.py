"""The graded folders of a term, in order of due date."""

import re
import sqlite3
from pathlib import Path
from typing import NamedTuple

from grader.core.errors import UsageError
from grader.gradebook import Gradebook, term
from grader.gradebook.lateness import due_time
from grader.gradebook.schema import BACKUPS, FILE_NAME
from grader.gradebook.types import Outline, Row
from grader.platforms.known import platform_named


class Graded(NamedTuple):
    path: Path
    outline: Outline
    rows: list[Row]
    lasting_ids: dict[str, list[str]]  # by student: those that another assignment may know them by

    @property
    def name(self) -> str:
        return self.outline["assignment"]


def is_graded(folder: Path) -> bool:
    """One that has lost its gradebook is too, and opening it says so."""
    if (folder / FILE_NAME).exists() or any((folder / BACKUPS).glob("*.sqlite")):
        return True
    return (folder / "grades.csv").exists() and (folder / "class.html").exists()


def graded_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if is_graded(path))


def read_folders(folder: Path) -> list[Graded]:
    """This reads no result, so it does not search them all for damage."""
    found: dict[str, Graded] = {}
    for path in graded_in(folder):
        with Gradebook(path) as book, book.snapshot():
            try:
                rows = list(book.rows())
                graded = Graded(path, book.outline(), rows, _lasting_ids(book, rows))
            except (ValueError, TypeError, sqlite3.Error):
                book.check()
                raise
        if (other := found.setdefault(graded.name, graded)) is not graded:
            raise UsageError(f"{other.path} and {path} both hold {graded.name}. Move one out of {folder}.")
    # One with no due date keeps the place that its name gives it, where ps2 comes before ps10.
    by_name = sorted(found.values(), key=lambda one: re.sub(r"\d+", lambda n: n[0].zfill(9), one.name))
    due = {
        one.name: due_time(policy, None).timestamp() for one in by_name if (policy := one.outline["policy"])
    }
    dated = iter(sorted(due, key=due.__getitem__))
    return [found[next(dated)] if one.name in due else one for one in by_name]


def _lasting_ids(book: Gradebook, rows: list[Row]) -> dict[str, list[str]]:
    """Without the numbers that a platform gives anew for each assignment, as Moodle does."""
    senders = {sender: platform_named(name) for sender, name in term.senders(book).items()}
    roster = {person["id"] for person in book.metadata("roster") or []}
    assignment = book.outline()["assignment"]
    # A gradebook of format 1 does not say where its roster came from, but its senders show it.
    origin = book.metadata("roster_platform")
    origins = [platform_named(origin)] if origin else [senders[key] for key in roster & set(senders)]
    renumbered = any(platform.renumbers for platform in origins)
    lasting: dict[str, list[str]] = {}
    for row in rows:
        ids = lasting[row["student"]] = []
        for key in (row["student"], *row["ids"]):
            platform = senders.get(key)
            if key == row["student"] and key in roster:
                ids += [] if renumbered else [key]
            elif platform is None:
                ids.append(key)
            elif not platform.local_ids:
                ids.append([key, *platform.aliases(key, assignment)][-1])
            elif not platform.renumbers:
                ids.append(f"{platform.name}:{key}")
    return lasting
