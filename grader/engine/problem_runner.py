"""Runs problems in one session, and reports each."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from grader.core.result import Excerpt, ProblemResult
from grader.engine.causes import name_difference, name_first_cause
from grader.engine.dependencies import Dependencies
from grader.engine.editing import Editor
from grader.engine.plan import ProblemPlan
from grader.engine.problem_run import ProblemRun, run_in_turn
from grader.engine.reporting import report
from grader.sandbox.host.session import Session


@dataclass
class ProblemRunner:
    """Serves one submission."""

    dependencies: Dependencies
    seconds: float
    editor: Editor = field(default_factory=Editor)

    def attempt(
        self, problem: ProblemPlan, session: Session, code: list[Excerpt] | None = None
    ) -> ProblemRun:
        return ProblemRun(problem, session, self.seconds, code or self.dependencies.code(problem.name))

    def run(
        self,
        session: Session,
        attempts: list[ProblemRun],
        is_wanted: Callable[[ProblemRun], bool] = lambda attempt: True,
        disclose: bool = True,
    ) -> Iterator[ProblemResult]:
        """Reports only the attempts that are wanted, since a diagnosis is dear. It closes the session."""
        with contextlib.closing(session):
            # Every public case comes first: once a process has seen a hidden input, none of its text is shown.
            attempts = list(run_in_turn(session, attempts, public=True))
            load_failures = dict(session.failures) if disclose else {}
            differences = dict(session.differences)

            def reported(attempt: ProblemRun) -> ProblemResult:
                for seen in attempt.failures:
                    seen.reply.place = seen.reply.place or self.dependencies.stuck_at(seen.reply.frames)
                result = report(attempt, disclose, self.editor)
                self.dependencies.annotate(result, load_failures, attempt.code)
                needed = self.dependencies.statements(attempt.problem.name)
                name_first_cause(
                    result, attempt, [load_failures[key] for key in needed if key in load_failures]
                )
                met = [seen.reply.difference for seen in attempt.failures if seen.reply.difference]
                name_difference(result, met + [differences[key] for key in needed if key in differences])
                return result

            failed = []
            for attempt in filter(is_wanted, run_in_turn(session, attempts, public=False)):
                if attempt.failures:
                    failed.append(attempt)
                else:
                    yield reported(attempt)
            # A diagnosis may run edited code, so it waits until no graded call is left.
            session.leave_budget()
            yield from map(reported, failed)
