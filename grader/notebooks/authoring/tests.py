"""Defines what an imported assignment's checks.py declares: the tests of each problem, and its known mistakes."""

import importlib
import sys
import textwrap
from dataclasses import dataclass

from grader.author.checks import blame
from grader.author.course import Assignment
from grader.author.importing import OwnModules
from grader.errors import UsageError


@dataclass
class Test:
    """One test, with the place in its source where it is written."""

    name: str
    code: str
    public: bool
    points: float = 0
    title: str = ""
    failure: str = ""
    success: str = ""
    partial: bool = False
    where: str = ""


@dataclass
class Mistake:
    hint: str
    code: str
    where: str


class Tests:
    """A problem. Its tests run at the hand-out's cell that bears its name.

    With `all_or_nothing`, one failure costs every point. With `shares_names`, what a test assigns stays in
    the notebook, for later tests and cells.
    """

    def __init__(
        self, name: str, title: str = "", all_or_nothing: bool = False, shares_names: bool = False
    ) -> None:
        self.name, self.title, self.where = name, title or name, _caller()
        self.all_or_nothing, self.shares_names = all_or_nothing, shares_names
        self.tests: list[Test] = []
        self.mistakes: dict[str, Mistake] = {}
        if any(other.name == name for other in _declared.problems):
            raise ValueError(f"{name} is declared twice")
        _declared.problems.append(self)

    def public(self, name: str, code: str, points: float = 0, **details: str | bool) -> None:
        """Add a test, of assertions or a doctest, whose values students see.

        `title` names it for them, and `failure` and `success` are messages. With `partial=True`, the value of
        its last line is the points that it earns.
        """
        self._add(Test(name, code, True, points, where=_caller(), **details))  # type: ignore[arg-type]

    def hidden(self, name: str, code: str, points: float = 0, **details: str | bool) -> None:
        """Add a test as `public` does, of which students see only the title and the kind of failure."""
        self._add(Test(name, code, False, points, where=_caller(), **details))  # type: ignore[arg-type]

    def mistake(self, name: str, hint: str, code: str) -> None:
        """Add a known wrong answer and its hint. The code is run in the reference, just above the tests."""
        if name in self.mistakes:
            raise ValueError(f"{self.name} has two mistakes named {name}")
        self.mistakes[name] = Mistake(" ".join(hint.split()), textwrap.dedent(code), _caller())

    def _add(self, test: Test) -> None:
        """Add a test, with its code dedented. Raise ValueError if its name is taken or its points are invalid."""
        if any(other.name == test.name for other in self.tests):
            raise ValueError(f"{self.name} has two tests named {test.name}")
        if not isinstance(test.points, int | float) or test.points < 0:
            raise ValueError("points is a number from 0 up")
        test.code = textwrap.dedent(test.code).strip("\n")
        self.tests.append(test)


@dataclass
class Declared:
    """What an assignment's checks declare."""

    problems: list[Tests]
    before_each_cell: str = ""


_declared = Declared([])


def load_tests(assignment: Assignment) -> Declared:
    """Run the assignment's checks, and return what they declare."""
    if not (modules := assignment.check_modules()):
        raise UsageError(f"{assignment.folder / 'checks.py'} is missing: every assignment needs it.")
    _declared.problems = []
    with OwnModules(assignment).importable(), blame(assignment):
        loaded = [importlib.import_module(name) for name in modules]
    return Declared(_declared.problems, "\n".join(getattr(m, "BEFORE_EACH_CELL", "") for m in loaded).strip())


def _caller() -> str:
    """Return the place in checks.py from which the caller of this was called."""
    frame = sys._getframe(2)
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"
