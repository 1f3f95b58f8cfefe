"""Runs an author's code apart from everything else.

It has its own modules, and works in temporary folders that link to the course.
"""

import ast
import contextlib
import importlib.util
import linecache
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from grader.author.course import Assignment
from grader.author.objects.constructions import watch_classes
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.packing import HOLDS_ANSWERS


class OwnModules:
    """Finds and loads one assignment's modules. `checks` may be a file, a folder, or both.

    Every assignment has modules of the same names, so they are in sys.modules only inside `importable`.
    """

    def __init__(
        self, assignment: Assignment, reference: Iterable[str] = (), altered: str | None = None
    ) -> None:
        """`reference` names the reference's modules, and `altered` a graded variable that gets another value."""
        self._assignment, self._altered = assignment, altered
        self.classes: dict[str, dict[str, type]] = {}  # those that each of the reference's modules defines
        self.loaded: dict[str, ModuleType] = {}
        self._reference_names = {name.partition(".")[0] for name in reference}
        self._names: set[str] = set()  # the top-level names that can be imported at present

    @contextlib.contextmanager
    def importable(self, reference_only: bool = False) -> Iterator[None]:
        """Make the modules importable inside the block. Those that an earlier block loaded are not run again."""
        if sys.meta_path[0] is self:
            yield
            return
        names = set(self._reference_names)
        if not reference_only:
            names |= {"checks", *(path.stem for path in self._assignment.folder.glob("*.py"))}
            linecache.checkcache()
        self._names = names = names - sys.stdlib_module_names
        displaced = _remove_modules(names)
        sys.modules.update(
            {name: self.loaded[name] for name in self.loaded if name.partition(".")[0] in names}
        )
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            self.loaded |= _remove_modules(names)
            sys.modules.update(displaced)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in self._names:
            return None
        is_reference = parts[0] in self._reference_names
        root = self._assignment.reference_root if is_reference else self._assignment.folder
        place = root.joinpath(*parts)
        files = [
            file for file in (place.with_name(f"{place.name}.py"), place / "__init__.py") if file.is_file()
        ]
        spec = None
        if files:
            loader = _Loader(name, str(files[0]))
            if is_reference:
                loader.classes, loader.altered = self.classes, self._altered_in(name)
            spec = importlib.util.spec_from_file_location(name, files[0], loader=loader)
        if (is_reference or parts[0] == "checks") and place.is_dir():
            spec = spec or ModuleSpec(name, None)
            spec.submodule_search_locations = [str(place)]
        if spec and is_reference:
            spec.loader_state = HOLDS_ANSWERS
        return spec

    def _altered_in(self, module: str) -> str | None:
        """Return the name of the variable to change in a module, if any."""
        if self._altered is None:
            return None
        return self._altered.removeprefix(f"{module}.")


def _remove_modules(names: set[str]) -> dict[str, ModuleType]:
    """Take these modules and their submodules out of sys.modules, and return them."""
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}


class _Loader(SourceFileLoader):
    """Compiles a module from its source. A bytecode file misses an edit of the same size within one second."""

    # Set for a module of the reference:
    altered: str | None = None
    classes: dict[str, dict[str, type]] | None = None  # where to record its classes

    def get_code(self, fullname: str) -> CodeType:
        return _compile(self.get_data(self.path), self.path, self.altered)

    def exec_module(self, module: ModuleType) -> None:
        if self.classes is None:
            super().exec_module(module)
            return
        with repeatably():  # What the reference draws must not change what the checks draw.
            super().exec_module(module)
        self.classes[self.name] = watch_classes(module)


@lru_cache(maxsize=64)  # `verify` imports each module several times.
def _compile(source: bytes, path: str, altered: str | None) -> CodeType:
    """Compile a module's source, with the variable `altered` given another value if one is named."""
    tree = ast.parse(source, path)
    if altered:
        _alter(tree, altered)
    return compile(tree, path, "exec", dont_inherit=True)


def _alter(module: ast.Module, name: str) -> None:
    """Change a variable just after its last assignment, so that what is worked out from it changes too."""
    for index, statement in reversed(list(enumerate(module.body))):
        if _assigns(statement, name):
            change = f"{name} = __import__({__name__!r}, fromlist=['']).another_value({name})"
            module.body.insert(index + 1, ast.parse(change).body[0])
            return


def _assigns(statement: ast.stmt, name: str) -> bool:
    """Return whether a top-level statement assigns to this name. A function or a class never counts."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return False
    variables = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return any(node.id == name and isinstance(node.ctx, ast.Store) for node in variables)


def another_value(value: Any) -> object:
    """Return a different value of the same kind, near enough that a probability is still one."""
    if isinstance(value, dict):
        return {key: another_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(map(another_value, value))
    if isinstance(value, str):
        return f"{value}?"
    if hasattr(value, "iloc"):  # a pandas table or series
        return value.iloc[1:] if len(value) > 1 else value.map(another_value)
    if hasattr(value, "detach"):  # a PyTorch tensor
        return value.new_tensor(another_value(value.tolist()))
    return _another_number(value)


def _another_number(value: Any) -> object:
    """Return a different number or array of the same type. Anything else comes back as it is."""
    kind = np.asarray(value).dtype.kind
    if kind == "b":
        return value ^ True
    if kind in "iu":
        return value + 1
    if kind in "fc":
        return value * 0.93 + 0.017
    return value


_entered: list["Workspace"] = []  # The last is the working directory.


class Workspace:
    """A temporary folder with a link to each of some paths. It is removed once nothing refers to it."""

    def __init__(self, targets: set[Path], files: Mapping[str, bytes | Path] | None = None) -> None:
        """`files` has a project's data by its path: each file's content, or a file to link to.

        Their folders are real ones, as in the sandbox, so what an answer writes into them stays here.
        """
        self.files = files = files or {}
        self._owner, self._targets = os.getpid(), targets
        targets = {target for target in targets if target.name not in {path.split("/")[0] for path in files}}
        self.modules: OwnModules | None = None  # a project's, whose functions may import as they run
        self.path = Path(tempfile.mkdtemp(prefix="grader-"))
        self.folders = {target for target in targets if target.is_dir()}
        self.spare: Workspace | None = None  # the folder of the last run that was made from this one
        weakref.finalize(self, _remove, self.path, self._owner)
        for target in targets:
            if sys.platform != "win32":
                (self.path / target.name).symlink_to(target)
            elif target.name == "datasets":  # Links need a privilege there.
                shutil.copytree(target, self.path / target.name)
        for path, content in files.items():
            (self.path / path).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                (self.path / path).write_bytes(content)
            elif sys.platform != "win32":
                (self.path / path).symlink_to(content)
            else:
                shutil.copyfile(content, self.path / path)
        self._as_made = _listing(self.path)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Make this the working directory inside a `with` block."""
        before = os.getcwd()
        os.chdir(self.path)
        _entered.append(self)
        try:
            with self.modules.importable(reference_only=True) if self.modules else contextlib.nullcontext():
                yield
        finally:
            _entered.pop()
            os.chdir(before)

    def is_as_new(self, targets: set[Path]) -> bool:
        """Return whether this process made the folder for these paths, and nothing has been added or removed."""
        is_for_these = self._owner == os.getpid() and self._targets == targets
        return is_for_these and _listing(self.path) == self._as_made


def _listing(folder: str | Path) -> set[tuple[str, bool]]:
    """Return the path of all that a folder holds, at any depth, and whether each is a link."""
    found = set()
    for entry in list(os.scandir(folder)):
        found.add((entry.path, entry.is_symlink()))
        if entry.is_dir(follow_symlinks=False):
            found |= _listing(entry.path)
    return found


@contextlib.contextmanager
def in_fresh_folder() -> Iterator[None]:
    """Give one run of an answer a folder of its own, so that no file that it writes can help the next run.

    The folder has the present workspace's folders, and the files that the reference made as it was imported.
    """
    present = _entered[-1]
    shared = present.folders | {Path(entry) for entry in os.scandir(present.path) if not entry.is_symlink()}
    # Making and removing a folder takes longer than most runs do, so one that is left untouched is used again.
    if not (present.spare and present.spare.is_as_new(shared)):
        present.spare = Workspace(shared, {path: present.path / path for path in present.files})
    with present.spare.entered():
        yield


def _remove(folder: Path, owner: int) -> None:
    """Delete the folder, but only in the process `owner`, so that a fork does not delete its parent's."""
    if os.getpid() == owner:  # and not a worker that was forked from it
        shutil.rmtree(folder, ignore_errors=True)
