"""Measures the false alarms and the power of the judge `Estimate`: `python -m benchmarks.estimates`.

Each comparison draws a new sample for the reference and for the answer, and gives their summaries to the judge.
"""

import argparse
from collections.abc import Callable

import numpy as np

from grader.judge.base import Trial
from grader.judge.estimates import Estimate

Draw = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


def _normal(mean: float = 0, spread: float = 1) -> Draw:
    return lambda rng, shape: rng.normal(mean, spread, shape)


def _lognormal(sigma: float) -> Draw:
    return lambda rng, shape: rng.lognormal(0, sigma, shape)


def _squares(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.chisquare(1, shape)


def _rare(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return (rng.random(shape) < 0.02).astype(float)


RIGHT = {
    "normal": (_normal(), _normal()),
    "normal, and 4 times as noisy": (_normal(), _normal(0, 4)),
    "chi-square": (_squares, _squares),
    "chi-square, and the exact mean": (_squares, _normal(1, 0)),
    "an event of probability 0.02": (_rare, _rare),
    "lognormal, sigma 1": (_lognormal(1), _lognormal(1)),
    "lognormal, sigma 2": (_lognormal(2), _lognormal(2)),
}
WRONG = {f"off by {bias} deviations": (_normal(), _normal(bias)) for bias in (0.2, 0.4, 0.6, 0.8)} | {
    f"off by 2, and {times} times as noisy": (_normal(), _normal(2, times)) for times in (4, 11, 1000)
}


def failures(reference: Draw, answer: Draw, comparisons: int) -> int:
    """Return how many of these comparisons the answer fails."""
    judge, rng = Estimate(), np.random.default_rng(0)

    def summary(draw: Draw) -> dict[str, object]:
        sample = draw(rng, (judge.calls,))
        mean, farthest = float(sample.mean()), np.abs(sample - sample.mean()).max(keepdims=True)
        return {"mean": mean, "spread": float(sample.std(ddof=1)), "farthest": farthest, "follows_rng": True}

    verdicts = (
        judge.compare([summary(answer)], Trial({}, summary(reference), [])) for _ in range(comparisons)
    )
    return sum(bool(verdict.failure_kind) for verdict in verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=100_000)
    comparisons = parser.parse_args().comparisons
    for answers, count in (RIGHT, comparisons), (WRONG, comparisons // 50):
        for name, (reference, answer) in answers.items():
            print(f"{name:36} fails {failures(reference, answer, count):6} of {count}")


if __name__ == "__main__":
    main()
