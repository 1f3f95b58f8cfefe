"""Fetches what Canvas knows of one assignment and its class. Canvas leaves some keys out of its replies."""

from dataclasses import dataclass
from typing import TypedDict

from grader.canvas.connection import Connection
from grader.core.parsing import format_number
from grader.errors import UsageError
from grader.gradebook.types import SetLateness
from grader.platforms.exports.scores import EXCUSED
from grader.platforms.matching import Person, new_person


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


@dataclass
class CanvasClass:
    assignment: Assignment
    people: list[Person]  # those to whom it is assigned, with Canvas's user id as their id
    unassigned: list[Person]
    submissions: dict[str, Submission]  # by user id
    groups: list[list[str]]  # each one's user ids

    @property
    def excused(self) -> list[str]:
        """List the user ids of those whom a teacher has excused."""
        return [user for user, submission in self.submissions.items() if submission.get("excused")]

    @property
    def groups_graded_as_one(self) -> list[list[str]]:
        """Return the groups in which Canvas gives every member the same score."""
        return [] if self.assignment.get("grade_group_students_individually") else self.groups


def fetch_class(canvas: Connection, include: str) -> CanvasClass:
    """Fetch the assignment, its students and their submissions. `include` is what to add to each submission."""
    assignment: Assignment = canvas.ask("GET", canvas.assignment, override_assignment_dates=False)
    if assignment.get("anonymize_students"):
        raise UsageError(
            "Canvas hides whose each submission is. Turn anonymous grading off for this assignment."
        )
    users = _fetch_students(canvas)
    submissions = read_submissions(canvas, include)
    groups = _fetch_groups(canvas, assignment)
    group_of = {member: name for name, members in groups.items() for member in members}
    class_due = assignment.get("due_at")
    # If nobody has a due date on Canvas, the course keeps it in assignment.yaml alone.
    has_dates = bool(class_due) or any(
        submission.get("cached_due_date") for submission in submissions.values()
    )

    found = CanvasClass(assignment, [], [], submissions, list(groups.values()))
    for user_id, user in users.items():
        ids = [user_id, user.get("login_id"), user.get("sis_user_id"), user.get("email")]
        keys = list(dict.fromkeys(filter(None, ids)))
        person = new_person(keys, user.get("sortable_name") or user["name"], group_of.get(user_id, ""))
        if user_id in submissions:
            _add_lateness(person, submissions[user_id], class_due, has_dates)
            found.people.append(person)
        else:
            found.unassigned.append(person)
    return found


def read_submissions(canvas: Connection, include: str) -> dict[str, Submission]:
    """Fetch every submission, by user id."""
    listed = canvas.every(f"{canvas.assignment}/submissions", include=[include])
    return {str(submission["user_id"]): submission for submission in listed}


def score_on(submission: Submission) -> str:
    """Return a submission's score as text, before Canvas took any late penalty.

    That is "EX" if it is excused, and "" if it has no score.
    """
    if submission.get("excused"):
        return EXCUSED
    return format_number(submission.get("entered_score", submission["score"]))


def _fetch_students(canvas: Connection) -> dict[str, User]:
    """Fetch the students by id. Canvas may list one twice if they are in two sections."""
    users = canvas.every(
        f"{canvas.course}/users",
        enrollment_type=["student"],
        enrollment_state=["active", "invited"],
        include=["email"],
    )
    return {str(user["id"]): user for user in users}


def _add_lateness(person: Person, submission: Submission, class_due: str | None, has_dates: bool) -> None:
    """Give a person their own due time, and whatever a teacher has decided about their lateness."""
    due, submitted = submission.get("cached_due_date", class_due), iso(submission.get("submitted_at"))
    person["due"] = iso(due)
    # A section's due time counts even if it is earlier than the one in assignment.yaml.
    person["has_section_due"] = due is not None and (class_due is None or due < class_due)
    if not submitted:
        return
    status = submission.get("late_policy_status")
    if status == "late":
        person["set_lateness"] = SetLateness(submitted=submitted, seconds=submission.get("seconds_late", 0))
    elif status or submission.get("custom_grade_status_id") or (has_dates and not due):
        # Canvas never calls such work late, so it was due no sooner than it was handed in.
        person["due"] = max(submitted, person["due"] or "")


def _fetch_groups(canvas: Connection, assignment: Assignment) -> dict[str, list[str]]:
    """Fetch each group's user ids, by its name. The name gets the group's id, since two may have one name."""
    category = assignment.get("group_category_id")
    if not category:
        return {}
    groups = {}
    for group in canvas.every(f"{canvas.course}/groups"):
        if group.get("group_category_id") == category:
            members = canvas.every(f"groups/{group['id']}/users")
            groups[f"{group['name']} ({group['id']})"] = [str(user["id"]) for user in members]
    return groups
