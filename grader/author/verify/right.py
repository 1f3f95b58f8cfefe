"""Verifies that right answers pass in good time: the reference, and any alternatives."""

import math
import re
from dataclasses import replace

from grader.author.planned import PlannedProblem
from grader.author.verify.report import ProblemReport
from grader.core import wire
from grader.core.result import Files, ProblemResult
from grader.engine import Engine
from grader.engine.dependencies import Dependencies
from grader.engine.plan import ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, ProblemRun
from grader.errors import AuthorError
from grader.judge.close import Close
from grader.loader.project import place
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.libraries import import_names
from grader.sandbox.host.session import Session

NAIVE = "naive.py"
REFERENCE = "reference.py"  # In a project these two are folders, and their names lack the ending.
_NAMES_ITS_DRAWS = re.compile(r"random\.\w|torch\.\w*rand|dropout", re.IGNORECASE)


class _TimedSession(Session):
    """A session that makes one call at a time, and remembers the CPU seconds of the slowest."""

    slowest = 0.0

    def call(self, requests: list[Request], seconds: float, pause_after: float = math.inf) -> list[Reply]:
        self.open()
        before = self.cpu_time()
        replies = super().call(requests[:1], seconds)
        used = (self.cpu_time() - before) / requests[0].time_factor
        if replies[0].failure == "timeout":
            used = seconds
        self.slowest = max(self.slowest, used)
        return replies


class _AnswerFile:
    """One file of right answers, in a sandbox of its own."""

    def __init__(self, name: str, files: Files, engine: Engine, only: list[str] | None) -> None:
        self.name, self._plan = name, engine.plan
        self.borrowed: set[str] = set()  # the files of a project that it takes from the reference
        if self._plan.project:
            placement = place(files, self._plan.project, self._plan.supplied)
            if not placement.origins:
                raise AuthorError(
                    f"alternatives/{name} holds none of the project's files: add one, or delete it."
                )
            self.borrowed = self._plan.project.keys() - placement.origins.keys()
            files = self._plan.reference | placement.files
        # Every package is allowed, even one that the sandbox has not loaded beforehand.
        spec = replace(engine.loader_spec, packages=import_names(engine.plan.packages))
        self.session = _TimedSession(engine.backend, spec, files, only=only)

    def refusal(self, problem: ProblemPlan) -> ProblemResult | None:
        """Load the file for a problem, unless it is loaded, and return why its answer would not be run."""
        spec, takes = self.session.spec, problem.details.get("takes", [])
        if takes != spec.takes.get(
            problem.name, []
        ):  # A hidden case may take a class that no public one does.
            self.session.close()
            spec = replace(spec, takes=spec.takes | {problem.name: takes})
            self.session = _TimedSession(
                self.session.backend, spec, self.session.files, only=self.session.only
            )
        analysis = self.session.open()
        if "unreadable" in analysis:
            raise AuthorError(f"{self.name} holds no answer: write one in it, or delete it.")
        return Dependencies(self._plan, analysis).refusal(problem)

    def run(self, versions: list[ProblemPlan], report: ProblemReport) -> float:
        """Run a problem on each seed's cases, and record how it fails and its margin.

        Return the slowest call as a share of the time limit.
        """
        seconds = self._plan.limits.cpu_seconds
        self.session.slowest = 0.0
        for problem in versions:
            run = ProblemRun(problem, self.session, seconds)
            if problem is versions[0]:  # Every seed has the same public cases.
                run.run(public=True)
            run.run(public=False)
            if run.failures:
                first = run.failures[0]
                report.add("right_answer_fails", self._failure(first.case.name, first.cause))
            report.worst_right = max(
                [report.worst_right, *(seen.verdict.margin for seen in run.observations)]
            )
        return self.session.slowest / seconds

    def _failure(self, case: str, cause: str) -> str:
        if self.name != REFERENCE:
            return f"{self.name} fails the case {case}: {cause}"
        return (
            f"The reference fails the case {case} when it is graded as a submission: {cause.rstrip('.')}. "
            "It must give the same result on every run. If the order comes from a set, sort it or use AnyOrder()."
        )


class RightAnswers:
    """The reference and the alternatives, for a `with` block. `only` names the answers to load, if not all."""

    def __init__(self, engine: Engine, alternatives: Files, only: list[str] | None = None) -> None:
        answers: dict[str, Files] = {}
        for path, code in alternatives.items():  # The files in one folder make up one answer.
            answers.setdefault(path.partition("/")[0], {})[path] = code
        reference = "reference" if engine.plan.project else REFERENCE
        self._files = [_AnswerFile(reference, engine.plan.reference, engine, only)]
        self._files += [_AnswerFile(name, files, engine, only) for name, files in answers.items()]

    def __enter__(self) -> "RightAnswers":
        return self

    def __exit__(self, *exception: object) -> None:
        for file in self._files:
            file.session.close()

    @property
    def has_alternatives(self) -> bool:
        return len(self._files) > 1

    @property
    def reference_session(self) -> Session:
        return self._files[0].session

    def try_on(self, versions: list[ProblemPlan], report: ProblemReport) -> bool:
        """Run every answer to one problem, which is given once for each seed. Return whether one is in plain loops."""
        shares = {}
        for file in self._files:
            if versions[0].file in file.borrowed:
                continue
            refusal = file.refusal(versions[0])
            if not refusal:
                shares[f"{file.name.removesuffix('.py')}.py"] = file.run(versions, report)
            elif refusal["outcome"] != "not_attempted" or file is self._files[0]:
                # An alternative need not answer every problem.
                report.add("right_answer_refused", f"{file.name} is refused. {refusal['message']}")
        report.naive_share = max(shares.get(NAIVE, 0.0), shares.get(REFERENCE, 0.0))
        advice = "needs over a fifth of the time limit: shrink the case, or raise its time_factor."
        if shares.get(REFERENCE, 0.0) > LIMIT_AFTER_TIMEOUT:
            report.add("reference_too_slow", f"The reference {advice}")
        elif report.naive_share > LIMIT_AFTER_TIMEOUT:
            report.add("naive_too_slow", f"alternatives/{NAIVE} {advice}")
        return NAIVE in shares


def try_other_draws(planned: PlannedProblem, report: ProblemReport) -> None:
    """Report a function that earns points only for the reference's own draws from a global generator.

    That is fair only if its docstring says which call to draw with.
    """
    answer = planned.checks.answers[planned.plan.name]
    if planned.plan.kind != "function" or _NAMES_ITS_DRAWS.search(answer.__doc__ or ""):
        return
    for case in planned.plan.cases:
        if case.points and not case.is_property and type(case.judge) is Close:
            trial = case.trials[0]
            if trial.state or wire.Seed in map(type, trial.arguments.values()):
                continue
            if planned.run(answer, [replace(case, trials=[replace(trial, runs=[1])])]).failures:
                report.add(
                    "reference_is_random",
                    f"In the case {case.name} the reference's result is random, so a right answer that draws in "
                    "another way would fail. Judge it with Estimate() or a sampler's judge, such as Continuous. "
                    "Or name the exact call in the docstring, such as np.random.rand(n).",
                )
                return
