"""Defines statistical tests with proven bounds. Nothing here relies on a large-sample approximation.

Each test gives *evidence*: a lower bound on -ln(p-value), minus the logarithm of how many things it looked
at. Draws are rejected when any test's evidence passes THRESHOLD. So right draws are rejected with
probability at most MAX_TESTS * exp(-THRESHOLD) = 1e-12, and a problem with up to 1,000 inputs at most 1e-9.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from grader.judge.preview import number

MAX_TESTS = 16
THRESHOLD = math.log(MAX_TESTS / 1e-12)
_GRID = 2048  # points per unit in the table of the normal distribution function
_REACH = 9  # that table covers this many standard deviations on each side

TestResult = tuple[str, float, str]  # the kind of failure, the evidence for it, and a message or ""


def strongest(evidence: np.ndarray) -> tuple[float, tuple[int, ...]]:
    """Return the strongest evidence among many two-sided tests, with Bonferroni's correction, and its index."""
    if not evidence.size:
        return 0.0, (0,) * evidence.ndim
    at = np.unravel_index(evidence.argmax(), evidence.shape)
    return float(evidence[at]) - math.log(2 * evidence.size), tuple(map(int, at))


def binomial(count: np.ndarray, trials: np.ndarray | int, p: np.ndarray | float) -> np.ndarray:
    """Return Chernoff's bound for a binomial count: trials * KL(count / trials || p)."""
    misses, p = trials - count, np.clip(p, 1e-300, 1 - 1e-15)
    total = np.maximum(trials, 1)
    of_hits = count * np.log(np.maximum(count, 1) / (total * p))
    of_misses = misses * np.log(np.maximum(misses, 1) / (total * (1 - p)))
    return of_hits + of_misses


def chi_square(mean_square: np.ndarray, count: int) -> np.ndarray:
    """Return Chernoff's bound for the mean of `count` squared standard normals."""
    return count / 2 * (mean_square - 1 - np.log(np.maximum(mean_square, 1e-300)))


def signs(uniform: np.ndarray) -> np.ndarray:
    """Return two independent fair signs for each uniform: which half it is in, and whether it is near the middle."""
    return np.stack([uniform > 0.5, np.abs(uniform - 0.5) > 0.25]).astype(np.float32) * 2 - 1


def lagged_sums(series: np.ndarray) -> np.ndarray:
    """Return the sum of x[i] * x[i + lag] along the last axis, for every lag from 0."""
    length = series.shape[-1]
    # The FFT is quick for a size that has only small prime factors.
    power = 1 << (2 * length - 1).bit_length()
    size = next(quick for quick in (power * 5 // 8, power * 3 // 4, power) if quick >= 2 * length)
    spectrum = np.fft.rfft(series, size, norm="ortho")  # unscaled, numpy would work in double precision
    return np.fft.irfft(spectrum * spectrum.conj(), size, norm="ortho")[..., :length] * math.sqrt(size)


def dependence(fair: np.ndarray) -> float:
    """Return Hoeffding's bound on products of signs of shape (2, n, d), at every lag and between any two columns."""
    flat = fair.reshape(2, -1)
    lagged = lagged_sums(flat)[:, 1:] ** 2 / (2 * np.arange(flat.shape[1] - 1, 0, -1))
    columns = np.hstack(list(fair[:, :, :64]))
    together = np.triu(columns.T @ columns, 1) ** 2 / (2 * len(columns))
    in_turn = (columns[:-1].T @ columns[1:]) ** 2 / (2 * len(columns))
    return strongest(np.concatenate([lagged.ravel(), together.ravel(), in_turn.ravel()]))[0]


def rows_look_dependent(fair: np.ndarray) -> bool:
    """Return whether rejected draws should be called dependent. This only chooses the message.

    A wrong distribution also changes the sums in `dependence`, so here each column's mean is subtracted first.
    """
    for rows in fair:
        rows = rows[:, np.abs(rows.mean(axis=0)) < 0.9]  # a rare sign that comes twice would look like a lag
        rows = rows - rows.mean(axis=0)
        count = len(rows)
        scale = np.sum((rows.T @ rows / count) ** 2)
        if count < 2 or not scale:
            continue
        lagged = lagged_sums(rows.T).sum(axis=0)[1:]
        if np.max(lagged**2 / (2 * np.arange(count - 1, 0, -1) * scale)) > THRESHOLD:
            return True
    return False


def histogram(uniform: np.ndarray) -> float:
    """Return the strongest evidence from counts in bands, tails and central intervals, by column and over all."""
    count, width = uniform.shape
    cells = np.minimum(uniform * 1000, 999).astype(np.intp) + 1000 * np.arange(width)
    counts = np.bincount(cells.ravel(), minlength=1000 * width).reshape(width, 1000)
    below = np.pad(np.vstack([counts, counts.sum(axis=0)]).cumsum(axis=1), ((0, 0), (1, 0)))
    cuts = np.array([1, 3, 10, 25, 50, 100, 150, 200, 250, 300, 350, 400, 450, 490])
    bands = np.arange(0, 1000, 50)
    low = np.concatenate([bands, 0 * cuts, 1000 - cuts, cuts])
    high = np.concatenate([bands + 50, cuts, 0 * cuts + 1000, 1000 - cuts])
    trials = np.array([count] * width + [count * width])[:, None]
    return strongest(binomial(below[:, high] - below[:, low], trials, (high - low) / 1000))[0]


def occupancy(uniform: np.ndarray) -> tuple[float, bool]:
    """Return the evidence from how many of n equal cells are empty after n draws, and whether too few are.

    Random draws leave 37% empty. A grid leaves fewer, and repeated draws leave more. Empty cells are negatively
    associated, so the binomial bound holds.
    """
    count = len(uniform)
    cells = min(count, 50_000)
    indices = np.minimum(uniform.T * cells, cells - 1).astype(np.intp)
    empty = cells - np.array([np.count_nonzero(np.bincount(column)) for column in indices])
    share = (1 - 1 / cells) ** count
    evidence, at = strongest(binomial(empty, cells, share))
    return evidence, bool(empty[at] < share * cells)


def exactness(counts: np.ndarray, p: np.ndarray) -> float:
    """Return the evidence that the counts were made to be within 1 of their expected values.

    Given the earlier counts, each is binomial, and none of its three values has a probability above 0.47 / sd.
    """
    total = counts.sum()
    if np.abs(counts - total * p).max() > 1:
        return 0.0
    p = p[p > 0]
    left = np.cumsum(p[::-1])[::-1]
    share = np.minimum(p / left, 1)
    variance = np.maximum(total * left - np.arange(len(p)), 0) * share * (1 - share)
    return float(np.log(np.maximum(np.sqrt(variance) / (3 * 0.47), 1)).sum())


def normal_cdf(z: np.ndarray) -> np.ndarray:
    """Return the standard normal distribution function of each entry, without needing scipy."""
    table, slopes = _normal_table()
    position = (np.clip(z, -_REACH, _REACH) + _REACH) * _GRID
    index = position.astype(np.intp)
    return np.asarray(table[index] + (position - index) * slopes[index])


@cache
def _normal_table() -> tuple[np.ndarray, np.ndarray]:
    """Return a table of the distribution function, and its slopes. Interpolating in it is right to 1e-8."""
    points = range(-_REACH * _GRID, _REACH * _GRID + 2)
    table = np.array([math.erfc(-point / _GRID / math.sqrt(2)) / 2 for point in points])
    return table, np.diff(table)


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
        yield "mean", strongest(self.count * means**2 / 2)[0], ""
        # A mean that is too exact comes from antithetic pairs, or from subtracting the sample's own mean.
        balance = min(self.count * float(np.mean(means**2)), 1.0)
        yield "regular", float(chi_square(np.array(balance), len(means))), ""

    def _test_each_mean(self) -> TestResult:
        """Test each coordinate's mean, and return the strongest result.

        Its kind is "spread" if too wide a spread would explain it, and "far" if the draws are too few to tell.
        """
        strength, (j,) = strongest(self.count * self.shift**2 / np.diag(self.cov) / 2)
        if self.count < _TELLS_MEAN_FROM_SPREAD:
            return "far", strength, ""
        # Draws that are too wide also have a mean that is far off. Their spread is then the thing to report.
        own_variance = self.squares[j] - self.shift[j] ** 2
        if not self.count * self.shift[j] ** 2 > 2 * THRESHOLD * own_variance:
            return "spread", strength, ""
        yours, right = number(self.mean[j] + self.shift[j], 4), number(self.mean[j], 4)
        return "mean", strength, f"The mean of coordinate {j} is {yours} and should be near {right}"

    def _test_each_variance(self) -> TestResult:
        """Test each coordinate's variance about the right mean, and return the strongest result."""
        variances = np.diag(self.cov)
        strength, (j,) = strongest(chi_square(self.squares / variances, self.count))
        yours, right = number(self.squares[j], 4), number(variances[j], 4)
        return "spread", strength, f"The variance of coordinate {j} is {yours} and should be near {right}"

    def _pairwise_evidence(self) -> float:
        """Test the variance along each whitened coordinate, and along both diagonals of each pair of them."""
        products = self.white.T @ self.white / self.count
        variances = np.diag(products)
        pairs = np.triu_indices(len(variances), 1)
        averages = (variances[:, None] + variances) / 2
        along = np.concatenate([variances, (averages + products)[pairs], (averages - products)[pairs]])
        return strongest(chi_square(along, self.count))[0]

    def _total_spread_evidence(self) -> float:
        """Test the mean square over all whitened coordinates, which shows small errors that are spread widely."""
        white, width = self.white, self.draws.shape[1]
        if width > FINE_COLUMNS:
            white = GaussianMoments(self.draws[:_ROWS_FOR_ALL_COLUMNS], self.mean, self.cov, width).white
        return strongest(chi_square(np.array([np.mean(white**2)]), white.size))[0]


def _bounded(values: np.ndarray, bound: float) -> np.ndarray:
    """Replace values that overflowed, even to NaN, by values that are only very large."""
    return np.fmax(np.fmin(values, bound), -bound)


@lru_cache(maxsize=32)
def _whitening(cov: bytes, width: int, columns: int) -> np.ndarray:
    """Return the matrix that gives the chosen whitened coordinates. It is the same for every student."""
    factor = np.linalg.cholesky(np.frombuffer(cov).reshape(width, width))
    chosen = np.linspace(0, width - 1, min(columns, width)).astype(int)
    return np.linalg.solve(factor.T, np.eye(width)[:, chosen])
