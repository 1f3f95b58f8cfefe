"""Puts the marking pages and their API together as one blueprint."""

import sqlite3
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, g, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import Forbidden, UnsupportedMediaType

from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.gradebook.marking import Conflict
from grader.marking import names
from grader.marking.api import api
from grader.marking.pages import pages
from grader.marking.workspace import Workspace
from grader.reports.headers import SECURITY_HEADERS

MAX_REQUEST_BYTES = 200_000


def marking_blueprint(open_workspace: Callable[[str], Workspace]) -> Blueprint:
    """Return the blueprint, whose routes all start with `/<workspace>`.

    `open_workspace` is given that part of the path on each request. The blueprint lets anyone in, so the host
    must refuse those who are not staff, there or earlier. It needs no form token.
    """
    blueprint = Blueprint("marking", __name__, url_prefix="/<workspace>")
    blueprint.register_blueprint(pages)
    blueprint.register_blueprint(api, url_prefix="/api")

    @blueprint.before_request
    def open_gradebook() -> None:
        g.marking_workspace = open_workspace(g.marking_key)
        request.max_content_length = MAX_REQUEST_BYTES
        _refuse_other_sites()
        g.marking_book = Gradebook(g.marking_workspace.folder)
        # A mark that the page calls saved must outlive a power cut.
        g.marking_book.make_durable()

    blueprint.url_value_preprocessor(_take_workspace_key)
    blueprint.url_defaults(_add_workspace_key)
    blueprint.after_request(_add_headers)
    blueprint.teardown_request(_close_gradebook)
    for kind in (GraderError, ValidationError, sqlite3.OperationalError):
        blueprint.register_error_handler(kind, _refuse)
    return blueprint


def _take_workspace_key(endpoint: str | None, values: dict[str, Any] | None) -> None:
    g.marking_key = (values or {}).pop("workspace")


def _add_workspace_key(endpoint: str, values: dict[str, Any]) -> None:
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


def _add_headers(response: Response) -> Response:
    for name, value in SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _close_gradebook(error: BaseException | None) -> None:
    if "marking_book" in g:
        g.marking_book.db.close()


def _refuse(error: Exception) -> tuple[Response, int]:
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
