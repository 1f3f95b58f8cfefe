"""Records how each of the reference's objects is made, and tells whether two of them hold the same.

With that record a student's class can be used in the same way as the reference's.
"""

import copy
import enum
import functools
import inspect
import re
import sys
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values.base import Keep
from grader.sandbox.guest.attributes import attributes_of, is_private
from grader.sandbox.guest.object_builder import kept_arguments
from grader.sandbox.guest.recipes import Data
from grader.sandbox.guest.values import to_data

MAX_STEPS = 500  # a longer history is not kept
_MAX_HELD_OBJECTS = 10_000
_RECORDED_SPECIAL_METHOD = re.compile(
    r"__(init|call|setitem|delitem|next|enter|exit|i(add|sub|mul|truediv|or|and))__"
)


@dataclass
class Step:
    """A call of a method, or an assignment to a property, from outside the object."""

    member: str
    kind: str  # as in a `Call`
    function: Callable[..., object]
    arguments: tuple[object, ...]  # without the object
    keywords: dict[str, object]

    def by_name(self) -> tuple[Data, list[str]]:
        """Return all of the arguments by name, with the defaults, and those that can only be passed by name."""
        signature = inspect.signature(self.function)
        bound = signature.bind(None, *self.arguments, **self.keywords)
        bound.apply_defaults()
        arguments: Data = {}
        keywords: list[str] = []
        for name, value in list(bound.arguments.items())[1:]:
            kind = signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_POSITIONAL:
                arguments |= {f"{name}[{position}]": item for position, item in enumerate(value)}
                continue
            named = value if kind is inspect.Parameter.VAR_KEYWORD else {name: value}
            arguments |= named
            if kind >= inspect.Parameter.KEYWORD_ONLY:
                keywords += named
        return arguments, keywords


@dataclass
class _Record:
    steps: list[Step] = field(default_factory=list)
    is_busy: bool = False  # one of its methods is running, so any further call is that method's own doing


_records: dict[int, _Record] = {}  # by the id of the object
# Objects with slots, whose end cannot be watched; holding them keeps their ids taken.
_held: list[object] = []
_reference_modules = {"reference"}  # the names of the modules whose classes are watched


def watch_classes(reference: ModuleType) -> dict[str, type]:
    """Start recording the use of the classes that the reference defines, and return them by name."""
    _reference_modules.add(reference.__name__)
    classes = {
        name: kind
        for name, kind in vars(reference).items()
        if isinstance(kind, type) and kind.__module__ == reference.__name__
    }
    for kind in set(classes.values()):
        if not issubclass(kind, enum.Enum | tuple):
            _watch_class(kind)
    return classes


def _watch_class(kind: type) -> None:
    """Make the class's public methods, setters and changing special methods record their calls.

    Of a torch module, only the constructor is recorded.
    """
    # A torch module is never replayed, since its weights are random.
    is_module = issubclass(kind, getattr(sys.modules.get("torch.nn"), "Module", ()))
    for name, member in list(vars(kind).items()):
        is_usable = _RECORDED_SPECIAL_METHOD.fullmatch(name) or not name.startswith("_")
        if not is_usable or (is_module and name != "__init__"):
            continue
        if isinstance(member, FunctionType):
            setattr(kind, name, _recording(member, name, "call"))
        elif isinstance(member, property) and member.fset:
            setattr(kind, name, member.setter(_recording(member.fset, name, "set")))


def _recording(function: Callable[..., object], member: str, kind: str) -> Callable[..., Any]:
    """Wrap a method so that each outermost call is added to its object's record."""

    @functools.wraps(function)
    def recorded(*arguments: object, **keywords: object) -> object:
        """Call the method, add the call to its object's record if it is an outermost one, and return the result."""
        record = _record_of(arguments[0]) if arguments else None
        if record is None or record.is_busy or len(record.steps) > MAX_STEPS:
            return function(*arguments, **keywords)
        copies = {name: _copied(item) for name, item in keywords.items()}
        step = Step(member, kind, function, tuple(map(_copied, arguments[1:])), copies)
        record.is_busy = True
        try:
            result = function(*arguments, **keywords)
        finally:
            record.is_busy = False
        record.steps.append(step)
        return result

    return recorded


def _record_of(value: object) -> _Record | None:
    """Return the record of an object's calls, starting one if it has none. Return None if too many are held."""
    if id(value) not in _records:
        try:
            weakref.finalize(value, _records.pop, id(value), None).atexit = False
        except TypeError:
            if len(_held) >= _MAX_HELD_OBJECTS:
                return None
            _held.append(value)
        _records[id(value)] = _Record()
    return _records[id(value)]


def _copied(argument: object) -> object:
    """Copy a container, which the object may keep and change later."""
    return copy.copy(argument) if isinstance(argument, list | dict | set | deque | np.ndarray) else argument


def steps_of(value: object) -> list[Step] | None:
    """Return the calls that made the object, from its constructor on, or None if they are not known."""
    steps = list(_records.get(id(value), _Record()).steps)
    if len(steps) > MAX_STEPS:
        return None
    if steps and steps[0].member == "__init__":
        return steps
    if type(value).__init__ is object.__init__:
        return steps
    if (arguments := kept_arguments(value)) is None:  # it is a copy, so its constructor never ran
        return None
    return [Step("__init__", "call", type(value).__init__, (), arguments), *steps]


def built_with(value: object) -> Data | None:
    """Return the arguments of an object's constructor. For a copy, return those that it keeps by name."""
    if type(value).__module__ not in _reference_modules:
        return None
    steps = _records.get(id(value), _Record()).steps
    if steps and steps[0].member == "__init__":
        return steps[0].by_name()[0]
    return kept_arguments(value)


def fingerprint(value: object) -> list[object]:
    """Return something that is equal for two values just when they hold the same."""
    return [token for _, token in _walk(value)]


def different_attributes(attributes: Data, others: Data) -> list[str]:
    """Return the names of the attributes that the others lack, or have with another value."""
    return [
        name
        for name, value in attributes.items()
        if name not in others or fingerprint(value) != fingerprint(others[name])
    ]


def holds_private_state(value: object) -> bool:
    """Tell whether the value is, or holds, an object with a private attribute."""
    instances = (item for item, _ in _walk(value) if _is_instance(item))
    return any(is_private(name) for item in instances for name in attributes_of(item))


def _walk(value: object) -> Iterator[tuple[object, object]]:
    """Yield each value inside this one, with a token for it. It does not recurse, as linked lists may be long."""
    numbers: dict[int, int] = {}
    todo = [value]
    while todo:
        item = todo.pop()
        if _is_instance(item) and id(item) in numbers:
            yield None, numbers[id(item)]
            continue
        if _is_instance(item):
            numbers[id(item)] = len(numbers)
        token, inner = _open(item)
        yield item, token
        todo += inner


def _open(value: object) -> tuple[object, list[object]]:
    """Return a token for the value itself, and the values that it holds."""
    if _is_instance(value):
        attributes = dict(sorted(attributes_of(value).items()))
        return (type(value).__name__, list(attributes)), list(attributes.values())
    if isinstance(value, dict):
        # Merely reading a defaultdict adds empty entries to it.
        keys = [key for key in value if not isinstance(value, defaultdict) or _is_filled(value[key])]
        return ("dict", len(keys)), [*keys, *(value[key] for key in keys)]
    if isinstance(value, list | tuple | deque):
        return ("list", len(value)), list(value)
    return _encoded(value), []


def _is_filled(value: object) -> bool:
    """Say whether a defaultdict's entry holds more than the default, such as 0 or [], that a lookup makes."""
    if isinstance(value, defaultdict):
        return any(map(_is_filled, value.values()))
    return not isinstance(value, int | float | list | set | dict) or bool(value)


def _is_instance(value: object) -> bool:
    return type(value).__module__ in _reference_modules and not isinstance(
        value, tuple | list | dict | type | enum.Enum
    )


def _encoded(value: object) -> object:
    """Return a value in a form that can be compared with its later state, without using up an iterator."""
    if value is None or isinstance(value, int | float | str | enum.Enum):
        return repr(value)
    if isinstance(value, Iterator):  # reading it would use it up
        return "an iterator"
    return wire.encode(to_data(value, sys.maxsize, keep=Keep.LABELS))
