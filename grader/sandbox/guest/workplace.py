"""Manages the working folder from inside the sandboxed process."""

import _thread
import builtins
import contextlib
import io
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from grader.core import wire
from grader.core.files import WRITING_FLAGS
from grader.core.result import Files
from grader.sandbox.protocol import Channel

_usual_open, _usual_os_open = io.open, os.open


def move_in(folder: str) -> None:
    """Make the folder this process's working directory, home and place for temporary files."""
    os.chdir(folder)
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), folder), USER="student")
    tempfile.tempdir = folder
    sys.path.append(folder)
    sys.dont_write_bytecode = True
    for name in ("chmod", "utime"):
        setattr(os, name, _passed_over_inside(folder, getattr(os, name)))


def lay_out(files: Files) -> None:
    """Write the student's own files into the working folder. The hand-out's files are there already, and stay."""
    for path, content in files.items():
        with contextlib.suppress(OSError, ValueError):
            if not os.path.isabs(path) and ".." not in path.split("/") and not os.path.lexists(path):
                os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                with open(path, "wb") as file:
                    file.write(content)


def _passed_over_inside(folder: str, change: Callable[..., None]) -> Callable[..., None]:
    """Return a version of `os.chmod` or `os.utime` that does nothing inside the folder.

    Landlock cannot confine those calls, so seccomp refuses them all. But `shutil.copy` makes them, and must work.
    """

    def lenient(path: str | int, *arguments: object, **keywords: object) -> None:
        if isinstance(path, int) or not (os.path.exists(path) and os.path.realpath(path).startswith(folder)):
            change(path, *arguments, **keywords)

    return lenient


def write_through_judge(channel: Channel) -> None:
    """Make Python's own calls ask the judge to write for them, since without Landlock this process may not."""
    lock = _thread.allocate_lock()

    def ask(action: str, paths: list[str], flags: int = 0, dir_fd: int | None = None) -> Any:
        """Have the judge act on these paths. Return the descriptor for "open", or None; raise OSError if it failed."""
        start = os.getcwd() if dir_fd is None else os.readlink(f"/proc/self/fd/{dir_fd}")
        whole = [os.path.normpath(os.path.join(start, os.fsdecode(path))) for path in paths]
        with lock:
            channel.send_value({"file": action, "paths": whole, "flags": flags})
            if number := wire.decode(channel.receive()):
                raise OSError(number, os.strerror(number), os.fspath(paths[0]))
            return channel.descriptors.pop() if action == "open" and channel.descriptors else None

    def os_open(path: str, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
        """Do as `os.open`, but have the judge open any file that is to be written."""
        if not flags & WRITING_FLAGS:
            return _usual_os_open(path, flags, dir_fd=dir_fd)
        return os.dup(0) if path == os.devnull else int(ask("open", [path], flags, dir_fd))

    def open_file(*arguments: Any, **keywords: Any) -> object:
        return _usual_open(*arguments, **{"opener": os_open, **keywords})

    def on_one_path(action: str) -> Callable[..., object]:
        return lambda path, mode=0, *, dir_fd=None: ask(action, [path], dir_fd=dir_fd)

    def rename(old: str, new: str) -> None:
        ask("rename", [old, new])

    vars(builtins)["open"] = vars(io)["open"] = open_file
    if openers := getattr(sys.modules.get("numpy.lib._datasource"), "_file_openers", None):
        openers._file_openers[None] = open_file  # np.savetxt keeps the `open` that it found at its import
    vars(os).update(open=os_open, rename=rename, replace=rename, remove=on_one_path("unlink"))
    vars(os).update({action: on_one_path(action) for action in ("mkdir", "rmdir", "unlink")})
    if accessor := getattr(sys.modules.get("pathlib"), "_normal_accessor", None):  # Python 3.10 keeps its own
        vars(accessor).update(
            {name: vars(os)[name] for name in ("mkdir", "rmdir", "unlink", "rename", "replace")}
        )
        accessor.open = open_file
