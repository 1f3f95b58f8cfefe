"""A function's answers beside the right ones, in the forms that patterns read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.core.values import bare_each
from grader.core.values.tables import Table
from grader.judge.base import Question
from grader.judge.compare import Tolerance, as_array, as_items

Hint = tuple[str, str]
"""A pattern's name, and what the student is told. The name is empty if unlike faults get the same words."""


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

    def near(self, predicted: Any, rtol: float = 0, atol: float = 0) -> np.ndarray:
        room = max(self.tolerance.atol, atol) + max(self.tolerance.rtol, rtol) * np.abs(predicted)
        near = np.isfinite(predicted) & (np.abs(self.got - predicted) <= room)
        return np.asarray(near | (self.got == predicted) | (np.isnan(self.got) & np.isnan(predicted)))

    def is_(self, predicted: Any, rtol: float = 0, atol: float = 0) -> bool:
        return np.shape(predicted) == self.got.shape and bool(self.near(predicted, rtol, atol).all())

    @property
    def scale(self) -> float:
        return float(np.abs(self.expected[np.isfinite(self.expected)]).max(initial=0))


def failures(seen: list[Numbers]) -> list[Numbers]:
    return [numbers for numbers in seen if numbers.failed]


def variety(seen: list[Numbers]) -> set[float]:
    """Some of the right numbers that were missed."""
    return {float(x) for n in failures(seen)[:8] for x in n.expected.flat[:4] if math.isfinite(x)}


def wrong_parts(pairs: list[Pair]) -> Iterator[tuple[str, list[Numbers]]]:
    """The result, or each part of it, that is numbers and is wrong somewhere, with what to call it."""
    first = pairs[0].question
    if type(first.expected) is not tuple:
        subjects: dict[int | None, str] = {None: "Your result"}
    else:
        subjects = {index: f"Your result for {name}" for index, name in enumerate(part_names(first))}
    for index, subject in subjects.items():
        if (seen := _numbers(pairs, index)) and seen[0].failed:
            yield subject, seen


def part_names(question: Question) -> list[str]:
    size = len(question.expected)
    return question.parts if len(question.parts) == size else [f"item {index}" for index in range(size)]


def _numbers(pairs: list[Pair], index: int | None) -> list[Numbers] | None:
    seen = []
    for pair in pairs:
        got, expected = pair.got, pair.question.expected
        if index is not None:
            items = as_items(got)
            if items is None or type(expected) is not tuple or not len(items) == len(expected) > index:
                return None
            got, expected = items[index], expected[index]
        if type(expected) is Table:  # its numbers say something only under the right labels
            got = expected.aligned(got)
            if type(got) is not Table or (got.row_labels, got.column_labels) != (
                expected.row_labels,
                expected.column_labels,
            ):
                return None
        values, target = as_array(got), as_array(expected)
        if values is None or target is None or "c" in (values.dtype.kind, target.dtype.kind):
            return None
        values = values if values.dtype.kind == "f" else values.astype(float)
        seen.append(
            Numbers(
                values,
                target.astype(float, copy=False),
                bare_each(pair.question.arguments),
                pair.tolerance,
                False,
            )
        )
        seen[-1].failed = pair.failed if index is None else not seen[-1].is_(seen[-1].expected)
    return sorted(seen, key=lambda n: (not n.failed, n.got.size))  # the quickest refutation first


def sizes(arguments: dict[str, Any]) -> dict[str, int]:
    found: dict[str, int] = {}
    for name, value in arguments.items():
        if type(value) is np.ndarray and value.ndim == 2:
            found |= {
                f"the number of rows of {name}": len(value),
                f"the number of columns of {name}": value.shape[1],
            }
        elif type(value) in (list, tuple) or (type(value) is np.ndarray and value.ndim):
            found[f"the length of {name}"] = len(value)
        elif type(value) is int:
            found[name] = value
    return {name: size for name, size in found.items() if size > 0}
