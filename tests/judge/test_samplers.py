"""Valid methods pass on every seed, and each kind of wrong sampler is caught on every seed."""

import numpy as np
import pytest
from scipy import special, stats

from grader import Categorical, Continuous, MarkovChain, Normal
from grader.core.wire import Seed
from grader.judge import evidence
from grader.judge.base import Trial

MU, COV = np.array([1.0, -2.0]), np.array([[2.0, 1.2], [1.2, 1.5]])
START, TABLE = np.array([0.5, 0.3, 0.2]), np.array([[0.1, 0.6, 0.3], [0.5, 0.0, 0.5], [0.3, 0.3, 0.4]])
ARGUMENTS = {"mu": MU, "cov": COV, "start": START, "table": TABLE, "rng": Seed(0)}
MANY, FEW = 40_000, 300
NORMAL, CHAIN, IDS = Normal("mu", "cov"), MarkovChain("start", "table"), Categorical("start")
EXPONENTIAL = Continuous(lambda draws, arguments: 1 - np.exp(-draws))


def coloured(noise):
    return lambda rng, n: MU + noise(rng, (n, 2)) @ np.linalg.cholesky(COV).T


def box_muller(rng, shape):
    radius, angle = np.sqrt(-2 * np.log(rng.random(shape[0]))), 2 * np.pi * rng.random(shape[0])
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)]


def antithetic(rng, shape):
    half = rng.normal(size=(shape[0] // 2, 2))
    return np.vstack([half, -half])


def smoothed(rng, shape):
    noise = rng.normal(size=shape)
    return 0.98 * noise + np.sqrt(1 - 0.98**2) * np.roll(noise, 1, axis=0)


def shuffled_grid(rng, shape):
    return special.ndtri((np.argsort(rng.random(shape), axis=0) + 0.5) / shape[0])


def chain(table_at=lambda step: TABLE):
    def sample(rng, n):
        ids = [rng.choice(3, n, p=START)]
        for step in range(1, 6):
            ids.append((rng.random((n, 1)) > table_at(step).cumsum(axis=1)[ids[-1]]).sum(axis=1))
        return np.transpose(ids)

    return sample


def steps(judge, sample, size, seeds):
    found = set()
    for seed in range(seeds):
        first = sample(np.random.default_rng([seed, 0]), size)
        runs = [sample(np.random.default_rng([seed, run]), size) for run in judge.runs(first)]
        found.add(judge.compare(runs, Trial(ARGUMENTS, judge.expect(first), [])).failure_kind)
    return found


RIGHT = {
    "Cholesky": (NORMAL, coloured(lambda rng, shape: rng.normal(size=shape))),
    "Box-Muller": (NORMAL, coloured(box_muller)),
    "SVD": (NORMAL, lambda rng, n: rng.multivariate_normal(MU, COV, n)),
    "Gumbel": (IDS, lambda rng, n: (np.log(START) + rng.gumbel(size=(n, 3))).argmax(axis=1)),
    "shuffled counts": (IDS, lambda rng, n: rng.permutation(np.repeat([0, 1, 2], rng.multinomial(n, START)))),
    "inverse CDF": (EXPONENTIAL, lambda rng, n: -np.log(rng.random(n))),
    "chain": (CHAIN, chain()),
}
WRONG = {
    "variance 10% high": (NORMAL, coloured(lambda rng, s: rng.normal(0, 1.1**0.5, s)), "spread"),
    "variance 10% low": (NORMAL, coloured(lambda rng, s: rng.normal(0, 0.9**0.5, s)), "spread"),
    "shifted": (NORMAL, coloured(lambda rng, s: rng.normal(0.1, 1, s)), "mean"),
    "uniform noise": (NORMAL, coloured(lambda rng, s: rng.uniform(-1, 1, s) * 3**0.5), "distribution"),
    "heavy tails": (NORMAL, coloured(lambda rng, s: rng.standard_t(6, s) / 1.5**0.5), "distribution"),
    "smoothed": (NORMAL, coloured(smoothed), "dependent"),
    "antithetic": (NORMAL, coloured(antithetic), "dependent"),
    "grid of quantiles": (NORMAL, coloured(shuffled_grid), "regular"),
    "one draw": (NORMAL, coloured(lambda rng, s: np.ones(s) * rng.normal()), "repeats"),
    "sorted": (IDS, lambda rng, n: np.sort(rng.choice(3, n, p=START)), "dependent"),
    "wrong rate": (EXPONENTIAL, lambda rng, n: rng.exponential(1.2, n), "distribution"),
    "last step": (CHAIN, chain(lambda step: TABLE if step < 5 else TABLE[:, ::-1]), "distribution"),
    "impossible step": (CHAIN, chain(lambda step: 0.99 * TABLE + 0.01 / 3), "support"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_valid_method_passes(name):
    assert steps(*RIGHT[name], MANY, seeds=3) == steps(*RIGHT[name], FEW, seeds=40) == {None}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_sampler_is_caught(name):
    judge, sample, step = WRONG[name]
    assert steps(judge, sample, MANY, seeds=3) == {step}


@pytest.mark.parametrize(
    "own", [np.random.RandomState(1).normal, lambda size: np.random.default_rng(1).normal(size=size)]
)
def test_randomness_must_come_from_rng(own):
    assert steps(NORMAL, coloured(lambda rng, shape: own(size=shape)), FEW, seeds=2) == {"rng"}


def test_one_distant_draw_is_not_blamed_on_the_mean():
    assert steps(NORMAL, coloured(lambda rng, shape: 1e6 * rng.normal(size=shape)), 1, seeds=5) == {"far"}


def test_the_bounds_never_claim_more_than_the_exact_tails():
    counts = np.arange(61, 200)
    assert (evidence.binomial(counts, 200, 0.3) <= -stats.binom.logsf(counts - 1, 200, 0.3)).all()
    squares = np.linspace(1.01, 4, 50)
    assert (evidence.chi_square(squares, 30) <= -stats.chi2.logsf(30 * squares, 30)).all()


@pytest.mark.parametrize("length", [1, 2, 3, 5, 6, 7, 40, 41, 48, 49, 64, 65, 20_000])
def test_lagged_sums_are_the_direct_sums(length):
    signs = np.random.default_rng(length).choice(np.float32([-1, 1]), length)
    direct = np.correlate(signs, signs, "full")[length - 1 :]
    assert evidence.lagged_sums(signs) == pytest.approx(direct, abs=0.02)
