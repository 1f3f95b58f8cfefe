"""Defines a hint, and what a rule may look at: the calls that were made, how they ended, and the student's code."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypedDict

from grader.core.result import Place
from grader.core.values import Adapter
from grader.hints.code import Code
from grader.judge.base import Judge, Tolerance, Trial, Verdict
from grader.judge.compare import matches
from grader.sandbox.host.calls import Reply

_RIGHT_VALUES = (None, "modified", "graph", "gradient")  # kinds of verdict that find no fault in the values


class Signature(TypedDict, total=False):
    """How a call failed, in the form in which a plan stores the failures of each declared mistake."""

    finite: bool  # whether it returned, and with no NaN or infinity
    # If the call did not return:
    exception: str | None
    text: str
    # If it returned:
    trace: Any  # what the judge keeps of the answer
    modified: bool  # whether it changed an argument
    sure: bool  # whether the same code would certainly fail again, which a sampler may not


@dataclass(eq=False)
class Call:
    """One input on which the student's code returned or raised an exception."""

    judge: Judge
    trial: Trial
    reply: Reply
    verdict: Verdict
    is_public: bool = False
    is_property: bool = False
    must_raise: bool = False
    signature: Signature | None = None  # set if it failed, and the problem declares mistakes
    mistakes: dict[str, Signature] = field(default_factory=dict)  # how each declared mistake fails here

    @property
    def failed(self) -> bool:
        return self.verdict.failure_kind is not None

    @property
    def raised(self) -> bool:
        return self.reply.exception is not None


class Rerunner(Protocol):
    """Runs edited versions of the student's code. Its budget is counted in calls on a small input."""

    budget: int

    def cost(self, call: Call) -> int:
        """Return the cost of running one version on this call's input."""

    def run(self, sources: Sequence[str], call: Call) -> list[list[Reply]]:
        """Return each version's replies to this call's input, or nothing if one of them had to be stopped."""


@dataclass
class Pair:
    """A result beside the expected result."""

    got: Any
    trial: Trial
    tolerance: Tolerance
    failed: bool

    @property
    def expected(self) -> Any:
        return self.trial.expected


@dataclass
class Evidence:
    """All that is known about one failed problem."""

    calls: list[Call]  # a call that ran out of time or memory, crashed or printed too much is not among them
    code: Code = field(default_factory=Code)
    parameters: list[str] = field(default_factory=list)
    declared: dict[str, str] = field(default_factory=dict)  # the hint of each declared mistake
    is_variable: bool = False
    rerunner: Rerunner | None = None  # None if no edited code may be run
    faulty: set[str] = field(
        default_factory=set
    )  # other failed problems, unless the reference stands in for them

    @cached_property
    def failures(self) -> list[Call]:
        return [call for call in self.calls if call.failed]

    @cached_property
    def failure_kinds(self) -> set[str | None]:
        return {call.verdict.failure_kind for call in self.failures}

    @cached_property
    def exceptions(self) -> list[str]:
        """The texts of the exceptions. They are the student's, so a hint may not quote them."""
        return [call.reply.text for call in self.failures if call.raised]

    @property
    def first_failure_raised(self) -> bool:
        """Whether the failure that the student is shown is an exception. A hint should then be about that."""
        return self.failures[0].raised

    @cached_property
    def pairs(self) -> list[Pair]:
        """The results that a judge compared with an expected value."""
        pairs = (_pair(call) for call in self.calls if not (call.is_property or call.raised))
        return [pair for pair in pairs if pair]


def _pair(call: Call) -> Pair | None:
    """Return a call's result beside the expected one, or None if its judge offers nothing for the patterns."""
    compared = call.judge.for_patterns(call.reply.value, call.trial)
    if compared is None:
        return None
    (got, tolerance), trial = compared, call.judge.about_result(call.trial)
    if isinstance(got, Adapter) and type(trial.expected) is dict:
        got = got.like(trial.expected)  # a Series may stand for a dict
    # An author's judge may reject a value that equals the expected one. No pattern can explain that.
    failed = call.verdict.failure_kind not in _RIGHT_VALUES and not matches(got, trial.expected, tolerance)
    return Pair(got, trial, tolerance, failed)


class Hint(NamedTuple):
    """What a student is told about a failed problem."""

    name: str  # staff count students by it, so it is empty if different faults get the same text
    text: str
    place: Place | None = None  # the line that the text is about

    def about(self, subject: str) -> "Hint":
        """Put a subject, such as "Your result", in front of a text that starts with its verb."""
        return self._replace(text=f"{subject} {self.text}")
