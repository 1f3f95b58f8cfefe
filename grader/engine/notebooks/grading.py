"""Grades each notebook in one walk, and walks it again only where a failure calls for that."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from grader.core.limits import MEGABYTE
from grader.core.result import ProblemResult
from grader.engine.dependencies import Dependencies
from grader.engine.notebooks.steps import kernel_request
from grader.engine.notebooks.walk import TestRun, Walk
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.reporting import report, unrun
from grader.sandbox.host.calls import Reply
from grader.sandbox.host.session import Session, StandIns
from grader.sandbox.notebooks.analysis import NotebookAnalysis, Route

FURTHER_DOWN = (
    "It was tested further down the notebook, where your answer is complete. Keep it above its tests."
)


def routes_of(session: Session) -> dict[str, Route]:
    return cast(NotebookAnalysis, session.open()).get("routes", {})


def problems_in(plan: Plan, notebook: dict[str, Any]) -> list[ProblemPlan]:
    return [problem for problem in plan.problems if problem.name in notebook["answers"]]


def grade_in_order(
    plan: Plan, session: Session, dependencies: Dependencies, wanted: list[ProblemPlan]
) -> dict[str, ProblemResult]:
    """A test may depend on those above it, so all of a notebook's are run if any is wanted."""
    results: dict[str, ProblemResult] = {}
    routes, names = routes_of(session), {problem.name for problem in wanted}
    for notebook in plan.notebooks:
        problems, name = problems_in(plan, notebook), notebook["name"]
        if name not in routes:
            results |= {p.name: unrun(p, "not_attempted", f"{name} was not handed in.") for p in problems}
        elif names.intersection(notebook["answers"]):
            results |= dict(_Grading(plan, session, dependencies, notebook, problems).results())
    return {name: result for name, result in results.items() if name in names}


class _Grading:
    def __init__(
        self,
        plan: Plan,
        session: Session,
        dependencies: Dependencies,
        notebook: dict[str, Any],
        problems: list[ProblemPlan],
    ) -> None:
        self.plan, self.session, self.dependencies, self.problems = plan, session, dependencies, problems
        self.name, self.answers = notebook["name"], notebook["answers"]
        self.route = routes_of(session)[self.name]
        self.first = Walk(session, self.name, self.route)
        self.runs = self.first.through(problems)
        self.extras: dict[str, dict[str, Any]] = {problem.name: {} for problem in problems}

    def results(self) -> Iterator[tuple[str, ProblemResult]]:
        self._further_down()
        if self.plan.reference:
            self._carry_past_loops()
        self._disclose()
        for name, run in self.runs.items():
            yield name, self._report(run)

    def _failing(self) -> list[str]:
        return [name for name, run in self.runs.items() if run.failures and self._is_attempted(name)]

    def _is_attempted(self, name: str) -> bool:
        return self.session.analysis["problems"][name]["attempted"]

    def _keep_better(self, name: str, run: TestRun, **extras: Any) -> None:
        old = self.runs[name]
        if (run.score(), not run.failures) > (old.score(), not old.failures):
            self.runs[name], self.extras[name] = run, extras

    def _further_down(self) -> None:
        """A function that is mended, or a helper that is defined, below the tests."""
        places = self.route["tests"]
        if later := [name for name in self._failing() if places[name]["later"] > places[name]["at"]]:
            stuck = {
                key: reply
                for key, reply in self.first.fatal.items()
                if type(key) is int or key[0] not in later
            }
            runs = Walk(self.session, self.name, self.route, stuck).through(self.problems, later)
            for name in later:
                self._keep_better(name, runs[name], reading=FURTHER_DOWN)

    def _carry_past_loops(self) -> None:
        """The reference stands in for a function that never returns, so that it costs only its own problems."""
        looping: dict[str, ProblemPlan] = {}  # each such function, and the first problem that it sank
        victims: dict[str, set[str]] = {}
        for name in self._failing():
            functions = self.runs[name].problem.details["functions"]
            reached = looping.keys() & self.route["tests"][name]["reads"]
            if reached and reached.isdisjoint(self.answers[name]):
                victims[name] = reached
            elif self.runs[name].timeouts and not reached:
                looping |= dict.fromkeys(functions, self.runs[name].problem)
        if not victims:
            return
        replaced = {function: looping[function] for functions in victims.values() for function in functions}
        with contextlib.closing(self.session.again(files=self.plan.reference, analysis={})) as reference:
            route = routes_of(reference)[self.name]
            Walk(reference, self.name, route).advance(
                max(route["tests"][p.name]["at"] for p in replaced.values())
            )

            def ask(function: str, arguments: list[Any]) -> tuple[Reply, float]:
                max_bytes, before = int(self.plan.limits.result_mb * MEGABYTE), reference.cpu_time()
                request = kernel_request("call", function, arguments, max_bytes=max_bytes // 2)
                (reply,) = reference.call([request], self.plan.limits.cpu_seconds)
                return reply, max(reference.cpu_time() - before, 0)

            parameters = {name: problem.details["functions"][name] for name, problem in replaced.items()}
            with contextlib.closing(self.session.again(stand_ins=StandIns(parameters, ask))) as session:
                runs = Walk(session, self.name, self.route).through(self.problems)
        for name, functions in victims.items():
            runs[name].is_disclosed = False  # its text could carry the reference's answers out
            self._keep_better(name, runs[name], carried=sorted({looping[f].name for f in functions}))

    def _disclose(self) -> None:
        """What students see of a failure comes from a process that has met no hidden test."""
        unexplained = [
            name
            for name in self._failing()
            if not (self.runs[name].is_disclosed or self.extras[name])
            and any(seen.case.public or seen.reply.failure for seen in self.runs[name].failures)
        ]
        if not unexplained:
            return
        last = max(self.route["tests"][name]["at"] for name in unexplained)
        above = [problem for problem in self.problems if self.route["tests"][problem.name]["at"] <= last]
        walk = Walk(self.session, self.name, self.route, self.first.fatal, self.first.failures)
        again = walk.through(above, public_only=True)
        for name in unexplained:
            run, public = self.runs[name], again[name]
            if {o.case.name for o in run.failures if o.case.public} == {o.case.name for o in public.failures}:
                hidden = [seen for seen in run.observations if not seen.case.public]
                self.runs[name] = replace(run, observations=public.observations + hidden, is_disclosed=True)

    def _report(self, run: TestRun) -> ProblemResult:
        name, details = run.problem.name, run.problem.details
        if run.failures and not self._is_attempted(name) and not run.score():
            result = unrun(run.problem, "not_attempted", "It is not written yet.")
        else:
            for seen in run.failures:
                seen.reply.place = seen.reply.place or self.dependencies.stuck_at(seen.reply.frames)
            result = report(run, run.is_disclosed)
        failed = {seen.case.name for seen in run.failures}
        for case in result["cases"]:
            said = (
                details["messages"]
                .get(case["name"], {})
                .get("failure" if case["name"] in failed else "success")
            )
            result["notes"] += [said] if said and said not in result["notes"] else []
        if result["outcome"] == "passed" and result["score"] < result["max_score"]:
            result.update({"outcome": "wrong", "message": "Its test gave it part of the points."})
        self.dependencies.annotate(result, self.first.failures)
        result.update(cast(Any, self.extras[name]))
        result["notes"][:0] = [result["reading"]] if "reading" in result else []
        return result
