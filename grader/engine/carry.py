"""Carry-forward: the reference answers a student's calls to their own faulty earlier answers."""

import contextlib
from dataclasses import replace
from typing import Any

from grader.core.limits import MEGABYTE
from grader.core.result import ProblemResult
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.problem_runner import ProblemRunner
from grader.engine.retries import budget_for
from grader.sandbox.host.backends import Backend
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import Session, StandIns
from grader.sandbox.loader.submission import LoaderSpec

# A call to a stand-in crosses two processes, and costs about ten times a small step of an optimiser.
TIME_FACTOR = 4


def carry_forward(
    plan: Plan,
    runner: ProblemRunner,
    first: Session,
    problems: list[ProblemPlan],
    results: dict[str, ProblemResult],
) -> None:
    dependencies, budget = runner.dependencies, budget_for(runner.seconds)
    faulty = {
        n for n, r in results.items() if r["outcome"] not in ("passed", "not_attempted") or r.get("carried")
    }
    with contextlib.closing(Reference(plan, first.backend, first.spec)) as reference:
        for problem in problems:
            result, names = results[problem.name], []
            if result["outcome"] not in ("passed", "not_attempted"):
                names = dependencies.replaceable(problem.name, faulty)
            if not names or dependencies.refusal(problem, replaced=names):
                continue
            causes = list(dict.fromkeys(cause for name in names for cause in _causes(results[name])))
            is_slow = result["outcome"] == "timeout" and all(
                results[n]["outcome"] != "timeout" for n in names
            )
            for reading in [None, *dependencies.readings(problem.name)]:
                session = first.again(
                    stand_ins=reference.standing_in_for(names), only=dependencies.with_callees([problem.name])
                )
                if reading:
                    session.reading, session.budget = reading["statements"], budget
                attempt = runner.attempt(problem, session)
                attempt.seconds *= 1 if is_slow else TIME_FACTOR
                (retry,) = runner.run(session, [attempt], disclose=False)
                _merge(result, retry, causes, with_hint=not reading)
                if result["outcome"] == "passed":
                    break


def _causes(earlier: ProblemResult) -> list[str]:
    """A function that was itself excused is not the one to blame."""
    return earlier["carried"] if earlier["outcome"] == "passed" else [earlier["name"]]


def _merge(result: ProblemResult, retry: ProblemResult, names: list[str], with_hint: bool) -> None:
    if retry["score"] > result["score"]:
        retry["carried"], retry["notes"] = names, []
        result.update(retry)
        result["digest"] = retry.get("digest")
    elif with_hint and retry["score"] == result["score"] and retry["outcome"] != "passed":
        # The first diagnosis may have been of the earlier function's fault.
        result["mistake"], result["hint"] = retry["mistake"], retry["hint"]
        if result["outcome"] == "wrong":
            result["place"] = retry["place"]


class Reference:
    """The reference, in a confined process of its own, which serves one submission and no other."""

    def __init__(self, plan: Plan, backend: Backend, spec: LoaderSpec) -> None:
        self._parameters = {problem.name: problem.parameters for problem in plan.problems}
        self._values = {problem.name for problem in plan.problems if problem.traits.is_value}
        self._limits = plan.limits
        self._session = Session(backend, replace(spec, forbidden=[]), plan.reference)

    def standing_in_for(self, names: list[str]) -> StandIns:
        return StandIns({name: list(self._parameters[name]) for name in names}, self._ask)

    def close(self) -> None:
        self._session.close()

    def _ask(self, name: str, arguments: list[Any]) -> tuple[Reply, float]:
        max_bytes = int(self._limits.result_mb * MEGABYTE)
        request = Request(
            name, arguments, max_bytes, like=list(self._parameters[name].values()), read=name in self._values
        )
        self._session.open()
        before = self._session.cpu_time()
        (reply,) = self._session.call([request], self._limits.cpu_seconds)
        if reply.failure and not reply.exception:  # a time-out or a crash, which took its clock with it
            return reply, self._limits.cpu_seconds
        return reply, max(self._session.cpu_time() - before, 0)
