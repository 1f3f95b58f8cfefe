"""Keeps the images of pages apart from the results, which name them by their checksums and so stay small."""

import base64

from grader.core.result import Result
from grader.gradebook.book import Gradebook
from grader.gradebook.record import store_files
from grader.gradebook.types import Grade


def store_images(book: Gradebook, result: Result) -> None:
    """Move the images out of a result and into the gradebook."""
    images = result.pop("images", {})
    store_files(book, {checksum: base64.b64decode(image) for checksum, image in images.items()})


def image(book: Gradebook, checksum: str) -> bytes:
    """Return the image that a page names, as WebP."""
    return book.fetch("SELECT content FROM contents WHERE sha256 = ?", checksum) or b""


def with_images(book: Gradebook, grade: Grade) -> Grade:
    """Return a grade with the images of its marked pages, for feedback to show."""
    images = {}
    for problem in grade["problems"]:
        if problem["outcome"] == "marked" and (answer := problem.get("answer")):
            for checksum in (page["image"] for page in answer.get("pages", []) if "image" in page):
                images[checksum] = base64.b64encode(image(book, checksum)).decode()
    return {**grade, "images": images}
