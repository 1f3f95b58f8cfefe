"""Asks the hint rules about made-up results, with no student code to run."""

from grader import Close
from grader.hints.code import Code
from grader.hints.evidence import Call, Evidence
from grader.hints.rules import RULES
from grader.judge.base import Trial
from grader.sandbox.host.calls import Reply


def call_of(got, expected, arguments=None, parts=(), judge=None):
    judge, trial = judge or Close(), Trial(arguments or {}, expected, list(parts))
    return Call(judge, trial, Reply(got), judge.compare(got, trial))


def hint_for(calls, source=""):
    """Return the first rule's hint. Unlike in grading, an exception in a rule is not caught."""
    evidence = Evidence(calls, Code([{"file": "f.py", "cell": None, "line": 1, "text": source}], "f"))
    assert evidence.failures
    return next(filter(None, (rule(evidence) for rule in RULES)), None)


def name_for(calls, source=""):
    hint = hint_for(calls, source)
    return hint.name if hint else None
