"""Turns the objects among a case's arguments into data and recipes that need only what students are handed."""

import contextlib
import copy
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from grader.author.checks import Checks
from grader.author.importing import in_fresh_folder
from grader.author.objects.constructions import Step, built_with, different_attributes, fingerprint, steps_of
from grader.author.problem import Problem
from grader.core import wire
from grader.errors import AuthorError
from grader.sandbox.guest.attributes import attributes_of, defining_class, is_private, members_of, summary
from grader.sandbox.guest.object_builder import ObjectBuilder
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.recipes import Call, Data, Recipe, Recipes, new_object_recipe
from grader.sandbox.guest.runner import revive
from grader.sandbox.packing import pack

_Value = TypeVar("_Value")


@dataclass
class HandedOut:
    """Tells which classes and members of the reference a student has too."""

    checks: Checks

    @cached_property
    def _problems(self) -> dict[str, Problem]:
        problems = sorted(self.checks.problems, key=lambda problem: problem.file == self.checks.file)
        return {problem.local_name: problem for problem in problems}

    @cached_property
    def _graded_classes(self) -> set[str]:
        return {name.partition(".")[0] for name in self._problems}

    def has_class(self, name: str) -> bool:
        return name in self._graded_classes or name in self.checks.given_classes

    def is_graded(self, kind: type) -> bool:
        """Tell whether students write some of the class, or of a base of it."""
        return any(owner.__name__ in self._graded_classes for owner in kind.__mro__)

    def problem(self, kind: type, member: str) -> Problem | None:
        """Return the problem in which students write this member, if there is one."""
        return self._problems.get(self.full_name(kind, member))

    def is_given(self, kind: type, member: str) -> bool:
        name = self.full_name(kind, member)
        return name in self.checks.given_members or name.partition(".")[0] in self.checks.given_classes

    def returns_nothing(self, kind: type, member: str) -> bool:
        return self.full_name(kind, member) in self.checks.procedures

    def has_member(self, kind: type, member: str) -> bool:
        is_in_graded_class = self.full_name(kind, member).partition(".")[0] in self._problems
        return is_in_graded_class or self.is_given(kind, member) or self.problem(kind, member) is not None

    def members(self, kind: type) -> dict[str, object]:
        """Return the members of a class that are given or are problems."""
        found = members_of(kind).items()
        return {
            name: member for name, member in found if self.is_given(kind, name) or self.problem(kind, name)
        }

    @staticmethod
    def full_name(kind: type, member: str) -> str:
        """Return a member's name after that of the class that defines it, as in "Shape.area"."""
        return f"{defining_class(kind, member).__name__}.{member}"


def describe_arguments(problem: str, bound: Data, checks: Checks) -> tuple[Data, Recipes]:
    """Return the arguments as plain data, and the recipes of those that are objects.

    Raise AuthorError if one cannot be sent, or if a method's `self` is not an object of the reference's.
    """
    name = "one of them"
    try:
        builder = _ReferenceBuilder(checks)
        has_objects = any(map(builder.codec_for, bound.values()))
        with without_side_effects() if has_objects else contextlib.nullcontext():  # it takes time to set up
            data, recipes = builder.describe_all(bound)
        for name in data:
            data[name] = wire.decode(wire.encode(data[name]))
        recipes = wire.decode(wire.encode(recipes))
    except wire.WireError as error:
        raise AuthorError(
            f"the argument {name} cannot be sent to a student's code. It holds {error}"
        ) from None
    owner, _, method = problem.partition(".")
    first = next(iter(data), "")
    if method == "__init__":
        data[first], recipes[first] = {}, new_object_recipe(owner)
    elif method and first == "self" and first not in recipes:
        raise AuthorError(
            f"self must be an object that the reference built, as in self=reference.{owner}(...)"
        )
    return data, recipes


def as_argument(value: object) -> object:
    """Return a function as its source, and any other value as it is."""
    return pack(value, secret=False) if callable(value) else value


def classes_in(recipes: Any) -> set[str]:
    """Return the names of the classes that some recipes, or any part of them, need."""
    if type(recipes) in (list, tuple):
        return {name for item in recipes for name in classes_in(item)}
    if type(recipes) is not dict:
        return set()
    names = classes_in(list(recipes.values()))
    if type(recipes.get("class")) is str:
        names.add(recipes["class"])
        names.update(layer[0] for layer in recipes.get("layers", {}).values())
    return names


def as_received(value: _Value) -> _Value:
    """Return a copy of plain data as the sandbox gets it, with tables and tensors as their libraries have them."""
    return wire.decode(bytearray(wire.encode(value)), [])


@contextlib.contextmanager
def without_side_effects() -> Iterator[None]:
    """Let the reference's methods run for the grader's own purposes, without printing, drawing numbers or leaving files."""
    with (
        repeatably(),
        in_fresh_folder(),
        contextlib.redirect_stdout(Printed(math.inf)),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield


def _blank_like(value: object) -> Any:
    """Return an object of the same class, whose constructor has not run."""
    kind: Any = type(value)
    return kind.__new__(kind)


def _sendable(value: object) -> object:
    """Return a generator as a seed drawn from a copy of it, a function as its source, and the rest unchanged."""
    if isinstance(value, np.random.Generator):  # kept by an object, or given to its constructor
        return wire.Seed(int(copy.deepcopy(value).integers(1 << 62)))
    return as_argument(value)


class _ReferenceBuilder(ObjectBuilder):
    """Describes the reference's objects so that a student's version of the class can copy or replay them."""

    def __init__(self, checks: Checks) -> None:
        super().__init__(checks.answers, _sendable, built_with)
        self._answers, self._handed_out = checks.answers, HandedOut(checks)

    def describe_instance(self, value: object) -> tuple[Data, Recipe]:
        """Describe an object. For a graded class, add the calls that made it, so that the student's can replay them."""
        if not self._handed_out.is_graded(type(value)):
            return super().describe_instance(value)
        history = self._history(value)
        attributes = attributes_of(value)
        if history is None:
            data, parts = self.describe_all(attributes)
        else:
            data, parts = self._describe_what_can_be_sent(attributes)
        private = list(filter(is_private, data))
        recipe: Recipe = {"class": self.class_name(value), "parts": parts, "private": private}
        recipe["initial"] = self._initial_summaries(value)
        if history is not None:
            recipe["history"] = history
        if data.keys() != attributes.keys():
            recipe["needs_replay"] = True
        return data, recipe

    def _describe_what_can_be_sent(self, attributes: Data) -> tuple[Data, Recipes]:
        """Return the data and recipes of the attributes that can be sent to a student's process.

        Long chains, what is not data, and private helpers of classes that students do not get are left out.
        """
        data: Data = {}
        parts: Recipes = {}
        for name, item in attributes.items():
            numbers = dict(self.numbers)
            if described := self._describe_attribute(name, item):
                data, parts = data | described[0], parts | described[1]
            else:
                self.numbers = numbers  # nothing may refer to what is left out
        return data, parts

    def _describe_attribute(self, name: str, value: object) -> tuple[Data, Recipes] | None:
        """Return one attribute's data and recipes, or None if it cannot be sent or needs a private class."""
        try:
            data, parts = self.describe_all({name: value})
            wire.encode([[[[[[data, parts]]]]]])  # a plan nests it about this much deeper
        except (wire.WireError, AuthorError, RecursionError):
            return None
        if is_private(name) and not self._has_classes_of(parts):
            return None
        return data, parts

    def _has_classes_of(self, recipes: Recipes) -> bool:
        return all(map(self._handed_out.has_class, classes_in(recipes) & self.classes.keys()))

    def _initial_summaries(self, value: object) -> dict[str, str]:
        """Summarise the attributes of a new object that a student may have named otherwise.

        A public name counts only where `__init__` is a problem, since a wrong name then costs that problem.
        """
        steps = steps_of(value)
        fresh = _blank_like(value)
        with contextlib.suppress(Exception):
            if steps and steps[0].member == "__init__":
                fresh.__init__(*copy.deepcopy(steps[0].arguments), **copy.deepcopy(steps[0].keywords))
        is_written = self._handed_out.problem(type(value), "__init__") is not None
        initial = attributes_of(fresh).items()
        return {name: summary(item) for name, item in initial if is_written or is_private(name)}

    def _history(self, value: object) -> list[Call] | None:
        """Return calls that a student's class can repeat and that make an equal object, or None if there are none."""
        steps = steps_of(value)
        if steps is None:
            return None
        try:
            return self._replayed_history(value, steps)
        except Exception:  # an argument cannot be sent, or a call no longer works
            return None

    def _replayed_history(self, value: object, steps: list[Step]) -> list[Call] | None:
        """Return the calls and assignments that make the object again, or None if a student's class could not."""
        builder = ObjectBuilder(self._answers, revive, replay="always")
        replayed, history = _blank_like(value), []
        state = fingerprint(replayed)
        for step in steps:
            call = self._describe_call(step.member, step.kind, *step.by_name())
            builder.apply(replayed, as_received(call))
            before, state = state, fingerprint(replayed)
            # A call that only looked is left out, so that a fault in that method costs nothing here.
            if step.member == "__init__" or state != before:
                history.append(call)
        if not all(
            c["member"] == "__init__" or self._handed_out.has_member(type(value), c["member"])
            for c in history
        ):
            return None
        assignments = self._assignments(value, replayed)
        return None if assignments is None else history + assignments

    def _assignments(self, value: object, replayed: object) -> list[Call] | None:
        """Return what else gives the replayed object the value's attributes. None if a private one differs."""
        wanted, reached = attributes_of(value), attributes_of(replayed)
        different = different_attributes(wanted, reached)
        if any(map(is_private, different)) or reached.keys() - wanted.keys():
            return None
        return [self._describe_call(name, "set", {"value": wanted[name]}, []) for name in different]

    def _describe_call(self, member: str, kind: str, arguments: Data, keywords: list[str]) -> Call:
        """Return a use of a member as a `Call`. Raise WireError if students do not get an argument's class."""
        data, recipes = self.for_other_objects().describe_all(arguments)
        if not self._has_classes_of(recipes):
            raise wire.WireError("an object of a class that students do not get")
        return Call(member=member, kind=kind, arguments=data, objects=recipes, keywords=keywords)
