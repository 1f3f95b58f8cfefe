"""Serves the page on which a student hands in photographs and PDFs, and says which pages answer which question."""

from pathlib import PurePosixPath

from flask import Response, g, redirect, render_template, request, url_for
from werkzeug.exceptions import BadRequest, NotFound
from werkzeug.wrappers import Response as AnyResponse

from grader.core.files import CHOICE_SUFFIX
from grader.core.result import Page
from grader.engine.paper import name_of, page_key, write_choice
from grader.engine.paper_files import PAPER
from grader.site import uploads, wording
from grader.site.web import visit
from grader.site.web.student import receive, student, to_build_on


@student.get("/pages")
def pages(name: str) -> str:
    standing = visit.standing_in(name)
    if not standing.questions:
        raise NotFound("This assignment has no written questions.")
    latest = to_build_on(standing)
    return render_template(
        "pages.html",
        standing=standing,
        latest=latest,
        report=latest and uploads.report(g.site, latest),
        warnings=wording.forecast(visit.term(), standing, visit.arrived()),
        page_key=page_key,
        name_of=name_of,
    )


@student.post("/pages")
def add_pages(name: str) -> AnyResponse:
    """Hand in photographs or a PDF. Each is named after its question, and numbered so that it keeps its place."""
    standing, files = visit.standing_in(name), {}
    question = request.form.get("question", "")
    for index, file in enumerate(request.files.getlist("file"), 1):
        if not file.filename:
            continue
        own, place = PurePosixPath(file.filename), f"{len(standing.attempts) + 1}-{index}"
        if not PAPER.search(own.name):
            raise BadRequest(f"{own.name[:100]} is not a PDF, or a JPEG, PNG, WebP or HEIC photograph.")
        stem = f"{question} ({place})" if question in standing.questions else f"{place} {own.stem[-80:]}"
        files[stem + own.suffix] = file.read()
    upload = receive(standing, files, removed=[])
    return redirect(url_for(".attempt", name=name, number=upload.number), 303)


@student.post("/pages/choice")
def choose_pages(name: str) -> AnyResponse:
    """Hand in the same work again, with the questions that were ticked for each page and without removed files."""
    standing = visit.standing_in(name)
    latest = to_build_on(standing)
    if not latest or str(latest.id) != request.form.get("upload"):
        raise BadRequest("Work was handed in since this page was opened. Choose your pages again.")
    chosen = {}
    for page in _pages_in(latest):
        ticked = request.form.getlist(page_key(page))
        chosen[page_key(page)] = [question for question in standing.questions if question in ticked]
    if not chosen:
        raise BadRequest("That attempt has no pages.")
    files = {name + CHOICE_SUFFIX: write_choice(chosen)}
    upload = receive(standing, files, removed=request.form.getlist("remove"))
    return redirect(url_for(".attempt", name=name, number=upload.number), 303)


@student.get("/attempts/<int:number>/pages/<image>")
def page_image(name: str, number: int, image: str) -> Response:
    """Send the image of a page, if it is in that attempt of the visitor's own, or in the one that they build on."""
    standing = visit.standing_in(name)
    for upload in filter(None, [*standing.attempts, to_build_on(standing)]):
        if upload.number == number and any(page.get("image") == image for page in _pages_in(upload)):
            return Response(g.site.content(image), mimetype="image/webp")
    raise NotFound("You have no such page.")


def _pages_in(upload: uploads.Upload) -> list[Page]:
    report = uploads.report(g.site, upload)
    return report.get("pages", []) if report else []
