"""The bag of words."""

import math

import numpy as np
import reference
from inputs import NOVEL_VOCAB, distribution, from_novel, sentences, text, with_entries

from grader import Problem

# fmt: off
bow = Problem(reference.fit_bow)
bow.example("Two sentences.", sentences=text([0, 1, 0], [2, 0, 1, 0, 0]), vocab_size=3)
bow.example("Words that never occur.", sentences=text([2, 0], [2]), vocab_size=4)

bow.case("every_word_occurs", "Counts words over sentences of different lengths.", points=2,
    sentences=lambda rng: sentences(rng, 5, 9, 3, 7, 4), vocab_size=5)
bow.case("unseen_words", "Gives 0 to words that never occur, the first and the last too.", points=0.5,
    sentences=lambda rng: [2 * sentence + 1 for sentence in sentences(rng, 3, 6, 1)], vocab_size=8)


@bow.case(points=0.5)
def real_sentences(rng):
    """Fits sentences of the novel."""
    passages = [np.concatenate(from_novel(rng, 50)) for _ in range(2)]
    return dict(
        sentences=[*from_novel(rng, 5), *passages, np.array([NOVEL_VOCAB - 1])], vocab_size=NOVEL_VOCAB
    )


def word_counts(sentences, vocab_size):
    return np.bincount(np.concatenate(sentences), minlength=vocab_size)


bow.mistake("raw_counts", answer=lambda sentences, vocab_size: word_counts(sentences, vocab_size),
    hint="These are the counts. Probabilities must sum to 1.")
bow.mistake("divides_by_sentences",
    answer=lambda sentences, vocab_size: word_counts(sentences, vocab_size) / len(sentences),
    hint="Your counts are divided by the number of sentences. What must you divide by for them to sum to 1?")
bow.mistake("divides_by_vocab_size",
    answer=lambda sentences, vocab_size: word_counts(sentences, vocab_size) / vocab_size,
    hint="Your counts are divided by the size of the vocabulary. What must you divide by for them to sum to "
         "1?")
bow.mistake("stops_at_last_seen", result=lambda right: np.trim_zeros(right, "b"),
    hint="Your answer stops at the largest id that occurs. It needs an entry for every word of the "
         "vocabulary.")


@bow.mistake
def only_seen_words(sentences, vocab_size):
    """Your answer leaves out the words that never occur. Entry w must belong to word w."""
    theta = reference.fit_bow(sentences, vocab_size)
    return theta[theta > 0]


bow.mistake("adds_one",
    given=lambda sentences, vocab_size: dict(sentences=[*sentences, np.arange(vocab_size)]),
    hint="Your counts are each 1 too high. The maximum-likelihood estimate has no smoothing.")
bow.mistake("once_a_sentence", answer=lambda sentences, vocab_size:
        reference.fit_bow([np.unique(sentence) for sentence in sentences], vocab_size),
    hint="A word that repeats within a sentence is counted once. (In numpy, a[ids] += 1 adds only 1 at a "
         "repeated id.)")
bow.mistake("once_a_sentence_over_all_words", answer=lambda sentences, vocab_size:
        word_counts([np.unique(s) for s in sentences], vocab_size) / sum(map(len, sentences)),
    hint="Your probabilities sum to less than 1: a word that repeats within a sentence is counted once. (In "
         "numpy, a[ids] += 1 adds only 1 at a repeated id.)")
bow.mistake("averages_sentences", answer=lambda sentences, vocab_size:
        np.mean([reference.fit_bow([sentence], vocab_size) for sentence in sentences], axis=0),
    hint="Your answer gives every sentence the same weight. Every word should have the same weight.")
bow.mistake("first_sentence_only", given=lambda sentences: dict(sentences=sentences[:1]),
    hint="Only the first sentence is counted. Do you return before the loop is over?")


score = Problem(reference.bow_log_prob)
score.example(
    "An unused word may have probability 0.", sentence=np.array([0, 2, 0]), theta=np.array([0.25, 0, 0.75])
)
score.example("An impossible word.", sentence=np.array([0, 1]), theta=np.array([1.0, 0.0]))
score.example("A tiny probability is not 0.", sentence=np.array([1]), theta=np.array([1, 1e-30]))
score.example("A probability that underflows.", sentence=np.array([1, 1]), theta=np.array([1, 1e-200]))


@score.case(points=1.25)
def real_sentence(rng):
    """Scores words of the novel, some of them repeated."""
    theta = reference.fit_bow([*from_novel(rng, 40), np.arange(NOVEL_VOCAB)], NOVEL_VOCAB)
    return dict(sentence=np.concatenate(from_novel(rng, 3, "test")), theta=theta)


@score.case(points=0.5)
def zero_probability(rng):
    """Gives -inf exactly when a word of the sentence has probability 0."""
    theta = with_entries(distribution(rng, 5), 3, 0)
    yield dict(sentence=rng.permutation([0, 1, 3, 4]), theta=theta)
    yield dict(sentence=rng.integers(3, size=1), theta=theta)


score.case("long_sentence", "Stays finite for a long sentence with a very rare word.", lambda rng:
        dict(sentence=sentences(rng, 30, 300)[0], theta=with_entries(distribution(rng, 30), 7, 1e-40)),
    points=0.25)

score.mistake("log_of_product", answer=lambda sentence, theta: np.log(np.prod(theta[sentence])),
    hint="Your answer is -inf where the sentence's probability underflows. What is the logarithm of a "
         "product?")
score.mistake("no_logarithm", answer=lambda sentence, theta: np.prod(theta[sentence]),
    hint="This is the probability. The problem asks for its logarithm.")
score.mistake("log_of_sum", answer=lambda sentence, theta: np.log(np.sum(theta[sentence])),
    hint="This is the logarithm of a sum of probabilities. Independent words' probabilities multiply.")
score.mistake("mean_per_word", result=lambda right, sentence: right / len(sentence),
    hint="This is the average over the words. The problem asks for the sum.")
score.mistake("distinct_words", given=lambda sentence: dict(sentence=np.unique(sentence)),
    hint="A repeated word is scored once. Every position has its own term.")
score.mistake("skips_impossible_words",
    given=lambda sentence, theta: dict(sentence=sentence[theta[sentence] > 0]),
    hint="A word of probability 0 is skipped. It makes the whole sentence impossible.")
score.mistake("zero_times_log_zero",
    answer=lambda sentence, theta: np.sum(np.bincount(sentence, minlength=len(theta)) * np.log(theta)),
    hint="Your answer is NaN when a word that is not in the sentence has probability 0. In numpy 0 * log(0) is NaN. "
         "Such a word should add nothing.")
score.mistake("fails_on_log_zero",
    answer=lambda sentence, theta: sum(math.log(probability) for probability in theta[sentence]),
    hint="Your function raises an error for a word of probability 0, as math.log does. The answer is -inf.")
score.mistake("any_zero_is_impossible", result=lambda right, theta: right if theta.all() else -np.inf,
    hint="Your answer is -inf whenever theta contains a 0. Only the words of the sentence matter.")
score.mistake("sum_of_probabilities", answer=lambda sentence, theta: np.sum(theta[sentence]),
    hint="This is the sum of the words' probabilities. Add their logarithms.")
