"""Recognises results that are right except for NaN, infinities or small errors."""

from collections.abc import Callable, Iterator

import numpy as np

from grader.hints.code import Code
from grader.hints.evidence import Hint
from grader.hints.patterns.answers import Numbers, failures

_NAN = Hint(
    "nan",
    "holds NaN. Find the first step that gives NaN or an infinity. Common causes are an overflow (as in exp of a "
    "large number), 0/0, 0 * log(0), the log or root of a negative number, and a missing value in the input.",
)
_FINITE_FOR_INFINITE = Hint(
    "finite_for_infinite",
    "is finite for some inputs whose right answer is infinite. Work out by hand when it should be infinite.",
)
_INFINITE = "is infinite for some inputs whose right answer is finite."
_MAY_OVERFLOW = {"det", "prod", "cumprod", "exp"}

Entries = Callable[[Numbers], np.ndarray]  # selects some entries of a result, as a mask


def explain_inexact_integers(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise a result that is within the tolerance, and fails only because integers must be exact.

    This comes first. Such a result is also "near" its own transpose, absolute value and so on.
    """
    if all(result.equals(result.expected) for result in failures(results)):
        yield Hint("inexact_integers", "is very close to the right answer, but whole numbers must be exact.")


def explain_single_precision(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise a result in float32 that is nearly right, where float64 is needed."""
    failed = failures(results)
    if any(result.got.itemsize >= 8 or _single_precision_is_enough(result) for result in failed):
        return
    if _some_finite(results) and _right_apart_from(
        results, lambda result: ~np.isfinite(result.got), rtol=1e-3
    ):
        yield Hint(
            "single_precision",
            "is nearly right, but its dtype, such as float32, is not precise enough. Use float64.",
        )


def explain_infinities(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise results that are right apart from their NaNs and infinities."""
    if _some_finite(results):  # a result that is never finite may be wrong in any way
        if _right_apart_from(results, _stray_nan):
            yield _NAN
        if _right_apart_from(results, lambda result: np.isinf(result.got) & np.isinf(result.expected)):
            yield Hint("infinity_sign", "is infinite in the right places, but with the wrong sign.")
        if _right_apart_from(results, _infinite_for_finite):
            yield _why_infinite(code)
    if _some_pass(results) and _right_apart_from(results, _finite_for_infinite):
        yield _FINITE_FOR_INFINITE


def explain_rounding(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise the right answer, rounded to a few decimal places."""
    failed = failures(results)
    if sum(result.got.size for result in failed) <= 2 and not code.names & {"round", "around"}:
        return
    for digits in range(1, 9):
        if all(_is_rounded(result, digits) for result in failed):
            yield Hint("rounded", "is the right answer, rounded to fewer digits than it should have.")


def explain_small_errors(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Recognise results that are nearly right."""
    failed = failures(results)
    atol = 1e-5 if _some_pass(results) else 0
    if all(_is_within(result, 1e-3, atol) for result in failed) and (len(failed) > 1 or code.has_epsilon):
        yield Hint("slightly_off", "is very nearly right, but not near enough.")


def describe(results: list[Numbers], code: Code) -> Iterator[Hint]:
    """Point out NaNs and infinities that are in at least half of the wrong results."""
    failed = failures(results)

    def mostly(entries: Entries) -> bool:
        """Return whether `entries` selects something in at least half of the wrong results."""
        having = [result for result in failed if result.has_right_shape and entries(result).any()]
        return 2 * len(having) >= len(failed)

    if mostly(_stray_nan):
        yield _NAN
    if mostly(_finite_for_infinite):
        yield _FINITE_FOR_INFINITE
    if mostly(_infinite_for_finite):
        yield Hint("", f"{_INFINITE} Print each term to find the infinite one.")


def _right_apart_from(results: list[Numbers], excused: Entries, rtol: float = 0) -> bool:
    """Return whether each wrong result would be right if the excused entries did not count."""
    if not all(result.has_right_shape for result in results):
        return False
    return all(
        result.equals(np.where(excused(result), result.got, result.expected), rtol, rtol * result.scale)
        for result in failures(results)
    )


def _why_infinite(code: Code) -> Hint:
    own_inf = "Check exactly when your code gives inf."
    overflow = "A product, a determinant or an exponential that underflows or overflows can cause that."
    if "inf" not in code.names:
        return Hint("underflow", f"{_INFINITE} {overflow} So can a logarithm of 0 or a division by 0.")
    if code.names & _MAY_OVERFLOW:
        return Hint("", f"{_INFINITE} {own_inf} {overflow}")
    return Hint("infinite_too_often", f"{_INFINITE} {own_inf}")


def _is_rounded(result: Numbers, digits: int) -> bool:
    has_few_digits = (result.got == np.round(result.got, digits)).all()
    return bool(has_few_digits and result.equals(np.round(result.expected, digits)))


def _is_within(result: Numbers, rtol: float, atol: float = 0) -> bool:
    return result.equals(result.expected, rtol, atol + rtol * result.scale)


def _single_precision_is_enough(result: Numbers) -> bool:
    dtypes = [getattr(value, "dtype", None) for value in result.arguments.values()]
    return result.tolerance.rtol >= 1e-4 or np.float32 in dtypes


def _some_pass(results: list[Numbers]) -> bool:
    return any(not result.failed for result in results)


def _some_finite(results: list[Numbers]) -> bool:
    return any(np.isfinite(result.got).any() for result in results)


def _stray_nan(result: Numbers) -> np.ndarray:
    """Select the NaNs that should not be there. The right answer to a table may have missing values."""
    return np.isnan(result.got) & ~np.isnan(result.expected)


def _finite_for_infinite(result: Numbers) -> np.ndarray:
    return np.isinf(result.expected) & np.isfinite(result.got)


def _infinite_for_finite(result: Numbers) -> np.ndarray:
    return np.isfinite(result.expected) & np.isinf(result.got)
