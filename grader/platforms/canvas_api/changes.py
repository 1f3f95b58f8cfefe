"""What a push would change. `clearance` decides, as for an export, and here is what only Canvas itself can tell."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from grader.core import hashing
from grader.core.errors import UsageError
from grader.core.parsing import format_number
from grader.core.terminal import count, one_line, who
from grader.gradebook import Gradebook, published, record
from grader.gradebook.lateness import due_time
from grader.gradebook.types import Grade, LatePolicy, Row
from grader.platforms.canvas_api.connection import Connection, Json, NotFound, Refusal
from grader.platforms.canvas_api.course import CanvasClass, fetch_class, iso
from grader.platforms.exports.clearance import EXCUSED, Clearance, ExportRules, PlatformCell, clear, held_back
from grader.platforms.exports.grades import match, note_matches, scale_factor
from grader.platforms.exports.scores import scores_in
from grader.platforms.known.canvas import PLATFORM as CANVAS
from grader.platforms.known.canvas_pull import PLATFORM as PULLED
from grader.platforms.person import Person
from grader.reports.text import feedback_text

REFRESH = "pull and grade again"


class PushOptions(NamedTuple):
    include: Collection[str] = ()
    scale: bool | None = None
    raw: bool = False
    feedback: bool = True


class Update(NamedTuple):
    student: str
    name: str  # to print
    user: str  # Canvas's id
    before: str
    score: str | None  # None if it stays
    tag: str | None  # of the feedback, if that is to be posted


@dataclass
class PushPlan:
    changes: list[Update]
    lines: list[str]
    target: str  # under which `known` is remembered, as by an export to the same column
    known: dict[str, list[str]]
    students: Collection[str]  # user ids, but for the token's owner's, who may be enrolled as one too


def plan_push(canvas: Connection, book: Gradebook, choices: PushOptions) -> PushPlan:
    found = fetch_class(canvas, "submission_comments")
    assignment, deducts = found.assignment, _deducts_for_lateness(canvas)
    title, maximum, target = (
        one_line(assignment["name"]),
        assignment.get("points_possible"),
        f"{CANVAS.name} {assignment['id']}",
    )
    _require_gradable(assignment, title)
    students = found.submissions.keys() - {str(canvas.ask("GET", "users/self")["id"])}
    with book.snapshot():
        scores, known, is_new = scores_in(book), published.exported(book, target), _newness(book)
        factor = scale_factor(scores, f"{title} on Canvas", maximum, choices.scale)
        terms = ExportRules(CANVAS, choices.include, choices.raw, factor, maximum, deducts, False, REFRESH)
        matches, by_name = match(scores, CANVAS, found.people)
        rows, cells = {row["student"]: row for row in scores.rows}, {}
        for student, person in matches.items():
            row, submission = rows[student], found.submissions[person["id"]]
            cell = _cell(person, submission, known.get(person["id"]), bool(deducts))
            if is_new(row, submission) and "flagged" not in choices.include:
                cell = cell._replace(objection=f"which Canvas has with a later upload ({REFRESH})")
            cells[student] = cell
        clearance = clear(scores, cells, terms)
        if not assignment.get("grade_group_students_individually") and (torn := _torn(found, clearance)):
            why = "in a group that Canvas gives one score, and that has no one score to send (let it grade individually)"
            cells |= {
                s: cell._replace(objection=why) for s, cell in cells.items() if cell.person["id"] in torn
            }
            clearance = clear(scores, cells, terms)
        note_matches(clearance, found.people, matches, by_name, "on Canvas")

        changes = []
        for student, cell in cells.items():
            row, user = rows[student], cell.person["id"]
            name, score, tag = who(student, row["name"]), clearance.scores.get(user), None
            if score and _is_due_earlier(row, cell, scores.policy):
                clearance.notes["Late on Canvas, whose due date for them is before assignment.yaml's"].append(
                    name
                )
            # The unreadable get theirs too, since it tells them why.
            unreadable = row["status"] == "unreadable" and not held_back(
                row, ("unreadable", *choices.include)
            )
            if (
                choices.feedback
                and student in scores.platforms
                and (score or (unreadable and not cell.objection))
            ):
                tag = tag_of(book.grade(student))
                tag = None if tag == last_tag(found.submissions[user], students) else tag
            if tag or score not in (None, cell.score):
                changes.append(
                    Update(student, name, user, cell.score, None if score == cell.score else score, tag)
                )
    scaled = f", scaled from {scores.max_score:g} to {maximum:g}" if factor != 1 else ""
    lines = [f"{title}, at {canvas.address}{scaled}", *map(_describe, changes), *clearance.lines()]
    lines.append(_tally(changes, assignment))
    return PushPlan(changes, lines, target, clearance.known, students)


def score_on(submission: Json) -> str:
    """As it was entered, before Canvas took any late penalty."""
    return (
        EXCUSED
        if submission.get("excused")
        else format_number(submission.get("entered_score", submission["score"]))
    )


def tag_of(grade: Grade) -> str:
    """Ends a comment, so that Canvas itself is the record of which feedback has been posted."""
    return f"[feedback {hashing.sha256(feedback_text(grade), 8)}]"


def last_tag(submission: Json, students: Collection[str]) -> str | None:
    comments = sorted(submission.get("submission_comments") or [], key=lambda comment: comment["id"])
    said = "".join(c.get("comment") or "" for c in comments if str(c.get("author_id")) not in students)
    return next(reversed(re.findall(r"\[feedback [0-9a-f]{8}\]", said)), None)


def _require_gradable(assignment: Json, title: str) -> None:
    if not assignment.get("published", True):
        raise UsageError(f"{title} is not published on Canvas, so it takes no scores.")
    if assignment.get("moderated_grading") and not assignment.get("grades_published"):
        raise UsageError(
            f"{title} is moderated on Canvas, so it takes no scores until its grades are released."
        )
    if assignment.get("grading_type", "points") not in ("points", "percent", "letter_grade"):
        raise UsageError(f"{title} does not take points on Canvas. Set its Display Grade As to Points.")


def _deducts_for_lateness(canvas: Connection) -> bool | None:
    """None if the token's owner may not see the policy."""
    try:
        policy = canvas.ask("GET", f"{canvas.course}/late_policy")["late_policy"]
    except Refusal as error:
        return False if isinstance(error, NotFound) else None
    return bool(policy["late_submission_deduction_enabled"] and policy["late_submission_deduction"])


def _cell(person: Person, submission: Json, known: list[str] | None, deducts: bool) -> PlatformCell:
    """Unlike a first export, a first push keeps a score that someone has entered."""
    score, (found, *sent) = score_on(submission), known or [""]
    if submission.get("grader_id") is None and score != EXCUSED:  # The policy for missing work gave it.
        found = score
    person = person.copy()
    person["due"] = person["due"] and re.sub(
        r":\d\d(?=\+)", ":00", person["due"]
    )  # Canvas's 23:59 is 23:59:59.
    return PlatformCell(person, score, [found, *sent], will_deduct=deducts and bool(submission.get("late")))


def _newness(book: Gradebook) -> Callable[[Row, Json], bool]:
    """Whether Canvas has an attempt that no pull or download has brought here."""
    attempts = list(record.attempts(book))
    pulled = {(a.sender_id, a.details["submitted"]) for a in attempts if a.details["platform"] == PULLED.name}
    zipped = {a.details["sequence"] for a in attempts if a.details["platform"] == CANVAS.name}

    def is_new(row: Row, submission: Json) -> bool:
        time = iso(submission.get("submitted_at"))
        if (
            not time
            or row["overridden"]
            or row["status"] == "excused"
            or (str(submission["user_id"]), time) in pulled
        ):
            return False
        # A download is known by its last attachment's id, and one of text alone by 0.
        last = max((attachment["id"] for attachment in submission.get("attachments") or []), default=0)
        return row["status"] == "missing" or (bool(pulled or zipped) and last not in zipped)

    return is_new


def _torn(found: CanvasClass, clearance: Clearance) -> set[str]:
    """Those whose score Canvas would spread to a member who is to have another. It passes over the excused."""
    listed = {person["id"]: score_on(found.submissions[person["id"]]) for person in found.people}
    after, torn = listed | clearance.scores, set()
    for group in found.groups:
        members = [user for user in group if after.get(user, EXCUSED) != EXCUSED]
        if len({after[user] for user in members}) > 1 and any(
            after[user] != listed[user] for user in members
        ):
            torn |= {user for user in members if user in clearance.scores}
    return torn


def _is_due_earlier(row: Row, cell: PlatformCell, policy: LatePolicy | None) -> bool:
    if not policy or not cell.person["due"] or not row["submitted"] or row["extended_to"]:
        return False
    return due_time(policy, cell.person["due"]) < min(
        due_time(policy, None), due_time(policy, row["submitted"])
    )


def _describe(change: Update) -> str:
    score = f"{change.before or 'no score'} -> {change.score}" if change.score else ""
    return "  " + one_line(f"{change.name}: {', '.join(filter(None, (score, change.tag and 'feedback')))}")


def _tally(changes: list[Update], assignment: Json) -> str:
    if not changes:
        return "There is nothing to send."
    seen = "once you post the grades" if assignment.get("post_manually") else "at once"
    return f"To send: {amount(changes)}, which students see {seen}."


def amount(changes: list[Update]) -> str:
    scores, comments = sum(bool(c.score) for c in changes), sum(bool(c.tag) for c in changes)
    return f"{count(scores, 'score')} and {count(comments, 'comment')}"
