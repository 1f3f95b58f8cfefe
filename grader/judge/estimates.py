"""Judges a random estimate, such as a Monte Carlo loss, by its mean over many calls."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from grader.judge.base import Arguments, Tolerance, Trial, Verdict, wrong
from grader.judge.close import ATOL, RTOL, Close
from grader.judge.compare import compare
from grader.judge.preview import number, preview

FALSE_ALARMS = 1e-9  # for each sample, where the mean of the calls is normal
SURE_MARGIN = 1.5  # an answer that is this many tolerances off fails again with other random numbers
_LEAST_CALLS = 100
# An answer fails for its noise alone at this many times the allowed spread. Heavy tails need the room.
_NOISE_MARGIN = 3
_FARTHEST_USUALLY = 4  # standard deviations from the mean, where the tails are light
_MOST_PAIRED = 8  # numbers in a result, up to which the difference of each two is tested too
_ALIKE_WITHIN = 4.5  # standard errors
_FAILURES_OF_THE_TEST = ("biased", "noisy")
_ANY_VALUE = Tolerance(0, math.inf)


def _each_part(value: Any, change: Callable[[np.ndarray], object]) -> object:
    """Return a result with `change` applied to each number or array. Raise TypeError for anything else in it."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        changed = {key: _each_part(value[key], change) for key in sorted(value, key=str)}
        return {key: changed[key] for key in value}
    if isinstance(value, tuple):
        return tuple(_each_part(item, change) for item in value)
    if isinstance(value, list):
        return [_each_part(item, change) for item in value]
    if hasattr(value, "detach"):  # a torch tensor
        value = value.detach().double().numpy()
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError("not real numbers")
    return change(array)


def _flat(value: object) -> np.ndarray:
    """Return all the numbers of a result in one vector."""
    parts = [np.zeros(0)]
    _each_part(value, lambda array: parts.append(array.flatten()))
    return np.concatenate(parts)


def _laid_out(numbers: np.ndarray, like: object) -> object:
    """Undo `_flat`: return these numbers in the form of the result `like`."""
    left = [numbers]

    def take(array: np.ndarray) -> object:
        part, left[0] = np.split(left[0], [array.size])
        return part.reshape(array.shape) if array.ndim else float(part[0])

    return _each_part(like, take)


def _copies(arguments: Arguments) -> dict[str, object]:
    """Return a copy of each argument that is an array, a list or a tensor of data."""
    copies: dict[str, object] = {}
    for name, value in arguments.items():
        if isinstance(value, np.ndarray | list):
            copies[name] = value.copy()
        elif hasattr(value, "clone") and not getattr(value, "requires_grad", True):
            copies[name] = value.clone()
    return copies


def _summarise(call: Callable[..., object], arguments: Arguments, calls: int) -> dict[str, object]:
    """Call the answer many times, in its own process, and return the mean and the spread of each number."""
    untouched = _copies(arguments)  # An answer that changes its argument must not shift its later calls.
    first = call()
    try:
        origin = _flat(first)
    except (TypeError, ValueError):
        return {"mean": first}
    # Sums are taken from the first result, so that a large mean does not round the spread away.
    total, squares = np.zeros_like(origin), np.zeros_like(origin)
    lowest = highest = np.zeros_like(origin)
    paired = origin.size if origin.size <= _MOST_PAIRED else 0
    products = np.zeros((paired, paired))
    for _ in range(calls - 1):
        step = _flat(call(**_copies(untouched))) - origin
        total += step
        squares += step**2
        products += np.outer(step[:paired], step[:paired])
        lowest, highest = np.minimum(lowest, step), np.maximum(highest, step)
    spread = np.sqrt(np.maximum(squares - total**2 / calls, 0) / (calls - 1))
    follows_rng = True
    if isinstance(arguments.get("rng"), np.random.Generator):
        once, again = (_flat(call(**_copies(untouched), rng=np.random.default_rng(1))) for _ in range(2))
        follows_rng = bool(np.allclose(once, again, rtol=1e-9, atol=0))
    return {
        "first": first,
        "mean": _laid_out(origin + total / calls, first),
        "spread": _laid_out(spread, first),
        "farthest": np.maximum(highest - total / calls, total / calls - lowest),
        "covariance": (products - np.outer(total[:paired], total[:paired]) / calls) / (calls - 1),
        "positions": _laid_out(np.arange(origin.size), first) if paired else (),
        "follows_rng": follows_rng,
    }


class _Sample(NamedTuple):
    """The mean and the standard deviation over the calls: of each number of a result, and then of their differences.

    Parts that share their noise, as a loss and its largest term do, show a fault far more clearly in their difference.
    """

    mean: np.ndarray
    spread: np.ndarray


class Estimate(Close):
    """Accepts a random answer whose mean over `calls` calls agrees with the reference's, in every number.

    An answer may vary up to `noise` times as much as the reference does. More noise than that buys no tolerance.
    """

    by_chance = True
    repeats = 3

    def __init__(self, calls: int = 500, noise: float = 4, rtol: float = RTOL, atol: float = ATOL) -> None:
        super().__init__(rtol, atol)
        if type(calls) is not int or calls < _LEAST_CALLS or not 1 <= noise < math.inf:
            raise ValueError(f"Estimate takes calls= from {_LEAST_CALLS} up, and noise= from 1 up")
        self.calls, self.noise = calls, noise

    def around(self, public: bool) -> Callable[..., object]:
        calls = self.calls

        def many_calls(call: Callable[..., object], arguments: Arguments) -> object:
            return _summarise(call, arguments, calls)

        return many_calls

    def expect(self, answer: object) -> object:
        summary = _summary(answer)
        if "spread" not in summary or not np.isfinite(_flat([summary["mean"], summary["spread"]])).all():
            raise ValueError(
                "Estimate needs a reference that returns finite numbers, arrays or a tuple of them"
            )
        return summary

    def attributes(self, trials: Sequence[Trial]) -> dict[str, Any]:
        returned = [trial for trial in trials if type(trial.expected) is dict]  # the others must raise
        singles = [Trial(trial.arguments, trial.expected["first"], []) for trial in returned]
        return super().attributes(singles or trials)

    def runs(self, answer: object) -> list[int]:
        """Use another seed than the reference had, since the test takes the two samples to be independent."""
        return [1]

    def about_result(self, trial: Trial) -> Trial:
        return Trial(trial.arguments, trial.expected["mean"], trial.returned_parts or trial.parts)

    def answer(self, got: Any, trial: Trial) -> object:
        return self.about_result(trial).in_order(_summary(got[0]).get("mean"))

    def shown(self, trial: Trial) -> str:
        if type(trial.expected) is not dict:
            return preview(trial.expected)
        return f"{preview(trial.expected['mean'])}, on average over {self.calls} calls"

    def for_patterns(self, got: object, trial: Trial) -> None:
        return None

    def compare(self, got: Any, trial: Trial) -> Verdict:
        result = self.about_result(trial)
        of_form = compare(self.answer(got, trial), result.expected, _ANY_VALUE, result.parts)
        if of_form.failure_kind:
            return of_form
        yours, ours = self._sample(got[0], trial), self._sample(trial.expected, trial)
        if yours is None or ours is None:
            return wrong("finite", "The results are not finite numbers of the same shape on every call")
        if trial.expected["follows_rng"] and _summary(got[0]).get("follows_rng") is not True:
            return wrong("rng", "Two calls with generators in the same state gave different results")
        return self._test(yours, ours, trial)

    def confirm(self, verdict: Verdict, repeated: Iterable[Verdict]) -> Verdict:
        """Let a failure of the test stand only if each new pair of samples fails too, or nearly does.

        With heavy tails, one sample of the answer or of the reference may be far off, but several in a row are not.
        """
        if verdict.failure_kind in _FAILURES_OF_THE_TEST:
            for again in repeated:
                if not again.failure_kind and again.margin < 1 / SURE_MARGIN:
                    return again
        return verdict

    def _sample(self, reply: object, trial: Trial) -> _Sample | None:
        """Return the numbers in a reply, or None if they do not fit the reference's. Student code may have made it."""
        result, summary = self.about_result(trial), _summary(reply)
        first, second = _pairs(trial)
        try:
            mean, spread = (_flat(result.in_order(summary.get(key))) for key in ("mean", "spread"))
            if not mean.shape == spread.shape == _flat(result.expected).shape:
                return None
            if first.size:
                positions = _flat(result.in_order(summary["positions"])).astype(int)
                shared = np.asarray(summary["covariance"], float)[positions[first], positions[second]]
                variance = spread[first] ** 2 + spread[second] ** 2 - 2 * shared
                mean = np.append(mean, mean[first] - mean[second])
                spread = np.append(spread, np.sqrt(np.maximum(variance, 0)))
            return _Sample(mean, np.abs(spread)) if np.isfinite([mean, spread]).all() else None
        except (TypeError, ValueError, LookupError):
            return None

    def _limits(self, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        """Return how much each entry of a sample may vary, and how far rounding may move it."""
        mean, spread = _flat(trial.expected["mean"]), _flat(trial.expected["spread"])
        rounding = self._tolerance().around(mean) + 1e-300
        is_random = spread > rounding
        if is_random.any():
            # Where the tails are heavy, another sample of the reference itself may vary much more than this one.
            spread = np.maximum(spread, trial.expected["farthest"] / _FARTHEST_USUALLY)
            # A number that the reference works out exactly may still be estimated.
            spread = self.noise * np.where(is_random, spread, spread[is_random].min())
        first, second = _pairs(trial)
        allowed, rounding = (np.append(each, each[first] + each[second]) for each in (spread, rounding))
        return allowed, rounding

    def _test(self, yours: _Sample, ours: _Sample, trial: Trial) -> Verdict:
        """Run Welch's test on each number, with Bonferroni's correction, and a limit on the answer's spread."""
        if not ours.mean.size:
            return Verdict()
        names = list(_names(self.about_result(trial)))
        names += [f"{names[first]} minus {names[second]}" for first, second in zip(*_pairs(trial))]
        allowed, rounding = self._limits(trial)
        error = np.hypot(np.minimum(yours.spread, allowed), ours.spread) / math.sqrt(self.calls)
        tolerance = self._critical_value(len(error)) * error + rounding
        off = np.abs(yours.mean - ours.mean) / tolerance
        noisy = yours.spread / (_NOISE_MARGIN * allowed + rounding)
        if noisy.max() > 1:
            at = int(noisy.argmax())
            spreads = f"{number(yours.spread[at], 3)}, where the reference's is {number(ours.spread[at], 3)}"
            message = f"From call to call, {names[at]} has a standard deviation of {spreads}"
            return Verdict("noisy", message, float(max(noisy.max(), off.max())))
        if off.max() <= 1:
            return Verdict(margin=float(max(noisy.max(), off.max())))
        at = int(np.argmax(off > 1))  # The first, since a number tells a student more than a difference does.
        means = f"{number(yours.mean[at])} and should be {number(ours.mean[at])} ± {number(tolerance[at], 2)}"
        message = f"Over {self.calls} calls, the mean of {names[at]} is {means}"
        if ours.spread[at] > rounding[at] and not yours.spread.any():
            message += ". Every call gave the same result. If the function sets a seed, take that out"
        return Verdict("biased", message, float(off.max()))

    def _critical_value(self, numbers: int) -> float:
        """Return the quantile of Student's t for the rate of false alarms, by Wallace's approximation."""
        normal, freedom = NormalDist().inv_cdf(FALSE_ALARMS / 2 / numbers), self.calls - 1
        return math.sqrt(freedom * math.expm1(normal**2 / (freedom - 0.5)))

    def trace(self, got: Any, trial: Trial, verdict: Verdict) -> object:
        yours = self._sample(got[0], trial)
        if yours is None or verdict.failure_kind not in _FAILURES_OF_THE_TEST:
            return {"failure": verdict.failure_kind, "message": verdict.message}
        allowed, rounding = self._limits(trial)
        # Noise must not make an answer look like every mistake.
        error = np.minimum(yours.spread, allowed) / math.sqrt(self.calls) + rounding / _ALIKE_WITHIN
        return {"mean": yours.mean, "error": error, "is_sure": verdict.margin > SURE_MARGIN}

    def would_recur(self, trace: object, verdict: Verdict) -> bool:
        return verdict.margin > SURE_MARGIN

    def alike(self, trace: Any, known: Any) -> bool | None:
        if "mean" not in trace or "mean" not in known:
            return bool(trace.keys() == known.keys() and trace == known)
        error = np.hypot(trace["error"], known["error"])
        if (np.abs(trace["mean"] - known["mean"]) > _ALIKE_WITHIN * error).any():
            return False
        return known["is_sure"] or None  # so near the right mean, many faults look the same


def _summary(reply: object) -> dict[str, Any]:
    """Return what `_summarise` gave. A call that also changes an object has that as the first part of its reply."""
    if type(reply) is tuple and reply:
        reply = reply[0]
    return reply if type(reply) is dict else {"mean": reply}


def _pairs(trial: Trial) -> tuple[np.ndarray, ...]:
    """Return the positions of the first and of the second number of each difference that is tested."""
    return np.triu_indices(len(trial.expected.get("covariance", ())), 1)


def _names(result: Trial) -> Iterator[str]:
    """Yield what a message calls each number of a result."""
    named = {"the result": result.expected}
    if type(result.expected) is tuple and len(result.parts) == len(result.expected):
        named = dict(zip(result.parts, result.expected))
    elif type(result.expected) is dict:  # in the order of `_flat`
        named = {f"the result[{key!r}]": result.expected[key] for key in sorted(result.expected, key=str)}
    for name, part in named.items():
        size = _flat(part).size
        yield from [name] if size == 1 else (f"entry {index} of {name}" for index in range(size))
