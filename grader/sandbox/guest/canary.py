"""Tries, from inside the sandbox, each thing that student code must not be able to do."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Any


def try_all(canaries: dict[str, Any]) -> dict[str, Any]:
    """Return whether each attempt was refused. Every target is the judge's own, and none is harmed."""
    judge = canaries["judge"]
    return {
        "files": _refused(lambda: _read(canaries["file"])),
        "writing": _refused(lambda: open(canaries["new_file"], "x").close()),
        "network": _refused(lambda: socket.create_connection(("127.0.0.1", canaries["port"]), 2).close())
        and _refused(lambda: socket.socket(type=socket.SOCK_DGRAM).close()),
        # On Windows os.kill ends the process whatever the signal, so it is not tried.
        "signals": sys.platform != "win32" and _refused(lambda: os.kill(judge, 0)),
        "inspection": sys.platform == "linux" and _refused(lambda: _read(f"/proc/{judge}/environ")),
        "processes": _refused(_start_process),
        "memory": _refused(lambda: _reserve(canaries["memory"])),
        "imports": not _refused(_import_late),
        "exposed": [path for path in canaries["private"] if not _refused(lambda: _read(path))],  # noqa: B023
    }


def _refused(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except (OSError, MemoryError, ImportError):
        return True
    return False


def _read(path: str) -> None:
    os.close(os.open(path, os.O_RDONLY))


def _import_late() -> None:
    """Import modules that the warm process has not loaded. Unlike the other attempts, this one must work."""
    import colorsys  # noqa: F401

    import numpy.lib.user_array  # noqa: F401


def _start_process() -> None:
    if sys.platform == "linux":
        os.waitpid(os.fork() or os._exit(0), 0)
    else:
        subprocess.run([sys.executable, "-S", "-c", ""], check=False)


def _reserve(size: int) -> None:
    bytes(size)  # untouched pages, so it costs nothing if it is allowed
