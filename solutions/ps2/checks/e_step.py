"""From logarithms to responsibilities."""

import numpy as np
import reference
from inputs import FAR, MODEL, X, problem

from grader import Problem

# fmt: off
lse = Problem(reference.log_sum_exp)
lse.example("Two rows of three.", A=np.array([[0.3, -1.2, 2.1], [1.4, 0.6, -0.7]]))
lse.example("Far too large and too small for exp.", A=np.array([[9000.3, 9001.1], [-9000.7, -9002.4]]))
lse.example("Probabilities of 0.", A=np.array([[-np.inf, 0.37], [-np.inf, -np.inf], [-1.3, 0.2]]))

lse.case("ordinary_rows", "Adds along each row.", points=1, A=lambda rng: rng.normal(size=(5, 3)))
lse.case("extreme_rows", "Handles rows near 10,000 and near -10,000 at once.", points=1,
    A=lambda rng: rng.normal(size=(4, 4)) + [[9990], [-9990], [0], [-800]] - [0, 0, 0, 2000])


@lse.case(points=0.75)
def impossible_entries(rng):
    """Handles -inf, in some entries of a row or in all."""
    return dict(A=np.where([[1, 0, 1], [0, 0, 0], [0, 1, 0], [1, 1, 1]], rng.normal(size=(4, 3)), -np.inf))


@lse.case(points=0.25)
def one_row_or_column(rng):
    """Keeps the shape for N = 1 and for K = 1."""
    for shape in (1, 4), (3, 1), (1, 1):
        yield dict(A=rng.normal(size=shape))


def shifted(A, shift):
    return np.ravel(shift) + np.log(np.exp(A - shift).sum(axis=1))


lse.mistake("no_shift", answer=lambda A: shifted(A, 0),
    hint="Your answer is infinite for very large and very small entries. "
         "exp overflows above 710 and underflows below -745. Subtract a suitable number from each row first.")
lse.mistake("one_shift_for_all", answer=lambda A: shifted(A, A.max()),
    hint="Rows that are far below the largest entry underflow. Do you subtract one number from the whole array? "
         "Each row needs its own.")
lse.mistake("empty_row_nan", answer=lambda A: shifted(A, A.max(axis=1, keepdims=True)),
    hint="A row that is all -inf gives NaN, because -inf - (-inf) is NaN. What should you subtract from that row?")
lse.mistake("shift_not_restored", result=lambda right, A: right - np.nan_to_num(A.max(axis=1), neginf=0),
    hint="You subtract each row's maximum, but never add it back.")
lse.mistake("down_the_columns", given=lambda A: dict(A=A.T),
    hint="You add down the columns. Each row should give one number.")
lse.mistake("just_the_maximum", answer=lambda A: A.max(axis=1),
    hint="That is each row's maximum. The smaller entries count too.")
lse.mistake("mean_for_sum", result=lambda right, A: right - np.log(A.shape[1]),
    hint="This is the logarithm of the mean of exp. The problem asks for the logarithm of the sum.")


def edges(of):
    """The examples and cases of a function of points and a mixture."""
    of.example("Five points, two components.", X=X, **MODEL)
    of.example("A point far from both.", X=FAR[:3], **MODEL)
    of.example("A weight of 0.", X=X[:3], **MODEL | dict(weights=np.array([0.0, 1.0])))
    of.case("ordinary_mixture", "Handles overlapping components.", lambda rng: problem(rng, 7, 3, 2), points=2)
    of.case("distant_points", "Handles points whose densities all underflow.",
        lambda rng: problem(rng, 6, 2, 3, far=2), points=0.75)

    @of.case(points=0.75)
    def empty_components(rng):
        """Handles weights that are 0 or tiny, and tiny variances."""
        yield problem(rng, 5, 4, 2, weights=[0.4, 0, 0.6, 1e-200], far=1)
        yield problem(rng, 5, 2, 3, scale=1e-5)

    @of.case(points=0.5)
    def any_shape(rng):
        """Keeps the shape when N, K or d is 1, or all are equal."""
        for n, k, d in (1, 3, 2), (4, 1, 2), (4, 2, 1), (3, 3, 3):
            yield problem(rng, n, k, d)


joint = Problem(reference.log_joint)
edges(joint)
joint.mistake("no_weights", given=lambda weights: dict(weights=np.ones(len(weights))),
    hint="These are only the log densities. The joint probability also includes the component's weight.")
joint.mistake("weight_not_logged", given=lambda weights: dict(weights=np.exp(weights)),
    hint="You add the weight itself to a log density. Both terms must be logarithms.")
joint.mistake("weight_times_log", given=lambda weights: dict(weights=np.ones(len(weights))),
    result=lambda right, weights: right * weights,
    hint="You multiply the log density by the weight. What does a product become under the logarithm?")
joint.mistake("constant_of_one_dimension", result=lambda right, X: right + (X.shape[1] - 1) / 2 * np.log(2 * np.pi),
    hint="Your density has the constant for one dimension. There is a factor of 2π for each of the d dimensions.")
joint.mistake("through_densities", result=lambda right: np.log(np.exp(right)),
    hint="A distant point gets -inf, since its density underflows. Work with logarithms in every step.")
joint.mistake("components_as_rows", result=lambda right: right.T,
    hint="Your answer is (K, N). Each point should be a row.")
joint.mistake("first_covariance", given=lambda covs: dict(covs=covs[[0] * len(covs)]),
    hint="Every component gets the first covariance. Each has its own.")

resp = Problem(reference.responsibilities)
edges(resp)


def densities(X, weights, means, covs):
    return np.exp(reference.log_joint(X, weights, means, covs))


def normalised(table, axis):
    return table / table.sum(axis=axis, keepdims=True)


resp.mistake("not_normalised", answer=densities,
    hint="These are the joint densities. Bayes' rule also divides each one by the density of its point.")
resp.mistake("zero_over_zero", answer=lambda X, weights, means, covs:
        normalised(densities(X, weights, means, covs), 1),
    hint="A distant point gets NaN, which is what 0/0 gives. Normalise the logarithms first, and apply exp last.")
resp.mistake("columns_sum_to_one", answer=lambda X, weights, means, covs:
        normalised(densities(X, weights, means, covs), 0),
    hint="Your columns sum to 1. Each point comes from one of the components, so each row should sum to 1.")
resp.mistake("equal_weights", given=lambda weights: dict(weights=np.ones(len(weights))),
    hint="You treat all components as equally likely. Use the weights as the prior.")
resp.mistake("still_logarithms", answer=lambda X, weights, means, covs:
        (joint := reference.log_joint(X, weights, means, covs)) - reference.log_sum_exp(joint)[:, None],
    hint="These are the logarithms of the responsibilities. The problem asks for the probabilities.")
resp.mistake("hard_assignment", result=lambda right: np.eye(right.shape[1])[right.argmax(axis=1)],
    hint="You give each point completely to its most likely component, as k-means does. "
         "EM divides each point among the components.")
