"""Keeps who a student is out of addresses and, when the marker asks, out of pages."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, cast

from flask import g, request
from werkzeug.exceptions import BadRequest, NotFound

from grader.core import hashing
from grader.core.files import PAPER_FOLDER
from grader.core.result import Answer
from grader.engine.paper import name_of
from grader.gradebook import record
from grader.gradebook.types import Grade
from grader.marking.redaction import NameFinder, Person
from grader.marking.workspace import current_book, current_workspace

HIDDEN_NAME = "(name hidden)"

# In text that staff can edit, each name has a code of its own, so that saving the text puts the name back.
_CODED_NAME = re.compile(r"\(name [0-9a-f]{6}\)")
_EDITABLE_FIELDS = {"comment", "reason"}
# These hold the course's words, the staff's names or a picture.
_UNCHANGED_FIELDS = {"name", "title", "kind", "status", "outcome", "marker", "by", "at", "pictures", "images"}


def hidden() -> bool:
    """Say whether this marker has names hidden."""
    choice = request.cookies.get("names")
    if choice is None:
        return current_workspace().hide_names
    return choice == "hidden"


def alias(student: str) -> str:
    """Return what stands for a student in addresses. It guards against a glance, not against a search."""
    return _alias(_assignment(), student)


def _alias(assignment: str, student: str) -> str:
    return hashing.sha256(f"{assignment} {student}", 10)


def _assignment() -> str:
    if "marking_assignment" not in g:
        g.marking_assignment = current_book().outline()["assignment"]
    return g.marking_assignment


def identify(key: str) -> str:
    """Return the id of the student who has this id or alias, or raise NotFound."""
    students, assignment = current_book().students(), _assignment()
    if key in students:
        return key
    for student in students:
        if _alias(assignment, student) == key:
            return student
    raise NotFound("There is no such student.")


def label(student: str, name: str) -> str:
    """Return what to call a student on a page."""
    if hidden():
        return f"Student {alias(student)[:6]}"
    return name or student


def file_labels(grade: Grade) -> dict[str, str]:
    """Return what to call each file that was handed in, by its path. The graded file is first."""
    attempt = record.counted_attempt(current_book(), grade["student"])
    paths = sorted(
        path for path in (attempt["files"] if attempt else ()) if not path.startswith(PAPER_FOLDER)
    )
    paths.sort(key=lambda path: path != grade.get("file"))
    if hidden():
        return {path: f"File {number}" for number, path in enumerate(paths, 1)}
    return {path: path for path in paths}


def hide(text: str, about: str = "") -> str:
    """Take every student's name and ids out of a text, if names are hidden. `about` names its subject."""
    if not hidden():
        return text
    return _finder().replace(text, lambda name: HIDDEN_NAME, about)


def hide_editable(text: str, about: str = "") -> str:
    """Do as `hide` does, in a way that `restore` can undo."""
    if not hidden():
        return text
    return _finder().replace(text, _code, about)


def hide_in_answer(answer: Answer, about: str) -> Answer:
    """Hide the names in an answer. Its pictures are numbered, since a file's name may be a student's."""
    if not hidden():
        return answer
    text = answer["text"]
    pictures: dict[str, str] = {}
    for name in sorted(answer["pictures"], key=len, reverse=True):
        number = str(len(pictures) + 1)
        pictures[number] = answer["pictures"][name]
        for spelling in (name, name.replace(" ", "%20")):
            text = text.replace(f"attachment:{spelling}", f"attachment:\0{number}")
    for page in answer.get("pages", []):
        text = text.replace(name_of(page), "a-page")
    shown = Answer(text=hide(text.replace("attachment:\0", "attachment:"), about), pictures=pictures)
    if "pages" in answer:
        shown["pages"] = [
            {**page, "file": "", "message": "A file could not be read."} for page in answer["pages"]
        ]
    return shown


def restore(text: str, originals: Iterable[str], about: str = "") -> str:
    """Return `text` with the names put back that `hide_editable` took out of any of `originals`.

    Raise BadRequest if it holds the code of a name from some other text.
    """
    if not _CODED_NAME.search(text):
        return text
    for original in originals:
        for start, end in _finder().find(original, about):
            text = text.replace(_code(original[start:end]), original[start:end])
    if unknown := _CODED_NAME.search(text):
        raise BadRequest(f"{unknown[0]} stands for a name in another text. Delete it, and try again.")
    return text


def restore_for(grade: Grade, text: str) -> str:
    """Put the names back in a comment or a reason, from those that were ever saved for this student."""
    originals = []
    for event in current_book().log(grade["student"]):
        originals.append(event["reason"])
        if event["kind"] == "mark" and (mark := json.loads(event["value"])):
            originals.append(mark["comment"])
    return restore(text, originals, grade["name"])


def visible(grade: Grade) -> Grade:
    """Return a grade as this marker may see it. Notes and flags can say who a student is, so they are left out."""
    if not hidden():
        return grade
    shown = _hide_in(grade, "", grade["name"], file_labels(grade))
    shown["student"] = shown["name"] = label(grade["student"], "")
    shown.update(stem="", group="", fault="", notes=[], flags=[], ids=[])
    if any(page["file"] == grade.get("file") for page in grade.get("paper", [])):
        shown["file"] = "File 1"
    return cast(Grade, shown)


def _hide_in(value: Any, field: str, about: str, files: dict[str, str]) -> Any:
    """Return a copy of any part of a grade, with names hidden and files numbered."""
    if field in _UNCHANGED_FIELDS or not value:
        return value
    if field == "answer":
        return hide_in_answer(value, about)
    if isinstance(value, dict):
        return {key: _hide_in(part, key, about, files) for key, part in value.items()}
    if isinstance(value, list):
        return [_hide_in(part, field, about, files) for part in value]
    if not isinstance(value, str):
        return value
    if field in _EDITABLE_FIELDS:
        return hide_editable(value, about)
    for path in sorted(files, key=len, reverse=True):
        value = value.replace(path, files[path])
    return hide(value, about)


def _code(name: str) -> str:
    return f"(name {hashing.sha256(name, 6)})"


def _finder() -> NameFinder:
    """Return the NameFinder for this request's class. It is made once, and then reused."""
    if "marking_finder" not in g:
        book = current_book()
        people = tuple(
            Person(details["name"], (student, *details["keys"]))
            for student, details in record.student_details(book).items()
        )
        outline = book.outline()
        texts = [f"{problem['name']} {problem['title']}" for problem in outline["problems"]]
        texts += [f"{question['question']} {question['model_answer']}" for question in outline["questions"]]
        g.marking_finder = _finder_for(people, "\n".join(texts))
    return g.marking_finder


@lru_cache(maxsize=8)
def _finder_for(people: tuple[Person, ...], course_text: str) -> NameFinder:
    return NameFinder(people, course_text)
