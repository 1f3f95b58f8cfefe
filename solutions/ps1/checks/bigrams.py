"""Counting bigrams, and fitting a table to the counts."""

import numpy as np
import reference
from inputs import NOVEL_VOCAB, from_novel, sentences, text

from grader import Problem

# fmt: off
pairs = Problem(reference.bigram_counts)
pairs.example("A pair that repeats.", sentences=text([0, 1, 0, 1, 1, 2]), vocab_size=3)
pairs.example("Three sentences and an unused word.", sentences=text([0, 1], [2], [1, 0, 1, 2]), vocab_size=4)
pairs.example("A very common pair.", sentences=text([1] * 301), vocab_size=2)

# It starts and ends with different words, so the table is never symmetric.
pairs.case("one_sentence", "Counts the pairs of a sentence.", points=1.5,
    sentences=lambda rng: [np.concatenate([[0], sentences(rng, 4, 25)[0], [3]])], vocab_size=4)


@pairs.case(points=1)
def real_sentences(rng):
    """Counts within each of several sentences of the novel."""
    last = np.array([1, NOVEL_VOCAB - 1])
    return dict(sentences=[*from_novel(rng, 12), last], vocab_size=NOVEL_VOCAB)


@pairs.case(points=0.5)
def extreme_sentences(rng):
    """Handles sentences of one word, words that never occur, and a pair that occurs very often."""
    yield dict(sentences=[*sentences(rng, 4, 1, 2, 1, 5), np.full(300, 2)], vocab_size=6)
    yield dict(sentences=sentences(rng, 2, 1, 1), vocab_size=3)


pairs.mistake("pairs_reversed", result=lambda right: right.T,
    hint="Your table is transposed. The row is the earlier word, and the column the later.")
pairs.mistake("across_sentences", given=lambda sentences: dict(sentences=[np.concatenate(sentences)]),
    hint="The last word of one sentence is paired with the first of the next. Count within each sentence.")
pairs.mistake("once_a_sentence", answer=lambda sentences, vocab_size:
        np.sum([reference.bigram_counts([sentence], vocab_size) > 0 for sentence in sentences], axis=0),
    hint="A pair that repeats within a sentence is counted once. (In numpy, a[rows, columns] += 1 adds only "
         "1 at a repeated position.)")
pairs.mistake("marks_pairs", result=lambda right: np.minimum(right, 1),
    hint="Your table says whether each pair occurs. It should say how often.")
pairs.mistake("misses_last_pair", answer=lambda sentences, vocab_size:
        reference.bigram_counts([sentence[:-1] for sentence in sentences], vocab_size),
    hint="The last pair of each sentence is missing. How many pairs do T words have?")
pairs.mistake("misses_first_pair", answer=lambda sentences, vocab_size:
        reference.bigram_counts([sentence[1:] for sentence in sentences], vocab_size),
    hint="The first pair of each sentence is missing. How many pairs do T words have?")
pairs.mistake("wraps_around", answer=lambda sentences, vocab_size:
        reference.bigram_counts([np.append(s, s[0]) for s in sentences], vocab_size),
    hint="Each sentence's last word is paired with its own first. (In Python, index -1 is the last word.)")
pairs.mistake("rows_are_one_list",
    result=lambda right, vocab_size: np.tile(right.sum(axis=0), (vocab_size, 1)),
    hint="All your rows are the same. Note that [row] * V repeats one list, so changing one row changes them all.")


@pairs.mistake
def both_directions(sentences, vocab_size):
    """Each pair is counted in both directions. Order matters: [a, b] is b after a."""
    counts = reference.bigram_counts(sentences, vocab_size)
    return counts + counts.T


pairs.mistake("disjoint_pairs", answer=lambda sentences, vocab_size:
        reference.bigram_counts([s[t : t + 2] for s in sentences for t in range(0, len(s), 2)], vocab_size),
    hint="Every second pair is missing. Pairs overlap: a word ends one pair and begins the next.")
pairs.mistake("stops_at_last_seen",
    given=lambda sentences: dict(vocab_size=np.concatenate(sentences).max() + 1),
    hint="Your table stops at the largest id that occurs. It needs a row and a column for every word.")
pairs.mistake("counts_in_bytes", result=lambda right: right % 256,
    hint="Your counts start again from 0 after 255. Is the array's dtype too small for them?")


fit = Problem(reference.fit_bigram)
fit.example("Add-half smoothing of integers.", counts=np.array([[1, 3], [0, 1]]), k=0.5)
fit.example("No smoothing, and an empty row.", counts=np.array([[0, 3, 1], [0, 0, 0], [2, 0, 0]]), k=0)
fit.example("Counts that are not whole.", counts=np.array([[0.25, 0.5], [1.5, 0]]), k=0.125)
fit.example("Tiny counts.", counts=np.array([[1e-12, 3e-12], [0.25, 0.25]]), k=0.0)

fit.case("add_one", "Smooths with k = 1.", points=1.5, counts=lambda rng: rng.integers(1, 20, (4, 4)), k=1)


@fit.case(points=1)
def add_k(rng):
    """Smooths counts from the novel, where some rows are empty, with a small k."""
    counts = reference.bigram_counts(from_novel(rng, 20), NOVEL_VOCAB)
    counts[-1] = 0
    return dict(counts=counts, k=rng.uniform(0.05, 0.5))


fit.case("no_smoothing", "Keeps the zeros when k = 0.", points=1,
    counts=lambda rng: rng.integers(1, 9, (5, 5)) * (1 - np.eye(5, dtype=int)), k=0)
fit.case("float_counts", "Smooths counts that are not whole.",
    lambda rng: dict(counts=rng.uniform(0, 4, (3, 3)), k=rng.uniform(1.5, 3)), points=0.5)


@fit.case(points=0.75)
def empty_rows(rng):
    """Makes a row without counts uniform when k = 0."""
    yield dict(counts=rng.integers(1, 9, (4, 4)) * np.outer([1, 0, 1, 0], [1, 1, 0, 1]), k=0)
    yield dict(counts=rng.uniform(1, 9, (3, 3)) * [[0], [1], [1]], k=0.0)


fit.case("tiny_counts", "Adds nothing but k, however small the counts.", points=0.25,
    counts=lambda rng: rng.uniform(1, 9, (3, 3)) * [[1], [1e-2], [1e-12]], k=0.0)


def divided(counts, k, numerator, denominator):
    """A wrong table that does get right the rows that would be 0/0."""
    empty = counts.sum(axis=1, keepdims=True) + k == 0
    return np.where(empty, 1 / len(counts), numerator / denominator)


adds_v_not_kv = fit.mistake("adds_v_not_kv",
    answer=lambda counts, k: (counts + k) / (counts.sum(axis=1, keepdims=True) + len(counts)),
    hint="Your denominator adds V whatever k is, so the rows sum to 1 only for k = 1. How much does "
         "smoothing add to a row in all?")
fit.mistake("adds_v_when_smoothing", result=lambda right, counts, k: adds_v_not_kv(counts, k) if k else right,
    hint="When you smooth, your denominator adds V, which is right only for k = 1. How much does smoothing "
         "add to a row in all?")
fit.mistake("adds_k_once",
    answer=lambda counts, k: divided(counts, k, counts + k, counts.sum(axis=1, keepdims=True) + k),
    hint="Your denominator adds k once, so the rows sum to more than 1. How many entries of a row get k?")
fit.mistake("denominator_unsmoothed",
    answer=lambda counts, k: divided(counts, k, counts + k, counts.sum(axis=1, keepdims=True)),
    hint="You add k to the numerators but nothing to the denominators, so the rows sum to more than 1.")
fit.mistake("totals_along_columns",
    answer=lambda counts, k: divided(counts, k, counts + k, (counts + k).sum(axis=1)),
    hint="Entry [a, b] is divided by the total of row b, not of row a. "
         "Check how numpy broadcasts a vector against a table.")
fit.mistake("normalises_columns", answer=lambda counts, k: reference.fit_bigram(counts.T, k).T,
    hint="Your columns sum to 1. Row a is the distribution of the word after a, so each row should sum to 1.")
fit.mistake("normalises_whole_table", answer=lambda counts, k: (counts + k) / np.sum(counts + k),
    hint="Your whole table sums to 1, which makes it a joint distribution. Each row should sum to 1.")
empty_row_nan = fit.mistake("empty_row_nan",
    answer=lambda counts, k: (counts + k) / (counts + k).sum(axis=1, keepdims=True),
    hint="With k = 0, a row without counts comes out as NaN, from 0/0. It should be uniform.")
fit.mistake("empty_row_zero", answer=lambda counts, k: np.nan_to_num(empty_row_nan(counts, k)),
    hint="With k = 0, a row without counts stays 0, so it does not sum to 1. It should be uniform.")
fit.mistake("truncates_to_integers", result=lambda right, counts: right.astype(counts.dtype),
    hint="For integer counts, your probabilities are rounded down to whole numbers. "
         "Is the result an array of integers, like counts?")
fit.mistake("adds_v_to_rows_with_counts",
    answer=lambda counts, k: divided(counts, k, counts + k, counts.sum(axis=1, keepdims=True) + len(counts)),
    hint="Your denominator adds V, even for k = 0. How much does smoothing add to a row in all?")
fit.mistake("smooths_denominator_twice",
    answer=lambda counts, k: divided(counts, k, counts + k, (counts + 2 * k).sum(axis=1, keepdims=True)),
    hint="You add k V to the denominator twice. If the counts are already smoothed, their sum includes it.")
fit.mistake("numerator_unsmoothed",
    answer=lambda counts, k: divided(counts, k, counts, (counts + k).sum(axis=1, keepdims=True)),
    hint="You add k V to the denominators but nothing to the numerators, so the rows sum to less than 1.")
fit.mistake("always_adds_one", given=dict(k=1), hint="Your table is smoothed with 1, whatever k is.")
fit.mistake("never_smooths", given=dict(k=0), hint="Your table is not smoothed, whatever k is.")


@fit.mistake
def total_at_least_one(counts, k):
    """A row whose total is below 1 is not divided by it. Only a total of exactly 0 needs another rule."""
    smoothed = counts + k
    return divided(counts, k, smoothed, np.maximum(smoothed.sum(axis=1, keepdims=True), 1))
