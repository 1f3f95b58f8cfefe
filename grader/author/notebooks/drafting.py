"""Reads the notebooks and translates the tests, to make a plan that is yet to be tried on the reference."""

import ast
import importlib.util
from dataclasses import replace
from typing import Any

from grader.author.checks import blame
from grader.author.course import Assignment
from grader.author.notebooks.notebook import HANDOUT, PRIVATE, REFERENCE, SUPPLIED, files_in, labelled_cells
from grader.author.notebooks.scope import Scope, names_in
from grader.author.notebooks.tests import Declared, Test, Tests
from grader.author.notebooks.translation import examples_in, translate
from grader.core.errors import AuthorError, UsageError
from grader.core.limits import MEGABYTE
from grader.core.values.base import Keep
from grader.engine.notebooks.steps import Compared, Step, evaluate
from grader.engine.plan import Case, CaseInput, Plan, ProblemPlan
from grader.sandbox.guest.values import to_data
from grader.sandbox.host.libraries import import_names
from grader.sandbox.loader.cells import read_cells
from grader.sandbox.loader.repair import parse_cell
from grader.sandbox.notebooks.matching import Matching
from grader.sandbox.packing import pack


def untried_plan(assignment: Assignment, declared: Declared) -> Plan:
    settings = assignment.settings
    plan = Plan(
        assignment=assignment.name,
        title=settings.title,
        problems=[],
        written=assignment.written,
        limits=assignment.limits,
        forbidden=[],
        packages=settings.packages,
        supplied=assignment.supplied | files_in(assignment.folder / SUPPLIED),
        reference=files_in(assignment.folder / REFERENCE),
        data=assignment.datasets | files_in(assignment.folder / PRIVATE),
    )
    if settings.forbidden:
        raise UsageError(
            f"{assignment.folder / 'assignment.yaml'}: imported notebooks have no forbidden names."
        )
    unplaced = {tests.name: tests for tests in declared.problems}
    for name in assignment.notebooks:
        reader = _NotebookPlanner(assignment, plan, name, unplaced)
        plan.problems += reader.problems
        plan.notebooks.append(reader.as_data() | {"before_each_cell": declared.before_each_cell})
    for tests in unplaced.values():
        with blame(assignment, tests.where):
            mark = f'"grader": {{"role": "tests", "name": "{tests.name}"}}'
            raise AuthorError(
                f"no cell in handout/ is the place of {tests.name}: give one the metadata {mark}"
            )
    return plan


class _NotebookPlanner:
    """Reads one reference notebook from the top, and translates each problem's tests at their place."""

    def __init__(self, assignment: Assignment, plan: Plan, name: str, unplaced: dict[str, Tests]) -> None:
        self.assignment, self.plan, self.name = assignment, plan, name
        self.given = labelled_cells(assignment.folder / HANDOUT / name)
        solved = labelled_cells(assignment.folder / REFERENCE / name)
        cells = read_cells(plan.reference[name])
        matching = Matching(self.given, cells, [cell.label for cell in solved])
        code = {
            at: [piece for piece in parse_cell(cell.text).pieces if isinstance(piece, ast.stmt)]
            for at, cell in enumerate(cells)
            if cell.kind == "code" and at not in matching.test_cells
        }
        places = [
            (matching.place(index), unplaced.pop(cell.name))
            for index, cell in enumerate(self.given)
            if cell.role == "tests" and cell.name in unplaced
        ]
        self.scope = Scope({path.partition("/")[0].removesuffix(".py") for path in plan.supplied | plan.data})
        self.reads = {id(test): self._reads(test) for _, tests in places for test in tests.tests}
        self.notebook_reads = {name for body in code.values() for name in names_in(body).reads}
        self.answered: dict[str, ast.stmt] = {}  # the names that students must define, so far
        self.answers: dict[str, list[str]] = {}
        self.problems: list[ProblemPlan] = []
        self.modules: set[str] = set()
        for place, tests in places:
            for at in [at for at in code if at < place]:
                for statement in code.pop(at):
                    self._note(statement, is_answer=bool(matching.new_lines(cells[at].text)))
            self.problems.append(self._problem(tests))

    def as_data(self) -> dict[str, Any]:
        installed = {"numpy", *import_names(self.plan.packages)}
        parents = {module.rpartition(".")[0] for module in self.modules}
        modules = sorted(
            m for m in self.modules | parents if "." in m and m.split(".")[0] in installed and _exists(m)
        )
        return {
            "name": self.name,
            "cells": list(map(vars, self.given)),
            "answers": self.answers,
            "modules": modules,
        }

    def _note(self, statement: ast.stmt, is_answer: bool) -> None:
        self.scope.note(statement)
        self.modules |= set(self.scope.imports.values())
        if is_answer and not isinstance(statement, ast.Import | ast.ImportFrom):
            self.answered |= dict.fromkeys(names_in([statement]).binds, statement)

    def _reads(self, test: Test) -> set[str]:
        with blame(self.assignment, test.where):
            return names_in(statement for statement, _ in examples_in(test.code)).reads

    def _problem(self, tests: Tests) -> ProblemPlan:
        read = {name for test in tests.tests for name in self.reads[id(test)]}
        names = self.answers[tests.name] = [name for name in self.answered if name in read]
        functions = {name: node for name in names if isinstance(node := self.answered[name], ast.FunctionDef)}
        details = {
            "all_or_nothing": tests.all_or_nothing,
            "shares_names": tests.shares_names,
            "messages": {
                test.name: {"failure": test.failure, "success": test.success} for test in tests.tests
            },
            "functions": {name: [a.arg for a in node.args.args] for name, node in functions.items()},
        }
        return ProblemPlan(
            name=tests.name,
            title=tests.title,
            kind="notebook",
            points=round(sum(test.points for test in tests.tests), 6),
            parameters={},
            hints={name: mistake.hint for name, mistake in tests.mistakes.items()},
            cases=[self._case(tests, test) for test in tests.tests],
            details=details,
        )

    def _case(self, tests: Tests, test: Test) -> Case:
        del self.reads[id(test)]
        scope, elsewhere = self.scope, self.notebook_reads.union(*self.reads.values())
        if not tests.shares_names:
            scope, elsewhere = (
                replace(scope, imports=dict(scope.imports), bound=set(scope.bound), helpers=set()),
                set(),
            )
        with blame(self.assignment, test.where):
            trials = [self._trial(step) for step in translate(test.code, scope, elsewhere, test.partial)]
        self.modules |= set(scope.imports.values()) | {
            "numpy.testing" for t in trials if ".testing." in t.options["text"]
        }
        judging = {"class": pack(Compared, secret=False), "attributes": vars(Compared())}
        title = test.title or f"{'Public' if test.public else 'Hidden'} test {tests.tests.index(test) + 1}."
        return Case(test.name, title, test.public, test.points, judging, trials)

    def _trial(self, step: Step) -> CaseInput:
        max_bytes = int(self.plan.limits.result_mb * MEGABYTE)
        expected: Any = {"shows": step.condition, "raises": step.message}.get(step.form)
        if step.constant:
            try:
                expected = to_data(
                    evaluate(step.constant, step.imports), max_bytes, compact=False, keep=Keep.LABELS
                )
            except Exception:  # the reference will fail here too, and be named
                step.constant = ""
        return CaseInput({}, expected, [], max_bytes=max_bytes, options=vars(step))


def _exists(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError, AttributeError):
        return False
