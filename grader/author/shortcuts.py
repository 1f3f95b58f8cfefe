"""Keeps an answer that takes no work from earning a sound hidden case.

An edge case whose right answer is None is sound, and so is a property that a constant passes on a rare draw.
The planner mends both. A case that cannot be mended is left as it is, for the planner or `verify` to refuse.
An edge case whose answer is a constant, such as 0, is the author's own partial credit, and is never changed.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from grader.author.planned import PlannedProblem
from grader.author.problem import CaseSpec, name_for_author
from grader.core import wire
from grader.engine.plan import Case, PlannedTrial, ProblemPlan, digest
from grader.errors import AuthorError

CONSTANTS = (0, 1, math.inf, -math.inf, math.nan, True, False)
MAX_SEEDS = 6  # that are tried for one property


def doing_nothing(problem: ProblemPlan) -> object:
    """Return the answer that does nothing: a function that returns None, or None itself for a variable."""
    if problem.traits.is_value:
        return None
    return always(None)


def always(value: object) -> Callable[..., object]:
    """Return a function that ignores its arguments and returns this value."""
    return lambda *arguments, **keywords: value


def mend_cases(planned: PlannedProblem, make_case: Callable[[CaseSpec, list[PlannedTrial]], Case]) -> None:
    """Change each case with points that a shortcut would earn. `make_case` gives some inputs their judge."""
    plan = planned.plan
    if not plan.traits.has_parameters:
        return
    specs = {spec.name: spec for spec in planned.declared.cases}
    paid = [case for case in plan.cases if case.points]
    for index, case in enumerate(plan.cases):
        if case.points and case.is_property:
            plan.cases[index] = _with_telling_seed(planned, case)
        elif case.points and not case.judge.by_chance and _earns(planned, always(None), case):
            others = _inputs_to_borrow(case, paid, specs)
            longer = (make_case(specs[case.name], [*case.trials, trial]) for trial in others)
            plan.cases[index] = _retitled(_first_not_earned(planned, [always(None)], longer)) or case


def _retitled(case: Case | None) -> Case | None:
    """Say that an input was added, so that a student who fails only that one does not hunt in the edge case."""
    if case:
        case.title = f"{case.title.rstrip('.')} (with one more input, whose answer differs)."
    return case


def refuse_reward_for_nothing(planned: PlannedProblem) -> None:
    """Raise AuthorError if an answer that does nothing earns points, since no grade could then be trusted."""
    plan = planned.plan
    for case in plan.cases:
        if case.points and _earns(planned, doing_nothing(plan), case):
            raise AuthorError(
                f"{plan.name}: an answer that does nothing earns the points of {name_for_author(case.name)}. "
                "The grader judges what an answer returns, what it prints or writes if it returns nothing, and how it "
                "changes an object. Give the case an input on which one of those shows, or use a property."
            )


def _earns(planned: PlannedProblem, answer: object, case: Case) -> bool:
    """Return whether an answer earns any of a case's points."""
    try:
        # Nearly every shortcut fails a case's first input, and then the others need not be run.
        if len(case.trials) > 1 and not planned.run(answer, [replace(case, trials=case.trials[:1])]).score():
            return False
        return planned.run(answer, [case]).score() > 0
    except AuthorError:
        return False  # A judge that fails on such an answer withholds that one grade, and `verify` names it.


def _first_not_earned(planned: PlannedProblem, answers: list[object], cases: Iterable[Case]) -> Case | None:
    for case in cases:
        if not any(_earns(planned, answer, case) for answer in answers):
            return case
    return None


def _inputs_to_borrow(case: Case, paid: list[Case], specs: dict[str, CaseSpec]) -> list[PlannedTrial]:
    """Return copies of the other hidden inputs that are judged as this case is, the most ordinary first.

    A public input would not do, since its answer can be copied.
    """
    others = []
    for other in paid:
        has_same_judge = specs[other.name].judge is specs[case.name].judge
        if other is not case and (has_same_judge or digest(other.judging) == digest(case.judging)):
            others.append(other)
    others.sort(key=lambda other: not specs[other.name].must_vary)  # those of `inputs` come first
    trials = [replace(trial, mistakes={}) for other in others for trial in other.trials]
    return sorted(trials, key=lambda trial: (trial.must_raise, trial.time_factor))


def _with_telling_seed(planned: PlannedProblem, case: Case) -> Case:
    """Return a property with the first seed on which 0 and 1 both fail it, or unchanged if there is none."""
    (trial,) = case.trials
    first = trial.arguments["rng"].number
    seeds = [wire.Seed(first + step) for step in range(MAX_SEEDS)]
    redrawn = (replace(case, trials=[replace(trial, arguments=trial.arguments | {"rng": s})]) for s in seeds)
    return _first_not_earned(planned, [always(0), always(1)], redrawn) or case
