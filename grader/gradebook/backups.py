"""Makes automatic backups of a gradebook or a term's store, and puts one back."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

from filelock import FileLock

from grader.core import hashing
from grader.errors import UsageError
from grader.gradebook import database
from grader.gradebook.database import PRIVATE_FILE, PRIVATE_FOLDER, Format, Store, to_json

KEPT = 3
_LOG_SUFFIXES = ("-wal", "-shm", "-journal")


def back_up(store: Store, spacing_seconds: float = 0) -> None:
    """Copy a database into its backups, unless it is unchanged or the last copy is newer than the spacing.

    Only the latest KEPT copies stay. Raise Damaged, and copy nothing, if the database is corrupt.
    """
    folder, stem = store.folder / store.format.backups, store.path.stem
    with FileLock(store.folder / ".backups.lock"):
        earlier = sorted(folder.glob(f"{stem}-*.sqlite"))
        if earlier and time.time() - earlier[-1].stat().st_mtime < spacing_seconds:
            return
        state = hashing.sha256(to_json(list(store.db.execute(store.format.state_query).fetchone())), 8)
        if earlier and earlier[-1].stem.endswith(state):
            return
        database.check(store.db, store.path, store.format)
        database.copy(store.path, folder / f"{stem}-{stamp()}-{state}.sqlite")
        for old in earlier[: 1 - KEPT]:
            old.unlink()


def choose(folder: Path, kind: Format, wanted: Path | None) -> Path:
    """Return the backup `wanted`, or else the newest sound one. Raise UsageError if it is damaged or absent."""
    if wanted:
        if not is_usable(wanted, kind):
            raise UsageError(
                f"{wanted} is not a whole copy of {kind.file_name}."
                " Leave it out to take the newest backup that is."
            )
        return wanted
    for path in kind.backups_in(folder):
        if is_usable(path, kind):
            return path
    raise UsageError(
        f"{folder / kind.backups} holds no whole backup. Name a copy of your own after {folder}."
    )


def is_usable(backup: Path, kind: Format) -> bool:
    """Say whether a file is an undamaged database of this kind, in a format that this grader reads."""
    try:
        with closing(sqlite3.connect(f"{backup.resolve().as_uri()}?immutable=1&mode=ro", uri=True)) as db:
            database.check(db, backup, kind)
            query = "SELECT * FROM pragma_application_id, pragma_user_version"
            application, version = db.execute(query).fetchone()
    except (sqlite3.Error, UsageError):
        return False
    return bool(application == kind.application_id and version <= kind.version)


def restore(folder: Path, kind: Format, backup: Path) -> Path:
    """Put a backup in the database's place, and return the folder to which the old one was moved.

    Nobody may have the database open.
    """
    aside = folder / kind.backups / f"replaced-{stamp()}"
    aside.mkdir(PRIVATE_FOLDER, parents=True)
    incoming = aside / "incoming"
    incoming.touch(PRIVATE_FILE)
    shutil.copyfile(backup, incoming)
    # The old log must go too: SQLite would apply it to the restored file, and corrupt that.
    for part in files_of(folder / kind.file_name):
        shutil.move(part, aside)
    shutil.move(incoming, folder / kind.file_name)
    return aside


def files_of(path: Path) -> list[Path]:
    """List the files that make up a database: its logs, and then the database itself."""
    parts = [path.with_name(path.name + suffix) for suffix in (*_LOG_SUFFIXES, "")]
    return [part for part in parts if part.exists()]


def stamp() -> str:
    """Return the time as a part of a file's name, which sorts in order."""
    return f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}"


def lost_rows(store: Store, replaced: Path, query: str) -> list[tuple[str, ...]]:
    """Return the rows that a query gives in a database that was replaced, and does not give in `store`.

    It raises sqlite3.Error if the replaced database cannot be read.
    """
    kept = {tuple(row) for row in store.db.execute(query)}
    with closing(database.open_as_it_is(replaced)) as db:
        return [row for row in db.execute(query) if row not in kept]
