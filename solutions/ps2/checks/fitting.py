"""EM from start to finish. Any start is right, so these are properties, and an unlucky start is tried again."""

import numpy as np
import reference
from inputs import X, tilted

from grader import Close, Problem

# fmt: off
TRIES = 20
ROOM = 6  # times the usual time limit, since an answer may restart many times in plain loops
TOLERANCE = 0.01  # of a weight, and of a cluster's own spread


def far_apart(rng, sizes, d):
    """Clusters at the corners of a simplex, or along a line, over 10 standard deviations apart."""
    corners = np.eye(len(sizes), d, k=-1) if len(sizes) <= d + 1 else np.arange(len(sizes))[:, None]
    centres = rng.normal(5, 1, d) + rng.permutation(corners) * rng.uniform(16, 20, d)
    return [rng.multivariate_normal(centre, tilted(rng, d), size) for centre, size in zip(centres, sizes)]


def long_and_round(rng):
    """The ends of the long cluster are nearer to the other's centre than to their own, so k-means fails."""
    long = rng.normal(size=(70, 2)) * [6, 0.5]
    return [long, rng.normal([9, 7], 0.5, (30, 2))]


def parts(fit):
    return [np.asarray(part, float) for part in (fit.values() if type(fit) is dict else fit)]


def shortfall(fit, clusters):
    """What is wrong with the fit, if anything. So far apart, the best one fits each cluster alone."""
    k, d = len(clusters), clusters[0].shape[1]
    if fit is None or len(fit) != 3:
        return "it did not return three things, (weights, means, covs)"
    weights, means, covs = parts(fit)
    if (shapes := (weights.shape, means.shape, covs.shape)) != ((k,), (k, d), (k, d, d)):
        return f"the shapes are {shapes}, with k = {k} and d = {d}"
    for points in clusters:
        centre, share = points.mean(axis=0), len(points) / sum(map(len, clusters))
        whiten = np.linalg.inv(np.linalg.cholesky((points - centre).T @ (points - centre) / len(points)))
        offsets = np.linalg.norm((means - centre) @ whiten.T, axis=1)
        own = offsets.argmin()
        if not offsets[own] <= TOLERANCE:
            return f"no mean is at the cluster around {centre.round(2)}"
        if not abs(weights[own] - share) <= TOLERANCE:
            return f"a cluster with {share:.3f} of the points has the weight {weights[own]:.3f}"
        if not np.abs(whiten @ covs[own] @ whiten.T - np.eye(d)).max() <= TOLERANCE:
            return f"the component around {centre.round(2)} does not have its cluster's covariance"
    return None


def likely_cause(fit, X, k):
    """A hint for a fit that falls short. After any M step, a mixture has its data's mean and covariance."""
    d = X.shape[1]
    if fit is None or len(fit) != 3 or [part.shape for part in parts(fit)] != [(k,), (k, d), (k, d, d)]:
        return "Return (weights, means, covs), with shapes (k,), (k, d) and (k, d, d), even where k or d is 1."
    weights, means, covs = parts(fit)
    if not all(np.isfinite(part).all() for part in (weights, means, covs)):
        return "Its fit holds NaN or inf. Look for densities that underflow, and a component that is left with no points."
    if np.allclose(means, means[0]):
        return "All its components are the same. Those that start alike stay alike, so start them apart."
    offsets = means - X.mean(axis=0)
    spread = np.tensordot(weights, covs, 1) + (weights * offsets.T) @ offsets
    if not (np.isclose(weights.sum(), 1) and np.allclose(weights @ offsets, 0, atol=1e-4)):
        return "Its weights and means are not those of an M step on X. Is it the last step's result that is returned?"
    if not np.allclose(spread, np.cov(X.T, bias=True), rtol=1e-4, atol=1e-4):
        return "Its covariances are not those of an M step on X. Return the last step's, with nothing added or left out."
    return (
        "Its steps end short of the best fit. Print the log likelihood after each: if it is still rising at the end, "
        "mend the rule for stopping; if it is level, start the components further apart; if it ever falls, "
        "or points are given wholly to one component, the step is not EM's."
    )


def attempt(fit_mixture, X, k, rng):
    """A component that collapses may raise, which is bad luck too."""
    try:
        return fit_mixture(X, k, rng)
    except Exception as error:
        return error


def assert_finds(fit_mixture, make, rng, usually=False):
    """Each try has new points and a new generator. One success will do or, if `usually`, three and half of all."""
    errors, faults = [], []
    for tries in range(1, TRIES + 1):
        clusters = make(rng)
        X = rng.permutation(np.vstack(clusters))
        if isinstance(fit := attempt(fit_mixture, X, len(clusters), rng), Exception):
            errors.append(fit)
        elif fault := shortfall(fit, clusters):
            faults.append((fault, likely_cause(fit, X, len(clusters))))
        if (found := tries - len(errors) - len(faults)) >= (max(3, tries / 2) if usually else 1):
            return
    if len(errors) == TRIES:
        raise errors[-1]
    faults += [(error, "On many starts it raises an exception. Do components collapse?") for error in errors]
    hints = [hint for _, hint in faults]
    fault, hint = max(faults, key=lambda fault: hints.count(fault[1]))
    raise AssertionError(dict(message=f"It found the best fit in {found} of {TRIES} tries. In one, {fault}", hint=hint))


def assert_repeats(fit_mixture, rng):
    """With other randomness, four components would seldom come in the same order twice."""
    for seed in range(2):
        X = rng.permutation(np.vstack(far_apart(rng, [10] * 4, 1)))
        fits = [attempt(fit_mixture, X, 4, np.random.default_rng(seed)) for _ in range(2)]
        means = [np.nan if isinstance(fit, Exception | None) else parts(fit)[1] for fit in fits]
        assert np.allclose(*means, equal_nan=True), dict(
            message="Generators in one state gave two fits",
            hint="Take every random number from rng: not from np.random or random, nor from a generator of your own.",
        )


fit = Problem(reference.fit_mixture, Close(rtol=TOLERANCE, atol=1e-3))
fit.example("One component, which needs no luck.", X=X, k=1)
fit.case("one_component", "Fits one component.", points=0.5, X=lambda rng: far_apart(rng, [20], 2)[0], k=1)


@fit.property(public=True, time_factor=ROOM)
def two_clusters(rng, fit_mixture):
    """Finds two clusters of 20 and 40 points."""
    assert_finds(fit_mixture, lambda rng: far_apart(rng, [20, 40], 2), rng)


@fit.property(public=True, time_factor=ROOM)
def a_long_cluster(rng, fit_mixture):
    """Finds a long cluster beside a round one."""
    assert_finds(fit_mixture, long_and_round, rng, usually=True)


@fit.property(public=True, time_factor=ROOM)
def same_generator(rng, fit_mixture):
    """Gives the same fit again from a generator in the same state."""
    assert_repeats(fit_mixture, rng)


@fit.property(points=2, time_factor=ROOM)
def three_clusters(rng, fit_mixture):
    """Finds three clusters of different sizes."""
    assert_finds(fit_mixture, lambda rng: far_apart(rng, [20, 30, 40], 2), rng)


@fit.property(points=2, time_factor=ROOM)
def unlike_shapes(rng, fit_mixture):
    """Converges on clusters of unlike shapes."""
    assert_finds(fit_mixture, lambda rng: [points[:, ::-1] - 3 for points in long_and_round(rng)], rng, usually=True)


@fit.property(points=1, time_factor=ROOM)
def other_dimensions(rng, fit_mixture):
    """Works in one and in three dimensions."""
    for sizes, d in ([20, 30], 1), ([25, 35], 3):
        assert_finds(fit_mixture, lambda rng, sizes=sizes, d=d: far_apart(rng, sizes, d), rng)


@fit.property(points=0.5, time_factor=ROOM)
def only_rng(rng, fit_mixture):
    """Finds the clusters with no randomness but rng's."""
    assert_finds(fit_mixture, lambda rng: far_apart(rng, [25, 20], 2), rng)
    assert_repeats(fit_mixture, rng)


def after_steps(X, means, steps):
    k, d = means.shape
    model = reference.Mixture(np.full(k, 1 / k), means, np.array([np.eye(d)] * k))
    for _ in range(steps):
        model.em_step(X)
    return model.weights, model.means, model.covs


fit.mistake("one_step", answer=lambda X, k, rng: after_steps(X, rng.choice(X, k, replace=False), 1),
    hint="One step of EM is not enough. Go on until the log likelihood stops rising.")
fit.mistake("identical_start", answer=lambda X, k: after_steps(X, np.array([X.mean(axis=0)] * k), 2),
    hint="Components that start alike get equal shares of every point, and stay alike. Start them apart.")
fit.mistake("means_first", result=lambda right: (right[1], right[0], right[2]),
    hint="The order is (weights, means, covs).")
