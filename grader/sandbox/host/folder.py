"""Keeps a working folder for each process, linked to one copy of the hand-out's data."""

import contextlib
import copy
import itertools
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable

from grader.core.result import Files
from grader.errors import SandboxError

MAX_BYTES = 128 << 20
MAX_FILES = 2000
_LINKED_ONE_BY_ONE = 64  # a larger folder of data is linked whole, so nothing can be added to it


class Folders:
    """Makes a working folder for each sandboxed process, with links to one copy of the hand-out's files."""

    def __init__(self, shared: Files) -> None:
        # Others may pass through the root, but only to a name that one process alone is told.
        self.root = os.path.realpath(tempfile.mkdtemp(prefix="grader-"))
        os.chmod(self.root, 0o711)
        self.shared = self._new_path()
        _write_all(self.shared, shared)
        self._folders, self._links = _plan_links(shared)
        self._unused: list[str] = []

    def for_worker(self) -> "Folders":
        """Return another maker of folders, which has the same root and shared files."""
        other = copy.copy(self)
        other._unused = []
        return other

    def take(self) -> str:
        """Return the path of a working folder that holds nothing but the shared files."""
        with contextlib.suppress(IndexError):  # one step, since threads may share this
            return self._unused.pop()
        path = self._new_path()
        for folder in ["", *self._folders]:
            _make_folder(os.path.join(path, folder))
        for link in self._links:
            source, target = os.path.join(self.shared, link), os.path.join(path, link)
            if sys.platform != "win32":
                os.symlink(source, target)
            elif os.path.isdir(source):  # on Windows, links need a privilege
                shutil.copytree(source, target)
            else:
                shutil.copyfile(source, target)
        # Any change to a folder then shows in its time.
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
        """Return whether the process has put more into its folder than the quota allows."""
        sizes, todo = _nameless_files(path, pid), [path]
        if not sizes and self.is_untouched(path):
            return False
        while todo and len(sizes) <= MAX_FILES + len(self._links):
            try:
                with os.scandir(todo.pop()) as entries:
                    for entry in entries:
                        with contextlib.suppress(FileNotFoundError):
                            sizes.append(entry.stat(follow_symlinks=False).st_size)
                            if entry.is_dir(follow_symlinks=False):
                                todo.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # nested too deeply, or closed to us
                return True
        return sum(sizes) > MAX_BYTES or len(sizes) > MAX_FILES + len(self._links)

    def require_space(self) -> None:
        """Raise SandboxError if a failed write was the machine's fault: a full disk, or a low `ulimit -f`."""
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
        """Return whether nothing was written in the folder. Confined code cannot set a time, so the times tell.

        On Windows it could change a shared file, which is a copy there, so no folder counts as untouched.
        """
        try:
            times = (os.lstat(os.path.join(path, folder)).st_mtime for folder in ["", *self._folders])
            return sys.platform != "win32" and not any(times)
        except OSError:
            return False


def _write_all(root: str, files: Files) -> None:
    """Make the folder `root` and write the files into it, so that any user can read them."""
    _make_folder(root)
    for folder in sorted({folder for path in files for folder in _folders_above(path)}):
        _make_folder(os.path.join(root, folder))
    for path, content in files.items():
        with open(os.path.join(root, path), "wb") as file:
            file.write(content)
        os.chmod(file.name, 0o644)


def _plan_links(files: Files) -> tuple[list[str], list[str]]:
    """Return the folders to make in each working folder, and the paths to link to the shared copy."""
    folders = {folder for path in files for folder in _folders_above(path)}
    entries = Counter(os.path.dirname(path) for path in [*files, *folders])
    large = {folder for folder in folders if entries[folder] > _LINKED_ONE_BY_ONE}
    shown = {path for path in [*files, *folders] if large.isdisjoint(_folders_above(path))}
    made = (shown & folders) - large
    return sorted(made), sorted(shown - made)


def act_for(folder: str, action: str, paths: list[str], flags: int) -> int | None:
    """Open, make, remove or rename a file for a process whose kernel cannot confine its writes to its folder.

    Return the descriptor of a file that was opened, or else None. Raise PermissionError for a path outside the
    folder.
    """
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
    actions: dict[str, Callable[..., None]] = {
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
    """Return the sizes of the files that are deleted and still open, where the system tells."""
    sizes = []
    with contextlib.suppress(OSError):
        for entry in os.scandir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                if os.readlink(entry.path).startswith(folder) and not (found := entry.stat()).st_nlink:
                    sizes.append(found.st_size)
    return sizes


def _remove(top: str) -> None:
    """Remove a folder. Unlike shutil.rmtree, this takes any depth, and folders that have no permissions."""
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
