"""Works out what a push would change. It decides as an export does, and adds what only Canvas can tell.

Each comment of feedback ends in a tag, so Canvas itself is the record of which feedback it has.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from grader.canvas.connection import Connection, NotFound, Refusal
from grader.canvas.course import Assignment, CanvasClass, Comment, Submission, fetch_class, iso, score_on
from grader.core.terminal import count, one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, published, record
from grader.gradebook.database import Store
from grader.gradebook.scoring import name_of
from grader.gradebook.types import Grade, Row
from grader.platforms.exports.decision import ExportDecision, ExportRules, decide_export
from grader.platforms.exports.feedback import feedback_digest, shared_grade
from grader.platforms.exports.scores import (
    EXCUSED,
    Matches,
    PlatformCell,
    Scores,
    describe_scaling,
    follow_excusals,
    match,
    scale_factor,
    scores_in,
)
from grader.platforms.known.canvas import PLATFORM as CANVAS
from grader.platforms.known.canvas_pull import PLATFORM as PULLED

_DIGITS = 12
# A tag of 8 digits was made from the feedback's words, by a version that worded it differently.
_TAG = re.compile(r"\[feedback (?:[0-9a-f]{12}|(?P<of_words>[0-9a-f]{8}))\]")

REFRESH = "pull and grade again"
SCHEME_TYPES = ("letter_grade", "gpa_scale")  # the ways of grading that have a scheme of named grades
_DIVIDED_GROUP = (
    "in a group that Canvas gives one score, and that has no one score to send (let it grade individually)"
)


class PushOptions(NamedTuple):
    include: Collection[str] = ()
    scale: bool | None = None
    raw: bool = False
    feedback: bool = True


class Update(NamedTuple):
    """What is to be sent for one student."""

    student: str
    name: str  # to print
    user: str  # Canvas's id
    before: str
    score: str | None  # None if it stays
    tag: str | None  # of the feedback, if that is to be posted
    is_shown: bool  # whether the student sees it at once, without the grades being posted
    group: tuple[str, ...] = ()  # the students who get this feedback in one group comment


@dataclass
class PushPlan:
    assignment: Assignment
    updates: list[Update]
    lines: list[str]
    decision: ExportDecision
    students: Collection[str]  # user ids, without the token's owner, who may be enrolled as a student too

    @property
    def target(self) -> str:
        return _target(self.assignment)


def plan_push(canvas: Connection, book: Store, options: PushOptions) -> PushPlan:
    """Compare the gradebook with Canvas, and return what to send and the lines that describe it.

    Nothing is sent, but Canvas's excusals are recorded in the gradebook.
    """
    found = fetch_class(canvas, "submission_comments")
    assignment, title = found.assignment, one_line(found.assignment["name"])
    _require_gradable(assignment, title)
    deducts = _deducts_for_lateness(canvas)
    students = found.submissions.keys() - {str(canvas.ask("GET", "users/self")["id"])}
    excusals = _take_excusals(book, found)
    with book.snapshot():
        scores, maximum = scores_in(book), assignment.get("points_possible")
        factor = scale_factor(scores, f"{title} on Canvas", maximum, options.scale)
        rules = ExportRules(
            CANVAS, options.include, options.raw, factor, maximum, deducts, knows_groups=True, refresh=REFRESH
        )
        matches = match(scores, CANVAS, found.people)
        cells = _cells(book, found, matches, bool(deducts))
        if isinstance(book, Gradebook) and "flagged" not in options.include:
            _object_to_new_uploads(book, scores, cells, found)
        decision = _decide(scores, cells, rules, found)
        decision.note_matches(matches, "on Canvas")
        updates = _score_updates(scores, cells, decision, found)
        if isinstance(book, Gradebook) and options.feedback:
            _add_feedback(book, updates, scores, decision, found, students)
    changes = [update for update in updates.values() if update.score or update.tag]
    heading = f"{title}, at {canvas.address}{describe_scaling(scores, factor)}"
    lines = [heading, *excusals, *map(_describe, changes), *decision.lines(), _summary(changes)]
    return PushPlan(assignment, changes, lines, decision, students)


def fetch_excusals(book: Gradebook) -> list[str]:
    """Record in the gradebook who is excused on Canvas now, and return the lines to print.

    Do nothing if the assignment was not pulled from Canvas, or is no longer there.
    """
    address = book.metadata("address")
    if not address:
        return []
    try:
        with Connection(address) as canvas:
            return _take_excusals(book, fetch_class(canvas, "submission_comments"))
    except NotFound:  # The assignment has been deleted there.
        return []


def _take_excusals(book: Store, found: CanvasClass) -> list[str]:
    """Record who is excused on Canvas now. Return the lines that name those for whom that is news."""
    if not isinstance(book, Gradebook):
        return []
    matches = match(scores_in(book), CANVAS, found.people)
    return follow_excusals(book, matches, found.excused, CANVAS.title, "current")


def amount(updates: list[Update]) -> str:
    """Return words such as "3 scores and 2 comments"."""
    scores = sum(bool(update.score) for update in updates)
    comments = {update.group or update.student for update in updates if update.tag}
    return f"{count(scores, 'score')} and {count(len(comments), 'comment')}"


def _target(assignment: Assignment) -> str:
    """Return the name under which sent scores are remembered. An export to the same column shares it."""
    return f"{CANVAS.name} {assignment['id']}"


def _require_gradable(assignment: Assignment, title: str) -> None:
    """Refuse an assignment that cannot take a number of points now."""
    if not assignment.get("published", True):
        raise UsageError(f"{title} is not published on Canvas, so it takes no scores.")
    if assignment.get("moderated_grading") and not assignment.get("grades_published"):
        raise UsageError(
            f"{title} is moderated on Canvas, so it takes no scores until its grades are released."
        )
    grading_type = assignment.get("grading_type", "points")
    is_scheme_with_points = grading_type in SCHEME_TYPES and assignment.get("points_possible")
    if grading_type not in ("points", "percent") and not is_scheme_with_points:
        raise UsageError(f"{title} does not take points on Canvas. Set its Display Grade As to Points.")


def _deducts_for_lateness(canvas: Connection) -> bool | None:
    """Say whether the course's late policy is on. Return None if the token's owner may not see it."""
    try:
        policy = canvas.ask("GET", f"{canvas.course}/late_policy")["late_policy"]
    except NotFound:
        return False
    except Refusal:
        return None
    return bool(policy["late_submission_deduction_enabled"] and policy["late_submission_deduction"])


def _cells(book: Store, found: CanvasClass, matches: Matches, deducts: bool) -> dict[str, PlatformCell]:
    """Return each matched student's score on Canvas, with what was sent there before."""
    sent, cells = published.exported(book, _target(found.assignment)), {}
    for student, person in matches.people.items():
        submission = found.submissions[person["id"]]
        cells[student] = PlatformCell(
            person,
            score_on(submission),
            sent.get(person["id"], []),
            is_automatic=submission.get("grader_id") is None,  # The policy for missing work gave it.
            will_deduct=deducts and bool(submission.get("late") and submission.get("seconds_late", True)),
        )
    return cells


def _object_to_new_uploads(
    book: Gradebook, scores: Scores, cells: dict[str, PlatformCell], found: CanvasClass
) -> None:
    """Hold back each grade for which Canvas has an attempt that no pull or download has brought here."""
    attempts = list(record.attempts(book))
    pulled = {(a.sender_id, a.details["submitted"]) for a in attempts if a.details["platform"] == PULLED.name}
    zipped = {a.details["sequence"] for a in attempts if a.details["platform"] == CANVAS.name}
    for row in scores.rows:
        cell = cells.get(row["student"])
        if cell and _has_new_upload(row, found.submissions[cell.person["id"]], pulled, zipped):
            cell.objection = f"since Canvas now has a later upload ({REFRESH})"


def _has_new_upload(
    row: Row, submission: Submission, pulled: set[tuple[str, str | None]], zipped: set[int]
) -> bool:
    """Say whether Canvas's latest attempt is neither among the `pulled` times nor the `zipped` attachments.

    It is False for a student who is excused, or whose total staff have set.
    """
    time = iso(submission.get("submitted_at"))
    if not time or row["overridden"] or row["status"] == "excused":
        return False
    if (str(submission["user_id"]), time) in pulled:
        return False
    # An attempt from a zip is known by its last attachment's id, and one of text alone by 0.
    last = max((attachment["id"] for attachment in submission.get("attachments") or []), default=0)
    return row["status"] == "missing" or (bool(pulled or zipped) and last not in zipped)


def _decide(
    scores: Scores, cells: dict[str, PlatformCell], rules: ExportRules, found: CanvasClass
) -> ExportDecision:
    """Decide as for an export, and then hold back each score that Canvas would spread over another."""
    decision = decide_export(scores, cells, rules)
    divided = _divided_groups(found, decision.scores)
    if not divided:
        return decision
    for cell in cells.values():
        if cell.person["id"] in divided:
            cell.objection = _DIVIDED_GROUP
    return decide_export(scores, cells, rules)


def _divided_groups(found: CanvasClass, to_send: dict[str, str]) -> set[str]:
    """Return the users whose score would also go to a member who is to have another. The excused get none."""
    before = {person["id"]: score_on(found.submissions[person["id"]]) for person in found.people}
    after, divided = before | to_send, set()
    for group in found.groups_graded_as_one:
        members = [user for user in group if after.get(user, EXCUSED) != EXCUSED]
        is_changed = any(after[user] != before[user] for user in members)
        if is_changed and len({after[user] for user in members}) > 1:
            divided |= to_send.keys() & members
    return divided


def _score_updates(
    scores: Scores, cells: dict[str, PlatformCell], decision: ExportDecision, found: CanvasClass
) -> dict[str, Update]:
    """Return an update for each student on Canvas, by user id. Most may have nothing to send."""
    names = {row["student"]: name_of(row) for row in scores.rows}
    updates = {}
    for student, cell in cells.items():
        user = cell.person["id"]
        score = decision.scores.get(user)
        # Once a student's grade has been posted, Canvas shows every later change to them at once.
        is_shown = not found.assignment.get("post_manually") or bool(found.submissions[user].get("posted_at"))
        new_score = None if score == cell.score else score
        updates[user] = Update(student, names[student], user, cell.score, new_score, None, is_shown)
    return updates


def _add_feedback(
    book: Gradebook,
    updates: dict[str, Update],
    scores: Scores,
    decision: ExportDecision,
    found: CanvasClass,
    students: Collection[str],
) -> None:
    """Give a tag to the update of each student whose feedback may leave, and is not on Canvas yet."""
    for user, update in updates.items():
        if update.student in scores.platforms and update.student not in decision.no_feedback:
            grade = book.grade(update.student)
            if not is_up_to_date(book, grade, found.submissions[user], students, bool(update.score)):
                updates[user] = update._replace(tag=tag_of(grade))
    for group in found.groups_graded_as_one:
        _share_feedback(book, updates, [user for user in group if user in found.submissions], decision)


def _share_feedback(
    book: Gradebook, updates: dict[str, Update], users: list[str], decision: ExportDecision
) -> None:
    """Make a group's feedback one group comment, since SpeedGrader shows no other kind on a group's work."""
    members = []
    for update in (updates[user] for user in users if user in updates):
        if (update.score or update.before) == EXCUSED:
            updates[update.user] = update._replace(tag=None)
        else:
            members.append(update)
    # A group comment would also reach a member of whom nothing is known here.
    reaches_only_them = members and updates.keys() >= set(users) and all(member.tag for member in members)
    if reaches_only_them and shared_grade([book.grade(member.student) for member in members]):
        students = tuple(member.student for member in members)
        updates.update((member.user, member._replace(group=students)) for member in members)
    elif private := [member.name for member in members if member.tag]:
        heading = "Feedback differs within a group, so it goes in private comments, which SpeedGrader hides"
        decision.notes[heading] += private


def _describe(update: Update) -> str:
    """Return one student's line of the plan, such as "Ana: 7 -> 9, feedback"."""
    parts = []
    if update.score:
        parts.append(f"{update.before or 'no score'} -> {update.score}")
    if update.tag:
        parts.append("feedback")
    return "  " + one_line(f"{update.name}: {', '.join(parts)}")


def _summary(updates: list[Update]) -> str:
    """Say how much is to be sent, and who will see it at once."""
    shown = [update.name for update in updates if update.is_shown]
    if not updates:
        return "There is nothing to send."
    if len(shown) == len(updates):
        return f"To send: {amount(updates)}, which students see at once."
    if not shown:
        return f"To send: {amount(updates)}, which students see once you post the grades."
    return one_line(
        f"To send: {amount(updates)}. Those whose grades are already posted see theirs at once:"
        f" {', '.join(shown)}. The others see theirs once you post the grades."
    )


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
    """Say whether the last feedback on a submission is still that of this grade.

    An older kind of tag cannot be compared, so it holds only if nothing has changed since it was posted.
    """
    posted = last_feedback(submission, students)
    if posted is None:
        return False
    if not posted.is_of_words:
        return posted.tag == tag_of(grade)
    # Such a tag cannot be made again, so it stands unless something has happened since it was posted.
    if score_moves or posted.comment.get("attempt") not in (None, submission.get("attempt")):
        return False
    posted_at = iso(posted.comment.get("created_at"))
    times = [event["at"] for event in book.log(grade["student"]) if event["kind"] != "accept"]
    times += [change["at"] for change in book.changes(grade["student"])]
    return not posted_at or all(
        datetime.fromisoformat(at) <= datetime.fromisoformat(posted_at) for at in times
    )
