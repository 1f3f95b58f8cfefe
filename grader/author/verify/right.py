"""Right answers pass, in good time, and enough of them were written independently."""

import contextlib

from grader.author.verify.copies import skeletons
from grader.author.verify.report import ProblemReport, Report
from grader.core.errors import AuthorError
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import Dependencies
from grader.engine.plan import Plan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, ProblemRun
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import Session

NAIVE, REFERENCE = "naive.py", "reference.py"


class _TimedSession(Session):
    slowest = 0.0

    def call(self, requests: list[Request], seconds: float) -> list[Reply]:
        self.open()
        before = self.cpu_time()
        replies = super().call(requests[:1], seconds)
        used = (self.cpu_time() - before) / requests[0].time_factor
        self.slowest = max(self.slowest, seconds if replies[0].failure == "timeout" else used)
        return replies


def right_answers(alternatives: Files, plan: Plan, engine: Engine, report: Report) -> None:
    answered: dict[str, set[str]] = {problem.name: set() for problem in plan.problems}
    submissions = {REFERENCE: plan.reference} | {name: {name: code} for name, code in alternatives.items()}
    shapes = {label: skeletons(files[label]) for label, files in submissions.items()}
    for label, files in submissions.items():
        with contextlib.closing(_TimedSession(engine.backend, engine.brief, files)) as session:
            analysis = session.open()
            if "unreadable" in analysis:
                raise AuthorError(f"{label} holds no answer: write one in it, or delete it.")
            for problem in plan.problems:
                own, refusal = report.problems[problem.name], Dependencies(plan, analysis).refusal(problem)
                if refusal and refusal["outcome"] == "not_attempted" and label in alternatives:
                    continue
                answered[problem.name].add(label)
                if refusal:
                    own.fault(f"{label} is refused. {refusal['message']}")
                    continue
                session.slowest = 0.0
                attempt = ProblemRun(problem, session, plan.limits.cpu_seconds).run(True).run(False)
                _note_right(own, label, attempt)
                if label == NAIVE:
                    own.naive_share = max(own.naive_share, session.slowest / plan.limits.cpu_seconds)
    for problem in plan.problems:
        own = report.problems[problem.name]
        if own.naive_share > LIMIT_AFTER_TIMEOUT:
            own.fault(
                f"alternatives/{NAIVE} needs over a fifth of the time limit: shrink the case, or raise its time_factor."
            )
        if not problem.traits.is_value:
            _independent(own, {label: shapes[label].get(problem.name) for label in answered[problem.name]})


def _independent(own: ProblemReport, answers: dict[str, str | None]) -> None:
    """`answers` has the skeleton of each file's answer, where that is a plain definition."""
    others = set(answers) - {NAIVE, REFERENCE}
    copies = {
        label: original
        for original in (NAIVE, REFERENCE)
        for label in sorted(set(answers) - {original, REFERENCE})
        if answers[label] and answers[label] == answers.get(original)
    }
    for label, original in copies.items():
        own.warn(f"The answer in alternatives/{label} is a copy of that in {original}, so it tests nothing.")
    if NAIVE not in answers:
        own.fault(f"alternatives/{NAIVE} has no answer in plain loops.")
    if not others - copies.keys():
        own.fault(f"No file in alternatives/, apart from {NAIVE}, has an independently written answer.")


def _note_right(own: ProblemReport, label: str, attempt: ProblemRun) -> None:
    for seen in attempt.failures[:1]:
        own.fault(f"{label} fails the case {seen.case.name}: {seen.cause}")
    own.worst_right = max([own.worst_right, *(seen.verdict.margin for seen in attempt.observations)])
