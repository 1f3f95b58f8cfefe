"""Carries gradients through a stand-in, whose graph is in the reference's process.

The reference keeps nothing between calls: asked for a gradient, it computes its result again.
"""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from grader.sandbox.guest.pytorch import loaded, tensors_in

if TYPE_CHECKING:
    from torch import Tensor

KEY = "<autograd>"  # of a dict that follows the arguments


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
        value, self._slopes = self._ask([*self._arguments, {KEY: {"weights": None}}])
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
            found = self._ask([*self._arguments, {KEY: {"weights": weights}}])[1]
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
