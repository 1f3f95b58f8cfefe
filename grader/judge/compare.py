"""The one comparator: present, type, shape, finite, close. It never broadcasts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.core.values import Adapter
from grader.core.values.base import Cells, Mismatch
from grader.core.wire import Opaque
from grader.judge.base import Verdict, wrong
from grader.judge.preview import describe, number, preview

_NUMBERS = (bool, int, float, complex)
_WHOLE_TOLERANCE = 1e-9  # a relative tolerance would let a large count be off by one


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float
    nan_matches: bool = False  # only for telling one wrong answer from another

    def around(self, expected: Any) -> Any:
        return self.atol + self.rtol * abs(expected)

    def near(self, values: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Entry by entry. A missing value is near a missing one."""
        with np.errstate(all="ignore"):
            close = np.isfinite(target) & (np.abs(values - target) <= self.around(target))
        return np.asarray(close | (values == target) | (np.isnan(values) & np.isnan(target)))


def compare(got: Any, expected: Any, tolerance: Tolerance, parts: list[str]) -> Verdict:
    name = parts[0] if len(parts) == 1 else "the result"
    return _compare(got, expected, tolerance, name, parts if len(parts) > 1 else None)


def matches(got: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Whether `compare` passes. A diagnosis asks this hundreds of times, so plain answers skip the message."""
    if type(got) is float:
        if type(expected) is float and math.isfinite(expected):
            return bool(abs(got - expected) <= tolerance.around(expected))
        if type(expected) in (list, tuple, dict) or (type(expected) is np.ndarray and expected.ndim):
            return False
    return compare(got, expected, tolerance, []).failure_kind is None


def as_array(value: Any) -> np.ndarray | None:
    """Numbers in any regular container; None for anything else."""
    if isinstance(value, Adapter):
        value = value.bare()
    if type(value) is np.ndarray:
        return value
    if type(value) in (list, tuple) and value and isinstance(value[0], Adapter):
        value = [item.bare() if isinstance(item, Adapter) else item for item in value]
    if type(value) in _NUMBERS or (type(value) in (list, tuple) and _all_numbers(value)):
        try:
            array = np.array(value)
        except (ValueError, OverflowError):
            return None
        return array if array.dtype.kind in "biufc" else None
    return None


def as_items(value: Any) -> list[Any] | None:
    if isinstance(value, Adapter):
        value = value.bare()
    if type(value) is np.ndarray and value.ndim:
        return [row if value.ndim > 1 else np.asarray(row) for row in value] if len(value) < 1 << 17 else None
    return list(value) if type(value) in (list, tuple) else None


def _all_numbers(items: Any) -> bool:
    # Checked first, since one long text among many numbers would make numpy build a vast array.
    return all(
        type(item) in _NUMBERS
        or type(item) is np.ndarray
        or (type(item) in (list, tuple) and _all_numbers(item))
        for item in items
    )


def _compare(
    got: Any, expected: Any, tolerance: Tolerance, name: str, parts: list[str] | None = None
) -> Verdict:
    if expected is None:
        return Verdict() if got is None else _mismatch("type", name, got, expected)
    if got is None:
        return wrong("present", f"{name} is None and should be {describe(expected)}")
    if type(got) is Opaque and ": " in got.description:  # it says how to mend it
        return wrong("type", f"{name} is {describe(got)}")
    if isinstance(expected, Adapter):
        return _adapted(got, expected, tolerance, name)
    if isinstance(got, Adapter):
        got = got.like(expected)
    kind = type(expected)
    if kind is np.ndarray or kind in _NUMBERS:
        return _numbers(got, expected, tolerance, name)
    if kind is dict:
        return _mapping(got, expected, tolerance, name)
    if kind in (list, tuple):
        items = as_items(got)
        if items is None or len(items) != len(expected):
            wanted = f"({', '.join(parts)})" if parts else describe(expected)
            return wrong(
                "type" if items is None else "shape", f"{name} is {describe(got)} and should be {wanted}"
            )
        names = parts if parts and len(parts) == len(items) else [f"{name}[{i}]" for i in range(len(items))]
        return _combine([_compare(a, b, tolerance, part) for a, b, part in zip(items, expected, names)])
    if kind is set and type(got) is set and got != expected:
        return _mapping(dict.fromkeys(got), dict.fromkeys(expected), tolerance, name, "member")
    if type(got) is not kind:
        return _mismatch("type", name, got, expected)
    return (
        Verdict()
        if got == expected
        else wrong("close", f"{name} is {preview(got)} and should be {preview(expected)}")
    )


def _adapted(got: Any, expected: Adapter, tolerance: Tolerance, name: str) -> Verdict:
    tolerance = replace(tolerance, nan_matches=True)
    try:
        return _combine([_cells(cells, tolerance, name) for cells in expected.against(got, preview)])
    except Mismatch as mismatch:
        if mismatch.message:
            return wrong(mismatch.failure_kind, f"{name} {mismatch.message}")
        if mismatch.failure_kind == "close":
            return wrong("close", f"{name} is {preview(got)} and should be {preview(expected)}")
        return _mismatch(mismatch.failure_kind, name, got, expected)


def _cells(cells: Cells, tolerance: Tolerance, name: str) -> Verdict:
    if not len(cells.expected):
        return Verdict()
    if type(cells.expected) is np.ndarray:
        with np.errstate(all="ignore"):
            return _entries(cells.got, cells.expected, tolerance, name, cells.where)
    for index, (got, expected) in enumerate(zip(cells.got, cells.expected)):
        if (type(got) is type(expected) is str and got == expected) or matches(got, expected, tolerance):
            continue
        if got is None or expected is None:
            yours, right = ("missing" if item is None else preview(item) for item in (got, expected))
            return wrong("close", f"{name}{cells.where(index)} is {yours} and should be {right}")
        return _compare(got, expected, tolerance, name + cells.where(index))
    return Verdict()


def _mismatch(failure_kind: str, name: str, got: Any, expected: Any) -> Verdict:
    return wrong(failure_kind, f"{name} is {describe(got)} and should be {describe(expected)}")


def _combine(verdicts: list[Verdict]) -> Verdict:
    first = next((verdict for verdict in verdicts if verdict.failure_kind), Verdict())
    first.margin = max((verdict.margin for verdict in verdicts), default=0.0)
    return first


def _mapping(
    got: Any, expected: dict[Any, Any], tolerance: Tolerance, name: str, thing: str = "key"
) -> Verdict:
    if type(got) is not dict:
        return _mismatch("type", name, got, expected)
    if got.keys() != expected.keys():
        missing, extra = (
            [key for key in expected if key not in got],
            [key for key in got if key not in expected],
        )
        faults = [f"lacks the {thing} {preview(missing[0])} ({len(missing)} missing)"] if missing else []
        faults += [f"should not have the {thing} {preview(extra[0])} ({len(extra)} extra)"] if extra else []
        return wrong("keys" if thing == "key" else "close", f"{name} {' and '.join(faults)}")
    verdicts = []
    for key, value in expected.items():
        if not (type(value) is int and type(got[key]) in (int, float) and got[key] == value):
            verdicts.append(_compare(got[key], value, tolerance, f"{name}[{preview(key)}]"))
            if verdicts[-1].failure_kind:
                break
    return _combine(verdicts)


def _numbers(got: Any, expected: Any, tolerance: Tolerance, name: str) -> Verdict:
    if type(got) is float and type(expected) is float and math.isfinite(got - expected):
        error, allowed = abs(got - expected), tolerance.around(expected)
        margin = error / allowed if allowed else (math.inf if error else 0.0)
        return (
            Verdict(margin=margin) if margin <= 1 else Verdict("close", _differs(name, got, expected), margin)
        )
    values, target = as_array(got), np.asarray(expected)
    if values is None:
        if type(got) in (list, tuple) and _all_numbers(got):
            return wrong("shape", f"{name} has rows of different lengths and should be {describe(expected)}")
        return _mismatch("type", name, got, expected)
    if type(got) is bool and target.dtype.kind != "b":
        return _mismatch("type", name, got, expected)
    if values.shape != target.shape:
        return _mismatch("shape", name, values, expected)
    if (values == target).all():
        return Verdict()
    with np.errstate(all="ignore"):
        return _entries(values, target, tolerance, name)


def _entries(
    values: np.ndarray,
    target: np.ndarray,
    tolerance: Tolerance,
    name: str,
    where: Callable[[int], str] | None = None,
) -> Verdict:
    whole = target.dtype.kind in "biu"
    errors = np.abs(np.subtract(values, target, dtype=np.result_type(values, target, float)))
    ratios = np.asarray(errors / (_WHOLE_TOLERANCE if whole else tolerance.around(target)))
    margin = float(ratios.max())
    failure_kind = "close"
    if not math.isfinite(margin):
        same = values == target
        if tolerance.nan_matches:
            same = same | (np.isnan(values) & np.isnan(target))
        ratios = np.where(same, 0, np.where(np.isnan(ratios), np.inf, ratios))
        margin = float(ratios.max())
        unfinite = np.isfinite(target) & ~np.isfinite(values)
        if unfinite.any():
            failure_kind, ratios = "finite", np.where(unfinite, np.inf, np.minimum(ratios, 1e300))
    if margin <= 1:
        return Verdict(margin=margin)
    if not target.ndim:
        return Verdict(failure_kind, _differs(name, values.item(), target.item()), margin)
    at = np.unravel_index(ratios.argmax(), ratios.shape)
    place = where(int(at[0])) if where else f"[{', '.join(map(str, at))}]"
    message = _differs(name + place, values[at].item(), target[at].item())
    count = np.count_nonzero(ratios > 1)
    message += f" ({count} of {target.size} entries differ{'s' if count == 1 else ''})"
    return Verdict(
        failure_kind, message, margin, (name, np.where(ratios > 1, errors, 0)) if target.ndim == 2 else None
    )


def _differs(name: str, got: Any, expected: Any) -> str:
    for digits in (6, 9, 12, 17):
        yours, right = number(got, digits), number(expected, digits)
        if yours != right:
            break
    return f"{name} is {yours} and should be {right}"
