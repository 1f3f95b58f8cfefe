"""Looks at an object as its user would: through its properties and its other methods."""

import copy
from collections.abc import Callable
from typing import Any, TypedDict

from grader.core import wire
from grader.sandbox.guest.object_builder import ObjectBuilder
from grader.sandbox.guest.recipes import Call

Subject = list[Any]
"""Where an object is: an argument's name, or "" for the result, then an (is an item, key) pair for each step in."""

Snapshot = Callable[[Any], Any]
"""Turns a value into plain data that no later change to the value affects."""


class Probe(TypedDict):
    """One way to look at an object."""

    label: str  # as in "self.peek()"
    subject: Subject
    call: Call
    changes_it: bool  # so it is tried on a copy
    times: int  # how often a call that changes the object is repeated
    then: list[Call] | None  # for a method that returns nothing, the calls that show what it did


def look(value: Any, probe: Probe, builder: ObjectBuilder, snapshot: Snapshot) -> Any:
    """Return what the probe shows of the object, and leave the object as it was."""
    try:
        spare = copy.deepcopy(value)
    except Exception:  # it holds a file, a generator or the like
        return (
            wire.Opaque("an object that cannot be copied")
            if probe["changes_it"]
            else _try(value, probe["call"], builder, snapshot)
        )
    if probe["then"] is not None:
        return _effects(spare, probe, builder, snapshot)
    results = [_try(spare, probe["call"], builder, snapshot) for _ in range(probe["times"])]
    if probe["changes_it"]:
        return results if len(results) > 1 else results[0]
    if wire.encode(results[0]) != wire.encode(_try(spare, probe["call"], builder, snapshot)):
        return results[0]  # the student's version changes the object, though it should not
    # Using the object itself fills any cache, so a method that forgets to clear one is found out.
    return _try(value, probe["call"], builder, snapshot)


def _try(value: Any, call: Call, builder: ObjectBuilder, snapshot: Snapshot) -> Any:
    try:
        return snapshot(builder.apply(value, call))
    except Exception as error:
        return wire.Opaque(f"an error ({type(error).__name__})")


def _effects(value: Any, probe: Probe, builder: ObjectBuilder, snapshot: Snapshot) -> list[Any]:
    """Repeat a method until it refuses. Return how often it worked, and what can then be seen."""
    worked = 0
    try:
        while worked < probe["times"]:
            builder.apply(value, probe["call"])
            worked += 1
    except Exception:
        pass
    return [worked, *(_try(value, call, builder, snapshot) for call in probe["then"] or [])]
