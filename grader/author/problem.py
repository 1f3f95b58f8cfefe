"""Defines what an author declares in checks.py: a problem, with its cases and known mistakes."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, TypeVar

from grader.author.reference import Reference, callees_first
from grader.author.short import Function, case_function, is_drawn, mistake_function, repeated, snapshot
from grader.author.titles import first_paragraph, first_sentence
from grader.engine.plan import SINGLE_REFERENCE, Details
from grader.judge.base import Judge
from grader.judge.close import Close
from grader.loader.classes import getter
from grader.loader.kinds import KINDS

F = TypeVar("F", bound=Function)
P = TypeVar("P", bound="Problem")
T = TypeVar("T")

DRAWS = 8
"""How many sets of arguments `inputs` draws for its hidden case. A sampler's judge needs only one."""

DRAWS_FOR_AN_ESTIMATE = 3

declared: list["Problem"] = []
"""Every problem adds itself here, while an assignment's checks are imported."""
being_checked: list[Reference] = []
"""The reference of that assignment."""


@dataclass
class CaseSpec:
    """A case as the author declared it."""

    name: str
    title: str
    points: float
    public: bool
    judge: Judge | None  # None for a property
    make: Callable[..., Any]  # returns the arguments, or is the property itself
    where: str  # the file and line of the declaration
    time_factor: float = 1
    must_vary: bool = False  # whether it is drawn again while all of its inputs have the same answer


@dataclass
class MistakeSpec:
    """A mistake as the author declared it, apart from its code."""

    hint: str
    hidden_only: bool  # whether it may pass every public case
    where: str  # the file and line of the declaration


def _authors_frame() -> FrameType | None:
    """Return the frame from which the author called into this package."""
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def _is_called_from_kernel() -> bool:
    """Return whether the caller is a cell of a running notebook, and if so start to follow its kernel."""
    frame = _authors_frame()
    if not (frame and "get_ipython" in frame.f_globals):
        return False
    from grader.author.notebook.kernel import watch

    return watch() is not None


def caller() -> str:
    """Return the file and line from which the author called into this package."""
    frame = _authors_frame()
    if not frame:
        return ""
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"


def as_it_stands(value: T) -> T:
    """Return an author's function as it is at this turn of their loop. Any other value comes back as it is."""
    return snapshot(value, caller().rpartition(", line ")[0])


def _draws_for(judge: Judge) -> int:
    """Return how many inputs `inputs` draws. A sampler's one input is costly, and so are an estimate's few."""
    if judge.calls > 1:
        return DRAWS_FOR_AN_ESTIMATE
    return 1 if judge.by_chance else DRAWS


def checked_name(name: object) -> str:
    """Return the name of a case or a mistake. Raise ValueError if it cannot be one."""
    if not (isinstance(name, str) and name.isprintable() and name.split() == [name]):
        raise ValueError(f"{name!r} cannot be a name: give one without spaces, such as 'large_scores'")
    return name


def name_for_author(case_name: str) -> str:
    """Return what a message to the author calls a case. The author did not choose the names that `inputs` gives."""
    if found := re.fullmatch(r"random_inputs(?:_(\d+))?", case_name):
        return f"the hidden case of `inputs` call {found[1] or 1}"
    return f"the case {case_name}"


def _title_and_maker(details: tuple[object, ...]) -> tuple[str, object]:
    """Return the title and the function that `inputs` was given by position. Either may be absent."""
    rest = list(details)
    title = ""
    if rest and isinstance(rest[0], str):
        title = " ".join(str(rest.pop(0)).split())
    if len(rest) > 1 or not all(map(callable, rest)):
        raise ValueError(
            "inputs takes points and arguments by name, as in inputs(points=2, x=lambda rng: ...)"
        )
    return title, rest[0] if rest else None


def _kind_and_name(reference: Function) -> tuple[str, str]:
    """Return what kind of problem this is, and its name, such as "Stack.push" for a method."""
    if isinstance(reference, type):
        return "class", reference.__name__
    if re.fullmatch(r"\w+\.\w+", getattr(reference, "__qualname__", "")):
        return "method", reference.__qualname__
    return "function", reference.__name__


class Problem:
    """A function, a method or a class of the reference, to be written by students."""

    _reference: Function

    def __init__(self, reference: Function, judge: Judge | None = None) -> None:
        if isinstance(reference, Problem):  # `variance = Problem(variance)` has been run before.
            reference = reference._reference
        if not callable(reference := getter(reference)):
            raise ValueError(
                'write Problem(name) for a function, a method or a class, or for a value Variable("name", points=1)'
            )
        kind, name = _kind_and_name(reference)
        if name == "<lambda>":
            raise ValueError("students cannot be given a lambda to fill in: write this function with def")
        self._declare(name, kind, first_sentence(reference.__doc__) or name, judge)
        self._reference = self.__wrapped__ = reference
        self._find_file(getattr(reference, "__module__", ""))

    # After `variance = Problem(variance)`, the checks can still call that name, pack it, or derive a class from it.

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self._reference(*arguments, **keywords)

    def __mro_entries__(self, bases: object) -> tuple[object]:
        return (self._reference,)

    def __repr__(self) -> str:
        points, hidden = sum(case.points for case in self.cases), len(self.cases) - self._count_public()
        return f"<{self.name}: points {points:g}, public cases {self._count_public()}, hidden cases {hidden}>"

    def _declare(self, name: str, kind: str, title: str, judge: Judge | None) -> None:
        self.name, self.kind = name, kind  # `load_checks` puts its module before a name that two files share
        self.local_name = name  # what its answer is called in its file
        self.file = SINGLE_REFERENCE
        self.title = title.rstrip(".")
        self.where = caller()
        self.traits = KINDS[kind]
        self.judge = judge or Close()
        self.details: Details = {}  # copied into the plan
        self.cases: list[CaseSpec] = []
        self.mistakes: dict[str, Function] = {}  # the wrong functions or classes
        self.mistake_specs: dict[str, MistakeSpec] = {}
        self.draw: Function | None = None
        declared.append(self)
        # In Jupyter a cell may be run twice, and the declarations are only tried out.
        self._is_in_kernel = _is_called_from_kernel()

    def _find_file(self, module: str) -> None:
        """Find which of the reference's files holds the answer. `module` says which, if several have its name."""
        if being_checked:
            self.file = being_checked[0].file_of(self.local_name.partition(".")[0], module)

    def position_in(self, reference: dict[str, Any]) -> tuple[int, int]:
        """Return a key that sorts problems as their file defines them, with a method after those it calls."""
        owner, _, method = self.local_name.partition(".")
        position = list(reference).index(owner)
        if not method:
            return position, 0
        return position, callees_first(reference[owner]).index(method)

    def wrong_answer(self, mistake: str) -> object:
        """Return what a student with that mistake has under the problem's name."""
        return self.mistakes[mistake]

    def inputs(
        self: P,
        /,
        *details: object,
        points: object = None,
        judge: Judge | None = None,
        time_factor: float = 1,
        **arguments: object,
    ) -> P:
        """Add a public example and a hidden case of several draws, which have different seeds. Return the problem.

            inputs(points=2, x=lambda rng: rng.normal(size=3), k=2)
            inputs(make, points=2), where make(rng) returns a dict of arguments that depend on each other

        A title for the hidden case may come first.
        """
        judge = judge or self.judge
        hidden = self._spec(points, False, judge, time_factor)
        title, make = _title_and_maker(details)
        if self.traits.is_value or self.traits.makes_objects:
            raise ValueError(
                f"{self.name} takes no inputs: they are for a function, a program, "
                "or one method of a class, as in Problem(Stack.push)"
            )
        if not (make or judge.by_chance or any(map(is_drawn, arguments.values()))):
            raise ValueError(
                "inputs needs an argument that is drawn, as in x=lambda rng: rng.normal(size=5), or the "
                "example would show the hidden answer. For fixed arguments, use example and case"
            )
        arguments = {key: as_it_stands(value) for key, value in arguments.items()}
        function = case_function(as_it_stands(make), arguments)
        self._add_example(None, self._spec(0, True, judge, time_factor), function)
        number = 1 + sum(case.name.startswith("random_inputs") for case in self.cases)
        name = "random_inputs" if number == 1 else f"random_inputs_{number}"
        title = title or f"Is right on inputs like those of example {self._count_public()}."
        self._add(
            replace(hidden, must_vary=not judge.by_chance), name, title, repeated(function, _draws_for(judge))
        )
        return self

    def example(
        self, title: str | None = None, /, *, judge: Judge | None = None, **arguments: object
    ) -> None:
        """Add a public case. It carries no points, since its answer can be copied."""
        if not isinstance(title, str | None):
            raise ValueError("an example takes its arguments by name, as in example(x=1)")
        self._add_example(title, self._spec(0, True, judge or self.judge), lambda: arguments)

    def _add_example(self, title: str | None, spec: CaseSpec, make: Function) -> None:
        number = self._count_public() + 1
        self._add(spec, f"example_{number}", title or f"Example {number}.", make)

    def _count_public(self) -> int:
        return sum(case.public for case in self.cases)

    def case(self, /, *details: Any, **options: Any) -> Any:
        """Add a hidden case, in either of two forms.

            case(name, title, points=2, x=lambda rng: rng.normal(size=3), k=2)
            @case(points=2), above a function of `rng` that returns arguments, or yields several sets of them

        In the first, such a function may follow the title, in place of the arguments. The second takes
        `name=`. Both take `judge=`, and `time_factor=`, which multiplies the time limit for a large case.
        """
        if details and isinstance(details[0], str):
            return self._short_case(*details, **options)
        return self._long_case(*details, **options)

    def _short_case(
        self,
        name: str,
        title: object = None,
        make: object = None,
        /,
        *,
        points: object = None,
        judge: Judge | None = None,
        time_factor: float = 1,
        **arguments: object,
    ) -> None:
        if not isinstance(title, str):
            raise ValueError('a case needs a title after its name, as in case("zeros", "Takes zeros.", ...)')
        spec = self._spec(points, False, judge or self.judge, time_factor)
        arguments = {key: as_it_stands(value) for key, value in arguments.items()}
        function = case_function(as_it_stands(make), arguments)
        self._add(spec, checked_name(name), " ".join(title.split()), function)

    def _long_case(
        self,
        points: object = None,
        judge: Judge | None = None,
        time_factor: float = 1,
        name: str | None = None,
    ) -> Callable[[F], F]:
        return self._decorator(self._spec(points, False, judge or self.judge, time_factor), name)

    def property(
        self, points: float = 0, public: bool = False, name: str | None = None, time_factor: float = 1
    ) -> Callable[[F], F]:
        """Add the decorated assertions as a case. Their parameters are `rng` and the student's answers, by name."""
        return self._decorator(self._spec(points, public, None, time_factor), name)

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
    ) -> Any:
        """Add a wrong answer that students give, in either of two forms. Both return its function.

            mistake(name, hint, result=lambda right: -right)
            @mistake, above a function or a class whose docstring is the hint

        `given` changes some of the reference's arguments, `result` changes what it returns, and `answer`
        does without it. Each takes the arguments that it needs by name.
        """
        where = caller()

        def decorate(function: F) -> F:
            if name:  # One that is given a name may be declared in a loop.
                self._add_mistake(checked_name(name), as_it_stands(function), hint, hidden_only, where)
            else:
                self._add_mistake(function.__name__, function, hint, hidden_only, where)
            return function

        parts = [as_it_stands(part) for part in (answer, given, result)]
        is_short_form = isinstance(wrong, str) or any(part is not None for part in parts)
        if not is_short_form:
            return decorate if wrong is None else decorate(wrong)
        if self.traits.makes_objects:
            raise ValueError(f"a mistake in {self.name} is a class: write it with the decorator")
        name = checked_name(wrong or name)
        self._add_mistake(name, mistake_function(name, self._reference, *parts), hint, hidden_only, where)
        return self.mistakes[name]

    def _add_mistake(
        self, name: str, wrong: Function, hint: str | None, hidden_only: bool, where: str
    ) -> None:
        hint = hint or wrong.__doc__
        if not (isinstance(hint, str) and hint.strip()):
            raise ValueError(f"the mistake {name} needs a hint: a docstring, or text after its name")
        if name in self.mistakes and not self._is_in_kernel:
            raise ValueError(f"{self.name} has two mistakes named {name}: give each its own name=")
        self.mistakes[name] = wrong
        self.mistake_specs[name] = MistakeSpec(" ".join(hint.split()), hidden_only, where)

    def picture(self, draw: F) -> F:
        """Decorate `draw(arguments, answer)`, which returns captioned images for the feedback, with values from 0 to 1."""
        self.draw = draw
        return draw

    @staticmethod
    def _spec(points: object, public: bool, judge: Judge | None, time_factor: float = 1) -> CaseSpec:
        """Check a case's settings, and return a spec without its name and function, which `_add` fills in.

        The line is noted here, since by the time a decorator is applied Python 3.10 is on the line of the `def`.
        """
        if not 1 <= time_factor <= 100:
            raise ValueError("time_factor is a number from 1 to 100")
        if (
            not isinstance(points, int | float)
            or isinstance(points, bool)
            or points < 0
            or (public and points)
        ):
            raise ValueError("a hidden case needs points=, a number from 0 up, and a public one carries none")
        if not isinstance(judge, Judge | None):
            raise ValueError(f"{judge!r} is not a judge: give one like Close(rtol=1e-9)")
        return CaseSpec("", "", points, public, judge, dict, caller(), time_factor)

    def _decorator(self, spec: CaseSpec, name: str | None) -> Callable[[F], F]:
        """Return a decorator that adds its function as this case."""

        def decorate(make: F) -> F:
            if name:  # One that is given a name may be declared in a loop.
                case_name, function = checked_name(name), as_it_stands(make)
            else:
                case_name, function = make.__name__, make
            self._add(spec, case_name, first_paragraph(make.__doc__) or case_name.replace("_", " "), function)
            return make

        return decorate

    def _add(self, spec: CaseSpec, name: str, title: str, make: Function) -> None:
        if any(case.name == name for case in self.cases) and not self._is_in_kernel:
            raise ValueError(f"{self.name} has two cases named {name}: give each its own name=")
        self.cases.append(replace(spec, name=name, title=title, make=make))
