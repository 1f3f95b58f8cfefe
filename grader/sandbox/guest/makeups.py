"""What each kind of object is made of, so that one process can build what another has, from plain data.

An object travels as its data, which a judge sees, and a recipe. A recipe names classes and never holds code.
"""

import contextlib
import copy
import re
import sys
from collections import Counter, defaultdict
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.sandbox.guest.objects import Workshop

Data = dict[Any, Any]
_DATA = (tuple, list, dict, set, str, int, float)  # a subclass of one goes as its values
_FACTORIES = (None, int, float, list, set, dict, Counter)  # of the defaultdicts that the wire format carries
_SPEED_ONLY = ("foreach", "fused", "capturable", "param_names")  # an optimizer's settings that change no step


class Makeup:
    """An object of one of the assignment's own classes: its attributes."""

    def fits(self, value: Any, shop: "Workshop") -> bool:
        return bool(shop.name_of(value)) and not isinstance(value, _DATA)

    def describe(self, value: Any, shop: "Workshop") -> tuple[Data, Data]:
        data, parts = shop.take_all_apart(_attributes(value))
        return data, {"class": shop.name_of(value), "parts": parts}

    def new(self, data: Data, recipe: Data, shop: "Workshop") -> Any:
        return shop.construct(data, recipe)

    def fill(self, value: Any, data: Data, recipe: Data, shop: "Workshop") -> None:
        for name, item in shop.put_all_together(data, recipe["parts"]).items():
            if not (name.startswith("_") and hasattr(value, name)):  # a private name may mean anything
                with contextlib.suppress(AttributeError):  # the student works it out in a property
                    object.__setattr__(value, name, item)

    def public(self, value: Any, shop: "Workshop", is_new: bool) -> list[str]:
        """The names of what a judge may look at. A dot leads into a part, and "" is the whole."""
        names = []
        for name, item in _attributes(value).items():
            if not name.startswith("_") and (makeup := shop.makeup_of(item)):
                names += [f"{name}.{inner}".rstrip(".") for inner in makeup.public(item, shop, is_new)]
            elif not (name.startswith("_") or callable(item)):
                names.append(name)
        return names

    def design(self, value: Any) -> Any:
        """What a function that builds a library's object is judged on, as data."""
        return None


class Holder(Makeup):
    """A list, a tuple or a dict that holds objects; a named tuple; or a defaultdict whose default a function makes."""

    def fits(self, value: Any, shop: "Workshop") -> bool:
        if type(value) is defaultdict and value.default_factory not in _FACTORIES:
            return True
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return bool(shop.name_of(value))
        if type(value) not in (list, tuple, dict, defaultdict):
            return False
        return any(map(shop.makeup_of, value.values() if isinstance(value, dict) else value))

    def describe(self, value: Any, shop: "Workshop") -> tuple[Any, Data]:
        data, parts = shop.take_all_apart(value if isinstance(value, dict) else dict(enumerate(value)))
        recipe: Data = {"holder": type(value).__name__, "parts": parts}
        if name := shop.name_of(value):
            recipe |= {"holder": "tuple", "class": name}
        if factory := getattr(value, "default_factory", None):  # what it makes is sent, and not its code
            recipe["default"] = shop.take_all_apart({"": factory()})
        return data if isinstance(value, dict) else list(data.values()), recipe

    def new(self, data: Any, recipe: Data, shop: "Workshop") -> Any:
        if recipe["holder"] == "tuple":
            make = getattr(shop.classes.get(recipe.get("class", "")), "_make", tuple)
            return make(shop.put_all_together(dict(enumerate(data)), recipe["parts"]).values())
        if "default" not in recipe:
            return [] if recipe["holder"] == "list" else {}
        default = shop.put_all_together(*recipe["default"])[""]
        return defaultdict(lambda: copy.deepcopy(default))

    def fill(self, value: Any, data: Any, recipe: Data, shop: "Workshop") -> None:
        if isinstance(value, dict):
            value.clear()
            value.update(shop.put_all_together(data, recipe["parts"]))
        elif isinstance(value, list):
            value[:] = shop.put_all_together(dict(enumerate(data)), recipe["parts"]).values()

    def public(self, value: Any, shop: "Workshop", is_new: bool) -> list[str]:
        return [""]


class TorchModule(Makeup):
    """Its data is its state_dict, and its own plain attributes."""

    def fits(self, value: Any, shop: "Workshop") -> bool:
        return _is_torch(value, "nn", "Module")

    def describe(self, value: Any, shop: "Workshop") -> tuple[Data, Data]:
        (data, parts), layers = shop.take_all_apart(_settings(value)), {}
        for path, layer in value.named_modules(remove_duplicate=False):
            name = shop.name_of(layer) or type(layer).__name__
            _class_of_layer(name, shop)
            plain = {key: item for key, item in _settings(layer).items() if path and _is_plain(item)}
            layers[path] = [
                name,
                plain | {"training": layer.training},
                [*layer._parameters],
                [*layer._buffers],
            ]
            tensors = layer._parameters | layer._buffers
            data |= {f"{path}.{key}".lstrip("."): item for key, item in tensors.items() if item is not None}
        shop.parameters += value.parameters()
        return data, {"class": layers[""][0], "layers": layers, "parts": parts}

    def new(self, data: Data, recipe: Data, shop: "Workshop") -> Any:
        if recipe["class"] in shop.classes:
            return shop.construct(data, recipe)
        return object.__new__(_class_of_layer(recipe["class"], shop))

    def fill(self, value: Any, data: Data, recipe: Data, shop: "Workshop") -> None:
        """A layer of the right class is kept, since the student's other layers may share it."""
        nn, data, made = import_module("torch.nn"), dict(data), {"": value}
        held = []
        for path, (name, settings, parameters, buffers) in recipe["layers"].items():
            if path:
                above, _, own = path.rpartition(".")
                kind, siblings = _class_of_layer(name, shop), made[above]._modules
                if type(siblings.get(own)) is not kind:
                    siblings[own] = object.__new__(kind)
                made[path] = siblings[own]
            layer = made[path]
            if "_modules" not in vars(layer):
                nn.Module.__init__(layer)
            vars(layer).update(settings)
            for store, keys in ((layer._parameters, parameters), (layer._buffers, buffers)):
                for key in keys:
                    vars(layer).pop(key, None)
                    store[key] = _overwritten(store.get(key), data.pop(f"{path}.{key}".lstrip("."), None))
            held += [item for key in parameters if (item := layer._parameters[key]) is not None]
            if isinstance(layer, nn.RNNBase):
                layer._init_flat_weights()
        for path in recipe["layers"]:
            vars(made[path.rpartition(".")[0]]).pop(path.rpartition(".")[2], None)
        vars(value).update(shop.put_all_together(data, recipe["parts"]))
        shop.parameters += {id(item): item for item in held}.values()

    def public(self, value: Any, shop: "Workshop", is_new: bool) -> list[str]:
        """New layers hold random numbers, so they are looked at as a whole."""
        inner = [*value._modules, *value._parameters, *value._buffers] if is_new else list(value.state_dict())
        plain = [name for name, item in _settings(value).items() if not callable(item)]
        return [name for name in [*inner, *plain] if not name.startswith("_")]

    def design(self, value: Any) -> Any:
        """Its layers in order, however they are named or nested."""
        layers = (layer for _, layer in value.named_modules(remove_duplicate=False))
        return [outlined(layer) for layer in layers if not layer._modules]


class TorchOptimizer(Makeup):
    """Over the parameters of modules that are among the same call's arguments."""

    def fits(self, value: Any, shop: "Workshop") -> bool:
        return _is_torch(value, "optim", "Optimizer")

    def describe(self, value: Any, shop: "Workshop") -> tuple[Data, Data]:
        kind, numbers = type(value), {id(item): number for number, item in enumerate(shop.parameters)}
        if any(id(item) not in numbers for group in value.param_groups for item in group["params"]):
            raise shop.refusal("an optimizer whose model is not among the arguments: pass that too")
        if getattr(sys.modules["torch.optim"], kind.__name__, None) is not kind:
            raise shop.refusal(f"a {kind.__name__}, which is not one of torch.optim's own optimizers")
        usual = kind(shop.parameters).defaults
        groups = [
            {key: item for key, item in group.items() if key in usual and item != usual[key]}
            | {"params": [numbers[id(item)] for item in group["params"]]}
            for group in value.param_groups
        ]
        state = {numbers[id(item)]: dict(kept) for item, kept in value.state.items()}
        data = {"kind": kind.__name__, "lr": groups[0].get("lr", usual.get("lr"))}
        return data, {"class": kind.__name__, "groups": groups, "state": state}

    def new(self, data: Data, recipe: Data, shop: "Workshop") -> Any:
        optim = import_module("torch.optim")
        if not issubclass(kind := getattr(optim, recipe["class"]), optim.Optimizer):
            raise shop.refusal(f"{recipe['class']}, which is no optimizer")
        return kind([g | {"params": [shop.parameters[n] for n in g["params"]]} for g in recipe["groups"]])

    def fill(self, value: Any, data: Data, recipe: Data, shop: "Workshop") -> None:
        value.state = defaultdict(dict, {shop.parameters[n]: kept for n, kept in recipe["state"].items()})

    def public(self, value: Any, shop: "Workshop", is_new: bool) -> list[str]:
        return []

    def design(self, value: Any) -> Any:
        """Its kind, and each group's settings and the shapes of its parameters."""
        groups = [
            {key: item for key, item in group.items() if key not in _SPEED_ONLY}
            | {"params": sorted(str(tuple(item.shape)) for item in group["params"])}
            for group in value.param_groups
        ]
        return {"kind": type(value).__name__, "groups": groups}


MAKEUPS: dict[str, Makeup] = {
    "module": TorchModule(),
    "optimizer": TorchOptimizer(),
    "object": Makeup(),
    "holder": Holder(),
}
"""By the names that recipes give them. The first that fits is taken."""


def outlined(value: Any) -> Any:
    """A new layer or parameter, without its random numbers."""
    if _is_torch(value, "nn", "Parameter"):
        return f"a Parameter of shape {tuple(value.shape)}"
    if not _is_torch(value, "nn", "Module"):
        return value
    return re.sub(r"(, )?inplace=\w+", "", " ".join(repr(value).split()))  # which only saves memory


def _attributes(value: Any) -> Data:
    slots = (name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ()))
    return {name: getattr(value, name) for name in slots if hasattr(value, name)} | getattr(
        value, "__dict__", {}
    )


def _is_torch(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(f"torch.{module}"), name, ()))


def _class_of_layer(name: str, shop: "Workshop") -> type:
    nn = import_module("torch.nn")
    kind = shop.classes.get(name) or getattr(nn, name, None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise shop.refusal(f"a module with a layer {name}, which is neither torch.nn's nor handed out")
    return kind


def _settings(layer: Any) -> Data:
    """Its attributes, less those that every module has."""
    common = vars(sys.modules["torch.nn"].Module())
    return {name: item for name, item in vars(layer).items() if name not in common}


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return type(value) in (type(None), bool, int, float, str)


def _overwritten(old: Any, new: Any) -> Any:
    if old is None or new is None or (old.shape, old.dtype) != (new.shape, new.dtype):
        return new
    old.detach().copy_(new.detach())
    return old.requires_grad_(new.requires_grad)
