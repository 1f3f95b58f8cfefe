"""Serves the marking pages: one for each written question, the list of students, and each student's work.

`marking_blueprint` puts them together with their API.
"""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from flask import Blueprint, Response, g, jsonify, redirect, request, url_for
from pydantic import ValidationError
from werkzeug.exceptions import Forbidden, NotFound, UnsupportedMediaType
from werkzeug.wrappers import Response as AnyResponse

from grader.errors import GraderError
from grader.gradebook import Gradebook, marking, queue, record
from grader.gradebook.marking import Conflict
from grader.gradebook.pages import with_images
from grader.gradebook.scoring import TOTAL
from grader.marking import groups, names
from grader.marking.api import MAX_NAME, api
from grader.marking.paper import paper
from grader.marking.workspace import (
    REPORT_POLICY,
    Workspace,
    add_security_headers,
    current_book,
    current_workspace,
    send_report,
)
from grader.reports import words
from grader.reports.feedback import feedback_page, remarks_on
from grader.reports.rendering import template

MAX_REQUEST_BYTES = 200_000


pages = Blueprint("pages", __name__, static_folder="static", static_url_path="/static")

MAX_ROWS = 200
# With no origin and no scripts, a student's file could do nothing even if it got past the sanitiser.
SUBMISSION_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


def marking_blueprint(open_workspace: Callable[[str], Workspace]) -> Blueprint:
    """Return the blueprint, whose routes all start with `/<workspace>`.

    `open_workspace` is given that part of the path on each request. The blueprint lets anyone in, so the host
    must refuse those who are not staff, there or earlier. It needs no form token.
    """
    blueprint = Blueprint("marking", __name__, url_prefix="/<workspace>")
    blueprint.register_blueprint(pages)
    blueprint.register_blueprint(paper)
    blueprint.register_blueprint(api, url_prefix="/api")

    @blueprint.before_request
    def open_gradebook() -> None:
        """Open the request's workspace and its gradebook into `g`, and refuse a write from another site."""
        g.marking_workspace = open_workspace(g.marking_key)
        request.max_content_length = MAX_REQUEST_BYTES
        _refuse_other_sites()
        g.marking_book = Gradebook(g.marking_workspace.folder)
        # A mark that the page calls saved must outlive a power cut.
        g.marking_book.make_durable()

    blueprint.url_value_preprocessor(_take_workspace_key)
    blueprint.url_defaults(_add_workspace_key)
    blueprint.after_request(add_security_headers)
    blueprint.teardown_request(_close_gradebook)
    for kind in (GraderError, ValidationError, sqlite3.OperationalError):
        blueprint.register_error_handler(kind, _refuse)
    return blueprint


def _take_workspace_key(endpoint: str | None, values: dict[str, str] | None) -> None:
    g.marking_key = (values or {}).pop("workspace")


def _add_workspace_key(endpoint: str, values: dict[str, str]) -> None:
    if "workspace" not in values:
        values["workspace"] = g.marking_key


def _refuse_other_sites() -> None:
    """Accept a write only as JSON, which a browser does not let another site's page send."""
    if request.method != "POST":
        return
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        raise Forbidden("That request did not come from the marking page.")
    if not request.is_json:
        raise UnsupportedMediaType("That request did not come from the marking page.")


def _close_gradebook(error: BaseException | None) -> None:
    if "marking_book" in g:
        g.marking_book.db.close()


def _refuse(error: Exception) -> tuple[Response, int]:
    """Turn an error into a reply: JSON for the API, or else plain text. Names are hidden if asked."""
    message, status = _explain(error)
    # A conflict names only another marker, who may share a name with a student.
    if isinstance(error, GraderError) and not isinstance(error, Conflict) and "marking_book" in g:
        message = names.hide(message)
    if (request.blueprint or "").endswith(f".{api.name}"):
        return jsonify(error=message), status
    return Response(message, mimetype="text/plain"), status


def _explain(error: Exception) -> tuple[str, int]:
    """Return a sentence for the marker, and the HTTP status."""
    if "marking_workspace" not in g:  # The visitor may not be staff, and the error may name files.
        return "The marking pages cannot be opened just now.", 503
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the request"
        return f"Fix {field}: {first['msg']}.", 400
    if isinstance(error, sqlite3.Error):
        return f"The gradebook cannot be used: {error}.", 503
    if isinstance(error, Conflict):
        return str(error), 409
    return str(error), 400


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
    """Serve the page on which the answers to one written question are marked."""
    for question in current_book().outline()["questions"]:
        if question["name"] == name:
            return _page("mark.html", question=question)
    raise NotFound("There is no such written question.")


@pages.get("/groups")
def wrong_answers() -> Response:
    return _page("groups.html", in_groups=True, **groups.listing())


@pages.get("/students")
def students() -> Response:
    """Serve the list of the students who match the search `q`."""
    book, query, is_hidden = current_book(), request.args.get("q", ""), names.hidden()
    found = []
    with book.snapshot():
        for student, details in sorted(record.student_details(book).items()):
            name = names.label(student, details["name"])
            ids = [] if is_hidden else [student, *details["keys"]]
            if not query or words.matches(query, " ".join([name, *ids])):
                found.append((name, student))
        if is_hidden:
            found.sort()  # The order of the ids would say who is who.
        rows = [(name, book.row(student)) for name, student in found[:MAX_ROWS]]
    return _page("students.html", in_students=True, rows=rows, matches=len(found), query=query)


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
    from grader.marking.notebook import notebook_html  # Its libraries are slow to import.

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
    """Rewrite and serve class.html or, while names are hidden, serve a page that says so."""
    if names.hidden():
        return _page("names-hidden.html")
    workspace = current_workspace()
    workspace.update_class_page()
    return send_report(workspace.folder, "class.html")


@pages.get("/feedback/<stem>.html")
def feedback(stem: str) -> Response:
    """Show a student's feedback. class.html links to it by its file's name, and our own pages by an alias."""
    book = current_book()
    student = record.with_stem(book, stem) or names.identify(stem)
    return _html(feedback_page(names.visible(with_images(book, book.grade(student)))), REPORT_POLICY)


def _tabs() -> Iterator[Tab]:
    """Yield a tab for each written question, with how many of its answers are marked."""
    book = current_book()
    for question in book.outline()["questions"]:
        entries = queue.answers(book, question["name"])
        yield Tab(question["name"], sum(entry.done for entry in entries), len(entries))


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
    return _html(page)


def _html(page: str, policy: str = "") -> Response:
    """Send a page, with its own Content-Security-Policy if it has one."""
    headers = {"Content-Security-Policy": policy} if policy else {}
    return Response(page.encode(errors="replace"), mimetype="text/html", headers=headers)
