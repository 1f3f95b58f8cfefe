"""Problem set 2: Gaussian mixtures and EM

Replace each `raise NotImplementedError` with your code. README.md says how to start.
It has the rules for every problem too. notes.md explains the problems. Graded code may not use scipy,
sklearn, multivariate_normal.

    python -m grader check         checks everything
    python -m grader check NAME    checks one problem
    python -m grader submit        writes the file to upload
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd


def gaussian_logpdf(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:  # given
    """From PS1: (N,), the log density of each row of the (N, d) X under one Gaussian."""
    offsets = np.asarray(X) - mu
    squares = np.sum(offsets.T * np.linalg.solve(cov, offsets.T), axis=0)
    return -0.5 * (len(mu) * np.log(2 * np.pi) + np.linalg.slogdet(cov)[1] + squares)


penguins = pd.read_csv("datasets/tables/penguins.csv")  # given


# ---- Part 1. Which component made this point? ----------------------------------------------------


# Add probabilities given as logarithms (3 points)
def log_sum_exp(A: np.ndarray) -> np.ndarray:
    """Add probabilities that are given as logarithms.

    A: (N, K). N and K may be 1.

    Return (N,): for each row i, log Σ_k exp(A[i, k]).

    Entries may be near ±10,000, where exp overflows or underflows, and rows may differ by as much.
    Entries may be -inf. A row that is all -inf gives -inf, not NaN. Leave A unchanged.
    """
    raise NotImplementedError("log_sum_exp is not written yet")


# A point and a component together (4 points)
def log_joint(X: np.ndarray, weights: np.ndarray, means: np.ndarray, covs: np.ndarray) -> np.ndarray:
    """Log probability of each point together with each component.

    X: (N, d), one point a row. weights: (K,), summing to 1. means: (K, d). covs: (K, d, d), positive
    definite. N, K and d may be 1.

    Return (N, K): entry [i, k] is log weights[k] + the log density of X[i] under component k.

    A weight may be tiny or 0; the column of a weight of 0 is -inf. Every other entry is finite, even
    where a distant point's density underflows.
    """
    raise NotImplementedError("log_joint is not written yet")


# The E step (4 points)
def responsibilities(X: np.ndarray, weights: np.ndarray, means: np.ndarray, covs: np.ndarray) -> np.ndarray:
    """The E step: which component made each point?

    The arguments are those of log_joint.

    Return (N, K): entry [i, k] is P(component k given X[i]). Each row sums to 1.

    That is true even for a point so distant that all its densities underflow. The column of a weight of
    0 is 0.
    """
    raise NotImplementedError("responsibilities is not written yet")


# ---- Part 2. Expectation maximisation ------------------------------------------------------------


# The M step (6 points)
def m_step(X: np.ndarray, resp: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The M step: fit each component to its share of the points.

    X: (N, d). resp: (N, K), whose rows sum to 1 and may contain zeros. K and d may be 1.

    Return (weights, means, covs), with shapes (K,), (K, d) and (K, d, d). With N_k = Σ_i resp[i, k]:

        weights[k] = N_k / N        means[k] = (1/N_k) Σ_i resp[i, k] X[i]
        covs[k] = (1/N_k) Σ_i resp[i, k] (X[i] - means[k])(X[i] - means[k])ᵀ

    Each component has enough weight. Variances may be tiny: add nothing to covs. Leave X and resp
    unchanged.
    """
    raise NotImplementedError("m_step is not written yet")


# The bound that EM raises (4 points)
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
    raise NotImplementedError("lower_bound is not written yet")


# Written question: Why EM never lowers the likelihood (2 points)
# Use the identity of `lower_bound` to show that an E step followed by an M step cannot lower the log
# likelihood. Say what each step does to each of the three terms.
# Answer between the quotes, in Markdown, with LaTeX between dollar signs.
why_em_climbs = r"""
Replace this line with your answer.
"""


# ---- Part 3. A model that you can use ------------------------------------------------------------


# log_likelihood: Score points (3 points)
# em_step: Take a step (4 points)
# sample: Draw points (4 points)
# bic: Penalise parameters (2 points)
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
        raise NotImplementedError("Mixture.log_likelihood is not written yet")

    def em_step(self, X: np.ndarray) -> None:
        """One step of EM.

        Replace self.weights, self.means and self.covs by the result of one E step and one M step on the
        (N, d) X. Points may be distant, and variances tiny. What you return is ignored.
        """
        raise NotImplementedError("Mixture.em_step is not written yet")

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Sample from the mixture.

        Return (n, d), one independent draw a row. So the rows come in no order of component, and how
        many come from each is itself random. n and d may be 1, and weights may be 0.

        Take all randomness from rng, by any method except multivariate_normal. Leave the attributes unchanged.
        """
        raise NotImplementedError("Mixture.sample is not written yet")

    def bic(self, X: np.ndarray) -> float:
        """The Bayesian information criterion.

        Return -2 Σ_i log p(X[i]) + m log N for the (N, d) X, where m is the number of free parameters.

        Count only what is free: the weights must sum to 1, and a covariance is symmetric.
        """
        raise NotImplementedError("Mixture.bic is not written yet")


# Fit from scratch (6 points)
def fit_mixture(X: np.ndarray, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a mixture by EM.

    X: (N, d), holding k clusters that are far apart, and may differ in size and shape. k and d may be 1.

    Return (weights, means, covs), as m_step does, with the components in any order. Start as you like,
    and take steps of EM until the log likelihood has stopped rising. Each parameter should be within 1%
    of the best fit's.

    Take any randomness from rng, and leave X unchanged. An unlucky start does not cost marks: the
    checks try again.
    """
    raise NotImplementedError("fit_mixture is not written yet")


# More components (1 point)
# Think of the best possible fit for each $K$, whether or not EM finds it. As $K$ grows, its likelihood on
# the training points:
# - A: can fall
# - B: never falls
# - C: stays the same
#
# Answer as in `"A"`, or, where more than one is right, as in `["A", "B"]`.
more_components = ...


# ---- Part 4. Penguins ----------------------------------------------------------------------------


# Drop the missing measurements (3 points)
# Set `complete` to a DataFrame with the columns `species`, `bill_length_mm` and `flipper_length_mm`, and
# the rows of `penguins` that have all three. Do not drop a row for a missing value in any other column.
# Keep the rows' order and index.
complete = ...


# The mean of each species (3 points)
# From `complete`, set `species_means` to a DataFrame with a row for each species, in any order. Its index
# holds the species' names. Its columns are `bill_length_mm` and `flipper_length_mm`, and hold the means.
species_means = ...


# How certain is a mean? (2 points)
# Other penguins would have given another mean. The *bootstrap* imitates that with the penguins that we
# have. Draw as many flipper lengths as `complete` has rows, *with replacement*, and take their mean. Set
# `bootstrap_means` to an array of 1000 such means, each from a new resample. You may use any random
# generator and seed.
bootstrap_means = ...


# Clusters against species (3 points)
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
    raise NotImplementedError("cluster_table is not written yet")


# Draw the clusters (3 points)
def plot_clusters(X: np.ndarray, labels: np.ndarray, means: np.ndarray) -> None:
    """Draw a clustering.

    X: (N, 2). labels: (N,) integers in range(K). means: (K, 2). K is at most 5.

    In one pair of axes, with the first coordinate along x, draw every row of X as a point, with a colour
    for each label. Mark every row of means, even one that no point belongs to. Label both axes, in any
    words.

    Use matplotlib, directly or through pandas or seaborn, in any style. What you return is ignored.
    """
    raise NotImplementedError("plot_clusters is not written yet")


# Written question: How many kinds of penguin? (3 points)
# Without using `species`, how many components would you give the bill and flipper lengths in `complete`?
# Answer with a figure of your own and a few sentences, and say why the training likelihood cannot decide.
# For the figure, add a code cell below your answer, run it, and save the notebook. (In the script, give a
# table instead.)
# Answer between the quotes, in Markdown, with LaTeX between dollar signs.
penguin_components = r"""
Replace this line with your answer.
"""
