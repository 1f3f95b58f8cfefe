"""Other routes through torch: gather, one-hot rows, double precision, and steps with no optimiser."""

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F


def gaussian_nll(x, mu, log_sigma):
    squares = torch.square(x.double() - mu).mean()
    return (np.log(2 * np.pi) + squares * torch.exp(-2 * log_sigma)) / 2 + log_sigma


def gaussian_kl(mu, log_var):
    return (torch.einsum("nd,nd->n", mu, mu) + (torch.expm1(log_var) - log_var).sum(-1)) / 2


def reparameterize(mu, log_var):
    radius, angle = (-2 * torch.log1p(-torch.rand(mu.shape))).sqrt(), 2 * torch.pi * torch.rand(mu.shape)
    return torch.addcmul(mu, log_var.mul(0.5).exp_(), radius * angle.cos())


def categorical_nll(logits, targets):
    return -(F.one_hot(targets, logits.size(1)) * F.log_softmax(logits, dim=-1)).sum() / targets.numel()


class NeuralBigram(nn.Module):
    def __init__(self, vocab_size, dim):
        super().__init__()
        self.embed, self.squash, self.out = (
            nn.Embedding(vocab_size, dim),
            nn.Tanh(),
            nn.Linear(dim, vocab_size),
        )
        nn.init.zeros_(self.out.bias)

    def forward(self, previous):
        return F.linear(self.squash(self.embed.weight)[previous], self.out.weight, self.out.bias)

    def log_prob(self, sentence):
        return self(sentence)[:-1].log_softmax(-1).gather(1, sentence[1:, None]).sum()


def train_step(model, optimizer, previous, following):
    def closure():
        loss = categorical_nll(model(previous), following)
        loss.backward()
        return loss.detach()

    model.train()
    before = optimizer.step(closure)
    model.zero_grad(set_to_none=False)
    return before


def fit_by_gradient(x, lr, steps):
    theta = nn.Parameter(torch.zeros(2, dtype=torch.float64))
    for _ in range(steps):
        (gradient,) = torch.autograd.grad(gaussian_nll(x, *theta), theta)
        with torch.no_grad():
            theta -= lr * gradient
    return theta[0], theta[1].exp()
