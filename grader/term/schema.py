"""Defines the tables of a term's store, and upgrades format 1, which was `site.sqlite` and `.term/gradebook.sqlite`.

A change to the tables, or to the JSON in them, needs a new version and a step.
"""

import json
import secrets
import shutil
import sqlite3
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from filelock import FileLock, Timeout

from grader.core.files import atomic_write
from grader.errors import UsageError
from grader.gradebook import backups, database
from grader.gradebook.database import PRIVATE_FILE, PRIVATE_FOLDER
from grader.gradebook.schema import EXPORTS_TABLE

FILE_NAME = "term.sqlite"
BACKUPS = ".backups"

SCHEMA = f"""
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Each student's total, as the last run worked it out.
CREATE TABLE IF NOT EXISTS totals (student TEXT PRIMARY KEY, row TEXT NOT NULL);
{EXPORTS_TABLE}
-- Students of different gradebooks who were found to be one person by their name.
CREATE TABLE IF NOT EXISTS name_matches (
    entry TEXT PRIMARY KEY,  -- the assignment, with the name and ids that its gradebook had
    person INTEGER NOT NULL
);

-- The rest belongs to the course site. Nobody is ever deleted, so an id is never given to someone else.
CREATE TABLE IF NOT EXISTS people (
    staff INTEGER NOT NULL,
    id TEXT NOT NULL,  -- a TA's is their name
    name TEXT NOT NULL,
    keys TEXT NOT NULL,  -- every id that they are known by
    team TEXT NOT NULL,  -- their group in the latest roster
    link TEXT UNIQUE,  -- the SHA-256 of their link's secret
    joined TEXT,  -- when they were added, if an assignment had been opened by then
    removed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (staff, id)
);
CREATE TABLE IF NOT EXISTS logins (
    login TEXT NOT NULL,
    staff INTEGER NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (login, staff, id),
    FOREIGN KEY (staff, id) REFERENCES people
);
CREATE TABLE IF NOT EXISTS contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS assignments (
    name TEXT PRIMARY KEY,
    opens TEXT NOT NULL,
    closed TEXT,
    published TEXT,
    removed TEXT,
    handout TEXT NOT NULL REFERENCES contents,
    public_plan TEXT NOT NULL REFERENCES contents
);

-- Who takes each assignment, and in which group.
CREATE TABLE IF NOT EXISTS enrolments (
    assignment TEXT NOT NULL,
    student TEXT NOT NULL,
    team TEXT NOT NULL,
    PRIMARY KEY (assignment, student)
);

-- This is also the queue. An upload waits for its public check, and then to be admitted to its gradebook.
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
    kept TEXT NOT NULL DEFAULT '{{}}',  -- the files that it keeps of an earlier attempt: path to SHA-256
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
"""

_TEXT_COLUMNS = [("facts", "value"), ("totals", "row"), ("uploads", "report"), ("regrades", "request")]


_SITE = "site.sqlite"
_TOTALS = ".term/gradebook.sqlite"
_SITE_COLUMNS = {
    "facts": "key, value",
    "people": "staff, id, name, keys, team, link",
    "logins": "login, staff, id",
    "contents": "sha256, content",
    "assignments": "name, opens, published, handout, public_plan",
    "uploads": "id, student, assignment, number, received, filename, size, sha256, found, state, has_work,"
    " summary, report",
    "turns": "student, at, was_slow",
    "regrades": "id, student, assignment, problem, request, asked, before, after, reply, marker, answered",
}


TERM = database.Format(
    file_name=FILE_NAME,
    backups=BACKUPS,
    application_id=int.from_bytes(b"pstm", "big"),
    version=2,  # Format 1 was two other files, which `upgrade` reads.
    schema=SCHEMA,
    steps={},
    find_damage=lambda db: database.find_zeroed_text(db, _TEXT_COLUMNS),
    state_query=(
        "SELECT (SELECT value FROM facts WHERE key = 'changes'), (SELECT max(id) FROM uploads),"
        " (SELECT group_concat(scores) FROM exports)"
    ),
)


def take_serve_lock(folder: Path, refusal: str) -> AbstractContextManager[object]:
    """Take the lock that `grader serve` holds while it runs. If it is running, raise `refusal` as a UsageError."""
    try:
        return FileLock(folder / ".serve.lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(refusal) from None


def needs_upgrade(folder: Path) -> bool:
    has_old_files = (folder / _SITE).exists() or (folder / _TOTALS).exists()
    return has_old_files and not (folder / FILE_NAME).exists()


def upgrade(folder: Path) -> None:
    """Back up the old files, and replace them by the new store. If this fails, they stay as they were."""
    with FileLock(folder / ".upgrade.lock"):
        if not needs_upgrade(folder):  # Another process came first.
            return
        _require_site_file(folder)
        # An older site would go on writing uploads to the old file.
        refusal = f"An older `grader serve` is serving {folder}. Stop it, so that the term can be upgraded."
        with take_serve_lock(folder, refusal):
            kept = folder / BACKUPS / "format-1"
            try:
                _write_store(folder, kept)
            except sqlite3.Error as error:
                raise UsageError(
                    f"The term in {folder} cannot be upgraded: {error}. Nothing was overwritten."
                    f" If {_SITE} or {_TOTALS} is damaged, put a copy in its place."
                ) from None
            for part in backups.files_of(folder / _SITE):
                part.unlink()
            if (folder / _TOTALS).exists():
                shutil.rmtree((folder / _TOTALS).parent)


def _require_site_file(folder: Path) -> None:
    """Refuse a term that has lost site.sqlite. Its gradebooks show whether it had one."""
    if (folder / _SITE).exists():
        return
    for gradebook in sorted(folder.glob("*/gradebook.sqlite")):
        if _fact_in(gradebook, "site_roster"):
            raise UsageError(
                f"{gradebook.parent} was on a course site, but {folder / _SITE}, which holds its links and uploads,"
                f" is gone. Nothing was changed. Put a copy in its place. To go on without them, move"
                f" {(folder / _TOTALS).parent} out of {folder}."
            )


def _write_store(folder: Path, kept: Path) -> None:
    """Write term.sqlite from a term's format 1 files, and leave copies of those in the folder `kept`."""
    kept.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    with atomic_write(folder / FILE_NAME) as partial, ExitStack() as stack:
        partial.touch(mode=PRIVATE_FILE)
        db = stack.enter_context(closing(database.connect(partial, TERM, create=True)))
        if (folder / _SITE).exists():
            _attach_copy(db, folder / _SITE, kept / "site.sqlite", "site")
            for table, columns in _SITE_COLUMNS.items():
                db.execute(
                    f"INSERT INTO {table} ({columns}) SELECT {columns} FROM site.{table} ORDER BY rowid"
                )
            _enrol(db, folder)
        if (folder / _TOTALS).exists():
            _attach_copy(db, folder / _TOTALS, kept / "totals.sqlite", "old")
            db.execute("INSERT INTO main.exports SELECT target, person, scores, at FROM old.exports")
            db.execute("INSERT INTO main.facts SELECT 'policy', value FROM old.facts WHERE key = 'course'")
            db.execute("INSERT INTO main.facts SELECT * FROM old.facts WHERE key = 'canvas_job'")
        database.check(db, folder / _SITE, TERM)


def _attach_copy(db: sqlite3.Connection, path: Path, copy: Path, name: str) -> None:
    """Copy the database at `path`, and attach the copy as `name`. Raise DatabaseError if empty or damaged."""
    if not path.stat().st_size:
        raise sqlite3.DatabaseError(f"{path.name} is empty")
    database.copy(path, copy)
    db.execute(f"ATTACH ? AS {name}", (str(copy),))
    if db.execute(f"PRAGMA {name}.integrity_check(1)").fetchone()[0] != "ok":
        raise sqlite3.DatabaseError(f"{path.name} is damaged")


def _enrol(db: sqlite3.Connection, folder: Path) -> None:
    """Give each assignment the class, in the groups that its own gradebook has now."""
    students = db.execute("SELECT id, team FROM main.people WHERE NOT staff").fetchall()
    for (name,) in db.execute("SELECT name FROM main.assignments").fetchall():
        teams = _teams_in(folder / name / "gradebook.sqlite")
        db.executemany(
            "INSERT INTO enrolments VALUES (?, ?, ?)",
            [
                (name, student, team if teams is None else teams.get(student, ""))
                for student, team in students
            ],
        )
    # A new version makes the site look at each gradebook's roster again.
    db.execute("INSERT OR REPLACE INTO main.facts VALUES ('roster', ?)", (json.dumps(secrets.token_hex(8)),))


def _teams_in(gradebook: Path) -> dict[str, str] | None:
    """Return the group of each student whom the site enrolled, or None if the gradebook cannot be read."""
    roster = _fact_in(gradebook, "roster")
    if roster is None:
        return None
    return {person["id"]: person["group"] for person in json.loads(roster) if person["line"] == -1}


def _fact_in(gradebook: Path, key: str) -> str | None:
    """Return one of a gradebook's facts as JSON, without upgrading it, or None if that cannot be read."""
    try:
        with closing(database.open_as_it_is(gradebook)) as db:
            row = db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
    except sqlite3.Error:
        return None
    return row[0] if row else None
