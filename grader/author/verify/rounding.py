"""Verifies from the reference alone that a right answer which rounds differently stays within the tolerance."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from grader.author.planned import PlannedProblem
from grader.author.verify.report import ProblemReport
from grader.core.values.tables import Table
from grader.core.values.tensors import Tensor
from grader.engine.plan import Case, PlannedTrial
from grader.engine.problem_run import Observation
from grader.errors import AuthorError
from grader.judge.close import Close

_RESULT_ERROR = 4  # machine epsilons
# How far inputs are moved, in units of their last place. One rounding is half a unit, which cannot be written down.
_MOVED, _FURTHER, _FURTHEST = 4, 16, 64
_NEAR_ONE = 0.01  # A probability this near to 1 is there on purpose, and 1 - p is then exact.
_EXACT_BITS = 10  # A whole number is exact, and so is a short binary fraction such as 0.375.

Change = Callable[[np.ndarray], np.ndarray]


def try_rounding(planned: PlannedProblem, report: ProblemReport) -> None:
    """Move each input and each result by a rounding error, and report the cases whose tolerance is then missed."""
    for case in planned.plan.cases:
        if case.is_property or not isinstance(case.judge, Close) or case.judge.by_chance:
            continue
        trials = [trial for trial in case.trials if _is_computed(trial)]
        try:
            with np.errstate(all="ignore"):
                of_result = max((_margin_of_result(case, trial) for trial in trials), default=0.0)
                of_inputs = _margin_of_inputs(planned, case, trials)
        except AuthorError:
            continue  # An author's judge need not accept inputs that the author never gave.
        report.worst_right = max(report.worst_right, of_result, of_inputs)
        if of_result > 1:
            report.add(
                "tolerance_too_tight",
                f"The case {case.name} fails an answer that differs from the reference only in its last digits. "
                f"Make rtol and atol at least {_least_tolerance(case)}.",
            )
        elif of_inputs > 1:
            report.add(
                "ill_conditioned",
                f"In the case {case.name}, a rounding error in the inputs moves the result by {of_inputs:.2g} times "
                "the tolerance, so a right answer may fail. Use inputs of more moderate size that are further "
                "from singular, or widen the tolerance, as with judge=Close(rtol=..., atol=...).",
            )


def _least_tolerance(case: Case) -> str:
    epsilon = max(_epsilon(trial) for trial in case.trials)
    return f"{10 ** np.ceil(np.log10(100 * epsilon)):.0e}"


def _is_computed(trial: PlannedTrial) -> bool:
    """Return whether a result holds a rounded number. A count does not, nor does a choice among the inputs."""
    given = np.abs(floats_in([trial.arguments, trial.options.get("objects")]))
    result = floats_in(trial.expected)
    return not np.isin(np.abs(result[_is_rounded(result)]), given).all()


def _margin_of_result(case: Case, trial: PlannedTrial) -> float:
    """Return how much of the tolerance is used up by an error in the last digits of the result."""
    error = _RESULT_ERROR * _epsilon(trial)
    moved = _changed(trial.expected, lambda x: np.where(_is_rounded(x), x * (1 + error), x))
    margin = case.judge.compare(moved, trial).margin
    is_exact = case.judge.compare(trial.expected, trial).failure_kind is None
    return min(margin, 1e9) if is_exact else 0.0


def _margin_of_inputs(planned: PlannedProblem, case: Case, trials: list[PlannedTrial]) -> float:
    """Return how much of the tolerance is used up when the inputs move by a rounding error."""
    worst = 0.0
    trials = [trial for trial in trials if _is_rounded(floats_in(trial.arguments)).any()]
    for trial, seen in zip(trials, _run(planned, case, trials, _MOVED)):
        margin = seen.verdict.margin / (2 * _MOVED)
        if seen.verdict.failure_kind and (
            seen.verdict.failure_kind != "close" or _jumps(planned, case, trial)
        ):
            continue
        worst = max(worst, min(margin, 1e9))
    return worst


def _jumps(planned: PlannedProblem, case: Case, trial: PlannedTrial) -> bool:
    """Return whether the input lies on a boundary, on purpose: past it, the result does not go on moving."""
    (further,) = _run(planned, case, [trial], _FURTHER)
    if further.reply.failure:
        return True
    (furthest,) = _run(
        planned, case, [replace(trial, expected=case.judge.expect(further.reply.value))], _FURTHEST
    )
    return furthest.verdict.failure_kind != "close"


def _run(planned: PlannedProblem, case: Case, trials: list[PlannedTrial], error: int) -> list[Observation]:
    """Run the reference on these inputs, with each number moved by `error` units of its last place."""

    def move(x: np.ndarray) -> np.ndarray:
        # The direction depends on the value alone, so ties stay ties and a symmetric matrix stays symmetric.
        bits = np.abs(x).astype(np.float64).view(np.uint64)
        mixed = (bits ^ (bits >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
        direction = np.where(mixed >> np.uint64(63), 1, -1)
        may_move = _is_rounded(x) & (np.abs(1 - np.abs(x)) > _NEAR_ONE)
        return np.where(may_move, x + direction * error * np.spacing(x), x)

    moved = [replace(trial, arguments=_changed(trial.arguments, move), state=None) for trial in trials]
    answer = planned.checks.answers[planned.plan.name]
    return planned.run(answer, [replace(case, trials=moved)]).observations


def _is_rounded(x: np.ndarray) -> np.ndarray:
    """Return which entries may hold a rounding error."""
    with np.errstate(all="ignore"):
        scaled = np.frexp(x.astype(np.float64))[0] * 2**_EXACT_BITS
        return np.asarray(np.isfinite(x) & (x != np.round(x)) & (scaled != np.round(scaled)))


def _epsilon(trial: PlannedTrial) -> float:
    """Return the machine epsilon of the result. A plain float shows none, so then the arguments decide."""
    arrays = [x for x in _arrays(trial.expected) if x.ndim] or _arrays(trial.arguments)
    return max((float(np.finfo(x.dtype).eps) for x in arrays), default=float(np.finfo(float).eps))


def _arrays(value: object) -> list[np.ndarray]:
    """Return every float and array of floats in a value, as arrays."""
    found: list[np.ndarray] = []

    def note(x: np.ndarray) -> np.ndarray:
        found.append(x)
        return x

    _changed(value, note)
    return found


def floats_in(value: object) -> np.ndarray:
    """Return every float in a value, as one array."""
    return np.concatenate([np.zeros(0), *(x.ravel() for x in _arrays(value))])


def _changed(value: Any, change: Change) -> Any:
    """Return a value with `change` applied to its floats. Labels, and types that are not known here, are kept."""
    if type(value) is float:
        return float(change(np.array(value)))
    if isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f":
        return change(np.asarray(value)).astype(value.dtype)[() if np.isscalar(value) else ...]
    if type(value) in (list, tuple):
        return type(value)(_changed(item, change) for item in value)
    if type(value) is dict:
        return {key: _changed(item, change) for key, item in value.items()}
    if isinstance(value, Tensor):
        return replace(value, entries=_changed(value.entries, change))
    if isinstance(value, Table):
        return replace(value, data=_changed(value.data, change))
    return value
