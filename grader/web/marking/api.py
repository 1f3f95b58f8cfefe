"""What the page's scripts read and save. Every change names the revision that it replaces."""

from typing import Annotated, Any

from flask import Blueprint, g, request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from werkzeug.exceptions import NotFound

from grader.gradebook import marking, queue
from grader.gradebook.scoring import work_hash_of
from grader.gradebook.types import Grade, GradedProblem
from grader.reports.rendering import prose
from grader.web.marking import names

api = Blueprint("api", __name__)

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
Revision = Annotated[int, Field(ge=0, lt=2**63)]


class MarkerRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    marker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    revision: Revision


class Draft(BaseModel):
    items: list[int]
    points: float | None  # with no item, None leaves the answer to be marked
    comment: Text


class MarkChange(MarkerRequest):
    student: str
    question: str
    basis: str  # of the answer that the marker read
    mark: Draft | None  # None withdraws it


class ItemChange(MarkerRequest):
    question: str
    id: Revision | None  # None adds an item
    text: Text
    points: float
    delete: bool = False
    restore: bool = False


class ReadingNotice(MarkerRequest):
    reader: Text  # one open page
    question: str
    student: str | None  # None when the page closes
    revision: Revision = 0


class OverrideChange(MarkerRequest):
    student: str
    problem: str  # empty for the total
    basis: str
    score: float | None  # None withdraws it
    reason: Text


@api.get("/answer")
def answer() -> dict[str, Any]:
    """One student's answer: by `student`, at position `at`, or the first to mark `after` a position."""
    question, reader = request.args["question"], request.args.get("reader", "")[:100]
    with g.book.transaction():  # so that two who ask at once are given different answers
        entries = queue.answers(g.book, question)
        taken = queue.held_by_others(g.book, reader, question)
        at = _choose(entries, taken)
        student = entries[at].student
        if reader:
            queue.hold(g.book, reader, question, student, _marker(request.args.get("marker", "")[:100]))
        grade = g.book.markable(student)
        standing = _standing(entries, grade, question)
        earlier = standing["changed"] and marking.marked_answer(g.book, student, question)
    veil = names.veil(grade)
    written = _problem(grade, question).get("answer") or {"text": "", "pictures": {}}
    return standing | {
        "html": prose(veil(written["text"]), written["pictures"]),
        "source": veil(written["text"]),
        "earlier": prose(veil(earlier["text"]), earlier["pictures"]) if earlier else "",
        "also_open": taken.get(student),
        "free": sum(not entry.done and entry.student not in taken for entry in entries),
    }


@api.post("/reading")
def reading() -> dict[str, Any]:
    change = ReadingNotice.model_validate(request.get_json())
    student = change.student and names.identify(change.student)
    queue.hold(g.book, change.reader, change.question, student, _marker(change.marker))
    return {}


@api.post("/mark")
def mark() -> dict[str, Any]:
    change = MarkChange.model_validate(request.get_json())
    student, question, marker = names.identify(change.student), change.question, _marker(change.marker)
    with g.book.transaction():
        revision = marking.Revision(change.revision, change.basis)
        if change.mark:
            draft = change.mark.model_dump()
            marking.save_mark(g.book, student, question, marker=marker, revision=revision, **draft)
        else:
            marking.clear_mark(g.book, student, question, marker=marker, revision=revision)
        # Read in the same transaction, so that the revision given back is this marker's own.
        return _standing(queue.answers(g.book, question), g.book.markable(student), question)


@api.post("/rubric")
def rubric() -> dict[str, Any]:
    change = ItemChange.model_validate(request.get_json())
    if change.id is None:
        return {"id": marking.add_rubric_item(g.book, change.question, change.text, change.points)}
    if change.restore:
        marking.restore_rubric_item(g.book, change.id, change.revision)
    elif change.delete:
        marking.delete_rubric_item(g.book, change.id, change.revision)
    else:
        marking.edit_rubric_item(g.book, change.id, change.text, change.points, change.revision)
    return {"id": change.id}


@api.get("/holders/<int(max=2147483647):item>")
def holders(item: int) -> dict[str, Any]:
    return {"count": len(marking.holders(g.book, item))}


@api.post("/override")
def override() -> dict[str, Any]:
    change = OverrideChange.model_validate(request.get_json())
    student, problem = names.identify(change.student), change.problem
    with g.book.transaction():
        marking.set_override(
            g.book,
            student,
            problem,
            change.score,
            reason=change.reason,
            by=_marker(change.marker),
            revision=marking.Revision(change.revision, change.basis),
        )
        return {"score": g.book.markable(student)["score"]}


def seen(problem: GradedProblem) -> str:
    """What a marker must have had before them for their score to be saved."""
    return f"{work_hash_of(problem)}/{problem['max_score']:g}"


def _marker(typed: str) -> str:
    """A site that mounts this application says who has signed in."""
    return request.remote_user or typed


def _choose(entries: list[queue.QueuedAnswer], taken: dict[str, str]) -> int:
    if not entries:
        raise NotFound("No one has answered this question.")
    if "student" in request.args:
        return _position(entries, names.identify(request.args["student"]))
    if "at" in request.args:
        return min(max(request.args.get("at", 1, type=int), 1), len(entries)) - 1
    start = min(max(request.args.get("after", 0, type=int), 0), len(entries))
    order = [*range(start, len(entries)), *range(start)]
    free = (at for at in order if not entries[at].done and entries[at].student not in taken)
    return next(free, max(start - 1, 0))


def _standing(entries: list[queue.QueuedAnswer], grade: Grade, question: str) -> dict[str, Any]:
    student, problem = grade["student"], _problem(grade, question)
    decision = g.book.decisions(student).get(("mark", question))
    return {
        "student": names.alias(student) if names.hidden() else student,
        "alias": names.alias(student),
        "name": names.label(student, grade["name"]),
        "position": _position(entries, student) + 1,
        "total": len(entries),
        "done": sum(entry.done for entry in entries),
        "basis": seen(problem),
        "revision": marking.current_revision(g.book).decision,
        "most": problem["max_score"],
        "mark": problem.get("mark"),
        "changed": bool(decision) and decision.work_hash != work_hash_of(problem),
        "override": problem.get("override"),
        "total_override": grade["override"],
        "rubric": [{**item, "html": prose(item["text"])} for item in g.book.rubric(question)],
        "deleted": marking.deleted_rubric_items(g.book, question),
        "trouble": g.refresher.trouble,
    }


def _position(entries: list[queue.QueuedAnswer], student: str) -> int:
    for at, entry in enumerate(entries):
        if entry.student == student:
            return at
    raise NotFound("That student has no answer to this question.")


def _problem(grade: Grade, name: str) -> GradedProblem:
    for problem in grade["problems"]:
        if problem["name"] == name:
            return problem
    raise NotFound(f"That student has no result for {name}. If `grader grade` is running, let it finish.")
