"""Asks the system about a running process."""

import contextlib
import os
import signal
import sys
import time
from functools import cached_property
from typing import Any


class Watch:
    """Watches one process. Once that has died every figure is 0, and the judge learns the rest from its socket."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    @cached_property
    def _process(self) -> Any:
        import psutil

        return psutil.Process(self._pid)

    def cpu_time(self) -> float:
        """Return the CPU seconds that the process has used, in all of its threads."""
        with contextlib.suppress(Exception):
            if sys.platform == "linux":
                return time.clock_gettime((~self._pid << 3) | 2)  # what clock_getcpuclockid(pid) gives
            return float(sum(self._process.cpu_times()[:2]))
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
