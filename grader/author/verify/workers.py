"""Shares the proofs out between this process and one more for each further core."""

import contextlib
import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, Any, TypeVar

T = TypeVar("T")

# Starting a worker costs about this many CPU seconds, so each waits until that much more has been spent here.
_START_SECONDS = 0.8
_BOOT = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def share_out(
    names: list[str],
    work: Callable[[str], T],
    open_work: Callable[[], AbstractContextManager[Callable[[str], T]]],
) -> dict[str, T]:
    """Return `work(name)` for each name. A worker gets its own `work` from `open_work`, which must be picklable.

    Whatever fails anywhere is done again here at the end, so the first error in the order of `names` is raised.
    """
    waiting, results, finished = deque(names), dict[str, T](), threading.Event()
    folder, errors = os.getcwd(), {}
    feeders = [
        threading.Thread(target=_feed, args=(number, open_work, waiting, results, finished, folder))
        for number in range(1, min(_cores(), len(names) - 1))
    ]
    for feeder in feeders:
        feeder.start()
    try:
        while name := _next(waiting):
            try:
                results[name] = work(name)
            except Exception as error:
                errors[name] = error
                break
    finally:
        waiting.clear()
        finished.set()
        for feeder in feeders:
            feeder.join()
    for name in names:
        if name in errors:
            raise errors[name]
        if name not in results:
            results[name] = work(name)
    return results


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _next(waiting: deque[str]) -> str | None:
    with contextlib.suppress(IndexError):
        return waiting.popleft()
    return None


def _feed(
    number: int,
    open_work: object,
    waiting: deque[str],
    results: dict[str, Any],
    finished: threading.Event,
    folder: str,
) -> None:
    """Start a worker once the work has proved long enough, and give it one name after another."""
    start = time.process_time()
    while time.process_time() - start < _START_SECONDS * (1 + number / 4):
        if finished.wait(0.05):
            return
    if len(waiting) <= number:
        return
    command = [sys.executable, "-c", _BOOT, *sys.path]
    environment = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1") | dict(os.environ)
    with (
        contextlib.suppress(OSError, EOFError, pickle.PickleError),
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, env=environment
        ) as worker,
    ):
        assert worker.stdin and worker.stdout
        _send(open_work, worker.stdin)
        pickle.load(worker.stdout)  # It is ready.
        while name := _next(waiting):
            _send(name, worker.stdin)
            results[name] = pickle.load(worker.stdout)


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def serve() -> None:
    """Work on each name that comes, until the input ends. An error ends it silently, for the parent to meet."""
    gc.set_threshold(50_000)  # as in the `grader` command
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # The author's code may print.
    with contextlib.suppress(Exception, KeyboardInterrupt), pickle.load(requests)() as work:
        _send(None, replies)
        while True:
            _send(work(pickle.load(requests)), replies)
