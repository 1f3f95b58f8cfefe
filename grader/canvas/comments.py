"""Knows which feedback Canvas already has. Each comment ends in a tag, so Canvas itself is the record."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from grader.canvas.course import Comment, Submission, iso
from grader.gradebook import Gradebook
from grader.gradebook.types import Grade
from grader.platforms.exports.feedback import feedback_digest

_DIGITS = 12
# A tag of 8 digits was made from the feedback's words, by a version that worded it differently.
_TAG = re.compile(r"\[feedback (?:[0-9a-f]{12}|(?P<of_words>[0-9a-f]{8}))\]")


class PostedFeedback(NamedTuple):
    tag: str
    is_of_words: bool
    comment: Comment


def tag_of(grade: Grade) -> str:
    """Return the tag of a grade's feedback. It changes with the facts, and not with their wording."""
    return f"[feedback {feedback_digest(grade)[:_DIGITS]}]"


def last_feedback(submission: Submission, students: Collection[str]) -> PostedFeedback | None:
    """Return the latest tagged comment that none of `students` wrote."""
    comments = sorted(submission.get("submission_comments") or [], key=lambda comment: comment["id"])
    for comment in reversed(comments):
        tag = _TAG.search(comment.get("comment") or "")
        if tag and str(comment.get("author_id")) not in students:
            return PostedFeedback(tag[0], bool(tag["of_words"]), comment)
    return None


def is_up_to_date(
    book: Gradebook, grade: Grade, submission: Submission, students: Collection[str], score_moves: bool
) -> bool:
    """Say whether the last feedback on a submission is still that of this grade."""
    posted = last_feedback(submission, students)
    if posted is None:
        return False
    if not posted.is_of_words:
        return posted.tag == tag_of(grade)
    # Such a tag cannot be made again, so it stands unless something has happened since it was posted.
    if score_moves or posted.comment.get("attempt") not in (None, submission.get("attempt")):
        return False
    return not _has_changed_since(book, grade["student"], iso(posted.comment.get("created_at")))


def _has_changed_since(book: Gradebook, student: str, time: str | None) -> bool:
    if time is None:
        return False
    times = [event["at"] for event in book.log(student) if event["kind"] != "accept"]
    times += [change["at"] for change in book.changes(student)]
    return any(datetime.fromisoformat(at) > datetime.fromisoformat(time) for at in times)
