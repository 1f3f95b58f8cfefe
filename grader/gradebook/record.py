"""Writes attempts, students and the term's allowances into the gradebook."""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from grader.core import hashing
from grader.core.files import CODE, PAPER_FOLDER, RECEIPT_SUFFIX, is_checkpoint, is_page_choice
from grader.core.result import Files
from grader.errors import UsageError
from grader.gradebook.book import Gradebook
from grader.gradebook.database import now, to_json
from grader.gradebook.flags import Flag
from grader.gradebook.types import Allowance, AttemptDetails, StudentDetails

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class StoredAttempt(NamedTuple):
    id: int
    sender_id: str
    seen: int
    details: AttemptDetails
    digest: str
    roster_time: str | None
    arrived: str  # when it first reached the grader, in UTC

    @property
    def submitted(self) -> str | None:
        return self.details["submitted"] or self.roster_time

    @property
    def checksums(self) -> list[str]:
        return checksums_of_work(self.details["files"])


def checksums_of_work(files: dict[str, str]) -> list[str]:
    """Sort the checksums of some files, whatever they are called. A receipt or a choice of pages is no work."""
    return sorted(
        files[path] for path in files if not (path.endswith(RECEIPT_SUFFIX) or is_page_choice(path))
    )


class Enrolled(NamedTuple):
    student: str
    stem: str
    sender_id: str | None  # of the attempt that counts
    partner: str


def holds_files(book: Gradebook, files: Files) -> bool:
    """Return whether the content of every one of these files is stored already."""
    query = "SELECT 1 FROM contents WHERE sha256 = ?"
    return all(book.db.execute(query, (hashing.sha256(content),)).fetchone() for content in files.values())


def store_files(book: Gradebook, files: Files) -> dict[str, str]:
    """Store each content once, however many hand it in. Return each path's checksum."""
    checksums = {path: hashing.sha256(content) for path, content in sorted(files.items())}
    rows = [(sha256, files[path]) for path, sha256 in checksums.items()]
    book.db.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?)", rows)
    return checksums


def store_attempt(book: Gradebook, sender_id: str, label: str, run: int, details: AttemptDetails) -> None:
    """Add an attempt, or note that run number `run` has seen a stored one again."""
    digest = hashing.sha256(to_json([details["files"], details["refusal"]]), 32)
    query = "SELECT digest, details FROM attempts WHERE handle = ? AND label = ?"
    for known, text in book.db.execute(query, (sender_id, label)).fetchall():
        stored = json.loads(text)
        if _is_same_upload(stored, details):
            digest = known
            if stored["files"] != details["files"]:
                book.db.execute("UPDATE results SET fingerprint = '' WHERE digest = ?", (digest,))
    book.db.execute(
        "INSERT INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, NULL, ?) ON CONFLICT (handle, label, digest)"
        " DO UPDATE SET seen = excluded.seen, details = excluded.details",
        (sender_id, label, digest, run, to_json(details), now()),
    )


def set_arrival(book: Gradebook, sender_id: str, label: str, time: str) -> None:
    """Record that an attempt reached the grader before it was stored here, as one from a queue does."""
    query = "UPDATE attempts SET arrived = min(arrived, ?) WHERE handle = ? AND label = ?"
    book.db.execute(query, (time, sender_id, label))


def code_in(details: AttemptDetails) -> dict[str, str]:
    """Return the checksum of each file of code, without data, receipts and checkpoints."""
    files = details["files"].items()
    return {path: sha256 for path, sha256 in files if CODE.search(path) and not is_checkpoint(path)}


def _is_same_upload(stored: AttemptDetails, new: AttemptDetails) -> bool:
    """Say whether two attempts are one upload. Format 1 stored no data files, and format 2 no paper."""
    if stored["refusal"] != new["refusal"] or not stored["files"].items() <= new["files"].items():
        return False
    if all(path.startswith(PAPER_FOLDER) for path in new["files"].keys() - stored["files"].keys()):
        return True
    return stored.get("code_only", False) and code_in(stored) == code_in(new)


def attempts(book: Gradebook) -> Iterator[StoredAttempt]:
    """Yield all that was ever handed in, in the order in which it was stored."""
    query = "SELECT id, handle, seen, details, digest, roster_time, arrived FROM attempts ORDER BY id"
    for number, sender_id, seen, details, *rest in book.db.execute(query):
        yield StoredAttempt(number, sender_id, seen, json.loads(details), *rest)


def set_roster_time(book: Gradebook, attempt: int, time: str) -> None:
    book.db.execute("UPDATE attempts SET roster_time = ? WHERE id = ?", (time, attempt))


def counted_ids(book: Gradebook) -> dict[str, str]:
    """Return the id of each student's counted attempt, as text. It is empty for those who have none."""
    return {row[0]: str(row[1] or "") for row in book.db.execute("SELECT student, attempt FROM students")}


def counted_id(book: Gradebook, student: str) -> str:
    """Return the id of a student's counted attempt, as text. It is empty if they have none."""
    return str(book.fetch("SELECT attempt FROM students WHERE student = ?", student) or "")


def sharers_of(book: Gradebook, attempt: str) -> list[str]:
    """List the students for whom an attempt counts."""
    query = "SELECT student FROM students WHERE attempt = ? ORDER BY rowid"
    return [row[0] for row in book.db.execute(query, (attempt,))]


def with_stem(book: Gradebook, stem: str) -> str | None:
    """Return the student whose files have this name, if there is one."""
    return book.fetch("SELECT student FROM students WHERE stem = ?", stem)


def enrolled(book: Gradebook) -> list[Enrolled]:
    """List the students, each with whose upload counts for them."""
    rows = book.db.execute(
        "SELECT student, stem, handle, json_extract(s.details, '$.partner')"
        " FROM students s LEFT JOIN attempts ON id = attempt"
    )
    return [Enrolled(*row) for row in rows]


def counted_attempt(book: Gradebook, student: str) -> AttemptDetails | None:
    query = "SELECT a.details FROM students JOIN attempts a ON id = attempt WHERE student = ?"
    return book.fetch_json(query, student)


def sender_platforms(book: Gradebook) -> dict[str, str]:
    """Return the platform that each sender's id comes from."""
    query = "SELECT handle, json_extract(details, '$.platform') FROM attempts"
    return dict(book.db.execute(query).fetchall())


def students_with_records(book: Gradebook) -> set[str]:
    """Return the students who have work, or on whom staff have decided anything."""
    query = "SELECT student FROM students WHERE attempt NOTNULL UNION SELECT student FROM decisions"
    return {row[0] for row in book.db.execute(query)}


def student_details(book: Gradebook) -> dict[str, StudentDetails]:
    return {row[0]: json.loads(row[1]) for row in book.db.execute("SELECT student, details FROM students")}


def details_of(book: Gradebook, student: str) -> StudentDetails:
    """Return what is stored about a student. Raise UsageError if there is no such student."""
    row = book.db.execute("SELECT details FROM students WHERE student = ?", (student,)).fetchone()
    if row is None:
        raise UsageError(f"{book.path} has no student {student!r}. grades.csv lists the ids.")
    return json.loads(row[0])


def store_students(book: Gradebook, students: dict[str, tuple[StudentDetails, int | None]]) -> None:
    """Add or update each student, with the attempt that counts."""
    stems = dict(book.db.execute("SELECT student, stem FROM students").fetchall())
    taken = {_fold(stem) for stem in stems.values()}
    for student, (details, attempt) in sorted(students.items()):
        stem = stems.get(student) or _new_stem(student, taken)
        book.db.execute(
            "INSERT INTO students (student, stem, details, attempt) VALUES (?, ?, ?, ?) ON CONFLICT (student)"
            " DO UPDATE SET details = excluded.details, attempt = excluded.attempt, dirty = dirty + 1"
            " WHERE details != excluded.details OR attempt IS NOT excluded.attempt",
            (student, stem, to_json(details), attempt),
        )


def remove_student(book: Gradebook, student: str) -> None:
    """Remove a student from the class. Their attempts and the decisions on them stay."""
    book.db.execute("DELETE FROM students WHERE student = ?", (student,))
    book.note_change()


def store_file_records(book: Gradebook, records: set[tuple[str, str, str, str]]) -> None:
    """Replace the table of files. A record is a path, its state, a student and a reason."""
    if records != {tuple(row) for row in book.db.execute("SELECT * FROM files")}:
        book.db.execute("DELETE FROM files")
        book.db.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", sorted(records))
        book.note_change()


def share_decisions(book: Gradebook, student: str, partner: str) -> None:
    """Give a student the marks and the time of a partner's upload, unless they have their own."""
    book.db.execute(
        "INSERT INTO decisions SELECT NULL, :student, kind, subject,"
        " iif(kind = 'mark', json_set(value, '$.via', :partner), value), basis, reason, author, at"
        " FROM decisions d WHERE student = :partner AND kind IN ('mark', 'submitted') AND NOT EXISTS"
        " (SELECT 1 FROM decisions WHERE student = :student AND kind = d.kind AND subject = d.subject)"
        " ORDER BY id",
        {"student": student, "partner": partner},
    )


def inherit(book: Gradebook, new_id: str, old: str) -> None:
    """Carry results and decisions over to the id that a roster has now given to a sender."""
    db, ids = book.db, {"new": new_id, "old": old}
    if not db.execute("SELECT 1 FROM results WHERE student = :new", ids).fetchone():
        db.execute(
            "INSERT INTO results SELECT :new, digest, fingerprint, result FROM results WHERE student = :old",
            ids,
        )
        db.execute("INSERT INTO answers SELECT :new, question, digest FROM answers WHERE student = :old", ids)
        db.execute(
            "INSERT INTO wrong_answers SELECT :new, problem, group_id, earlier_id, explained"
            " FROM wrong_answers WHERE student = :old",
            ids,
        )
        db.execute(
            "UPDATE students SET (kept, scored, shown, allowance) ="
            " (SELECT kept, scored, shown, allowance FROM students WHERE student = :old) WHERE student = :new",
            ids,
        )
    db.execute(
        "INSERT INTO decisions SELECT NULL, :new, kind, subject, value, basis, reason, author, at"
        " FROM decisions d WHERE student = :old AND NOT EXISTS (SELECT 1 FROM decisions"
        "   WHERE student = :new AND kind = d.kind AND subject = d.subject AND id > d.id) ORDER BY id",
        ids,
    )
    book.mark_stale(new_id)


def bind_times(book: Gradebook) -> None:
    """Attach each time that staff gave before the work arrived to the attempt that has now come."""
    book.db.execute(
        "UPDATE decisions SET basis = coalesce((SELECT attempt FROM students s"
        " WHERE s.student = decisions.student), '') WHERE kind = 'submitted' AND basis = ''"
    )


def _new_stem(student: str, taken: set[str]) -> str:
    """Return a file name for a student that is safe on any system, and add it to `taken`.

    It differs from those in `taken` in more than its case.
    """
    stem = re.sub(r"[^\w@.+ -]|^[-. ]|[. ]$", "_", student).encode()[:100].decode(errors="ignore")
    if _RESERVED.match(stem):
        stem = "_" + stem
    if stem != student or _fold(stem) in taken:
        stem += "~" + hashing.sha256(student, 8)
    taken.add(_fold(stem))
    return stem


def _fold(stem: str) -> str:
    return unicodedata.normalize("NFKC", stem).casefold()


def upload_flags(details: StudentDetails) -> list[Flag]:
    """Return the flags that a student's uploads and roster entry raised, accepted or not."""
    return [Flag(kind, text) for kind, text in details["flags"]]


def changed_allowances(book: Gradebook, allowances: dict[str, Allowance]) -> dict[str, Allowance]:
    """Return those of `allowances` that differ from what the gradebook holds."""
    stored = dict(book.db.execute("SELECT student, allowance FROM students").fetchall())
    none = to_json(Allowance())
    return {
        student: new for student, new in allowances.items() if to_json(new) != (stored.get(student) or none)
    }


def store_allowances(book: Gradebook, allowances: dict[str, Allowance]) -> None:
    """Store allowances. Slip days change nothing for work that was on time, so its files stay as they are."""
    book.db.executemany(
        "UPDATE students SET allowance = ?, dirty = dirty + (dirty OR json_extract(row, '$.days_late')"
        " OR coalesce(json_extract(allowance, '$[2]'), 0) != ?) WHERE student = ?",
        [(to_json(allowance), allowance.extra_hours, student) for student, allowance in allowances.items()],
    )
