"""Counting n-grams."""

from collections import Counter

import numpy as np
import reference
from inputs import from_novel, sentences, text
from reference import START

from grader import Problem

# fmt: off
counting = Problem(reference.ngram_counts)
counting.example("Bigrams of two sentences.", sentences=text([0, 1, 0, 1], [0, 2]), n=2)
counting.example("Unigrams have 1-tuples for keys.", sentences=text([4, 1, 4]), n=1)
counting.example("Sentences shorter than n.", sentences=text([2], [2, 0]), n=3)

counting.case("bigrams", "Counts the padded bigrams of several sentences.", points=1.25,
    sentences=lambda rng: sentences(rng, 3, 12, 4, 7), n=2)
counting.case("real_trigrams", "Counts trigrams in sentences of the novel.", points=1,
    sentences=lambda rng: from_novel(rng, 6), n=3)
counting.case("unigrams", "Counts unigrams, as 1-tuples.", points=0.5,
    sentences=lambda rng: [sentence + 300 for sentence in sentences(rng, 5, 8, 3)], n=1)


@counting.case(points=0.25)
def longer_than_sentences(rng):
    """Counts n-grams longer than the sentences, one of which repeats."""
    short, single, longer = sentences(rng, 4, 2, 1, 6)
    return dict(sentences=[short, single, longer, short.copy()], n=5)


def windows(sentences, n, before, after=0):
    padded = [[START] * before + sentence.tolist() + [START] * after for sentence in sentences]
    return Counter(tuple(words[t : t + n]) for words in padded for t in range(len(words) - n + 1))


counting.mistake("no_padding", answer=lambda sentences, n: windows(sentences, n, 0),
    hint="The n-grams that begin with START are missing. Every word ends one n-gram, the first word too.")
counting.mistake("one_start", answer=lambda sentences, n: windows(sentences, n, 1),
    hint="Your sentences get one START whatever n is. How many does the first word need before it?")
counting.mistake("at_most_one_start", answer=lambda sentences, n: windows(sentences, n, min(n - 1, 1)),
    hint="Your sentences get one START even for n above 2. How many does the first word need before it?")
counting.mistake("n_starts", answer=lambda sentences, n: windows(sentences, n, n),
    hint="Your sentences get one START too many, so an n-gram of nothing but padding is counted.")
counting.mistake("pads_both_ends", answer=lambda sentences, n: windows(sentences, n, n - 1, n - 1),
    hint="Your sentences are padded on the right as well. There is no end symbol.")
counting.mistake("misses_last_ngram",
    answer=lambda sentences, n: reference.ngram_counts([sentence[:-1] for sentence in sentences], n),
    hint="The last n-gram of each sentence is missing. The counts should add up to the number of words.")
counting.mistake("skips_short_sentences",
    answer=lambda sentences, n: reference.ngram_counts([s for s in sentences if len(s) >= n], n),
    hint="Sentences of fewer than n words are left out. With the padding, every word ends an n-gram.")
counting.mistake("later_sentence_overwrites", answer=lambda sentences, n:
        {gram: count for s in sentences for gram, count in reference.ngram_counts([s], n).items()},
    hint="An n-gram's count comes only from the last sentence that contains it. "
         "Note that dict.update replaces counts, and does not add them.")
counting.mistake("stops_early",
    answer=lambda sentences, n: reference.ngram_counts([s[: max(0, len(s) - n + 1)] for s in sentences], n),
    hint="The last n - 1 n-grams of each sentence are missing. Padding has made the sentence longer.")
counting.mistake("across_sentences", given=lambda sentences: dict(sentences=[np.concatenate(sentences)]),
    hint="Your n-grams continue from one sentence into the next. Each sentence starts again with its own padding.")
counting.mistake("bare_unigram_keys",
    result=lambda right, n: {key if n > 1 else key[0]: count for key, count in right.items()},
    hint="For n = 1, your keys are plain ids. They should be tuples of length 1, like (4,).")
counting.mistake("marks_ngrams", result=lambda right: dict.fromkeys(right, 1),
    hint="All your counts are 1. An n-gram counts each time it occurs.")
counting.mistake("adds_padding_to_ids",
    answer=lambda sentences, n: windows([[START] * (n - 1) + sentence for sentence in sentences], n, 0),
    hint="For n = 2, your ids are all 1 too low, and nothing is padded. "
         "Note that list + array adds numbers, and does not join the two.")
counting.mistake("end_symbol", answer=lambda sentences, n: windows(sentences, n, n - 1, 1),
    hint="Your sentences get a padding symbol at the end. They are padded on the left only.")
counting.mistake("pads_with_zero",
    answer=lambda sentences, n: windows([np.pad(sentence, (n - 1, 0)) for sentence in sentences], n, 0),
    hint="Your padding is 0, which is a word. It should be START.")


@counting.mistake
def runs_off_the_end(sentences, n):
    """Some of your keys are shorter than n: a slice that runs past the end of a list is cut short."""
    grams = windows(sentences, n, n - 1)
    padded = [(START,) * (n - 1) + tuple(sentence.tolist()) for sentence in sentences]
    return grams + Counter(words[-short:] for words in padded for short in range(1, n))


counting.mistake("once_a_sentence", answer=lambda sentences, n:
        Counter(ngram for sentence in sentences for ngram in reference.ngram_counts([sentence], n)),
    hint="An n-gram that repeats within a sentence is counted once. It counts each time it occurs.")
counting.mistake("last_sentence_only", given=lambda sentences: dict(sentences=sentences[-1:]),
    hint="Only the last sentence is counted. Do your counts start again for each sentence?")


@counting.mistake
def unigram_history_not_empty(sentences, n):
    """For n = 1, your keys contain the whole sentence so far. Note that words[-(n - 1):] is all the words when n
    - 1 is 0.
    """
    if n > 1:
        return reference.ngram_counts(sentences, n)
    return Counter(tuple(s[: t + 1].tolist()) for s in sentences for t in range(len(s)))
