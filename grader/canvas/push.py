"""Runs `grader push`: shows the changes, sends them, and reads back what arrived."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from grader.canvas.connection import CanvasError, Connection, Refusal
from grader.canvas.course import Assignment, Submission, read_submissions, score_on
from grader.canvas.plan import (
    SCHEME_TYPES,
    PushOptions,
    PushPlan,
    Update,
    amount,
    last_feedback,
    plan_push,
    tag_of,
)
from grader.core.terminal import Progress, one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, published
from grader.gradebook.database import Store
from grader.gradebook.pages import with_images
from grader.platforms.exports.feedback import shared_grade
from grader.platforms.exports.scores import EXCUSED
from grader.reports.feedback import feedback_page

BATCH = 100
JOB_PAUSES = (0.2, 0.5, 1, 2, *[5] * 120)  # in seconds, between looks at a background job
MAX_FAILURES = 3  # of comments in a row, after which the rest are left to the next push

ProgressBar = Callable[[str], AbstractContextManager[Progress]]


def push(
    canvas: Connection,
    book: Store,
    options: PushOptions,
    say: Callable[[Iterable[str]], None],
    confirm: Callable[[], bool] | None,
    progress_bar: ProgressBar,
) -> bool:
    """Show the changes and send them, after asking `confirm` if there is one.

    Return False only if something that was to be sent did not arrive.
    """
    with _only_push(book):
        job = book.metadata("canvas_job")
        if job and job["address"] == canvas.address:
            _wait_for_job(canvas, book, job["id"])  # It could still write an older score over a newer one.
        plan = plan_push(canvas, book, options)
        say(plan.lines)
        if plan.updates and confirm:
            if not confirm():
                say(["Nothing was sent. Add --yes to send it."])
                return True
            if plan_push(canvas, book, options).updates != plan.updates:
                raise CanvasError(
                    "A grade has changed since that was shown, so nothing was sent. Push again."
                )
        # This comes first, so that a score which arrives after an interruption is not taken for someone's change.
        published.note_exported(book, plan.target, plan.decision.sent)
        if not plan.updates:
            _note_arrived(book, plan, [])
            return True
        with progress_bar("Posting feedback") as progress:
            lines, finished = _send(canvas, book, plan, progress)
        say(map(one_line, lines))
        return finished


def _send(canvas: Connection, book: Store, plan: PushPlan, progress: Progress) -> tuple[list[str], bool]:
    """Send the scores, and then the feedback of those whose score arrived. Return the lines, and if all did."""
    causes = _send_scores(canvas, book, plan)
    there = read_submissions(canvas, "submission_comments")
    scored = [update for update in plan.updates if _has_score(update, there)]
    _note_arrived(book, plan, scored)
    if isinstance(book, Gradebook) and (comments := _comments_to_post(scored)):
        causes += _post_comments(canvas, book, comments, there, progress)
        there = read_submissions(canvas, "submission_comments")
    arrived = [_as_arrived(update, there, plan) for update in scored]
    lines = [f"Canvas now has {amount(arrived)} of those.", *_describe_deductions(arrived, there)]
    finished = set(arrived)
    unfinished = [update.name for update in plan.updates if update not in finished]
    if unfinished:
        lines += [*dict.fromkeys(causes), f"Not finished, so push again: {', '.join(unfinished)}"]
    return lines, not unfinished


def _note_arrived(book: Store, plan: PushPlan, scored: list[Update]) -> None:
    """Note who has their score on Canvas: all whose grade may leave, except where an update did not arrive."""
    published.note_exported(book, plan.target, {one.user: [one.score] for one in scored if one.score})
    failed = {update.student for update in plan.updates} - {update.student for update in scored}
    given = plan.decision.given
    published.note_given(book, {student: given[student] for student in given.keys() - failed})


def _has_score(update: Update, there: dict[str, Submission]) -> bool:
    """Say whether Canvas lists the student with the update's score. With none to send, being listed is enough."""
    return update.user in there and update.score in (None, score_on(there[update.user]))


def _as_arrived(update: Update, there: dict[str, Submission], plan: PushPlan) -> Update:
    """Return an update without its tag if its comment is not on Canvas."""
    posted = last_feedback(there.get(update.user, {}), plan.students)
    return update if posted and posted.tag == update.tag else update._replace(tag=None)


def _describe_deductions(updates: list[Update], there: dict[str, Submission]) -> list[str]:
    """Return a line on the points that Canvas's own late policy took from these scores, if it took any."""
    deductions = []
    for update in updates:
        if update.score and (points := there.get(update.user, {}).get("points_deducted")):
            deductions.append(f"{update.name} {points:g}")
    return [f"Canvas's late policy took: {', '.join(deductions)}"] if deductions else []


def _send_scores(canvas: Connection, book: Store, plan: PushPlan) -> list[str]:
    """Send the scores in background jobs, which carry no comments and so are safe to repeat.

    A job stops at the first student whom Canvas will not grade, so the rest of its scores are sent singly.
    Return the causes of failures.
    """
    # Excusals go first, since a group's score passes over those who have one.
    updates = sorted((one for one in plan.updates if one.score), key=lambda one: one.score != EXCUSED)
    causes = []
    for start in range(0, len(updates), BATCH):
        batch = updates[start : start + BATCH]
        grades = {update.user: _grade_fields(update, plan.assignment) for update in batch}
        job = canvas.ask("POST", f"{canvas.assignment}/submissions/update_grades", grade_data=grades)
        book.set_metadata("canvas_job", {"address": canvas.address, "id": job["id"]})
        if not _wait_for_job(canvas, book, job["id"]):
            causes += _send_singly(canvas, batch, plan.assignment)
    return causes


def _grade_fields(update: Update, assignment: Assignment) -> dict[str, str]:
    """Return the fields with which Canvas takes one score or excusal."""
    score = update.score or ""
    if score == EXCUSED:
        return {"excuse": "true"}
    maximum = assignment.get("points_possible")
    if maximum and assignment.get("grading_type") in SCHEME_TYPES:
        # Canvas first tries a bare number as the name of a grade, and some schemes name their grades 1 to 10.
        return {"posted_grade": f"{100 * float(score) / maximum:.8f}%"}
    return {"posted_grade": score}


def _send_singly(canvas: Connection, updates: list[Update], assignment: Assignment) -> list[str]:
    """Send each score that has not arrived in a request of its own. Return a line on those that are refused."""
    there, refused = read_submissions(canvas, "submission_comments"), []
    for update in updates:
        if _has_score(update, there):
            continue
        try:
            path = f"{canvas.assignment}/submissions/{update.user}"
            canvas.ask("PUT", path, submission=_grade_fields(update, assignment))
        except Refusal:
            refused.append(update.name)
    if not refused:
        return []
    return [f"Canvas refuses these scores. Their grading period may be closed: {', '.join(refused)}"]


def _wait_for_job(canvas: Connection, book: Store, job_id: int) -> bool:
    """Wait until a background job has ended, and forget it. Return False if it failed.

    Raise CanvasError if it is still running after about ten minutes.
    """
    for pause in JOB_PAUSES:
        try:
            state = canvas.ask("GET", f"progress/{job_id}")["workflow_state"]
        except Refusal:  # It is long over, or it is someone else's. What arrived is read back in any case.
            state = "completed"
        if state in ("completed", "failed"):
            book.set_metadata("canvas_job", None)
            return state == "completed"
        time.sleep(pause)
    raise CanvasError("Canvas has not finished entering the scores. Push again later to go on from here.")


def _comments_to_post(scored: list[Update]) -> list[Update]:
    """Return one update for each comment. A group's comment waits until every member has their score."""
    students = {update.student for update in scored}
    comments = {
        update.group or update.student: update
        for update in scored
        if update.tag and students.issuperset(update.group)
    }
    return list(comments.values())


def _post_comments(
    canvas: Connection,
    book: Gradebook,
    updates: list[Update],
    there: dict[str, Submission],
    progress: Progress,
) -> list[str]:
    """Try each comment once, since one whose reply was lost may have been posted. Return the causes of failures."""
    causes, failures_in_a_row = [], 0
    for done, update in enumerate(updates):
        progress(done, len(updates))
        try:
            _post_comment(canvas, book, update, there[update.user].get("attempt"))
            failures_in_a_row = 0
        except Refusal as error:
            causes.append(str(error))
        except CanvasError as error:
            causes.append(str(error))
            failures_in_a_row += 1
            if failures_in_a_row == MAX_FAILURES:
                break
    return causes


def _post_comment(canvas: Connection, book: Gradebook, update: Update, attempt: int | None) -> None:
    """Upload the feedback page, and attach it to a tagged comment."""
    grade = shared_grade([book.grade(student) for student in update.group or [update.student]])
    if grade is None or tag_of(grade) != update.tag:
        raise Refusal("A grade changed here during the push.")
    path = f"{canvas.assignment}/submissions/{update.user}"
    page = canvas.upload(
        f"{path}/comments/files", "feedback.html", feedback_page(with_images(book, grade)).encode()
    )
    comment = {
        "text_comment": f"Your feedback on {grade['title']} is attached. {update.tag}",
        "file_ids": [page],
        "group_comment": bool(update.group),
    }
    if attempt:
        comment["attempt"] = attempt
    canvas.ask("PUT", path, comment=comment)


@contextmanager
def _only_push(book: Store) -> Iterator[None]:
    """Refuse a second push at the same time, since both would find a comment missing and post it."""
    try:
        lock = FileLock(book.folder / ".push.lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(
            f"Another `grader push` is running in {book.folder}. Run this one when it ends."
        ) from None
    with lock:
        yield
