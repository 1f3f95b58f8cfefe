"""Runs the statements that the answers need, one at a time, so that each fails alone."""

import ast
import builtins
import contextlib
import copy
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from grader.loader import noop_modules
from grader.loader.classes import attach, classes_key, expose_attribute, getter
from grader.loader.code_file import CodeFile
from grader.loader.forbidden import forbidden_part
from grader.loader.importer import Importer
from grader.loader.kinds import Kind, Namespace
from grader.loader.names import called_names, compile_statement, run_code
from grader.loader.needs import first_run
from grader.loader.statements import DEFINITIONS, Statement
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
        wanted = [name for name in self.only or answer_files if name not in self.submission.program_code]
        self._answer_files = {name: answer_files[name] for name in wanted if name in answer_files}
        self._runs: dict[CodeFile, _FileRun] = {}
        self.needed = first_run(self.submission, self._answer_files)  # the statements to run in each file
        if self.reading is not None:
            files = list(self._answer_files.values())
            self.needed = {file: self.needed[file] for file in files}  # any other module is run whole
            self.needed[files[0]] = [files[0].statements[index] for index in self.reading]

    def answers(self) -> Namespace:
        """Run the student's code. Return the answers that it made, and the classes that their cases need."""
        importer = Importer(self.submission, self._run_file)
        importer.install()
        noop_modules.install(self.submission.spec.packages)
        names = list(self._answer_files)
        if self.submission.spec.project:  # Files that import each other may load only in the problems' order.
            names.sort(key=list(self.submission.spec.graded).index)
        files = list(dict.fromkeys(self._answer_files[name] for name in names))
        for file in files:
            importer.load_for_answers(file)
        for name in self._answer_files:
            for file in self.submission.class_files(name).values():
                importer.load_for_answers(file)
        if self.submission.spec.project:
            for run in list(self._runs.values()):
                run.retry_imports()
        answers = {}
        for name, file in self._answer_files.items():
            local = self.submission.spec.local_name(name)
            if file.answers[local][-1] not in self.failures:
                with contextlib.suppress(KeyError):
                    answers[name] = self._runs[file].answer(local)
        for file in files:
            self._runs[file].add_answers_of_other_files(answers)
        return self.classes() | self._classes_by_problem() | answers | self._result_files()

    def _result_files(self) -> Namespace:
        """Return the content of each file of trained results that was handed in, by its problem."""
        submission = self.submission
        paths = {name: submission.result_path(name) for name in submission.spec.result_files}
        return {name: submission.files[path] for name, path in paths.items() if path}

    def _classes_by_problem(self) -> Namespace:
        """Return what tells apart a project's classes of one name: those of each problem, and names such as `q1.Net`."""
        found: Namespace = {}
        for problem, (_, local) in self.submission.spec.homes.items():
            classes = found[classes_key(problem)] = self.classes(problem)
            owner, _, method = local.partition(".")
            if method and owner in classes:
                found[problem.removesuffix(f".{method}")] = classes[owner]
        return found

    def classes(self, problem: str = "") -> Namespace:
        """Return the classes of which cases make objects, each from the file that holds most of its methods.

        A project says which file has each class of `problem`.
        """
        found = {}
        for name in {name for names in self.submission.spec.takes.values() for name in names}:
            homes = [file for other, file in self._answer_files.items() if other.startswith(f"{name}.")]
            for file in sorted(self._runs, key=homes.count):
                if name in self._runs[file].namespace:
                    found[name] = self._runs[file].namespace[name]
        for name, file in self.submission.class_files(problem).items():
            if file in self._runs and name in self._runs[file].namespace:
                found[name] = self._runs[file].namespace[name]
        return found

    def _run_file(self, file: CodeFile, namespace: Namespace) -> None:
        """Run one file's needed statements in its module's namespace."""
        if file not in self.needed:  # a module in another reading, or one imported by a computed name
            self.needed[file] = [
                s for s in file.statements if file.would_run(s) and not (s.is_fallback or s.forbidden_use)
            ]
        namespace.update(_placeholders(self._deleted_from(file)))
        for name, problem in file.problems.items():
            if problem in self.replaced and not file.graded[name].is_value:
                namespace[name] = self.stand_in(problem, None)
                attach(namespace, name)
        self._runs[file] = _FileRun(self, file, namespace)
        self._runs[file].run_all()

    def _deleted_from(self, file: CodeFile) -> dict[str, Kind]:
        """Return the functions, classes and methods that belong in this file, and that no file has."""
        submission, deleted = self.submission, {}
        for name, problem in file.problems.items():
            kind, outermost = file.graded[name], name.partition(".")[0]
            if kind.is_value or kind.is_program or problem in submission.answer_files:
                continue
            is_defined = outermost in file.assignments or hasattr(builtins, outermost)
            if not is_defined and submission.home_of(problem) is file:
                deleted[name] = kind
        return deleted


class _FileRun:
    """Runs one file's statements, and keeps later ones from spoiling the answers."""

    def __init__(self, execution: Execution, file: CodeFile, namespace: Namespace) -> None:
        self.namespace = namespace
        self._execution = execution
        self._file = file
        self._positions = {statement: index for index, statement in enumerate(execution.needed[file])}
        self._bound_by: dict[str, Statement] = {}  # the statement that gave each name its present value
        self._waiting: dict[str, list[Statement]] = {}  # failed statements, by the name that they lack
        self._before_misfit: Namespace = {}  # answers whose name was then taken by another kind of function
        self._replaced_variables: dict[Statement, list[str]] = defaultdict(list)  # by each of their writers
        self._replaced = {name for name, problem in file.problems.items() if problem in execution.replaced}
        for name in self._replaced:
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
        for name, problem in self._file.problems.items():
            if problem in answers and name not in self._file.answers:
                self.namespace[name] = answers[problem]
        if self._file.classes:
            for name in self._file.graded:
                attach(self.namespace, name)

    def run_all(self) -> None:
        """Run the file's needed statements."""
        self._run_in_turn(deque(self._positions))

    def retry_imports(self) -> None:
        """Run each failed import again. Of files that import each other, one is half made while the other runs."""
        failures = self._execution.failures
        failed = [s for s in self._positions if s.imported_name and type(failures.get(s)) is ImportError]
        if failed:
            self._run_in_turn(deque(failed))

    def _run_in_turn(self, todo: deque[Statement]) -> None:
        """Run these statements. Cells may be out of order, so one that lacks a name is run again once it is set."""
        has_waited = set()  # a statement waits only once for a name, or the run might never end
        while todo:
            statement = todo.popleft()
            self._run(statement)
            # A replaced variable is set after each line that writes to it, whether or not that line worked.
            for name in self._replaced_variables.get(statement, ()):
                self.namespace[name] = self._execution.stand_in(self._file.problems[name], None)
            error = self._execution.failures.get(statement)
            if isinstance(error, NameError) and error.name and (statement, error.name) not in has_waited:
                has_waited.add((statement, error.name))
                self._waiting.setdefault(error.name, []).append(statement)
            todo += self._take_waiting(statement.names.binds)
            if not todo:  # a name may also have been set out of sight, as by a star import
                todo += self._take_waiting(self._waiting)
        self._retry_without_failing_defaults()

    def _take_waiting(self, names: Collection[str]) -> list[Statement]:
        """Remove and return the statements that wait for one of these names, if it is now set."""
        ready = []
        for name in sorted(names):
            if name in self.namespace:
                ready += self._waiting.pop(name, [])
        return ready

    def _retry_without_failing_defaults(self) -> None:
        """Define each failed function again, with None for any default value that cannot be worked out.

        A default may come from data that was not handed in. Cases pass every argument, so it is seldom used.
        """
        failed = [statement for statement in self._execution.failures if statement in self._positions]
        for statement in failed:
            node = statement.node
            if isinstance(node, ast.FunctionDef) and node.name in statement.names.binds:
                node = _without_failing_defaults(node, self.namespace)
                statement.code = compile_statement(node, statement.source.filename)
                self._run(statement)

    def _run(self, statement: Statement) -> None:
        """Run one statement, record its failure if it fails, and check each name that it has bound."""
        execution, namespace = self._execution, self.namespace
        if statement.code is None or self._must_skip(statement):
            return
        is_plain_def = isinstance(statement.node, ast.FunctionDef) and not statement.names.reads_now
        if not is_plain_def:  # anything else may never return
            execution.announce(statement.key)
        # A statement that binds no known name, such as a star import, could bind any answer's.
        watched = statement.names.binds or {*self._file.answers, *self._replaced}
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
        if name in self._replaced and not self._file.graded[name].is_value:
            self.namespace[name] = self._execution.stand_in(
                self._file.problems[name], getter(self.namespace[name])
            )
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


def _placeholders(deleted: dict[str, Kind]) -> Namespace:
    """Return what takes the place of deleted answers, so that they cost no more than blank ones.

    Code may then name one, as in a table of functions or as a base class. A call raises the usual NameError.
    """

    def undefined(name: str) -> Callable[..., None]:
        def call(*arguments: object, **keywords: object) -> None:
            raise NameError(f"name {name!r} is not defined", name=name)

        return call

    def accept_anything(*arguments: object, **keywords: object) -> None:
        pass

    found: Namespace = {}
    for name, kind in deleted.items():
        owner, _, method = name.partition(".")
        if kind.is_method:
            found.setdefault(owner, type(owner, (), {"__init__": accept_anything}))
            setattr(found[owner], method, undefined(owner))
        elif kind.makes_objects:
            found[name] = type(name, (), {"__init__": undefined(name)})
        else:
            found[name] = undefined(name)
    return found


def _without_failing_defaults(function: ast.FunctionDef, namespace: Namespace) -> ast.FunctionDef:
    """Return a copy of a function in which each default value that raises an exception is None."""

    def or_none(default: ast.expr) -> ast.expr:
        """Evaluate a default value. Return its node if that works, and a node for None if it raises."""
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
