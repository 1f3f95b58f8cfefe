"""Runs a file as `python file.py` would, afresh each time, though in this process.

A new process for each input would cost far more than the run. So what a program can change through ordinary modules is
put back after each run, and a program that uses any other module has its process replaced.
"""

import ast
import atexit
import builtins
import contextlib
import importlib
import os
import posixpath
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.loader.classes import attach, getter
from grader.loader.execute import Execution
from grader.loader.importer import Importer
from grader.loader.names import compile_statement, scan
from grader.loader.programs import ProgramCode
from grader.sandbox.guest.console import Exchange, run_in_console
from grader.sandbox.guest.run_files import StartingFiles, Traces

# These keep no state but their globals, and what a function such as `setrecursionlimit` sets.
_ORDINARY = (
    "__future__ argparse bisect calendar collections collections.abc copy csv dataclasses datetime enum fileinput "
    "fractions functools heapq io itertools json math numpy operator os os.path pathlib random re statistics string "
    "sys textwrap time typing"
)
_ORDINARY_MODULES = set(_ORDINARY.split())
_SETS_STATE = ("set_", "setrecursion", "setfirst", "seterr", "settrace", "register", "environ", "field_size")
_HIDES_CHANGES = {"__import__", "exec", "eval", "modules", "setattr", "delattr"}


StandIns = Mapping[str, Mapping[str, Callable[[object], object]]]
"""By file and then by name: what takes the student's faulty answer, and returns the reference's in its place."""


def scripts_of(execution: Execution) -> dict[str, "Script"]:
    """Return the answer to each program of a submission."""
    submission = execution.submission
    stand_ins: dict[str, dict[str, Callable[[object], object]]] = {}
    broken: list[str] = []
    for problem, (path, name) in submission.spec.homes.items():
        if problem in execution.replaced:
            stand_ins.setdefault(path, {})[name] = partial(execution.stand_in, problem)
            if file := submission.answer_files.get(problem):
                broken += [statement.text for statement in file.answers[name] if statement.error]
    return {problem: Script(code, stand_ins, broken) for problem, code in submission.program_code.items()}


class Script:
    """The answer to a program: one file, with the other files that it may import."""

    def __init__(
        self, code: ProgramCode, stand_ins: StandIns | None = None, broken: Sequence[str] = ()
    ) -> None:
        """`broken` has the text of each answer that has a stand-in and is not Python."""
        self.path, self.code = code.path, code
        self._stand_ins, self._broken = stand_ins or {}, broken

    def __call__(
        self, stdin: str = "", args: Sequence[str] = (), files: StartingFiles | None = None
    ) -> Exchange:
        """Run the program once, and return all that it did."""
        argv = [self.path, *args]
        with self._afresh(argv):
            return run_in_console(self.main, stdin, files or {}, f"$ python {shlex.join(argv)}\n")

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether all that the program could leave behind in this process can be undone."""
        mentions = self.code.mentions
        if mentions & _HIDES_CHANGES or any(name.startswith(_SETS_STATE) for name in mentions):
            return False
        return self.code.libraries <= _ORDINARY_MODULES and not self.code.may_patch_libraries()

    def main(self) -> None:
        """Run the file as `__main__`, and then do what Python does before it ends."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        threads, last_calls = set(threading.enumerate()), list[Callable[[], object]]()

        def register(function: Callable[..., object], /, *arguments: object, **keywords: object) -> object:
            last_calls.append(partial(function, *arguments, **keywords))
            return function

        vars(atexit)["register"] = register
        try:
            self._execute(self.path, module)
        finally:
            for thread in set(threading.enumerate()) - threads:
                if not thread.daemon:
                    thread.join()
            for call in reversed(last_calls):
                call()

    @contextlib.contextmanager
    def _afresh(self, argv: list[str]) -> Iterator[None]:
        """Give the program its own `sys.argv` and modules inside the block, and then undo what it has changed."""
        used = [importlib.import_module(name) for name in self.code.libraries & _ORDINARY_MODULES]
        saved = {module: dict(vars(module)) for module in (sys, builtins, atexit, *used)}
        own = {"__main__", *self.code.modules}
        displaced = {name: sys.modules.pop(name) for name in own & sys.modules.keys()}
        finders = [finder for finder in sys.meta_path if not isinstance(finder, Importer)]
        sys.argv, sys.meta_path = argv, [self, *finders]
        sys.path = [os.path.abspath(posixpath.dirname(self.path)), *sys.path]
        try:
            yield
        finally:
            for module, names in saved.items():
                vars(module).update(names)
                # A submodule that was imported meanwhile stays, since its import would not be repeated.
                for name in vars(module).keys() - names.keys():
                    if f"{module.__name__}.{name}" not in sys.modules:
                        delattr(module, name)
            for name in own:
                sys.modules.pop(name, None)
            sys.modules.update(displaced)
            Traces.are_left |= not self.is_ordinary

    def _execute(self, path: str, module: ModuleType) -> None:
        module.__file__ = os.path.abspath(path)
        namespace = vars(module)
        if path not in self._stand_ins:
            exec(self.code.compiled(path), namespace)
            return
        text, filename = self.code.read(path)
        for answer in self._broken:
            text = text.replace(answer, "\n" * answer.count("\n"))
        # The file may now lack an answer.
        namespace |= {name: make(None) for name, make in self._stand_ins[path].items() if "." not in name}
        for node in ast.parse(
            text, filename
        ).body:  # one at a time, so that an answer is replaced before it is used
            code = compile_statement(node, filename)
            exec(code, namespace)
            for name, stand_in in self._stand_ins[path].items():
                owner, _, method = name.partition(".")
                if owner in scan(code).binds and owner in namespace:
                    own = getattr(namespace[owner], method, None) if method else namespace[owner]
                    namespace[name] = stand_in(getter(own))
                    attach(namespace, name)

    # Python's import system calls these three.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.code.modules:
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if path := self.code.modules[module.__name__]:
            if not path.endswith("__init__.py"):
                module.__package__ = module.__name__.rpartition(".")[0]
            self._execute(path, module)
