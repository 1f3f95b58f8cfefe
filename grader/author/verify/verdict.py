"""Remembers how `grader verify` last ended, so that `grader release` can say so."""

import contextlib
import copy
from pathlib import Path

from grader.author.course import Assignment
from grader.engine.plan import digest


def version_of(assignment: Assignment) -> str:
    """Return a digest of what `verify` proves. It leaves out the seed, which the first release draws."""
    unseeded = copy.copy(assignment)
    unseeded.settings = assignment.settings.model_copy(update={"seed": ""})
    return digest(unseeded.fingerprint(), assignment.settings.points)


def save_verdict(assignment: Assignment, version: str, has_passed: bool) -> None:
    """Note whether that version passed. A folder that cannot be written only loses the note."""
    path = _path(assignment)
    with contextlib.suppress(OSError):
        assignment.course.make_cache()
        path.write_text(
            f"{version} {'passed' if has_passed else 'failed'} {digest(assignment.settings.seed)}"
        )


def describe_verdict(assignment: Assignment) -> str:
    """Return a sentence that says whether the assignment, as it now is, has passed `verify`."""
    version = outcome = seed = ""
    with contextlib.suppress(OSError, ValueError):
        version, outcome, seed = _path(assignment).read_text().split()
    advice = f"Run `grader verify {assignment.name}` before you give it out."
    if version != version_of(assignment):
        return f"This version has not been verified here. {advice}"
    if outcome != "passed":
        return f"This version FAILED its last verify, so its grades may be wrong. {advice}"
    if seed != digest(assignment.settings.seed):
        return f"This version has been verified, but with another seed. {advice}"
    return "This version has been verified."


def _path(assignment: Assignment) -> Path:
    return assignment.course.cache / f"{assignment.name}.verdict"
