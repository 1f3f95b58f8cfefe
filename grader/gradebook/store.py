"""Defines what an open gradebook and an open term have in common: transactions, metadata and the damage check."""

import json
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from grader.gradebook import database
from grader.gradebook.types import Outline, Row

_Self = TypeVar("_Self", bound="Store")


def now() -> str:
    """Return the time in UTC, to the second. Stored times all have this form, so they compare as text."""
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), check_circular=False)


class Store(ABC):
    """One connection, for one thread. Use it in a `with` block. Any number may be open at once."""

    format: ClassVar[database.Format]

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder = folder
        self.path = folder / self.format.file_name
        self._checked = False
        try:
            self.db = database.connect(self.path, self.format, create)
        except sqlite3.Error as error:
            raise database.explain(error, self.path, self.format) or error from None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close()
        if isinstance(error, sqlite3.Error) and (
            explained := database.explain(error, self.path, self.format)
        ):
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
        """Refuse a damaged file. The first call reads all of it."""
        if not self._checked:
            database.check(self.db, self.path, self.format)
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
