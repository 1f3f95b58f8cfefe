"""Makes other inputs from an author's own, each of a kind that the author can be told to add."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from grader.core.values.tensors import Tensor
from grader.engine.plan import PlannedTrial


def variants_of(trial: PlannedTrial, all_trials: list[PlannedTrial]) -> Iterator[tuple[str, PlannedTrial]]:
    """Yield the trial with one argument changed, after a description such as "x has a negative entry"."""
    for name, value in trial.arguments.items():
        if name in trial.options.get("objects", {}):
            continue
        if not all(_has_structure(other.arguments.get(name)) for other in all_trials):
            for description, changed in _changes(value):
                yield f"{name} {description}", replace(trial, arguments=trial.arguments | {name: changed})


def _has_structure(value: object) -> bool:
    """Return whether an array is a distribution or a symmetric matrix, which any change to one entry would spoil."""
    x = np.asarray(value.entries if isinstance(value, Tensor) else value if type(value) is np.ndarray else 0)
    if x.dtype.kind != "f" or not x.ndim:
        return False
    with np.errstate(all="ignore"):
        is_symmetric = x.ndim > 1 and x.shape[-1] == x.shape[-2] and np.allclose(x, np.swapaxes(x, -1, -2))
        return bool(is_symmetric or np.allclose(x.sum(), 1) or np.allclose(x.sum(axis=-1), 1))


def _changes(value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) is bool:
        yield f"is {not value}", not value
    elif type(value) in (int, float):
        yield from _of_number(value)
    elif type(value) is str:
        yield from _of_text(value)
    elif type(value) in (list, tuple) and value:
        yield from ((description, type(value)(items)) for description, items in _of_list(list(value)))
    elif type(value) is np.ndarray and value.size and value.dtype.kind in "if":
        yield from _of_array(value)
    elif isinstance(value, Tensor):
        yield from ((description, replace(value, entries=x)) for description, x in _changes(value.entries))


def _of_number(number: float) -> Iterator[tuple[str, object]]:
    others = [number + 1, number / 2, number * 3, 1, 0, -number]
    for other in dict.fromkeys(map(type(number), others)):
        if other != number:
            yield f"is {other:.3g}", other


def _of_text(text: str) -> Iterator[tuple[str, object]]:
    yield (
        "has both capital and small letters",
        text[: len(text) // 2].upper() + text[len(text) // 2 :].lower(),
    )
    yield "has spaces at its ends", f" {text} "
    yield "repeats itself", f"{text} {text}"
    yield "is empty", ""


def _of_list(items: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yield other inputs that are made from a list argument, each after a description such as "has one item"."""
    yield f"has {len(items) + 1} items, two of them equal", [items[0], *items]
    yield "has one item", items[:1]
    if type(items[0]) in (int, float):
        yield "has a negative item", [-abs(items[0]) - 1, *items[1:]]
        yield "has a 0", [items[0] * 0, *items[1:]]
    yield "is empty", []
    yield "is in another order", items[1:] + items[:1]


def _of_array(x: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    def with_first(entry: object) -> np.ndarray:
        changed = x.copy()
        changed.flat[0] = entry
        return changed

    yield "is in another order", np.roll(x, 1)
    if x.dtype.kind == "f":  # Integers are often labels, of which not every one is allowed.
        yield "has entries of very different sizes", with_first(10 * np.abs(x).max() + 1)
        yield "has a negative entry", with_first(-np.abs(x).max() - 1)
        yield "has an entry that is 0", with_first(0)
    if x.ndim:
        yield f"has {len(x) + 1} entries or rows, two of them equal", np.concatenate([x[:1], x])
