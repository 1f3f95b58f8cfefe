"""Lays out the files that one run starts with, collects those that it writes, and then tidies the folder."""

import contextlib
import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from grader.core.limits import MEGABYTE

MAX_WRITTEN = 16 * MEGABYTE  # of the files that come back from one run
_COMPARED_BY_CONTENT = 64 * 1024  # bytes; a larger file is known to be unchanged by its size and time

StartingFiles = dict[str, str | bytes | None]
"""The files that a run starts with. A path that ends in "/" is a folder. None means that the file must be absent."""


class Traces:
    """Records that code has left something behind that cannot be undone. A sandboxed process is then replaced."""

    are_left = False


@contextlib.contextmanager
def folder_with(files: StartingFiles, written: dict[str, str | bytes]) -> Iterator[None]:
    """Put these files into the working folder inside the block. Then fill `written`, and remove all that is new."""
    home, before = os.getcwd(), _folder_state()
    for path, content in files.items():
        _lay_out(path, content)
    start = _folder_state() if files else before
    try:
        yield
    finally:
        were_left, Traces.are_left = Traces.are_left, True  # in case the folder cannot be tidied
        os.chdir(home)
        after, room = _folder_state(), MAX_WRITTEN
        for path in sorted(after, key=lambda path: path not in files):
            if after[path] not in (None, start.get(path)) and os.path.getsize(path) <= room:
                room -= os.path.getsize(path)
                written[path] = _content(path)
        for path in sorted(after.keys() - before.keys(), reverse=True):
            remove = os.rmdir if path.endswith("/") else os.unlink
            remove(path)
        Traces.are_left = were_left or not before.items() <= after.items()


def _lay_out(path: str, content: str | bytes | None) -> None:
    """Make one file or folder, in place of any file of that name that was handed in."""
    if os.path.islink(path) or os.path.isfile(path):
        os.unlink(path)
    if content is None:
        return
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if not path.endswith("/"):
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def _folder_state(folder: str = "") -> dict[str, object]:
    """Return, for each path in the working folder, a value that changes with it. A folder or a link has None."""
    state: dict[str, object] = {}
    for entry in list(os.scandir(folder or ".")):
        path = folder + entry.name
        if entry.is_symlink():
            state[path] = None
        elif entry.is_dir():
            state |= {f"{path}/": None} | _folder_state(f"{path}/")
        elif entry.stat().st_size > _COMPARED_BY_CONTENT:
            state[path] = entry.stat().st_size, entry.stat().st_mtime_ns
        else:
            with io.FileIO(path) as file:
                state[path] = file.readall()
    return state


def _content(path: str) -> str | bytes:
    """Return a file as text if it is text. A saved array becomes text too, so that a tolerance applies to it."""
    content = Path(path).read_bytes()
    with contextlib.suppress(ValueError, EOFError):
        if not content.startswith(b"\x93NUMPY"):
            return content.decode()
        rows = np.atleast_1d(np.load(io.BytesIO(content))).tolist()
        return "\n".join(map(str, rows))
    return content
