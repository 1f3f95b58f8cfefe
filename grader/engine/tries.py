"""Runs the second tries of failed problems, for both forms of assignment, and keeps each problem's best result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from grader.engine.plan import ProblemPlan
from grader.engine.problem_run import ProblemRun


@dataclass
class Try:
    """One more run of some problems, in a new process. Each form adds how its tries are run."""

    problems: list[ProblemPlan]
    stand_ins: list[str] = field(default_factory=list)  # what the reference answers in the student's place


class Merit(NamedTuple):
    """How well one run of a problem did."""

    score: float
    cases_passed: int

    @staticmethod
    def of_run(run: ProblemRun) -> "Merit":
        failed = {seen.case.name for seen in run.failures}
        return Merit(run.score(), len(run.problem.cases) - len(failed))

    def beats(self, other: "Merit", second: Try) -> bool:
        """Return whether this does better. A try with stand-ins shows no evidence, so it needs a higher score."""
        if second.stand_ins:
            return self.score > other.score
        return self > other


T = TypeVar("T", bound=Try)
R = TypeVar("R")


class TryLoop(ABC, Generic[T, R]):
    """Runs a form's tries `T`, and keeps the best `R` that any of them gave for each problem."""

    best: dict[str, R]  # by the name of the problem

    def keep_best(self, tries: Iterable[T]) -> None:
        """Run each try. The next is asked for only afterwards, so a generator can leave out what has passed."""
        for second in tries:
            for name, found in self.run_try(second):
                if self.merit(found).beats(self.merit(self.best[name]), second):
                    self.best[name] = found
                else:
                    self.learn_from(found, second)

    @abstractmethod
    def run_try(self, second: T) -> Iterable[tuple[str, R]]:
        """Run one try, and give what it found for each problem, after the problem's name."""

    @abstractmethod
    def merit(self, found: R) -> Merit:
        """Return how well a problem did."""

    def learn_from(self, found: R, second: T) -> None:
        """Take what explains the failure better from a try that did not win. By default, nothing does."""
