"""Coins and dice: their likelihoods, their fits and their samples."""

import math

import numpy as np
import reference
from inputs import distribution, with_entries

from grader import Categorical, Problem

# fmt: off
FLIPS = np.array([1, 0, 1, 1])


def flips(rng, ones, zeros):
    return rng.permutation([1] * ones + [0] * zeros)


def rolls(rng, *counts):
    return rng.permutation(np.repeat(range(len(counts)), counts))


coin = Problem(reference.bernoulli_log_likelihood)
coin.example("Four flips.", x=FLIPS, p=0.25)
coin.example("A certain outcome.", x=np.array([1, 1]), p=1.0)
coin.example("An impossible outcome.", x=FLIPS, p=0.0)
coin.example("A probability that underflows.", x=FLIPS, p=1e-200)

coin.case("biased_coin", "Sums over the flips of a biased coin.",
    lambda rng: dict(x=flips(rng, 7, 4), p=rng.uniform(0.1, 0.4)), points=2)


@coin.case(points=0.75)
def certain_coin(rng):
    """Gives 0 or -inf when p is 0 or 1."""
    yield dict(x=flips(rng, 5, 0), p=1.0)
    yield dict(x=flips(rng, 0, 3), p=0.0)
    yield dict(x=flips(rng, 4, 1), p=1.0)
    yield dict(x=flips(rng, 1, 5), p=0.0)


@coin.case(points=0.25)
def unlikely_flips(rng):
    """Stays finite for many flips, and for p very near 0 or 1."""
    yield dict(x=flips(rng, 300, 40), p=rng.uniform(1, 9) * 1e-30)
    yield dict(x=flips(rng, 3, 2), p=1 - 2.0**-45)


coin.mistake("zero_log_zero", answer=lambda x, p: np.sum(x * np.log(p) + (1 - x) * np.log(1 - p)),
    hint="Your answer is NaN when p is 0 or 1. In numpy, 0 * log(0) is NaN. An outcome that never occurs should add 0.")
coin.mistake("zero_count_log_zero", answer=lambda x, p: x.sum() * np.log(p) + (1 - x).sum() * np.log(1 - p),
    hint="Your answer is NaN when the flips were certain. In numpy, 0 * log(0) is NaN. That term should be 0.")
coin.mistake("always_impossible", result=lambda right, p: right if 0 < p < 1 else -np.inf,
    hint="Your answer is -inf whenever p is 0 or 1. If p is 1 and every flip is 1, how likely are those flips?")
coin.mistake("log_of_product", answer=lambda x, p: np.log(np.prod(np.where(x, p, 1 - p))),
    hint="Your answer is -inf where the probability underflows. What is the logarithm of a product?")
coin.mistake("sides_swapped", given=lambda x: dict(x=1 - x),
    hint="Your answer uses p as the probability of a 0. p is the probability of a 1.")
coin.mistake("mean_per_flip", result=lambda right, x: right / len(x),
    hint="This is the average over the flips. The problem asks for the sum.")
coin.mistake("only_the_ones", given=lambda x: dict(x=x[x == 1]),
    hint="Your answer counts only the flips that are 1. A flip that is 0 has a probability too.")
coin.mistake("binomial_coefficient",
    result=lambda right, x: right + math.log(math.comb(len(x), int(x.sum()))),
    hint="Your answer includes a binomial coefficient. "
         "The problem asks for the likelihood of this one sequence, not of its number of ones.")


slope = Problem(reference.bernoulli_gradient)
slope.example("Four flips, past the maximum.", x=FLIPS, p=0.83)
slope.example("At the maximum.", x=FLIPS, p=0.75)
slope.example("A tiny p.", x=FLIPS, p=1e-20)


@slope.case(points=1.5)
def both_sides(rng):
    """Rises below the maximum and falls above it."""
    yield dict(x=flips(rng, 7, 4), p=rng.uniform(0.1, 0.4))
    yield dict(x=flips(rng, 2, 6), p=rng.uniform(0.6, 0.9))


@slope.case(points=0.5)
def extreme_slopes(rng):
    """Handles a tiny p, and flips that are all the same."""
    yield dict(x=flips(rng, 3, 0), p=rng.uniform(1, 9) * 1e-20)
    yield dict(x=flips(rng, 0, 5), p=rng.uniform(0.2, 0.4))


slope.mistake("inner_sign", answer=lambda x, p: x.sum() / p + (1 - x).sum() / (1 - p),
    hint="Your term for the zeros has the wrong sign. What is the derivative of 1 - p?")
slope.mistake("zeros_counted_from_one", answer=lambda x, p: x.sum() / p - (1 - x.sum()) / (1 - p),
    hint="Your number of zeros is 1 minus the number of ones. That is right for one flip. What is it for N flips?")
slope.mistake("points_downhill", result=lambda right: -right,
    hint="Your answer has the wrong sign. The problem asks for the slope of the log likelihood, not of its negative.")
slope.mistake("mean_slope", result=lambda right, x: right / len(x),
    hint="This is the slope of the mean log likelihood. The problem asks for the slope of the sum.")
slope.mistake("slope_in_log_odds", answer=lambda x, p: np.sum(x - p),
    hint="Your answer is not divided by p (1 - p). "
         "It is the slope with respect to the log odds, not with respect to p.")
slope.mistake("all_flips_as_zeros", answer=lambda x, p: x.sum() / p - len(x) / (1 - p),
    hint="Your second term counts all the flips. Only the zeros have probability 1 - p.")


fit_coin = Problem(reference.bernoulli_mle)
fit_coin.example("Three flips.", x=np.array([1, 0, 1]))
fit_coin.example("No ones.", x=np.array([0, 0]))


@fit_coin.case(points=1.5)
def share_of_ones(rng):
    """Finds the fraction of ones."""
    for ones in int(rng.integers(2, 9)), int(rng.integers(280, 300)):
        yield dict(x=flips(rng, ones, 11))


@fit_coin.case(points=0.5)
def all_the_same(rng):
    """Gives exactly 0 or 1 when all the flips agree."""
    yield dict(x=flips(rng, 0, int(rng.integers(3, 9))))
    yield dict(x=flips(rng, 1, 0))


fit_coin.mistake("no_bin_for_ones", answer=lambda x: np.bincount(x)[1] / len(x),
    hint="It raises an error when no flip is 1. Note that np.bincount stops at the largest value that occurs.")
fit_coin.mistake("smoothed_coin", answer=lambda x: (x.sum() + 1) / (len(x) + 2),
    hint="Your estimate counts one extra 0 and one extra 1. The maximum-likelihood estimate has no smoothing.")
fit_coin.mistake("share_of_zeros", answer=lambda x: 1 - x.mean(),
    hint="This is the fraction of zeros. p is the probability of a 1.")
fit_coin.mistake("count_of_ones", answer=lambda x: x.sum(),
    hint="This is the number of ones. The estimate is the fraction of the flips that are 1.")
fit_coin.mistake("rounds_down", answer=lambda x: x.sum() // len(x),
    hint="Your estimate is rounded down to a whole number. Do you use // in place of /?")
fit_coin.mistake("assumes_both_sides", answer=lambda x: x.mean() or 1.0,
    hint="Your estimate is 1 when every flip is 0. Does your code assume that both sides occur?")


die = Problem(reference.categorical_log_likelihood)
die.example("An unused id may have probability 0.", x=np.array([0, 2, 0]), theta=np.array([0.25, 0, 0.75]))
die.example("An impossible roll.", x=np.array([0, 1]), theta=np.array([1.0, 0.0]))
die.example("A probability that underflows.", x=np.array([1, 1]), theta=np.array([1, 1e-200]))

die.case("loaded_die", "Sums over the rolls of a loaded die.",
    lambda rng: dict(x=rolls(rng, 3, 1, 5, 2), theta=distribution(rng, 4)), points=1.25)


@die.case(points=0.5)
def impossible_face(rng):
    """Gives -inf exactly when a roll has probability 0."""
    theta = with_entries(distribution(rng, 5), 3, 0)
    yield dict(x=rolls(rng, 1, 0, 2, 1), theta=theta)
    yield dict(x=rolls(rng, 2, 0, 1), theta=theta)


die.case("unlikely_rolls", "Stays finite for many rolls of a very rare face.",
    lambda rng: dict(x=rolls(rng, 90, 60, 40), theta=with_entries(distribution(rng, 3), 1, 1e-30)),
    points=0.25)

die.mistake("product_underflows", answer=lambda x, theta: np.log(np.prod(theta[x])),
    hint="Your answer is -inf where the probability underflows. What is the logarithm of a product?")
die.mistake("mean_per_roll", result=lambda right, x: right / len(x),
    hint="This is the average over the rolls. The problem asks for the sum.")
die.mistake("distinct_ids", given=lambda x: dict(x=np.unique(x)),
    hint="A repeated id is scored once. Every roll has its own term.")
die.mistake("unused_id_nan",
    answer=lambda x, theta: np.sum(np.bincount(x, minlength=len(theta)) * np.log(theta)),
    hint="Your answer is NaN when an id that was never rolled has probability 0. In numpy 0 * log(0) is NaN. "
         "Such an id should add nothing.")
die.mistake("log_of_sum", answer=lambda x, theta: np.log(theta[x].sum()),
    hint="This is the logarithm of a sum. The probabilities of independent rolls multiply.")
die.mistake("ids_from_one", answer=lambda x, theta: np.log(theta[x - 1]).sum(),
    hint="Each roll gets the probability of the id before it. Ids start at 0.")
die.mistake("skips_impossible_rolls", given=lambda x, theta: dict(x=x[theta[x] > 0]),
    hint="A roll of probability 0 is skipped. It makes the whole sequence impossible.")
die.mistake("fails_on_log_zero", answer=lambda x, theta: sum(map(math.log, theta[x])),
    hint="Your function raises an error for a roll of probability 0, as math.log does. The answer is -inf.")


fit_die = Problem(reference.categorical_mle)
fit_die.example("Five rolls.", x=np.array([0, 2, 1, 2, 2]), k=3)
fit_die.example("Ids that never occur.", x=np.array([2, 0, 2]), k=4)

fit_die.case("shares", "Finds each id's frequency.", points=1.5,
    x=lambda rng: rolls(rng, 300, *rng.integers(1, 30, 4)), k=5)
fit_die.case("unseen_ids", "Gives 0 to ids that never occur, the first and the last too.", points=0.5,
    x=lambda rng: rolls(rng, 0, 2, 0, int(rng.integers(3, 9))), k=6)

raw_counts = fit_die.mistake("raw_counts", answer=lambda x, k: np.bincount(x, minlength=k),
    hint="These are the counts. Probabilities must sum to 1.")
fit_die.mistake("divides_by_k", answer=lambda x, k: raw_counts(x, k) / k,
    hint="Your counts are divided by k. What must you divide by for them to sum to 1?")
fit_die.mistake("smoothed_die", answer=lambda x, k: (raw_counts(x, k) + 1) / (len(x) + k),
    hint="Your counts are each 1 too high. The maximum-likelihood estimate has no smoothing.")
fit_die.mistake("stops_at_last_seen", answer=lambda x: np.bincount(x) / len(x),
    hint="Your answer stops at the largest id that occurs. It needs k entries.")
fit_die.mistake("only_seen_ids", answer=lambda x: np.unique(x, return_counts=True)[1] / len(x),
    hint="Your answer leaves out the ids that never occur. Entry v must belong to id v.")
fit_die.mistake("counts_once", answer=lambda x, k: np.minimum(raw_counts(x, k), 1) / len(x),
    hint="Each id is counted at most once. (In numpy, a[ids] += 1 adds only 1 at a repeated id.)")
fit_die.mistake("shares_of_seen_ids", answer=lambda x, k: np.minimum(raw_counts(x, k), 1) / len(np.unique(x)),
    hint="Every id that occurs gets the same probability. (In numpy, a[ids] += 1 adds only 1 at a repeated id.)")
fit_die.mistake("bins_span_the_data", answer=lambda x, k: np.histogram(x, k)[0] / len(x),
    hint="Your k bins run from the smallest id to the largest, like the bins of a histogram. "
         "Entry v must belong to id v.")


sample = Problem(reference.sample_categorical, Categorical(probabilities="theta"))
sample.example("A face with probability 0.", theta=np.array([0.2, 0, 0.7, 0.1]), n=400)
sample.example("One roll.", theta=np.array([0.5, 0.5]), n=1)

sample.case("many_rolls", "Rolls independently, with the right frequencies.", points=2, time_factor=4,
    theta=lambda rng: with_entries(distribution(rng, 14), 9, 0.3), n=20_000)  # rng.choice takes 14 µs a roll.
sample.case("zeros_and_rng", "Never rolls an id of probability 0, and takes all randomness from rng.",
    points=0.75, theta=lambda rng: with_entries(distribution(rng, 6), [0, 3, 5], 0), n=600)
sample.case("one_roll", "Keeps the shape for n = 1.", points=0.25,
    theta=lambda rng: with_entries(distribution(rng, 4), [0, 1], 0), n=1)

sample.mistake("fair_die", answer=lambda theta, n, rng: rng.integers(len(theta), size=n),
    hint="Your ids are all equally likely. They should follow theta.")
sample.mistake("always_the_same", answer=lambda theta, n: np.full(n, theta.argmax()),
    hint="All your rolls are the same id. Each roll needs its own random number.")
sample.mistake("counts_from_one", result=lambda right: right + 1,
    hint="Your ids are 1 too high. They start at 0.")
sample.mistake("sorted_rolls", result=lambda right: np.sort(right),
    hint="Your rolls are not independent. Are they sorted, or do they share random numbers?")
sample.mistake("ignores_rng", given=lambda: dict(rng=np.random.default_rng(0)),
    hint="Your rolls do not depend only on the rng that is passed in. Take every random number from it. "
         "Do not use np.random's functions, and do not make a generator of your own.")
