"""Takes the objects of one call apart, or builds them from this process's own version of their classes.

There are two ways to build an object of one of the assignment's classes:

- Copying gives it the attributes of the reference's object. No fault in another method can then matter, but the
  student must keep the same state as the reference, if perhaps under other names.
- Replaying repeats the calls that made the reference's object. That suits any way of keeping the state, but it
  relies on the student's other methods.
"""

import contextlib
import copy
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

from grader.core import wire
from grader.sandbox.guest.attributes import Layout, attributes_of, is_named_tuple, is_private
from grader.sandbox.guest.calling import call_by_name
from grader.sandbox.guest.object_codecs import (
    ContainerCodec,
    EnumCodec,
    InstanceCodec,
    ObjectCodec,
    SameCodec,
    own_names,
)
from grader.sandbox.guest.recipes import Call, Data, Recipe, Recipes, State
from grader.sandbox.guest.torch_codecs import ModuleCodec, OptimizerCodec

CODECS: dict[str, ObjectCodec] = {
    "module": ModuleCodec(),
    "optimizer": OptimizerCodec(),
    "enum": EnumCodec(),
    "object": InstanceCodec(),
    "holder": ContainerCodec(),
    "same": SameCodec(),
}
"""By the names that recipes give them. The first that fits is taken."""

Replay = Literal["never", "if needed", "always"]
_PLAIN_TYPES = frozenset({type(None), bool, int, float, str})
_Builder = TypeVar("_Builder", bound="ObjectBuilder")


class ObjectBuilder:
    """Takes apart, or builds, the objects of one call."""

    def __init__(
        self,
        answers: dict[str, object],
        convert: Callable[[object], object] = lambda value: value,
        built_with: Callable[[object], Data | None] = lambda value: None,
        replay: Replay = "never",
    ) -> None:
        """Start with no objects. `convert` is applied to any other value. `built_with` gives a constructor's arguments.

        A history in a recipe from a student's process must never be replayed: it could call any of the reference.
        """
        # A name such as `q1.Net` is for properties. Recipes know the class as `Net`.
        self.classes: State = {
            name: kind for name, kind in answers.items() if isinstance(kind, type) and "." not in name
        }
        self._class_names = {id(kind): name for name, kind in self.classes.items()}
        self.convert, self._built_with, self.replay = convert, built_with, replay
        self.parameters: list[object] = []  # of the modules so far; an optimizer refers to them by position
        self.layout = Layout.SAME  # the furthest from the reference's of the objects built so far
        self.numbers: dict[int, int] = {}  # of the instances described so far, by id
        self.built: dict[int, object] = {}  # the instances built so far, by number
        # The length of each of the reference's named tuples that the student has written in another way.
        self.tuple_sizes: dict[str, int] = {}
        self._visited: set[int] = set()

    def for_other_objects(self: _Builder) -> _Builder:
        """Return a builder for values that share no object with those so far, such as another call's arguments."""
        other = copy.copy(self)
        other.numbers, other.built = {}, {}
        return other

    def class_name(self, value: object) -> str:
        """Return the name of the value's class, or of its nearest base, among the assignment's. "" if none is."""
        names = (self._class_names.get(id(kind)) for kind in type(value).__mro__)
        return next(filter(None, names), "")

    def class_named(self, name: str) -> Any:
        """Return this process's class of that name. Raise NameError, as Python would, if there is none."""
        if name not in self.classes:
            raise NameError(f"name {name!r} is not defined")
        return self.classes[name]

    def codec_for(self, value: object) -> ObjectCodec | None:
        """Return the codec of an object, or None for a value that travels as plain data."""
        name = self._codec_name(value)
        return CODECS[name] if name else None

    def _codec_name(self, value: object) -> str:
        """Return the name of the first codec that fits the value, or "" if it travels as plain data."""
        may_be_object = self.classes or "torch" in sys.modules or type(value) is defaultdict
        if type(value) in _PLAIN_TYPES or not may_be_object:
            return ""
        return next((name for name, codec in CODECS.items() if codec.fits(value, self)), "")

    def is_instance(self, value: object) -> bool:
        """Tell whether the value is a plain object of one of the assignment's classes."""
        return self._codec_name(value) == "object"

    @contextlib.contextmanager
    def visit(self, value: object) -> Iterator[bool]:
        """Mark the value as being walked through, and yield whether it was already, as in a cycle."""
        is_again = id(value) in self._visited
        self._visited.add(id(value))
        try:
            yield is_again
        finally:
            if not is_again:
                self._visited.remove(id(value))

    def public_paths(self, value: object, is_new: bool) -> list[str]:
        """Return the paths of what a judge may look at in the value. "" is the whole of it."""
        if not (codec := self.codec_for(value)):
            return [""]
        with self.visit(value) as is_again:
            if is_again:
                return [""]
            return codec.public_paths(value, self, is_new)

    def describe_all(self, values: Data) -> tuple[Data, Recipes]:
        """Return the values with each object as its data, and the objects' recipes."""
        codecs = {name: self._codec_name(value) for name, value in values.items()}
        data: Data = {name: None if codecs[name] else self.convert(value) for name, value in values.items()}
        recipes: Recipes = {}
        # An optimizer comes after the modules whose parameters it refers to.
        for name in sorted(filter(codecs.get, values), key=lambda name: codecs[name] == "optimizer"):
            data[name], recipes[name] = self._describe(values[name], codecs[name])
        return data, recipes

    def _describe(self, value: object, codec: str) -> tuple[Data, Recipe]:
        """Return an object's data and recipe. An instance that was described before is given only by its number."""
        if id(value) in self.numbers:
            return {}, {"makeup": "same", "number": self.numbers[id(value)]}
        if codec == "object":
            self.numbers[id(value)] = len(self.numbers)
        with self.visit(value) as is_again:
            if is_again:
                raise wire.WireError("a value that contains itself")
            data, recipe = CODECS[codec].describe(value, self)
        recipe["makeup"] = codec
        if codec == "object":
            recipe["number"] = self.numbers[id(value)]
        if codec in ("object", "module"):
            self._add_constructor_arguments(value, data, recipe)
        return data, recipe

    def describe_instance(self, value: object) -> tuple[Data, Recipe]:
        """Return an object's attributes, under the reference's names for them, and its recipe."""
        found = attributes_of(value)
        for name, own in own_names.get(type(value), {}).items():
            if hasattr(value, own):
                found[name] = found.pop(own) if own in found else getattr(value, own)
        data, parts = self.describe_all(found)
        return data, {
            "class": self.class_name(value),
            "parts": parts,
            "private": list(filter(is_private, data)),
        }

    def _add_constructor_arguments(self, value: object, data: Data, recipe: Recipe) -> None:
        """Add to the recipe the arguments that the object was made with, if they are known and can be sent.

        An argument that is kept as an attribute is passed with that attribute's present value.
        """
        if (given := self._built_with(value)) is None:
            return
        same = [name for name in given if name in data and not self.codec_for(getattr(value, name, None))]
        with contextlib.suppress(wire.WireError):
            given = {name: None if name in same else self.convert(item) for name, item in given.items()}
            wire.encode(given)
            recipe["built_with"], recipe["as_attributes"] = given, same

    def build_all(self, data: Data, recipes: Recipes) -> Data:
        """Return the values, with an object in place of the data of each that has a recipe."""
        made = {name: None if name in recipes else self.convert(value) for name, value in data.items()}
        for name, recipe in sorted(recipes.items(), key=lambda item: item[1].get("makeup") == "optimizer"):
            if recipe.get("is_new"):
                made[name], self.layout = self.construct({}, recipe), Layout.OTHER
            else:
                made[name] = CODECS[recipe["makeup"]].build(data[name], recipe, self)
        return made

    def fill(self, value: object, data: Data, recipe: Recipe) -> None:
        """Give an existing object this data."""
        CODECS[recipe["makeup"]].fill(value, data, recipe, self)

    def replayed(self, recipe: Recipe) -> object:
        """Return an object that is made by the calls that made the reference's."""
        value = self.construct({}, {"class": recipe["class"]})
        for call in recipe["history"]:
            if call["member"] == "__init__" and isinstance(value, tuple):  # it gets its values as it is made
                value = call_by_name(type(value), self._arguments_of(call))
            else:
                self.apply(value, call)
        self.layout = Layout.OTHER
        return value

    def construct(self, data: Data, recipe: Recipe) -> Any:
        """Return a new object of the recipe's class, with its constructor run if the recipe has its arguments.

        That sets whatever the student's constructor adds to the reference's. An exception in it is ignored.
        """
        kind = self.class_named(recipe["class"])
        if is_named_tuple(kind):  # it cannot be filled in later, so the call of `__init__` replaces it
            return tuple.__new__(kind)
        value = kind.__new__(kind)
        if "built_with" in recipe:
            kept = {name: data[name] for name in recipe["as_attributes"]}
            arguments = copy.deepcopy(recipe["built_with"] | kept)
            with contextlib.suppress(Exception):  # a faulty constructor costs only its own problem
                call_by_name(value.__init__, {name: self.convert(item) for name, item in arguments.items()})
        return value

    def apply(self, value: object, call: Call) -> object:
        """Use a member of the object as the call says, and return the result."""
        arguments = self._arguments_of(call)
        if call["kind"] == "set":
            setattr(value, call["member"], *arguments.values())
            return None
        member = getattr(value, call["member"])
        if call["kind"] == "get":
            return member
        return call_by_name(member, arguments, call["keywords"])

    def _arguments_of(self, call: Call) -> Data:
        return self.for_other_objects().build_all(*copy.deepcopy((call["arguments"], call["objects"])))


def kept_arguments(value: Any) -> Data | None:
    """Return the arguments of an object's constructor, if it keeps them all under the same names; or else None."""
    if type(value).__init__ is object.__init__:
        return {}
    names = inspect.signature(value.__init__).parameters
    if not all(hasattr(value, name) for name in names):
        return None
    return {name: getattr(value, name) for name in names}
