"""Recognises, in any assignment, how the wrong results relate to the right ones.

Each module has `explain` functions, which find a relation that accounts for every result, and `describe` functions,
which only state a fact about the wrong results. Each yields the hints that hold, the best one first.
"""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from grader.core.wire import Opaque
from grader.hints.code import Code
from grader.hints.evidence import Evidence, Hint, Pair
from grader.hints.patterns import arrays, containers, formulas, numerics, sequences, tables
from grader.hints.patterns.answers import Numbers, wrong_parts

NumberPattern = Callable[[list[Numbers], Code], Iterator[Hint]]  # its texts start with their verb

_FORMULAS: list[NumberPattern] = [
    arrays.explain_axes,
    arrays.explain_order,
    formulas.explain_function,
    formulas.explain_factor,
    formulas.explain_offset,
]
_EXPLAIN_NUMBERS: list[NumberPattern] = [
    numerics.explain_inexact_integers,
    *_FORMULAS,
    numerics.explain_single_precision,
    numerics.explain_infinities,
    numerics.explain_rounding,
    numerics.explain_small_errors,
]
_DESCRIBE_NUMBERS: list[NumberPattern] = [
    arrays.describe_shapes,
    numerics.describe,
    arrays.describe_entries,
]


def explain_results(evidence: Evidence) -> Hint | None:
    """Find a pattern that accounts for every result."""
    pairs = evidence.pairs
    if evidence.first_failure_raised or not _some_failed(pairs):
        return None
    return _first(
        tables.explain(pairs),
        sequences.explain(pairs),
        containers.explain_constant(pairs),
        containers.explain_order(pairs),
        containers.explain_unsent(pairs),
        _in_each_part(pairs, evidence.code, _EXPLAIN_NUMBERS),
    )


def results_follow_a_formula(evidence: Evidence) -> bool:
    """Return whether one exact rule, such as "N times too large", turns the right results into the student's."""
    pairs = evidence.pairs
    if not _some_failed(pairs):
        return False
    return bool(_first(containers.explain_order(pairs), _in_each_part(pairs, evidence.code, _FORMULAS)))


def describe_results(evidence: Evidence) -> Hint | None:
    """State a fact about the wrong results that narrows the search for their cause."""
    pairs = [pair for pair in evidence.pairs if type(pair.got) is not Opaque]  # such as one too large to send
    if not _some_failed(pairs):
        return None
    in_a_part = _in_each_part(pairs, evidence.code, _DESCRIBE_NUMBERS)
    return _first(tables.describe(pairs), sequences.describe(pairs), in_a_part, containers.describe(pairs))


def _some_failed(pairs: list[Pair]) -> bool:
    return any(pair.failed for pair in pairs)


def _first(*sources: Iterator[Hint]) -> Hint | None:
    """Return the first hint that any of these generators yields, or None. numpy's warnings are silenced."""
    with np.errstate(all="ignore"):
        return next(chain(*sources), None)


def _in_each_part(pairs: list[Pair], code: Code, patterns: list[NumberPattern]) -> Iterator[Hint]:
    """Yield each pattern's hints for each wrong numeric part of the result, with that part as their subject."""
    for subject, results in wrong_parts(pairs):
        for pattern in patterns:
            for hint in pattern(results, code):
                yield hint.about(subject)
