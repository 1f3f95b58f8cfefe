"""Makes an assignment's own modules importable, for a while."""

import ast
import contextlib
import importlib.util
import linecache
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np


@contextlib.contextmanager
def own_modules(folder: Path, altered: str | None = None) -> Iterator[None]:
    """Every assignment has modules of the same names, so none stays in sys.modules."""
    own = {"checks", *(path.stem for path in folder.glob("*.py"))} - sys.stdlib_module_names

    def take_out() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in own}

    displaced = take_out()
    sys.meta_path.insert(0, finder := _Finder(folder, own, altered))
    linecache.checkcache()
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        take_out()
        sys.modules.update(displaced)


@dataclass
class _Finder:
    folder: Path
    own: set[str]
    altered: str | None

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in self.own:
            return None
        place = self.folder.joinpath(*parts)
        below = [str(place)] if parts[0] == "checks" and place.is_dir() else None
        for file in (place.with_name(f"{place.name}.py"), place / "__init__.py"):
            if file.is_file():
                loader = _Loader(name, str(file))
                loader.altered = self.altered if name == "reference" else None
                return importlib.util.spec_from_file_location(
                    name, file, loader=loader, submodule_search_locations=below
                )
        if below is None:
            return None
        package = ModuleSpec(name, None, is_package=True)
        package.submodule_search_locations = below
        return package


class _Loader(SourceFileLoader):
    """Never uses cached bytecode, which misses an edit of the same size made within a second."""

    altered: str | None = None

    def get_code(self, fullname: str) -> CodeType:
        tree = ast.parse(self.get_data(self.path), self.path)
        if self.altered:
            _alter(tree, self.altered)
        return compile(tree, self.path, "exec", dont_inherit=True)


def _alter(module: ast.Module, name: str) -> None:
    """Changes the variable just after it is last bound, so that what is worked out from it changes too."""
    for index, statement in reversed(list(enumerate(module.body))):
        bound = (n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef) and name in bound:
            change = f"{name} = __import__({__name__!r}, fromlist=['']).another_value({name})"
            module.body.insert(index + 1, ast.parse(change).body[0])
            return


def another_value(value: Any) -> Any:
    """Of the same kind, and near enough that a probability is still one."""
    if isinstance(value, dict):
        return {key: another_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(map(another_value, value))
    if isinstance(value, str):
        return f"{value}?"
    if hasattr(value, "iloc"):  # a table
        return value.iloc[1:] if len(value) > 1 else value.map(another_value)
    if hasattr(value, "detach"):  # a tensor
        return value.new_tensor(another_value(value.tolist()))
    kind = np.asarray(value).dtype.kind
    return (
        value ^ True
        if kind == "b"
        else value + 1
        if kind in "iu"
        else value * 0.93 + 0.017
        if kind in "fc"
        else value
    )
