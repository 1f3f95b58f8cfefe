"""Lists the edits to try on a student's code."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from grader.core.values import bare_each
from grader.hints.code import Code
from grader.hints.edits import arithmetic, arrays, loops, variables
from grader.hints.edits.edit import Edit
from grader.hints.mutations import WRONG_CONDITION


def propose(code: Code, arguments: dict[str, Any]) -> Iterator[Edit]:
    """Yield the edits to try. Only so many are run, so faults with few possible places come first.

    `arguments` are those of one input, and show which parameters are of the same kind.
    """
    works_with_sizes = "range" in code.names and int in map(type, arguments.values())
    # Code may be nested too deeply to print, and before Python 3.12 the places in an f-string are not exact.
    with contextlib.suppress(RecursionError, ValueError, IndexError):
        yield from loops.misplaced_statements(code)
        yield from loops.wrong_statements(code)
        yield from arithmetic.rare_operators_and_calls(code)
        yield from arrays.products(code)
        yield from arrays.axes(code)
        yield from arithmetic.brackets(code)
        yield from loops.bounds(code)
        guesses = [
            variables.misplaced_values(code, bare_each(arguments)),
            arithmetic.common_operators(code),
        ]
        for edits in guesses:
            for edit in _without_blame_in_conditions(code, edits):
                yield replace(edit, fits_by_chance=works_with_sizes)


def _without_blame_in_conditions(code: Code, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Word each edit inside a condition as a fact about that condition.

    Almost any change to a condition can switch a faulty branch off. That shows that the condition is wrong, but
    not that the name or the operator that was changed is.
    """
    for edit in edits:
        yield replace(edit, hint=WRONG_CONDITION) if code.is_in_condition(edit.offset) else edit
