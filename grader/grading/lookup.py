"""Finds the student or the problem that a TA has typed."""

import difflib

from grader.errors import UsageError
from grader.gradebook import Gradebook, record
from grader.gradebook.types import Heading
from grader.platforms.matching import Directory
from grader.platforms.roster import as_id, new_person
from grader.platforms.table import label


class Lookup:
    def __init__(self, book: Gradebook) -> None:
        self._problems = book.outline()["problems"]
        students = record.student_details(book).items()
        self._directory = Directory([new_person([student, *d["keys"]], d["name"]) for student, d in students])

    def student(self, text: str) -> str:
        """Return the student with this id, or with this name if only one has it."""
        found = self._directory.find([text, as_id(text)], text).people
        if len(found) > 1:
            raise UsageError(f"{text!r} could be {' or '.join(p['id'] for p in found)}. Give the id.")
        if not found:
            raise UsageError(f"There is no student {text!r}. {_nearest(text, list(self._directory.by_id))}")
        return found[0]["id"]

    def problem(self, text: str) -> Heading:
        """Return the problem that has this name or title."""
        found = [p for p in self._problems if p["name"] == text]
        found = found or [p for p in self._problems if label(text) in (label(p["name"]), label(p["title"]))]
        if len(found) != 1:
            names = [problem["name"] for problem in self._problems]
            raise UsageError(f"There is no problem {text!r}. {_nearest(text, names)}")
        return found[0]


def _nearest(text: str, names: list[str]) -> str:
    near = difflib.get_close_matches(text, names, n=1)
    if near:
        return f"Did you mean {near[0]}?"
    return "grades.csv lists them."
