"""Writes a made-up class for one assignment."""

import json
import random
from pathlib import Path

from grader.author.course import Assignment
from grader.core.result import Files
from grader.errors import UsageError
from grader.loader.cells import JsonObject
from grader.notebooks.authoring.notebook import HANDOUT, MARK, REFERENCE, files_in
from grader.notebooks.authoring.tests import Tests, load_tests
from grader.simulation.maker import KINDS, Maker, code_cell, draw_in_turn

# The kinds of work for an assignment that keeps its own notebooks, and how common each is.
_NOTEBOOK_KINDS = {"right": 40, "nearly-right": 45, "blank": 3, "unfinished": 12}


def simulate(assignment: Assignment, students: int, out: Path, seed: int = 0) -> None:
    """Write one submission for each made-up student into the empty folder `out`."""
    require_empty(out)
    rng = random.Random(seed)
    if assignment.notebooks:
        _write_folders(assignment, students, out, rng)
    elif assignment.is_project:
        _write_projects(assignment, students, out, rng)
    else:
        _write_files(assignment, students, out, rng)


def require_empty(out: Path) -> None:
    """Raise UsageError unless `out` is an empty folder or does not exist."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} is not an empty folder: give --out a new one.")


def _student_name(number: int, students: int, kind: str) -> str:
    """Return a name such as `07-crashing`, padded so that the names sort in order."""
    return f"{number:0{len(str(students))}}-{kind}"


def _write_files(assignment: Assignment, students: int, out: Path, rng: random.Random) -> None:
    """Write a script or a notebook for each student, in turns."""
    maker = Maker(assignment)
    out.mkdir(parents=True, exist_ok=True)
    for number, kind in enumerate(draw_in_turn(KINDS, students, rng), 1):
        suffix = ".ipynb"
        if number % 2 and kind != "unreadable":
            suffix = ".py"
        text = maker.submission(kind, suffix, f"# Made-up student {number}\n", rng)
        (out / (_student_name(number, students, kind) + suffix)).write_text(text, encoding="utf-8")


def _write_projects(assignment: Assignment, students: int, out: Path, rng: random.Random) -> None:
    """Write a folder for each student, whose faults are all in one file of the project."""
    makers = Maker(assignment).for_each_file()
    for number, kind in enumerate(draw_in_turn(KINDS, students, rng), 1):
        maker = rng.choice([maker for maker in makers if maker.can_make(kind)] or makers)
        text = maker.submission(kind, ".py", f"# Made-up student {number}\n", rng)
        write_folder(out / _student_name(number, students, kind), maker.project(text, kind, rng))


def write_folder(folder: Path, files: Files) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _write_folders(assignment: Assignment, students: int, out: Path, rng: random.Random) -> None:
    """Write a folder for each student, with their own version of each of the assignment's notebooks."""
    problems = {tests.name: tests for tests in load_tests(assignment).problems}
    blanks = files_in(assignment.folder / HANDOUT)
    solved = files_in(assignment.folder / REFERENCE)
    for number, kind in enumerate(draw_in_turn(_NOTEBOOK_KINDS, students, rng), 1):
        for name, content in solved.items():
            if name in blanks:
                notebook = json.loads(content)
                blank_cells = json.loads(blanks[name])["cells"]
                notebook["cells"] = _student_cells(kind, notebook["cells"], blank_cells, problems, rng)
                notebook["metadata"]["authors"] = [{"name": f"Made-up student {number}"}]
                content = json.dumps(notebook, indent=1).encode()
            write_folder(out / _student_name(number, students, kind), {name: content})


def _student_cells(
    kind: str,
    solved: list[JsonObject],
    blank: list[JsonObject],
    problems: dict[str, Tests],
    rng: random.Random,
) -> list[JsonObject]:
    """Return the cells of the solved notebook, with the mistake or the blank answers of this kind of work."""
    mistakes = _declared_mistakes(solved, problems)
    if kind == "nearly-right" and mistakes:
        index, code = rng.choice(mistakes)
        return [*solved[:index], code_cell("mistake", code), *solved[index:]]
    stubs = {cell["id"]: cell for cell in blank if _mark(cell).get("role") == "answer"}
    unanswered = {key: stubs[key] for key in _left_blank(kind, list(stubs), rng)}
    return [unanswered.get(cell.get("id", ""), cell) for cell in solved]


def _declared_mistakes(cells: list[JsonObject], problems: dict[str, Tests]) -> list[tuple[int, str]]:
    """Return the code of each declared mistake, after the index of the test cell that should catch it."""
    found = []
    for index, cell in enumerate(cells):
        if tests := problems.get(_mark(cell).get("name", "")):
            found += [(index, mistake.code) for mistake in tests.mistakes.values()]
    return found


def _left_blank(kind: str, answer_ids: list[str], rng: random.Random) -> list[str]:
    """Choose the answer cells that this kind of work leaves as they were handed out."""
    if kind == "blank":
        return answer_ids
    if kind == "unfinished":
        return answer_ids[len(answer_ids) // 2 :]
    if kind == "nearly-right" and answer_ids:
        return [rng.choice(answer_ids)]
    return []


def _mark(cell: JsonObject) -> dict[str, str]:
    """Return what the importer noted in a cell's metadata."""
    return cell.get("metadata", {}).get(MARK, {})
