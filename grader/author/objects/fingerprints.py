"""Tells whether two of the reference's objects hold the same, private attributes and cycles included."""

import enum
import sys
from collections import defaultdict, deque
from collections.abc import Iterator

from grader.core import wire
from grader.core.values.base import Keep
from grader.sandbox.guest.attributes import attributes_of, is_private
from grader.sandbox.guest.values import to_data


def fingerprint(value: object) -> list[object]:
    """Return something that is equal for two values just when they hold the same."""
    return [token for _, token in _walk(value)]


def holds_private_state(value: object) -> bool:
    """Tell whether the value is, or holds, an object with a private attribute."""
    instances = (item for item, _ in _walk(value) if _is_instance(item))
    return any(is_private(name) for item in instances for name in attributes_of(item))


def _walk(value: object) -> Iterator[tuple[object, object]]:
    """Yield each value inside this one, with a token for it. A loop serves, where a long linked list would not."""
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
    if isinstance(value, defaultdict):
        return any(map(_is_filled, value.values()))
    return not isinstance(value, int | float | list | set | dict) or bool(value)


def _is_instance(value: object) -> bool:
    return type(value).__module__ == "reference" and not isinstance(
        value, tuple | list | dict | type | enum.Enum
    )


def _encoded(value: object) -> object:
    """Return a value in a form that can be compared with its later state, without using up an iterator."""
    if value is None or isinstance(value, int | float | str | enum.Enum):
        return repr(value)
    if isinstance(value, Iterator):  # reading it would use it up
        return "an iterator"
    return wire.encode(to_data(value, sys.maxsize, keep=Keep.LABELS))
