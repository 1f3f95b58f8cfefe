"""Grades many submissions on all cores. Each worker takes the next one when it is free."""

import contextlib
import gc
import importlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple, cast

from grader.core.result import Result
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.errors import SandboxError
from grader.sandbox.host.backends import ForkBackend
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
    """Yield each job's key and result as it is finished. No worker starts until there is a job for it.

    Raise UsageError, before any student's code is run, if it cannot be confined and `unconfined` does not allow that.
    """
    if scheduler:
        from grader.engine.cluster import grade_on_cluster

        yield from grade_on_cluster(plan, jobs, scheduler, list(private), unconfined)
        return
    require_room(plan.limits, plan.packages)  # so that what is lacking is reported once, here
    with Engine(plan, private) as engine:
        if not unconfined:
            engine.probe().require_confinement()
        if workers > 1:
            _import_for_judges(engine)
        yield from _grade_on_cores(engine, iter(jobs), workers)


def _import_for_judges(engine: Engine) -> None:
    """Import the libraries of the values that properties are given, which each worker would otherwise import."""
    properties = [case for problem in engine.plan.problems for case in problem.cases if case.is_property]
    if sys.platform == "linux" and any("types" in case.trials[0].options for case in properties):
        for module in {"torch", "pandas"}.intersection(engine.backend.modules):
            importlib.import_module(module)


def _grade_on_cores(engine: Engine, jobs: Iterator[Job], workers: int) -> Iterator[tuple[str, Result]]:
    """Yield each job's key and result from worker processes that each keep an engine warm.

    If a worker dies, its job is withheld and a new worker takes its place.
    """
    processes: dict[Connection, BaseProcess] = {}
    busy: dict[Connection, str] = {}  # with the key of each one's job
    cores = _cores_to_share_out(workers)

    def start(job: Job, worker: Connection | None = None) -> None:
        """Send the job to an idle worker, or to a new one if none is given, and mark that worker as busy."""
        if worker is None:
            worker, process = _new_worker(engine, next(cores, None))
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
                result, idle = withheld(engine.plan, "The worker process died."), None
            if upcoming:
                start(upcoming, idle)
            yield key, result
    finally:
        _stop(processes, busy)


def _new_worker(engine: Engine, core: int | None) -> tuple[Connection, BaseProcess]:
    """Start a worker process with an engine like this one, and return our end of its pipe with the process."""
    open_engine, warm = partial(Engine, engine.plan, engine.private), []
    with contextlib.ExitStack() as stack:
        if sys.platform == "linux" and isinstance(engine.backend, ForkBackend):
            with contextlib.suppress(SandboxError):  # The worker then starts a warm process of its own.
                backend, pid = engine.backend.for_worker()
                stack.callback(backend.close)
                open_engine, warm = partial(engine.with_backend, backend), [pid]
        # A fork shares the plan's memory, but is safe only on Linux.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        ours, theirs = context.Pipe()
        stack.callback(theirs.close)
        process = context.Process(
            target=_work, args=(theirs, open_engine, warm, os.getpid(), core), daemon=True
        )
        process.start()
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
    connection: Connection, open_engine: Callable[[], Engine], warm: list[int], parent: int, core: int | None
) -> None:
    """Grade jobs in a worker process, until None comes or the parent is gone.

    `warm` has the id of its warm process, if that is running already.
    """
    gc.freeze()  # or each collection would walk the plan
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        from grader.sandbox.guest import linux

        linux.keep_freed_memory()
        for pid in [0, *warm]:
            with contextlib.suppress(OSError):
                # With batch scheduling, a reply does not wake the judge until the sandbox waits.
                os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))
                if core is not None:
                    os.sched_setaffinity(pid, [core])
        linux.die_with_parent()
        if os.getppid() != parent:
            return
    with open_engine() as engine, contextlib.suppress(EOFError):
        while job := connection.recv():
            connection.send(engine.grade_upload(job.upload, previous=job.previous))
