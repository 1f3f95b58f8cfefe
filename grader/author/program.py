"""Defines `Program`, the problem whose answer is a whole file that is run, with its inputs and its mistakes."""

import ast
import contextlib
import importlib.util
import inspect
import os
import pickle
import posixpath
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from grader.author.problem import (
    F,
    Problem,
    as_it_stands,
    being_checked,
    caller,
    checked_name,
)
from grader.author.short import Function, mistake_function
from grader.author.titles import first_sentence
from grader.core.result import Files
from grader.errors import AuthorError
from grader.judge.base import Judge
from grader.judge.printed import Output
from grader.judge.transcript import Transcript
from grader.loader.programs import ProgramCode
from grader.sandbox.guest.console import Exchange
from grader.sandbox.guest.run_files import StartingFiles
from grader.sandbox.guest.script import Script
from grader.sandbox.packing import pack


class AuthorsScript(Script):
    """One of the author's own programs, right or wrong, which runs outside the sandbox."""

    def __init__(self, path: str, files: Files, root: Path) -> None:
        self._files, self._root = files, root
        super().__init__(ProgramCode(path, files, self._read))

    @property
    def source(self) -> str:
        return self._read(self.path)[0]

    def with_source(self, source: str) -> "AuthorsScript":
        """Return the same program with other code in its own file."""
        return AuthorsScript(self.path, self._files | {self.path: source.encode()}, self._root)

    def _read(self, path: str) -> tuple[str, str]:
        return importlib.util.decode_source(self._files[path]), str(self._root / path)

    def __call__(
        self, stdin: str = "", args: Sequence[str] = (), files: StartingFiles | None = None
    ) -> Exchange:
        """Run the program, in a fork if it could leave something behind in this process."""
        run = partial(super().__call__, stdin, args, files)
        if self.is_ordinary or sys.platform == "win32":
            return run()
        return _in_fork(run) or run()  # One that fails is run here, so that its exception has a traceback.


def _in_fork(run: Callable[[], Exchange]) -> Exchange | None:
    """Return the result of a run in a copy of this process, or None if it raises an exception."""
    reader, writer = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns of the threads that numpy keeps.
        child = os.fork()
    if not child:
        with contextlib.suppress(BaseException), open(writer, "wb") as pipe:
            pipe.write(pickle.dumps(run()))
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    exchange: Exchange | None = pickle.loads(data) if data else None
    return exchange


class Program(Problem):
    """A file of `reference/` that students write, and that is run as `python file.py` would run it.

    A case gives it `stdin`, `args` and `files`. The problem is named after the file, unless it is given a `name`.
    """

    def __init__(self, file: str, judge: Judge | None = None, title: str = "", name: str = "") -> None:
        if not (isinstance(file, str) and file.endswith(".py")):
            raise ValueError('give the path of a file in reference/, as in Program("fuel.py")')
        if not isinstance(judge, Output | None):
            raise ValueError(
                "a program's judge is an Output, as in Output(ignore_case=True), or a subclass of it"
            )
        file = posixpath.normpath(file).removeprefix("reference/")
        name = name or re.sub(r"\W|^(?=\d)", "_", Path(file).stem)
        if not name.isidentifier():
            raise ValueError(f"{name!r} cannot be a program's name: give one such as 'fuel_gauge'")
        assignment = being_checked[0].assignment if being_checked else None
        if not (assignment and assignment.is_project and file in assignment.reference):
            raise ValueError(f"reference/{file} is missing: a program's answer goes in the folder reference/")
        self.script = AuthorsScript(file, assignment.reference, assignment.reference_root)
        docstring = ast.get_docstring(being_checked[0].trees[file])
        self._declare(name, "program", title or first_sentence(docstring) or file, judge or Output())
        self.file = file

    def wrong_sources(self) -> dict[str, str]:
        """Return the source of each mistake that has one of its own, by the name of the mistake."""
        programs = {name: self.wrong_answer(name) for name in self.mistakes}
        return {name: own.source for name, own in programs.items() if isinstance(own, AuthorsScript)}

    def wrong_answer(self, mistake: str) -> object:
        """Return the program of a student who has that mistake."""
        return self.mistakes[mistake](self.script)

    def mistake(
        self,
        wrong: Any = None,
        hint: str | None = None,
        answer: object = None,
        *,
        given: object = None,
        result: object = None,
        name: str | None = None,
        hidden_only: bool = False,
        replace: object = None,
    ) -> Any:
        """Add a wrong program that students write, in either of two forms.

            mistake(name, hint, replace=("round(", "int("))
            @mistake, above a function without parameters, which reads and prints as the wrong program does

        `replace` changes the reference's source. `given` changes its input, `result` changes the text that it
        prints, and `answer` returns that text. Those three take `stdin`, `args` and `files` by name.
        """
        where = caller()

        def decorate(main: F) -> F:
            own_name, function = checked_name(name or main.__name__), as_it_stands(main)
            make: Function = partial(_running, function)
            if inspect.signature(main).parameters:
                make = partial(_printing, own_name, [function, None, None])
            self._add_mistake(own_name, make, hint or main.__doc__ or " ", hidden_only, where)
            return main

        parts = [as_it_stands(part) for part in (answer, given, result)]
        if not isinstance(wrong, str) and replace is None and not any(parts):
            return decorate if wrong is None else decorate(wrong)
        name = checked_name(wrong or name)
        if (replace is None) != any(parts):
            raise ValueError(f"the mistake {name} needs replace= alone, or else answer=, given= or result=")
        make = partial(_printing, name, parts) if replace is None else partial(_edited, replace)
        self._add_mistake(name, make, hint or " ", hidden_only, where)
        return None


def _edited(replace: Any, reference: AuthorsScript) -> AuthorsScript:
    """Return the reference with some of its source replaced. `replace` is a pair, or a dict of several."""
    source = reference.source
    is_pair = isinstance(replace, tuple | list) and isinstance(replace[0], str)
    for old, new in dict([replace] if is_pair else replace).items():
        if old not in source:
            raise AuthorError(f"{old!r} is not in reference/{reference.path}, so it cannot be replaced")
        source = source.replace(old, new)
    ast.parse(source, "<the mistake>")
    return reference.with_source(source)


def _running(main: Function, reference: AuthorsScript) -> AuthorsScript:
    """Return a program that only calls this function."""
    code = pack(main, secret=True, name="main")
    return reference.with_source(f"{code.source}\n\n{code.name}()\n")


def _printing(name: str, parts: list[object], reference: AuthorsScript) -> Function:
    """Return a program that does what the reference does, but prints what `answer`, `given` and `result` make."""
    latest: list[Exchange] = []

    def printed(stdin: str, args: list[str], files: StartingFiles) -> str:
        latest[:] = [reference(stdin, args, files)]
        return Transcript(latest[0]).printed

    wrong_text = mistake_function(name, printed, *parts)

    def program(stdin: str, args: list[str], files: StartingFiles) -> Exchange:
        printed(stdin, args, files)
        text, exchange = wrong_text(stdin, args, files), latest[0]
        unprinted = [piece for piece in exchange["screen"] if piece[0] not in ("printed", "exit")]
        return exchange | {"screen": [("printed", str(text)), *unprinted]}

    return program


def console_inputs(given: Mapping[str, Any]) -> dict[str, object]:
    """Return a case's `stdin`, `args` and `files` in their plain forms. Raise AuthorError if one has none."""
    inputs = dict(given)
    if any(isinstance(value, list | tuple) and any(map(callable, value)) for value in given.values()):
        raise AuthorError("a function of rng makes the whole list, as in args=lambda rng: [rng.integers(9)]")
    if "stdin" in given and not isinstance(given["stdin"], str):
        if isinstance(given["stdin"], bytes) or not hasattr(given["stdin"], "__iter__"):
            raise AuthorError('stdin is text or a list of lines, as in stdin="3/4\\n"')
        inputs["stdin"] = "".join(f"{line}\n" for line in given["stdin"])
    if "args" in given:
        if isinstance(given["args"], str) or not hasattr(given["args"], "__iter__"):
            raise AuthorError('args is a list, as in args=["in.csv", "-n", "3"]')
        inputs["args"] = [str(argument) for argument in given["args"]]
    if "files" in given:
        inputs["files"] = _starting_files(given["files"])
    return inputs


def _starting_files(files: object) -> StartingFiles:
    if not (isinstance(files, Mapping) and all(isinstance(text, str | bytes) for text in files.values())):
        raise AuthorError(
            'files has the text or bytes of each file by its name, as in files={"in.csv": "1,2\\n"}'
        )
    plain: StartingFiles = {}
    for name, content in files.items():
        path = posixpath.normpath(name)
        if path.split("/")[0] in ("", "..", "datasets", "solutions", "assignments"):
            raise AuthorError(f"a case cannot make the file {name}: give it a plain name, such as in.csv")
        plain[f"{path}/" if name.endswith("/") else path] = content
    return plain
