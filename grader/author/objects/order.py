"""Finds the probes that show the order of a dict in an object, such as which entry a cache drops next."""

import contextlib
import copy
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from grader.author.objects.probing import ProbeFinder, is_comparable
from grader.judge.close import Close
from grader.judge.compare import Tolerance, matches
from grader.judge.preview import call_text
from grader.sandbox.guest.containers import dicts_in, key_order
from grader.sandbox.guest.objects import Probe
from grader.sandbox.guest.recipes import Call

_MAX_KEYS = 50
_MAX_STEPS = 12
_AS_TEXT = ("__repr__", "__str__")  # these print a dict in whatever order it happens to have


def has_order(value: object) -> bool:
    """Tell whether the value is or holds a dict that has an order, and is small enough to probe."""
    return 0 < len(key_order(value)) <= _MAX_KEYS


class OrderFinder:
    """Tries probes on an object, and on a copy in which the dicts of one attribute are reversed."""

    def __init__(self, finder: ProbeFinder, name: str) -> None:
        self._finder, self._name = finder, name
        self._keys = self._keys_of(finder.value)
        self._observers = [probe for probe in finder.observers if probe["call"]["member"] not in _AS_TEXT]
        self._reversed = copy.deepcopy(finder.value)
        for mapping in dicts_in(getattr(self._reversed, name)):
            for key in reversed(list(mapping)):
                mapping[key] = mapping.pop(key)

    def probes(self) -> list[Probe]:
        """Return the probes that show the order. There are none if no user of the object could see it."""
        found = list(filter(self._shows_order, self._observers))
        calls = {
            probe["call"]["member"]: probe["call"] for probe in self._finder.procedures + self._observers
        }
        for call in calls.values():
            found += filter(self._shows_order, self._sequences(call))
        return found

    def keep_order_while_probing(self) -> None:
        """Have every look-up tried on a copy of the object, if one changes the order as a cache's `get` does."""
        look_ups = [probe for probe in self._observers if probe["call"]["arguments"]]
        if any(self._reorders(probe["call"]) for probe in look_ups):
            for probe in look_ups:
                probe["changes_it"] = True

    def _reorders(self, call: Call) -> bool:
        values = self._finder.value, self._reversed
        return any(self._keys_after(value, call) != self._keys_of(value) for value in values)

    def _keys_of(self, value: object) -> list[Any]:
        return key_order(getattr(value, self._name))

    def _keys_after(self, value: object, call: Call) -> list[Any]:
        spare = copy.deepcopy(value)
        with contextlib.suppress(Exception):  # the call is not meant for an object in this state
            self._finder.apply(spare, call)
        return self._keys_of(spare)

    def _shows_order(self, probe: Probe) -> bool:
        """Compare as a judge does, so that neither the order of a returned dict nor rounding counts."""
        shown, other = (self._finder.shows(probe, value) for value in (self._finder.value, self._reversed))
        return is_comparable(shown) and not matches(other, shown, Tolerance(Close().rtol, Close().atol))

    def _sequences(self, call: Call) -> Iterator[Probe]:
        """Yield probes that make the call once, twice and so on, for as long as it could drop more keys."""
        steps, spare = self._steps(call), copy.deepcopy(self._finder.value)
        left = self._keys
        for number, step in enumerate(steps, 1):
            try:
                self._finder.apply(spare, step)
            except Exception:
                return
            keys = self._keys_of(spare)
            before, left = left, [key for key in left if key in keys]
            if left == before:
                continue
            label = f"what is left after {call_text(self._finder.label, step)}"
            if number > 1:
                label += f", the last of {number} such calls"
            yield Probe(
                label=f"({label})",  # a message may add an index to it
                subject=self._finder.subject,
                call=step,
                changes_it=True,
                times=1,
                then=self._look_ups(call, left),
                earlier=steps[: number - 1],
            )

    def _steps(self, call: Call) -> list[Call]:
        """Return repeats of the call. If its first argument is a key that it stores, each has a new key."""
        first = next(iter(call["arguments"].values()), None)
        if type(first) is type(self._keys[0]):
            new = list(
                islice((key for key in _keys_like(self._keys[0]) if key not in self._keys), _MAX_STEPS)
            )
            if new and new[0] in self._keys_after(self._finder.value, _with_key(call, new[0])):
                return [_with_key(call, key) for key in new]
        return [call] * _MAX_STEPS

    def _look_ups(self, step: Call, keys: list[Any]) -> list[Call]:
        """Return the calls that show what the object holds, and that it still has these keys."""
        plain: list[Call] = []
        by_key: dict[str, Call] = {}
        for probe in self._observers:
            call = probe["call"]
            if not call["arguments"] and not probe["changes_it"]:
                plain.append(call)
            elif self._takes_key(call, step):
                by_key[call["member"]] = call
        # One method is enough, and a second might find that the first has taken the key out.
        return plain + [_with_key(call, key) for call in list(by_key.values())[:1] for key in keys]

    def _takes_key(self, call: Call, step: Call) -> bool:
        """Tell whether a call's only argument is a key. A number must be named as one, since it may be a size."""
        if [type(value) for value in call["arguments"].values()] != [type(self._keys[0])]:
            return False
        return not isinstance(self._keys[0], int) or call["arguments"].keys() <= {"key", *step["arguments"]}


def _keys_like(key: object) -> Iterator[object]:
    if type(key) is int:
        yield from count(key)
    elif type(key) is str:
        yield from (key + letter for letter in "abcdefghijklmnopqrstuvwxyz")


def _with_key(call: Call, key: object) -> Call:
    return call | {"arguments": call["arguments"] | {next(iter(call["arguments"])): key}}
