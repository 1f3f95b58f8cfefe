"""Prepares torch for a sandboxed process, and carries gradients through a stand-in.

A stand-in's graph is in the reference's process, which keeps nothing between calls: asked for a gradient, it computes
its result again. Nothing here imports torch unless the assignment has.
"""

import copy
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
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
    """Train a tiny model once.

    The first optimiser imports torch's compiler, which no student's call should pay for.
    """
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
    """Return a number or a list as a tensor.

    A student's own function may take those where the reference takes tensors.
    """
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


@dataclass
class Traced:
    """The reference's end: its function, which also finds the gradients for `weights`, or of a single number."""

    function: Callable[..., Any]
    weights: "list[Tensor] | None" = None
    gradients: "dict[str, Tensor | None] | None" = None

    def __call__(self, *arguments: object) -> Any:
        names = {id(tensor): name for name, tensor in reversed(_with_graph(arguments).items())}
        inputs = {
            name: tensor for name, tensor in _with_graph(arguments).items() if names[id(tensor)] == name
        }
        value = self.function(*arguments)
        outputs = _outputs(value)
        if inputs and (self.weights or [output.numel() for output in outputs] == [1]):
            found = loaded().autograd.grad(outputs, list(inputs.values()), self.weights, allow_unused=True)
            self.gradients = dict(zip(inputs, found))
        return value


class Crossing:
    """The student's end, for one call."""

    def __init__(self, values: Iterable[Any], as_data: list[Any], ask: Callable[[list[Any]], Any]) -> None:
        self._inputs = _with_graph(list(values))
        self._arguments, self._ask = copy.deepcopy(as_data), ask  # they may be changed before `backward`

    def forward(self) -> Any:
        value, self._slopes = self._ask([*self._arguments, {WEIGHTS_KEY: {"weights": None}}])
        return value

    def linked(self, value: object) -> Any:
        """Return the value with its tensors joined to the inputs' graph, as if it had been computed in this process."""
        if not (outputs := _outputs(value)):
            return value
        made = _link().apply(self._backward, outputs, *self._inputs.values())
        return _swapped(value, dict(zip(map(id, outputs), made)))

    def _backward(self, weights: "list[Tensor]") -> "list[Tensor | None]":
        if self._slopes:
            found, scale = self._slopes, weights[0].sum()
        else:
            found = self._ask([*self._arguments, {WEIGHTS_KEY: {"weights": weights}}])[1]
            scale = 1
        return [None if found.get(name) is None else scale * found[name] for name in self._inputs]


def _swapped(value: Any, new: "dict[int, Tensor]") -> Any:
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
        def forward(context: Any, backward: Any, outputs: "list[Tensor]", *inputs: "Tensor") -> Any:
            context.ask = backward
            return tuple(output.detach().clone() for output in outputs)

        @staticmethod
        @function.once_differentiable
        def backward(context: Any, *weights: "Tensor") -> Any:
            return None, None, *context.ask(list(weights))

    return Link
