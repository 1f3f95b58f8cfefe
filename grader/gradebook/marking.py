"""What staff decide: marks, rubric items, overrides, extensions and voided cases.

Where a function takes `revision`, it is the revision that the caller last saw (0 for none). If someone has
changed the thing since, it raises Conflict and saves nothing. None skips that test.
"""

import json
import math
from collections.abc import Iterable
from typing import cast

from grader.core.errors import UsageError
from grader.core.result import Answer
from grader.gradebook.book import Gradebook, now, to_json
from grader.gradebook.record import store_files
from grader.gradebook.rewording import pair_items
from grader.gradebook.scoring import TOTAL, work_hash_of
from grader.gradebook.types import GradedProblem, RubricItem


class Conflict(UsageError):
    """Someone else changed it first."""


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
    revision: int | None = None,
) -> None:
    """Mark an answer with rubric items, plus or minus `points`. Saving again confirms a stale mark.

    With no item and None for `points`, the comment is kept and the answer is still to mark.
    """
    with book.transaction():
        problem = _problem(book, student, question)
        if problem["kind"] != "written":
            raise UsageError(f"{question} is graded automatically. Override its score instead.")
        chosen = sorted(set(items))
        if not set(chosen) <= {item["id"] for item in book.rubric(question)}:
            raise Conflict("Someone has deleted one of those rubric items.")
        _require_within(points or 0, -problem["max_score"], problem["max_score"], question)
        if (mark := problem.get("mark")) and chosen == [item["id"] for item in mark["items"]]:
            # A new comment must not lose a deleted item, which may yet be restored.
            held = book.decisions(student)["mark", question].value
            chosen = held["items"] if (held["points"] or 0) == (points or 0) else chosen
        read = store_files(book, {question: to_json(problem.get("answer")).encode()})[question]
        value = {"items": chosen, "points": points, "comment": comment}
        value |= {"out_of": problem["max_score"], "read": read}
        decide(book, student, "mark", question, value, marker, reason, work_hash_of(problem), revision)
        for mate in _followers(book, student, question):
            decide(
                book, mate, "mark", question, value | {"via": student}, marker, reason, work_hash_of(problem)
            )


def clear_mark(
    book: Gradebook,
    student: str,
    question: str,
    *,
    marker: str,
    reason: str = "",
    revision: int | None = None,
) -> None:
    with book.transaction():
        decide(book, student, "mark", question, None, marker, reason, revision=revision)
        for mate in _followers(book, student, question):
            decide(book, mate, "mark", question, None, marker, reason)


def marked_answer(book: Gradebook, student: str, question: str) -> Answer | None:
    """The answer as it stood when it was marked. Marks of format 1 did not keep it."""
    mark = book.decisions(student).get(("mark", question))
    query = "SELECT content FROM contents WHERE sha256 = ?"
    row = mark and book.db.execute(query, (mark.value.get("read"),)).fetchone()
    return json.loads(row[0]) if row else None


def set_override(
    book: Gradebook,
    student: str,
    problem: str,
    score: float | None,
    *,
    reason: str,
    by: str,
    revision: int | None = None,
) -> None:
    """Set the score of a problem, or with problem TOTAL the whole grade. A score of None withdraws it."""
    if score is not None and not reason.strip():
        raise UsageError("An override needs a reason.")
    with book.transaction():
        work_hash = ""
        if score is not None and problem == TOTAL:
            _require_within(score, 0, book.markable(student)["max_score"], "the total")
            query = "SELECT digest FROM students JOIN attempts ON id = attempt WHERE student = ?"
            work_hash = next((row[0] for row in book.db.execute(query, (student,))), "")
        elif score is not None:
            found = _problem(book, student, problem)
            _require_within(score, 0, found["max_score"], problem)
            work_hash = work_hash_of(found)
        decide(book, student, "override", problem, score, by, reason, work_hash, revision)


def decide(
    book: Gradebook,
    student: str,
    kind: str,
    subject: str,
    value: object,
    by: str,
    reason: str,
    work_hash: str = "",
    revision: int | None = None,
) -> None:
    """Add to the log, unless the same already holds. The student is empty for the whole class."""
    with book.transaction():
        held = book.decisions(student).get((kind, subject))
        if revision is not None and revision != (held.revision if held else 0):
            raise Conflict(f"{held.by if held else 'Someone'} has changed this {kind} since you saw it.")
        if (held.value, held.work_hash, held.reason) == (value, work_hash, reason) if held else value is None:
            return
        book.db.execute(
            "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (student, kind, subject, to_json(value), work_hash, reason, by, now()),
        )
        book.mark_stale(student or None)


def add_rubric_item(book: Gradebook, question: str, text: str, points: float) -> int:
    _check_item(book, question, text, points)
    query = "INSERT INTO rubric (question, text, points) VALUES (?, ?, ?)"
    return book.db.execute(query, (question, text, points)).lastrowid or 0


def edit_rubric_item(
    book: Gradebook, item: int, text: str, points: float, revision: int | None = None
) -> None:
    """Change an item for everyone who has it."""
    with book.transaction():
        _check_item(book, _revise_item(book, item, revision), text, points)
        book.db.execute("UPDATE rubric SET text = ?, points = ? WHERE id = ?", (text, points, item))


def delete_rubric_item(book: Gradebook, item: int, revision: int | None = None) -> None:
    with book.transaction():
        _revise_item(book, item, revision)
        book.db.execute("UPDATE rubric SET deleted = 1 WHERE id = ?", (item,))


def restore_rubric_item(book: Gradebook, item: int) -> None:
    """Undo a deletion, for everyone who had the item and has not been marked afresh since."""
    with book.transaction():
        book.db.execute("UPDATE rubric SET deleted = 0 WHERE id = ?", (item,))
        _revise_item(book, item, None)


def deleted_rubric_items(book: Gradebook, question: str) -> list[RubricItem]:
    query = (
        "SELECT id, question, text, points, revision FROM rubric WHERE deleted AND question = ? ORDER BY id"
    )
    return [cast(RubricItem, dict(row)) for row in book.db.execute(query, (question,))]


def holders(book: Gradebook, item: int) -> list[str]:
    """The students whose mark includes a rubric item."""
    rows = book.db.execute(
        "SELECT student, value, max(id) FROM decisions WHERE kind = 'mark'"
        " AND subject = (SELECT question FROM rubric WHERE id = ?) GROUP BY student",
        (item,),
    )
    return [student for student, value, _ in rows if value != "null" and item in json.loads(value)["items"]]


def adopt_rubric(book: Gradebook, given: dict[tuple[str, str], float]) -> None:
    """Follow written.yaml's items, as (question, text) to points, without undoing what markers have done."""
    rows = book.db.execute(
        "SELECT * FROM rubric WHERE given_text NOTNULL OR NOT deleted ORDER BY id"
    ).fetchall()
    known = {
        row["id"]: (row["question"], row["given_text"], row["given_points"])
        for row in rows
        if row["given_text"]
    }
    own = {(row["question"], row["text"]): row["id"] for row in rows if not row["given_text"]}
    wanted = [(question, text, points) for (question, text), points in given.items()]
    # An item that a marker made, and that is now in the file too, stays one item.
    listed = {old[:2] for old in known.values()}
    known |= {own[new[:2]]: (*new[:2], math.nan) for new in wanted if new[:2] in own.keys() - listed}
    pairs = pair_items(known, wanted)
    for item, (_, old_text, old_points) in known.items():
        if item not in pairs:
            query = "UPDATE rubric SET given_text = NULL, deleted = deleted OR ? WHERE id = ?"
            book.db.execute(query, (not holders(book, item), item))
        elif pairs[item] != known[item]:
            _, text, points = pairs[item]
            book.db.execute(
                "UPDATE rubric SET text = coalesce(?, text), points = coalesce(?, points), given_text = ?,"
                " given_points = ?, revision = revision + 1 WHERE id = ?",
                (
                    None if text == old_text else text,
                    None if points == old_points else points,
                    text,
                    points,
                    item,
                ),
            )
            for student in holders(book, item):
                book.mark_stale(student)
    book.db.executemany(
        "INSERT INTO rubric (question, text, points, given_text, given_points) VALUES (?, ?, ?, ?, ?)",
        [(*new, *new[1:]) for new in wanted if new not in pairs.values()],
    )


def _followers(book: Gradebook, student: str, question: str) -> list[str]:
    """The others in a group that handed in together, unless they have been given a mark of their own."""
    rows = book.db.execute(
        "SELECT mate.student FROM students me JOIN attempts mine ON mine.id = me.attempt"
        " JOIN attempts theirs ON theirs.digest = mine.digest"
        "   AND json_extract(theirs.details, '$.tops') = json_extract(mine.details, '$.tops')"
        " JOIN students mate ON mate.attempt = theirs.id WHERE me.student = ? AND mate.student != me.student",
        (student,),
    )
    marks = {mate: book.decisions(mate).get(("mark", question)) for (mate,) in rows.fetchall()}
    return [mate for mate, mark in marks.items() if not mark or mark.value.get("via") == student]


def _revise_item(book: Gradebook, item: int, revision: int | None) -> str:
    held = next((found for found in book.rubric() if found["id"] == item), None)
    if held is None or revision not in (None, held["revision"]):
        raise Conflict("Someone has changed this rubric item since you saw it.")
    book.db.execute("UPDATE rubric SET revision = revision + 1 WHERE id = ?", (item,))
    for student in holders(book, item):
        book.mark_stale(student)
    return held["question"]


def _check_item(book: Gradebook, question: str, text: str, points: float) -> None:
    most = book.points_of(question)
    if most is None:
        raise UsageError(f"There is no written question {question!r}.")
    if not text.strip():
        raise UsageError("A rubric item needs some text.")
    _require_within(points, -most, most, question)


def _problem(book: Gradebook, student: str, name: str) -> GradedProblem:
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
