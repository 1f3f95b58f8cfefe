"""Defines the judge for an input on which the reference raises an exception."""

import math
from typing import Any

from grader.judge.base import Question, Verdict
from grader.judge.close import Close
from grader.judge.preview import preview

_RETURNS = (
    "should_raise",
    "For some inputs it must raise an exception, but it returns a value. The docstring says which inputs.",
)
_OTHER_EXCEPTION = (
    "other_exception",
    "It raises an exception where it should, but not the kind of exception that the docstring asks for.",
)


class Raises(Close):
    """Words the failure of an answer that did not raise the expected exception.

    Two such answers are alike if they return the same value, or raise the same other class of exception.
    """

    def compare(self, got: object, question: Question) -> Verdict:
        message = f"It returned {preview(got)} and should raise {question.expected}"
        return Verdict("raises", message, math.inf, hint=_RETURNS)

    def another(self, text: str, question: Question) -> Verdict:
        """Return the verdict on an answer that raised another exception, whose text is given."""
        message = f"It should raise {question.expected}, and raised {text}"
        return Verdict("raises", message, math.inf, hint=_OTHER_EXCEPTION)

    def shown(self, question: Question) -> str:
        return f"raises {question.expected}"

    def for_patterns(self, got: object, question: Question) -> None:
        return None

    def trace(self, got: Any, question: Question, verdict: Verdict) -> object:
        if verdict.hint is _OTHER_EXCEPTION:
            return {"raised": got.description.partition(":")[0]}
        return got
