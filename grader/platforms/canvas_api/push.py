"""`grader push`: showing the changes, sending them, and reading back what arrived."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from grader.core.errors import UsageError
from grader.core.terminal import Progress, one_line
from grader.gradebook import Gradebook, published
from grader.platforms.canvas_api.changes import (
    PushOptions,
    PushPlan,
    Update,
    amount,
    last_tag,
    plan_push,
    score_on,
    tag_of,
)
from grader.platforms.canvas_api.connection import CanvasError, Connection, Json, Refusal
from grader.platforms.canvas_api.course import read_submissions
from grader.platforms.exports.clearance import EXCUSED
from grader.reports.feedback import feedback_page

BATCH = 100
JOB_PAUSES = (0.2, 0.5, 1, 2, *[5] * 120)  # in seconds, between looks at a background job
MAX_FAILURES = 3  # of comments in a row, after which the rest are left to the next push

ProgressBar = Callable[[str], AbstractContextManager[Progress]]


def push(
    canvas: Connection,
    book: Gradebook,
    choices: PushOptions,
    say: Callable[[Iterable[str]], None],
    confirm: Callable[[], bool] | None,
    progress_bar: ProgressBar,
) -> bool:
    """With no `confirm` it sends what it has shown. Gives False if something that was sent did not arrive."""
    with _alone(book):
        if (job := book.metadata("canvas_job")) and job["address"] == canvas.address:
            _finish_job(canvas, book, job["id"])  # It could yet write an older score over a newer.
        plan = plan_push(canvas, book, choices)
        say(plan.lines)
        if plan.changes and confirm:
            if not confirm():
                say(["Nothing was sent. Add --yes to send it."])
                return True
            if plan_push(canvas, book, choices).changes != plan.changes:
                raise CanvasError(
                    "A grade has changed since that was shown, so nothing was sent. Push again."
                )
        # First, so that a score which arrives after a cut is not taken for someone's change.
        published.note_exported(book, plan.target, plan.known)
        if not plan.changes:
            return True
        with progress_bar("Posting feedback") as progress:
            lines, finished = _send(canvas, book, plan, progress)
        say(map(one_line, lines))
        return finished


def _send(canvas: Connection, book: Gradebook, plan: PushPlan, progress: Progress) -> tuple[list[str], bool]:
    # Excusals go first, since a group's score passes over those who have one.
    scored = sorted((change for change in plan.changes if change.score), key=lambda c: c.score != EXCUSED)
    causes = [_send_scores(canvas, book, scored[at : at + BATCH]) for at in range(0, len(scored), BATCH)]
    there = read_submissions(canvas, "submission_comments")
    arrived = [c for c in plan.changes if c.user in there and c.score in (None, score_on(there[c.user]))]
    published.note_exported(book, plan.target, {c.user: ["", c.score] for c in arrived if c.score})

    if comments := [change for change in arrived if change.tag]:
        causes += _post_comments(canvas, book, comments, there, progress)
        there = read_submissions(canvas, "submission_comments")
    done = [
        c if c.tag == last_tag(there.get(c.user, {}), plan.students) else c._replace(tag=None)
        for c in arrived
    ]
    lines = [f"Canvas now has {amount(done)} of those."]
    if cut := [
        f"{c.name} {taken:g}"
        for c in done
        if c.score and (taken := there.get(c.user, {}).get("points_deducted"))
    ]:
        lines.append(f"Canvas's late policy took: {', '.join(cut)}")
    whole = set(done)
    if unfinished := [change.name for change in plan.changes if change not in whole]:
        lines += [
            *filter(None, dict.fromkeys(causes)),
            f"Not finished, so push again: {', '.join(unfinished)}",
        ]
    return lines, not unfinished


def _send_scores(canvas: Connection, book: Gradebook, changes: list[Update]) -> str:
    """Gives why the job failed, if it did. It carries no comments, so it is safe to repeat."""
    grades = {c.user: {"excuse": True} if c.score == EXCUSED else {"posted_grade": c.score} for c in changes}
    job = canvas.ask("POST", f"{canvas.assignment}/submissions/update_grades", grade_data=grades)
    book.set_metadata("canvas_job", {"address": canvas.address, "id": job["id"]})
    return _finish_job(canvas, book, job["id"])


def _finish_job(canvas: Connection, book: Gradebook, job_id: int) -> str:
    for pause in JOB_PAUSES:
        try:
            job = canvas.ask("GET", f"progress/{job_id}")
        except Refusal:  # It is long over, or another's. What arrived is read back in any case.
            job = {"workflow_state": "completed"}
        if job["workflow_state"] in ("completed", "failed"):
            book.set_metadata("canvas_job", None)
            failed = job["workflow_state"] == "failed"
            return (
                f"Canvas's job failed: {canvas.quoted(job.get('message') or 'it gives no cause')}"
                if failed
                else ""
            )
        time.sleep(pause)
    raise CanvasError(
        "Canvas has not finished entering the scores. Push again later, which goes on from here."
    )


def _post_comments(
    canvas: Connection, book: Gradebook, changes: list[Update], there: dict[str, Json], progress: Progress
) -> list[str]:
    """Each is tried once, since one whose reply was lost may have been posted. Gives the causes of failures."""
    causes, in_a_row = [], 0
    for done, change in enumerate(changes):
        progress(done, len(changes))
        grade, path = book.grade(change.student), f"{canvas.assignment}/submissions/{change.user}"
        if tag_of(grade) != change.tag:
            causes.append("A grade changed here during the push.")
            continue
        try:
            page = canvas.upload(f"{path}/comments/files", "feedback.html", feedback_page(grade).encode())
            text = f"Your feedback on {grade['title']} is attached. {change.tag}"
            attempt = {"attempt": number} if (number := there[change.user].get("attempt")) else {}
            canvas.ask(
                "PUT",
                path,
                comment={"text_comment": text, "file_ids": [page], "group_comment": False, **attempt},
            )
            in_a_row = 0
        except Refusal as error:
            causes.append(str(error))
        except CanvasError as error:
            causes.append(str(error))
            if (in_a_row := in_a_row + 1) == MAX_FAILURES:
                break
    return causes


@contextmanager
def _alone(book: Gradebook) -> Iterator[None]:
    """Two at once would each find a comment missing, and post it."""
    try:
        lock = FileLock(book.folder / ".push.lock").acquire(timeout=0)
    except Timeout:
        raise UsageError(
            f"Another `grader push` is at work in {book.folder}. Run this one when it ends."
        ) from None
    with lock:
        yield
