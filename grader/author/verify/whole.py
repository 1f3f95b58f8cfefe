"""Verifies an assignment as a whole. `release` refuses or warns for some of the same reasons."""

import math
from collections.abc import Iterator

from grader.author.checks import load_checks
from grader.author.course import MANIFEST, Assignment
from grader.author.forms import form_of
from grader.author.planning import build_plan, plan_from_checks
from grader.author.stubs import Stubs
from grader.core import hashing
from grader.core.settings import Manifest, read_yaml
from grader.engine.plan import Plan, as_data, digest
from grader.errors import AuthorError

NO_POINTS = "It has no hidden case that carries points."


def require_releasable(assignment: Assignment, public: Plan) -> None:
    """Raise AuthorError if the hand-out would give a variable away, or if doing nothing would earn points."""
    # An imported test keeps the score that it gave before, and `grader import` lists such tests.
    if not form_of(assignment).has_reference:
        return
    if revealed := next(revealed_variables(assignment, public), None):
        name, how = revealed
        raise AuthorError(f"{name}: {how}")
    build_plan(assignment)


def release_warnings(assignment: Assignment, public: Plan) -> list[str]:
    """Return what the author should know of a hand-out that may be released."""
    if not form_of(assignment).has_reference:
        return list(point_faults(assignment, public))
    warnings = [f"{problem.name}: {NO_POINTS}" for problem in public.problems if not problem.points]
    if names := Stubs(assignment.folder / "reference.py", public).left_out():
        warnings.append(
            f"Students do not get {', '.join(names)}: neither given nor graded. "
            "End the first line of each in `# given` to hand it out, or start its name with _ to keep it back."
        )
    return [*warnings, *point_faults(assignment, public)]


def revealed_variables(assignment: Assignment, public: Plan) -> Iterator[tuple[str, str]]:
    """Yield each graded variable whose value the hand-out would give away, with a message that says how.

    Each variable gets another value in turn. A part of the public plan that changes with it depends on it.
    """
    before = _public_parts(public)
    again = None
    for name in [problem.name for problem in public.problems if problem.traits.is_value]:
        for part in _parts_that_change(assignment, name, before):
            # A part that changes on every run says nothing of the variable.
            again = again or _public_parts(build_plan(assignment, public_only=True))
            if again.get(part) == before.get(part):
                advice = "Work that out without the variable, or hide it."
                yield name, f"The hand-out would give its value away: {part} depends on it. {advice}"


def _parts_that_change(assignment: Assignment, variable: str, before: dict[str, str]) -> list[str]:
    """Return the parts of the public plan that differ from `before` when the variable has another value."""
    try:
        altered = plan_from_checks(
            assignment, public_only=True, checks=load_checks(assignment, altered=variable)
        )
    except AuthorError:
        return []  # The author's code cannot run with that value, which says nothing of the hand-out.
    return [part for part, content in _public_parts(altered).items() if content != before.get(part)]


def _public_parts(plan: Plan) -> dict[str, str]:
    """Return a digest of each part of a plan that students can read, under its name for the author."""
    cases = {f"{p.name}'s public case {c.name}": digest(as_data(c)) for p in plan.problems for c in p.cases}
    return cases | {f"the title or a hint of {p.name}": digest(p.title, p.hints) for p in plan.problems}


def point_faults(assignment: Assignment, plan: Plan) -> Iterator[str]:
    """Yield a fault if the points do not add up to what assignment.yaml says."""
    if not math.isclose(plan.max_score, assignment.settings.points):
        yield f"The points add up to {plan.max_score:g}, and assignment.yaml says {assignment.settings.points:g}."


def dataset_faults(assignment: Assignment) -> Iterator[str]:
    """Yield a fault for each data file that is missing, changed, or not listed in the course's manifest."""
    folder = assignment.course.root / "datasets"
    checksums = _listed_checksums(assignment)
    for path, checksum in checksums.items():
        if not (folder / path).is_file():
            yield f"datasets/{path} is in the manifest, and is missing."
        elif hashing.sha256((folder / path).read_bytes()) != checksum:
            yield f"datasets/{path} does not have the checksum that the manifest gives."
    for name in assignment.settings.datasets:
        for file in [folder / name, *sorted((folder / name).rglob("*"))]:
            path = file.relative_to(folder).as_posix()
            if not file.is_dir() and path not in checksums:
                yield f"datasets/{path} is not in {MANIFEST}."


def _listed_checksums(assignment: Assignment) -> dict[str, str]:
    manifest = assignment.course.root / MANIFEST
    if not manifest.exists():
        return {}
    return {file.path: file.sha256 for file in read_yaml(manifest, Manifest).files}
