"""`grader import`: reads a source, tries it in a folder of its own, and only then adds it to the course."""

import math
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grader.author.course import Assignment, Course
from grader.author.importers import autotests, nbgrader, otter, packages
from grader.author.importers.description import Description, read_notebook
from grader.author.importers.summary import summary
from grader.author.importers.writer import Needs, write
from grader.author.notebooks.drafting import untried_plan
from grader.author.notebooks.planning import Planned, planned, public_part, run_tests
from grader.author.notebooks.tests import load_tests
from grader.author.release.handout import handout_files, write_handout
from grader.author.scaffold import require_free_name
from grader.core.errors import UsageError
from grader.engine import Engine
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT

LEAST_SECONDS = 10
_SECONDS_TO_TRY = 120


def import_assignment(source: Path, name: str, course: Course) -> str:
    """Gives the account of what it did."""
    require_free_name(course, name)
    described = read_source(source)
    if not (described.problems or described.written):
        raise UsageError(f"{source} has nothing to grade: no test, and no question that is marked by hand.")
    if course.root == described.source:  # its other assignments are no files to hand out
        ours = ("solutions/", "assignments/")
        described.supplied = {
            path: data for path, data in described.supplied.items() if not path.startswith(ours)
        }
    _give_points(described)
    modules = packages.imported_by(described)
    choices = Needs(_SECONDS_TO_TRY, packages.as_pip_names(modules, packages.tests_look_at_plots(described)))
    autotests.expand(described, lambda asking: _values(asking, choices, name))
    tried = _try(described, choices, name, modules)
    needed = math.ceil(tried.seconds / LIMIT_AFTER_TIMEOUT / LEAST_SECONDS) * LEAST_SECONDS
    choices.seconds = max(needed, described.seconds, LEAST_SECONDS)
    with _staged(described, choices, name) as staged:
        tried.plan.limits = staged.limits
        write_handout(staged, files=handout_files(staged, public_part(tried.plan)))
        _move_in(staged, course)
    return summary(described, tried, choices, name)


def read_source(source: Path) -> Description:
    if not source.exists():
        raise UsageError(
            f"{source} does not exist. Name an nbgrader source folder or an Otter master notebook."
        )
    if source.suffix.lower() in (".rmd", ".qmd", ".r"):
        raise UsageError(f"{source} is in R, and this grader runs only Python.")
    paths = (
        sorted(path for path in source.glob("[!.]*.ipynb") if path.is_file()) if source.is_dir() else [source]
    )
    notebooks = {path: read_notebook(path) for path in paths}
    if any(nbgrader.is_for_nbgrader(cells) for _, cells in notebooks.values()):
        return nbgrader.read(paths, whole_folder=source.is_dir())
    masters = [path for path, (metadata, cells) in notebooks.items() if otter.is_for_otter(metadata, cells)]
    if len(masters) == 1:
        return otter.read(masters[0])
    below = sorted(
        {path.parent for pattern in ("*/*.ipynb", "source/*/*.ipynb") for path in source.glob(pattern)}
    )
    if choices := [str(path) for path in masters or below if not path.name.startswith(".")]:
        raise UsageError(f"{source} is not one assignment. Name one of: {', '.join(choices[:8])}.")
    if not paths:
        raise UsageError(
            f"{source} holds no notebook. Name an nbgrader source folder or an Otter master notebook."
        )
    raise UsageError(f"{source} has neither nbgrader's cell metadata nor Otter's BEGIN QUESTION cells.")


def _give_points(described: Description) -> None:
    if described.problems and not any(
        test.points for problem in described.problems for test in problem.tests
    ):
        if described.written:
            described.changed.append("No test is worth any points, so only the written questions count.")
            return
        for problem in described.problems:
            for test in (
                problem.tests[-1:] if problem.shares_names else problem.tests
            ):  # nbgrader's is one cell
                test.points = 1
        described.changed.append("No problem is worth any points, so each test is given 1.")


def _try(described: Description, choices: Needs, name: str, modules: list[str]) -> Planned:
    with _staged(described, choices, name) as staged:
        tried = planned(staged)
    missing = [
        module
        for module in modules
        if not (packages.is_installed(module) or _is_students_file(described, module))
    ]
    errors = " ".join(failure.text for failure in tried.failed_statements.values())
    errors += " ".join(seen.reply.text for run in tried.reference.values() for seen in run.failures)
    for module in missing:
        if tried.failing and f"No module named '{module}" in errors:
            raise UsageError(
                f"{described.source} needs {module}, which is not installed here. Install it, and import again."
            )
        described.left_out.append(f"The code imports {module}, which is not installed here.")
    if tried.failing and "matplotlib" not in choices.packages and "matplotlib" in [*modules, *errors.split()]:
        with_plots = Needs(choices.seconds, packages.as_pip_names(modules, with_plots=True))
        with _staged(described, with_plots, name) as staged:
            again = planned(staged)
        if len(again.failing) < len(tried.failing):
            choices.packages = with_plots.packages
            return again
    return tried


def _is_students_file(described: Description, module: str) -> bool:
    return any(note.startswith(f"{module}.py, under") for note in described.left_out)


def _values(asking: Description, choices: Needs, name: str) -> dict[str, Any]:
    with _staged(asking, choices, name) as staged, Engine(untried_plan(staged, load_tests(staged))) as engine:
        seen = [
            seen for run in run_tests(engine, engine.plan.reference).values() for seen in run.observations
        ]
    return {
        o.trial.expected: o.reply.value for o in seen if type(o.trial.expected) is str and not o.reply.failure
    }


@contextmanager
def _staged(described: Description, choices: Needs, name: str) -> Iterator[Assignment]:
    with tempfile.TemporaryDirectory() as root:
        write(described, choices, Path(root, "solutions", name))
        yield Course(Path(root)).assignment(name)


def _move_in(staged: Assignment, course: Course) -> None:
    """Each folder appears whole, and the solutions last."""
    moves = [(staged.handout, "assignments"), (staged.folder, "solutions")]
    partials = [course.root / parent / f".{staged.name}.partial" for _, parent in moves]
    try:
        for (folder, _), partial in zip(moves, partials):
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(folder, partial)
        for partial in partials:
            partial.rename(partial.with_name(staged.name))
    finally:
        for partial in partials:
            shutil.rmtree(partial, ignore_errors=True)
