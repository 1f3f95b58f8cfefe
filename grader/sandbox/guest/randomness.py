"""Makes code that draws without a generator of ours give the same numbers each time."""

import array
import contextlib
import os
import random
from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np

from grader.sandbox.guest import pytorch

_entropy = random.Random(0)  # takes the place of the system's randomness, for generators that get no seed
_seed_random = random.Random.seed


class GlobalStates(TypedDict):
    """The states of Python's, numpy's and torch's global generators, as plain data."""

    python: tuple[int, bytes, float | None]
    numpy: tuple[Any, ...]
    torch: bytes | None


def seed_globals(seed: int, torch_seed: int | None = None) -> None:
    """Seed the global generators, and the source from which unseeded generators start."""
    _seed_random(_entropy, ~seed * 7919)  # not the stream of `random` itself
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := pytorch.loaded():
        torch.default_generator.manual_seed(seed if torch_seed is None else torch_seed)


def global_states() -> GlobalStates:
    """Return the present states of the global generators."""
    version, words, gauss = random.getstate()
    torch = pytorch.loaded()
    return GlobalStates(
        python=(version, array.array("L", words).tobytes(), gauss),
        numpy=tuple(np.random.get_state()),
        torch=torch.default_generator.get_state().numpy().tobytes() if torch else None,
    )


def set_global_states(states: GlobalStates) -> None:
    """Put the global generators into these states, which may come from a student's process."""
    version, words, gauss = states["python"]
    random.setstate((version, tuple(array.array("L", words)), gauss))
    _, key, position, *_ = states["numpy"]
    if not 0 <= position <= len(key) == 624:  # numpy would read outside its array
        raise ValueError("not a state of numpy's generator")
    np.random.set_state(states["numpy"])
    if (torch := pytorch.loaded()) and states["torch"]:
        torch.default_generator.set_state(torch.frombuffer(bytearray(states["torch"]), dtype=torch.uint8))


def replace_system_randomness() -> None:
    """Make every source of randomness in this process repeatable, for good. Only the sandbox may call it."""
    _seed_new_generators()
    vars(os)["urandom"] = vars(random)["_urandom"] = _entropy.randbytes


@contextlib.contextmanager
def repeatably(seed: int = 0) -> Iterator[None]:
    """Seed all generators inside the block, and then put them back. This is for authors' and notebooks' processes."""
    states, entropy = global_states(), _entropy.getstate()
    usual = random.Random.seed, random.seed, vars(np.random.bit_generator)["randbits"]
    _seed_new_generators()
    seed_globals(seed)
    try:
        yield
    finally:
        _set_seeders(*usual)
        set_global_states(states)
        _entropy.setstate(entropy)


def _seed_new_generators() -> None:
    """Make `random.Random()`, `default_rng()` and the like take their seeds from `_entropy`."""

    def seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
        _seed_random(generator, _entropy.getrandbits(128) if a is None else a, version)

    _set_seeders(seed, seed.__get__(vars(random)["_inst"]), _entropy.getrandbits)


def _set_seeders(method: Any, function: Any, numpy_bits: object) -> None:
    random.Random.seed = method  # type: ignore[method-assign]
    random.seed = function
    vars(np.random.bit_generator)["randbits"] = numpy_bits
