"""Plain loops over single entries: the slowest right answers, which the time limits must allow."""

import math

import torch
from torch import nn


def gaussian_nll(x, mu, log_sigma):
    variance = torch.exp(log_sigma) ** 2
    total = 0
    for point in x:
        total = total + 0.5 * torch.log(2 * math.pi * variance) + (point - mu) ** 2 / (2 * variance)
    return total / len(x)


def gaussian_kl(mu, log_var):
    kl = torch.zeros(len(mu))
    for i in range(len(mu)):
        for j in range(mu.shape[1]):
            variance = torch.exp(log_var[i, j])
            kl[i] += (mu[i, j] ** 2 + variance - 1 - torch.log(variance)) / 2
    return kl


def reparameterize(mu, log_var):
    z = torch.empty(mu.shape)
    for i in range(len(mu)):
        for j in range(mu.shape[1]):
            z[i, j] = mu[i, j] + torch.sqrt(torch.exp(log_var[i, j])) * torch.randn(1).item()
    return z


def categorical_nll(logits, targets):
    losses = []
    for row, target in zip(logits, targets):
        top = max(row)
        losses.append(torch.log(sum(torch.exp(logit - top) for logit in row)) + top - row[target])
    return sum(losses) / len(losses)


class NeuralBigram(nn.Module):
    def __init__(self, vocab_size, dim):
        nn.Module.__init__(self)
        self.vocab_size = vocab_size
        self.out = nn.Linear(in_features=dim, out_features=vocab_size)
        self.embed = nn.Embedding(num_embeddings=vocab_size, embedding_dim=dim)

    def forward(self, previous):
        rows = []
        for word in previous:
            rows.append(self.out.weight @ torch.tanh(self.embed.weight[word]) + self.out.bias)
        return torch.stack(rows)

    def log_prob(self, sentence):
        total = 0
        for t in range(1, len(sentence)):
            logits = self.forward(sentence[t - 1 : t])[0]
            total = total + logits[sentence[t]] - torch.logsumexp(logits, 0)
        return total


def train_step(model, optimizer, previous, following):
    for parameter in model.parameters():
        parameter.grad = None
    total = 0.0
    for pair in torch.stack([previous, following], dim=1):
        loss = -model.log_prob(pair) / len(previous)
        loss.backward()
        total += loss.item()
    optimizer.step()
    return total


def fit_by_gradient(x, lr, steps):
    points = x.tolist()
    mu, log_sigma = 0.0, 0.0
    for _ in range(steps):
        z = [(point - mu) / math.exp(log_sigma) for point in points]
        mu += lr * sum(z) / len(z) / math.exp(log_sigma)
        log_sigma += lr * (sum(value**2 for value in z) / len(z) - 1)
    return mu, math.exp(log_sigma)
