"""Runs the statements that the answers need, one at a time, so that each fails alone."""

import ast
import builtins
import contextlib
import copy
import importlib
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.loader import noop_modules
from grader.loader.classes import attach, expose_attribute, getter
from grader.loader.code_file import CodeFile
from grader.loader.forbidden import forbidden_part
from grader.loader.kinds import Namespace
from grader.loader.names import called_names, run_code
from grader.loader.statements import DEFINITIONS, Statement, compiled
from grader.loader.submission import Submission

StandInMaker = Callable[[str, object], object]
"""Takes a problem's name and the student's version, if any, and returns what is used in its place."""


@dataclass
class Execution:
    """Loads a submission into this process."""

    submission: Submission
    announce: Callable[[str], None]  # gets the key of each statement that might not return, before it runs
    skip: Collection[str]  # the keys of statements that did not return in an earlier process
    replaced: Collection[str]  # the problems whose answers are replaced by stand-ins
    stand_in: StandInMaker
    only: list[str] | None = None  # the answers that are wanted, if not all
    reading: list[int] | None = None  # the indexes of the statements to run, in the first such answer's file
    failures: dict[Statement, BaseException] = field(default_factory=dict)

    def __post_init__(self) -> None:
        answer_files = self.submission.answer_files
        wanted = self.only or answer_files
        self._answer_files = {name: answer_files[name] for name in wanted if name in answer_files}
        self._runs: dict[CodeFile, _FileRun] = {}
        self.needed = self._choose_statements()

    def _choose_statements(self) -> dict[CodeFile, list[Statement]]:
        """Return the statements to run in each file, in order."""
        roots: dict[CodeFile, set[str]] = {}
        for name, file in self._answer_files.items():
            roots.setdefault(file, set()).add(name)
        needed = {}
        for file, statements in self.submission.to_run(roots).items():
            if self.reading is None or file in roots:  # in another reading, a module is run whole
                needed[file] = file.in_order(statements)
        if self.reading is not None:
            file = next(iter(roots))
            needed[file] = [file.statements[index] for index in self.reading]
        return needed

    def answers(self) -> Namespace:
        """Run the student's code. Return the answers that it made, and the classes that their cases need."""
        importer = _Importer(self.submission, self._run_file)
        importer.install()
        noop_modules.install(self.submission.spec.packages)
        files = list(dict.fromkeys(self._answer_files.values()))
        for file in files:
            importer.load(file)
        answers = {}
        for name, file in self._answer_files.items():
            if file.answers[name][-1] not in self.failures:
                with contextlib.suppress(KeyError):
                    answers[name] = self._runs[file].answer(name)
        for file in files:
            self._runs[file].add_answers_of_other_files(answers)
        return self.classes() | answers

    def classes(self) -> Namespace:
        """Return the classes of which cases make objects, each from the file that holds most of its methods."""
        found = {}
        for name in {name for names in self.submission.spec.takes.values() for name in names}:
            homes = [file for problem, file in self._answer_files.items() if problem.startswith(f"{name}.")]
            for file in sorted(self._runs, key=homes.count):
                if name in self._runs[file].namespace:
                    found[name] = self._runs[file].namespace[name]
        return found

    def _run_file(self, file: CodeFile, namespace: Namespace) -> None:
        """Run one file's needed statements in its module's namespace."""
        if file not in self.needed:  # a module in another reading, or one imported by a computed name
            self.needed[file] = [s for s in self.submission.runnable(file) if not s.is_fallback]
        for name in self.replaced:
            if not file.graded[name].is_value:
                namespace[name] = self.stand_in(name, None)
        self._runs[file] = _FileRun(self, file, namespace)
        self._runs[file].run_all()


class _FileRun:
    """Runs one file's statements, and keeps later ones from spoiling the answers."""

    def __init__(self, execution: Execution, file: CodeFile, namespace: Namespace) -> None:
        self.namespace = namespace
        self._execution = execution
        self._file = file
        self._positions = {statement: index for index, statement in enumerate(execution.needed[file])}
        self._bound_by: dict[str, Statement] = {}  # the statement that gave each name its present value
        self._before_misfit: Namespace = {}  # answers whose name was then taken by another kind of function
        self._replaced_variables: dict[Statement, list[str]] = defaultdict(list)  # by each of their writers
        for name in execution.replaced:
            if file.graded[name].is_value:
                for statement in file.writers(name):
                    self._replaced_variables[statement].append(name)

    def answer(self, name: str) -> object:
        """Return the answer to a problem. Raise KeyError if the file did not make one."""
        found = self._file.graded[name].find(name, self.namespace)
        if self._is_bound_to_misfit(name):
            return self._before_misfit.get(name, found)
        return found

    def add_answers_of_other_files(self, answers: Namespace) -> None:
        """Let this file call the answers that it lacks, since work may be split between a script and a notebook."""
        for name, answer in answers.items():
            if name not in self._file.answers:
                self.namespace[name] = answer
        if self._file.classes:
            for name in self._file.graded:
                attach(self.namespace, name)

    def run_all(self) -> None:
        """Run the statements. Cells may be out of order, so one that lacks a name is run again once it is set."""
        todo = deque(self._positions)
        waiting = _WaitingStatements(self.namespace)
        while todo:
            statement = todo.popleft()
            self._run(statement)
            # A replaced variable is set after each line that writes to it, whether or not that line worked.
            for name in self._replaced_variables.get(statement, ()):
                self.namespace[name] = self._execution.stand_in(name, None)
            error = self._execution.failures.get(statement)
            if isinstance(error, NameError) and error.name:
                waiting.add(statement, error.name)
            todo += waiting.take_ready(statement.names.binds)
            if not todo:  # a name may also have been set out of sight, as by a star import
                todo += waiting.take_all_ready()
        self._retry_without_failing_defaults()

    def _retry_without_failing_defaults(self) -> None:
        """Define each failed function again, with None for any default value that cannot be worked out.

        A default may come from data that was not handed in. Cases pass every argument, so it is seldom used.
        """
        failed = [statement for statement in self._execution.failures if statement in self._positions]
        for statement in failed:
            node = statement.node
            if isinstance(node, ast.FunctionDef) and node.name in statement.names.binds:
                statement.code = compiled(_without_failing_defaults(node, self.namespace), statement.source)
                self._run(statement)

    def _run(self, statement: Statement) -> None:
        """Run one statement, record its failure if it fails, and check each name that it has bound."""
        execution, namespace = self._execution, self.namespace
        if statement.code is None or self._must_skip(statement):
            return
        if _may_not_return(statement):
            execution.announce(statement.key)
        # A statement that binds no known name, such as a star import, could bind any answer's.
        watched = statement.names.binds or {*self._file.answers, *execution.replaced}
        before = {name: namespace[name] for name in watched if name in namespace}
        execution.failures.pop(statement, None)
        try:
            run_code(statement.code, namespace)
        except BaseException as error:
            execution.failures[statement] = error
        for name in watched:
            self._check_binding(statement, name, before)

    def _must_skip(self, statement: Statement) -> bool:
        """Return whether a statement got stuck in an earlier process, or imports a forbidden name."""
        if statement.key in self._execution.skip:
            return True
        imported = statement.imported_name
        return bool(imported and forbidden_part(imported, self._execution.submission.spec.forbidden))

    def _check_binding(self, statement: Statement, name: str, before: Namespace) -> None:
        """Keep or undo the new value that a statement has given to a name. `before` has the old one, if any."""
        namespace = self.namespace
        if name not in namespace or (name in before and namespace[name] is before[name]):
            return
        if not statement.names.sets_attribute:  # a later `Stack.size = 0` is no answer
            expose_attribute(namespace, name)
        if not self._displaces_a_function(statement, name, before.get(name), namespace[name]):
            self._keep_binding(statement, name, before)
        elif name in before:
            namespace[name] = before[name]
        else:
            del namespace[name]

    def _keep_binding(self, statement: Statement, name: str, before: Namespace) -> None:
        """Record that a statement has bound a name, and put the name's stand-in in its place if it has one."""
        # Other code may call the misfit, so it keeps the name. The function that it hides is the one graded.
        if statement in self._file.misfits and name in before and not self._is_bound_to_misfit(name):
            self._before_misfit[name] = before[name]
        self._bound_by[name] = statement
        if name in self._execution.replaced and not self._file.graded[name].is_value:
            self.namespace[name] = self._execution.stand_in(name, getter(self.namespace[name]))
        attach(self.namespace, name)

    def _is_bound_to_misfit(self, name: str) -> bool:
        return self._bound_by.get(name) in self._file.misfits

    def _displaces_a_function(self, statement: Statement, name: str, old: object, new: object) -> bool:
        """Return whether a draft or an experiment has just taken the name of a function that is still wanted."""
        # A definition that had to wait for a name must not replace one that is further down the file.
        previous = self._bound_by.get(name, statement)
        if isinstance(statement.node, DEFINITIONS) and self._positions[previous] > self._positions[statement]:
            return True
        if name in self._file.answers and not self._file.graded[name].is_value:
            return self._displaces_answer(statement, name, old, new)
        # As in `len = 3`, where an answer goes on to call `len`.
        if old is None:
            old = getattr(builtins, name, None)
        return callable(old) and not callable(new) and name in self._called_names

    def _displaces_answer(self, statement: Statement, name: str, old: object, new: object) -> bool:
        """Return whether a graded function's name has just been given to something that is not an attempt at it."""
        if callable(old) and not callable(getter(new)):  # entropy = entropy(p)
            return True
        if statement in self._file.answers[name]:
            return False
        # Another reading runs the file as it is written, except that an import still never replaces an answer.
        return self._execution.reading is None or bool(statement.imported_name)

    @cached_property
    def _called_names(self) -> set[str]:
        """Return the names that the needed functions call."""
        functions = (s.node for s in self._positions if isinstance(s.node, ast.FunctionDef))
        return {name for function in functions for name in called_names(function)}


class _WaitingStatements:
    """Holds the statements that failed for want of a name, until the namespace has that name."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._by_name: dict[str, list[Statement]] = {}
        self._seen: set[tuple[Statement, str]] = set()

    def add(self, statement: Statement, name: str) -> None:
        """Make a statement wait for a name. It does so only once, or the run might never end."""
        if (statement, name) not in self._seen:
            self._seen.add((statement, name))
            self._by_name.setdefault(name, []).append(statement)

    def take_ready(self, names: Collection[str]) -> list[Statement]:
        """Remove and return the statements that wait for one of these names, if it is now set."""
        ready = []
        for name in sorted(names):
            if name in self._namespace:
                ready += self._by_name.pop(name, [])
        return ready

    def take_all_ready(self) -> list[Statement]:
        return self.take_ready(self._by_name)


def _may_not_return(statement: Statement) -> bool:
    """Return whether running a statement could take any time. A plain `def` cannot."""
    return not isinstance(statement.node, ast.FunctionDef) or bool(statement.names.reads_now)


def _without_failing_defaults(function: ast.FunctionDef, namespace: Namespace) -> ast.FunctionDef:
    """Return a copy of a function in which each default value that raises an exception is None."""

    def or_none(default: ast.expr) -> ast.expr:
        try:
            eval(ast.unparse(default), namespace)
        except Exception:
            return ast.copy_location(ast.Constant(None), default)
        return default

    function = copy.deepcopy(function)
    arguments = function.args
    arguments.defaults = [or_none(default) for default in arguments.defaults]
    for index, default in enumerate(arguments.kw_defaults):
        if default is not None:
            arguments.kw_defaults[index] = or_none(default)
    return function


class _Importer:
    """Makes `import` find the student's own modules. It is both a finder and a loader, in importlib's terms."""

    def __init__(self, submission: Submission, run_file: Callable[[CodeFile, Namespace], None]) -> None:
        self._submission = submission
        self._run_file = run_file
        self._modules: dict[CodeFile, ModuleType] = {}
        self._usual_import = builtins.__import__

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        # Python asks no finder about a module that is already loaded, as a standard one may be.
        if self._submission.shadowed_modules:
            builtins.__import__ = self._import_with_shadows  # type: ignore[assignment]

    def load(self, file: CodeFile, module: ModuleType | None = None) -> ModuleType:
        """Return a file's module. The first call runs the file, in `module` or else in a new one."""
        if file not in self._modules:
            if module is None:
                module = ModuleType(f"submission_{len(self._modules)}")
                sys.modules[module.__name__] = module  # dataclasses look their module up
            self._modules[file] = module
            module.__file__ = self._submission.own_path(file.path)
            self._run_file(file, vars(module))
        return self._modules[file]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        file = self._submission.module(name)
        if name in self._submission.shadowed_modules:
            return None
        if file is None and not self._submission.is_folder(name):
            return None
        return ModuleSpec(name, self, loader_state=file, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._modules.get(spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and module.__spec__.loader_state:
            self.load(module.__spec__.loader_state, module)

    def _import_with_shadows(
        self, name: str, namespace: Any = None, *others: Any, **keywords: Any
    ) -> ModuleType:
        """Import a module, giving the student's code their own statistics.py, and libraries the standard one."""
        file = None
        if name in self._submission.shadowed_modules:
            file = self._submission.module(name)
        if file is None or not self._belongs_to_another_file(namespace, file):
            return self._usual_import(name, namespace, *others, **keywords)
        # Their kernel may have had the standard module loaded, so its names stay available too.
        standard = vars(importlib.import_module(name))
        module = ModuleType(name)
        vars(module).update({key: value for key, value in standard.items() if not key.startswith("_")})
        return self.load(file, module)

    def _belongs_to_another_file(self, namespace: object, file: CodeFile) -> bool:
        """Return whether a namespace is that of one of the student's files other than `file`."""
        others = (module for other, module in self._modules.items() if other is not file)
        return any(vars(module) is namespace for module in others)
