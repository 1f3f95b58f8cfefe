"""Grades an imported assignment: each notebook in one walk, and in more only where a failure calls for that."""

import contextlib
from dataclasses import dataclass, field, replace
from typing import Any

from grader.core.limits import MEGABYTE
from grader.core.result import ProblemResult
from grader.engine.causes import name_difference, name_first_cause
from grader.engine.dependencies import Dependencies
from grader.engine.forms import Form, Results
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.reporting import report, unrun
from grader.loader.submission import LoaderSpec
from grader.notebooks.grading.step_run import StepObservation, kernel_request
from grader.notebooks.grading.steps import details_of
from grader.notebooks.grading.walk import Fatal, TestRun, Walk, notebooks_of, problems_in, routes_of
from grader.notebooks.guest.submission import Notebook
from grader.sandbox.host.calls import Reply
from grader.sandbox.host.session import Session, StandIns

FURTHER_DOWN = (
    "It was tested further down the notebook, where your answer is complete. Keep it above its tests."
)


class NotebookForm(Form):
    """The form in which each notebook runs from the top, and each test at its place in it."""

    reader = "grader.notebooks.guest.kernel"
    note_on_hidden_cases = "Grading may run hidden tests too."

    def loader_spec(self, modules: list[str]) -> LoaderSpec:
        # The notebook's folder has the supplied files already, so the loader needs only their names.
        spec = super().loader_spec(modules)
        return replace(spec, supplied=dict.fromkeys(spec.supplied, b""))

    def packages(self) -> list[str]:
        return self.plan.packages + [
            module for notebook in self.plan.notebooks for module in notebook["modules"]
        ]

    def work_files(self) -> list[str]:
        return [notebook["name"] for notebook in self.plan.notebooks]

    def edited_modules(self) -> list[str]:
        return sorted({name for notebook in self.plan.notebooks for name in notebook.get("stubs", {})})

    def run(
        self, session: Session, dependencies: Dependencies, problems: list[ProblemPlan], results: Results
    ) -> None:
        results |= grade_in_order(self.plan, session, dependencies, problems)


def grade_in_order(
    plan: Plan, session: Session, dependencies: Dependencies, wanted: list[ProblemPlan]
) -> dict[str, ProblemResult]:
    """Grade the wanted problems. A test may depend on those above it, so all of a notebook's tests are run."""
    results: dict[str, ProblemResult] = {}
    routes, names = routes_of(session), {problem.name for problem in wanted}
    for notebook in notebooks_of(plan):
        if notebook.name not in routes:
            for problem in problems_in(plan, notebook):
                results[problem.name] = unrun(problem, "not_attempted", f"{notebook.name} was not handed in.")
        elif names.intersection(notebook.answers):
            results |= _Grading(plan, session, dependencies, notebook).results()
    return {name: result for name, result in results.items() if name in names}


@dataclass
class _Best:
    """The best run of a problem's tests so far, and how it came about."""

    run: TestRun
    is_first: bool = True
    reading: str = ""
    carried: list[str] = field(default_factory=list)


class _Grading:
    """Grades one notebook."""

    def __init__(self, plan: Plan, session: Session, dependencies: Dependencies, notebook: Notebook) -> None:
        self.plan, self.session, self.dependencies, self.notebook = plan, session, dependencies, notebook
        self.problems = problems_in(plan, notebook)
        self.route = routes_of(session)[notebook.name]
        self.first = self._walk({})
        self.best = {name: _Best(run) for name, run in self.first.through(self.problems).items()}

    def results(self) -> dict[str, ProblemResult]:
        self._stop_cells_at_errors()
        self._further_down()
        if self.plan.reference:
            self._carry_past_loops()
        self._disclose()
        self._flag_unconfirmed()
        return {name: self._report(best) for name, best in self.best.items()}

    def _walk(self, fatal: Fatal, forgives_errors: bool = True) -> Walk:
        name, private = self.notebook.name, self.plan.private
        return Walk(self.session, name, self.route, private, fatal, forgives_errors=forgives_errors)

    def _failing(self) -> list[str]:
        return [name for name, best in self.best.items() if best.run.failures and self._is_attempted(name)]

    def _is_attempted(self, name: str) -> bool:
        return self.session.analysis["problems"][name]["attempted"]

    def _keep_better(self, other: _Best) -> None:
        name = other.run.problem.name
        new, old = other.run, self.best[name].run
        if (new.score(), not new.failures) > (old.score(), not old.failures):
            self.best[name] = replace(other, is_first=False)

    def _stop_cells_at_errors(self) -> None:
        """Run the notebook as Jupyter does, so that going on after an error can only help."""
        forgiven = self.first.first_forgiven
        if forgiven is None:
            return
        below = [best.run for name, best in self.best.items() if self.route["tests"][name]["at"] >= forgiven]
        if any(run.failures or run.score() < run.problem.points for run in below):
            # A test that never ended may do so now, with the value that the cell had before its error.
            stuck: Fatal = {key: reply for key, reply in self.first.fatal.items() if isinstance(key, int)}
            for run in self._walk(stuck, forgives_errors=False).through(self.problems).values():
                self._keep_better(_Best(run))

    def _further_down(self) -> None:
        """Test again where a function is corrected, or a helper is defined, below the tests."""
        places = self.route["tests"]
        later = [name for name in self._failing() if places[name]["later"] > places[name]["at"]]
        if not later:
            return
        fatal = self.first.fatal
        stuck = {key: fatal[key] for key in fatal if isinstance(key, int) or key[0] not in later}
        runs = self._walk(stuck).through(self.problems, later)
        for name in later:
            self._keep_better(_Best(runs[name], reading=FURTHER_DOWN))

    def _carry_past_loops(self) -> None:
        """Let the reference stand in for a function that never returns, so that it costs only its own problems."""
        looping: dict[str, ProblemPlan] = {}  # each such function, and the first problem that timed out on it
        callers: dict[str, set[str]] = {}  # for each later problem, those of the functions that it calls
        for name in self._failing():
            run = self.best[name].run
            reached = looping.keys() & self.route["tests"][name]["reads"]
            if reached and reached.isdisjoint(self.notebook.answers[name]):
                callers[name] = reached
            elif run.timeouts and not reached:
                looping |= dict.fromkeys(details_of(run.problem)["functions"], run.problem)
        if not callers:
            return
        runs = self._walk_with_reference({name: looping[name] for name in set().union(*callers.values())})
        for name, functions in callers.items():
            runs[name].is_disclosed = False  # its text could carry the reference's answers out
            self._keep_better(_Best(runs[name], carried=sorted({looping[own].name for own in functions})))

    def _walk_with_reference(self, replaced: dict[str, ProblemPlan]) -> dict[str, TestRun]:
        """Run every test with the reference's version of these functions."""
        name, limits = self.notebook.name, self.plan.limits
        with contextlib.closing(self.session.again(files=self.plan.reference, analysis={})) as reference:
            route = routes_of(reference)[name]
            last = max(route["tests"][problem.name]["at"] for problem in replaced.values())
            Walk(reference, name, route).advance(last)

            def ask(function: str, arguments: list[Any]) -> tuple[Reply, float]:
                before = reference.cpu_time()
                max_bytes = int(limits.result_mb * MEGABYTE) // 2
                request = kernel_request("call", function, arguments, max_bytes=max_bytes)
                (reply,) = reference.call([request], limits.cpu_seconds)
                return reply, max(reference.cpu_time() - before, 0)

            parameters = {own: details_of(problem)["functions"][own] for own, problem in replaced.items()}
            with contextlib.closing(self.session.again(stand_ins=StandIns(parameters, ask))) as session:
                return Walk(session, name, self.route, self.plan.private).through(self.problems)

    def _disclose(self) -> None:
        """Repeat the public tests alone: what students see of a failure must come from no hidden test."""
        unexplained = [name for name in self._failing() if _needs_disclosing(self.best[name])]
        if not unexplained:
            return
        last = max(self.route["tests"][name]["at"] for name in unexplained)
        above = [problem for problem in self.problems if self.route["tests"][problem.name]["at"] <= last]
        walk = self._walk(self.first.fatal)
        again = walk.through(above, public_only=True)
        self.first.failures |= walk.failures
        for name in unexplained:
            self.best[name].run = _disclosed(self.best[name].run, again[name])

    def _flag_unconfirmed(self) -> None:
        """Tell the staff of points that rest on a comparison which the judge could not repeat."""
        names = [
            name
            for name, best in self.best.items()
            if best.run.score() and any(_rests_on_the_sandbox(seen) for seen in best.run.steps)
        ]
        if names:
            text = (
                f"{', '.join(names)}: the answer is not plain data, or is very large, "
                "so it was compared only inside the sandbox."
            )
            self.session.analysis["flags"].append(("unconfirmed", text))

    def _report(self, best: _Best) -> ProblemResult:
        result = self._judged(best.run)
        _add_authors_messages(result, best.run)
        self.dependencies.annotate(result, self.first.failures)
        if best.run.failures and result["outcome"] != "not_attempted":
            self._name_cause(result, best.run)
        if best.carried:
            result["carried"] = best.carried
        if best.reading:
            result["reading"] = best.reading
            result["notes"].insert(0, best.reading)
        return result

    def _judged(self, run: TestRun) -> ProblemResult:
        if run.failures and not run.score() and not self._is_attempted(run.problem.name):
            return unrun(run.problem, "not_attempted", "It is not written yet.")
        for seen in run.failures:
            seen.reply.place = seen.reply.place or self.dependencies.stuck_at(seen.reply.frames)
        result = report(run, run.is_disclosed)
        if result["outcome"] == "passed" and result["score"] < result["max_score"]:
            result.update({"outcome": "wrong", "message": "Its test gave it part of the points."})
        return result

    def _name_cause(self, result: ProblemResult, run: TestRun) -> None:
        """Name the statement that failed first, or a difference of the sandbox, where that is the cause."""
        needed = set(self.dependencies.statements(run.problem.name))
        keys = [statement["key"] for statement in self.route["statements"] if statement["key"] in needed]
        failures, differences = self.first.failures, self.first.differences
        name_first_cause(result, run, [failures[key] for key in keys if key in failures])
        met = [seen.reply.difference for seen in run.failures if seen.reply.difference]
        name_difference(result, met + [differences[key] for key in keys if key in differences])


def _needs_disclosing(best: _Best) -> bool:
    if best.run.is_disclosed or not best.is_first:
        return False
    return any(seen.case.public or seen.reply.failure for seen in best.run.failures)


def _disclosed(run: TestRun, public: TestRun) -> TestRun:
    """Return the run with what its public tests gave alone, unless they then came out differently."""
    hidden = [seen for seen in run.observations if not seen.case.public]
    joined = replace(run, observations=public.observations + hidden, is_disclosed=True)
    if _failed_public_tests(joined) == _failed_public_tests(run) and joined.score() == run.score():
        return joined
    return run


def _failed_public_tests(run: TestRun) -> set[str]:
    return {seen.case.name for seen in run.failures if seen.case.public}


def _rests_on_the_sandbox(seen: StepObservation) -> bool:
    return bool(seen.unconfirmed) and not seen.verdict.failure_kind and not seen.trial.step.is_weak


def _add_authors_messages(result: ProblemResult, run: TestRun) -> None:
    messages = details_of(run.problem)["messages"]
    for case in result["cases"]:
        if own := messages.get(case["name"]):
            message = own["success"] if case["passed"] else own["failure"]
            if message and message not in result["notes"]:
                result["notes"].append(message)
