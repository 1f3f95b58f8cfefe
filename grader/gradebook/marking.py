"""Saves what staff decide: marks, overrides, extensions, accepted flags, voided cases and rubric items.

Every write names the revision that its author saw. If what they are about to replace has changed since, the
write raises Conflict and saves nothing. A page gets its revision from `current_revision` or `revision_of`
when it is drawn, and sends it back with the change. A command that checks and writes in one transaction has
seen the latest revision, and must say so by giving None.
"""

import math
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple, cast

from grader.core.result import Answer
from grader.errors import UsageError
from grader.gradebook.book import Gradebook
from grader.gradebook.database import now, to_json
from grader.gradebook.record import store_files
from grader.gradebook.scoring import TOTAL, work_hash_of
from grader.gradebook.types import GradedProblem, RubricItem

_SCORE_KINDS = ("mark", "override")
_KINDS_ABOUT_WORK = (*_SCORE_KINDS, "submitted", "accept")
_NOUNS = {"submitted": "hand-in time", "accept": "flag", "void": "voided case", "group": "group's mark"}


class Conflict(UsageError):
    """Someone else, or a regrade, changed it first."""


class Revision(NamedTuple):
    """What a member of staff had seen. `str(revision)` goes into a form, and `Revision.parse` reads it back."""

    decision: int  # the id of the gradebook's last decision
    work: str = ""  # identifies the student's work; empty if none was shown
    score: str = ""  # the score that an override would replace; empty if none was shown

    def __str__(self) -> str:
        return f"{self.decision}:{self.work}:{self.score}"

    def showing(self, problem: GradedProblem) -> "Revision":
        """Return this revision for a page that shows one problem."""
        work = f"{work_hash_of(problem)}/{problem['max_score']:g}"
        return Revision(self.decision, work, str(problem["score"]))

    @classmethod
    def parse(cls, text: str) -> "Revision":
        """Read back what `str` wrote. Raise Conflict for other text, which must be from an older version's page."""
        try:
            decision, work, score = text.split(":")
            return cls(int(decision), work, score)
        except ValueError:
            raise Conflict("This page is out of date. Reload it, and try again.") from None


def current_revision(book: Gradebook) -> Revision:
    """Return the revision for a page that shows no student's work, such as the list of extensions."""
    return Revision(book.db.execute("SELECT coalesce(max(id), 0) FROM decisions").fetchone()[0])


def revision_of(book: Gradebook, student: str, problem: str = TOTAL) -> Revision:
    """Return the revision for a page that shows one of a student's problems, or their whole grade.

    Call it in the same `book.snapshot()` as the reads that fill the page.
    """
    with book.snapshot():
        revision = current_revision(book)
        if problem != TOTAL:
            return revision.showing(_problem(book, student, problem))
        work = _attempt_digest(book, student) or "nothing"
        return Revision(revision.decision, work, str(book.markable(student)["score"]))


def require_unchanged(book: Gradebook, student: str, kind: str, subject: str, seen: Revision | None) -> None:
    """Raise Conflict if a decision of this kind would replace something that its author has not seen."""
    if seen is None:
        return
    if seen.decision > current_revision(book).decision:
        raise Conflict("The gradebook has been restored from a backup since you opened this page.")
    query = "SELECT kind, subject, author FROM decisions WHERE student = ? AND id > ? ORDER BY id DESC"
    for later in book.db.execute(query, (student, seen.decision)).fetchall():
        if _bears_on(later, kind, subject):
            noun = _NOUNS.get(later["kind"], later["kind"])
            raise Conflict(f"{later['author'] or 'Someone'} has changed the {noun} since you saw it.")
    if seen.work and kind in _KINDS_ABOUT_WORK:
        _require_same_work(book, student, kind, subject, seen)


def _bears_on(later: sqlite3.Row, kind: str, subject: str) -> bool:
    """Say whether a new decision would replace or hide a later one. An override hides the marks under it."""
    if kind not in _SCORE_KINDS:
        return (later["kind"], later["subject"]) == (kind, subject)
    return later["kind"] in _SCORE_KINDS and subject in (later["subject"], TOTAL)


def _require_same_work(book: Gradebook, student: str, kind: str, subject: str, seen: Revision) -> None:
    """Raise Conflict if the work, or the score that an override would replace, has changed since it was seen."""
    latest = revision_of(book, student, subject if kind in _SCORE_KINDS else TOTAL)
    if latest.work != seen.work:
        raise Conflict("A new hand-in or a regrade has changed this work, or its points, since you saw it.")
    if kind == "override" and seen.score not in ("", latest.score):
        raise Conflict("This score has changed since you saw it.")


def decide(
    book: Gradebook,
    student: str,
    kind: str,
    subject: str,
    value: object,
    by: str,
    reason: str,
    work_hash: str = "",
    *,
    revision: Revision | None,
) -> None:
    """Add a decision to the log, unless the same one holds already.

    A value of None withdraws the decision. The student is empty for a decision on the whole class.
    """
    with book.transaction():
        require_unchanged(book, student, kind, subject, revision)
        held = book.decisions(student).get((kind, subject))
        if held is None and value is None:
            return
        if held and (held.value, held.work_hash, held.reason) == (value, work_hash, reason):
            return
        log_decision(book, student, kind, subject, value, by, reason, work_hash)
        book.mark_stale(student or None)


def log_decision(
    book: Gradebook,
    student: str,
    kind: str,
    subject: str,
    value: object,
    by: str,
    reason: str,
    work_hash: str = "",
) -> None:
    """Add a decision to the log. The caller has checked for conflicts, and marks the outputs that it changes."""
    book.db.execute(
        "INSERT INTO decisions (student, kind, subject, value, basis, reason, author, at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (student, kind, subject, to_json(value), work_hash, reason, by, now()),
    )


def save_mark(
    book: Gradebook,
    student: str,
    question: str,
    *,
    marker: str,
    items: Iterable[int] = (),
    points: float | None = 0,
    comment: str = "",
    reason: str = "",
    revision: Revision | None,
    confirm: bool = True,
) -> None:
    """Mark an answer with rubric items, plus or minus `points`. Partners who share the upload get the mark too.

    With no item and None for `points`, the comment is kept and the answer is still to mark. A stale mark stays
    stale if `confirm` is false.
    """
    with book.transaction():
        problem = _problem(book, student, question)
        if problem["kind"] != "written":
            raise UsageError(f"{question} is graded automatically. Override its score instead.")
        _require_within(points or 0, -problem["max_score"], problem["max_score"], question)
        chosen = _items_to_store(book, student, problem, sorted(set(items)), points)
        value = {"items": chosen, "points": points, "comment": comment}
        held = book.decisions(student).get(("mark", question))
        if held and not confirm and not problem["mark"]["pending"]:
            value, work_hash = held.value | value, held.work_hash
            value.pop("via", None)
        else:
            read = store_files(book, {question: to_json(problem.get("answer")).encode()})[question]
            value, work_hash = value | {"out_of": problem["max_score"], "read": read}, work_hash_of(problem)
        decide(book, student, "mark", question, value, marker, reason, work_hash, revision=revision)
        shared = value | {"via": student}
        for partner in _followers(book, student, question):
            decide(book, partner, "mark", question, shared, marker, reason, work_hash, revision=None)


def _items_to_store(
    book: Gradebook, student: str, problem: GradedProblem, ticked: list[int], points: float | None
) -> list[int]:
    """Return the ticked items. If only the comment is new, keep deleted ones too, since they may be restored.

    Raise Conflict if a ticked item is no longer in the rubric.
    """
    if not set(ticked) <= {item["id"] for item in book.rubric(problem["name"])}:
        raise Conflict("Someone has deleted one of those rubric items.")
    mark = problem.get("mark")
    if mark and ticked == [item["id"] for item in mark["items"]] and mark["points"] == (points or 0):
        return book.decisions(student)["mark", problem["name"]].value["items"]
    return ticked


def clear_mark(
    book: Gradebook, student: str, question: str, *, marker: str, reason: str = "", revision: Revision | None
) -> None:
    """Withdraw a mark and its comment, from the student and from the partners who share it."""
    with book.transaction():
        decide(book, student, "mark", question, None, marker, reason, revision=revision)
        for partner in _followers(book, student, question):
            decide(book, partner, "mark", question, None, marker, reason, revision=None)


def marked_answer(book: Gradebook, student: str, question: str) -> Answer | None:
    """Return the answer as it stood when it was marked; None if there is no mark, or it was made in format 1."""
    mark = book.decisions(student).get(("mark", question))
    if mark is None:
        return None
    return book.fetch_json("SELECT content FROM contents WHERE sha256 = ?", mark.value.get("read"))


def set_override(
    book: Gradebook,
    student: str,
    problem: str,
    score: float | None,
    *,
    reason: str,
    by: str,
    revision: Revision | None,
) -> None:
    """Set the score of a problem, or with problem TOTAL the whole grade. A score of None withdraws it."""
    if score is not None and not reason.strip():
        raise UsageError("An override needs a reason.")
    with book.transaction():
        if score is None:
            work_hash = ""
        elif problem == TOTAL:
            _require_within(score, 0, book.markable(student)["max_score"], "the total")
            work_hash = _attempt_digest(book, student)
        else:
            found = _problem(book, student, problem)
            _require_within(score, 0, found["max_score"], problem)
            work_hash = work_hash_of(found)
        decide(book, student, "override", problem, score, by, reason, work_hash, revision=revision)


def add_rubric_item(book: Gradebook, question: str, text: str, points: float) -> int:
    """Add an item to a question's rubric, and return its id. It replaces nothing, so it needs no revision."""
    _check_item(book, question, text, points)
    query = "INSERT INTO rubric (question, text, points) VALUES (?, ?, ?)"
    return book.db.execute(query, (question, text, points)).lastrowid or 0


def edit_rubric_item(book: Gradebook, item: int, text: str, points: float, revision: int) -> None:
    """Change an item for everyone who has it. `revision` is the item's own, as the marker saw it."""
    with book.transaction():
        question = _revise_item(book, item, revision)
        _check_item(book, question, text, points)
        book.db.execute("UPDATE rubric SET text = ?, points = ? WHERE id = ?", (text, points, item))


def delete_rubric_item(book: Gradebook, item: int, revision: int) -> None:
    """Take an item out of the rubric, and out of every mark that has it."""
    with book.transaction():
        _revise_item(book, item, revision)
        book.db.execute("UPDATE rubric SET deleted = 1 WHERE id = ?", (item,))


def restore_rubric_item(book: Gradebook, item: int, revision: int) -> None:
    """Undo a deletion, for everyone who had the item and has not been marked again since."""
    with book.transaction():
        _revise_item(book, item, revision)
        book.db.execute("UPDATE rubric SET deleted = 0 WHERE id = ?", (item,))


def _revise_item(book: Gradebook, item: int, seen: int) -> str:
    """Start a new revision of a rubric item, mark its holders' files as stale, and return its question.

    Raise Conflict if the item has changed since revision `seen`.
    """
    row = book.db.execute("SELECT question, revision FROM rubric WHERE id = ?", (item,)).fetchone()
    if row is None or row["revision"] != seen:
        raise Conflict("Someone has changed this rubric item since you saw it.")
    book.db.execute("UPDATE rubric SET revision = revision + 1 WHERE id = ?", (item,))
    for student in holders(book, item):
        book.mark_stale(student)
    return row["question"]


def deleted_rubric_items(book: Gradebook, question: str) -> list[RubricItem]:
    """Return the items of a question that `restore_rubric_item` can bring back."""
    rows = book.db.execute(
        "SELECT id, question, text, points, revision FROM rubric WHERE deleted AND question = ? ORDER BY id",
        (question,),
    )
    return [cast(RubricItem, dict(row)) for row in rows]


def holders(book: Gradebook, item: int) -> list[str]:
    """Return the students whose mark includes a rubric item."""
    marks = book.last_decisions("mark", book.fetch("SELECT question FROM rubric WHERE id = ?", item))
    return [student for student, mark in marks.items() if mark.value and item in mark.value["items"]]


def _followers(book: Gradebook, student: str, question: str) -> list[str]:
    """Return the others in a group that handed in together, unless they have a mark of their own."""
    rows = book.db.execute(
        "SELECT mate.student FROM students me JOIN attempts mine ON mine.id = me.attempt"
        " JOIN attempts theirs ON theirs.digest = mine.digest"
        "   AND json_extract(theirs.details, '$.tops') = json_extract(mine.details, '$.tops')"
        " JOIN students mate ON mate.attempt = theirs.id WHERE me.student = ? AND mate.student != me.student",
        (student,),
    )
    marks = {partner: book.decisions(partner).get(("mark", question)) for (partner,) in rows.fetchall()}
    return [partner for partner, mark in marks.items() if not mark or mark.value.get("via") == student]


def _attempt_digest(book: Gradebook, student: str) -> str:
    query = "SELECT digest FROM students JOIN attempts ON id = attempt WHERE student = ?"
    return book.fetch(query, student) or ""


def _check_item(book: Gradebook, question: str, text: str, points: float) -> None:
    """Refuse a rubric item that has no text, or more points than its question."""
    most = book.points_of(question)
    if most is None:
        raise UsageError(f"There is no written question {question!r}.")
    if not text.strip():
        raise UsageError("A rubric item needs some text.")
    _require_within(points, -most, most, question)


def _problem(book: Gradebook, student: str, name: str) -> GradedProblem:
    """Return one problem of a student's last result, or raise UsageError."""
    grade = book.markable(student)
    if not grade["problems"]:
        raise UsageError(f"{student} has no graded work ({grade['status']}), so only the total can be set.")
    for problem in grade["problems"]:
        if problem["name"] == name:
            return problem
    raise UsageError(f"There is no problem {name!r}.")


def _require_within(points: float, least: float, most: float, what: str) -> None:
    if not math.isfinite(points) or not least <= points <= most:
        raise UsageError(f"{points:g} is not a score for {what}, which is out of {most:g}.")
