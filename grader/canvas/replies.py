"""Describes the parts of Canvas's replies that are read here. Canvas leaves some keys out."""

from typing import TypedDict


class Assignment(TypedDict, total=False):
    id: int
    name: str
    points_possible: float | None
    due_at: str | None  # for everyone who has no date of their own or of their section's
    grading_type: str
    group_category_id: int | None
    grade_group_students_individually: bool
    published: bool
    post_manually: bool
    anonymize_students: bool
    moderated_grading: bool
    grades_published: bool


class User(TypedDict, total=False):
    id: int
    name: str
    sortable_name: str
    login_id: str
    sis_user_id: str | None
    email: str | None


class Attachment(TypedDict, total=False):
    id: int
    display_name: str
    filename: str
    size: int
    url: str  # empty if the file is locked or deleted


class Comment(TypedDict, total=False):
    id: int
    author_id: int
    comment: str
    created_at: str
    attempt: int | None


class Attempt(TypedDict, total=False):
    attempt: int | None
    submitted_at: str | None
    attachments: list[Attachment]
    body: str | None
    url: str | None


class Submission(Attempt, total=False):
    """A student's latest attempt, with their score. Everyone who is assigned the work has one."""

    user_id: int
    cached_due_date: str | None  # their own
    late: bool
    late_policy_status: str | None  # "late", "missing", "extended" or "none", if a teacher has set one
    custom_grade_status_id: int | None
    seconds_late: int  # as the teacher typed it, if they set the status to late
    excused: bool | None
    score: float | None
    entered_score: float | None  # before Canvas's late policy
    points_deducted: float | None
    grader_id: int | None
    posted_at: str | None
    submission_history: list[Attempt]
    submission_comments: list[Comment]


def iso(time: str | None) -> str | None:
    """Write one of Canvas's times without the Z, which Python 3.10 cannot read."""
    return time and time.replace("Z", "+00:00")
