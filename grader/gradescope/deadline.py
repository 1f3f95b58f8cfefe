"""Grades as much of a submission as a time allows. What is graded has the score that it would have had."""

import time
from collections.abc import Callable

from grader.core.result import Result
from grader.engine import Engine
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.errors import SandboxError
from grader.sandbox.host.process import PastDeadline, deadline

SHARE_FOR_ALL_AT_ONCE = 0.2


def grade_within(seconds: float, engine: Engine, upload: Upload) -> Result | None:
    """Return the result, less the problems that were not finished in time; None if the files did not even load."""
    end, plan = time.monotonic() + seconds, engine.plan

    def run(allowed: float, only: list[str] | None, previous: Result | None = None) -> Result | None:
        try:
            with deadline(min(allowed, end - time.monotonic())):
                result = engine.grade_upload(upload, only, previous)
        except PastDeadline:
            return None
        if result["status"] == "withheld":
            raise SandboxError(result.get("fault"))
        return result

    if whole := run(seconds * SHARE_FOR_ALL_AT_ONCE, None):
        return whole
    written = run(seconds, [question.name for question in plan.written])
    if not written or written["status"] == "unreadable":
        return written
    return _one_by_one(plan, seconds, written, run)


def _one_by_one(
    plan: Plan, seconds: float, result: Result, run: Callable[[float, list[str], Result], Result | None]
) -> Result:
    """Add to the result each problem that `run` can finish in time."""
    done = [problem["name"] for problem in result["problems"]]
    # First each problem gets an equal share, so that a slow one does not cost the quick ones below it.
    for allowed in (seconds / 2 / max(len(plan.problems), 1), seconds):
        for name in [problem.name for problem in plan.problems if problem.name not in done]:
            more = run(allowed, [*done, name], result)
            if more and not _awaits_another(plan, more, name, done):
                result, done = more, [*done, name]
    return result


def _awaits_another(plan: Plan, result: Result, name: str, done: list[str]) -> bool:
    """Return whether the problem fails and calls an earlier one that is not graded yet, which may be to blame."""
    names = [problem.name for problem in plan.problems]
    waiting = set(names[: names.index(name)]) - set(done)
    return any(
        problem["name"] == name and problem["outcome"] != "passed" and waiting & set(problem.get("calls", []))
        for problem in result["problems"]
    )
