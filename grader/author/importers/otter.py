"""Reads an Otter master notebook."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.author.importers.description import (
    Description,
    ImportedNotebook,
    ImportedQuestion,
    Raw,
    fenced,
    identifier,
    new_cell,
    points_of,
    read_notebook,
)
from grader.author.importers.otter_markers import HAS_SOLUTION, without_ignored, without_solutions
from grader.author.importers.otter_solved import read_solved
from grader.author.importers.otter_tests import (
    OtterCase,
    add_problem,
    case_in,
    config_in,
    problem_of,
)
from grader.author.notebooks.notebook import files_in
from grader.core.errors import UsageError
from grader.core.result import Files

PROMPT = "_Type your answer here, replacing this text._"
_BOUNDARY = re.compile(r"\s*#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_CONFIG = re.compile(r"\s*#\s+assignment\s+config", re.IGNORECASE)
_FENCE = re.compile(r"^ *```otter *\n(.*?)^ *``` *$", re.DOTALL | re.MULTILINE)
_NOT_CARRIED_OVER = {
    "plugins": "plugins are not run",
    "environment": "the conda environment is not made",
    "points_possible": "scores are not scaled",
    "score_threshold": "there is no pass mark",
    "grade_from_log": "notebooks are graded, and not Otter's log",
}


def is_for_otter(metadata: dict[str, Any], cells: list[Raw]) -> bool:
    texts = (cell["source"] for cell in _unfenced(cells))
    return "otter" in metadata or any(
        "BEGIN QUESTION" in text.upper() or "otter.Notebook(" in text for text in texts
    )


def read(path: Path) -> Description:
    metadata, cells = read_notebook(path)
    stored = (metadata.pop("otter", None) or {}).get("tests") or {}
    cells = [
        cell for cell in _unfenced(cells) if not re.match(r"##? *ignore\b", cell["source"], re.IGNORECASE)
    ]
    described = Description("Otter", path, notebooks=[ImportedNotebook(path.name, metadata)])
    headings = (
        re.search(r"^# +(.+)", c["source"], re.MULTILINE) for c in cells if c["cell_type"] == "markdown"
    )
    described.title = next((heading[1].strip() for heading in headings if heading), path.stem)
    if any(_boundary(cell) for cell in cells):
        _Master(described, _assignment_config(cells, path)).read(cells)
    elif any(re.search(r"^```\s*BEGIN QUESTION", cell["source"], re.MULTILINE) for cell in cells):
        raise UsageError(
            f"{path} is in the format of Otter 3 and before. Convert it to the one with raw cells first."
        )
    elif any(_BOUNDARY.match(cell["source"]) and "QUESTION" in cell["source"][:20].upper() for cell in cells):
        raise UsageError(f"{path} has its BEGIN QUESTION in a cell that is not raw. Make such cells raw.")
    else:
        read_solved(described, cells, stored)
    return described


def _unfenced(cells: list[Raw]) -> Iterator[Raw]:
    """Where an editor has no raw cells, a Markdown cell holds them in ```otter fences."""
    for cell in cells:
        parts = _FENCE.split(cell["source"]) if cell["cell_type"] == "markdown" else []
        if len(parts) < 2:
            yield cell
            continue
        for index, part in enumerate(parts):
            if part.strip():
                yield new_cell("raw" if index % 2 else "markdown", cell["where"]) | {
                    "source": part.strip("\n")
                }


def _boundary(cell: Raw) -> tuple[str, str] | None:
    found = _BOUNDARY.match(cell["source"]) if cell["cell_type"] == "raw" else None
    return (found[1].upper(), found[2].upper()) if found else None


def _is_config(cell: Raw) -> bool:
    return cell["cell_type"] == "raw" and bool(_CONFIG.match(cell["source"]))


def _assignment_config(cells: list[Raw], path: Path) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for cell in filter(_is_config, cells):
        own = config_in(cell["source"], cell["where"])
        if shared := own.get("config_file"):
            if not (file := path.parent / str(shared)).is_file():
                raise UsageError(f"{cell['where']} names the config_file {shared}, which is missing.")
            config |= config_in(file.read_text("utf-8-sig", errors="replace"), str(file))
        config |= own
    return config


@dataclass
class _Question:
    config: dict[str, Any]
    where: str
    written_name: str
    text: list[str] = field(default_factory=list)
    model: list[str] = field(default_factory=list)
    cases: list[OtterCase] = field(default_factory=list)
    has_prompt: bool = False
    has_room: bool = False  # for a written answer


class _Master:
    def __init__(self, described: Description, config: dict[str, Any]) -> None:
        self.described, self.notebook, self.config = described, described.notebooks[0], config
        generate, seed, tests = (self._section(key) for key in ("generate", "seed", "tests"))
        self.as_functions = tests.get("ok_format") is False
        self.seed_variable = seed.get("variable") or generate.get("seed_variable")
        self.students_seed = seed.get("student_value")
        number = seed.get("autograder_value", generate.get("seed", None if seed else config.get("seed")))
        if type(number) is int:
            seeding = f"__import__('numpy').random.seed({number}); __import__('random').seed({number})"
            described.before_each_cell = f"{self.seed_variable} = {number}" if self.seed_variable else seeding
        for key in [key for key in _NOT_CARRIED_OVER if config.get(key) or generate.get(key)]:
            described.left_out.append(f"The assignment's config has {key}: {_NOT_CARRIED_OVER[key]}.")
        if config.get("requirements"):
            described.changed.append(
                "The packages are those that the code imports, in the versions installed here."
            )
        described.supplied = self._files("files")
        described.private, described.beside_reference = (
            self._files("autograder_files"),
            self._files("student_files"),
        )

    def read(self, cells: list[Raw]) -> None:
        question, block = None, ""
        for cell in (cell for cell in cells if not _is_config(cell)):
            match _boundary(cell), question, block:
                case None, _, _:
                    self._cell(cell, question, block)
                case ("BEGIN", "QUESTION"), None, _:
                    question = self._begin(cell, cells)
                case ("END", "QUESTION"), _Question() as ended, "":
                    self._end(ended)
                    question = None
                case ("BEGIN", inner), _Question() as outer, "" if inner != "QUESTION":
                    block = inner
                    outer.has_prompt |= inner == "PROMPT"
                case ("END", inner), _, _ if inner == block:
                    block = ""
                case (side, inner), _, _:
                    inside = f"inside {block or 'QUESTION'}" if question else "outside any question"
                    raise UsageError(
                        f"{cell['where']} has {side} {inner} {inside}. Is a BEGIN or an END missing?"
                    )
        if question:
            raise UsageError(f"{question.where} has BEGIN QUESTION, and there is no END QUESTION.")

    def _begin(self, cell: Raw, cells: list[Raw]) -> _Question:
        config, where = config_in(cell["source"], cell["where"]), cell["where"]
        if not config.get("name"):
            raise UsageError(f"{where}: the question has no name.")
        name = str(config["name"])
        if self.described.free_name(name) != name:
            raise UsageError(f"{where}: there are two questions named {name}.")
        later = [_boundary(other) for other in cells[cells.index(cell) :]] + [("END", "QUESTION")]
        has_tests = ("BEGIN", "TESTS") in later[: later.index(("END", "QUESTION"))]
        is_marked = config.get("manual") and config.get("points") != 0
        written = self.described.free_name(identifier(name) + "_written" * has_tests) if is_marked else ""
        return _Question(config, where, written)

    def _cell(self, cell: Raw, question: _Question | None, block: str) -> None:
        solved, is_code = without_ignored(cell), cell["cell_type"] == "code"
        if question and block == "TESTS":
            if not is_code:
                raise UsageError(f"{cell['where']} is among the tests, and is not code.")
            question.cases.append(
                case_in(cell | {"source": solved}, self.as_functions, self.described.left_out)
            )
            return
        given = self._for_students(cell, solved, block)
        is_included = "otter_include" in cell["metadata"].get("tags", [])
        if not question or not block or (block == "SOLUTION" and not is_code and is_included):
            self.notebook.add(cell, given, solved)
            if question and not is_code:
                question.text.append(given)
            return
        if block == "SOLUTION":
            question.model.append(fenced(cell, solved))
        if block == "SOLUTION" and not is_code:
            if question.config.get("manual") and not question.has_prompt:
                question.has_prompt = question.has_room = True
                self.notebook.add(new_cell("markdown"), PROMPT, solved, "answer", question.written_name)
            return
        question.has_room = True
        question.text += [fenced(cell, given)] if is_code else []
        self.notebook.add(cell, given, solved, "answer", question.written_name)

    def _for_students(self, cell: Raw, text: str, block: str) -> str:
        if cell["cell_type"] != "code":
            return text
        if (
            block != "SOLUTION"
            and HAS_SOLUTION.search(text)
            and not self.config.get("strip_solutions_from_all_cells")
        ):
            self.described.changed.append(
                f"{cell['where']} has a solution outside a SOLUTION block. It is taken out too."
            )
        text = without_solutions(cell, text) if block == "SOLUTION" or HAS_SOLUTION.search(text) else text
        if self.seed_variable:
            pattern = rf"^([ \t]*{re.escape(str(self.seed_variable))}) *=(?!=).*"
            text = re.sub(
                pattern, lambda found: f"{found[1]} = {self.students_seed}", text, flags=re.MULTILINE
            )
        return text

    def _end(self, question: _Question) -> None:
        config, where, described = question.config, question.where, self.described
        title = _title(question.text) or str(config["name"])
        if question.written_name:
            if not question.has_room:
                self.notebook.add(new_cell("markdown"), PROMPT, PROMPT, "answer", question.written_name)
            stated = config.get("points")
            points = 1 if stated is None or isinstance(stated, list | dict) else points_of(stated, where)
            if points != stated:
                described.changed.append(f"{where}: {config['name']} states no points, and is given 1.")
            text, model = "\n\n".join(question.text), "\n\n".join(question.model)
            described.written.append(
                ImportedQuestion(question.written_name, title, points, text, model, where)
            )
        if question.cases:
            add_problem(described, problem_of(config, title, question.cases, where))
        elif not question.written_name:
            why = "is worth 0" if config.get("manual") else "has no tests and is not manual"
            described.left_out.append(f"{where}: {config['name']} {why}, so it is not graded.")

    def _section(self, key: str) -> dict[str, Any]:
        return section if isinstance(section := self.config.get(key), dict) else {}

    def _files(self, key: str) -> Files:
        folder, listed = self.described.source.resolve().parent, self.config.get(key) or []
        files: Files = {}
        for name in map(str, listed if isinstance(listed, list) else [listed]):
            path = folder / name
            if Path(name).is_absolute() or ".." in Path(name).parts:
                self.described.left_out.append(f"{name}, under {key}, is outside the notebook's folder.")
            elif path.is_dir():
                files |= {
                    (Path(name) / inner).as_posix(): content for inner, content in files_in(path).items()
                }
            elif path.is_file():
                files[Path(name).as_posix()] = path.read_bytes()
            else:
                self.described.left_out.append(f"{name}, under {key}, is missing.")
        return files


def _title(texts: list[str]) -> str:
    first = next((line for text in texts for line in text.split("\n") if re.match(r"[#*\w]", line)), "")
    plain = " ".join(re.sub(r"\*\*|^#+", "", first).split())
    return plain.rstrip(".") if len(plain) <= 70 else f"{plain[:70].rpartition(' ')[0]} ..."
