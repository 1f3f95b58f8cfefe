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
    """Say what is wrong with the fit, if anything. The clusters are so far apart that each is best fitted alone."""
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


def visible_cause(fit, X, k):
    """Return a hint for a wrong fit, or None. Students can read this code, so it must not contain a step of EM."""
    d = X.shape[1]
    if fit is None or len(fit) != 3 or [part.shape for part in parts(fit)] != [(k,), (k, d), (k, d, d)]:
        return "Return (weights, means, covs), with shapes (k,), (k, d) and (k, d, d), even where k or d is 1."
    weights, means, covs = parts(fit)
    if not all(np.isfinite(part).all() for part in (weights, means, covs)):
        return "Your fit contains NaN or inf. Look for densities that underflow, and for a component with no points."
    if np.allclose(means, means[0]):
        return "All your components are the same. Components that start equal stay equal, so start them apart."
    # After any M step, a mixture has the mean and the covariance of its data.
    offsets = means - X.mean(axis=0)
    spread = np.tensordot(weights, covs, 1) + (weights * offsets.T) @ offsets
    if not (np.isclose(weights.sum(), 1) and np.allclose(weights @ offsets, 0, atol=1e-4)):
        return "Your weights and means cannot come from an M step on X. Do you return the result of the last step?"
    if not np.allclose(spread, np.cov(X.T, bias=True), rtol=1e-4, atol=1e-4):
        return "Your covariances cannot come from an M step on X. Return those of the last step, and add nothing."
    counts = weights * len(X)
    if np.abs(counts - counts.round()).max() < 1e-9:
        return ("Your fit gives each point completely to one component, as k-means does. "
                "EM divides each point among the components, by its responsibilities.")
    return None


def hidden_cause(fit, X, k):
    """Return a hint for a wrong fit, by seeing what one more step of the reference's EM does to it."""
    if hint := visible_cause(fit, X, k):
        return hint
    weights, means, covs = parts(fit)

    def gain(weights_in_e_step):
        stepped = reference.m_step(X, reference.responsibilities(X, weights_in_e_step, means, covs))
        before, after = (reference.log_sum_exp(reference.log_joint(X, *model)) for model in (parts(fit), stepped))
        return after.mean() - before.mean()

    try:
        with np.errstate(all="ignore"):
            with_weights, without_weights = gain(weights), gain(np.full(k, 1 / k))
    except np.linalg.LinAlgError:  # a component has collapsed
        return None
    if with_weights < 1e-5:
        return ("EM has converged, but to a worse fit than the best one. That depends on where it starts. "
                "Start the components further apart, as the hand-out describes.")
    if abs(without_weights) < with_weights / 100:
        return "Your fit is where EM ends if its E step ignores the weights. Use the weights as the prior."
    if with_weights > 1e-5:
        return ("EM has not converged: one more step would still raise the log likelihood of your fit. "
                "Print the log likelihood after each step, and check when your loop stops.")
    return None


def attempt(fit_mixture, X, k, rng):
    """Return the fit, or the exception. A component that collapses may raise one, which is also an unlucky start."""
    try:
        return fit_mixture(X, k, rng)
    except Exception as error:
        return error


def assert_finds(fit_mixture, make, rng, explain, usually=False):
    """Try with new points and a new generator each time. One success passes or, if `usually`, three and half of all.

    `explain(fit, X, k)` gives the hint for a wrong fit, and the most common hint is reported.
    """
    errors, faults = [], []
    for tries in range(1, TRIES + 1):
        clusters = make(rng)
        X = rng.permutation(np.vstack(clusters))
        if isinstance(fit := attempt(fit_mixture, X, len(clusters), rng), Exception):
            errors.append(fit)
        elif fault := shortfall(fit, clusters):
            faults.append((fault, explain(fit, X, len(clusters))))
        if (found := tries - len(errors) - len(faults)) >= (max(3, tries / 2) if usually else 1):
            return
    if len(errors) == TRIES:
        raise errors[-1]
    collapses = "For many starts it raises an exception. Does a component lose almost all its points?"
    faults += [(error, collapses) for error in errors]
    hints = [hint for _, hint in faults]
    fault, hint = max(faults, key=lambda fault: hints.count(fault[1]))
    message = f"It found the best fit in {found} of {TRIES} tries. In one of the others, {fault}"
    if hint is None:
        raise AssertionError(f"{message}. Print the log likelihood after each step, to see whether it still rises")
    raise AssertionError(dict(message=message, hint=hint))


def assert_repeats(fit_mixture, rng):
    """Fit twice from the same seed. With other random numbers, four components would seldom keep their order."""
    for seed in range(2):
        X = rng.permutation(np.vstack(far_apart(rng, [10] * 4, 1)))
        fits = [attempt(fit_mixture, X, 4, np.random.default_rng(seed)) for _ in range(2)]
        means = [np.nan if isinstance(fit, Exception | None) else parts(fit)[1] for fit in fits]
        assert np.allclose(*means, equal_nan=True), dict(
            message="Two generators in the same state gave different fits",
            hint="Take every random number from rng: not from np.random or random, nor from a generator of your own.",
        )


fit = Problem(reference.fit_mixture, Close(rtol=TOLERANCE, atol=1e-3))
fit.example("One component, for which the start does not matter.", X=X, k=1)
fit.case("one_component", "Fits one component.", points=0.5, X=lambda rng: far_apart(rng, [20], 2)[0], k=1)


@fit.property(public=True, time_factor=ROOM)
def two_clusters(rng, fit_mixture):
    """Finds two clusters of 20 and 40 points."""
    assert_finds(fit_mixture, lambda rng: far_apart(rng, [20, 40], 2), rng, visible_cause)


@fit.property(public=True, time_factor=ROOM)
def a_long_cluster(rng, fit_mixture):
    """Finds a long cluster beside a round one."""
    assert_finds(fit_mixture, long_and_round, rng, visible_cause, usually=True)


@fit.property(public=True, time_factor=ROOM)
def same_generator(rng, fit_mixture):
    """Gives the same fit again from a generator in the same state."""
    assert_repeats(fit_mixture, rng)


@fit.property(points=2, time_factor=ROOM)
def three_clusters(rng, fit_mixture):
    """Finds three clusters of different sizes."""
    assert_finds(fit_mixture, lambda rng: far_apart(rng, [20, 30, 40], 2), rng, hidden_cause)


@fit.property(points=2, time_factor=ROOM)
def unlike_shapes(rng, fit_mixture):
    """Converges on clusters of different shapes."""
    assert_finds(fit_mixture, lambda rng: [points[:, ::-1] - 3 for points in long_and_round(rng)], rng,
        hidden_cause, usually=True)


@fit.property(points=1, time_factor=ROOM)
def other_dimensions(rng, fit_mixture):
    """Works in one and in three dimensions."""
    for sizes, d in ([20, 30], 1), ([25, 35], 3):
        assert_finds(fit_mixture, lambda rng, sizes=sizes, d=d: far_apart(rng, sizes, d), rng, hidden_cause)


@fit.property(points=0.5, time_factor=ROOM)
def only_rng(rng, fit_mixture):
    """Finds the clusters with randomness from rng only."""
    assert_finds(fit_mixture, lambda rng: far_apart(rng, [25, 20], 2), rng, hidden_cause)
    assert_repeats(fit_mixture, rng)


def after_steps(X, means, steps):
    k, d = means.shape
    model = reference.Mixture(np.full(k, 1 / k), means, np.array([np.eye(d)] * k))
    for _ in range(steps):
        model.em_step(X)
    return model.weights, model.means, model.covs


fit.mistake("one_step", answer=lambda X, k, rng: after_steps(X, rng.choice(X, k, replace=False), 1),
    hint="Your fit is the result of one step of EM. Continue until the log likelihood stops rising.")
fit.mistake("identical_start", answer=lambda X, k: after_steps(X, np.array([X.mean(axis=0)] * k), 2),
    hint="All your components are the same. "
         "Components that start equal stay equal, so give them different starting means.")
fit.mistake("means_first", result=lambda right: (right[1], right[0], right[2]),
    hint="You return the means first. The order is (weights, means, covs).")
