"""The Flask application, and who may talk to it.

The token is the first part of every path. A cookie would be sent to every other server on this machine, and
along with requests that other sites make.
"""

import secrets
import sqlite3
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException

from grader.core.errors import GraderError
from grader.gradebook import Gradebook
from grader.gradebook.marking import Conflict
from grader.gradebook.site.books import make_durable
from grader.web.base import new_app
from grader.web.marking.api import api
from grader.web.marking.pages import pages
from grader.web.marking.refresher import ReportRefresher

MAX_REQUEST_BYTES = 200_000
LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def create_app(refresher: ReportRefresher, token: str, marker: str, hide_names: bool) -> Flask:
    """For `grader review`."""
    app = mountable_app(refresher, f"/{token}")
    app.config.update(MARKER=marker, HIDE_NAMES=hide_names)

    def admit() -> None:
        if not _is_ours(token):
            abort(403, "Open the address that `grader review` printed. It changes each time it starts.")

    app.before_request_funcs[None].insert(0, admit)
    return app


def mountable_app(refresher: ReportRefresher, prefix: str = "") -> Flask:
    """It lets anyone in, so whoever mounts it must not."""
    app = new_app(__package__, f"{prefix}/static")
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, HIDE_NAMES=False)
    app.register_blueprint(pages, url_prefix=prefix)
    app.register_blueprint(api, url_prefix=f"{prefix}/api")

    @app.before_request
    def open_book() -> None:
        g.refresher, g.book = refresher, Gradebook(refresher.folder)
        make_durable(g.book)
        g.salt = g.book.outline()["assignment"]

    @app.after_request
    def finish(response: Response) -> Response:
        if request.method == "POST" and response.status_code == 200 and request.endpoint != "api.reading":
            refresher.notify()
        return response

    @app.teardown_request
    def close(error: BaseException | None) -> None:
        if "book" in g:
            g.book.db.close()

    for kind in (GraderError, HTTPException, ValidationError, sqlite3.OperationalError):
        app.register_error_handler(kind, _refuse)
    return app


def _is_ours(token: str) -> bool:
    """Another name for this address is DNS rebinding; another origin is another site's page."""
    return (
        secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        and urlsplit(request.host_url).hostname in LOOPBACK_NAMES
        and request.headers.get("Origin", request.host_url[:-1]) == request.host_url[:-1]
        and (
            request.method != "POST" or request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        )
    )


def _refuse(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        message, status = error.description, error.code or 500
    elif isinstance(error, ValidationError):
        first = error.errors()[0]
        message, status = f"Mend {'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}.", 400
    elif isinstance(error, sqlite3.Error):
        message, status = f"The gradebook cannot be used: {error}.", 503
    else:
        message, status = str(error), 409 if isinstance(error, Conflict) else 400
    if request.blueprint == api.name:
        return jsonify(error=message), status
    return Response(message, mimetype="text/plain"), status
