"""Problems that are answered by a value."""

import copy
import sys
from collections.abc import Mapping
from typing import Any

from grader.author.problem import Problem
from grader.judge.base import Judge
from grader.judge.choices import Chosen, IsOption
from grader.judge.close import IsSet
from grader.sandbox.guest.randomness import repeatably


class Variable(Problem):
    """A top-level variable of the reference. A mistake is a function that returns the wrong value.

    Without `points` its value is not compared, and its properties alone judge it.
    """

    kind = "variable"

    def __init__(
        self, name: str, points: float | None = None, judge: Judge | None = None, title: str | None = None
    ) -> None:
        self._declare(name, self.kind, title or name, judge)
        self._add_public()
        if points is not None:
            self._add(self._spec(points, False, self.judge), "value", f"Value of `{name}`", lambda: {})
        elif judge:
            raise ValueError(f"{name} has a judge and no points: give it points=, or only properties")
        value = getattr(sys.modules.get("reference"), name, None)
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
