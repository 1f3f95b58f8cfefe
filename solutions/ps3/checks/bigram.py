"""The neural bigram model. Each method is a problem, and `self` in a case is a model of the reference's."""

import numpy as np
import torch
from inputs import bigram, ids
from reference import NeuralBigram
from torch import nn

from grader import Gradients, Problem

SMALL = bigram(np.random.default_rng(0), 4, 2)
SURE = bigram(np.random.default_rng(1), 4, 2, scale=150)
LARGE = Gradients(rtol=2e-3)  # a large logit is held less exactly


def layers(self, embed, out):
    nn.Module.__init__(self)
    self.embed, self.out = embed, out


# fmt: off
init = Problem(NeuralBigram.__init__)
init.example("Five words, with vectors of length 3.", vocab_size=5, dim=3)

init.case("narrow", "Makes both layers.",
    vocab_size=lambda rng: int(rng.integers(20, 40)), dim=lambda rng: int(rng.integers(4, 12)), points=1)
init.case("wide", "Handles vectors that are longer than the vocabulary.",
    vocab_size=lambda rng: int(rng.integers(2, 6)), dim=lambda rng: int(rng.integers(7, 12)), points=0.5)


def assert_no_others(NeuralBigram, words, dim):
    count = sum(parameter.numel() for parameter in NeuralBigram(words, dim).parameters())
    assert count == 2 * words * dim + words, dict(message=f"It has {count} parameters",
        hint="Its parameters should be those of embed and out, and no others.")


@init.property(public=True)
def few_parameters(NeuralBigram):
    """With five words and vectors of length 3, it has 35 parameters."""
    assert_no_others(NeuralBigram, 5, 3)


@init.property(points=0.5)
def no_other_parameters(rng, NeuralBigram):
    """Has no other parameters."""
    assert_no_others(NeuralBigram, int(rng.integers(6, 12)), int(rng.integers(2, 6)))


init.mistake("sizes_swapped", given=lambda vocab_size, dim: dict(vocab_size=dim, dim=vocab_size),
    hint="vocab_size and dim are swapped in both layers.")
init.mistake("linear_reversed", answer=lambda self, vocab_size, dim:
        layers(self, nn.Embedding(vocab_size, dim), nn.Linear(vocab_size, dim)),
    hint="Your layer out has its sizes the wrong way round. nn.Linear takes the size of its input first.")
init.mistake("embedding_reversed", answer=lambda self, vocab_size, dim:
        layers(self, nn.Embedding(dim, vocab_size), nn.Linear(dim, vocab_size)),
    hint="Your layer embed has its sizes the wrong way round. nn.Embedding takes the number of vectors first.")
init.mistake("no_bias", answer=lambda self, vocab_size, dim:
        layers(self, nn.Embedding(vocab_size, dim), nn.Linear(dim, vocab_size, bias=False)),
    hint="Your layer out has no bias. The bias lets the model learn how common each word is.")


forward = Problem(NeuralBigram.forward, Gradients())
forward.example("Three words.", self=SMALL, previous=torch.tensor([2, 0, 2]))
forward.example("One word.", self=SMALL, previous=torch.tensor([1]))

forward.case("batch", "Finds the logits, and their gradients for every parameter.",
    self=lambda rng: bigram(rng, 7, 3), previous=lambda rng: ids(rng, 7, 10), points=2.5)
forward.case("one_word", "Keeps the shape for N = 1.",
    self=lambda rng: bigram(rng, 5, 4), previous=lambda rng: ids(rng, 5, 1), points=0.5)

forward.mistake("no_tanh", answer=lambda self, previous: self.out(self.embed(previous)),
    hint="The embedding goes straight into out. The tanh between them is missing.")
forward.mistake("relu", answer=lambda self, previous: self.out(self.embed(previous).relu()),
    hint="Your model has a ReLU between its layers. This one has a tanh.")
forward.mistake("sigmoid", answer=lambda self, previous: self.out(self.embed(previous).sigmoid()),
    hint="Your model has a sigmoid between its layers. This one has a tanh.")
forward.mistake("tanh_last", answer=lambda self, previous: self.out(self.embed(previous)).tanh(),
    hint="Your tanh comes after out, so no logit can be above 1. It belongs between the layers.")
forward.mistake("probabilities", result=lambda right: right.softmax(1),
    hint="These are probabilities. Return the logits: the loss applies the softmax.")
forward.mistake("softmax_down_columns", result=lambda right: right.softmax(0),
    hint="Your result has been through a softmax, and along the columns. Return the logits themselves.")
forward.mistake("log_probabilities", result=lambda right: right.log_softmax(1),
    hint="These are log probabilities. Return the logits as they come from out.")
forward.mistake("no_bias", result=lambda right, self: right - self.out.bias,
    hint="Your logits leave out the bias of out. Calling the layer adds it.")
forward.mistake("squeezed", result=lambda right: right.squeeze(),
    hint="For one word your logits have shape (V,). They should be (1, V): look for a squeeze.")


def scores(logits, words, dim=1):
    return logits.log_softmax(dim)[torch.arange(len(words)), words]


log_prob = Problem(NeuralBigram.log_prob, Gradients())
log_prob.example("Four words.", self=SMALL, sentence=torch.tensor([2, 0, 3, 1]))
log_prob.example("Two words.", self=SMALL, sentence=torch.tensor([1, 3]))
log_prob.example("A long sentence.", self=SMALL, sentence=torch.arange(150) ** 2 // 3 % 4)
log_prob.example("Large logits.", self=SURE, sentence=torch.tensor([0, 1, 2, 3, 0, 2]), judge=LARGE)

log_prob.case("sentence", "Sums over the words after the first, with gradients for every parameter.",
    self=lambda rng: bigram(rng, 7, 3), sentence=lambda rng: ids(rng, 7, 9), points=2.5)
log_prob.case("two_words", "Handles the shortest sentence.",
    self=lambda rng: bigram(rng, 5, 4), sentence=lambda rng: torch.tensor(rng.permutation(5)[:2]), points=0.5)
log_prob.case("long_sentence", "Stays finite where the sentence's probability underflows.",
    self=lambda rng: bigram(rng, 12, 3), sentence=lambda rng: ids(rng, 12, 120), points=0.5)
log_prob.case("large_logits", "Stays finite where a word's probability underflows.",
    self=lambda rng: bigram(rng, 6, 3, scale=150), sentence=lambda rng: ids(rng, 6, 12), points=0.5, judge=LARGE)

log_prob.mistake("negative", result=lambda right: -right,
    hint="This is the loss. A log probability is its negative, and never above 0.")
log_prob.mistake("averages", result=lambda right, sentence: right / (len(sentence) - 1),
    hint="This is the mean over the words. The problem asks for the sum.")
log_prob.mistake("mean_loss", result=lambda right, sentence: -right / (len(sentence) - 1),
    hint="This is the mean loss for a word. The problem asks for the sum of the log probabilities.")
log_prob.mistake("counts_the_first_word", result=lambda right, sentence: right * len(sentence) / (len(sentence) - 1),
    hint="Your mean is multiplied by the number of words. One word fewer is predicted.")
log_prob.mistake("not_summed", answer=lambda self, sentence: scores(self(sentence[:-1]), sentence[1:]),
    hint="These are the single words' log probabilities. Return their sum.")
log_prob.mistake("backwards", given=lambda sentence: dict(sentence=sentence.flip(0)),
    hint="Each word is predicted from the one after it. It should be from the one before.")
log_prob.mistake("not_shifted", answer=lambda self, sentence: scores(self(sentence), sentence).sum(),
    hint="Each word is predicted from itself. The logits for one word score the word after it.")
log_prob.mistake("softmax_down_columns", answer=lambda self, sentence:
        scores(self(sentence[:-1]), sentence[1:], dim=0).sum(),
    hint="Your softmax runs over the positions in the sentence. It should run over the vocabulary.")
log_prob.mistake("sums_logits", answer=lambda self, sentence: self(sentence[:-1]).gather(1, sentence[1:, None]).sum(),
    hint="Your sum is of logits. They have to be normalised into log probabilities first.")
log_prob.mistake("every_word_in_every_row", answer=lambda self, sentence:
        self(sentence[:-1]).log_softmax(1)[:, sentence[1:]].sum(),
    hint="Every word is scored at every position, as [:, words] does. Row t goes with word t + 1 alone.")
log_prob.mistake("log_of_softmax", answer=lambda self, sentence:
        self(sentence[:-1]).softmax(1).gather(1, sentence[1:, None]).log().sum(),
    hint="An unlikely word's probability underflows to 0 before you take its logarithm. "
         "Work with logarithms in every step.")
log_prob.mistake("multiplies_probabilities", result=lambda right: right.exp().log(),
    hint="The product of the words' probabilities underflows to 0. Add their logarithms instead.")
