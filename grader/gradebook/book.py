"""Opens a gradebook, and reads from it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from grader.core.result import Files, Result, ungraded
from grader.errors import UsageError
from grader.gradebook.database import Damaged, Store
from grader.gradebook.schema import BACKUPS, FILE_NAME, GRADEBOOK
from grader.gradebook.scoring import finalise, outcomes_of, row_of
from grader.gradebook.types import (
    TOTAL,
    Allowance,
    Change,
    Decision,
    Downloads,
    Event,
    FileRecord,
    Grade,
    GroupMark,
    Outcomes,
    Outline,
    Row,
    RubricItem,
    StudentState,
)

EVENTS = 'SELECT student, kind, subject, value, reason, author AS "by", at FROM decisions'


class Gradebook(Store):
    """One assignment's record. Use it in a `with` block, in one thread. Any number may be open at once."""

    format = GRADEBOOK

    def __init__(self, folder: Path, create: bool = False) -> None:
        """Open the gradebook in `folder`. Unless `create`, raise UsageError if it is missing or has no grades."""
        if not create and not (folder / FILE_NAME).is_file():
            if (folder / BACKUPS).is_dir():
                raise Damaged(folder / FILE_NAME, GRADEBOOK, "it is gone")
            raise UsageError(f"{folder} holds no {FILE_NAME}. Give the --out folder of `grader grade`.")
        super().__init__(folder, create)
        with ExitStack() as on_failure:
            on_failure.push(self)
            if not create and self.metadata("outline") is None:
                raise UsageError(f"{self.path} holds no grades yet. Run `grader grade` again.")
            on_failure.pop_all()

    def mark_stale(self, student: str | None = None) -> None:
        """Note that the outputs of one student, or of all, are out of date."""
        if student is None:
            self.db.execute("UPDATE students SET dirty = dirty + 1")
        else:
            self.db.execute("UPDATE students SET dirty = dirty + 1 WHERE student = ?", (student,))

    def outdated(self) -> list[str]:
        """List the students whose files must be written again."""
        return [row[0] for row in self.db.execute("SELECT student FROM students WHERE dirty")]

    def outline(self) -> Outline:
        return self.metadata("outline")

    def downloads(self) -> Downloads:
        """Return the unmatched and ignored files of each download that was read, by the download's path."""
        return self.metadata("strays") or {}

    def set_downloads(self, downloads: Downloads) -> None:
        self.set_metadata("strays", downloads)

    def points_of(self, question: str) -> float | None:
        """Return what a written question is out of, or None if there is no such question."""
        return next((q["points"] for q in self.outline()["questions"] if q["name"] == question), None)

    def students(self) -> list[str]:
        return [row[0] for row in self.db.execute("SELECT student FROM students ORDER BY student")]

    def grade(self, student: str, result: Result | None = None, before: int | None = None) -> Grade:
        """Return a student's grade as it stands. `result` saves reading the one that was just stored.

        With `before`, the decisions on them from that revision on are left out.
        """
        with self.snapshot():
            entry, outline = self._entry(student), self.outline()
            return finalise(self._automatic(entry, outline, result), outline, self._state(entry, before))

    def markable(self, student: str) -> Grade:
        """Return the grade on the last result, for staff to mark or override while a regrade withholds `grade`."""
        entry, outline = self._entry(student), self.outline()
        result = None
        if entry["attempt"] is not None:
            result = self.result(student)
        return finalise(result or self._automatic(entry, outline, None), outline, self._state(entry))

    def grades(self) -> Iterator[Grade]:
        """Yield everyone's grade, in order of id."""
        return map(self.grade, self.students())

    def rows(self) -> Iterator[Row]:
        """Yield everyone's grade in brief, in order of id. This is much quicker than `grades`."""
        for student, dirty, row in self.db.execute("SELECT student, dirty, row FROM students ORDER BY 1"):
            yield row_of(self.grade(student)) if dirty else json.loads(row)

    def statuses(self) -> Counter[str]:
        """Count the students who have each status."""
        rows = self.db.execute(
            "SELECT student, iif(dirty, NULL, json_extract(row, '$.status')) FROM students"
        )
        return Counter(status or self.grade(student)["status"] for student, status in rows)

    def outcomes(self) -> Iterator[tuple[Row, Outcomes]]:
        """Yield everyone's row with their outcomes, in order of id."""
        query = "SELECT student, dirty, row, outcomes FROM students ORDER BY 1"
        for student, dirty, row, outcomes in self.db.execute(query):
            if dirty:
                grade = self.grade(student)
                yield row_of(grade), outcomes_of(grade)
            else:
                yield json.loads(row), json.loads(outcomes)

    def row(self, student: str) -> Row:
        """Return one student's grade in brief."""
        query = "SELECT row FROM students WHERE student = ? AND NOT dirty"
        return self.fetch_json(query, student) or row_of(self.grade(student))

    def result(self, student: str) -> Result | None:
        """Return the engine's last result, which may be of an earlier attempt or plan."""
        return self.fetch_json("SELECT result FROM results WHERE student = ?", student)

    def submission(self, student: str) -> Files:
        """Return the files of the attempt that counts. A result's `file` is one of the keys."""
        details = self._entry(student)["attempt_details"]
        query = "SELECT content FROM contents WHERE sha256 = ?"
        files = json.loads(details)["files"] if details else {}
        return {path: self.db.execute(query, (sha256,)).fetchone()[0] for path, sha256 in files.items()}

    def files(self, state: str | None = None) -> Iterator[FileRecord]:
        """Yield what became of each file of the downloads."""
        query = "SELECT * FROM files WHERE state = coalesce(?, state) ORDER BY path, student"
        return (cast(FileRecord, dict(row)) for row in self.db.execute(query, (state,)))

    def rubric(self, question: str | None = None) -> list[RubricItem]:
        """Return the rubric items of one question, or of all, without those that were deleted."""
        rows = self.db.execute(
            "SELECT id, question, text, points, revision FROM rubric"
            " WHERE NOT deleted AND question = coalesce(?, question) ORDER BY id",
            (question,),
        )
        return [cast(RubricItem, dict(row)) for row in rows]

    def decisions(self, student: str, before: int | None = None) -> dict[tuple[str, str], Decision]:
        """Return the decisions on a student that hold now, by kind and subject."""
        latest = {
            (row["kind"], row["subject"]): row
            for row in self.db.execute("SELECT * FROM decisions WHERE student = ? ORDER BY id", (student,))
            if before is None or row["id"] < before
        }
        return {key: _decision(row) for key, row in latest.items() if row["value"] != "null"}

    def last_decisions(self, kind: str, subject: str = TOTAL) -> dict[str, Decision]:
        """Return each student's last decision on one subject. One whose value is None is a withdrawal."""
        query = "SELECT *, max(id) FROM decisions WHERE kind = ? AND subject = ? GROUP BY student"
        return {row["student"]: _decision(row) for row in self.db.execute(query, (kind, subject))}

    def class_decisions(self, kind: str) -> dict[str, Decision]:
        """Return the last decision of a kind on the whole class, by subject. A value of None is a withdrawal."""
        query = "SELECT *, max(id) FROM decisions WHERE student = '' AND kind = ? GROUP BY subject"
        return {row["subject"]: _decision(row) for row in self.db.execute(query, (kind,))}

    def group_marks(self, student: str, before: int | None = None) -> dict[str, GroupMark]:
        """Return, by problem, the mark of a student's group or of the one that a regrade took them from: the later."""
        rows = self.db.execute(
            "SELECT problem, subject, value, author, at, subject != group_id AS stale, max(id)"
            " FROM wrong_answers w CROSS JOIN decisions d"
            " ON d.student = '' AND kind = 'group' AND subject IN (group_id, earlier_id)"
            " WHERE w.student = ? AND coalesce(id < ?, true) GROUP BY problem, subject ORDER BY max(id)",
            (student, before),
        )
        return {
            problem: GroupMark(
                group=group, comment=given["comment"], score=given["score"], by=by, at=at, stale=bool(stale)
            )
            for problem, group, value, by, at, stale, _ in rows
            if (given := json.loads(value))
        }

    def history(self, student: str, kind: str, subject: str) -> list[Decision]:
        """Return every decision on one subject of a student's, withdrawals too, the latest last."""
        query = "SELECT * FROM decisions WHERE student = ? AND kind = ? AND subject = ? ORDER BY id"
        return [_decision(row) for row in self.db.execute(query, (student, kind, subject))]

    def allowance(self, student: str) -> Allowance:
        stored = self.fetch_json("SELECT allowance FROM students WHERE student = ?", student) or []
        return Allowance(*stored)

    def log(self, student: str) -> list[Event]:
        """Return all that staff have decided on a student, their groups or the whole class, the oldest first."""
        query = (
            f"{EVENTS} WHERE student IN (?, '') AND (kind != 'group' OR EXISTS (SELECT 1 FROM wrong_answers w"
            " WHERE w.student = ? AND subject IN (group_id, earlier_id))) ORDER BY id"
        )
        return [cast(Event, dict(row)) for row in self.db.execute(query, (student, student))]

    def changes(self, student: str) -> list[Change]:
        """Return each move in a student's score that a run made, the oldest first."""
        query = "SELECT before, after, why, at, shown FROM moves WHERE student = ? ORDER BY rowid"
        return [cast(Change, dict(row)) for row in self.db.execute(query, (student,))]

    def _state(self, entry: sqlite3.Row, before: int | None = None) -> StudentState:
        """Gather what is stored about a student. `before` limits their decisions to those before that revision."""
        return StudentState(
            student=entry["student"],
            stem=entry["stem"],
            details=json.loads(entry["details"]),
            attempt=str(entry["attempt"] or ""),
            digest=entry["digest"] or "",
            kept=entry["kept"],
            changes=[change for change in self.changes(entry["student"]) if change["before"] is not None],
            decisions=self.decisions(entry["student"], before),
            voided={case for case, void in self.class_decisions("void").items() if void.value is not None},
            group_marks=self.group_marks(entry["student"], before),
            rubric={item["id"]: item for item in self.rubric()},
            allowance=self.allowance(entry["student"]),
        )

    def _entry(self, student: str) -> sqlite3.Row:
        """Return a student's row, with their attempt that counts and the digests of their last result.

        Raise UsageError if there is no such student.
        """
        entry = self.db.execute(
            "SELECT student, stem, s.details, attempt, fault, kept, a.details AS attempt_details, a.digest,"
            " r.digest AS graded_digest, r.fingerprint FROM students s"
            " LEFT JOIN attempts a ON a.id = attempt LEFT JOIN results r USING (student) WHERE student = ?",
            (student,),
        ).fetchone()
        if entry is None:
            raise UsageError(f"{self.path} has no student {student!r}. grades.csv lists the ids.")
        return entry

    def _automatic(self, entry: sqlite3.Row, outline: Outline, result: Result | None) -> Result:
        """Return the grader's own result for a student: the stored one if it is current, or else missing or withheld."""
        student, assignment, max_score = entry["student"], outline["assignment"], outline["max_score"]
        if entry["attempt"] is None:
            return ungraded(assignment, student, "missing", max_score, "Nothing was handed in.")
        current = (entry["graded_digest"], entry["fingerprint"]) == (
            entry["digest"],
            self.metadata("fingerprint"),
        )
        if current and not entry["fault"] and (result := result or self.result(student)):
            return result
        note = "This grade is withheld, through no fault of yours, until staff run the grader again."
        withheld = ungraded(assignment, student, "withheld", max_score, note)
        withheld["fault"] = (
            entry["fault"] or "The run has not reached this student. Run `grader grade` again."
        )
        return withheld


def _decision(row: sqlite3.Row) -> Decision:
    return Decision(
        json.loads(row["value"]), row["basis"], row["reason"], row["author"], row["at"], row["id"]
    )
