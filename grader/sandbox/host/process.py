"""Controls one sandboxed process. The judge owns the deadlines, since only a kill is reliable."""

import contextlib
import errno
import math
import os
import re
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING

from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.result import Outcome
from grader.errors import SandboxError, UsageError
from grader.loader.noop_modules import COMPILER, PACKAGES
from grader.sandbox.guest.confine import writes_for_itself
from grader.sandbox.host import folder
from grader.sandbox.host.backends import Backend
from grader.sandbox.protocol import CUT_OFF, Channel, Message

if TYPE_CHECKING:
    import psutil

TICK = 0.05
_START_SECONDS = 120
_BACKSTOP = 60  # times the limit, on the wall clock, for a process that the machine hardly runs
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU")  # confined code can send no signal
_deadline = ContextVar("deadline", default=math.inf)
_FRAME = re.compile(rb'File "<source (\d{1,6})>", line (\d{1,7})')


class Stopped(Exception):
    """The process gave no answer, through the student's fault, and has been ended."""

    def __init__(self, outcome: Outcome, message: str, frames: Sequence[list[int]] = ()) -> None:
        """Record why the process was stopped. `frames` are the sources and lines where it stood, innermost first."""
        super().__init__(message)
        self.outcome, self.message, self.frames = outcome, message, frames


class PastDeadline(BaseException):
    """The time given to `deadline` is up. It is no Exception, so that no handler takes it for a failed answer."""


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Inside the block, waiting for a sandboxed process raises PastDeadline once that many seconds have passed.

    Unlike an alarm, it never interrupts the judge's own work, such as an import, which would then stay half done.
    """
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


class Process:
    """Starts a sandboxed process, talks to it, and holds it to its limits on time, memory and disk."""

    def __init__(self, backend: Backend) -> None:
        """Start a process, and wait until it has confined itself. Raise SandboxError or UsageError if it cannot."""
        self._backend = backend
        connection, self.pid = backend.start()
        self._folder = backend.folders.take()
        connection.settimeout(TICK)
        self._channel, self._watch = Channel(connection, self._tick), Watch(self.pid)
        self.alive, self.slept = True, 0.0
        self.relied_on: set[str] = set()  # what the stand-ins for packages have reported
        self.last_size = 0  # of the last message received, in bytes
        self._left_files = False
        self._base_memory, self._weighed = 0, time.monotonic()
        self.allow(_START_SECONDS)
        try:
            self.send(wire.encode(self._folder))
            greeting = self.receive(MEGABYTE)
        except Stopped as stopped:
            raise SandboxError(f"The sandbox did not start. {stopped.message}") from None
        if "ready" not in greeting:
            self.end()
            if "refusal" in greeting:
                raise UsageError(greeting["refusal"])
            raise SandboxError(f"The sandbox did not start: confinement failed: {greeting['fault']}.")

    def limit_memory(self) -> None:
        """Start to count the memory of the process against its limit, which on Linux it has set itself."""
        if sys.platform != "linux":
            self._base_memory = self._watch.memory()

    def allow(self, seconds: float) -> None:
        """Give the process this many seconds of CPU time and sleep from now. Waiting for a core does not count."""
        self._seconds, self._charged = seconds, 0.0
        self._cpu = self._watch.cpu_time()
        self._started = self._checked = time.monotonic()
        self._keep_deadline()

    def charge(self, seconds: float) -> None:
        """Count work that was done for the process elsewhere against its time. Raise Stopped if that is now up."""
        self._charged += seconds
        self._checked = time.monotonic()
        self._enforce(self._watch.cpu_time())

    def time_used(self) -> float:
        """Return the CPU time and sleep of the process so far."""
        return (self._watch.cpu_time() if self.alive else self._cpu) + self.slept

    def send(self, message: bytes, descriptors: Sequence[int] = ()) -> None:
        """Send a message to the process. Raise Stopped if it has crashed, or passes a limit meanwhile."""
        try:
            self._channel.send(message, descriptors=descriptors)
        except OSError:
            raise self._crash() from None

    def receive(self, limit: float) -> Message:
        """Return the next message of at most `limit` bytes. Raise Stopped if the process crashes or passes a limit."""
        while True:
            try:
                received = self._channel.receive(limit)
                message, self.last_size = wire.decode(received), wire.decoded_size(received)
            except (EOFError, OSError):
                raise self._crash() from None
            except wire.WireError:
                raise self.garbled() from None
            if type(message) is not dict:
                raise self.garbled()
            if "paths" in message:
                self._write_for_it(message)
            elif type(message.get("relied_on")) is str:
                self.relied_on.update({message["relied_on"]} & {*PACKAGES, COMPILER})
            else:
                return message

    def garbled(self) -> Stopped:
        """End a process that sent something other than a message, and return the exception to raise."""
        self.end()
        return Stopped("error", "It wrote to the grader's own connection.")

    def end(self) -> int | None:
        """Kill the process, give back its folder, and return its exit status; None if it was ended before."""
        if not self.alive:
            return None
        self._cpu, self.alive = max(self._cpu, self._watch.cpu_time()), False
        try:
            status = self._backend.end(self.pid)
        finally:
            self._channel.connection.close()
        self._left_files = not self._backend.folders.give_back(self._folder)
        return status

    def used_folder(self) -> bool:
        """Return whether any file was put into the working folder."""
        if self.alive:
            return not self._backend.folders.is_untouched(self._folder)
        return self._left_files

    def _keep_deadline(self) -> None:
        """End the process and raise PastDeadline if the time given to `deadline` is up."""
        if time.monotonic() > _deadline.get():
            self.end()
            raise PastDeadline

    def _write_for_it(self, message: Message) -> None:
        """Carry out a write for a process that may not write for itself, and send it the outcome."""
        if writes_for_itself():
            raise self.garbled()
        started, descriptor, number = time.thread_time(), None, 0
        try:
            descriptor = folder.act_for(self._folder, message["file"], message["paths"], message["flags"])
        except OSError as error:
            number = error.errno or errno.EACCES
        except (ValueError, TypeError, LookupError):
            number = errno.EINVAL
        try:
            self.send(wire.encode(number), [] if descriptor is None else [descriptor])
        finally:
            if descriptor is not None:
                os.close(descriptor)
        self.charge(time.thread_time() - started)

    def _tick(self) -> None:
        """Check the limits. The channel calls this at least every TICK seconds while it waits."""
        now = time.monotonic()
        if now - self._weighed >= TICK:
            self._weighed = now
            self._weigh()
        if (waited := now - self._checked) < TICK:
            return
        self._checked, cpu = now, self._watch.cpu_time()
        used = max(cpu - self._cpu, 0)
        asleep = 0.0
        # A process that has replied sleeps because this one was kept from its core, and that is not its fault.
        if self._watch.is_asleep(used) and not self._channel.has_input():
            asleep = max(min(waited, 2 * TICK) - used, 0)
        self._charged += used + asleep
        self.slept += asleep
        self._cpu = max(cpu, self._cpu)
        self._enforce(cpu)

    def _weigh(self) -> None:
        """End the process and raise Stopped if it holds too much memory, or has filled its folder."""
        megabytes = self._backend.limits.memory_mb
        if self._base_memory and self._watch.memory() - self._base_memory > megabytes * MEGABYTE:
            self.end()
            raise out_of_memory(megabytes)
        if self._backend.folders.is_overfull(self._folder, self.pid):
            self.end()
            quota = f"{folder.MAX_BYTES // MEGABYTE} MB or {folder.MAX_FILES:,} files"
            raise Stopped("error", f"It filled its working folder, past the limit of {quota}.")

    def _enforce(self, cpu: float) -> None:
        """End the process and raise Stopped if its time is up. `cpu` is the CPU time that it has used in all.

        Raise SandboxError if far more time than that has passed on the clock, since the machine is then at fault.
        """
        self._keep_deadline()
        if self._charged + cpu - self._cpu > self._seconds:
            frames = self._ask_where()
            self.end()
            raise Stopped("timeout", f"It did not finish within {self._seconds:g} s.", frames)
        if time.monotonic() - self._started > _BACKSTOP * max(self._seconds, 1):
            self.end()
            raise SandboxError(
                "The machine is too busy, or the student's process was suspended from outside."
            )

    def _ask_where(self) -> list[list[int]]:
        """Return the lines at which the process stands. faulthandler reports them even from a loop in C."""
        stack, deadline = b"", time.monotonic() + 10 * TICK
        with contextlib.suppress(OSError, AttributeError):  # Windows has no such signal
            os.kill(self.pid, signal.SIGUSR1)
            while b" in serve\n" not in stack and len(stack) < MEGABYTE and time.monotonic() < deadline:
                with contextlib.suppress(TimeoutError):
                    stack += self._channel.connection.recv(1 << 16)
        return [[int(source), int(line)] for source, line in _FRAME.findall(stack)]

    def _crash(self) -> Stopped:
        """End a process whose connection has closed, and return the exception that says why it did.

        Raise SandboxError if something outside killed it, which is not the student's fault.
        """
        was_running = self.alive and self._watch.is_still_running()
        status = self.end() or 0
        # A process that closes its connection may end by itself before we end it.
        if was_running or status == CUT_OFF:
            return Stopped("error", "It closed the grader's connection.")
        if status >= 0:
            return Stopped("error", "It ended Python itself, as os._exit() does.")
        if -status in (
            signal.SIGABRT,
            getattr(signal, "SIGSYS", None),
        ):  # seccomp turns the one into the other
            return Stopped("error", "It aborted Python, as os.abort() does.")
        if -status in (getattr(signal, name, None) for name in _FROM_OUTSIDE):
            cause = signal.strsignal(-status)
            raise SandboxError(
                f"The student's process was ended from outside ({cause}). Is the machine out of memory?"
            )
        return Stopped("error", f"It crashed Python ({signal.strsignal(-status)}).")


def out_of_memory(megabytes: float) -> Stopped:
    return Stopped("out_of_memory", f"It asked for more than {megabytes:g} MB of memory.")


class Watch:
    """Watches one process. Once that has died every figure is 0, and the judge learns the rest from its socket."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    @cached_property
    def _process(self) -> "psutil.Process":
        import psutil

        return psutil.Process(self._pid)

    def cpu_time(self) -> float:
        """Return the CPU seconds that the process has used, in all of its threads."""
        try:
            if sys.platform == "linux":
                return time.clock_gettime((~self._pid << 3) | 2)  # what clock_getcpuclockid(pid) gives
            return float(sum(self._process.cpu_times()[:2]))
        except Exception:
            return 0.0

    def memory(self) -> int:
        """Return the bytes of memory that the process holds."""
        with contextlib.suppress(Exception):
            return int(self._process.memory_info().rss)
        return 0

    def is_asleep(self, cpu_since_last_look: float) -> bool:
        """Return whether the process waits by its own choice. Only Linux tells that from waiting for a core."""
        if sys.platform != "linux":
            return cpu_since_last_look < 0.001
        states = set()
        with contextlib.suppress(OSError):
            for thread in os.scandir(f"/proc/{self._pid}/task"):
                with contextlib.suppress(OSError), open(f"{thread.path}/stat", "rb") as stat:
                    states.add(stat.read().rpartition(b") ")[2][:1])
        return states <= {b"S", b"Z"}

    def is_still_running(self) -> bool:
        """Return whether a process whose socket has closed is alive, and not dying. This stops the process."""
        import psutil

        deadline = time.monotonic() + 5
        with contextlib.suppress(OSError, psutil.Error):
            if sys.platform == "win32":
                return False
            os.kill(self._pid, signal.SIGSTOP)
            while (status := self._process.status()) not in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED):
                if time.monotonic() > deadline:
                    break
                time.sleep(0.001)
            return bool(status == psutil.STATUS_STOPPED)
        return False
