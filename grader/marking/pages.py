"""Serves the marking pages: one for each written question, the list of students, and each student's work."""

from functools import partial
from typing import NamedTuple

from flask import Blueprint, Response, redirect, request, send_from_directory, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response as AnyResponse

from grader.gradebook import marking, queue
from grader.gradebook.scoring import TOTAL
from grader.gradebook.types import Row
from grader.marking import names
from grader.marking.api import MAX_NAME
from grader.marking.workspace import current_book, current_workspace
from grader.reports import search, words
from grader.reports.disclosure import remarks_on
from grader.reports.feedback import feedback_page
from grader.reports.headers import REPORT_POLICY
from grader.reports.rendering import template

pages = Blueprint("pages", __name__, static_folder="static", static_url_path="/static")

MAX_ROWS = 200
# With no origin and no scripts, a student's file could do nothing even if it got past the sanitiser.
SUBMISSION_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


class Tab(NamedTuple):
    question: str
    marked: int
    total: int


@pages.get("/")
def start() -> AnyResponse:
    """Go to the first question that has answers to mark."""
    for tab in _tabs():
        if tab.marked < tab.total:
            return redirect(url_for(".mark", name=tab.question))
    return redirect(url_for(".students"))


@pages.get("/mark/<name>")
def mark(name: str) -> Response:
    for question in current_book().outline()["questions"]:
        if question["name"] == name:
            return _page("mark.html", question=question)
    raise NotFound("There is no such written question.")


@pages.get("/students")
def students() -> Response:
    query = request.args.get("q", "")
    rows = [(names.label(row["student"], row["name"]), row) for row in current_book().rows()]
    if names.hidden():
        rows.sort(key=lambda entry: entry[0])  # The order of the ids would say who is who.
    rows = [(name, row) for name, row in rows if search.matches(query, " ".join([name, *_shown_ids(row)]))]
    return _page("students.html", in_students=True, rows=rows[:MAX_ROWS], matches=len(rows), query=query)


@pages.get("/student")
def student() -> Response:
    """Serve the page of one student's grade, on which staff can override scores."""
    book, student = current_book(), names.identify(request.args["id"])
    with book.snapshot():
        grade = book.grade(student)
        if grade["status"] == "withheld":  # The last result can still be read and overridden.
            grade["problems"] = book.markable(student)["problems"]
        total = marking.revision_of(book, student)
    has_notes = bool(grade["flags"] or grade["notes"] or grade.get("fault"))
    return _page(
        "student.html",
        in_students=True,
        grade=names.visible(grade),
        alias=names.alias(student),
        has_hidden_notes=names.hidden() and has_notes,
        files=list(names.file_labels(grade).values()),
        revisions={TOTAL: total} | {problem["name"]: total.showing(problem) for problem in grade["problems"]},
        remarks_on=remarks_on,
    )


@pages.get("/submission")
def submission() -> Response:
    """Show a file that was handed in. `file` is its path or, since a path may hold a name, its number."""
    from grader.marking.notebook import notebook_html  # nbconvert takes half a second to import.

    book = current_book()
    grade = book.grade(names.identify(request.args["id"]))
    labels = names.file_labels(grade)
    by_number = {str(number): path for number, path in enumerate(labels, 1)}
    path = by_number.get(request.args["file"], request.args["file"])
    if path not in labels:
        raise NotFound("That student handed in no such file.")
    content = book.submission(grade["student"])[path]
    body = notebook_html(labels[path], content, partial(names.hide_in_answer, about=grade["name"]))
    return _html(template("submission.html", __package__).render(body=body), SUBMISSION_POLICY)


@pages.get("/class.html")
def overview() -> Response:
    if names.hidden():
        return _page("names-hidden.html")
    workspace = current_workspace()
    workspace.update_class_page()
    response = send_from_directory(workspace.folder.resolve(), "class.html")
    response.headers.update({"Content-Security-Policy": REPORT_POLICY, "Cache-Control": "no-store"})
    return response


@pages.get("/feedback/<stem>.html")
def feedback(stem: str) -> Response:
    """Show a student's feedback. class.html links to it by its file's name, and our own pages by an alias."""
    book = current_book()
    by_stem = {row["stem"]: row["student"] for row in book.rows()}
    student = by_stem.get(stem) or names.identify(stem)
    return _html(feedback_page(names.visible(book.grade(student))), REPORT_POLICY)


def _tabs() -> list[Tab]:
    book, tabs = current_book(), []
    for question in book.outline()["questions"]:
        entries = queue.answers(book, question["name"])
        tabs.append(Tab(question["name"], sum(entry.done for entry in entries), len(entries)))
    return tabs


def _shown_ids(row: Row) -> list[str]:
    if names.hidden():
        return []
    return [row["student"], *row["ids"]]


def _page(name: str, **values: object) -> Response:
    """Render a page that has the tabs. The templates have their own environment, so they need nothing of the host."""
    workspace = current_workspace()
    page = template(name, __package__).render(
        outline=current_book().outline(),
        tabs=_tabs(),
        workspace=workspace,
        marker=workspace.marker[:MAX_NAME],
        names=names,
        words=words,
        url_for=url_for,
        **values,
    )
    return Response(page.encode(errors="replace"), mimetype="text/html")


def _html(page: str, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy}
    return Response(page.encode(errors="replace"), mimetype="text/html", headers=headers)
