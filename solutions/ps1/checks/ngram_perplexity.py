"""The perplexity of a smoothed n-gram model."""

from collections import Counter

import numpy as np
import reference
from inputs import NOVEL_VOCAB, from_novel, sentences, text

from checks.ngrams import windows
from grader import Problem

# fmt: off
held_out = Problem(reference.ngram_perplexity)
TRAIN = text([0, 1, 0], [0, 1])
held_out.example("Bigrams.", train=TRAIN, test=text([0, 1, 0, 1], [1]), n=2, k=0.5, vocab_size=2)
held_out.example("Unseen words and histories.", train=TRAIN, test=text([2, 0, 0]), n=3, k=1.0, vocab_size=4)
held_out.example(
    "Unigrams, and underflow.", train=TRAIN, test=text([2, 0, 2, 2, 2]), n=1, k=1e-90, vocab_size=3
)


@held_out.case(points=1.5)
def seen_bigrams(rng):
    """Scores bigrams that all occur in train."""
    test = sentences(rng, 4, 6, 3)
    train = [*sentences(rng, 4, 9, 5, 7), *(np.append(sentence, 1) for sentence in test)]
    return dict(train=train, test=test, n=2, k=rng.uniform(0.2, 0.7), vocab_size=4)


@held_out.case(points=1)
def real_trigrams_held_out(rng):
    """Scores trigrams of the novel, many of them unseen."""
    train, test = from_novel(rng, 10), from_novel(rng, 4, "test")
    return dict(train=train, test=test, n=3, k=rng.uniform(0.02, 0.2), vocab_size=NOVEL_VOCAB)


@held_out.case(points=0.75)
def empty_history(rng):
    """Scores unigrams, whose history is empty."""
    train, test = sentences(rng, 5, 8, 11, 3), sentences(rng, 5, 4, 7)
    return dict(train=train, test=test, n=1, k=rng.uniform(1.5, 3), vocab_size=5)


@held_out.case(points=0.5)
def unseen_words(rng):
    """Adds one to 4-grams, with short sentences and words that are not in train."""
    train = sentences(rng, 3, 9, 1, 6)
    return dict(train=train, test=[*sentences(rng, 5, 1, 6), train[0][:6]], n=4, k=1, vocab_size=6)


@held_out.case(points=0.25)
def tiny_k(rng):
    """Stays finite for a tiny k, where the probability of test underflows."""
    test = [rng.permutation(np.arange(48) % 6)]
    return dict(train=sentences(rng, 3, 8, 5), test=test, n=1, k=1e-20, vocab_size=6)


def tallies(train, test, n, count=reference.ngram_counts):
    """Two rows: c(h, w) and c(h) for each word of test."""
    counts = Counter(count(train, n))
    totals = Counter(ngram[:-1] for ngram in counts.elements())
    return np.array([(counts[g], totals[g[:-1]]) for g in Counter(count(test, n)).elements()]).T


def mean_loss(train, test, n, k, vocab_size):
    return np.log(reference.ngram_perplexity(train, test, n, k, vocab_size))


def inverse_mean(probabilities):
    return np.exp(-np.log(probabilities).mean())


def size(sentences):
    return sum(map(len, sentences))


@held_out.mistake
def adds_v_not_kv(train, test, n, k, vocab_size):
    """Your denominator adds V, which is right only for k = 1. How much does smoothing add to a history?"""
    counts, totals = tallies(train, test, n)
    return inverse_mean((counts + k) / (totals + vocab_size))


held_out.mistake("adds_k_once", given=dict(vocab_size=1),
    hint="Your denominator adds k once. Every word of the vocabulary gets k after each history.")
held_out.mistake("v_from_ngrams",
    given=lambda train, n: dict(vocab_size=len(reference.ngram_counts(train, n))),
    hint="Your V is the number of distinct n-grams. It is the number of words that could come next.")
held_out.mistake("v_from_train", given=lambda train: dict(vocab_size=len(reference.ngram_counts(train, 1))),
    hint="Your V is the number of distinct words in train. Words that are not in train are in the vocabulary too.")
held_out.mistake("v_from_texts",
    given=lambda train, test: dict(vocab_size=len(reference.ngram_counts(train + test, 1))),
    hint="Your V is the number of distinct words in the two texts. "
         "Words that are in neither text are in the vocabulary too.")
held_out.mistake("v_counts_start", given=lambda vocab_size: dict(vocab_size=vocab_size + 1),
    hint="Your V is 1 too large. START is never predicted, so it is not in the vocabulary.")


@held_out.mistake
def skips_unseen(train, test, n, k, vocab_size):
    """N-grams that are not in train are left out. Smoothing is there to give them a probability."""
    counts, totals = tallies(train, test, n)
    return inverse_mean(((counts + k) / (totals + k * vocab_size))[counts > 0])


@held_out.mistake
def unseen_cost_nothing(train, test, n, k, vocab_size):
    """N-grams that are not in train add nothing to your sum. Smoothing is there to give them a probability."""
    counts, totals = tallies(train, test, n)
    return inverse_mean(np.where(counts > 0, (counts + k) / (totals + k * vocab_size), 1))


held_out.mistake("divides_by_train_size", answer=lambda train, test, n, k, vocab_size:
        np.exp(mean_loss(train, test, n, k, vocab_size) * size(test) / size(train)),
    hint="Your exponent is divided by the number of words in train. Which words did you score?")
held_out.mistake("divides_by_sentences", answer=lambda train, test, n, k, vocab_size:
        np.exp(mean_loss(train, test, n, k, vocab_size) * size(test) / len(test)),
    hint="Your exponent is divided by the number of sentences. Perplexity is per word.")
held_out.mistake("counts_padding_as_words", answer=lambda train, test, n, k, vocab_size:
        np.exp(mean_loss(train, test, n, k, vocab_size) * size(test) / (size(test) + (n - 1) * len(test))),
    hint="Your number of test words includes the padding. START is never scored.")


@held_out.mistake
def distinct_test_ngrams(train, test, n, k, vocab_size):
    """An n-gram that repeats in test is scored once. It counts each time it occurs."""
    counts = Counter(reference.ngram_counts(train, n))
    totals = Counter(ngram[:-1] for ngram in counts.elements())
    distinct = reference.ngram_counts(test, n)
    return inverse_mean(np.array([(counts[g] + k) / (totals[g[:-1]] + k * vocab_size) for g in distinct]))


@held_out.mistake
def history_occurrences(train, test, n, k, vocab_size):
    """Your c(h) comes from the counts of (n - 1)-grams. Those include a history that ends a sentence, and
    lack the one made of START alone. c(h) is the sum of c(h, w) over w."""
    counts = Counter(reference.ngram_counts(train, n))
    totals = Counter(reference.ngram_counts(train, n - 1) if n > 1 else {(): size(train)})
    scored = Counter(reference.ngram_counts(test, n)).elements()
    return inverse_mean(np.array([(counts[g] + k) / (totals[g[:-1]] + k * vocab_size) for g in scored]))


@held_out.mistake
def history_at_sentence_end(train, test, n, k, vocab_size):
    """Your c(h) also counts h where it ends a sentence, and no word follows. It is the sum of c(h, w) over w."""
    counts = Counter(reference.ngram_counts(train, n))
    totals = windows(train, n - 1, n - 1) if n > 1 else Counter({(): size(train)})
    scored = Counter(reference.ngram_counts(test, n)).elements()
    return inverse_mean(np.array([(counts[g] + k) / (totals[g[:-1]] + k * vocab_size) for g in scored]))


@held_out.mistake
def distinct_continuations(train, test, n, k, vocab_size):
    """Your c(h) is the number of different words that follow h. It is the sum of their counts."""
    counts = Counter(reference.ngram_counts(train, n))
    totals = Counter(ngram[:-1] for ngram in counts)
    scored = Counter(reference.ngram_counts(test, n)).elements()
    return inverse_mean(np.array([(counts[g] + k) / (totals[g[:-1]] + k * vocab_size) for g in scored]))


@held_out.mistake
def test_not_padded(train, test, n, k, vocab_size):
    """The first n - 1 words of each test sentence are not scored. Pad test as you pad train."""
    counts, totals = tallies(train, test, n, lambda part, n: windows(part, n, 0 if part is test else n - 1))
    return inverse_mean((counts + k) / (totals + k * vocab_size))


@held_out.mistake
def unigram_history_not_empty(train, test, n, k, vocab_size):
    """For n = 1, only the first word of each sentence gets the empty history. Note that words[-(n - 1):] is all
    the words when n - 1 is 0.
    """
    if n > 1:
        return reference.ngram_perplexity(train, test, n, k, vocab_size)
    first = mean_loss(train, [sentence[:1] for sentence in test], n, k, vocab_size) * len(test)
    return np.exp((first + (size(test) - len(test)) * np.log(vocab_size)) / size(test))


held_out.mistake("mean_of_perplexities", answer=lambda train, test, n, k, vocab_size:
        sum(reference.ngram_perplexity(train, [s], n, k, vocab_size) for s in test) / len(test),
    hint="This is the average of the sentences' own perplexities. Add up over all the words first, and apply exp last.")


@held_out.mistake
def root_of_product(train, test, n, k, vocab_size):
    """Your answer is inf where the probability of test underflows. Add logarithms instead of multiplying."""
    counts, totals = tallies(train, test, n)
    return np.prod((counts + k) / (totals + k * vocab_size)) ** (-1 / size(test))


held_out.mistake("scores_train", given=lambda train: dict(test=train),
    hint="This is the perplexity of train. Count on train, and score test.")
held_out.mistake("counts_test", given=lambda test: dict(train=test),
    hint="Your counts come from test. The model must not have seen the text that it is scored on.")
held_out.mistake("always_adds_one", given=dict(k=1), hint="Your model is smoothed with 1, whatever k is.")
held_out.mistake("v_to_the_n", given=lambda n, vocab_size: dict(vocab_size=vocab_size**n),
    hint="Your V is the number of possible n-grams. After one history, only vocab_size words are possible.")
held_out.mistake("total_of_all_ngrams", answer=lambda train, test, n, k, vocab_size:
        inverse_mean((tallies(train, test, n)[0] + k) / (size(train) + k * vocab_size)),
    hint="Your c(h) is the number of all n-grams in train. Count only those with the history h.")
held_out.mistake("power_of_two",
    answer=lambda train, test, n, k, vocab_size: 2 ** mean_loss(train, test, n, k, vocab_size),
    hint="Your answer is 2 to the power of a mean of natural logarithms. The two bases must match.")
held_out.mistake("exponential_of_bits",
    answer=lambda train, test, n, k, vocab_size: np.exp(mean_loss(train, test, n, k, vocab_size) / np.log(2)),
    hint="Your answer is e to the power of a mean of base-2 logarithms. The two bases must match.")


@held_out.mistake
def repeats_cost_nothing(train, test, n, k, vocab_size):
    """An n-gram that repeats in test adds to your sum only once. It counts each time it occurs."""
    share = len(reference.ngram_counts(test, n)) / size(test)
    return distinct_test_ngrams(train, test, n, k, vocab_size) ** share
