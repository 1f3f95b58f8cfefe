"""Runs the site's worker processes. They are started again if they die, and end when the web process does."""

import base64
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
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Protocol

from grader.core.result import ProblemResult, Result
from grader.core.terminal import printable
from grader.core.view import fails, not_passing
from grader.engine.engine import Engine, withheld
from grader.engine.paper_files import question_names
from grader.engine.plan import Plan
from grader.engine.unpack import unpack
from grader.errors import GraderError, UsageError
from grader.sandbox.host.doctor import require_confinement
from grader.site import uploads
from grader.site.paper import adds_work
from grader.site.uploads import CheckedProblem, Report, entries_in
from grader.student import text
from grader.term.store import TermStore

TROUBLE_SECONDS = 2
NICENESS = 8  # so that pages come first. Any nicer, and other programs could starve the workers
_SPAWN = multiprocessing.get_context("spawn")  # the web process has threads, so it must not fork

SLOW_SECONDS = 5  # after such a check, a student's next is left to the first worker, so the others stay free
MAX_ENGINES = 2


class Worker(Protocol):
    """A job that runs in steps, in a process of its own. `step` says whether there may be more to do at once."""

    term: Path
    pause_seconds: float

    def step(self, site: TermStore) -> bool: ...

    def close(self) -> None: ...


def require_sandbox(private: list[Path]) -> None:
    """Raise UsageError unless student code can be confined here, and kept from reading `private`."""
    try:
        require_confinement(private, unconfined=False)
    except UsageError as error:
        cause = str(error).partition(": see")[0]
        raise UsageError(f"{cause}, and the site never runs it unconfined. See `grader doctor`.") from None


@contextlib.contextmanager
def workers(grading: Worker, private: list[Path], jobs: int) -> Iterator[None]:
    """Run the workers during the block. There is one checker more than `jobs`, for slow code to hold up."""
    term = grading.term
    with TermStore(term) as site:
        uploads.release_turns(site)
    checkers = [Checker(term, private, number) for number in range(jobs + 1)]
    stopped = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=([*checkers, grading], stopped))
    supervisor.start()
    try:
        yield
    finally:
        stopped.set()
        supervisor.join()


def _supervise(workers: list[Worker], stopped: threading.Event) -> None:
    """Keep a process running with a copy of each worker, until `stopped` is set."""
    running: dict[Worker, BaseProcess] = {}
    while not stopped.is_set():
        for worker in workers:
            if worker in running and running[worker].is_alive():
                continue
            process = _SPAWN.Process(target=_work, args=(os.getpid(), worker))
            try:
                process.start()
                running[worker] = process
            except (OSError, MemoryError) as error:
                log(f"A worker could not be started, and will be tried again: {error!r}")
        stopped.wait(1)
    for started in running.values():
        started.terminate()
    for started in running.values():
        started.join(10)
        started.kill()


def log(message: str) -> None:
    """Write to the site's log, unless the log is on the disk that is full."""
    with contextlib.suppress(OSError):
        print(printable(message), file=sys.stderr, flush=True)


def run_in_subprocess(function: Callable[..., object], *arguments: object) -> None:
    """Run a long report in a process of its own, so that it slows nobody's page."""
    with ProcessPoolExecutor(1, _SPAWN, _follow, (os.getpid(), 4)) as pool:
        pool.submit(_call, function, *arguments).result()


def _call(function: Callable[..., object], *arguments: object) -> None:
    """Call a function and drop its result, which need not be sent back."""
    function(*arguments)


def _follow(parent: int, niceness: int) -> None:
    """Make this process end when the web process does, ignore Ctrl-C, and run at a lower priority."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)  # limits on student code are in CPU time, so this costs no marks
    if sys.platform == "linux":
        from grader.sandbox.guest.linux import die_with_parent

        die_with_parent()
    if os.getppid() != parent:
        sys.exit()


def _work(parent: int, worker: Worker) -> None:
    """Call the worker's `step` for as long as the web process lives. A trouble that repeats is logged once."""
    _follow(parent, NICENESS)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    logged = ""
    with contextlib.closing(worker):
        while os.getppid() == parent:
            try:
                with TermStore(worker.term) as site:
                    while os.getppid() == parent:
                        if not worker.step(site):
                            time.sleep(worker.pause_seconds)
                        logged = ""
            except Exception as error:
                trouble = str(error) if isinstance(error, GraderError | OSError) else traceback.format_exc()
                if trouble != logged:
                    log(trouble)
                logged = trouble
                time.sleep(TROUBLE_SECONDS)


class Checker:
    """Runs public checks. Its plan is the hand-out's, so it has no hidden case to give away."""

    pause_seconds = 0.1

    def __init__(self, term: Path, private: list[Path], number: int) -> None:
        self.term, self.private, self.number = term, private, number
        self._engines: dict[str, Engine] = {}  # by plan, the last used last

    def step(self, site: TermStore) -> bool:
        """Check the next upload, and say whether there was one."""
        if not (upload := uploads.take_turn(site, self.number, slow_too=self.number == 0)):
            return False
        key = site.assignments(removed_too=True)[upload.assignment].public_plan
        result_files = {}
        try:
            engine = self._engine(site, key)
            result_files = engine.plan.result_files
            unpacked = unpack(entries_in(site, upload), question_names(engine.plan))
            start = time.monotonic()
            result = engine.grade_upload(unpacked)
        except UsageError as error:  # such as a package that this machine lacks
            result, start = withheld(Plan.loads(site.content(key)), str(error)), time.monotonic()
        for image in result.get("images", {}).values():  # for the page on which a student chooses among them
            site.keep(base64.b64decode(image))
        uploads.store_report(
            site, upload, _report_of(result, upload, result_files), time.monotonic() - start > SLOW_SECONDS
        )
        if result["status"] == "withheld":
            self.close()
            raise UsageError(f"A public check of {upload.assignment} failed: {result['fault']}")
        return True

    def close(self) -> None:
        while self._engines:
            self._engines.popitem()[1].close()

    def _engine(self, site: TermStore, key: str) -> Engine:
        """Return an engine for the plan stored under `key`. Only the most recently used few are kept open."""
        engine = self._engines.pop(key, None)
        self._engines[key] = engine or Engine(Plan.loads(site.content(key)), self.private)
        if len(self._engines) > MAX_ENGINES:
            self._engines.pop(next(iter(self._engines))).close()
        return self._engines[key]


def _report_of(result: Result, upload: uploads.Upload, result_files: dict[str, str]) -> Report:
    """Return what `grader check` would say. An upload with no work in it does not replace an earlier one."""
    problems = result["problems"]
    if result["status"] == "withheld":
        has_work, summary = True, "The check could not be run. Your work is kept, and will be graded."
    elif adds_work(result, upload.filename, upload.kept, result_files):
        has_work, summary = True, text.tally(problems)
    else:
        has_work, summary = False, "No work was found in it."
    return Report(
        has_work=has_work,
        summary=summary,
        notes=[printable(note) for note in result["notes"]],
        file=printable(result.get("file", "")),
        checksum=result.get("checksum", ""),
        problems=[_checked(problem, problems) for problem in problems],
        pages=result.get("paper", []),
    )


def _checked(problem: ProblemResult, problems: list[ProblemResult]) -> CheckedProblem:
    """Return one problem's part of a public check: its verdict, its colour and the rows that explain it."""
    if fails(problem):
        tone = "bad"
    elif not_passing([problem]):
        tone = "idle"
    else:
        tone = "good"
    rows = text.explain(problem, problems)
    return CheckedProblem(name=problem["name"], verdict=text.verdict(problem), tone=tone, rows=rows)
