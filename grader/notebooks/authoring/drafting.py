"""Reads the notebooks and translates the tests, to make a plan that is yet to be tried on the reference."""

import ast
import copy
import importlib.util
from dataclasses import asdict, dataclass, field
from typing import cast

from grader.author.checks import blame
from grader.author.course import Assignment
from grader.core.limits import MEGABYTE
from grader.core.values.base import Keep
from grader.engine.plan import Case, Details, Plan, PlannedTrial, ProblemPlan
from grader.errors import AuthorError, UsageError
from grader.loader.cells import read_cells
from grader.loader.repair import parse_cell
from grader.notebooks.authoring.code import Scope, names_in, read_test
from grader.notebooks.authoring.notebook import (
    HANDOUT,
    PRIVATE,
    REFERENCE,
    SUPPLIED,
    files_in,
    labelled_cells,
    module_stubs,
)
from grader.notebooks.authoring.tests import Declared, Test, Tests
from grader.notebooks.authoring.translation import translate
from grader.notebooks.grading.step_run import evaluate
from grader.notebooks.grading.steps import Compared, ProblemDetails, Step, StepInput, TestMessages, steps_of
from grader.notebooks.guest.matching import Matching
from grader.notebooks.guest.submission import Notebook
from grader.sandbox.guest.values import to_data
from grader.sandbox.host.libraries import import_names
from grader.sandbox.packing import pack
from grader.sandbox.protocol import CallOptions

TestKey = tuple[str, str]  # the name of a problem, and of one of its tests


@dataclass
class Draft:
    """A plan that has not met the reference yet, and what is needed to adjust it."""

    plan: Plan
    tests: dict[TestKey, Test] = field(default_factory=dict)
    helpers: set[str] = field(default_factory=set)  # the names of the course's own checking code


def draft_plan(assignment: Assignment, declared: Declared) -> Draft:
    """Return the plan that follows from the files alone. Every private file still lies beside the work."""
    settings = assignment.settings
    if settings.forbidden:
        raise UsageError(
            f"{assignment.folder / 'assignment.yaml'}: imported notebooks have no forbidden names."
        )
    beside = files_in(assignment.folder / SUPPLIED)
    stubs = module_stubs(beside)
    plan = Plan(
        assignment=assignment.name,
        title=settings.title,
        problems=[],
        written=assignment.written,
        limits=assignment.limits,
        forbidden=[],
        packages=settings.packages,
        supplied=assignment.supplied | {path: beside[path] for path in beside if path not in stubs},
        reference={path: beside[path] for path in stubs} | files_in(assignment.folder / REFERENCE),
        data=assignment.datasets | files_in(assignment.folder / PRIVATE, lambda path: path not in stubs),
    )
    draft = Draft(plan)
    unplaced = {tests.name: tests for tests in declared.problems}
    for name in assignment.notebooks:
        notebook = _NotebookPlanner(assignment, draft, name).plan(unplaced)
        notebook.before_each_cell, notebook.stubs = declared.before_each_cell, stubs
        plan.notebooks.append(asdict(notebook))
    for tests in unplaced.values():
        with blame(assignment, tests.where):
            mark = f'"grader": {{"role": "tests", "name": "{tests.name}"}}'
            raise AuthorError(
                f"no cell in handout/ is the place of {tests.name}: give one the metadata {mark}"
            )
    return draft


def trial_of(step: Step, plan: Plan) -> PlannedTrial:
    """Return a step as a plan holds it, with its expected value for the hints."""
    max_bytes = int(plan.limits.result_mb * MEGABYTE)
    expected: object = (step.exception or step.output).rstrip() or None
    if step.constant:
        try:
            expected = to_data(
                evaluate(step.constant, step.imports), max_bytes, compact=False, keep=Keep.LABELS
            )
        except Exception:  # the reference will fail here too, and be named
            step.constant = ""
    return PlannedTrial({}, expected, [], max_bytes=max_bytes, options=cast(CallOptions, asdict(step)))


def plan_steps(plan: Plan) -> list[StepInput]:
    """Return every step of every test."""
    return [trial for problem in plan.problems for case in problem.cases for trial in steps_of(case)]


class _NotebookPlanner:
    """Reads one reference notebook from the top, and translates each problem's tests at their place."""

    def __init__(self, assignment: Assignment, draft: Draft, name: str) -> None:
        self._assignment, self._draft = assignment, draft
        given = labelled_cells(assignment.folder / HANDOUT / name)
        labels = [cell.label for cell in labelled_cells(assignment.folder / REFERENCE / name)]
        self._matching = Matching(given, read_cells(draft.plan.reference[name]), labels)
        self._notebook = Notebook(name, given, answers={}, modules=[])
        self._code = _statements_by_cell(self._matching)  # a cell is taken out once it is read
        self._notebook_reads = {name for body in self._code.values() for name in names_in(body).reads}
        files = draft.plan.supplied | draft.plan.data
        own_modules = {path: files[path] for path in files if path.endswith(".py")}
        self._notebook.is_read_as_file = any(b".ipynb" in content for content in own_modules.values())
        self._scope = Scope({path.partition("/")[0].removesuffix(".py") for path in own_modules})
        self._answers: dict[str, ast.stmt] = {}  # the names that students must define, so far
        self._statements: dict[TestKey, list[ast.stmt]] = {}
        self._reads: dict[TestKey, set[str]] = {}
        self._modules: set[str] = set()

    def plan(self, unplaced: dict[str, Tests]) -> Notebook:
        """Move the notebook's problems from `unplaced` to the plan. Return what the loader is told of it."""
        places = [
            (self._matching.place(index), unplaced.pop(cell.name))
            for index, cell in enumerate(self._notebook.cells)
            if cell.role == "tests" and cell.name in unplaced
        ]
        for _, tests in places:
            self._read(tests)
        self._notebook.mocked = _assigned_attributes([*self._code.values(), *self._statements.values()])
        for place, tests in places:
            for at in [at for at in self._code if at < place]:
                self._note_cell(at)
            self._draft.plan.problems.append(self._problem(tests))
        self._notebook.modules = self._worth_importing()
        return self._notebook

    def _read(self, tests: Tests) -> None:
        """Parse a problem's tests. All are parsed before any is translated, since they may share variables."""
        for test in tests.tests:
            key = tests.name, test.name
            with blame(self._assignment, test.where):
                self._statements[key] = [statement.node for statement in read_test(test.code)]
            self._reads[key] = names_in(self._statements[key]).reads
            self._draft.tests[key] = test
            self._notebook.is_read_as_file |= ".ipynb" in test.code

    def _note_cell(self, at: int) -> None:
        """Take in a cell of the reference: what it imports and binds, and which of its names are answers."""
        is_answer = bool(self._matching.new_lines(self._matching.cells[at].text))
        for statement in self._code.pop(at):
            is_new = is_answer and bool(self._matching.new_lines(ast.unparse(statement)))
            self._scope.note(statement, is_answer=is_new)
            if is_answer and not isinstance(statement, ast.Import | ast.ImportFrom):
                self._answers |= dict.fromkeys(sorted(names_in([statement]).binds), statement)
        self._modules.update(self._scope.imports.values())

    def _problem(self, tests: Tests) -> ProblemPlan:
        """Draft the plan of one problem from its tests."""
        read = {name for test in tests.tests for name in self._reads[tests.name, test.name]}
        names = self._notebook.answers[tests.name] = [name for name in self._answers if name in read]
        details = ProblemDetails(
            all_or_nothing=tests.all_or_nothing,
            shares_names=tests.shares_names,
            messages={
                own.name: TestMessages(failure=own.failure, success=own.success) for own in tests.tests
            },
            functions=self._parameters_of(names),
        )
        return ProblemPlan(
            name=tests.name,
            title=tests.title,
            kind="notebook",
            points=round(sum(test.points for test in tests.tests), 6),
            parameters={},
            hints={name: mistake.hint for name, mistake in tests.mistakes.items()},
            cases=[self._case(tests, test, number) for number, test in enumerate(tests.tests, 1)],
            details=cast(Details, details),
        )

    def _parameters_of(self, names: list[str]) -> dict[str, list[str]]:
        """Return the parameters of each of these answers that is a function."""
        found = {}
        for name in names:
            if isinstance(node := self._answers[name], ast.FunctionDef):
                found[name] = [parameter.arg for parameter in node.args.args]
        return found

    def _case(self, tests: Tests, test: Test, number: int) -> Case:
        """Translate one test into a case, with an input for each of its steps."""
        key = tests.name, test.name
        scope, read_elsewhere = self._scope, set[str]()
        if tests.shares_names:
            read_elsewhere = self._notebook_reads.union(
                *(self._reads[own] for own in self._reads if own != key)
            )
        else:
            scope = copy.deepcopy(scope)
        for statement in self._statements[key]:
            scope.note(statement)
            if isinstance(statement, ast.FunctionDef):
                scope.helpers.add(statement.name)
        with blame(self._assignment, test.where):
            steps = translate(test, scope, read_elsewhere)
        self._modules.update(scope.imports.values())
        if ".testing." in test.code:
            self._modules.add("numpy.testing")
        self._draft.helpers |= scope.helper_names()
        judging = {"class": pack(Compared, secret=False), "attributes": vars(Compared())}
        title = test.title or f"{'Public' if test.public else 'Hidden'} test {number}."
        trials = [trial_of(step, self._draft.plan) for step in steps]
        return Case(test.name, title, test.public, test.points, judging, trials)

    def _worth_importing(self) -> list[str]:
        """Return the submodules of the assignment's packages that its code uses."""
        installed = {"numpy", *import_names(self._draft.plan.packages)}
        parents = {module.rpartition(".")[0] for module in self._modules}
        submodules = (module for module in self._modules | parents if "." in module)
        return sorted(
            module for module in submodules if module.split(".")[0] in installed and _exists(module)
        )


def _statements_by_cell(matching: Matching) -> dict[int, list[ast.stmt]]:
    """Return the statements of each code cell that is no test, by the cell's index."""
    code = {}
    for at, cell in enumerate(matching.cells):
        if cell.kind == "code" and at not in matching.test_cells:
            code[at] = [piece for piece in parse_cell(cell.text).pieces if isinstance(piece, ast.stmt)]
    return code


def _assigned_attributes(bodies: list[list[ast.stmt]]) -> list[str]:
    """Return the names that the course's own code assigns as attributes, as `np.linalg.solve = None` does."""
    nodes = (node for body in bodies for statement in body for node in ast.walk(statement))
    return sorted(
        {node.attr for node in nodes if isinstance(node, ast.Attribute) and type(node.ctx) is not ast.Load}
    )


def _exists(module: str) -> bool:
    """Return whether a module can be found. Looking for a submodule imports its parent packages."""
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError, AttributeError):
        return False
