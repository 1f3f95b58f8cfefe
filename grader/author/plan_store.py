"""Decides whether a plan still holds, and keeps each assignment's last one in the course's private folder."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from grader.author.course import Assignment
from grader.author.watching import Stamps, Watch, are_unchanged, environment
from grader.core.files import atomic_write
from grader.core.hashing import sha256

if TYPE_CHECKING:
    from grader.engine.plan import Plan


class Origin(TypedDict):
    """All that a plan was made from."""

    sources: str  # the assignment's fingerprint
    environment: str
    files: Stamps  # any others that the author's code used


@dataclass
class CurrentPlan:
    """The whole plan of an assignment as it now is."""

    plan: "Plan"
    packed: bytes
    origin: Origin

    @property
    def fingerprint(self) -> str:
        """What a gradebook knows it by. It stays the same if another machine or library makes the same plan."""
        return sha256(self.origin["sources"] + self.plan.fingerprint, 16)


def still_holds(origin: Origin | None, assignment: Assignment) -> bool:
    """Return whether planning the assignment now would only repeat the plan that has this origin."""
    if not origin or origin["sources"] != assignment.fingerprint():
        return False
    return origin["environment"] == environment(assignment) and are_unchanged(origin["files"])


def current_plan(assignment: Assignment, keep: bool = True, reuse: bool = True) -> CurrentPlan:
    """Return the stored plan if it still holds. Otherwise make the plan, and with `keep` store it.

    A store that is damaged, or cannot be written, only costs time.
    """
    path = assignment.course.cache / f"{assignment.name}.plan"
    if reuse and (stored := _read(path, assignment)):
        return stored
    from grader.author.planning import build_plan  # It is slow to import.

    origin = Origin(sources=assignment.fingerprint(), environment=environment(assignment), files={})
    with Watch(assignment) as watch:
        plan = build_plan(assignment)
    origin["files"] = watch.files()
    made = CurrentPlan(plan, plan.dumps(), origin)
    if keep and still_holds(origin, assignment):  # It does not if a file was edited meanwhile.
        with contextlib.suppress(OSError):
            assignment.course.make_cache()
            with atomic_write(path) as partial, partial.open("wb") as file:
                file.writelines([_checked_line(json.dumps(origin)), made.packed])
    return made


def _checked_line(text: str) -> bytes:
    return f"{sha256(text)} {text}\n".encode()


def _read(path: Path, assignment: Assignment) -> CurrentPlan | None:
    """Return the plan in a file, unless it is damaged or no longer holds. Its origin is the first line."""
    from grader.engine.plan import Plan  # A run with nothing to grade does without numpy.

    with contextlib.suppress(Exception), path.open("rb") as file:
        line = file.readline()
        text = line.decode().strip().partition(" ")[2]
        if line == _checked_line(text) and still_holds(origin := json.loads(text), assignment):
            packed = file.read()
            return CurrentPlan(Plan.loads(packed), packed, origin)
    return None
