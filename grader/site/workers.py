"""Runs the site's worker processes. They are started again if they die, and end when the web process does."""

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
from typing import Any

from grader.core.result import ProblemResult, Result
from grader.core.terminal import printable
from grader.core.view import fails, not_passing
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import unpack
from grader.errors import GraderError, UsageError
from grader.sandbox.host.doctor import require_confinement
from grader.site import uploads
from grader.site.uploads import CheckedProblem, Report, entries_of
from grader.student import text
from grader.term.store import TermStore

TROUBLE_SECONDS = 2
NICENESS = 8  # so that pages come first. Any nicer, and other programs could starve the workers
_SPAWN = multiprocessing.get_context("spawn")  # the web process has threads, so it must not fork

Role = tuple[object, ...]
"""The name of a kind of worker, and then the options of its class."""


SLOW_SECONDS = 5  # after such a check, a student's next is left to the first worker, so the others stay free
MAX_ENGINES = 2


def require_sandbox(private: list[Path]) -> None:
    try:
        require_confinement(private, unconfined=False)
    except UsageError as error:
        cause = str(error).partition(": see")[0]
        raise UsageError(f"{cause}, and the site never runs it unconfined. See `grader doctor`.") from None


@contextlib.contextmanager
def workers(term: Path, private: list[Path], jobs: int, scheduler: str | None) -> Iterator[None]:
    """Run the workers during the block. There is one checker more than `jobs`, for slow code to hold up."""
    with TermStore(term) as site:
        uploads.release_turns(site)
    roles: list[Role] = [("checker", number) for number in range(jobs + 1)]
    roles.append(("grading worker", jobs, scheduler))
    stopped = threading.Event()

    supervisor = threading.Thread(target=_supervise, args=(term, private, roles, stopped))
    supervisor.start()
    try:
        yield
    finally:
        stopped.set()
        supervisor.join()


def _supervise(term: Path, private: list[Path], roles: list[Role], stopped: threading.Event) -> None:
    """Keep a process running for each role, until `stopped` is set."""
    running: dict[Role, BaseProcess] = {}
    while not stopped.is_set():
        for role in roles:
            if role in running and running[role].is_alive():
                continue
            process = _SPAWN.Process(target=_work, args=(os.getpid(), term, private, *role))
            try:
                process.start()
                running[role] = process
            except (OSError, MemoryError) as error:
                log(f"A {role[0]} could not be started, and will be tried again: {error!r}")
        stopped.wait(1)
    for worker in running.values():
        worker.terminate()
    for worker in running.values():
        worker.join(10)
        worker.kill()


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
    """Make this process end when the web process does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(niceness)  # limits on student code are in CPU time, so this costs no marks
    if sys.platform == "linux":
        from grader.sandbox.guest.linux import die_with_parent

        die_with_parent()
    if os.getppid() != parent:
        sys.exit()


def _work(parent: int, term: Path, private: list[Path], role: str, *options: Any) -> None:
    """Run a checker or the grading worker in this process, until the web process ends."""
    _follow(parent, 0)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    if role == "checker":
        worker: Any = Checker(term, private, *options)
    else:
        from grader.site.grading_worker import GradingWorker

        worker = GradingWorker(term, private, *options)
    os.nice(NICENESS)
    with contextlib.closing(worker):
        _repeat(worker, parent, term)


def _repeat(worker: Any, parent: int, term: Path) -> None:
    """Call the worker's `step` for as long as the web process lives. A trouble that repeats is logged once."""
    logged = ""
    while os.getppid() == parent:
        try:
            with TermStore(term) as site:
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
        unpacked = unpack(entries_of(upload.filename, site.content(upload.sha256)))
        try:
            engine = self._engine(site, key)
            start = time.monotonic()
            result = engine.grade_upload(unpacked)
        except UsageError as error:  # such as a package that this machine lacks
            result, start = withheld(Plan.loads(site.content(key)), str(error)), time.monotonic()
        uploads.store_report(site, upload, report_of(result), time.monotonic() - start > SLOW_SECONDS)
        if result["status"] == "withheld":
            self.close()
            raise UsageError(f"A public check of {upload.assignment} failed: {result['fault']}")
        return True

    def close(self) -> None:
        while self._engines:
            self._engines.popitem()[1].close()

    def _engine(self, site: TermStore, key: str) -> Engine:
        engine = self._engines.pop(key, None)
        self._engines[key] = engine or Engine(Plan.loads(site.content(key)), self.private)
        if len(self._engines) > MAX_ENGINES:
            self._engines.pop(next(iter(self._engines))).close()
        return self._engines[key]


def report_of(result: Result) -> Report:
    """Return what `grader check` would say. An upload with no work in it does not replace an earlier one."""
    problems = result["problems"]
    if result["status"] == "withheld":
        has_work, summary = True, "The check could not be run. Your work is kept, and will be graded."
    elif any(problem["outcome"] != "not_attempted" for problem in problems):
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
    )


def _checked(problem: ProblemResult, problems: list[ProblemResult]) -> CheckedProblem:
    if fails(problem):
        tone = "bad"
    elif not_passing([problem]):
        tone = "idle"
    else:
        tone = "good"
    rows = text.explain(problem, problems)
    return CheckedProblem(name=problem["name"], verdict=text.verdict(problem), tone=tone, rows=rows)
