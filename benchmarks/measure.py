"""Runs a command and counts what it cost, with every process that descends from it."""

import contextlib
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from resource import struct_rusage

import psutil

ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # so that no grader is charged for compiling itself
PR_SET_CHILD_SUBREAPER = 36
ORPHAN_SECONDS = 5


@dataclass(frozen=True)
class Cost:
    cpu: float = 0  # seconds, user and system
    wall: float = 0
    peak_mb: float = 0  # resident, of the largest process
    output: str = field(default="", repr=False)  # what the command printed

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.cpu + other.cpu, self.wall + other.wall, max(self.peak_mb, other.peak_mb))


def run(
    *command: str | Path,
    cwd: Path | None = None,
    env: dict[str, str] | None = None,
    cores: list[int] | None = None,
    statuses: tuple[int, ...] = (0,),
) -> Cost:
    """A process's usage includes only the children it waited for, so we adopt the rest and add theirs."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("This system cannot adopt orphans, so their CPU time would be missed.")
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | ONE_THREAD | KEEP_BYTECODE | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=(lambda: os.sched_setaffinity(0, cores)) if cores else None,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        usages = [usage, *_orphans()]
        log.seek(0)
        output = log.read().decode(errors="replace")
    if process.returncode not in statuses:
        sys.exit(f"{output[-4000:]}\n`{' '.join(map(str, command))}` ended with status {process.returncode}.")
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(cpu, wall, max(usage.ru_maxrss for usage in usages) / 1024, output)


def _orphans() -> Iterator[struct_rusage]:
    """Waits for whatever the command left behind, and kills what stays too long."""
    deadline = time.monotonic() + ORPHAN_SECONDS
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, _, usage = os.wait4(-1, os.WNOHANG)
            if pid:
                yield usage
                continue
            if time.monotonic() > deadline:
                for child in psutil.Process().children():
                    child.kill()
            time.sleep(0.01)
