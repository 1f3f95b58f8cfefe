"""Runs one notebook from the top, with each problem's tests at their place.

After a crash or a time-out, a new process catches up by repeating every request but the one that caused it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain
from typing import cast

from grader.core.result import Difference, Files, Outcome
from grader.engine.dependencies import LoadFailures
from grader.engine.plan import Case, Plan, ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, MAX_CRASHES, ProblemRun
from grader.judge.base import wrong
from grader.notebooks.grading.step_run import StepObservation, StepRun, is_fatal, kernel_request
from grader.notebooks.grading.steps import StepInput, details_of, steps_of
from grader.notebooks.guest.analysis import NotebookAnalysis, Route, RouteStatement
from grader.notebooks.guest.submission import Notebook
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import LoadFailure, Session

_GIVEN_UP = "It was not run, after the notebook had been stopped many times."
_NOT_REACHED = "It was not run, since the test above it was stopped."

StepKey = tuple[str, str, int]  # the problem, the test and the step's index
Fatal = dict[int | StepKey, Reply]
"""What ended a process, and is not tried again: statements by their index, and steps."""


@dataclass
class TestRun(ProblemRun):
    """What a problem's tests gave."""

    is_disclosed: bool = True  # false once the process has seen a hidden test, which its text could give away

    @property
    def steps(self) -> list[StepObservation]:
        return [seen for seen in self.observations if isinstance(seen, StepObservation)]

    @property
    def is_unconfirmed(self) -> bool:
        """Whether a step passed on a comparison that the judge should have repeated, and could not."""
        passed = [seen for seen in self.steps if not seen.verdict.failure_kind]
        return any(seen.unconfirmed and not seen.trial.step.is_weak for seen in passed)

    def shares(self) -> dict[str, float]:
        shares = super().shares()
        if self.failures and details_of(self.problem)["all_or_nothing"]:
            return dict.fromkeys(shares, 0.0)
        for seen in self.steps:
            if seen.credit is not None and 0 <= seen.credit < seen.case.points:
                shares[seen.case.name] *= seen.credit / seen.case.points
        return shares


@dataclass
class _Pending:
    """A step that is yet to run."""

    case: Case
    trial: StepInput
    key: StepKey


@dataclass
class Walk:
    """One run of a notebook from the top. Making it starts a new process in the session."""

    session: Session
    notebook: str
    route: Route
    private: Files = field(default_factory=dict)
    fatal: Fatal = field(default_factory=dict)
    forgives_errors: bool = True  # whether a cell goes on after an error

    def __post_init__(self) -> None:
        self.failures: LoadFailures = {}  # of statements, as far as they may be shown
        self.differences: dict[str, Difference] = {}  # that statements met
        self.first_forgiven: int | None = None  # the first place that was reached by going on after an error
        self._seconds = self.session.backend.limits.cpu_seconds
        self._done: list[Request] = []  # what a new process must repeat
        self._place = 0
        self._ended_processes = 0
        self._is_behind = False
        self._has_seen_hidden = False
        self._stopped: list[tuple[TestRun, list[_Pending]]] = []
        self.session.close()  # an earlier walk may have left its process
        self.ask("open", self.notebook, self.forgives_errors)

    def through(
        self,
        problems: list[ProblemPlan],
        later: Collection[str] = (),
        public_only: bool = False,
        patches: dict[str, str] | None = None,
    ) -> dict[str, TestRun]:
        """Run the notebook with these problems' tests, and return each problem's run by its name.

        Those named in `later` run at their later places. A patch is code to run just before a problem's tests.
        """
        places = {name: place["at"] for name, place in self.route["tests"].items()}
        places |= {name: self.route["tests"][name]["later"] for name in later}
        runs = {}
        for problem in sorted(problems, key=lambda problem: places[problem.name]):
            self.advance(places[problem.name])
            runs[problem.name] = self._test(problem, public_only, (patches or {}).get(problem.name))
        # What came after each failure changes no score now, and gives the hints more to go on.
        for run, steps in self._stopped:
            self.ask("resume_test", str(steps[0].key))
            self._run_steps(run, steps, stops_at_failure=False)
        return runs

    def advance(self, place: int) -> None:
        """Run the notebook's statements up to a place."""
        while self._place < place:
            statements = self.route["statements"][self._place : place]
            for statement, reply in zip(statements, self._run_statements(statements)):
                self._place += 1
                self._note(statement, reply)

    def ask(self, action: str, *arguments: object) -> Reply:
        """Call one of the kernel's methods."""
        return self._call([kernel_request(action, *arguments)], self._seconds)[0]

    def _run_statements(self, statements: list[RouteStatement]) -> list[Reply]:
        """Run the statements as far as one that ends the process, and return a reply for each that was reached."""
        requests = []
        for statement in statements:
            if statement["index"] in self.fatal:
                break
            requests.append(kernel_request("statement", statement["index"]))
        if not requests:
            return [self.fatal[statements[0]["index"]]]
        has_timed_out = any(reply.failure == "timeout" for reply in self.fatal.values())
        return self._call(requests, self._allowance(is_short=has_timed_out))

    def _note(self, statement: RouteStatement, reply: Reply) -> None:
        """Record what came of one statement of the notebook."""
        if is_fatal(reply):
            self.fatal[statement["index"]] = reply
        if reply.failure and not self._has_seen_hidden:
            place, text = reply.place or statement["place"], reply.text or reply.message
            self.failures[statement["key"]] = LoadFailure(place, text, cast(Outcome, reply.failure))
        if reply.difference:
            self.differences[statement["key"]] = reply.difference
        if reply.value is True and self.first_forgiven is None:
            self.first_forgiven = self._place

    def _test(self, problem: ProblemPlan, public_only: bool, patch: str | None) -> TestRun:
        """Run a problem's tests, after `patch` if there is one. The steps after a failure are put aside for later."""
        run = TestRun(problem, self.session, self._seconds, is_disclosed=not self._has_seen_hidden)
        self.ask("begin_problem")
        if patch:
            self.ask("begin_test", True, False)
            run.crashes += bool(self.ask("run", patch, {}).failure)
        details = details_of(problem)
        tests = _tests_of(problem, public_only)
        # nbgrader's public and hidden tests are the parts of one cell, which its first failure ends.
        is_one_cell = details["shares_names"] and details["all_or_nothing"]
        if is_one_cell:
            tests = [list(chain.from_iterable(tests))]
        for steps in tests:
            # nbgrader fails a cell that writes to stderr. Here that holds where the test itself may do so.
            may_complain = any("sys.stderr" in step.trial.step.text for step in steps)
            self.ask("begin_test", details["shares_names"], may_complain and is_one_cell)
            if rest := self._run_steps(run, steps, stops_at_failure=True):
                self._stopped.append((run, rest))
        return run

    def _run_steps(self, run: TestRun, steps: list[_Pending], stops_at_failure: bool) -> list[_Pending]:
        """Run steps in order. Return those that a failure kept from running."""
        for index, step in enumerate(steps):
            seen = self._observe(run, step)
            rest = steps[index + 1 :]
            if is_fatal(seen.reply):
                run.observations += [_not_reached(other, seen.reply) for other in rest if other.key[2] == 0]
            elif not (stops_at_failure and seen.verdict.failure_kind and step.trial.step.ends_test):
                continue
            self.ask("stop_test", str(rest[0].key) if rest else "")
            return [] if is_fatal(seen.reply) else rest
        return []

    def _observe(self, run: TestRun, step: _Pending) -> StepObservation:
        """Run one step, and record what it did. A step that once ended the process is not run again."""
        if step.case.public and self._has_seen_hidden:
            run.is_disclosed = False
        self._has_seen_hidden |= not step.case.public

        def call(request: Request) -> Reply:
            """Send one request of the step, with less time after a time-out. If it was fatal before, repeat that
            reply.
            """
            is_short = run.timeouts > 0 or self._reaches_stuck_cell(run.problem)
            return self.fatal.get(step.key) or self._call([request], self._allowance(is_short))[0]

        seen = StepRun(step.case, step.trial, self.private, call).observe()
        run.observations.append(seen)
        run.timeouts += seen.reply.failure == "timeout"
        if is_fatal(seen.reply):
            self.fatal[step.key] = seen.reply
        return seen

    def _reaches_stuck_cell(self, problem: ProblemPlan) -> bool:
        """Return whether the problem's answer uses a cell in which a process had to be stopped."""
        stuck = {reply.frames[0]["cell"] or 0 for reply in self.fatal.values() if reply.frames}
        return not stuck.isdisjoint(self.route["tests"][problem.name]["cells"])

    def _allowance(self, is_short: bool) -> float:
        return self._seconds * LIMIT_AFTER_TIMEOUT if is_short else self._seconds

    def _call(self, requests: list[Request], seconds: float) -> list[Reply]:
        """Return the replies in order. They end early with the one that ended the process, if any did.

        After such an end, a new process first repeats the earlier requests. After too many, the reply is an error.
        """
        while self._is_behind and self._ended_processes < MAX_CRASHES:
            replies = self._until_fatal(self._done, self._seconds)
            if self._is_behind:
                del self._done[len(replies) - 1]
        if self._is_behind:
            return [Reply(failure="error", message=_GIVEN_UP)]
        replies = self._until_fatal(requests, seconds)
        self._done += [request for request, reply in zip(requests, replies) if not is_fatal(reply)]
        return replies

    def _until_fatal(self, requests: list[Request], seconds: float) -> list[Reply]:
        """Send the requests. If one ends the process, drop the replies after it, since they lack its state."""
        replies = self.session.call(requests, seconds)
        fatal = next((index for index, reply in enumerate(replies) if is_fatal(reply)), None)
        self._is_behind = fatal is not None
        if fatal is None:
            return replies
        self._ended_processes += 1
        self.session.close()
        return replies[: fatal + 1]


def _tests_of(problem: ProblemPlan, public_only: bool) -> list[list[_Pending]]:
    """Return the steps of each of a problem's tests."""
    tests = []
    for case in problem.cases:
        if case.public or not public_only:
            steps = enumerate(steps_of(case))
            tests.append([_Pending(case, trial, (problem.name, case.name, index)) for index, trial in steps])
    return tests


def _not_reached(step: _Pending, cause: Reply) -> StepObservation:
    reply = Reply(failure=cause.failure, message=_NOT_REACHED)
    return StepObservation(step.case, step.trial, reply, wrong(cause.failure or "error", ""), tried=False)


def routes_of(session: Session) -> dict[str, Route]:
    """Return the route through each notebook that was handed in, by the notebook's name."""
    return cast(NotebookAnalysis, session.open()).get("routes", {})


def notebooks_of(plan: Plan) -> list[Notebook]:
    return [Notebook.from_data(data) for data in plan.notebooks]


def problems_in(plan: Plan, notebook: Notebook) -> list[ProblemPlan]:
    return [problem for problem in plan.problems if problem.name in notebook.answers]
