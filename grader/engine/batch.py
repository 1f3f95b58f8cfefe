"""Grades many submissions on all cores. Each worker takes the next one when it is free."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Container, Generator, Iterable, Iterator
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple, cast

from grader.core.result import Result
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.errors import GraderError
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
    """Yield each job's key and result as it is finished. No process starts until there is a job for it.

    Raise UsageError, before any student's code is run, if it cannot be confined and `unconfined` does not allow that.
    """
    if scheduler:
        from grader.engine.cluster import grade_on_cluster

        yield from grade_on_cluster(plan, jobs, scheduler, list(private), unconfined)
        return
    require_room(plan.limits, plan.packages)  # so that what is lacking is reported once, here
    yield from _grade_on_cores(plan, iter(jobs), workers, list(private), unconfined)


def _grade_on_cores(
    plan: Plan, jobs: Iterator[Job], workers: int, private: list[Path], unconfined: bool
) -> Iterator[tuple[str, Result]]:
    """Yield each job's key and result from worker processes that each keep an engine warm.

    If a worker dies, its job is withheld and a new worker takes its place.
    """
    processes: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, str] = {}  # with the key of each one's job
    cores = _cores_to_share_out(workers)

    def start(job: Job, worker: Connection | None = None) -> None:
        """Send the job to an idle worker, or to a new one if none is given, and mark that worker as busy."""
        if worker is None:
            worker, process = _new_worker(plan, private, unconfined, next(cores, None))
            processes[worker] = process
        busy[worker] = job.key
        with contextlib.suppress(OSError):  # a dead worker shows when it is waited for
            worker.send(job)

    try:
        for job in islice(jobs, workers):
            start(job)
        while busy:
            upcoming = next(jobs, None)  # read from the gradebook while the workers are busy
            worker = cast(Connection, wait(list(busy))[0])
            key = busy.pop(worker)
            try:
                result, idle = worker.recv(), worker
            except (EOFError, OSError):
                result, idle = withheld(plan, "The worker process died."), None
            if isinstance(result, GraderError):
                raise result
            if upcoming:
                start(upcoming, idle)
            yield key, result
    finally:
        _stop(processes, busy)


def _new_worker(
    plan: Plan, private: list[Path], unconfined: bool, core: int | None
) -> tuple[Connection, BaseProcess]:
    """Start a worker process, and return our end of its pipe with the process."""
    # A fork shares the plan's memory, but is safe only on Linux.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    ours, theirs = context.Pipe()
    process = context.Process(
        target=_work, args=(theirs, plan, private, unconfined, os.getpid(), core), daemon=True
    )
    process.start()
    theirs.close()
    return ours, process


def _stop(processes: dict[Connection, BaseProcess], busy: Container[Connection]) -> None:
    """End the workers. An idle one is asked to, so that it closes its sandbox first."""
    for worker, process in processes.items():
        with contextlib.suppress(OSError):
            if worker in busy:
                process.terminate()
            else:
                worker.send(None)
    for worker, process in processes.items():
        process.join()
        worker.close()


def _cores_to_share_out(workers: int) -> Iterator[int]:
    """Yield a core for each worker, if there are as many workers as cores; otherwise none.

    A judge and its sandbox are quicker on one core. But with cores to spare, the system finds the idle ones.
    """
    if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) == workers:
        yield from cores


def _work(
    connection: Connection, plan: Plan, private: list[Path], unconfined: bool, parent: int, core: int | None
) -> None:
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
        refusal = None if unconfined else _why_unfit(engine)
        while job := connection.recv():
            connection.send(refusal or engine.grade_upload(job.upload, previous=job.previous))


def _why_unfit(engine: Engine) -> GraderError | None:
    """Return the error that ends the whole run, if the engine's sandbox does not start or does not confine."""
    try:
        engine.probe().require_confinement()
    except GraderError as error:
        return error
    return None
