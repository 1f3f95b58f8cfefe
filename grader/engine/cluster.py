"""Grades on a Dask cluster. Its workers share no disk with us, and each is sent the plan once."""

import threading
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

from grader.core.layout import engine_fingerprint
from grader.core.result import Result
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.errors import UsageError
from grader.sandbox.host.doctor import require_confinement

try:
    import distributed
except ImportError:
    raise UsageError('--scheduler needs Dask: install the extra, as in pip install ".[cluster]".') from None

CONNECT_SECONDS = 10
WORKER_SECONDS = 120
_QUEUED_PER_THREAD = 3


class _Grader(distributed.WorkerPlugin):
    """Lives in every worker, those that join later too, with an engine for each of its threads."""

    def __init__(self, plan: Plan, private: list[Path], unconfined: bool) -> None:
        self.packed, self.private, self.unconfined = plan.dumps(), private, unconfined
        self.version = engine_fingerprint()

    def setup(self, worker: distributed.Worker) -> None:
        self.plan = Plan.loads(self.packed)
        self.private = [*self.private, Path(worker.local_directory)]
        self.engines: dict[int, Engine] = {}

    def teardown(self, worker: distributed.Worker) -> None:
        for engine in self.engines.values():
            engine.close()

    def grade(self, upload: Upload, previous: Result | None) -> Result:
        """Grade an upload with this thread's engine, which is made on first use.

        Raise UsageError if the worker has another version of the grader, or cannot confine student code.
        """
        thread = threading.get_ident()
        if thread not in self.engines:
            if self.version != engine_fingerprint():
                raise UsageError("A worker has another version of the grader: install the same one on all.")
            require_confinement(self.private, self.unconfined)
            self.engines[thread] = Engine(self.plan, self.private)
        return self.engines[thread].grade_upload(upload, previous=previous)


def _grade(plugin: str, upload: Upload, previous: Result | None) -> Result:
    return cast(_Grader, distributed.get_worker().plugins[plugin]).grade(upload, previous)


def grade_on_cluster(
    plan: Plan,
    jobs: Iterable[tuple[str, Upload, Result | None]],
    address: str,
    private: list[Path],
    unconfined: bool,
) -> Iterator[tuple[str, Result]]:
    """Yield each job's key and result as the cluster finishes it. A job that the cluster fails is withheld.

    Only a few jobs are queued for each thread. Raise UsageError if there is no scheduler or no usable worker.
    """
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UsageError(
            f"No Dask scheduler answers at {address}: start one with `dask scheduler`."
        ) from None
    plugin, waiting, keys = f"pset-grader-{uuid.uuid4().hex}", iter(jobs), dict[object, str]()
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (TimeoutError, distributed.TimeoutError):
            raise UsageError(
                f"The scheduler has no worker: start one with `dask worker {address}`."
            ) from None
        client.register_plugin(_Grader(plan, private, unconfined), name=plugin)
        running = distributed.as_completed(loop=client.loop)

        def top_up() -> None:
            """Submit waiting jobs until each of the cluster's threads has its share queued."""
            room = _QUEUED_PER_THREAD * max(sum(client.nthreads().values()), 1) - len(keys)
            for key, upload, previous in islice(waiting, max(room, 0)):
                # Dask would search an argument that is a dict for the keys of tasks.
                future = client.submit(partial(_grade, plugin, upload, previous), pure=False)
                keys[future.key] = key
                running.add(future)

        try:
            top_up()
            for future in running:
                try:
                    result = future.result()
                except UsageError:
                    raise
                except Exception as error:  # Dask has already tried other workers
                    result = withheld(plan, f"The cluster failed: {error!r}")
                key = keys.pop(future.key)
                top_up()
                yield key, result
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(plugin)
