"""Defines one plain description of an assignment, whichever grader it was written for."""

import re
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from grader.core.result import Files
from grader.engine.plan import WrittenPlan
from grader.errors import UsageError
from grader.notebooks.authoring.markers import module_stubs
from grader.notebooks.authoring.notebook import MARK
from grader.notebooks.authoring.tests import Test
from grader.notebooks.importers.cells import Json, SourceCell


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
    metadata: Json
    handout: list[SourceCell] = field(default_factory=list)
    reference: list[SourceCell] = field(default_factory=list)

    def add(self, cell: SourceCell, given: str, solved: str, role: str = "", name: str = "") -> None:
        """Add a cell whose text is `given` for students and `solved` for the reference."""
        metadata = {key: value for key, value in cell.metadata.items() if key not in (MARK, "otter")}
        if role:
            metadata[MARK] = {"role": role, "name": name} if name else {"role": role}
        label = self._free_label(cell.label)
        self.handout.append(replace(cell, text=given, label=label, metadata=metadata))
        self.reference.append(replace(cell, text=solved, label=label, metadata=metadata))

    def set_tests_cell(self, problem: str, text: str) -> None:
        """Change the text of the cell at which a problem's tests run."""
        for cell in self.handout + self.reference:
            if cell.metadata.get(MARK) == {"role": "tests", "name": problem}:
                cell.text = text

    def _free_label(self, wanted: str) -> str:
        taken = {cell.label for cell in self.handout}
        if re.fullmatch(r"[\w-]{1,64}", wanted, re.ASCII) and wanted not in taken:
            return wanted
        return f"imported-{len(taken)}"


@dataclass
class Description:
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
