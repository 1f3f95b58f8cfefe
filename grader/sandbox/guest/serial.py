"""Runs in this process the work that student code gives to other processes, which the sandbox cannot start.

The results are those that the student sees at home. Arguments are copied, as they are on their way to a worker.
"""

import concurrent.futures
import contextlib
import copy
import multiprocessing
import multiprocessing.dummy
import multiprocessing.heap
import multiprocessing.pool
import os
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from types import SimpleNamespace
from typing import Any

from grader.sandbox.guest import pytorch

Function = Callable[..., object]
Rows = Iterable[Iterable[object]]  # the arguments of several calls

_managed: dict[int, object] = {}  # what managers have made, by id; a worker shares these and gets no copy


def _run(function: Function, arguments: Iterable[object], keywords: dict[str, object]) -> Future[object]:
    """Call the function on copies of its arguments, and return a finished future."""
    future: Future[object] = Future()
    try:
        arguments, keywords = copy.deepcopy((tuple(arguments), keywords), memo=dict(_managed))
        future.set_result(function(*arguments, **keywords))
    except Exception as error:
        future.set_exception(error)
    return future


class SerialExecutor(concurrent.futures.Executor):
    """Takes the place of `ProcessPoolExecutor`."""

    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: object = None,
        initializer: Function | None = None,
        initargs: Iterable[object] = (),
        **options: object,
    ) -> None:
        if initializer:
            initializer(*initargs)

    def submit(self, function: Function, /, *arguments: object, **keywords: object) -> Any:
        return _run(function, arguments, keywords)


class _Finished:
    """Takes the place of a pool's `AsyncResult`."""

    def __init__(self, future: Future[object], callback: Function | None, on_error: Function | None) -> None:
        self.get = future.result
        self._error = future.exception()
        if callback and not self._error:
            callback(future.result())
        if on_error and self._error:
            on_error(self._error)

    def wait(self, timeout: float | None = None) -> None:
        pass

    def ready(self) -> bool:
        return True

    def successful(self) -> bool:
        return self._error is None


class SerialPool:
    """Takes the place of `multiprocessing.Pool`. Its parameters have the names that they have there."""

    def __init__(
        self,
        processes: int | None = None,
        initializer: Function | None = None,
        initargs: Iterable[object] = (),
        *others: object,
        **options: object,
    ) -> None:
        if initializer:
            initializer(*initargs)

    def apply(
        self, func: Function, args: Iterable[object] = (), kwds: dict[str, object] | None = None
    ) -> object:
        return _run(func, args, kwds or {}).result()

    def map(self, func: Function, iterable: Iterable[object], chunksize: int | None = None) -> list[object]:
        return [self.apply(func, [item]) for item in iterable]

    def starmap(self, func: Function, iterable: Rows, chunksize: int | None = None) -> list[object]:
        return [self.apply(func, arguments) for arguments in iterable]

    def imap(self, func: Function, iterable: Iterable[object], chunksize: int = 1) -> Iterator[object]:
        return iter(self.map(func, iterable))

    imap_unordered = imap

    def apply_async(
        self,
        func: Function,
        args: Iterable[object] = (),
        kwds: dict[str, object] | None = None,
        callback: Function | None = None,
        error_callback: Function | None = None,
    ) -> _Finished:
        return _Finished(_run(func, args, kwds or {}), callback, error_callback)

    def map_async(
        self, func: Function, iterable: Iterable[object], chunksize: object = None, **calls: Any
    ) -> _Finished:
        return self.apply_async(lambda: self.map(func, iterable), **calls)

    def starmap_async(
        self, func: Function, iterable: Rows, chunksize: object = None, **calls: Any
    ) -> _Finished:
        return self.apply_async(lambda: self.starmap(func, iterable), **calls)

    def close(self) -> None:
        pass

    join = terminate = close

    def __enter__(self) -> "SerialPool":
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class _Manager(contextlib.AbstractContextManager["_Manager"]):
    """Takes the place of `multiprocessing.Manager`. Within one process, ordinary lists and dicts are shared."""

    def __getattr__(self, name: str) -> Function:
        kind = getattr(multiprocessing.dummy, name)

        def make(*arguments: object, **keywords: object) -> object:
            """Make a shared list, dict or the like, and register it so that it is never copied as an argument."""
            made = kind(*arguments, **keywords)
            _managed[id(made)] = made
            return made

        return make

    def __exit__(self, *exception: object) -> None:
        pass


class _Queue(queue.Queue[object]):
    """Takes the place of the queues between processes, which have a few more methods."""

    def close(self) -> None:
        pass

    join_thread = cancel_join_thread = close


def _shared_memory(size: int) -> SimpleNamespace:
    """Return the memory behind a `multiprocessing.Value` or `Array`, which here needs no file."""
    memory = memoryview(bytearray(size))
    return SimpleNamespace(create_memoryview=lambda: memory)


def replace_process_pools() -> None:
    """Replace the standard library's pools and joblib's. Call it before the assignment's packages are imported."""
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # so that `n_jobs=-1` runs one job after another
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # `torch.compile` would start a compiler
    vars(concurrent.futures)["ProcessPoolExecutor"] = SerialExecutor
    vars(multiprocessing.pool).update(Pool=SerialPool, ThreadPool=SerialPool)
    vars(multiprocessing.heap)["BufferWrapper"] = _shared_memory
    replacements: dict[str, object] = {"Pool": SerialPool, "Manager": _Manager}
    replacements |= dict.fromkeys(["Queue", "SimpleQueue", "JoinableQueue"], _Queue)
    # A single process becomes a thread, which shares queues and locks with its parent in the same way.
    for name in ("Process", "Pipe", "Lock", "RLock", "Event", "Condition", "Semaphore", "Barrier"):
        replacements[name] = getattr(multiprocessing.dummy, name)
    vars(multiprocessing).update(replacements)
    for method in multiprocessing.get_all_start_methods():  # what `get_context` returns
        vars(multiprocessing.get_context(method)).update(replacements)


def replace_data_loader_workers() -> None:
    """Make torch's `DataLoader` load in this process, whatever `num_workers` says. The batches are the same."""
    if not (torch := pytorch.loaded()):
        return
    loader = torch.utils.data.DataLoader
    usual = loader._get_iterator

    def without_workers(own: object) -> object:
        """Return an iterator over a copy of the loader that has no workers."""
        serial = copy.copy(own)
        vars(serial).update(num_workers=0, timeout=0, pin_memory=False)
        return usual(serial)

    loader._get_iterator = without_workers
