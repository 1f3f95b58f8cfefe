"""Defines the problems whose answer is a value: a variable, and a multiple-choice question."""

import copy
import functools
import sys
from collections.abc import Mapping
from typing import Any, cast

from grader.author.problem import F, Problem, being_checked
from grader.judge.base import Judge
from grader.judge.choices import Chosen, IsOption
from grader.judge.close import IsSet
from grader.sandbox.guest.randomness import repeatably


def _refusing_judge_as_points(constructor: F) -> F:
    """Explain `Variable(name, judge, points=1)`, of which Python would only say that `points` has two values."""

    @functools.wraps(constructor)
    def checked(self: object, *arguments: object, **keywords: object) -> None:
        if len(arguments) > 1 and isinstance(arguments[1], Judge):
            call = f'Variable("{arguments[0]}", points=1, judge={type(arguments[1]).__name__}(...))'
            raise ValueError(f"a variable takes its judge by name, as in {call}")
        constructor(self, *arguments, **keywords)

    return cast(F, checked)


class Variable(Problem):
    """A top-level variable of the reference. A mistake is a function that returns the wrong value.

    Without `points` its value is not compared, and its properties alone judge it. With `slow`, top-level
    statements get their time limit from the time that the reference's take.
    """

    kind = "variable"

    @_refusing_judge_as_points
    def __init__(
        self,
        name: str,
        points: float | None = None,
        judge: Judge | None = None,
        title: str | None = None,
        slow: bool = False,
    ) -> None:
        if not isinstance(name, str):
            raise ValueError('give the name of the variable in quotes, as in Variable("total", points=1)')
        module, _, name = name.rpartition(".")
        self._declare(name, self.kind, title or name, judge)
        self._find_file(module)
        if slow:
            self.details["slow"] = True
            self.details["prompt"] = (
                "Grading stops this if it is many times slower than the staff's solution. The check cannot tell."
            )
        self._add_public()
        if points is not None:
            self._add(self._spec(points, False, self.judge), "value", f"Value of `{name}`", lambda: {})
        elif judge:
            raise ValueError(f"{name} has a judge and no points: give it points=, or only properties")
        home = being_checked[0].module(self.file) if being_checked else sys.modules.get("reference")
        value = getattr(home, name, None)
        self._reference = lambda: copy.deepcopy(value)

    def _add_public(self) -> None:
        """Add the one public case, which must not show whether the value is right."""
        self._add(self._spec(0, True, IsSet()), "is_set", f"`{self.name}` has a value.", lambda: {})

    def wrong_answer(self, mistake: str) -> object:
        """Return the value that a student with that mistake has."""
        with repeatably(1):  # It draws other numbers than the reference, and the same in every plan.
            return self.mistakes[mistake]()


class Choice(Variable):
    """A multiple-choice question. The reference's variable holds the right letter, or several.

    `hints` has a hint for each wrong option that deserves one.
    """

    kind = "choice"

    def __init__(
        self,
        name: str,
        points: float,
        options: dict[Any, str],
        hints: dict[Any, str] | None = None,
        title: str | None = None,
    ) -> None:
        self._options = _checked_options(options)
        hints = {str(key).strip(): hint for key, hint in (hints or {}).items()}
        judge = Chosen(self._options, list(hints))
        super().__init__(name, points, judge, title)
        value = self._reference()
        right = judge.read(value)
        if right is None and value is not None:
            raise ValueError(
                f"the reference's {name} is {value!r}, and the options are {', '.join(self._options)}"
            )
        self.details["prompt"] = _prompt(self._options)
        for key, hint in hints.items():
            if key not in self._options or key in (right or ()):
                raise ValueError(f"{name} has a hint for {key}, which is not one of its wrong options")
            self.mistake(f"chose_{'_'.join(key.split())}", hint, answer=lambda key=key: key)

    def _add_public(self) -> None:
        spec = self._spec(0, True, IsOption(self._options))
        self._add(
            spec, "is_option", "It is among the options. Whether it is right is not checked here.", lambda: {}
        )


def _checked_options(options: object) -> dict[str, str]:
    """Return each option's text on one line, by its letter. Raise ValueError if there is nothing to choose between."""
    if isinstance(options, dict):
        letters = {str(key).strip().lower() for key in options}
        if len(letters) == len(options) >= 2:
            return {str(key).strip(): " ".join(str(text).split()) for key, text in options.items()}
    raise ValueError('a choice needs two or more options with different letters: {"A": "...", "B": "..."}')


def _prompt(options: Mapping[str, str]) -> str:
    """Return the options as the hand-out lists them, and how to answer."""
    first, second, *_ = options
    lines = [f"- {key}: {text}" for key, text in options.items()]
    how = f'Answer as in `"{first}"`, or, where more than one is right, as in `["{first}", "{second}"]`.'
    return "\n".join([*lines, "", how])
