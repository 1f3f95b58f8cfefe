"""Reads an imported assignment's folders, and takes out what `# SOLUTION` and `# IGNORE` comments mark, as Otter does.

handout/ has the notebooks as students get them, and reference/ has them solved.
"""

import re
from collections.abc import Callable
from pathlib import Path

from grader.author.regions import SOLUTION, Markers, Region, comment_markers, find_regions
from grader.core.result import Files
from grader.core.text import as_plain_text
from grader.errors import LocatedError, UsageError
from grader.loader.cells import Notebook, Unreadable, read_whole_notebook
from grader.notebooks.guest.matching import Given, label_of

HANDOUT, REFERENCE, ALTERNATIVES = "handout", "reference", "alternatives"
SUPPLIED, PRIVATE = "supplied", "private"  # students get the files of the first, and not of the second
MARK = "grader"  # the key in a cell's metadata that holds its role and name

HAS_SOLUTION = re.compile(r"# ?SOLUTION|# BEGIN SOLUTION")
_DROPPED = ("# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED")
_TARGET = r"[\w.]+(?:\[.*\])*"
_ASSIGNED = re.compile(rf"\s*{_TARGET}(?:, *{_TARGET})*,? *=")
_IGNORE = comment_markers("IGNORE", re.IGNORECASE)
_LINE_MARKER = re.compile(r"^[ \t]*[^#\s].*# ?SOLUTION( NO PROMPT)?[ \t]*$", re.MULTILINE)


def files_in(folder: Path, is_wanted: Callable[[str], bool] = bool) -> Files:
    """Return the files below a folder by their paths in it, without hidden files and Python's caches."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    found = {path.relative_to(folder).as_posix(): path for path in paths}
    return {
        name: path.read_bytes()
        for name, path in found.items()
        if is_wanted(name) and not any(part.startswith((".", "__pycache__")) for part in name.split("/"))
    }


def open_notebook(path: Path) -> Notebook:
    """Read an author's notebook. Raise UsageError, with the cause, if it is damaged or is no notebook."""
    try:
        return read_whole_notebook(path.read_bytes())
    except Unreadable as cause:
        raise UsageError(f"{path} {cause}.") from None


def labelled_cells(path: Path) -> list[Given]:
    """Return the cells of an assignment's notebook, each with its role. Raise UsageError if it is missing."""
    if not path.is_file():
        raise UsageError(f"{path} is missing: each notebook is in both {HANDOUT}/ and {REFERENCE}/.")
    given = []
    for cell in open_notebook(path).cells:
        mark = cell.metadata.get(MARK, {})
        label = label_of(cell) or f"cell {cell.number}"
        given.append(Given(label, cell.kind, cell.text, mark.get("role", ""), mark.get("name", "")))
    return given


def without_ignored(text: str, where: str) -> str:
    """Return a cell without the lines that neither the students nor the reference get."""
    kept = []
    for line, starts_block in _outside_blocks(text, _IGNORE, where):
        if not starts_block and not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
    return "\n".join(kept)


def without_solutions(text: str, where: str) -> str:
    """Return a cell as students get it, with `...` for each solution."""
    given = []
    for line, starts_block in _outside_blocks(text, SOLUTION, where):
        if line.rstrip().endswith(_DROPPED) or (starts_block and "NO PROMPT" in line):
            continue
        if starts_block or re.search("# ?SOLUTION", line):
            given.append(_stub_of(line))
        else:
            given.append(line)
    return "\n".join(given)


def module_stubs(files: Files) -> dict[str, str]:
    """Return each `.py` file that has solution markers, as students get it. Such a file is theirs to edit."""
    stubs = {}
    for path, content in files.items():
        if not path.endswith(".py"):
            continue
        text = as_plain_text(content)
        if _has_markers(text):
            stubs[path] = without_solutions(text, path)
    return stubs


def _has_markers(text: str) -> bool:
    has_region = any(SOLUTION.begins.search(line) or SOLUTION.ends.search(line) for line in text.split("\n"))
    return has_region or bool(_LINE_MARKER.search(text))


def _stub_of(line: str) -> str:
    """Return `x = ...` for a line that assigns x, and `...` for any other, at the line's indent."""
    if assigned := _ASSIGNED.match(line):
        return f"{assigned[0]} ..."
    indent = line[: len(line) - len(line.lstrip())]
    return f"{indent}..."


def regions_of_cell(lines: list[str], where: str, markers: Markers) -> list[Region]:
    """Return the regions in a cell that is being imported. Raise UsageError if its markers do not pair up."""
    try:
        return find_regions(lines, where, markers)
    except LocatedError as error:
        raise UsageError(str(error)) from None


def _outside_blocks(text: str, markers: Markers, where: str) -> list[tuple[str, bool]]:
    """Return the lines outside such blocks, and the first line of each block, which is marked True."""
    lines = text.split("\n")
    regions = regions_of_cell(lines, where, markers)
    starts = {region.first for region in regions}
    return [
        (line, number in starts)
        for number, line in enumerate(lines, 1)
        if number in starts or not any(region.holds(number) for region in regions)
    ]
