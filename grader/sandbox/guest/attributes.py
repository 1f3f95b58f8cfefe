"""Reads an object's attributes, and finds which of a student's stand for which of the reference's."""

import difflib
import dis
import enum
import inspect
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from functools import cached_property, lru_cache
from types import FunctionType, MemberDescriptorType
from typing import Any

from grader.sandbox.guest.recipes import Data, State


class Layout(enum.IntEnum):
    """How the attributes of a student's object compare with those of the reference's."""

    SAME = 0  # they correspond one to one, perhaps under other names
    GUESSED = 1  # they agree in number and type, but a new object's values differ
    MORE = 2  # the student's also keeps something of its own, such as a count or a cache
    OTHER = 3  # the student's keeps its state in another way


_LAYOUTS = {  # by whether the object keeps more, and whether an attribute has no match
    (False, False): Layout.SAME,
    (False, True): Layout.GUESSED,
    (True, False): Layout.MORE,
    (True, True): Layout.OTHER,
}


def attributes_of(value: object) -> Data:
    """Return what an object stores, in slots or in its dict. What a cached property keeps is left out."""
    found = {}
    for owner in reversed(type(value).__mro__):
        for name, member in vars(owner).items():
            if (
                isinstance(member, MemberDescriptorType)
                and "__slots__" in vars(owner)
                and hasattr(value, name)
            ):
                found[name] = getattr(value, name)
    cached = cached_names(type(value))
    return found | {name: item for name, item in getattr(value, "__dict__", {}).items() if name not in cached}


def public_attributes(value: object) -> Data:
    """Return the attributes that a user of the object may read. Whatever can be called is left out."""
    return {
        name: item for name, item in attributes_of(value).items() if not (is_private(name) or callable(item))
    }


def cached_names(kind: type) -> list[str]:
    """Return the names of a class's cached properties."""
    return [name for name, member in members_of(kind).items() if isinstance(member, cached_property)]


def members_of(kind: type) -> dict[str, object]:
    """Return what a class defines or inherits, except from `object`."""
    return {name: member for owner in kind.__mro__[-2::-1] for name, member in vars(owner).items()}


def class_defaults(kind: type) -> Data:
    """Return the plain values in a class's body that its objects may use as attributes."""
    members = members_of(kind).items()
    return {
        name: value
        for name, value in members
        if isinstance(value, int | float | list | dict | set)
        and not (name.isupper() or name.startswith("__"))
    }


def set_class_attributes(classes: dict[str, type], values: State) -> None:
    """Set attributes by paths such as "Account.opened", each on the base class that defines it."""
    for path, value in values.items():
        class_name, _, name = path.partition(".")
        if kind := classes.get(class_name):
            setattr(defining_class(kind, name), name, value)


def get_class_attributes(classes: dict[str, type], paths: Iterable[str]) -> State:
    """Return the values at paths such as "Account.opened". A path that leads to no plain value is left out."""
    found = {}
    for path in paths:
        class_name, _, name = path.partition(".")
        if class_name in classes and name in (defaults := class_defaults(classes[class_name])):
            found[path] = defaults[name]
    return found


def defining_class(kind: type, name: str) -> type:
    """Return the class, or the base of it, in whose body a member is defined."""
    return next((owner for owner in kind.__mro__ if name in vars(owner)), kind)


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_make")


def is_private(name: str) -> bool:
    return name.startswith("_")


def summary(value: Any) -> str:
    """Describe a value briefly, as "type: detail", to recognise it under another name."""
    if isinstance(value, int | float) or type(value).__name__.startswith(("int", "float")):
        if abs(value) < 1e300:
            return f"number: {value:.6g}"
        return "number: large"
    detail = getattr(value, "shape", "")
    if isinstance(value, str):
        detail = value[:40]
    elif type(value).__module__ in ("builtins", "collections") and isinstance(value, Sized):
        detail = len(value)
    return f"{type(value).__name__}: {detail}"


def _has_same_type(first: str, second: str) -> bool:
    """Tell whether two summaries are of values of one type, or of a list and a deque."""
    types = {first.partition(":")[0], second.partition(":")[0]}
    return len(types) == 1 or types == {"list", "deque"}


def in_own_type(item: object, own: object) -> object:
    """Return the reference's list as a deque if the student's object keeps a deque there, and the other way round."""
    if type(item) is list and type(own) is deque:
        return deque(item, own.maxlen)
    if type(item) is deque and type(own) is list:
        return list(item)
    return item


def compare_layout(value: object, data: Data, initial: dict[str, str]) -> tuple[dict[str, str], Layout]:
    """Compare a student's new object with the reference's, whose attributes are `data` and started as `initial`.

    Return the student's names for the reference's attributes, and how else the two objects differ.
    """
    kind, own = type(value), attributes_of(value)
    held = class_defaults(kind) | own
    missing = {name: [text, summary(data.get(name))] for name, text in initial.items() if name not in held}
    spare = {name: item for name, item in held.items() if name not in data}
    matched = _match_names(missing, spare)
    # A property is mapped to itself, so that a stand-in is given its value.
    properties = {name: name for name in data if isinstance(getattr(kind, name, None), property)}
    names = properties | matched | _match_leftovers(missing, spare, matched)
    if not all(_has_same_type(summary(own[name]), initial[name]) for name in own.keys() & initial.keys()):
        return names, Layout.OTHER
    keeps_more = _keeps_more(value, {*data, *names.values()})
    has_unmatched = len(matched) < min(len(missing), len(spare))
    return names, _LAYOUTS[keeps_more, has_unmatched]


def _match_names(wanted: dict[str, list[str]], spare: Data) -> dict[str, str]:
    """Return the student's name for each attribute that their new object lacks, from those that only it has.

    `wanted` gives the summaries that each attribute may have. Among equal values, the most similar name wins. A
    wrong guess can only make a call fail, and that call is then tried on a replayed object.
    """
    candidates = [
        (-_similarity(name, own), abs(position - own_position), name, own)
        for position, (name, summaries) in enumerate(wanted.items())
        for own_position, (own, item) in enumerate(spare.items())
        if summary(item) in summaries
    ]
    pairs: dict[str, str] = {}
    for _, _, name, own in sorted(candidates):
        if name not in pairs and own not in pairs.values():
            pairs[name] = own
    return pairs


def _match_leftovers(wanted: dict[str, list[str]], spare: Data, pairs: dict[str, str]) -> dict[str, str]:
    """Pair in order the attributes that `pairs` leaves, if their types agree. A faulty constructor leaves some."""
    names = [name for name in wanted if name not in pairs]
    own = [name for name in spare if name not in pairs.values()]
    if len(names) == len(own) and all(
        _has_same_type(wanted[a][0], summary(spare[b])) for a, b in zip(names, own)
    ):
        return dict(zip(names, own))
    return {}


def _similarity(first: str, second: str) -> float:
    """Return how alike two names are, or 0 if they only share a letter or two by chance."""
    ratio = difflib.SequenceMatcher(None, _bare(first), _bare(second)).ratio()
    return ratio if ratio >= 0.5 else 0


def _bare(name: str) -> str:
    return name.rpartition("__")[2].strip("_").lower()


def _keeps_more(value: object, known: set[str]) -> bool:
    """Tell whether an object has a cache, or has or may get an attribute that is not `known`."""
    members = members_of(type(value)).values()
    if any(_is_cache(member) for member in members):
        return True
    stored = {name for member in members for function in _functions(member) for name in _stored_by(function)}
    return not {*stored, *attributes_of(value)} <= known


def _is_cache(member: object) -> bool:
    return isinstance(member, cached_property) or hasattr(getattr(member, "fget", member), "cache_info")


def _functions(member: object) -> Iterator[FunctionType]:
    """Yield the functions behind a member of a class: a method itself, or a property's getter and setter."""
    functions = [member]
    if isinstance(member, property):
        functions = [member.fget, member.fset]
    for function in functions:
        if isinstance(function, FunctionType) and isinstance(inner := inspect.unwrap(function), FunctionType):
            yield inner


@lru_cache(maxsize=1024)
def _stored_by(function: FunctionType) -> frozenset[str]:
    return frozenset(step.argval for step in dis.get_instructions(function) if step.opname == "STORE_ATTR")
