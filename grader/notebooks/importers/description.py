"""Defines a source notebook, and one plain description of an assignment, whichever grader it was written for."""

import re
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.engine.plan import WrittenPlan
from grader.errors import UsageError
from grader.loader.cells import Cell, join_lines
from grader.notebooks.authoring.notebook import MARK, module_stubs, open_notebook
from grader.notebooks.authoring.tests import Test

MAX_NOTEBOOK_MB = 100
_KEPT_METADATA = ("kernelspec", "language_info", "otter")

Json = dict[str, Any]
"""Metadata or settings as the course's own files have them."""


@dataclass
class SourceCell:
    """A cell as its author wrote it, and as it will be written out."""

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
    notebook = open_notebook(path)
    try:
        language = _language(notebook.metadata)
    except AttributeError:  # its metadata has the wrong shape
        raise UsageError(f"{path} is not a Jupyter notebook, or is damaged.") from None
    if not language.lower().startswith(("python", "ipython")):
        raise UsageError(f"{path} is a notebook in {language}, and this grader runs only Python.")
    metadata = {key: notebook.metadata[key] for key in _KEPT_METADATA if key in notebook.metadata}
    cells = [_source_cell(cell, f"{path.name}, cell {cell.number}") for cell in notebook.cells]
    return SourceNotebook(path, metadata, cells)


def _language(metadata: Json) -> str:
    """Return the language that a notebook's metadata names. With none, it is Python, or R for the kernel "ir"."""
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
    """One notebook in its two versions, which have the same cells."""

    name: str
    metadata: Json
    handout: list[SourceCell] = field(default_factory=list)
    reference: list[SourceCell] = field(default_factory=list)

    def add(self, cell: SourceCell, given: str, solved: str, role: str = "", name: str = "") -> None:
        """Add a cell whose text is `given` for students and `solved` for the reference."""
        metadata = {key: value for key, value in cell.metadata.items() if key not in (MARK, "otter")}
        if role:
            metadata[MARK] = {"role": role, "name": name} if name else {"role": role}
        label, taken = cell.label, {own.label for own in self.handout}
        if label in taken or not re.fullmatch(r"[\w-]{1,64}", label, re.ASCII):  # Jupyter's rule for an id
            label = f"imported-{len(taken)}"
        self.handout.append(replace(cell, text=given, label=label, metadata=metadata))
        self.reference.append(replace(cell, text=solved, label=label, metadata=metadata))

    def set_tests_cell(self, problem: str, text: str) -> None:
        """Change the text of the cell at which a problem's tests run."""
        for cell in self.handout + self.reference:
            if cell.metadata.get(MARK) == {"role": "tests", "name": problem}:
                cell.text = text


@dataclass
class Description:
    """All that the writer and the summary need to know of an assignment."""

    peer: str
    source: Path
    title: str = ""
    notebooks: list[ImportedNotebook] = field(default_factory=list)
    problems: list[ImportedProblem] = field(default_factory=list)
    written: list[ImportedQuestion] = field(default_factory=list)
    supplied: Files = field(default_factory=dict)
    private: Files = field(default_factory=dict)  # for grading, and not handed out
    beside_reference: Files = field(default_factory=dict)  # of which students hand in their own
    before_each_cell: str = ""
    seconds: float = 0  # the peer's limit for a cell, if the course sets one
    changed: list[str] = field(default_factory=list)  # what had to be decided
    left_out: list[str] = field(default_factory=list)
    missing_files: list[str] = field(default_factory=list)  # that its settings name

    @property
    def tests(self) -> list[Test]:
        return [test for problem in self.problems for test in problem.tests]

    @property
    def all_files(self) -> Files:
        return self.supplied | self.private | self.beside_reference

    @property
    def has_solutions(self) -> bool:
        """Return whether the reference has any code that students do not get."""
        pairs = (pair for own in self.notebooks for pair in zip(own.handout, own.reference))
        in_cells = any(given.is_code and given.text != solved.text for given, solved in pairs)
        return in_cells or bool(self.beside_reference or module_stubs(self.supplied))

    def free_name(self, wanted: str, prefix: str = "", reserved: frozenset[str] = frozenset()) -> str:
        """Return `wanted`, or a name like it that no problem or question has yet."""
        taken = {*reserved, *(own.name for own in self.problems), *(own.name for own in self.written)}
        if wanted not in taken:
            return wanted
        if prefix and f"{prefix}_{wanted}" not in taken:
            return f"{prefix}_{wanted}"
        return next(name for number in count(2) if (name := f"{wanted}_{number}") not in taken)


def identifier(text: str) -> str:
    """Return the nearest thing to the text that is a name in Python."""
    name = re.sub(r"\W", "_", text, flags=re.ASCII)
    return name if name.isidentifier() else f"q{name}"


def points_of(value: object, where: str) -> float:
    """Return the points that a source states. Raises UsageError if they are no number from 0 up."""
    try:
        points = float(str(value))
    except ValueError:
        points = -1
    if not 0 <= points < 1e9:
        raise UsageError(f"{where}: its points are {value!r}. Make that a number from 0 up.")
    return points
