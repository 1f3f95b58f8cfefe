"""Defines a hint."""

from typing import NamedTuple

from grader.core.result import Place


class Hint(NamedTuple):
    """What a student is told about a failed problem."""

    name: str  # staff count students by it, so it is empty if different faults get the same text
    text: str
    place: Place | None = None  # the line that the text is about

    def about(self, subject: str) -> "Hint":
        """Put a subject, such as "Your result", in front of a text that starts with its verb."""
        return self._replace(text=f"{subject} {self.text}")
