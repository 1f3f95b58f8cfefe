"""Tells who is asking, and serves the routes that are open to anyone: signing in, signing out, and the site's health.

The session holds the secret of the visitor's link, so replacing a link ends the session, and the store cannot forge one.
"""

import ipaddress
import time
from datetime import datetime, timezone
from urllib.parse import urlsplit

from flask import Blueprint, Flask, current_app, g, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from werkzeug.exceptions import Forbidden, NotFound
from werkzeug.wrappers import Response

from grader.gradebook import Gradebook
from grader.site import people, uploads
from grader.site.people import Member
from grader.site.standing import Standing, StudentTerm, note_shown, term_of
from grader.site.web.options import SiteOptions
from grader.term.folders import folder_of

ARRIVED = "grader.arrived"


auth = Blueprint("auth", __name__)


class Cookies(SecureCookieSessionInterface):
    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        """Say whether the visitor came by https, going by the site's public address or the proxy's header."""
        public = urlsplit(options().url or "")
        is_public_https = (public.scheme, public.netloc) == ("https", request.host)
        return is_public_https or request.headers.get("X-Forwarded-Proto") == "https"


def options() -> SiteOptions:
    return current_app.config["OPTIONS"]


def arrived() -> str:
    """Return when the last byte of this request came."""
    moment = request.environ.get(ARRIVED) or time.time()
    return datetime.fromtimestamp(moment, timezone.utc).isoformat(timespec="seconds")


def by_link(secret: str) -> Member:
    """Return the person whose link has this secret, or raise Forbidden."""
    if member := people.with_secret(g.site, secret):
        return member
    raise Forbidden(
        "This link does not work. Part of it may be missing, or the staff may have replaced it. Ask them for a new one."
    )


def signed_in() -> Member:
    """Return the visitor, by sign-on or else by the link in their session. Raise Forbidden if unknown."""
    if login := _signed_on():
        if member := people.with_login(g.site, login):
            return member
        if "link" not in session:
            raise Forbidden(f"You are signed on as {login[:100]}, who is not in this course. Tell the staff.")
    if "link" in session:
        return by_link(session["link"])
    raise Forbidden("To sign in, open the link that the course's staff sent you.")


def term() -> StudentTerm:
    """Return the visiting student's term, as it stood when their request arrived."""
    if "term" not in g:
        needed = (request.view_args or {}).get("name", "")
        g.term = term_of(g.site, g.member, datetime.fromisoformat(arrived()), needed)
    return g.term


def standing_in(name: str) -> Standing:
    """Return the visitor's own state on an assignment, or raise NotFound if they cannot see it.

    No route takes a student's id, so none gives another's.
    """
    if name in term().unusable:
        raise term().unusable[name]
    for standing in term().standings:
        if standing.name == name:
            return standing
    raise NotFound("There is no such assignment, or it is not open yet.")


def _signed_on() -> str:
    """Return the login in the sign-on header, if the request came from a trusted proxy."""
    header, proxies = options().header, options().proxies
    if not header or not request.remote_addr:
        return ""
    peer = ipaddress.ip_address(request.remote_addr)
    peer = getattr(peer, "ipv4_mapped", None) or peer
    if any(peer in ipaddress.ip_network(p) for p in proxies):
        return request.headers.get(header, "")
    return ""


@auth.get("/")
def home() -> Response | str:
    """Serve a student's list of assignments and record the scores that it shows. Redirect a TA to theirs."""
    g.member = signed_in()
    if g.member.staff:
        return redirect(url_for("staff.home"))
    for standing in term().standings:
        if standing.grade:
            note_shown(g.site, standing, standing.grade["score"])
    return render_template("home.html", term=term())


@auth.get("/in/<secret>")
def enter(secret: str) -> Response:
    """Sign in by a link, and redirect at once so that the link does not stay in the address bar."""
    by_link(secret)
    if session.get("link") != secret:  # A new session would make the forms in their other tabs stop working.
        session.clear()
        session["link"], session.permanent = secret, True
    return redirect(url_for(".home"), 303)


@auth.post("/out")
def leave() -> Response:
    session.clear()
    return redirect(url_for(".home"), 303)


@auth.get("/health")
def health() -> dict[str, int]:
    """Give the length of the queue. The status is 503 if the store or an assignment's gradebook cannot be opened."""
    for name in g.site.assignments():
        with Gradebook(folder_of(g.site.folder, name)):
            pass
    return uploads.waiting(g.site)
