"""One step of training, taken three times. The losses count, and so do the parameters afterwards."""

import numpy as np
import reference
import torch
from inputs import bigram, ids

from grader import Problem, Repeated


def batch(rng, vocab_size, n, **settings):
    model = bigram(rng, vocab_size, 2)
    optimizer = torch.optim.SGD(model.parameters(), **settings)
    return dict(
        model=model, optimizer=optimizer, previous=ids(rng, vocab_size, n), following=ids(rng, vocab_size, n)
    )


def steep(rng):
    """Large weights on small embeddings give a large gradient, and logits of the usual size."""
    given = batch(rng, 6, 5, lr=2e-4)
    given["model"].out.weight.data *= 40
    given["model"].embed.weight.data /= 40
    return given


def loss_of(model, previous, following):
    return reference.categorical_nll(model(previous), following)


# fmt: off
step = Problem(reference.train_step, Repeated(3))
step.example("Three steps on five pairs.", **batch(np.random.default_rng(0), 3, 5, lr=0.5, momentum=0.5))
step.example("A steep gradient.", **steep(np.random.default_rng(1)))

step.case("plain_steps", "Takes three steps, and returns the loss before each.",
    lambda rng: batch(rng, 6, 9, lr=rng.uniform(0.3, 0.6)), points=1.5)
step.case("steep", "Follows a steep gradient without clipping it.", steep, points=0.5)
step.case("given_optimizer", "Steps with the optimiser that it is given.",
    lambda rng: batch(rng, 5, 7, lr=0.2, momentum=0.8, weight_decay=0.1), points=1)

step.mistake("backwards", given=lambda previous, following: dict(previous=following, following=previous),
    hint="Your model is trained to predict previous from following. It should be the other way round.")
step.mistake("new_optimizer", given=lambda model, optimizer:
        dict(optimizer=torch.optim.SGD(model.parameters(), lr=optimizer.param_groups[0]["lr"])),
    hint="Your step uses only the learning rate of the given optimiser. Let that optimiser take the step itself.")
step.mistake("loss_after_the_step", result=lambda right, model, previous, following:
        loss_of(model, previous, following).item(),
    hint="You return the loss after the step. Return the loss from before the step.")
step.mistake("no_step", answer=lambda model, previous, following: loss_of(model, previous, following).item(),
    hint="The parameters never move. Are backward() and step() both called, with no zero_grad() between them?")


@step.mistake
def no_zero_grad(model, optimizer, previous, following):
    """The first step is right and the later ones are not: gradients add up until zero_grad() clears them."""
    loss = loss_of(model, previous, following)
    loss.backward()
    optimizer.step()
    return loss.item()


@step.mistake
def summed_loss(model, optimizer, previous, following):
    """Your step follows the sum of the losses. It should follow their mean."""
    optimizer.zero_grad()
    loss = loss_of(model, previous, following) * len(previous)
    loss.backward()
    optimizer.step()
    return loss.item()


@step.mistake
def clipped(model, optimizer, previous, following):
    """Your step clips the gradient to a norm of 1. Do not clip it."""
    optimizer.zero_grad()
    loss = loss_of(model, previous, following)
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    return loss.item()
