"""Verifies that right answers pass in good time: the reference, and any alternatives."""

from functools import cached_property

from grader.author.verify.report import ProblemReport
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import Dependencies
from grader.engine.plan import ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, ProblemRun
from grader.errors import AuthorError
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import Session

NAIVE = "naive.py"
REFERENCE = "reference.py"


class _TimedSession(Session):
    """A session that makes one call at a time, and remembers the CPU seconds of the slowest."""

    slowest = 0.0

    def call(self, requests: list[Request], seconds: float) -> list[Reply]:
        self.open()
        before = self.cpu_time()
        replies = super().call(requests[:1], seconds)
        used = (self.cpu_time() - before) / requests[0].time_factor
        if replies[0].failure == "timeout":
            used = seconds
        self.slowest = max(self.slowest, used)
        return replies


class _AnswerFile:
    """One file of right answers. It is loaded in the sandbox once, for all problems."""

    def __init__(self, name: str, files: Files, engine: Engine) -> None:
        self.name, self._plan = name, engine.plan
        session_type = _TimedSession if name == NAIVE else Session
        self.session = session_type(engine.backend, engine.loader_spec, files)

    @cached_property
    def dependencies(self) -> Dependencies:
        analysis = self.session.open()
        if "unreadable" in analysis:
            raise AuthorError(f"{self.name} holds no answer: write one in it, or delete it.")
        return Dependencies(self._plan, analysis)

    def run(self, versions: list[ProblemPlan], report: ProblemReport) -> None:
        """Run a problem on each seed's cases, and record how it fails, its margin and, if it is timed, its time."""
        seconds = self._plan.limits.cpu_seconds
        for problem in versions:
            run = ProblemRun(problem, self.session, seconds)
            if problem is versions[0]:  # Every seed has the same public cases.
                run.run(public=True)
            run.run(public=False)
            if run.failures:
                first = run.failures[0]
                report.add(
                    "right_answer_fails", f"{self.name} fails the case {first.case.name}: {first.cause}"
                )
            report.worst_right = max(
                [report.worst_right, *(seen.verdict.margin for seen in run.observations)]
            )
        if isinstance(self.session, _TimedSession):
            report.naive_share = self.session.slowest / seconds
            self.session.slowest = 0.0


class RightAnswers:
    """The reference and the alternatives, each in a sandbox of its own. Close it when done."""

    def __init__(self, engine: Engine, alternatives: Files) -> None:
        self._files = [_AnswerFile(REFERENCE, engine.plan.reference, engine)]
        self._files += [_AnswerFile(name, {name: code}, engine) for name, code in alternatives.items()]

    def close(self) -> None:
        for file in self._files:
            file.session.close()

    def try_on(self, versions: list[ProblemPlan], report: ProblemReport) -> None:
        """Run every answer to one problem, which is given once for each seed, and report what is wrong."""
        problem = versions[0]
        for file in self._files:
            refusal = file.dependencies.refusal(problem)
            if not refusal:
                file.run(versions, report)
            elif refusal["outcome"] != "not_attempted" or file.name == REFERENCE:
                # An alternative need not answer every problem.
                report.add("right_answer_refused", f"{file.name} is refused. {refusal['message']}")
        if report.naive_share > LIMIT_AFTER_TIMEOUT:
            report.add(
                "naive_too_slow",
                f"alternatives/{NAIVE} needs over a fifth of the time limit: shrink the case, or raise its time_factor.",
            )
