"""Collects the evidence about a failed problem, and asks the hint rules for a hint."""

import logging
from typing import cast

from grader.engine.editing import Editor
from grader.engine.problem_run import Observation, ProblemRun
from grader.hints.behaviour import TOO_SLOW
from grader.hints.code import Code
from grader.hints.evidence import Call, Evidence, Signature
from grader.hints.hint import Hint
from grader.hints.rules import find_hint


def diagnose(attempt: ProblemRun, editor: Editor | None = None) -> Hint | None:
    """Return the hint for a failed problem, if there is one. It never raises, since no grade may depend on it."""
    try:
        return _diagnose(attempt, editor or Editor())
    except Exception:  # an author's judge may not foresee every wrong answer
        logging.getLogger(__name__).info("No hint for %s.", attempt.problem.name, exc_info=True)
        return None


def _diagnose(attempt: ProblemRun, editor: Editor) -> Hint | None:
    """Gather the evidence from a failed run of a problem, and return the hint that explains it, if any."""
    problem = attempt.problem
    editor.faulty.add(problem.name)
    # A call that was stopped has no result and no exception, so it says nothing about the code's logic.
    ended = [seen for seen in attempt.observations if seen.reply.exception or not seen.reply.failure]
    if not any(seen.verdict.failure_kind for seen in ended):
        return TOO_SLOW if attempt.timeouts else None
    calls = {_call(seen, with_signature=bool(problem.hints)): seen.trial for seen in ended}
    code = Code(attempt.code, problem.name)
    with editor.rerunner(attempt, code, calls) as rerunner:
        evidence = Evidence(
            calls=list(calls),
            code=code,
            parameters=list(problem.parameters),
            declared=problem.hints,
            is_variable=problem.traits.is_value,
            rerunner=rerunner,
        )
        return find_hint(evidence)


def _call(seen: Observation, with_signature: bool) -> Call:
    """Turn an observation into the `Call` that the hint rules read."""
    call = Call(
        judge=seen.case.judge,
        question=seen.trial,
        reply=seen.reply,
        verdict=seen.verdict,
        is_public=seen.case.public,
        is_property=seen.case.is_property,
        must_raise=seen.trial.must_raise,
        mistakes=cast(dict[str, Signature], seen.trial.mistakes),
    )
    if call.failed and with_signature:  # a sampler's signature is slow to compute
        call.signature = cast(Signature, seen.failure_signature)
    return call
