"""Lists the answers that are still to mark, and which marker has which one open."""

import json
import time
from typing import NamedTuple

from grader.gradebook.book import Gradebook

HOLD_SECONDS = 150  # An open page renews its hold, but a browser may let it do so only once a minute.


class QueuedAnswer(NamedTuple):
    student: str
    done: bool


class Hold(NamedTuple):
    question: str
    student: str
    marker: str
    until: float


def answers(book: Gradebook, question: str) -> list[QueuedAnswer]:
    """Return everyone who answered `question`, or was marked on an answer that is now blank, in order of id.

    Students who have dropped or are excused are left out. This reads few results, so every key can call it.
    """
    most = book.points_of(question)
    items = {item["id"] for item in book.rubric(question)}
    set_aside = _set_aside(book)
    rows = book.db.execute(
        "SELECT s.student, coalesce(digest, ''), coalesce(value, 'null'), basis FROM students s"
        " LEFT JOIN answers a ON a.student = s.student AND question = :question"
        " LEFT JOIN decisions d ON d.id = (SELECT max(id) FROM decisions"
        "   WHERE student = s.student AND kind = 'mark' AND subject = :question)"
        " WHERE attempt NOTNULL AND (digest NOTNULL OR value NOTNULL) ORDER BY s.student",
        {"question": question},
    )
    entries = []
    for student, answer_hash, value, marked_hash in rows.fetchall():
        is_blank = not answer_hash
        if student in set_aside or (is_blank and not book.markable(student)["problems"]):
            continue
        mark = json.loads(value)
        if mark and (mark["points"] is not None or items.intersection(mark["items"])):
            is_current = (marked_hash, mark.get("out_of", most)) == (answer_hash, most)
            entries.append(QueuedAnswer(student, done=is_current and not mark.get("replaced")))
        else:
            entries.append(QueuedAnswer(student, done=is_blank))
    return entries


def _set_aside(book: Gradebook) -> set[str]:
    query = "SELECT student, value, max(id) FROM decisions WHERE kind = 'status' GROUP BY student"
    return {student for student, value, _ in book.db.execute(query) if value != "null"}


def held_by_others(book: Gradebook, reader: str, question: str) -> dict[str, str]:
    """Return the marker of each student whose answer is open on a page other than `reader`."""
    holds = (hold for other, hold in _holds(book).items() if other != reader)
    return {hold.student: hold.marker for hold in holds if hold.question == question}


def hold(book: Gradebook, reader: str, question: str, student: str | None, marker: str) -> None:
    """Note what one page has open. It is kept in the gradebook, so that markers on separate servers see it."""
    with book.transaction():
        holds = _holds(book)
        holds.pop(reader, None)
        if student is not None:
            holds[reader] = Hold(question, student, marker, time.time() + HOLD_SECONDS)
        book.set_metadata("readers", holds)


def _holds(book: Gradebook) -> dict[str, Hold]:
    holds = {reader: Hold(*fields) for reader, fields in (book.metadata("readers") or {}).items()}
    return {reader: hold for reader, hold in holds.items() if hold.until > time.time()}
