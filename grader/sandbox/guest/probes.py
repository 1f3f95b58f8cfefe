"""Looks at an object as its user would: through its properties and its other methods."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict

from grader.core import wire
from grader.sandbox.guest.object_builder import ObjectBuilder
from grader.sandbox.guest.recipes import Call, Subject


class Probe(TypedDict):
    """One way to look at an object."""

    label: str  # as in "self.peek()"
    subject: Subject
    call: Call
    changes_it: bool  # so it is tried on a copy
    times: int  # how often a call that changes the object is repeated
    then: list[Call] | None  # for a method that returns nothing, the calls that show what it did


def error_value(exception: str) -> wire.Opaque:
    """Return what a probe shows when it raises an exception of this name."""
    return wire.Opaque(f"an error ({exception})")


@dataclass
class Prober:
    """Applies probes. `snapshot` turns a value into plain data that no later change to the value affects."""

    builder: ObjectBuilder
    snapshot: Callable[[object], object]

    def look(self, value: object, probe: Probe) -> object:
        """Return what the probe shows of the object, and leave the object as it was."""
        try:
            spare = copy.deepcopy(value)
        except Exception:  # it holds a file, a generator or the like
            if probe["changes_it"]:
                return wire.Opaque("an object that cannot be copied")
            return self._try(value, probe["call"])
        if probe["then"] is not None:
            worked = self._repeat(spare, probe)
            return [worked, *(self._try(spare, call) for call in probe["then"])]
        if probe["times"] > 1:
            return [self._try(spare, probe["call"]) for _ in range(probe["times"])]
        result = self._try(spare, probe["call"])
        if probe["changes_it"] or wire.encode(result) != wire.encode(self._try(spare, probe["call"])):
            return result  # the student's version may change the object where the reference's does not
        # Using the object itself fills any cache, so a method that forgets to clear one is found out.
        return self._try(value, probe["call"])

    def _try(self, value: object, call: Call) -> object:
        try:
            return self.snapshot(self.builder.apply(value, call))
        except Exception as error:
            return error_value(type(error).__name__)

    def _repeat(self, value: object, probe: Probe) -> int:
        """Repeat the probe's call until it raises, and return how often it worked."""
        for worked in range(probe["times"]):
            try:
                self.builder.apply(value, probe["call"])
            except Exception:
                return worked
        return probe["times"]
