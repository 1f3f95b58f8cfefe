"""Small edits of a student's code, each of which undoes a common slip.

An edit is only a guess. Its hint is given once the edited code has been run and found right.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from grader.core.values import bare_each
from grader.hints.code import Code
from grader.hints.edits import arithmetic, arrays, loops, variables
from grader.hints.edits.edit import Edit, loosely

__all__ = ["Edit", "propose"]


def propose(code: Code, arguments: dict[str, Any]) -> Iterator[Edit]:
    """Slips that few places in the code could be come first, since only so many edits are tried."""
    counts = "range" in code.names and any(type(value) is int for value in arguments.values())
    # Code may be nested too deeply to print, and before Python 3.12 the places in an f-string are not exact.
    with contextlib.suppress(RecursionError, ValueError, IndexError):
        yield from loops.edits(code)
        yield from arithmetic.calls(code)
        yield from arrays.products(code)
        yield from arrays.axes(code)
        yield from arithmetic.brackets(code)
        yield from loosely(loops.bounds(code))
        yield from loosely(variables.edits(code, bare_each(arguments)), counts)
        yield from loosely(arithmetic.operators(code), counts)
