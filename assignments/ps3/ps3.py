"""Problem set 3: maximum likelihood by gradient

Replace each `raise NotImplementedError` with your code. README.md says how to start.
It has the rules for every problem too. notes.md explains the problems. Graded code may not use
torch.distributions, cross_entropy, cross_entropy_loss, linear_cross_entropy, nll_loss, gaussian_nll_loss,
poisson_nll_loss, kl_div, mse_loss, binary_cross_entropy, binary_cross_entropy_with_logits,
CrossEntropyLoss, LinearCrossEntropyLoss, NLLLoss, GaussianNLLLoss, PoissonNLLLoss, KLDivLoss, MSELoss,
BCELoss, BCEWithLogitsLoss.

    python -m grader check         checks everything
    python -m grader check NAME    checks one problem
    python -m grader submit        writes the file to upload
"""

import math

import torch
from torch import Tensor, nn


# ---- Part 1. Losses that carry gradients ---------------------------------------------------------


# A loss for a Gaussian (4 points)
def gaussian_nll(x: Tensor, mu: Tensor, log_sigma: Tensor) -> Tensor:
    """Mean negative log likelihood under a Gaussian.

    x: (N,), and N may be 1. mu, log_sigma: 0-d, the mean and the logarithm of the standard deviation.

    Return a 0-d tensor: the mean over the points of

        ½ log 2π + log sigma + (x[i] - mu)² / (2 sigma²)

    It must carry gradients to all three arguments. sigma may be tiny, and the density of a distant
    point underflows to 0: work with logarithms.
    """
    raise NotImplementedError("gaussian_nll is not written yet")


# The distance from the standard Gaussian (3 points)
def gaussian_kl(mu: Tensor, log_var: Tensor) -> Tensor:
    """KL divergence from diagonal Gaussians to the standard one.

    mu, log_var: (N, d). Row i holds the means and the logarithms of the variances of one Gaussian,
    q_i. N and d may be 1, and a variance may be tiny.

    Return (N,), with gradients to both arguments:

        KL(q_i ‖ N(0, I)) = ½ Σ_j ( mu[i, j]² + var[i, j] - 1 - log var[i, j] )
    """
    raise NotImplementedError("gaussian_kl is not written yet")


# Gradients through a random draw (4 points)
def reparameterize(mu: Tensor, log_var: Tensor) -> Tensor:
    """Draws that carry gradients.

    mu, log_var: (N, d), means and logarithms of variances. N and d may be 1, and a variance may be tiny.

    Return (N, d): for each entry, an independent draw from the Gaussian with that mean and variance.
    Gradients must reach mu and log_var through the draws.

    Take all randomness from torch's global generator, and do not seed it.
    """
    raise NotImplementedError("reparameterize is not written yet")


# A loss for a choice among classes (4 points)
def categorical_nll(logits: Tensor, targets: Tensor) -> Tensor:
    """Mean negative log likelihood of classes.

    logits: (N, V), a row of scores for each point. targets: (N,), each point's class in range(V).
    N may be 1.

    Return a 0-d tensor, with its gradient: the mean over the rows of

        log Σ_v exp(logits[i, v]) - logits[i, targets[i]]

    Logits may be in the thousands, of either sign, and one row may lie far from another. A target's
    probability may be too small for a float; its logarithm is not.
    """
    raise NotImplementedError("categorical_nll is not written yet")


# ---- Part 2. A neural bigram model ---------------------------------------------------------------


# __init__: The layers (2 points)
# forward: The logits (3 points)
# log_prob: Score a sentence (4 points)
class NeuralBigram(nn.Module):
    """Predicts each word from the one before it."""

    def __init__(self, vocab_size: int, dim: int) -> None:
        """Make the layers.

        Set self.embed to an nn.Embedding of vocab_size vectors of length dim, and self.out to an
        nn.Linear, with its bias, from dim numbers to vocab_size. The model has no other parameters.
        """
        raise NotImplementedError("NeuralBigram.__init__ is not written yet")

    def forward(self, previous: Tensor) -> Tensor:
        """Logits of the next word.

        previous: (N,) word ids. N may be 1.

        Return (N, V), with gradients to every parameter: out(tanh(embed(previous))). These are
        logits: apply no softmax.
        """
        raise NotImplementedError("NeuralBigram.forward is not written yet")

    def log_prob(self, sentence: Tensor) -> Tensor:
        """Log probability of a sentence, given its first word.

        sentence: (T,) word ids, with T ≥ 2.

        Return a 0-d tensor, with gradients to every parameter: the sum, over each word after the
        first, of its log probability given the word before it. The sentence may be long, and the
        logits large.
        """
        raise NotImplementedError("NeuralBigram.log_prob is not written yet")


# ---- Part 3. Following the gradient --------------------------------------------------------------


# One step (3 points)
def train_step(
    model: NeuralBigram, optimizer: torch.optim.Optimizer, previous: Tensor, following: Tensor
) -> float:
    """One step of training.

    optimizer: holds the model's parameters. previous, following: (N,) word ids, where following[i]
    came after previous[i].

    Take one step of that optimiser on the mean negative log likelihood of following. Return the
    loss from before the step, as a float.

    It is called many times in a row, and each step must follow the gradient of its own loss alone.
    """
    raise NotImplementedError("train_step is not written yet")


# Write the whole loop (3 points)
def fit_by_gradient(x: Tensor, lr: float, steps: int) -> tuple[float, float]:
    """Fit a Gaussian by gradient descent.

    x: (N,), the data. lr: the learning rate. steps: the number of steps, at least 1.

    Start at mu = 0 and log_sigma = 0. Take exactly `steps` steps of plain gradient descent on
    gaussian_nll(x, mu, log_sigma). In each step, find both gradients first, and then subtract lr
    times its gradient from each parameter. You may use torch's gradients or derive them by hand.

    Return (mu, sigma) after the last step, as floats, even if they are still far from the best fit.
    Return sigma, not its logarithm or its square.
    """
    raise NotImplementedError("fit_by_gradient is not written yet")
