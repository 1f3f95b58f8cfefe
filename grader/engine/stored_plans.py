"""Brings a plan that an earlier release stored up to today's format.

A plan holds an author's judges and properties as source, which imports modules of this package by their paths.
When such a module moves, it gets a line in `_MOVED`, and the plan's format goes up by one.
"""

import re
from typing import Any

from grader.core import wire
from grader.errors import UsageError

FORMAT = 3  # the earlier ones also lack fields and options that have defaults

_MOVED = {
    "grader.wire": "grader.core.wire",  # in format 1
    "grader.core.errors": "grader.errors",  # in format 2, as is the next
    "grader.engine.notebooks.steps": "grader.notebooks.grading.steps",
}
_OLD_PATH = re.compile(rf"\b({'|'.join(map(re.escape, _MOVED))})\b")


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """Upgrade a stored plan's fields in place, and return them without `format`.

    Raise UsageError if a newer grader made the plan.
    """
    stored = data.pop("format")
    if stored > FORMAT:
        raise UsageError("This plan was made by a newer version of the grader: upgrade it.")
    if stored < FORMAT:
        data["problems"] = _with_new_paths(data["problems"])
    return data


def _with_new_paths(value: Any) -> Any:
    """Return a copy of stored data in which packed code imports each moved module by its new path."""
    if type(value) is wire.Code:
        return wire.Code(_OLD_PATH.sub(lambda old: _MOVED[old[0]], value.source), value.name)
    if type(value) is dict:
        return {key: _with_new_paths(item) for key, item in value.items()}
    if type(value) is list:
        return [_with_new_paths(item) for item in value]
    return value
