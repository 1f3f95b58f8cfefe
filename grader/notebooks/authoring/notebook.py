"""An assignment's own notebooks: handout/ has them as students get them, and reference/ with the answers in."""

from collections.abc import Callable
from pathlib import Path

from grader.core.result import Files
from grader.errors import UsageError
from grader.loader.cells import Unreadable, read_whole_notebook
from grader.notebooks.guest.matching import Given, label_of

HANDOUT, REFERENCE, ALTERNATIVES = "handout", "reference", "alternatives"
SUPPLIED, PRIVATE = "supplied", "private"  # both lie beside the work in grading, and students get the first
MARK = "grader"  # the key in a cell's metadata that holds its role and name


def files_in(folder: Path, is_wanted: Callable[[str], bool] = bool) -> Files:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    found = {path.relative_to(folder).as_posix(): path for path in paths}
    return {
        name: path.read_bytes()
        for name, path in found.items()
        if is_wanted(name) and not any(part.startswith((".", "__pycache__")) for part in name.split("/"))
    }


def labelled_cells(path: Path) -> list[Given]:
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
