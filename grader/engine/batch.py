"""Grades many submissions on all cores. Each worker takes the next one when it is free."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterable
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

from grader.core.result import Result
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.sandbox.host.doctor import require_room


class Job(NamedTuple):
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
    """Each job's key and result, as it is finished. No process starts until there is a job for it."""
    if scheduler:
        from grader.engine.cluster import grade_on_cluster

        yield from grade_on_cluster(plan, jobs, scheduler, list(private), unconfined)
        return
    require_room(plan.limits, plan.packages)  # so that what is lacking is reported once, here
    waiting, busy = iter(jobs), dict[Connection, tuple[str, Any]]()
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    started: list[tuple[Connection, Any]] = []

    cores = _cores_to_share_out(workers)

    def hand_out(job: Job, worker: tuple[Connection, Any] | None) -> None:
        if worker is None:
            ours, theirs = context.Pipe()
            core = cores.pop() if cores else None
            process = context.Process(
                target=_work, args=(theirs, plan, list(private), os.getpid(), core), daemon=True
            )
            process.start()
            theirs.close()
            started.append(worker := (ours, process))
        busy[worker[0]] = job.key, worker
        with contextlib.suppress(OSError):  # a dead worker shows when it is waited for
            worker[0].send((job.upload, job.previous))

    try:
        for _, job in zip(range(workers), waiting):
            hand_out(job, None)
        upcoming = next(waiting, None)
        while busy:
            ready: Any = wait(list(busy))[0]
            key, worker = busy.pop(ready)
            try:
                result = ready.recv()
            except (EOFError, OSError):
                result, worker = withheld(plan, "The worker process died."), None
            if upcoming:
                hand_out(upcoming, worker)
            yield key, result
            upcoming = next(waiting, None)
    finally:
        for connection, process in started:
            with contextlib.suppress(OSError):
                process.terminate() if connection in busy else connection.send(None)
        for connection, process in started:
            process.join()
            connection.close()


def _cores_to_share_out(workers: int) -> list[int]:
    """A judge and its sandbox are quicker on one core. With cores to spare, the system finds the idle ones."""
    cores = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
    return cores if len(cores) == workers else []


def _work(connection: Connection, plan: Plan, private: list[Path], parent: int, core: int | None) -> None:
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
        while order := connection.recv():
            connection.send(engine.grade_upload(order[0], previous=order[1]))
