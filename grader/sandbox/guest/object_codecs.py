"""Takes each kind of object apart into data and a recipe, and builds it again in another process."""

import copy
import enum
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from grader.sandbox.guest.attributes import (
    Layout,
    attributes_of,
    cached_names,
    compare_layout,
    in_own_type,
    is_named_tuple,
    is_private,
)
from grader.sandbox.guest.recipes import Data, Recipe

if TYPE_CHECKING:
    from grader.sandbox.guest.object_builder import ObjectBuilder

_DATA_TYPES = (tuple, list, dict, set, str, int, float)  # an object of a subclass travels as its values
_SENDABLE_DEFAULTS = (None, int, float, list, set, dict, Counter)  # what the wire format's defaultdicts make

own_names: dict[type, dict[str, str]] = {}
"""For each class, the student's names for the reference's attributes, where they differ.

It is shared by the builders of one call, since a stand-in that the call reaches must translate the names back.
"""


class ObjectCodec:
    """Handles one kind of object."""

    def fits(self, value: object, builder: "ObjectBuilder") -> bool:
        """Tell whether the value is of this kind."""
        raise NotImplementedError

    def describe(self, value: object, builder: "ObjectBuilder") -> tuple[Any, Recipe]:
        """Return the value's data and its recipe."""
        raise NotImplementedError

    def build(self, data: Any, recipe: Recipe, builder: "ObjectBuilder") -> object:
        """Return a new object with this data."""
        raise NotImplementedError

    def fill(self, value: Any, data: Any, recipe: Recipe, builder: "ObjectBuilder") -> None:
        """Give an existing object this data."""

    def public_paths(self, value: object, builder: "ObjectBuilder", is_new: bool) -> list[str]:
        """Return the names of what a judge may look at. A dot leads into a part, and "" is the whole."""
        return [""]

    def design(self, value: object) -> object:
        """Return, as data, what a function that builds such an object of a library's is judged on."""
        return None


class InstanceCodec(ObjectCodec):
    """An object of one of the assignment's own classes. Its data are its attributes."""

    def fits(self, value: object, builder: "ObjectBuilder") -> bool:
        return bool(builder.class_name(value)) and not isinstance(value, _DATA_TYPES)

    def describe(self, value: object, builder: "ObjectBuilder") -> tuple[Data, Recipe]:
        return builder.describe_instance(value)

    def build(self, data: Data, recipe: Recipe, builder: "ObjectBuilder") -> object:
        """Build the object by replaying its history, or else by copying its attributes."""
        kind = builder.class_named(recipe["class"])
        # A student's named tuple can be copied only if each of its fields is one of the reference's attributes.
        has_fields = set(getattr(kind, "_fields", ())) <= data.keys()
        is_needed = builder.replay == "if needed" and (recipe.get("needs_replay") or not has_fields)
        if "history" in recipe and (builder.replay == "always" or is_needed):
            value = builder.replayed(recipe)
        elif is_named_tuple(kind):
            items = builder.build_all(data, recipe["parts"])
            if has_fields:
                value = kind._make(items[name] for name in kind._fields)
            else:
                value = kind(*list(items.values())[: len(kind._fields)])
        else:
            value = builder.construct(data, recipe)
            if "initial" in recipe:
                names, layout = compare_layout(value, data, recipe["initial"])
                own_names.setdefault(type(value), names)
                builder.layout = max(builder.layout, layout)
            self.fill(value, data, recipe, builder)
        if "number" in recipe:
            builder.built[recipe["number"]] = value
        return value

    def fill(self, value: object, data: Data, recipe: Recipe, builder: "ObjectBuilder") -> None:
        """Set the object's attributes, under the student's names for them, and empty its cached properties.

        If one cannot be set, the builder's layout becomes OTHER.
        """
        names, held = own_names.get(type(value), {}), attributes_of(value)
        if "number" in recipe:  # before its parts are built, which may link back to it
            builder.built[recipe["number"]] = value
        for name, item in builder.build_all(data, recipe["parts"]).items():
            if is_private(name) and name not in recipe.get("private", ()) and hasattr(value, name):
                continue
            own = names.get(name) or name
            try:
                object.__setattr__(value, own, in_own_type(item, held.get(own)))
            except Exception:  # the student has a property of that name, or no slot for it
                builder.layout = Layout.OTHER
        for name in cached_names(type(value)):
            vars(value).pop(name, None)

    def public_paths(self, value: object, builder: "ObjectBuilder", is_new: bool) -> list[str]:
        paths = []
        for name, item in attributes_of(value).items():
            if not is_private(name) and (builder.codec_for(item) or not callable(item)):
                paths += [f"{name}.{inner}".rstrip(".") for inner in builder.public_paths(item, is_new)]
        return paths


class SameCodec(ObjectCodec):
    """An object that the call's values hold once more. It has no data of its own."""

    def fits(self, value: object, builder: "ObjectBuilder") -> bool:
        return False  # the builder chooses it

    def build(self, data: Data, recipe: Recipe, builder: "ObjectBuilder") -> object:
        return builder.built[recipe["number"]]


class EnumCodec(ObjectCodec):
    """A member of one of the assignment's enumerations. Its data is its name."""

    def fits(self, value: object, builder: "ObjectBuilder") -> bool:
        return isinstance(value, enum.Enum) and bool(builder.class_name(value))

    def describe(self, value: Any, builder: "ObjectBuilder") -> tuple[Data, Recipe]:
        return {"name": value.name}, {"class": builder.class_name(value)}

    def build(self, data: Data, recipe: Recipe, builder: "ObjectBuilder") -> object:
        return builder.class_named(recipe["class"])[data["name"]]

    def public_paths(self, value: object, builder: "ObjectBuilder", is_new: bool) -> list[str]:
        return ["name"]


class ContainerCodec(ObjectCodec):
    """A list, a tuple or a dict that holds objects; a named tuple; or a defaultdict whose default a function makes."""

    def fits(self, value: Any, builder: "ObjectBuilder") -> bool:
        if type(value) is defaultdict and value.default_factory not in _SENDABLE_DEFAULTS:
            return True
        if is_named_tuple(type(value)):
            return bool(builder.class_name(value))
        if type(value) not in (list, tuple, dict, defaultdict):
            return False
        items = value.values() if isinstance(value, dict) else value
        return any(map(builder.codec_for, items))

    def describe(self, value: object, builder: "ObjectBuilder") -> tuple[Any, Recipe]:
        data, parts = builder.describe_all(items_of(value))
        recipe: Recipe = {"holder": type(value).__name__, "parts": parts}
        if name := builder.class_name(value):
            recipe["holder"], recipe["class"] = "tuple", name
        if factory := getattr(value, "default_factory", None):  # what it makes is sent, and not its code
            recipe["default"] = builder.describe_all({"": factory()})
        if isinstance(value, dict):
            return data, recipe
        return list(data.values()), recipe

    def build(self, data: Any, recipe: Recipe, builder: "ObjectBuilder") -> object:
        items = builder.build_all(items_of(data), recipe["parts"])
        if recipe["holder"] == "set":
            return set(items.values())
        if recipe["holder"] == "tuple":
            return _as_tuple(list(items.values()), recipe.get("class", ""), builder)
        if "default" in recipe:
            default = builder.build_all(*recipe["default"])[""]
            return defaultdict(lambda: copy.deepcopy(default), items)
        if recipe["holder"] == "list":
            return list(items.values())
        return items

    def fill(self, value: object, data: Any, recipe: Recipe, builder: "ObjectBuilder") -> None:
        items = builder.build_all(items_of(data), recipe["parts"])
        if isinstance(value, dict):
            value.clear()
            value.update(items)
        elif isinstance(value, list):
            value[:] = items.values()
        elif isinstance(value, set):
            value.clear()
            value.update(items.values())


def _as_tuple(items: list[object], class_name: str, builder: "ObjectBuilder") -> object:
    """Return a tuple or, for one of the reference's named tuples, an object of this process's version of its class."""
    if class_name not in builder.classes:
        return tuple(items)
    kind = builder.classes[class_name]
    if is_named_tuple(kind) and len(kind._fields) == len(items):
        return kind._make(items)
    builder.tuple_sizes[class_name] = len(items)
    return kind(*items)


def items_of(container: Any) -> Data:
    """Return the items of a dict by their keys, or those of a sequence by their positions."""
    if isinstance(container, dict):
        return container
    return dict(enumerate(container))
