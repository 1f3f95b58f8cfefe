"""Problem set 0: probability warm-up

Replace each `raise NotImplementedError` with your code. README.md says how to start.
It has the rules for every problem too. notes.md explains the problems. Graded code may not use scipy,
multivariate_normal.

    python -m grader check         checks everything
    python -m grader check NAME    checks one problem
    python -m grader submit        writes the file to upload
"""

import numpy as np


# ---- Part 1. Distributions and random variables --------------------------------------------------


# Recognise a distribution (2 points)
def is_distribution(p: np.ndarray) -> bool:
    """Recognise a distribution.

    p: (K,), floats or integers.

    Return whether every entry is at least 0 and the sum is within 1e-9 of 1.

    An entry may be exactly 0, but not even slightly negative. Because of rounding, a valid sum is
    often not exactly 1, and np.isclose by default allows far more than 1e-9.
    """
    raise NotImplementedError("is_distribution is not written yet")


# Random variables (2 points)
def pushforward(outcome_probs: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    """The distribution of a random variable.

    outcome_probs: (M,), the probability of each outcome. values: (M,) integers in range(k): the
    random variable maps outcome i to values[i].

    Return (k,): entry v is the sum of outcome_probs[i] over all i with values[i] = v.

    Several outcomes may share a value. A value that no outcome has gets 0, and it may be the last.
    """
    raise NotImplementedError("pushforward is not written yet")


# ---- Part 2. Two variables -----------------------------------------------------------------------


# Marginals (2 points)
def marginals(joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Marginal distributions.

    joint: (A, B), summing to 1. Entry [x, y] is p(x, y), and may be 0. A and B may be 1.

    Return (p_x, p_y), with shapes (A,) and (B,):

        p(x) = Σ_y p(x, y)        p(y) = Σ_x p(x, y)
    """
    raise NotImplementedError("marginals is not written yet")


# Conditionals (3 points)
def conditional(joint: np.ndarray) -> np.ndarray:
    """Conditional distributions.

    joint: (A, B), summing to 1. Entry [x, y] is p(x, y), and may be 0. A and B may be 1.

    Return (A, B), in which entry [x, y] is P(y given x) = p(x, y) / p(x).

    Every p(x) is above 0, though it may be tiny: add nothing to it. Leave joint unchanged.
    """
    raise NotImplementedError("conditional is not written yet")


# The chain rule (2 points)
def chain_rule(p_x: np.ndarray, p_y_given_x: np.ndarray) -> np.ndarray:
    """The chain rule.

    p_x: (A,). p_y_given_x: (A, B), in which entry [x, y] is P(y given x). Both may contain zeros, and
    A and B may be 1.

    Return the joint, (A, B), in which entry [x, y] is p(x) P(y given x).
    """
    raise NotImplementedError("chain_rule is not written yet")


# Bayes' rule (3 points)
def bayes(p_x: np.ndarray, p_y_given_x: np.ndarray) -> np.ndarray:
    """Bayes' rule.

    p_x: (A,). p_y_given_x: (A, B), in which entry [x, y] is P(y given x). Both may contain zeros, and
    A and B may be 1.

    Return (B, A), now with y along the rows: entry [y, x] is

        P(x given y) = p(x) P(y given x) / p(y),    where p(y) = Σ_x p(x) P(y given x)

    Every p(y) is above 0, though it may be tiny: add nothing to it.
    """
    raise NotImplementedError("bayes is not written yet")


# Independence (2 points)
def is_independent(joint: np.ndarray) -> bool:
    """Recognise independence.

    joint: (A, B), summing to 1. Entry [x, y] is p(x, y), and may be 0, whole rows or columns too.

    Return whether every entry p(x, y) is within 1e-9 of p(x) p(y).

    Because of rounding, the two are seldom equal, and np.allclose by default allows far more
    than 1e-9.
    """
    raise NotImplementedError("is_independent is not written yet")


# ---- Part 3. Likelihood --------------------------------------------------------------------------


# The likelihood of coin flips (3 points)
def bernoulli_log_likelihood(x: np.ndarray, p: float) -> float:
    """Log likelihood of coin flips.

    x: (N,) integers, each 0 or 1. p: the probability of a 1. It may be 0 or 1, or very near either.

    Return Σ [ x[i] log p + (1 - x[i]) log(1 - p) ], with 0 log 0 = 0. (In numpy it is NaN.)

    The answer is -inf if x contains a flip that has probability 0. Otherwise it is finite, even where
    the probability of many flips underflows.
    """
    raise NotImplementedError("bernoulli_log_likelihood is not written yet")


# The slope of the log likelihood (2 points)
def bernoulli_gradient(x: np.ndarray, p: float) -> float:
    """Slope of the log likelihood.

    x: (N,) integers, each 0 or 1. p: the probability of a 1, with 0 < p < 1; it may be tiny.

    Return the derivative with respect to p of the summed log likelihood:

        (number of ones) / p - (number of zeros) / (1 - p)
    """
    raise NotImplementedError("bernoulli_gradient is not written yet")


# The maximum of the log likelihood (2 points)
def bernoulli_mle(x: np.ndarray) -> float:
    """Fit a coin.

    x: (N,) integers, each 0 or 1.

    Return the p that maximises the likelihood: (number of ones) / N. It may be exactly 0 or 1.
    """
    raise NotImplementedError("bernoulli_mle is not written yet")


# From coins to dice (2 points)
def categorical_log_likelihood(x: np.ndarray, theta: np.ndarray) -> float:
    """Log likelihood of die rolls.

    x: (N,) ids in range(K). theta: (K,), their probabilities, which may be tiny or 0.

    Return Σ log theta[x[i]].

    It is -inf if an id in x has probability 0. Otherwise it is finite, whatever the other ids'
    probabilities, and even where the probability of many rolls underflows.
    """
    raise NotImplementedError("categorical_log_likelihood is not written yet")


# Fit a die (2 points)
def categorical_mle(x: np.ndarray, k: int) -> np.ndarray:
    """Fit a die.

    x: (N,) ids in range(k).

    Return (k,), the maximum-likelihood probabilities: theta[v] = (times that v occurs) / N.

    An id that never occurs gets exactly 0, and it may be the last.
    """
    raise NotImplementedError("categorical_mle is not written yet")


# Roll a die (3 points)
def sample_categorical(theta: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Roll a die.

    theta: (K,), a distribution that may contain zeros. n may be 1.

    Return (n,) ids in range(K): independent draws, each of them v with probability theta[v].

    Take all randomness from rng, by any method.
    """
    raise NotImplementedError("sample_categorical is not written yet")
