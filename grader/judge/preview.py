"""Turns values, and the objects of a case, into short texts for messages.

It is quick, because every failed case needs some.
"""

from collections import deque
from itertools import islice
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import Adapter
from grader.sandbox.guest.attributes import is_private
from grader.sandbox.guest.recipes import Call, Data, Recipe, Recipes

_ENTRIES = 48  # about this many are shown
_CHARACTERS = 700
_BRACKETS: dict[type, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    set: ("{", "}"),
    frozenset: ("frozenset({", "})"),
    deque: ("deque([", "])"),
}
_KINDS: dict[type, str] = {
    bool: "True or False",
    int: "a single number",
    float: "a single number",
    complex: "a single number",
    str: "text",
    type(None): "None",
    dict: "a dict",
    set: "a set",
}


def number(value: object, digits: int = 6) -> str:
    """Write a number with at most that many significant digits."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float | complex):
        return f"{value:.{digits}g}"
    return str(value)


def preview(value: object) -> str:
    """Write the value, or its beginning if it is long."""
    text = _text(value, _ENTRIES)
    if len(text) <= _CHARACTERS:
        return text
    return f"{text[:_CHARACTERS]} ..."


def describe(value: object) -> str:
    """Say what kind of value it is, as in "a dict" or "an array of shape (2, 3)"."""
    if isinstance(value, wire.Opaque):
        return preview(value)
    if isinstance(value, Adapter):
        return value.describe()
    if isinstance(value, np.ndarray):
        if value.ndim:
            return f"an array of shape {value.shape}"
        return "a single number"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    return _KINDS.get(type(value), "an object")


def _text(value: Any, room: int) -> str:
    """Write the value, with about `room` of its entries."""
    kind = type(value)
    if kind is float:
        return f"{value:.6g}"
    if kind is np.ndarray:
        return _array(value, room)
    if isinstance(value, Adapter):
        return value.preview(lambda inner: _text(inner, room))
    if isinstance(value, dict) or kind in _BRACKETS:
        return _container(value, room)
    return _single_value(value)


def _single_value(value: Any) -> str:
    """Write a value that is no container, such as a number, a string or packed code, cut short if it is long."""
    if type(value) is wire.Opaque:
        return value.description[:100].encode(errors="replace").decode()
    if type(value) is wire.Code:
        return value.source.strip()[-_CHARACTERS:].encode(errors="replace").decode()
    if type(value) is wire.Seed:
        return "<a random generator>"
    if type(value) in (str, bytes):
        return repr(value[:_CHARACTERS])
    return number(value)


def _container(value: Any, room: int) -> str:
    """Write a dict, list, tuple or set, with about `room` of the values inside it."""
    if room < 1:
        return "..."
    count = min(len(value), max(room // 4, 2))
    if isinstance(value, dict):
        opening, closing = "{", "}"
        pairs = islice(value.items(), count)
        items = [f"{_text(key, 32)}: {_text(item, room // count)}" for key, item in pairs]
    else:
        opening, closing = _BRACKETS[type(value)]
        items = [_text(item, max(room // count, room // 2)) for item in islice(value, count)]
    if len(value) > count:
        items.append(f"... ({len(value)} in all)")
    if type(value) is tuple and len(value) == 1:
        closing = ",)"
    return opening + ", ".join(items) + closing


def _array(array: np.ndarray, room: int) -> str:
    """Write an array in full, or as its shape and first entries if it has more than `room` entries."""
    if array.size > max(room, 1) or array.ndim > 3 or not array.size:
        return f"shape {array.shape}: [{', '.join(map(number, array.flat[:6].tolist()))}, ...]"
    return _nested_lists(array.tolist())


def _nested_lists(value: object) -> str:
    """Write nested lists of numbers, with six significant digits for each number."""
    if type(value) is list:
        return f"[{', '.join(map(_nested_lists, value))}]"
    return number(value)


_MAX_CALLS = 12


def input_lines(arguments: Data, recipes: Recipes) -> list[str]:
    """Return a line for each argument, and for an object a line for each attribute."""
    lines = []
    for name, value in arguments.items():
        recipe = recipes.get(name)
        if recipe is None or "holder" in recipe:
            lines.append(f"{name} = {preview(value)}")
        elif "history" in recipe and ("needs_replay" in recipe or any(map(is_private, value))):
            lines += _history_lines(name, recipe)  # the reference's private names mean nothing to a student
        else:
            lines += [f"{name}.{attribute} = {preview(item)}" for attribute, item in value.items()]
    return lines


def _history_lines(name: str, recipe: Recipe) -> list[str]:
    """Return lines of Python that build the object: its constructor's call, then the first calls made on it."""
    calls = list(recipe["history"])
    if calls and calls[0]["member"] == "__init__":
        arguments = _arguments_text(calls.pop(0))
    else:
        arguments = ""
    lines = [f"{name} = {recipe['class']}({arguments})", *(call_text(name, c) for c in calls[:_MAX_CALLS])]
    if len(calls) > _MAX_CALLS:
        lines.append(f"... and {len(calls) - _MAX_CALLS} more calls")
    return lines


def call_text(owner: str, call: Call) -> str:
    """Write the use of a member, as in "self.get('a')"."""
    member = f"{owner}.{call['member']}"
    if call["kind"] == "get":
        return member
    if call["kind"] == "set":
        return f"{member} = {_arguments_text(call)}"
    return f"{member}({_arguments_text(call)})"


def _arguments_text(call: Call) -> str:
    """Write a call's arguments as they would stand between its brackets. An object is shown as "<a Class>"."""
    texts = []
    for name, value in call["arguments"].items():
        recipe = call["objects"].get(name, {})
        if "class" in recipe:
            text = f"<a {recipe['class']}>"
        else:
            text = preview(value)[:80]
        texts.append(f"{name}={text}" if name in call["keywords"] else text)
    return ", ".join(texts)
