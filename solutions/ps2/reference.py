"""Problem set 2: Gaussian mixtures and EM."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


def gaussian_logpdf(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:  # given
    """From PS1: (N,), the log density of each row of the (N, d) X under one Gaussian."""
    offsets = np.asarray(X) - mu
    squares = np.sum(offsets.T * np.linalg.solve(cov, offsets.T), axis=0)
    return -0.5 * (len(mu) * np.log(2 * np.pi) + np.linalg.slogdet(cov)[1] + squares)


def log_sum_exp(A: np.ndarray) -> np.ndarray:
    """Add probabilities that are given as logarithms.

    A: (N, K). N and K may be 1.

    Return (N,): for each row i, log Σ_k exp(A[i, k]).

    Entries may be near ±10,000, where exp overflows or underflows, and rows may differ by as much.
    Entries may be -inf. A row that is all -inf gives -inf, not NaN. Leave A unchanged.
    """
    top = A.max(axis=1)
    shift = np.where(top == -np.inf, 0, top)
    return shift + _log(np.exp(A - shift[:, None]).sum(axis=1))


def log_joint(X: np.ndarray, weights: np.ndarray, means: np.ndarray, covs: np.ndarray) -> np.ndarray:
    """Log probability of each point together with each component.

    X: (N, d), one point a row. weights: (K,), summing to 1. means: (K, d). covs: (K, d, d), positive
    definite. N, K and d may be 1.

    Return (N, K): entry [i, k] is log weights[k] + the log density of X[i] under component k.

    A weight may be tiny or 0; the column of a weight of 0 is -inf. Every other entry is finite, even
    where a distant point's density underflows.
    """
    log_densities = np.column_stack([gaussian_logpdf(X, mu, cov) for mu, cov in zip(means, covs)])
    return _log(weights) + log_densities


def responsibilities(X: np.ndarray, weights: np.ndarray, means: np.ndarray, covs: np.ndarray) -> np.ndarray:
    """The E step: which component made each point?

    The arguments are those of log_joint.

    Return (N, K): entry [i, k] is P(component k given X[i]). Each row sums to 1.

    That is true even for a point so distant that all its densities underflow. The column of a weight of
    0 is 0.
    """
    joint = log_joint(X, weights, means, covs)
    return np.exp(joint - log_sum_exp(joint)[:, None])


def m_step(X: np.ndarray, resp: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The M step: fit each component to its share of the points.

    X: (N, d). resp: (N, K), whose rows sum to 1 and may contain zeros. K and d may be 1.

    Return (weights, means, covs), with shapes (K,), (K, d) and (K, d, d). With N_k = Σ_i resp[i, k]:

        weights[k] = N_k / N        means[k] = (1/N_k) Σ_i resp[i, k] X[i]
        covs[k] = (1/N_k) Σ_i resp[i, k] (X[i] - means[k])(X[i] - means[k])ᵀ

    Each component has enough weight. Variances may be tiny: add nothing to covs. Leave X and resp
    unchanged.
    """
    counts = resp.sum(axis=0)
    weights = counts / len(X)
    means = resp.T @ X / counts[:, None]
    covs = np.array([(r * (X - mu).T) @ (X - mu) / r.sum() for r, mu in zip(resp.T, means)])
    return weights, means, covs


def lower_bound(
    X: np.ndarray, q: np.ndarray, weights: np.ndarray, means: np.ndarray, covs: np.ndarray
) -> tuple[float, float, float]:
    """The bound that EM raises.

    q: (N, K), any guess at the responsibilities. Its rows sum to 1. The other arguments are those of
    log_joint, with positive weights.

    Return (ll, elbo, kl), each summed over the points:

        ll   = Σ_i log p(X[i])
        elbo = Σ_i Σ_k q[i, k] (log p(X[i], k) - log q[i, k])
        kl   = Σ_i Σ_k q[i, k] (log q[i, k] - log P(k given X[i]))

    They satisfy ll = elbo + kl.

    q may contain zeros, and 0 log 0 = 0. All three are finite, even where a distant point's densities or
    responsibilities underflow to 0.
    """
    joint = log_joint(X, weights, means, covs)
    log_p = log_sum_exp(joint)
    log_q = np.log(np.where(q > 0, q, 1))
    ll = log_p.sum()
    elbo = np.sum(q * (joint - log_q))
    kl = np.sum(q * (log_q - (joint - log_p[:, None])))
    return ll, elbo, kl


class Mixture:
    """A mixture of K Gaussians in d dimensions.

    Its attributes have the same meaning as the arguments of log_joint. They may be replaced between calls.
    """

    def __init__(self, weights: np.ndarray, means: np.ndarray, covs: np.ndarray) -> None:  # given
        self.weights, self.means, self.covs = weights, means, covs

    def log_likelihood(self, X: np.ndarray) -> np.ndarray:
        """Log density of each point.

        Return (N,): log p(x) for each row x of the (N, d) X. It is finite even for a distant point.
        Weights may be 0. Leave the attributes unchanged.
        """
        return log_sum_exp(log_joint(X, self.weights, self.means, self.covs))

    def em_step(self, X: np.ndarray) -> None:
        """One step of EM.

        Replace self.weights, self.means and self.covs by the result of one E step and one M step on the
        (N, d) X. Points may be distant, and variances tiny. What you return is ignored.
        """
        resp = responsibilities(X, self.weights, self.means, self.covs)
        self.weights, self.means, self.covs = m_step(X, resp)

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Sample from the mixture.

        Return (n, d), one independent draw a row. So the rows come in no order of component, and how
        many come from each is itself random. n and d may be 1, and weights may be 0.

        Take all randomness from rng, by any method except multivariate_normal. Leave the attributes unchanged.
        """
        chosen = rng.choice(len(self.weights), size=n, p=self.weights)
        z = rng.standard_normal((n, self.means.shape[1], 1))
        return self.means[chosen] + (np.linalg.cholesky(self.covs)[chosen] @ z)[:, :, 0]

    def bic(self, X: np.ndarray) -> float:
        """The Bayesian information criterion.

        Return -2 Σ_i log p(X[i]) + m log N for the (N, d) X, where m is the number of free parameters.

        Count only what is free: the weights must sum to 1, and a covariance is symmetric.
        """
        k, d = self.means.shape
        free = (k - 1) + k * d + k * d * (d + 1) // 2
        return -2 * self.log_likelihood(X).sum() + free * np.log(len(X))


def fit_mixture(X: np.ndarray, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a mixture by EM.

    X: (N, d), holding k clusters that are far apart, and may differ in size and shape. k and d may be 1.

    Return (weights, means, covs), as m_step does, with the components in any order. Start as you like,
    and take steps of EM until the log likelihood has stopped rising. Each parameter should be within 1%
    of the best fit's.

    Take any randomness from rng, and leave X unchanged. An unlucky start does not cost marks: the
    checks try again.
    """
    means = X[[rng.integers(len(X))]]
    for _ in range(k - 1):
        distances = np.sum((X[:, None] - means) ** 2, axis=2).min(axis=1)
        means = np.vstack([means, X[rng.choice(len(X), p=distances / distances.sum())]])
    spread = np.diag(X.var(axis=0)) / k**2
    model, before = Mixture(np.full(k, 1 / k), means, np.array([spread] * k)), -np.inf
    for _ in range(200):
        model.em_step(X)
        now = model.log_likelihood(X).mean()
        if now - before < 1e-6:
            break
        before = now
    weights, means, covs = model.weights, model.means, model.covs
    return weights, means, covs


penguins = pd.read_csv("datasets/tables/penguins.csv")  # given

complete = penguins[["species", "bill_length_mm", "flipper_length_mm"]].dropna()

species_means = complete.groupby("species").mean()

bootstrap_means = (
    np.random.default_rng(0).choice(complete["flipper_length_mm"], (1000, len(complete))).mean(1)
)


def cluster_table(frame: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """Count species against clusters.

    frame: N rows, with a column "species" and perhaps others. labels: (N,) integers, one for each row
    in order.

    Return a DataFrame with a row for each species that occurs and a column for each label that occurs,
    in any order and labelled by those values. Each entry counts the rows with that species and that
    label; where there are none it is 0, not NaN. Add no totals.

    The frame's index may have gaps and be in any order, and the labels may skip numbers. Leave frame
    unchanged.
    """
    return pd.crosstab(frame["species"], labels)


def plot_clusters(X: np.ndarray, labels: np.ndarray, means: np.ndarray) -> None:
    """Draw a clustering.

    X: (N, 2). labels: (N,) integers in range(K). means: (K, 2). K is at most 5.

    In one pair of axes, with the first coordinate along x, draw every row of X as a point, with a colour
    for each label. Mark every row of means, even one that no point belongs to. Label both axes, in any
    words.

    Use matplotlib, directly or through pandas or seaborn, in any style. What you return is ignored.
    """
    plt.scatter(X[:, 0], X[:, 1], c=[f"C{label}" for label in labels], s=16)
    plt.scatter(means[:, 0], means[:, 1], c="black", marker="X", s=120)
    plt.xlabel("first coordinate")
    plt.ylabel("second coordinate")


more_components = "B"


def _log(probabilities: np.ndarray) -> np.ndarray:
    """np.log without its warning at 0, where -inf is the right answer."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
