"""Tests the mean and the covariance of draws that should come from a given Gaussian."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from grader.judge import evidence
from grader.judge.evidence import TestResult
from grader.judge.preview import number

FINE_COLUMNS = 8  # the slower tests look at only this many coordinates
_BLOCK = 1 << 16  # numbers; a block of this size fits in the processor's cache
_ROWS_FOR_ALL_COLUMNS = 256
_TELLS_MEAN_FROM_SPREAD = 5  # draws
_WRONG_COVARIANCE = "The draws have the wrong covariance"


class GaussianMoments:
    """The first two moments of the draws, about the right mean.

    `white` has evenly chosen coordinates of the whitened draws. If the draws are right, those are independent and
    standard normal. `shift` and `squares` have each original coordinate's mean error and mean squared error.
    """

    def __init__(
        self, draws: np.ndarray, mean: ArrayLike, cov: ArrayLike, columns: int = FINE_COLUMNS
    ) -> None:
        self.draws, self.mean, self.cov = draws, np.atleast_1d(mean), np.atleast_2d(cov)
        self.count, width = draws.shape
        whitening = _whitening(self.cov.astype(float, copy=False).tobytes(), width, columns)
        white, sums, rows = [], np.zeros((2, width)), max(_BLOCK // width, 1)
        for start in range(0, self.count, rows):
            block = draws[start : start + rows] - self.mean
            white.append(block @ whitening)
            sums += np.ones(len(block)) @ block, np.einsum("ij,ij->j", block, block)
        self.white = _bounded(np.concatenate(white), 1e50)
        self.shift, self.squares = _bounded(sums / self.count, 1e100)

    def tests(self) -> Iterator[TestResult]:
        """Yield the result of each test, starting with those whose messages say most."""
        yield self._test_each_mean()
        yield self._test_each_variance()
        yield "spread", self._pairwise_evidence(), _WRONG_COVARIANCE
        yield "spread", self._total_spread_evidence(), _WRONG_COVARIANCE
        means = np.ones(self.count) @ self.white / self.count
        yield "mean", evidence.strongest(self.count * means**2 / 2)[0], ""
        # A mean that is too exact comes from antithetic pairs, or from subtracting the sample's own mean.
        balance = min(self.count * float(np.mean(means**2)), 1.0)
        yield "regular", float(evidence.chi_square(np.array(balance), len(means))), ""

    def _test_each_mean(self) -> TestResult:
        strength, (j,) = evidence.strongest(self.count * self.shift**2 / np.diag(self.cov) / 2)
        if self.count < _TELLS_MEAN_FROM_SPREAD:
            return "far", strength, ""
        # Draws that are too wide also have a mean that is far off. Their spread is then the thing to report.
        own_variance = self.squares[j] - self.shift[j] ** 2
        if not self.count * self.shift[j] ** 2 > 2 * evidence.THRESHOLD * own_variance:
            return "spread", strength, ""
        yours, right = number(self.mean[j] + self.shift[j], 4), number(self.mean[j], 4)
        return "mean", strength, f"The mean of coordinate {j} is {yours} and should be near {right}"

    def _test_each_variance(self) -> TestResult:
        variances = np.diag(self.cov)
        strength, (j,) = evidence.strongest(evidence.chi_square(self.squares / variances, self.count))
        yours, right = number(self.squares[j], 4), number(variances[j], 4)
        return "spread", strength, f"The variance of coordinate {j} is {yours} and should be near {right}"

    def _pairwise_evidence(self) -> float:
        """Test the variance along each whitened coordinate, and along both diagonals of each pair of them."""
        products = self.white.T @ self.white / self.count
        variances = np.diag(products)
        pairs = np.triu_indices(len(variances), 1)
        averages = (variances[:, None] + variances) / 2
        along = np.concatenate([variances, (averages + products)[pairs], (averages - products)[pairs]])
        return evidence.strongest(evidence.chi_square(along, self.count))[0]

    def _total_spread_evidence(self) -> float:
        """Test the mean square over all whitened coordinates, which shows small errors that are spread widely."""
        white, width = self.white, self.draws.shape[1]
        if width > FINE_COLUMNS:
            white = GaussianMoments(self.draws[:_ROWS_FOR_ALL_COLUMNS], self.mean, self.cov, width).white
        return evidence.strongest(evidence.chi_square(np.array([np.mean(white**2)]), white.size))[0]


def _bounded(values: np.ndarray, bound: float) -> np.ndarray:
    """Replace values that overflowed, even to NaN, by values that are only very large."""
    return np.fmax(np.fmin(values, bound), -bound)


@lru_cache(maxsize=32)
def _whitening(cov: bytes, width: int, columns: int) -> np.ndarray:
    """Return the matrix that gives the chosen whitened coordinates. It is the same for every student."""
    factor = np.linalg.cholesky(np.frombuffer(cov).reshape(width, width))
    chosen = np.linspace(0, width - 1, min(columns, width)).astype(int)
    return np.linalg.solve(factor.T, np.eye(width)[:, chosen])
