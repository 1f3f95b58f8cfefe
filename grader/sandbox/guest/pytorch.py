"""Provides what torch needs in a sandboxed process. Nothing here imports it unless the assignment has."""

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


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
