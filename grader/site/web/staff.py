"""Serves a TA's pages. Each assignment's marking page is mounted under them, with the TA as its marker."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from flask import (
    Blueprint,
    Response,
    flash,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from markupsafe import Markup
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response as AnyResponse

from grader.errors import UsageError
from grader.gradebook import Gradebook, marking, queue
from grader.gradebook.marking import Conflict
from grader.gradebook.types import GradedProblem, LatePolicy, Outline
from grader.grading import outputs
from grader.marking.pages import marking_blueprint
from grader.marking.workspace import Workspace, send_report
from grader.similarity.report import report_similar
from grader.site import people, requests, tables, uploads
from grader.site.opening import course_of
from grader.site.tables import Regrade
from grader.site.uploads import Upload
from grader.site.web.student import download
from grader.site.workers import run_in_subprocess
from grader.term.folders import folder_of, graded_in
from grader.term.run import total_term
from grader.term.store import Opened

staff = Blueprint("staff", __name__, url_prefix="/staff")

MAX_REQUESTS_SHOWN = 50
_FEW_STUDENTS = 20  # Their pages are written sooner than a process starts.
REPORTS = "/term.html", "/similar.html", "/class.html"


@dataclass
class Card:
    """An assignment, as the staff's home page shows it."""

    name: str
    opened: Opened | None
    queued: int
    outline: Outline | None = None
    states: Counter[str] = field(default_factory=Counter)
    answers: list[bool] = field(default_factory=list)  # whether each is marked
    trouble: str = ""  # why its gradebook cannot be read


@dataclass
class Waiting:
    """A regrade request that has no reply yet."""

    asked: Regrade
    student: str = ""  # their id in the gradebook
    problem: GradedProblem | None = None
    policy: LatePolicy | None = None
    revision: str = ""
    trouble: str = ""


@staff.context_processor
def shared() -> dict[str, int]:
    return {"to_answer": sum(not one.answered for one in tables.all_requests(g.site))}


@staff.after_request
def add_a_way_back(response: Response) -> Response:
    """Add a link to the site to a report, which is a file that stands alone."""
    if request.path.endswith(REPORTS) and response.status_code == 200:
        response.direct_passthrough = False
        back = Markup('<main><p class="small"><a href="{}">← Assignments</a></p>').format(
            url_for("staff.home")
        )
        response.set_data(response.get_data().replace(b"<main>", back.encode(), 1))
    return response


@staff.get("/")
def home() -> str:
    opened = g.site.assignments()
    names = sorted({*opened, *(folder.name for folder in graded_in(g.site.folder))})
    return render_template("staff.html", cards=[_card(name, opened.get(name)) for name in names])


@staff.route("/regrades", methods=["GET", "POST"], endpoint="regrades")
def answer_regrades() -> AnyResponse | tuple[str, int]:
    """Serve the page of regrade requests, and save a reply that is posted from it."""
    refusal, status = None, 200
    if request.method == "POST":
        form = request.form
        reply = requests.Reply(
            request=form.get("request", 0, type=int),
            is_refusal=form.get("verdict") == "refuse",
            score=form.get("score", ""),
            reason=form.get("reply", ""),
            revision=form.get("revision", ""),
        )
        try:
            flash(requests.answer_regrade(g.site, reply, g.member.name))
            return redirect(url_for(".regrades"), 303)
        except UsageError as error:
            refusal, status = _refusal(error)
    everyones = tables.all_requests(g.site)
    waiting = [one for one in everyones if not one.answered][:MAX_REQUESTS_SHOWN]
    answered = [one for one in everyones if one.answered]
    answered.sort(key=lambda one: one.answered or "", reverse=True)
    page = render_template(
        "regrades.html", waiting=_with_problems(waiting), answered=answered, refusal=refusal, names=_names()
    )
    return page, status


def _refusal(error: UsageError) -> tuple[str, int]:
    """Return the message and the status for a form that was not saved."""
    if isinstance(error, Conflict):
        return f"{error} Nothing was saved. This page now shows how it stands.", 409
    return str(error), 400


@staff.route("/extensions", methods=["GET", "POST"])
def extensions() -> AnyResponse | tuple[str, int]:
    """Serve the page of extensions, and give one that is posted from it."""
    refusal, status = None, 200
    if request.method == "POST":
        form, name = request.form, request.form.get("assignment", "")
        typed = [form.get(key, "") for key in ("student", "length", "reason", f"revision-{name}")]
        with Gradebook(_folder(name)) as book:
            try:
                flash(requests.give_extension(g.site, book, requests.NewExtension(*typed), g.member.name))
                return redirect(url_for(".extensions"), 303)
            except UsageError as error:
                refusal, status = _refusal(error)
    revisions, given = {}, []  # The revisions are of the assignments that have a due time.
    for folder in graded_in(g.site.folder):
        # The Assignments page tells of a gradebook that cannot be used.
        with suppress(UsageError), Gradebook(folder) as book, book.snapshot():
            given += requests.extensions(book)
            if book.outline()["policy"]:
                revisions[folder.name] = marking.current_revision(book)
    page = render_template(
        "extensions.html", revisions=revisions, given=given, refusal=refusal, names=_names()
    )
    return page, status


@staff.get("/attempts")
def attempts() -> str:
    """Show every attempt of one student, such as one who says that they handed in."""
    wanted = request.args.get("student", "").strip()
    meant = people.matching(people.students(g.site, removed_too=True), wanted)
    member = meant[0] if len(meant) == 1 else None
    found: list[Upload] = []
    policies: dict[str, LatePolicy | None] = {}
    for name in g.site.assignments(removed_too=True):
        found += uploads.of_student(g.site, member.id if member else wanted, name)
        policies[name] = None
        with suppress(UsageError), Gradebook(g.site.folder / name) as book:
            policies[name] = book.outline()["policy"]
    return render_template(
        "attempts.html", wanted=wanted, who=member, found=found, policies=policies, names=_names()
    )


@staff.get("/attempts/<name>/<int:number>")
def attempt_file(name: str, number: int) -> Response:
    """Send a TA the file of one attempt, by the student who is named in the query."""
    for upload in uploads.of_student(g.site, request.args.get("student", ""), name):
        if upload.number == number:
            return download(g.site.content(upload.sha256), upload.filename)
    raise NotFound("There is no such attempt.")


@staff.get("/term.<any(html, csv):kind>")
def term(kind: str) -> Response:
    run_in_subprocess(total_term, g.site.folder, course_of(g.site))
    return send_report(g.site.folder, f"term.{kind}")


@staff.get("/<name>/similar.<any(html, csv):kind>")
def similar(name: str, kind: str) -> Response:
    folder = _folder(name)
    out = folder / ".similar"  # The command's own report may compare with earlier terms, and must stay.
    run_in_subprocess(report_similar, folder, (), None, out)
    return send_report(out, f"similar.{kind}")


@staff.get("/<name>/grades.csv")
def grades(name: str) -> Response:
    _update_report(_folder(name), overview=False)
    return send_report(_folder(name), "grades.csv")


def _marking_workspace(name: str) -> Workspace:
    """Return the workspace in which the signed-in TA marks the assignment `name`."""
    folder = _folder(name)
    return Workspace(
        folder=folder,
        marker=g.member.name,
        update_class_page=lambda: _update_report(folder, overview=True),
        signed_in=True,
        home=url_for("staff.home"),
    )


staff.register_blueprint(marking_blueprint(_marking_workspace))


def _folder(name: str) -> Path:
    """Return the graded folder of the term that has this name, or raise NotFound."""
    for folder in graded_in(g.site.folder):
        if folder.name == name:
            return folder
    raise NotFound("There is no such assignment.")


def _update_report(folder: Path, overview: bool) -> None:
    """Bring the students' pages up to date, and then class.html if `overview` is true, or else grades.csv.

    If many students' pages are outdated, another process does the work.
    """
    with Gradebook(folder) as book:
        if len(book.outdated()) > _FEW_STUDENTS:
            run_in_subprocess(_refresh, folder, overview)
            return
        outputs.write_students(book)
        if overview:
            outputs.write_overview(book)
        else:
            outputs.write_tables(book)


def _refresh(folder: Path, overview: bool) -> None:
    with Gradebook(folder) as book:
        outputs.refresh(book, overview)


def _names() -> dict[str, str]:
    return {member.id: member.name for member in people.students(g.site, removed_too=True)}


def _card(name: str, opened: Opened | None) -> Card:
    """Return an assignment's summary for the staff's home page. An error in its gradebook becomes `trouble`."""
    card = Card(name, opened, queued=sum(uploads.waiting(g.site, name).values()))
    try:
        with Gradebook(folder_of(g.site.folder, name)) as book:
            card.outline = book.outline()
            card.states = book.statuses()
            for question in card.outline["questions"]:
                card.answers += [answer.done for answer in queue.answers(book, question["name"])]
    except UsageError as error:
        card.trouble = str(error)
    return card


def _with_problems(waiting: list[Regrade]) -> list[Waiting]:
    """Return each request with its problem as it stands, and the revision that a reply must name."""
    entries = [Waiting(asked) for asked in waiting]
    for name in {asked.assignment for asked in waiting}:
        own = [entry for entry in entries if entry.asked.assignment == name]
        try:
            with Gradebook(folder_of(g.site.folder, name)) as book, book.snapshot():
                policy, revision = book.outline()["policy"], marking.current_revision(book)
                for entry in own:
                    entry.policy = policy
                    entry.student, entry.problem = requests.asked_about(book, entry.asked)
                    if entry.problem:
                        entry.revision = str(revision.showing(entry.problem))
        except UsageError as error:
            for entry in own:
                entry.trouble = str(error)
    return entries
