"""The methods of Mixture."""

import numpy as np
import reference
from inputs import FAR, MODEL, X, mixture, problem
from reference import Mixture

from grader import Close, Problem, Repeated


# fmt: off
def on(*shape, **options):
    """Draws a mixture and points, as `problem` does."""

    def make(rng):
        given = problem(rng, *shape, **options)
        return dict(X=given.pop("X"), self=Mixture(**given))

    return make


def joint(self, X):
    return reference.log_joint(X, self.weights, self.means, self.covs)


def changed(self, **attributes):
    return dict(self=Mixture(**vars(self) | attributes))


likelihood = Problem(Mixture.log_likelihood)
likelihood.example("Five points.", self=Mixture(**MODEL), X=X)
likelihood.example("A point far from both components.", self=Mixture(**MODEL), X=FAR[:3])
likelihood.case("ordinary_mixture", "Adds over the components.", on(7, 3, 2), points=1.5)
likelihood.case("distant_points", "Handles distant points, and a weight of 0.",
    on(5, 3, 3, far=2, weights=[0.3, 0, 0.7]), points=1)
likelihood.case("one_point", "Keeps the shape for one point in one dimension.", on(1, 2, 1), points=0.25)


def assert_follows_attributes(Mixture, rng, use):
    """Assert that `use(model)` gives the same for a model whose attributes were replaced as for a new model."""
    old, new = mixture(rng, 2, 2), mixture(rng, 2, 2)
    model = Mixture(**old)
    before = use(model)
    model.weights, model.means, model.covs = new["weights"], new["means"], new["covs"]
    after, right, again = use(model), use(Mixture(**new)), use(Mixture(**new))
    assert np.isfinite(right).all(), "The result is not finite"
    assert np.allclose(right, again), "Two equal calls on equal mixtures give different results"
    assert not np.array_equal(before, right), "Two different mixtures give the same result"
    assert np.allclose(after, right), dict(
        message="After its attributes were replaced, it gave another result than a new Mixture with those attributes",
        hint="Read self.weights, self.means and self.covs in every call, since they may change between calls.")


def checks_current_attributes(of, use):
    """Add a public and a hidden check that the method, called by `use(model)`, keeps no old attributes."""

    @of.property(public=True)
    def replaced_attributes(rng, Mixture):
        """Uses the new attributes after they are replaced."""
        assert_follows_attributes(Mixture, rng, use)

    @of.property(points=0.25)
    def current_attributes(rng, Mixture):
        """Always uses the current attributes."""
        assert_follows_attributes(Mixture, rng, use)


checks_current_attributes(likelihood, lambda model: model.log_likelihood(X))

likelihood.mistake("summed", result=lambda right: right.sum(),
    hint="You sum over the points. Return one log density for each point.")
likelihood.mistake("through_densities", result=lambda right: np.log(np.exp(right)),
    hint="A distant point gets -inf, because its densities underflow. Use your log_sum_exp.")
likelihood.mistake("best_component", answer=lambda self, X: joint(self, X).max(axis=1),
    hint="You count only the most likely component. Any of them may have made the point.")
likelihood.mistake("sum_of_logs", answer=lambda self, X: joint(self, X).sum(axis=1),
    hint="You add the components' logarithms, which multiplies their probabilities. The probabilities should be added.")
likelihood.mistake("no_weights", given=lambda self: changed(self, weights=np.ones(len(self.weights))),
    hint="You add the components' densities without their weights.")

step = Problem(Mixture.em_step)
step.example("Five points.", self=Mixture(**MODEL), X=X)
step.example("A point far from both components.", self=Mixture(**MODEL), X=np.vstack([X, FAR[1]]))
step.example("Two steps in a row.", self=Mixture(**MODEL), X=np.vstack([X, X[::-1] / 3 + 0.37]), judge=Repeated(2))
step.case("one_step", "Replaces all three attributes.", on(20, 3, 2), points=2)
step.case("two_steps", "Takes a second step from where the first ended.", on(30, 2, 2), points=0.5, judge=Repeated(2))
step.case("distant_point", "Handles a distant point.", on(20, 2, 3, far=1), points=0.75)
step.case("tiny_variances", "Works for one dimension, and tiny variances.", on(15, 2, 1, scale=1e-5),
    points=0.75, judge=Close(atol=1e-20))


@step.mistake
def returns_the_step(self, X):
    """The attributes have not changed. Store the result on self. What you return is ignored."""
    return reference.m_step(X, reference.responsibilities(X, self.weights, self.means, self.covs))


@step.mistake
def weights_kept(self, X):
    """The means and covariances are right, and the weights are still the old ones."""
    _, self.means, self.covs = returns_the_step(self, X)


@step.mistake
def covs_kept(self, X):
    """The weights and means are right, and the covariances are still the old ones."""
    self.weights, self.means, _ = returns_the_step(self, X)


@step.mistake
def about_the_old_means(self, X):
    """Your covariances are centred on the old means. The M step centres them on the new means."""
    self.weights, means, covs = returns_the_step(self, X)
    moves = means - self.means
    self.means, self.covs = means, covs + moves[:, :, None] * moves[:, None]


@step.mistake
def stale_responsibilities(self, X):
    """The first step is right, and the second changes nothing. Each step needs a new E step."""
    vars(self).setdefault("resp", reference.responsibilities(X, self.weights, self.means, self.covs))
    self.weights, self.means, self.covs = reference.m_step(X, self.resp)


class Counted(Close):
    """Tells any wrong count of parameters by an error that is a multiple of log N."""

    def compare(self, got, trial):
        verdict = super().compare(got, trial)
        if verdict.failure_kind == "close" and type(got) is float:
            extra = (got - trial.expected) / np.log(len(trial.arguments["X"]))
            if round(2 * extra) and abs(2 * extra - round(2 * extra)) < 1e-6:
                verdict.hint = "", "The likelihood is right, and the number of free parameters is not. Count them for d = 3."
        return verdict


bic = Problem(Mixture.bic, Counted())
bic.example("Two components in two dimensions.", self=Mixture(**MODEL), X=X)
bic.example("A point far from both components.", self=Mixture(**MODEL), X=FAR[:3])
bic.example("Three dimensions.", X=np.array([[0.3, 1.1, -0.2], [1.7, 0.4, 0.9]]),
    self=Mixture(np.ones(1), np.zeros((1, 3)), np.eye(3)[None]))
bic.case("distant_point", "Handles a distant point.", on(6, 2, 2, far=1), points=0.5)
checks_current_attributes(bic, lambda model: model.bic(X))


@bic.case(points=1.25)
def counts_parameters(rng):
    """Counts the free parameters, for any K and d."""
    for n, k, d in (9, 3, 2), (7, 2, 4), (5, 1, 1):
        yield on(n, k, d)(rng)


def counting(name, hint, more):
    """A mistake that counts `more(k, d)` parameters too many."""
    bic.mistake(name, hint, result=lambda right, self, X: right + more(*self.means.shape) * np.log(len(X)))


counting("all_weights_free", "You count K weights. Once K - 1 are chosen, is the last one free?", lambda k, d: 1)
counting("whole_covariance", "You count every entry of a covariance. It is symmetric, so fewer are free.",
    lambda k, d: k * d * (d - 1) // 2)
counting("every_number", "You count every stored number. The weights sum to 1, and a covariance is symmetric.",
    lambda k, d: 1 + k * d * (d - 1) // 2)
counting("diagonal_covariance", "You count only the variances. The entries off the diagonal are fitted too.",
    lambda k, d: -k * d * (d - 1) // 2)
bic.mistake("mean_likelihood", hint="You use the mean log likelihood. The criterion needs the sum.",
    result=lambda right, self, X: right + 2 * Mixture.log_likelihood(self, X).sum() * (1 - 1 / len(X)))
bic.mistake("likelihood_not_negated", hint="The log likelihood has the wrong sign. A better fit lowers the BIC.",
    result=lambda right, self, X: right + 4 * Mixture.log_likelihood(self, X).sum())
