"""The log density of a multivariate Gaussian."""

import numpy as np
import ps1_data
import reference
from inputs import covariance, patch_model

from grader import Close, Problem

# fmt: off
# Inverse, solve, Cholesky and eigh agree within 5e-10 on patches, and the answers pass near 0.
ON_PATCHES = Close(atol=1e-6)
MU, COV = np.array([1.0, -1.0]), np.array([[2.0, 1.0], [1.0, 3.0]])
ROWS = np.array([[1.0, -1.0], [3.0, 0.0], [0.0, 2.0]])


def rows_and_model(rng, n, d, scale=1):
    X, mu = rng.normal(1, 2, (n, d)), rng.normal(size=d)
    return dict(X=scale * X, mu=scale * mu, cov=scale**2 * covariance(rng, d))


def patches_and_model(rng, n, size):
    mu, cov = patch_model(rng, size)
    return dict(X=ps1_data.patches(n, size, "test", rng), mu=mu, cov=cov)


logpdf = Problem(reference.gaussian_logpdf)
logpdf.example("Three points in the plane.", X=ROWS, mu=MU, cov=COV)
logpdf.example("One distant point on a line.", X=np.array([[101.0]]), mu=np.ones(1), cov=np.array([[4.0]]))
logpdf.example("A determinant that underflows.", X=np.zeros((2, 8)), mu=np.zeros(8), cov=1e-100 * np.eye(8))

logpdf.case("correlated", "Scores each row under a correlated Gaussian.",
    lambda rng: rows_and_model(rng, 6, 3), points=3)
logpdf.case("as_many_rows_as_columns", "Does not confuse rows and columns when N = d.",
    lambda rng: rows_and_model(rng, 4, 4), points=1)


@logpdf.case(points=0.5)
def one_row_or_column(rng):
    """Keeps the shape for N = 1 and for d = 1."""
    yield rows_and_model(rng, 1, 3)
    yield rows_and_model(rng, 4, 1)


logpdf.case("real_patches", "Stays finite on 16 × 16 patches.",
    lambda rng: patches_and_model(rng, 3, 16), points=1.5, judge=ON_PATCHES, time_factor=2)
logpdf.case("tiny_variances", "Handles tiny variances without adding an epsilon.",
    lambda rng: rows_and_model(rng, 5, 2, scale=1e-6), points=0.5)
logpdf.case("distant_points", "Stays finite far from the mean.",
    lambda rng: rows_and_model(rng, 3, 2) | dict(X=rng.uniform(100, 200, (3, 2))), points=0.5)


def terms(X, mu, cov):
    """The constant, the log determinant and the squared distances."""
    return len(mu) * np.log(2 * np.pi), np.linalg.slogdet(cov)[1], quadratic(X - mu, np.linalg.inv(cov))


def weighted(constant=1, log_det=1, distance=1):
    """The log density, with each term multiplied by its weight."""
    weights = constant, log_det, distance
    return lambda X, mu, cov: -sum(weight * term for weight, term in zip(weights, terms(X, mu, cov))) / 2


def no_distance(X, mu, cov):
    return -sum(terms(X, mu, cov)[:2]) / 2


def quadratic(rows, matrix):
    return np.sum(rows @ matrix * rows, axis=1)


logpdf.mistake("determinant_underflows",
    answer=lambda X, mu, cov: drops_log_det(X, mu, cov) - np.log(np.linalg.det(cov)) / 2,
    hint="Your answer is infinite where det(cov) underflows to 0. "
         "numpy can compute the logarithm of a determinant without computing the determinant. Look in np.linalg.")


@logpdf.mistake
def log_of_density(X, mu, cov):
    """Your answer is not finite where the density or the determinant is too small or too large for a float. Work
    with logarithms from the start, and compute neither of them.
    """
    constant, _, distances = terms(X, mu, cov)
    return np.log(np.exp(-distances / 2) / np.sqrt(np.exp(constant) * np.linalg.det(cov)))


logpdf.mistake("drops_constant", answer=weighted(constant=0),
    hint="The term d log 2π is missing. Without it the density does not integrate to 1.")
logpdf.mistake("constant_without_d", answer=lambda X, mu, cov: weighted(constant=1 / len(mu))(X, mu, cov),
    hint="Your answer counts log 2π once. There is one for each dimension.")


@logpdf.mistake
def factor_transposed(X, mu, cov):
    """Your squared distances are the ones for Lᵀ L, not for cov = L Lᵀ. Check where the Cholesky factor L is
    transposed.
    """
    factor = np.linalg.cholesky(cov)
    return reference.gaussian_logpdf(X, mu, factor.T @ factor)


logpdf.mistake("constant_with_n", answer=lambda X, mu, cov: weighted(constant=len(X) / len(mu))(X, mu, cov),
    hint="Your answer has N log 2π where d log 2π belongs. Which axis of X counts the dimensions?")
logpdf.mistake("cross_terms_summed", answer=lambda X, mu, cov:
        no_distance(X, mu, cov) - (X - mu) @ np.linalg.solve(cov, (X - mu).sum(axis=0)) / 2,
    hint="Each row's distance includes terms with every other row. "
         "In an N × N product, only the diagonal pairs a row with itself.")
logpdf.mistake("log_det_sign", answer=weighted(log_det=-1),
    hint="The log determinant has the wrong sign. Should a wider Gaussian be higher or lower at its mean?")
drops_log_det = logpdf.mistake("drops_log_det", answer=weighted(log_det=0),
    hint="The log determinant is missing. A wider Gaussian must be lower, to integrate to 1.")
logpdf.mistake("half_the_log_det", answer=weighted(log_det=0.5),
    hint="Only half of the log determinant is there. If you use a Cholesky factor L, how does det(L) relate "
         "to det(cov)?")
logpdf.mistake("log_det_not_halved", answer=weighted(log_det=2),
    hint="The log determinant counts twice as much as it should. The ½ applies to all three terms.")
logpdf.mistake("distance_not_halved", answer=weighted(distance=2),
    hint="The squared distance counts twice as much as it should. The ½ applies to all three terms.")
logpdf.mistake("no_inverse", answer=lambda X, mu, cov: no_distance(X, mu, cov) - quadratic(X - mu, cov) / 2,
    hint="Your distance uses cov itself where its inverse belongs. A large variance should shrink a "
         "distance.")
logpdf.mistake("ignores_correlations", given=lambda cov: dict(cov=np.diag(np.diag(cov))),
    hint="Your answer uses only the diagonal of cov. The coordinates are correlated.")
logpdf.mistake("sums_the_rows", result=lambda right: right.sum(),
    hint="This is the total over the rows. The problem asks for one log density for each.")
logpdf.mistake("all_pairs_of_rows",
    answer=lambda X, mu, cov: no_distance(X, mu, cov) - (X - mu) @ np.linalg.solve(cov, (X - mu).T) / 2,
    hint="Your answer is N × N, because it pairs every row with every other row. "
         "Each row should be paired only with itself.")
logpdf.mistake("ignores_mu", given=lambda mu: dict(mu=0 * mu),
    hint="Your distances are measured from the origin. They should be measured from mu.")
logpdf.mistake("distance_sign", answer=weighted(distance=-1),
    hint="The squared distance has the wrong sign. The density should get lower further from the mean.")
logpdf.mistake("inverts_each_entry",
    answer=lambda X, mu, cov: no_distance(X, mu, cov) - quadratic(X - mu, 1 / cov) / 2,
    hint="Your distance uses the reciprocal of each entry of cov. That is not the inverse of the matrix.")
logpdf.mistake("determinant_without_log",
    answer=lambda X, mu, cov: drops_log_det(X, mu, cov) - np.linalg.det(cov) / 2,
    hint="Your answer has det(cov) where its logarithm belongs.")
logpdf.mistake("sign_for_log_det", answer=lambda X, mu, cov: drops_log_det(X, mu, cov) - 1 / 2,
    hint="Your answer has 1 where the log determinant belongs. np.linalg.slogdet returns the sign first.")
logpdf.mistake("floors_determinant",
    answer=lambda X, mu, cov: drops_log_det(X, mu, cov) - np.log(np.linalg.det(cov) + 1e-300) / 2,
    hint="Your log determinant stops at a lower bound where det(cov) underflows. The true value is below that. "
         "Compute it without computing the determinant.")
logpdf.mistake("adds_jitter", given=lambda mu, cov: dict(cov=cov + 1e-6 * np.eye(len(mu))),
    hint="Your answer is the one for a slightly larger cov, which matters when variances are tiny. "
         "cov is already positive definite, so add nothing to it.")
logpdf.mistake("slogdet_pair",
    answer=lambda X, mu, cov: (2 * drops_log_det(X, mu, cov) - np.array(np.linalg.slogdet(cov))) / 2,
    hint="Your log determinant behaves like two numbers. np.linalg.slogdet returns the sign and the "
         "logarithm.")
