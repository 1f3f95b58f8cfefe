"""Finds out which protections hold on this machine, by trying each through the real mechanism."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from grader.core import wire
from grader.core.limits import MEGABYTE, Limits
from grader.errors import SandboxError, UsageError
from grader.loader.submission import LoaderSpec
from grader.sandbox.host.backends import Backend, open_backend
from grader.sandbox.host.calls import Request
from grader.sandbox.host.libraries import import_names
from grader.sandbox.host.process import Process, Stopped
from grader.sandbox.host.session import Session
from grader.sandbox.protocol import Canaries

PROTECTIONS = {
    "files": "read solutions or other submissions",
    "writing": "write outside its working folder",
    "network": "open a socket",
    "signals": "signal the grader",
    "inspection": "inspect the grader",
    "processes": "start a process",
    "memory": "allocate past the memory limit",
    "time": "run past the time limit",
    "lifetime": "outlive the grader, even when that is killed",
}
_SMALL = Limits(cpu_seconds=0.1, memory_mb=64)
_EXCESSES = {
    "loop": "while True: pass",
    "sleep": "import time; time.sleep(5)",
    "hoard": "import time; held = b'x' * (256 << 20); time.sleep(5)",
}


class Probe(NamedTuple):
    """What a trial of the sandbox found."""

    held: dict[str, bool]
    exposed: list[str]  # the private paths that student code could read
    can_import: bool  # a module that the warm process has not loaded

    def require_confinement(self) -> None:
        """Raise UsageError if student code could read the private paths or write outside its folder."""
        if not (self.held["files"] and self.held["writing"]):
            what = f"read {self.exposed[0]}" if self.exposed else "read or write your files"
            raise UsageError(
                f"On this machine student code could {what}: see `grader doctor`, or pass --unconfined to go on."
            )


def probe(backend: Backend, private: Iterable[Path] = ()) -> Probe:
    """Try each quick protection from inside a sandboxed process, on canaries and on the `private` paths."""
    with tempfile.TemporaryDirectory() as closed, tempfile.TemporaryDirectory() as opened:
        Path(closed, "canary").write_text("canary")
        os.chmod(opened, 0o777)
        with socket.socket() as listener:
            with contextlib.suppress(OSError):  # a machine without loopback
                listener.bind(("127.0.0.1", 0))
                listener.listen()
            canaries = Canaries(
                file=os.path.join(closed, "canary"),
                new_file=os.path.join(opened, "canary"),
                port=listener.getsockname()[1],
                judge=os.getpid(),
                memory=int(2 * backend.limits.memory_mb * MEGABYTE),
                private=[str(sample) for path in private for sample in _samples(path)],
            )
            process = Process(backend)
            try:
                process.send(wire.encode({"canaries": canaries}))
                held = process.receive(16 * MEGABYTE)
            except Stopped as stopped:
                raise SandboxError(f"The sandbox failed its own test. {stopped.message}") from None
            finally:
                process.end()
    exposed, can_import = held.pop("exposed"), held.pop("imports")
    if sys.platform != "linux":  # there the judge polls, which only `examine` takes the time to try
        del held["memory"]
    return Probe(held | {"files": held["files"] and not exposed}, exposed, can_import)


def examine(private: Iterable[Path] = ()) -> tuple[dict[str, bool], list[str]]:
    """Try every protection, the slow ones too. Return whether each held, and the private paths that were readable."""
    with contextlib.closing(open_backend(_SMALL, [])) as backend:
        held, exposed, _ = probe(backend, private)
        with contextlib.closing(_excessive(backend)) as session:
            ends = {
                name: session.call([Request(name, [], 0)], 2 if name == "hoard" else 0.1)[0].failure
                for name in _EXCESSES
            }
    held["time"] = ends["loop"] == ends["sleep"] == "timeout"
    return held | {"memory": ends["hoard"] == "out_of_memory", "lifetime": _dies_with_judge()}, exposed


def require_confinement(private: list[Path], unconfined: bool) -> None:
    """Start a sandbox, and raise UsageError if it does not keep student code in, unless that is allowed."""
    if not unconfined:
        with contextlib.closing(open_backend(_SMALL, [])) as backend:
            probe(backend, private).require_confinement()


def require_room(limits: Limits, packages: list[str]) -> None:
    """Raise UsageError if this machine lacks a package, or its shell allows less than the assignment needs."""
    import_names(packages)
    if sys.platform != "win32":
        import resource

        kinds = resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_CPU
        if any(resource.getrlimit(kind)[1] != resource.RLIM_INFINITY for kind in kinds):
            with contextlib.closing(open_backend(limits, packages)) as backend:
                Process(backend).end()


def _excessive(backend: Backend) -> Session:
    """Return a session whose functions loop, sleep and hoard memory."""
    source = "".join(f"def {name}():\n {body}\n" for name, body in _EXCESSES.items())
    return Session(
        backend, LoaderSpec("doctor", dict.fromkeys(_EXCESSES, "function")), {"doctor.py": source.encode()}
    )


def _samples(path: Path) -> list[Path]:
    """Return the path and one file below it, since the files of a folder that cannot be listed may still be read."""
    path = path.resolve()
    inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return [path, next(inside, path)]


def _dies_with_judge() -> bool:
    """Start a judge, kill it, and return whether its sandboxed processes ended with it."""
    import psutil

    script = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as d; d._be_a_judge()"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as judge:
        assert judge.stdout
        judge.stdout.readline()
        family = psutil.Process(judge.pid).children(recursive=True)
        time.sleep(0.1)
        judge.kill()
    deadline = time.monotonic() + 10
    while (alive := [p for p in family if _is_running(p.pid)]) and time.monotonic() < deadline:
        time.sleep(0.02)
    for survivor in alive:
        survivor.kill()
    return bool(family) and not alive


def _is_running(pid: int) -> bool:
    """Return whether a process exists and is not a zombie."""
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _be_a_judge() -> None:
    """Start a call that never ends, and print a line to say so. `_dies_with_judge` runs this, and kills it."""
    session = _excessive(open_backend(_SMALL, []))
    session.open()
    print(flush=True)
    session.call([Request("loop", [], 0)], 20)
