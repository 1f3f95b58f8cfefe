"""Runs the statements that the answers need, each of which fails alone."""

import ast
import builtins
import contextlib
import copy
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grader.sandbox.loader import noop_modules
from grader.sandbox.loader.classes import attach, getter
from grader.sandbox.loader.forbidden import banned
from grader.sandbox.loader.importer import Importer
from grader.sandbox.loader.names import called_names
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.statements import DEFINITIONS, Statement, compiled
from grader.sandbox.loader.submission import Submission

StandInMaker = Callable[[str, Any], Any]
"""Given a problem's name and the student's version, if any, makes what is called in its place."""


@dataclass
class Execution:
    """Loads a submission into this process."""

    submission: Submission
    announce: Callable[[str], None]  # is told the key of each statement that might not return, before it runs
    skip: Collection[str]
    replaced: Collection[str]
    stand_in: StandInMaker
    only: list[str] | None = None  # the answers that are wanted
    reading: list[int] | None = None  # the statements to run, of the file that holds the first of those
    failures: dict[Statement, BaseException] = field(default_factory=dict)

    def __post_init__(self) -> None:
        answer_files = self.submission.answer_files
        self._answer_files = {
            name: answer_files[name] for name in self.only or answer_files if name in answer_files
        }
        roots: dict[Program, set[str]] = {}
        for name, program in self._answer_files.items():
            roots.setdefault(program, set()).add(name)
        self.needed = {
            program: sorted(statements, key=program.order.__getitem__)
            for program, statements in self.submission.to_run(roots).items()
            if self.reading is None or program in roots
        }
        if self.reading is not None:
            main = next(iter(roots))
            self.needed[main] = [main.statements[index] for index in self.reading]
        self._runs: dict[Program, _Run] = {}

    def answers(self) -> dict[str, Any]:
        importer = Importer(self.submission, self._fill)
        importer.install()
        noop_modules.install(self.submission.spec.packages)
        namespaces = {program: vars(importer.load(program)) for program in self._answer_files.values()}
        answers = {}
        for name, program in self._answer_files.items():
            if program.answers[name][-1] not in self.failures:
                with contextlib.suppress(KeyError):
                    answers[name] = self._runs[program].answer(name)
        for program, namespace in namespaces.items():  # work may be split between the script and the notebook
            namespace.update(
                {name: answer for name, answer in answers.items() if name not in program.answers}
            )
            for name in program.graded if program.classes else ():
                attach(namespace, name)
        return self.classes() | answers

    def classes(self) -> dict[str, Any]:
        """Those of which cases make objects, each from the file that holds the most of its methods."""
        found = {}
        for name in {name for names in self.submission.spec.takes.values() for name in names}:
            files = [file for method, file in self._answer_files.items() if method.startswith(f"{name}.")]
            for program in sorted(self._runs, key=files.count):
                if name in self._runs[program].namespace:
                    found[name] = self._runs[program].namespace[name]
        return found

    def _fill(self, program: Program, namespace: dict[str, Any]) -> None:
        if program not in self.needed:  # a module in another reading, or one imported by a computed name
            self.needed[program] = [s for s in self.submission.allowed(program) if not s.guarded]
        namespace.update({n: self.stand_in(n, None) for n in self.replaced if not program.graded[n].is_value})
        self._runs[program] = _Run(self, program, namespace)
        self._runs[program].run_all()


class _Run:
    """One file's statements, run in its namespace."""

    def __init__(self, execution: Execution, program: Program, namespace: dict[str, Any]) -> None:
        self.execution, self.program, self.namespace = execution, program, namespace
        self.position = {statement: index for index, statement in enumerate(execution.needed[program])}
        self.winners: dict[str, Statement] = {}
        self.before_misfit: dict[str, Any] = {}
        # A value is put right after each line that has a hand in it, whether or not that line works.
        self._replaced_values: dict[Statement, list[str]] = {}
        for name in (name for name in execution.replaced if program.graded[name].is_value):
            for statement in program.writers(name):
                self._replaced_values.setdefault(statement, []).append(name)

    def answer(self, name: str) -> Any:
        found = self.program.graded[name].find(name, self.namespace)
        return (
            self.before_misfit.get(name, found) if self.winners.get(name) in self.program.misfits else found
        )

    def run_all(self) -> None:
        # Cells may be out of order, so what failed for want of a name is tried again once it is there.
        failures, todo = self.execution.failures, deque(self.position)
        waiting: dict[str, list[Statement]] = {}
        waited = set()
        while todo:
            self._run(statement := todo.popleft())
            for name in self._replaced_values.get(statement, ()):
                self.namespace[name] = self.execution.stand_in(name, None)
            error = failures.get(statement)
            if isinstance(error, NameError) and error.name and (statement, error.name) not in waited:
                waited.add((statement, error.name))
                waiting.setdefault(error.name, []).append(statement)
            for name in sorted(statement.names.binds):
                todo += waiting.pop(name, []) if name in self.namespace else []
            for name in [] if todo else sorted(waiting.keys() & self.namespace.keys()):
                todo += waiting.pop(name)
        # A default may come from data that is not here. Cases pass every argument, so it is seldom used.
        for statement in [s for s in failures if s in self.position]:
            if isinstance(statement.node, ast.FunctionDef) and statement.node.name in statement.names.binds:
                node = _without_failing_defaults(statement.node, self.namespace)
                statement.code = compiled(node, statement.source)
                self._run(statement)

    def _run(self, statement: Statement) -> None:
        execution, namespace = self.execution, self.namespace
        if statement.code is None or statement.key in execution.skip:
            return
        if statement.origin and banned(statement.origin, execution.submission.spec.forbidden):
            return
        if not isinstance(statement.node, ast.FunctionDef) or statement.names.reads_now:
            execution.announce(statement.key)
        at_risk = statement.names.binds or self.program.answers.keys() | set(execution.replaced)
        before = {name: namespace[name] for name in at_risk if name in namespace}
        execution.failures.pop(statement, None)
        try:
            exec(statement.code, namespace)
        except BaseException as error:
            execution.failures[statement] = error
        for name in at_risk:
            if name not in namespace or namespace[name] is before.get(name, namespace):
                continue
            if self._displaces(statement, name, before.get(name), namespace[name]):
                del namespace[name]
                namespace.update({name: before[name]} if name in before else {})
                continue
            if (
                statement in self.program.misfits
                and name in before
                and self.winners.get(name) not in self.program.misfits
            ):
                self.before_misfit[name] = before[name]
            self.winners[name] = statement
            if name in execution.replaced and not self.program.graded[name].is_value:
                namespace[name] = execution.stand_in(name, getter(namespace[name]))
            attach(namespace, name)

    def _displaces(self, statement: Statement, name: str, old: Any, new: Any) -> bool:
        """Whether a draft or an experiment has taken the name of a function that is still called."""
        program, winner = self.program, self.winners.get(name, statement)
        if isinstance(statement.node, DEFINITIONS) and self.position[winner] > self.position[statement]:
            return True
        if name in program.answers and not program.graded[name].is_value:
            is_plain_run = self.execution.reading is not None and not statement.origin
            return (callable(old) and not callable(getter(new))) or not (
                is_plain_run or statement in program.answers[name]
            )
        if callable(new) or not callable(getattr(builtins, name, None) if old is None else old):
            return False
        return name in self._called

    @cached_property
    def _called(self) -> set[str]:
        functions = (s.node for s in self.position if isinstance(s.node, ast.FunctionDef))
        return {name for function in functions for name in called_names(function)}


def _without_failing_defaults(node: ast.FunctionDef, namespace: dict[str, Any]) -> ast.FunctionDef:
    def fails(default: ast.expr) -> bool:
        try:
            eval(ast.unparse(default), namespace)
        except Exception:
            return True
        return False

    node = copy.deepcopy(node)
    lists: list[Any] = [node.args.defaults, node.args.kw_defaults]
    for defaults in lists:
        defaults[:] = [ast.copy_location(ast.Constant(None), d) if d and fails(d) else d for d in defaults]
    return node
