"""Finds all that an author's code depends on, so that a stored plan or proof is used only while it holds.

Python reports each file that it opens, and `os.stat` is made to report each that it misses. Compiled code reports
nothing, so every path that the author's code spells out counts too. What cannot be followed makes nothing reusable.
"""

import contextlib
import functools
import os
import pathlib
import secrets
import sys
import sysconfig
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from grader.author.course import Assignment, paths_below
from grader.core import hashing, layout

Stamps = dict[str, str | None]  # by path

# No file has this stamp, so whatever depends on it is made again each time.
_UNSEEN: Stamps = {"": "a dependency that cannot be followed"}
_UNSEEN_EVENTS = {"os.system", "socket.connect"}
_UNSEEN_NAMES = {"subprocess", "popen", "ctypes", "cffi", "environ", "getenv", "expandvars"}
_OPTIONAL_IMPORTS = {"ImportError", "ModuleNotFoundError"}  # A failed search for a module is not reported.
_MISSING = "grader.missing"  # an event of our own
_FILE_EVENTS = {"open", "sqlite3.connect", "os.listdir", "os.scandir", _MISSING}
# These compiled packages leave it to Python to open the files that hold data.
_OPEN_THROUGH_PYTHON = {"numpy", "scipy", "pandas", "matplotlib", "PIL", "sklearn", "torch"}
_NOT_THE_AUTHORS = {*sys.stdlib_module_names, "__main__", "grader"}
_MOST_FILES = 5000  # in a folder that is followed
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_stat = os.stat


def stamp(path: str | Path) -> str | None:
    """Return a text that changes whenever a file, or any file below a folder, is written. None if there is none."""
    if os.path.isdir(path):
        files = list(islice(paths_below(path), _MOST_FILES))
        if len(files) == _MOST_FILES:
            return secrets.token_hex()
        stamps = sorted((file, _stamp_of_entry(file)) for file in files)
        # The names cover empty folders, which a listing shows too.
        names = sorted(entry.name for entry in Path(path).glob("[!.]*") if entry.name != "__pycache__")
        return hashing.sha256(ascii([stamps, names]), 16)
    return _stamp_of_entry(path)


def _stamp_of_entry(path: str | Path) -> str | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def are_unchanged(files: Stamps) -> bool:
    return all(stamp(path) == known for path, known in files.items())


def environment(assignment: Assignment) -> str:
    """Return a digest that changes with the grader's code, Python, any installed package, and the course's place.

    The stamps in a copy of a course are those of the original's files, so they say nothing of its own.
    """
    folders = [folder for folder in sys.path if os.path.isdir(folder)]
    packages = {
        entry.name: _stamp_of_entry(entry.path)
        for folder in reversed(folders)  # The first on the path is the one that is imported.
        for entry in os.scandir(folder)
        if entry.name.endswith(".dist-info")
    }
    python = sys.version, sys.prefix, os.environ.get("PYTHONPATH")
    root = assignment.course.root  # A notebook's `folder` is a temporary one, which differs on each run.
    place = os.path.realpath(root), os.path.realpath(root / "solutions" / assignment.name)
    return hashing.sha256(ascii([stamp(layout.PACKAGE), sorted(packages.items()), python, place]), 16)


class Watch:
    """Notes what this process reads inside a `with` block, apart from the assignment's own folder."""

    active: list["Watch"] = []

    def __init__(self, assignment: Assignment) -> None:
        self.code_files: set[str] = set()  # the author's modules that have run
        self._root, self._folder = assignment.course.root.resolve(), f"{assignment.folder.resolve()}{os.sep}"
        self._cache = f"{self._root / assignment.course.cache.name}{os.sep}"
        self._temporary = os.path.join(os.path.realpath(tempfile.gettempdir()), "grader-")
        places = [sysconfig.get_path("stdlib"), *filter(_holds_packages, sys.path), layout.PACKAGE]
        self._libraries = tuple(f"{place}{os.sep}" for place in places)
        self._stamps: Stamps = {}
        self._names: set[str] = set()  # that the author's code mentions
        self._code: set[CodeType] = set()

    def __enter__(self) -> "Watch":
        _add_hook()
        self.active.append(self)
        _use_as_stat(_reporting_stat)
        return self

    def __exit__(self, *exception: object) -> None:
        self.active.remove(self)
        if not self.active:
            _use_as_stat(_stat)

    def files(self) -> Stamps:
        """Return the stamp of each file that has been imported, read or named, as it was at that time."""
        is_unseen = bool(self._names & (_UNSEEN_NAMES | _OPTIONAL_IMPORTS))
        watched = self.code_files.union(*(watch.code_files for watch in self.active))
        for name, module in list(sys.modules.items()):
            package, file = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
            if not isinstance(file, str) or package in _NOT_THE_AUTHORS:
                continue
            # An installed package is known by its version. One that the author names may have none.
            is_named = package in self._names and package not in _OPEN_THROUGH_PYTHON
            if is_named or not file.startswith(self._libraries):
                self._note(file)
            if is_named:
                # Nobody saw what a helper read if it was imported earlier, as for another assignment.
                ran_unwatched = not file.startswith(self._libraries) and file not in watched
                is_unseen |= ran_unwatched or file.endswith(tuple(EXTENSION_SUFFIXES))
        return self._stamps | (_UNSEEN if is_unseen else {})

    def hear(self, event: str, subject: Any) -> None:
        """Take in one of Python's audit events, with its first argument."""
        if event in _UNSEEN_EVENTS:
            self._stamps |= _UNSEEN
        elif isinstance(subject, CodeType):
            file = subject.co_filename
            if os.path.isabs(file) and not file.startswith(self._libraries):
                self.code_files.add(file)
                self._read_code(subject)
        elif event in ("os.listdir", "os.scandir", _MISSING):
            if not isinstance(subject, int) and not _is_our_own_call():
                self._note_search(os.fsdecode(subject or "."))
        elif isinstance(subject, str | bytes | os.PathLike):
            path = os.fsdecode(subject)
            if not path.startswith(self._libraries + _SYSTEM) and not os.path.isdir(path):
                self._note_as_written(path)

    def _note_as_written(self, path: str) -> None:
        """Note a file by the course's own path to it, since a link on the way may come to point elsewhere."""
        self._note(os.path.realpath(path))
        path = os.path.abspath(path)
        if self._is_temporary(path):  # A workspace has a link to each entry of the course.
            path = str(self._root.joinpath(*Path(path.removeprefix(self._temporary)).parts[1:]))
        self._note(path)

    def _note_search(self, path: str) -> None:
        """Note a folder that was listed, or a path that was looked for and not found."""
        if not os.path.realpath(path).startswith(self._libraries):
            self._note_as_written(path)

    def _is_temporary(self, path: str) -> bool:
        return path.startswith(self._temporary) and not path.startswith(f"{self._root}{os.sep}")

    def _note(self, path: str) -> None:
        """Keep a path's first stamp, unless the path is ours or is in every key already."""
        if path in self._stamps or "__pycache__" in path:
            return
        if f"{path}{os.sep}".startswith(self._folder):
            is_left_out = f"{os.sep}." not in path[len(self._folder) - 1 :]
        else:
            ours = self._cache, f"{layout.PACKAGE}{os.sep}", *_SYSTEM
            is_left_out = self._is_temporary(path) or path.startswith(ours)
        if not is_left_out:
            self._stamps[path] = stamp(path)

    def _read_code(self, code: CodeType) -> None:
        """Note the names that some of the author's code mentions, and the paths that it may spell out."""
        if code in self._code:
            return
        self._code.add(code)
        self._names.update(name.partition(".")[0] for name in code.co_names)
        constants = list(code.co_consts)
        for constant in constants:
            if isinstance(constant, CodeType):
                self._read_code(constant)
            elif isinstance(constant, tuple | frozenset):
                constants += constant
            elif isinstance(constant, str | bytes):
                self._note_if_path(os.fsdecode(constant))

    def _note_if_path(self, text: str) -> None:
        """Note what a text would name as a path, or as the start of one, from the course or from beside it."""
        if "\n" in text or not text.strip("./\\ "):
            return
        for base in self._root, self._root / "solutions", self._root.parent:
            for start in text, os.path.dirname(text):
                if start.strip("./\\") and os.path.exists(path := os.path.join(base, start)):
                    self._note(os.path.abspath(path))
                    return
        if " " not in text:  # It may come to exist.
            self._note(os.path.join(self._root, text))


def _holds_packages(folder: str) -> bool:
    return os.path.basename(folder) in ("site-packages", "dist-packages")


def _is_our_own_call() -> bool:
    """Return whether the event that is being heard comes from the grader, or from the search for a module."""
    frame: FrameType | None = sys._getframe(3)  # past `hear` and the hook
    if frame and frame.f_code is _reporting_stat.__code__:
        frame = frame.f_back
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in ("importlib", "_frozen_importlib_external"):
            return True
        if package not in sys.stdlib_module_names:
            return package == "grader"
        frame = frame.f_back
    return False


def _use_as_stat(function: Any) -> None:
    os.stat = function
    if accessor := getattr(pathlib, "_normal_accessor", None):  # Python 3.10's pathlib keeps its own.
        accessor.stat = function


def _reporting_stat(path: Any, **options: Any) -> os.stat_result:
    """Do what `os.stat` does, and report a path that is missing. Tests of whether a file exists all use it."""
    try:
        return _stat(path, **options)
    except FileNotFoundError:
        sys.audit(_MISSING, path)
        raise


@functools.cache
def _add_hook() -> None:
    """Pass Python's audit events on to the watches. A hook cannot be removed, so there is one for all."""
    events = {"exec", *_FILE_EVENTS, *_UNSEEN_EVENTS}

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in events and Watch.active:
            with contextlib.suppress(OSError, ValueError):
                for watch in Watch.active:
                    watch.hear(event, arguments[0])

    sys.addaudithook(hook)
