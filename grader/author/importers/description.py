"""One plain description of an assignment, whichever grader it was written for."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.author.notebooks.notebook import MARK
from grader.author.notebooks.tests import Test
from grader.core.errors import UsageError
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.engine.plan import WrittenPlan
from grader.sandbox.loader.cells import Unreadable, as_saved, read_cells

MAX_NOTEBOOK_MB = 100
Raw = dict[str, Any]
"""A cell as a notebook's file has it, with its `source` as one text, and its `where` for messages."""


@dataclass
class ImportedProblem:
    name: str
    title: str
    tests: list[Test]
    all_or_nothing: bool = False
    shares_names: bool = False


@dataclass
class ImportedQuestion(WrittenPlan):
    model_answer: str
    where: str


@dataclass
class ImportedNotebook:
    name: str
    metadata: dict[str, Any]
    handout: list[Raw] = field(default_factory=list)
    reference: list[Raw] = field(default_factory=list)

    def add(self, cell: Raw, given: str | None, solved: str | None, role: str = "", name: str = "") -> None:
        """`given` is its text for students and `solved` for the reference; with None, that notebook lacks it."""
        metadata = {key: value for key, value in cell["metadata"].items() if key not in (MARK, "otter")}
        metadata |= {MARK: {"role": role, **({"name": name} if name else {})}} if role else {}
        taken = {other["id"] for other in self.handout + self.reference}
        label = str(cell.get("id", ""))
        label = (
            label
            if re.fullmatch(r"[\w-]{1,64}", label, re.ASCII) and label not in taken
            else f"imported-{len(taken)}"
        )
        blank: Raw = {"execution_count": None, "outputs": []} if cell["cell_type"] == "code" else {}
        for cells, text in ((self.handout, given), (self.reference, solved)):
            if text is not None:
                made = {
                    "cell_type": cell["cell_type"],
                    "id": label,
                    "metadata": metadata,
                    "source": text,
                    **blank,
                }
                pictures = {
                    k: v for k, v in (cell.get("attachments") or {}).items() if k in text.replace("%20", " ")
                }
                cells.append(made | ({"attachments": pictures} if pictures else {}))


@dataclass
class Description:
    peer: str
    source: Path
    title: str = ""
    notebooks: list[ImportedNotebook] = field(default_factory=list)
    problems: list[ImportedProblem] = field(default_factory=list)
    written: list[ImportedQuestion] = field(default_factory=list)
    supplied: Files = field(default_factory=dict)
    private: Files = field(default_factory=dict)  # beside the work when it is graded, and not handed out
    beside_reference: Files = field(default_factory=dict)  # of which students hand in their own
    before_each_cell: str = ""
    seconds: float = 0  # the peer's limit for a cell, if the course sets one
    changed: list[str] = field(default_factory=list)  # what had to be decided
    left_out: list[str] = field(default_factory=list)

    def free_name(self, wanted: str, prefix: str = "") -> str:
        taken = {item.name for items in (self.problems, self.written) for item in items}
        choices = [
            wanted,
            *([f"{prefix}_{wanted}"] if prefix else []),
            *(f"{wanted}_{n}" for n in range(2, len(taken) + 3)),
        ]
        return next(name for name in choices if name not in taken)


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d)|^$", "q", re.sub(r"\W", "_", text, flags=re.ASCII))


def new_cell(kind: str, where: str = "") -> Raw:
    return {"cell_type": kind, "metadata": {}, "source": "", "where": where}


def fenced(cell: Raw, text: str) -> str:
    return f"```python\n{text.strip()}\n```" if cell["cell_type"] == "code" else text.strip()


def points_of(value: Any, where: str) -> float:
    try:
        if not isinstance(value, bool) and 0 <= float(value) < 1e9:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise UsageError(f"{where}: its points are {value!r}. Make that a number from 0 up.")


def read_notebook(path: Path) -> tuple[dict[str, Any], list[Raw]]:
    """Its metadata and its cells."""
    if path.stat().st_size > MAX_NOTEBOOK_MB * MEGABYTE:
        raise UsageError(f"{path} is over {MAX_NOTEBOOK_MB} MB. Clear its largest outputs and save it again.")
    try:
        read_cells(content := path.read_bytes())
        notebook = as_saved(content)
        if "worksheets" in notebook:
            raise Unreadable("is in a notebook format from before 2015. Open it in Jupyter and save it again")
        metadata = dict(notebook.get("metadata") or {})
        cells = [
            _tidy(cell, f"{path.name}, cell {number}") for number, cell in enumerate(notebook["cells"], 1)
        ]
        kernel = metadata.get("kernelspec") or {}
        language = kernel.get("language") or (metadata.get("language_info") or {}).get("name")
        language = str(language or ("R" if kernel.get("name") == "ir" else "python"))
    except Unreadable as cause:
        raise UsageError(f"{path} {cause}.") from None
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UsageError(f"{path} is not a Jupyter notebook, or is damaged.") from None
    if not language.lower().startswith(("python", "ipython")):
        raise UsageError(f"{path} is a notebook in {language}, and this grader runs only Python.")
    return {key: metadata[key] for key in ("kernelspec", "language_info", "otter") if key in metadata}, cells


def _tidy(cell: Raw, where: str) -> Raw:
    source = "".join(cell.get("source") or "").replace("\r\n", "\n").encode(errors="replace").decode()
    return {
        **cell,
        "cell_type": cell["cell_type"],
        "source": source,
        "metadata": dict(cell.get("metadata") or {}),
        "where": where,
    }
