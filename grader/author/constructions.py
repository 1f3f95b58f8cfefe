"""Remembers what the reference's objects were built with, so that a student's class can be given the same."""

import contextlib
import inspect
import weakref
from types import ModuleType
from typing import Any

from grader.sandbox.guest.objects import kept_arguments

_built_with: dict[int, tuple[tuple[Any, ...], dict[str, Any]]] = {}


def watch_classes(reference: ModuleType) -> dict[str, type]:
    """Gives the classes that the reference defines."""
    classes = {
        name: kind
        for name, kind in vars(reference).items()
        if isinstance(kind, type) and kind.__module__ == reference.__name__
    }
    for kind in classes.values():
        if kind.__new__ is object.__new__:
            kind.__new__ = staticmethod(_remember)  # type: ignore[method-assign]
    return classes


def _remember(kind: type, /, *arguments: Any, **keywords: Any) -> Any:
    value: Any = object.__new__(kind)
    with contextlib.suppress(TypeError):  # it has slots
        weakref.finalize(value, _built_with.pop, id(value), None).atexit = False
        _built_with[id(value)] = arguments, keywords
    return value


def built_with(value: Any) -> dict[str, Any] | None:
    """The constructor's arguments in order. Of a copy, those that it keeps under the same names."""
    if type(value).__module__ != "reference":
        return None
    signature = inspect.signature(value.__init__)
    if any(p.kind > p.POSITIONAL_OR_KEYWORD for p in signature.parameters.values()):
        return None
    arguments, keywords = _built_with.get(id(value), ((), {}))
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError:
        return kept_arguments(value)
    bound.apply_defaults()
    return dict(bound.arguments)
