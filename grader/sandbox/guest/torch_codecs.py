"""Holds the codecs of torch's modules and optimizers. Nothing here imports torch until it has one of those."""

import re
import sys
from collections import defaultdict
from importlib import import_module
from typing import TYPE_CHECKING, Any

from grader.core.wire import WireError
from grader.sandbox.guest.attributes import is_private
from grader.sandbox.guest.object_codecs import ObjectCodec
from grader.sandbox.guest.recipes import Data, Recipe

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module
    from torch.optim import Optimizer

    from grader.sandbox.guest.object_builder import ObjectBuilder

_SPEED_SETTINGS = ("foreach", "fused", "capturable", "param_names")  # they change no step of an optimizer


class ModuleCodec(ObjectCodec):
    """An `nn.Module`. Its data are its state_dict and its own plain attributes."""

    def fits(self, value: object, builder: "ObjectBuilder") -> bool:
        return _is_torch(value, "nn", "Module")

    def describe(self, value: "Module", builder: "ObjectBuilder") -> tuple[Data, Recipe]:
        """Return the module's tensors, settings and a recipe of its layers, and add its parameters to the builder.

        Raise WireError if a layer is neither torch.nn's nor handed out.
        """
        data, parts = builder.describe_all(_settings(value))
        layers: dict[str, list[Any]] = {}
        for path, layer in value.named_modules(remove_duplicate=False):
            name = builder.class_name(layer) or type(layer).__name__
            _layer_class(name, builder)  # refuses a layer that the other process could not build
            settings = {key: item for key, item in _settings(layer).items() if path and _is_plain(item)}
            settings["training"] = layer.training
            layers[path] = [name, settings, list(layer._parameters), list(layer._buffers)]
            tensors = layer._parameters | layer._buffers
            data |= {_joined(path, key): item for key, item in tensors.items() if item is not None}
        builder.parameters += value.parameters()
        return data, {"class": layers[""][0], "layers": layers, "parts": parts}

    def build(self, data: Data, recipe: Recipe, builder: "ObjectBuilder") -> "Module":
        if recipe["class"] in builder.classes:
            module = builder.construct(data, recipe)
            if "_modules" in vars(module):
                _add_reference_names(module, data, recipe)
        else:
            module = object.__new__(_layer_class(recipe["class"], builder))
        self.fill(module, data, recipe, builder)
        return module

    def fill(self, value: "Module", data: Data, recipe: Recipe, builder: "ObjectBuilder") -> None:
        left, layers = dict(data), {"": value}
        parameters: Data = {}  # by id, since layers may share one
        for path, (name, settings, parameter_names, buffer_names) in recipe["layers"].items():
            if path:
                parent, _, own = path.rpartition(".")
                layers[path] = _child(layers[parent], own, _layer_class(name, builder))
            layer = layers[path]
            if "_modules" not in vars(layer):
                import_module("torch.nn").Module.__init__(layer)
            vars(layer).update(settings)
            for store, keys in ((layer._parameters, parameter_names), (layer._buffers, buffer_names)):
                for key in keys:
                    vars(layer).pop(key, None)
                    store[key] = _overwritten(store.get(key), left.pop(_joined(path, key), None))
            own_parameters = [layer._parameters[key] for key in parameter_names]
            parameters |= {id(item): item for item in own_parameters if item is not None}
            if _is_torch(layer, "nn", "RNNBase"):
                layer._init_flat_weights()
        vars(value).update(builder.build_all(left, recipe["parts"]))
        builder.parameters += parameters.values()

    def public_paths(self, value: "Module", builder: "ObjectBuilder", is_new: bool) -> list[str]:
        # New layers hold random numbers, so each is looked at as a whole.
        if is_new:
            inner = [*value._modules, *value._parameters, *value._buffers]
        else:
            inner = list(value.state_dict())
        plain = [name for name, item in _settings(value).items() if not callable(item)]
        return [name for name in [*inner, *plain] if not is_private(name)]

    def design(self, value: "Module") -> object:
        """Return its layers in order, however they are named or nested."""
        layers = (layer for _, layer in value.named_modules(remove_duplicate=False))
        return [without_weights(layer) for layer in layers if not layer._modules]


class OptimizerCodec(ObjectCodec):
    """An optimizer over the parameters of modules that are among the same call's arguments."""

    def fits(self, value: object, builder: "ObjectBuilder") -> bool:
        return _is_torch(value, "optim", "Optimizer")

    def describe(self, value: "Optimizer", builder: "ObjectBuilder") -> tuple[Data, Recipe]:
        """Return the optimizer's kind and learning rate, and a recipe of its groups and state.

        Raise WireError if it is not torch.optim's own, or if its model is not among the arguments.
        """
        kind = type(value)
        numbers = {id(item): number for number, item in enumerate(builder.parameters)}
        if any(id(item) not in numbers for group in value.param_groups for item in group["params"]):
            raise WireError("an optimizer whose model is not among the arguments: pass that too")
        if getattr(sys.modules["torch.optim"], kind.__name__, None) is not kind:
            raise WireError(f"a {kind.__name__}, which is not one of torch.optim's own optimizers")
        defaults = kind(builder.parameters).defaults
        groups = [_describe_group(group, defaults, numbers) for group in value.param_groups]
        state = {numbers[id(item)]: dict(kept) for item, kept in value.state.items()}
        data = {"kind": kind.__name__, "lr": groups[0].get("lr", defaults.get("lr"))}
        return data, {"class": kind.__name__, "groups": groups, "state": state}

    def build(self, data: Data, recipe: Recipe, builder: "ObjectBuilder") -> "Optimizer":
        optim = import_module("torch.optim")
        kind = getattr(optim, recipe["class"])
        if not issubclass(kind, optim.Optimizer):
            raise WireError(f"{recipe['class']}, which is no optimizer")
        groups = [
            group | {"params": [builder.parameters[number] for number in group["params"]]}
            for group in recipe["groups"]
        ]
        optimizer = kind(groups)
        self.fill(optimizer, data, recipe, builder)
        return optimizer

    def fill(self, value: "Optimizer", data: Data, recipe: Recipe, builder: "ObjectBuilder") -> None:
        state = {builder.parameters[number]: kept for number, kept in recipe["state"].items()}
        value.state = defaultdict(dict, state)

    def public_paths(self, value: object, builder: "ObjectBuilder", is_new: bool) -> list[str]:
        return []

    def design(self, value: "Optimizer") -> object:
        """Return its kind, and each group's settings and the shapes of its parameters."""
        groups = [
            {key: item for key, item in group.items() if key not in _SPEED_SETTINGS}
            | {"params": sorted(str(tuple(item.shape)) for item in group["params"])}
            for group in value.param_groups
        ]
        return {"kind": type(value).__name__, "groups": groups}


def without_weights(value: Any) -> object:
    """Describe a new layer or parameter without its random numbers. Return any other value as it is."""
    if _is_torch(value, "nn", "Parameter"):
        return f"a Parameter of shape {tuple(value.shape)}"
    if not _is_torch(value, "nn", "Module"):
        return value
    return re.sub(r"(, )?inplace=\w+", "", " ".join(repr(value).split()))  # `inplace` only saves memory


def _describe_group(group: Data, defaults: Data, numbers: dict[int, int]) -> Data:
    settings = {key: item for key, item in group.items() if key in defaults and item != defaults[key]}
    return settings | {"params": [numbers[id(item)] for item in group["params"]]}


def _add_reference_names(module: "Module", data: Data, recipe: Recipe) -> None:
    """Give layers and parameters that the student named otherwise the reference's names as well.

    They then get the reference's weights, so that the wrong names cost `__init__` and no other method.
    """
    layers = recipe["layers"]
    known = {id(layer) for path, layer in module.named_modules(remove_duplicate=False) if path in layers}
    spare = [layer for layer in module.modules() if id(layer) not in known]
    for name in layers:
        is_missing = name and "." not in name and name not in module._modules
        if is_missing and (layer := _most_alike(spare, name, layers[name], data)) is not None:
            module._modules[name] = layer
            spare.remove(layer)
    _add_parameter_names(module, data, layers[""][2])


def _most_alike(layers: "list[Module]", name: str, description: list[Any], data: Data) -> object:
    """Return the layer of the described class, or None. Several are told apart by their shapes, then by order."""
    class_name, _, parameter_names, _ = description
    shapes = [data[f"{name}.{key}"].shape for key in parameter_names if f"{name}.{key}" in data]
    of_class = [layer for layer in layers if type(layer).__name__ == class_name]
    return min(of_class, key=lambda layer: _shapes(layer) != shapes, default=None)


def _shapes(layer: "Module") -> list[object]:
    return [parameter.shape for parameter in layer.parameters(recurse=False)]


def _add_parameter_names(module: "Module", data: Data, names: list[str]) -> None:
    """Give each of the reference's `names` that the module lacks to a spare parameter of the same shape."""
    spare = {own: item for own, item in module._parameters.items() if own not in names and item is not None}
    for name in names:
        alike = [own for own, item in spare.items() if name in data and item.shape == data[name].shape]
        if alike and name not in module._parameters:
            module._parameters[name] = spare.pop(alike[0])


def _child(parent: "Module", name: str, kind: type) -> "Module":
    """Return the parent's layer of that name. One of the right class is kept, since other layers may share it."""
    if type(parent._modules.get(name)) is not kind:
        parent._modules[name] = object.__new__(kind)
    vars(parent).pop(name, None)  # a plain attribute would hide the layer
    return parent._modules[name]


def _is_torch(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(f"torch.{module}"), name, ()))


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}".lstrip(".")


def _layer_class(name: str, builder: "ObjectBuilder") -> type:
    """Return the assignment's or torch.nn's module class of that name. Raise WireError if there is none."""
    nn = import_module("torch.nn")
    kind = builder.classes.get(name) or getattr(nn, name, None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise WireError(f"a module with a layer {name}, which is neither torch.nn's nor handed out")
    return kind


def _settings(layer: object) -> Data:
    """Return a layer's attributes, except those that every module has."""
    common = vars(sys.modules["torch.nn"].Module())
    return {name: item for name, item in vars(layer).items() if name not in common}


def _is_plain(value: object) -> bool:
    """Return whether a value is None, a bool, a number, a string, or a nested list or tuple of those."""
    if type(value) is list or type(value) is tuple:
        return all(map(_is_plain, value))
    return type(value) in (type(None), bool, int, float, str)


def _overwritten(old: "Tensor | None", new: "Tensor | None") -> "Tensor | None":
    """Return a tensor with the new values: the old one where they fit, since something else may hold it."""
    if old is None or new is None or (old.shape, old.dtype) != (new.shape, new.dtype):
        return new
    old.detach().copy_(new.detach())
    return old.requires_grad_(new.requires_grad)
