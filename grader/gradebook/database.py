"""Opens, upgrades, copies and checks the SQLite files that hold grades. Each is opened as a `Store`."""

import json
import os
import shutil
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from grader.core import hashing
from grader.core.files import atomic_write
from grader.errors import UsageError
from grader.gradebook.types import Outline, Row

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
_WAIT_SECONDS = 60  # for another writer
_SIGNS_OF_DAMAGE = ("not a database", "malformed", "decode to UTF-8", "file format")


@dataclass(frozen=True)
class Format:
    """What distinguishes one kind of database from another."""

    file_name: str
    backups: str  # the folder of its automatic backups, relative to the database's own
    application_id: int
    version: int
    schema: str  # the statements that create its tables
    steps: Mapping[int, Callable[[sqlite3.Connection], None]]  # migrations, by the version they start from
    find_damage: Callable[[sqlite3.Connection], str | None]  # checks beyond SQLite's own
    state_query: str  # gives one row, which differs whenever a new backup is needed

    def backups_in(self, folder: Path) -> list[Path]:
        """List the backups of the database in `folder`, the newest first."""
        found = sorted((folder / self.backups).glob("*.sqlite"), reverse=True)
        # A copy from before an upgrade is older than every regular backup.
        return sorted(found, key=lambda path: path.name.startswith("format-"))


class Damaged(UsageError):
    """A database is gone, empty or corrupt."""

    def __init__(self, path: Path, kind: Format, cause: str) -> None:
        remedy = f"Restore it from a copy with: grader restore {path.parent} COPY"
        if kind.backups_in(path.parent):
            remedy = f"Go back to the last backup with: grader restore {path.parent}"
        super().__init__(f"{path} cannot be used: {cause}. Nothing was overwritten. {remedy}")

    def __reduce__(self) -> tuple[type[UsageError], tuple[str]]:
        # It may be raised in a worker process, and only its message has to come back.
        return UsageError, (str(self),)


def connect(path: Path, kind: Format, create: bool) -> sqlite3.Connection:
    """Open a database in today's format. An older one is checked, backed up and upgraded first.

    One that cannot be written is opened as a read-only copy. Raise Damaged if it is empty, unless `create`.
    """
    # SQLite takes an empty file for a new database, and deletes the log beside it.
    if not create and not path.stat().st_size:
        raise Damaged(path, kind, "it is empty")
    writable = all(os.access(place, os.W_OK) for place in (path.parent, path) if place.exists())
    if writable:
        db = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    else:
        db = _temporary_copy(path)
    try:
        version = _version(db, path, kind)
        if not version and not create:
            raise Damaged(path, kind, "it is empty")
        if not version:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(
                f"BEGIN IMMEDIATE; {kind.schema} PRAGMA application_id = {kind.application_id};"
                f" PRAGMA user_version = {kind.version}; COMMIT;"
            )
        elif version < kind.version:
            check(db, path, kind)
            _upgrade(db, path, kind, back_up=writable)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        db.execute(f"PRAGMA query_only = {not writable}")
    except BaseException:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


def _version(db: sqlite3.Connection, path: Path, kind: Format) -> int:
    """Return the format of a database, or 0 if it has no tables. Raise UsageError if it is newer or not ours."""
    application, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        return 0
    if application != kind.application_id:
        raise UsageError(f"{path} is another program's database. Choose another folder.")
    if version > kind.version:
        raise UsageError(
            f"{path} has format {version}, and this grader reads up to {kind.version}. Upgrade the grader."
        )
    return int(version)


def _upgrade(db: sqlite3.Connection, path: Path, kind: Format, back_up: bool) -> None:
    """Run the migrations in one transaction. The backup is made while nobody else can write."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version < kind.version:  # Another process may have upgraded it meanwhile.
            if back_up:
                copy(path, path.parent / kind.backups / f"format-{version}.sqlite")
            for older in range(version, kind.version):
                kind.steps[older](db)
            db.execute(f"PRAGMA user_version = {kind.version}")


def _temporary_copy(path: Path) -> sqlite3.Connection:
    """Open a copy of a read-only database, since SQLite must write beside a database even to read its log."""
    with tempfile.TemporaryDirectory() as folder:
        for part in path.parent.glob(f"{path.name}*"):
            shutil.copyfile(part, Path(folder, part.name))
        db = sqlite3.connect("", isolation_level=None)
        with closing(sqlite3.connect(Path(folder, path.name))) as source:
            source.backup(db)
    return db


def open_as_it_is(path: Path) -> sqlite3.Connection:
    """Open an existing database of any format, without creating or upgrading it."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, timeout=_WAIT_SECONDS)


def copy(path: Path, target: Path) -> None:
    """Copy a database, even while it is in use, to one file that only its owner can read."""
    with atomic_write(target) as partial:
        partial.touch(mode=PRIVATE_FILE)
        with closing(open_as_it_is(path)) as source, closing(sqlite3.connect(partial)) as db:
            source.backup(db)


def check(db: sqlite3.Connection, path: Path, kind: Format) -> None:
    """Read the whole database, and raise Damaged if any of it is corrupt."""
    if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        raise Damaged(path, kind, "part of it is damaged")
    # SQLite's check covers its trees, but not the pages that hold the ends of long values.
    for sha256, content in db.execute("SELECT sha256, content FROM contents"):
        if hashing.sha256(content) != sha256:
            raise Damaged(path, kind, "a student's file in it is damaged")
    if cause := kind.find_damage(db):
        raise Damaged(path, kind, cause)


def find_zeroed_text(db: sqlite3.Connection, columns: list[tuple[str, str]]) -> str | None:
    """Name the first table in which a JSON column holds a zero byte, as a lost page leaves behind."""
    for table, column in columns:
        # Python finds a byte several times as fast as SQLite's `instr` does.
        if any(
            text and b"\0" in text for (text,) in db.execute(f"SELECT CAST({column} AS BLOB) FROM {table}")
        ):
            return f"its {table} are damaged"
    return None


def explain(error: sqlite3.Error, path: Path, kind: Format) -> UsageError | None:
    """Turn a fault of the disk or the file into a message. Return None for a fault in our own SQL."""
    cause = str(error)
    if any(sign in cause for sign in _SIGNS_OF_DAMAGE):
        return Damaged(path, kind, cause.partition(" column ")[0])
    if "full" in cause or "I/O" in cause:
        remedy = "Free some space and run the same command again: what was saved is kept"
    elif "locked" in cause:
        remedy = "Close the program that is writing to it and try again"
    elif "unable to open" in cause or "readonly" in cause:
        remedy = "Check that you may write to its folder"
    else:
        return None
    return UsageError(f"{path} cannot be used: {cause}. {remedy}.")


_Self = TypeVar("_Self", bound="Store")


def now() -> str:
    """Return the time in UTC, to the second. Stored times all have this form, so they compare as text."""
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)


class Store(ABC):
    """One connection, for one thread. Use it in a `with` block. Any number may be open at once."""

    format: ClassVar[Format]

    def __init__(self, folder: Path, create: bool = False) -> None:
        """Open the database in `folder`, upgrading it if needed. A fault of the disk or the file raises UsageError."""
        self.folder = folder
        self.path = folder / self.format.file_name
        self._checked = False
        try:
            self.db = connect(self.path, self.format, create)
        except sqlite3.Error as error:
            raise explain(error, self.path, self.format) or error from None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close the connection, and turn a fault of the disk or the file inside the block into UsageError."""
        self.db.close()
        if isinstance(error, sqlite3.Error) and (explained := explain(error, self.path, self.format)):
            raise explained from None

    @abstractmethod
    def outline(self) -> Outline:
        """Describe what the grades are for."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Yield everyone's grade in brief, in order of id."""

    @abstractmethod
    def downloads(self) -> Mapping[str, object]:
        """Return, by path, the files that the grades are made from. An export must not overwrite them."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write all or nothing, as the only writer. An inner transaction joins the outer."""
        if self.db.in_transaction:
            yield
            return
        try:
            self.db.execute("BEGIN IMMEDIATE")
            yield
            self.db.commit()
        except BaseException:
            self.db.rollback()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make reads agree with one another, without keeping a writer waiting."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN")
        try:
            yield
        finally:
            # On Python 3.10, `rollback()` would also break any query that the caller is still reading.
            if self.db.in_transaction:
                self.db.execute("ROLLBACK")

    def make_durable(self) -> None:
        """Make every later commit reach the disk before it returns."""
        self.db.execute("PRAGMA synchronous = FULL")

    def check(self) -> None:
        """Raise Damaged if the file is corrupt. It is read in full until one call has passed, and then not again."""
        if not self._checked:
            check(self.db, self.path, self.format)
            self._checked = True

    def fetch(self, query: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None if it has no row."""
        row = self.db.execute(query, values).fetchone()
        return row[0] if row else None

    def fetch_json(self, query: str, *values: object) -> Any:
        """Return what `fetch` does, decoded from JSON."""
        return json.loads(self.fetch(query, *values) or "null")

    def metadata(self, key: str) -> Any:
        """Return what `set_metadata` stored, or None."""
        return self.fetch_json("SELECT value FROM facts WHERE key = ?", key)

    def set_metadata(self, key: str, value: object) -> bool:
        """Store something about the whole class, and say whether it changed."""
        text = to_json(value)
        if self.fetch("SELECT value FROM facts WHERE key = ?", key) == text:
            return False
        self.db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, text))
        return True

    def note_change(self) -> None:
        """Note that the last backup, and any overview that was written, are out of date."""
        self.set_metadata("changes", (self.metadata("changes") or 0) + 1)
