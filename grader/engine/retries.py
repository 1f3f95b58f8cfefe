"""Second tries for a failed problem: away from the other problems, and under other readings of its file."""

from collections import defaultdict

from grader.core.result import ProblemResult
from grader.engine.plan import ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, ProblemRun
from grader.engine.problem_runner import ProblemRunner
from grader.sandbox.host.session import Budget, Session
from grader.sandbox.loader.analysis import OtherReading
from grader.sandbox.loader.readings import FROM_THE_TOP

BUDGET_IN_LIMITS = 8
_OUT_OF_TIME = (
    "There was no time to try it with the rest of the file run too. Keep slow experiments out of the file."
)


def budget_for(seconds: float) -> Budget:
    return Budget(BUDGET_IN_LIMITS * max(seconds, 1))


class Retries:
    """Replaces a problem's entry in `results` wherever a try does better."""

    def __init__(self, runner: ProblemRunner, first: Session, results: dict[str, ProblemResult]) -> None:
        self._runner, self._dependencies, self._first, self._results = (
            runner,
            runner.dependencies,
            first,
            results,
        )
        self._budget, self._stuck = budget_for(runner.seconds), dict(first.stuck)

    def run(self, problems: list[ProblemPlan]) -> None:
        self._away_from_others(
            [problem for problem in self._failing(problems) if self._results[problem.name]["cases"]]
        )
        self._from_the_top(self._failing(problems))
        for problem in self._failing(problems):
            for reading in self._dependencies.readings(problem.name):
                if reading["note"] != FROM_THE_TOP and self._failing([problem]):
                    self._try({problem.name: reading}, [problem], self._budget)

    def _failing(self, problems: list[ProblemPlan]) -> list[ProblemPlan]:
        return [problem for problem in problems if self._results[problem.name]["outcome"] != "passed"]

    def _away_from_others(self, problems: list[ProblemPlan]) -> None:
        """A failure may come of what another problem's code left in the process. Code that leaves nothing shares one."""
        quiet = []
        for problem in problems:
            own = {problem.name, *self._dependencies.reached(problem.name)}
            starved = any(case["step"] == "out_of_memory" for case in self._results[problem.name]["cases"])
            if starved or self._first.did_not_load or self._dependencies.disturbers - own:
                if starved or self._dependencies.disturbers & own:
                    self._try({}, [problem], None)
                else:
                    quiet.append(problem)
        if quiet:
            self._try({}, quiet, None)

    def _from_the_top(self, problems: list[ProblemPlan]) -> None:
        """One run of a file serves all of its problems. It leaves half of the time for the other readings."""
        by_file: dict[str, dict[str, OtherReading]] = defaultdict(dict)
        for problem in problems:
            for reading in self._dependencies.readings(problem.name):
                if reading["note"] == FROM_THE_TOP:
                    by_file[reading["file"]][problem.name] = reading
        for readings in by_file.values():
            half = Budget(self._budget.seconds / 2)
            self._budget.seconds -= half.seconds
            self._try(readings, [problem for problem in problems if problem.name in readings], half)
            self._budget.seconds += max(half.seconds, 0)

    def _try(
        self, readings: dict[str, OtherReading], problems: list[ProblemPlan], budget: Budget | None
    ) -> None:
        orders = [reading["statements"] for reading in readings.values()]
        order = sorted(set[int]().union(*orders)) if len(orders) > 1 else next(iter(orders), None)
        only = self._dependencies.with_callees([problem.name for problem in problems])
        session = self._first.again(
            only=only, reading=order, budget=budget, stuck=self._stuck, forgiven=len(self._stuck)
        )
        attempts = [self._attempt(problem, session, readings.get(problem.name)) for problem in problems]
        for result in self._runner.run(session, attempts, lambda tried: self._may_win(tried, readings)):
            self._weigh(result, readings.get(result["name"]))
        if budget and session.did_not_load and budget.seconds <= 0:
            for problem in self._failing(problems):
                notes = self._results[problem.name]["notes"]
                notes += [_OUT_OF_TIME] * (_OUT_OF_TIME not in notes)

    def _attempt(self, problem: ProblemPlan, session: Session, reading: OtherReading | None) -> ProblemRun:
        attempt = self._runner.attempt(problem, session, reading["code"] if reading else None)
        if self._results[problem.name]["outcome"] == "timeout":
            attempt.seconds *= LIMIT_AFTER_TIMEOUT
        attempt.patience = self._runner.seconds  # or a slow wrong answer would cost as much in each try
        return attempt

    def _may_win(self, attempt: ProblemRun, readings: dict[str, OtherReading]) -> bool:
        """On a tie, the run from the top may explain better: it is what the student saw."""
        name, failed = attempt.problem.name, {seen.case.name for seen in attempt.failures}
        merit, best = (attempt.score(), len(attempt.problem.cases) - len(failed)), _merit(self._results[name])
        gave_values = not any(seen.reply.failure for seen in attempt.failures)
        return merit > best or (merit == best and gave_values and name in readings)

    def _weigh(self, result: ProblemResult, reading: OtherReading | None) -> None:
        best = self._results[result["name"]]
        as_they_saw_it = (
            reading and reading["note"] == FROM_THE_TOP and result.get("digest") != best.get("digest")
        )
        explains_better = best["outcome"] == "error" or (
            as_they_saw_it and (result["hint"] or not best["hint"])
        )
        if _merit(result) > _merit(best) or explains_better:
            if reading:
                result["reading"] = reading["note"]
                result["notes"].insert(0, reading["note"])
            self._results[result["name"]] = result


def _merit(result: ProblemResult) -> tuple[float, int]:
    return result["score"], sum(case["passed"] for case in result["cases"])
