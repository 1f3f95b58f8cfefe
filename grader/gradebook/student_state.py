"""Describes what the gradebook knows of one student, apart from the engine's result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from grader.gradebook.types import Allowance, Change, RubricItem, StudentDetails

TOTAL = ""
"""The subject of a decision on a student's whole grade."""


class Decision(NamedTuple):
    """Something that staff decided, such as a mark or an extension."""

    value: Any  # its type depends on the kind of decision
    work_hash: str  # identifies the work that the decision is about
    reason: str
    by: str
    at: str
    revision: int


Decisions = Mapping[tuple[str, str], Decision]
"""The decisions that hold for one student, by kind and subject."""


class StudentState(NamedTuple):
    student: str
    stem: str
    details: StudentDetails
    attempt: str  # the id of the one that counts; empty if there is none
    digest: str  # of that attempt's files
    kept: float
    changes: list[Change]
    decisions: dict[tuple[str, str], Decision]
    voided: set[str]
    rubric: dict[int, RubricItem]
    allowance: Allowance

    @property
    def given_time(self) -> str | None:
        """Return the hand-in time that staff gave for the attempt that counts, if they gave one."""
        given = self.decisions.get(("submitted", TOTAL))
        if given and given.work_hash == self.attempt:
            return given.value
        return None


def decided(decisions: Decisions, kind: str) -> Any:
    """Return the value of a decision on the whole grade, or None if there is none of this kind."""
    decision = decisions.get((kind, TOTAL))
    return decision.value if decision else None
