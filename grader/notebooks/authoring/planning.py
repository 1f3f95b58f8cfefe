"""Makes a plan from a draft, by running the reference notebooks and the known mistakes in the sandbox.

The plan is then made as strict as the reference allows. Private files are kept from the students' code, and the
assertions in the course's own modules get the sandbox's guards.
"""

import ast
import contextlib
import copy
import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from grader.author.checks import blame
from grader.author.course import Assignment
from grader.core.layout import engine_fingerprint
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import LoadFailures
from grader.engine.plan import Case, Plan, as_data, digest
from grader.engine.problem_run import Observation
from grader.loader.cells import read_cells
from grader.loader.noop_modules import COMPILER
from grader.notebooks.authoring.code import Scope, asserts_something
from grader.notebooks.authoring.drafting import Draft, TestKey, draft_plan, plan_steps, trial_of
from grader.notebooks.authoring.tests import Declared, load_tests
from grader.notebooks.authoring.translation import as_written
from grader.notebooks.grading.step_run import StepObservation
from grader.notebooks.grading.steps import details_of
from grader.notebooks.grading.walk import TestRun, Walk, notebooks_of, problems_in, routes_of
from grader.notebooks.guest.guards import guarded
from grader.notebooks.guest.private_files import BY_NOTEBOOK
from grader.sandbox.host.session import Budget, Session

_NO_LIMIT = 1e6  # seconds

Readers = dict[str, set[str]]
"""For each file, the pieces of test code that open it, and BY_NOTEBOOK if the notebook's code does."""


@dataclass
class DryRun:
    """How some work does in a plan's tests."""

    runs: dict[str, TestRun] = field(default_factory=dict)  # by problem
    failed_statements: LoadFailures = field(default_factory=dict)
    seconds: float = 0
    stand_ins: set[str] = field(default_factory=set)  # the packages whose stand-ins the work relied on
    readers: Readers = field(default_factory=dict)  # of each file that was watched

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
    """A plan, and how its reference and its declared mistakes do."""

    plan: Plan
    reference: DryRun
    mistakes: dict[tuple[str, str], TestRun] = field(default_factory=dict)  # by problem and mistake


def planned(assignment: Assignment) -> Planned:
    """Make the plan. A reference that fails a test stops nothing here, and `verify` names it."""
    declared = load_tests(assignment)
    draft = draft_plan(assignment, declared)
    private = sorted(draft.plan.data.keys() - assignment.datasets.keys())
    with Engine(draft.plan) as engine:
        made = Planned(draft.plan, _fit_to_reference(engine, draft, private))
        _run_mistakes(engine, made, assignment, declared)
    if private:
        _adopt_if_reference_passes(made, _with_files_lent(draft, made.reference.readers))
    # In the working folder, a file of `data` takes the place of the supplied one, which students still get.
    plan = made.plan
    supplied, lent = _guarded_copies(plan.supplied | plan.data), _guarded_copies(plan.private)
    if supplied or lent:
        _adopt_if_reference_passes(
            made, replace(plan, data=plan.data | supplied, private=plan.private | lent)
        )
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


def run_tests(
    engine: Engine, files: Files, patches: dict[str, str] | None = None, watched: Collection[str] = ()
) -> DryRun:
    """Run every test in one walk, or with `patches` the tests of the notebooks that they are for.

    It records who opens each of the `watched` files.
    """
    dry_run, budget, plan = DryRun(readers={name: set() for name in watched}), Budget(_NO_LIMIT), engine.plan
    with contextlib.closing(Session(engine.backend, engine.loader_spec, files, budget=budget)) as session:
        routes = routes_of(session)
        for notebook in notebooks_of(plan):
            is_wanted = not patches or not patches.keys().isdisjoint(notebook.answers)
            if notebook.answers and notebook.name in routes and is_wanted:
                walk = Walk(session, notebook.name, routes[notebook.name], plan.private)
                walk.ask("watch_files", list(watched))
                dry_run.runs |= walk.through(problems_in(plan, notebook), patches=patches)
                dry_run.failed_statements |= walk.failures
                for name, sources in (walk.ask("file_readers").value or {}).items():
                    dry_run.readers[name].update(sources)
    dry_run.stand_ins = session.relied_on - {COMPILER}
    dry_run.seconds = _NO_LIMIT - budget.seconds
    return dry_run


def public_part(plan: Plan) -> Plan:
    """Return the plan as students may have it."""
    public = replace(
        plan, problems=copy.deepcopy(plan.problems), reference={}, data={}, private={}, fingerprint=""
    )
    public.notebooks = [notebook | {"before_each_cell": ""} for notebook in plan.notebooks]
    for problem in public.problems:
        problem.cases = [case for case in problem.cases if case.public]
        problem.hints, problem.fingerprint = problem.hints_of(problem.cases), ""
        details = details_of(problem)
        details["messages"] = {case.name: details["messages"][case.name] for case in problem.cases}
    for trial in plan_steps(public):
        trial.step.files = {}
        trial.save_step()
    return public


def _fit_to_reference(engine: Engine, draft: Draft, private: list[str]) -> DryRun:
    """Run the reference, weaken in the draft each check of ours that fails it, and return the last run.

    Such a step stops comparing its output, runs wholly in the sandbox, or is no longer repeated by the judge.
    """
    reference = draft.plan.reference
    dry_run = run_tests(engine, reference, watched=private)
    if showing := list(filter(_shows_unexpected_value, dry_run.steps)):
        for seen in showing:
            seen.trial.step.kind = "run"
            seen.trial.save_step()
        dry_run = run_tests(engine, reference, watched=private)
    if _run_as_written(engine, draft, dry_run):
        dry_run = run_tests(engine, reference, watched=private)
    for seen in dry_run.steps:
        for at in seen.unconfirmed:  # even the reference's value cannot be copied out
            seen.trial.step.comparisons[at].outside = ""
            seen.trial.step.is_weak = True
            seen.trial.save_step()
    return dry_run


def _shows_unexpected_value(seen: StepObservation) -> bool:
    """Return whether a doctest's line that has no saved output, such as `plt.plot(x)`, shows a value."""
    step = seen.trial.step
    return step.kind == "doctest" and not step.output and seen.verdict.failure_kind == "close"


def _run_as_written(engine: Engine, draft: Draft, dry_run: DryRun) -> bool:
    """Let a test that the reference fails run wholly in the sandbox, if it passes so. Return whether any does."""
    doubtful: dict[TestKey, Case] = {}
    for name, run in dry_run.runs.items():
        for seen in run.failures:
            if seen.reply.failure in (None, "error"):  # and not a time-out, which no translation causes
                doubtful[name, seen.case.name] = seen.case
    if not doubtful:
        return False
    translated = {key: case.trials for key, case in doubtful.items()}
    for key, case in doubtful.items():
        case.trials = [trial_of(step, draft.plan) for step in as_written(draft.tests[key])]
    still_failing = run_tests(engine, draft.plan.reference).failing.intersection(doubtful)
    for key in still_failing:  # the reference is at fault, and not the translation
        doubtful[key].trials = translated[key]
    return len(still_failing) < len(doubtful)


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


def _with_files_lent(draft: Draft, readers: Readers) -> Plan:
    """Return a plan in which each private file is only where the reference needed it.

    A file that the notebook's own code reads is an input, and lies beside the work. A file that only a test reads is
    lent to that piece of the test. A file that nothing reads never enters the sandbox.
    """
    plan = copy.deepcopy(draft.plan)
    hidden = {name: sources for name, sources in readers.items() if not _is_input(name, sources, plan)}
    contents = {name: plan.data.pop(name) for name in hidden}
    for trial in plan_steps(plan):
        for source in trial.step.sources:
            if needed := _files_for(source, hidden, draft.helpers):
                trial.step.files[source] = needed
                trial.save_step()
                plan.private |= {name: contents[name] for name in needed}
    return plan


def _files_for(source: str, readers: Readers, helpers: set[str]) -> list[str]:
    """Return the files that one piece of a test may read."""
    # A helper may read a file once and keep it, and a student's run may reach another call of it first.
    uses_helper = not helpers.isdisjoint(re.findall(r"\w+", source))
    return [
        name
        for name, sources in readers.items()
        if source in sources or _names_file(source, name) or (uses_helper and sources)
    ]


def _is_input(name: str, sources: set[str], plan: Plan) -> bool:
    """Return whether the notebook reads the file. A library written in C opens one unseen, so a mention counts."""
    if sources:
        return BY_NOTEBOOK in sources
    for notebook in notebooks_of(plan):
        tests = {cell.text for cell in notebook.cells if cell.role == "tests"}
        cells = read_cells(plan.reference[notebook.name])
        if any(
            cell.kind == "code" and cell.text not in tests and _names_file(cell.text, name) for cell in cells
        ):
            return True
    return False


def _names_file(code: str, name: str) -> bool:
    return bool(re.search(rf"""["'/]{re.escape(posixpath.basename(name))}["']""", code))


def _guarded_copies(files: Files) -> Files:
    """Return a copy, with its assertions guarded, of each Python file that asserts or raises."""
    copies = {}
    for path, content in files.items():
        if not path.endswith(".py") or not re.search(rb"assert|raise", content):
            continue
        try:
            module = ast.parse(content)
        except (SyntaxError, ValueError):
            continue
        scope = Scope(set())
        for statement in module.body:
            scope.note(statement)
        copies[path] = ast.unparse(_Assertions(scope).visit(module)).encode()
    return copies


class _Assertions(ast.NodeTransformer):
    """Guards only what checks something, since students' code may use the rest of the module."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit_Assert(self, node: ast.stmt) -> ast.AST:
        """Return the statement with guards if it asserts something, or else as it is."""
        if not asserts_something(node):
            return node
        return ast.parse(guarded(node, self._scope.origin)).body[0]

    visit_Expr = visit_Assert

    def visit_If(self, node: ast.If) -> ast.AST:
        """Add guards to the condition of an `if` whose body ends in a `raise`."""
        self.generic_visit(node)
        if isinstance(node.body[-1], ast.Raise):
            node.test = ast.parse(guarded(node.test, self._scope.origin), mode="eval").body
        return node


def failure_of(seen: Observation) -> str:
    """Return why a step failed, with the start of the step."""
    step = seen.trial.shown_input.split("\n")[0][:70]
    return seen.cause if step in seen.cause else f"At `{step}`: {seen.cause}"
