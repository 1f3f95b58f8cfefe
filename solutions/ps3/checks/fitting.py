"""Fitting by any optimiser. Each input is scaled to a known fit, from which its tolerance follows."""

import numpy as np
import reference
from inputs import tensor

from grader import Close, Problem


def sample(rng, n, mu, sigma):
    """Skewed, so that the median is not the mean."""
    x = rng.exponential(size=n)
    return dict(x=tensor(mu + sigma * (x - x.mean()) / x.std(), grad=False))


def within_2_percent(sigma):
    return Close(rtol=0, atol=0.021 * sigma)  # the rest is for the reference's own error


# fmt: off
fit = Problem(reference.fit_by_gradient)
fit.example("Eight points.", judge=within_2_percent(2.6), **sample(np.random.default_rng(0), 8, 4.1, 2.6))

# An optimiser may take many thousands of steps.
fit.case("narrow", "Fits a few points that lie close together, far from 0.",
    lambda rng: sample(rng, 10, rng.uniform(4, 4.5), 0.7), points=1.5, judge=within_2_percent(0.7), time_factor=4)
fit.case("wide", "Fits many points that lie far apart.",
    lambda rng: sample(rng, 100, rng.uniform(2.5, 3), 4.2), points=1.5, judge=within_2_percent(4.2), time_factor=4)

fit.mistake("log_sigma", answer=lambda x: (x.mean(), x.std(correction=0).log()),
    hint="Your second value is log sigma, the parameter that was optimised. Return sigma itself.")
fit.mistake("variance", answer=lambda x: (x.mean(), x.var(correction=0)),
    hint="Your second value is the variance. Return the standard deviation.")
fit.mistake("divides_by_n_minus_1", answer=lambda x: (x.mean(), x.std()),
    hint="Your sigma is that of x.std(), which divides by N - 1. The likelihood is highest elsewhere.")
