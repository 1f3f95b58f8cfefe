"""Distributions as tables: marginals, conditionals and Bayes' rule."""

import numpy as np
import reference
from inputs import distribution, with_entries

from grader import Part, Problem

# fmt: off
# Grade along the rows, letter along the columns.
JOINT = np.array([[0.16, 0.04], [0.42, 0.28], [0.01, 0.09]])
GRADE, THIRDS = np.array([0.2, 0.7, 0.1]), np.array([1 / 3, 2 / 3])
LETTER_GIVEN_GRADE = np.array([[0.8, 0.2], [0.6, 0.4], [0.1, 0.9]])

push = Problem(reference.pushforward)
push.example("Two outcomes share a value.", outcome_probs=GRADE, values=np.array([1, 0, 1]), k=2)
push.example("Values that no outcome has.", outcome_probs=THIRDS, values=np.array([2, 0]), k=4)

push.case("shared_values", "Adds up the outcomes that share a value.",
    lambda rng: dict(outcome_probs=distribution(rng, 8), values=rng.permutation(np.arange(8) % 3), k=3),
    points=1.5)
push.case("unused_values", "Gives 0 to values that no outcome has.",
    lambda rng: dict(outcome_probs=distribution(rng, 4), values=rng.permutation([1, 3, 3, 4]), k=7),
    points=0.5)


@push.mistake
def overwrites(outcome_probs, values, k):
    """When outcomes have the same value, only the last one counts. Their probabilities should be added. (In
    numpy, a[ids] += b adds only once at a repeated id.)
    """
    result = np.zeros(k)
    result[values] = outcome_probs
    return result


push.mistake("equally_likely",
    answer=lambda outcome_probs, values, k: counts_outcomes(outcome_probs, values, k) / len(values),
    hint="Your answer treats all outcomes as equally likely. Each has its own probability.")
counts_outcomes = push.mistake("counts_outcomes", answer=lambda values, k: np.bincount(values, minlength=k),
    hint="Your answer counts the outcomes with each value. It should add up their probabilities.")
push.mistake("stops_at_last_value", answer=lambda outcome_probs, values: np.bincount(values, outcome_probs),
    hint="Your answer stops at the largest value that occurs. It needs k entries.")
push.mistake("only_used_values",
    answer=lambda outcome_probs, values: np.bincount(values, outcome_probs)[np.unique(values)],
    hint="Your answer leaves out the values that no outcome has. Entry v must belong to value v.")
push.mistake("packs_used_values", given=lambda values: dict(values=np.unique(values, return_inverse=True)[1]),
    hint="Your probabilities are shifted to fill the places of values that no outcome has. "
         "Entry v must belong to value v.")


margins = Problem(reference.marginals)
margins.example("Grades and letters.", joint=JOINT)
margins.example("A single row.", joint=np.array([[1 / 3, 0, 2 / 3]]))

margins.case("marginal_of_x", "Finds p(x).", points=0.5, judge=Part("p_x"),
    joint=lambda rng: distribution(rng, 4, 4))
margins.case("both_marginals", "Finds p(x) and p(y).", points=1.25, joint=lambda rng: distribution(rng, 3, 5))
margins.case("single_column", "Keeps the shapes for a single column, which holds a 0.", points=0.25,
    joint=lambda rng: with_entries(distribution(rng, 4, 1), 2, 0))

margins.mistake("axes_swapped", given=lambda joint: dict(joint=joint.T),
    hint="Your two marginals are swapped. The axis that you sum over is the one that disappears.")
margins.mistake("assumes_square",
    answer=lambda joint: (joint.sum(axis=1), np.array([joint[:, y].sum() for y in range(len(joint))])),
    hint="Your p_y has an entry for each row. x and y may take different numbers of values.")
margins.mistake("averages", answer=lambda joint: (joint.mean(axis=1), joint.mean(axis=0)),
    hint="Your marginals are means of entries. They should be sums.")
margins.mistake("keeps_axes",
    answer=lambda joint: (joint.sum(axis=1, keepdims=True), joint.sum(axis=0, keepdims=True)),
    hint="Each of your marginals has two axes. Each should have only one.")


given = Problem(reference.conditional)
given.example("Letter given grade.", joint=JOINT)
given.example("A zero, and a tiny p(x).", joint=np.array([[1, 0], [1e-20, 2e-20]]))

given.case("rectangular", "Conditions a rectangular table on x.", points=1.5,
    joint=lambda rng: distribution(rng, 3, 5))
given.case("square", "Does not confuse rows and columns in a square table.", points=1,
    joint=lambda rng: distribution(rng, 4, 4))


@given.case(points=0.5)
def extreme_rows(rng):
    """Handles zeros, a tiny p(x) and a single row."""
    joint = distribution(rng, 3, 2) * [[1, 0], [1e-20, 1e-20], [1, 1]]
    yield dict(joint=joint / joint.sum())
    yield dict(joint=distribution(rng, 1, 3))


@given.mistake
def total_changes_midway(joint):
    """Only your first column is right. Find a row's total before you start to change the row."""
    table = joint.astype(float)
    for column in table.T:
        column /= table.sum(axis=1)
    return table


given.mistake("conditions_on_y", answer=lambda joint: joint / joint.sum(axis=0),
    hint="Your columns sum to 1, so this is P(x given y). For P(y given x), each row must sum to 1.")
given.mistake("totals_along_columns", answer=lambda joint: joint / joint.sum(axis=1),
    hint="Entry [x, y] is divided by the total of row y, not of row x. "
         "Check how numpy broadcasts a vector against a table.")
given.mistake("still_the_joint", answer=lambda joint: joint / joint.sum(),
    hint="This is still the joint distribution: the whole table sums to 1. Each row should sum to 1.")
given.mistake("multiplies_by_marginal", answer=lambda joint: joint * joint.sum(axis=1, keepdims=True),
    hint="Your rows are multiplied by p(x). They should be scaled so that each sums to 1.")


def model(rng, rows, columns):
    return dict(
        p_x=distribution(rng, rows), p_y_given_x=reference.conditional(distribution(rng, rows, columns))
    )


chain = Problem(reference.chain_rule)
chain.example("Grades and letters.", p_x=GRADE, p_y_given_x=LETTER_GIVEN_GRADE)
chain.example("A single column.", p_x=THIRDS, p_y_given_x=np.ones((2, 1)))

chain.case("rectangular_joint", "Builds a rectangular joint.", lambda rng: model(rng, 3, 5), points=1)
chain.case("square_joint", "Does not confuse rows and columns in a square table.",
    lambda rng: model(rng, 4, 4), points=0.75)
chain.case("narrow_joint", "Works for a single column, and an impossible x.",
    lambda rng: model(rng, 3, 1) | dict(p_x=with_entries(distribution(rng, 3), 1, 0)), points=0.25)

chain.mistake("scales_columns", answer=lambda p_x, p_y_given_x: p_x * p_y_given_x,
    hint="Entry [x, y] is multiplied by p_x[y], not p_x[x]. Check how numpy broadcasts a vector against a table.")
chain.mistake("sums_over_x", answer=lambda p_x, p_y_given_x: p_x @ p_y_given_x,
    hint="This is p(y): x has been summed out, as a matrix product does. The joint has an entry for each pair.")
chain.mistake("product_of_marginals", answer=lambda p_x, p_y_given_x: np.outer(p_x, p_x @ p_y_given_x),
    hint="This is p(x) p(y), which is the joint only if x and y are independent.")


bayes = Problem(reference.bayes)
bayes.example("Grade given letter.", p_x=GRADE, p_y_given_x=LETTER_GIVEN_GRADE)
bayes.example("An impossible x.", p_x=np.array([0.5, 0, 0.5]), p_y_given_x=LETTER_GIVEN_GRADE)
bayes.example("A tiny p(y).", p_x=np.array([0.25, 0.75]), p_y_given_x=np.array([[1, 1e-20], [1, 2e-20]]))

bayes.case("rectangular_posterior", "Works for a rectangular table.",
    lambda rng: model(rng, 3, 5), points=1.5)
bayes.case("square_posterior", "Does not confuse rows and columns in a square table.",
    lambda rng: model(rng, 4, 4), points=1)


@bayes.case(points=0.5)
def extreme_evidence(rng):
    """Handles an impossible x, a tiny p(y) and a single column."""
    table = reference.conditional(distribution(rng, 4, 3) * [1, 1e-20, 1])
    yield dict(p_x=with_entries(distribution(rng, 4), 2, 0), p_y_given_x=table)
    yield model(rng, 3, 1)


bayes.mistake("x_along_rows", result=lambda right: right.T,
    hint="Your table is transposed. Row y should be the distribution of x given that y.")
bayes.mistake("not_normalised", answer=lambda p_x, p_y_given_x: reference.chain_rule(p_x, p_y_given_x).T,
    hint="This is the transposed joint. Each row must still be divided by the probability of its y.")
bayes.mistake("ignores_prior", answer=lambda p_y_given_x: reference.conditional(p_y_given_x.T),
    hint="Your answer treats every x as equally likely. It should use the prior p_x.")
bayes.mistake("only_transposes", answer=lambda p_y_given_x: p_y_given_x.T,
    hint="This is still P(y given x), only transposed. P(x given y) is a different number.")
bayes.mistake("evidence_without_prior",
    answer=lambda p_x, p_y_given_x: (reference.chain_rule(p_x, p_y_given_x) / p_y_given_x.sum(axis=0)).T,
    hint="Your p(y) adds up P(y given x) without weights. Each term should be weighted by p(x).")
