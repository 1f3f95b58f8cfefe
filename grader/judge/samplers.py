"""Judges of samplers. They test the distribution and never the stream, so any valid method passes."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from grader.core.values import adapted_in, bare_each
from grader.core.values.tensors import Tensor
from grader.core.wire import Seed
from grader.judge import evidence
from grader.judge.base import FAILURE_KINDS, Judge, Question, Verdict, wrong
from grader.judge.compare import as_array
from grader.judge.preview import describe, number

RERUN_UP_TO = 2000  # numbers; a larger sample is drawn once
_FINE_COLUMNS = 8
_BLOCK = 1 << 16  # numbers
_SKETCHED_IDS = 8
_TELLS_MEAN_FROM_SPREAD = 5  # draws
_KNOWN_BY_KIND = ("rng", "repeats", "dependent", "regular")
TestResult = tuple[str, float, str]  # the kind of failure, evidence, message


class Sampler(Judge):
    """A subclass maps the draws to numbers that are independent and uniform if the draws are right."""

    by_chance = True

    def uniforms(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        raise NotImplementedError

    def tests(
        self, draws: np.ndarray, uniform: np.ndarray, arguments: dict[str, Any]
    ) -> Iterator[TestResult]:
        yield "distribution", evidence.histogram(uniform), "The draws' histogram has the wrong shape"
        strength, too_even = evidence.occupancy(uniform)
        yield "regular" if too_even else "distribution", strength, ""

    def examine(self, draws: np.ndarray, arguments: dict[str, Any]) -> tuple[np.ndarray, list[TestResult]]:
        uniform = self.uniforms(draws, arguments)
        return uniform, list(self.tests(draws, uniform, arguments))

    def impossible(self, draws: np.ndarray, arguments: dict[str, Any]) -> str | None:
        return None

    def surprise(self, draws: np.ndarray, arguments: dict[str, Any]) -> float:
        """-ln of the chance that another run gives the same first column."""
        return math.inf

    def features(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        """A row for each draw, whose means tell one wrong distribution from another."""
        return (self.uniforms(draws, arguments)[:, :1] < np.linspace(0.1, 0.9, 9)).astype(float)

    def expect(self, answer: Any) -> Any:
        return f"draws of shape {np.shape(answer)}"

    def runs(self, answer: Any) -> list[int]:
        return [0, 0, 1] if np.size(answer) <= RERUN_UP_TO else [0]

    def answer(self, got: Any, question: Question) -> Any:
        return got[0]

    def compare(self, got: Any, question: Question) -> Verdict:
        runs = []
        for run in got:
            values = as_array(run)
            if values is None or values.dtype.kind == "c" and values.imag.any():
                return wrong(
                    "present" if run is None else "type", f"It gave {describe(run)} for {question.expected}"
                )
            if self.expect(values) != question.expected:
                return wrong("shape", f"It gave {describe(values)} for {question.expected}")
            if not np.isfinite(values).all():
                return wrong("finite", "Some draws are NaN or infinite")
            runs.append(_rows(values))
            if cause := self.impossible(runs[-1], bare_each(question.arguments)):
                return wrong("support", cause)
        with np.errstate(all="ignore"):
            return self._test(runs, bare_each(question.arguments), _has_generator(question))

    def _test(self, runs: list[np.ndarray], arguments: dict[str, Any], can_repeat: bool) -> Verdict:
        draws = runs[0]
        uniform, tests = self.examine(draws, arguments)
        fair = evidence.signs(uniform)
        tests.append(("distribution", evidence.dependence(fair), ""))
        margin = math.sqrt(max(0.0, *(strength for _, strength, _ in tests)) / evidence.THRESHOLD)
        if len(runs) > 1:
            if can_repeat and not np.allclose(draws, runs[1], rtol=1e-9, atol=0):
                return wrong("rng", "Two runs with generators in the same state gave different draws")
            same = np.array_equal(draws[:, 0], runs[2][:, 0])
            # Draws that are wrong, or that all begin alike, may recur however much they take from rng.
            if same and margin <= 1 and self.surprise(draws, arguments) > evidence.THRESHOLD:
                if len(draws) > 1 and (draws[:, 0] == draws[0, 0]).all():
                    return wrong("distribution", "Every draw begins with the same value")
                return wrong("rng", "Two runs with different generators gave the same draws")
        if margin <= 1:
            return Verdict(margin=margin)
        failure_kind, _, message = next(test for test in tests if test[1] > evidence.THRESHOLD)
        if len(draws) > 1 and (draws == draws[0]).all():
            failure_kind, message = "repeats", ""
        elif evidence.rows_look_dependent(fair):
            failure_kind, message = "dependent", ""
        return Verdict(failure_kind, message or FAILURE_KINDS[failure_kind].rstrip("."), margin)

    def trace(self, got: Any, question: Question, verdict: Verdict) -> Any:
        values = as_array(got[0])
        if verdict.failure_kind in (*_KNOWN_BY_KIND, "present", "type", "finite") or values is None:
            return {"step": verdict.failure_kind}
        if verdict.failure_kind == "shape":
            return {"step": "shape", "shape": values.shape}
        with np.errstate(all="ignore"):
            features = self.features(_rows(values), bare_each(question.arguments))
            errors = features.std(axis=0) / math.sqrt(len(features))
            return {"means": features.mean(axis=0), "errors": errors, "count": len(features)}

    def would_recur(self, trace: Any, verdict: Verdict) -> bool:
        # A test near its threshold goes either way, and a few draws may miss an impossible value.
        return bool(verdict.margin > 1.8 and trace.get("count", math.inf) >= 50)

    def alike(self, trace: Any, known: Any) -> bool | None:
        if "means" in trace and "means" in known:
            if known["count"] < 200:
                return None
            with np.errstate(all="ignore"):
                room = 5.5 * np.hypot(trace["errors"], known["errors"]) + 1e-9
                return bool((np.abs(trace["means"] - known["means"]) <= room).all())
        if "means" in trace or "means" in known:
            # A small sample may show that something is wrong without showing what.
            return None if trace.get("count", known.get("count")) < RERUN_UP_TO else False
        return bool(trace == known)


def _has_generator(question: Question) -> bool:
    """Whether it is given `rng`, or works on tensors. Otherwise it may draw from anywhere, as from np.random."""
    is_given = Seed in map(type, question.arguments.values())
    return is_given or Tensor in map(type, adapted_in(question.arguments))


def _rows(values: np.ndarray) -> np.ndarray:
    return values.real.astype(float, copy=False).reshape(len(values) if values.ndim else 1, -1)


class Continuous(Sampler):
    """Independent numbers whose distribution function is `cdf(draws, arguments)`."""

    def __init__(self, cdf: Callable[[np.ndarray, dict[str, Any]], np.ndarray]) -> None:
        self.cdf = cdf

    def uniforms(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        return np.clip(np.nan_to_num(self.cdf(draws.reshape(-1, 1), arguments)), 0, 1)

    def features(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        """Where each draw has parameters of its own, how it errs with them tells more mistakes apart."""
        plain = super().features(draws, arguments)
        own = [a.reshape(-1, 1) for a in arguments.values() if type(a) is np.ndarray and a.size == draws.size]
        return np.hstack([plain, *(plain * np.where(a > a.mean(), 1, -1) for a in own)])


class Normal(Sampler):
    """Independent rows from a Gaussian. `mean` and `cov` name the arguments that give it."""

    def __init__(self, mean: str, cov: str) -> None:
        self.mean, self.cov = mean, cov

    def _summary(self, draws: np.ndarray, arguments: dict[str, Any], columns: int) -> tuple[np.ndarray, ...]:
        """Evenly chosen coordinates of the whitened draws; and each coordinate's mean error and mean square."""
        count, width = draws.shape
        whitening = _whitening(np.asarray(arguments[self.cov], float).tobytes(), width, columns)
        white, sums, rows = [], np.zeros((2, width)), max(_BLOCK // width, 1)
        for start in range(0, count, rows):  # in one pass, by blocks that fit the processor's cache
            block = draws[start : start + rows] - arguments[self.mean]
            white.append(block @ whitening)
            sums += np.ones(len(block)) @ block, np.einsum("ij,ij->j", block, block)
        return _bounded(np.concatenate(white), 1e50), *_bounded(sums / count, 1e100)

    def examine(self, draws: np.ndarray, arguments: dict[str, Any]) -> tuple[np.ndarray, list[TestResult]]:
        white, shift, squares = self._summary(draws, arguments, _FINE_COLUMNS)
        uniform = evidence.normal_cdf(white)
        moments = self._moments(draws, white, shift, squares, arguments)
        return uniform, [*moments, *self.tests(draws, uniform, arguments)]

    def _moments(
        self,
        draws: np.ndarray,
        white: np.ndarray,
        shift: np.ndarray,
        squares: np.ndarray,
        arguments: dict[str, Any],
    ) -> Iterator[TestResult]:
        count, width = draws.shape
        mean, cov = np.atleast_1d(arguments[self.mean]), np.atleast_2d(arguments[self.cov])
        variances = np.diag(cov)
        shifted, (j,) = evidence.strongest(count * shift**2 / variances / 2)
        # Draws that are too wide also have a wandering mean, which is not the thing to report.
        failure_kind = (
            "mean" if count * shift[j] ** 2 > 2 * evidence.THRESHOLD * (squares - shift**2)[j] else "spread"
        )
        message = f"The mean of coordinate {j} is {number(mean[j] + shift[j], 4)} and should be near {number(mean[j], 4)}"
        failure_kind = failure_kind if count >= _TELLS_MEAN_FROM_SPREAD else "far"
        yield failure_kind, shifted, message if failure_kind == "mean" else ""
        strength, (j,) = evidence.strongest(evidence.chi_square(squares / variances, count))
        yield (
            "spread",
            strength,
            f"The variance of coordinate {j} is {number(squares[j], 4)} and should be near {number(variances[j], 4)}",
        )
        gram, means = white.T @ white / count, np.ones(count) @ white / count
        own = np.diag(gram)
        diagonals = [
            ((own[:, None] + own) / 2 + sign * gram)[np.triu_indices(len(own), 1)] for sign in (1, -1)
        ]
        strength, _ = evidence.strongest(evidence.chi_square(np.concatenate([own, *diagonals]), count))
        yield "spread", strength, "The draws' covariance is not the one asked for"
        whole = white if width <= _FINE_COLUMNS else self._summary(draws[:256], arguments, width)[0]
        strength, _ = evidence.strongest(evidence.chi_square(np.array([np.mean(whole**2)]), whole.size))
        yield "spread", strength, "The draws' covariance is not the one asked for"
        yield "mean", evidence.strongest(count * means**2 / 2)[0], ""
        balance = min(count * float(np.mean(means**2)), 1.0)  # antithetic pairs, or a mean that was imposed
        yield "regular", float(evidence.chi_square(np.array(balance), len(means))), ""

    def features(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        white = self._summary(draws, arguments, 4)[0]
        first, second = np.triu_indices(white.shape[1])
        return np.hstack([white, np.abs(white), white[:, first] * white[:, second]])


def _bounded(values: np.ndarray, bound: float) -> np.ndarray:
    """What overflowed, even to NaN, becomes merely vast."""
    return np.fmax(np.fmin(values, bound), -bound)


@lru_cache(maxsize=32)
def _whitening(cov: bytes, width: int, columns: int) -> np.ndarray:
    """The same for the whole class, so it is kept."""
    factor = np.linalg.cholesky(np.frombuffer(cov).reshape(width, width))
    chosen = np.linspace(0, width - 1, min(columns, width)).astype(int)
    return np.linalg.solve(factor.T, np.eye(width)[:, chosen])


class MarkovChain(Sampler):
    """Independent rows of ids: the first from `initial`, each next from its row of `table`."""

    def __init__(self, initial: str, table: str) -> None:
        self.initial, self.table = initial, table

    def _law(self, draws: np.ndarray, arguments: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids; a table whose last row is the initial distribution; and the row that each id came from."""
        initial = np.asarray(arguments[self.initial], float)
        table = np.vstack([arguments[self.table], initial]) if draws.shape[1] > 1 else initial[None]
        ids = draws.astype(np.intp)
        return ids, table, np.hstack([np.full((len(ids), 1), len(table) - 1), ids[:, :-1]])

    def impossible(self, draws: np.ndarray, arguments: dict[str, Any]) -> str | None:
        size = len(arguments[self.initial])
        outside = (draws != np.floor(draws)) | (draws < 0) | (draws >= size)
        if outside.any():
            return f"It drew {number(draws[outside][0])}, which is not an id in range({size})"
        ids, table, before = self._law(draws, arguments)
        for row, step in np.argwhere(table[before, ids] == 0)[:1]:
            after = f" after {before[row, step]}" if step else ""
            return f"It drew {ids[row, step]}{after}, which has probability 0"
        return None

    def surprise(self, draws: np.ndarray, arguments: dict[str, Any]) -> float:
        return float(-np.log(np.asarray(arguments[self.initial])[draws[:, 0].astype(np.intp)]).sum())

    def uniforms(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        ids, table, before = self._law(draws, arguments)
        within = np.random.default_rng(0x5EED_0F_7E57).random(ids.shape)
        return np.asarray(table.cumsum(axis=1)[before, ids] - within * table[before, ids])

    def tests(
        self, draws: np.ndarray, uniform: np.ndarray, arguments: dict[str, Any]
    ) -> Iterator[TestResult]:
        ids, table, before = self._law(draws, arguments)
        length, (rows, size) = ids.shape[1], table.shape
        first = np.bincount(ids[:, 0], minlength=size)
        strength, (word,) = evidence.strongest(evidence.binomial(first, len(ids), table[-1]))
        share = f"{number(first[word] / len(ids), 3)} and should be near {number(table[-1, word], 3)}"
        yield "distribution", strength, f"The share of id {word}{' at the start' * (length > 1)} is {share}"
        yield "regular", evidence.exactness(first, table[-1]), ""
        if length == 1:
            return
        contexts: dict[str, Any] = {"": 0 * ids}
        if length * table.size <= 1 << 20:
            contexts[" at position {}"] = np.arange(length) + 0 * ids
        if rows * table.size <= 1 << 20:
            contexts[" when the id before that is {}"] = np.hstack([before[:, :1], before[:, :-1]])
        for where, context in contexts.items():
            cells = (context * table.size + before * size + ids).ravel()
            counts = np.bincount(cells, minlength=(context.max() + 1) * table.size).reshape(-1, rows, size)
            visits = counts.sum(axis=2, keepdims=True)
            strength, (c, a, b) = evidence.strongest(evidence.binomial(counts, visits, table))
            share = f"{number(counts[c, a, b] / max(visits[c, a, 0], 1), 3)} and should be near {number(table[a, b], 3)}"
            # How often a context is visited is itself random, so every possible number of visits is paid for.
            yield (
                "distribution",
                strength - math.log(ids.size),
                f"The share of {b} after {a}{where.format(c)} is {share}",
            )
        yield "distribution", evidence.histogram(uniform[:, -_FINE_COLUMNS:]), ""

    def features(self, draws: np.ndarray, arguments: dict[str, Any]) -> np.ndarray:
        kinds = _SKETCHED_IDS if draws.shape[1] > 1 else 2 * _SKETCHED_IDS
        ids = np.clip(draws, -1, 1e9).astype(np.intp) % kinds
        cells = [ids[:, :1]]
        if ids.shape[1] > 1:
            pairs = ids[:, :-1] * kinds + ids[:, 1:]
            cells += [kinds + pairs[:, :1], kinds + kinds**2 + pairs[:, 1:]]
        width = kinds + 2 * kinds**2 * (ids.shape[1] > 1)
        flat = (np.hstack(cells) + width * np.arange(len(ids))[:, None]).ravel()
        return np.bincount(flat, minlength=width * len(ids)).reshape(len(ids), width)


class Categorical(MarkovChain):
    """Independent ids, as a 1-D array. `probabilities` names the argument that gives their distribution."""

    def __init__(self, probabilities: str) -> None:
        super().__init__(initial=probabilities, table="")
