"""Checks a function that lives in a notebook's kernel, in that process and with only a limit on time."""

import json
import math
import signal
import threading
from typing import Any

from grader.core.limits import MEGABYTE
from grader.core.result import Files, ProblemResult
from grader.engine.dependencies import Dependencies
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.problem_run import ProblemRun
from grader.engine.reporting import report, unrun
from grader.loader.analysis import analyse
from grader.loader.submission import Submission
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.runner import Runner
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import LocalSession


class _OutOfTime(KeyboardInterrupt):
    pass


def _stop(*signalled: object) -> None:
    raise _OutOfTime


class _Interrupting(LocalSession):
    """Ends an endless loop where there is a timer for CPU time, which a pause in a debugger does not use up."""

    def call(self, requests: list[Request], seconds: float, pause_after: float = math.inf) -> list[Reply]:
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
    """Return the cells that a kernel has run, as a notebook file."""
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in history]}
    return {"this session.ipynb": json.dumps(notebook).encode()}


def dependencies_in(plan: Plan, files: Files) -> Dependencies | None:
    """Return what the loader's analysis of these files means for each problem; None if they cannot be graded."""
    analysis = analyse(Submission(files, plan.loader_spec([])))
    return Dependencies(plan, analysis) if "problems" in analysis else None


def check_live(
    plan: Plan, name: str, namespace: dict[str, Any], dependencies: Dependencies | None
) -> ProblemResult:
    """Run a problem's public cases on the answer in a notebook's namespace.

    `dependencies` are of the cells that were run, and tell of forbidden names and of variables read from outside.
    """
    problem = next(problem for problem in plan.problems if problem.name == name)
    try:
        answer = problem.traits.find(name, namespace)
    except KeyError:
        return unrun(problem, "not_attempted", "It is not defined. Run the cell that defines it.")
    refusal = dependencies.refusal(problem) if dependencies else None
    # No other refusal stops the run: the live answer may have come from a file, or from before a syntax error.
    if refusal and refusal["outcome"] == "forbidden":
        result = refusal
    else:
        with repeatably():  # the notebook's own generators go on afterwards as if nothing had been drawn
            run = _run(plan, problem, namespace | {name: answer}, dependencies)
            if answer is ... or _is_unwritten(run, dependencies, refusal):
                result = unrun(problem, "not_attempted", "It is not written yet.")
            else:
                result = report(run, disclose=True)
    if dependencies:
        dependencies.annotate(result, {})
    return result


def _run(
    plan: Plan, problem: ProblemPlan, namespace: dict[str, Any], dependencies: Dependencies | None
) -> ProblemRun:
    """Run a problem's public cases on the answers in the namespace, in this process and with a time limit."""
    # Only what the sandbox would hold, or each class that the notebook imports would count as the student's own.
    wanted = {*(other.name for other in plan.problems), *problem.details.get("takes", ())}
    answers = {name: namespace[name] for name in wanted & namespace.keys()}
    session = _Interrupting(Runner(answers, plan.limits.output_mb * MEGABYTE))
    code = dependencies.code(problem.name) if dependencies else []
    return ProblemRun(problem, session, plan.limits.cpu_seconds, code).run(public=True)


def _is_unwritten(run: ProblemRun, dependencies: Dependencies | None, refusal: ProblemResult | None) -> bool:
    """Return whether the answer is still its stub, and does not merely call one."""
    unwritten = [seen.reply.exception == "NotImplementedError" for seen in run.observations]
    if not dependencies:
        return all(unwritten)
    # The given part of a function may answer some calls without reaching a placeholder.
    return any(unwritten) and refusal is not None and refusal["outcome"] == "not_attempted"
