"""Watches what a call does to the objects that it is given, such as `self` or a model."""

import contextlib
import copy
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from grader.core import wire
from grader.core.values.base import Keep
from grader.sandbox.guest import calling
from grader.sandbox.guest.attributes import attributes_of, is_named_tuple, set_class_attributes
from grader.sandbox.guest.containers import held_by, key_order
from grader.sandbox.guest.object_builder import CODECS, ObjectBuilder, Replay, kept_arguments
from grader.sandbox.guest.object_codecs import items_of, own_names
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.recipes import Call, Data, Recipe, Recipes, State, Subject
from grader.sandbox.guest.torch_codecs import without_weights
from grader.sandbox.guest.values import TooLarge, to_data

RETURNS_SELF = "whether it returns the object"
DESIGN = "its design"
BEFORE = "before the call, "  # starts the label of what a probe showed then
KEY_ORDER = "(the keys of "  # starts the label of an attribute of which only the order of the keys is read
KEEPS = "whether the object keeps, without a copy, the caller's "  # starts a label that is about an argument
MISSING = wire.Opaque("not set: the object has no attribute of that name")
_MAX_SNAPSHOT_BYTES = 4 << 20
_MUTABLE_TYPES = (list, dict, set, deque, np.ndarray)

shared_paths: list[str] = []
"""The class attributes that the present call changes, such as "Account.opened". A stand-in carries them across."""


class _OptionalInProbe(TypedDict, total=False):
    earlier: list[Call]  # made first, and what they return is ignored


class Probe(_OptionalInProbe):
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
        """Make the call on the object, and return a snapshot of its result, or an `error_value` if it raises."""
        try:
            return self.snapshot(self.builder.apply(value, call))
        except Exception as error:
            return error_value(type(error).__name__)

    def _repeat(self, value: object, probe: Probe) -> int:
        """Repeat the probe's call until it raises, and return how many calls worked."""
        calls = probe.get("earlier", []) + [probe["call"]] * probe["times"]
        for worked, call in enumerate(calls):
            try:
                self.builder.apply(value, call)
            except Exception:
                return worked
        return len(calls)


class Inspection(TypedDict, total=False):
    """What is to be done with a call's objects, beyond reading the paths that make up its result."""

    member: str  # the method or property that is called
    is_property: bool
    public: dict[str, list[str]]  # by class, the attributes that are read of an object in a result
    class_attributes: State  # to be set before the call, as in {"Account.opened": 3}
    samples: tuple[Data, Recipes]  # objects that are built only to learn the student's names for attributes
    attributes: dict[str, tuple[Subject, str]]  # to be read after the call, by label
    replay: bool  # whether objects are built from their history
    probes: list[Probe]


class ObjectWatch:
    """Builds the objects of one call, and reads them before and after it."""

    def __init__(
        self,
        answers: State,
        arguments: Data,
        recipes: Recipes,
        inspection: Inspection | None = None,
        convert: Callable[[object], object] = lambda value: value,
    ) -> None:
        """Build the objects of one call from their data, which `arguments` holds among the other arguments.

        `inspection` is None where they come from a student's process, whose recipes are not trusted with a history.
        """
        self._inspection = inspection or Inspection()
        self.builder = ObjectBuilder(answers, convert, replay=_replay_for(inspection))
        self.prober = Prober(self.builder, self.snapshot)
        self.public = self._inspection.get("public", {})
        self.returned: object = None
        self._new = {name for name, recipe in recipes.items() if recipe.get("is_new")}
        self.arguments = self._build(arguments, recipes)
        self.objects = {name: self.arguments[name] for name in recipes}
        self.layout = self.builder.layout
        given = [name for name in recipes if name not in self._new]
        self._seen_before = self._probe(given, BEFORE)
        self._before = {name: self._given_parts(name, arguments[name], recipes[name]) for name in given}

    def _build(self, arguments: Data, recipes: Recipes) -> Data:
        """Build a call's arguments with their output silenced, and set the class attributes that it starts with."""
        own_names.clear()
        with _silenced():
            if "samples" in self._inspection:
                with contextlib.suppress(Exception):  # the call may do without them
                    for_samples = self.builder.for_other_objects()
                    for_samples.build_all(*self._inspection["samples"])
                    self.builder.layout = for_samples.layout
            built = self.builder.build_all(arguments, recipes)
        shared = self._inspection.get("class_attributes", {})
        set_class_attributes(self.builder.classes, shared)
        shared_paths[:] = shared
        return built

    def call(self, function: calling.Function, arguments: Data) -> object:
        """Call a student's function or method, and return its result."""
        if "self" in self._new and isinstance(arguments["self"], tuple):  # it gets its values as it is made
            values = {name: item for name, item in arguments.items() if name != "self"}
            self.objects["self"] = calling.call_by_name(type(arguments["self"]), values)
            return None
        member = self._inspection.get("member", "")
        if member:
            calling.check_kind_of_member(arguments["self"], member, self._inspection["is_property"])
        self.returned = calling.call_as_declared(function, arguments)
        calling.check_special_result(member, self.returned)
        return self.returned

    def public_paths(self, name: str, value: object) -> list[str]:
        """Return paths such as "self.means". Those into what is returned start with the dot."""
        paths = self.builder.public_paths(value, name in self._new)
        return [f"{name}.{path}".removesuffix(".") for path in paths]

    def design(self, value: object) -> object:
        """Return what a function that builds a torch module or optimizer is judged on; None for other values."""
        codec = self.builder.codec_for(value)
        return codec and codec.design(value)

    def holds_objects(self, value: object) -> bool:
        """Tell whether the value is, or holds, an object of one of the assignment's classes."""
        codec = self.builder.codec_for(value)
        return codec in (CODECS["holder"], CODECS["object"]) and not isinstance(value, defaultdict)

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

    def result(self, returned: object, shown: list[str]) -> object:
        """Return what is judged of the call. `shown` has paths, and "" for what was returned."""
        parts = [self._read(path, returned) for path in shown]
        return parts[0] if len(parts) == 1 else tuple(parts)

    def report(self, has_result: bool) -> State:
        """Return what a reply says of the objects, beyond the call's result."""
        state = self._seen_before
        if has_result:
            with contextlib.suppress(SystemExit), _silenced(), np.errstate(all="ignore"):
                state = self.state()
        return {"layout": int(self.layout), "state": state}

    def state(self) -> State:
        """Return, by label, the attributes that are asked for and what the probes show before and after the call."""
        return self._seen_before | self._wanted_attributes() | self._probe([*self.objects, ""], "")

    def _wanted_attributes(self) -> State:
        """Return a snapshot of each attribute that the judge asked for, by its label."""
        wanted = self._inspection.get("attributes", {})
        found = {}
        for label, (subject, name) in wanted.items():
            with contextlib.suppress(Exception):  # a student's property may raise anything
                value = self.labelled(label, subject, name)
                if value is not MISSING:
                    found[label] = self.snapshot(value)
        if found.keys() != wanted.keys():
            # The judge looks for a missing value among the attributes that the constructor did set.
            for name in self._new:
                for own, value in attributes_of(self.objects[name]).items():
                    found.setdefault(f"{name}.{own}", self.snapshot(value))
        return found

    def labelled(self, label: str, subject: Subject, name: str) -> object:
        """Return what a label stands for: an attribute, the order of its keys, or whether an argument is kept."""
        if label.startswith(KEEPS):
            return self._keeps(self.find(subject), self.arguments[name])
        value = self._attribute(self.find(subject), name, is_new=subject[0] in self._new)
        if label.startswith(KEY_ORDER) and value is not MISSING:
            return key_order(value)
        return value

    def _keeps(self, value: object, argument: object) -> bool:
        """Tell whether an object holds the argument itself, and no copy of it."""
        held = [item for item in held_by(value, self.builder.is_instance) if isinstance(item, type(argument))]
        if not any(item is argument for item in held):
            return False
        contents = wire.encode(self.snapshot(argument))
        return not any(item is not argument and wire.encode(self.snapshot(item)) == contents for item in held)

    def find(self, subject: Subject) -> object:
        """Return the object at a place among the arguments, the classes or the result; MISSING if there is none."""
        root, *steps = subject
        value: Any = self.objects.get(root, self.builder.classes.get(root, self.returned))
        try:
            for is_item, key in steps:
                value = value[key] if is_item else self._attribute(value, key)
        except Exception:
            return MISSING
        return value

    def snapshot(self, value: object) -> object:
        """Return the value as plain data that no later change to it affects."""
        try:
            data = to_data(self._as_data(value), _MAX_SNAPSHOT_BYTES, keep=Keep.LABELS)
            return wire.decode(wire.encode(data))
        except (TooLarge, wire.WireError, RecursionError):
            return wire.Opaque("a value that is too large to compare")

    def _probe(self, roots: list[str], prefix: str) -> State:
        """Apply the probes of the objects under these names, and return what each shows, by `prefix` and its label."""
        seen = {}
        for probe in self._inspection.get("probes", []):
            if probe["subject"][0] in roots:
                with _silenced():
                    seen[prefix + probe["label"]] = self.prober.look(self.find(probe["subject"]), probe)
        return seen

    def _given_parts(self, name: str, data: object, recipe: Recipe) -> dict[str, bytes | None]:
        """Return the public parts of an object that the reference's has too, encoded, by path."""
        if "holder" in recipe:
            return {name: self._encoded(name)}
        paths = self.public_paths(name, self.objects[name])
        if recipe.get("needs_replay") or recipe.get("makeup") == "same":
            # Its data do not list its attributes.
            given = self.public.get(self.builder.class_name(self.objects[name]))
        else:
            given = list(items_of(data))
        return {path: self._encoded(path) for path in paths if given is None or _leads_into(path, given)}

    def _encoded(self, path: str) -> bytes | None:
        """Return the value at a path as bytes that can be compared later, or None if it cannot be read or encoded."""
        try:
            return wire.encode(self._read(path))
        except Exception:  # it is not data, or a student's property raises
            return None

    def _read(self, path: str, returned: object = None) -> object:
        """Return, as data, what a path such as "self.size" leads to. A path with no argument starts at `returned`."""
        if path == RETURNS_SELF:
            return any(returned is value for value in self.objects.values())
        if path == DESIGN:
            return self.design(returned) or returned
        name, *inner = path.split(".")
        value, is_new = self.objects.get(name, returned), name in self._new
        with contextlib.ExitStack() as above:
            for attribute in inner:
                above.enter_context(self.builder.visit(value))
                value = self._attribute(value, attribute, is_new)
            if is_new:
                value = without_weights(value)
            return self._as_data(value)

    def _attribute(self, owner: object, name: str, is_new: bool = False) -> object:
        """Return an attribute by the reference's name for it, or MISSING. A property of that name comes first.

        Where a new object only shares its class's list, dict or the like, return a description of that fault.
        """
        kind = type(owner)
        if not isinstance(getattr(kind, name, None), property):
            name = own_names.get(kind, {}).get(name, name)
        value = getattr(owner, name, MISSING)
        if is_new and isinstance(value, _MUTABLE_TYPES) and getattr(kind, name, None) is value:
            return wire.Opaque(f"a {type(value).__name__} that all objects of the class share")
        return value

    def _as_data(self, value: object) -> object:
        """Return the value with each object in it as the dict of its public attributes."""
        if isinstance(value, defaultdict):  # merely reading one adds empty entries to it
            items = {key: self._as_data(item) for key, item in value.items()}
            return {key: item for key, item in items.items() if not _is_empty(item)}
        class_name = self.builder.class_name(value) or type(value).__name__
        if is_named_tuple(type(value)) and class_name in self.public:  # the reference's is a plain object
            return self._public_attributes(value, self.public[class_name])
        if not self.builder.codec_for(value):
            return value
        if isinstance(value, list):
            return list(map(self._as_data, value))
        if isinstance(value, dict):
            return {key: self._as_data(item) for key, item in value.items()}
        if isinstance(value, tuple) or class_name in self.builder.tuple_sizes:
            return self._as_tuple(value, class_name)
        names = self.public.get(class_name)
        if names is None:  # the plan does not list the attributes of the reference's object
            names = [path[1:] for path in self.public_paths("", value) if path]
        return self._public_attributes(value, names)

    def _as_tuple(self, value: object, class_name: str) -> tuple[object, ...]:
        """Return the items of a tuple, or the values of an object that stands for a named tuple of the reference's."""
        if not isinstance(value, tuple):
            value = tuple((kept_arguments(value) or attributes_of(value)).values())
        return tuple(map(self._as_data, value[: self.builder.tuple_sizes.get(class_name)]))

    def _public_attributes(self, value: object, names: list[str]) -> State:
        """Return those of these attributes that the object has, as data."""
        with self.builder.visit(value) as is_again:
            if is_again:  # a link back, as to a parent, is known by the plain values of what it leads to
                names = [
                    name for name in names if isinstance(self._attribute(value, name), int | float | str)
                ]
            found = {name: self._read(f".{name}", value) for name in names}
        return {name: item for name, item in found.items() if item is not MISSING}


def _leads_into(path: str, names: list[str]) -> bool:
    """Tell whether a path such as "self.out.bias" is for one of these attributes, or for a part of one."""
    inner = path.partition(".")[2]
    return inner in names or inner.partition(".")[0] in names


def _replay_for(inspection: Inspection | None) -> Replay:
    """Return when to build objects from their histories: never if a student sent them, always on a second call."""
    if inspection is None:
        return "never"
    if inspection.get("replay"):
        return "always"
    return "if needed"


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Hide what other methods print, since only the call itself is the student's answer."""
    with contextlib.redirect_stdout(Printed(sys.maxsize, kept=0)):
        yield


def _is_empty(value: object) -> bool:
    return isinstance(value, int | float | list | set | dict) and not value
