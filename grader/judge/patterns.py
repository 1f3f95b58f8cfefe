"""Ways of being wrong that can be recognised in any assignment.

A pattern is named only if it accounts for every answer that the function gave, or states a plain fact.
Hints never quote a number that the student's code chose, since that could carry a hidden input out.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from grader.judge.base import Question
from grader.judge.compare import Tolerance, as_array, as_items, matches

Hint = tuple[str, str]  # the pattern's name, and what the student is told


@dataclass
class Pair:
    got: Any
    question: Question
    tolerance: Tolerance
    failed: bool


@dataclass
class Numbers:
    got: np.ndarray
    expected: np.ndarray
    arguments: dict[str, Any]
    tolerance: Tolerance
    failed: bool

    def is_(self, predicted: Any, rtol: float = 0, atol: float = 0) -> bool:
        if np.shape(predicted) != self.got.shape:
            return False
        room = max(self.tolerance.atol, atol) + max(self.tolerance.rtol, rtol) * np.abs(predicted)
        near = np.isfinite(predicted) & (np.abs(self.got - predicted) <= room)
        return bool((near | (self.got == predicted) | (np.isnan(self.got) & np.isnan(predicted))).all())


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
    ("absolute_value", np.abs, "is right except that it is never negative. Do not take the absolute value."),
    (
        "clipped_at_zero",
        lambda x: np.maximum(x, 0),
        "is right except that it is never negative. Do not clip it.",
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
_FINITE_FOR_INFINITE = (
    "finite_for_infinite",
    "is finite where the answer is infinite. Do not add an epsilon, clip, or skip terms.",
)


def recognise(pairs: list[Pair]) -> Hint | None:
    failed = [pair for pair in pairs if pair.failed]
    if not failed:
        return None
    if len(failed) > 2 and all(_same_constant(pair.got, failed[0].got) for pair in pairs):
        return "constant", "It returns the same value whatever the input is."
    first = failed[0].question
    with np.errstate(all="ignore"):
        if type(first.expected) is not tuple:
            return _in_part(pairs, None, "Your result")
        if hint := _wrong_order(pairs):
            return hint
        for index in range(len(first.expected)):
            name = first.parts[index] if len(first.parts) == len(first.expected) else f"item {index}"
            if hint := _in_part(pairs, index, f"Your {name}"):
                return hint
    return None


def _same_constant(a: Any, b: Any) -> bool:
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(_same_constant, a, b))
    return type(a) in (bool, int, float) and type(b) is type(a) and a == b and math.isfinite(a)


def _wrong_order(pairs: list[Pair]) -> Hint | None:
    size, parts = len(pairs[0].question.expected), pairs[0].question.parts
    items = [as_items(pair.got) for pair in pairs]
    if size > 4 or any(found is None or len(found) != size for found in items):
        return None
    for order in list(permutations(range(size)))[1:]:
        if all(
            matches([found[i] for i in order], pair.question.expected, pair.tolerance)
            for found, pair in zip(items, pairs)
            if found
        ):
            wanted = f": ({', '.join(parts)})" if len(parts) == size else ""
            return "wrong_order", f"The values are right, in the wrong order. Return them as asked{wanted}."
    return None


def _in_part(pairs: list[Pair], index: int | None, subject: str) -> Hint | None:
    seen = []
    for pair in pairs:
        got, expected = pair.got, pair.question.expected
        if index is not None:
            items = as_items(got)
            if items is None or type(expected) is not tuple or not len(items) == len(expected) > index:
                return None
            got, expected = items[index], expected[index]
        values, target = as_array(got), as_array(expected)
        if values is None or target is None or "c" in (values.dtype.kind, target.dtype.kind):
            return None
        values = values if values.dtype.kind == "f" else values.astype(float)
        seen.append(
            Numbers(values, target.astype(float, copy=False), pair.question.arguments, pair.tolerance, False)
        )
        seen[-1].failed = pair.failed and (index is None or not seen[-1].is_(seen[-1].expected))
    seen.sort(key=lambda numbers: (not numbers.failed, numbers.got.size))  # the quickest refutation first
    if not seen[0].failed:
        return None
    return next(((name, f"{subject} {text}") for name, text in _candidates(seen)), None)


def _candidates(seen: list[Numbers]) -> Iterator[Hint]:
    failed = [numbers for numbers in seen if numbers.failed]
    if all(n.got.shape != n.expected.shape and n.got.size == n.expected.size for n in failed):
        yield from _axes(failed)
    # One matching number could be chance, if it is a round one.
    telling = {float(x) for n in failed[:8] for x in n.expected.flat[:4] if math.isfinite(x)}
    if len(telling) > 1 or any(x % 0.25 for x in telling):
        yield from (
            (name, text) for name, change, text in _CHANGES if all(n.is_(change(n.expected)) for n in seen)
        )
    if any(n.got.shape != n.expected.shape for n in seen):
        if all(n.got.ndim > n.expected.ndim == 0 and _sums_to(n) for n in failed):
            yield "not_summed", "holds the right terms, but they have not been added up."
        return
    if len(telling) > 1 or any(x % 0.25 for x in telling):
        yield from _factors(seen, len(telling))
    yield from _offsets(seen, len(telling))
    yield from _floating_point(failed, some_pass=len(failed) < len(seen))
    # A floor also moves the answers for tiny values, so it need not account for every failure.
    if 2 * len(failed) <= len(seen) and any(
        (np.isinf(n.expected) & np.isfinite(n.got)).any() for n in failed
    ):
        yield _FINITE_FOR_INFINITE


def _sums_to(numbers: Numbers) -> bool:
    return matches(float(numbers.got.sum()), float(numbers.expected), numbers.tolerance)


def _axes(failed: list[Numbers]) -> Iterator[Hint]:
    if all(
        n.got.squeeze().shape == n.expected.squeeze().shape and n.is_(n.expected.reshape(n.got.shape))
        for n in failed
    ):
        if all(n.got.ndim > n.expected.ndim for n in failed):
            yield "extra_axis", "has the right values, with an extra axis of length 1."
        if all(n.got.ndim < n.expected.ndim for n in failed):
            yield (
                "missing_axis",
                "has the right values, but has lost an axis of length 1. Keep the shape asked for.",
            )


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
        for size in _sizes(ratios[0][1].arguments)
        for name, factor, text in _BY_SIZE
        if all(
            (count := _sizes(n.arguments).get(size, 1)) == 1
            or math.isclose(ratio, factor(count), rel_tol=1e-6)
            for ratio, n in ratios
        )
        and any(_sizes(n.arguments).get(size, 1) > 1 and n.failed for _, n in ratios)
    ]
    named = [hint for factor, hint in _FACTORS.items() if all_are(factor)]
    yield from named + by_size
    if distinct > 2 and all_are(ratios[0][0]) and abs(ratios[0][0] - 1) > 1e-3:
        yield (
            "constant_factor",
            "is always the right answer times the same constant. Check each constant factor.",
        )


def _sizes(arguments: dict[str, Any]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for name, value in arguments.items():
        if type(value) is np.ndarray and value.ndim == 2:
            sizes |= {
                f"the number of rows of {name}": len(value),
                f"the number of columns of {name}": value.shape[1],
            }
        elif type(value) in (list, tuple) or (type(value) is np.ndarray and value.ndim):
            sizes[f"the length of {name}"] = len(value)
        elif type(value) is int:
            sizes[name] = value
    return {name: size for name, size in sizes.items() if size > 0}


def _offsets(seen: list[Numbers], distinct: int) -> Iterator[Hint]:
    if not seen[0].got.size:
        return
    offset = float(seen[0].got.flat[0] - seen[0].expected.flat[0])
    if distinct > 1 and 1e-3 < abs(offset) < math.inf and all(n.is_(n.expected + offset) for n in seen):
        if abs(abs(offset) - 1) < 1e-9:
            yield "off_by_one", f"is always 1 too {'high' if offset > 0 else 'low'}."
        yield "constant_offset", "is always off by the same amount. Is a constant term missing, or extra?"


def _floating_point(failed: list[Numbers], some_pass: bool) -> Iterator[Hint]:
    def right_apart_from(excused: Callable[[Numbers], Any], rtol: float = 0, atol: float = 0) -> bool:
        return all(
            n.is_(np.where(excused(n), n.got, n.expected), rtol, atol + rtol * _scale(n)) for n in failed
        )

    if all(n.got.itemsize < 8 for n in failed) and right_apart_from(lambda n: ~np.isfinite(n.got), 1e-2):
        yield "single_precision", "is in single precision, which is not accurate enough. Use float64."
    if right_apart_from(lambda n: np.isnan(n.got)):
        yield (
            "nan",
            "holds NaN. Look for 0/0, 0 * log(0), inf - inf, or the log or root of a negative number.",
        )
    if right_apart_from(lambda n: ~np.isfinite(n.got)):
        yield (
            "underflow",
            "is not finite where the answer is. Something underflowed, overflowed or divided by 0: "
            "look at products, determinants, and terms whose weight is 0.",
        )
    if some_pass and right_apart_from(lambda n: np.isinf(n.expected) & np.isfinite(n.got)):
        yield _FINITE_FOR_INFINITE
    if some_pass and all(n.is_(np.where(np.isinf(n.expected), -n.expected, n.expected)) for n in failed):
        yield "infinity_sign", "is infinite in the right places, but with the wrong sign."
    for digits in range(1, 9):
        if all(
            n.is_(np.round(n.expected, digits)) and (n.got == np.round(n.got, digits)).all() for n in failed
        ):
            yield "rounded", "has been rounded. Return it in full."
    if right_apart_from(lambda n: np.isinf(n.expected) & np.isfinite(n.got), 1e-3, 1e-5 * some_pass):
        yield (
            "slightly_off",
            "is very nearly right. Look for an epsilon, jitter, rounding or single precision.",
        )


def _scale(numbers: Numbers) -> float:
    finite = numbers.expected[np.isfinite(numbers.expected)]
    return float(np.abs(finite).max()) if finite.size else 0.0
