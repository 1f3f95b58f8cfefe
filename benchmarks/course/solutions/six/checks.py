"""A public and a hidden check for each question, and one known mistake."""

from collections.abc import Callable
from typing import Any

import inputs
import numpy as np
import reference

from grader import Normal, Problem


def question(function: Callable[..., Any], judge: Normal | None = None) -> Problem:
    problem = Problem(function, judge)
    problem.example(**inputs.PUBLIC[function.__name__])

    @problem.case(points=1)
    def hidden() -> dict[str, Any]:
        """Is right on other numbers."""
        return inputs.HIDDEN[function.__name__]

    return problem


fit = question(reference.fit_gaussian)
density = question(reference.log_density)
unigram = question(reference.fit_unigram)
bigram = question(reference.fit_bigram)
kl = question(reference.kl_discrete)
sampler = question(reference.sample_gaussian, Normal(mean="mu", cov="cov"))


@fit.mistake
def divides_by_n_minus_1(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """This is the unbiased covariance. What does maximum likelihood divide by?"""
    return X.mean(axis=0), np.cov(X.T)


@density.mistake
def no_constant(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """The term with 2 pi is missing."""
    return reference.log_density(X, mu, cov) + len(mu) * np.log(2 * np.pi) / 2


@unigram.mistake
def divides_by_size(ids: np.ndarray, size: int) -> np.ndarray:
    """The shares do not sum to 1. What should the counts be divided by?"""
    return np.bincount(ids, minlength=size) / size


@bigram.mistake
def backwards(ids: np.ndarray, size: int) -> np.ndarray:
    """Your table predicts the id before, not the id after."""
    return reference.fit_bigram(ids[::-1], size)


@kl.mistake
def in_bits(p: np.ndarray, q: np.ndarray) -> float:
    """This is in bits. Use the natural logarithm."""
    return reference.kl_discrete(p, q) / np.log(2)


@sampler.mistake
def factor_transposed(mu: np.ndarray, cov: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """The draws are rows, so which way round does the Cholesky factor go?"""
    return mu + rng.standard_normal((n, len(mu))) @ np.linalg.cholesky(cov)
