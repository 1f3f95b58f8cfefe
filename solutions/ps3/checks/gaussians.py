"""The Gaussian's loss, and its divergence from the standard one."""

import math

import reference
import torch
from inputs import tensor

from grader import Gradients, Problem

CONSTANT = 0.5 * math.log(2 * math.pi)


def points(rng, n, log_sigma, away=0.7):
    """The model is `away` standard deviations off, so that no gradient is near 0."""
    sigma = math.exp(log_sigma)
    mu = sigma * rng.uniform(1, 2)
    x = mu + sigma * (away + 1.5 * abs(rng.normal(size=n)))
    return dict(x=tensor(x), mu=tensor(mu), log_sigma=tensor(log_sigma))


# fmt: off
nll = Problem(reference.gaussian_nll, Gradients())
nll.example("Three points.", x=tensor([0.3, 1.9, 4.1]), mu=tensor(1.2), log_sigma=tensor(0.4))
nll.example("A distant point.", x=tensor([41.3]), mu=tensor(0.7), log_sigma=tensor(-0.2))
nll.example("A tiny sigma.", x=tensor([1.1e-5, 2.3e-5]), mu=tensor(4e-6), log_sigma=tensor(-12.0))

nll.case("wide", "Finds the mean loss and its gradients.",
    lambda rng: points(rng, 9, rng.uniform(0.5, 1.2)), points=2)
nll.case("narrow", "Handles a sigma below 1, and a single point.",
    lambda rng: [points(rng, n, rng.uniform(-2, -1)) for n in (40, 1)], points=1)
nll.case("distant_points", "Stays finite where the density underflows.",
    lambda rng: points(rng, 5, 0.3, away=45), points=0.5)
nll.case("tiny_sigma", "Handles a tiny sigma without adding an epsilon.", lambda rng: points(rng, 6, -12.5), points=0.5)

nll.mistake("sums", result=lambda right, x: right * len(x),
    hint="This is the sum over the points. Unlike PS1, this problem asks for their mean.")
nll.mistake("log_likelihood", result=lambda right: -right,
    hint="This is the log likelihood. A loss is its negative.")
nll.mistake("drops_constant", result=lambda right: right - CONSTANT,
    hint="The term ½ log 2π is missing. It does not change the gradient, but it is part of the value.")
nll.mistake("whole_constant", result=lambda right: right + CONSTANT,
    hint="Your constant is log 2π. It should be half of that.")
nll.mistake("drops_log_sigma", result=lambda right, log_sigma: right - log_sigma,
    hint="The term log sigma is missing, so a wider Gaussian would always look better.")
nll.mistake("halves_log_sigma", result=lambda right, log_sigma: right - log_sigma / 2,
    hint="Your loss has ½ log sigma. It should have log sigma, which equals ½ log sigma².")
nll.mistake("log_variance", given=lambda log_sigma: dict(log_sigma=log_sigma / 2),
    hint="Your loss treats log_sigma as the logarithm of the variance. It is the logarithm of the standard deviation.")
nll.mistake("sigma_not_squared", answer=lambda x, mu, log_sigma:
        (CONSTANT + log_sigma + (x - mu) ** 2 / (2 * log_sigma.exp())).mean(),
    hint="The squared distance is divided by sigma. It should be divided by sigma².")
nll.mistake("no_half", answer=lambda x, mu, log_sigma:
        (CONSTANT + log_sigma + ((x - mu) / log_sigma.exp()) ** 2).mean(),
    hint="The squared distance is divided by sigma² alone. A factor of 2 is missing.")
nll.mistake("forgets_exp", answer=lambda x, mu, log_sigma:
        (CONSTANT + log_sigma + (x - mu) ** 2 / (2 * log_sigma**2)).mean(),
    hint="Your loss divides by the square of log_sigma itself. sigma is its exponential.")
nll.mistake("log_of_density", answer=lambda x, mu, log_sigma:
        -(torch.exp(-0.5 * ((x - mu) / log_sigma.exp()) ** 2 - CONSTANT) / log_sigma.exp()).log().mean(),
    hint="A distant point's density underflows to 0 before you take its logarithm. "
         "Simplify the logarithm on paper first.")
nll.mistake("pads_the_variance", given=lambda log_sigma: dict(log_sigma=((2 * log_sigma).exp() + 1e-8).log() / 2),
    hint="An epsilon is added to the variance, and is far larger than a tiny variance. "
         "exp(log_sigma) is above 0 without it.")


def gaussians(rng, n, d, log_var=0.0):
    return dict(mu=tensor(rng.normal(size=(n, d))), log_var=tensor(log_var + rng.normal(size=(n, d))))


def terms(mu, log_var):
    return 0.5 * (mu**2 + log_var.exp() - 1 - log_var)


kl = Problem(reference.gaussian_kl, Gradients())
kl.example("Two Gaussians in three dimensions.",
    mu=tensor([[0.3, -1.2, 0.8], [1.7, 0.1, -0.4]]), log_var=tensor([[0.2, -0.7, 1.1], [-1.3, 0.6, 0.4]]))
kl.example("One Gaussian, a tiny variance.", mu=tensor([[0.6]]), log_var=tensor([[-31.3]]))

kl.case("rows", "Finds each row's divergence and its gradients.",
    lambda rng: [gaussians(rng, 5, 3), gaussians(rng, 4, 4)], points=2)
kl.case("axes_of_one", "Keeps the shape for N = 1 and for d = 1.",
    lambda rng: [gaussians(rng, 1, 3), gaussians(rng, 3, 1)], points=0.5)
kl.case("tiny_variances", "Handles tiny variances without adding an epsilon.",
    lambda rng: gaussians(rng, 3, 2, -35), points=0.5)

kl.mistake("wrong_sign", result=lambda right: -right,
    hint="Your divergence has the wrong sign. A KL divergence is never negative.")
kl.mistake("no_half", result=lambda right: 2 * right, hint="The factor ½ is missing.")
kl.mistake("sums_the_rows", result=lambda right: right.sum(),
    hint="This is the total over all rows. Return one divergence for each row.")
kl.mistake("averages_the_rows", result=lambda right: right.mean(),
    hint="This is the mean over the rows. Return one divergence for each row.")
kl.mistake("averages_dimensions", result=lambda right, mu: right / mu.shape[1],
    hint="Your divergence is the mean over the d coordinates. Independent coordinates' divergences add up.")
kl.mistake("sums_down_columns", answer=lambda mu, log_var: terms(mu, log_var).sum(dim=0),
    hint="Your sum runs down the columns. Each row is one Gaussian.")
kl.mistake("not_summed", answer=terms, hint="These are the single coordinates' divergences. Add up each row.")
kl.mistake("drops_the_one", result=lambda right, mu: right + mu.shape[1] / 2,
    hint="The - 1 is missing. The standard Gaussian's divergence from itself should be 0.")
kl.mistake("one_a_row", result=lambda right, mu: right + (mu.shape[1] - 1) / 2,
    hint="Your divergence subtracts 1 once for each row. It should subtract 1 for each coordinate.")
kl.mistake("log_sigma", given=lambda log_var: dict(log_var=2 * log_var),
    hint="Your divergence treats log_var as the logarithm of the standard deviation. "
         "It is the logarithm of the variance.")
kl.mistake("adds_log_var", result=lambda right, log_var: right + log_var.sum(dim=1),
    hint="log var has the wrong sign. A variance near 0 should make the divergence large.")
kl.mistake("mu_not_squared", result=lambda right, mu: right + (mu - mu**2).sum(dim=1) / 2,
    hint="mu is not squared. A mean of -1 is as far from the standard Gaussian as a mean of 1.")
kl.mistake("ignores_mu", given=lambda mu: dict(mu=0 * mu), hint="Your divergence does not depend on mu.")
kl.mistake("reversed", answer=lambda mu, log_var: 0.5 * ((1 + mu**2) / log_var.exp() - 1 + log_var).sum(dim=1),
    hint="This is KL(N(0, I) ‖ q). The problem asks for the other direction.")
kl.mistake("pads_the_variance", given=lambda log_var: dict(log_var=(log_var.exp() + 1e-8).log()),
    hint="An epsilon is added to the variance, and is far larger than a tiny variance. "
         "You are given its logarithm already.")
