"""Stores every upload, and the queue for their public checks."""

import json
import time
from typing import NamedTuple, TypedDict

from grader.gradebook.store import to_json
from grader.site.tables.store import Site

_STILL_ON_THE_SITE = "assignment NOT IN (SELECT name FROM assignments WHERE removed NOTNULL)"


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

    @property
    def is_blank(self) -> bool:
        """Whether its check has found no work in it."""
        return self.has_work is not None and not self.has_work

    @property
    def is_queued(self) -> bool:
        """Whether it has still to reach its gradebook."""
        return self.state != "admitted"


class CheckedProblem(TypedDict):
    name: str
    verdict: str
    tone: str  # "good", "bad" or "idle"
    rows: list[tuple[str, str]]


class Report(TypedDict):
    """The result of a public check. `grader submit` of every version reads these keys."""

    has_work: bool
    summary: str
    notes: list[str]
    file: str
    checksum: str
    problems: list[CheckedProblem]


def _select(site: Site, condition: str, *values: object) -> list[Upload]:
    rows = site.db.execute(f"SELECT {', '.join(Upload._fields)} FROM uploads WHERE {condition}", values)
    return [Upload(**{**row, "found": json.loads(row["found"])}) for row in rows]


def store(
    site: Site, student: str, assignment: str, received: str, filename: str, content: bytes, found: list[str]
) -> Upload:
    """Add an upload to the queue, as the student's next attempt."""
    with site.transaction():
        checksum = site.keep(content)
        query = "SELECT count(*) + 1 FROM uploads WHERE student = ? AND assignment = ?"
        (number,) = site.db.execute(query, (student, assignment)).fetchone()
        added = site.db.execute(
            "INSERT INTO uploads (student, assignment, number, received, filename, size, sha256, found)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (student, assignment, number, received, filename, len(content), checksum, to_json(found)),
        )
        return _select(site, "id = ?", added.lastrowid)[0]


def of_student(site: Site, student: str, assignment: str) -> list[Upload]:
    """List a student's uploads, the latest first."""
    return _select(site, "student = ? AND assignment = ? ORDER BY number DESC", student, assignment)


def has_any(site: Site, assignment: str) -> bool:
    return bool(_select(site, "assignment = ? LIMIT 1", assignment))


def report(site: Site, upload: Upload) -> Report | None:
    """Return an upload's public check, or None if it had not been checked when `upload` was read."""
    if upload.has_work is None:
        return None
    return json.loads(site.db.execute("SELECT report FROM uploads WHERE id = ?", (upload.id,)).fetchone()[0])


def waiting(site: Site, assignment: str | None = None) -> dict[str, int]:
    """Count the uploads in each stage of the queue."""
    query = (
        "SELECT count(*) FROM uploads WHERE state = ? AND assignment = coalesce(?, assignment)"
        f" AND {_STILL_ON_THE_SITE}"
    )
    return {
        state: site.db.execute(query, (state, assignment)).fetchone()[0] for state in ("to_check", "to_admit")
    }


def arrived_within(site: Site, seconds: float) -> int:
    """Count the uploads of the last `seconds`, up to a hundred."""
    query = (
        "SELECT count(*) FROM (SELECT received FROM uploads ORDER BY id DESC LIMIT 100)"
        " WHERE CAST(strftime('%s', received) AS REAL) > ?"
    )
    return int(site.db.execute(query, (time.time() - seconds,)).fetchone()[0])


def take_turn(site: Site, checker: int, slow_too: bool) -> Upload | None:
    """Give a checker the latest upload of the student who has waited longest and is not being served."""
    query = (
        f"SELECT id FROM uploads LEFT JOIN turns USING (student) WHERE state = 'to_check' AND {_STILL_ON_THE_SITE}"
        " AND (? OR was_slow IS NOT 1) AND student NOT IN"
        "   (SELECT student FROM uploads WHERE state = 'to_check' AND checker != ?)"
        " ORDER BY max(coalesce(at, 0), min(CAST(strftime('%s', received) AS REAL)) OVER (PARTITION BY student)),"
        " min(id) OVER (PARTITION BY student), id DESC LIMIT 1"
    )
    # Look first, so that an idle worker takes no lock.
    if not site.db.execute(query, (slow_too, checker)).fetchall():
        return None
    with site.transaction():
        found = site.db.execute(query, (slow_too, checker)).fetchall()
        if not found:
            return None
        site.db.execute("UPDATE uploads SET checker = ? WHERE id = ?", (checker, found[0]["id"]))
        return _select(site, "id = ?", found[0]["id"])[0]


def release_turns(site: Site) -> None:
    """Put back the uploads that were being checked when the site last stopped."""
    site.db.execute("UPDATE uploads SET checker = NULL WHERE state = 'to_check' AND checker NOTNULL")


def store_report(site: Site, upload: Upload, report: Report, was_slow: bool) -> None:
    with site.transaction():
        site.db.execute(
            "UPDATE uploads SET state = 'to_admit', checker = NULL, has_work = ?, summary = ?, report = ?"
            " WHERE id = ?",
            (report["has_work"], report["summary"], to_json(report), upload.id),
        )
        site.db.execute(
            "INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", (upload.student, time.time(), was_slow)
        )


def to_admit(site: Site, assignment: str) -> list[Upload]:
    """List the checked uploads that wait for their gradebook, the oldest first."""
    return _select(site, "state = 'to_admit' AND assignment = ? ORDER BY id", assignment)


def note_admitted(site: Site, admitted: list[Upload]) -> None:
    _set_state(site, admitted, "admitted")


def admit_again(site: Site, assignment: str, held: set[tuple[str, str]]) -> None:
    """Queue the uploads that a restored gradebook lacks. `held` has the sender and label of its attempts."""
    admitted = _select(site, "state = 'admitted' AND assignment = ?", assignment)
    lost = [upload for upload in admitted if (upload.student, label(upload.number)) not in held]
    _set_state(site, lost, "to_admit")


def _set_state(site: Site, uploads: list[Upload], state: str) -> None:
    if uploads:
        query = "UPDATE uploads SET state = ? WHERE id IN (SELECT value FROM json_each(?))"
        site.db.execute(query, (state, to_json([upload.id for upload in uploads])))


def label(number: int) -> str:
    """Return the label that an upload's attempt has in the gradebook."""
    return f"site {number}"
