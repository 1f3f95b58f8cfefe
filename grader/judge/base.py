"""Defines what all judges share: the trial, the verdict, the tolerance and the base class."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

Arguments = dict[str, Any]  # of one call, by name
Numbers = TypeVar("Numbers", float, np.ndarray)


@dataclass(frozen=True)
class Tolerance:
    """How far a number may be from the expected number."""

    rtol: float
    atol: float
    nan_matches: bool = False  # set for tables, and for comparing two wrong answers

    def around(self, expected: Numbers) -> Numbers:
        """Return the largest error that is allowed for this expected number or array."""
        return self.atol + self.rtol * abs(expected)

    def near(self, values: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return, for each entry, whether it is within the tolerance. NaN counts as near NaN."""
        with np.errstate(all="ignore"):
            close = np.isfinite(target) & (np.abs(values - target) <= self.around(target))
        return np.asarray(close | (values == target) | (np.isnan(values) & np.isnan(target)))


@dataclass
class Trial:
    """One input and the reference's answer to it, as a judge sees them."""

    arguments: Arguments
    expected: Any
    parts: list[str]  # the names of the parts of `expected`, as in `return mean, cov`
    # If the function also changes an argument, `expected` is (what it returns, the changed values...).
    # These are then the names of the parts of that first item.
    returned_parts: list[str] = field(default_factory=list, kw_only=True)

    def about_returned(self) -> "Trial":
        """Return the trial about only the returned value of a function that also changes an argument."""
        return Trial(self.arguments, self.expected[0], self.returned_parts)

    def in_order(self, got: Any) -> object:
        """Turn a dict of the parts into the tuple that it stands for. Any other value is returned as it is.

        A dataclass also arrives as such a dict.
        """
        if type(self.expected) is not tuple or type(got) not in (dict, tuple):
            return got
        if len(got) != len(self.expected):
            return got
        if type(got) is tuple and self.returned_parts:
            return (self.about_returned().in_order(got[0]), *got[1:])
        if type(got) is dict and all(type(key) is str for key in got):
            return _values_in_order(got, self.parts)
        return got


def _values_in_order(values: dict[str, object], parts: list[str]) -> tuple[object, ...]:
    """Give each part the value whose key is the part's name. Other keys fill the remaining parts in order."""
    if len(parts) != len(values):
        return tuple(values.values())
    left = dict(values)
    named = {part: left.pop(part) for part in parts if part in values}
    for key in list(left):
        same_but_for_case = [part for part in parts if part not in named and part.lower() == key.lower()]
        if same_but_for_case:
            named[same_but_for_case[0]] = left.pop(key)
    others = iter(left.values())
    return tuple(named.pop(part) if part in named else next(others) for part in parts)


@dataclass
class Verdict:
    """A judge's decision on one answer. `Verdict()` means that the answer is right."""

    failure_kind: str | None = None  # such as "shape", "close" or "timeout"; None if the answer is right
    message: str = ""  # may quote values, so it is shown for public cases only
    margin: float = 0.0  # the error as a multiple of the tolerance: above 1 is wrong
    difference: tuple[str, np.ndarray] | None = None  # a matrix's name, and the error of each entry
    hint: tuple[str, str] | None = None  # the name and text of the judge's own hint, which quotes no value
    summary: str = ""  # for a hidden case, where it says more than FAILURE_KINDS; it quotes no value
    columns: tuple[object, ...] = ()  # the labels of a table's columns that hold wrong values


def wrong(failure_kind: str, message: str) -> Verdict:
    """Return the verdict on an answer that no tolerance would accept."""
    return Verdict(failure_kind, message, math.inf)


class Judge:
    """The base class of judges. A subclass needs only `compare`.

    A plan stores the judge's attributes, so they must be plain data or functions.
    """

    by_chance = False  # whether it judges random draws, which come as a list with one item for each run
    calls = 1  # how often one run calls the answer
    repeats = 0  # how often an input may be judged again with new random numbers; see `confirm`

    def compare(self, got: object, trial: Trial) -> Verdict:
        """Decide whether `got`, the student's answer, is right."""
        raise NotImplementedError

    def confirm(self, verdict: Verdict, repeated: Iterable[Verdict]) -> Verdict:
        """Return the verdict that counts after a failure. Each item taken from `repeated` runs the input again."""
        return verdict

    def around(self, public: bool) -> Callable[..., object] | None:
        """Return a function `(call, arguments)` that runs in the same process as the answer, or None.

        `arguments` holds what the answer gets, by name. `call()` calls the answer, and `call(x=...)` does so
        with another `x`. What the function returns is judged in place of the result. Its source is sent with
        each call, with the helpers and plain values that it uses, so it must hold no secret.
        """
        return None

    def attributes(self, trials: Sequence[Trial]) -> dict[str, Any]:
        """Return the attributes that the plan stores for this judge, in the case that has these inputs."""
        return vars(self)

    def expect(self, answer: object) -> object:
        """Return what the plan stores as the expected value, given the reference's answer."""
        return answer

    def runs(self, answer: object) -> list[int]:
        """Return the seed of each run of one input. If there are several runs, `got` is a list."""
        return [0]

    def answer(self, got: object, trial: Trial) -> Any:
        """Return the part of `got` that is shown to the student as their answer."""
        return trial.in_order(got)

    def shown(self, trial: Trial) -> str | None:
        """Return the text to show as the expected value, or None to show that value itself."""
        return None

    def shown_answer(self, got: object, trial: Trial) -> str | None:
        """Return the text to show as the student's answer, or None to show what `answer` returns."""
        return None

    def pictures(self, got: object, trial: Trial) -> dict[str, bytes]:
        """Return PNG files by caption, for an answer to a public case."""
        return {}

    def remark(self, got: object, trial: Trial) -> str | None:
        """Return a sentence about an answer to a public case, whether it is right or wrong."""
        return None

    def for_patterns(self, got: object, trial: Trial) -> tuple[object, Tolerance] | None:
        """Return `got`, laid out like the expected value, and the tolerance; or None for no general hints."""
        return None

    def about_result(self, trial: Trial) -> Trial:
        """Return the trial without what the judge added to the expected result, such as gradients."""
        return trial

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        """Return what is stored of a wrong answer, so that `alike` can recognise the same mistake later."""
        return trial.in_order(got)

    def would_recur(self, trace: object, verdict: Verdict) -> bool:
        """Return whether the same code would certainly fail on this input again."""
        return True

    def alike(self, trace: object, known: object) -> bool | None:
        """Return whether two traces show the same wrong answer, or None if they cannot tell."""
        return None


# What a student is told about a hidden case, for each kind of failure.
FAILURE_KINDS = {
    "present": "The result is None.",
    "type": "The result has the wrong type.",
    "shape": "The result has the wrong shape.",
    "keys": "The result has the wrong keys.",
    "finite": "The result is NaN or infinite where the right answer is finite.",
    "close": "The values are not the right ones.",
    "modified": "The values are right, but the function changed one of its arguments.",
    "graph": "The values are right, but no gradient flows from them back to an input.",
    "gradient": "The values are right, but their gradient is not.",
    "printed": "It does not print what it should.",
    "written": "A file that it writes does not hold what it should.",
    "property": "The results fail one of the checks.",
    "option": "The answer is not one of the options.",
    "choice": "That is not the right choice.",
    "raises": "It does not raise the exception that it should.",
    "drawn": "The figure does not show what it should.",
    "colours": "The points are not coloured as they should be.",
    "labels": "A label of the figure is missing or wrong.",
    "rng": "Not all of its random numbers come from rng.",
    "support": "It drew a value that should never occur.",
    "repeats": "The same draw is repeated.",
    "dependent": "The draws are not independent.",
    "regular": "The draws are too evenly spread to be independent.",
    "mean": "The draws have the wrong mean.",
    "far": "The draws lie too far from the mean.",
    "spread": "The draws have the wrong variance or covariance.",
    "biased": "The result has the wrong mean over many calls.",
    "noisy": "The result varies too much from call to call.",
    "distribution": "The draws do not follow the right distribution.",
}
