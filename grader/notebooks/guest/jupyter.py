"""Imitates what Jupyter does around a notebook's code: its figures, its history, its module path and `%%capture`.

Magics that hold Python, such as `%%time`, are unwrapped earlier, by `grader.loader.repair`. `magics` runs the others.
"""

import ast
import builtins
import contextlib
import io
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from types import CodeType
from typing import Any, TextIO

import numpy as np

from grader.loader.names import compile_statement, run_code
from grader.loader.statements import Statement
from grader.notebooks.guest import magics
from grader.sandbox.guest.printing import Printed

_OTHER_BACKEND = re.compile(r"\b(?:matplotlib|mpl)\.use\(|\bswitch_backend\(|%matplotlib +(?!inline)\w")


class CapturedOutput:
    """What `%%capture name` binds."""

    def __init__(self) -> None:
        self.streams = {"stdout": io.StringIO(), "stderr": io.StringIO()}
        self.outputs: list[Any] = []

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
        ipython = magics.InteractiveShell(self._capture)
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
        if magic := magics.as_python(statement.text):
            exec(compile_statement(magic, filename), self.names)
        elif isinstance(node, ast.Expr) and ends_cell:
            self._remember(run_code(compile_cell(ast.Expression(node.value), filename, "eval"), self.names))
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
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        if helpers and self._draws_inline:
            helpers.Gcf.destroy_all()

    def _replace_show(self) -> None:
        """Make `plt.show()` close the figures, as Jupyter's inline backend does."""
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot and "matplotlib._pylab_helpers" in sys.modules and not self._has_replaced_show:
            vars(pyplot)["show"] = lambda *arguments, **keywords: self._close_figures()
            self._has_replaced_show = True


def compile_cell(source: str | ast.Expression, filename: str, mode: str) -> CodeType:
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
