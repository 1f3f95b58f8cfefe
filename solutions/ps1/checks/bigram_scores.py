"""Scoring a sentence under a bigram model."""

import math

import numpy as np
import reference
from inputs import NOVEL_VOCAB, distribution, from_novel, sentences, text, transitions, with_entries

from grader import Problem

# fmt: off
INITIAL = np.array([0.75, 0.25, 0])
TABLE = np.array([[0.1, 0.8, 0.1], [0, 0.2, 0.8], [0.7, 0.3, 0]])

score = Problem(reference.bigram_log_prob)
score.example("Four words.", sentence=np.array([0, 0, 1, 2]), initial=INITIAL, table=TABLE)
score.example("One very rare word.", sentence=np.array([1]), initial=np.array([1, 1e-30, 0]), table=TABLE)
score.example("An impossible pair.", sentence=np.array([1, 0]), initial=INITIAL, table=TABLE)
score.example(
    "A probability that underflows.",
    sentence=np.array([1, 1]),
    initial=np.array([1, 1e-200]),
    table=np.array([[0.5, 0.5], [1, 1e-200]]),
)


@score.case(points=2)
def real_sentence(rng):
    """Scores words of the novel."""
    table = reference.fit_bigram(reference.bigram_counts(from_novel(rng, 200), NOVEL_VOCAB), 0.1)
    sentence = np.concatenate([[3], *from_novel(rng, 2, "test"), [5]])
    return dict(sentence=sentence, initial=distribution(rng, NOVEL_VOCAB), table=table)


score.case("one_word", "Scores a sentence of one word.",
    lambda rng: dict(sentence=rng.integers(1, 4, 1), initial=distribution(rng, 4), table=transitions(rng, 4)),
    points=0.25)


@score.case(points=0.5)
def zero_probability(rng):
    """Gives -inf exactly when the first word or a pair has probability 0."""
    initial, table = with_entries(distribution(rng, 4), 2, 0), transitions(rng, 4)
    table[1] = with_entries(table[1], 3, 0)
    for sentence in text([2, 0, 1], [0, 1, 3, 2], [3, 1, 2]):
        yield dict(sentence=sentence, initial=initial, table=table)


@score.case(points=0.25)
def long_sentence(rng):
    """Stays finite for a long sentence with very rare words."""
    sentence = sentences(rng, 12, 400)[0]
    initial, table = with_entries(distribution(rng, 12), sentence[0], 1e-40), transitions(rng, 12)
    table[sentence[1]] = with_entries(table[sentence[1]], sentence[2], 1e-40)
    return dict(sentence=sentence, initial=initial, table=table)


def factors(sentence, initial, table):
    return np.append(initial[sentence[0]], table[sentence[:-1], sentence[1:]])


forgets_first_word = score.mistake("forgets_first_word",
    answer=lambda sentence, initial, table: np.log(factors(sentence, initial, table)[1:]).sum(),
    hint="The first word is not scored. Its probability comes from initial.")
score.mistake("table_transposed", given=lambda table: dict(table=table.T),
    hint="Your answer reads the table the wrong way round. The row is the earlier word.")
score.mistake("drops_last_pair", given=lambda sentence: dict(sentence=sentence[: max(1, len(sentence) - 1)]),
    hint="The last word is not scored. How many pairs do T words have?")
score.mistake("scores_last_before_first",
    given=lambda sentence: dict(sentence=np.append(sentence, sentence[0])),
    hint="Your answer also scores the first word as following the last. (In Python, index -1 is the last "
         "word.)")
score.mistake("initial_without_log", answer=lambda sentence, initial, table:
        initial[sentence[0]] + forgets_first_word(sentence, initial, table),
    hint="The first word's probability is added as it is. It needs a logarithm like the others.")
score.mistake("previous_word_stuck", answer=lambda sentence, initial, table:
        np.log(initial[sentence[0]]) + np.log(table[sentence[0], sentence[1:]]).sum(),
    hint="Every word is scored as following the first. Each should follow the word just before it.")
score.mistake("log_of_product",
    answer=lambda sentence, initial, table: np.log(np.prod(factors(sentence, initial, table))),
    hint="Your answer is -inf where the sentence's probability underflows. What is the logarithm of a "
         "product?")
score.mistake("skips_zeros", answer=lambda sentence, initial, table:
        sum(np.log(p) for p in factors(sentence, initial, table) if p > 0),
    hint="A probability of 0 is skipped. It makes the whole sentence impossible.")
score.mistake("fails_on_log_zero",
    answer=lambda sentence, initial, table: sum(map(math.log, factors(sentence, initial, table))),
    hint="Your function raises an error at a probability of 0, as math.log does. The answer is -inf.")
score.mistake("drops_first_pair", answer=lambda sentence, initial, table:
        np.log(initial[sentence[0]]) + np.log(factors(sentence, initial, table)[2:]).sum(),
    hint="The second word is not scored. How many pairs do T words have?")
score.mistake("initial_of_word_zero",
    answer=lambda sentence, initial, table: np.log(initial[0]) + forgets_first_word(sentence, initial, table),
    hint="Your first term is always the one for word 0. It should be the one for the first word of the sentence.")
