"""Finds the files that a notebook's cells run, as with `%run`, or write, as with `%%writefile`."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from grader.core.result import Files
from grader.loader.cells import Cell, Unreadable, read_cells
from grader.loader.code_file import CodeFile
from grader.loader.repair import WRITEFILE

_RUNS_FILE = re.compile(
    r"""^(?:%run +(?:-\w +)*["']?|exec\(open\(["'])(?:\./)?(?P<path>[\w/.-]+)\b.*""", re.MULTILINE
)


@dataclass
class WrittenFile:
    """A file that `%%writefile` cells make."""

    notebook: str  # the path of the notebook that holds the cells
    cells: list[Cell]  # each with its `%%writefile` line left blank, so that the line numbers stay right

    @property
    def content(self) -> bytes:
        parts = [cell.text.lstrip("\n").removesuffix("\n") + "\n" for cell in self.cells]
        return "".join(parts).encode()


def with_files_run(path: str, cells: list[Cell], files: Files) -> Iterator[Cell]:
    """Yield the cells of the file at `path`, each after the code of any file that it runs.

    A file that is run shares the notebook's namespace, so it is graded as a part of the notebook.
    """
    included = {path}
    for cell in cells:
        if cell.kind != "code":
            yield cell
            continue
        for command in _RUNS_FILE.finditer(cell.text):
            target = _find_file(posixpath.join(posixpath.dirname(path), command["path"]), files)
            if target is None:
                continue
            if target not in included:
                try:
                    yield from _code_cells(target, files[target], cell.execution_count)
                except Unreadable:
                    continue
                included.add(target)
            cell = replace(cell, text=cell.text.replace(command[0], f"# {command[0]}"))
        yield cell


def _find_file(stem: str, files: Files) -> str | None:
    """Return the path of the file that `%run stem` means, if it was handed in."""
    for path in (stem, f"{stem}.py", f"{stem}.ipynb"):
        if path in files:
            return path
    return None


def _code_cells(path: str, content: bytes, execution_count: int | None) -> list[Cell]:
    """Return a file's code cells, with the execution count of the cell that runs the file."""
    cells = [cell for cell in read_cells(content) if cell.kind == "code"]
    return [replace(cell, file=path, execution_count=execution_count) for cell in cells]


def written_by_cells(code_files: list[CodeFile]) -> dict[str, WrittenFile]:
    """Return the files that `%%writefile` makes, by path. Where notebooks disagree, the first one wins."""
    written: dict[str, WrittenFile] = {}
    for file in reversed(code_files):
        for cell in file.cells:
            if cell.kind == "code" and (magic := WRITEFILE.match(cell.text)):
                path = posixpath.normpath(magic["path"]).removeprefix("/content/")  # Colab's working folder
                blank_lines = "\n" * (magic[0].count("\n") + 1)
                body = cell.text[magic.end() :].partition("\n")[2]
                cells = [replace(cell, text=blank_lines + body)]
                if magic["append"] and path in written:
                    cells = written[path].cells + cells
                written[path] = WrittenFile(file.path, cells)
    return written
