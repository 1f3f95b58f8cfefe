"""Tells which file of the reference each problem belongs to, and gives the problems their names and order.

A reference.py is a reference of one file.
"""

import ast
import importlib
import importlib.util
import inspect
from collections.abc import Iterable
from functools import cache, cached_property
from types import ModuleType

from grader.author.course import Assignment
from grader.author.stubs import bound_names
from grader.errors import AuthorError
from grader.loader.classes import getter
from grader.loader.names import scan
from grader.loader.project import absolute_imports, module_name


class Reference:
    """The modules of an assignment's reference. They can be imported only while its checks are."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.paths = {module_name(path): path for path in assignment.reference if path.endswith(".py")}

    @cached_property
    def lines(self) -> dict[str, list[str]]:
        """The lines of each module, by its path."""
        files = self.assignment.reference
        return {path: importlib.util.decode_source(files[path]).split("\n") for path in self.paths.values()}

    @cached_property
    def trees(self) -> dict[str, ast.Module]:
        """The syntax tree of each module, by its path."""
        root = self.assignment.reference_root
        return {path: ast.parse(self.assignment.reference[path], root / path) for path in self.paths.values()}

    def module(self, path: str) -> ModuleType:
        """Import one of the files."""
        module = importlib.import_module(module_name(path))
        if getattr(module, "__file__", None) != str(self.assignment.reference_root / path):
            raise AuthorError(f"reference/{path} has the name of one of Python's own modules: rename it")
        return module

    def file_of(self, name: str, module: str = "") -> str:
        """Return the path of the file that defines a top-level name. `module` says which, if several do."""
        if not self.assignment.is_project:
            return next(iter(self.paths.values()))
        paths = [path for path, tree in self.trees.items() if any(name in bound_names(n) for n in tree.body)]
        if self.paths.get(module) in paths:
            return self.paths[module]
        if not paths:
            raise AuthorError(f"no file in reference/ defines {name} at its top level")
        if len(paths) > 1:
            example = f"{module_name(paths[0])}.{name}"
            raise AuthorError(f"{' and '.join(paths)} each define {name}: name its module, as in {example}")
        return paths[0]

    def imported_by(self, path: str) -> list[str]:
        """Return the paths of the files that one file imports, at its top or inside a function."""
        names = []
        for module, member in absolute_imports(self.trees[path], path):
            # `from . import tools` uses nothing of __init__.py, which may import this file in its turn.
            submodule = f"{module}.{member}"
            names.append(submodule if submodule in self.paths else module)
        return [self.paths[name] for name in names if name in self.paths]

    def _reached_from(self, path: str) -> list[str]:
        """Return a file and all those that it imports, however indirectly."""
        found = [path]
        for known in found:
            found += [other for other in dict.fromkeys(self.imported_by(known)) if other not in found]
        return found

    def in_order(self, paths: Iterable[str]) -> list[str]:
        """Return these files and those that they import, each after its imports.

        Credit is carried forward only from an earlier problem, so a file must come after the files that it uses.
        Files that import each other keep the order in which they are given.
        """
        order: list[str] = []
        reached, given = cache(self._reached_from), list(paths)

        def visit(path: str) -> None:
            if path not in order:
                for other in [*given, *reached(path)]:
                    if other in reached(path) and path not in reached(other):
                        visit(other)
                order.append(path)

        for path in given:
            visit(path)
        return order


def callees_first(owner: type | ModuleType) -> list[str]:
    """Return the members of a class or a module in order, but each after those that it uses.

    Credit is carried forward only from an earlier problem, so a method must come after the methods that it calls.
    """
    order: list[str] = []

    def visit(name: str, callers: set[str]) -> None:
        code = getattr(inspect.unwrap(getter(getattr(owner, name, None))), "__code__", None)
        if code and name not in order:
            used = scan(code).mentions - callers
            for other in vars(owner):
                if other in used:
                    visit(other, callers | {other})
        order.append(name)

    for name in vars(owner):
        visit(name, {name})
    return order
