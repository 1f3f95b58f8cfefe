"""Defines the judges of samplers. They test the distribution of the draws, so any valid method passes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.core.values import adapted_in, bare_each
from grader.core.values.tensors import Tensor
from grader.core.wire import Seed
from grader.judge import evidence
from grader.judge.base import FAILURE_KINDS, Arguments, Judge, Trial, Verdict, wrong
from grader.judge.compare import as_array
from grader.judge.evidence import FINE_COLUMNS, GaussianMoments, TestResult
from grader.judge.preview import describe, number

RERUN_UP_TO = 2000  # numbers; a larger sample is drawn only once
_SKETCHED_IDS = 8  # for `features`, ids are folded into this many classes
_MOST_CELLS = 1 << 20  # in a table of counts
# For these failures, the kind alone is kept to recognise a mistake by.
_KNOWN_BY_KIND = ("rng", "repeats", "dependent", "regular", "present", "type", "finite")


class Sampler(Judge):
    """The base class of samplers' judges. A subclass needs only `uniforms`.

    Its methods get the draws as a matrix, with one row for each draw.
    """

    by_chance = True

    def uniforms(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        """Map the draws to numbers that are independent and uniform on [0, 1] if the draws are right."""
        raise NotImplementedError

    def tests(self, draws: np.ndarray, uniform: np.ndarray, arguments: Arguments) -> Iterator[TestResult]:
        """Yield the result of each test of the draws' distribution."""
        yield "distribution", evidence.histogram(uniform), "The draws' histogram has the wrong shape"
        strength, too_even = evidence.occupancy(uniform)
        failure_kind = "regular" if too_even else "distribution"
        yield failure_kind, strength, ""

    def examine(self, draws: np.ndarray, arguments: Arguments) -> tuple[np.ndarray, list[TestResult]]:
        """Return the uniform numbers and the results of the tests."""
        uniform = self.uniforms(draws, arguments)
        return uniform, list(self.tests(draws, uniform, arguments))

    def impossible(self, draws: np.ndarray, arguments: Arguments) -> str | None:
        """Return a message about a draw that has probability 0, if there is one."""
        return None

    def surprise(self, draws: np.ndarray, arguments: Arguments) -> float:
        """Return -ln of the probability that another run gives the same first column."""
        return math.inf

    def features(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        """Return a row of numbers for each draw. Their means distinguish one wrong distribution from another."""
        return (self.uniforms(draws, arguments)[:, :1] < np.linspace(0.1, 0.9, 9)).astype(float)

    def expect(self, answer: Any) -> object:
        return f"draws of shape {np.shape(answer)}"

    def runs(self, answer: Any) -> list[int]:
        """Return the seeds of the runs: one for a large sample, and three for a small one.

        Two runs with one seed and one with another show whether the answer uses its generator.
        """
        if np.size(answer) <= RERUN_UP_TO:
            return [0, 0, 1]
        return [0]

    def answer(self, got: Any, trial: Trial) -> object:
        return got[0]

    def compare(self, got: Any, trial: Trial) -> Verdict:
        arguments, runs = bare_each(trial.arguments), []
        for run in got:
            values = as_array(run)
            if values is None or (values.dtype.kind == "c" and values.imag.any()):
                message = f"The result is {describe(run)} and should be {trial.expected}"
                return wrong("present" if run is None else "type", message)
            if self.expect(values) != trial.expected:
                return wrong("shape", f"The result is {describe(values)} and should be {trial.expected}")
            if not np.isfinite(values).all():
                return wrong("finite", "Some draws are NaN or infinite")
            runs.append(_rows(values))
            if cause := self.impossible(runs[-1], arguments):
                return wrong("support", cause)
        with np.errstate(all="ignore"):
            return self._test_runs(runs, arguments, _has_generator(trial))

    def _test_runs(self, runs: list[np.ndarray], arguments: Arguments, has_generator: bool) -> Verdict:
        """Test the first run's distribution, and then whether the reruns show that the draws follow the seed."""
        draws = runs[0]
        verdict = self._test_distribution(draws, arguments)
        if len(runs) == 1:
            return verdict
        _, with_same_seed, with_other_seed = runs
        if has_generator and not np.allclose(draws, with_same_seed, rtol=1e-9, atol=0):
            return wrong("rng", "Two runs with generators in the same state gave different draws")
        # Wrong draws, or very likely ones, may be the same again even though they come from the generator.
        if verdict.failure_kind or not np.array_equal(draws[:, 0], with_other_seed[:, 0]):
            return verdict
        if self.surprise(draws, arguments) <= evidence.THRESHOLD:
            return verdict
        if _all_equal(draws[:, 0]):
            return wrong("distribution", "Every draw begins with the same value")
        return wrong("rng", "Two runs with different generators gave the same draws")

    def _test_distribution(self, draws: np.ndarray, arguments: Arguments) -> Verdict:
        """Run every test on a sample. Pass it if all evidence is under the threshold, or name the likeliest fault."""
        uniform, tests = self.examine(draws, arguments)
        signs = evidence.signs(uniform)
        tests.append(("distribution", evidence.dependence(signs), ""))
        margin = math.sqrt(max(0.0, *(strength for _, strength, _ in tests)) / evidence.THRESHOLD)
        if margin <= 1:
            return Verdict(margin=margin)
        failure_kind, _, message = next(test for test in tests if test[1] > evidence.THRESHOLD)
        if _all_equal(draws):
            failure_kind, message = "repeats", ""
        elif evidence.rows_look_dependent(signs):
            failure_kind, message = "dependent", ""
        return Verdict(failure_kind, message or FAILURE_KINDS[failure_kind].rstrip("."), margin)

    def trace(self, got: Any, trial: Trial, verdict: Verdict) -> object:
        """Return the kind of failure or, for a wrong distribution, the means and errors of the draws' features."""
        # Stored plans hold these keys. "step" is the kind of failure.
        values = as_array(got[0])
        if verdict.failure_kind in _KNOWN_BY_KIND or values is None:
            return {"step": verdict.failure_kind}
        if verdict.failure_kind == "shape":
            return {"step": "shape", "shape": values.shape}
        with np.errstate(all="ignore"):
            features = self.features(_rows(values), bare_each(trial.arguments))
            errors = features.std(axis=0) / math.sqrt(len(features))
            return {"means": features.mean(axis=0), "errors": errors, "count": len(features)}

    def would_recur(self, trace: Any, verdict: Verdict) -> bool:
        # A test near its threshold can go either way, and a few draws may not include an impossible value.
        return bool(verdict.margin > 1.8 and trace.get("count", math.inf) >= 50)

    def alike(self, trace: Any, known: Any) -> bool | None:
        if "means" in trace and "means" in known:
            if known["count"] < 200:
                return None
            with np.errstate(all="ignore"):
                allowed = 5.5 * np.hypot(trace["errors"], known["errors"]) + 1e-9
                return bool((np.abs(trace["means"] - known["means"]) <= allowed).all())
        if "means" in trace or "means" in known:
            # A small sample may show that something is wrong without showing what.
            if trace.get("count", known.get("count")) < RERUN_UP_TO:
                return None
            return False
        return bool(trace == known)


def _has_generator(trial: Trial) -> bool:
    """Return whether the answer is given `rng` or works on tensors. If not, it may use any source of randomness."""
    is_given = Seed in map(type, trial.arguments.values())
    return is_given or Tensor in map(type, adapted_in(trial.arguments))


def _rows(values: np.ndarray) -> np.ndarray:
    """Return the draws as a matrix of floats, with one row for each draw."""
    values = np.atleast_1d(values.real.astype(float, copy=False))
    return values.reshape(len(values), -1)


def _all_equal(draws: np.ndarray) -> bool:
    return len(draws) > 1 and bool((draws == draws[0]).all())


class Continuous(Sampler):
    """Accepts independent numbers whose distribution function is `cdf(draws, arguments)`."""

    def __init__(self, cdf: Callable[[np.ndarray, Arguments], np.ndarray]) -> None:
        self.cdf = cdf

    def uniforms(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        return np.clip(np.nan_to_num(self.cdf(draws.reshape(-1, 1), arguments)), 0, 1)

    def features(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        """Add how the errors depend on each argument that has one entry for each draw, such as its own mean."""
        plain = super().features(draws, arguments)
        features = [plain]
        for value in arguments.values():
            if type(value) is np.ndarray and value.size == draws.size:
                features.append(plain * np.where(value > value.mean(), 1, -1).reshape(-1, 1))
        return np.hstack(features)


class Normal(Sampler):
    """Accepts independent rows from a Gaussian. `mean` and `cov` name the arguments that define it."""

    def __init__(self, mean: str, cov: str) -> None:
        self.mean, self.cov = mean, cov

    def examine(self, draws: np.ndarray, arguments: Arguments) -> tuple[np.ndarray, list[TestResult]]:
        moments = GaussianMoments(draws, arguments[self.mean], arguments[self.cov])
        uniform = evidence.normal_cdf(moments.white)
        return uniform, [*moments.tests(), *self.tests(draws, uniform, arguments)]

    def features(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        white = GaussianMoments(draws, arguments[self.mean], arguments[self.cov], columns=4).white
        first, second = np.triu_indices(white.shape[1])
        return np.hstack([white, np.abs(white), white[:, first] * white[:, second]])


class MarkovChain(Sampler):
    """Accepts independent rows of ids, each a chain. `initial` and `table` name the arguments that define it."""

    def __init__(self, initial: str, table: str) -> None:
        self.initial, self.table = initial, table

    def _steps(self, draws: np.ndarray, arguments: Arguments) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the ids, a table whose last row is the initial distribution, and the row that each id came from."""
        initial = np.asarray(arguments[self.initial], float)
        if draws.shape[1] > 1:
            table = np.vstack([arguments[self.table], initial])
        else:
            table = initial[None]
        ids = draws.astype(np.intp)
        return ids, table, np.hstack([np.full((len(ids), 1), len(table) - 1), ids[:, :-1]])

    def impossible(self, draws: np.ndarray, arguments: Arguments) -> str | None:
        size = len(arguments[self.initial])
        outside = (draws != np.floor(draws)) | (draws < 0) | (draws >= size)
        if outside.any():
            return f"It drew {number(draws[outside][0])}, which is not an id in range({size})"
        ids, table, before = self._steps(draws, arguments)
        places = np.argwhere(table[before, ids] == 0)
        if not len(places):
            return None
        row, position = places[0]
        after = f" after {before[row, position]}" if position else ""
        return f"It drew {ids[row, position]}{after}, which has probability 0"

    def surprise(self, draws: np.ndarray, arguments: Arguments) -> float:
        return float(-np.log(np.asarray(arguments[self.initial])[draws[:, 0].astype(np.intp)]).sum())

    def uniforms(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        """Map each id to a random point in its own interval of the cumulative probabilities."""
        ids, table, before = self._steps(draws, arguments)
        within = np.random.default_rng(0x5EED_0F_7E57).random(ids.shape)
        return np.asarray(table.cumsum(axis=1)[before, ids] - within * table[before, ids])

    def tests(self, draws: np.ndarray, uniform: np.ndarray, arguments: Arguments) -> Iterator[TestResult]:
        ids, table, before = self._steps(draws, arguments)
        is_chain, initial = ids.shape[1] > 1, table[-1]
        counts = np.bincount(ids[:, 0], minlength=len(initial))
        strength, (word,) = evidence.strongest(evidence.binomial(counts, len(ids), initial))
        subject = f"id {word} at the start" if is_chain else f"id {word}"
        yield "distribution", strength, _wrong_frequency(subject, counts[word] / len(ids), initial[word])
        yield "regular", evidence.exactness(counts, initial), ""
        if is_chain:
            yield from _test_transitions(ids, table, before)
            yield "distribution", evidence.histogram(uniform[:, -FINE_COLUMNS:]), ""

    def features(self, draws: np.ndarray, arguments: Arguments) -> np.ndarray:
        """Count, for each row, its first id, its first pair of ids and its later pairs."""
        is_chain = draws.shape[1] > 1
        classes = _SKETCHED_IDS if is_chain else 2 * _SKETCHED_IDS
        ids = np.clip(draws, -1, 1e9).astype(np.intp) % classes
        cells, width = [ids[:, :1]], classes
        if is_chain:
            pairs = ids[:, :-1] * classes + ids[:, 1:]
            cells += [classes + pairs[:, :1], classes + classes**2 + pairs[:, 1:]]
            width += 2 * classes**2
        flat = (np.hstack(cells) + width * np.arange(len(ids))[:, None]).ravel()
        return np.bincount(flat, minlength=width * len(ids)).reshape(len(ids), width)


def _test_transitions(ids: np.ndarray, table: np.ndarray, before: np.ndarray) -> Iterator[TestResult]:
    """Test the frequency of each pair of ids: overall, at each position, and after each earlier id."""
    length, (rows, size) = ids.shape[1], table.shape
    contexts: dict[str, np.ndarray] = {"": np.zeros_like(ids)}
    if length * table.size <= _MOST_CELLS:
        contexts[" at position {}"] = np.broadcast_to(np.arange(length), ids.shape)
    if rows * table.size <= _MOST_CELLS:
        contexts[" when the id before that is {}"] = np.hstack([before[:, :1], before[:, :-1]])
    for words, contexts_of_ids in contexts.items():
        cells = (contexts_of_ids * table.size + before * size + ids).ravel()
        counts = np.bincount(cells, minlength=(contexts_of_ids.max() + 1) * table.size).reshape(
            -1, rows, size
        )
        visits = counts.sum(axis=2, keepdims=True)
        strength, (context, earlier, later) = evidence.strongest(evidence.binomial(counts, visits, table))
        # The number of visits is itself random, so the bound must cover every number that it could be.
        strength -= math.log(ids.size)
        frequency = counts[context, earlier, later] / max(visits[context, earlier, 0], 1)
        subject = f"{later} after {earlier}{words.format(context)}"
        yield "distribution", strength, _wrong_frequency(subject, frequency, table[earlier, later])


def _wrong_frequency(subject: str, frequency: float, probability: float) -> str:
    return f"The frequency of {subject} is {number(frequency, 3)} and should be near {number(probability, 3)}"


class Categorical(MarkovChain):
    """Accepts independent ids in a 1-D array. `probabilities` names the argument that gives their distribution."""

    def __init__(self, probabilities: str) -> None:
        super().__init__(initial=probabilities, table="")
