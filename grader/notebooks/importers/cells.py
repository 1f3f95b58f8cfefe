"""Reads the notebooks of an assignment that was written for another grader."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.core.limits import MEGABYTE
from grader.errors import UsageError
from grader.loader.cells import Cell, Unreadable, join_lines, read_whole_notebook

MAX_NOTEBOOK_MB = 100
_KEPT_METADATA = ("kernelspec", "language_info", "otter")

Json = dict[str, Any]
"""Metadata or settings as the course's own files have them."""


@dataclass
class SourceCell:
    kind: str  # "code", "markdown" or "raw"
    text: str = ""
    where: str = ""  # the file and the cell's number, for messages
    label: str = ""  # Jupyter's id
    metadata: Json = field(default_factory=dict)
    attachments: Json = field(default_factory=dict)
    output: str = ""  # the saved text of what it printed and showed, without warnings

    @property
    def is_code(self) -> bool:
        return self.kind == "code"

    def fenced(self, text: str) -> str:
        """Return a version of the cell's text as Markdown."""
        return f"```python\n{text.strip()}\n```" if self.is_code else text.strip()


@dataclass
class SourceNotebook:
    path: Path
    metadata: Json
    cells: list[SourceCell]


def read_notebook(path: Path) -> SourceNotebook:
    """Read a Python notebook. Raises UsageError, with the cause, for anything else."""
    if path.stat().st_size > MAX_NOTEBOOK_MB * MEGABYTE:
        raise UsageError(f"{path} is over {MAX_NOTEBOOK_MB} MB. Clear its largest outputs and save it again.")
    try:
        notebook = read_whole_notebook(path.read_bytes())
        language = _language(notebook.metadata)
    except Unreadable as cause:
        raise UsageError(f"{path} {cause}.") from None
    except AttributeError:  # its metadata has the wrong shape
        raise UsageError(f"{path} is not a Jupyter notebook, or is damaged.") from None
    if not language.lower().startswith(("python", "ipython")):
        raise UsageError(f"{path} is a notebook in {language}, and this grader runs only Python.")
    metadata = {key: notebook.metadata[key] for key in _KEPT_METADATA if key in notebook.metadata}
    cells = [_source_cell(cell, f"{path.name}, cell {cell.number}") for cell in notebook.cells]
    return SourceNotebook(path, metadata, cells)


def _language(metadata: Json) -> str:
    kernel = metadata.get("kernelspec") or {}
    if named := kernel.get("language") or (metadata.get("language_info") or {}).get("name"):
        return str(named)
    return "R" if kernel.get("name") == "ir" else "python"


def _source_cell(cell: Cell, where: str) -> SourceCell:
    """Return a cell with its own type and text, which go into the hand-out as the author wrote them."""
    return SourceCell(
        kind=cell.saved["cell_type"],
        text=_clean(join_lines(cell.saved.get("source"))),
        where=where,
        label=str(cell.saved.get("id", "")),
        metadata=cell.metadata,
        attachments=cell.attachments,
        output="".join(_clean(output.text) for output in cell.outputs if not output.is_stderr),
    )


def _clean(text: str) -> str:
    return text.replace("\r\n", "\n").encode(errors="replace").decode()
