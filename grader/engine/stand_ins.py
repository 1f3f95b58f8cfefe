"""Has the reference answer a student's calls to their own faulty earlier answers."""

from dataclasses import replace
from typing import Any

from grader.core.limits import MEGABYTE
from grader.engine.plan import Plan
from grader.loader.submission import LoaderSpec
from grader.sandbox.host.backends import Backend
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import Session, StandIns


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
