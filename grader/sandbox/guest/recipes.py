"""Defines how an object travels between processes: as its data, which a judge sees, and a recipe for building it.

A recipe names classes and never holds code. Plans store recipes, so their keys must keep their names.
"""

from typing import Any, TypedDict

Data = dict[Any, Any]
"""Values by name, by key or by position."""

Recipes = dict[Any, "Recipe"]

CONTAINERS = (dict, list, set)
"""The types of plain argument in which a function may keep state."""

State = dict[str, Any]
"""What can be seen of some objects, by labels such as "self.size"."""

Subject = list[Any]
"""Where an object is: an argument's name, or "" for the result, then an (is an item, key) pair for each step in."""


class Call(TypedDict):
    """One use of an object's member, with plain data and recipes for arguments."""

    member: str
    kind: str  # "call", or "get" or "set" for an attribute
    arguments: Data  # by the names that the reference gives them, in order
    objects: Recipes  # of the arguments that are objects
    keywords: list[str]  # the arguments that can only be passed by name


Recipe = TypedDict(
    "Recipe",
    {
        "makeup": str,  # the name of its codec
        "class": str,
        "parts": Recipes,  # of the attributes or items that are objects themselves
        # Of an object of one of the assignment's classes:
        "number": int,  # by which a recipe of the codec "same" refers to it, as a link to a parent does
        "is_new": bool,  # it is the `self` of `__init__`, and has no attributes yet
        "built_with": Data,  # the constructor's arguments
        "as_attributes": list[str],  # those arguments for which the attribute of that name is passed
        "private": list[str],  # the private attributes that replace those that the constructor made
        "initial": dict[str, str],  # a summary of each attribute of a new object that a student may rename
        "history": list[Call],  # the calls that made it, from the constructor on
        "needs_replay": bool,  # its attributes cannot be sent, so only its history can build it
        # Of a list, a tuple, a set or a dict:
        "holder": str,
        "default": tuple[Data, Recipes],
        # Of a torch module: for each layer's path, its class, its settings, and its tensors' names.
        "layers": dict[str, list[Any]],
        # Of a torch optimizer:
        "groups": list[Data],
        "state": Data,
    },
    total=False,
)


def new_object_recipe(class_name: str) -> Recipe:
    """Return the recipe of the `self` that `__init__` gets."""
    return {"class": class_name, "is_new": True}


def container_recipes(values: Data, recipes: Recipes) -> Recipes:
    """Return recipes for the plain dicts, lists and sets among `values`, so that they are watched as objects are."""
    names = [name for name, value in values.items() if type(value) in CONTAINERS and name not in recipes]
    return {name: {"makeup": "holder", "holder": type(values[name]).__name__, "parts": {}} for name in names}
