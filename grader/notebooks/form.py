"""Grades an imported assignment: each notebook in one walk, and in more only where a failure calls for that."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from grader.core.limits import MEGABYTE
from grader.core.result import ProblemResult
from grader.engine.causes import name_cause
from grader.engine.dependencies import Dependencies
from grader.engine.forms import Form, Results
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.reporting import report, unrun
from grader.engine.tries import Merit, Try, TryLoop
from grader.loader.submission import LoaderSpec
from grader.notebooks.grading.step_run import kernel_request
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
        wanted = {problem.name for problem in problems}
        for notebook in notebooks_of(self.plan):
            found: Results = {}
            if notebook.name not in routes_of(session):
                for problem in problems_in(self.plan, notebook):
                    found[problem.name] = unrun(
                        problem, "not_attempted", f"{notebook.name} was not handed in."
                    )
            elif wanted.intersection(notebook.answers):
                # A test may depend on those above it, so all of a notebook's tests are run.
                found = _Grading(self.plan, session, dependencies, notebook).results()
            results |= {name: result for name, result in found.items() if name in wanted}


@dataclass
class _NotebookTry(Try):
    """One more walk through the whole notebook, of which only the runs of `problems` count."""

    fatal: Fatal = field(default_factory=dict)  # what is not waited for again
    forgives_errors: bool = True
    is_further_down: bool = False  # whether the problems are tested where their answers are complete
    # The functions that the reference replaces, each with the problem that timed out on it.
    replaced: dict[str, ProblemPlan] = field(default_factory=dict)
    carried: dict[str, list[str]] = field(
        default_factory=dict
    )  # the problems to blame, for each of `problems`

    def explain(self, result: ProblemResult) -> None:
        """Say in a result that this try gave how it came about."""
        if self.replaced:
            result["carried"] = self.carried[result["name"]]
        if self.is_further_down:
            result["reading"] = FURTHER_DOWN
            result["notes"].insert(0, FURTHER_DOWN)


@dataclass
class _Found:
    """One run of a problem's tests, and the try that gave it unless that was the first walk."""

    run: TestRun
    second: _NotebookTry | None = None

    @property
    def needs_disclosing(self) -> bool:
        """Whether the first walk hid a failure that the student could be shown."""
        if self.run.is_disclosed or self.second:
            return False
        return any(seen.case.public or seen.reply.failure for seen in self.run.failures)


class _Grading(TryLoop[_NotebookTry, _Found]):
    """Grades one notebook."""

    def __init__(self, plan: Plan, session: Session, dependencies: Dependencies, notebook: Notebook) -> None:
        self.plan, self.session, self.dependencies, self.notebook = plan, session, dependencies, notebook
        self.problems = problems_in(plan, notebook)
        self.route = routes_of(session)[notebook.name]
        self.places = self.route["tests"]
        self.attempted = {name for name, own in session.analysis["problems"].items() if own["attempted"]}
        self.first = Walk(session, notebook.name, self.route, plan.private)
        self.best = {name: _Found(run) for name, run in self.first.through(self.problems).items()}

    def results(self) -> Results:
        """Try the failed problems again, and return the best result of each."""
        self.keep_best(self._stopping_at_errors())
        self.keep_best(self._further_down())
        if self.plan.reference:
            self.keep_best(self._past_endless_loops())
        self._disclose()
        self._flag_unconfirmed()
        return {name: self._report(best) for name, best in self.best.items()}

    def run_try(self, second: _NotebookTry) -> list[tuple[str, _Found]]:
        names = [problem.name for problem in second.problems]
        if second.replaced:
            runs = self._walk_with_reference(second.replaced)
        else:
            walk = Walk(
                self.session,
                self.notebook.name,
                self.route,
                self.plan.private,
                second.fatal,
                second.forgives_errors,
            )
            runs = walk.through(self.problems, later=names if second.is_further_down else ())
        return [(name, _Found(runs[name], second)) for name in names]

    def merit(self, found: _Found) -> Merit:
        # Only the first walk's failures can be shown in full, so passing some more tests for no points is no gain.
        if found.run.failures:
            return Merit(found.run.score(), cases_passed=0)
        return Merit.of_run(found.run)

    def _failing(self) -> list[ProblemPlan]:
        """Return the problems that were attempted, and that no walk has passed yet."""
        return [
            best.run.problem
            for name, best in self.best.items()
            if best.run.failures and name in self.attempted
        ]

    def _stuck(self, except_tests_of: list[ProblemPlan]) -> Fatal:
        """Return what ended a process in the first walk, but for these problems' tests, which may end this time."""
        retried = {problem.name for problem in except_tests_of}
        fatal = self.first.fatal
        return {key: fatal[key] for key in fatal if isinstance(key, int) or key[0] not in retried}

    def _stopping_at_errors(self) -> Iterator[_NotebookTry]:
        """Yield a try in which an error ends its cell, as in Jupyter, so that going on after one can only help."""
        forgiven = self.first.first_forgiven
        if forgiven is None:
            return
        below = [best.run for name, best in self.best.items() if self.places[name]["at"] >= forgiven]
        if any(run.failures or run.score() < run.problem.points for run in below):
            yield _NotebookTry(self.problems, fatal=self._stuck(self.problems), forgives_errors=False)

    def _further_down(self) -> Iterator[_NotebookTry]:
        """Yield a try for the problems whose function is corrected, or whose helper is defined, below their tests."""
        places = self.places
        later = [own for own in self._failing() if places[own.name]["later"] > places[own.name]["at"]]
        if later:
            yield _NotebookTry(later, fatal=self._stuck(later), is_further_down=True)

    def _past_endless_loops(self) -> Iterator[_NotebookTry]:
        """Yield a try with the reference in place of each function that never returns, for the problems that call it."""
        looping: dict[str, ProblemPlan] = {}  # each such function, and the first problem that timed out on it
        second = _NotebookTry([])
        for problem in self._failing():
            reached = {name: looping[name] for name in self.places[problem.name]["reads"] if name in looping}
            if reached and reached.keys().isdisjoint(self.notebook.answers[problem.name]):
                second.problems.append(problem)
                second.replaced |= reached
                second.carried[problem.name] = sorted({cause.name for cause in reached.values()})
            elif self.best[problem.name].run.timeouts and not reached:
                looping |= dict.fromkeys(details_of(problem)["functions"], problem)
        if second.problems:
            yield second

    def _walk_with_reference(self, replaced: dict[str, ProblemPlan]) -> dict[str, TestRun]:
        """Run every test with the reference's version of these functions."""
        name, limits = self.notebook.name, self.plan.limits
        with contextlib.closing(self.session.again(files=self.plan.reference, analysis={})) as reference:
            route = routes_of(reference)[name]
            last = max(route["tests"][problem.name]["at"] for problem in replaced.values())
            Walk(reference, name, route).advance(last)

            def ask(function: str, arguments: list[object]) -> tuple[Reply, float]:
                """Call the reference's function, and return its reply and the CPU seconds that it took."""
                before = reference.cpu_time()
                max_bytes = int(limits.result_mb * MEGABYTE) // 2
                request = kernel_request("call", function, arguments, max_bytes=max_bytes)
                (reply,) = reference.call([request], limits.cpu_seconds)
                return reply, max(reference.cpu_time() - before, 0)

            parameters = {own: details_of(problem)["functions"][own] for own, problem in replaced.items()}
            with contextlib.closing(self.session.again(stand_ins=StandIns(parameters, ask))) as session:
                runs = Walk(session, name, self.route, self.plan.private).through(self.problems)
        for run in runs.values():
            run.is_disclosed = False  # its text could carry the reference's answers out
        return runs

    def _disclose(self) -> None:
        """Run the public tests again alone, and use that run for each failure that the first walk could not show.

        What students see of a failure must come from no hidden test.
        """
        unexplained = [own.name for own in self._failing() if self.best[own.name].needs_disclosing]
        if not unexplained:
            return
        last = max(self.places[name]["at"] for name in unexplained)
        above = [problem for problem in self.problems if self.places[problem.name]["at"] <= last]
        walk = Walk(self.session, self.notebook.name, self.route, self.plan.private, self.first.fatal)
        again = walk.through(above, public_only=True)
        self.first.failures |= walk.failures
        for name in unexplained:
            self.best[name].run = _disclosed(self.best[name].run, again[name])

    def _flag_unconfirmed(self) -> None:
        """Tell the staff of points that rest on a comparison which the judge could not repeat."""
        names = [name for name, best in self.best.items() if best.run.score() and best.run.is_unconfirmed]
        if names:
            text = (
                f"{', '.join(names)}: the answer is not plain data, or is very large, "
                "so it was compared only inside the sandbox."
            )
            self.session.analysis["flags"].append(("unconfirmed", text))

    def _report(self, best: _Found) -> ProblemResult:
        """Turn a problem's best run into its result, with the cause of a failure and how the run came about."""
        run = best.run
        result = self._judged(run)
        _add_authors_messages(result, run)
        self.dependencies.annotate(result, self.first.failures)
        if run.failures and result["outcome"] != "not_attempted":
            needed = set(self.dependencies.statements(run.problem.name))
            keys = [statement["key"] for statement in self.route["statements"] if statement["key"] in needed]
            name_cause(result, run, keys, self.first.failures, self.first.differences)
        if best.second:
            best.second.explain(result)
        return result

    def _judged(self, run: TestRun) -> ProblemResult:
        """Return a run's score and outcome. A blank answer is not attempted, and part of the credit is wrong."""
        if run.failures and not run.score() and run.problem.name not in self.attempted:
            return unrun(run.problem, "not_attempted", "It is not written yet.")
        for seen in run.failures:
            seen.reply.place = seen.reply.place or self.dependencies.stuck_at(seen.reply.frames)
        result = report(run, run.is_disclosed)
        if result["outcome"] == "passed" and result["score"] < result["max_score"]:
            result.update({"outcome": "wrong", "message": "Its test gave it part of the points."})
        return result


def _disclosed(run: TestRun, public: TestRun) -> TestRun:
    """Return the run with what its public tests gave alone, unless they then came out differently."""
    hidden = [seen for seen in run.observations if not seen.case.public]
    joined = replace(run, observations=public.observations + hidden, is_disclosed=True)
    if _failed_public_tests(joined) == _failed_public_tests(run) and joined.score() == run.score():
        return joined
    return run


def _failed_public_tests(run: TestRun) -> set[str]:
    return {seen.case.name for seen in run.failures if seen.case.public}


def _add_authors_messages(result: ProblemResult, run: TestRun) -> None:
    """Add to the notes what the author wrote for passing or failing each test."""
    messages = details_of(run.problem)["messages"]
    for case in result["cases"]:
        if own := messages.get(case["name"]):
            message = own["success"] if case["passed"] else own["failure"]
            if message and message not in result["notes"]:
                result["notes"].append(message)
