"""Grades many submissions on all cores. Each worker takes the next one when it is free."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterable
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple, cast

from grader.core.result import Result
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.sandbox.host.doctor import require_room


class Job(NamedTuple):
    """One student's upload to grade."""

    key: str
    upload: Upload
    previous: Result | None = None


def grade_all(
    plan: Plan,
    jobs: Iterable[Job],
    workers: int,
    scheduler: str | None = None,
    private: Iterable[Path] = (),
    unconfined: bool = False,
) -> Generator[tuple[str, Result], None, None]:
    """Yield each job's key and result as it is finished. No process starts until there is a job for it."""
    if scheduler:
        from grader.engine.cluster import grade_on_cluster

        yield from grade_on_cluster(plan, jobs, scheduler, list(private), unconfined)
        return
    require_room(plan.limits, plan.packages)  # so that what is lacking is reported once, here
    waiting = iter(jobs)
    with contextlib.closing(_Pool(plan, list(private), workers)) as pool:
        for job in islice(waiting, workers):
            pool.start(job)
        upcoming = next(waiting, None)  # read from the gradebook while the workers are busy
        while pool.is_busy():
            finished = pool.next_result()
            if upcoming:
                pool.start(upcoming)
            yield finished
            upcoming = next(waiting, None)


class _Pool:
    """Worker processes that each keep an engine warm. One that dies costs only its own job, and is replaced."""

    def __init__(self, plan: Plan, private: list[Path], size: int) -> None:
        self._plan, self._private = plan, private
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, str] = {}  # with the key of each one's job
        self._idle: list[Connection] = []
        self._cores = _cores_to_share_out(size)

    def is_busy(self) -> bool:
        return bool(self._busy)

    def start(self, job: Job) -> None:
        worker = self._idle.pop() if self._idle else self._new_worker()
        self._busy[worker] = job.key
        with contextlib.suppress(OSError):  # a dead worker shows when it is waited for
            worker.send(job)

    def next_result(self) -> tuple[str, Result]:
        worker = cast(Connection, wait(list(self._busy))[0])
        key = self._busy.pop(worker)
        try:
            result = worker.recv()
        except (EOFError, OSError):
            return key, withheld(self._plan, "The worker process died.")
        self._idle.append(worker)
        return key, result

    def close(self) -> None:
        for worker, process in self._processes.items():
            with contextlib.suppress(OSError):
                if worker in self._busy:
                    process.terminate()
                else:
                    worker.send(None)
        for worker, process in self._processes.items():
            process.join()
            worker.close()

    def _new_worker(self) -> Connection:
        # A fork shares the plan's memory, but is safe only on Linux.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        ours, theirs = context.Pipe()
        core = self._cores.pop() if self._cores else None
        arguments = theirs, self._plan, self._private, os.getpid(), core
        self._processes[ours] = context.Process(target=_work, args=arguments, daemon=True)
        self._processes[ours].start()
        theirs.close()
        return cast(Connection, ours)


def _cores_to_share_out(workers: int) -> list[int]:
    """Return a core for each worker, if there are as many workers as cores; otherwise none.

    A judge and its sandbox are quicker on one core. But with cores to spare, the system finds the idle ones.
    """
    if sys.platform == "linux" and len(cores := sorted(os.sched_getaffinity(0))) == workers:
        return cores
    return []


def _work(connection: Connection, plan: Plan, private: list[Path], parent: int, core: int | None) -> None:
    """Grade jobs in a worker process, until None comes or the parent is gone."""
    gc.freeze()  # or each collection would walk the plan
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        from grader.sandbox.guest import linux

        linux.keep_freed_memory()
        with contextlib.suppress(OSError):  # so that a reply does not wake the judge until the sandbox waits
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            if core is not None:
                os.sched_setaffinity(0, [core])
        linux.die_with_parent()
        if os.getppid() != parent:
            return
    with Engine(plan, private) as engine, contextlib.suppress(EOFError):
        while job := connection.recv():
            connection.send(engine.grade_upload(job.upload, previous=job.previous))
