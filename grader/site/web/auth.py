"""Serves the routes that are open to anyone: signing in, signing out, and the site's health."""

from flask import Blueprint, g, redirect, render_template, session, url_for
from werkzeug.wrappers import Response

from grader.gradebook import Gradebook
from grader.site.standing import note_shown
from grader.site.tables import uploads
from grader.site.web import visit
from grader.term.folders import folder_of

auth = Blueprint("auth", __name__)


@auth.get("/")
def home() -> Response | str:
    g.member = visit.signed_in()
    if g.member.staff:
        return redirect(url_for("staff.home"))
    for standing in visit.term().standings:
        note_shown(g.site, standing)
    return render_template("home.html", term=visit.term())


@auth.get("/in/<secret>")
def enter(secret: str) -> Response:
    """Sign in by a link, and redirect at once so that the link does not stay in the address bar."""
    visit.by_link(secret)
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
