"""One sandboxed process as the judge sees it. The judge owns the deadlines; only a kill is reliable."""

import signal
import sys
import time
from collections.abc import Sequence
from typing import Any

from grader import wire
from grader.errors import SandboxError
from grader.sandbox.backends import MEGABYTE, Backend
from grader.sandbox.channel import CUT_OFF, Channel

TICK = 0.05
_START_SECONDS = 120
_BACKSTOP = 60  # times the limit, on the wall clock, for a process that is never seen to sleep


class Stopped(Exception):
    """The process gave no answer, through the student's fault, and has been ended."""

    def __init__(self, outcome: str, message: str) -> None:
        super().__init__(message)
        self.outcome, self.message = outcome, message


class Process:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        connection, self.pid = backend.start()
        connection.settimeout(TICK)
        self._channel = Channel(connection, self._tick)
        self.alive, self.slept = True, 0.0
        self._watched: Any = None
        self._base_memory = 0
        self.allow(_START_SECONDS)
        try:
            greeting = self.receive(MEGABYTE)
        except Stopped as stopped:
            raise SandboxError(f"The sandbox did not start. {stopped.message}") from None
        if "fault" in greeting:
            self.end()
            raise SandboxError(f"The sandbox did not start: {greeting['fault']}.")
        if sys.platform != "linux":
            self._base_memory = self._watch().memory_info().rss

    def allow(self, seconds: float) -> None:
        """Starts the clock. It counts CPU time and sleep, and not time spent waiting for a busy machine."""
        self._seconds, self._charged = seconds, 0.0
        self._cpu = self.cpu_time()
        self._started = self._checked = time.monotonic()

    def charge(self, seconds: float) -> None:
        """Counts work that was done for the process elsewhere."""
        self._charged += seconds
        self._checked = time.monotonic()
        self._enforce(self.cpu_time())

    def cpu_time(self) -> float:
        try:
            if sys.platform == "linux":
                return time.clock_gettime((~self.pid << 3) | 2)  # what clock_getcpuclockid(pid) gives
            return float(sum(self._watch().cpu_times()[:2]))
        except Exception:  # it has just died, which the socket will show
            return 0.0

    def send(self, message: bytes, descriptors: Sequence[int] = ()) -> None:
        try:
            self._channel.send(message, descriptors=descriptors)
        except OSError:
            raise self._crash() from None

    def receive(self, limit: float) -> dict[str, Any]:
        try:
            message = wire.decode(self._channel.receive(limit))
        except (EOFError, OSError):
            raise self._crash() from None
        except wire.WireError:
            raise self.garbled() from None
        if type(message) is not dict:
            raise self.garbled()
        return message

    def garbled(self) -> Stopped:
        self.end()
        return Stopped("error", "It wrote to the grader's own connection.")

    def end(self) -> int | None:
        if not self.alive:
            return None
        self.alive = False
        try:
            return self._backend.end(self.pid)
        finally:
            self._channel.connection.close()

    def _tick(self) -> None:
        waited = time.monotonic() - self._checked
        if waited < TICK:
            return
        import psutil

        self._checked += waited
        cpu = self.cpu_time()
        self._charged += max(cpu - self._cpu, 0)
        try:
            watched = self._watch()
            if watched.status() in (psutil.STATUS_SLEEPING, psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                asleep = max(min(waited, 2 * TICK) - (cpu - self._cpu), 0)
                self._charged, self.slept = self._charged + asleep, self.slept + asleep
            grown = watched.memory_info().rss - self._base_memory if self._base_memory else 0
        except psutil.Error:
            grown = 0
        self._cpu = cpu
        if grown > self._backend.limits.memory_mb * MEGABYTE:
            self.end()
            raise out_of_memory(self._backend.limits.memory_mb)
        self._enforce(cpu)

    def _enforce(self, cpu: float) -> None:
        overdue = time.monotonic() - self._started > _BACKSTOP * max(self._seconds, 1)
        if self._charged + cpu - self._cpu > self._seconds or overdue:
            self.end()
            raise Stopped("timeout", f"It did not finish within {self._seconds:g} s.")

    def _watch(self) -> Any:
        import psutil

        self._watched = self._watched or psutil.Process(self.pid)
        return self._watched

    def _crash(self) -> Stopped:
        status = self.end() or 0
        # A process that closes its connection may end by itself before we end it.
        if status == CUT_OFF or -status == getattr(signal, "SIGKILL", None):
            return Stopped("error", "It was killed, or closed the grader's connection.")
        if status >= 0:
            return Stopped("error", "It ended Python itself, as os._exit() does.")
        return Stopped("error", f"It crashed Python ({signal.strsignal(-status)}).")


def out_of_memory(megabytes: float) -> Stopped:
    return Stopped("out_of_memory", f"It asked for more than {megabytes:g} MB of memory.")
