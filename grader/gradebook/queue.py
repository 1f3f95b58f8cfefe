"""Which answers are still to mark, and who has which one open."""

import json
import time
from typing import NamedTuple

from grader.gradebook.book import Gradebook

HOLD_SECONDS = 150  # an open page renews its hold, though a browser may let it do so only once a minute


class QueuedAnswer(NamedTuple):
    student: str
    done: bool


class Hold(NamedTuple):
    question: str
    student: str
    marker: str
    until: float


def answers(book: Gradebook, question: str) -> list[QueuedAnswer]:
    """Everyone who answered `question`, or was marked on an answer that is now blank, in order of id.

    Students who have dropped or are excused are left out.
    """
    most = book.points_of(question)
    items = {item["id"] for item in book.rubric(question)}
    rows = book.db.execute(
        "SELECT s.student, digest, value, basis FROM students s"
        " LEFT JOIN answers a ON a.student = s.student AND question = :question"
        " LEFT JOIN decisions d ON d.id = (SELECT max(id) FROM decisions"
        "   WHERE student = s.student AND kind = 'mark' AND subject = :question)"
        " WHERE attempt NOTNULL AND (digest NOTNULL OR value NOTNULL) ORDER BY s.student",
        {"question": question},
    )
    query = "SELECT student, value, max(id) FROM decisions WHERE kind = 'status' GROUP BY student"
    set_aside = {student for student, value, _ in book.db.execute(query) if value != "null"}
    entries = []
    for student, digest, value, work_hash in rows.fetchall():
        if student in set_aside or (digest is None and not book.markable(student)["problems"]):
            continue
        mark = json.loads(value or "null")
        if mark and (mark["points"] is not None or items.intersection(mark["items"])):
            same_question = mark.get("out_of", most) == most and not mark.get("replaced")
            entries.append(QueuedAnswer(student, same_question and work_hash == (digest or "")))
        else:
            entries.append(QueuedAnswer(student, digest is None))
    return entries


def held_by_others(book: Gradebook, reader: str, question: str) -> dict[str, str]:
    """The students whose answers are open on pages other than `reader`, and by which marker."""
    holds = (hold for other, hold in _holds(book).items() if other != reader)
    return {hold.student: hold.marker for hold in holds if hold.question == question}


def hold(book: Gradebook, reader: str, question: str, student: str | None, marker: str) -> None:
    """Note what one page has open. It is kept here, so that markers on separate servers see each other."""
    with book.transaction():
        holds = _holds(book)
        holds.pop(reader, None)
        if student is not None:
            holds[reader] = Hold(question, student, marker, time.time() + HOLD_SECONDS)
        book.set_metadata("readers", holds)


def _holds(book: Gradebook) -> dict[str, Hold]:
    holds = {reader: Hold(*fields) for reader, fields in (book.metadata("readers") or {}).items()}
    return {reader: hold for reader, hold in holds.items() if hold.until > time.time()}
