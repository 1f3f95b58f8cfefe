"""Recognises the right answer with one step too many or too few: a sign, a root, a factor or an offset."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grader.hints.code import Code
from grader.hints.evidence import Hint
from grader.hints.patterns.answers import Numbers, failures, is_reversal_telling, sizes

Function = Callable[[np.ndarray], ArrayLike]

_FUNCTIONS: list[tuple[Function, Hint]] = [
    (np.transpose, Hint("transposed", "is transposed. Which index should run along the rows?")),
    (lambda x: x.T.reshape(x.shape), Hint("reshaped", "has the right values in the wrong places.")),
    (np.negative, Hint("sign_flipped", "has the right size and the wrong sign.")),
    (np.square, Hint("squared", "is the square of the right answer.")),
    (np.sqrt, Hint("rooted", "is the square root of the right answer.")),
    (np.exp, Hint("exponentiated", "is the exponential of the right answer.")),
    (np.log, Hint("logarithm", "is the logarithm of the right answer.")),
    (
        lambda x: 1 / x,
        Hint(
            "reciprocal",
            "is 1 over the right answer.",
        ),
    ),
    (np.abs, Hint("absolute_value", "is right except that it is never negative.")),
    (lambda x: np.maximum(x, 0), Hint("clipped_at_zero", "is 0 where the right answer is negative.")),
    (np.sum, Hint("summed", "is one number, the sum of the right entries.")),
    (
        lambda x: x.sum() / x.size,
        Hint("averaged", "is the mean of the right entries. It should have those entries."),
    ),
    (np.ravel, Hint("flattened", "has the right values, but is flattened into one dimension.")),
    (np.flip, Hint("reversed", "has the right values in reverse order.")),
    (np.trunc, Hint("truncated", "has lost its fractions. Find the step at which they are lost.")),
]
_FACTORS = {
    1 / math.log(2): Hint("log_base_2", "is the right answer divided by ln 2, as a logarithm in base 2 is."),
    1 / math.log(10): Hint(
        "log_base_10", "is the right answer divided by ln 10, as a logarithm in base 10 is."
    ),
    math.log(2): Hint("factor_ln_2", "is ln 2 times the right answer."),
    2: Hint("factor_2", "is twice the right answer."),
    0.5: Hint("factor_half", "is half the right answer."),
    100: Hint("factor_100", "is 100 times the right answer."),
}


class _SizeFactor(NamedTuple):
    """A factor that depends on a size N of the input."""

    name: str
    of_size: Callable[[int], float]
    fact: str


_SIZE_FACTORS = [
    _SizeFactor("factor_n_over_n_minus_1", lambda n: n / (n - 1), "is N/(N - 1) times"),
    _SizeFactor("factor_n_minus_1_over_n", lambda n: (n - 1) / n, "is (N - 1)/N times"),
    _SizeFactor("factor_n", lambda n: n, "is N times"),
    _SizeFactor("factor_1_over_n", lambda n: 1 / n, "is 1/N times"),
]
Ratios = list[tuple[float, Numbers]]  # each result, after its ratio to the expected one


def explain_function(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise results that are one function, such as the square, of the right ones."""
    for function, hint in _FUNCTIONS:
        fits = all(result.equals(function(result.expected)) for result in results)
        if fits and _is_enough_for(hint, results):
            yield hint


def _is_enough_for(hint: Hint, results: list[Numbers]) -> bool:
    """Return whether the inputs are varied enough for this pattern not to fit them by chance."""
    if hint.name == "truncated":  # many faults give the nearest whole number once
        return len(_missed_numbers(results)) > 2
    if hint.name == "reversed":
        return is_reversal_telling(result.expected.size for result in failures(results))
    if hint.name in ("absolute_value", "clipped_at_zero") and len(results) - len(failures(results)) > 1:
        return True
    return _is_telling(results)


def _missed_numbers(results: list[Numbers]) -> set[float]:
    """Return some of the right numbers that the student's code did not give."""
    some = (number for result in failures(results)[:8] for number in result.expected.flat[:4])
    return {float(number) for number in some if math.isfinite(number)}


def _is_telling(results: list[Numbers]) -> bool:
    """Return whether more is known than one round number, which could fit a pattern by chance."""
    missed = _missed_numbers(results)
    if len(missed) > 1:
        return True
    if not results[0].arguments:  # A variable has one value, and a share of a few rows is a simple fraction.
        return any(abs(Fraction(number).limit_denominator(1000) - number) > 1e-12 for number in missed)
    return any(number % 0.25 for number in missed)


def _have_right_shapes(results: list[Numbers]) -> bool:
    return all(result.has_right_shape and result.got.size for result in results)


def explain_factor(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise results that are a constant, or a size of the input, times the right ones."""
    if not (_have_right_shapes(results) and _is_telling(results)):
        return
    ratios = _ratios(results)
    if not ratios:
        return
    named = [hint for factor, hint in _FACTORS.items() if _all_are(ratios, factor)] + _size_factors(ratios)
    if len(named) == 1:  # on one input, a factor of 2 may also be a size that happens to be 2
        yield named[0]
    first = ratios[0][0]
    if len(_missed_numbers(results)) > 2 and _all_are(ratios, first) and abs(first - 1) > 1e-3:
        yield Hint("constant_factor", "is always the right answer times one constant.")


def _ratios(results: list[Numbers]) -> Ratios:
    """Return each result's ratio to the right one, or nothing if some result is not a multiple of it."""
    ratios = []
    for result in results:
        smallest = 1e3 * result.tolerance.atol
        if result.scale <= smallest:  # too small to show a ratio, but any multiple of it is small too
            if not result.equals(result.expected, atol=1e3 * smallest):
                return []
            continue
        largest = np.where(np.isfinite(result.expected), np.abs(result.expected), 0).argmax()
        ratio = float(result.got.flat[largest] / result.expected.flat[largest])
        if not (0 < abs(ratio) < math.inf and result.equals(ratio * result.expected)):
            return []
        ratios.append((ratio, result))
    return ratios


def _all_are(ratios: Ratios, factor: float) -> bool:
    return all(math.isclose(ratio, factor, rel_tol=1e-5) for ratio, _ in ratios)


def _size_factors(ratios: Ratios) -> list[Hint]:
    """Return a hint for each factor, such as N/(N - 1), that fits with some size of the input as N."""
    hints = []
    for factor in _SIZE_FACTORS:
        fitting = [size for size in sizes(ratios[0][1].arguments) if _follows(ratios, factor, size)]
        if fitting:
            size = fitting[0] if len(fitting) == 1 else "one of the input's sizes"
            hints.append(Hint(factor.name, f"{factor.fact} the right answer, where N is {size}."))
    return hints


def _follows(ratios: Ratios, factor: _SizeFactor, size: str) -> bool:
    """Say whether each ratio is this factor of that size of its input, and some wrong result is explained."""
    explains_a_failure = False
    for ratio, result in ratios:
        count = sizes(result.arguments).get(size, 1)
        if count == 1:  # N - 1 is 0, so anything may happen
            continue
        if not math.isclose(ratio, factor.of_size(count), rel_tol=1e-6 if result.got.itemsize == 8 else 1e-5):
            return False
        explains_a_failure = explains_a_failure or result.failed
    return explains_a_failure


def explain_offset(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise results that differ from the right ones by a constant, or by a constant times a size."""
    if not _have_right_shapes(results):
        return
    offset = float(results[0].got.flat[0] - results[0].expected.flat[0])
    if not 1e-3 < abs(offset) < math.inf:
        return
    fits = all(result.equals(result.expected + offset) for result in results)
    if fits and len(_missed_numbers(results)) > 1:
        yield _constant_offset(offset)
    for size in sizes(results[0].arguments):
        if _grows_with(size, offset, results):
            yield Hint("offset_by_size", f"is off by a constant times {size}.")


def _constant_offset(offset: float) -> Hint:
    if abs(abs(offset) - 1) < 1e-9:
        return Hint("off_by_one", f"is always 1 too {'high' if offset > 0 else 'low'}.")
    return Hint("constant_offset", "is always off by the same amount.")


def _grows_with(size: str, first_offset: float, results: list[Numbers]) -> bool:
    """Say whether each result is off by one constant times that size of its input, over at least three sizes."""
    counts = [sizes(result.arguments).get(size, 0) for result in results]
    if len(set(counts)) <= 2:
        return False
    step = first_offset / counts[0]
    return all(result.equals(result.expected + step * count) for result, count in zip(results, counts))
