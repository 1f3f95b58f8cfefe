"""The reparameterisation trick. Some cases test the draws, and others the gradient that passes through them."""

import math

import numpy as np
import reference
import torch
from inputs import tensor

from grader import Continuous, Problem, Reparameterized


def each_entrys_cdf(draws, arguments):
    mu, log_var = (arguments[name].reshape(-1, 1) for name in ("mu", "log_var"))
    return 0.5 + 0.5 * np.vectorize(math.erf)((draws - mu) / np.sqrt(2 * np.exp(log_var)))


THROUGH_DRAWS = Reparameterized(lambda z, arguments: dict(mu=1, log_var=(z - arguments["mu"]) / 2))


def gaussians(rng, n, d, low, high, spread=3.0, grad=False):
    """Every entry has a mean and a variance of its own."""
    mu, log_var = rng.normal(0, spread, (n, d)), rng.uniform(low, high, (n, d))
    return dict(mu=tensor(mu.round(1), grad), log_var=tensor(log_var.round(1), grad))


# fmt: off
draw = Problem(reference.reparameterize, Continuous(each_entrys_cdf))
draw.example("Many wide Gaussians.", **gaussians(np.random.default_rng(0), 300, 2, 1, 3))
draw.example("Tiny variances.", **gaussians(np.random.default_rng(1), 100, 1, -41, -39, spread=0))
draw.example("The gradient through four draws.", judge=THROUGH_DRAWS,
    mu=tensor([[0.3, -1.2], [2.1, 0.7]]), log_var=tensor([[0.4, -0.9], [1.3, 0.2]]))

draw.case("many_draws", "Each draw has its own mean and variance, and the bell shape.",
    lambda rng: gaussians(rng, 2000, 3, -1, 4), points=1.5, time_factor=3)
draw.case("global_generator", "Takes all its randomness from torch's global generator.",
    lambda rng: gaussians(rng, 150, 4, -4, -1), points=0.5)
draw.case("tiny_variances", "Handles tiny variances without adding an epsilon, and keeps the shape for d = 1.",
    lambda rng: gaussians(rng, 300, 1, -44, -38, spread=0), points=0.25)
draw.case("gradients", "Gradients reach mu and log_var through the draws.",
    lambda rng: gaussians(rng, 4, 3, -1, 2, grad=True), points=1.5, judge=THROUGH_DRAWS)
draw.case("one_row", "Keeps the shape for N = 1.",
    lambda rng: gaussians(rng, 1, 3, -1, 2, grad=True), points=0.25, judge=THROUGH_DRAWS)

draw.mistake("scales_by_variance", given=lambda log_var: dict(log_var=2 * log_var),
    hint="Your noise is scaled by the variance. It should be scaled by the standard deviation.")
draw.mistake("unit_noise", given=lambda log_var: dict(log_var=0 * log_var),
    hint="Your draws have variance 1, whatever log_var is.")
draw.mistake("forgets_mu", given=lambda mu: dict(mu=0 * mu),
    hint="Your draws are centred on 0. They should be centred on mu.")
draw.mistake("halves_the_variance", given=lambda log_var: dict(log_var=2 * (log_var - math.log(2))),
    hint="Your noise is scaled by half the variance. The half belongs inside the exponential.")
draw.mistake("shifts_before_scaling", given=lambda mu, log_var: dict(mu=mu * (log_var / 2).exp()),
    hint="Your draws are centred on sigma times mu. Scale the noise first, and shift it last.")
draw.mistake("uniform_noise", answer=lambda mu, log_var: mu + (log_var / 2).exp() * torch.rand_like(mu),
    hint="Your noise is uniform on [0, 1), like that of torch.rand. "
         "It should be standard normal, like that of torch.randn.")
draw.mistake("no_noise", answer=lambda mu: mu + 0,
    hint="Your draws hardly differ from the means. Each draw needs its own noise, scaled by its standard deviation.")
draw.mistake("pads_the_variance", given=lambda log_var: dict(log_var=(log_var.exp() + 1e-8).log()),
    hint="Your draws are too wide where the variance is tiny. Add no epsilon to it.")
