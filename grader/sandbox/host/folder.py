"""The working folders, as the judge keeps them: one for each process, linked to one copy of the hand-out's data."""

import contextlib
import itertools
import os
import shutil
import sys
import tempfile
from collections import Counter
from typing import Any

from grader.core.errors import SandboxError
from grader.core.result import Files

MAX_BYTES = 128 << 20
MAX_FILES = 2000
_LINKED_ONE_BY_ONE = 64  # a larger folder of data is linked whole, so nothing can be added to it


class Folders:
    def __init__(self, shared: Files) -> None:
        # Others may pass through it, to a name that only one process is told.
        self.root = os.path.realpath(tempfile.mkdtemp(prefix="grader-"))
        os.chmod(self.root, 0o711)
        self.shared = self._new_path()
        _make_folder(self.shared)
        inside = Counter(folder for path in shared for folder in _folders_above(path))
        for folder in sorted(inside):
            _make_folder(os.path.join(self.shared, folder))
        for path, content in shared.items():
            with open(os.path.join(self.shared, path), "wb") as file:
                file.write(content)
            os.chmod(file.name, 0o644)
        direct = Counter(os.path.dirname(path) for path in [*shared, *inside])
        large = {folder for folder in inside if direct[folder] > _LINKED_ONE_BY_ONE}
        shown = sorted(path for path in [*shared, *inside] if large.isdisjoint(_folders_above(path)))
        self._folders = [path for path in shown if path in inside and path not in large]
        self._links = [path for path in shown if path not in self._folders]
        self._unused: list[str] = []

    def take(self) -> str:
        with contextlib.suppress(IndexError):  # one step, since threads may share this
            return self._unused.pop()
        path = self._new_path()
        for folder in ["", *self._folders]:
            _make_folder(os.path.join(path, folder))
        for link in self._links:
            source, target = os.path.join(self.shared, link), os.path.join(path, link)
            if sys.platform == "win32":  # where links need a privilege
                (shutil.copytree if os.path.isdir(source) else shutil.copyfile)(source, target)
            else:
                os.symlink(source, target)
        for folder in ["", *self._folders]:
            os.utime(os.path.join(path, folder), (0, 0))
        return path

    def give_back(self, path: str) -> bool:
        """Return whether the folder is untouched. It then serves the next process; otherwise it is removed."""
        if not self.is_untouched(path):
            _remove(path)
            return False
        self._unused.append(path)
        return True

    def is_overfull(self, path: str, pid: int) -> bool:
        if self.is_untouched(path) and not _nameless_files(path, pid):
            return False
        sizes, todo = _nameless_files(path, pid), [path]
        while todo and len(sizes) <= MAX_FILES + len(self._links):
            try:
                with os.scandir(todo.pop()) as entries:
                    for entry in entries:
                        with contextlib.suppress(FileNotFoundError):
                            sizes.append(entry.stat(follow_symlinks=False).st_size)
                            todo += [entry.path] if entry.is_dir(follow_symlinks=False) else []
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # nested too deeply, or closed to us
                return True
        return sum(sizes) > MAX_BYTES or len(sizes) > MAX_FILES + len(self._links)

    def require_space(self) -> None:
        """After a write has failed, which may be the machine's fault."""
        if sys.platform != "win32":
            import resource

            if 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[1] < MAX_BYTES:
                raise SandboxError(
                    "This shell's `ulimit -f` is below what a working folder may hold. Raise it."
                )
        if shutil.disk_usage(self.root).free < MAX_BYTES:
            raise SandboxError(f"The disk that holds {os.path.dirname(self.root)} is full. Free some space.")

    def close(self) -> None:
        _remove(self.root)

    def _new_path(self) -> str:
        return os.path.join(self.root, os.urandom(8).hex())

    def is_untouched(self, path: str) -> bool:
        """Confined code cannot set a time. On Windows it could change a file, which is a copy there."""
        try:
            times = (os.lstat(os.path.join(path, folder)).st_mtime for folder in ["", *self._folders])
            return sys.platform != "win32" and not any(times)
        except OSError:
            return False


def act_for(folder: str, action: Any, paths: Any, flags: Any) -> int | None:
    """Writes for a process that may not, since its kernel cannot keep it to one folder. Gives a descriptor."""
    real = [os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)) for path in paths]
    if not all(
        path.startswith(folder + os.sep) and not path.endswith((os.sep + "..", os.sep)) for path in real
    ):
        raise PermissionError(13, "Permission denied")
    if action == "open":
        if os.path.islink(real[0]):
            raise PermissionError(13, "Permission denied")
        allowed = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_APPEND
        descriptor = os.open(real[0], flags & allowed, 0o644)
        os.fchmod(descriptor, 0o644)
        return descriptor
    actions: dict[str, Any] = {
        "mkdir": _make_folder,
        "rmdir": os.rmdir,
        "unlink": os.unlink,
        "rename": os.rename,
    }
    actions[action](*real)
    return None


def _make_folder(path: str) -> None:
    os.mkdir(path)
    os.chmod(path, 0o755)


def _folders_above(path: str) -> list[str]:
    return list(itertools.accumulate(path.split("/")[:-1], "{}/{}".format))


def _nameless_files(folder: str, pid: int) -> list[int]:
    """The sizes of files that are deleted and still open, where the system tells."""
    sizes = []
    with contextlib.suppress(OSError):
        for entry in os.scandir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                if os.readlink(entry.path).startswith(folder) and not (found := entry.stat()).st_nlink:
                    sizes.append(found.st_size)
    return sizes


def _remove(top: str) -> None:
    """Unlike shutil.rmtree, it takes any depth, and folders that were made with no permissions."""
    with contextlib.suppress(OSError):
        while entries := list(os.scandir(top)):
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.path)
                    continue
                os.chmod(entry.path, 0o700)
                for inner in list(os.scandir(entry.path)):
                    if inner.is_dir(follow_symlinks=False):
                        os.chmod(inner.path, 0o700)
                        os.rename(inner.path, os.path.join(top, os.urandom(8).hex()))
                    else:
                        os.unlink(inner.path)
                os.rmdir(entry.path)
        os.rmdir(top)
