"""What is required of an assignment as a whole. `release` warns of some of it too."""

import math
from collections.abc import Iterator

from grader.author.checks import load_checks
from grader.author.course import Assignment
from grader.author.planning import build_plan, run_locally
from grader.author.stubs import Stubs
from grader.author.verify.shortcuts import doing_nothing
from grader.core import hashing
from grader.core.errors import AuthorError
from grader.core.settings import Manifest, read_yaml
from grader.engine.plan import Plan, as_data, digest

NO_POINTS = "It has no hidden case that carries points."


def require_releasable(assignment: Assignment, public: Plan) -> None:
    """Raise AuthorError if the hand-out would give a variable away, or if doing nothing would earn points."""
    if (
        assignment.notebooks
    ):  # an imported test keeps the score that it gave before; `import` lists such tests
        return
    for name, leak in revealed_variables(assignment, public):
        raise AuthorError(f"{name}: {leak}")
    checks = load_checks(assignment)
    plan = build_plan(assignment, checks=checks)
    with checks.workspace.entered():
        for problem in plan.problems:
            answers = checks.answers | {problem.name: doing_nothing(problem)}
            shares = run_locally(problem, answers, plan.limits).shares()
            if earned := [case.name for case in problem.cases if case.points and shares[case.name]]:
                raise AuthorError(
                    f"{problem.name}: an answer that does nothing earns the points of the case {earned[0]}. "
                    "The grader judges what a function returns, what it prints if it returns nothing, and how it "
                    "changes an object. Give the case an input on which one of those shows, or use a property."
                )


def release_warnings(assignment: Assignment, public: Plan) -> list[str]:
    """Return what the author should know of a hand-out that may be released."""
    if assignment.notebooks:
        return list(point_faults(assignment, public))
    pointless = [f"{problem.name}: {NO_POINTS}" for problem in public.problems if not problem.points]
    advice = (
        "End the first line of each in `# given` to hand it out, or start its name with _ to keep it back."
    )
    names = Stubs(assignment.folder / "reference.py", public).left_out()
    left_out = [f"Students do not get {', '.join(names)}: neither given nor graded. {advice}"] * bool(names)
    return [*pointless, *left_out, *point_faults(assignment, public)]


def revealed_variables(assignment: Assignment, public: Plan) -> Iterator[tuple[str, str]]:
    """Gives each variable another value in turn, and sees whether a part of the public plan changes with it."""
    before = _public_parts(public)
    for name in [problem.name for problem in public.problems if problem.traits.is_value]:
        try:
            altered = build_plan(assignment, public_only=True, checks=load_checks(assignment, altered=name))
        except (
            AuthorError
        ):  # the author's code cannot run with that value, which says nothing of the hand-out
            continue
        changed = [part for part, content in _public_parts(altered).items() if content != before.get(part)]
        again = _public_parts(build_plan(assignment, public_only=True)) if changed else {}
        for part in changed:
            if again.get(part) == before.get(part):  # or it changes on every run
                advice = "Work that out without the variable, or hide it."
                yield name, f"The hand-out would give its value away: {part} depends on it. {advice}"


def _public_parts(plan: Plan) -> dict[str, str]:
    cases = {f"{p.name}'s public case {c.name}": digest(as_data(c)) for p in plan.problems for c in p.cases}
    return cases | {f"the title or a hint of {p.name}": digest(p.title, p.hints) for p in plan.problems}


def point_faults(assignment: Assignment, plan: Plan) -> Iterator[str]:
    if not math.isclose(plan.max_score, assignment.settings.points):
        yield f"The points add up to {plan.max_score:g}, and assignment.yaml says {assignment.settings.points:g}."


def dataset_faults(assignment: Assignment) -> Iterator[str]:
    folder = assignment.course.root / "datasets"
    manifest = folder / "manifest.yaml"
    listed = {f.path: f.sha256 for f in read_yaml(manifest, Manifest).files} if manifest.exists() else {}
    for path, checksum in listed.items():
        if not (folder / path).is_file():
            yield f"datasets/{path} is in the manifest, and is missing."
        elif hashing.sha256((folder / path).read_bytes()) != checksum:
            yield f"datasets/{path} does not have the checksum that the manifest gives."
    for name in assignment.settings.datasets:
        for file in [folder / name, *sorted((folder / name).rglob("*"))]:
            if not file.is_dir() and file.relative_to(folder).as_posix() not in listed:
                yield f"datasets/{file.relative_to(folder).as_posix()} is not in datasets/manifest.yaml."
