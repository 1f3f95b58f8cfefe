"""What torch needs in a sandboxed process. Nothing here imports it unless the assignment has."""

import os
import sys
from typing import Any


def loaded() -> Any:
    """None unless the real torch has been imported."""
    return sys.modules.get("torch") if "torch._C" in sys.modules else None


def warm_up(scratch: str) -> None:
    """The first optimiser imports torch's compiler, which takes seconds. No student's call should pay for that."""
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


def as_tensor(value: Any) -> Any:
    """A student's own function may take a number or a list where the reference takes a tensor."""
    torch = loaded()
    if isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor):
        return torch.stack(list(value))
    return torch.as_tensor(value)


def tensors_in(value: Any, name: str, numbers: bool = False, depth: int = 8) -> list[tuple[str, Any]]:
    """Each with its path, in an order that is the same in every process. `numbers` makes tensors of those too."""
    torch = loaded()
    if isinstance(value, torch.Tensor):
        return [(name, value)]
    if isinstance(value, torch.nn.Module):
        return [(f"{name}.{path}", found) for path, found in value.named_parameters(remove_duplicate=False)]
    if isinstance(value, int | float):
        return [(name, torch.tensor(float(value)))] if numbers else []
    if isinstance(value, dict | list | tuple):
        keys: Any = sorted(value, key=str) if isinstance(value, dict) else range(len(value))
        parts = {f"{name}[{key!r}]": value[key] for key in keys}
    else:
        held = getattr(value, "__dict__", {}).items()
        parts = {
            f"{name}.{key}": item for key, item in held if isinstance(item, torch.Tensor | torch.nn.Module)
        }
    return [found for path in parts if depth for found in tensors_in(parts[path], path, numbers, depth - 1)]
