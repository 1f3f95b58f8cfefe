"""Lists the adapters. To support a new type of value, subclass `Adapter` and add it to `ADAPTERS`.

Classes are recognised by name, so a library is imported only when one of its values has to be made.
"""

import io
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from typing import Any

from grader.core.values.arrays import OtherArray, Sparse
from grader.core.values.base import Adapter
from grader.core.values.columns import Column, PandasScalar
from grader.core.values.standard import Container, Exact
from grader.core.values.tables import Table
from grader.core.values.tensors import OFF_THE_CPU, Tensor, TorchName
from grader.core.values.times import Time

ADAPTERS: dict[str, type[Adapter]] = {
    "table": Table,
    "column": Column,
    "pandas": PandasScalar,
    "tensor": Tensor,
    "torch": TorchName,
    "sparse": Sparse,
    "time": Time,
    "exact": Exact,
    "container": Container,
    "other array": OtherArray,
}
"""The adapters by their tags in the wire format. Stored plans hold these tags, so they must not change."""

_BY_CLASS = {name: adapter for adapter in ADAPTERS.values() for name in adapter.adapts}
_FOUND: dict[type, type[Adapter] | None] = {}
# For each kind of value that cannot be sent: what it is, and how to fix that.
_REFUSALS_BY_CLASS = {
    "torch.Module": "a torch module: use its state_dict(), or what it computes",
    "pandas.GroupBy": "a groupby that is not aggregated: finish it, as with .mean() or .size()",
    "pandas.BaseWindow": "a window that is not aggregated: finish it, as with .mean()",
    "builtins.method": "a method that is not called: put () after it",
    "builtins.builtin_function_or_method": "a method that is not called: put () after it",
}
OPEN_FILE = "an open file: use what it holds, as from .read(), or its name"
REFUSALS = (*_REFUSALS_BY_CLASS.values(), OPEN_FILE, OFF_THE_CPU)


def _names(kind: type) -> Iterator[str]:
    """Yield the names of a class and of its parents, as "package.Class"."""
    return (f"{str(parent.__module__).partition('.')[0]}.{parent.__name__}" for parent in kind.__mro__)


def adapter_for(kind: type) -> type[Adapter] | None:
    """Return the adapter for values of this class, if there is one."""
    if kind not in _FOUND:
        _FOUND[kind] = next((_BY_CLASS[name] for name in _names(kind) if name in _BY_CLASS), None)
    return _FOUND[kind]


def refusal(value: object) -> str | None:
    """Say what a value that cannot be sent is and how to fix it, if that is known."""
    if isinstance(value, io.IOBase):
        return OPEN_FILE
    for name in _names(type(value)):
        if name in _REFUSALS_BY_CLASS:
            return _REFUSALS_BY_CLASS[name]
    return None


def field_values(value: Adapter) -> list[object]:
    """Return the fields of an adapter, in the order in which they are sent."""
    return [getattr(value, field.name) for field in fields(value)]


def adapted_in(value: object) -> Iterator[Adapter]:
    """Yield the adapters in a value, at any depth."""
    if isinstance(value, Adapter):
        yield value
    elif isinstance(value, dict):
        yield from adapted_in([*value, *value.values()])
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from adapted_in(item)


def bare(value: object) -> Any:
    """Return the value with arrays in place of tensors and tables, and floats in place of exact numbers."""
    return _replacing(value, lambda adapted: adapted.bare())


def bare_each(arguments: dict[str, Any]) -> dict[str, Any]:
    """Apply `bare` to each argument that is an adapter. This is quick, since it does not look inside lists."""
    return {name: value.bare() if isinstance(value, Adapter) else value for name, value in arguments.items()}


def live(value: object) -> Any:
    """Return the value with each library's own objects in place of adapters. This imports those libraries."""

    def revive(adapted: Adapter) -> object:
        """Return the library's own value for one adapter, after doing the same for the values in its fields."""
        inner = {field.name: live(getattr(adapted, field.name)) for field in fields(adapted)}
        return replace(adapted, **inner).live()

    return _replacing(value, revive)


def _replacing(value: Any, change: Callable[[Adapter], object]) -> object:
    """Return the value with `change` applied to each adapter in it, at any depth."""
    if isinstance(value, Adapter):
        return change(value)
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(_replacing(item, change) for item in value)
    if isinstance(value, dict):
        made = value.copy()  # keeps the class, such as Counter
        made.clear()
        for key, item in value.items():
            made[_replacing(key, change)] = _replacing(item, change)
        return made
    return value
