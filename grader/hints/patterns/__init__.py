"""Ways of being wrong that can be recognised in any assignment.

A hint says no more than was seen. It never quotes a number or a text that the student's code chose, since that
could carry a hidden input out.
"""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from grader.core.wire import Opaque
from grader.hints.code import Code
from grader.hints.patterns import containers, entries, formulas, numerics, shapes, tables
from grader.hints.patterns.answers import Hint, Numbers, Pair, wrong_parts

__all__ = ["Code", "Hint", "Pair", "lean", "observe", "recognise"]

Finder = Callable[[list[Numbers], Code], Iterator[Hint]]


def recognise(pairs: list[Pair], code: Code | None = None) -> Hint | None:
    """A pattern that accounts for every answer that the function gave."""
    if not any(pair.failed for pair in pairs):
        return None
    finders = shapes.slips, formulas.slips, numerics.slips
    return next(
        chain(tables.slips(pairs), containers.slips(pairs), containers.unsent(pairs)), None
    ) or _in_a_part(pairs, code or Code(), finders)


def observe(pairs: list[Pair], code: Code) -> Hint | None:
    """A fact about the wrong answers that narrows the search, where their cause is not known."""
    pairs = [pair for pair in pairs if type(pair.got) is not Opaque]  # such as one too large to send
    if not any(pair.failed for pair in pairs):
        return None
    finders = shapes.facts, entries.facts, numerics.facts
    return (
        next(tables.facts(pairs), None)
        or _in_a_part(pairs, code, finders)
        or next(containers.facts(pairs), None)
    )


def lean(pairs: list[Pair]) -> Hint | None:
    """The least that can be said: to which side the answers err."""
    return _in_a_part(pairs, Code(), (entries.lean,)) if pairs else None


def _in_a_part(pairs: list[Pair], code: Code, finders: tuple[Finder, ...]) -> Hint | None:
    with np.errstate(all="ignore"):
        for subject, seen in wrong_parts(pairs):
            for finder in finders:
                for name, text in finder(seen, code):
                    return name, f"{subject} {text}"
    return None
