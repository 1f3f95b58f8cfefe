"""Copies of the gradebook that are made as work goes on, and going back to one."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

from grader.core import hashing
from grader.core.errors import UsageError
from grader.gradebook import database
from grader.gradebook.book import Gradebook, to_json
from grader.gradebook.database import BACKUPS, FILE_NAME

KEPT = 3


def back_up(book: Gradebook, spacing_seconds: float = 0) -> None:
    """Copy the gradebook, if it has changed and is whole. One caller at a time."""
    earlier = sorted((book.folder / BACKUPS).glob("gradebook-*.sqlite"))
    if earlier and time.time() - earlier[-1].stat().st_mtime < spacing_seconds:
        return
    state = _state(book)
    if earlier and earlier[-1].stem.endswith(state):
        return
    book.check()
    database.copy(book.path, book.folder / BACKUPS / f"gradebook-{_stamp()}-{state}.sqlite")
    for old in earlier[: 1 - KEPT]:
        old.unlink()


def choose(folder: Path, wanted: Path | None) -> Path:
    """`wanted` if it is whole, or else the newest backup that is."""
    found = sorted((folder / BACKUPS).glob("*.sqlite"), reverse=True)
    for path in [wanted] if wanted else found:
        if _is_whole(path):
            return path
    if wanted:
        raise UsageError(
            f"{wanted} is not a whole gradebook. Leave it out to take the newest backup that is."
        )
    raise UsageError(f"{folder / BACKUPS} holds no whole backup. Name a copy of your own after {folder}.")


def restore(folder: Path, backup: Path) -> Path:
    """Gives the folder that now holds the gradebook that was there. Nobody may have it open."""
    aside = folder / BACKUPS / f"replaced-{_stamp()}"
    aside.mkdir(parents=True)
    database.copy(backup, aside / "incoming")
    for part in folder.glob(f"{FILE_NAME}*"):
        if part.name.removeprefix(FILE_NAME) in ("", "-wal", "-shm", "-journal"):
            shutil.move(part, aside)
    shutil.move(aside / "incoming", folder / FILE_NAME)
    return aside


def _is_whole(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1&mode=ro", uri=True)) as db:
            database.check(db, path)
    except (sqlite3.Error, UsageError):
        return False
    return True


def _state(book: Gradebook) -> str:
    counters = book.db.execute(
        "SELECT (SELECT max(id) FROM decisions), (SELECT total(revision) FROM rubric),"
        " (SELECT max(id) FROM attempts), (SELECT group_concat(scores) FROM exports)"
    ).fetchone()
    return hashing.sha256(to_json([book.metadata("changes"), *counters]), 8)


def _stamp() -> str:
    return f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}"
