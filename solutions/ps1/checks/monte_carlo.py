"""The Monte Carlo estimate of KL divergence."""

import numpy as np
import reference

from grader import Problem

# fmt: off
estimate = Problem(reference.kl_monte_carlo)
estimate.example("Three draws.", log_p=np.array([-1.0, -2.0, -3.0]), log_q=np.array([-2.0, -1.53, -7.5]))
estimate.example("Negative, from tiny densities.", log_p=np.array([-902.37]), log_q=np.array([-900.0]))
estimate.example("A draw that has probability 0 under q.", log_p=np.array([-1.0, -2.0]), log_q=np.array([-3, -np.inf]))


def draws(rng, level, gaps):
    log_p = level + rng.uniform(-1, 1, len(gaps))
    return dict(log_p=log_p, log_q=log_p - rng.uniform(0.8, 1.2, len(gaps)) * gaps)


estimate.case("plain_average", "Averages the log ratios.",
    lambda rng: draws(rng, -4, [2, -0.5, 1, 0.3, -1, 3, 0.1]), points=1.25)
estimate.case("negative", "Returns a negative estimate unchanged.",
    lambda rng: draws(rng, 1, [-2, 0.5, -1]), points=0.25)


@estimate.case(points=0.5)
def extreme_densities(rng):
    """Gives inf exactly when log_q contains -inf, however small the densities."""
    yield draws(rng, -3, [1, np.inf, -1, 2])
    yield draws(rng, -1500, [900, 2, -1])


estimate.mistake("sums", answer=lambda log_p, log_q: np.sum(log_p - log_q),
    hint="This is the sum over the draws, which grows with N. The estimate is their average.")
estimate.mistake("ratio_upside_down", answer=lambda log_p, log_q: np.mean(log_q - log_p),
    hint="Your estimate has the wrong sign. Which of p and q is on top of the ratio?")
weighted_sum = estimate.mistake("weighted_sum",
    answer=lambda log_p, log_q: np.sum(np.exp(log_p) * (log_p - log_q)),
    hint="Your terms are weighted by p. The draws come from p, so likely points already appear more often.")
estimate.mistake("weighted_mean", answer=lambda log_p, log_q: weighted_sum(log_p, log_q) / len(log_p),
    hint="Your average is of terms multiplied by p. The draws come from p, so they need no weights.")
estimate.mistake("clips_at_zero", result=lambda right: max(0, right),
    hint="A negative estimate is raised to 0. KL is never negative, but an unbiased estimate of it can be.")
estimate.mistake("absolute_value", result=lambda right: abs(right),
    hint="A negative estimate loses its sign. KL is never negative, but an unbiased estimate of it can be.")
estimate.mistake("drops_infinite_draws",
    answer=lambda log_p, log_q: np.mean((log_p - log_q)[np.isfinite(log_q)]),
    hint="Draws with log_q = -inf are left out. One such draw makes the estimate infinite.")
estimate.mistake("leaves_logarithms",
    answer=lambda log_p, log_q: np.mean(np.log(np.exp(log_p) / np.exp(log_q))),
    hint="Your answer is NaN where the densities underflow. You need only their logarithms, which you are "
         "given.")
estimate.mistake("ratio_of_logarithms", answer=lambda log_p, log_q: np.mean(log_p / log_q),
    hint="Your terms are ratios of logarithms. What is the logarithm of a ratio?")
estimate.mistake("absolute_terms", answer=lambda log_p, log_q: np.mean(np.abs(log_p - log_q)),
    hint="Your terms have lost their signs. A draw that is more likely under q than under p lowers the estimate.")
estimate.mistake("mean_of_ratios", answer=lambda log_p, log_q: np.mean(np.exp(log_p - log_q)),
    hint="This is the average of the ratios p / q. KL is the average of their logarithms.")
