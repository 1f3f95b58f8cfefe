"""Answers that take no work, which no assignment may reward."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.engine.plan import ProblemPlan
from grader.judge.compare import Tolerance, matches

CONSTANTS = (0, math.inf, -math.inf, math.nan, True, False)
_EXACT = Tolerance(0, 0)


def doing_nothing(problem: ProblemPlan) -> Any:
    """Return the answer that does nothing: a function that returns None, or None itself for a variable."""
    if problem.traits.is_value:
        return None
    return lambda *arguments, **keywords: None


def shortcuts(problem: ProblemPlan) -> Iterator[tuple[str, Any]]:
    """Yield each answer that takes no work, with its name for the author."""
    yield "Doing nothing", doing_nothing(problem)
    for constant in CONSTANTS:
        if not problem.traits.is_value:
            yield f"Always returning {constant}", lambda *arguments, constant=constant, **keywords: constant
        elif not any(
            matches(constant, trial.expected, _EXACT) for case in problem.cases for trial in case.trials
        ):
            yield f"The value {constant}", constant
    public = [
        trial for case in problem.cases if case.public and not case.is_property for trial in case.trials
    ]

    def look_up(*arguments: Any, **keywords: Any) -> Any:
        same = (t for t in public if matches(list(arguments), list(t.arguments.values()), _EXACT))
        return next(same, public[0]).expected

    if public and problem.traits.has_parameters:
        yield "A table of the public answers", look_up


def ignoring_rng(problem: ProblemPlan, right: Callable[..., Any]) -> Iterator[tuple[str, Any]]:
    def with_seed(seed: int | None) -> Callable[..., Any]:
        return lambda *arguments: right(
            *(np.random.default_rng(seed) if isinstance(a, np.random.Generator) else a for a in arguments)
        )

    judges = [case.judge for case in problem.cases if not case.is_property]
    if "rng" in problem.parameters and any(judge.by_chance for judge in judges):
        yield "a fixed seed of its own", with_seed(0)
        yield "an unseeded generator of its own", with_seed(None)
