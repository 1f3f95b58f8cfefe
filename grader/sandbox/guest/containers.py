"""Finds the dicts, lists and other values that an object holds."""

from collections import deque
from collections.abc import Callable
from typing import Any

from grader.sandbox.guest.attributes import attributes_of

_MAX_VALUES = 2000


def held_by(value: object, is_instance: Callable[[object], bool] = lambda value: False) -> list[Any]:
    """Return the value and what it holds, outermost first. Objects for which `is_instance` is true are opened too."""
    found, seen = [value], set()
    for item in found:
        if id(item) in seen or len(found) > _MAX_VALUES:
            continue
        seen.add(id(item))
        if isinstance(item, dict):
            found.extend(item.values())
        elif isinstance(item, list | tuple | deque):
            found.extend(item)
        elif is_instance(item):
            found.extend(attributes_of(item).values())
    return found


def dicts_in(value: object) -> list[dict[Any, Any]]:
    """Return the dicts with more than one key that the value is or holds."""
    return [item for item in held_by(value) if isinstance(item, dict) and len(item) > 1]


def key_order(value: object) -> list[object]:
    """Return the keys of the dicts that the value is or holds, in their order."""
    return [key for mapping in dicts_in(value) for key in mapping]
