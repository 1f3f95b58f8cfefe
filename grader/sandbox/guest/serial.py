"""Runs in this process the work that student code gives to other processes, which the sandbox cannot start.

The results are those that the student sees at home. Arguments are copied, as they are on their way to a worker.
"""

import concurrent.futures
import copy
import multiprocessing
import multiprocessing.context
import multiprocessing.dummy
import multiprocessing.pool
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from grader.sandbox.guest import pytorch

Function = Callable[..., Any]


def _run(
    function: Function, arguments: Iterable[Any], keywords: dict[str, Any]
) -> "concurrent.futures.Future[Any]":
    """Call the function on copies of its arguments, and return a finished future."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    try:
        future.set_result(function(*copy.deepcopy(tuple(arguments)), **copy.deepcopy(keywords)))
    except Exception as error:
        future.set_exception(error)
    return future


class SerialExecutor(concurrent.futures.Executor):
    """Takes the place of `ProcessPoolExecutor`."""

    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: Any = None,
        initializer: Function | None = None,
        initargs: Iterable[Any] = (),
        **options: Any,
    ) -> None:
        if initializer:
            initializer(*initargs)

    def submit(self, function: Function, /, *arguments: Any, **keywords: Any) -> Any:
        return _run(function, arguments, keywords)


class _Finished:
    """Takes the place of a pool's `AsyncResult`."""

    def __init__(
        self, future: "concurrent.futures.Future[Any]", callback: Function | None, on_error: Function | None
    ) -> None:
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
        initargs: Iterable[Any] = (),
        *others: Any,
        **options: Any,
    ) -> None:
        if initializer:
            initializer(*initargs)

    def apply(self, func: Function, args: Iterable[Any] = (), kwds: dict[str, Any] | None = None) -> Any:
        return _run(func, args, kwds or {}).result()

    def map(self, func: Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return [self.apply(func, [item]) for item in iterable]

    def starmap(self, func: Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return [self.apply(func, arguments) for arguments in iterable]

    def imap(self, func: Function, iterable: Iterable[Any], chunksize: int = 1) -> Iterator[Any]:
        return iter(self.map(func, iterable))

    imap_unordered = imap

    def apply_async(
        self,
        func: Function,
        args: Iterable[Any] = (),
        kwds: dict[str, Any] | None = None,
        callback: Function | None = None,
        error_callback: Function | None = None,
    ) -> _Finished:
        return _Finished(_run(func, args, kwds or {}), callback, error_callback)

    def map_async(
        self, func: Function, iterable: Iterable[Any], chunksize: Any = None, **calls: Any
    ) -> _Finished:
        return self.apply_async(lambda: self.map(func, iterable), **calls)

    def starmap_async(
        self, func: Function, iterable: Iterable[Any], chunksize: Any = None, **calls: Any
    ) -> _Finished:
        return self.apply_async(lambda: self.starmap(func, iterable), **calls)

    def close(self) -> None:
        pass

    join = terminate = close

    def __enter__(self) -> "SerialPool":
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def replace_process_pools() -> None:
    """Replace the standard library's pools and joblib's. Call it before the assignment's packages are imported."""
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # so that `n_jobs=-1` runs one job after another
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # `torch.compile` would start a compiler
    vars(concurrent.futures)["ProcessPoolExecutor"] = SerialExecutor
    vars(multiprocessing)["Pool"] = SerialPool
    context: Any = multiprocessing.context.BaseContext
    context.Pool = staticmethod(SerialPool)
    vars(multiprocessing.pool).update(Pool=SerialPool, ThreadPool=SerialPool)
    # A single process becomes a thread, which shares queues and locks with its parent in the same way.
    for name in (
        "Process",
        "Queue",
        "JoinableQueue",
        "Manager",
        "Lock",
        "RLock",
        "Event",
        "Semaphore",
        "Pipe",
    ):
        vars(multiprocessing)[name] = getattr(multiprocessing.dummy, name)


def replace_data_loader_workers() -> None:
    """Make torch's `DataLoader` load in this process, whatever `num_workers` says. The batches are the same."""
    if not (torch := pytorch.loaded()):
        return
    loader = torch.utils.data.DataLoader
    usual = loader._get_iterator

    def without_workers(own: Any) -> Any:
        serial = copy.copy(own)
        vars(serial).update(num_workers=0, timeout=0, pin_memory=False)
        return usual(serial)

    loader._get_iterator = without_workers
