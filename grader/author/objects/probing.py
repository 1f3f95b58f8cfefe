"""Chooses the probes for one of the reference's objects: the calls that show its user what it holds."""

import copy
import inspect
import math
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from types import FunctionType

import numpy as np

from grader.author.objects.arguments import HandedOut, as_received
from grader.author.objects.constructions import fingerprint
from grader.author.problem import Problem
from grader.author.short import sets_of_arguments
from grader.core import wire
from grader.judge.close import Close, Part
from grader.judge.preview import call_text
from grader.judge.repeated import Repeated
from grader.sandbox.guest.attributes import is_private, public_attributes
from grader.sandbox.guest.objects import ObjectWatch, Probe
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.recipes import Call, Data, Subject

EXACT_JUDGES = (Close, Repeated)  # under these a problem has one right answer
_SPECIAL_METHOD = re.compile(r"__(len|iter|contains|getitem|setitem|call|bool|str|repr|float|int|next)__")
_MAX_REPEATS = 12
_MAX_ARGUMENT_SETS = 4  # for one method
_MAX_BYTES = 64 * 1024  # of what one probe shows
_LONG_DECIMAL = re.compile(r"\d\.\d{7}")  # its last digits depend on the order of the arithmetic


class ProbeFinder:
    """Finds and tries the probes of one object, as the reference's call left it."""

    def __init__(
        self, watch: ObjectWatch, handed_out: HandedOut, label: str, subject: Subject, known: list[Data]
    ) -> None:
        """Start with no probes found.

        `known` has the arguments of this call and of those that made the object, which other methods may take.
        """
        self._watch, self._handed_out, self._known = watch, handed_out, known
        self.label, self.subject, self.value = label, subject, watch.find(subject)
        self.observers: list[Probe] = []  # these return a value
        self.procedures: list[Probe] = []  # these only change the object
        self.has_cache = False  # an observer stores something that it worked out
        procedures = [call for call in self._calls() if not self._add_observer(call)]
        then = [probe["call"] for probe in self.observers if not probe["changes_it"]]
        for call in procedures:
            is_cheap = all(isinstance(item, int | float | str) for item in call["arguments"].values())
            self.procedures.append(self._probe(call, True, _MAX_REPEATS if is_cheap else 1, then))

    def shows(self, probe: Probe, value: object) -> object:
        """Return what a probe shows of a copy of the value."""
        return self._watch.prober.look(copy.deepcopy(value), as_received(probe))

    def apply(self, value: object, call: Call) -> object:
        """Make a call on the value itself, and return the result."""
        return self._watch.builder.apply(value, as_received(call))

    def tells_apart(self, probe: Probe, other: object) -> bool:
        """Tell whether a probe shows something else of another object than of this one."""
        return wire.encode(self.shows(probe, other)) != wire.encode(self.shows(probe, self.value))

    def not_random(self, probes: list[Probe], other: object) -> list[Probe]:
        """Return the probes that show the same of `other`, which was made with other random numbers."""
        return [probe for probe in probes if not self.tells_apart(probe, other)]

    def undone(self, name: str, before: Data) -> object:
        """Return a copy of the object with one attribute as it was before the call."""
        spare = copy.deepcopy(self.value)
        if name in before:
            object.__setattr__(spare, name, before[name])
        else:
            object.__delattr__(spare, name)
        return spare

    def _calls(self) -> Iterator[Call]:
        """Yield the uses of the object for which a right answer must agree with the reference."""
        for name in public_attributes(self.value):
            yield _call(name, "get", {})
        for name, member in self._handed_out.members(type(self.value)).items():
            problem = self._handed_out.problem(type(self.value), name)
            if not _has_one_right_answer(name, problem):
                continue
            if isinstance(member, property | cached_property):
                yield _call(name, "get", {})
            elif isinstance(member, FunctionType):
                for arguments in self._argument_sets(name, member, examples_of(problem))[:_MAX_ARGUMENT_SETS]:
                    yield _call(name, "call", arguments)

    def _argument_sets(self, name: str, method: FunctionType, examples: list[Data]) -> list[Data]:
        """Return arguments that the method is meant to take: those known by its names, and its examples'."""
        needed = _required_parameters(method)
        if "rng" in inspect.signature(method).parameters:
            return []
        found: dict[bytes, Data] = {}
        for source in [*self._known, *self._keys(name, needed, examples), *examples]:
            arguments = {parameter: source[parameter] for parameter in needed if parameter in source}
            if len(arguments) == len(needed) and _is_plain(arguments):
                found.setdefault(wire.encode(arguments), arguments)
        return list(found.values())

    def _keys(self, name: str, needed: list[str], examples: list[Data]) -> Iterator[Data]:
        """Yield the keys that the object was given, for a method that looks one up under another name."""
        if len(needed) != 1 or not examples:
            return
        kind = type(examples[0].get(needed[0]))
        if kind is str or name == "__contains__":
            for arguments in self._known:
                first = next(iter(arguments.values()), None)
                if type(first) is kind:
                    yield {needed[0]: first}

    def _add_observer(self, call: Call) -> bool:
        """Keep the call as an observer if it shows something. Return False if it is a procedure instead."""
        if self._handed_out.returns_nothing(type(self.value), call["member"]):
            return False
        spare, states = copy.deepcopy(self.value), [fingerprint(self.value)]
        results: list[object] = []
        for _ in range(2 if call["arguments"] else _MAX_REPEATS):
            try:
                result = self.apply(spare, call)
            except Exception:  # the call is not meant for an object in this state
                break
            if result is spare and call["member"] != "__iter__":
                return False
            results.append(self._watch.snapshot(result))
            states.append(fingerprint(spare))
            if states[-1] == states[-2]:
                break
        self._keep_observer(call, results, states)
        return True

    def _keep_observer(self, call: Call, results: list[object], states: list[list[object]]) -> None:
        """Keep a call as a probe if its results can be used, and note whether it fills a cache.

        `states` has the object's fingerprint before the first of the repeated calls, and after each.
        """
        usable = list(takewhile(lambda result: _is_usable(result, call), results))
        if not usable:
            return
        fills_a_cache = (
            len(results) == 2 and states[1] == states[2] and len(set(map(wire.encode, results))) == 1
        )
        self.has_cache |= fills_a_cache
        changes_it = states[0] != states[1] and not fills_a_cache
        times = len(usable) if changes_it and not call["arguments"] else 1
        self.observers.append(self._probe(call, changes_it, times, None))

    def _probe(self, call: Call, changes_it: bool, times: int, then: list[Call] | None) -> Probe:
        """Return a probe of this object that makes the call, with a label in words that no other probe has."""
        label = call_text(self.label, call)
        if then is not None:
            label = f"what is seen after up to {times} more calls of {label}"
        elif times > 1:
            label = f"the list from {times} calls of {label}"
        while any(probe["label"] == label for probe in self.observers + self.procedures):
            label += " with other arguments"  # a label shortens long arguments
        return Probe(
            label=label, subject=self.subject, call=call, changes_it=changes_it, times=times, then=then
        )


def examples_of(problem: Problem | None) -> list[Data]:
    """Return the arguments of a problem's public cases. Those of a hidden case must not reach another case."""
    if problem is None:
        return []
    rng = np.random.default_rng(0)
    with repeatably():
        examples = [spec for spec in problem.cases if spec.public and spec.judge]
        found = [arguments for spec in examples for arguments in sets_of_arguments(spec.make, rng)]
    return [dict(arguments) for arguments in found if isinstance(arguments, Mapping)]


def leaves_of(value: object) -> Iterator[object]:
    """Yield what lies at the bottom of nested lists, tuples and dicts."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves_of(item)
    else:
        yield value


def is_comparable(snapshot: object) -> bool:
    """Tell whether a snapshot is free of errors, NaN, what is not data, and digits that no answer must match."""
    return not any(map(_is_accidental, leaves_of(snapshot)))


def _is_accidental(value: object) -> bool:
    """Say whether a value is one that no answer must match: NaN, what is not data, or text with long decimals."""
    if isinstance(value, np.ndarray):
        return bool(np.isnan(value).any())
    if isinstance(value, str):
        return bool(_LONG_DECIMAL.search(value))
    return isinstance(value, wire.Opaque) or (isinstance(value, float) and math.isnan(value))


def _is_usable(result: object, call: Call) -> bool:
    """Return whether a probe's result can be compared: it is small, comparable, and not a procedure's None."""
    # None from a method without arguments, such as peek() when empty, may be an accident of the reference.
    is_accident = result is None and call["kind"] == "call" and not call["arguments"]
    return not is_accident and is_comparable(result) and len(wire.encode(result)) <= _MAX_BYTES


def _call(member: str, kind: str, arguments: Data) -> Call:
    return Call(member=member, kind=kind, arguments=arguments, objects={}, keywords=[])


def _has_one_right_answer(member: str, problem: Problem | None) -> bool:
    """Tell whether a member is for users, and is given or is judged by comparing it with the reference's."""
    if is_private(member) and not _SPECIAL_METHOD.fullmatch(member):
        return False
    if problem is None:
        return True
    judges = {type(spec.judge) for spec in problem.cases if spec.judge}
    return bool(judges) and judges <= {*EXACT_JUDGES, Part}


def _required_parameters(method: FunctionType) -> list[str]:
    parameters = list(inspect.signature(method).parameters.values())[1:]
    return [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def _is_plain(arguments: Data) -> bool:
    """Return whether the arguments can be sent as they are, and hold no generator or function."""
    try:
        wire.encode(arguments)
    except wire.WireError:
        return False
    return not any(isinstance(item, wire.Seed | wire.Code) for item in arguments.values())
