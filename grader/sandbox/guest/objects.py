"""Objects as arguments: `self`, or a model. Each process builds them from its own version of the class."""

import contextlib
import copy
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from typing import Any

from grader.core import wire
from grader.sandbox.guest.makeups import MAKEUPS, Data, Makeup, outlined

_PLAIN = frozenset({type(None), bool, int, float, str})
_NOT_SET = type("missing attribute", (), {})()  # a report calls what is not data by its class
RETURNS_SELF = "whether it returns the object"
DESIGN = "its design"


class Workshop:
    """Takes apart, or builds, the objects of one call."""

    def __init__(
        self,
        answers: dict[str, Any],
        convert: Callable[[Any], Any] = lambda value: value,
        built_with: Callable[[Any], Data | None] = lambda value: None,
    ) -> None:
        """`convert` is for each value that is no object. `built_with` gives what a constructor was given."""
        self.classes = {name: kind for name, kind in answers.items() if isinstance(kind, type)}
        self._names = {id(kind): name for name, kind in self.classes.items()}
        self.convert, self.built_with = convert, built_with
        self.parameters: list[Any] = []  # of the modules so far, by whose numbers an optimizer knows them

    def name_of(self, value: Any) -> str:
        return next((self._names[id(kind)] for kind in type(value).__mro__ if id(kind) in self._names), "")

    def makeup_of(self, value: Any) -> Makeup | None:
        if type(value) in _PLAIN or not (
            self.classes or "torch" in sys.modules or type(value) is defaultdict
        ):
            return None
        return next((makeup for makeup in MAKEUPS.values() if makeup.fits(value, self)), None)

    @staticmethod
    def refusal(what: str) -> Exception:
        return wire.WireError(what)

    def take_all_apart(self, values: Data) -> tuple[Data, Data]:
        """The values with each object as its data, and the objects' recipes in the order for building them."""
        found = {name: self.makeup_of(value) for name, value in values.items()}
        data: Data = {name: None if found[name] else self.convert(value) for name, value in values.items()}
        recipes = {}
        for tag, makeup in sorted(MAKEUPS.items(), key=lambda item: item[0] == "optimizer"):
            for name in (name for name in values if found[name] is makeup):
                data[name], recipe = makeup.describe(values[name], self)
                recipes[name] = {"makeup": tag, **recipe, **self._construction(values[name], data[name])}
        return data, recipes

    def put_all_together(self, data: Data, recipes: Data) -> Data:
        made = {name: None if name in recipes else self.convert(value) for name, value in data.items()}
        for name, recipe in sorted(recipes.items(), key=lambda item: item[1].get("makeup") == "optimizer"):
            if recipe.get("is_new"):
                made[name] = self.construct({}, recipe)
            else:
                made[name] = MAKEUPS[recipe["makeup"]].new(data[name], recipe, self)
                self.fill(made[name], data[name], recipe)
        return made

    def fill(self, value: Any, data: Data, recipe: Data) -> None:
        MAKEUPS[recipe["makeup"]].fill(value, data, recipe, self)

    def construct(self, data: Data, recipe: Data) -> Any:
        """The student's constructor runs for what it may add. All else is overwritten, so it may fail."""
        if (kind := self.classes.get(recipe["class"])) is None:
            raise NameError(f"name {recipe['class']!r} is not defined")
        value = kind.__new__(kind)  # type: ignore[call-overload]
        if (given := recipe.get("built_with")) is not None:
            with contextlib.suppress(Exception):
                own = {name: copy.deepcopy(data[name]) for name in recipe["as_attributes"]}
                value.__init__(*map(self.convert, (given | own).values()))
        return value

    def _construction(self, value: Any, data: Data) -> Data:
        """An argument that is kept as an attribute has that attribute's present value."""
        if (given := self.built_with(value)) is None:
            return {}
        same = [name for name in given if name in data and not self.makeup_of(getattr(value, name, None))]
        try:
            given = {name: None if name in same else self.convert(item) for name, item in given.items()}
            wire.encode(given)
        except wire.WireError:
            return {}
        return {"built_with": given, "as_attributes": same}


def dict_recipes(values: Data, recipes: Data) -> Data:
    """With these, the plain dicts among `values` are watched as objects are."""
    plain = (name for name, value in values.items() if type(value) is dict and name not in recipes)
    return {name: {"makeup": "holder", "holder": "dict", "parts": {}} for name in plain}


def kept_arguments(value: Any) -> Data | None:
    """Its constructor's arguments, if it keeps them all under the same names."""
    names = inspect.signature(value.__init__).parameters
    return {name: getattr(value, name) for name in names} if all(hasattr(value, n) for n in names) else None


class ObjectWatch:
    """What a call does to the objects that it is given."""

    def __init__(self, shop: Workshop, arguments: Data, recipes: Data) -> None:
        """`arguments` are the objects' data, and the other arguments."""
        self._shop, self._new = shop, {name for name, recipe in recipes.items() if recipe.get("is_new")}
        self.arguments = shop.put_all_together(arguments, recipes)
        self.objects = {name: self.arguments[name] for name in recipes}
        self._given = {
            name: {"", *arguments[name]} if type(arguments[name]) is dict else {""} for name in recipes
        }
        self._before = {name: self._snapshot(name) for name in recipes}

    def public(self, name: str, value: Any) -> list[str]:
        """Paths such as "self.means". Those into what is returned start with the dot."""
        makeup = self._shop.makeup_of(value)
        paths = makeup.public(value, self._shop, name in self._new) if makeup else [""]
        return [f"{name}.{path}" if path else name for path in paths]

    def design(self, value: Any) -> Any:
        makeup = self._shop.makeup_of(value)
        return makeup.design(value) if makeup else None

    def is_own(self, value: Any) -> bool:
        """Whether it is of one of the assignment's classes."""
        return bool(self._shop.name_of(value))

    def holds_objects(self, value: Any) -> bool:
        return self._shop.makeup_of(value) is MAKEUPS["holder"] and not isinstance(value, defaultdict)

    def changed(self, even_by_adding: bool = False) -> list[str]:
        """Unless `even_by_adding`, a student may keep things of their own on an object."""
        return [
            name
            for name, before in self._before.items()
            if any(_frozen(self._read(path)) != then for path, then in before.items())
            or (even_by_adding and set(self.public(name, self.objects[name])) - before.keys())
        ]

    def result(self, value: Any, shown: list[str]) -> Any:
        """`shown` has paths, and "" for what was returned."""
        parts = [self._read(path, value) for path in shown]
        return parts[0] if len(parts) == 1 else tuple(parts)

    def _snapshot(self, name: str) -> dict[str, bytes | None]:
        if name in self._new:
            return {}
        given, paths = self._given[name], self.public(name, self.objects[name])
        inner = {path: path.partition(".")[2] for path in paths}
        kept = (path for path in paths if given & {inner[path], inner[path].partition(".")[0]})
        return {path: _frozen(self._read(path)) for path in kept}

    def _read(self, path: str, returned: Any = None) -> Any:
        if path == RETURNS_SELF:
            return any(returned is value for value in self.objects.values())
        if path == DESIGN:
            return self.design(returned) or returned
        name, *inner = path.split(".")
        value = reduce(
            lambda owner, own: getattr(owner, own, _NOT_SET), inner, self.objects.get(name, returned)
        )
        return self._as_data(outlined(value) if name in self._new else value)

    def _as_data(self, value: Any) -> Any:
        """An object in a list or a dict is the dict of its public attributes."""
        if isinstance(value, defaultdict):  # merely reading one adds empty entries to it
            items = ((key, self._as_data(item)) for key, item in value.items())
            return {
                k: item for k, item in items if not isinstance(item, int | float | list | set | dict) or item
            }
        if not self._shop.makeup_of(value):
            return value
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self._as_data, value))
        if type(value) is dict:
            return {key: self._as_data(item) for key, item in value.items()}
        return {path[1:]: self._read(path, value) for path in self.public("", value)}


def _frozen(value: Any) -> bytes | None:
    try:
        return wire.encode(value)
    except wire.WireError:
        return None
