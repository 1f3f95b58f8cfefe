"""Calls a student's function or method as a user of it would."""

import inspect
import operator
from collections.abc import Callable, Collection
from functools import cached_property
from types import FunctionType
from typing import Any

from grader.sandbox.guest.recipes import Data

Function = Callable[..., object]
_STARS: dict[int, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def call_as_declared(function: Function, arguments: Data) -> object:
    """Pass the arguments by position, unless the student has put options of their own among the parameters."""
    if any(name.startswith("*") for name in arguments):
        return _call_unpacking(function, arguments)
    if _needs_names(function, list(arguments)):
        return call_by_name(function, arguments)
    return function(*arguments.values())


def declared_names(signature: inspect.Signature) -> list[str]:
    """Return the names under which a call's arguments are kept. Those of `*args` and `**kwargs` keep their stars."""
    return [_STARS.get(p.kind, "") + p.name for p in signature.parameters.values()]


def signature_with(names: list[str]) -> inspect.Signature:
    """Return a signature that has these `declared_names`."""
    parameters = []
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    for name in names:
        if name.startswith("**"):
            parameters.append(inspect.Parameter(name[2:], inspect.Parameter.VAR_KEYWORD))
        elif name.startswith("*"):
            parameters.append(inspect.Parameter(name[1:], inspect.Parameter.VAR_POSITIONAL))
            kind = inspect.Parameter.KEYWORD_ONLY
        else:
            parameters.append(inspect.Parameter(name, kind))
    return inspect.Signature(parameters)


def _call_unpacking(function: Function, arguments: dict[str, Any]) -> object:
    """Call a function with the items of each argument whose name starts with one star or two."""
    keyword_only = _parameter_names(function)[1]
    by_position, by_name = [], {}
    for name, item in arguments.items():
        if name.startswith("**"):
            by_name.update(item)
        elif name.startswith("*"):
            by_position.extend(item)
        elif name in keyword_only:
            by_name[name] = item
        else:
            by_position.append(item)
    return function(*by_position, **by_name)


def _needs_names(function: Function, names: list[str]) -> bool:
    """Tell whether a function has all of these parameters in this order, but cannot take them by position."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        return False
    own = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    if names[:1] == ["self"] and own:  # whatever the student calls it
        own[0] = "self"
    positional = own[: code.co_argcount]
    return [name for name in own if name in names] == names and positional[: len(names)] != names


def call_by_name(function: Function, arguments: Data, keywords: Collection[str] = ()) -> object:
    """Call a function that may have other parameters than the reference's, or other names for them.

    Each argument goes to the parameter of its name, as do the `keywords`. The others fill the remaining
    parameters in order.
    """
    positional, keyword_only = _parameter_names(function)
    nameable = {*positional, *keyword_only, *keywords}
    by_name = {name: item for name, item in arguments.items() if name in nameable}
    others = [item for name, item in arguments.items() if name not in nameable]
    by_position = []
    for name in positional:
        if name in by_name:
            by_position.append(by_name.pop(name))
        elif others:
            by_position.append(others.pop(0))
        else:  # it keeps its default, so the rest must go by name
            break
    return function(*by_position, *others, **by_name)


def _parameter_names(function: Function) -> tuple[list[str], list[str]]:
    """Return the names of the parameters that can be passed by position, and of those that cannot."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # it is built in
        return [], []
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return positional, [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]


def check_kind_of_member(value: object, name: str, is_property: bool) -> None:
    """Raise TypeError if the student has a method where a property is due, or the other way round."""
    member = inspect.getattr_static(type(value), name, None)
    if is_property and isinstance(member, FunctionType):
        raise TypeError(f"{name} must be a property. Put @property on the line above its def.")
    if not is_property and isinstance(member, property | cached_property):
        raise TypeError(f"{name} must be a method, which is called as {name}(), and not a property.")


def check_special_result(method: str, result: object) -> None:
    """Raise TypeError if `len`, `bool` or a loop would refuse what a special method has returned."""
    kind = type(result).__name__
    if method == "__len__" and result is not None:
        operator.index(result)  # type: ignore[arg-type]
    if method == "__bool__" and type(result) is not bool:
        raise TypeError(f"__bool__ must return True or False, and not a value of type {kind}.")
    if method == "__iter__" and not hasattr(result, "__next__"):
        raise TypeError(f"__iter__ must return an iterator, and not a value of type {kind}. Use iter(...).")
