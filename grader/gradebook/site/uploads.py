"""Every upload, and the queue for their public checks."""

import json
import time
from typing import Any, NamedTuple

from grader.core.hashing import sha256
from grader.gradebook.book import to_json
from grader.gradebook.site.store import Site


class Upload(NamedTuple):
    id: int
    student: str
    assignment: str
    number: int  # among this student's, for this assignment
    received: str
    filename: str
    size: int
    sha256: str
    found: list[str]
    state: str
    has_work: bool | None  # None until it is checked
    summary: str | None


def _select(site: Site, condition: str, *values: object) -> list[Upload]:
    rows = site.db.execute(f"SELECT {', '.join(Upload._fields)} FROM uploads WHERE {condition}", values)
    return [Upload(**{**row, "found": json.loads(row["found"])}) for row in rows]


def store(
    site: Site, student: str, assignment: str, received: str, filename: str, content: bytes, found: list[str]
) -> Upload:
    digest = sha256(content)
    with site.transaction():
        site.keep(digest, content)
        added = site.db.execute(
            "INSERT INTO uploads (student, assignment, number, received, filename, size, sha256, found)"
            " SELECT ?, ?, count(*) + 1, ?, ?, ?, ?, ? FROM uploads WHERE student = ? AND assignment = ?",
            (
                student,
                assignment,
                received,
                filename,
                len(content),
                digest,
                to_json(found),
                student,
                assignment,
            ),
        )
        return _select(site, "id = ?", added.lastrowid)[0]


def of_student(site: Site, student: str, assignment: str) -> list[Upload]:
    """The latest first."""
    return _select(site, "student = ? AND assignment = ? ORDER BY number DESC", student, assignment)


def report(site: Site, upload: Upload) -> dict[str, Any] | None:
    text = site.db.execute("SELECT report FROM uploads WHERE id = ?", (upload.id,)).fetchone()[0]
    return json.loads(text or "null")


def waiting(site: Site, assignment: str | None = None) -> dict[str, int]:
    query = "SELECT count(*) FROM uploads WHERE state = ? AND assignment = coalesce(?, assignment)"
    return {
        state: site.db.execute(query, (state, assignment)).fetchone()[0] for state in ("to_check", "to_admit")
    }


def arrived_within(site: Site, seconds: float) -> int:
    """Of the latest hundred."""
    query = (
        "SELECT count(*) FROM (SELECT received FROM uploads ORDER BY id DESC LIMIT 100)"
        " WHERE CAST(strftime('%s', received) AS REAL) > ?"
    )
    return int(site.db.execute(query, (time.time() - seconds,)).fetchone()[0])


def take_turn(site: Site, checker: int, slow_too: bool) -> Upload | None:
    """The latest upload of the student who has gone longest without a turn, and is not having one now."""
    query = (
        "SELECT id FROM uploads LEFT JOIN turns USING (student) WHERE state = 'to_check'"
        " AND (? OR was_slow IS NOT 1) AND student NOT IN"
        "   (SELECT student FROM uploads WHERE state = 'to_check' AND checker != ?)"
        " ORDER BY max(coalesce(at, 0), min(CAST(strftime('%s', received) AS REAL)) OVER (PARTITION BY student)),"
        " min(id) OVER (PARTITION BY student), id DESC LIMIT 1"
    )
    if not site.db.execute(query, (slow_too, checker)).fetchall():  # so that an idle worker takes no lock
        return None
    with site.transaction():
        for (number,) in site.db.execute(query, (slow_too, checker)).fetchall():
            site.db.execute("UPDATE uploads SET checker = ? WHERE id = ?", (checker, number))
            return _select(site, "id = ?", number)[0]
    return None


def release_turns(site: Site) -> None:
    """At a start, when no worker has one."""
    site.db.execute("UPDATE uploads SET checker = NULL WHERE state = 'to_check' AND checker NOTNULL")


def store_report(site: Site, upload: Upload, report: dict[str, Any], was_slow: bool) -> None:
    with site.transaction():
        site.db.execute(
            "UPDATE uploads SET state = 'to_admit', checker = NULL, has_work = ?, summary = ?, report = ?"
            " WHERE id = ?",
            (report["has_work"], report["summary"], to_json(report), upload.id),
        )
        site.db.execute(
            "INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", (upload.student, time.time(), was_slow)
        )


def to_admit(site: Site, assignment: str, most: int) -> list[Upload]:
    return _select(site, "state = 'to_admit' AND assignment = ? ORDER BY id LIMIT ?", assignment, most)


def note_admitted(site: Site, admitted: list[Upload]) -> None:
    site.db.execute(
        "UPDATE uploads SET state = 'admitted' WHERE id IN (SELECT value FROM json_each(?))",
        (to_json([upload.id for upload in admitted]),),
    )


def admit_again(site: Site, assignment: str, held: set[tuple[str, str]]) -> None:
    """Those that the gradebook does not hold, by student and label, such as after `grader restore`."""
    query = "SELECT id, student, number FROM uploads WHERE state = 'admitted' AND assignment = ?"
    rows = site.db.execute(query, (assignment,)).fetchall()
    if lost := [id for id, student, number in rows if (student, label(number)) not in held]:
        query = "UPDATE uploads SET state = 'to_admit' WHERE id IN (SELECT value FROM json_each(?))"
        site.db.execute(query, (to_json(lost),))


def label(number: int) -> str:
    """Of an upload's attempt in the gradebook."""
    return f"site {number}"
