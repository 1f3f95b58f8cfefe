"""The right answer with one step too many or too few: a sign, a root, a factor, an offset."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.hints.code import Code
from grader.hints.patterns.answers import Hint, Numbers, sizes, variety

_CHANGES: list[tuple[str, Callable[[np.ndarray], Any], str]] = [
    ("transposed", lambda x: x.T, "is transposed. Which index runs along the rows?"),
    (
        "reshaped",
        lambda x: x.T.reshape(x.shape),
        "has the right values in the wrong places. A reshape does not transpose.",
    ),
    ("sign_flipped", lambda x: -x, "has the right size and the wrong sign."),
    ("squared", np.square, "is the square of the right answer. Is a square root missing?"),
    ("rooted", np.sqrt, "is the square root of the right answer. Is there a root too many?"),
    ("exponentiated", np.exp, "is the exponential of the right answer. Is a logarithm missing?"),
    ("logarithm", np.log, "is the logarithm of the right answer. Is an exponential missing?"),
    ("reciprocal", lambda x: 1 / x, "is 1 over the right answer. Look for a flipped fraction or exponent."),
    (
        "absolute_value",
        np.abs,
        "is right except that it is never negative. Is there an absolute value too many?",
    ),
    (
        "clipped_at_zero",
        lambda x: np.maximum(x, 0),
        "is right except that it is never negative. Is it clipped at 0?",
    ),
    ("summed", np.sum, "is the sum of the right entries. Return the entries themselves."),
    ("averaged", np.mean, "is the mean of the right entries. Check the axis of each mean or sum."),
    ("flattened", np.ravel, "has the right values, flattened into one dimension."),
    ("reversed", np.flip, "has the right values in reverse order."),
    ("truncated", np.trunc, "has lost its fractions. Look for an integer array or an integer division."),
]
_FACTORS = {
    1 / math.log(2): (
        "log_base_2",
        "is the right answer divided by ln 2. Logarithms are natural, not base 2.",
    ),
    1 / math.log(10): (
        "log_base_10",
        "is the right answer divided by ln 10. Logarithms are natural, not base 10.",
    ),
    math.log(2): ("factor_ln_2", "is ln 2 times the right answer. Check the base of the logarithm."),
    2: ("factor_2", "is twice the right answer. Is a half missing, or is something counted twice?"),
    0.5: ("factor_half", "is half the right answer. Is there a half too many?"),
    100: ("factor_100", "is 100 times the right answer. Give a fraction, not a percentage."),
}
_BY_SIZE: list[tuple[str, Callable[[float], float], str]] = [
    ("factor_n_over_n_minus_1", lambda n: n / (n - 1), "is N/(N - 1) times the right answer"),
    ("factor_n_minus_1_over_n", lambda n: (n - 1) / n, "is (N - 1)/N times the right answer"),
    ("factor_n", lambda n: n, "is N times the right answer (a sum where a mean is wanted?)"),
    ("factor_1_over_n", lambda n: 1 / n, "is the right answer divided by N (a mean where a sum is wanted?)"),
]


def slips(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    missed = variety(seen)
    # One matching number could be chance, if it is a round one.
    telling = len(missed) > 1 or any(x % 0.25 for x in missed)
    right = sum(not n.failed for n in seen)
    for name, change, text in _CHANGES:
        if name == "truncated":  # many faults give the nearest whole number once
            enough = len(missed) > 2
        else:
            enough = telling or (right > 1 and name in ("absolute_value", "clipped_at_zero"))
        if enough and all(n.is_(change(n.expected)) for n in seen):
            yield name, text
    if all(n.got.shape == n.expected.shape and n.got.size for n in seen):
        if telling:
            yield from _factors(seen, len(missed))
        yield from _offsets(seen, len(missed))


def _factors(seen: list[Numbers], distinct: int) -> Iterator[Hint]:
    ratios = []
    for numbers in seen:
        usable = np.where(np.isfinite(numbers.expected), np.abs(numbers.expected), 0)
        at = usable.argmax()
        if usable.flat[at] > 1e3 * numbers.tolerance.atol:
            ratios.append((float(numbers.got.flat[at] / numbers.expected.flat[at]), numbers))
            if not (0 < abs(ratios[-1][0]) < math.inf and numbers.is_(ratios[-1][0] * numbers.expected)):
                return
    if not ratios:
        return

    def all_are(factor: float) -> bool:
        return all(math.isclose(ratio, factor, rel_tol=1e-5) for ratio, _ in ratios)

    by_size = [
        (name, f"{text}, where N is {size}.")
        for size in sizes(ratios[0][1].arguments)
        for name, factor, text in _BY_SIZE
        if all(
            (count := sizes(n.arguments).get(size, 1)) == 1
            or math.isclose(ratio, factor(count), rel_tol=1e-6 if n.got.itemsize == 8 else 1e-5)
            for ratio, n in ratios
        )
        and any(sizes(n.arguments).get(size, 1) > 1 and n.failed for _, n in ratios)
    ]
    named = [hint for factor, hint in _FACTORS.items() if all_are(factor)]
    # On one input, a factor of 2 may as well be a size that happens to be 2.
    if len({name for name, _ in named + by_size}) == 1:
        yield (named + by_size)[0] if len(by_size) < 2 else _of_some_size(by_size[0])
    if distinct > 2 and all_are(ratios[0][0]) and abs(ratios[0][0] - 1) > 1e-3:
        yield (
            "constant_factor",
            "is always the right answer times the same constant. Check each constant factor.",
        )


def _of_some_size(hint: Hint) -> Hint:
    return hint[0], f"{hint[1].partition(', where N is')[0]}, where N is one of the input's sizes."


def _offsets(seen: list[Numbers], distinct: int) -> Iterator[Hint]:
    offset = float(seen[0].got.flat[0] - seen[0].expected.flat[0])
    if distinct > 1 and 1e-3 < abs(offset) < math.inf and all(n.is_(n.expected + offset) for n in seen):
        if abs(abs(offset) - 1) < 1e-9:
            yield "off_by_one", f"is always 1 too {'high' if offset > 0 else 'low'}."
        yield "constant_offset", "is always off by the same amount. Is a constant term missing, or extra?"
    for size in sizes(seen[0].arguments):
        counts = [sizes(n.arguments).get(size, 0) for n in seen]
        fits = (n.is_(n.expected + offset * count / counts[0]) for n, count in zip(seen, counts))
        if len(set(counts)) > 2 and 1e-3 < abs(offset) < math.inf and all(fits):
            yield (
                "offset_by_size",
                f"is off by a constant times {size}. Is such a term missing, or extra?",
            )
