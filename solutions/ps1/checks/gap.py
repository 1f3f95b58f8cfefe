"""The likelihood gap between a full and a diagonal Gaussian."""

import numpy as np
import ps1_data
import reference
from inputs import points

from grader import Identity, Part, Problem

# fmt: off
gap = Problem(reference.gaussian_kl_gap, Identity("ll_full - ll_diag == kl"))
CORNERS = np.array([[0.0, 0.0, 0.0], [2.0, 2.0, 0.0], [0.0, 2.0, 2.0], [2.0, 4.0, 4.0]])
gap.example("Four points in the plane.", X=CORNERS[:, :2].copy())
gap.example("No gap in one dimension.", X=np.array([[1.0], [3.0]]))
gap.example("A determinant that underflows.", X=1e-60 * CORNERS)

gap.case("full_term", "Finds the mean log likelihood under the full Gaussian.",
    points=0.75, judge=Part("ll_full"), X=lambda rng: points(rng, 9, 3))
gap.case("diagonal_term", "Finds the mean log likelihood under the diagonal Gaussian.",
    points=0.5, judge=Part("ll_diag"), X=lambda rng: points(rng, 8, 2))
gap.case("whole_gap", "Finds all three terms.", points=1.25, X=lambda rng: points(rng, 11, 4))
gap.case("real_patches", "Finds the gap for real patches.", points=0.5,
    X=lambda rng: ps1_data.patches(100, 4, seed=rng))  # Small: 16 × 16 would take plain loops 20 s.
gap.case("one_dimension", "Finds no gap in one dimension.", points=0.25, X=lambda rng: points(rng, 5, 1))
gap.case("tiny_variances", "Stays finite where the determinant underflows.", points=0.75,
    X=lambda rng: 1e-12 * points(rng, 40, 30))


def gap_between(X, full, diagonal):
    mu = X.mean(axis=0)
    ll_full, ll_diag = (reference.gaussian_logpdf(X, mu, cov).mean() for cov in (full, diagonal))
    return ll_full, ll_diag, reference.kl_gaussian(mu, full, mu, diagonal)


gap.mistake("likelihoods_summed", result=lambda right, X: (right[0] * len(X), right[1] * len(X), right[2]),
    hint="Your log likelihoods are summed over the rows. The identity is true for their means.")
gap.mistake("likelihoods_negated", result=lambda right: (-right[0], -right[1], right[2]),
    hint="Your first two terms are negative log likelihoods. The problem asks for the log likelihoods.")


@gap.mistake
def kl_from_diagonal(X):
    """Your kl is KL(diagonal ‖ full). The full Gaussian stands for the data, so it comes first."""
    mu, full = reference.fit_gaussian(X)
    return *reference.gaussian_kl_gap(X)[:2], reference.kl_gaussian(mu, np.diag(np.diag(full)), mu, full)


@gap.mistake
def divides_by_n_minus_1(X):
    """Your terms come from covariances divided by N - 1. The identity needs the maximum-likelihood fits."""
    full = reference.fit_gaussian(X)[1] * len(X) / (len(X) - 1)
    return gap_between(X, full, np.diag(np.diag(full)))


gap.mistake("deviations_on_diagonal",
    answer=lambda X: gap_between(X, reference.fit_gaussian(X)[1], np.diag(X.std(axis=0))),
    hint="Your diagonal covariance contains standard deviations. A covariance's diagonal contains variances.")
gap.mistake("one_shared_variance",
    answer=lambda X: gap_between(X, reference.fit_gaussian(X)[1], X.var(axis=0).mean() * np.eye(X.shape[1])),
    hint="Your diagonal Gaussian has the same variance in every coordinate. Each should have its own.")
gap.mistake("unit_variances",
    answer=lambda X: gap_between(X, reference.fit_gaussian(X)[1], np.eye(X.shape[1])),
    hint="Your diagonal Gaussian has variance 1 in every coordinate. Its variances should be fitted to X.")


@gap.mistake
def diagonal_is_full(X):
    """Your two Gaussians are the same. The diagonal one has 0 off the diagonal of its covariance."""
    full = reference.fit_gaussian(X)[1]
    return gap_between(X, full, full)
