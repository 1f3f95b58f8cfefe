"""Starts and ends sandboxed processes: forks of a warm one on Linux, fresh ones elsewhere."""

import contextlib
import copy
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

from grader.core.layout import PACKAGE
from grader.core.limits import MEGABYTE, Limits
from grader.core.result import Files
from grader.errors import SandboxError, UsageError
from grader.sandbox.host.folder import Folders
from grader.sandbox.host.libraries import import_names, library_path, readable_paths
from grader.sandbox.protocol import COPY, FORK, NUMBER, STOP, Setup

NATIVE_READER = "grader.loader.reader"
# Freed arrays are reused, not handed back to the kernel and faulted in again.
MALLOC_SETTINGS = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 * MEGABYTE),
    "MALLOC_TRIM_THRESHOLD_": str(64 * MEGABYTE),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # a fork's new memory comes in fewer, larger pages
}
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    **MALLOC_SETTINGS,
}
_PASSED_ON = ("SYSTEMROOT", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# `grader` is loaded by its location, since the folder that holds it may be a course.
_BOOT = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, importlib.util
setup = json.loads(sys.argv.pop())
sys.path[:] = setup["path"]
spec = importlib.util.spec_from_file_location("grader", setup["grader"])
sys.modules["grader"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["grader"])
from grader.sandbox.guest import warm
warm.main(setup)
"""


class Backend:
    """Starts a fresh interpreter for each process."""

    def __init__(self, limits: Limits, packages: list[str], shared: Files, reader: str) -> None:
        """Prepare to start processes, each of which finds the `shared` files in its working folder."""
        self.limits, self.modules = limits, import_names(packages)
        path = library_path(["numpy", *self.modules])
        self.folders = Folders(shared)
        self._setup = Setup(
            grader=str(PACKAGE / "__init__.py"),
            path=path,
            packages=self.modules,
            reader=reader,
            readable=[*readable_paths(path), self.folders.shared],
            folders=self.folders.root,
            seconds=limits.cpu_seconds,
            memory=int(limits.memory_mb * MEGABYTE),
            judge=os.getpid(),
            forks=False,
            descriptor=-1,
        )
        self._running: dict[int, subprocess.Popen[bytes]] = {}

    def start(self) -> tuple[socket.socket, int]:
        """Start a sandboxed process, and return the connection to it and its process id."""
        connection, process = self._launch(forks=False)
        self._running[process.pid] = process
        return connection, process.pid

    def end(self, pid: int) -> int:
        """Kill the process if it still runs, and return its exit status."""
        process = self._running.pop(pid)
        process.kill()
        process.communicate()
        return process.returncode

    def close(self) -> None:
        """Kill every process that still runs, and delete the working folders."""
        for pid in list(self._running):
            self.end(pid)
        self.folders.close()

    def _launch(self, forks: bool) -> tuple[socket.socket, "subprocess.Popen[bytes]"]:
        """Start a new interpreter, which loads the packages and then serves one submission, or forks for each."""
        ours, theirs = socket.socketpair()
        setup = {**self._setup, "forks": forks, "descriptor": theirs.fileno()}
        python, stdin, descriptors = sys.executable, subprocess.DEVNULL, [theirs.fileno()]
        if sys.platform == "win32":
            # A virtual environment's python.exe is a launcher there, and a socket is passed on as a message.
            python, stdin, descriptors = sys._base_executable, subprocess.PIPE, []
        with theirs:
            process = subprocess.Popen(
                [python, "-S", "-c", _BOOT, json.dumps(setup)],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=descriptors,
                cwd=os.path.abspath(os.sep),
                env=_ENVIRONMENT | {name: os.environ[name] for name in _PASSED_ON if name in os.environ},
                start_new_session=True,
            )
            if sys.platform == "win32" and process.stdin:
                process.stdin.write(theirs.share(process.pid))
                process.stdin.close()
        if sys.platform == "linux":
            _pass_on_niceness(process.pid)
        return ours, process


def _pass_on_niceness(leader: int) -> None:
    """Give a new session this process's priority. Linux may share the cores out by session first."""
    niceness = os.nice(0)
    if niceness <= 0:
        return
    for _ in range(5):
        try:
            Path(f"/proc/{leader}/autogroup").write_text(str(niceness))
        except BlockingIOError:  # it takes ten such changes a second
            time.sleep(0.1)
            continue
        except OSError:  # it has no such groups
            pass
        return


class ForkBackend(Backend):
    """Forks a warm process, which ends itself and its children when the judge's end of the socket closes."""

    def __init__(self, limits: Limits, packages: list[str], shared: Files, reader: str) -> None:
        super().__init__(limits, packages, shared, reader)
        self._warm: tuple[socket.socket, subprocess.Popen[bytes] | None] | None = None
        self._is_copy = False
        self._asking = threading.Lock()  # the site's threads share a backend

    def start(self) -> tuple[socket.socket, int]:
        return self._fork(FORK)

    def for_worker(self) -> tuple["ForkBackend", int]:
        """Return a backend for a worker that will be forked from this process, and its warm process's id.

        Its warm process is a copy of this backend's, so no package is imported again. Once the worker has
        started, close the returned backend in this process.
        """
        connection, pid = self._fork(COPY)
        other = copy.copy(self)
        other._warm, other._asking, other._is_copy = (connection, None), threading.Lock(), True
        other.folders = self.folders.for_worker()
        # If it has to start a warm process of its own, that one must not clear the other workers' folders away.
        other._setup = self._setup | {"folders": os.path.join(self.folders.root, str(pid))}
        return other, pid

    def _fork(self, request: int) -> tuple[socket.socket, int]:
        """Fork the warm process, which starts on first use. Return the child's connection and its id."""
        with self._asking:
            if self._warm is None:
                self._warm = self._launch(forks=True)
            ours, theirs = socket.socketpair()
            with theirs:
                return ours, self._ask(request, [theirs.fileno()])

    def end(self, pid: int) -> int:
        with self._asking:
            return self._ask(pid, [])

    def close(self) -> None:
        self._stop_warm()
        if not self._is_copy:
            self.folders.close()

    def _ask(self, number: int, descriptors: list[int]) -> int:
        """Ask the warm process for a fork, or for the end of a child. Return the id, or the exit status.

        Raise SandboxError if the warm process is gone.
        """
        if self._warm is None:
            raise SandboxError("The warm process is gone.")
        try:
            socket.send_fds(self._warm[0], [NUMBER.pack(number)], descriptors)
            return int(NUMBER.unpack(self._warm[0].recv(NUMBER.size, socket.MSG_WAITALL))[0])
        except (OSError, struct.error):
            raise SandboxError(f"The warm process ended: {self._stop_warm() or 'it was killed'}.") from None
        except BaseException:  # interrupted between the question and the answer
            self._stop_warm()
            raise

    def _stop_warm(self) -> str:
        """End the warm process, and return the last line that it printed."""
        if self._warm is None:
            return ""
        (connection, process), self._warm = self._warm, None
        with connection:
            if process is None:  # a copy ends when every end of its connection is closed
                return ""
            with contextlib.suppress(OSError):
                connection.send(NUMBER.pack(STOP))
            return process.communicate()[1].decode(errors="replace").strip().rpartition("\n")[2]


def open_backend(
    limits: Limits, packages: list[str], shared: Files | None = None, reader: str = NATIVE_READER
) -> Backend:
    """Return the backend for this system, or the one that GRADER_BACKEND names.

    Only Linux forks: forking is unsafe with Accelerate on macOS, and Windows cannot.
    """
    name = os.environ.get("GRADER_BACKEND") or ("fork" if sys.platform == "linux" else "spawn")
    if name not in ("fork", "spawn"):
        raise UsageError(f"GRADER_BACKEND is {name!r}; set it to fork or spawn, or unset it.")
    return (ForkBackend if name == "fork" else Backend)(limits, packages, shared or {}, reader)
