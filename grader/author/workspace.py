"""Makes the folders in which an author's code runs. It finds datasets/ there, and leaves nothing in the course."""

import contextlib
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

_entered: list["Workspace"] = []  # The last is the working directory.


class Workspace:
    """A temporary folder with a link to each of some paths. It is removed once nothing refers to it."""

    def __init__(self, targets: set[Path]) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="grader-"))
        self._targets, self._owner = targets, os.getpid()
        self.folders = {target for target in targets if target.is_dir()}
        self.spare: Workspace | None = None  # the folder of the last run that was made from this one
        weakref.finalize(self, _remove, self.path, self._owner)
        for target in targets:
            if sys.platform != "win32":
                (self.path / target.name).symlink_to(target)
            elif target.name == "datasets":  # Links need a privilege there.
                shutil.copytree(target, self.path / target.name)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Make this the working directory inside a `with` block."""
        before = os.getcwd()
        os.chdir(self.path)
        _entered.append(self)
        try:
            yield
        finally:
            _entered.pop()
            os.chdir(before)

    def is_as_new(self, targets: set[Path]) -> bool:
        """Return whether this process made the folder for these paths, and it holds their links and nothing else."""
        is_link = [entry.is_symlink() for entry in os.scandir(self.path)]
        is_for_these = self._owner == os.getpid() and self._targets == targets
        return is_for_these and len(is_link) == len(targets) and all(is_link)


@contextlib.contextmanager
def in_fresh_folder() -> Iterator[None]:
    """Give one run of an answer a folder of its own, so that no file that it writes can help the next run.

    The folder has the present workspace's folders, and the files that the reference made as it was imported.
    """
    present = _entered[-1]
    shared = present.folders | {Path(entry) for entry in os.scandir(present.path) if not entry.is_symlink()}
    # Making and removing a folder takes longer than most runs do, so one that is left untouched is used again.
    if not (present.spare and present.spare.is_as_new(shared)):
        present.spare = Workspace(shared)
    with present.spare.entered():
        yield


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a worker that was forked from it
        shutil.rmtree(folder, ignore_errors=True)
