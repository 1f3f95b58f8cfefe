"""Watches what a call does to the objects that it is given, such as `self` or a model."""

import contextlib
import inspect
import operator
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import cached_property
from types import FunctionType
from typing import Any, TypedDict

import numpy as np

from grader.core import wire
from grader.core.values.base import Keep
from grader.sandbox.guest.attributes import attributes_of
from grader.sandbox.guest.object_builder import CODECS, ObjectBuilder, call_by_name, own_names
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.probes import Probe, Subject, look
from grader.sandbox.guest.recipes import Data, Recipes
from grader.sandbox.guest.torch_codecs import without_weights
from grader.sandbox.guest.values import TooLarge, to_data

RETURNS_SELF = "whether it returns the object"
DESIGN = "its design"
BEFORE = "before the call, "  # starts the label of what a probe showed then
_MISSING = type("missing attribute", (), {})()  # a report calls what is not data by its class
_MAX_SNAPSHOT_BYTES = 4 << 20


class Inspection(TypedDict, total=False):
    """What is to be done with a call's objects, beyond reading the paths that make up its result."""

    member: str  # the method or property that is called
    is_property: bool
    public: dict[str, list[str]]  # by class, what is read of an object that lies in a container
    class_attributes: dict[str, Any]  # to be set before the call, as in {"Account.opened": 3}
    attributes: dict[str, tuple[Subject, str]]  # to be read after the call, by label
    replay: bool  # whether objects are built from their history
    probes: list[Probe]


class ObjectWatch:
    """Builds the objects of one call, and reads them before and after it."""

    def __init__(
        self,
        answers: dict[str, Any],
        arguments: Data,
        recipes: Recipes,
        inspection: Inspection | None = None,
        convert: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        """`arguments` holds the data of the objects, and the other arguments.

        `inspection` is None where they come from a student's process, whose recipes are not trusted with a history.
        """
        own_names.clear()
        self._inspection = inspection or Inspection()
        if inspection is None:
            self.builder = ObjectBuilder(answers, convert)
        else:
            self.builder = ObjectBuilder(
                answers, convert, replay="always" if "replay" in inspection else "if needed"
            )
        self._new = {name for name, recipe in recipes.items() if recipe.get("is_new")}
        self._data, self.public = arguments, self._inspection.get("public", {})
        self.returned: Any = None
        with _silenced():
            self.arguments = self.builder.build_all(arguments, recipes)
        self.objects = {name: self.arguments[name] for name in recipes}
        self.layout = self.builder.layout
        for path, value in self._inspection.get("class_attributes", {}).items():
            _set_class_attribute(self.builder, path, value)
        old = self.objects.keys() - self._new
        self.seen_before = self._probe([p for p in self._probes if p["subject"][0] in old], BEFORE)
        self._before = {name: self._given_parts(name) for name in self.objects if name in old}

    @property
    def _probes(self) -> list[Probe]:
        return self._inspection.get("probes", [])

    def call(self, function: Any, arguments: Data) -> Any:
        """Call a student's function or method as a user of it would."""
        member = self._inspection.get("member", "")
        if member:
            self._check_kind_of_member(next(iter(arguments.values())), member)
        if _has_own_options(function, list(arguments)):
            self.returned = call_by_name(function, arguments)
        else:
            self.returned = function(*arguments.values())
        return _as_python_uses_it(member, self.returned)

    def _check_kind_of_member(self, value: Any, name: str) -> None:
        member = inspect.getattr_static(type(value), name, None)
        if self._inspection.get("is_property"):
            if isinstance(member, FunctionType):
                raise TypeError(f"{name} must be a property. Put @property on the line above its def.")
        elif isinstance(member, property | cached_property):
            raise TypeError(f"{name} must be a method, which is called as {name}(), and not a property.")

    def public_paths(self, name: str, value: Any) -> list[str]:
        """Return paths such as "self.means". Those into what is returned start with the dot."""
        paths = self.builder.public_paths(value, name in self._new)
        return [f"{name}.{path}" if path else name for path in paths]

    def design(self, value: Any) -> Any:
        """Return what a function that builds a torch module or optimizer is judged on; None for other values."""
        codec = self.builder.codec_for(value)
        return codec.design(value) if codec else None

    def holds_objects(self, value: Any) -> bool:
        return self.builder.codec_for(value) is CODECS["holder"] and not isinstance(value, defaultdict)

    def changed(self, even_by_adding: bool = False) -> list[str]:
        """Return the names of the objects of which a public attribute has changed.

        Unless `even_by_adding`, a student may keep things of their own on an object.
        """
        return [
            name
            for name, before in self._before.items()
            if any(self._encoded(path) != then for path, then in before.items())
            or (even_by_adding and set(self.public_paths(name, self.objects[name])) - before.keys())
        ]

    def result(self, returned: Any, shown: list[str]) -> Any:
        """Return what is judged of the call. `shown` has paths, and "" for what was returned."""
        parts = [self._read(path, returned) for path in shown]
        return parts[0] if len(parts) == 1 else tuple(parts)

    def report(self, has_result: bool) -> dict[str, Any]:
        """Return what a reply says of the objects, beyond the call's result."""
        state = self.seen_before
        if has_result:
            with contextlib.suppress(SystemExit), _silenced(), np.errstate(all="ignore"):
                state = self.state()
        return {"layout": int(self.layout), "state": state}

    def state(self) -> dict[str, Any]:
        """Return, by label, the attributes that are asked for and what the probes show before and after the call."""
        wanted, state = self._inspection.get("attributes", {}), {}
        for label, (subject, name) in wanted.items():
            owner = self.find(subject)
            with contextlib.suppress(Exception):  # a student's property may raise anything
                value = self._attribute(owner, name)
                if subject[0] in self._new and len(subject) == 1:
                    value = _unless_shared(owner, name, value)
                if value is not _MISSING:
                    state[label] = self.snapshot(value)
        # The judge looks for a missing value among the attributes that the constructor did set.
        for name in self._new if state.keys() != wanted.keys() else ():
            own = attributes_of(self.objects[name])
            state = {f"{name}.{key}": self.snapshot(value) for key, value in own.items()} | state
        return self.seen_before | state | self._probe(self._probes, "")

    def find(self, subject: Subject) -> Any:
        """Return the object at a place among the arguments, the classes, or what was returned."""
        root, *steps = subject
        value: Any = self.objects.get(root, self.builder.classes.get(root, self.returned))
        try:
            for is_item, key in steps:
                value = value[key] if is_item else self._attribute(value, key)
        except Exception:
            return _MISSING
        return value

    def snapshot(self, value: Any) -> Any:
        """Return the value as plain data that no later change to it affects."""
        try:
            data = to_data(self._as_data(value), _MAX_SNAPSHOT_BYTES, keep=Keep.LABELS)
            return wire.decode(wire.encode(data))
        except (TooLarge, wire.WireError, RecursionError):
            return wire.Opaque("a value that is too large to compare")

    def _probe(self, probes: list[Probe], prefix: str) -> dict[str, Any]:
        with _silenced():
            return {
                prefix + probe["label"]: look(self.find(probe["subject"]), probe, self.builder, self.snapshot)
                for probe in probes
            }

    def _given_parts(self, name: str) -> dict[str, bytes | None]:
        """Return the public parts of an object that the reference's has too, encoded, by path."""
        data, parts = self._data[name], {}
        for path in self.public_paths(name, self.objects[name]):
            inner = path.partition(".")[2]
            if not inner or (type(data) is dict and (inner in data or inner.partition(".")[0] in data)):
                parts[path] = self._encoded(path)
        return parts

    def _encoded(self, path: str) -> bytes | None:
        try:
            return wire.encode(self._read(path))
        except Exception:  # it is not data, or a student's property raises
            return None

    def _read(self, path: str, returned: Any = None) -> Any:
        if path == RETURNS_SELF:
            return any(returned is value for value in self.objects.values())
        if path == DESIGN:
            return self.design(returned) or returned
        name, *inner = path.split(".")
        owner, value = None, self.objects.get(name, returned)
        for attribute in inner:
            owner, value = value, self._attribute(value, attribute)
        if name not in self._new:
            return self._as_data(value)
        if inner:
            value = _unless_shared(owner, inner[-1], value)
        return self._as_data(without_weights(value))

    def _attribute(self, owner: Any, name: str) -> Any:
        """Read an attribute by the reference's name for it. A property of that name comes first."""
        if not isinstance(getattr(type(owner), name, None), property):
            name = own_names.get(type(owner), {}).get(name, name)
        return getattr(owner, name, _MISSING)

    def _as_data(self, value: Any) -> Any:
        """Return the value with each object in it as the dict of its public attributes."""
        if isinstance(value, defaultdict):  # merely reading one adds empty entries to it
            items = {key: self._as_data(item) for key, item in value.items()}
            return {key: item for key, item in items.items() if not _is_empty(item)}
        if not self.builder.codec_for(value):
            return value
        if isinstance(value, list | tuple):
            converted = list(map(self._as_data, value))
            return converted if isinstance(value, list) else tuple(converted)
        if type(value) is dict:
            return {key: self._as_data(item) for key, item in value.items()}
        return self._public_attributes(value)

    def _public_attributes(self, value: Any) -> Data:
        """Return an object's attributes by name: those that the reference's has, if the plan lists them."""
        names = self.public.get(self.builder.class_name(value))
        if names is None:
            names = [path[1:] for path in self.public_paths("", value)]
        with self.builder.visit(value) as is_again:
            found = {name: self._read(f".{name}", value) for name in names if not is_again}
        return {name: item for name, item in found.items() if item is not _MISSING}


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Hide what other methods print, since only the call itself is the student's answer."""
    with contextlib.redirect_stdout(Printed(sys.maxsize, kept=0)):
        yield


def _set_class_attribute(builder: ObjectBuilder, path: str, value: Any) -> None:
    class_name, _, name = path.partition(".")
    kind = builder.class_named(class_name)
    setattr(next((owner for owner in kind.__mro__ if name in vars(owner)), kind), name, value)


def _has_own_options(function: Any, names: list[str]) -> bool:
    """Tell whether a function has all of these parameters in this order, and can only take them by name."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        return False
    own = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    if names[:1] == ["self"] and own:  # whatever the student calls it
        own[0] = "self"
    return [name for name in own if name in names] == names != own[: min(len(names), code.co_argcount)]


def _as_python_uses_it(method: str, result: Any) -> Any:
    """Check the result of a special method as `len`, `bool` or a loop would. Return an iterator's items."""
    if method == "__len__" and result is not None:
        return operator.index(result)
    if method == "__bool__" and type(result) is not bool:
        raise TypeError(f"__bool__ must return True or False, and not a {type(result).__name__}")
    if method == "__iter__" and not hasattr(result, "__next__"):
        raise TypeError(
            f"__iter__ must return an iterator, and not a {type(result).__name__}. Use iter(...)."
        )
    if method == "__iter__":  # a generator does as well as `self` with a `__next__`
        end = object()
        return iter(lambda: next(result, end), end)
    return result


def _unless_shared(owner: Any, name: str, value: Any) -> Any:
    """Return a new object's attribute, or a remark in its place if it is a mutable value of the class."""
    if (
        isinstance(value, list | dict | set | deque | np.ndarray)
        and getattr(type(owner), name, None) is value
    ):
        return wire.Opaque(f"a {type(value).__name__} that all objects of the class share")
    return value


def _is_empty(value: Any) -> bool:
    return isinstance(value, int | float | list | set | dict) and not value
