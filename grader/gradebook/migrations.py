"""Holds the steps that bring an older gradebook up to today's format. database.py runs them in one transaction.

A step is frozen once it is released, so it uses only SQL and the standard library, and no code that may change.
"""

import hashlib
import json
import re
import sqlite3
from collections import defaultdict

# The words of these were made when a grade was read, and never stored.
_UNSTORED_KINDS = ("stale_mark", "stale_override", "unknown_time")

_FLAGS_OF_1 = {
    "Matched by name": "matched_by_name",
    "Handed in as": "unknown_group",
    "Two people have this name": "not_on_roster",
    "Not on the roster": "not_on_roster",
    "The latest attempt holds": "which_attempt",
    "Several attempts": "which_attempt",
    "No longer in the download": "withdrawn",
}


def _from_1(db: sqlite3.Connection) -> None:
    """Add the memory of exports, the attempt that a time belongs to, a flag's kind and a mark's maximum."""
    db.execute("ALTER TABLE attempts ADD roster_time TEXT")
    db.execute("UPDATE attempts SET details = json_insert(details, '$.code_only', json('true'))")
    db.execute("ALTER TABLE students ADD unsettled INTEGER NOT NULL DEFAULT 0")
    db.execute("ALTER TABLE students ADD allowance TEXT")
    db.execute(
        "CREATE TABLE exports (target TEXT NOT NULL, person TEXT NOT NULL, scores TEXT NOT NULL,"
        " at TEXT NOT NULL, PRIMARY KEY (target, person))"
    )
    facts = {key: json.loads(value) for key, value in db.execute("SELECT key, value FROM facts")}
    state = {"due": None, "unread_due": "", "draft": False, "locked": False}
    roster = [person | state for person in facts.get("roster") or []]
    db.execute("UPDATE facts SET value = ? WHERE key = 'roster'", (json.dumps(roster),))
    db.execute("DELETE FROM facts WHERE key = 'roster_covers'")
    times = {person["id"]: person["submitted"] for person in roster}

    for student, text, attempt in db.execute("SELECT student, details, attempt FROM students").fetchall():
        details = json.loads(text) | {"due": None, "partner": ""}
        details["flag_kinds"] = {
            flag: next((kind for start, kind in _FLAGS_OF_1.items() if flag.startswith(start)), "unread_file")
            for flag in details["flags"]
        }
        db.execute("UPDATE students SET details = ? WHERE student = ?", (json.dumps(details), student))
        db.execute(
            "UPDATE attempts SET roster_time = coalesce(?, roster_time) WHERE id = (SELECT max(id) FROM attempts"
            " WHERE id <= ? AND handle = (SELECT handle FROM attempts WHERE id = ?))",
            (times.get(student), facts.get("roster_covers", 0), attempt),
        )
        db.execute(
            "UPDATE decisions SET basis = ? WHERE student = ? AND kind = 'submitted'",
            (str(attempt or ""), student),
        )

    for question in facts.get("outline", {}).get("questions", []):
        db.execute(
            "UPDATE decisions SET value = json_insert(value, '$.out_of', ?)"
            " WHERE kind = 'mark' AND subject = ? AND value != 'null'",
            (question["points"], question["name"]),
        )


def _from_2(db: sqlite3.Connection) -> None:
    """Add each attempt's arrival, each student's partners, and who is who on the course site."""
    db.execute("ALTER TABLE attempts ADD arrived TEXT NOT NULL DEFAULT ''")
    _keep_accepted_flags(db)
    _store_flags_by_kind(db)
    _add_partners(db)
    _add_site_class(db)
    _add_shown_scores(db)
    _keep_counted_attempts(db)
    _add_wrong_answers(db)
    db.execute("ALTER TABLE students ADD outcomes TEXT")
    db.execute("CREATE INDEX attempts_by_digest ON attempts (digest)")
    db.execute("CREATE INDEX students_by_attempt ON students (attempt, student)")
    db.execute("CREATE INDEX decisions_by_subject ON decisions (kind, subject, student)")
    db.execute("UPDATE students SET dirty = dirty + 1, row = NULL")


def _store_flags_by_kind(db: sqlite3.Connection) -> None:
    """Store each flag as a kind and a text. Drop unknown_time, which is now found whenever a grade is read."""
    for student, text in db.execute("SELECT student, details FROM students").fetchall():
        details = json.loads(text)
        kinds = details.pop("flag_kinds")
        details["flags"] = [[kinds[flag], flag] for flag in details["flags"] if kinds[flag] != "unknown_time"]
        db.execute("UPDATE students SET details = ? WHERE student = ?", (json.dumps(details), student))


def _add_partners(db: sqlite3.Connection) -> None:
    """List as partners the members of a group of up to six, and those who share an upload."""
    groups, uploads = defaultdict(set), defaultdict(set)
    for student, group, digest, names in db.execute(
        "SELECT student, json_extract(s.details, '$.group'), digest, json_extract(a.details, '$.tops')"
        " FROM students s LEFT JOIN attempts a ON id = attempt"
    ):
        if group := re.sub(r"[\W_]", "", group.casefold()):
            groups[group].add(student)
        if digest and names != "[]":
            uploads[digest, names].add(student)
    partners: dict[str, set[str]] = defaultdict(set)
    for team in [*(group for group in groups.values() if len(group) <= 6), *uploads.values()]:
        for student in team:
            partners[student] |= team - {student}
    for (student,) in db.execute("SELECT student FROM students").fetchall():
        db.execute(
            "UPDATE students SET details = json_set(details, '$.partners', json(?)) WHERE student = ?",
            (json.dumps(sorted(partners[student])), student),
        )


def _add_shown_scores(db: sqlite3.Connection) -> None:
    """Add the score that each student was shown. Format 2 did not record it, so none is taken to be known."""
    db.execute("INSERT OR REPLACE INTO facts VALUES ('shown_is_unknown', 'true')")
    db.execute("ALTER TABLE students ADD shown REAL")
    db.execute("ALTER TABLE moves ADD shown REAL")


def _keep_counted_attempts(db: sqlite3.Connection) -> None:
    """Record which attempt counts for each student. Format 2 put attempts in another order."""
    counted = dict(db.execute("SELECT student, attempt FROM students WHERE attempt NOTNULL").fetchall())
    last = db.execute("SELECT max(id) FROM attempts").fetchone()[0]
    kept = json.dumps({"counted": counted, "last_attempt": last})
    db.execute("INSERT OR REPLACE INTO facts VALUES ('before_upgrade', ?)", (kept,))


def _add_wrong_answers(db: sqlite3.Connection) -> None:
    """Add the table of groups of wrong answers. The stored results join it when staff first list the groups."""
    db.execute(
        "CREATE TABLE wrong_answers (student TEXT NOT NULL REFERENCES students ON DELETE CASCADE,"
        " problem TEXT NOT NULL, group_id TEXT NOT NULL, earlier_id TEXT NOT NULL,"
        " explained INTEGER NOT NULL, PRIMARY KEY (student, problem))"
    )
    db.execute("INSERT OR REPLACE INTO facts VALUES ('ungrouped', 'true')")


def _add_site_class(db: sqlite3.Connection) -> None:
    """Record the people whom the site put on the roster. Format 2 gave them the line number -1."""
    row = db.execute("SELECT value FROM facts WHERE key = 'roster'").fetchone()
    roster = (json.loads(row[0]) if row else None) or []
    if from_site := [person for person in roster if person["line"] == -1]:
        accounts = {person["id"]: person["id"] for person in from_site}
        facts = [("site_class", json.dumps(from_site)), ("accounts", json.dumps(accounts))]
        db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts)


def _keep_accepted_flags(db: sqlite3.Connection) -> None:
    """Tie each acceptance that is in force to the attempt that counts. Call it before rows are reset.

    Format 2 knew an accepted flag by a hash of its words.
    """
    acceptances = db.execute(
        "SELECT d.id, subject, basis, attempt, details, result, iif(dirty, NULL, row)"
        " FROM decisions d JOIN students USING (student) LEFT JOIN results USING (student)"
        " WHERE value = 'true' AND d.id IN"
        " (SELECT max(id) FROM decisions WHERE kind = 'accept' GROUP BY student, subject)"
    ).fetchall()
    for decision, kind, basis, attempt_id, details, result, row in acceptances:
        attempt = str(attempt_id or "")
        words = sorted({*_flag_texts(details, kind), *_flag_texts(result, kind)})
        in_force = basis == hashlib.sha256(json.dumps([attempt, words]).encode()).hexdigest()[:32]
        if kind in _UNSTORED_KINDS and row:
            in_force = not _flag_texts(row, kind)  # A row lists only the flags that were not accepted.
        if in_force:
            db.execute("UPDATE decisions SET basis = ? WHERE id = ?", (attempt, decision))


def _flag_texts(stored: str | None, kind: str) -> list[str]:
    kinds = json.loads(stored or "{}").get("flag_kinds", {})
    return [text for text, its_kind in kinds.items() if its_kind == kind]


STEPS = {1: _from_1, 2: _from_2}
"""By the version that each starts from."""
