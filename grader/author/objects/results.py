"""Decides what a call that involves objects is judged on."""

import contextlib
import weakref
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grader.author.objects.constructions import fingerprint
from grader.core import wire
from grader.core.values import Adapter
from grader.sandbox.guest.attributes import attributes_of, class_defaults, members_of
from grader.sandbox.guest.objects import DESIGN, RETURNS_SELF, Inspection, ObjectWatch
from grader.sandbox.guest.recipes import Data, Recipes, State

CLASS_OF_RESULT = ".__class__.__name__"  # the path that is judged of an object without public attributes

_first_values: "weakref.WeakKeyDictionary[type, Data]" = weakref.WeakKeyDictionary()
"""The plain attributes of each class, as they were before any of its cases ran."""


def shown_paths(watch: ObjectWatch, result: object, returns_nothing: bool, may_learn: bool) -> list[str]:
    """Return the paths to judge: "" for the result, and the public attributes of each object that changes.

    `may_learn` says that the call was given data, so that the weights of a model that it returns are not random.
    """
    is_ignored = returns_nothing and result is None and bool(watch.objects)
    is_self = bool(watch.result(result, [RETURNS_SELF]))
    paths = _changed_paths(watch, or_all=is_ignored or is_self)
    if is_self:
        return [*paths, RETURNS_SELF]
    return paths if is_ignored else _paths_of_result(watch, result, may_learn) + paths


def _changed_paths(watch: ObjectWatch, or_all: bool) -> list[str]:
    """Return the public attributes of the objects that changed. With `or_all`, take every object if none did."""
    changed = watch.changed(even_by_adding=True)
    if or_all and not changed:
        changed = list(watch.objects)
    return [path for name in changed for path in watch.public_paths(name, watch.objects[name])]


def _paths_of_result(watch: ObjectWatch, result: object, may_learn: bool) -> list[str]:
    """Return a result's paths to judge: a torch object's design, an object's public attributes, or "" for all.

    An object with nothing public is judged by the name of its class.
    """
    if watch.design(result) and not watch.builder.class_name(result):
        return [DESIGN, *watch.public_paths("", result)] if may_learn else [DESIGN]
    # A dataclass that holds only its fields is data, for which a dict will do.
    if is_dataclass(result) and attributes_of(result).keys() <= {field.name for field in fields(result)}:
        return [""]
    if paths := watch.public_paths("", result):
        return paths
    return [CLASS_OF_RESULT] if watch.builder.is_instance(result) else [""]


def holds_data(argument: Any) -> bool:
    """Tell whether an argument is more than a size or a setting."""
    if type(argument) in (list, tuple, dict):
        return any(map(holds_data, argument.values() if type(argument) is dict else argument))
    return isinstance(argument, np.ndarray | Adapter)


def inspection_of_member(problem: str, answers: State, recipes: Recipes) -> Inspection:
    """Return the `Inspection` that names a problem's method or property. For any other problem it is empty."""
    owner, _, member = problem.partition(".")
    if not member or "self" not in recipes or member == "__init__":
        return Inspection()
    is_property = isinstance(members_of(answers[owner])[member], property | cached_property)
    return Inspection(member=member, is_property=is_property)


def changing_class_attributes(problem: str, answers: State, run: Callable[[], object]) -> Data:
    """Return the attributes that a method's class keeps for all its objects and changes, such as a count of them.

    Each is given with a value from which every case starts. `run` calls the reference once.
    """
    owner, _, member = problem.partition(".")
    if not member:
        return {}
    kind = answers[owner]
    first = _first_values.setdefault(kind, _plain_class_attributes(kind))
    if first:
        run()
    changed = [name for name in first if fingerprint(getattr(kind, name)) != fingerprint(first[name])]
    return {f"{owner}.{name}": first[name] for name in changed}


def _plain_class_attributes(kind: type) -> Data:
    """Return a copy of each plain value in the class's body that can be sent, by name."""
    found = {}
    for name, value in class_defaults(kind).items():
        with contextlib.suppress(wire.WireError):
            found[name] = wire.decode(wire.encode(value))
    return found
