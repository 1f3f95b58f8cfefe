"""Problem set 0: probability warm-up."""

import numpy as np


def is_distribution(p: np.ndarray) -> bool:
    """Recognise a distribution.

    p: (K,), floats or integers.

    Return whether every entry is at least 0 and the sum is within 1e-9 of 1.

    An entry may be exactly 0, but not even slightly negative. Because of rounding, a valid sum is
    often not exactly 1, and np.isclose by default allows far more than 1e-9.
    """
    valid = bool(np.all(p >= 0) and abs(p.sum() - 1) <= 1e-9)
    return valid


def pushforward(outcome_probs: np.ndarray, values: np.ndarray, k: int) -> np.ndarray:
    """The distribution of a random variable.

    outcome_probs: (M,), the probability of each outcome. values: (M,) integers in range(k): the
    random variable maps outcome i to values[i].

    Return (k,): entry v is the sum of outcome_probs[i] over all i with values[i] = v.

    Several outcomes may share a value. A value that no outcome has gets 0, and it may be the last.
    """
    distribution = np.bincount(values, weights=outcome_probs, minlength=k)
    return distribution


def marginals(joint: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Marginal distributions.

    joint: (A, B), summing to 1. Entry [x, y] is p(x, y), and may be 0. A and B may be 1.

    Return (p_x, p_y), with shapes (A,) and (B,):

        p(x) = Σ_y p(x, y)        p(y) = Σ_x p(x, y)
    """
    p_x = joint.sum(axis=1)
    p_y = joint.sum(axis=0)
    return p_x, p_y


def conditional(joint: np.ndarray) -> np.ndarray:
    """Conditional distributions.

    joint: (A, B), summing to 1. Entry [x, y] is p(x, y), and may be 0. A and B may be 1.

    Return (A, B), in which entry [x, y] is P(y given x) = p(x, y) / p(x).

    Every p(x) is above 0, though it may be tiny: add nothing to it. Leave joint unchanged.
    """
    p_y_given_x = joint / joint.sum(axis=1, keepdims=True)
    return p_y_given_x


def chain_rule(p_x: np.ndarray, p_y_given_x: np.ndarray) -> np.ndarray:
    """The chain rule.

    p_x: (A,). p_y_given_x: (A, B), in which entry [x, y] is P(y given x). Both may contain zeros, and
    A and B may be 1.

    Return the joint, (A, B), in which entry [x, y] is p(x) P(y given x).
    """
    joint = p_x[:, None] * p_y_given_x
    return joint


def bayes(p_x: np.ndarray, p_y_given_x: np.ndarray) -> np.ndarray:
    """Bayes' rule.

    p_x: (A,). p_y_given_x: (A, B), in which entry [x, y] is P(y given x). Both may contain zeros, and
    A and B may be 1.

    Return (B, A), now with y along the rows: entry [y, x] is

        P(x given y) = p(x) P(y given x) / p(y),    where p(y) = Σ_x p(x) P(y given x)

    Every p(y) is above 0, though it may be tiny: add nothing to it.
    """
    p_x_given_y = conditional(chain_rule(p_x, p_y_given_x).T)
    return p_x_given_y


def is_independent(joint: np.ndarray) -> bool:
    """Recognise independence.

    joint: (A, B), summing to 1. Entry [x, y] is p(x, y), and may be 0, whole rows or columns too.

    Return whether every entry p(x, y) is within 1e-9 of p(x) p(y).

    Because of rounding, the two are seldom equal, and np.allclose by default allows far more
    than 1e-9.
    """
    p_x, p_y = marginals(joint)
    independent = bool(np.all(np.abs(joint - np.outer(p_x, p_y)) <= 1e-9))
    return independent


def bernoulli_log_likelihood(x: np.ndarray, p: float) -> float:
    """Log likelihood of coin flips.

    x: (N,) integers, each 0 or 1. p: the probability of a 1. It may be 0 or 1, or very near either.

    Return Σ [ x[i] log p + (1 - x[i]) log(1 - p) ], with 0 log 0 = 0. (In numpy it is NaN.)

    The answer is -inf if x contains a flip that has probability 0. Otherwise it is finite, even where
    the probability of many flips underflows.
    """
    with np.errstate(divide="ignore"):
        log_likelihood = np.sum(np.log(np.where(x == 1, p, 1 - p)))
    return log_likelihood


def bernoulli_gradient(x: np.ndarray, p: float) -> float:
    """Slope of the log likelihood.

    x: (N,) integers, each 0 or 1. p: the probability of a 1, with 0 < p < 1; it may be tiny.

    Return the derivative with respect to p of the summed log likelihood:

        (number of ones) / p - (number of zeros) / (1 - p)
    """
    ones = x.sum()
    gradient = ones / p - (len(x) - ones) / (1 - p)
    return gradient


def bernoulli_mle(x: np.ndarray) -> float:
    """Fit a coin.

    x: (N,) integers, each 0 or 1.

    Return the p that maximises the likelihood: (number of ones) / N. It may be exactly 0 or 1.
    """
    p = x.mean()
    return p


def categorical_log_likelihood(x: np.ndarray, theta: np.ndarray) -> float:
    """Log likelihood of die rolls.

    x: (N,) ids in range(K). theta: (K,), their probabilities, which may be tiny or 0.

    Return Σ log theta[x[i]].

    It is -inf if an id in x has probability 0. Otherwise it is finite, whatever the other ids'
    probabilities, and even where the probability of many rolls underflows.
    """
    with np.errstate(divide="ignore"):
        log_likelihood = np.sum(np.log(theta[x]))
    return log_likelihood


def categorical_mle(x: np.ndarray, k: int) -> np.ndarray:
    """Fit a die.

    x: (N,) ids in range(k).

    Return (k,), the maximum-likelihood probabilities: theta[v] = (times that v occurs) / N.

    An id that never occurs gets exactly 0, and it may be the last.
    """
    theta = np.bincount(x, minlength=k) / len(x)
    return theta


def sample_categorical(theta: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Roll a die.

    theta: (K,), a distribution that may contain zeros. n may be 1.

    Return (n,) ids in range(K): independent draws, each of them v with probability theta[v].

    Take all randomness from rng, by any method.
    """
    ids = rng.choice(len(theta), size=n, p=theta)
    return ids
