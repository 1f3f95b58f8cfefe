"""Checks a function that lives in a notebook's kernel, in that process and with only a limit on time."""

import json
import signal
import threading
from typing import Any

from grader.core.limits import MEGABYTE
from grader.core.result import Files, ProblemResult
from grader.engine.dependencies import Dependencies
from grader.engine.plan import Plan
from grader.engine.problem_run import ProblemRun
from grader.engine.reporting import report, unrun
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.runner import Runner
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import LocalSession
from grader.sandbox.loader.analysis import analyse
from grader.sandbox.loader.submission import Submission


class _OutOfTime(KeyboardInterrupt):
    pass


def _stop(*signalled: object) -> None:
    raise _OutOfTime


class _Interrupting(LocalSession):
    """Ends an endless loop where there is a timer for CPU time, which a pause in a debugger does not use up."""

    def call(self, requests: list[Request], seconds: float) -> list[Reply]:
        if not hasattr(signal, "SIGPROF") or threading.current_thread() is not threading.main_thread():
            return super().call(requests, seconds)
        seconds *= requests[0].time_factor
        before = signal.signal(signal.SIGPROF, _stop)
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            return super().call(requests[:1], seconds)
        except _OutOfTime:
            return [Reply(failure="timeout", message=f"It did not finish within {seconds:g} s.")]
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, before or signal.SIG_DFL)


def as_notebook(history: list[str]) -> Files:
    """The cells that a kernel has run."""
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in history]}
    return {"this session.ipynb": json.dumps(notebook).encode()}


def dependencies_in(plan: Plan, files: Files) -> Dependencies | None:
    surveyed = analyse(Submission(files, plan.loader_spec([])))
    return Dependencies(plan, surveyed) if "problems" in surveyed else None


def check_live(
    plan: Plan, name: str, namespace: dict[str, Any], dependencies: Dependencies | None
) -> ProblemResult:
    """`dependencies`, of the cells that were run, tell of forbidden names and outside variables."""
    problem = next(problem for problem in plan.problems if problem.name == name)
    try:
        answer = problem.traits.find(name, namespace)
    except KeyError:
        return unrun(problem, "not_attempted", "It is not defined. Run the cell that defines it.")
    result = dependencies.refusal(problem) if dependencies else None
    # A function may have come from a file, and one with a syntax error never replaced the live one.
    if result is None or result["outcome"] != "forbidden":
        # Only what the sandbox would hold, or each class that the notebook imports would count as its own.
        wanted = {*(other.name for other in plan.problems), *problem.details.get("takes", ())}
        answers = {other: namespace[other] for other in wanted & namespace.keys()} | {name: answer}
        session = _Interrupting(Runner(answers, plan.limits.output_mb * MEGABYTE))
        code = dependencies.code(name) if dependencies else []
        with repeatably():  # the notebook's own generators go on afterwards as if nothing had been drawn
            attempt = ProblemRun(problem, session, plan.limits.cpu_seconds, code).run(public=True)
        blank = all(o.reply.exception == "NotImplementedError" for o in attempt.observations)
        if answer is ... or (blank and not dependencies):
            result = unrun(problem, "not_attempted", "It is not written yet.")
        elif not (blank and result and result["outcome"] == "not_attempted"):
            with repeatably():
                result = report(attempt, disclose=True)
    assert result
    if dependencies:
        dependencies.annotate(result, {})
    return result
