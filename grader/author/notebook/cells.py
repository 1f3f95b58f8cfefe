"""Reads the cells of an author's notebook, and tells from its first line what each is for."""

import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from grader.errors import LocatedError, UsageError
from grader.loader.cells import Unreadable, read_cells, read_whole_notebook

Role = Literal["text", "code", "checks", "given", "demo"]

_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_ONE_WORD = re.compile(r"#+\s*(\w+)\W*")
_CHECKS = re.compile(r"#+\s*(hidden\s+)?checks\b.*", re.IGNORECASE)
_ROLE_OF_WORD: dict[str, Role] = {"given": "given", "demo": "demo", "demonstration": "demo"}
_HIDING_TAGS = ("remove-cell", "remove_cell", "solution", "hidden", "private")
_PRIVATE = re.compile(r"\s*#+\s*(private|hidden|solution)\b", re.IGNORECASE)
_PERCENT_MARK = re.compile(r"#\s*%%(\s|$)")


@dataclass(eq=False)
class Cell:
    """A cell without its outputs and metadata, which students never get."""

    role: Role
    text: str
    number: int  # counts all cells from 1
    file: str  # the notebook's path in the course
    attachments: dict[str, Any] = field(default_factory=dict)
    lines_above: int | None = None  # in a file in the percent format
    is_hidden: bool = False  # by a tag or `# private`: students get neither its text nor its code

    def place(self, line: int | None = None) -> str:
        """Return how a message names this cell, or a line in it."""
        place = f"{self.file}, cell {self.number}"
        if line:
            place += f", line {line}"
        if self.lines_above is not None:
            place += f" (line {self.lines_above + (line or 0)} of the file)"
        return place

    def fault(self, cause: str, line: int | None = None) -> LocatedError:
        return LocatedError(f"{self.place(line)}: {cause}.")


def role_of_line(line: str) -> Role:
    """Return the role that a code cell has if this is its first line. A misspelt `# checks` still keeps it secret."""
    if _CHECKS.fullmatch(line.strip()):
        return "checks"
    comment = _ONE_WORD.fullmatch(line.strip().lower())
    if not comment:
        return "code"
    if difflib.get_close_matches(comment[1], ["checks"], cutoff=0.8):
        return "checks"
    return _ROLE_OF_WORD.get(comment[1], "code")


def role_of_code(text: str) -> Role:
    """Return the role that a cell's first line gives it. A magic such as `%%time` has to stand above that line."""
    return role_of_line(re.sub(r"\A\s*(%%.*)?\s*", "", text).partition("\n")[0])


def read_notebook(path: Path) -> list[Cell]:
    """Return the code and Markdown cells of a notebook, or of a file in the percent format. Raw cells are left out."""
    file = "/".join(path.parts[-3:])
    try:
        if path.suffix == ".py":
            return _percent_cells(path, file)
        saved = read_whole_notebook(path.read_bytes()).cells
    except Unreadable as error:
        raise UsageError(f"{file} {error}.") from None
    cells = []
    for number, cell in enumerate(saved, 1):
        cells += _cell_of(
            cell.saved["cell_type"],
            cell.text,
            cell.metadata,
            Cell("text", "", number, file, cell.attachments),
        )
    return cells


def _percent_cells(path: Path, file: str) -> list[Cell]:
    import jupytext

    text = "\n".join(cell.text for cell in read_cells(path.read_bytes()))
    try:
        saved = jupytext.reads(text, fmt="py:percent").cells
    except Exception as error:  # jupytext lets the errors of YAML, JSON and nbformat through.
        raise Unreadable(f"is not in the percent format: {' '.join(str(error).split())}") from None
    marks = [number for number, line in enumerate(text.split("\n"), 1) if _PERCENT_MARK.match(line)]
    lines_above = dict(zip(range(len(saved), 0, -1), reversed(marks)))  # The first cell may have no mark.
    cells = []
    for number, cell in enumerate(saved, 1):
        blank = Cell("text", "", number, file, lines_above=lines_above.get(number))
        cells += _cell_of(cell.cell_type, cell.source, cell.metadata, blank)
    return cells


def _is_hidden(metadata: dict[str, Any]) -> bool:
    """Return whether a cell's metadata tells other tools, such as nbgrader, to keep it from students."""
    nbgrader, tags = metadata.get("nbgrader"), metadata.get("tags")
    is_tagged = isinstance(tags, list) and any(tag in _HIDING_TAGS for tag in tags)
    return is_tagged or (isinstance(nbgrader, dict) and bool(nbgrader.get("solution")))


def _cell_of(kind: object, text: str, metadata: dict[str, Any], cell: Cell) -> list[Cell]:
    """Give a cell its role and its text, and return it in a list, which is empty for a raw cell."""
    cell.is_hidden = _is_hidden(metadata)
    if kind == "raw":
        return []
    if kind == "code":
        cell.role, cell.text = role_of_code(text), text
        cell.is_hidden |= bool(_PRIVATE.match(text))
    elif kind == "markdown":
        cell.text = _HTML_COMMENT.sub("", text).strip()  # The author does not see them, and students would.
    else:
        raise cell.fault("it is damaged: it is neither code nor Markdown")
    return [cell]
