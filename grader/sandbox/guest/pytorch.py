"""Prepares torch for a sandboxed process, and carries gradients through a stand-in.

A stand-in's graph is in the reference's process, which keeps nothing between calls: asked for a gradient, it computes
its result again. Nothing here imports torch unless the assignment has.
"""

import copy
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


WEIGHTS_KEY = "<autograd>"  # of a dict that follows the arguments


def loaded() -> Any:
    """Return the module torch if it has been imported, or else None."""
    if "torch._C" in sys.modules:
        return sys.modules.get("torch")
    return None


def warm_up(scratch: str) -> None:
    """Train a tiny model once, since the first optimiser imports torch's compiler, which no call should pay for."""
    if not (torch := loaded()):
        return
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = scratch  # or it makes a folder in /tmp
    torch.set_num_threads(1)  # a pool of threads would not survive a fork
    torch.set_num_interop_threads(1)
    model = torch.nn.Sequential(torch.nn.Embedding(4, 4), torch.nn.Tanh(), torch.nn.Linear(4, 4))
    for kind in torch.optim.SGD, torch.optim.Adam:
        optimizer = kind(model.parameters(), lr=0.1)
        optimizer.zero_grad()
        model(torch.arange(4)).log_softmax(1).backward(torch.ones(4, 4))
        optimizer.step()
    str(model(torch.arange(4)))
    torch.manual_seed(0)


def as_tensor(value: object) -> "Tensor":
    """Return a number or a list as a tensor. A student's function may take those where the reference takes tensors."""
    torch = loaded()
    if isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor):
        return torch.stack(list(value))
    return torch.as_tensor(value)


def tensors_in(value: object, name: str, numbers: bool = False, depth: int = 8) -> "list[tuple[str, Tensor]]":
    """Return each tensor in a value with its path, in an order that is the same in every process.

    With `numbers`, plain numbers count as tensors too.
    """
    torch = loaded()
    if isinstance(value, torch.Tensor):
        return [(name, value)]
    if isinstance(value, torch.nn.Module):
        return [(f"{name}.{path}", found) for path, found in value.named_parameters(remove_duplicate=False)]
    if numbers and isinstance(value, int | float):
        return [(name, torch.tensor(float(value)))]
    if not depth:
        return []
    parts = _parts_of(value, name)
    return [found for path, part in parts.items() for found in tensors_in(part, path, numbers, depth - 1)]


def _parts_of(value: object, name: str) -> dict[str, object]:
    """Return the items of a container, or the attributes of an object that are tensors or modules, by path."""
    if isinstance(value, dict):
        return {f"{name}[{key!r}]": value[key] for key in sorted(value, key=str)}
    if isinstance(value, list | tuple):
        return {f"{name}[{index}]": item for index, item in enumerate(value)}
    kinds = loaded().Tensor, loaded().nn.Module
    return {
        f"{name}.{key}": item
        for key, item in getattr(value, "__dict__", {}).items()
        if isinstance(item, kinds)
    }


def _with_graph(value: object) -> "dict[str, Tensor]":
    """Return the tensors in a value that require gradients, by path."""
    return {name: tensor for name, tensor in tensors_in(value, "") if tensor.requires_grad}


def _outputs(value: object) -> "list[Tensor]":
    """Return the tensors in a result that have a graph.

    A returned module's parameters are left out: they must stay leaves, or it could not be trained.
    """
    return [tensor for tensor in _with_graph(value).values() if not isinstance(tensor, loaded().nn.Parameter)]


def with_gradients(
    function: Callable[..., object], arguments: list[object], weights: "list[Tensor] | None"
) -> tuple[object, "dict[str, Tensor | None] | None"]:
    """Call the reference's function. Return its result, and the gradients of its arguments by their paths.

    Those are found only for `weights`, or if the result is a single number.
    """
    inputs: dict[str, Tensor] = {}
    for path, tensor in _with_graph(arguments).items():
        if not any(tensor is other for other in inputs.values()):  # a shared one gets its gradient once
            inputs[path] = tensor
    result = function(*arguments)
    outputs = _outputs(result)
    if not inputs or not (weights or [output.numel() for output in outputs] == [1]):
        return result, None
    found = loaded().autograd.grad(outputs, list(inputs.values()), weights, allow_unused=True)
    return result, dict(zip(inputs, found))


def ask_in_graph(
    values: list[object], as_data: list[object], ask: Callable[[list[object]], Any]
) -> tuple[object, Any]:
    """Ask the reference for a call on these values. Return its result, and what became of the call's objects.

    The result's tensors are joined to the graph of the values, as if they had been computed in this process.
    """
    inputs = _with_graph(values)
    arguments = copy.deepcopy(as_data)  # they may be changed before `backward`
    (result, changes), slopes = ask([*arguments, {WEIGHTS_KEY: None}])

    def backward(weights: "list[Tensor]") -> "list[Tensor | None]":
        """Return the gradient for each input, given the outputs' weights. Ask the reference for them if need be."""
        if slopes:
            found, scale = slopes, weights[0].sum()
        else:
            found, scale = ask([*arguments, {WEIGHTS_KEY: weights}])[1], 1
        return [None if found.get(path) is None else scale * found[path] for path in inputs]

    if outputs := _outputs(result):
        linked = _link().apply(backward, outputs, *inputs.values())
        result = _swapped(result, dict(zip(map(id, outputs), linked)))
    return result, changes


def _swapped(value: Any, new: "dict[int, Tensor]") -> object:
    """Return the value with each item whose id is in `new` replaced, inside lists, tuples and dicts too."""
    if type(value) in (list, tuple):
        return type(value)(_swapped(item, new) for item in value)
    if type(value) is dict:
        return {key: _swapped(item, new) for key, item in value.items()}
    return new.get(id(value), value)


@cache
def _link() -> Any:
    """Return an autograd function that passes its outputs on, and asks the reference for their gradients."""
    function = loaded().autograd.function

    class Link(function.Function):  # type: ignore[name-defined]
        @staticmethod
        def forward(context: Any, backward: object, outputs: "list[Tensor]", *inputs: "Tensor") -> object:
            context.ask = backward
            return tuple(output.detach().clone() for output in outputs)

        @staticmethod
        @function.once_differentiable
        def backward(context: Any, *weights: "Tensor") -> object:
            return None, None, *context.ask(list(weights))

    return Link
