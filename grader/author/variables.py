"""Problems that are answered by a value."""

import copy
import sys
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
        self._add(self._spec(0, True, IsSet()), "is_set", f"`{self.name}` has a value.", lambda: {})

    def wrong_answer(self, mistake: str) -> Any:
        with repeatably(1):  # other draws than the reference's, and the same in every plan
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
        if not isinstance(options, dict) or len({str(key).strip().lower() for key in options}) < max(
            len(options), 2
        ):
            raise ValueError(
                'a choice needs two or more options with different letters: {"A": "...", "B": "..."}'
            )
        self._options = {str(key).strip(): " ".join(str(text).split()) for key, text in options.items()}
        hints = {str(key).strip(): hint for key, hint in (hints or {}).items()}
        judge = Chosen(self._options, list(hints))
        super().__init__(name, points, judge, title)
        right = judge.read(value := self._reference())
        if right is None and value is not None:
            raise ValueError(
                f"the reference's {name} is {value!r}, and the options are {', '.join(self._options)}"
            )
        first, second, *_ = self._options
        lines = [f"- {key}: {text}" for key, text in self._options.items()]
        how = f'Answer as in `"{first}"`, or, where more than one is right, as in `["{first}", "{second}"]`.'
        self.details["prompt"] = "\n".join([*lines, "", how])
        for key, hint in hints.items():
            if key not in self._options or key in (right or ()):
                raise ValueError(f"{name} has a hint for {key}, which is not one of its wrong options")
            self.mistake(f"chose_{'_'.join(key.split())}", hint, answer=lambda key=key: key)

    def _add_public(self) -> None:
        spec = self._spec(0, True, IsOption(self._options))
        self._add(
            spec, "is_option", "It is among the options. Whether it is right is not checked here.", lambda: {}
        )
