"""Judges that compare an answer with the reference's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from grader.core.values import Adapter, adapted_in
from grader.judge.base import Judge, Question, Verdict, wrong
from grader.judge.compare import Tolerance, as_array, as_items, compare, matches
from grader.judge.preview import number

_RTOL, _ATOL = 1e-6, 1e-9
# By machine epsilon: bfloat16, float16 and float32. Each leaves room for sums in another order.
_COARSE = {5e-3: (5e-2, 1e-2), 5e-4: (1e-2, 1e-3), 1e-7: (1e-4, 1e-5)}


class Close(Judge):
    """Each number is within `atol + rtol * |expected|`. Whole numbers must be exact."""

    def __init__(self, rtol: float = _RTOL, atol: float = _ATOL) -> None:
        self.rtol, self.atol = rtol, atol

    def attributes(self, questions: Sequence[Question]) -> dict[str, Any]:
        """What is left at its default widens where the reference works in less than double precision."""
        attributes = dict(vars(self))
        rounding = max(_rounding(question) for question in questions)
        for rtol, atol in [room for least, room in _COARSE.items() if rounding >= least][:1]:
            attributes |= {"rtol": rtol} if self.rtol == _RTOL else {}
            attributes |= {"atol": atol} if self.atol == _ATOL else {}
        return attributes

    def for_patterns(self, got: Any, question: Question) -> tuple[Any, ...] | None:
        return self.aligned(got, question), Tolerance(self.rtol, self.atol)

    def align(self, got: Any, expected: Any) -> Any:
        """Of the answers that mean the same as `got`, the one nearest to `expected`."""
        return got

    def aligned(self, got: Any, question: Question) -> Any:
        return self.align(question.in_order(got), question.expected)

    def compare(self, got: Any, question: Question) -> Verdict:
        tolerance = Tolerance(self.rtol, self.atol)
        return compare(self.aligned(got, question), question.expected, tolerance, question.parts)

    def alike(self, trace: Any, known: Any) -> bool | None:
        return matches(self.align(trace, known), known, Tolerance(self.rtol, self.atol, nan_matches=True))


def _rounding(question: Question) -> float:
    """The result's machine epsilon. A plain float shows none, so there the arguments' tensors decide."""
    given = max((value.rounding() for value in adapted_in(question.arguments)), default=0.0)
    result = max(_epsilons(question.expected), default=given)
    return max(result, given) if result > 1e-15 else result  # bfloat16 comes back as float32


def _epsilons(value: Any) -> Iterator[float]:
    if type(value) is np.ndarray and value.dtype.kind in "fc":
        yield float(np.finfo(value.dtype).eps)
    elif type(value) in (list, tuple, dict):
        for item in value.values() if type(value) is dict else value:
            yield from _epsilons(item)


class Part(Close):
    """Judges one named part of a tuple, for partial credit."""

    def __init__(self, name: str, rtol: float = _RTOL, atol: float = _ATOL) -> None:
        super().__init__(rtol, atol)
        self.name = name

    def compare(self, got: Any, question: Question) -> Verdict:
        if self.name not in question.parts:
            raise ValueError(f"the reference returns {', '.join(question.parts)}, and no {self.name}")
        items, index = as_items(question.in_order(got)), question.parts.index(self.name)
        if items is None or len(items) != len(question.parts):
            return super().compare(got, question)
        return compare(items[index], question.expected[index], Tolerance(self.rtol, self.atol), [self.name])


class Identity(Close):
    """Compares each term, and says whether the student's own terms satisfy `equation`."""

    def __init__(self, equation: str, rtol: float = _RTOL, atol: float = _ATOL) -> None:
        super().__init__(rtol, atol)
        self.equation = equation

    def compare(self, got: Any, question: Question) -> Verdict:
        verdict = super().compare(got, question)
        if verdict.failure_kind and (remark := self.remark(got, question)):
            verdict.message += f". {remark}"
        return verdict

    def remark(self, got: Any, question: Question) -> str | None:
        terms = as_array(question.in_order(got))
        if terms is None or terms.shape != (len(question.parts),) or terms.dtype.kind == "c":
            return None
        named = dict(zip(question.parts, terms.astype(float)))
        with np.errstate(all="ignore"):
            left, right = (float(eval(side, {"np": np}, named)) for side in self.equation.split("=="))
        equation = self.equation.replace("==", "=")
        if matches(left, right, Tolerance(self.rtol, self.atol)):
            return f"Your terms satisfy {equation}"
        return f"Your terms do not satisfy {equation}: the sides are {number(left)} and {number(right)}"


class UpToSign(Close):
    """For eigenvectors and the like. With `axis=0` each column may be negated alone; with 1, each row."""

    def __init__(self, axis: int | None = None, rtol: float = _RTOL, atol: float = _ATOL) -> None:
        super().__init__(rtol, atol)
        self.axis = axis

    def align(self, got: Any, expected: Any) -> Any:
        values, target = as_array(got), as_array(expected)
        if (
            values is None
            or target is None
            or values.shape != target.shape
            or values.ndim <= (self.axis or 0)
        ):
            return got
        with np.errstate(all="ignore"):
            return values * np.where(np.sum(values * target, self.axis, keepdims=True).real < 0, -1, 1)


class AnyOrder(Close):
    """The items, or the rows, may come in any order.

    In `return means, variances` the parts keep their places, and those of one length are reordered together.
    """

    def aligned(self, got: Any, question: Question) -> Any:
        got, expected, names = question.in_order(got), question.expected, len(question.parts)
        if names == 1 or isinstance(expected, Adapter):
            return self._by_items(got, expected)
        if names and type(expected) is tuple and any(map(as_items, expected)):
            return self._by_components(got, expected)
        return self.align(got, expected)

    def align(self, got: Any, expected: Any) -> Any:
        has_parts = type(expected) is tuple and any(type(x) is not tuple and as_items(x) for x in expected)
        return self._by_components(got, expected) if has_parts else self._by_items(got, expected)

    def _by_components(self, got: Any, expected: tuple[Any, ...]) -> Any:
        parts = as_items(got)
        if parts is None or len(parts) != len(expected):
            return got
        for i, part in enumerate(expected):
            parts[i] = self._by_items(parts[i], part) if isinstance(part, Adapter) else parts[i]
        given = [_members(part) or [] for part in parts]
        wanted = [[] if isinstance(part, Adapter) else as_items(part) or [] for part in expected]
        for length in set(map(len, wanted)) - {0}:
            together = [i for i in range(len(parts)) if len(given[i]) == len(wanted[i]) == length]
            components, targets = (list(zip(*(side[i] for i in together))) for side in (given, wanted))
            for i, part in zip(together, zip(*self._by_items(components, targets))):
                parts[i] = list(part)
        return tuple(parts)

    def _by_items(self, got: Any, expected: Any) -> Any:
        tolerance = Tolerance(self.rtol, self.atol)
        if isinstance(expected, Adapter):
            return expected.aligned(got, tolerance.near)
        if type(expected) is dict and type(got) is dict:
            return {
                k: self._by_items(v, expected[k]) if isinstance(expected.get(k), Adapter) else v
                for k, v in got.items()
            }
        items, targets = _members(got), as_items(expected)
        if items is None or targets is None or len(items) != len(targets):
            return got
        ordered: dict[int, Any] = {}
        for position, target in enumerate(targets):
            fits = (i for i, item in enumerate(items) if matches(item, target, tolerance))
            if (index := next(fits, None)) is not None:
                ordered[position] = items.pop(index)
        return [
            ordered[position] if position in ordered else items.pop(0) for position in range(len(targets))
        ]


def _members(value: Any) -> list[Any] | None:
    return list(value) if type(value) is set else as_items(value)


class IsSet(Judge):
    """All that a public case can say of a variable without giving its value away."""

    def expect(self, answer: Any) -> Any:
        return "any value"

    def compare(self, got: Any, question: Question) -> Verdict:
        return wrong("present", "It is None") if got is None else Verdict()
