"""Makes the folders in which an author's code runs. It finds datasets/ there, and leaves nothing in the course."""

import contextlib
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path


class Workspace:
    """A temporary folder with a link to everything in the course. The checks are imported there, and cases made."""

    def __init__(self, course: Path) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="grader-"))
        weakref.finalize(self, _remove, self.path, os.getpid())
        _link(course.iterdir(), self.path)

    def entered(self) -> contextlib.AbstractContextManager[None]:
        """Make this the working directory inside a `with` block."""
        return _in_folder(self.path)


@contextlib.contextmanager
def in_fresh_folder() -> Iterator[None]:
    """Give one run of an answer a folder of its own, so that no file that it writes can help the next run.

    The folder has the present one's folders, and the files that the reference made as it was imported.
    """
    shared = [path for path in Path.cwd().iterdir() if path.is_dir() or not path.is_symlink()]
    with tempfile.TemporaryDirectory(prefix="grader-") as folder:
        _link(shared, Path(folder))
        with _in_folder(Path(folder)):
            yield


@contextlib.contextmanager
def _in_folder(folder: Path) -> Iterator[None]:
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def _link(paths: Iterable[Path], folder: Path) -> None:
    for path in paths:
        if sys.platform != "win32":
            (folder / path.name).symlink_to(path)
        elif path.name == "datasets":  # links need a privilege there
            shutil.copytree(path, folder / path.name)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a worker that was forked from it
        shutil.rmtree(folder, ignore_errors=True)
