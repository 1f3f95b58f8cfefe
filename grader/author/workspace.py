"""Makes the folders in which an author's code runs. It finds datasets/ there, and leaves nothing in the course."""

import contextlib
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

# The folder that the last run left as it found it, by the process and by what it links to. Making and removing
# a folder takes longer than most runs do.
_spare: dict[tuple[int, tuple[Path, ...]], "_LinkFolder"] = {}


class _LinkFolder:
    """A temporary folder with a link to each of some paths. It is removed once nothing refers to it."""

    def __init__(self, targets: Iterable[Path]) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="grader-"))
        weakref.finalize(self, _remove, self.path, os.getpid())
        for target in targets:
            if sys.platform != "win32":
                (self.path / target.name).symlink_to(target)
            elif target.name == "datasets":  # Links need a privilege there.
                shutil.copytree(target, self.path / target.name)
        self._names = set(os.listdir(self.path))

    def is_untouched(self) -> bool:
        """Return whether the folder holds its links and nothing else."""
        entries = list(os.scandir(self.path))
        return {entry.name for entry in entries} == self._names and all(e.is_symlink() for e in entries)


class Workspace(_LinkFolder):
    """A temporary folder with a link to everything in the course. The checks are imported there, and cases made."""

    def __init__(self, course: Path) -> None:
        super().__init__(course.iterdir())

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Make this the working directory inside a `with` block."""
        try:
            with _in_folder(self.path):
                yield
        finally:
            _spare.clear()


@contextlib.contextmanager
def in_fresh_folder() -> Iterator[None]:
    """Give one run of an answer a folder of its own, so that no file that it writes can help the next run.

    The folder has the present one's folders, and the files that the reference made as it was imported.
    """
    shared = tuple(
        Path(entry) for entry in os.scandir(os.getcwd()) if entry.is_dir() or not entry.is_symlink()
    )
    key = os.getpid(), shared
    folder = _spare.pop(key, None) or _LinkFolder(shared)
    with _in_folder(folder.path):
        yield
    if folder.is_untouched():
        _spare[key] = folder


@contextlib.contextmanager
def _in_folder(folder: Path) -> Iterator[None]:
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a worker that was forked from it
        shutil.rmtree(folder, ignore_errors=True)
