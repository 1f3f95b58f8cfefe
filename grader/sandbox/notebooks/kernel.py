"""Runs a notebook's statements and the steps of its tests, one at a time, as the judge asks for them."""

import builtins
import contextlib
import io
import linecache
import math
import sys
from collections.abc import Iterable, Iterator, KeysView
from itertools import islice
from types import CodeType, ModuleType
from typing import Any, cast

import numpy as np

from grader.core import wire
from grader.core.values.base import Keep
from grader.sandbox.guest.stand_in import answer_for_student
from grader.sandbox.guest.values import TooLarge, to_data
from grader.sandbox.loader import noop_modules
from grader.sandbox.loader.execute import Execution
from grader.sandbox.loader.statements import Source
from grader.sandbox.notebooks import nose
from grader.sandbox.notebooks.submission import NotebookSubmission

_GUARDED = ("numpy.linalg", "numpy.random", "numpy.testing", "pandas.testing", "pytest")
_OFTEN_MOCKED = ("input", "print", "open")  # by an assignment's own cells
_MOST_TEXT = 200_000
_MOST_DRAWN = 10_000  # from an iterator, which may have no end


class Kernel(Execution):
    """Nothing is run as it loads. Its answers are its own methods, so each statement has its own time limit."""

    def __post_init__(self) -> None:
        self.needed = {}
        self._source: Source | None = None
        self._before: dict[str, Any] = {}
        self._capture: Any = None

    def answers(self) -> dict[str, Any]:
        noop_modules.install(self.submission.spec.packages)
        nose.install()
        sys.modules["otter"] = None  # type: ignore[assignment]  # its calls in a notebook then fail at once
        main = sys.modules["__main__"] = ModuleType("__main__")
        self._names = self._test_names = vars(main)
        modules = [np, math, builtins, *filter(None, map(sys.modules.get, _GUARDED))]
        self._libraries = [
            (vars(m), {k: v for k, v in vars(m).items() if k not in _OFTEN_MOCKED}) for m in modules
        ]
        actions = (self.open, self.statement, self.begin, self.end, self.test, self.step, self.call)
        return {action.__name__: action for action in actions}

    def open(self, notebook: str) -> None:
        submission = cast(NotebookSubmission, self.submission)
        for source in submission.sources:  # for tests that read an answer with `inspect`
            lines = [f"{line}\n" for line in source.lines]
            linecache.cache[source.filename] = 0, None, lines, source.filename
        self._statements = submission.programs[notebook].statements
        self._before_each_cell = _compiled(submission.works[notebook].notebook.before_each_cell, "exec")

    def statement(self, index: int) -> None:
        statement = self._statements[index]
        if statement.source is not self._source:
            self._source = statement.source
            exec(self._before_each_cell, self._names)
        exec(cast(CodeType, statement.code), self._names)
        for name in statement.names.binds.intersection(self.replaced):
            self._names[name] = self.stand_in(name, self._names.get(name))

    def begin(self) -> None:
        """Before a problem's tests, the libraries are put back as they were."""
        for library, original in self._libraries:
            library.update(original)
        exec(self._before_each_cell, self._names)
        self._source, self._capture, self._before = None, None, dict(self._names)

    def end(self) -> None:
        for name in self._before.keys() - self._names.keys():
            self._names[name] = self._before[name]

    def test(self, shares_names: bool) -> None:
        self._test_names = self._names if shares_names else dict(self._names)

    def step(self, form: str, sources: list[str], max_bytes: int) -> bytes:
        """What it gives is encoded here, so that the judge gets each value with its own type."""
        usual, sys.stdout = sys.stdout, self._capture or sys.stdout
        try:
            values = _values(form, sources, self._test_names)
        finally:  # a test may capture what is printed from one step to a later one
            self._capture = None if isinstance(sys.stdout, type(usual)) else sys.stdout
        return wire.encode([_sendable(value, max_bytes) for value in values])

    def call(self, name: str, arguments: list[Any]) -> Any:
        """The reference's function, standing in for a student's."""
        return answer_for_student(self._names[name], arguments, [], {})


def _values(form: str, sources: list[str], names: dict[str, Any]) -> list[Any]:
    if form == "run":
        exec(_compiled(sources[0], "exec"), names)
        return []
    if form == "raises":
        return _raised(sources[0], names)
    if form == "shows":
        return _shown(sources[0], names)
    return [_evaluated(source, names, may_fail=form == "either") for source in sources]


def _compiled(source: str, mode: str) -> CodeType:
    return compile(source, "<test>", mode, dont_inherit=True)


def _evaluated(source: str, names: dict[str, Any], may_fail: bool) -> Any:
    """A prefix asks for no more of the value than the comparison needs."""
    wanted, _, expression = source.partition(":")
    try:
        return _VIEWS[wanted](eval(_compiled(expression, "eval"), names))
    except Exception:
        if may_fail:  # as the second operand of an `or` may, where the first holds
            return wire.Opaque("an error")
        raise


def _members(value: Any) -> Any:
    """What `in` looks through: of a table, that is its labels."""
    if isinstance(value, str | bytes | range | np.ndarray) or not isinstance(value, Iterable):
        return value
    if isinstance(value, Iterator):
        return list(islice(value, _MOST_DRAWN))
    return list(value.keys() if hasattr(value, "keys") else value)


_VIEWS: dict[str, Any] = {
    "value": lambda value: set(value) if isinstance(value, KeysView) else value,
    "truth": bool,
    "members": _members,
    "none": lambda value: None if value is None else type(value).__name__,
    "types": lambda value: [f"{c.__module__.partition('.')[0]}.{c.__name__}" for c in type(value).__mro__],
}


def _raised(source: str, names: dict[str, Any]) -> list[Any]:
    try:
        exec(_compiled(source, "exec"), names)
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        return [[kind.__name__ for kind in type(error).__mro__], str(error)[:2000]]
    return [[], ""]


def _shown(source: str, names: dict[str, Any]) -> list[Any]:
    """As a doctest sees it: the value, its text, and what was printed."""
    try:
        code = _compiled(source, "eval")
    except SyntaxError:
        code = _compiled(source, "exec")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        value = eval(code, names)
    return [value, "" if value is None else repr(value)[:_MOST_TEXT], printed.getvalue()[:_MOST_TEXT]]


def _sendable(value: Any, max_bytes: int) -> Any:
    try:
        is_sent = type(value) is wire.Opaque
        return value if is_sent else to_data(value, max_bytes, compact=False, keep=Keep.TYPES)
    except TooLarge:
        return wire.Opaque("a value far larger than the answer")
