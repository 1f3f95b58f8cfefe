"""The Flask application. A route is for whom its blueprint says, and that is enforced here, once."""

import secrets
import sqlite3
import sys
import traceback
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from flask import Flask, Response, g, jsonify, make_response, render_template, request
from flask_limiter import Limiter, RateLimitExceeded
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import Forbidden, HTTPException, RequestEntityTooLarge

from grader.core.errors import GraderError
from grader.core.hashing import sha256
from grader.core.terminal import printable
from grader.gradebook.site import Site
from grader.web.base import new_app
from grader.web.site import showing, visit
from grader.web.site.door import door
from grader.web.site.program import program
from grader.web.site.staff import staff
from grader.web.site.student import student
from grader.web.site.visit import SiteOptions

PAGE_RATE = "1200/minute"  # for one person
FORM_BYTES = 200_000
FORM_ROOM = 4096  # for what a browser wraps an upload in
UPLOADS = ("student.hand_in", "program.hand_in")
SESSION = timedelta(days=30)


def create_app(term: Path, options: SiteOptions) -> Flask:
    app = new_app(__package__)
    with Site(term) as site:
        if not (key := site.metadata("session_key")):
            site.set_metadata("session_key", key := secrets.token_hex(32))
    app.config.update(
        TERM=term,
        OPTIONS=options,
        SECRET_KEY=key,
        SESSION_COOKIE_NAME=f"course-{sha256(key, 8)}",  # two courses may share a host
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION,
        MAX_CONTENT_LENGTH=FORM_BYTES,
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_SSL_STRICT=False,  # it wants a Referer, and none is sent
        WTF_CSRF_TIME_LIMIT=None,  # a page may be left open until the deadline
    )
    app.session_interface = visit.Cookies()
    showing.equip(app.jinja_env)
    for blueprint in (door, student, program, staff):
        app.register_blueprint(blueprint)
    forms = CSRFProtect(app)

    @app.before_request
    def admit() -> None:
        if request.blueprint is None:  # a style sheet, a script, or no route at all
            return
        g.site = Site(term)
        is_program = request.blueprint == program.name
        if request.blueprint != door.name:
            g.member = visit.by_link((request.view_args or {})["secret"]) if is_program else visit.signed_in()
            if g.member.staff != (request.blueprint == staff.name):
                raise Forbidden(f"This is for {'students' if g.member.staff else 'the staff'}.")
        if request.endpoint in UPLOADS:
            request.max_content_length = options.most_bytes + FORM_ROOM * (not is_program)
        if request.method == "POST" and not is_program and request.endpoint != "staff.marking":
            forms.protect()

    limiter = app.extensions["rates"] = Limiter(
        lambda: repr(g.member[:2]),
        app=app,
        application_limits=[PAGE_RATE],
        application_limits_exempt_when=lambda: "member" not in g,
        storage_uri="memory://",
        strategy="moving-window",
    )
    for endpoint in UPLOADS:
        limited: Any = limiter.shared_limit(options.upload_rate, scope="uploads")
        app.view_functions[endpoint] = limited(app.view_functions[endpoint])

    @app.teardown_request
    def close(error: BaseException | None) -> None:
        if "site" in g:
            g.site.db.close()

    app.register_error_handler(Exception, _refuse)
    return app


def _refuse(error: Exception) -> Response:
    status, message = _explain(error)
    if request.endpoint in UPLOADS and status != 500:
        message += " Nothing was handed in, and any earlier attempt stands."
    if request.blueprint == program.name or "/api/" in request.path:
        response = make_response(jsonify(error=message), status)
    else:
        response = make_response(render_template("refusal.html", message=message, status=status), status)
    if isinstance(error, RateLimitExceeded):
        response.headers["Retry-After"] = "60"
    return response


def _explain(error: Exception) -> tuple[int, str]:
    """What went wrong on our side may name files, so only staff and the log are told."""
    if isinstance(error, RequestEntityTooLarge):
        limit = f"{visit.options().max_upload_mb:g} MB. Clear the notebook's outputs, or leave out data"
        return 413, f"That is over the limit{f' of {limit}' if request.endpoint in UPLOADS else ''}."
    if isinstance(error, RateLimitExceeded):
        return 429, f"That is more often than the limit of {error.description}. Wait, and try again."
    if isinstance(error, CSRFError):
        return 400, "This form is out of date, or came from another site. Open the page again."
    if isinstance(error, HTTPException):
        return error.code or 500, "There is no such page." if error is request.routing_exception else str(
            error.description
        )
    is_expected = isinstance(error, GraderError | OSError | sqlite3.OperationalError)
    with suppress(OSError):  # not Flask's own log, which would hold the address, and so perhaps a link
        cause = error if is_expected else "".join(traceback.format_exception(error))
        print(printable(f"{request.endpoint}: {cause}"), file=sys.stderr, flush=True)
    if is_expected and "member" in g and g.member.staff:
        return 503, f"That could not be done: {str(error).rstrip('.')}."
    if is_expected:
        return (
            503,
            "The site cannot use its files just now; its disk may be full. Try again, and tell the staff.",
        )
    return 500, "The site has a fault. Try again, and tell the staff."
