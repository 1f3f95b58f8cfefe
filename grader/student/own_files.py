"""Finds the student's own modules and data files that their work names. These are checked and handed in with it.

A file that the code does not name is never taken, since a student's folder may hold anything.
"""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import islice
from os.path import isfile  # Unlike `Path.is_file`, it takes a string that is too long to be a name.
from pathlib import Path

from grader.core.files import clutter_in
from grader.core.result import Files
from grader.loader.cells import Unreadable, read_cells
from grader.loader.repair import parse_cell

MAX_FILES = 400
_MAX_PATH_LENGTH = 200

_NEVER_TAKEN = re.compile(r"\.(ipynb|receipt|partial)$|-submission\.zip$")
# Functions that write the path that they are given, or do not open it at all.
_DOES_NOT_READ = re.compile(
    r"save|savez.*|savetxt|savefig|imsave|to_(csv|json|pickle)|tofile|write_(text|bytes)|dump|FileHandler|basicConfig"
    r"|exists|isfile|is_file|isdir|is_dir|mkdir|makedirs|remove|unlink|print"
)
_WRITING_MODE = re.compile(r"[bt]?(?:[wx][bt+]*|a[bt]?)")
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%\d*[sd]")
_RUN_COMMAND = re.compile(r"^%run +(?:-\w +)*(\S+)", re.MULTILINE)
# Imports are found by their text, since the code may have a syntax error.
_IMPORT = re.compile(r"(?:\bfrom[ \t]+([\w.]+)[ \t]+)?\bimport[ \t]+(\([^()]*\)|[^\n#;]*)")
_IMPORTED_NAME = re.compile(r"(?:^|[,(])\s*([\w.]+)")
_IMPORT_CALL = re.compile(r"""(?:import_module|__import__)\(\s*["']([\w.]+)""")


def named_files(work: Files, folder: Path, is_supplied: Callable[[str], bool]) -> dict[str, Path]:
    """Return the files in `folder` that the work names, and those that its modules name, by their relative paths."""
    found: dict[str, Path] = {}
    unread = [(posixpath.dirname(name), content) for name, content in work.items()]  # each with its package
    while unread and len(found) < MAX_FILES:
        package, content = unread.pop()
        try:
            cells = [cell.text for cell in read_cells(content) if cell.kind == "code"]
        except Unreadable:
            continue
        for path in (*_imported_files("\n".join(cells), folder, package), *_data_files(cells, folder)):
            name = path.relative_to(folder).as_posix()
            if (
                name in found
                or name in work
                or clutter_in(name)
                or _NEVER_TAKEN.search(name)
                or is_supplied(name)
            ):
                continue
            found[name] = path
            if path.suffix == ".py":
                unread.append((name.rpartition("/")[0], path.read_bytes()))
    return dict(sorted(found.items()))


def _imported_files(code: str, folder: Path, package: str) -> Iterator[Path]:
    """Yield the files of the modules that the code imports, and of the packages above them."""
    names = _IMPORT_CALL.findall(code)
    for home, listed in _IMPORT.findall(code):
        names += [home, *(f"{home}.{name}" for name in _IMPORTED_NAME.findall(listed))]
    for name in names:
        for path in {
            folder / above for above in (Path(package), *Path(package).parents)
        }:  # It may be relative.
            for part in filter(None, name.split(".")):
                path /= part
                yield from filter(isfile, (path.with_suffix(".py"), path / "__init__.py"))


def _data_files(cells: list[str], folder: Path) -> Iterator[Path]:
    """Yield the files that a string in the code names, or that a `%run` does."""
    patterns = set()
    for cell in cells:
        patterns.update(_RUN_COMMAND.findall(cell))
        for piece in parse_cell(cell).pieces:
            if isinstance(piece, ast.stmt):
                patterns.update(_strings_that_may_be_read(piece))
    for pattern in sorted(patterns):
        yield from _matching_files(pattern.replace("\\", "/").removeprefix("./"), folder)


def _strings_that_may_be_read(tree: ast.AST) -> Iterator[str]:
    """Yield each string in the code as a pattern, except docstrings and those given straight to a call that writes."""
    skipped: set[ast.AST] = set()
    for node in ast.walk(tree):  # It visits a node before the nodes inside it.
        if node not in skipped and (pattern := _as_pattern(node)):
            yield pattern
        if isinstance(node, ast.JoinedStr):
            skipped.update(node.values)
        elif isinstance(node, ast.Expr):
            skipped.add(node.value)
        elif isinstance(node, ast.Call) and _does_not_read(node):
            skipped.update(_arguments(node))


def _does_not_read(call: ast.Call) -> bool:
    """Return whether a call writes the path that it is given, or does not open it at all."""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    if name == "open":
        return any(_WRITING_MODE.fullmatch(_as_pattern(argument)) for argument in _arguments(call))
    return bool(_DOES_NOT_READ.fullmatch(name))


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _as_pattern(node: ast.AST) -> str:
    """Return a string with `*` for each part that is filled in later, or "" for a node that is no string."""
    if isinstance(node, ast.JoinedStr):
        return "".join(_as_pattern(part) or "*" for part in node.values)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return _FORMAT_FIELD.sub("*", node.value)
    return ""


def _matching_files(pattern: str, folder: Path) -> list[Path]:
    """Return the file of that name, the data in the folder of that name, or the data files that fit a pattern."""
    if not _may_be_a_path(pattern):
        return []
    if isfile(folder / pattern):
        return [folder / pattern]
    try:
        paths = list(islice(folder.glob(re.sub(r"\*+", "*", pattern)), MAX_FILES))
    except (OSError, ValueError):
        return []
    if "*" not in pattern:
        paths = [inner for path in paths for inner in _inside(path)]
    return [path for path in paths if isfile(path) and path.suffix != ".py"]


def _may_be_a_path(pattern: str) -> bool:
    """Return whether a string could name something inside the student's folder."""
    if (
        len(pattern) > _MAX_PATH_LENGTH
        or re.search(r"^/|\.\.|[\0\n:]", pattern)
        or not re.search(r"\w", pattern)
    ):
        return False
    # A string such as f"{n}s" is seldom a path, so a pattern needs a folder or an extension.
    return "*" not in pattern or bool(re.search(r"/|\.\w+$", pattern))


def _inside(folder: Path) -> list[Path]:
    """Return what a folder holds, at any depth."""
    if (folder / "pyvenv.cfg").exists():  # It is a virtual environment.
        return []
    return list(islice(folder.rglob("*"), MAX_FILES))
