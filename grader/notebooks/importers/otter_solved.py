"""Reads the solved notebook that `otter assign` makes, for a course that has lost its master."""

import json
import re
import zipfile
from pathlib import Path

from grader.errors import UsageError
from grader.notebooks.authoring.markers import HAS_SOLUTION, without_ignored, without_solutions
from grader.notebooks.authoring.notebook import files_in
from grader.notebooks.importers.cells import Json, SourceCell
from grader.notebooks.importers.description import Description, ImportedProblem
from grader.notebooks.importers.otter_checks import add_problem
from grader.notebooks.importers.otter_config import apply_grading_config
from grader.notebooks.importers.otter_tests import stored_problem

CONFIG = "otter_config.json"
_CHECK = re.compile(r"""^\w+\.check\(["']([^"']+)["']\)""", re.MULTILINE)
_OTTERS_OWN = re.compile(
    r"^(import otter|\w+ = otter\.Notebook\(.*|\w+\.(check|check_all|export)\(.*)$", re.MULTILINE
)


def read_solved(described: Description, cells: list[SourceCell], stored_tests: Json) -> None:
    """Read a notebook whose tests are in its metadata or in tests/, and whose check cells say where they run."""
    path = described.source
    if not any(cell.is_code and HAS_SOLUTION.search(cell.text) for cell in cells):
        raise UsageError(f"{path} is a student's copy, with no solutions in it. Name the master notebook.")
    problems = _problems(path, stored_tests)
    for cell in cells:
        _add_cell(described, cell)
        for name in _checked_after(cell):
            if name in problems:
                add_problem(described, problems.pop(name))
    for problem in problems.values():
        add_problem(described, problem)
    _take_files(described, "\n".join(cell.text for cell in cells))
    apply_grading_config(described, _grading_config(path.parent))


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
    found = [
        stored_problem(test, f"{path.name}, the test {name} in its metadata")
        for name, test in stored_tests.items()
    ]
    for file in sorted(path.parent.glob("tests/[!_]*.py")):
        found.append(stored_problem(file.read_text("utf-8-sig", "replace"), f"tests/{file.name}"))
    return {problem.name: problem for problem in found if problem.tests}


def _add_cell(described: Description, cell: SourceCell) -> None:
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
    module = path.removesuffix(".py").replace("/", ".")
    is_imported = path.endswith(".py") and re.search(rf"(import|from) +{re.escape(module)}\b", text)
    return path in text or bool(is_imported)


def _grading_config(folder: Path) -> Json:
    """Return the otter_config.json beside the notebook, or else the one in the autograder's zip."""
    source = folder / CONFIG
    try:
        if source.is_file():
            return dict(json.loads(source.read_bytes()))
        for source in sorted(folder.glob("*autograder*.zip"), reverse=True):
            with zipfile.ZipFile(source) as archive:
                if CONFIG in archive.namelist():
                    return dict(json.loads(archive.read(CONFIG)))
    except (ValueError, TypeError, zipfile.BadZipFile):
        raise UsageError(f"{source} is damaged, and holds the seed. Fix it, or move it away.") from None
    return {}
