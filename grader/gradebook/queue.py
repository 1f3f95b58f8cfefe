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
    most, items = book.points_of(question), {item["id"] for item in book.rubric(question)}
    set_aside = {student for student, status in book.last_decisions("status").items() if status.value}
    rows = book.db.execute(
        "SELECT s.student, coalesce(digest, ''), basis, value FROM students s"
        " LEFT JOIN answers a ON a.student = s.student AND question = :question"
        " LEFT JOIN decisions ON id ="
        "   (SELECT max(id) FROM decisions WHERE kind = 'mark' AND subject = :question AND student = s.student)"
        " WHERE attempt > 0 ORDER BY +s.student",  # In this form, SQLite reads the index and not each long row.
        {"question": question},
    )
    entries = []
    for student, answer_hash, marked_hash, value in rows.fetchall():
        is_listed = answer_hash or (value and book.markable(student)["problems"])
        if student in set_aside or not is_listed:
            continue
        mark = value and json.loads(value)
        if mark and (mark["points"] is not None or items.intersection(mark["items"])):
            is_current = (marked_hash, mark.get("out_of", most)) == (answer_hash, most)
            entries.append(QueuedAnswer(student, is_current and not mark.get("replaced")))
        else:
            entries.append(QueuedAnswer(student, not answer_hash))
    return entries


def held_by_others(book: Gradebook, reader: str, question: str) -> dict[str, str]:
    """Return the marker of each student whose answer is open on a page other than `reader`."""
    holds = (hold for other, hold in _holds(book).items() if other != reader)
    return {hold.student: hold.marker for hold in holds if hold.question == question}


def hold(book: Gradebook, reader: str, question: str, student: str | None, marker: str) -> None:
    """Record that the page `reader` has this student's answer open for HOLD_SECONDS. None releases it.

    It is kept in the gradebook, so that markers on separate servers see it.
    """
    with book.transaction():
        holds = _holds(book)
        holds.pop(reader, None)
        if student is not None:
            holds[reader] = Hold(question, student, marker, time.time() + HOLD_SECONDS)
        book.set_metadata("readers", holds)


def _holds(book: Gradebook) -> dict[str, Hold]:
    holds = {reader: Hold(*fields) for reader, fields in (book.metadata("readers") or {}).items()}
    return {reader: hold for reader, hold in holds.items() if hold.until > time.time()}
