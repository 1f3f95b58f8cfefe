"""Turns a term of format 1, which was `site.sqlite` and `.term/gradebook.sqlite`, into one `term.sqlite`."""

import json
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from grader.core.files import atomic_write
from grader.errors import UsageError
from grader.gradebook import backups, database
from grader.gradebook.database import PRIVATE_FILE, PRIVATE_FOLDER
from grader.term.schema import BACKUPS, FILE_NAME, SERVE_LOCK, TERM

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


def is_needed(folder: Path) -> bool:
    has_old_files = (folder / _SITE).exists() or (folder / _TOTALS).exists()
    return has_old_files and not (folder / FILE_NAME).exists()


def upgrade(folder: Path) -> None:
    """Back up the old files, and replace them by the new store. If this fails, they stay as they were."""
    with FileLock(folder / ".upgrade.lock"):
        if not is_needed(folder):  # Another process came first.
            return
        _require_site_file(folder)
        with _site_stopped(folder):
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


@contextmanager
def _site_stopped(folder: Path) -> Iterator[None]:
    """Refuse while an older site runs, since it would go on writing uploads to the old file."""
    try:
        lock = FileLock(folder / SERVE_LOCK).acquire(timeout=0)
    except Timeout:
        raise UsageError(
            f"An older `grader serve` is serving {folder}. Stop it, so that the term can be upgraded."
        ) from None
    with lock:
        yield


def _write_store(folder: Path, kept: Path) -> None:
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
