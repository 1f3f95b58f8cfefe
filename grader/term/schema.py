"""Defines the tables of a term's store. A change to them, or to the JSON in them, needs a new version and a step."""

import sqlite3

from grader.gradebook import database
from grader.gradebook.schema import EXPORTS_TABLE

FILE_NAME = "term.sqlite"
BACKUPS = ".backups"
SERVE_LOCK = ".serve.lock"  # held by `grader serve` while it runs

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


def _find_damage(db: sqlite3.Connection) -> str | None:
    return database.find_zeroed_text(db, _TEXT_COLUMNS)


TERM = database.Format(
    file_name=FILE_NAME,
    backups=BACKUPS,
    application_id=int.from_bytes(b"pstm", "big"),
    version=2,  # Format 1 was two other files, which upgrade.py reads.
    schema=SCHEMA,
    steps={},
    find_damage=_find_damage,
    state_query=(
        "SELECT (SELECT value FROM facts WHERE key = 'changes'), (SELECT max(id) FROM uploads),"
        " (SELECT group_concat(scores) FROM exports)"
    ),
)
