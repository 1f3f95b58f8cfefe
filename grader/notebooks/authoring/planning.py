"""Runs the reference notebooks and the known mistakes in the sandbox, to make a plan."""

import ast
import contextlib
import copy
from dataclasses import dataclass, field, replace

from grader.author.checks import blame
from grader.author.course import Assignment
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import LoadFailures
from grader.engine.plan import Case, Plan, as_data, digest, engine_fingerprint
from grader.loader.noop_modules import COMPILER
from grader.notebooks.authoring.checking_modules import guard_modules
from grader.notebooks.authoring.drafting import Draft, TestKey, draft_plan, trial_of
from grader.notebooks.authoring.private_files import find_readers, keep_from_students
from grader.notebooks.authoring.tests import Declared, load_tests
from grader.notebooks.authoring.translation import as_written
from grader.notebooks.grading.grading import notebooks_of, problems_in, routes_of
from grader.notebooks.grading.step_run import StepObservation
from grader.notebooks.grading.steps import details_of
from grader.notebooks.grading.walk import TestRun, Walk
from grader.sandbox.host.session import Budget, Session

_NO_LIMIT = 1e6  # seconds


@dataclass
class Trial:
    """How some work does in a plan's tests."""

    runs: dict[str, TestRun] = field(default_factory=dict)  # by problem
    failed_statements: LoadFailures = field(default_factory=dict)
    seconds: float = 0
    stand_ins: set[str] = field(default_factory=set)  # the packages whose stand-ins the work relied on

    @property
    def failing(self) -> set[TestKey]:
        return {(name, seen.case.name) for name, run in self.runs.items() for seen in run.failures}

    @property
    def errors(self) -> str:
        """Return the text of every exception that a statement or a test raised."""
        texts = [failure.text for failure in self.failed_statements.values()]
        return " ".join(texts + [seen.reply.text for seen in self.steps])

    @property
    def steps(self) -> list[StepObservation]:
        return [seen for run in self.runs.values() for seen in run.steps]


@dataclass
class Planned:
    plan: Plan
    reference: Trial
    mistakes: dict[tuple[str, str], TestRun] = field(default_factory=dict)  # by problem and mistake


def plan_notebooks(assignment: Assignment, public_only: bool = False) -> Plan:
    plan = planned(assignment).plan
    return public_part(plan) if public_only else plan


def planned(assignment: Assignment) -> Planned:
    """Make the plan. A reference that fails a test stops nothing here, and `verify` names it."""
    declared = load_tests(assignment)
    draft = draft_plan(assignment, declared)
    private = sorted(draft.plan.data.keys() - assignment.datasets.keys())
    with Engine(draft.plan) as engine:
        made = Planned(draft.plan, _fit_to_reference(engine, draft))
        _run_mistakes(engine, made, assignment, declared)
        readers = find_readers(engine, private) if private else {}
    if readers:
        stricter = copy.deepcopy(draft)
        keep_from_students(stricter, readers)
        _adopt_if_reference_passes(made, stricter.plan)
    if guard_modules(with_guards := copy.deepcopy(made.plan)):
        _adopt_if_reference_passes(made, with_guards)
    plan = made.plan
    plan.fingerprint = digest(as_data(plan), engine_fingerprint())  # a test may depend on any other
    for problem in plan.problems:
        problem.fingerprint = digest(plan.fingerprint, problem.name)
    return made


def _adopt_if_reference_passes(made: Planned, stricter: Plan) -> None:
    """Use a stricter version of the plan, unless the reference then fails a test that it had passed."""
    with Engine(stricter) as engine:
        if run_tests(engine, stricter.reference).failing <= made.reference.failing:
            made.plan = stricter


def run_tests(engine: Engine, files: Files, patches: dict[str, str] | None = None) -> Trial:
    """Run every test in one walk, or with `patches` the tests of the notebooks that they are for."""
    trial, budget, plan = Trial(), Budget(_NO_LIMIT), engine.plan
    with contextlib.closing(Session(engine.backend, engine.loader_spec, files, budget=budget)) as session:
        routes = routes_of(session)
        for notebook in notebooks_of(plan):
            is_wanted = not patches or not patches.keys().isdisjoint(notebook.answers)
            if notebook.answers and notebook.name in routes and is_wanted:
                walk = Walk(session, notebook.name, routes[notebook.name], plan.private)
                trial.runs |= walk.through(problems_in(plan, notebook), patches=patches)
                trial.failed_statements |= walk.failures
    trial.stand_ins = session.relied_on - {COMPILER}
    trial.seconds = _NO_LIMIT - budget.seconds
    return trial


def public_part(plan: Plan) -> Plan:
    """Return the plan as students may have it."""
    problems = []
    for problem in plan.problems:
        cases = [_without_private_files(case) for case in problem.cases if case.public]
        messages = {case.name: details_of(problem)["messages"][case.name] for case in cases}
        hints, details = problem.hints_of(cases), problem.details | {"messages": messages}
        problems.append(replace(problem, cases=cases, hints=hints, details=details, fingerprint=""))
    notebooks = [notebook | {"before_each_cell": ""} for notebook in plan.notebooks]
    return replace(
        plan, problems=problems, notebooks=notebooks, reference={}, data={}, private={}, fingerprint=""
    )


def _without_private_files(case: Case) -> Case:
    return replace(
        case, trials=[replace(trial, options=trial.options | {"files": {}}) for trial in case.trials]
    )


def _fit_to_reference(engine: Engine, draft: Draft) -> Trial:
    """Run the reference, and give up whatever the judge adds to a test where that fails the reference."""
    plan = draft.plan
    trial = run_tests(engine, plan.reference)
    if unexpected := [seen for seen in trial.steps if _shows_unexpected_value(seen)]:
        for seen in unexpected:
            seen.trial.options["kind"] = "run"
        trial = run_tests(engine, plan.reference)
    if _run_as_written(engine, draft, trial):
        trial = run_tests(engine, plan.reference)
    for seen in trial.steps:
        for at in seen.unconfirmed:  # even the reference's value cannot be copied out
            seen.trial.options["comparisons"][at]["outside"] = ""
            seen.trial.options["is_weak"] = True
    return trial


def _shows_unexpected_value(seen: StepObservation) -> bool:
    """Return whether a doctest's line that has no saved output, such as `plt.plot(x)`, shows a value."""
    step = seen.trial.step
    return step.kind == "doctest" and not step.output and seen.verdict.failure_kind == "close"


def _run_as_written(engine: Engine, draft: Draft, trial: Trial) -> bool:
    """Let a test that the reference fails run wholly in the sandbox, if it passes so. Return whether any does."""
    plan = draft.plan
    cases = {(problem.name, case.name): case for problem in plan.problems for case in problem.cases}
    doubtful = {
        (name, seen.case.name)
        for name, run in trial.runs.items()
        for seen in run.failures
        if seen.reply.failure in (None, "error")
    }
    translated = {key: cases[key].trials for key in doubtful}
    for key in doubtful:
        cases[key].trials = [trial_of(step, plan) for step in as_written(draft.tests[key])]
    still_failing = run_tests(engine, plan.reference).failing & doubtful if doubtful else set()
    for key in still_failing:  # the reference is at fault, and not the translation
        cases[key].trials = translated[key]
    return still_failing != doubtful


def _run_mistakes(engine: Engine, made: Planned, assignment: Assignment, declared: Declared) -> None:
    """Record in the plan how each declared mistake fails."""
    for tests in declared.problems:
        for name, mistake in tests.mistakes.items():
            with blame(assignment, mistake.where):
                ast.parse(mistake.code)
            run = run_tests(engine, made.plan.reference, {tests.name: mistake.code}).runs[tests.name]
            made.mistakes[tests.name, name] = run
            for seen in run.failures:
                seen.trial.mistakes[name] = seen.failure_signature
