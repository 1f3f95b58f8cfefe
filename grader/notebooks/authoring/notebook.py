"""Reads an imported assignment's folders: handout/ has its notebooks as students get them, and reference/ solved."""

from collections.abc import Callable
from pathlib import Path

from grader.core.result import Files
from grader.errors import UsageError
from grader.loader.cells import Unreadable, read_whole_notebook
from grader.notebooks.guest.matching import Given, label_of

HANDOUT, REFERENCE, ALTERNATIVES = "handout", "reference", "alternatives"
SUPPLIED, PRIVATE = "supplied", "private"  # students get the files of the first, and not of the second
MARK = "grader"  # the key in a cell's metadata that holds its role and name


def files_in(folder: Path, is_wanted: Callable[[str], bool] = bool) -> Files:
    """Return the files below a folder by their paths in it, without hidden files and Python's caches."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    found = {path.relative_to(folder).as_posix(): path for path in paths}
    return {
        name: path.read_bytes()
        for name, path in found.items()
        if is_wanted(name) and not any(part.startswith((".", "__pycache__")) for part in name.split("/"))
    }


def labelled_cells(path: Path) -> list[Given]:
    """Return the cells of one of the assignment's notebooks, each with its role."""
    if not path.is_file():
        raise UsageError(f"{path} is missing: each notebook is in both {HANDOUT}/ and {REFERENCE}/.")
    try:
        notebook = read_whole_notebook(path.read_bytes())
    except Unreadable as cause:
        raise UsageError(f"{path} {cause}.") from None
    given = []
    for cell in notebook.cells:
        mark = cell.metadata.get(MARK, {})
        label = label_of(cell) or f"cell {cell.number}"
        given.append(Given(label, cell.kind, cell.text, mark.get("role", ""), mark.get("name", "")))
    return given
