"""Upgrades the accepted flags of a format 2 gradebook, which were known by a hash of their words.

This is part of a migration, so it is frozen: it uses only the standard library.
"""

import hashlib
import json
import sqlite3

# The words of these were made when a grade was read, and never stored.
_UNSTORED_KINDS = ("stale_mark", "stale_override", "unknown_time")


def upgrade(db: sqlite3.Connection) -> None:
    """Tie each acceptance that is in force to the attempt that counts. Call it before rows are reset."""
    acceptances = db.execute(
        "SELECT d.id, subject, basis, attempt, details, result, iif(dirty, NULL, row)"
        " FROM decisions d JOIN students USING (student) LEFT JOIN results USING (student)"
        " WHERE value = 'true' AND d.id IN"
        " (SELECT max(id) FROM decisions WHERE kind = 'accept' GROUP BY student, subject)"
    ).fetchall()
    for decision, kind, basis, attempt_id, details, result, row in acceptances:
        attempt = str(attempt_id or "")
        words = sorted({*_words(details, kind), *_words(result, kind)})
        in_force = basis == hashlib.sha256(json.dumps([attempt, words]).encode()).hexdigest()[:32]
        if kind in _UNSTORED_KINDS and row:
            in_force = not _words(row, kind)  # A row lists only the flags that were not accepted.
        if in_force:
            db.execute("UPDATE decisions SET basis = ? WHERE id = ?", (attempt, decision))


def _words(stored: str | None, kind: str) -> list[str]:
    kinds = json.loads(stored or "{}").get("flag_kinds", {})
    return [text for text, its_kind in kinds.items() if its_kind == kind]
