"""Stupid backoff."""

from collections import Counter

import numpy as np
import reference
from inputs import NOVEL_VOCAB, from_novel, sentences, text
from reference import START

from grader import Close, Problem

# fmt: off
backoff = Problem(reference.stupid_backoff)
TRAIN = text([0, 1, 2], [0, 1, 1, 0, 1])
backoff.example("A history that also ends a sentence.", train=TRAIN, ngram=(0, 1, 2), alpha=0.4)
backoff.example("One step back.", train=TRAIN, ngram=(0, 1, 0), alpha=0.73)
backoff.example("Two steps back, from the start of a sentence.", train=TRAIN, ngram=(START, 2, 0), alpha=0.37)
backoff.example("The first word of a sentence.", train=TRAIN, ngram=(START, 0), alpha=0.4)
backoff.example("A word that never occurs.", train=TRAIN, ngram=(3,), alpha=0.4)


def steps_back(train, ngram):
    return sum(ngram[i:] not in reference.ngram_counts(train, len(ngram) - i) for i in range(len(ngram)))


def query(rng, n, steps, padding=0, history_ends=False):
    """An n-gram that is found after so many steps back, with a share that is neither 0 nor 1."""
    while True:
        # Word 4 ends every sentence and no history, unless the case is about that.
        train = [np.append(sentence, 4) for sentence in sentences(rng, 4, 9, 5, 7, 3)]
        ngram = (START,) * padding + tuple(rng.integers(4, size=n - padding).tolist())
        if history_ends:
            train.append(np.array(ngram[:-1]))
        if steps_back(train, ngram) == steps and reference.stupid_backoff(train, ngram, 1) < 1:
            return dict(train=train, ngram=ngram, alpha=rng.uniform(0.5, 0.9))


@backoff.case(points=0.5)
def seen_ngram(rng):
    """Scores n-grams that occur."""
    yield query(rng, 2, steps=0)
    yield query(rng, 3, steps=0)


@backoff.case(points=0.5)
def backs_off(rng):
    """Backs off one step or several, whether or not the history occurs."""
    yield query(rng, 3, steps=1)
    yield query(rng, 4, steps=3)
    call = query(rng, 2, steps=0)
    yield call | dict(ngram=(4, *call["ngram"]))


@backoff.case(points=0.5, judge=Close(atol=0))  # No rounding moves a share of 0.
def single_words(rng):
    """Scores a word of the novel by its frequency, and one that never occurs as 0."""
    train = from_novel(rng, 6)
    yield dict(train=train, ngram=(int(train[0].max()),), alpha=0.4)
    yield dict(train=train[:2], ngram=(int(train[0][0]), NOVEL_VOCAB), alpha=0.4)


@backoff.case(points=0.25)
def sentence_start(rng):
    """Handles a history that begins with START."""
    yield query(rng, 3, steps=0, padding=2)
    yield query(rng, 3, steps=1, padding=1)
    yield query(rng, 3, steps=2, padding=2)


backoff.case("sentence_end", "Counts a history only where a word follows it.",
    lambda rng: query(rng, 2, steps=0, history_ends=True), points=0.25)


def backed_off(train, ngram, alpha, share):
    """Backs off as it should, then scores the n-gram that it finds with `share`."""
    steps = steps_back(train, ngram)
    return alpha**steps * share(ngram[steps:]) if steps < len(ngram) else 0


def occurrences(train, ngram):
    return Counter(reference.ngram_counts(train, len(ngram)))[ngram] if ngram else sum(map(len, train))


no_discount = backoff.mistake("no_discount", given=dict(alpha=1),
    hint="Backing off does not lower your score. Each step back should multiply it by alpha.")
backoff.mistake("discounts_once", answer=lambda train, ngram, alpha:
        no_discount(train, ngram, alpha) * alpha ** min(1, steps_back(train, ngram)),
    hint="Your score has one factor of alpha however far it backs off. Each step back needs its own factor.")
backoff.mistake("fixed_alpha", given=dict(alpha=0.4), hint="Your discount is 0.4 whatever alpha is.")
never_backs_off = backoff.mistake("never_backs_off", given=dict(alpha=0),
    hint="Every n-gram that is not in train scores 0. You should back off to a shorter history.")


@backoff.mistake
def drops_the_word(train, ngram, alpha):
    """When you back off, you drop the last id, which is the word being scored. Drop the oldest word of the
    history.
    """
    if len(ngram) == 1 or occurrences(train, ngram):
        return reference.stupid_backoff(train, ngram, alpha)
    return alpha * drops_the_word(train, ngram[:-1], alpha)


@backoff.mistake
def drops_newest(train, ngram, alpha):
    """When you back off, you drop the newest word of the history. Drop the oldest one, which says least about
    the next word.
    """
    if len(ngram) == 1 or occurrences(train, ngram):
        return reference.stupid_backoff(train, ngram, alpha)
    return alpha * drops_newest(train, ngram[:-2] + ngram[-1:], alpha)


@backoff.mistake
def straight_to_the_word(train, ngram, alpha):
    """When you back off, you drop the whole history at once. Drop one word at a time."""
    if len(ngram) == 1 or occurrences(train, ngram):
        return reference.stupid_backoff(train, ngram, alpha)
    return alpha * reference.stupid_backoff(train, ngram[-1:], alpha)


@backoff.mistake
def history_occurrences(train, ngram, alpha):
    """Your c(h) also counts h where it ends a sentence, as the counts of shorter n-grams do. c(h) is the
    sum of c(h, w) over w."""
    return backed_off(
        train, ngram, alpha, lambda g: occurrences(train, g) / (occurrences(train, g[:-1]) or len(train))
    )


backoff.mistake("history_from_shorter_ngrams", answer=lambda train, ngram, alpha:
        backed_off(train, ngram, alpha, lambda g: occurrences(train, g) / occurrences(train, g[:-1])),
    hint="Your c(h) behaves like a count of shorter n-grams: it includes h at the end of a sentence, and is "
         "0 for a history of START alone. c(h) is the sum of c(h, w) over w.")
backoff.mistake("share_of_all_ngrams", answer=lambda train, ngram, alpha:
        backed_off(train, ngram, alpha, lambda g: occurrences(train, g) / occurrences(train, ())),
    hint="Your count is divided by the number of all n-grams. Divide by the number of n-grams with the same history.")


@backoff.mistake
def share_of_distinct_words(train, ngram, alpha):
    """With an empty history, your count is divided by the number of distinct words. Divide it by the number of
    all words.
    """
    score = reference.stupid_backoff(train, ngram, alpha)
    if steps_back(train, ngram) < len(ngram) - 1:
        return score
    return score * occurrences(train, ()) / len(reference.ngram_counts(train, 1))


@backoff.mistake
def share_includes_padding(train, ngram, alpha):
    """With an empty history, your total counts the padding as words. START is not a word."""
    score, words = reference.stupid_backoff(train, ngram, alpha), occurrences(train, ())
    if steps_back(train, ngram) < len(ngram) - 1:
        return score
    return score * words / (words + (len(ngram) - 1) * len(train))


@backoff.mistake
def backs_off_for_history_only(train, ngram, alpha):
    """You return 0 when the history occurs but the word never follows it. You should back off in that case too."""
    if any(seen[:-1] == ngram[:-1] for seen in reference.ngram_counts(train, len(ngram))):
        return never_backs_off(train, ngram, alpha)
    return alpha * backs_off_for_history_only(train, ngram[1:], alpha)


@backoff.mistake
def train_not_padded(train, ngram, alpha):
    """A history that begins with START is never found. Count in the padded sentences."""
    padding = ngram.count(START)
    return alpha**padding * reference.stupid_backoff(train, ngram[padding:], alpha)


backoff.mistake("discounts_seen_ngrams", result=lambda right, alpha: alpha * right,
    hint="Your score has one factor of alpha too many. An n-gram that occurs is not discounted.")
backoff.mistake("one_minus_alpha", given=lambda alpha: dict(alpha=1 - alpha),
    hint="Each step back multiplies your score by 1 - alpha. The factor is alpha itself.")
backoff.mistake("across_sentences", given=lambda train: dict(train=[np.concatenate(train)]),
    hint="Your n-grams continue from one sentence into the next. Each sentence starts again with its own padding.")
backoff.mistake("strips_start", given=lambda ngram: dict(ngram=ngram[ngram.count(START) :]),
    hint="Your score ignores the STARTs in the history. They say that the word comes early in a sentence.")
