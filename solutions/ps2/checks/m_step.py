"""The M step, and the bound that it raises."""

import numpy as np
import reference
from inputs import FAR, MODEL, RESP, X, problem, soft, with_zeros

from grader import Close, Identity, Part, Problem

# fmt: off
step = Problem(reference.m_step)
step.example("Five points, shared between two components.", X=X, resp=RESP)
step.example("One dimension, with tiny variances.", X=1e-4 * X[:, :1], resp=RESP, judge=Close(atol=1e-18))


def shared_out(rng, n=12, k=3, d=2):
    return dict(X=rng.normal(2, 1, (n, d)), resp=soft(rng, n, k))


step.case("new_weights", "Finds the weights.", shared_out, points=1, judge=Part("weights"))
step.case("new_means", "Finds the means.", shared_out, points=1.5, judge=Part("means"))
step.case("new_covariances", "Finds all three, with the covariances.", shared_out, points=2)
step.case("zeros_in_resp", "Handles responsibilities of 0.", points=0.5,
    X=lambda rng: rng.normal(2, 1, (15, 4)), resp=lambda rng: with_zeros(rng, 15, 3))
step.case("tiny_variances", "Adds nothing to tiny variances.", points=0.5, judge=Close(atol=1e-20),
    X=lambda rng: rng.normal(0, 1e-5, (10, 2)), resp=lambda rng: soft(rng, 10, 2))


@step.case(points=0.5)
def any_shape(rng):
    """Keeps the shapes when K or d is 1."""
    for k, d in (1, 3), (3, 1), (1, 1):
        yield shared_out(rng, 8, k, d)


def with_covs(name, hint, covs):
    """A mistake in the covariances alone. `covs` is given the right ones."""
    step.mistake(name, hint, result=lambda right, X, resp: (*right[:2], np.array(covs(right[2], X, resp))))


def scatter(X, weights, centre):
    return (weights * (X - centre).T) @ (X - centre)


step.mistake("counts_for_weights", result=lambda right, X: (right[0] * len(X), *right[1:]),
    hint="Your weights are the counts N_k. They should sum to 1.")
step.mistake("means_over_n", result=lambda right: (right[0], right[1] * right[0][:, None], right[2]),
    hint="Your means are divided by N. Each should be divided by its own N_k.")
step.mistake("hard_assignment", given=lambda resp: dict(resp=np.eye(resp.shape[1])[resp.argmax(axis=1)]),
    hint="You give each point completely to its most likely component. "
         "A point counts in every component, weighted by its responsibility.")
with_covs("covs_over_n", "Your covariances are divided by N. Each should be divided by its own N_k.",
    lambda covs, X, resp: covs * resp.mean(axis=0)[:, None, None])
with_covs("covs_not_divided", "Your covariances are sums. Each should be an average over its N_k points.",
    lambda covs, X, resp: covs * resp.sum(axis=0)[:, None, None])
with_covs("one_less", "Your covariances are divided by N_k - 1. Maximum likelihood divides by N_k.",
    lambda covs, X, resp: [cov * n / (n - 1) for cov, n in zip(covs, resp.sum(axis=0))])
with_covs("np_cov_unbiased",
    "Your covariances have a correction for bias, which np.cov makes by default. Divide by N_k only.",
    lambda covs, X, resp: [np.atleast_2d(np.cov(X.T, aweights=r)) for r in resp.T])
with_covs("weighted_twice", "Each responsibility is squared in your covariances. Weight one factor, not both.",
    lambda covs, X, resp: [scatter(X, r**2, r @ X / r.sum()) / r.sum() for r in resp.T])
with_covs("about_the_overall_mean",
    "Your covariances are centred on the mean of all the points. Each component has its own mean.",
    lambda covs, X, resp: [scatter(X, r, X.mean(axis=0)) / r.sum() for r in resp.T])
with_covs("not_centred", "Your covariances are centred on the origin. Subtract the component's mean first.",
    lambda covs, X, resp: [scatter(X, r, 0) / r.sum() for r in resp.T])
with_covs("diagonal_only", "Your covariances are 0 off the diagonal. They need the whole outer product.",
    lambda covs, X, resp: covs * np.eye(X.shape[1]))
with_covs("regularised", "You add a little to each variance, as many libraries do. In this problem, add nothing.",
    lambda covs, X, resp: covs + 1e-6 * np.eye(X.shape[1]))

bound = Problem(reference.lower_bound, Identity("ll == elbo + kl"))
bound.example("A guess at the responsibilities.", X=X, q=RESP, **MODEL)
bound.example("A guess with zeros.", X=X[:3], q=np.array([[1.0, 0], [0.35, 0.65], [0, 1]]), **MODEL)
bound.example("A point far from both components.", X=FAR[:3], q=RESP[:3], **MODEL)


def guessed(rng, n=6, k=3, d=2, q=soft, far=0):
    return dict(problem(rng, n, k, d, far=far), q=q(rng, n, k))


bound.case("ll_term", "Finds the log likelihood.", guessed, points=0.75, judge=Part("ll"))
bound.case("elbo_term", "Finds the bound.", guessed, points=0.75, judge=Part("elbo"))
bound.case("zeros_in_q", "Handles zeros in q.", lambda rng: guessed(rng, q=with_zeros), points=0.75)


@bound.case(points=1)
def all_three_terms(rng):
    """Finds all three terms, for any guess and for the responsibilities themselves."""
    yield guessed(rng, 5, 2, 3)
    yield guessed(rng, 1, 2, 1)
    given = problem(rng, 4, 4, 2)
    yield dict(given, q=reference.responsibilities(**given))


@bound.case(points=0.75)
def distant_points(rng):
    """Stays finite where densities and responsibilities underflow."""
    given = guessed(rng, far=2)
    given["covs"][0] /= 50  # so that its responsibility for a distant point is 0
    return given


def entropy(q):
    return -np.sum(q[q > 0] * np.log(q[q > 0]))


bound.mistake("averaged", result=lambda right, X: tuple(term / len(X) for term in right),
    hint="Your terms are means over the points. The problem asks for sums.")
bound.mistake("no_entropy", result=lambda right, q: (right[0], right[1] - entropy(q), right[2]),
    hint="Your elbo has only the term with the log joint. The term -q log q is missing.")
bound.mistake("no_entropy_then_difference",
    result=lambda right, q: (right[0], right[1] - entropy(q), right[2] + entropy(q)),
    hint="The term -q log q is missing from your elbo, which makes your kl wrong too.")
bound.mistake("entropy_subtracted", result=lambda right, q: (right[0], right[1] - 2 * entropy(q), right[2]),
    hint="Your elbo has q log q with the wrong sign. A more uncertain q adds to the bound.")
bound.mistake("kl_negated", result=lambda right: (*right[:2], -right[2]),
    hint="Your kl has the wrong sign: a divergence is never negative.")
bound.mistake("zero_log_zero", result=lambda right, q: right if q.all() else (right[0], np.nan, np.nan),
    hint="A zero in q gives NaN. In numpy, 0 * log(0) is NaN. That term is 0.")


@bound.mistake
def log_of_responsibilities(X, q, weights, means, covs):
    """Your kl is inf where a responsibility underflows to 0. The logarithm of that responsibility is finite, so
    compute it directly.
    """
    resp = reference.responsibilities(X, weights, means, covs)
    kl = -entropy(q) - np.sum(q[q > 0] * np.log(resp[q > 0]))
    return *reference.lower_bound(X, q, weights, means, covs)[:2], kl


@bound.mistake
def kl_reversed(X, q, weights, means, covs):
    """Your kl is KL(posterior ‖ q). The average is under q, so q comes first."""
    resp = reference.responsibilities(X, weights, means, covs)
    kl = -entropy(resp) - np.sum(resp[resp > 0] * np.log(q[resp > 0]))
    return *reference.lower_bound(X, q, weights, means, covs)[:2], kl
