"""Finds the code of a program: its own file, and the files beside it that it imports."""

import ast
import contextlib
import posixpath
import sys
from collections.abc import Callable, Collection
from functools import cached_property
from types import CodeType

from grader.loader.code_file import CodeFile
from grader.loader.given import is_untouched
from grader.loader.names import Names, root_name, scan
from grader.loader.statements import IMPORTS, Statement, is_stub

PROGRAM = "__main__"
"""What a program's answer is called in its file, as a function's answer is called by its name."""

# Python has loaded these before a program starts, so no file can hide one. The grader needs the last two.
_NEVER_HIDDEN = {"abc", "builtins", "codecs", "io", "os", "site", "stat", "sys", "time", "grader", "numpy"}


def work_on_program(file: CodeFile, blank: bytes) -> list[Statement]:
    """Return the statements by which a file attempts its program. There are none if it is as it was handed out."""
    own = [s for s in file.statements if not (isinstance(s.node, IMPORTS) or is_stub(s.node))]
    with contextlib.suppress(SyntaxError):
        if own and is_untouched(ast.parse(text_of(file)), ast.parse(blank)):
            return []
    return own


def text_of(file: CodeFile) -> str:
    return "\n".join(cell.text for cell in file.cells if cell.kind == "code")


def _may_patch(tree: ast.Module) -> bool:
    """Return whether code sets an attribute of anything but `self`, or an item of something that it imports."""
    nodes = list(ast.walk(tree))
    imported = {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            root = root_name(node)
            if root in imported or (isinstance(node, ast.Attribute) and root != "self"):
                return True
    return False


class ProgramCode:
    """The file at `path`, among the other `paths`. Unlike any other answer, it is compiled whole and as it is."""

    def __init__(self, path: str, paths: Collection[str], read: Callable[[str], tuple[str, str]]) -> None:
        """Keep the program's `path` and the `paths` of its files. Nothing is read or compiled until it is needed.

        `read` returns the text of a file, and the name that it has in a traceback.
        """
        self.path, self._paths, self.read = path, paths, read
        self._compiled: dict[str, CodeType] = {}

    def compiled(self, path: str) -> CodeType:
        """Return the code of one of the files. Raise SyntaxError as Python would."""
        if path not in self._compiled:
            try:
                self._compiled[path] = compile(*self.read(path), "exec", dont_inherit=True)
            except SyntaxError as error:
                error.filename = path  # The student does not know the name that it has in a traceback.
                raise
        return self._compiled[path]

    @cached_property
    def modules(self) -> dict[str, str]:
        """The path of each file that can be imported, by its module's name. A plain folder has an empty path."""
        modules: dict[str, str] = {}
        for folder in ("", f"{posixpath.dirname(self.path)}/"):  # the program's own folder wins
            for path in sorted(self._paths):
                parts = path.removeprefix(folder).removesuffix(".py").removesuffix("/__init__").split("/")
                if path.startswith(folder) and path.endswith(".py") and parts[0] not in _NEVER_HIDDEN:
                    for depth in range(1, len(parts)):
                        modules.setdefault(".".join(parts[:depth]), "")
                    modules[".".join(parts)] = path
        # In calendar.py, `import calendar` can only mean the library. Nor does a plain folder hide one.
        hiding_nothing = {name for name, path in modules.items() if path in ("", self.path)}
        libraries = hiding_nothing & sys.stdlib_module_names
        return {name: path for name, path in modules.items() if name.partition(".")[0] not in libraries}

    @cached_property
    def reached(self) -> dict[str, Names]:
        """The names that each file uses, for the program and all that it may import, however indirectly."""
        reached, todo = {}, [self.path]
        while todo:
            path = todo.pop()
            try:
                names = reached[path] = scan(self.compiled(path))
            except (SyntaxError, ValueError):
                names = reached[path] = Names()
            todo += {other for other in self._imported(names) if other not in reached}
        return reached

    @property
    def mentions(self) -> set[str]:
        return {name for names in self.reached.values() for name in names.mentions}

    def with_source(self, source: str) -> "ProgramCode":
        """Return the same program with other code in its own file."""

        def read(path: str) -> tuple[str, str]:
            text, filename = self.read(path)
            return source if path == self.path else text, filename

        return ProgramCode(self.path, self._paths, read)

    def may_patch_libraries(self) -> bool:
        """Return whether it may change something inside a library, as `Counter.items = f` does."""
        try:
            return any(_may_patch(ast.parse(self.read(path)[0])) for path in self.reached)
        except (SyntaxError, ValueError):
            return True

    @cached_property
    def libraries(self) -> set[str]:
        """The modules that it imports, apart from the files beside it."""
        own = {"", *self.modules, *(name.rpartition(".")[2] for name in self.modules)}
        imports = {module for names in self.reached.values() for module in names.imports}
        return {
            m for m in imports if m not in self.modules and (m not in own or m in sys.stdlib_module_names)
        }

    def _imported(self, names: Names) -> list[str]:
        """Return the files that code may import. In `from package import tools`, the last may be a module too."""
        words = {word for module in names.imports for word in module.split(".")}
        found = []
        for name, path in self.modules.items():
            package, _, last = name.rpartition(".")
            is_taken_from_package = package and last in names.mentions and words & {"", *package.split(".")}
            if path and (last in words or is_taken_from_package):
                found.append(path)
        return found
