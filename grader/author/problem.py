"""The author's vocabulary: a problem, its cases and its known mistakes."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from grader.author.short import case_function, mistake_function
from grader.author.snapshots import snapshot
from grader.judge.base import Judge
from grader.judge.close import Close
from grader.loader.classes import getter
from grader.loader.kinds import KINDS
from grader.loader.names import scan

F = TypeVar("F", bound=Callable[..., Any])

declared: list["Problem"] = []
"""Filled while an assignment's checks are imported."""


@dataclass
class CaseSpec:
    name: str
    title: str
    points: float
    public: bool
    judge: Judge | None  # None for a property
    make: Callable[..., Any]  # gives the arguments, or is the property
    where: str
    time_factor: float = 1


@dataclass
class MistakeSpec:
    hint: str
    hidden_only: bool  # no public case need catch it
    where: str


def _caller() -> str:
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else ""


def _as_it_stands(value: Any) -> Any:
    return snapshot(value, _caller().rpartition(", line ")[0])


def _title(documented: Any, fallback: str) -> str:
    return " ".join(((documented and inspect.getdoc(documented)) or fallback).split("\n\n")[0].split())


def _checked_name(name: Any) -> str:
    if not (isinstance(name, str) and name.isprintable() and name.split() == [name]):
        raise ValueError(f"{name!r} cannot be a name: give one without spaces, such as 'large_scores'")
    return name


def _callees_first(owner: type) -> list[str]:
    """Its members in order, but each after those that it uses, since only an earlier one is stood in for."""
    order: list[str] = []

    def visit(name: str, above: set[str]) -> None:
        code = getattr(inspect.unwrap(getter(getattr(owner, name, None))), "__code__", None)
        used = scan(code).mentions - above if code and name not in order else set()
        for other in vars(owner):
            if other in used:
                visit(other, above | {other})
        order.append(name)

    for name in vars(owner):
        visit(name, {name})
    return order


class Problem:
    """A function, a method or a class of the reference, to be written by students."""

    def __init__(self, reference: Callable[..., Any], judge: Judge | None = None) -> None:
        if not callable(reference := getter(reference)):
            raise ValueError('write Problem(reference.name), or for a value Variable("name", points=1)')
        name, kind = reference.__name__, "class" if isinstance(reference, type) else "function"
        if kind == "function" and re.fullmatch(r"\w+\.\w+", getattr(reference, "__qualname__", "")):
            name, kind = reference.__qualname__, "method"
        # Without a docstring of its own, a method would show one that it inherits from a library.
        self._declare(name, kind, _title(reference if reference.__doc__ else None, name), judge)
        self._reference = reference

    def _declare(self, name: str, kind: str, title: str, judge: Judge | None) -> None:
        self.name, self.kind, self.title, self.where = name, kind, title.rstrip("."), _caller()
        self.traits, self.judge = KINDS[kind], judge or Close()
        self.details: dict[str, Any] = {}  # for the plan
        self.cases: list[CaseSpec] = []
        self.mistakes: dict[str, Any] = {}  # the wrong functions or classes
        self.mistake_specs: dict[str, MistakeSpec] = {}
        self.draw: Callable[..., Any] | None = None
        declared.append(self)

    def answer_in(self, reference: dict[str, Any]) -> Any:
        """The right answer, among the names that the reference defines. Raises KeyError if it is not there."""
        return self.traits.find(self.name, reference)

    def position_in(self, reference: dict[str, Any]) -> tuple[int, ...]:
        owner, _, own = self.name.partition(".")
        return list(reference).index(owner), _callees_first(reference[owner]).index(own) if own else 0

    def wrong_answer(self, mistake: str) -> Any:
        """What a student with that mistake has under the problem's name."""
        return self.mistakes[mistake]

    def example(self, title: str | None = None, /, *, judge: Judge | None = None, **arguments: Any) -> None:
        """A public case. It carries no points, since its answer can be copied."""
        if not isinstance(title, str | None):
            raise ValueError("an example takes its arguments by name, as in example(x=1)")
        number = 1 + sum(case.public for case in self.cases)
        spec = self._spec(0, True, judge or self.judge)
        self._add(spec, f"example_{number}", title or f"Example {number}.", lambda: arguments)

    def case(self, /, *details: Any, **options: Any) -> Any:
        """A hidden case, in either of two forms.

            case(name, title, points=2, x=lambda rng: rng.normal(size=3), k=2)
            @case(points=2), above a function of `rng` that returns arguments, or yields several sets of them

        In the first, such a function may follow the title, in place of the arguments. The second takes
        `name=`. Both take `judge=`, and `time_factor=`, which multiplies the time limit for a large case.
        """
        is_short = details and isinstance(details[0], str)
        return self._short_case(*details, **options) if is_short else self._long_case(*details, **options)

    def _short_case(
        self,
        name: str,
        title: Any = None,
        make: Any = None,
        /,
        *,
        points: Any = None,
        judge: Judge | None = None,
        time_factor: float = 1,
        **arguments: Any,
    ) -> None:
        if not isinstance(title, str):
            raise ValueError('a case needs a title after its name, as in case("zeros", "Takes zeros.", ...)')
        spec = self._spec(points, False, judge or self.judge, time_factor)
        arguments = {key: _as_it_stands(value) for key, value in arguments.items()}
        make = case_function(_as_it_stands(make), arguments)
        self._add(spec, _checked_name(name), " ".join(title.split()), make)

    def _long_case(
        self, points: Any = None, judge: Judge | None = None, time_factor: float = 1, name: str | None = None
    ) -> Callable[[F], F]:
        return self._decorator(self._spec(points, False, judge or self.judge, time_factor), name)

    def property(
        self, points: float = 0, public: bool = False, name: str | None = None, time_factor: float = 1
    ) -> Callable[[F], F]:
        """Plain assertions. Its parameters are `rng` and the student's answers, by name."""
        return self._decorator(self._spec(points, public, None, time_factor), name)

    def mistake(
        self,
        wrong: Any = None,
        hint: str | None = None,
        answer: Any = None,
        *,
        given: Any = None,
        result: Any = None,
        name: str | None = None,
        hidden_only: bool = False,
    ) -> Any:
        """A wrong answer that students give, in either of two forms. Both return its function.

            mistake(name, hint, result=lambda right: -right)
            @mistake, above a function or a class whose docstring is the hint

        `given` changes some of the reference's arguments, `result` changes what it returns, and `answer`
        does without it. Each takes the arguments that it needs by name.
        """
        where = _caller()

        def add(name: str, wrong: Any) -> None:
            text = hint or wrong.__doc__
            if not (isinstance(text, str) and text.strip()):
                raise ValueError(f"the mistake {name} needs a hint: a docstring, or text after its name")
            if name in self.mistakes:
                raise ValueError(f"{self.name} has two mistakes named {name}: give each its own name=")
            self.mistakes[name] = wrong
            self.mistake_specs[name] = MistakeSpec(" ".join(text.split()), hidden_only, where)

        def register(wrong: F) -> F:
            add(*((_checked_name(name), _as_it_stands(wrong)) if name else (wrong.__name__, wrong)))
            return wrong

        parts = [_as_it_stands(part) for part in (answer, given, result)]
        if not isinstance(wrong, str) and all(part is None for part in parts):
            return register if wrong is None else register(wrong)
        if self.traits.makes_objects:
            raise ValueError(f"a mistake in {self.name} is a class: write it with the decorator")
        name = _checked_name(wrong or name)
        add(name, mistake_function(name, self._reference, *parts))
        return self.mistakes[name]

    def picture(self, draw: F) -> F:
        """`draw(arguments, answer)` gives captioned images, with values from 0 to 1, for the feedback."""
        self.draw = draw
        return draw

    @staticmethod
    def _spec(points: Any, public: bool, judge: Judge | None, time_factor: float = 1) -> CaseSpec:
        """All that is known of a case before its function is. By then Python 3.10 is on the `def`'s line."""
        if not 1 <= time_factor <= 100:
            raise ValueError("time_factor is a number from 1 to 100")
        is_number = isinstance(points, int | float) and not isinstance(points, bool)
        if not is_number or points < 0 or (public and points):
            raise ValueError("a hidden case needs points=, a number from 0 up, and a public one carries none")
        if not isinstance(judge, Judge | None):
            raise ValueError(f"{judge!r} is not a judge: give one like Close(rtol=1e-9)")
        return CaseSpec("", "", points, public, judge, dict, _caller(), time_factor)

    def _decorator(self, spec: CaseSpec, name: str | None) -> Callable[[F], F]:
        def register(make: F) -> F:
            own = _checked_name(name) if name else make.__name__
            self._add(spec, own, _title(make, own.replace("_", " ")), _as_it_stands(make) if name else make)
            return make

        return register

    def _add(self, spec: CaseSpec, name: str, title: str, make: Callable[..., Any]) -> None:
        if any(case.name == name for case in self.cases):
            raise ValueError(f"{self.name} has two cases named {name}: give each its own name=")
        self.cases.append(replace(spec, name=name, title=title, make=make))
