"""KL divergence of two Gaussians."""

import numpy as np
import reference
from inputs import covariance, patch_model

from grader import Close, Problem

# fmt: off
closed = Problem(reference.kl_gaussian)
closed.example(
    "Two Gaussians in the plane.",
    mu_p=np.array([0.0, 1.0]),
    cov_p=np.array([[1, 0.5], [0.5, 2]]),
    mu_q=np.array([2.0, 0.0]),
    cov_q=np.array([[2.0, 1.0], [1.0, 3.0]]),
)
closed.example("One dimension.", mu_p=np.zeros(1), cov_p=np.eye(1), mu_q=np.ones(1), cov_q=4 * np.eye(1))
closed.example(
    "Determinants that underflow.",
    mu_p=np.zeros(8),
    cov_p=1e-100 * np.eye(8),
    mu_q=np.zeros(8),
    cov_q=1e-50 * np.eye(8),
)


def gaussians(rng, d, sd_p=1, sd_q=1.5):
    p = dict(mu_p=rng.normal(0, sd_q, d), cov_p=sd_p**2 * covariance(rng, d))
    return p | dict(mu_q=rng.normal(0, sd_q, d), cov_q=sd_q**2 * covariance(rng, d))


closed.case("correlated", "Compares two correlated Gaussians.", lambda rng: gaussians(rng, 3), points=2.25)


@closed.case(points=1)
def same_mean(rng):
    """Compares Gaussians with the same mean."""
    mu = rng.normal(size=4)
    return gaussians(rng, 4, sd_p=2, sd_q=1) | dict(mu_p=mu, mu_q=mu.copy())


closed.case("one_dimension", "Compares Gaussians on a line.", lambda rng: gaussians(rng, 1), points=0.5)


@closed.case(points=0.75, judge=Close(atol=1e-6))
def real_patches(rng):
    """Stays finite for two models of 16 × 16 patches."""
    (mu_p, cov_p), (mu_q, cov_q) = patch_model(rng, 16), patch_model(rng, 16)
    return dict(mu_p=mu_p, cov_p=cov_p, mu_q=mu_q, cov_q=cov_q)


closed.case("tiny_variances",
    "Handles tiny variances without adding an epsilon, where even the ratio of the determinants overflows.",
    lambda rng: gaussians(rng, 32, sd_p=1e-12, sd_q=1e-6), points=0.5)


def terms(mu_p, cov_p, mu_q, cov_q):
    """The trace, the squared distance of the means, and log det(cov_q) - log det(cov_p)."""
    inverse, shift = np.linalg.inv(cov_q), mu_q - mu_p
    log_ratio = np.linalg.slogdet(cov_q)[1] - np.linalg.slogdet(cov_p)[1]
    return np.sum(inverse * cov_p), shift @ inverse @ shift, log_ratio


def weighted(d=1, log_ratio=1):
    """The KL, with these two terms multiplied by weights."""
    return lambda mu_p, cov_p, mu_q, cov_q: (
        (np.dot([1, 1, log_ratio], terms(mu_p, cov_p, mu_q, cov_q)) - d * len(mu_p)) / 2
    )


closed.mistake("reversed_kl",
    given=lambda mu_p, cov_p, mu_q, cov_q: dict(mu_p=mu_q, cov_p=cov_q, mu_q=mu_p, cov_q=cov_p),
    hint="This is KL(q ‖ p). KL is not symmetric: which covariance is inverted?")
closed.mistake("drops_d", answer=weighted(d=0),
    hint="Your answer is d/2 too high. For q = p the trace is d, and KL must still be 0.")
closed.mistake("subtracts_one",
    answer=lambda mu_p, cov_p, mu_q, cov_q: (sum(terms(mu_p, cov_p, mu_q, cov_q)) - 1) / 2,
    hint="Your answer subtracts 1 where d belongs, which is right only in one dimension.")
closed.mistake("drops_half", result=lambda right: 2 * right,
    hint="Your answer is twice the KL. The ½ applies to every term.")
closed.mistake("log_det_sign", answer=weighted(log_ratio=-1),
    hint="The signs of the two log determinants are swapped.")
drops_log_dets = closed.mistake("drops_log_dets", answer=weighted(log_ratio=0),
    hint="The log determinants are missing from your answer.")


@closed.mistake
def determinants_underflow(mu_p, cov_p, mu_q, cov_q):
    """Your answer is NaN where both determinants underflow to 0. Find their logarithms without computing the
    determinants.
    """
    ratio = np.linalg.det(cov_q) / np.linalg.det(cov_p)
    return drops_log_dets(mu_p, cov_p, mu_q, cov_q) + np.log(ratio) / 2


ignores_means = closed.mistake("ignores_means", given=lambda mu_p: dict(mu_q=mu_p),
    hint="Your answer does not depend on the means. Moving them apart should raise it.")
closed.mistake("distance_under_p", answer=lambda mu_p, cov_p, mu_q, cov_q:
        ignores_means(mu_p, cov_p, mu_q, cov_q) + terms(mu_q, cov_q, mu_p, cov_p)[1] / 2,
    hint="Your distance between the means uses the inverse of cov_p. Only cov_q is inverted.")
closed.mistake("distance_without_inverse", answer=lambda mu_p, cov_p, mu_q, cov_q:
        ignores_means(mu_p, cov_p, mu_q, cov_q) + (mu_q - mu_p) @ cov_q @ (mu_q - mu_p) / 2,
    hint="Your distance between the means uses cov_q itself where its inverse belongs.")
closed.mistake("trace_swapped", answer=lambda mu_p, cov_p, mu_q, cov_q:
        drops_trace(mu_p, cov_p, mu_q, cov_q) + terms(mu_q, cov_q, mu_p, cov_p)[0] / 2,
    hint="The two covariances are swapped in your trace. Only cov_q is inverted.")
closed.mistake("trace_of_entrywise_product", answer=lambda mu_p, cov_p, mu_q, cov_q:
        drops_trace(mu_p, cov_p, mu_q, cov_q) + np.trace(np.linalg.inv(cov_q) * cov_p) / 2,
    hint="Your trace is of a product taken entry by entry. It needs the matrix product.")
drops_trace = closed.mistake("drops_trace",
    result=lambda right, mu_p, cov_p, mu_q, cov_q: right - terms(mu_p, cov_p, mu_q, cov_q)[0] / 2,
    hint="The trace is missing from your answer. For q = p, the trace cancels the term -d.")
closed.mistake("trace_without_inverse",
    answer=lambda mu_p, cov_p, mu_q, cov_q: drops_trace(mu_p, cov_p, mu_q, cov_q) + np.sum(cov_q * cov_p) / 2,
    hint="Your trace uses cov_q itself where its inverse belongs.")
closed.mistake("plain_distance", answer=lambda mu_p, cov_p, mu_q, cov_q:
        ignores_means(mu_p, cov_p, mu_q, cov_q) + np.sum((mu_q - mu_p) ** 2) / 2,
    hint="Your distance between the means is the Euclidean one. It should use the inverse of cov_q.")
closed.mistake("adds_d", result=lambda right, mu_p: right + len(mu_p),
    hint="Your answer is too high by d. Check the sign of d: for q = p, KL must be 0.")
closed.mistake("ignores_correlations",
    given=lambda cov_p, cov_q: dict(cov_p=np.diag(np.diag(cov_p)), cov_q=np.diag(np.diag(cov_q))),
    hint="Your answer uses only the diagonals of the covariances. The coordinates are correlated.")
