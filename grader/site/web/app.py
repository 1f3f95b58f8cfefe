"""Builds the Flask application. A route's blueprint says who may use it, and that is enforced here, once."""

import secrets
import sqlite3
import traceback
from datetime import timedelta
from pathlib import Path
from typing import Any

from flask import (
    Flask,
    current_app,
    flash,
    g,
    jsonify,
    make_response,
    redirect,
    render_template,
    request,
    url_for,
)
from flask_limiter import Limiter, RateLimitExceeded
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import Forbidden, HTTPException, RequestEntityTooLarge
from werkzeug.wrappers import Response

from grader.core.hashing import sha256
from grader.errors import GraderError
from grader.gradebook import database
from grader.marking.workspace import add_security_headers
from grader.reports.rendering import equip
from grader.site import wording
from grader.site.web import paper, visit  # noqa: F401 (importing `paper` adds its routes to the student's)
from grader.site.web.options import SiteOptions
from grader.site.web.staff import staff
from grader.site.web.student import program, student
from grader.site.web.visit import auth
from grader.site.workers import log
from grader.term.folders import MissingFolder
from grader.term.store import TermStore

PAGE_RATE = "1200/minute"  # for one person
FORM_BYTES = 200_000
FORM_ROOM = 4096  # for what a browser wraps an upload in
UPLOADS = ("student.hand_in", "student.add_pages", "student.choose_pages", "program.hand_in")
MAX_FLASHED = 600  # characters of a refusal, which travels in the session's cookie
SESSION = timedelta(days=30)


def create_app(term: Path, options: SiteOptions) -> Flask:
    """Make the site's application for a term, with its sessions, routes, access checks and rate limits."""
    app = Flask(__package__)
    app.jinja_env.loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("grader.reports")])
    equip(app.jinja_env)
    key = _session_key(term)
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
    wording.equip(app.jinja_env)
    for blueprint in (auth, student, program, staff):
        app.register_blueprint(blueprint)
    CSRFProtect(app)
    app.before_request(_admit)
    _limit_rates(app, options)
    app.after_request(add_security_headers)
    app.teardown_request(_close_store)
    app.register_error_handler(Exception, _refuse)
    return app


def _session_key(term: Path) -> str:
    """Return the secret that signs the site's cookies. The first call makes and stores it."""
    with TermStore(term) as site:
        if not site.metadata("session_key"):
            site.set_metadata("session_key", secrets.token_hex(32))
            site.note_change()
        return str(site.metadata("session_key"))


def _admit() -> None:
    """Set `g.site` and `g.member` for a request. Refuse a route that is not for them, or a forged form."""
    if request.blueprint is None:  # It is a style sheet, a script, or no route at all.
        return
    g.site = TermStore(current_app.config["TERM"])
    is_program = request.blueprint == program.name
    if request.blueprint != auth.name:
        g.member = visit.by_link((request.view_args or {})["secret"]) if is_program else visit.signed_in()
        if g.member.staff != (staff.name in request.blueprints):
            raise Forbidden("This is for students." if g.member.staff else "This is for the staff.")
    if request.endpoint in UPLOADS:
        # `receive` checks the files exactly.
        request.max_content_length = visit.options().most_bytes + FORM_ROOM
    # The marking pages send JSON, which they guard themselves.
    if request.method == "POST" and not is_program and "staff.marking" not in request.blueprints:
        current_app.extensions["csrf"].protect()


def _limit_rates(app: Flask, options: SiteOptions) -> None:
    """Limit how often each signed-in person may load pages and upload."""
    limiter = app.extensions["rates"] = Limiter(
        lambda: repr(g.member.key),
        app=app,
        application_limits=[PAGE_RATE],
        application_limits_exempt_when=lambda: "member" not in g,
        storage_uri="memory://",
        strategy="moving-window",
    )
    for endpoint in UPLOADS:
        limited: Any = limiter.shared_limit(options.upload_rate, scope="uploads")
        app.view_functions[endpoint] = limited(app.view_functions[endpoint])


def _close_store(error: BaseException | None) -> None:
    if "site" in g:
        g.site.db.close()


def _refuse(error: Exception) -> Response:
    """Turn any error into a page, or into JSON for a program."""
    if isinstance(error, HTTPException):
        status, message = _explain_refusal(error)
    else:
        status, message = _explain_fault(error)
    if request.endpoint in UPLOADS and status != 500:
        message += " Nothing was handed in. Any earlier attempt still counts."
    is_student = "member" in g and not g.member.staff
    if (
        request.endpoint in UPLOADS
        and request.blueprint == student.name
        and is_student
        and status in (400, 403, 413, 429)
    ):
        return _back_to_the_form(message)
    if request.blueprint == program.name or "/api/" in request.path:
        response = make_response(jsonify(error=message), status)
    else:
        response = make_response(render_template("refusal.html", message=message, status=status), status)
    if isinstance(error, RateLimitExceeded):
        response.headers["Retry-After"] = "60"
    return response


def _back_to_the_form(message: str) -> Response:
    """Redirect a refused upload, since going back to the reply to a POST would ask to send the file again."""
    if len(message) > MAX_FLASHED:
        message = f"Nothing was handed in. {message[:MAX_FLASHED]}"
    flash(message, "bad")
    form = "student.work" if request.endpoint == "student.hand_in" else "student.pages"
    return redirect(url_for(form, **(request.view_args or {})), 303)


def _explain_refusal(error: HTTPException) -> tuple[int, str]:
    """Return the HTTP status and the sentence to show for a refused request."""
    if isinstance(error, RequestEntityTooLarge) and request.endpoint in UPLOADS:
        limit = visit.options().max_upload_mb
        advice = "Clear the notebook's outputs, leave out data files, or hand in fewer pages at a time."
        return 413, f"That is over the limit of {limit:g} MB. {advice}"
    if isinstance(error, RequestEntityTooLarge):
        return 413, "That is over the limit."
    if isinstance(error, RateLimitExceeded):
        return 429, f"You have gone over the limit of {error.description}. Wait, and try again."
    if isinstance(error, CSRFError):
        return 400, "This form is out of date, or came from another site. Open the page again."
    if error is request.routing_exception:
        return error.code or 404, "There is no such page."
    return error.code or 500, str(error.description)


def _explain_fault(error: Exception) -> tuple[int, str]:
    """Log a fault on our side, and return the HTTP status and the sentence to show.

    Its own message may name files, so only staff are shown that.
    """
    if isinstance(error, sqlite3.Error) and "site" in g:
        # A page's own gradebook has explained its errors already, so this one is the store's.
        error = database.explain(error, g.site.path, g.site.format) or error
    # Flask's own log would hold the address, and so perhaps a link.
    if not isinstance(error, GraderError | OSError | MemoryError):
        log(f"{request.endpoint}: {''.join(traceback.format_exception(error))}")
        return 500, "The site has a fault. Try again, and tell the staff."
    cause = str(error).rstrip(".")
    if isinstance(error, MemoryError):
        cause = "The site has run out of memory"
    log(f"{request.endpoint}: {cause}.")
    if "member" in g and g.member.staff:
        return 503, f"That could not be done: {cause}."
    if isinstance(error, MissingFolder):
        return 503, "This assignment's records are not in their place on the site. Please tell the staff."
    return 503, "The site cannot use its records just now. Try again, and tell the staff."
