"""Runs a notebook's statements and the code of its tests, one request at a time, as the judge asks for them."""

import builtins
import contextlib
import io
import math
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any, TypedDict, cast

import numpy as np

from grader.core.result import Files
from grader.loader import noop_modules
from grader.loader.execute import Execution
from grader.loader.names import run_code
from grader.loader.reader import Reader
from grader.loader.statements import Source
from grader.notebooks.guest import guards, jupyter, nose
from grader.notebooks.guest.analysis import analyse_notebooks
from grader.notebooks.guest.plain import copy_for_judge
from grader.notebooks.guest.private_files import PrivateFiles
from grader.notebooks.guest.submission import NotebookSubmission
from grader.sandbox.guest.stand_in import answer_for_student

_RESTORED_MODULES = ("numpy.linalg", "numpy.random", "numpy.testing", "pandas.testing", "pytest")
_OFTEN_MOCKED = {"input", "print", "open", "_", "__", "___", "_i"}
_MAX_TEXT = 200_000
Names = dict[str, Any]


class Copy(TypedDict):
    """A value as the judge gets it."""

    data: bytes | None  # in the wire format; None if no exact copy can be made
    type: str


class Truth(TypedDict):
    """What a condition gave."""

    holds: bool
    is_bool: bool


class Displayed(TypedDict):
    """What one example of a doctest gave."""

    output: str  # all that doctest would compare: what was printed, and the text of the value
    text: str  # of the value alone
    value: Copy
    exception: str  # the last line of the traceback, if one was expected and raised


class Kernel(Execution):
    """Runs nothing as it loads. Its answers are its own methods, so each statement has its own time limit."""

    def __post_init__(self) -> None:
        self.needed = {}
        self._cell: Source | None = None  # that is running
        self._failed_cells: set[int] = set()
        self._before_tests: Names = {}
        self._stopped: dict[str, tuple[Names, Names | None]] = {}
        self._operands: Names = {}
        self._fails_on_stderr = False

    def answers(self) -> dict[str, Any]:
        """Set up the notebook's namespace and stand-ins, and return the methods that the judge may call, by name."""
        packages = self.submission.spec.packages
        noop_modules.install(packages)
        nose.install()
        guards.install()
        jupyter.import_from_own_folder(["numpy", *packages])
        jupyter.copy_supplied_files_on_write()
        sys.modules["otter"] = None  # type: ignore[assignment]  # its calls in a notebook then fail at once
        main = sys.modules["__main__"] = ModuleType("__main__")
        self._names = self._test_names = vars(main)
        self._shell = jupyter.Shell(self._names)
        self._private = PrivateFiles(list(self.submission.own_files()))
        for_notebook = [
            self.open,
            self.statement,
            self.call,
            self._private.watch_files,
            self._private.file_readers,
        ]
        for_problem = [self.begin_problem, self.begin_test, self.stop_test, self.resume_test]
        for_step = [self.run, self.operand, self.compare, self.display]
        return {action.__name__: action for action in for_notebook + for_problem + for_step}

    def open(self, notebook: str, forgives_errors: bool) -> None:
        """Choose the notebook. Without `forgives_errors`, an error ends its cell, as it does in Jupyter."""
        submission = cast(NotebookSubmission, self.submission)
        given = submission.works[notebook].notebook
        self._statements = submission.programs[notebook].statements
        self._forgives_errors = forgives_errors
        self._failed_cells = {statement.source.index for statement in self._statements if statement.error}
        self._before_each_cell = jupyter.compile_cell(given.before_each_cell, "exec")
        self._libraries = _library_contents(_OFTEN_MOCKED.union(given.mocked))

    def statement(self, index: int) -> bool:
        """Run one statement of the notebook. Return whether it ran only because an error was forgiven."""
        statement = self._statements[index]
        cell = statement.source
        is_forgiven = cell.index in self._failed_cells
        if is_forgiven and not self._forgives_errors:
            return False
        if cell is not self._cell:
            self._start_cell(cell)
        ends_cell = all(later.source is not cell for later in self._statements[index + 1 : index + 2])
        try:
            with self._shell.running():
                self._shell.run(statement, cast(CodeType, statement.code), ends_cell)
        except BaseException:
            if not statement.imported_name:  # an import may fail only here, or belong to a `try`
                self._failed_cells.add(cell.index)
            raise
        for name in statement.names.binds.intersection(self.replaced):
            self._names[name] = self.stand_in(name, self._names.get(name))
        return is_forgiven

    def call(self, name: str, arguments: list[object]) -> object:
        """Call the reference's function, which stands in for a student's."""
        return answer_for_student(self._names[name], arguments, [""] * len(arguments), {})

    def begin_problem(self) -> None:
        """Start the cell of a problem's tests, with the libraries as they were before the student's code ran."""
        for library, original in self._libraries:
            library.update(original)
        self._start_cell(None)
        self._before_tests = dict(self._names)

    def begin_test(self, shares_names: bool, fails_on_stderr: bool) -> None:
        """Start a test, in the notebook's own names or in a copy of them."""
        self._test_names = self._names if shares_names else dict(self._names)
        self._fails_on_stderr = fails_on_stderr

    def stop_test(self, key: str) -> None:
        """Remember the names at a failed test, and bring back any that the test had deleted."""
        own_names = None if self._test_names is self._names else self._test_names
        self._stopped[key] = dict(self._names), own_names
        for name in self._before_tests.keys() - self._names.keys():
            self._names[name] = self._before_tests[name]

    def resume_test(self, key: str) -> None:
        """Go back to the names that `stop_test` remembered."""
        names, own_names = self._stopped[key]
        self._names.clear()
        self._names.update(names)
        self._test_names = self._names if own_names is None else own_names

    def run(self, source: str, files: Files) -> None:
        """Run some statements of a test, which may read these private files."""
        with self._testing(source, files):
            run_code(jupyter.compile_cell(source, "exec"), self._test_names)

    def operand(self, source: str, files: Files, name: str, max_bytes: int) -> Copy:
        """Evaluate one operand of a comparison, keep it under `name`, and return a copy of it."""
        with self._testing(source, files):
            value = self._operands[name] = run_code(jupyter.compile_cell(source, "eval"), self._test_names)
        return _copy(value, max_bytes)

    def compare(self, source: str, files: Files) -> Truth:
        """Evaluate a condition of the operands that are kept."""
        operands, self._operands = self._operands, {}
        with self._testing(source, files):
            result = run_code(jupyter.compile_cell(source, "eval"), self._test_names, operands or None)
            return Truth(holds=bool(result), is_bool=isinstance(result, bool | np.bool_))

    def display(self, source: str, files: Files, may_raise: bool, max_bytes: int) -> Displayed:
        """Run a statement as Python's prompt does, and return what it shows."""
        shown = Displayed(output="", text="", value=_copy(None, max_bytes), exception="")
        output = io.StringIO()

        def display_hook(value: object) -> None:
            """Record a value that the statement shows, as text and as a copy, and bind it to `_`."""
            if value is not None:
                text = f"{value!r}\n"
                output.write(text)
                shown["text"] = (shown["text"] + text)[:_MAX_TEXT]
                shown["value"] = _copy(value, max_bytes)
                vars(builtins)["_"] = value

        usual_hook, sys.displayhook = sys.displayhook, display_hook
        try:
            with self._testing(source, files), contextlib.ExitStack() as stack:
                if not isinstance(sys.stdout, io.StringIO):  # the test may be capturing it itself
                    stack.enter_context(contextlib.redirect_stdout(output))
                run_code(jupyter.compile_cell(f"{source}\n", "single"), self._test_names)
        except Exception as error:
            if not may_raise or isinstance(error, MemoryError):
                raise
            shown["exception"] = traceback.format_exception_only(type(error), error)[-1][:_MAX_TEXT]
        finally:
            sys.displayhook = usual_hook
        shown["output"] = output.getvalue()[:_MAX_TEXT]
        return shown

    def _start_cell(self, cell: Source | None) -> None:
        """Start a cell of the notebook, or with None the cell of a problem's tests."""
        self._cell = cell
        self._shell.start_cell("\n".join(cell.lines) if cell else "")
        exec(self._before_each_cell, self._names)

    @contextlib.contextmanager
    def _testing(self, source: str, files: Files) -> Iterator[None]:
        """Run a test's code, and fail it if a guard caught something or if it wrote a complaint to stderr."""
        guards.caught.clear()
        complaints = io.StringIO()
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._shell.running())
            stack.enter_context(self._private.lent_to(source, files))
            if self._fails_on_stderr:
                stack.enter_context(contextlib.redirect_stderr(complaints))
            yield
        if guards.caught:
            raise AssertionError(guards.caught[0])
        if complaints.getvalue():
            raise AssertionError(complaints.getvalue().strip())


def _library_contents(mocked: set[str]) -> list[tuple[Names, Names]]:
    """Return the namespace of each library that tests compare with, and what it holds now."""
    modules = [np, math, builtins, *filter(None, map(sys.modules.get, _RESTORED_MODULES))]
    contents = []
    for module in modules:
        original = {name: value for name, value in vars(module).items() if name not in mocked}
        contents.append((vars(module), original))
    return contents


def _copy(value: object, max_bytes: int) -> Copy:
    return Copy(data=copy_for_judge(value, max_bytes), type=type(value).__name__[:60])


READER = Reader(NotebookSubmission, analyse_notebooks, Kernel)
