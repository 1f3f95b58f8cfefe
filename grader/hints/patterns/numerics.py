"""Answers that are right but for NaN, infinities and small errors."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.hints.code import Code
from grader.hints.patterns.answers import Hint, Numbers, failures

_NAN = "nan", "holds NaN. Look for 0/0, 0 * log(0), inf - inf, or the log or root of a negative number."
_FINITE_FOR_INFINITE = (
    "finite_for_infinite",
    "is finite where the answer is infinite. Look for an epsilon, a clip, or a term that is skipped.",
)
_EPSILON = (
    "epsilon",
    "is right, or nearly, unless an input is tiny or 0, and your code has a small constant in it. "
    "An epsilon, a floor or a threshold changes the answer: do without it, and treat 0 exactly.",
)
_LEAVE_THE_RANGE = {"det", "prod", "cumprod", "exp"}
_SMALL = 1e-4


def slips(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    if any(n.got.shape != n.expected.shape for n in seen):
        return
    failed = failures(seen)
    some_pass = len(failed) < len(seen)

    def right_apart_from(excused: Callable[[Numbers], Any], rtol: float = 0, atol: float = 0) -> bool:
        return all(
            n.is_(np.where(excused(n), n.got, n.expected), rtol, atol + rtol * n.scale) for n in failed
        )

    if all(n.got.itemsize < 8 and not _is_coarse(n) for n in failed) and right_apart_from(
        lambda n: ~np.isfinite(n.got), 1e-2
    ):
        yield "single_precision", "is in single precision, which is not accurate enough. Use float64."
    # An answer that is never finite may be wrong in any way.
    if any(np.isfinite(n.got).any() for n in seen):
        if right_apart_from(lambda n: np.isnan(n.got)) and any(map(_has_stray_nan, failed)):
            yield _NAN
        if right_apart_from(lambda n: np.isinf(n.got) & np.isinf(n.expected)):
            yield "infinity_sign", "is infinite in the right places, but with the wrong sign."
        if right_apart_from(_infinite_for_finite):
            yield _why_infinite(code)
    if some_pass and right_apart_from(_finite_for_infinite):
        yield _FINITE_FOR_INFINITE
    for digits in range(1, 9):
        if all(
            n.is_(np.round(n.expected, digits)) and (n.got == np.round(n.got, digits)).all() for n in failed
        ) and ("round" in code.names or "around" in code.names or len(failed) > 2):
            yield "rounded", "has been rounded. Return it in full."
    if code.has_epsilon and _fits_an_epsilon(seen):
        yield _EPSILON
    if all(_within(n, 1e-3, 1e-5 * some_pass) for n in failed) and (len(failed) > 1 or code.has_epsilon):
        causes = "jitter or rounding" if _is_coarse(failed[0]) else "jitter, rounding or single precision"
        yield "slightly_off", f"is very nearly right. Look for an epsilon, {causes}."


def facts(seen: list[Numbers], code: Code) -> Iterator[Hint]:
    """Said only of a kind of failure that is at least half of them."""
    failed = failures(seen)

    def mostly(holds: Callable[[Numbers], Any]) -> bool:
        return 2 * sum(bool(holds(n).any()) for n in failed) >= len(failed)

    if mostly(_has_stray_nan):
        yield _NAN
    if mostly(_finite_for_infinite):
        yield _FINITE_FOR_INFINITE
    if mostly(_infinite_for_finite):
        yield "", "is infinite on some inputs whose answer is finite. Print each term to find which."
    if len(failed) < len(seen) and code.has_epsilon_in_a_log:
        yield (
            "epsilon",
            "is right on some inputs only, and your code puts a small constant inside a logarithm. "
            "That caps the logarithm of a tiny number: do without it.",
        )


def _fits_an_epsilon(seen: list[Numbers]) -> bool:
    """Near on ordinary inputs, and finite where they hold zeros or tiny numbers."""
    ordinary = [n for n in seen if not _has_small_input(n)]
    finite = all(np.isfinite(n.got).all() for n in failures(seen))
    return bool(ordinary) and finite and all(_within(n, 0.01) for n in ordinary)


def _why_infinite(code: Code) -> Hint:
    seen = "is infinite on some inputs whose answer is finite."
    if "inf" in code.names and not code.names & _LEAVE_THE_RANGE:
        return "infinite_too_often", f"{seen} Check exactly when your code gives inf, and to what."
    return (
        "underflow",
        f"{seen} Look for a product, determinant or exponential that underflows or overflows, and for a "
        "logarithm of 0 or a division by 0.",
    )


def _finite_for_infinite(n: Numbers) -> Any:
    return np.isinf(n.expected) & np.isfinite(n.got)


def _infinite_for_finite(n: Numbers) -> Any:
    return np.isfinite(n.expected) & np.isinf(n.got)


def _is_coarse(n: Numbers) -> bool:
    """Whether single precision is enough."""
    return n.tolerance.rtol >= 1e-4 or any(
        getattr(a, "dtype", None) == np.float32 for a in n.arguments.values()
    )


def _has_stray_nan(n: Numbers) -> Any:
    """A table's answer may have missing values."""
    return np.isnan(n.got).sum() > np.isnan(n.expected).sum()


def _within(n: Numbers, rtol: float, atol: float = 0) -> bool:
    return n.is_(n.expected, rtol, atol + rtol * n.scale)


def _has_small_input(n: Numbers) -> bool:
    reals = (np.asarray(a) for a in n.arguments.values() if type(a) in (np.ndarray, float))
    return not n.scale or any(a.dtype.kind == "f" and (np.abs(a) < _SMALL).any() for a in reals)
