"""What Canvas knows of one assignment and its class."""

from dataclasses import dataclass

from grader.core.errors import UsageError
from grader.platforms.canvas_api.connection import Connection, Json
from grader.platforms.person import Person, new_person


@dataclass
class CanvasClass:
    assignment: Json
    people: list[Person]  # those to whom it is assigned, with Canvas's user id as their id
    unassigned: list[Person]
    submissions: dict[str, Json]  # by user id
    groups: list[list[str]]  # each one's user ids


def fetch_class(canvas: Connection, include: str) -> CanvasClass:
    """`include` is what to fetch with each submission."""
    assignment = canvas.ask("GET", canvas.assignment, override_assignment_dates=False)
    if assignment.get("anonymize_students"):
        raise UsageError(
            "Canvas hides whose each submission is. Turn anonymous grading off for this assignment."
        )
    users = canvas.every(
        f"{canvas.course}/users",
        enrollment_type=["student"],
        enrollment_state=["active", "invited"],
        include=["email"],
    )
    submissions, groups = read_submissions(canvas, include), _groups(canvas, assignment)
    group_of = {member: name for name, members in groups.items() for member in members}
    found = CanvasClass(assignment, [], [], submissions, list(groups.values()))
    for user_id, user in {str(user["id"]): user for user in users}.items():
        keys = [user_id, *(user.get(key) for key in ("login_id", "sis_user_id", "email"))]
        name = user.get("sortable_name") or user["name"]
        person = new_person(list(dict.fromkeys(filter(None, keys))), name, group_of.get(user_id, ""))
        if submission := submissions.get(user_id):
            person["due"] = _due(submission, assignment)
        (found.people if submission else found.unassigned).append(person)
    return found


def read_submissions(canvas: Connection, include: str) -> dict[str, Json]:
    listed = canvas.every(f"{canvas.assignment}/submissions", include=[include])
    return {str(submission["user_id"]): submission for submission in listed}


def iso(time: str | None) -> str | None:
    """Python 3.10 does not read the Z."""
    return time and time.replace("Z", "+00:00")


def _due(submission: Json, assignment: Json) -> str | None:
    """Whoever is freed of the due date, or of their lateness, was due no sooner than they handed in."""
    due = submission.get("cached_due_date", assignment.get("due_at"))
    freed = submission.get("late_policy_status") in ("none", "extended") or (
        assignment.get("due_at") and not due
    )
    return iso(max(filter(None, (due, submission.get("submitted_at"))), default=None) if freed else due)


def _groups(canvas: Connection, assignment: Json) -> dict[str, list[str]]:
    """By name, with its id since two may have one name."""
    if not (category := assignment.get("group_category_id")):
        return {}
    return {
        f"{group['name']} ({group['id']})": [
            str(user["id"]) for user in canvas.every(f"groups/{group['id']}/users")
        ]
        for group in canvas.every(f"{canvas.course}/groups")
        if group.get("group_category_id") == category
    }
