"""Keeping who a student is out of addresses and, when the marker asks, out of pages."""

import re
from collections.abc import Callable
from typing import Any, cast

from flask import current_app, g, request
from werkzeug.exceptions import NotFound

from grader.core import hashing
from grader.gradebook.types import Grade

VEIL = "(name hidden)"


def hidden() -> bool:
    return request.cookies.get("names", "hidden" if current_app.config["HIDE_NAMES"] else "shown") == "hidden"


def alias(student: str) -> str:
    """What stands for a student in addresses. It guards against a glance, not against a search."""
    return hashing.sha256(f"{g.salt} {student}", 10)


def identify(key: str) -> str:
    """The student with this id or alias."""
    students = g.book.students()
    found = key if key in students else next((s for s in students if alias(s) == key), None)
    if found is None:
        raise NotFound("There is no such student.")
    return found


def label(student: str, name: str) -> str:
    return f"Student {alias(student)[:6]}" if hidden() else name or student


def veil(grade: Grade) -> Callable[[str], str]:
    """Takes a student's full name and ids out of what they wrote, unless names are shown.

    One word of a name, or an id that could be a word or a small number, may be part of the answer and stays.
    """
    words = re.findall(r"[^\s,]+", grade["name"])
    orders = (
        [words[at:] + words[:at] for at in range(len(words))] + [[words[0], words[-1]]] if words[1:] else []
    )
    patterns = [r"[\s,_-]{0,3}".join(map(re.escape, order)) for order in orders]
    ids = sorted([grade["student"], *grade["ids"]], key=len, reverse=True)
    patterns += [re.escape(key) for key in ids if len(key) >= 5 and re.search(r"[\d@]", key)]
    if not hidden() or not patterns:
        return lambda text: text
    sought = re.compile(rf"(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])", re.IGNORECASE)
    return lambda text: sought.sub(VEIL, text)


def visible(grade: Grade) -> Grade:
    """A grade as this marker may see it. Notes and flags can name files and other students, so they go too."""
    if not hidden():
        return grade
    cover, files = veil(grade), file_labels(grade)

    def scrub(value: Any, key: str = "") -> Any:
        if isinstance(value, dict) and key != "pictures":
            return {name: scrub(inner, name) for name, inner in value.items()}
        if isinstance(value, list) and key != "pictures":
            return [scrub(inner) for inner in value]
        if isinstance(value, str):
            for path in sorted(files, key=len, reverse=True):
                value = value.replace(path, files[path])
            return cover(value)
        return value

    name = label(grade["student"], "")
    rest = {
        "student": name,
        "name": name,
        "stem": "",
        "group": "",
        "notes": [],
        "flags": [],
        "fault": "",
        "ids": [],
    }
    return cast(Grade, scrub(grade) | rest)


def file_labels(grade: Grade) -> dict[str, str]:
    """The paths that were handed in, the graded one first, and what to call each."""
    paths = sorted(g.book.submission(grade["student"]), key=lambda path: (path != grade.get("file"), path))
    return {path: f"File {at}" if hidden() else path for at, path in enumerate(paths, 1)}
