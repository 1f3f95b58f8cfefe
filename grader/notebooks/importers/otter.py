"""Reads an Otter master notebook, or the solved notebook that `otter assign` makes of one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.text import read_text
from grader.errors import UsageError
from grader.notebooks.authoring.notebook import HAS_SOLUTION, files_in, without_ignored, without_solutions
from grader.notebooks.importers.description import (
    Description,
    ImportedNotebook,
    ImportedProblem,
    ImportedQuestion,
    Json,
    SourceCell,
    SourceNotebook,
    identifier,
    points_of,
)
from grader.notebooks.importers.otter_config import (
    apply_grading_config,
    apply_master_config,
    config_in,
    read_grading_config,
)
from grader.notebooks.importers.otter_tests import OtterCase, add_problem, case_in, problem_of, stored_problem

PROMPT = "_Type your answer here, replacing this text._"
_BOUNDARY = re.compile(r"\s*#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_CONFIG = re.compile(r"\s*#\s+assignment\s+config", re.IGNORECASE)
_HEADING = re.compile(r"^# +(\S.*)", re.MULTILINE)
_IGNORED = re.compile(r"##? *ignore\b", re.IGNORECASE)
_FENCE = re.compile(r"^ *```otter *\n(.*?)^ *``` *$", re.DOTALL | re.MULTILINE)

_CHECK = re.compile(r"""^\w+\.check\(["']([^"']+)["']\)""", re.MULTILINE)
_OTTERS_OWN = re.compile(
    r"^(import otter|\w+ = otter\.Notebook\(.*|\w+\.(check|check_all|export)\(.*)$", re.MULTILINE
)


def is_for_otter(notebook: SourceNotebook) -> bool:
    texts = (cell.text for cell in notebook.cells)
    return "otter" in notebook.metadata or any(
        "BEGIN QUESTION" in text.upper() or "otter.Notebook(" in text for text in texts
    )


def read(notebook: SourceNotebook) -> Description:
    """Describe a master notebook, or the solved notebook that `otter assign` made of one."""
    path, metadata = notebook.path, dict(notebook.metadata)
    stored_tests = (metadata.pop("otter", None) or {}).get("tests") or {}
    cells = [cell for cell in _unfenced(notebook.cells) if not _IGNORED.match(cell.text)]
    described = Description("Otter", path, path.stem, [ImportedNotebook(path.name, metadata)])
    if heading := _HEADING.search("\n".join(cell.text for cell in cells if cell.kind == "markdown")):
        described.title = heading[1].strip()
    if any(map(_boundary, cells)):
        _Master(described, cells).read()
    else:
        _refuse_other_formats(cells, path)
        _read_solved(described, cells, stored_tests)
    return described


def _refuse_other_formats(cells: list[SourceCell], path: Path) -> None:
    """Raise UsageError if the notebook marks its questions as Otter 3 did, or in cells that are not raw."""
    if any(re.search(r"^```\s*BEGIN QUESTION", cell.text, re.MULTILINE) for cell in cells):
        raise UsageError(
            f"{path} is in the format of Otter 3 and before. Convert it to the one with raw cells first."
        )
    if any(_BOUNDARY.match(cell.text) and "QUESTION" in cell.text[:20].upper() for cell in cells):
        raise UsageError(f"{path} has its BEGIN QUESTION in a cell that is not raw. Make such cells raw.")


def _unfenced(cells: list[SourceCell]) -> Iterator[SourceCell]:
    """Yield the cells. Where an editor has no raw cells, a Markdown cell holds them in ```otter fences."""
    for cell in cells:
        if cell.kind != "markdown" or not _FENCE.search(cell.text):
            yield cell
            continue
        for index, part in enumerate(_FENCE.split(cell.text)):
            if part.strip():
                yield SourceCell("raw" if index % 2 else "markdown", part.strip("\n"), cell.where)


def _boundary(cell: SourceCell) -> tuple[str, str] | None:
    """Return such as ("BEGIN", "TESTS") for a cell that opens or closes a block."""
    if cell.kind == "raw" and (found := _BOUNDARY.match(cell.text)):
        return found[1].upper(), found[2].upper()
    return None


def _assignment_config(cells: list[SourceCell], path: Path) -> Json:
    """Return the settings in the ASSIGNMENT CONFIG cells, over those of any `config_file` that they name."""
    config: Json = {}
    for cell in cells:
        own = config_in(cell.text, cell.where)
        if shared := own.get("config_file"):
            file = path.parent / str(shared)
            if not file.is_file():
                raise UsageError(f"{cell.where} names the config_file {shared}, which is missing.")
            config |= config_in(read_text(file), str(file))
        config |= own
    return config


def _questions_with_tests(cells: list[SourceCell]) -> dict[int, str]:
    """Return the name of each question that has tests, by the index of the cell that begins it."""
    found, begun = {}, None
    for index, cell in enumerate(cells):
        if _boundary(cell) == ("BEGIN", "QUESTION"):
            begun = index
        elif _boundary(cell) == ("BEGIN", "TESTS") and begun is not None:
            found[begun] = str(config_in(cells[begun].text, cells[begun].where).get("name"))
    return found


@dataclass
class _Question:
    """What has been read of the question that is open."""

    config: Json
    where: str
    written_name: str  # empty unless it is marked by hand
    text: list[str] = field(default_factory=list)
    model: list[str] = field(default_factory=list)
    cases: list[OtterCase] = field(default_factory=list)
    has_prompt: bool = False
    has_room: bool = False  # for a written answer


class _Master:
    """Reads a master notebook, a cell at a time."""

    def __init__(self, described: Description, cells: list[SourceCell]) -> None:
        self.described, self.notebook = described, described.notebooks[0]
        configs = [cell for cell in cells if cell.kind == "raw" and _CONFIG.match(cell.text)]
        self.settings = apply_master_config(described, _assignment_config(configs, described.source))
        self.cells = [cell for cell in cells if cell not in configs]
        self.tested = _questions_with_tests(self.cells)
        self.question: _Question | None = None
        self.block = ""  # "PROMPT", "SOLUTION" or "TESTS", inside one of those

    def read(self) -> None:
        """Add every cell and question to the description. Raise UsageError if a block is badly opened or closed."""
        for index, cell in enumerate(self.cells):
            if boundary := _boundary(cell):
                self._cross(*boundary, index)
            else:
                self._add_cell(cell)
        if self.question:
            raise UsageError(f"{self.question.where} has BEGIN QUESTION, and there is no END QUESTION.")

    def _cross(self, side: str, block: str, index: int) -> None:
        """Open or close a block, as the BEGIN or END in the cell at `index` says. Raise UsageError if misplaced."""
        match side, block, self.question, self.block:
            case "BEGIN", "QUESTION", None, _:
                self.question = self._begin_question(index)
            case "END", "QUESTION", _Question() as question, "":
                self._end_question(question)
                self.question = None
            case "BEGIN", "PROMPT" | "SOLUTION" | "TESTS", _Question() as question, "":
                self.block = block
                question.has_prompt |= block == "PROMPT"
            case "END", _, _, current if current == block:
                self.block = ""
            case _:
                inside = f"inside {self.block or 'QUESTION'}" if self.question else "outside any question"
                where = self.cells[index].where
                raise UsageError(f"{where} has {side} {block} {inside}. Is a BEGIN or an END missing?")

    def _begin_question(self, index: int) -> _Question:
        """Open the question whose settings are in this cell, and name its written part if it has one."""
        cell = self.cells[index]
        config = config_in(cell.text, cell.where)
        if not config.get("name"):
            raise UsageError(f"{cell.where}: the question has no name.")
        name, has_tests = str(config["name"]), index in self.tested
        if has_tests and any(problem.name == name for problem in self.described.problems):
            raise UsageError(f"{cell.where}: there are two questions named {name}, and both have tests.")
        if not config.get("manual") or config.get("points") == 0:
            return _Question(config, cell.where, "")
        wanted = f"{identifier(name)}_written" if has_tests else identifier(name)
        written_name = self.described.free_name(wanted, reserved=frozenset(self.tested.values()))
        if written_name != wanted:
            self.described.changed.append(
                f"{cell.where}: another question is named {name}, so this is {written_name}."
            )
        return _Question(config, cell.where, written_name)

    def _add_cell(self, cell: SourceCell) -> None:
        """Add an ordinary cell as a test, an answer or given content, by the block that it is in."""
        question = self.question
        if question and self.block == "TESTS":  # Otter reads a test before it strips `# IGNORE` lines
            question.cases.append(case_in(cell, self.settings.has_test_functions))
            return
        solved = without_ignored(cell.text, cell.where)
        given = self._for_students(cell, solved)
        is_included = not cell.is_code and "otter_include" in cell.metadata.get("tags", [])
        if question and self.block and not (self.block == "SOLUTION" and is_included):
            self._add_answer(question, cell, given, solved)
            return
        self.notebook.add(cell, given, solved)
        if question and not cell.is_code:
            question.text.append(given)

    def _add_answer(self, question: _Question, cell: SourceCell, given: str, solved: str) -> None:
        """Add a cell of a question's solution or prompt."""
        if self.block == "SOLUTION":
            question.model.append(cell.fenced(solved))
        if cell.is_code or self.block == "PROMPT":
            question.has_room = True
            self.notebook.add(cell, given, solved, "answer", question.written_name)
        elif question.config.get("manual") and not question.has_prompt:
            question.has_prompt = question.has_room = True
            self.notebook.add(SourceCell("markdown"), PROMPT, solved, "answer", question.written_name)
        if cell.is_code:
            question.text.append(cell.fenced(given))

    def _for_students(self, cell: SourceCell, code: str) -> str:
        """Return a cell's code without its solutions, and with the students' seed."""
        if not cell.is_code:
            return code
        has_stray_solution = self.block != "SOLUTION" and bool(HAS_SOLUTION.search(code))
        if has_stray_solution and not self.settings.strips_all_cells:
            self.described.changed.append(
                f"{cell.where} has a solution outside a SOLUTION block. It is taken out too."
            )
        if has_stray_solution or self.block == "SOLUTION":
            code = without_solutions(code, cell.where)
        if variable := self.settings.seed_variable:
            assignment = re.compile(rf"^([ \t]*{re.escape(str(variable))}) *=(?!=).*", re.MULTILINE)
            code = assignment.sub(lambda found: f"{found[1]} = {self.settings.students_seed}", code)
        return code

    def _end_question(self, question: _Question) -> None:
        """Add a finished question as a written question, as a problem, or as both."""
        config, where = question.config, question.where
        title = _title(question.text) or str(config["name"])
        if question.written_name:
            self._add_written(question, title)
        if question.cases:
            add_problem(self.described, problem_of(config, title, question.cases, where))
        elif not question.written_name:
            why = "is worth 0" if config.get("manual") else "has no tests and is not manual"
            self.described.left_out.append(f"{where}: {config['name']} {why}, so it is not graded.")

    def _add_written(self, question: _Question, title: str) -> None:
        """Add a manual question as a written one. It gets an answer cell and 1 point if it lacks its own."""
        name, where, stated = question.written_name, question.where, question.config.get("points")
        if not question.has_room:
            self.notebook.add(SourceCell("markdown"), PROMPT, PROMPT, "answer", name)
        if stated is None or isinstance(stated, list | dict):
            stated = 1
            self.described.changed.append(
                f"{where}: {question.config['name']} states no points, and is given 1."
            )
        text, model = "\n\n".join(question.text), "\n\n".join(question.model)
        self.described.written.append(
            ImportedQuestion(name, title, points_of(stated, where), text, model, where)
        )


def _title(texts: list[str]) -> str:
    """Return the start of a question's first line of text."""
    first = next((line for text in texts for line in text.split("\n") if re.match(r"[#*\w]", line)), "")
    plain = " ".join(re.sub(r"\*\*|^#+", "", first).split())
    if len(plain) <= 70:
        return plain.rstrip(".")
    return f"{plain[:70].rpartition(' ')[0]} ..."


def _read_solved(described: Description, cells: list[SourceCell], stored_tests: Json) -> None:
    """Read a notebook whose tests are in its metadata or in tests/, and whose check cells say where they run."""
    path = described.source
    if not any(cell.is_code and HAS_SOLUTION.search(cell.text) for cell in cells):
        raise UsageError(f"{path} is a student's copy, with no solutions in it. Name the master notebook.")
    problems = _problems(path, stored_tests)
    for cell in cells:
        _add_solved_cell(described, cell)
        for name in _checked_after(cell):
            if name in problems:
                add_problem(described, problems.pop(name))
    for problem in problems.values():
        add_problem(described, problem)
    _take_files(described, "\n".join(cell.text for cell in cells))
    apply_grading_config(described, read_grading_config(path.parent))


def _take_files(described: Description, notebook_text: str) -> None:
    """Hand out the files that the notebook names. Keep those that only its tests name private."""
    path = described.source
    tests_text = "\n".join(test.code for test in described.tests)
    files = files_in(
        path.parent, lambda name: name != path.name and _is_named(name, notebook_text + tests_text)
    )
    described.supplied = {name: files[name] for name in files if _is_named(name, notebook_text)}
    described.private = {name: files[name] for name in files if name not in described.supplied}
    described.changed.append("This is not a master notebook, so only the files that it names are taken.")


def _problems(path: Path, stored_tests: Json) -> dict[str, ImportedProblem]:
    """Return the problems that have tests, from the notebook's metadata and from tests/, by name."""
    found = [
        stored_problem(test, f"{path.name}, the test {name} in its metadata")
        for name, test in stored_tests.items()
    ]
    for file in sorted(path.parent.glob("tests/[!_]*.py")):
        found.append(stored_problem(read_text(file), f"tests/{file.name}"))
    return {problem.name: problem for problem in found if problem.tests}


def _add_solved_cell(described: Description, cell: SourceCell) -> None:
    """Add a cell of a solved notebook, without the lines that call Otter."""
    notebook, text = described.notebooks[0], without_ignored(cell.text, cell.where)
    if not cell.is_code:
        if "otter_assign_solution_cell" in cell.metadata.get("tags", []):
            described.left_out.append(
                f"{cell.where} is a written answer, whose points only the master notebook has."
            )
        else:
            notebook.add(cell, text, text)
        return
    kept = _OTTERS_OWN.sub("", text).strip("\n")
    if HAS_SOLUTION.search(text):
        notebook.add(cell, without_solutions(kept, cell.where), kept, "answer")
    elif kept == text or re.search(r"^[^#\s]", kept, re.MULTILINE):  # it is more than Otter's own lines
        notebook.add(cell, kept, kept)


def _checked_after(cell: SourceCell) -> list[str]:
    """Return the questions whose tests Otter runs at this cell."""
    called = _CHECK.findall(cell.text) if cell.is_code else []
    return [*called, *cell.metadata.get("otter", {}).get("tests", [])]


def _is_named(path: str, text: str) -> bool:
    """Return whether a text names a file, or imports it."""
    module = path.removesuffix(".py").replace("/", ".")
    is_imported = path.endswith(".py") and re.search(rf"(import|from) +{re.escape(module)}\b", text)
    return path in text or bool(is_imported)
