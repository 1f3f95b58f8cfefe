"""A TA's pages. Each assignment's marking page is mounted under them, with the TA as its marker."""

from collections import Counter
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    Flask,
    Response,
    flash,
    g,
    redirect,
    render_template,
    request,
    send_from_directory,
    url_for,
)
from markupsafe import Markup
from werkzeug.exceptions import Forbidden, NotFound
from werkzeug.wrappers import Response as AnyResponse

from grader.core.errors import UsageError
from grader.gradebook import Gradebook, queue
from grader.gradebook.site import assignments, people, regrades, uploads
from grader.gradebook.site.regrades import Regrade
from grader.grading import outputs
from grader.grading.site import requests
from grader.grading.site.opening import course_of
from grader.grading.site.workers import apart
from grader.grading.term.folders import graded_in
from grader.grading.term.run import total_term
from grader.marking.app import mountable_app
from grader.marking.pages import REPORT_POLICY
from grader.marking.refresher import ReportRefresher
from grader.platforms.matching import Directory
from grader.platforms.roster import new_person
from grader.similarity.report import report_similar
from grader.web.site.student import download

staff = Blueprint("staff", __name__, url_prefix="/staff")

MAX_REQUESTS_SHOWN = 50
REPORTS = "/term.html", "/similar.html", "/class.html"


@staff.context_processor
def shared() -> dict[str, Any]:
    return {"to_answer": sum(not one.answered for one in regrades.everyones(g.site))}


@staff.after_request
def add_a_way_back(response: Response) -> Response:
    """Reports are files that stand alone, so they know nothing of the site."""
    if request.path.endswith(REPORTS) and response.status_code == 200:
        response.direct_passthrough = False
        back = Markup('<main><p class="small"><a href="{}">← Assignments</a></p>').format(url_for(".home"))
        response.set_data(response.get_data().replace(b"<main>", back.encode(), 1))
    return response


@staff.get("/")
def home() -> str:
    opened = assignments.opened(g.site)
    cards = [_card(folder) | {"opened": opened.get(folder.name)} for folder in graded_in(g.site.folder)]
    return render_template("staff.html", cards=cards)


@staff.route("/regrades", methods=["GET", "POST"], endpoint="regrades")
def answer_regrades() -> AnyResponse | tuple[str, int]:
    form, refusal = request.form, None
    if request.method == "POST":
        score = None if form.get("verdict") == "refuse" else form.get("score", "")
        try:
            number = form.get("request", 0, type=int)
            flash(requests.answer_regrade(g.site, number, score, form.get("reply", ""), g.member.name))
            return redirect(url_for(".regrades"), 303)
        except UsageError as error:
            refusal = str(error)
    everyones = regrades.everyones(g.site)
    waiting = [one for one in everyones if not one.answered][:MAX_REQUESTS_SHOWN]
    with ExitStack() as stack:
        books = {
            name: stack.enter_context(Gradebook(_folder(name))) for name in {r.assignment for r in waiting}
        }
        shown = [_with_problem(books[one.assignment], one) for one in waiting]
    answered = sorted(
        (one for one in everyones if one.answered), key=lambda one: one.answered or "", reverse=True
    )
    page = render_template("regrades.html", waiting=shown, answered=answered, refusal=refusal, names=_names())
    return page, 400 if refusal else 200


@staff.route("/extensions", methods=["GET", "POST"])
def extensions() -> AnyResponse | tuple[str, int]:
    refusal, dated, given = None, [], []
    if request.method == "POST":
        fields = [request.form.get(field, "") for field in ("student", "length", "reason")]
        with Gradebook(_folder(request.form.get("assignment", ""))) as book:
            try:
                flash(requests.give_extension(book, fields[0], fields[1], fields[2], g.member.name))
                return redirect(url_for(".extensions"), 303)
            except UsageError as error:
                refusal = str(error)
    for folder in graded_in(g.site.folder):
        with Gradebook(folder) as book:
            dated += [folder.name] if book.outline()["policy"] else []
            given += requests.extensions(book)
    page = render_template("extensions.html", dated=dated, given=given, refusal=refusal, names=_names())
    return page, 400 if refusal else 200


@staff.get("/attempts")
def attempts() -> str:
    """For a student who says that they handed in."""
    wanted, opened = request.args.get("student", "").strip(), assignments.opened(g.site)
    member = people.student(g.site, wanted) or people.with_login(g.site, wanted) or _named(wanted)
    found = [
        one for name in opened for one in uploads.of_student(g.site, member.id if member else wanted, name)
    ]
    policies = {}
    for name in {one.assignment for one in found}:
        with Gradebook(_folder(name)) as book:
            policies[name] = book.outline()["policy"]
    return render_template(
        "attempts.html", wanted=wanted, who=member, found=found, policies=policies, names=_names()
    )


@staff.get("/attempts/<name>/<int:number>")
def attempt_file(name: str, number: int) -> Response:
    for upload in uploads.of_student(g.site, request.args.get("student", ""), name):
        if upload.number == number:
            return download(g.site.content(upload.sha256), upload.filename)
    raise NotFound("There is no such attempt.")


@staff.get("/term.<any(html, csv):kind>")
def term(kind: str) -> Response:
    apart(total_term, g.site.folder, course_of(g.site))
    return _report(g.site.folder, f"term.{kind}")


@staff.get("/<name>/similar.<any(html, csv):kind>")
def similar(name: str, kind: str) -> Response:
    apart(report_similar, _folder(name))
    return _report(_folder(name), f"similar.{kind}")


@staff.get("/<name>/grades.csv")
def grades(name: str) -> Response:
    apart(_refresh, _folder(name), False)
    return _report(_folder(name), "grades.csv")


@staff.route("/<name>/", methods=["GET", "POST"])
@staff.route("/<name>/<path:rest>", methods=["GET", "POST"])
def marking(name: str, rest: str = "") -> AnyResponse:
    """Its scripts have no form token. They send JSON, which no other site's page may do unasked."""
    folder = _folder(name)
    if request.method == "POST" and not (
        request.is_json and request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    ):
        raise Forbidden("That did not come from the marking page.")
    if rest == "class.html":
        apart(_refresh, folder, True)
    mount = f"{request.script_root}/staff/{name}"
    environ = request.environ | {
        "SCRIPT_NAME": mount.encode().decode("latin-1"),  # as WSGI spells text
        "PATH_INFO": f"/{rest}".encode().decode("latin-1"),
        "REMOTE_USER": g.member.name,
        "grader.home": url_for(".home"),
    }
    return Response.from_app(_marking_app(folder), environ, buffered=True)


@cache
def _marking_app(folder: Path) -> Flask:
    return mountable_app(ReportRefresher(folder))  # never started, since the site's keeper rewrites the files


def _folder(name: str) -> Path:
    for folder in graded_in(g.site.folder):
        if folder.name == name:
            return folder
    raise NotFound("There is no such assignment.")


def _refresh(folder: Path, overview: bool) -> None:
    with Gradebook(folder) as book:
        outputs.refresh(book, overview)


def _report(folder: Path, name: str) -> Response:
    response = send_from_directory(folder, name, as_attachment=name.endswith(".csv"))
    response.headers.update({"Content-Security-Policy": REPORT_POLICY, "Cache-Control": "no-store"})
    return response


def _names() -> dict[str, str]:
    return {member.id: member.name for member in people.everyone(g.site) if not member.staff}


def _named(name: str) -> people.Member | None:
    found = Directory([new_person([id], full) for id, full in _names().items()]).named(name)
    return people.student(g.site, found[0]["id"]) if len(found) == 1 else None


def _card(folder: Path) -> dict[str, Any]:
    try:
        with Gradebook(folder) as book:
            outline, states = book.outline(), Counter(row["status"] for row in book.rows())
            answers = [one.done for q in outline["questions"] for one in queue.answers(book, q["name"])]
    except UsageError as error:
        return {"name": folder.name, "trouble": str(error)}
    queued = sum(uploads.waiting(g.site, folder.name).values())
    return {"name": folder.name, "outline": outline, "states": states, "answers": answers, "queued": queued}


def _with_problem(book: Gradebook, asked: Regrade) -> dict[str, Any]:
    student = requests.graded_as(g.site, book, asked.student)
    problems = book.markable(student)["problems"] if student else []
    problem = next((p for p in problems if p["name"] == asked.problem), None)
    return {"asked": asked, "student": student, "problem": problem, "policy": book.outline()["policy"]}
