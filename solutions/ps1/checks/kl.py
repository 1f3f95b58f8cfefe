"""Entropy, cross-entropy and KL divergence of distributions over words."""

import numpy as np
import reference
from inputs import NOVEL_VOCAB, distribution, from_novel, with_entries

from grader import Problem

# fmt: off
P, Q = np.array([0.5, 0.25, 0.25]), np.array([0.125, 0.75, 0.125])
HALVES, QUARTERS = np.array([0.5, 0, 0.5]), np.array([0.25, 0, 0.75])


def zeros_in_p(rng):
    """q is 0 at one of p's zeros."""
    return dict(p=with_entries(distribution(rng, 6), [1, 4], 0), q=with_entries(distribution(rng, 6), 4, 0))


def zero_in_q(rng):
    """q is 0 where p is merely tiny, and then tiny where p is not."""
    yield dict(p=with_entries(distribution(rng, 5), 2, 1e-20), q=with_entries(distribution(rng, 5), 2, 0))
    yield dict(p=distribution(rng, 4), q=with_entries(distribution(rng, 4), 0, 1e-40))


entropy = Problem(reference.entropy)
entropy.example("Three words.", p=P)
entropy.example("A word of probability 0.", p=HALVES)
entropy.example("A nearly certain word.", p=np.array([1 - 2e-7, 1e-7, 1e-7]))


@entropy.case(points=1.25)
def positive(rng):
    """Finds the entropy in nats."""
    for size in 2, 7:
        yield dict(p=distribution(rng, size))


entropy.case("with_zeros", "Handles word frequencies from the novel, some of them 0.", points=0.5,
    p=lambda rng: reference.fit_bow([*from_novel(rng, 3), np.arange(2)], NOVEL_VOCAB))
entropy.case("nearly_certain", "Finds the tiny entropy of a nearly certain outcome.", points=0.25,
    p=lambda rng: with_entries(1e-7 * distribution(rng, 40), 3, 1))

entropy.mistake("in_bits", result=lambda right: right / np.log(2),
    hint="Your entropy is in bits. Logarithms here are natural.")
entropy.mistake("drops_minus", result=lambda right: -right,
    hint="Your entropy has the wrong sign. Log probabilities are negative, and entropy is not.")
entropy.mistake("zero_log_zero", answer=lambda p: -np.sum(p * np.log(p)),
    hint="Your answer is NaN when p contains a 0. In numpy, 0 * log(0) is NaN. Such a term should add nothing.")
entropy.mistake("unweighted", answer=lambda p: -np.log(p[p > 0]).sum(),
    hint="Your log probabilities are added without weights. Entropy is their mean under p.")
entropy.mistake("averages_terms", result=lambda right, p: right / np.count_nonzero(p),
    hint="Your terms are averaged. The weights p already make their sum a mean.")


cross = Problem(reference.cross_entropy)
cross.example("Three words.", p=P, q=Q)
cross.example("Both are 0 at the same word.", p=HALVES, q=QUARTERS)
cross.example("q is 0 at a word where p is not.", p=P, q=HALVES)
cross.example("A tiny probability is not 0.", p=np.array([0.5, 0.5]), q=np.array([1, 1e-40]))


@cross.case(points=1.25)
def both_positive(rng):
    """Finds the cross-entropy in nats."""
    for size in 2, 7:
        yield dict(p=distribution(rng, size), q=distribution(rng, size))


cross.case("impossible_under_p", "Adds nothing where p is 0.", zeros_in_p, points=0.25)
cross.case("impossible_under_q", "Gives inf exactly when q is 0 where p is not.", zero_in_q, points=0.5)

cross.mistake("arguments_swapped", given=lambda p, q: dict(p=q, q=p),
    hint="This is H(q, p). The weights come from p, and the logarithms from q.")
cross.mistake("cross_entropy_in_bits", result=lambda right: right / np.log(2),
    hint="Your cross-entropy is in bits. Logarithms here are natural.")
cross.mistake("wrong_sign", result=lambda right: -right,
    hint="Your answer has the wrong sign. Log probabilities are negative, and cross-entropy is not.")
cross.mistake("returns_kl", answer=lambda p, q: reference.kl_discrete(p, q),
    hint="This is KL(p ‖ q), which is the cross-entropy minus the entropy of p.")
cross.mistake("nan_where_both_are_zero", answer=lambda p, q: -np.sum(p * np.log(q)),
    hint="Your answer is NaN when p and q are both 0 at a word. In numpy, 0 * log(0) is NaN. That term is 0.")
cross.mistake("skips_zeros_of_q", given=lambda p, q: dict(p=p[q > 0], q=q[q > 0]),
    hint="Words with q = 0 are skipped even where p is above 0. Such a word makes the answer infinite.")
cross.mistake("any_zero_is_infinite", result=lambda right, q: right if q.all() else np.inf,
    hint="Your answer is inf whenever q contains a 0. If p is 0 there too, that term is 0.")


kl = Problem(reference.kl_discrete)
kl.example("A word with p = 0 adds nothing.", p=HALVES, q=Q)
kl.example("The other way round, KL is infinite.", p=Q, q=HALVES)
kl.example("From a distribution to itself, with a 0 in both.", p=QUARTERS, q=QUARTERS)
kl.example("A tiny probability is not 0.", p=np.array([0.5, 0.5]), q=np.array([1, 1e-40]))
kl.example("A tiny probability in p is not 0 either.", p=np.array([1, 1e-20]), q=np.array([1.0, 0.0]))


@kl.case(points=2)
def not_symmetric(rng):
    """Finds KL in both directions, which differ."""
    p, q = distribution(rng, 6), with_entries(distribution(rng, 6), 1, 0.002)
    yield dict(p=p, q=q)
    yield dict(p=q, q=p)


@kl.case(points=0.75)
def never_negative(rng):
    """Is 0 for q = p, and just above 0 for q near p."""
    p = distribution(rng, 5)
    yield dict(p=p, q=p.copy())
    yield dict(p=p, q=0.99 * p + 0.01 * np.eye(5)[0])


kl.case("zero_terms", "Adds nothing where p is 0.", zeros_in_p, points=0.5)
kl.case("infinite", "Gives inf exactly when q is 0 where p is not.", zero_in_q, points=0.75)

kl.mistake("reversed_kl", given=lambda p, q: dict(p=q, q=p),
    hint="This is KL(q ‖ p). KL is not symmetric: the weights come from the first argument.")
kl.mistake("ratio_upside_down", result=lambda right: -right,
    hint="Your answer has the wrong sign, and KL is never negative. Which of p and q is on top of the ratio?")
kl.mistake("kl_in_bits", result=lambda right: right / np.log(2),
    hint="Your KL is in bits. Logarithms here are natural.")
kl.mistake("returns_cross_entropy", answer=lambda p, q: reference.cross_entropy(p, q),
    hint="This is the cross-entropy. KL is the cross-entropy minus the entropy of p.")
kl.mistake("adds_entropy", answer=lambda p, q: reference.cross_entropy(p, q) + reference.entropy(p),
    hint="This is the cross-entropy plus the entropy of p. KL must be 0 for q = p.")
kl.mistake("nan_where_p_is_zero", answer=lambda p, q: np.sum(p * np.log(p / q)),
    hint="Your answer is NaN when p contains a 0. In numpy, 0 * log(0) is NaN. Such a term should add nothing.")
kl.mistake("skips_infinite_terms", given=lambda p, q: dict(p=p[q > 0], q=q[q > 0]),
    hint="Words with q = 0 are skipped even where p is above 0. One such word makes KL infinite.")
kl.mistake("infinite_for_any_zero", result=lambda right, q: right if q.all() else np.inf,
    hint="Your answer is inf whenever q contains a 0. If p is 0 there too, that term is 0.")
kl.mistake("unweighted_ratios", answer=lambda p, q: np.log(p[p > 0] / q[p > 0]).sum(),
    hint="Your log ratios are added without weights. KL is their mean under p.")
kl.mistake("symmetrised", answer=lambda p, q: (reference.kl_discrete(p, q) + reference.kl_discrete(q, p)) / 2,
    hint="This is the average of KL in both directions. KL is not symmetric.")
kl.mistake("ratio_of_logarithms", answer=lambda p, q: np.sum((p * np.log(p) / np.log(q))[p > 0]),
    hint="Your terms contain a ratio of logarithms. What is the logarithm of a ratio?")
kl.mistake("mean_of_terms", result=lambda right, p: right / np.count_nonzero(p),
    hint="Your terms are averaged. The weights p already make their sum a mean.")
kl.mistake("absolute_terms", answer=lambda p, q: np.abs(p * np.log(p / q))[p > 0].sum(),
    hint="Your terms are each made positive. KL as a whole is never negative, but a single term may be.")
