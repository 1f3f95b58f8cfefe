"""Fitting by any optimiser. Each input is scaled to a known fit, from which its tolerance follows."""

import sys

import numpy as np
import reference
from inputs import tensor

from grader import Close, Problem, Verdict

FORMULA = "the closed form, with no optimiser"


def sample(rng, n, mu, sigma):
    """Skewed, so that the median is not the mean."""
    x = rng.exponential(size=n)
    return dict(x=tensor(mu + sigma * (x - x.mean()) / x.std(), grad=False))


def unless_by_formula(call, arguments):
    """Any optimiser repeats a line, asks for a gradient, or is not exact. Only what does none of these is refused."""
    lines, optimises, usual = set(), [], sys.gettrace()

    def watch(frame, event, _):
        line = frame.f_code, frame.f_lineno
        if frame.f_code.co_name in ("backward", "grad") or (event == "line" and line in lines):
            optimises.append(True)
            sys.settrace(usual)
        elif "-packages" not in frame.f_code.co_filename:
            lines.update([line] if event == "line" else [])
            return watch
        return None

    sys.settrace(watch)
    try:
        result = call()
    finally:
        sys.settrace(usual)
    if optimises or not isinstance(result, tuple | list) or len(result) != 2:
        return result
    x = arguments["x"].double()
    exact = x.mean().item(), x.std(correction=0).item()
    is_exact = all(
        np.shape(got) == () and got is not None and abs(got / due - 1) < 1e-6
        for got, due in zip(result, exact)
    )
    return FORMULA if is_exact else result


class Optimised(Close):
    def around(self, public):
        return unless_by_formula

    def compare(self, got, question):
        if type(got) is str and got == FORMULA:
            return Verdict("property", f"That is {FORMULA}", np.inf)
        return super().compare(got, question)


def within_2_percent(sigma):
    return Optimised(rtol=0, atol=0.021 * sigma)  # the rest is for the reference's own error


# fmt: off
fit = Problem(reference.fit_by_gradient)
fit.example("Eight points.", judge=within_2_percent(2.6), **sample(np.random.default_rng(0), 8, 4.1372, 2.6137))

# An optimiser may take many thousands of steps.
fit.case("narrow", "Fits a few points that lie close together, far from 0.",
    lambda rng: sample(rng, 10, rng.uniform(4, 4.5), 0.7013), points=1.5, judge=within_2_percent(0.7), time_factor=4)
fit.case("wide", "Fits many points that lie far apart.",
    lambda rng: sample(rng, 100, rng.uniform(2.5, 3), 4.2137), points=1.5, judge=within_2_percent(4.2), time_factor=4)

fit.mistake("log_sigma", answer=lambda x: (x.mean(), x.std(correction=0).log()),
    hint="Your second value is log sigma, the parameter that was optimised. Return sigma itself.")
fit.mistake("variance", answer=lambda x: (x.mean(), x.var(correction=0)),
    hint="Your second value is the variance. Return the standard deviation.")
fit.mistake("divides_by_n_minus_1", answer=lambda x: (x.mean(), x.std()),
    hint="Your sigma is that of x.std(), which divides by N - 1. The likelihood is highest elsewhere.")
fit.mistake("closed_form", answer=lambda x: (x.mean(), x.std(correction=0)),
    hint="That is PS1's formula. Here, start from a guess and follow the gradient of the loss.")
