"""Recognises a declared mistake in a random variable, although the student's draws differ from the author's."""

import math
import re
from typing import Any

import numpy as np

from grader.judge.base import Question, Verdict
from grader.judge.close import Close
from grader.judge.compare import as_array

_ENOUGH_DRAWS = 30
_STANDARD_ERRORS = 4
_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?")


class SameSpread(Close):
    """Compares two wrong answers to a property of variables.

    They are alike if they fail the same assertion, and have the same values or the same mean and spread.
    """

    def trace(self, got: object, question: Question, verdict: Verdict) -> object:
        return {"failed": _NUMBER.sub("", verdict.message), "values": got}

    def alike(self, trace: Any, known: Any) -> bool | None:
        if type(known) is not dict:  # a plan of the first release stored only the values
            return super().alike(trace["values"], known)
        if trace["failed"] != known["failed"] or len(trace["values"]) != len(known["values"]):
            return False
        for yours, theirs in zip(trace["values"], known["values"]):
            if not (super().alike(yours, theirs) or _same_mean_and_spread(yours, theirs)):
                return False
        return True


def _same_mean_and_spread(first: object, second: object) -> bool:
    a, b = as_array(first), as_array(second)
    if a is None or b is None or a.shape != b.shape or a.size < _ENOUGH_DRAWS:
        return False
    with np.errstate(all="ignore"):
        allowed = _STANDARD_ERRORS / math.sqrt(a.size)
        same_mean = abs(a.mean() - b.mean()) < allowed * math.hypot(a.std(), b.std())
        same_spread = abs(np.log(a.std() / b.std())) < allowed
    return bool(same_mean and same_spread)
