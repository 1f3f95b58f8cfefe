"""Serves a student's pages, and takes uploads from a program, such as `grader submit --to LINK`.

A program is identified by the link, and never by a cookie. Every hand-out has its own copy of the grader, so a
key that a reply once had must stay.
"""

import io
from pathlib import PurePosixPath

from flask import Blueprint, Response, flash, g, redirect, render_template, request, send_file, url_for
from werkzeug.exceptions import BadRequest, Forbidden, NotFound, RequestEntityTooLarge
from werkzeug.wrappers import Response as AnyResponse

from grader.core.result import Files
from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.gradebook.database import Damaged
from grader.gradebook.pages import with_images
from grader.reports.feedback import feedback_body
from grader.site import requests, uploads, wording
from grader.site.standing import Standing, note_shown
from grader.site.uploads import Upload
from grader.site.web import visit
from grader.term.folders import folder_of

student = Blueprint("student", __name__, url_prefix="/work/<name>")


program = Blueprint("program", __name__, url_prefix="/in/<secret>/<name>")


@student.get("")
def work(name: str) -> str:
    """Serve a student's page for one assignment, with what an upload would cost now."""
    term, standing = visit.term(), visit.standing_in(name)
    warnings = wording.forecast(term, standing, visit.arrived())
    return render_template("work.html", term=term, standing=standing, warnings=warnings)


@student.post("")
def hand_in(name: str) -> AnyResponse:
    """Take an upload. A refusal is redirected too, by app.py, so that Back never has to send the file again."""
    standing = visit.standing_in(name)
    files: Files = {}
    for number, file in enumerate(request.files.getlist("file"), 1):
        if file.filename in files:  # A phone may call every photograph image.jpg.
            path = PurePosixPath(file.filename)
            files[f"{path.stem} ({number}){path.suffix}"] = file.read()
        elif file.filename:
            files[file.filename] = file.read()
    upload = receive(standing, files)
    return redirect(url_for(".attempt", name=name, number=upload.number), 303)


@student.get("/handout.zip")
def handout(name: str) -> Response:
    visit.standing_in(name)  # It refuses an assignment that is not open.
    return download(g.site.content(g.site.assignments()[name].handout), f"{name}.zip")


@student.get("/attempts/<int:number>")
def attempt(name: str, number: int) -> str:
    """Serve the page of one of the student's attempts: its receipt, its public check and whether it counts."""
    standing = visit.standing_in(name)
    upload = _own_attempt(standing, number)
    return render_template(
        "attempt.html",
        standing=standing,
        upload=upload,
        report=uploads.report(g.site, upload),
        counts=wording.whether_it_counts(standing, upload),
        cost=wording.on_receipt(visit.term(), standing, upload),
    )


@student.get("/attempts/<int:number>/file")
def attempt_file(name: str, number: int) -> Response:
    upload = _own_attempt(visit.standing_in(name), number)
    return download(g.site.content(upload.sha256), upload.filename)


@student.route("/feedback", methods=["GET", "POST"])
def feedback(name: str) -> AnyResponse | tuple[str, int]:
    """Serve a student's feedback, and take a regrade request that is posted from it."""
    standing, refusal = visit.standing_in(name), None
    if not standing.grade:
        raise NotFound(wording.why_no_feedback(standing) or "There is no feedback for you yet.")
    with Gradebook(folder_of(g.site.folder, name)) as book:
        grade = with_images(book, book.grade(standing.grade["student"]))
    if request.method == "POST":
        problem, words = request.form.get("problem", ""), request.form.get("request", "")
        try:
            requests.ask_regrade(g.site, g.member.id, name, grade, problem, words)
        except UsageError as error:
            refusal = str(error)
        else:
            flash(f"Your request on {problem} was sent to the staff. Their reply will appear below.")
            return redirect(url_for(".feedback", name=name), 303)
    note_shown(g.site, standing, grade["score"])
    page = render_template(
        "feedback-page.html",
        standing=standing,
        body=feedback_body(grade),
        asked=standing.requests,
        askable=requests.askable(grade, standing.requests),
        refusal=refusal,
    )
    return page, 400 if refusal else 200


def receive(standing: Standing, files: Files, removed: list[str] | None = None) -> Upload:
    """Store the visitor's upload, or raise the HTTP error that says why it is refused."""
    most = visit.options().most_bytes
    if not standing.opened or not standing.can_hand_in:
        raise Forbidden(f"You cannot hand in {standing.name}, because hand-in is closed.")
    if sum(map(len, files.values())) > most:
        raise RequestEntityTooLarge
    questions, earlier = standing.questions, to_build_on(standing)
    results = standing.outline.get("result_files", {}).values()
    try:
        return uploads.receive(
            g.site,
            standing.opened,
            g.member.id,
            files,
            visit.arrived(),
            most,
            questions,
            removed,
            earlier,
            results,
        )
    except Damaged:
        raise  # That is the site's fault, and its message is for the staff.
    except UsageError as error:
        raise BadRequest(str(error)) from None


def to_build_on(standing: Standing) -> Upload | None:
    """Return the upload, the visitor's or a partner's, whose code, pages or results their next one keeps."""
    if not standing.questions and "result_files" not in standing.outline:
        return None
    is_partners = bool(standing.work and standing.work.partner)
    return uploads.to_build_on(g.site, g.member.id, standing.name, is_partners)


def _own_attempt(standing: Standing, number: int) -> Upload:
    """Return the student's upload that has this number, or raise NotFound."""
    for upload in standing.attempts:
        if upload.number == number:
            return upload
    raise NotFound("You have no such attempt.")


def download(content: bytes, filename: str) -> Response:
    """Send a file to be saved. The browser never shows it as a page, whatever it holds."""
    response = send_file(io.BytesIO(content), "application/octet-stream", True, filename)
    response.headers.update(
        {"Content-Security-Policy": "sandbox; default-src 'none'", "Cache-Control": "no-store"}
    )
    return response


@program.get("", endpoint="forecast")
def forecast_to_program(secret: str, name: str) -> dict[str, object]:
    """Say whether an upload would be taken now, and what it would cost."""
    standing = visit.standing_in(name)
    warnings = []
    if standing.can_hand_in:
        warnings = wording.forecast(visit.term(), standing, visit.arrived())
    return {"can_hand_in": standing.can_hand_in, "warnings": warnings}


@program.post("", endpoint="hand_in")
def hand_in_from_program(secret: str, name: str) -> tuple[dict[str, object], int]:
    files = {request.args.get("filename") or f"{name}.zip": request.get_data()}
    upload = receive(visit.standing_in(name), files)
    g.pop("term")  # It was read before this upload was stored.
    return _reply(upload), 201


@program.get("/<int:number>", endpoint="attempt")
def attempt_to_program(secret: str, name: str, number: int) -> dict[str, object]:
    return _reply(_own_attempt(visit.standing_in(name), number))


def _reply(upload: Upload) -> dict[str, object]:
    """Return the JSON reply about an upload: its receipt, and the report of its public check."""
    standing = visit.standing_in(upload.assignment)
    upload = _own_attempt(standing, upload.number)
    outcome = [
        wording.whether_it_counts(standing, upload),
        *wording.on_receipt(visit.term(), standing, upload),
    ]
    receipt = {
        "assignment": upload.assignment,
        "student": upload.student,
        "name": g.member.name,
        "attempt": upload.number,
        "received": upload.received,
        "filename": upload.filename,
        "size": upload.size,
        "sha256": upload.sha256,
        "found": upload.found,
        "counts": upload == standing.counted,
        "late": " ".join(outcome),
    }
    return {"receipt": receipt, "check": uploads.report(g.site, upload)}
