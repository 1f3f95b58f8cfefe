"""The judge of an input on which the reference raises."""

from typing import Any

from grader.judge.base import Question, Verdict
from grader.judge.close import Close
from grader.judge.preview import preview

_RETURNS = (
    "should_raise",
    "Some inputs must be refused with an exception, and it accepts them. Read the docstring.",
)
_ANOTHER = (
    "other_exception",
    "It does raise on inputs that it must refuse, but not the exception that is asked for.",
)


class Raises(Close):
    """One wrong answer is like another if it returns the same, or raises the same other class."""

    def compare(self, got: Any, question: Question) -> Verdict:
        message = f"It returned {preview(got)} and should raise {question.expected}"
        return Verdict("raises", message, float("inf"), hint=_RETURNS)

    def another(self, text: str, question: Question) -> Verdict:
        return Verdict(
            "raises", f"It should raise {question.expected}, and raised {text}", float("inf"), hint=_ANOTHER
        )

    def shown(self, question: Question) -> str:
        return f"raises {question.expected}"

    def for_patterns(self, got: Any, question: Question) -> None:
        return None

    def trace(self, got: Any, question: Question, verdict: Verdict) -> Any:
        return {"raised": got.description.partition(":")[0]} if verdict.hint is _ANOTHER else got
