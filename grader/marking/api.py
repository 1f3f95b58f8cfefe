"""Serves what the pages' scripts read and save. Every change names the revision that the marker saw."""

from typing import Annotated, TypedDict

from flask import Blueprint, Response, jsonify, request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from werkzeug.exceptions import Forbidden, HTTPException, NotFound

from grader.core.result import Answer
from grader.gradebook import marking, queue
from grader.gradebook.marking import Revision
from grader.gradebook.queue import QueuedAnswer
from grader.gradebook.scoring import work_hash_of
from grader.gradebook.types import Grade, GradedProblem, Mark, Override, RubricItem
from grader.marking import names, paper
from grader.marking.workspace import current_book, current_workspace
from grader.reports.rendering import prose

api = Blueprint("api", __name__)

MAX_NAME = 100

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
RowId = Annotated[int, Field(ge=0, lt=2**63)]


class MarkerRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    marker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME)]


class Draft(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    items: list[int]
    points: float | None  # With no item, None leaves the answer still to mark.
    comment: Text


class MarkChange(MarkerRequest):
    student: str
    question: str
    revision: RowId
    basis: Annotated[str, StringConstraints(min_length=1)]  # identifies the answer that the marker read
    mark: Draft | None  # None withdraws it.
    confirm: bool = True  # whether a stale mark now stands


class ItemChange(MarkerRequest):
    question: str
    id: RowId | None  # None adds an item.
    revision: RowId
    text: Text
    points: float
    delete: bool = False
    restore: bool = False


class ReadingNotice(MarkerRequest):
    reader: Text  # identifies one open page
    question: str
    student: str | None  # None when the page closes


class OverrideChange(MarkerRequest):
    student: str
    problem: str  # empty for the total
    revision: str
    score: float | None  # None withdraws it.
    reason: Text


class ShownItem(RubricItem):
    html: str


class MarkView(TypedDict):
    """What the marking page shows around an answer. It is sent again after each save."""

    alias: str
    name: str
    position: int
    total: int
    done: int
    revision: int
    basis: str
    most: float
    mark: Mark | None
    changed: bool  # The answer changed after it was marked.
    replaced: list[int]  # the mark's items that written.yaml has replaced
    override: Override | None
    total_override: Override | None
    rubric: list[ShownItem]
    deleted: list[ShownItem]
    file_error: str


@api.errorhandler(HTTPException)
def refuse(error: HTTPException) -> tuple[Response, int]:
    return jsonify(error=error.description), error.code or 500


@api.get("/answer")
def answer() -> Response:
    """Send one answer and its mark. `_choose` lists the ways to say which."""
    book, question = current_book(), request.args["question"]
    reader = request.args.get("reader", "")[:MAX_NAME]
    with book.transaction():  # Two markers who ask at once must be given different answers.
        entries = queue.answers(book, question)
        taken = queue.held_by_others(book, reader, question)
        student = entries[_choose(entries, taken)].student
        if reader:
            queue.hold(book, reader, question, student, request.args.get("marker", "")[:MAX_NAME])
        grade = book.markable(student)
        view = _mark_view(entries, grade, question)
        marked = marking.marked_answer(book, student, question) if view["changed"] else None
    blank = Answer(text="", pictures={})
    given = _problem(grade, question).get("answer") or blank
    written = names.hide_in_answer(given, grade["name"])
    earlier = names.hide_in_answer(marked or blank, grade["name"])
    return jsonify(
        **view,
        html=prose(written["text"], written["pictures"]),
        source=written["text"],
        earlier=prose(earlier["text"], earlier["pictures"]) if marked else "",
        paper=paper.view_of(grade, question, given, marked),
        also_open=taken.get(student),
        free=sum(_is_free(entry, taken) for entry in entries),
    )


@api.post("/reading")
def reading() -> Response:
    """Note which answer a page has open, so that other markers pass over it."""
    notice = ReadingNotice.model_validate(request.get_json())
    student = notice.student and names.identify(notice.student)
    queue.hold(current_book(), notice.reader, notice.question, student, notice.marker)
    return jsonify()


@api.post("/mark")
def mark() -> Response:
    """Save or clear the mark of one answer, and return what the page should now show."""
    change = MarkChange.model_validate(request.get_json())
    book, marker, question = current_book(), marker_of(change), change.question
    student, revision = names.identify(change.student), Revision(change.revision, change.basis)
    with book.transaction():
        if change.mark is None:
            marking.clear_mark(book, student, question, marker=marker, revision=revision)
        else:
            marking.save_mark(
                book,
                student,
                question,
                marker=marker,
                items=change.mark.items,
                points=change.mark.points,
                comment=names.restore_for(book.markable(student), change.mark.comment),
                revision=revision,
                confirm=change.confirm,
            )
        # Read in the same transaction, so that the new revision covers no change but this marker's own.
        view = _mark_view(queue.answers(book, question), book.markable(student), question)
    current_workspace().on_change()
    return jsonify(view)


@api.post("/rubric")
def rubric() -> Response:
    """Add, restore, delete or edit one rubric item, and return its id."""
    change = ItemChange.model_validate(request.get_json())
    marker_of(change)
    book, item = current_book(), change.id
    if item is None:
        item = marking.add_rubric_item(book, change.question, names.restore(change.text, []), change.points)
    elif change.restore:
        marking.restore_rubric_item(book, item, change.revision)
    elif change.delete:
        marking.delete_rubric_item(book, item, change.revision)
    else:
        text = names.restore(change.text, [known["text"] for known in book.rubric(change.question)])
        marking.edit_rubric_item(book, item, text, change.points, change.revision)
    current_workspace().on_change()
    return jsonify(id=item)


@api.get("/holders/<int(max=2147483647):item>")
def holders(item: int) -> Response:
    return jsonify(count=len(marking.holders(current_book(), item)))


@api.post("/override")
def override() -> Response:
    """Set or remove an override, and return the student's new total."""
    change = OverrideChange.model_validate(request.get_json())
    book, student = current_book(), names.identify(change.student)
    marking.set_override(
        book,
        student,
        change.problem,
        change.score,
        reason=names.restore_for(book.markable(student), change.reason),
        by=marker_of(change),
        revision=Revision.parse(change.revision),
    )
    current_workspace().on_change()
    return jsonify(score=book.markable(student)["score"])


def marker_of(change: MarkerRequest) -> str:
    """Return the name that the page shows. Refuse it if someone else has since signed in, in another tab."""
    workspace = current_workspace()
    if workspace.signed_in and change.marker != workspace.marker[:MAX_NAME].strip():
        raise Forbidden(
            f"This page was opened by {change.marker}, but {workspace.marker} is now signed in."
            f" Sign in again as {change.marker}, or reload the page to mark as {workspace.marker}."
        )
    return change.marker


def _choose(entries: list[QueuedAnswer], taken: dict[str, str]) -> int:
    """Return the index of the answer that the request asks for.

    `student` asks for theirs, or with `step` for a neighbour's. `at` gives a position, from 1. Otherwise it
    is the first that is free to mark, counting from the student `after`.
    """
    if not entries:
        raise NotFound("No one has answered this question.")
    if "student" in request.args:
        index = _index(entries, names.identify(request.args["student"])) + request.args.get("step", 0, int)
    elif "at" in request.args:
        index = request.args.get("at", 1, int) - 1
    else:
        index = _next_free(entries, taken)
    return min(max(index, 0), len(entries) - 1)


def _next_free(entries: list[QueuedAnswer], taken: dict[str, str]) -> int:
    """Return the index of the first unmarked answer that nobody has open, going round from `after`.

    If there is none, return the index of the `after` student's answer, or -1 without one.
    """
    start = 0
    if "after" in request.args:
        last = names.identify(request.args["after"])
        start = sum(entry.student <= last for entry in entries)  # They may have left the queue since.
    for index in [*range(start, len(entries)), *range(start)]:
        if _is_free(entries[index], taken):
            return index
    return start - 1


def _is_free(entry: QueuedAnswer, taken: dict[str, str]) -> bool:
    return not entry.done and entry.student not in taken


def _mark_view(entries: list[QueuedAnswer], grade: Grade, question: str) -> MarkView:
    """Return what the marking page shows beside one answer, with names hidden if the marker asked for that."""
    book, student, problem = current_book(), grade["student"], _problem(grade, question)
    decision = book.decisions(student).get(("mark", question))
    revision = marking.current_revision(book).showing(problem)
    shown = names.visible({**grade, "problems": [problem]})
    return MarkView(
        alias=names.alias(student),
        name=names.label(student, grade["name"]),
        position=_index(entries, student) + 1,
        total=len(entries),
        done=sum(entry.done for entry in entries),
        revision=revision.decision,
        basis=revision.work,
        most=problem["max_score"],
        mark=shown["problems"][0].get("mark"),
        changed=decision is not None and decision.work_hash != work_hash_of(problem),
        replaced=decision.value.get("replaced", []) if decision else [],
        override=shown["problems"][0].get("override"),
        total_override=shown["override"],
        rubric=[_shown_item(item) for item in book.rubric(question)],
        deleted=[_shown_item(item) for item in marking.deleted_rubric_items(book, question)],
        file_error=names.hide(current_workspace().file_error),
    )


def _shown_item(item: RubricItem) -> ShownItem:
    text = names.hide_editable(item["text"])
    return {**item, "text": text, "html": prose(text)}


def _index(entries: list[QueuedAnswer], student: str) -> int:
    """Return where a student's answer is in `entries`, or raise NotFound."""
    for index, entry in enumerate(entries):
        if entry.student == student:
            return index
    raise NotFound("That student has no answer to this question.")


def _problem(grade: Grade, name: str) -> GradedProblem:
    """Return the grade's problem of that name, or raise NotFound."""
    for problem in grade["problems"]:
        if problem["name"] == name:
            return problem
    raise NotFound(f"That student has no result for {name}. If `grader grade` is running, let it finish.")
