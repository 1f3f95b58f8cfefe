"""Problem set 3: maximum likelihood by gradient."""

import math

import torch
from torch import Tensor, nn


def gaussian_nll(x: Tensor, mu: Tensor, log_sigma: Tensor) -> Tensor:
    """Mean negative log likelihood under a Gaussian.

    x: (N,), and N may be 1. mu, log_sigma: 0-d, the mean and the logarithm of the standard deviation.

    Return a 0-d tensor: the mean over the points of

        ½ log 2π + log sigma + (x[i] - mu)² / (2 sigma²)

    It must carry gradients to all three arguments. sigma may be tiny, and the density of a distant
    point underflows to 0: work with logarithms.
    """
    z = (x - mu) / log_sigma.exp()
    nll = (0.5 * math.log(2 * math.pi) + log_sigma + 0.5 * z**2).mean()
    return nll


def gaussian_kl(mu: Tensor, log_var: Tensor) -> Tensor:
    """KL divergence from diagonal Gaussians to the standard one.

    mu, log_var: (N, d). Row i holds the means and the logarithms of the variances of one Gaussian,
    q_i. N and d may be 1, and a variance may be tiny.

    Return (N,), with gradients to both arguments:

        KL(q_i ‖ N(0, I)) = ½ Σ_j ( mu[i, j]² + var[i, j] - 1 - log var[i, j] )
    """
    kl = 0.5 * (mu**2 + log_var.exp() - 1 - log_var).sum(dim=1)
    return kl


def reparameterize(mu: Tensor, log_var: Tensor) -> Tensor:
    """Draws that carry gradients.

    mu, log_var: (N, d), means and logarithms of variances. N and d may be 1, and a variance may be tiny.

    Return (N, d): for each entry, an independent draw from the Gaussian with that mean and variance.
    Gradients must reach mu and log_var through the draws.

    Take all randomness from torch's global generator, and do not seed it.
    """
    z = mu + (0.5 * log_var).exp() * torch.randn_like(mu)
    return z


def categorical_nll(logits: Tensor, targets: Tensor) -> Tensor:
    """Mean negative log likelihood of classes.

    logits: (N, V), a row of scores for each point. targets: (N,), each point's class in range(V).
    N may be 1.

    Return a 0-d tensor, with its gradient: the mean over the rows of

        log Σ_v exp(logits[i, v]) - logits[i, targets[i]]

    Logits may be in the thousands, of either sign, and one row may lie far from another. A target's
    probability may be too small for a float; its logarithm is not.
    """
    chosen = logits[torch.arange(len(targets)), targets]
    nll = (logits.logsumexp(dim=1) - chosen).mean()
    return nll


class NeuralBigram(nn.Module):
    """Predicts each word from the one before it."""

    def __init__(self, vocab_size: int, dim: int) -> None:
        """Make the layers.

        Set self.embed to an nn.Embedding of vocab_size vectors of length dim, and self.out to an
        nn.Linear, with its bias, from dim numbers to vocab_size. The model has no other parameters.
        """
        super().__init__()
        self.embed = nn.Embedding(vocab_size, dim)
        self.out = nn.Linear(dim, vocab_size)

    def forward(self, previous: Tensor) -> Tensor:
        """Logits of the next word.

        previous: (N,) word ids. N may be 1.

        Return (N, V), with gradients to every parameter: out(tanh(embed(previous))). These are
        logits: apply no softmax.
        """
        logits = self.out(torch.tanh(self.embed(previous)))
        return logits

    def log_prob(self, sentence: Tensor) -> Tensor:
        """Log probability of a sentence, given its first word.

        sentence: (T,) word ids, with T ≥ 2.

        Return a 0-d tensor, with gradients to every parameter: the sum, over each word after the
        first, of its log probability given the word before it. The sentence may be long, and the
        logits large.
        """
        log_prob = -(len(sentence) - 1) * categorical_nll(self(sentence[:-1]), sentence[1:])
        return log_prob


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
    optimizer.zero_grad()
    loss = categorical_nll(model(previous), following)
    loss.backward()
    optimizer.step()
    return loss.item()


def fit_by_gradient(x: Tensor, lr: float, steps: int) -> tuple[float, float]:
    """Fit a Gaussian by gradient descent.

    x: (N,), the data. lr: the learning rate. steps: the number of steps, at least 1.

    Start at mu = 0 and log_sigma = 0. Take exactly `steps` steps of plain gradient descent on
    gaussian_nll(x, mu, log_sigma). In each step, find both gradients first, and then subtract lr
    times its gradient from each parameter. You may use torch's gradients or derive them by hand.

    Return (mu, sigma) after the last step, as floats, even if they are still far from the best fit.
    Return sigma, not its logarithm or its square.
    """
    mu = torch.zeros((), requires_grad=True)
    log_sigma = torch.zeros((), requires_grad=True)
    optimizer = torch.optim.SGD([mu, log_sigma], lr=lr)
    for _ in range(steps):
        optimizer.zero_grad()
        gaussian_nll(x, mu, log_sigma).backward()
        optimizer.step()
    mu, sigma = mu.item(), log_sigma.exp().item()
    return mu, sigma
