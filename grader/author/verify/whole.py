"""Verifies an assignment as a whole. `release` refuses or warns for some of the same reasons."""

import math
from collections.abc import Iterable, Iterator

from grader.author.checks import load_checks
from grader.author.course import MANIFEST, Assignment, form_of
from grader.author.plan_store import current_plan
from grader.author.planning import Planner
from grader.author.release.handout import stale_files
from grader.author.stubs import Stubs
from grader.author.verify.report import Finding
from grader.core import hashing
from grader.core.result import Files
from grader.core.settings import Manifest, read_yaml
from grader.engine.plan import Plan, ProblemPlan, as_data, digest
from grader.errors import AuthorError

NO_POINTS = "It has no hidden case that carries points."


def plans_to_release(assignment: Assignment) -> tuple[Plan, Plan]:
    """Return the whole plan and the public one. Raise AuthorError if the assignment cannot be graded fairly."""
    form = form_of(assignment)
    whole = current_plan(assignment).plan
    public = form.public_plan(whole)
    if form.has_reference and (revealed := next(revealed_variables(assignment, public), None)):
        raise AuthorError(str(revealed))
    return whole, public


def release_warnings(assignment: Assignment, public: Plan) -> list[str]:
    """Return what the author should know of a hand-out that may be released."""
    warnings = []
    if form_of(assignment).has_reference:
        warnings = [f"{problem.name}: {NO_POINTS}" for problem in public.problems if not problem.points]
        # All that is left out of a program is for students to write.
        programs = {problem.file for problem in public.problems if problem.traits.is_program}
        modules = [path for path in public.answer_files if path not in programs]
        if (withheld := assignment.withheld(public)) is not None:
            warnings += withheld
        elif names := [name for path in modules for name in Stubs(assignment, public, path).left_out()]:
            warnings.append(
                f"Students do not get {', '.join(names)}: neither given nor graded. "
                "End the first line of each in `# given` to hand it out, or start its name with _ to keep it back."
            )
    return warnings + [fault.text for fault in _point_faults(assignment, public)]


def file_faults(assignment: Assignment, plan: Plan, handout: Files) -> list[Finding]:
    """Return the faults in the stated points, the datasets and the released hand-out, for either form."""
    faults = [*_point_faults(assignment, plan), *_dataset_faults(assignment)]
    is_released = any(assignment.handout.glob("*"))
    if is_released and (stale := stale_files(assignment, handout)):
        text = f"assignments/{assignment.name} is out of date ({', '.join(stale)}): run `grader release`."
        faults.append(Finding("stale_handout", text))
    return faults


def _point_faults(assignment: Assignment, plan: Plan) -> Iterator[Finding]:
    stated = assignment.settings.points
    if stated and not math.isclose(plan.max_score, stated):
        text = f"The points add up to {plan.max_score:g}, and assignment.yaml says {stated:g}."
        yield Finding("points_do_not_add_up", text)


def _dataset_faults(assignment: Assignment) -> Iterator[Finding]:
    """Yield a fault for each data file that is missing, changed, or not listed in the course's manifest."""
    folder, manifest = assignment.course.root / "datasets", assignment.course.root / MANIFEST
    checksums = {}
    if manifest.exists():
        checksums = {file.path: file.sha256 for file in read_yaml(manifest, Manifest).files}
    for path, checksum in checksums.items():
        if not (folder / path).is_file():
            yield Finding("dataset_missing", f"datasets/{path} is in the manifest, and is missing.")
        elif hashing.sha256((folder / path).read_bytes()) != checksum:
            text = f"datasets/{path} does not have the checksum that the manifest gives."
            yield Finding("dataset_changed", text)
    for name in assignment.settings.datasets:
        for file in [folder / name, *sorted((folder / name).rglob("*"))]:
            path = file.relative_to(folder).as_posix()
            if not file.is_dir() and path not in checksums:
                yield Finding("dataset_unlisted", f"datasets/{path} is not in {MANIFEST}.")


def revealed_variables(
    assignment: Assignment, public: Plan, suspects: dict[str, list[str]] | None = None
) -> Iterator[Finding]:
    """Yield a fault for each part of the hand-out that would give a graded variable's value away.

    Each variable gets another value in turn. A part of the public plan that changes with it depends on it.
    `suspects` has the problems that may depend on each variable, if it is known that the others do not.
    """
    names = [problem.name for problem in public.problems]
    if suspects is None:
        suspects = {problem.name: names for problem in public.problems if problem.traits.is_value}
    again = None
    for name in [name for name in suspects if suspects[name]]:
        before = _public_parts(problem for problem in public.problems if problem.name in suspects[name])
        for part in _parts_that_change(assignment, name, suspects[name], before):
            # A part that changes on every run says nothing of the variable.
            again = again or _public_parts(Planner(assignment, public_only=True).plan().problems)
            if again.get(part) == before.get(part):
                advice = "Work that out without the variable, or hide it."
                text = f"The hand-out would give its value away: {part} depends on it. {advice}"
                yield Finding("variable_revealed", text, name)


def _parts_that_change(
    assignment: Assignment, variable: str, names: list[str], before: dict[str, str]
) -> list[str]:
    """Return the public parts of these problems that differ from `before` when the variable has another value."""
    try:
        planner = Planner(assignment, public_only=True, checks=load_checks(assignment, altered=variable))
        declared = {problem.name for problem in planner.checks.problems}
        altered = _public_parts(planner.planned(name).plan for name in names if name in declared)
    except AuthorError:
        return []  # The author's code cannot run with that value, which says nothing of the hand-out.
    return [part for part, content in altered.items() if content != before.get(part)]


def _public_parts(problems: Iterable[ProblemPlan]) -> dict[str, str]:
    """Return a digest of each part of these problems that students can read, under its name for the author."""
    parts: dict[str, str] = {}
    for problem in problems:
        parts |= {
            f"{problem.name}'s public case {case.name}": digest(as_data(case)) for case in problem.cases
        }
        parts[f"the title or a hint of {problem.name}"] = digest(problem.title, problem.hints)
    return parts
