"""Defines the steps of an imported test, as a plan holds them.

A step is one statement of the test. It runs in the sandbox as its author wrote it, and that decides whether it
passes. Where it compares values, the judge repeats the comparison on copies of them. That second comparison can
only fail a step that passed: it takes away what tampering inside the sandbox gained.
"""

import ast
import textwrap
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypedDict, cast

from grader.engine.plan import Case, PlannedTrial, ProblemPlan
from grader.judge.base import Trial
from grader.judge.close import Close
from grader.judge.compare import Tolerance
from grader.notebooks.guest.guards import guarded

StepKind = Literal["run", "assert", "doctest", "credit"]
Condition = int | tuple[Literal["and", "or", "not"], list["Condition"]]
"""An assertion's condition: the index of one of its step's comparisons, or an operator with its parts."""

# For converting the steps of plans in formats 1 and 2.
_EXPECTS_EXCEPTION = """\
try:
{body}
except (Exception, SystemExit) as __error__:
    assert (lambda re, _0, _1: {condition})(
        __import__("re"), [kind.__name__ for kind in type(__error__).__mro__], str(__error__)
    ), {message!r}
else:
    raise AssertionError({message!r})
"""
_OLD_VIEWS = {
    "value": "{}",
    "members": "{}",
    "truth": "bool({})",
    "none": "(None if ({}) is None else 'an object')",
    "types": "[c.__module__.partition('.')[0] + '.' + c.__name__ for c in type({}).__mro__]",
}


@dataclass
class Comparison:
    """One part of an assertion's condition, between its `and`s and `or`s.

    The operands are evaluated and copied out first. Only then does `inside`, which holds the expected value,
    enter the sandbox.
    """

    operands: list[str]  # their values are named _0, _1 and so on
    inside: str
    outside: str = ""  # the same comparison for the judge; empty if the judge cannot make it


@dataclass
class Step:
    """One statement of a test. A plan holds its fields as the options of an input."""

    kind: StepKind
    text: str  # as the test has it
    code: str = ""  # what is run; for an assertion, what is run when it fails
    comparisons: list[Comparison] = field(default_factory=list)
    condition: Condition = 0
    shows: bool | None = None  # for an assertion that was a doctest, the very bool that it expects
    constant: str = ""  # the one value that is expected, where a general hint can use it
    imports: str = ""  # what the judge runs before it evaluates `constant` or a comparison
    output: str = ""  # that a doctest expects
    exception: str = ""  # the last line of the traceback that a doctest expects
    doctest_flags: int = 0
    ends_test: bool = True  # when it fails. A doctest goes on with its next example.
    is_weak: bool = False  # whether what it expects is computed in the sandbox, or sent in beforehand
    files: dict[str, list[str]] = field(default_factory=dict)  # the private files that each source may read

    @property
    def sources(self) -> list[str]:
        """Return each piece of code that the step may send into the sandbox."""
        parts = [source for part in self.comparisons for source in [*part.operands, part.inside]]
        return [source for source in [*parts, self.code] if source]


@dataclass
class StepInput(PlannedTrial):
    """A plan's input together with the step that its options describe."""

    step: Step = field(default_factory=lambda: Step("run", ""))

    def __post_init__(self) -> None:
        vars(self)["shown_input"] = self.step.text

    def save_step(self) -> None:
        """Write a changed step back into the plan, whose input shares these options."""
        cast(dict[str, Any], self.options).update(asdict(self.step))


class TestMessages(TypedDict):
    failure: str
    success: str


class ProblemDetails(TypedDict):
    """The `details` of an imported problem's plan."""

    all_or_nothing: bool
    shares_names: bool
    messages: dict[str, TestMessages]  # by the name of the test
    functions: dict[str, list[str]]  # the parameters of each function that the student writes for it


def details_of(problem: ProblemPlan) -> ProblemDetails:
    return cast(ProblemDetails, problem.details)


class Compared(Close):
    """Lets the general hints see the steps that compare one value with a constant.

    Stored plans import this class from this module.
    """

    def for_patterns(self, got: object, trial: Trial) -> tuple[object, Tolerance] | None:
        if isinstance(trial, StepInput) and trial.step.constant:
            return super().for_patterns(got, trial)
        return None

    def shown(self, trial: Trial) -> str | None:
        if isinstance(trial, StepInput) and not trial.step.constant and trial.expected is None:
            return "that the test holds"
        return None


def steps_of(case: Case) -> list[StepInput]:
    """Return the steps of one test, in order."""
    return [
        StepInput(
            **{name: getattr(trial, name) for name in PlannedTrial.__dataclass_fields__},
            step=_step(cast(dict[str, Any], trial.options)),
        )
        for trial in case.trials
    ]


def _step(options: dict[str, Any]) -> Step:
    """Read a step from a stored plan, and convert it if an older version wrote it."""
    if "form" not in options:
        return replace(Step(**options), comparisons=[Comparison(**part) for part in options["comparisons"]])
    form, text, sources = options["form"], options["text"], options["sources"]
    # These plans hold tests that were taken apart, in which a later step may tidy up after a failure.
    step = Step("run", text, constant=options["constant"], imports=options["imports"], ends_test=False)
    if form == "run":
        step.code = sources[0]
    elif form == "credit":
        step.kind, step.code = "credit", sources[0].removeprefix("value:")
    elif form == "shows":
        step.kind, step.code, step.output = "doctest", sources[0], options["condition"] + "\n"
    elif form == "raises":
        body, message = textwrap.indent(sources[0], "    "), f"It should raise {options['message']}"
        step.code = _EXPECTS_EXCEPTION.format(body=body, condition=options["condition"], message=message)
    elif form == "either":  # its operands must be evaluated lazily, which only the whole statement does
        step.code = guarded(ast.parse(options["whole"]), ast.unparse)
    else:
        step.kind, step.comparisons = "assert", [_comparison(sources, options["condition"])]
        step.code = f"raise AssertionError({options['message']!r})"
    return step


def _comparison(sources: list[str], condition: str) -> Comparison:
    """Convert a condition of the values _0, _1 and so on. A prefix of each source says what is taken of it."""
    views = [source.partition(":") for source in sources]
    operands = [_OLD_VIEWS[view].format(expression) for view, _, expression in views]
    inside = ast.parse(condition.replace("_nose.", "__import__('nose')."), mode="eval")
    return Comparison(operands, guarded(inside, ast.unparse), outside=condition)
