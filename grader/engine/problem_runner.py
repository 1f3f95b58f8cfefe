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
    """Runs the problems of one submission, and turns each run into a result."""

    dependencies: Dependencies
    seconds: float
    editor: Editor = field(default_factory=Editor)

    def prepare(
        self, problem: ProblemPlan, session: Session, code: list[Excerpt] | None = None
    ) -> ProblemRun:
        """Return a run of the problem that has not started yet. `code` is what to show, if not the answer's usual
        code.
        """
        return ProblemRun(problem, session, self.seconds, code or self.dependencies.code(problem.name))

    def run(
        self,
        session: Session,
        runs: list[ProblemRun],
        is_wanted: Callable[[ProblemRun], bool] = lambda run: True,
        disclose: bool = True,
    ) -> Iterator[ProblemResult]:
        """Run these in the session, close it, and yield the result of each run that is wanted, since a diagnosis
        is slow.

        Unless `disclose` is set, the results hold nothing that came from the student's process.
        """
        with contextlib.closing(session):
            # Every public case comes first: once a process has seen a hidden input, none of its text is shown.
            runs = list(run_in_turn(session, runs, public=True))
            load_failures = dict(session.failures) if disclose else {}
            differences = dict(session.differences)

            def reported(run: ProblemRun) -> ProblemResult:
                for seen in run.failures:
                    seen.reply.place = seen.reply.place or self.dependencies.stuck_at(seen.reply.frames)
                result = report(run, disclose, self.editor)
                self.dependencies.annotate(result, load_failures, run.code)
                needed = self.dependencies.statements(run.problem.name)
                name_first_cause(result, run, [load_failures[key] for key in needed if key in load_failures])
                met = [seen.reply.difference for seen in run.failures if seen.reply.difference]
                name_difference(result, met + [differences[key] for key in needed if key in differences])
                return result

            failed = []
            for run in filter(is_wanted, run_in_turn(session, runs, public=False)):
                if run.failures:
                    failed.append(run)
                else:
                    yield reported(run)
            # A diagnosis may run edited code, so it waits until no graded call is left.
            session.leave_budget()
            yield from map(reported, failed)
