"""Which of a student's files is which of the assignment's notebooks, and what of each is run."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from grader.core.files import CODE, MAYBE_CODE, is_checkpoint
from grader.core.result import Files
from grader.sandbox.loader.cell_files import with_files_run
from grader.sandbox.loader.cells import Cell, Unreadable, as_saved, read_cells
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.submission import OLD_COPY, LoaderSpec, Submission
from grader.sandbox.notebooks.matching import Given, Matching, label_of

_MOST_FILES = 40


@dataclass
class Notebook:
    """What the loader is told of one notebook. A plan holds it as a dict."""

    name: str
    cells: list[Given]
    answers: dict[str, list[str]]  # for each problem, the student's names that its tests read
    modules: list[str]  # which are worth importing once for the whole class
    before_each_cell: str = ""

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Notebook":
        return replace(Notebook(**data), cells=[Given(**cell) for cell in data["cells"]])


@dataclass
class StudentCopy:
    """A student's copy of one notebook."""

    notebook: Notebook
    file: str
    matching: Matching
    saved: dict[int, dict[str, Any]]  # each cell as the file has it, by its number
    positions: dict[int, int] = field(default_factory=dict)  # in the file, of each source of the program

    @property
    def has_its_name(self) -> bool:
        return posixpath.basename(self.file).lower() == self.notebook.name.lower()

    @property
    def defines(self) -> int:
        """How many of the answers it seems to define."""
        code = "\n".join(cell.text for cell in self.matching.cells if cell.kind == "code")
        defined = re.findall(r"^(?:def +|class +)?(\w+)", code, re.MULTILINE)
        return len(
            set(defined).intersection(name for names in self.notebook.answers.values() for name in names)
        )

    def cells_to_run(self) -> Iterable[tuple[int, Cell]]:
        """Each with its position. A test is left out, and a locked cell is as it was handed out."""
        matching = self.matching
        cells = {
            (at, 1, 0): replace(cell, text="") if at in matching.test_cells else cell
            for at, cell in enumerate(matching.cells)
        }
        for index, given in enumerate(matching.given):
            if given.role == "locked" and given.kind == "code":
                if (at := matching.found.get(index)) is not None:
                    cells[at, 1, 0] = Cell("code", given.text, matching.cells[at].number)
                else:
                    cells[matching.before(index), 2, index] = Cell("code", given.text, None)
        return [(key[0], cells[key]) for key in sorted(cells)]


class NotebookSubmission(Submission):
    def __init__(self, files: Files, spec: LoaderSpec) -> None:
        self.notebooks = [Notebook.from_data(data) for data in spec.notebooks]
        self.works: dict[str, StudentCopy] = {}
        self.programs: dict[str, Program] = {}
        self.rivals: list[StudentCopy] = []  # other copies, with work in them, that are not graded
        super().__init__(files, replace(spec, graded={}, parameters={}))

    def _rank(self, among: Iterable[str]) -> list[Program]:
        paths = sorted(filter(MAYBE_CODE.search, self.files), key=lambda path: (".ipynb" not in path, path))
        candidates = list(filter(None, map(self._as_work, paths[:_MOST_FILES])))
        for notebook in self.notebooks:
            own = sorted((work for work in candidates if work.notebook is notebook), key=_likelihood)
            if own:
                work = self.works[notebook.name] = own.pop()
                self.programs[notebook.name] = self._program_of(work)
                self.rivals += [
                    other
                    for other in own
                    if other.matching.own_text and other.saved and not is_checkpoint(other.file)
                ]
        return list(self.programs.values())

    def _as_work(self, path: str) -> StudentCopy | None:
        try:
            cells = read_cells(self.files[path])
        except Unreadable as cause:
            self._pass_over(path, cause)
            return None
        saved = _saved_cells(self.files[path]) if cells and cells[0].number else {}
        if not cells or not (saved or CODE.search(path)):
            return None
        labels = [label_of(saved.get(cell.number or 0, {})) for cell in cells]
        works = [StudentCopy(n, path, Matching(n.cells, cells, labels), saved) for n in self.notebooks]
        best = max(works, key=lambda work: (work.matching.share + work.has_its_name / 2, work.defines))
        is_the_only = len(works) == 1 and saved
        return best if best.has_its_name or best.matching.share > 0.3 or is_the_only or best.defines else None

    def _program_of(self, work: StudentCopy) -> Program:
        placed = [
            (at, inner)
            for at, cell in work.cells_to_run()
            for inner in with_files_run(work.file, [cell], self.files)
        ]
        first = len(self.sources)
        program = Program(work.file, [cell for _, cell in placed], {}, {}, self.sources)
        work.positions = dict(enumerate((at for at, cell in placed if cell.kind == "code"), first))
        return program


def _likelihood(work: StudentCopy) -> tuple[int, ...]:
    return (
        work.matching.own_text > 0 and (work.matching.share > 0.3 or work.has_its_name),
        not is_checkpoint(work.file),
        bool(work.saved) and work.matching.own_text > 0,
        not OLD_COPY.search(work.file),
        work.has_its_name and work.matching.own_text > 0,
        work.defines,
        work.matching.own_text,
    )


def _saved_cells(content: bytes) -> dict[int, dict[str, Any]]:
    cells = as_saved(content).get("cells")
    found = (cell for cell in cells if isinstance(cell, dict)) if isinstance(cells, list) else [{}]
    return dict(enumerate(found, 1))
