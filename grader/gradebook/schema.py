"""Defines the gradebook's tables. A change to them, or to the JSON in them, needs a step in migrations.py."""

import sqlite3
import zlib

from grader.gradebook import database
from grader.gradebook.migrations import STEPS

FILE_NAME = "gradebook.sqlite"
BACKUPS = "backups"
_STUDENT = "student TEXT NOT NULL REFERENCES students ON DELETE CASCADE"

EXPORTS_TABLE = """
-- What a cell of a platform's gradebook may hold if nobody has changed it there, as a JSON list.
CREATE TABLE IF NOT EXISTS exports (
    target TEXT NOT NULL,  -- the platform and its column
    person TEXT NOT NULL,  -- the platform's id
    scores TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (target, person)
);
"""

SCHEMA = f"""
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS plans (fingerprint TEXT PRIMARY KEY, plan BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);

-- All that was ever handed in. `handle` is the sender as the download names them.
CREATE TABLE IF NOT EXISTS attempts (
    id INTEGER PRIMARY KEY,
    handle TEXT NOT NULL,
    label TEXT NOT NULL,
    digest TEXT NOT NULL,
    seen INTEGER NOT NULL,  -- the last run whose download held it
    details TEXT NOT NULL,
    roster_time TEXT,  -- when a roster said that it was handed in
    arrived TEXT NOT NULL DEFAULT '',  -- when it first reached the grader; empty before format 3
    UNIQUE (handle, label, digest)
);
CREATE INDEX IF NOT EXISTS attempts_by_digest ON attempts (digest);
CREATE TABLE IF NOT EXISTS students (
    student TEXT PRIMARY KEY,
    stem TEXT NOT NULL,
    details TEXT NOT NULL,
    attempt INTEGER REFERENCES attempts,  -- the one that counts
    fault TEXT,  -- why the grade is withheld
    kept REAL NOT NULL DEFAULT 0,
    dirty INTEGER NOT NULL DEFAULT 1,  -- how many changes `row`, `outcomes` and the student's files are behind
    row TEXT,
    scored TEXT,  -- the last row that was not withheld, with which a regrade is compared
    unsettled INTEGER NOT NULL DEFAULT 0,  -- until a run has made that comparison, the first decision to follow it
    allowance TEXT,  -- what the term gives them here, as it last worked that out
    shown REAL,  -- the score that they were last given, unless a run has changed it since
    outcomes TEXT  -- what class.html counts, so that it need not read every result
);
CREATE INDEX IF NOT EXISTS students_by_attempt ON students (attempt, student);
CREATE TABLE IF NOT EXISTS results (
    {_STUDENT} PRIMARY KEY,
    digest TEXT NOT NULL,  -- of the attempt
    fingerprint TEXT NOT NULL,  -- of the assignment
    result TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS answers (
    {_STUDENT}, question TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (student, question)
);

-- The group of each failed problem in `results`. groups.py explains the ids.
CREATE TABLE IF NOT EXISTS wrong_answers (
    {_STUDENT},
    problem TEXT NOT NULL,
    group_id TEXT NOT NULL,  -- empty if the work no longer fails
    earlier_id TEXT NOT NULL,  -- the marked group that this work was in before a regrade, if any
    explained INTEGER NOT NULL,  -- whether its hint names a mistake
    PRIMARY KEY (student, problem)
);
CREATE TABLE IF NOT EXISTS rubric (
    id INTEGER PRIMARY KEY,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    points REAL NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,
    deleted INTEGER NOT NULL DEFAULT 0,
    given_text TEXT,  -- as written.yaml last gave it; NULL for a marker's own item
    given_points REAL
);

-- Marks, overrides, extensions, times, statuses, accepted flags, voided cases and groups' marks. Rows are never
-- removed: the last of a kind on a subject holds, its id is its revision, and a value of null withdraws it.
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY,
    student TEXT NOT NULL,  -- empty for the whole class
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    value TEXT NOT NULL,
    basis TEXT NOT NULL,  -- a digest of what was judged or, for a time, the attempt's id
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS decisions_by_student ON decisions (student, kind, subject);
CREATE INDEX IF NOT EXISTS decisions_by_subject ON decisions (kind, subject, student);
CREATE TABLE IF NOT EXISTS moves (
    {_STUDENT}, before REAL, after REAL, why TEXT NOT NULL, at TEXT NOT NULL, told INTEGER NOT NULL DEFAULT 0,
    shown REAL  -- the student's `shown` when this happened
);
CREATE INDEX IF NOT EXISTS moves_by_student ON moves (student);
CREATE TABLE IF NOT EXISTS files (
    path TEXT NOT NULL, state TEXT NOT NULL, student TEXT NOT NULL, reason TEXT NOT NULL
);
{EXPORTS_TABLE}"""

_JSON_COLUMNS = [
    ("facts", "value"),
    ("attempts", "details"),
    ("students", "details"),
    ("students", "scored || row"),
    ("decisions", "value"),
    ("results", "result"),
]


def _find_damage(db: sqlite3.Connection) -> str | None:
    """Name any damage to the plans or the JSON, which SQLite's own check cannot see."""
    for (plan,) in db.execute("SELECT plan FROM plans"):
        try:
            zlib.decompress(plan)
        except zlib.error:
            return "its plan is damaged"
    # A gradebook is also checked before its upgrade, when it lacks the newer columns.
    (version,) = db.execute("PRAGMA user_version").fetchone()
    newer = [("students", "outcomes")] if version >= 3 else []
    return database.find_zeroed_text(db, _JSON_COLUMNS + newer)


GRADEBOOK = database.Format(
    file_name=FILE_NAME,
    backups=BACKUPS,
    application_id=int.from_bytes(b"pset", "big"),
    version=3,
    schema=SCHEMA,
    steps=STEPS,
    find_damage=_find_damage,
    state_query=(
        "SELECT (SELECT value FROM facts WHERE key = 'changes'), (SELECT max(id) FROM decisions),"
        " (SELECT total(revision) FROM rubric), (SELECT max(id) FROM attempts),"
        " (SELECT group_concat(scores) FROM exports)"
    ),
)
