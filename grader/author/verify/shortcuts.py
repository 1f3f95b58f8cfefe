"""Answers that take no work, which no assignment may reward."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from grader.engine.plan import CaseInput, ProblemPlan
from grader.judge.compare import Tolerance, matches

CONSTANTS = (0, math.inf, -math.inf, math.nan, True, False)
_EXACT = Tolerance(0, 0)

Function = Callable[..., object]


def doing_nothing(problem: ProblemPlan) -> Function | None:
    """Return the answer that does nothing: a function that returns None, or None itself for a variable."""
    if problem.traits.is_value:
        return None
    return _always(None)


def shortcuts(problem: ProblemPlan) -> Iterator[tuple[str, object]]:
    """Yield each answer that takes no work, after its name for the author."""
    yield "Doing nothing", doing_nothing(problem)
    for constant in CONSTANTS:
        if not problem.traits.is_value:
            yield f"Always returning {constant}", _always(constant)
        elif not _is_the_right_value(constant, problem):
            yield f"The value {constant}", constant
    examples = _public_inputs(problem)
    if examples and problem.traits.has_parameters:
        yield "A table of the public answers", _looking_up(examples)


def ignoring_rng(problem: ProblemPlan, right: Function) -> Iterator[tuple[str, Function]]:
    """Yield samplers that are right but do not use the `rng` that they are given, each after what it uses."""
    judges = [case.judge for case in problem.cases if not case.is_property]
    if "rng" in problem.parameters and any(judge.by_chance for judge in judges):
        yield "a fixed seed of its own", _with_own_generator(right, seed=0)
        yield "an unseeded generator of its own", _with_own_generator(right, seed=None)


def _always(value: object) -> Function:
    return lambda *arguments, **keywords: value


def _is_the_right_value(constant: float, problem: ProblemPlan) -> bool:
    return any(matches(constant, trial.expected, _EXACT) for case in problem.cases for trial in case.trials)


def _public_inputs(problem: ProblemPlan) -> list[CaseInput]:
    return [trial for case in problem.cases if case.public and not case.is_property for trial in case.trials]


def _looking_up(examples: list[CaseInput]) -> Function:
    """Return a function that knows the answers to these inputs, and gives the first answer for any other."""

    def look_up(*arguments: object, **keywords: object) -> object:
        for example in examples:
            if matches(list(arguments), list(example.arguments.values()), _EXACT):
                return example.expected
        return examples[0].expected

    return look_up


def _with_own_generator(sampler: Function, seed: int | None) -> Function:
    def replaced(argument: object) -> object:
        if isinstance(argument, np.random.Generator):
            return np.random.default_rng(seed)
        return argument

    return lambda *arguments: sampler(*map(replaced, arguments))
