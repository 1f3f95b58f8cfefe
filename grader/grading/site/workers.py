"""The site's worker processes. They are started again if they die, and end when the web process does."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from grader.core.errors import GraderError, UsageError
from grader.core.terminal import printable
from grader.gradebook.site import Site, uploads
from grader.sandbox.host.doctor import require_confinement

TROUBLE_SECONDS = 2
NICENESS = 8  # so that pages come first. Any nicer, and other programs could starve the workers
_SPAWN = multiprocessing.get_context("spawn")  # the web process has threads, so it must not fork


def require_sandbox(private: list[Path]) -> None:
    try:
        require_confinement(private, unconfined=False)
    except UsageError as error:
        cause = str(error).partition(": see")[0]
        raise UsageError(f"{cause}, and the site never runs it unconfined. See `grader doctor`.") from None


@contextlib.contextmanager
def workers(term: Path, private: list[Path], jobs: int, scheduler: str | None) -> Iterator[None]:
    """With one checker more than `jobs`, since the first is the one that slow code may hold up."""
    with Site(term) as site:
        uploads.release_turns(site)
    roles: list[tuple] = [("checker", number) for number in range(jobs + 1)]
    roles.append(("keeper", jobs, scheduler))
    stopped = threading.Event()

    def supervise() -> None:
        running: dict[tuple, Any] = {}
        while not stopped.is_set():
            for role in (role for role in roles if role not in running or not running[role].is_alive()):
                with contextlib.suppress(OSError):  # no memory for it, say; it is tried again
                    process = _SPAWN.Process(target=_work, args=(os.getpid(), term, private, *role))
                    process.start()
                    running[role] = process
            stopped.wait(1)
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.join(10)
            process.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopped.set()
        supervisor.join()


def apart(function: Callable[..., object], *arguments: object) -> None:
    """Run a long report in a process of its own, so that it slows nobody's page."""
    with ProcessPoolExecutor(1, _SPAWN, _follow, (os.getpid(), 4)) as pool:
        pool.submit(_call, function, *arguments).result()


def _call(function: Callable[..., object], *arguments: object) -> None:
    function(*arguments)


def _follow(parent: int, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)  # limits on student code are in CPU time, so this costs no marks
    if sys.platform == "linux":
        from grader.sandbox.guest.linux import die_with_parent

        die_with_parent()
    if os.getppid() != parent:
        sys.exit()


def _work(parent: int, term: Path, private: list[Path], role: str, *options: Any) -> None:
    _follow(parent, 0)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    if role == "checker":
        from grader.grading.site.checker import Checker

        worker: Any = Checker(term, private, *options)
    else:
        from grader.grading.site.keeper import Keeper

        worker = Keeper(term, private, *options)
    os.nice(NICENESS)
    told = ""
    with contextlib.closing(worker):
        while os.getppid() == parent:
            try:
                with Site(term) as site:
                    while os.getppid() == parent:
                        if not worker.step(site):
                            time.sleep(worker.pause_seconds)
                        told = ""
            except Exception as error:
                trouble = str(error) if isinstance(error, GraderError | OSError) else traceback.format_exc()
                with contextlib.suppress(OSError):  # the log may be on the disk that is full
                    if trouble != told:
                        print(printable(trouble), file=sys.stderr, flush=True)
                told = trouble
                time.sleep(TROUBLE_SECONDS)
