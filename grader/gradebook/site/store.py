"""An open site.sqlite. Every commit reaches the disk before it returns."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from grader.core.errors import UsageError
from grader.gradebook.book import to_json

FILE_NAME = "site.sqlite"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"psit", "big")

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS people (
    staff INTEGER NOT NULL,
    id TEXT NOT NULL,  -- a TA's is their name
    name TEXT NOT NULL,
    keys TEXT NOT NULL,  -- every id that they are known by
    team TEXT NOT NULL,
    link TEXT UNIQUE,  -- the SHA-256 of their link's secret
    PRIMARY KEY (staff, id)
);
CREATE TABLE IF NOT EXISTS logins (login TEXT NOT NULL, staff INTEGER NOT NULL, id TEXT NOT NULL,
    PRIMARY KEY (login, staff, id), FOREIGN KEY (staff, id) REFERENCES people ON DELETE CASCADE);
CREATE TABLE IF NOT EXISTS assignments (
    name TEXT PRIMARY KEY,
    opens TEXT NOT NULL,
    published TEXT,
    answers TEXT NOT NULL,  -- the names that are graded as code
    handout TEXT NOT NULL REFERENCES contents,
    public_plan TEXT NOT NULL REFERENCES contents
);
CREATE TABLE IF NOT EXISTS contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);

-- Also the queue. An upload waits for its public check, and then to be admitted to its gradebook.
CREATE TABLE IF NOT EXISTS uploads (
    id INTEGER PRIMARY KEY,
    student TEXT NOT NULL,
    assignment TEXT NOT NULL REFERENCES assignments,
    number INTEGER NOT NULL,
    received TEXT NOT NULL,
    filename TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 TEXT NOT NULL REFERENCES contents,
    found TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'to_check',  -- then to_admit, then admitted
    checker INTEGER,  -- the worker that has it now
    has_work INTEGER,
    summary TEXT,
    report TEXT,
    UNIQUE (student, assignment, number)
);
CREATE INDEX IF NOT EXISTS uploads_waiting ON uploads (state, assignment);
CREATE TABLE IF NOT EXISTS turns (student TEXT PRIMARY KEY, at REAL NOT NULL, was_slow INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS regrades (
    id INTEGER PRIMARY KEY,
    student TEXT NOT NULL,
    assignment TEXT NOT NULL REFERENCES assignments,
    problem TEXT NOT NULL,
    request TEXT NOT NULL,
    asked TEXT NOT NULL,
    before REAL NOT NULL,
    after REAL,  -- NULL if it waits or was refused
    reply TEXT,
    marker TEXT,
    answered TEXT
);
CREATE INDEX IF NOT EXISTS regrades_by_student ON regrades (student, assignment);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Site:
    """One connection, for one thread. Use it in a `with` block. It is made if it is not there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE_NAME
        if not self.path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        with ExitStack() as on_failure:
            self.db = sqlite3.connect(self.path, timeout=60, isolation_level=None)
            on_failure.push(self)
            self._prepare()
            on_failure.pop_all()

    def _prepare(self) -> None:
        application, version = self.db.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not version and not self.db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self.db.execute("PRAGMA journal_mode = WAL")
            self.db.executescript(SCHEMA)
        elif application != APPLICATION_ID:
            raise UsageError(f"{self.path} is another program's database. Choose another folder.")
        elif version > VERSION:
            raise UsageError(
                f"{self.path} has format {version}, and this grader reads up to {VERSION}. Upgrade the grader."
            )
        self.db.execute("PRAGMA synchronous = FULL")
        self.db.execute("PRAGMA foreign_keys = ON")
        self.db.row_factory = sqlite3.Row

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close()
        if isinstance(error, sqlite3.OperationalError) or type(error) is sqlite3.DatabaseError:
            raise UsageError(f"A database in {self.folder} cannot be used: {error}.") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def metadata(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_metadata(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, to_json(value)))

    def content(self, sha256: str) -> bytes:
        return self.db.execute("SELECT content FROM contents WHERE sha256 = ?", (sha256,)).fetchone()[0]

    def keep(self, sha256: str, content: bytes) -> None:
        self.db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (sha256, content))
