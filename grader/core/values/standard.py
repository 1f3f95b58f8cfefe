"""Adapts the standard library's exact numbers and special containers."""

import collections
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from grader.core.values.base import Adapter, Convert, Show, WireError

_SPELLINGS = {
    "Fraction": r"-?\d{1,4000}(/[1-9]\d{0,4000})?",
    "Decimal": r"-?(\d{1,4000}(\.\d{1,4000})?(E[-+]\d{1,6})?|Infinity|NaN)",
}
_FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict, collections.Counter)}
_MAPPINGS = {"Counter": collections.Counter, "OrderedDict": collections.OrderedDict}


@dataclass(frozen=True)
class Exact(Adapter):
    """A Fraction or a Decimal. As a result it is a number like any other."""

    adapts = ("fractions.Fraction", "decimal.Decimal")
    kind: str
    text: str

    @classmethod
    def of(cls, value: Fraction | Decimal, convert: Convert) -> "Exact":
        return cls("Fraction" if isinstance(value, Fraction) else "Decimal", str(value))

    def is_sound(self) -> bool:
        return bool(re.fullmatch(_SPELLINGS[self.kind], self.text))

    def live(self) -> Fraction | Decimal:
        if self.kind == "Fraction":
            return Fraction(self.text)
        return Decimal(self.text)

    def bare(self) -> float:
        above, _, below = self.text.partition("/")
        if below:
            return float(Decimal(above) / Decimal(below))
        return float(above)

    def describe(self) -> str:
        return "a single number"

    def preview(self, show: Show) -> str:
        return f"{self.kind}({self.text!r})"


@dataclass(frozen=True, eq=False)
class Container(Adapter):
    """A container that is more than a list, a set or a dict, such as a Counter or a range."""

    adapts = (
        *("collections.Counter", "collections.OrderedDict", "collections.defaultdict", "collections.deque"),
        *("builtins.frozenset", "builtins.range"),
    )
    is_plain = True
    kind: str
    items: Any
    option: Any = None  # a defaultdict's factory, or a deque's greatest length

    @classmethod
    def of(cls, value: Any, convert: Convert) -> object:
        if isinstance(value, range):
            return cls("range", [value.start, value.stop, value.step])
        if isinstance(value, frozenset):
            return cls("frozenset", convert(set(value)))
        if isinstance(value, collections.deque):
            return cls("deque", [convert(item) for item in value], value.maxlen)
        items = convert(dict(value))
        if isinstance(value, collections.defaultdict):
            factory = next((name for name, kind in _FACTORIES.items() if kind is value.default_factory), None)
            if factory:
                return cls("defaultdict", items, factory)
            return items
        return cls("Counter" if isinstance(value, collections.Counter) else "OrderedDict", items)

    def is_sound(self) -> bool:
        holder = {"range": list, "deque": list, "frozenset": set}.get(self.kind, dict)
        return type(self.items) is holder

    def live(self) -> object:
        if self.kind == "range":
            if len(made := range(*self.items)) > 1 << 24:
                raise WireError("a range that is too long")
            return made
        if self.kind == "frozenset":
            return frozenset(self.items)
        if self.kind == "deque":
            return collections.deque(self.items, self.option)
        if self.kind == "defaultdict":
            return collections.defaultdict(_FACTORIES[self.option], self.items)
        return _MAPPINGS[self.kind](self.items)
