"""Two identities of discrete KL. Terms that are right earn points even if another is wrong."""

import numpy as np
import reference
from inputs import NOVEL_VOCAB, distribution, from_novel, sentences, with_entries

from grader import Identity, Part, Problem

# fmt: off
mle = Problem(reference.mle_kl_identity, Identity("nll == h + kl"))
mle.example("Four words.", x=np.array([0, 1, 0, 0]), q=np.array([0.4, 0.6]))
mle.example("Unused words, and a tiny q.", x=np.array([2, 0, 2]), q=np.array([1, 0, 1e-200, 0]))
mle.example("A word that has probability 0 under q.", x=np.array([0, 1]), q=np.array([1.0, 0.0]))


def words_and_model(rng):
    return dict(x=sentences(rng, 5, 23)[0], q=distribution(rng, 5))


mle.case("nll_term", "Finds the mean negative log likelihood.",
    words_and_model, points=0.75, judge=Part("nll"))
mle.case("entropy_term", "Finds the entropy of the empirical distribution.",
    words_and_model, points=0.75, judge=Part("h"))
mle.case("all_three_terms", "Finds all three terms.", words_and_model, points=1.25)


@mle.case(points=0.5)
def unused_words(rng):
    """Handles a long passage of the novel in which some words do not occur, where q may be 0."""
    q = with_entries(distribution(rng, NOVEL_VOCAB + 2), -1, 0)
    return dict(x=np.concatenate(from_novel(rng, 40)), q=q)


@mle.case(points=0.75)
def ruled_out_word(rng):
    """Gives inf for nll and kl exactly when q is 0 at a word that occurs."""
    for probability in 0, 1e-40:
        yield dict(x=sentences(rng, 4, 9)[0], q=with_entries(distribution(rng, 4), 2, probability))


mle.mistake("nll_summed", result=lambda right, x: (right[0] * len(x), *right[1:]),
    hint="Your nll is summed over the words. The identity is true for the mean.")
mle.mistake("nll_not_negated", result=lambda right: (-right[0], *right[1:]),
    hint="Your first term is the mean log likelihood. The identity needs its negative.")
entropy_of_q = mle.mistake("entropy_of_q", result=lambda right, q: (right[0], reference.entropy(q), right[2]),
    hint="Your h is the entropy of q. It should be the entropy of the data, and not depend on the model.")
mle.mistake("reversed_kl",
    result=lambda right, x, q: (*right[:2], reference.kl_discrete(q, reference.fit_bow([x], len(q)))),
    hint="Your kl is KL(q ‖ p̂). The average is over the data, so p̂ comes first.")


@mle.mistake
def counts_for_shares(x, q):
    """Your h and kl are computed from counts. The empirical distribution must sum to 1."""
    counts = np.bincount(x, minlength=len(q))
    return reference.mle_kl_identity(x, q)[0], reference.entropy(counts), reference.kl_discrete(counts, q)


mle.mistake("entropy_by_subtraction", result=lambda right: (right[0], right[0] - right[2], right[2]),
    hint="Your h is NaN when nll and kl are infinite, because inf - inf is NaN. h depends only on the data, and is "
         "finite.")


@mle.mistake
def zero_log_zero(x, q):
    """Your h and kl are NaN when a word does not occur. In numpy, 0 * log(0) is NaN. That term is 0."""
    p = reference.fit_bow([x], len(q))
    return -np.log(q[x]).mean(), -np.sum(p * np.log(p)), np.sum(p * np.log(p / q))


@mle.mistake
def entropy_of_q_then_difference(x, q):
    """Your h is the entropy of q, which makes your kl wrong too. h is the entropy of the data."""
    nll, h, _ = entropy_of_q(x, q)
    return nll, h, nll - h


@mle.mistake
def empirical_too_short(x, q):
    """Your function fails when the last words do not occur in x. The empirical distribution needs len(q)
    entries."""
    p = np.bincount(x) / len(x)
    return -np.log(q[x]).mean(), reference.entropy(p), reference.kl_discrete(p, q)


@mle.mistake
def unused_words_dropped(x, q):
    """Your frequencies leave out the words that do not occur, so they no longer line up with q. Entry v must
    belong to word v.
    """
    p = np.unique(x, return_counts=True)[1] / len(x)
    return *reference.mle_kl_identity(x, q)[:2], reference.kl_discrete(p, q[: len(p)])


chain = Problem(reference.kl_chain_rule, Identity("joint == marginal + conditional"))
Q_XY = np.array([[0.1, 0.1, 0.2], [0.3, 0.2, 0.1]])
chain.example("Two values of x, three of y.", p_xy=np.array([[0.4, 0.2, 0.2], [0.05, 0.05, 0.1]]), q_xy=Q_XY)
chain.example("Some zeros.", p_xy=np.array([[0.5, 0, 0.25], [0, 0.25, 0]]), q_xy=Q_XY)
chain.example("A row of zeros.", p_xy=np.array([[0.5, 0.25, 0.25], [0, 0, 0]]), q_xy=Q_XY)


def tables(rng, rows, columns):
    return dict(p_xy=distribution(rng, rows, columns), q_xy=distribution(rng, rows, columns))


chain.case("joint_term", "Finds the KL of the joints.",
    lambda rng: tables(rng, 4, 3), points=0.75, judge=Part("joint"))
chain.case("marginal_term", "Finds the KL of the marginals of x.",
    lambda rng: tables(rng, 4, 4), points=0.75, judge=Part("marginal"))
chain.case("whole_chain", "Finds all three terms.", lambda rng: tables(rng, 3, 5), points=1.5)


@chain.case(points=0.5)
def zeros_and_tiny_entries(rng):
    """Handles zeros in p_xy, and a tiny row in q_xy."""
    p_xy = with_entries(distribution(rng, 3, 4), ([0, 0, 1, 2], [1, 3, 3, 3]), 0)
    return dict(p_xy=p_xy, q_xy=with_entries(distribution(rng, 3, 4), 1, 1e-30))


chain.case("rows_of_zeros", "Adds nothing for a row with p(x) = 0.",
    lambda rng: dict(p_xy=with_entries(distribution(rng, 5, 2), [0, 3], 0), q_xy=distribution(rng, 5, 2)),
    points=0.5)


def row_kls(p_xy, q_xy):
    """The KL of each row's conditionals (0 for a row of zeros)."""
    rows = [reference.kl_discrete(p / p.sum(), q / q.sum()) if p.any() else 0 for p, q in zip(p_xy, q_xy)]
    return np.array(rows)


chain.mistake("rows_unweighted", result=lambda right, p_xy, q_xy: (*right[:2], row_kls(p_xy, q_xy).sum()),
    hint="Your conditional term adds up the rows' KLs without weights. Weight each row by its p(x).")
chain.mistake("rows_averaged",
    result=lambda right, p_xy, q_xy: (*right[:2], row_kls(p_xy, q_xy)[p_xy.any(axis=1)].mean()),
    hint="Your conditional term gives all rows the same weight. Weight each row by its p(x).")
chain.mistake("all_rows_averaged", result=lambda right, p_xy, q_xy: (*right[:2], row_kls(p_xy, q_xy).mean()),
    hint="Your conditional term is the plain mean over the rows. Weight each row by its p(x).")
chain.mistake("q_divided_by_p", result=lambda right: (*right[:2], right[0]),
    hint="Your conditional term equals the joint one, as when both tables are divided by p(x). Each "
         "conditional is its own table's row, divided by that row's sum.")
chain.mistake("rows_weighted_by_q",
    result=lambda right, p_xy, q_xy: (*right[:2], q_xy.sum(axis=1) @ row_kls(p_xy, q_xy)),
    hint="Your conditional term weights the rows by q(x). Every mean in KL(p ‖ q) is under p.")
conditions_on_y = chain.mistake("conditions_on_y", given=lambda p_xy, q_xy: dict(p_xy=p_xy.T, q_xy=q_xy.T),
    hint="Your terms take the marginal of y and condition on y. x is along the rows: p(x) is a row's sum.")
chain.mistake("marginal_of_y",
    result=lambda right, p_xy, q_xy: (right[0], conditions_on_y(p_xy, q_xy)[1], right[2]),
    hint="Your marginal term compares the marginals of y. x is along the rows: p(x) is a row's sum.")


@chain.mistake
def rows_not_normalised(p_xy, q_xy):
    """Your conditional term compares rows of the joints. A row is a conditional only once it sums to 1."""
    joint, marginal, _ = reference.kl_chain_rule(p_xy, q_xy)
    return joint, marginal, sum(p.sum() * reference.kl_discrete(p, q) for p, q in zip(p_xy, q_xy))


chain.mistake("empty_row_nan",
    result=lambda right, p_xy: (*right[:2], right[2] if p_xy.any(axis=1).all() else np.nan),
    hint="Your conditional term is NaN when a row of p_xy is all zeros, from 0/0. That row should add "
         "nothing.")
chain.mistake("tables_swapped", given=lambda p_xy, q_xy: dict(p_xy=q_xy, q_xy=p_xy),
    hint="Your terms are those of KL(q ‖ p). KL is not symmetric: the weights come from p.")
chain.mistake("x_given_y", result=lambda right, p_xy, q_xy: (*right[:2], conditions_on_y(p_xy, q_xy)[2]),
    hint="Your conditional term compares the distributions of x given y. Given x, it is a row that sums to "
         "1.")
