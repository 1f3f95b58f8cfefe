"""Chooses the probes for one of the reference's objects: the calls that show its user what it holds."""

import copy
import inspect
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import FunctionType
from typing import Any

import numpy as np

from grader.author.objects.arguments import as_received
from grader.author.objects.fingerprints import fingerprint
from grader.author.objects.handed_out import HandedOut
from grader.author.problem import Problem
from grader.core import wire
from grader.judge.close import Close, Part
from grader.judge.object_text import call_text
from grader.judge.repeated import Repeated
from grader.sandbox.guest.attributes import attributes_of, is_private
from grader.sandbox.guest.objects import ObjectWatch
from grader.sandbox.guest.probes import Probe, Subject, look
from grader.sandbox.guest.recipes import Call, Data

EXACT_JUDGES = (Close, Repeated)  # under these a problem has one right answer
_SPECIAL_METHOD = re.compile(r"__(len|iter|contains|getitem|setitem|call|bool|str|repr|float|int|next)__")
_MAX_REPEATS = 12
_MAX_ARGUMENT_SETS = 3  # for one method
_MAX_BYTES = 64 * 1024  # of what one probe shows
_LONG_DECIMAL = re.compile(r"\d\.\d{7}")  # its last digits depend on the order of the arithmetic


@dataclass
class Prober:
    """Finds and tries the probes of one object, as the reference's call left it."""

    watch: ObjectWatch
    handed_out: HandedOut
    subject: Subject
    label: str
    known_arguments: list[
        Data
    ]  # of this call and of those that made the object, which other methods may take
    observers: list[Probe] = field(default_factory=list)  # return a value
    procedures: list[Probe] = field(default_factory=list)  # only change the object
    has_cache: bool = False  # an observer stores something that it worked out

    def __post_init__(self) -> None:
        self.value = self.watch.find(self.subject)
        calls = list(self._calls())
        changing = [call for call in calls if not self._add_observer(call)]
        then = [probe["call"] for probe in self.observers if not probe["changes_it"]]
        for call in changing:
            is_cheap = all(isinstance(item, int | float | str) for item in call["arguments"].values())
            self.procedures.append(self._probe(call, True, _MAX_REPEATS if is_cheap else 1, then))

    def shows(self, probe: Probe, value: Any) -> Any:
        """Return what a probe shows of a copy of the value."""
        return look(copy.deepcopy(value), as_received(probe), self.watch.builder, self.watch.snapshot)

    def sensitive_to(self, probes: list[Probe], name: str, before: Data) -> list[Probe]:
        """Return the probes that would show something else if the call had left this attribute as it was."""
        undone = copy.deepcopy(self.value)
        if name in before:
            object.__setattr__(undone, name, before[name])
        else:
            object.__delattr__(undone, name)
        return [
            probe
            for probe in probes
            if wire.encode(self.shows(probe, undone)) != wire.encode(self.shows(probe, self.value))
        ]

    def _calls(self) -> Iterator[Call]:
        """Yield the uses of the object for which a right answer must agree with the reference."""
        for name, item in attributes_of(self.value).items():
            if not is_private(name) and not callable(item):
                yield _call(name, "get", {})
        for name, member in self.handed_out.members(type(self.value)).items():
            problem = self.handed_out.problem(type(self.value), name)
            if (is_private(name) and not _SPECIAL_METHOD.fullmatch(name)) or (
                problem and not _is_exact(problem)
            ):
                continue
            if isinstance(member, property | cached_property):
                yield _call(name, "get", {})
            elif isinstance(member, FunctionType):
                argument_sets = self._argument_sets(name, member, problem)[:_MAX_ARGUMENT_SETS]
                yield from (_call(name, "call", arguments) for arguments in argument_sets)

    def _argument_sets(self, name: str, method: FunctionType, problem: Problem | None) -> list[Data]:
        """Return arguments that the method is meant to take: those known by its names, and its examples'."""
        parameters = list(inspect.signature(method).parameters.values())[1:]
        needed = [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
        examples = _examples(problem) if problem else []
        sources = list(self.known_arguments)
        if len(needed) == 1 and (name == "__contains__" or _all_text([e.get(needed[0]) for e in examples])):
            # A key or a word is looked up under whatever name it was stored.
            firsts = [next(iter(known.values())) for known in self.known_arguments if known]
            sources += [{needed[0]: item} for item in firsts if name == "__contains__" or type(item) is str]
        found: dict[bytes, Data] = {}
        for source in sources + examples:
            if source.keys() >= set(needed) and _is_plain(arguments := {n: source[n] for n in needed}):
                found.setdefault(wire.encode(arguments), arguments)
        return [] if "rng" in (p.name for p in parameters) else list(found.values())

    def _add_observer(self, call: Call) -> bool:
        """Keep the call as an observer if it shows something. Return False if it is a procedure instead."""
        if self.handed_out.full_name(type(self.value), call["member"]) in self.handed_out.checks.procedures:
            return False
        spare, states = copy.deepcopy(self.value), [fingerprint(self.value)]
        results: list[Any] = []
        for _ in range(2 if call["arguments"] else _MAX_REPEATS):
            try:
                result = self.watch.builder.apply(spare, as_received(call))
            except Exception:
                break
            if result is spare and call["member"] != "__iter__":
                return False
            results.append(self.watch.snapshot(result))
            states.append(fingerprint(spare))
            if states[-1] == states[-2]:
                break
        self._keep_observer(call, results, states)
        return True

    def _keep_observer(self, call: Call, results: list[Any], states: list[Any]) -> None:
        """`states` has the object's fingerprint before the first of the repeated calls, and after each."""
        usable = next((at for at, result in enumerate(results) if not _is_usable(result, call)), len(results))
        if not usable:
            return
        is_unchanged = states[0] == states[1]
        only_caches = (
            len(results) == 2
            and states[1] == states[2]
            and wire.encode(results[0]) == wire.encode(results[1])
        )
        self.has_cache |= only_caches and not is_unchanged
        changes_it = not (is_unchanged or only_caches)
        times = usable if changes_it and not call["arguments"] else 1
        self.observers.append(self._probe(call, changes_it, times, None))

    def _probe(self, call: Call, changes_it: bool, times: int, then: list[Call] | None) -> Probe:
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


def has_problem_value(value: Any) -> bool:
    """Tell whether a snapshot holds an error, something that is not data, or digits that no answer must match."""
    if type(value) in (list, tuple, dict):
        return any(map(has_problem_value, value.values() if type(value) is dict else value))
    if type(value) is np.ndarray:
        return bool(np.isnan(value).any())
    if type(value) is str:
        return bool(_LONG_DECIMAL.search(value))
    return type(value) is wire.Opaque or (type(value) is float and math.isnan(value))


def _is_usable(result: Any, call: Call) -> bool:
    # None from a method without arguments, such as peek() when empty, may be an accident of the reference.
    is_accident = result is None and call["kind"] == "call" and not call["arguments"]
    return not (is_accident or has_problem_value(result) or len(wire.encode(result)) > _MAX_BYTES)


def _call(member: str, kind: str, arguments: Data) -> Call:
    return Call(member=member, kind=kind, arguments=arguments, objects={}, keywords=[])


def _is_exact(problem: Problem) -> bool:
    judges = [type(spec.judge) for spec in problem.cases if spec.judge]
    return bool(judges) and all(judge in (*EXACT_JUDGES, Part) for judge in judges)


def _examples(problem: Problem) -> list[Data]:
    """Return the arguments of a problem's public cases. Hidden ones must not reach another case."""
    return [spec.make() for spec in problem.cases if spec.public and spec.judge]


def _all_text(values: list[Any]) -> bool:
    return bool(values) and all(type(value) is str for value in values)


def _is_plain(arguments: Data) -> bool:
    try:
        wire.encode(arguments)
    except wire.WireError:
        return False
    return not any(type(item) in (wire.Seed, wire.Code) for item in arguments.values())
