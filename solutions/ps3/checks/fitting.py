"""A fixed number of steps of gradient descent.

Every case stops well before the parameters settle. So the closed form, a grid search and another optimiser all
give other numbers, while gradients that are derived by hand give the right ones.
"""

import numpy as np
import reference
import torch
from inputs import tensor

from grader import Problem


def sample(rng, n, mu, sigma, lr, steps):
    """Make skewed data with the given mean and standard deviation."""
    x = rng.exponential(size=n)
    return dict(x=tensor(mu + sigma * (x - x.mean()) / x.std(), grad=False), lr=lr, steps=steps)


def descend(x, lr, steps, optimizer_class=torch.optim.SGD, zero_grad=True, in_turn=False):
    """Run the training loop, with the changes that the known mistakes make to it."""
    mu, log_sigma = torch.zeros((), requires_grad=True), torch.zeros((), requires_grad=True)
    groups = [[mu], [log_sigma]] if in_turn else [[mu, log_sigma]]
    optimizers = [optimizer_class(group, lr=lr) for group in groups]
    for _ in range(steps):
        for optimizer in optimizers:
            if zero_grad:
                optimizer.zero_grad()
            reference.gaussian_nll(x, mu, log_sigma).backward()
            optimizer.step()
    return mu.item(), log_sigma.exp().item()


# fmt: off
fit = Problem(reference.fit_by_gradient)
fit.example("Three steps on eight points.", **sample(np.random.default_rng(0), 8, 1.3, 0.9, lr=0.05, steps=3))
fit.example("Twenty steps on five points.", **sample(np.random.default_rng(1), 5, 2.1, 1.2, lr=0.02, steps=20))

fit.case("few_steps", "Takes a few large steps.",
    lambda rng: [sample(rng, 10, rng.uniform(1, 2), 0.7, lr=0.08, steps=steps) for steps in (1, 6)], points=1.5)
fit.case("many_steps", "Takes many small steps.",
    lambda rng: sample(rng, 30, rng.uniform(2.5, 3), 1.8, lr=0.01, steps=int(rng.integers(40, 60))), points=1.5)

fit.mistake("closed_form", answer=lambda x: (x.mean().item(), x.std(correction=0).item()),
    hint="You return the best fit, which descent reaches only after very many steps. "
         "Return where the parameters are after exactly `steps` steps.")
fit.mistake("log_sigma", result=lambda right: (right[0], float(np.log(right[1]))),
    hint="Your second value is log sigma, the parameter that was optimised. Return sigma itself.")
fit.mistake("variance", result=lambda right: (right[0], right[1] ** 2),
    hint="Your second value is the variance. Return the standard deviation.")
fit.mistake("one_step_short", given=lambda steps: dict(steps=steps - 1),
    hint="You return the parameters from before the last step. Return them after it.")
fit.mistake("one_step_too_many", given=lambda steps: dict(steps=steps + 1),
    hint="Your loop takes one step too many.")
fit.mistake("summed_loss", given=lambda x, lr: dict(lr=lr * len(x)),
    hint="Your steps are N times too large, as if the loss were the sum over the points. It is their mean.")
fit.mistake("adam", answer=lambda x, lr, steps: descend(x, lr, steps, optimizer_class=torch.optim.Adam),
    hint="Your steps are those of Adam. This problem asks for plain gradient descent, as torch.optim.SGD does it.")
fit.mistake("no_zero_grad", answer=lambda x, lr, steps: descend(x, lr, steps, zero_grad=False),
    hint="The first step is right, but the later steps are not. Gradients add up until you set them to zero.")
fit.mistake("one_parameter_at_a_time", answer=lambda x, lr, steps: descend(x, lr, steps, in_turn=True),
    hint="You move mu first, and then find the gradient of log sigma at the new mu. "
         "Find both gradients before you move either parameter.")
