"""Takes each upload or says at once what is wrong with it, and keeps the queue of uploads.

No student code runs here.
"""

import atexit
import io
import json
import re
import threading
import time
import zipfile
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from grader.core.files import CHOICE_SUFFIX, PAPER_FOLDER
from grader.core.hashing import sha256
from grader.core.limits import MEGABYTE
from grader.core.result import Files, Page
from grader.core.terminal import one_line
from grader.engine.archives import Entry
from grader.engine.engine import Inspector, Refusal
from grader.engine.plan import Plan
from grader.engine.unpack import Upload as Unpacked
from grader.engine.unpack import unpack
from grader.errors import GraderError, UsageError
from grader.gradebook import Gradebook
from grader.gradebook.database import to_json
from grader.gradebook.record import checksums_of_work
from grader.grading.enrolment import MAX_TEAM
from grader.site import tables
from grader.site.paper import kept_files, with_kept_results
from grader.term.store import Opened, TermStore

_STILL_ON_THE_SITE = "assignment NOT IN (SELECT name FROM assignments WHERE removed NOTNULL)"


MAX_NAME = 120
MAX_FOUND = 20  # names on a receipt
MAX_GROWTH = 5  # how many times the limit on an upload its files may weigh, unpacked

_inspectors: dict[str, Inspector] = {}  # by public plan, for as long as the site runs
_inspectors_lock = threading.Lock()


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
    kept: dict[str, str]  # the files of an earlier attempt that are a part of this one: path to SHA-256

    @property
    def label(self) -> str:
        """The label that its attempt has in the gradebook."""
        return f"site {self.number}"

    @property
    def source(self) -> str:
        """The source that its attempt has. Each student has their own, so as never to be gone from a download."""
        return f"the site, {self.student}"

    @property
    def is_blank(self) -> bool:
        """Whether its check has found no work in it."""
        return self.has_work is not None and not self.has_work

    @property
    def is_queued(self) -> bool:
        """Whether it has still to reach its gradebook."""
        return self.state != "admitted"

    def has_same_files(self, other: "Upload") -> bool:
        return (self.sha256, self.kept) == (other.sha256, other.kept)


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
    pages: list[Page]  # An older site's reports lack it.


def _select(site: TermStore, condition: str, *values: object) -> list[Upload]:
    rows = site.db.execute(f"SELECT {', '.join(Upload._fields)} FROM uploads WHERE {condition}", values)
    return [
        Upload(**{**row, "found": json.loads(row["found"]), "kept": json.loads(row["kept"])}) for row in rows
    ]


def of_student(site: TermStore, student: str, assignment: str) -> list[Upload]:
    """List a student's uploads, the latest first."""
    return _select(site, "student = ? AND assignment = ? ORDER BY number DESC", student, assignment)


def by_assignment(site: TermStore, student: str, needed: str = "") -> dict[str, list[Upload]]:
    """Return a student's uploads, the latest first.

    If one assignment is `needed`, the others are left out unless they have an upload in the queue.
    """
    condition = (
        "student = ? AND (? IN ('', assignment) OR assignment IN"
        " (SELECT assignment FROM uploads WHERE student = ? AND state != 'admitted')) ORDER BY number DESC"
    )
    found: dict[str, list[Upload]] = {}
    for upload in _select(site, condition, student, needed, student):
        found.setdefault(upload.assignment, []).append(upload)
    return found


def to_build_on(site: TermStore, student: str, assignment: str, is_partners: bool) -> Upload | None:
    """Return the upload from which a student's next keeps its code or pages.

    It is their latest with work in it. If they have none, or a partner's work counts for them, it is their group's.
    """
    own = [upload for upload in of_student(site, student, assignment) if not upload.is_blank]
    if own and not is_partners:
        return own[0]
    teams = tables.teams(site, assignment)
    members = [other for other, team in teams.items() if team and team == teams.get(student)]
    if len(members) <= MAX_TEAM:
        own += [upload for other in members for upload in of_student(site, other, assignment)]
    return max((upload for upload in own if not upload.is_blank), key=lambda upload: upload.id, default=None)


def report(site: TermStore, upload: Upload) -> Report | None:
    """Return an upload's public check, or None if it had not been checked when `upload` was read."""
    if upload.has_work is None:
        return None
    return json.loads(site.db.execute("SELECT report FROM uploads WHERE id = ?", (upload.id,)).fetchone()[0])


def waiting(site: TermStore, assignment: str | None = None) -> dict[str, int]:
    """Count the uploads in each stage of the queue."""
    query = (
        "SELECT count(*) FROM uploads WHERE state = ? AND assignment = coalesce(?, assignment)"
        f" AND {_STILL_ON_THE_SITE}"
    )
    return {
        state: site.db.execute(query, (state, assignment)).fetchone()[0] for state in ("to_check", "to_admit")
    }


def arrived_within(site: TermStore, seconds: float) -> int:
    """Count the uploads of the last `seconds`, up to a hundred."""
    query = (
        "SELECT count(*) FROM (SELECT received FROM uploads ORDER BY id DESC LIMIT 100)"
        " WHERE CAST(strftime('%s', received) AS REAL) > ?"
    )
    return int(site.db.execute(query, (time.time() - seconds,)).fetchone()[0])


def take_turn(site: TermStore, checker: int, slow_too: bool) -> Upload | None:
    """Claim an upload for a checker and return it, or None if none waits.

    It is the latest upload of the student who has waited longest and whom no other checker is serving. A student
    whose last check was slow is taken only with `slow_too`.
    """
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


def release_turns(site: TermStore) -> None:
    """Put back the uploads that were being checked when the site last stopped."""
    site.db.execute("UPDATE uploads SET checker = NULL WHERE state = 'to_check' AND checker NOTNULL")


def store_report(site: TermStore, upload: Upload, report: Report, was_slow: bool) -> None:
    """Save an upload's public check, queue it for its gradebook, and note when its student was last served."""
    with site.transaction():
        site.db.execute(
            "UPDATE uploads SET state = 'to_admit', checker = NULL, has_work = ?, summary = ?, report = ?"
            " WHERE id = ?",
            (report["has_work"], report["summary"], to_json(report), upload.id),
        )
        site.db.execute(
            "INSERT OR REPLACE INTO turns VALUES (?, ?, ?)", (upload.student, time.time(), was_slow)
        )


def to_admit(site: TermStore, assignment: str) -> list[Upload]:
    """List the checked uploads that wait for their gradebook, the oldest first."""
    return _select(site, "state = 'to_admit' AND assignment = ? ORDER BY id", assignment)


def admit_again(site: TermStore, book: Gradebook) -> None:
    """Queue the uploads that a restored gradebook lacks."""
    query = "SELECT json_extract(details, '$.source'), label FROM attempts"
    held = {tuple(row) for row in book.db.execute(query)}
    admitted = _select(site, "state = 'admitted' AND assignment = ?", book.folder.name)
    set_state(site, [upload for upload in admitted if (upload.source, upload.label) not in held], "to_admit")


def set_state(site: TermStore, uploads: list[Upload], state: Literal["to_admit", "admitted"]) -> None:
    """Move uploads to another stage of the queue."""
    if uploads:
        query = "UPDATE uploads SET state = ? WHERE id IN (SELECT value FROM json_each(?))"
        site.db.execute(query, (state, to_json([upload.id for upload in uploads])))


def receive(
    site: TermStore,
    opened: Opened,
    student: str,
    files: Files,
    arrived: str,
    most_bytes: int,
    questions: Sequence[str] = (),
    removed: Collection[str] | None = None,
    earlier: Upload | None = None,
    result_files: Collection[str] = (),
) -> Upload:
    """Check an upload and store it. When this returns, it is on the disk. Several files become one zip.

    It keeps code, pages or `result_files` of the `earlier` upload, as `grader.site.paper` says.
    """
    files = {_plain_name(name): content for name, content in files.items()}
    if not files:
        raise UsageError("No file was chosen.")
    if not any(files.values()):
        raise UsageError(f"{next(iter(files))} is empty. Save your work, and choose the file again.")
    if len(files) == 1:
        filename, content = next(iter(files.items()))
    else:
        filename, content = (f"{opened.name}.zip", _zip(files))
    unpacked = unpack(entries_of(filename, content), questions)
    if unpacked.refusal:
        raise UsageError(unpacked.refusal)
    kept: Files = {}
    if earlier:
        before = unpack(entries_in(site, earlier), questions)
        kept = with_kept_results(
            kept_files(before, unpacked, questions, removed), before, unpacked, result_files
        )
    if sum(map(len, [*unpacked.files.values(), *kept.values()])) > MAX_GROWTH * most_bytes:
        raise UsageError(
            f"Unpacked, {filename} is over the limit of {MAX_GROWTH * most_bytes / MEGABYTE:g} MB."
        )
    if refusal := _refusal(site, opened, unpacked):
        raise UsageError(one_line(" ".join([refusal.cause, *unpacked.notes])))
    paths = [path.removeprefix(PAPER_FOLDER).removeprefix(f"{filename}/") for path in unpacked.files]
    paths += [f"{path.rpartition('/')[2]} (kept)" for path in kept if not path.endswith(CHOICE_SUFFIX)]
    found = [one_line(path)[-MAX_NAME:] for path in dict.fromkeys(paths)]
    del found[MAX_FOUND:]
    with site.transaction():
        number = len(of_student(site, student, opened.name)) + 1
        added = site.db.execute(
            "INSERT INTO uploads (student, assignment, number, received, filename, size, sha256, found, kept)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                student,
                opened.name,
                number,
                arrived,
                filename,
                len(content),
                site.keep(content),
                to_json(found),
                to_json({path: site.keep(content) for path, content in kept.items()}),
            ),
        )
        return _select(site, "id = ?", added.lastrowid)[0]


def entries_of(filename: str, content: bytes, folder: str = "") -> dict[str, Entry]:
    return {filename: Entry(folder + filename, len(content), lambda: io.BytesIO(content))}


def entries_in(site: TermStore, upload: Upload, folder: str = "") -> dict[str, Entry]:
    """Return the files of a stored upload, with those that it keeps. A blank one keeps nothing."""
    entries: dict[str, Entry] = {}
    for path, checksum in {} if upload.is_blank else upload.kept.items():
        entries |= entries_of(path, site.content(checksum), folder)
    return entries | entries_of(upload.filename, site.content(upload.sha256), folder)


@lru_cache(maxsize=1024)
def work_in(term: Path, upload_id: int, upload_sha256: str, questions: tuple[str, ...]) -> tuple[str, ...]:
    """Return the checksums by which a gradebook will know the work in a stored upload."""
    with TermStore(term) as site:
        (upload,) = _select(site, "id = ? AND sha256 = ?", upload_id, upload_sha256)
        files = unpack(entries_in(site, upload), questions).files
    return tuple(checksums_of_work({path: sha256(content) for path, content in files.items()}))


def _refusal(site: TermStore, opened: Opened, unpacked: Unpacked) -> Refusal | None:
    """Return why the upload cannot be graded, or None if it can be or the grader cannot tell yet."""
    try:
        with _inspectors_lock:
            if opened.public_plan not in _inspectors:
                _inspectors[opened.public_plan] = Inspector(Plan.loads(site.content(opened.public_plan)))
                atexit.register(_inspectors[opened.public_plan].close)
        return _inspectors[opened.public_plan].refusal(unpacked)
    except (GraderError, OSError):
        return None


def _zip(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def _plain_name(name: str) -> str:
    """Return a file's name without its folders, short and on one line."""
    return one_line(re.split(r"[/\\]", name)[-1])[-MAX_NAME:].lstrip(". ") or "upload"
