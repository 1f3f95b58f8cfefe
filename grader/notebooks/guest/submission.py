"""Decides which of a student's files is which of the assignment's notebooks, and what of each is run."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from grader.core.files import CODE, MAYBE_CODE, is_checkpoint
from grader.core.result import Files
from grader.loader.cell_files import with_files_run
from grader.loader.cells import Cell, Unreadable, read_cells
from grader.loader.code_file import CodeFile
from grader.loader.project import OLD_COPY
from grader.loader.submission import LoaderSpec, Submission
from grader.notebooks.guest.matching import Given, Matching, label_of

_MAX_FILES = 40
_DEFINED = re.compile(r"^(?:def +|class +)?(\w+)", re.MULTILINE)
_COPY_SUFFIX = re.compile(r"(-\d+| ?\(\d+\))(?=\.py$)")  # as a browser or Canvas renames a second upload


@dataclass
class Notebook:
    """What the loader is told of one notebook. A plan holds it as a dict."""

    name: str
    cells: list[Given]
    answers: dict[str, list[str]]  # for each problem, the student's names that its tests read
    modules: list[str]  # which are worth importing once for the whole class
    before_each_cell: str = ""
    stubs: dict[str, str] = field(default_factory=dict)  # the modules that students edit, as handed out
    mocked: list[str] = field(default_factory=list)  # library names that the course's own code replaces
    is_read_as_file: bool = False  # whether the course's code opens the student's notebook

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Notebook":
        return replace(Notebook(**data), cells=[Given(**cell) for cell in data["cells"]])

    @property
    def answer_names(self) -> set[str]:
        return {name for names in self.answers.values() for name in names}


@dataclass
class StudentCopy:
    """A student's copy of one notebook."""

    notebook: Notebook
    file: str
    matching: Matching
    is_notebook: bool  # and not a script
    positions: dict[int, int] = field(default_factory=dict)  # in the file, of each source of the program

    @property
    def has_its_name(self) -> bool:
        return posixpath.basename(self.file).lower() == self.notebook.name.lower()

    @property
    def has_written_answer(self) -> bool:
        """Return whether it has one of the hand-out's cells for a written answer."""
        rooms = {cell.label for cell in self.notebook.cells if cell.role == "answer" and cell.name}
        return not rooms.isdisjoint(self.matching.labels)

    @property
    def is_recognised(self) -> bool:
        return self.has_its_name or self.matching.is_a_copy or self.defined_answers > 0

    @property
    def defined_answers(self) -> int:
        """Return how many of the answers it seems to define."""
        code = "\n".join(cell.text for cell in self.matching.cells if cell.kind == "code")
        return len(self.notebook.answer_names.intersection(_DEFINED.findall(code)))

    def cells_to_run(self) -> list[tuple[int, Cell]]:
        """Return each cell with its position. A test is left empty, and a locked cell is as it was handed out."""
        matching = self.matching
        cells = dict(enumerate(matching.cells))
        for at in matching.test_cells:
            cells[at] = replace(cells[at], text="")
        deleted = []
        for index, given in enumerate(matching.given):
            if given.role != "locked" or given.kind != "code":
                continue
            if index in matching.found:
                at = matching.found[index]
                cells[at] = Cell("code", given.text, cells[at].number)
            else:
                deleted.append((matching.before(index), Cell("code", given.text, None)))
        # The sort is stable, so a deleted cell goes after the cell that was above it.
        return sorted([*cells.items(), *deleted], key=lambda pair: pair[0])


class NotebookSubmission(Submission):
    """One student's files, with the copy of each notebook that is graded."""

    def __init__(self, files: Files, spec: LoaderSpec) -> None:
        self.notebooks = [Notebook.from_data(data) for data in spec.notebooks]
        self.stubs = self.notebooks[0].stubs
        self._course_files = spec.supplied.keys() - self.stubs.keys()
        self.works: dict[str, StudentCopy] = {}
        self.programs: dict[str, CodeFile] = {}
        self.rivals: list[StudentCopy] = []  # other copies, with work in them, that are not graded
        super().__init__(files, replace(spec, supplied={}, graded={}, parameters={}))

    @cached_property
    def own_modules(self) -> Files:
        """Return the student's version of each module that is theirs to edit, wherever they put it."""
        modules = {}
        for path in self.stubs:
            copies = [own for own in self.files if _is_copy_of(own, path) and not is_checkpoint(own)]
            edited = [own for own in copies if self.files[own].split() != self.stubs[path].encode().split()]
            if edited:
                nearest = min(edited, key=lambda own: (self.own_path(own) != path, len(own), own))
                modules[path] = self.files[nearest]
        return modules

    def missing_modules(self) -> list[str]:
        """Return the modules that are the student's to edit, and that they did not hand in."""
        return [path for path in self.stubs if not any(_is_copy_of(own, path) for own in self.files)]

    def own_files(self) -> Files:
        """Return what lies beside the work. A module that was not handed in is there as it was handed out."""
        stubs = {path: text.encode() for path, text in self.stubs.items()}
        works = [work for work in self.works.values() if work.notebook.is_read_as_file]
        notebooks = {work.notebook.name: self.files[work.file] for work in works}
        return stubs | super().own_files() | self.own_modules | notebooks

    def _rank(self, among: Iterable[str]) -> list[CodeFile]:
        """Choose the student's copy of each notebook, and return their programs."""
        paths = [path for path in self.files if MAYBE_CODE.search(path) and not self._is_module(path)]
        paths.sort(key=lambda path: (".ipynb" not in path, path))
        candidates = list(filter(None, map(self._as_work, paths[:_MAX_FILES])))
        for notebook in self.notebooks:
            copies = sorted((work for work in candidates if work.notebook is notebook), key=_likelihood)
            if copies:
                work = self.works[notebook.name] = copies.pop()
                self.programs[notebook.name] = self._program_of(work)
                self.rivals += filter(_holds_work, copies)
        return list(self.programs.values())

    def _is_module(self, path: str) -> bool:
        return any(_is_copy_of(path, module) for module in self.stubs)

    def _as_work(self, path: str) -> StudentCopy | None:
        """Return the file as a copy of the notebook that it is most like, or None if it is like none."""
        try:
            cells = read_cells(self.files[path])
        except Unreadable as cause:
            self._record_unreadable(path, cause)
            return None
        is_notebook = any(cell.number for cell in cells)  # a script is one cell with no number
        if not cells or not (is_notebook or CODE.search(path)):
            return None
        labels = list(map(label_of, cells))
        works = [
            StudentCopy(own, path, Matching(own.cells, cells, labels), is_notebook) for own in self.notebooks
        ]
        best = max(
            works, key=lambda work: (work.matching.share + work.has_its_name / 2, work.defined_answers)
        )
        is_the_only_choice = len(works) == 1 and is_notebook
        return best if best.is_recognised or is_the_only_choice else None

    def _program_of(self, work: StudentCopy) -> CodeFile:
        """Parse what runs of a notebook, and record which of its cells each source came from."""
        placed = []
        # `%run` of a supplied file runs the course's version, and not a copy that was handed in.
        folder = posixpath.dirname(work.file)
        copies = {posixpath.join(folder, path) for path in self._course_files}
        files = {path: content for path, content in self.files.items() if path not in copies}
        for at, cell in work.cells_to_run():
            placed += [(at, inner) for inner in with_files_run(work.file, [cell], files)]
        first = len(self.sources)
        program = CodeFile(work.file, [cell for _, cell in placed], {}, {}, self.sources)
        work.positions = dict(enumerate((at for at, cell in placed if cell.kind == "code"), first))
        return program


def _is_copy_of(path: str, module: str) -> bool:
    """Return whether a file has the name of a module that students edit, perhaps with a number added."""
    name, wanted = _COPY_SUFFIX.sub("", posixpath.basename(path)), posixpath.basename(module)
    if wanted == "__init__.py":
        return f"/{path}".endswith(f"/{module}")
    return name == wanted


def _holds_work(work: StudentCopy) -> bool:
    return work.matching.own_text > 0 and work.is_notebook and not is_checkpoint(work.file)


def _likelihood(work: StudentCopy) -> tuple[int, ...]:
    """Return a key by which the copy that is most likely to be the student's work sorts last."""
    has_text = work.matching.own_text > 0
    return (
        has_text and (work.matching.is_a_copy or work.has_its_name),
        not is_checkpoint(work.file),
        has_text and work.is_notebook,
        not OLD_COPY.search(work.file),
        has_text and work.has_its_name,
        work.defined_answers,
        work.matching.own_text,
    )
