"""Reads an nbgrader assignment: a folder of source notebooks, the files beside them, and the course's settings."""

import ast
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from grader.author.regions import Markers
from grader.core.result import Files
from grader.errors import UsageError
from grader.notebooks.authoring.code import statements_in
from grader.notebooks.authoring.notebook import files_in, regions_of_cell
from grader.notebooks.authoring.tests import Test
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
    read_notebook,
)

CONFIG = "nbgrader_config.py"
_MARKERS = {  # by the word for the region in nbgrader's keys
    "solution": "SOLUTION",
    "test": "HIDDEN TESTS",
    "mark_scheme": "MARK SCHEME",
}
_CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
_USED_SETTING = re.compile(
    r"\w+\.(code_stub|text_stub|ignore|header|footer|\w+_delimeter)|\w*Execute\w*\.timeout"
)

_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_GIVES_NO_VALUE = re.compile(r"(^|\.)assert\w*$|^print$|^display$|raises$|(ok|eq)_$")
_RUNS_NO_PYTHON = re.compile(r"\s*(%%(?!(?:time|timeit|capture|prun)\b)\w+)")
_HASHED = re.compile(r"[ \t]*#.*HASHED.*AUTOTEST")
AUTOTEST = re.compile(r"^[ \t]*#.*?AUTOTEST(?P<snippets>.*)$", re.MULTILINE)


class Region(NamedTuple):
    """The texts of the lines that open and close a part of a cell."""

    begin: str
    end: str


@dataclass
class CourseConfig:
    solution: Region
    hidden_tests: Region
    mark_scheme: Region
    code_stub: str
    text_stub: str
    ignore: list[str]
    header: list[SourceCell]  # the cells that go above those of every notebook
    footer: list[SourceCell]


def _read_config(folder: Path, described: Description) -> CourseConfig:
    """Return the settings of the course that holds the assignment's folder, or else nbgrader's defaults."""
    root = next((parent for parent in list(folder.parents)[:3] if (parent / CONFIG).is_file()), None)
    values = _plain_values(root / CONFIG, described) if root else {}
    regions = [  # nbgrader spells it "delimeter"
        Region(
            values.get(f"begin_{key}_delimeter", f"BEGIN {usual}"),
            values.get(f"end_{key}_delimeter", f"END {usual}"),
        )
        for key, usual in _MARKERS.items()
    ]
    stub, timeout = values.get("code_stub", _CODE_STUB), values.get("timeout")
    if isinstance(stub, dict):  # by language
        stub = stub.get("python", _CODE_STUB)
    if isinstance(timeout, int | float):
        described.seconds = timeout
    header, footer = (_added_cells(part, folder, root, values, described) for part in ("header", "footer"))
    text_stub, ignore = (
        values.get("text_stub", "YOUR ANSWER HERE"),
        values.get("ignore", ["*.pyc", "feedback"]),
    )
    return CourseConfig(regions[0], regions[1], regions[2], stub, text_stub, ignore, header, footer)


def _added_cells(
    part: str, folder: Path, root: Path | None, values: Json, described: Description
) -> list[SourceCell]:
    """Return the cells of the "header" or the "footer". `root` is the folder of the course's settings, if it has any."""
    if root and values.get(part):
        path = root / values[part]
        if not path.is_file():
            raise UsageError(f"{root / CONFIG} names the {part} {path}, which is missing.")
        return read_notebook(path).cells
    path = folder.parent / f"{part}.ipynb"
    if not root and path.is_file():
        described.changed.append(f"There is no {CONFIG}, so {path.name} is taken as the {part}.")
        return read_notebook(path).cells
    return []


def _plain_values(path: Path, described: Description) -> Json:
    """Return the value of each line such as `c.Section.key = "text"` that bears on the assignment. The file is never run."""
    try:
        statements = ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError):
        raise UsageError(f"{path} is not Python. Fix it, or move it away.") from None
    values = {}
    for statement in statements:
        where = f"{CONFIG}, line {statement.lineno}"
        match statement:
            case ast.Assign([ast.Attribute(ast.Attribute(attr=section), key)], value):
                if "Late" in section or key.endswith("preprocessors"):
                    described.left_out.append(f"{where}: {section}.{key} is not carried over.")
                elif _USED_SETTING.fullmatch(f"{section}.{key}"):
                    try:
                        values[key] = ast.literal_eval(value)
                    except ValueError:
                        described.left_out.append(f"{where}: {key} is not a plain value.")
    return values


class _Part(NamedTuple):
    """A line or a run of lines, and whether it is inside a marked region."""

    text: str
    is_inside: bool


def is_for_nbgrader(notebook: SourceNotebook) -> bool:
    return any(_flags(cell).get(flag) for cell in notebook.cells for flag in ("grade", "solution", "task"))


def read(notebooks: list[SourceNotebook], whole_folder: bool) -> Description:
    """Describe the assignment. Of the files beside a notebook that is named alone, take those that it mentions."""
    folder = notebooks[0].path.resolve().parent
    described = Description("nbgrader", folder, title=folder.name)
    config = _read_config(folder, described)
    cells = [cell for notebook in notebooks for cell in notebook.cells]
    if _is_students_copy(cells, config):
        source = notebooks[0].path if len(notebooks) == 1 else folder
        raise UsageError(
            f"{source} is a student's copy, with no solutions in it. Name the folder under source/."
        )
    for notebook in notebooks:
        reader = _Reader(described, ImportedNotebook(notebook.path.name, notebook.metadata), config)
        for cell in [*config.header, *notebook.cells, *config.footer]:
            reader.add(cell)
        described.notebooks.append(reader.notebook)
    text = "\n".join(cell.text for cell in cells)
    files = files_in(
        folder, lambda name: _is_supplied(name, config) and (whole_folder or _is_named(name, text))
    )
    described.supplied = _with_usual_markers(files, config.solution)
    return described


def _is_supplied(path: str, config: CourseConfig) -> bool:
    """Say whether students get this file: it is not ignored, a top-level notebook or nbgrader's settings."""
    is_ignored = any(fnmatch(part, pattern) for part in path.split("/") for pattern in config.ignore)
    is_notebook = "/" not in path and path.endswith(".ipynb")
    return not (is_ignored or is_notebook or path in ("autotests.yml", CONFIG))


def _is_named(path: str, text: str) -> bool:
    """Return whether a notebook's text imports a file, or names it or its folder."""
    top = path.partition("/")[0].removesuffix(".py")
    return bool(re.search(rf"(import|from) +{re.escape(top)}\b", text)) or path in text or f"{top}/" in text


def _with_usual_markers(files: Files, solution: Region) -> Files:
    """Rewrite the course's own solution markers in its modules, which are stubbed by the usual ones."""
    rewritten = dict(files)
    for path in (path for path in files if path.endswith(".py")):
        for own, usual in zip(solution, ("BEGIN SOLUTION", "END SOLUTION")):
            if own != usual:
                line = rb"(?m)^([ \t]*)(?=#).*" + re.escape(own.encode()) + rb".*$"
                rewritten[path] = re.sub(line, rb"\1### " + usual.encode(), rewritten[path])
    return rewritten


def _is_students_copy(cells: list[SourceCell], config: CourseConfig) -> bool:
    """Return whether the answer cells are blank, or have the checksums of a released notebook, and hold no solution."""
    answers = [cell for cell in cells if _flags(cell).get("solution")]
    if not answers or any(config.solution.begin in cell.text for cell in cells):
        return False
    stubs = (config.code_stub.split("\n")[-1], config.text_stub)
    is_blank = all(any(stub in cell.text for stub in stubs) for cell in answers)
    return is_blank or all("checksum" in _flags(cell) for cell in answers)


def _flags(cell: SourceCell) -> Json:
    """Return nbgrader's metadata of a cell."""
    flags = cell.metadata.get("nbgrader")
    return flags if isinstance(flags, dict) else {}


def _lines(text: str, region: Region, where: str, stub: str = "") -> list[_Part]:
    """Return each line but the region's markers. The stub goes where the region starts, as a line outside it."""
    lines = text.split("\n")
    begins, ends = (re.compile(re.escape(marker)) for marker in region)
    markers = Markers(region.begin, region.end, begins, ends, may_end_alone=True)
    found = regions_of_cell(lines, where, markers)
    parts = []
    for number, line in enumerate(lines, 1):
        if region.begin in line:
            indent = line[: len(line) - len(line.lstrip())]
            parts += [_Part(indent + part, False) for part in stub.splitlines()]
        elif region.end not in line:
            parts.append(_Part(line, any(marked.holds(number) for marked in found)))
    return parts


def _outside(text: str, region: Region, where: str, stub: str = "") -> str:
    """Return the text without the marked regions, with the stub in place of each."""
    return "\n".join(line.text for line in _lines(text, region, where, stub) if not line.is_inside)


class _Reader:
    """Reads one notebook, a cell at a time."""

    def __init__(self, described: Description, notebook: ImportedNotebook, config: CourseConfig) -> None:
        self.described, self.notebook, self.config = described, notebook, config
        self.heading = ""
        self.text_above: list[str] = []  # since that heading

    def add(self, cell: SourceCell) -> None:
        """Add a source cell as a written question, tests, an answer or given content, as its metadata says."""
        flags = _flags(cell)
        given = self._for_students(cell)
        solved = "\n".join(line.text for line in _lines(cell.text, self.config.solution, cell.where))
        if not cell.is_code and not flags.get("solution"):
            self._note_text(given)
        if _is_marked_by_hand(cell):
            self._add_written(cell, given, solved)
        elif flags.get("grade"):
            self._add_tests(cell, given)
        elif flags.get("solution"):
            self.notebook.add(cell, given, solved, "answer")
        else:
            self.notebook.add(cell, given, solved, "locked" if flags.get("locked") else "")

    def _note_text(self, text: str) -> None:
        """Remember the latest heading and the text below it, which become a title and a question."""
        if headings := _HEADING.findall(text):
            self.heading, self.text_above = headings[-1].strip(), []
        self.text_above.append(text)

    def _for_students(self, cell: SourceCell) -> str:
        """Return a cell's text without its solutions, hidden tests and mark schemes."""
        config = self.config
        stub = config.code_stub if cell.is_code else config.text_stub
        if _flags(cell).get("solution") and config.solution.begin not in cell.text:
            return stub
        text = _outside(cell.text, config.solution, cell.where, stub)
        text = _outside(text, config.hidden_tests, cell.where)
        return _outside(text, config.mark_scheme, cell.where)

    def _name(self, cell: SourceCell, as_identifier: bool) -> str:
        """Return a name for a graded cell that is not taken yet, as near to its id as can be."""
        own = str(_flags(cell).get("grade_id") or "")
        if not own:
            raise UsageError(f"{cell.where} is graded, and has no id. Give it one in nbgrader's toolbar.")
        wanted = identifier(own) if as_identifier else own
        name = self.described.free_name(wanted, identifier(Path(self.notebook.name).stem))
        if name != own:
            self.described.changed.append(f"{cell.where}: {own} is named {name} here.")
        return name

    def _add_written(self, cell: SourceCell, given: str, solved: str) -> None:
        """Add a cell that is marked by hand as a written question, unless it is worth no points."""
        name, points, is_task = self._name(cell, as_identifier=True), _points(cell), _flags(cell).get("task")
        if not points:
            self.described.left_out.append(
                f"{cell.where}: {name} is marked by hand and worth 0, so it is not marked."
            )
            self.notebook.add(cell, given, solved, "locked" if is_task else "answer")
            return
        question = self._question(cell, given)
        if is_task:
            scheme = _lines(cell.text, self.config.mark_scheme, cell.where)
            model = "\n".join(line.text for line in scheme if line.is_inside)
            self.notebook.add(cell, given, given, "task", name)
            self.text_above = []
        else:
            model = cell.fenced(solved)
            self.notebook.add(cell, given, solved, "answer", name)
            self.text_above = self.text_above[:1]
        title = self.heading or name
        self.described.written.append(ImportedQuestion(name, title, points, question, model, cell.where))

    def _question(self, cell: SourceCell, given: str) -> str:
        """Return the text above a written answer, with whatever the answer's own cell gives."""
        parts = list(self.text_above)
        if given.strip() not in (self.config.code_stub, self.config.text_stub) and given not in parts:
            parts.append(cell.fenced(given))
        return "\n\n".join(parts)

    def _add_tests(self, cell: SourceCell, given: str) -> None:
        """Add a test cell as a problem, whose last part earns all of its points."""
        name, points = self._name(cell, as_identifier=False), _points(cell)
        if points and (magic := _RUNS_NO_PYTHON.match(cell.text)):  # every student would pass it
            raise UsageError(f"{cell.where}: the test {name} is not Python (it is a {magic[1]} cell).")
        try:
            parts = self._public_and_hidden_parts(cell)
        except SyntaxError as error:
            raise UsageError(f"{cell.where}: the test {name} is not Python ({error}).") from None
        tests = []
        for number, (code, is_hidden) in enumerate(parts, 1):
            test_name = f"{'hidden' if is_hidden else 'public'}_{number}"
            tests.append(Test(test_name, code.strip("\n"), not is_hidden, where=cell.where))
        tests[-1].points, tests[-1].partial = points, _may_give_credit(tests[-1].code)
        docstring = re.match(r'\s*"""(.+?)"""', given, re.DOTALL)
        title = " ".join(docstring[1].split()).rstrip(".") if docstring else ""
        problem = ImportedProblem(
            name, title or self.heading or name, tests, all_or_nothing=True, shares_names=True
        )
        self.described.problems.append(problem)
        self.notebook.add(cell, given, given, "tests", name)

    def _public_and_hidden_parts(self, cell: SourceCell) -> list[_Part]:
        """Cut a test cell where its hidden regions start and end, unless that would cut a statement."""
        marked = _lines(cell.text, self.config.hidden_tests, cell.where)
        runs = groupby(marked, lambda line: line.is_inside or bool(_HASHED.match(line.text)))
        parts = [_Part("\n".join(line.text for line in run), is_hidden) for is_hidden, run in runs]
        if not all(_stands_alone(part.text) for part in parts):
            texts, are_hidden = zip(*parts)
            parts = [_Part("\n".join(texts), any(are_hidden))]
        return [part for part in parts if _does_something(part.text)] or [_Part("pass", False)]


def _is_marked_by_hand(cell: SourceCell) -> bool:
    flags = _flags(cell)
    return bool(flags.get("task") or (flags.get("grade") and (flags.get("solution") or not cell.is_code)))


def _stands_alone(text: str) -> bool:
    """Return whether some lines are whole statements at the top level."""
    try:
        statements_in(text)
    except SyntaxError:
        return False
    first = next((line for line in text.split("\n") if line.strip()[:1] not in ("", "#")), "")
    return not first[:1].isspace()


def _may_give_credit(code: str) -> bool:
    """Return whether a test cell ends in a value, which nbgrader takes as the points earned if it is a number."""
    statements = statements_in(code)
    if not statements or _is_text(statements[-1]) or code.rstrip().endswith(";") or AUTOTEST.search(code):
        return False
    match statements[-1]:
        case ast.Expr(ast.Call(function)):
            return not _GIVES_NO_VALUE.search(ast.unparse(function))
    return isinstance(statements[-1], ast.Expr)


def _points(cell: SourceCell) -> float:
    return points_of(_flags(cell).get("points") or 0, cell.where)


def _does_something(code: str) -> bool:
    """Return whether a part of a test cell holds more than comments and a docstring."""
    return not all(map(_is_text, statements_in(code))) or bool(AUTOTEST.search(code))


def _is_text(statement: ast.stmt) -> bool:
    """Return whether a statement is only a string, such as a docstring."""
    match statement:
        case ast.Expr(ast.Constant(str())):
            return True
    return False
