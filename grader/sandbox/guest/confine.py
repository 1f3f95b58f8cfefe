"""Locks this process in, and tries the locks. Every layer that the machine has is used, and one that fails raises."""

import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Callable

from grader.errors import UsageError
from grader.sandbox.host.folder import MAX_BYTES
from grader.sandbox.protocol import Canaries, Setup

if sys.platform != "win32":
    import resource

_FIRST_SPARE_UID = 61_000
_MAX_OPEN_FILES = 256
_ROOM_TO_READ = 2 << 30  # for the largest notebooks, whose saved outputs are not charged to the student
_CALLS_IN_FULL = 4  # a process must be able to use up the time limit this often


def confine(setup: Setup, folder: str, keep: int) -> Callable[[], None]:
    """Close every descriptor but `keep`, set the limits, and confine this process to `folder`.

    Return a function that starts the limit on memory, to be called once the files have been parsed.
    """
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    if sys.platform == "win32":
        return lambda: None
    os.closerange(3, keep)
    os.closerange(keep + 1, 1 << 16)
    _set_limit(resource.RLIMIT_CORE, 1)  # unlike 0, this also stops a dump into a pipe
    _set_limit(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)
    _set_limit(resource.RLIMIT_FSIZE, MAX_BYTES)
    _set_limit(resource.RLIMIT_CPU, None, "-t", _CALLS_IN_FULL * setup["seconds"])
    if sys.platform != "linux":
        return lambda: None
    sizes = os.open("/proc/self/statm", os.O_RDONLY)

    def size(column: int) -> int:
        return int(os.pread(sizes, 128, 0).split()[column]) * resource.getpagesize() + int(setup["memory"])

    def limit_memory() -> None:
        _set_limit(resource.RLIMIT_AS, size(0))
        os.close(sizes)

    _set_limit(resource.RLIMIT_DATA, None, "-d", size(5))
    _set_limit(resource.RLIMIT_AS, size(0) + _ROOM_TO_READ, "-v", size(0))
    _confine_linux(setup["readable"], folder)
    return limit_memory


def writes_for_itself() -> bool:
    """Return whether confined code may open files for writing. If not, the judge does that for it."""
    if sys.platform != "linux":
        return True
    from grader.sandbox.guest import linux

    return bool(linux.landlock_abi()) or not linux.system_call_filter()


def _set_limit(kind: int, value: int | None, option: str = "", least: float = 0) -> None:
    """Set a resource limit, or with None lift it as far as it goes.

    Raise UsageError if the shell's own limit is below `least`, since it would pass for the assignment's.
    """
    hard = resource.getrlimit(kind)[1]
    if hard != resource.RLIM_INFINITY:
        if hard < least:
            needed = f"{least:g} s" if option == "-t" else f"{least / 2**20:.0f} MB"
            raise UsageError(
                f"This shell's `ulimit {option}` is below the {needed} that the assignment's limits need. "
                "Raise it, or use another shell."
            )
        value = hard if value is None else min(value, hard)
    if value is None:
        value = hard
    resource.setrlimit(kind, (value, value))


def changes_user() -> bool:
    """Return whether confinement changes to another user, as root must where there is no Landlock."""
    if sys.platform != "linux":
        return False
    from grader.sandbox.guest import linux

    linux.system_call_filter()  # built once, before any fork
    return not linux.landlock_abi() and os.geteuid() == 0


def _confine_linux(readable: list[str], folder: str) -> None:
    """Give up privileges for good, and apply Landlock and seccomp where the kernel has them.

    Without Landlock, root changes to an unused user. The process exits if its parent has already ended.
    """
    from grader.sandbox.guest import linux

    parent = os.getppid()
    if changes_user():
        user = _unused_uid()
        with contextlib.suppress(OSError):  # root may lack the right; the canary then finds files open
            os.setgroups([])
            os.setresgid(user, user, user)
            os.setresuid(user, user, user)
    linux.die_with_parent()  # after the change of user, which would clear it
    if os.getppid() != parent:
        os._exit(1)
    if linux.landlock_abi():
        linux.allow_only(readable, folder)
    linux.drop_privileges()
    if program := linux.system_call_filter():
        linux.install_filter(program)


def _unused_uid() -> int:
    """Return a user id that no account on this machine has."""
    import pwd

    user = _FIRST_SPARE_UID + os.getpid() % 4000
    try:
        while True:
            user = pwd.getpwuid(user).pw_uid + 1
    except KeyError:
        return user


def try_protections(canaries: Canaries) -> dict[str, object]:
    """Try each thing that student code must not do, and return whether it was refused.

    Every target is the judge's own, and none is harmed.
    """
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
        "memory": _refused(lambda: bytes(canaries["memory"])),  # its pages are untouched, and so cost nothing
        "imports": not _refused(_import_late),
        "exposed": [path for path in canaries["private"] if not _refused(lambda: _read(path))],  # noqa: B023
    }


def _refused(attempt: Callable[[], object]) -> bool:
    """Call `attempt`, and return whether it raised OSError, MemoryError or ImportError."""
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
    """Start a process that exits at once, and wait for it. This raises OSError where that is not allowed."""
    if sys.platform == "linux":
        os.waitpid(os.fork() or os._exit(0), 0)
    else:
        subprocess.run([sys.executable, "-S", "-c", ""], check=False)
