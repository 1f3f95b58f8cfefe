"""Gives the marking page a student's pages, and serves their images."""

from typing import TypedDict

from flask import Blueprint, Response, request, url_for
from werkzeug.exceptions import NotFound

from grader.core.result import Answer, Page
from grader.engine.paper import name_of
from grader.gradebook import marking, pages
from grader.gradebook.types import Grade
from grader.marking import names
from grader.marking.workspace import current_book

paper = Blueprint("paper", __name__)


class ShownPage(TypedDict):
    address: str  # of its image; empty if the file could not be read
    caption: str
    is_own: bool  # whether it is a part of this answer


class PaperView(TypedDict):
    pages: list[
        ShownPage
    ]  # this answer's, then the student's others, then those that an old mark was given to
    first: int  # the index at which to open
    is_open: bool  # whether to show the pages unasked


def view_of(grade: Grade, question: str, answer: Answer, marked: Answer | None) -> PaperView:
    """Return the pages to show with one answer. `marked` is the earlier answer, if it has changed since its mark."""
    own, every = answer.get("pages", []), grade.get("paper", [])
    others = [page for page in every if page not in own]
    others.sort(key=lambda page: bool(page["given_for"]))
    images = {page.get("image") for page in own}
    earlier = [page for page in _pages_of(marked) if page.get("image") not in images]
    alias, shown = names.alias(grade["student"]), []
    endpoint = (
        f"{str(request.blueprint).rpartition('.')[0]}.paper.image"  # in the blueprint beside this request's
    )
    is_borrowed = answer.get("is_borrowed", False)
    own_label = (
        "Nothing was handed in for this question, but this page may answer it. " if is_borrowed else ""
    )
    groups = (own_label, own), ("Not given for this question. ", others), ("Marked before. ", earlier)
    for label, group in groups:
        for page in group:
            address = ""
            if "image" in page:
                address = url_for(endpoint, student=alias, question=question, image=page["image"])
            shown.append(ShownPage(address=address, caption=label + _caption(page), is_own=group is own))
    # A student's own choice of pages says more than their text does.
    starts = [
        at
        for at, page in enumerate(own)
        if question in page.get("starts", []) and (is_borrowed or not page["given_for"])
    ]
    has_loose_pages = any(not page["given_for"] for page in others)
    return PaperView(
        pages=shown, first=min(starts, default=0), is_open=bool(own or earlier or has_loose_pages)
    )


def _pages_of(answer: Answer | None) -> list[Page]:
    return answer.get("pages", []) if answer else []


def _caption(page: Page) -> str:
    """Say where a page is from, or why it is missing. A file's name may be the student's, so it is hidden too."""
    name = "The file" if names.hidden() else name_of(page)
    if "fault" in page:
        return name + page["message"].removeprefix(name_of(page))
    return f"{name}, page {page['number']}"


@paper.get("/page")
def image() -> Response:
    """Send the image of a page. The gradebook holds students' own files too, so no other checksum is served."""
    book, student, wanted = current_book(), names.identify(request.args["student"]), request.args["image"]
    known = book.markable(student).get("paper", [])
    known += _pages_of(marking.marked_answer(book, student, request.args["question"]))
    if not any(page.get("image") == wanted for page in known):
        raise NotFound("That student has no such page.")
    return Response(pages.image(book, wanted), mimetype="image/webp")
