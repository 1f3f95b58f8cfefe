"""Measures the false alarms and the power of the judge `Estimate`: `python -m benchmarks.estimates`.

Each comparison draws a new sample for the reference and for the answer, and gives their summaries to the judge.
A failure stands only if the judge's repeats confirm it. Those are independent, so the chance of a false alarm,
which is too small to count, is that of one failure times that of each confirmation.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from grader.judge.base import Trial, Verdict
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
    "lognormal, sigma 3": (_lognormal(3), _lognormal(3)),
}
WRONG = {f"off by {bias} deviations": (_normal(), _normal(bias)) for bias in (0.2, 0.4, 0.6, 0.8)} | {
    f"off by 2, and {times} times as noisy": (_normal(), _normal(2, times)) for times in (4, 11, 1000)
}


def report(reference: Draw, answer: Draw, comparisons: int) -> str:
    """Return how many of these comparisons the answer fails, and the chance of a failure that follows from them."""
    judge, rng = Estimate(), np.random.default_rng(0)

    def summary(draw: Draw) -> dict[str, object]:
        sample = draw(rng, (judge.calls,))
        mean, farthest = float(sample.mean()), np.abs(sample - sample.mean()).max(keepdims=True)
        return {"mean": mean, "spread": float(sample.std(ddof=1)), "farthest": farthest, "follows_rng": True}

    def verdicts(count: int) -> Iterator[Verdict]:
        for _ in range(count):
            yield judge.compare([summary(answer)], Trial({}, summary(reference), []))

    first = list(verdicts(comparisons))
    failed = [verdict for verdict in first if verdict.failure_kind]
    final = sum(bool(judge.confirm(verdict, verdicts(judge.repeats)).failure_kind) for verdict in failed)
    confirming = sum(bool(judge.confirm(Verdict("biased"), [verdict]).failure_kind) for verdict in first)
    chance = len(failed) / comparisons * (confirming / comparisons) ** judge.repeats
    counts = f"{len(failed):6} fail at first, {confirming:6} would confirm, {final:6} fail in the end"
    return f"of {comparisons:6}: {counts}; chance {chance:.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=20_000)
    comparisons = parser.parse_args().comparisons
    for answers, count in (RIGHT, comparisons), (WRONG, comparisons // 50):
        for name, (reference, answer) in answers.items():
            print(f"{name:36} {report(reference, answer, count)}")


if __name__ == "__main__":
    main()
