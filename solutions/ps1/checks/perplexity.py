"""Perplexity from the log probabilities of sentences."""

import numpy as np
import reference

from grader import Problem

# fmt: off
perplexity = Problem(reference.perplexity)
perplexity.example("Two sentences.", log_probs=np.log([1 / 2, 1 / 128]), lengths=np.array([1, 3]))
perplexity.example("An impossible sentence.", log_probs=np.array([-2.0, -np.inf]), lengths=np.array([2, 3]))
perplexity.example("A probability that underflows.", log_probs=np.array([-1000.0]), lengths=np.array([500]))


def scored(rng, *lengths):
    return dict(log_probs=-rng.uniform(2, 6, len(lengths)) * lengths, lengths=np.array(lengths))


perplexity.case("per_word", "Averages over the words of sentences of different lengths.",
    lambda rng: scored(rng, 3, 11, 1, 6), points=1.25)
perplexity.case("long_text", "Stays finite for a long text.",
    lambda rng: scored(rng, 500, 20, 130), points=0.25)


@perplexity.case(points=0.5)
def impossible_sentence(rng):
    """Gives inf exactly when a sentence is impossible."""
    yield dict(log_probs=np.array([-rng.uniform(5, 9), -np.inf, -4]), lengths=np.array([4, 7, 2]))
    yield dict(log_probs=-rng.uniform(120, 150, 1), lengths=np.array([2]))


perplexity.mistake("per_sentence", answer=lambda log_probs: np.exp(-log_probs.mean()),
    hint="Your exponent is divided by the number of sentences. Perplexity is per word.")
perplexity.mistake("mean_of_perplexities",
    answer=lambda log_probs, lengths: np.exp(-log_probs / lengths).mean(),
    hint="This is the average of the sentences' own perplexities. Add up over all the words first, and apply exp last.")
perplexity.mistake("mean_of_ratios", answer=lambda log_probs, lengths: np.exp(-np.mean(log_probs / lengths)),
    hint="Your exponent gives every sentence the same weight. Divide the sum of log_probs by the sum of lengths.")
perplexity.mistake("drops_minus", answer=lambda log_probs, lengths: np.exp(log_probs.sum() / lengths.sum()),
    hint="This is 1 over the perplexity. Check the sign of the exponent: perplexity is at least 1.")
perplexity.mistake("power_of_two", answer=lambda log_probs, lengths: 2 ** (-log_probs.sum() / lengths.sum()),
    hint="Your answer is a power of 2, but the logarithms are natural. The two bases must match.")
perplexity.mistake("never_exponentiates", answer=lambda log_probs, lengths: -log_probs.sum() / lengths.sum(),
    hint="This is the mean negative log probability, the logarithm of the perplexity. One step is left.")
perplexity.mistake("root_of_product",
    answer=lambda log_probs, lengths: np.exp(log_probs.sum()) ** (-1 / lengths.sum()),
    hint="Your answer is inf where the text's probability underflows. "
         "Divide by the number of words before you apply exp.")


@perplexity.mistake
def drops_impossible_sentences(log_probs, lengths):
    """An impossible sentence is left out. It should make the perplexity infinite."""
    possible = np.isfinite(log_probs)
    return reference.perplexity(log_probs[possible], lengths[possible])


perplexity.mistake("never_divides", answer=lambda log_probs: np.exp(-log_probs.sum()),
    hint="This is 1 over the probability of the whole text. Perplexity is per word.")
perplexity.mistake("sum_of_ratios", answer=lambda log_probs, lengths: np.exp(-np.sum(log_probs / lengths)),
    hint="Your exponent divides each sentence by its own length and adds up. Add up first, and divide once.")
perplexity.mistake("counts_end_symbols", given=lambda lengths: dict(lengths=lengths + 1),
    hint="You count one word too many in each sentence. There is no end symbol.")
