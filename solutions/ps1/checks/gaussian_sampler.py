"""Sampling from a Gaussian."""

import numpy as np
import ps1_data
import reference
from inputs import covariance, patch_model

from grader import Normal, Problem

# fmt: off
sample = Problem(reference.sample_gaussian, Normal(mean="mu", cov="cov"))
sample.example("A correlated cloud.", mu=np.array([5.0, -3.0]), cov=np.array([[1, 1.8], [1.8, 4]]), n=900)
sample.example("One draw, a tiny variance.", mu=np.zeros(1), cov=np.array([[1e-14]]), n=1)
patch_mu, patch_cov = patch_model(np.random.default_rng(0), 8)
# Rounded to keep the hand-out small. The smallest eigenvalue is far above the rounding.
sample.example("Made-up 8 × 8 patches.", mu=patch_mu.round(3), cov=patch_cov.round(6), n=32)
REAL_PATCHES = ps1_data.patches(32, 8)


@sample.picture
def beside_real_patches(arguments, answer):
    if len(arguments["mu"]) != 64:
        return None
    return {"Your samples": mosaic(answer), "Real patches": mosaic(REAL_PATCHES)}


def mosaic(patches):
    """32 patches of 8 × 8 in four rows, with white between them."""
    tiles = np.pad(np.clip(patches, 0, 1).reshape(4, 8, 8, 8), [(0, 0)] * 2 + [(1, 1)] * 2, constant_values=1)
    return tiles.transpose(0, 2, 1, 3).reshape(40, 80)


def tilted(rng, d, n):
    """Strong correlations of both signs and unequal variances, so that no wrong factor comes close."""
    sd = rng.uniform(0.9, 1.1, d) * np.array([1.5, -3, 0.6])[:d]
    correlation = rng.uniform(0.7, 0.8) ** np.abs(np.subtract.outer(range(d), range(d)))
    return dict(mu=rng.uniform(3, 6, d), cov=np.outer(sd, sd) * correlation, n=n)


# Enough to catch a variance that is 10% off.
sample.case("correlated_draws", "Draws have the right mean, covariance and bell shape.",
    lambda rng: tilted(rng, 2, 30_000), points=2.5, time_factor=5)
sample.case("draws_from_rng", "Draws in three dimensions, with all randomness from rng.",
    lambda rng: tilted(rng, 3, 600), points=1)
sample.case("draws_on_a_line", "Draws in one dimension.", lambda rng: tilted(rng, 1, 4000), points=0.75)
sample.case("narrow_draws", "Handles tiny variances without adding an epsilon.",
    lambda rng: dict(mu=rng.normal(0, 1e-6, 3), cov=1e-14 * covariance(rng, 3), n=700), points=0.5)
sample.case("single_draw", "Keeps the shape for n = 1.", lambda rng: tilted(rng, 3, 1), points=0.25)

sample.mistake("factor_transposed",
    answer=lambda mu, cov, n, rng: mu + rng.standard_normal((n, len(mu))) @ np.linalg.cholesky(cov),
    hint="Your draws have covariance Lᵀ L, not L Lᵀ. The formula mu + L z is for a column z: what does it "
         "become when each draw is a row?")
sample.mistake("cov_as_factor", answer=lambda mu, cov, n, rng: mu + rng.standard_normal((n, len(mu))) @ cov,
    hint="Your draws have covariance cov @ cov. In one dimension you would scale the noise by sigma, not by sigma². "
         "Which matrix has the role of sigma here?")
sample.mistake("uncorrelated",
    answer=lambda mu, cov, n, rng: mu + rng.standard_normal((n, len(mu))) * np.sqrt(np.diag(cov)),
    hint="Each coordinate has the right variance, but the coordinates are uncorrelated. "
         "Use all of cov, not only its diagonal.")
sample.mistake("unit_noise", answer=lambda mu, n, rng: mu + rng.standard_normal((n, len(mu))),
    hint="Your draws have variance 1 in every direction, whatever cov is.")
sample.mistake("forgets_mu", given=lambda mu: dict(mu=0 * mu),
    hint="Your draws are centred on the origin. They should be centred on mu.")
sample.mistake("shifts_before_scaling", given=lambda mu, cov: dict(mu=np.linalg.cholesky(cov) @ mu),
    hint="Your draws are centred on L mu. Multiply the noise by L first, and add mu last.")
sample.mistake("uniform_noise",
    answer=lambda mu, cov, n, rng: mu + rng.random((n, len(mu))) @ np.linalg.cholesky(cov).T,
    hint="Your draws have the mean and spread of noise that is uniform on [0, 1). The noise should be standard normal.")
sample.mistake("ignores_rng", given=lambda: dict(rng=np.random.default_rng(0)),
    hint="Your draws do not depend only on the rng that is passed in. Take every random number from it. "
         "Do not use np.random's functions, and do not make a generator of your own.")
sample.mistake("repeats_one_draw", given=dict(n=1), result=lambda right, n: np.repeat(right, n, axis=0),
    hint="All your draws are the same. Each row needs its own noise.")
sample.mistake("entrywise_root",
    answer=lambda mu, cov, n, rng: mu + rng.standard_normal((n, len(mu))) @ np.sqrt(cov),
    hint="Your draws behave as if cov's square root were taken entry by entry, which is NaN for a negative "
         "entry. You need a matrix L with L Lᵀ = cov.")
sample.mistake("variances_as_scales",
    answer=lambda mu, cov, n, rng: mu + rng.standard_normal((n, len(mu))) * np.diag(cov),
    hint="Your coordinates are uncorrelated, and each is scaled by its variance. You need a square root of "
         "the whole of cov.")
sample.mistake("draws_as_columns", result=lambda right: right.T,
    hint="Your answer has shape (d, n). Each draw should be a row.")
sample.mistake("flat_noise", answer=lambda mu, cov, n, rng:
        mu + np.sqrt(12) * (rng.random((n, len(mu))) - 0.5) @ np.linalg.cholesky(cov).T,
    hint="Your draws have the right mean and covariance, but not the bell shape. The noise must be normal.")
