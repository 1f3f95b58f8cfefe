"""Sampling from a mixture, judged by its distribution."""

import numpy as np
from inputs import MODEL, shares, tilted
from reference import Mixture

from checks.methods import checks_current_attributes
from grader import Problem
from grader.judge.evidence import normal_cdf
from grader.judge.samplers import Sampler


# fmt: off
class FromMixture(Sampler):
    """Each coordinate's distribution function, given those before it, is uniform and independent of them."""

    def uniforms(self, draws, arguments):
        weights, means, covs = (np.asarray(arguments["self"][name]) for name in ("weights", "means", "covs"))
        factors = np.linalg.cholesky(covs)
        z = np.clip(np.linalg.solve(factors, (draws - means[:, None]).swapaxes(1, 2)), -1e6, 1e6)  # (K, d, n)
        log_densities = -z**2 / 2 - np.log(factors.diagonal(axis1=1, axis2=2))[:, :, None]
        before = np.log(weights)[:, None, None] + log_densities.cumsum(axis=1) - log_densities
        posterior = np.exp(before - before.max(axis=0))
        return (np.sum(posterior * normal_cdf(z), axis=0) / posterior.sum(axis=0)).T

    def features(self, draws, arguments):
        below = self.uniforms(draws, arguments)[:, :, None] < [0.05, 0.25, 0.5, 0.75, 0.95]
        return below.reshape(len(draws), -1).astype(float)


def apart(rng, k, d, weights=None):
    means = rng.normal(3, 0.5, (k, d)) + 5 * rng.permutation(k)[:, None]
    covs = np.array([tilted(rng, d) * size for size in np.geomspace(0.3, 3, k)])
    return Mixture(shares(rng, k) if weights is None else np.array(weights), means, covs)


sample = Problem(Mixture.sample, FromMixture())
TILTED = MODEL | dict(means=np.array([[-3, 1.0], [4, 2]]), covs=np.array([[[1, 1.8], [1.8, 4]], [[0.2, -0.5], [-0.5, 2]]]))
sample.example("Two tilted clouds.", self=Mixture(**TILTED), n=900)
sample.example("Many draws.", self=Mixture(**TILTED), n=5000)
sample.example("One draw, and a weight of 0.", self=Mixture(**TILTED | dict(weights=np.array([0.0, 1.0]))), n=1)

sample.case("many_draws", "Draws follow the mixture, and are not grouped by component.", points=2, time_factor=4,
    self=lambda rng: apart(rng, 3, 2), n=20_000)
sample.case("draws_from_rng", "Draws in three dimensions, with all randomness from rng.", points=0.75,
    self=lambda rng: apart(rng, 2, 3), n=600)


@sample.case(points=0.5)
def edges(rng):
    """Handles a weight of 0, one dimension, and n = 1."""
    yield dict(self=apart(rng, 3, 1, weights=[0.35, 0, 0.65]), n=3000)
    yield dict(self=apart(rng, 2, 3), n=1)


def assert_counts_vary(Mixture, rng):
    """By chance, 40 samples have one count less than once in 10²⁰."""
    model = Mixture(np.array([0.5, 0.5]), np.array([[-50.0], [50.0]]), np.ones((2, 1, 1)))
    counts = {int(np.sum(np.asarray(model.sample(10, rng)) > 0)) for _ in range(40)}
    assert len(counts) > 1, dict(message="Every sample of 10 splits between the components in the same way",
        hint="How many draws come from each component should be random. Choose the component of each draw separately.")


@sample.property(public=True)
def ten_draws(rng, Mixture):
    """Ten draws from two equal components do not always split the same way."""
    assert_counts_vary(Mixture, rng)


@sample.property(points=0.5)
def random_counts(rng, Mixture):
    """How many draws come from each component is random."""
    assert_counts_vary(Mixture, rng)


checks_current_attributes(sample, lambda model: model.sample(5, np.random.default_rng(0)))


def draws(self, chosen, rng, factors=None):
    factors = np.linalg.cholesky(self.covs) if factors is None else factors
    noise = rng.standard_normal((len(chosen), self.means.shape[1], 1))
    return self.means[chosen] + (factors[chosen] @ noise)[:, :, 0]


def choose(self, n, rng):
    return rng.choice(len(self.weights), n, p=self.weights)


sample.mistake("grouped_by_component", answer=lambda self, n, rng: draws(self, np.sort(choose(self, n, rng)), rng),
    hint="Your draws are not independent. Are they grouped by component, or do they share random numbers? "
         "Choose the component of each draw separately.")
sample.mistake("fixed_counts", answer=lambda self, n, rng:
        draws(self, rng.permutation(np.searchsorted(np.cumsum(self.weights), (np.arange(n) + 0.5) / n)), rng),
    hint="Your draws are spread more evenly than random draws would be. "
         "Does each component get exactly its share of them? Choose the component of each draw at random.")
sample.mistake("equal_weights", answer=lambda self, n, rng: draws(self, rng.choice(len(self.weights), n), rng),
    hint="You choose every component equally often. The weights are the probabilities.")
sample.mistake("factor_transposed", answer=lambda self, n, rng:
        draws(self, choose(self, n, rng), rng, np.linalg.cholesky(self.covs).swapaxes(1, 2)),
    hint="Each component has covariance Lᵀ L, not L Lᵀ. The formula mu + L z is for a column z.")
sample.mistake("cov_as_factor", answer=lambda self, n, rng: draws(self, choose(self, n, rng), rng, self.covs),
    hint="You scale the noise by the covariance itself. Use a square root of the covariance, as in PS1.")
sample.mistake("weighted_average", answer=lambda self, n, rng:
        sum(weight * draws(self, np.full(n, k), rng) for k, weight in enumerate(self.weights)),
    hint="You average one draw from every component, which gives a single Gaussian. "
         "Each draw should come from just one component.")
sample.mistake("ignores_rng", given=lambda: dict(rng=np.random.default_rng(0)),
    hint="Your draws do not depend only on the rng that is passed in. Take every random number from it. "
         "Do not use np.random's functions, and do not make a generator of your own.")
