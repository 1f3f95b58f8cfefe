"""Reads the notebooks of an assignment that was written for another grader."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.core.errors import UsageError
from grader.core.limits import MEGABYTE
from grader.sandbox.loader.cells import Unreadable, as_saved, read_cells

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
        content = path.read_bytes()
        read_cells(content)  # for its account of a damaged file
        saved = as_saved(content)
        if "worksheets" in saved:
            raise Unreadable("is in a notebook format from before 2015. Open it in Jupyter and save it again")
        metadata = dict(saved.get("metadata") or {})
        cells = [_cell(cell, f"{path.name}, cell {number}") for number, cell in enumerate(saved["cells"], 1)]
        language = _language(metadata)
    except Unreadable as cause:
        raise UsageError(f"{path} {cause}.") from None
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UsageError(f"{path} is not a Jupyter notebook, or is damaged.") from None
    if not language.lower().startswith(("python", "ipython")):
        raise UsageError(f"{path} is a notebook in {language}, and this grader runs only Python.")
    return SourceNotebook(path, {key: metadata[key] for key in _KEPT_METADATA if key in metadata}, cells)


def _language(metadata: Json) -> str:
    kernel = metadata.get("kernelspec") or {}
    if named := kernel.get("language") or (metadata.get("language_info") or {}).get("name"):
        return str(named)
    return "R" if kernel.get("name") == "ir" else "python"


def _cell(saved: Json, where: str) -> SourceCell:
    return SourceCell(
        kind=saved["cell_type"],
        text=_text(saved.get("source")),
        where=where,
        label=str(saved.get("id", "")),
        metadata=dict(saved.get("metadata") or {}),
        attachments=dict(saved.get("attachments") or {}),
        output="".join(map(_output_text, saved.get("outputs") or [])),
    )


def _output_text(output: Json) -> str:
    if output.get("name") == "stderr":
        return ""
    return _text(output.get("text") or (output.get("data") or {}).get("text/plain"))


def _text(saved: str | list[str] | None) -> str:
    return "".join(saved or "").replace("\r\n", "\n").encode(errors="replace").decode()
