"""Gaussians in one dimension."""

import numpy as np
import reference

from grader import Part, Problem

# fmt: off
fit_1d = Problem(reference.fit_gaussian_1d)
fit_1d.example("Four integers.", x=np.array([-7, -4, -3, 1]))
fit_1d.example("Three measurements.", x=np.array([0.37, 1.21, 4.06]))
fit_1d.example("A single point.", x=np.array([2.5]))

fit_1d.case("mean_of_numbers", "Finds the mean.", points=1, judge=Part("mu"),
    x=lambda rng: rng.normal(5, 2, 9))
fit_1d.case("spread_of_numbers", "Finds the mean and the standard deviation.", points=1.5,
    x=lambda rng: rng.normal(-4, 3, 12))
fit_1d.case("integer_numbers", "Fits integers.", points=0.25,
    x=lambda rng: np.append(5 * rng.integers(1, 50, 4), 1))  # The mean is never whole.


@fit_1d.case(points=0.25)
def little_spread(rng):
    """Fits a single point, and points that barely differ."""
    yield dict(x=rng.integers(20, 99, 1) / 4)
    yield dict(x=rng.normal(0, 1e-6, 6))


fit_1d.mistake("divides_by_n_minus_1", answer=lambda x: (x.mean(), x.std(ddof=1)),
    hint="Your sigma comes from dividing by N - 1, which gives the unbiased variance. "
         "Which divisor maximises the likelihood?")
fit_1d.mistake("returns_variance", answer=lambda x: (x.mean(), x.var()),
    hint="Your second value is the variance. The problem asks for the standard deviation.")
fit_1d.mistake("returns_unbiased_variance", answer=lambda x: (x.mean(), x.var(ddof=1)),
    hint="Your second value is a variance with divisor N - 1. The problem asks for the standard deviation, "
         "with the divisor that maximises the likelihood.")
fit_1d.mistake("never_averages", answer=lambda x: (x.mean(), x.std() * np.sqrt(len(x))),
    hint="Your sigma grows with the number of points: the squared deviations are summed but not averaged.")
fit_1d.mistake("divides_after_the_root", answer=lambda x: (x.mean(), x.std() / np.sqrt(len(x))),
    hint="Your sigma is too small by a factor of √N. Is the division by N inside the square root, and done "
         "once?")
fit_1d.mistake("not_centred", answer=lambda x: (x.mean(), np.sqrt(np.mean(x**2))),
    hint="Your sigma measures the spread around 0. It should measure the spread around the mean.")
fit_1d.mistake("absolute_deviation", answer=lambda x: (x.mean(), np.abs(x - x.mean()).mean()),
    hint="Your sigma is the mean absolute deviation. Average the squares first, and take the root last.")
fit_1d.mistake("median_for_mean", answer=lambda x: (np.median(x), x.std()),
    hint="Your mu is the median. Which centre makes the sum of squared deviations smallest?")


nll_1d = Problem(reference.gaussian_nll_1d)
nll_1d.example("Three integers.", x=np.array([1, 3, 7]), mu=3.0, sigma=2.0)
nll_1d.example("A narrow Gaussian and a distant point.", x=np.array([0.0, 0.1]), mu=0.0, sigma=0.001)
nll_1d.example("A negative answer.", x=np.array([0.9, 1.2]), mu=1.0, sigma=0.25)


@nll_1d.case(points=2)
def ordinary_numbers(rng):
    """Sums over the points."""
    yield dict(x=rng.normal(1, 2, 7), mu=rng.uniform(2, 3), sigma=rng.uniform(1.5, 3))
    yield dict(x=rng.integers(-3, 4, 4), mu=rng.uniform(-0.9, -0.1), sigma=rng.uniform(0.5, 0.8))


nll_1d.case("narrow_gaussian", "Handles a tiny sigma, where the answer is negative.",
    lambda rng: dict(x=rng.normal(0, 1e-8, 5), mu=0.0, sigma=rng.uniform(1e-8, 2e-8)), points=0.5)
nll_1d.case("densities_underflow", "Stays finite for many points, one of them distant.",
    lambda rng: dict(x=np.append(rng.normal(0, 9, 300), 600), mu=rng.normal(), sigma=rng.uniform(8, 10)),
    points=0.5)


def densities(x, mu, sigma):
    return np.exp(-((x - mu) ** 2) / (2 * sigma**2)) / np.sqrt(2 * np.pi * sigma**2)


nll_1d.mistake("not_negated", result=lambda right: -right,
    hint="This is the log likelihood. The problem asks for its negative.")
nll_1d.mistake("averages", result=lambda right, x: right / len(x),
    hint="This is the average over the points. The problem asks for the sum.")
nll_1d.mistake("drops_constant", result=lambda right, x: right - len(x) * np.log(2 * np.pi) / 2,
    hint="Each point's ½ log 2π is missing. It does not change where the maximum is, but it is part of the likelihood.")
nll_1d.mistake("normaliser_once",
    result=lambda right, x, sigma: right - (len(x) - 1) * np.log(2 * np.pi * sigma**2) / 2,
    hint="The term ½ log(2π sigma²) is counted once. Every point has its own.")
drops_normaliser = nll_1d.mistake("drops_normaliser",
    answer=lambda x, mu, sigma: np.sum((x - mu) ** 2) / (2 * sigma**2),
    hint="Your answer has only the squared distances. The density also has a factor that makes it integrate to 1.")
nll_1d.mistake("sigma_as_variance", given=lambda sigma: dict(sigma=np.sqrt(sigma)),
    hint="Your answer treats sigma as the variance. It is the standard deviation.")
nll_1d.mistake("sigma_unsquared_in_log", result=lambda right, x, sigma: right - len(x) * np.log(sigma) / 2,
    hint="Your answer has only half of each point's log sigma. Is sigma squared inside ½ log(2π sigma²)?")
nll_1d.mistake("drops_half",
    result=lambda right, x, mu, sigma: right + np.sum((x - mu) ** 2) / (2 * sigma**2),
    hint="The squared distances count twice as much as they should. Look for the 2 beside sigma².")
nll_1d.mistake("log_of_densities", answer=lambda x, mu, sigma: -np.sum(np.log(densities(x, mu, sigma))),
    hint="Your answer is infinite when a point is distant: its density underflows to 0. Simplify the "
         "logarithm of the density on paper, so that no exponential is left.")
nll_1d.mistake("normaliser_not_halved",
    answer=lambda x, mu, sigma: len(x) * np.log(2 * np.pi * sigma**2) + drops_normaliser(x, mu, sigma),
    hint="The term log(2π sigma²) counts twice as much as it should. The density has its square root.")
normaliser_sign = nll_1d.mistake("normaliser_sign",
    result=lambda right, x, mu, sigma: 2 * drops_normaliser(x, mu, sigma) - right,
    hint='The term ½ log(2π sigma²) has the wrong sign. The minus of "negative" applies to both terms.')
nll_1d.mistake("distance_sign", answer=lambda x, mu, sigma: -normaliser_sign(x, mu, sigma),
    hint="The squared distances have the wrong sign. A distant point should raise the negative log "
         "likelihood.")
nll_1d.mistake("drops_log_sigma", given=lambda x, mu, sigma: dict(x=x / sigma, mu=mu / sigma, sigma=1),
    hint="Each point's log sigma is missing. A wider Gaussian must be lower, to integrate to 1.")
nll_1d.mistake("distance_over_sigma",
    result=lambda right, x, mu, sigma: right + (sigma - 1) * drops_normaliser(x, mu, sigma),
    hint="Your squared distances are divided by 2 sigma. They should be divided by twice the variance.")
nll_1d.mistake("distance_times_variance",
    result=lambda right, x, mu, sigma: right + (sigma**4 - 1) * drops_normaliser(x, mu, sigma),
    hint="Your squared distances are multiplied by sigma², not divided. In Python, a / 2 * b is (a / 2) * b.")
nll_1d.mistake("absolute_value", result=lambda right: abs(right),
    hint="Your answer has lost its sign where it is negative. A density can exceed 1, so a negative log "
         "likelihood can be below 0.")
