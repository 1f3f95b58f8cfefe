"""Files that only a test's own code may read, such as its expected values.

The judge sends such a file with the one request that needs it. It lies in the working folder for the length of
that request, and the student's code cannot open it even then. A private module stays imported, so it hides its
contents from the student's code.
"""

import contextlib
import errno
import importlib
import os
import sys
from collections.abc import Collection, Iterator
from types import FrameType, ModuleType
from typing import Any

from grader.core.result import Files

BY_NOTEBOOK = ""
"""The reader that is recorded when the notebook's own code opens a file."""


class PrivateFiles:
    def __init__(self, own_modules: Collection[str]) -> None:
        """Start with no private file lent.

        `own_modules` are the paths of the student's files, whose code counts as the notebook's.
        """
        self._readers: dict[str, list[str]] = {}
        self._folder = os.getcwd()
        paths = (os.path.join(self._folder, path) for path in own_modules)
        # A link is the course's file.
        self._own_modules = {path for path in paths if not os.path.islink(path)}
        self._watched: dict[str, str] = {}  # names, by their real paths
        self._lent: set[str] = set()
        self._running = BY_NOTEBOOK
        self._has_hook = False

    def watch_files(self, names: list[str]) -> None:
        """Record from now on who opens these files. Only the reference is watched."""
        self._watched = {os.path.realpath(name): name for name in names}
        if names:
            self._install_hook()

    def file_readers(self) -> dict[str, list[str]]:
        """Return, for each watched file, the test code that opened it, and BY_NOTEBOOK if the notebook did."""
        return self._readers

    @contextlib.contextmanager
    def lent_to(self, source: str, files: Files) -> Iterator[None]:
        """Lay the files out while the test code `source` runs."""
        self._running = source
        try:
            with contextlib.ExitStack() as stack:
                for name, content in files.items():
                    stack.enter_context(self._laid_out(os.path.join(self._folder, name), content))
                yield
        finally:
            self._running = BY_NOTEBOOK

    @contextlib.contextmanager
    def _laid_out(self, path: str, content: bytes) -> Iterator[None]:
        """Put a private file at its path for the length of the block, and then put back what was there."""
        self._install_hook()
        displaced = f"{path}.displaced"
        if os.path.lexists(path):
            os.replace(path, displaced)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
        importlib.invalidate_caches()
        self._lent.add(os.path.realpath(path))
        try:
            yield
        finally:
            self._lent.clear()
            with contextlib.suppress(OSError):
                os.remove(path)
            with contextlib.suppress(OSError):
                os.replace(displaced, path)

    def _install_hook(self) -> None:
        """Install the audit hook that watches which files are opened, unless that is done already."""
        if not self._has_hook:
            self._has_hook = True
            sys.addaudithook(self._on_event)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Refuse the notebook's code a file that is lent, and record who opens one that is watched."""
        if event not in ("open", "os.rename", "os.link", "exec") or not (self._lent or self._watched):
            return
        if event == "exec":
            self._hide_module(getattr(arguments[0], "co_filename", ""))
            return
        if not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        path = os.path.realpath(os.fsdecode(arguments[0]))
        if path in self._lent and self._is_in_notebook():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])
        if path in self._watched:
            reader = BY_NOTEBOOK if self._is_in_notebook() else self._running
            self._readers.setdefault(self._watched[path], []).append(reader)

    def _hide_module(self, filename: str) -> None:
        """Keep the notebook's code from reading the module that is being imported from a private file."""
        path = os.path.realpath(filename)
        if path not in self._lent and path not in self._watched:
            return
        files = self

        class PrivateModule(ModuleType):
            def __getattribute__(self, name: str) -> object:
                """Return an attribute, but raise AttributeError to the notebook. For a watched file, only record
                the read.
                """
                value = super().__getattribute__(name)
                is_content = name == "__dict__" or not name.startswith("__")
                if is_content and files._is_notebooks(sys._getframe(1)):
                    if path not in files._watched:
                        raise AttributeError(f"{name} is only for the tests")
                    files._readers.setdefault(files._watched[path], []).append(BY_NOTEBOOK)
                return value

        for module in list(sys.modules.values()):
            if type(module) is ModuleType and vars(module).get("__file__") == filename:
                module.__class__ = PrivateModule

    def _is_notebooks(self, frame: FrameType) -> bool:
        """Return whether a frame runs code of the notebook or of the student's modules."""
        filename = frame.f_code.co_filename
        return filename.startswith("<source ") or filename in self._own_modules - self._lent

    def _is_in_notebook(self) -> bool:
        """Return whether any of the calls in progress is one of the notebook's or its modules'."""
        frame: FrameType | None = sys._getframe()
        while frame:
            if self._is_notebooks(frame):
                return True
            frame = frame.f_back
        return False
