"""Imitates what Jupyter does around a notebook's code: its figures, its history, its module path and some magics.

Magics that hold Python, such as `%%time`, are unwrapped earlier, by `grader.loader.repair`. This module runs those
that a test or an answer can depend on: `%%capture`, `%run`, `%timeit`, `%env` and `%cd`.
"""

import ast
import builtins
import contextlib
import io
import itertools
import os
import re
import shlex
import statistics
import sys
import timeit
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any, TextIO

import numpy as np

from grader.loader.names import compile_statement, run_code
from grader.loader.noop_modules import Inert
from grader.loader.statements import Statement
from grader.sandbox.guest.printing import Printed

_OTHER_BACKEND = re.compile(r"\b(?:matplotlib|mpl)\.use\(|\bswitch_backend\(|%matplotlib +(?!inline)\w")

_MAGIC = re.compile(r"\s*(?P<target>\w+ *= *)?%(?P<name>%capture|run|timeit|env|set_env|cd)\b *(?P<line>.*)")
_TIMEIT_OPTIONS = re.compile(r"(?:(?:-[qoct]*[nrp] *\d+|-[qoct]+) +)*")
_VARIABLE = re.compile(r"(\w+)(?: *= *| +)(.*)")
_DEFAULT_RUNS = 7  # as in IPython


class CapturedOutput:
    """What `%%capture name` binds."""

    def __init__(self) -> None:
        self.streams = {"stdout": io.StringIO(), "stderr": io.StringIO()}
        self.outputs: list[object] = []

    @property
    def stdout(self) -> str:
        return self.streams["stdout"].getvalue()

    @property
    def stderr(self) -> str:
        return self.streams["stderr"].getvalue()

    def show(self) -> None:
        sys.stdout.write(self.stdout)
        sys.stderr.write(self.stderr)

    __call__ = show

    def __str__(self) -> str:
        return self.stdout


class Shell:
    """Keeps the state that lasts from one statement or cell to the next."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self._history = [""]
        self._redirected: dict[str, TextIO] = {}  # "stdout" or "stderr", where the code has replaced it
        self._is_capturing = False
        self._draws_inline = True
        self._has_replaced_show = False
        self._float_errors = np.geterr()
        warnings.resetwarnings()  # a test may record warnings
        warnings.showwarning = lambda *arguments, **keywords: None
        self._warning_filters = list(warnings.filters)
        self._outputs: dict[int, object] = {}
        ipython = InteractiveShell(self._capture)
        vars(builtins).update(
            In=self._history, _ih=self._history, Out=self._outputs, get_ipython=lambda: ipython
        )

    def start_cell(self, text: str) -> None:
        """Finish the cell that was running, and start one with this text."""
        if self._is_capturing:
            self._is_capturing = False
            self._redirected.clear()
        self._close_figures()
        vars(builtins)["_i"] = self._history[-1]
        self._history.append(text)
        if _OTHER_BACKEND.search(text):
            self._draws_inline = False

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Put back, around some code, the streams and settings that the runner resets for every request."""
        vars(sys).update(self._redirected)
        np.seterr(**self._float_errors)
        warnings.filters = list(self._warning_filters)
        self._replace_show()
        try:
            yield
        finally:
            streams = {"stdout": sys.stdout, "stderr": sys.stderr}
            self._redirected = {name: own for name, own in streams.items() if not isinstance(own, Printed)}
            self._float_errors = np.geterr()
            self._warning_filters = list(warnings.filters)

    def run(self, statement: Statement, code: CodeType, ends_cell: bool) -> None:
        """Run one statement of the notebook, whose compiled form is `code`."""
        node, filename = statement.node, statement.source.filename
        if statement.text.startswith("%timeit"):  # it can be slow, and nothing reads its times
            return
        if magic := magic_as_python(statement.text):
            exec(compile_statement(magic, filename), self.names)
        elif isinstance(node, ast.Expr) and ends_cell:
            self._remember(run_code(compile_cell(ast.Expression(node.value), "eval", filename), self.names))
        else:
            run_code(code, self.names)
            if isinstance(node, ast.FunctionDef):
                _evaluate_annotations(self.names.get(node.name), self.names)

    def _remember(self, value: object) -> None:
        """Keep a cell's last value in `Out`, and as the newest of `_`, `__` and `___`."""
        if value is not None:
            self._outputs[len(self._history) - 1] = value
            known = vars(builtins)
            known.update(_=value, __=known.get("_", ""), ___=known.get("__", ""))

    def _capture(self, line: str) -> None:
        """Start a `%%capture` with these options and name. It lasts to the end of the cell."""
        captured, words = CapturedOutput(), line.partition("#")[0].split()
        self._is_capturing = True
        for stream, buffer in captured.streams.items():
            if f"--no-{stream}" not in words:
                setattr(sys, stream, buffer)
        for name in filter(str.isidentifier, words):
            self.names[name] = captured

    def _close_figures(self) -> None:
        """Close matplotlib's figures, as Jupyter does after a cell, unless the notebook chose another backend."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        if helpers and self._draws_inline:
            helpers.Gcf.destroy_all()

    def _replace_show(self) -> None:
        """Make `plt.show()` close the figures, as Jupyter's inline backend does."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot and "matplotlib._pylab_helpers" in sys.modules and not self._has_replaced_show:
            vars(pyplot)["show"] = lambda *arguments, **keywords: self._close_figures()
            self._has_replaced_show = True


def compile_cell(source: str | ast.Expression, mode: str, filename: str = "<test>") -> CodeType:
    """Compile code as Jupyter does, which allows `await` outside a function. `run_code` runs it."""
    return compile(source, filename, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _evaluate_annotations(function: Any, names: dict[str, Any]) -> None:
    """Give a function the annotations that a test may read. The loader compiles them as text."""
    with contextlib.suppress(Exception):
        written = function.__annotations__
        if written and "annotations" not in names:  # `from __future__ import annotations` keeps them as text
            function.__annotations__ = {name: eval(text, names) for name, text in written.items()}


def import_from_own_folder(libraries: Collection[str]) -> None:
    """Make a module beside the notebook win over an installed one, except for Python's own and `libraries`."""
    folder = os.getcwd()
    standard = [path for path in sys.path if _is_standard_library(path)]
    installed = [path for path in sys.path if not _is_standard_library(path)]
    sys.path[:] = [*standard, folder, *installed]
    for entry in os.listdir(folder):
        name = entry.removesuffix(".py")
        is_module = entry.endswith(".py") or os.path.isfile(os.path.join(entry, "__init__.py"))
        if is_module and name not in sys.stdlib_module_names and name not in libraries:
            sys.modules.pop(name, None)


def copy_supplied_files_on_write() -> None:
    """Let the notebook overwrite a file that came with it. Such a file is a link to one that all students share."""
    folder = os.getcwd() + os.sep

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        """Replace a link to a shared file by a copy of it, just before it is opened for writing."""
        if event != "open" or not isinstance(arguments[0], str | os.PathLike):
            return
        path = os.path.abspath(arguments[0]) if arguments[2] & (os.O_WRONLY | os.O_RDWR) else ""
        if isinstance(path, str) and path.startswith(folder) and os.path.islink(path):
            content = Path(path).read_bytes()
            os.remove(path)
            Path(path).write_bytes(content)

    if any(path.is_symlink() for path in Path(folder).rglob("*")):
        sys.addaudithook(on_event)


def _is_standard_library(path: str) -> bool:
    return path.startswith(os.path.dirname(os.__file__)) and "-packages" not in path


def magic_as_python(line: str) -> ast.stmt | None:
    """Return the call that runs a line of magic, or None if the line is not one of these magics."""
    magic = _MAGIC.match(line)
    if magic is None:
        return None
    call = f"get_ipython().run_line_magic({magic['name'].lstrip('%')!r}, {magic['line'].strip()!r})"
    return ast.parse((magic["target"] or "") + call).body[0]


class InteractiveShell(Inert):
    """What `get_ipython()` returns. All but these magics does nothing."""

    def __init__(self, capture: Callable[[str], None]) -> None:
        super().__init__("")
        self._capture = capture

    def run_line_magic(self, name: str, line: str = "") -> object:
        """Run `%timeit`, `%run`, `%%capture`, `%env` or `%cd`, and ignore others. Only `%timeit -o` has a result."""
        caller = sys._getframe(1)
        if name == "timeit":
            return _time(line, {**caller.f_globals, **caller.f_locals})
        if name == "run":
            _run_script(line, caller.f_globals)
        if name == "capture":
            self._capture(line)
        if name in ("env", "set_env") and (variable := _VARIABLE.match(line)):
            os.environ[variable[1]] = variable[2]
        folder = line.removeprefix("-q ").strip(" \"'")
        if name == "cd" and os.path.isdir(folder):
            os.chdir(folder)
        return None


def _run_script(line: str, names: dict[str, Any]) -> None:
    """Run a script as the main program, and keep what it defines. With `-i`, it also sees the notebook's names."""
    words = shlex.split(line, comments=True)
    options = list(itertools.takewhile(lambda word: word.startswith("-"), words))
    script, *arguments = words[len(options) :]
    if script.endswith(".ipynb") or "-m" in options:  # these are skipped, like other magics
        return
    path = Path(script if os.path.isfile(script) else f"{script}.py").absolute()
    own_names = names if "-i" in options else {"__name__": "__main__", "__file__": str(path)}
    usual_arguments, sys.argv = sys.argv, [script, *arguments]
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), own_names)
    except SystemExit as stop:
        if stop.code and "-e" not in options:
            raise
    finally:
        sys.argv = usual_arguments
        sys.path.remove(str(path.parent))
    names.update({name: value for name, value in own_names.items() if not name.startswith("__")})


def _time(line: str, names: dict[str, Any]) -> SimpleNamespace | None:
    """Run the statement of a `%timeit`. It runs only once, unless the option `-o` asks for the times."""
    statement = _TIMEIT_OPTIONS.sub("", line, count=1)
    options = line.removesuffix(statement)
    timer = timeit.Timer(statement, globals=names)
    if "o" not in options:
        timer.timeit(1)
        return None
    counts = {letter: int(count) for letter, count in re.findall(r"([nr]) *(\d+)", options)}
    loops, runs = counts.get("n", 1), counts.get("r", _DEFAULT_RUNS)
    all_runs = timer.repeat(runs, loops)
    timings = [seconds / loops for seconds in all_runs]
    return SimpleNamespace(
        loops=loops,
        repeat=runs,
        all_runs=all_runs,
        timings=timings,
        best=min(timings),
        worst=max(timings),
        average=statistics.fmean(timings),
        stdev=statistics.pstdev(timings),
    )
