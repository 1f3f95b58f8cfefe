"""Choosing an n-gram model on held-out text."""

from itertools import product

import numpy as np
import reference
from inputs import sentences, text

from grader import Problem

# fmt: off
select = Problem(reference.select_ngram)
select.example("Trigrams do best.", orders=[1, 3, 2], ks=[20.0, 0.5], vocab_size=4,
    train=text([0, 1, 1], [1, 1, 1]), validation=text([0, 1, 0, 0, 0]))
select.example("Unigrams do best.", orders=[2, 1, 3], ks=[2.0, 0.01], vocab_size=6,
    train=text([0, 1, 1, 0, 1, 0], [0, 1, 0]), validation=text([0, 1, 0, 0]))
select.example("Three values of k.", orders=[3, 1, 2], ks=[20.0, 2.0, 0.01], vocab_size=6,
    train=text([0, 1, 0, 1], [1, 1, 1]), validation=text([1, 1, 0]))


def perplexities(train, validation, orders, ks, vocab_size):
    return np.array(
        [[reference.ngram_perplexity(train, validation, n, k, vocab_size) for k in ks] for n in orders]
    )


def patterned(rng, order, *lengths):
    """Sentences over four words, in which a word mostly depends on the one order - 1 places before it."""
    result = sentences(rng, 4, *lengths)
    for words in result:
        for t in range(order - 1, len(words)):
            if rng.random() < 0.8:
                words[t] = (words[t - order + 1] + 1) % 4 if order > 1 else 0
    return result


def contest(rng, orders, ks, winner, *fooled, vocab_size=4):
    """Texts on which `winner`, a position in the two lists, wins by 3%, and the `fooled` choose another."""
    order = orders[winner[0]]
    for _ in range(500):  # For the cases below, at least one try in four succeeds.
        train, validation = patterned(rng, order, 22, 18, 14), patterned(rng, order, 9, 6)
        call = dict(train=train, validation=validation, orders=orders, ks=ks, vocab_size=vocab_size)
        table = perplexities(**call)
        clear = np.sum(table < 1.03 * table[winner]) == 1
        if clear and all(wrong(**call) != (order, ks[winner[1]]) for wrong in fooled):
            return call
    raise ValueError("no texts were found on which that pair wins")


@select.case(points=1.5)
def best_pair(rng):
    """Finds the best pair."""
    yield contest(rng, [1, 2, 3], [0.001, 0.5, 10.0], (1, 1), scores_on_train)
    yield contest(rng, [1, 2], [0.0001, 0.001, 0.01, 1.0], (0, 3))


@select.case(points=0.25)
def unordered_lists(rng):
    """Tries every pair of unordered lists."""
    yield contest(rng, [2, 1, 3], [0.3, 30.0, 0.0001], (2, 0), k_fixed_at_last)
    yield contest(rng, [1, 3], [20.0, 0.001, 0.3], (1, 2), k_then_n)


@select.case(points=0.25)
def k_depends_on_n(rng):
    """Chooses n and k together, on validation, with a vocabulary that train need not cover."""
    yield contest(rng, [3, 1], [0.001, 0.2, 5.0], (0, 1), n_then_k)
    yield contest(
        rng, [1, 3], [0.4, 0.05], (1, 1), v_from_train, texts_swapped, k_fixed_at_one, vocab_size=10
    )


scores_on_train = select.mistake("scores_on_train", given=lambda train: dict(validation=train),
    hint="Your pair is the one that does best on train itself, which rewards memorising. "
         "Count on train, and score on validation.")
texts_swapped = select.mistake("texts_swapped",
    given=lambda train, validation: dict(train=validation, validation=train),
    hint="Your pairs are those that win with the two texts swapped. Check which is counted and which is "
         "scored.")
select.mistake("highest", answer=lambda train, validation, orders, ks, vocab_size:
        list(product(orders, ks))[perplexities(train, validation, orders, ks, vocab_size).argmax()],
    hint="Your pair has the highest perplexity. Lower is better.")


@select.mistake
def positions(train, validation, orders, ks, vocab_size):
    """These are the best pair's positions in the lists. Return the values."""
    n, k = reference.select_ngram(train, validation, orders, ks, vocab_size)
    return orders.index(n), ks.index(k)


@select.mistake
def position_as_order(train, validation, orders, ks, vocab_size):
    """Your n is the best order's place in the list, counted from 1. The orders need not be 1, 2, 3."""
    n, k = reference.select_ngram(train, validation, orders, ks, vocab_size)
    return orders.index(n) + 1, k


select.mistake("last_pair", answer=lambda orders, ks: (orders[-1], ks[-1]),
    hint="Your pair is always the last one. Do you keep the best perplexity so far, and return its pair?")
select.mistake("first_pair", answer=lambda orders, ks: (orders[0], ks[0]),
    hint="Your pair is always the first one. Do you compare all the pairs before you return?")


@select.mistake
def lists_zipped(train, validation, orders, ks, vocab_size):
    """Your pair is the best of those at equal positions in the two lists. Try every n with every k."""
    best = perplexities(train, validation, orders, ks, vocab_size).diagonal().argmin()
    return orders[best], ks[best]


@select.mistake
def n_then_k(train, validation, orders, ks, vocab_size):
    """Your pairs are the ones that result from choosing n with the first k, and then choosing k. Try every n
    with every k.
    """
    n, _ = reference.select_ngram(train, validation, orders, ks[:1], vocab_size)
    return reference.select_ngram(train, validation, [n], ks, vocab_size)


def k_fixed_at_last(train, validation, orders, ks, vocab_size):
    return n_then_k(train, validation, orders, ks[::-1], vocab_size)


def k_fixed_at_one(train, validation, orders, ks, vocab_size):
    n, _ = reference.select_ngram(train, validation, orders, [1], vocab_size)
    return reference.select_ngram(train, validation, [n], ks, vocab_size)


@select.mistake
def k_then_n(train, validation, orders, ks, vocab_size):
    """Your pairs are the ones that result from choosing k with the first n, and then choosing n. Try every n
    with every k.
    """
    _, k = reference.select_ngram(train, validation, orders[:1], ks, vocab_size)
    return reference.select_ngram(train, validation, orders, [k], vocab_size)


select.mistake("first_k_only", given=lambda ks: dict(ks=ks[:1]),
    hint="Your k is always the first. Try every n with every k.")
select.mistake("first_order_only", given=lambda orders: dict(orders=orders[:1]),
    hint="Your n is always the first. Do you return before all the orders are tried?")
select.mistake("last_order_only", given=lambda orders: dict(orders=orders[-1:]),
    hint="Your n is always the last. Does your best perplexity so far start again for each n?")
v_from_train = select.mistake("v_from_train",
    given=lambda train: dict(vocab_size=len(reference.ngram_counts(train, 1))),
    hint="Your pairs are those that win if V is the number of distinct words in train. V is vocab_size.")
select.mistake("returns_perplexity", answer=lambda train, validation, orders, ks, vocab_size:
        perplexities(train, validation, orders, ks, vocab_size).min(),
    hint="This is the lowest perplexity. Return the pair that has it.")
