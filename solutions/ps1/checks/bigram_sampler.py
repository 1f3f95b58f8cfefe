"""Sampling sentences from a bigram model."""

import numpy as np
import reference
from inputs import distribution, transitions, with_entries

from checks.bigram_scores import INITIAL, TABLE
from grader import MarkovChain, Problem

# fmt: off
sample = Problem(reference.sample_bigram, MarkovChain(initial="initial", table="table"))
sample.example("Three words, with some zeros.", initial=INITIAL, table=TABLE, length=4, n=200)
sample.example("One sentence of one word.", initial=INITIAL, table=TABLE, length=1, n=1)


def chain(rng, vocab_size, length, n):
    """Each word favours the next id, so the rows differ from each other, the columns and initial."""
    table = 0.5 * transitions(rng, vocab_size) + 0.5 * np.roll(np.eye(vocab_size), 1, axis=1)
    initial = 0.5 * distribution(rng, vocab_size) + 0.5 * np.eye(vocab_size)[2]
    return dict(initial=initial, table=table, length=length, n=n)


def without_repeats(model):
    """No word may follow itself, so that a few sentences expose a single wrong step."""
    return model | dict(table=np.array([with_entries(row, w, 0) for w, row in enumerate(model["table"])]))


sample.case("follows_the_table", "Draws first words from initial, and every later word from the table.",
    lambda rng: chain(rng, 4, length=8, n=2500), points=2.5, time_factor=4)  # rng.choice takes 14 µs a word.


@sample.case(points=0.75)
def zeros_and_rng(rng):
    """Never draws a word of probability 0, and takes all randomness from rng."""
    model = without_repeats(chain(rng, 5, length=3, n=120))
    return model | dict(initial=with_entries(model["initial"], [0, 4], 0))


sample.case("long_sentences", "Follows the table to the end of long sentences.",
    lambda rng: without_repeats(chain(rng, 3, length=50, n=60)), points=0.5)


@sample.case(points=0.25)
def smallest_shapes(rng):
    """Keeps the shape for n = 1 and for length = 1."""
    yield chain(rng, 6, length=5, n=1)
    yield chain(rng, 6, length=1, n=40)


sample.mistake("uniform_first_word",
    given=lambda initial: dict(initial=np.full(len(initial), 1 / len(initial))),
    hint="Your first words do not follow initial. "
         "Draw the first word of every sentence from initial, not uniformly, and not from the end of the sentence "
         "before.")
sample.mistake("ignores_table",
    answer=lambda initial, length, n, rng: rng.choice(len(initial), (n, length), p=initial),
    hint="All your words follow initial. After the first, each should depend on the word before it.")
sample.mistake("reads_columns", given=lambda table: dict(table=reference.fit_bigram(table.T, 0)),
    hint="Your next words follow a column of the table. The row is the earlier word.")


@sample.mistake
def always_after_first_word(initial, table, length, n, rng):
    """Every later word is drawn from the row of the first word. Use the row of the word just before it."""
    first = rng.choice(len(initial), n, p=initial)
    return np.array([[word, *rng.choice(len(initial), length - 1, p=table[word])] for word in first])


sample.mistake("likeliest_next_word",
    given=lambda table: dict(table=np.eye(len(table))[table.argmax(axis=1)]),
    hint="Your next word is always the most likely one. Draw it at random, with the probabilities in its row.")
sample.mistake("drops_first_word", given=lambda initial, table: dict(initial=initial @ table),
    hint="Your sentences start one step too late. The word drawn from initial is itself the first word.")
sample.mistake("ignores_rng", given=lambda: dict(rng=np.random.default_rng(0)),
    hint="Your draws do not depend only on the rng that is passed in. Take every random number from it. "
         "Do not use np.random's functions, and do not make a generator of your own.")
sample.mistake("one_word_too_many", given=lambda length: dict(length=length + 1),
    hint="Your sentences are one word too long. The first word counts towards length.")
sample.mistake("sentences_as_columns", result=lambda right: right.T,
    hint="Your answer has shape (length, n). Each sentence should be a row.")
sample.mistake("likeliest_first_word",
    given=lambda initial: dict(initial=np.eye(len(initial))[initial.argmax()]),
    hint="All your sentences begin with the same word. Each should draw its own from initial.")
sample.mistake("uniform_next_word", given=lambda table: dict(table=np.full_like(table, 1 / len(table))),
    hint="After the first, your words are all equally likely. They should follow the rows of the table.")
