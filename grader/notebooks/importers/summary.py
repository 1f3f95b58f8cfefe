"""Writes what `import` says at the end: what it converted, what is weaker, and what it could not do."""

from collections.abc import Iterable, Iterator

from grader.core.terminal import count, one_line
from grader.engine.plan import Case, Plan
from grader.notebooks.authoring.planning import Planned, failure_of
from grader.notebooks.grading.steps import steps_of
from grader.notebooks.grading.walk import notebooks_of
from grader.notebooks.importers.description import Description

_MAX_NAMES = 12
Places = dict[tuple[str, str], str]
"""Where each test is in the source, by the names of its problem and of the test."""


def summary(described: Description, tried: Planned) -> str:
    """Return what `grader import` prints: what was converted, weakened, decided and left out."""
    plan, name = tried.plan, tried.plan.assignment
    places = {(own.name, test.name): test.where for own in described.problems for test in own.tests}
    limit = (
        f"A statement or a test's step may take {plan.limits.cpu_seconds:g} s: `limits` in assignment.yaml."
    )
    sections = {
        "Converted": [*_converted(described, plan, places), *_files(described, plan)],
        "Weaker, since what these tests expect is inside the sandbox with them": list(_weaker(plan, places)),
        "Decided for you": [*described.changed, limit],
        "Not carried over": described.left_out,
        "The reference fails its own tests, so `verify` will too": list(_failing(tried, places)),
    }
    lines = [f"Read {count(len(described.notebooks), 'notebook')} for {described.peer}."]
    for title, items in sections.items():
        if items:
            lines += ["", f"{title}:", *(f"  {one_line(item)}" for item in items)]
    size = f"{count(len(plan.problems), 'problem')} and {count(len(plan.written), 'written question')}"
    outside = sum(_is_judged_outside(case) for problem in plan.problems for case in problem.cases)
    lines += [
        "",
        f"Wrote solutions/{name}/ and assignments/{name}/: {size}, {count(plan.max_score, 'point')}.",
        f"{outside} of {count(len(places), 'test')} keep what they expect outside the sandbox.",
        f"Next: grader verify {name} && grader grade {name} SUBMISSIONS --out DIR",
    ]
    return "\n".join(lines)


def _converted(described: Description, plan: Plan, places: Places) -> Iterator[str]:
    """Yield a line for each problem and written question."""
    for problem in plan.problems:
        where = places[problem.name, problem.cases[0].name]
        yield f"{where}: {problem.name}, {count(len(problem.cases), 'test')}, {count(problem.points, 'point')}"
    for question in described.written:
        yield f"{question.where}: {question.name}, marked by hand, {count(question.points, 'point')}"


def _files(described: Description, plan: Plan) -> Iterator[str]:
    """Yield a line for each group of the assignment's files, by who may read them."""
    unused = described.private.keys() - plan.data.keys() - plan.private.keys()
    inputs = described.private.keys() & plan.data.keys()
    groups: dict[str, Iterable[str]] = {
        "Given to students": plan.supplied,
        "For students to edit, and handed out without the solutions": notebooks_of(plan)[0].stubs,
        "Not handed out, and readable by student code in grading": inputs,
        "Not handed out, and readable only by the tests": plan.private,
        "Not handed out, and read by nothing": unused,
    }
    for title, files in groups.items():
        names = sorted(files)
        if len(names) > _MAX_NAMES:
            names[_MAX_NAMES:] = ["..."]
        if names:
            yield f"{title}: {', '.join(names)}"


def _weaker(plan: Plan, places: Places) -> Iterator[str]:
    """Yield a line for each test whose expected value is inside the sandbox."""
    for problem in plan.problems:
        for case in problem.cases:
            if weak := [trial.step for trial in steps_of(case) if trial.step.is_weak]:
                start = weak[0].text.partition("\n")[0][:70]
                yield f"{places[problem.name, case.name]}: {problem.name}, {case.name}, at `{start}`"


def _failing(tried: Planned, places: Places) -> Iterator[str]:
    """Yield a line for each test that the reference fails."""
    for problem, run in tried.reference.runs.items():
        for case in run.problem.cases:
            if first := next((seen for seen in run.failures if seen.case.name == case.name), None):
                yield f"{places[problem, case.name]}: {problem}, {case.name}. {failure_of(first)}"


def _is_judged_outside(case: Case) -> bool:
    """Return whether the judge makes a comparison of the test's, and nothing that it expects is inside."""
    steps = [trial.step for trial in steps_of(case)]
    compares = any(step.output or any(part.outside for part in step.comparisons) for step in steps)
    return compares and not any(step.is_weak for step in steps)
