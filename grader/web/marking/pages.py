"""The pages of `grader review`."""

from typing import Any

from flask import (
    Blueprint,
    Response,
    g,
    redirect,
    render_template,
    request,
    send_from_directory,
    url_for,
)
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response as AnyResponse

from grader.gradebook import marking, queue
from grader.gradebook.types import Row
from grader.grading.outputs import refresh
from grader.reports import search, words
from grader.reports.disclosure import fault_place, remarks_on
from grader.reports.feedback import feedback_page
from grader.web.marking import names
from grader.web.marking.api import seen

pages = Blueprint("pages", __name__)

MAX_ROWS = 200
# With no origin and no scripts, a student's file could do nothing even if it got past the sanitiser.
SUBMISSION_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)
REPORT_POLICY = "frame-ancestors 'none'"  # a report carries the rest of its policy itself


@pages.context_processor
def shared() -> dict[str, Any]:
    return {"outline": g.book.outline(), "tabs": _tabs(), "words": words, "names": names}


def _tabs() -> list[tuple[str, int, int]]:
    """Each question, with how many of its answers are marked, of how many."""
    queues = {q["name"]: queue.answers(g.book, q["name"]) for q in g.book.outline()["questions"]}
    return [(name, sum(entry.done for entry in entries), len(entries)) for name, entries in queues.items()]


@pages.get("/")
def start() -> AnyResponse:
    for name, done, total in _tabs():
        if done < total:
            return redirect(url_for(".mark", name=name))
    return redirect(url_for(".students"))


@pages.get("/mark/<name>")
def mark(name: str) -> str:
    for question in g.book.outline()["questions"]:
        if question["name"] == name:
            return render_template("mark.html", question=question)
    raise NotFound("There is no such written question.")


@pages.get("/students")
def students() -> str:
    rows = [(names.label(row["student"], row["name"]), row) for row in g.book.rows()]
    if names.hidden():
        rows.sort(key=lambda entry: entry[0])  # the order of ids would tell
    query = request.args.get("q", "")
    rows = [(name, row) for name, row in rows if search.matches(query, " ".join([name, *_shown_ids(row)]))]
    return render_template("students.html", rows=rows[:MAX_ROWS], matches=len(rows))


def _shown_ids(row: Row) -> list[str]:
    return [] if names.hidden() else [row["student"], *row["ids"]]


@pages.get("/student")
def student() -> str:
    revision = marking.current_revision(g.book).decision
    grade = g.book.grade(names.identify(request.args["id"]))
    if grade["status"] == "withheld":  # the last result can still be read and overridden
        grade["problems"] = g.book.markable(grade["student"])["problems"]
    return render_template(
        "student.html",
        grade=names.visible(grade),
        alias=names.alias(grade["student"]),
        veiled=names.hidden() and len(grade["flags"]) + len(grade["notes"]) + bool(grade.get("fault")),
        files=list(names.file_labels(grade).values()),
        seen={problem["name"]: seen(problem) for problem in grade["problems"]},
        revision=revision,
        remarks_on=remarks_on,
        fault_place=fault_place,
    )


@pages.get("/submission")
def submission() -> Response:
    """`file` is a path or, since a path may hold a name, its number."""
    from grader.web.marking.notebook import notebook_html  # nbconvert takes half a second to import

    grade = g.book.grade(names.identify(request.args["id"]))
    labels = names.file_labels(grade)
    path = {str(at): path for at, path in enumerate(labels, 1)}.get(
        request.args["file"], request.args["file"]
    )
    if path not in labels:
        raise NotFound("That student handed in no such file.")
    body = notebook_html(labels[path], g.book.submission(grade["student"])[path], names.veil(grade))
    page = render_template("submission.html", body=body)
    return Response(page, headers={"Content-Security-Policy": SUBMISSION_POLICY})


@pages.get("/class.html")
def overview() -> Response | str:
    if names.hidden():
        return render_template("veiled.html")
    refresh(g.book)
    response = send_from_directory(g.book.folder.resolve(), "class.html")
    response.headers["Content-Security-Policy"] = REPORT_POLICY
    return response


@pages.get("/feedback/<stem>.html")
def feedback(stem: str) -> Response:
    student = next((row["student"] for row in g.book.rows() if row["stem"] == stem), None) or names.identify(
        stem
    )
    page = feedback_page(names.visible(g.book.grade(student)))
    return Response(page.encode(errors="replace"), headers={"Content-Security-Policy": REPORT_POLICY})
