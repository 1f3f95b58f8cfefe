"""Holds a planned problem, and runs the author's own answers on its cases, for planning and for `verify`."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from grader.author.checks import Checks
from grader.author.importing import in_fresh_folder
from grader.author.problem import Problem
from grader.core import wire
from grader.core.limits import MEGABYTE, Limits
from grader.engine.plan import Case, ProblemPlan
from grader.engine.problem_run import Observation, ProblemRun
from grader.loader.classes import attach
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.runner import Runner
from grader.sandbox.host.session import LocalSession


@dataclass
class PlannedProblem:
    """A problem's plan for one seed, with the runs that it was made from."""

    declared: Problem
    plan: ProblemPlan
    checks: Checks
    limits: Limits
    # What each mistake gave, by its name, and what the reference gave, under None.
    seen: dict[str | None, list[Observation]] = field(default_factory=dict)

    def run(self, answer: object, cases: list[Case], known: Sequence[Observation] = ()) -> ProblemRun:
        """Run one of the author's own answers, right or wrong, on these cases in this process.

        `known` has what the same answer gave on some of the cases. Those are not run again.
        """
        name, limits = self.plan.name, self.limits
        answers = self.checks.answers | {name: answer}
        done = {seen.case.name for seen in known}
        rest = replace(self.plan, cases=[case for case in cases if case.name not in done])
        run = ProblemRun(rest, LocalSession(Runner(answers, limits.output_mb * MEGABYTE)), limits.cpu_seconds)
        if rest.cases:
            with (
                self.checks.workspace.entered(),
                in_fresh_folder(),
                warnings.catch_warnings(),
                repeatably(),
                _on_its_class(self.plan, answers),
            ):
                warnings.simplefilter("ignore")  # Mistakes are meant to go wrong.
                run.run(public=True).run(public=False)
        # A hint may depend on the order, so it must be that of a whole run.
        order = {case.name: (not case.public, case.is_property, index) for index, case in enumerate(cases)}
        run.observations = sorted([*known, *run.observations], key=lambda seen: order[seen.case.name])
        run.problem = replace(self.plan, cases=cases)
        return run


@contextlib.contextmanager
def _on_its_class(problem: ProblemPlan, answers: dict[str, object]) -> Iterator[None]:
    """Put a method's answer on its class inside the block, so that the object's other methods call it too."""
    owner, _, method = problem.local_name.partition(".")
    if not method:
        yield
        return
    right = vars(answers[owner])[method]
    attach({owner: answers[owner], problem.local_name: answers[problem.name]}, problem.local_name)
    try:
        yield
    finally:
        setattr(answers[owner], method, right)


def draws_numbers(case: Case) -> bool:
    """Return whether an answer is expected to draw random numbers in this case, from seeds that can be changed."""
    if case.is_property:
        return False
    return case.judge.by_chance or any(wire.Seed in map(type, t.arguments.values()) for t in case.trials)
