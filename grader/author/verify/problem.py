"""Proves one problem at a time. No proof depends on another."""

import contextlib
from collections.abc import Callable, Iterator

from grader.author.checks import Checks, load_checks
from grader.author.course import Assignment, Course
from grader.author.planned import PlannedProblem
from grader.author.planning import Planner
from grader.author.verify.effort import efforts_of, estimate_plain_loops
from grader.author.verify.keys import reach_of
from grader.author.verify.mutation import find_definition
from grader.author.verify.order import judges_row_order
from grader.author.verify.report import ProblemReport
from grader.author.verify.right import RightAnswers, try_other_draws
from grader.author.verify.rounding import try_rounding
from grader.author.verify.strength import Mutants
from grader.author.verify.whole import NO_POINTS
from grader.author.verify.wrong import try_wrong_answers
from grader.author.watching import Stamps, Watch
from grader.core.settings import Settings
from grader.engine import Engine
from grader.engine.plan import Plan


class StateChanged(Exception):
    """Raised when running a problem changes the author's own variables, on which another problem could depend."""


class ProblemProofs:
    """Proves problems in this process.

    With `checks`, every seed is planned from that one import, which must not be changed by running it. Without,
    each planner imports the checks afresh, as grading does, and the problems must be proved in order.
    """

    def __init__(
        self, assignment: Assignment, seeds: int, checks: Checks | None, right: RightAnswers
    ) -> None:
        self._assignment, self._checks, self._right = assignment, checks, right
        whole = Planner(assignment, checks=checks)
        self._planners = [whole] + [
            Planner(assignment, checks=checks, seed=f"{assignment.settings.seed} {index}", like=whole)
            for index in range(1, seeds)
        ]
        self._repeats = Planner(assignment, checks=checks), Planner(assignment)

    def prove(self, name: str) -> ProblemReport:
        """Return what is wrong with one problem's hidden cases and right answers, over all the seeds."""
        versions = [planner.planned(name) for planner in self._planners]
        problem = versions[0].plan
        report = ProblemReport(name, problem.points, len(problem.hints))
        report.judges_row_order = judges_row_order(problem)
        first, second = (planner.digest_inputs(name) for planner in self._repeats)
        for case in first:
            if first[case] != second.get(case):
                advice = "draw them from rng, or fix them"
                report.add("inputs_vary", f"The case {case} has other inputs on each run: {advice}.")
        has_naive = self._right.try_on([version.plan for version in versions], report)
        if not problem.points:
            report.add("no_points", NO_POINTS)
            return report
        if not any(case.public for case in problem.cases):
            report.add(
                "no_public_case", "It has no public case, so students cannot check it: add an example."
            )
        try_wrong_answers(versions, report)
        try_rounding(versions[0], report)
        if not self._right.has_alternatives:
            try_other_draws(versions[0], report)
        self._try_loops_and_mutants(versions[0], has_naive, report)
        return report

    def _try_loops_and_mutants(self, planned: PlannedProblem, has_naive: bool, report: ProblemReport) -> None:
        names = [problem.name for problem in planned.checks.problems]
        definition = find_definition(self._assignment, planned.plan, names)
        if not definition:
            return
        efforts = efforts_of(planned)
        if not has_naive:
            estimate_plain_loops(planned, efforts, definition.source, report)
        if not report.faults:
            Mutants(planned, definition, efforts, self._right.reference_session).try_all(report)


@contextlib.contextmanager
def unchanged(assignment: Assignment, checks: Checks, names: list[str]) -> Iterator[None]:
    """Raise StateChanged if the block changes anything that these problems can reach, even if it fails too."""

    def digests() -> list[str | None]:
        reaches = [reach_of(p, checks, assignment.folder) for p in checks.problems if p.name in names]
        return [reach.digest if reach else None for reach in reaches]

    before = digests()
    try:
        yield
    finally:
        if digests() != before:
            raise StateChanged


@contextlib.contextmanager
def in_worker(
    course: Course, settings: Settings, seeds: int, encoded_plan: bytes
) -> Iterator[Callable[[str], tuple[ProblemReport, Stamps]]]:
    """Give another process a function that proves a problem, and also returns the files that were read."""
    plan = Plan.loads(encoded_plan)
    assignment = course.assignment(plan.assignment)
    assignment.settings = settings
    with (
        Watch(assignment) as watch,
        Engine(plan) as engine,
        RightAnswers(engine, assignment.alternatives()) as right,
    ):
        checks = load_checks(assignment)
        proofs = ProblemProofs(assignment, seeds, checks, right)

        def prove(name: str) -> tuple[ProblemReport, Stamps]:
            with unchanged(assignment, checks, [name]):
                return proofs.prove(name), watch.files()

        yield prove
