"""Makes code that draws without a generator of ours give the same numbers each time."""

import _random
import array
import contextlib
import ctypes
import os
import random
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np

from grader.sandbox.guest import pytorch

# These are kept, since a student may write `np.random.seed = 0` and so replace one.
_seed_random, _seed_numpy = random.Random.seed, np.random.seed
_global_random: random.Random = vars(random)["_inst"]


def _memory_of(generator: _random.Random) -> memoryview:
    """Return the bytes in which CPython keeps a generator's state. They hold numbers, and no pointer."""
    start, stop = object.__basicsize__, _random.Random.__basicsize__
    return memoryview((ctypes.c_char * (stop - start)).from_address(id(generator) + start)).cast("B")


_entropy = random.Random(0)  # takes the place of the system's randomness, for generators that get no seed
_entropy_memory, _global_memory = _memory_of(_entropy), _memory_of(_global_random)


@lru_cache(maxsize=64)
def _seeded_memory(seed: int) -> bytes:
    generator = _random.Random(seed)  # the base class, whose methods nobody can replace
    return bytes(_memory_of(generator))


class GlobalStates(TypedDict):
    """The states of Python's, numpy's and torch's global generators, as plain data."""

    python: tuple[int, bytes, float | None]
    numpy: tuple[Any, ...]
    torch: bytes | None


def seed_globals(seed: int, torch_seed: int | None = None) -> None:
    """Seed the global generators, and the source from which unseeded generators start."""
    # This runs before every call. Copying a state's bytes is about fifty times as fast as `seed` or `setstate`.
    _entropy_memory[:] = _seeded_memory(~seed * 7919)  # not the stream of `random` itself
    _global_memory[:] = _seeded_memory(seed)
    vars(_global_random)["gauss_next"] = None
    _seed_numpy(seed % 2**32)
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
    kind, key, position, *rest = states["numpy"]
    if not 0 <= position <= len(key) == 624:  # numpy would read outside its array
        raise ValueError("not a state of numpy's generator")
    if getattr(key, "dtype", None) == np.uint32:
        key = key.tolist()  # numpy reads a list twenty times as fast
    np.random.set_state((kind, key, position, *rest))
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

    _set_seeders(seed, seed.__get__(_global_random), _entropy.getrandbits)


def _set_seeders(method: Any, function: Callable[..., None], numpy_bits: object) -> None:
    """Replace the functions by which `random.Random`, the module `random` and numpy seed their generators."""
    random.Random.seed = method  # type: ignore[method-assign]
    random.seed = function
    vars(np.random.bit_generator)["randbits"] = numpy_bits
