"""What every way of judging has in common."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Question:
    """One input, as a judge sees it."""

    arguments: dict[str, Any]
    expected: Any
    parts: list[str]  # the names that the reference gives to what it returns

    def in_order(self, got: Any) -> Any:
        """A dict of the parts, which is also how a dataclass arrives, as the tuple that it stands for.

        A key that is a part's name goes to that part. Keys of the student's own fill the rest in their order.
        """
        if type(got) is not dict or type(self.expected) is not tuple or len(got) != len(self.expected):
            return got
        if not all(type(key) is str for key in got):
            return got
        left = dict(got)
        parts = self.parts if len(self.parts) == len(got) else [""] * len(got)
        named = {part: left.pop(part) for part in parts if part and part in left}
        for key in list(left):
            if part := next((p for p in parts if p not in named and p.lower() == key.lower()), None):
                named[part] = left.pop(key)
        others = iter(left.values())
        return tuple(named.pop(part) if part in named else next(others) for part in parts)


@dataclass
class Verdict:
    failure_kind: str | None = None  # such as "shape", "close" or "timeout"; None if the answer is right
    message: str = ""  # may quote values, so it is shown for public cases only
    margin: float = 0.0  # the share of the tolerance that is used: above 1 is wrong
    difference: tuple[str, Any] | None = None  # a matrix's name, and its errors
    hint: tuple[str, str] | None = None  # a general hint's name and text, which quotes no value


def wrong(failure_kind: str, message: str) -> Verdict:
    return Verdict(failure_kind, message, math.inf)


class Judge:
    """A subclass needs only `compare`. Its attributes must be plain data or functions."""

    by_chance = False  # whether it judges random draws, which come as a list with one item for each run

    least_room = 0  # bytes that a right answer may weigh beyond what the reference's suggests

    def compare(self, got: Any, question: Question) -> Verdict:
        raise NotImplementedError

    def around(self, public: bool) -> Callable[..., Any] | None:
        """A function `(call, arguments)` that runs beside the answer, the student's or the reference's.

        `arguments` holds what the answer gets, by name. `call()` calls it, and `call(x=...)` does so with
        another `x`. What the function returns is judged in place of the result. Its source is sent with each
        call, with the helpers and plain values that it uses, so it must hold no secret.
        """
        return None

    def attributes(self, questions: Sequence[Question]) -> dict[str, Any]:
        """What the plan keeps of this judge, for the case that has these inputs."""
        return vars(self)

    def expect(self, answer: Any) -> Any:
        """What the plan keeps of the reference's answer."""
        return answer

    def runs(self, answer: Any) -> list[int]:
        """Which seed each run of one input gets. If there is more than one, `got` is a list."""
        return [0]

    def answer(self, got: Any, question: Question) -> Any:
        """The one value to show of what came back."""
        return question.in_order(got)

    def for_patterns(self, got: Any, question: Question) -> tuple[Any, ...] | None:
        """`got` as it lines up with the expected value, and the tolerance, if the general hints apply.

        A third item replaces the question, where only a part of what is expected is meant.
        """
        return None

    def shown(self, question: Question) -> str | None:
        """What to show as expected, if not the expected value."""
        return None

    def pictures(self, got: Any, question: Question) -> dict[str, bytes]:
        """PNG files by caption, for an answer to a public case."""
        return {}

    def remark(self, got: Any, question: Question) -> str | None:
        """What is worth saying of an answer to a public case, right or wrong."""
        return None

    def trace(self, got: Any, question: Question, verdict: Verdict) -> Any:
        """What is kept of a wrong answer, to know it again."""
        return question.in_order(got)

    def would_recur(self, trace: Any, verdict: Verdict) -> bool:
        """Whether the same code would surely fail here again."""
        return True

    def alike(self, trace: Any, known: Any) -> bool | None:
        """Whether two traces show the same wrong answer; None if they cannot tell."""
        return None


FAILURE_KINDS = {
    "present": "It returned None.",
    "type": "The result is not of the right type.",
    "shape": "The result has the wrong shape.",
    "keys": "The result has the wrong keys.",
    "finite": "The result is NaN or infinite where the answer is finite.",
    "close": "The values are not the right ones.",
    "modified": "The values are right, but it changed one of its arguments.",
    "graph": "The values are right, but they carry no gradient back to an input.",
    "gradient": "The values are right, but their gradient is not.",
    "printed": "It does not print what it should.",
    "property": "An assertion about its results failed.",
    "option": "It is not one of the options.",
    "choice": "That is not the right choice.",
    "raises": "It does not raise the exception that it should.",
    "drawn": "The figure does not show what it should.",
    "colours": "The points are not coloured as they should be.",
    "labels": "A label of the figure is missing or wrong.",
    "rng": "Its randomness does not all come from rng.",
    "support": "It drew a value that should never occur.",
    "repeats": "The same draw is repeated.",
    "dependent": "The draws are not independent.",
    "regular": "The draws are too evenly spread to be independent.",
    "mean": "The draws have the wrong mean.",
    "far": "The draws lie too far from the mean.",
    "spread": "The draws have the wrong variance or covariance.",
    "distribution": "The draws do not follow the right distribution.",
}
"""What a student is told of a hidden case."""
