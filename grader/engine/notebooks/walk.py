"""One way through one notebook. After a crash or a time-out, a new process catches up without what caused it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from grader.engine.dependencies import LoadFailures
from grader.engine.notebooks.steps import StepInput, kernel_request
from grader.engine.plan import Case, ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, MAX_CRASHES, Observation, ProblemRun
from grader.judge.base import wrong
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import LoadFailure, Session
from grader.sandbox.notebooks.analysis import Route

_GIVEN_UP = "It was not run, after the notebook had been stopped many times."


@dataclass
class TestRun(ProblemRun):
    """What a problem's tests gave."""

    is_disclosed: bool = True  # false once the process has seen a hidden test, which its text could give away

    def shares(self) -> dict[str, float]:
        shares = super().shares()
        if self.failures and self.problem.details["all_or_nothing"]:
            return dict.fromkeys(shares, 0.0)
        for seen in self.observations:
            credit: Any = seen.reply.value
            if seen.trial.options["form"] == "credit" and type(credit) in (int, float):
                shares[seen.case.name] *= credit / seen.case.points if 0 <= credit < seen.case.points else 1
        return shares


@dataclass
class Walk:
    session: Session
    notebook: str
    route: Route
    fatal: dict[Any, Reply] = field(default_factory=dict)  # what ended a process, and is not tried again
    failures: LoadFailures = field(default_factory=dict)  # of statements, as far as they may be shown

    def __post_init__(self) -> None:
        self._seconds = self.session.backend.limits.cpu_seconds
        self._done: list[Request] = []
        self._reached, self._ends, self._is_behind, self._has_seen_hidden = 0, 0, False, False
        self._call([kernel_request("open", self.notebook)], self._seconds)

    def through(
        self,
        problems: list[ProblemPlan],
        later: Collection[str] = (),
        public_only: bool = False,
        patches: dict[str, str] | None = None,
    ) -> dict[str, TestRun]:
        """Those in `later` are tested at their later places. A patch is code to run just before the tests."""
        places = {p.name: self.route["tests"][p.name]["later" if p.name in later else "at"] for p in problems}
        runs = {}
        for problem in sorted(problems, key=lambda problem: places[problem.name]):
            self.advance(places[problem.name])
            runs[problem.name] = self._test(problem, public_only, (patches or {}).get(problem.name))
        self.session.close()
        return runs

    def advance(self, place: int) -> None:
        todo = self.route["statements"][self._reached : place]
        self._reached = max(place, self._reached)
        while todo:
            if known := self.fatal.get(todo[0][0]):
                replies = [known]
            else:
                ahead = next((i for i, (index, _, _) in enumerate(todo) if index in self.fatal), len(todo))
                requests = [kernel_request("statement", index) for index, _, _ in todo[:ahead]]
                is_short = any(reply.failure == "timeout" for reply in self.fatal.values())
                replies = self._call(requests, self._seconds * (LIMIT_AFTER_TIMEOUT if is_short else 1))
            for (index, key, where), reply in zip(todo, replies):
                if _is_fatal(reply):
                    self.fatal[index] = reply
                if reply.failure and not self._has_seen_hidden:
                    self.failures[key] = LoadFailure(reply.place or where, reply.text or reply.message)
            todo = todo[len(replies) :]

    def _test(self, problem: ProblemPlan, public_only: bool, patch: str | None) -> TestRun:
        run = TestRun(problem, self.session, self._seconds, is_disclosed=not self._has_seen_hidden)
        opening = [kernel_request("begin")]
        if patch:
            opening += [kernel_request("test", True), kernel_request("step", "run", [patch], 0)]
        for reply in self._call(opening, self._seconds):
            run.crashes += bool(reply.failure)
        for case in problem.cases:
            if case.public or not public_only:
                run.is_disclosed &= not (case.public and self._has_seen_hidden)
                self._has_seen_hidden |= not case.public
                self._case(run, case)
        self._call([kernel_request("end")], self._seconds)
        return run

    def _case(self, run: TestRun, case: Case) -> None:
        """It goes on after a failed step, since a later one may tidy up."""
        steps, key = [StepInput.of(trial) for trial in case.trials], (run.problem.name, case.name)
        if known := self.fatal.get(key):
            replies = [known]
        else:
            requests = [kernel_request("test", run.problem.details["shares_names"])]
            replies = self._call(requests + [step.as_request() for step in steps], self._allowance(run))
            replies = replies[1:] or [reply for reply in replies if reply.failure]
        for step, reply in zip(steps, replies):
            verdict = wrong(reply.failure or "", "") if _is_fatal(reply) else step.judge(reply)
            run.observations.append(Observation(case, step, reply, verdict))
            run.timeouts += reply.failure == "timeout"
            if _is_fatal(reply):
                self.fatal[key] = reply

    def _allowance(self, run: TestRun) -> float:
        """Less for a problem that reaches a cell in which the notebook has been stuck already."""
        stuck = {frame["cell"] or 0 for reply in self.fatal.values() for frame in reply.frames[:1]}
        is_short = run.timeouts or not stuck.isdisjoint(self.route["tests"][run.problem.name]["cells"])
        return self._seconds * (LIMIT_AFTER_TIMEOUT if is_short else 1)

    def _call(self, requests: list[Request], seconds: float) -> list[Reply]:
        """The replies end early, with the one that ended the process, if any did."""
        while self._is_behind and self._ends < MAX_CRASHES:
            replies = self._until_fatal(self._done, self._seconds)
            if self._is_behind:
                del self._done[len(replies) - 1]
        if self._is_behind:
            return [Reply(failure="error", message=_GIVEN_UP)]
        replies = self._until_fatal(requests, seconds)
        self._done += requests[: len(replies) - self._is_behind]
        return replies

    def _until_fatal(self, requests: list[Request], seconds: float) -> list[Reply]:
        replies = self.session.call(requests, seconds)
        fatal = next((index for index, reply in enumerate(replies) if _is_fatal(reply)), None)
        self._is_behind = fatal is not None
        if fatal is None:
            return replies
        self._ends += 1
        self.session.close()
        return replies[: fatal + 1]


def _is_fatal(reply: Reply) -> bool:
    return bool(reply.failure) and (reply.failure != "error" or not reply.exception)
