"""Reads a source for `grader import`, finds the packages and time that it needs, and then adds it to the course."""

import math
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from grader.author.course import Assignment, Course
from grader.author.release.handout import handout_files, write_handout
from grader.author.scaffold import require_free_name
from grader.core.text import as_text
from grader.engine import Engine
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT
from grader.errors import UsageError
from grader.loader import noop_modules
from grader.notebooks.authoring.drafting import draft_plan, plan_steps
from grader.notebooks.authoring.planning import DryRun, Planned, planned, public_part, run_tests
from grader.notebooks.authoring.tests import load_tests
from grader.notebooks.importers import autotests, nbgrader, otter
from grader.notebooks.importers.description import Description, read_notebook
from grader.notebooks.importers.otter_tests import fill_in_outputs
from grader.notebooks.importers.summary import summary
from grader.notebooks.importers.writer import write

LEAST_SECONDS = 10
_SECONDS_TO_TRY = 120
_WHAT_TO_NAME = "Name an nbgrader source folder or an Otter master notebook."

_IMPORTED = re.compile(
    r"^[ \t]*(?:(?:>>>|\.\.\.) +)?(?:from +(\w+)[\w.]* +import|import +([\w., ]+))", re.MULTILINE
)
_WRITTEN_MODULE = re.compile(r"%%(?:write)?file +(\w+)\.py")
_NEVER_NEEDED = {"numpy", "nose", "otter", "nbgrader", "ipywidgets", "google", "__future__"}
_PLOTTING = ("matplotlib", "seaborn")
_FUNCTION = re.compile(r"^def +(\w+)((?:.*\n(?=[\s#)]))*.*)", re.MULTILINE)  # its name, and the rest of it
_DRAWS = re.compile(r"\b(plt|sns|ax)\.")
_LOOKS_AT_A_PLOT = re.compile(r"\b(plt|matplotlib|ax|axes|fig|figure)\b")


def import_assignment(source: Path, name: str, course: Course) -> str:
    """Add the assignment to the course, and return an account of what was done."""
    return summary(*add_assignment(source, name, course))


def add_assignment(source: Path, name: str, course: Course) -> tuple[Description, Planned]:
    """Add the assignment to the course. Return what was read of it, and its plan."""
    require_free_name(course, name)
    described = read_source(source)
    if not (described.problems or described.written):
        raise UsageError(f"{source} has nothing to grade: no test, and no question that is marked by hand.")
    if course.root == described.source:  # its other assignments are no files to hand out
        ours = ("solutions/", "assignments/")
        described.supplied = {
            path: own for path, own in described.supplied.items() if not path.startswith(ours)
        }
    _give_points(described)
    modules = _imported_by(described)
    stage = _Stage(name, _packages_at_first(described, modules))
    autotests.expand(described, stage.probe)
    fill_in_outputs(described, stage.probe)
    tried = stage.plan(described)
    uninstalled = [module for module in modules if not find_spec(module)]
    if tried.reference.failing:
        _refuse_if_incomplete(described, tried.reference, uninstalled)
    described.left_out += [
        f"The code imports {module}, which is not installed here." for module in uninstalled
    ]
    needed = math.ceil(tried.reference.seconds / LIMIT_AFTER_TIMEOUT / LEAST_SECONDS) * LEAST_SECONDS
    with stage.written(described, seconds=max(needed, described.seconds, LEAST_SECONDS)) as staged:
        tried.plan.limits = staged.limits
        write_handout(staged, files=handout_files(staged, public_part(tried.plan)))
        _move_in(staged, course)
    return described, tried


def read_source(source: Path) -> Description:
    """Describe the one assignment in a folder or a notebook. Raises UsageError, with the cause, if there is none."""
    if not source.exists():
        raise UsageError(f"{source} does not exist. {_WHAT_TO_NAME}")
    if source.suffix.lower() in (".rmd", ".qmd", ".r"):
        raise UsageError(f"{source} is in R, and this grader runs only Python.")
    paths = [source]
    if source.is_dir():
        paths = sorted(filter(Path.is_file, source.glob("[!.]*.ipynb")))
    notebooks = list(map(read_notebook, paths))
    if any(map(nbgrader.is_for_nbgrader, notebooks)):
        return nbgrader.read(notebooks, whole_folder=source.is_dir())
    masters = list(filter(otter.is_for_otter, notebooks))
    if len(masters) == 1:
        return otter.read(masters[0])
    raise UsageError(_why_no_assignment(source, paths, [master.path for master in masters]))


def _why_no_assignment(source: Path, notebooks: list[Path], masters: list[Path]) -> str:
    """Return what to tell an author who named a whole course, or something that neither peer wrote."""
    below = [*source.glob("[!.]*/*.ipynb"), *source.glob("source/[!.]*/*.ipynb")]
    if choices := masters or sorted({path.parent for path in below}):
        return f"{source} is not one assignment. Name one of: {', '.join(map(str, choices[:8]))}."
    if not notebooks:
        return f"{source} holds no notebook. {_WHAT_TO_NAME}"
    return f"{source} has neither nbgrader's cell metadata nor Otter's BEGIN QUESTION cells."


def _give_points(described: Description) -> None:
    """Give each test 1 point, if nothing in the assignment has any."""
    if not described.problems or any(test.points for test in described.tests):
        return
    if described.written:
        described.changed.append("No test is worth any points, so only the written questions count.")
        return
    for problem in described.problems:
        scored = problem.tests
        if problem.shares_names:
            # The parts of one nbgrader cell earn their points together, at the last of them.
            scored = problem.tests[-1:]
        for test in scored:
            test.points = 1
    described.changed.append("No problem is worth any points, so each test is given 1.")


def _refuse_if_incomplete(described: Description, reference: DryRun, uninstalled: list[str]) -> None:
    """Raise UsageError if the reference fails for want of its solutions, a file or a package."""
    source = described.source
    if not described.has_solutions:
        raise UsageError(f"{source} has tests, and no solutions that pass them. Name the solved notebook.")
    if described.missing_files:
        raise UsageError(
            f"{source} names {', '.join(described.missing_files)}, which is not in its folder, "
            "and the solutions fail their tests. Put that beside the notebook, and import again."
        )
    for module in uninstalled:
        if f"No module named '{module}" in reference.errors:
            raise UsageError(
                f"{source} needs {module}, which is not installed here. Install it, and import again."
            )


@dataclass
class _Stage:
    """Tries an assignment in a temporary course, and finds out which packages must be real and not stand-ins."""

    name: str
    packages: set[str]

    @contextmanager
    def written(self, described: Description, seconds: float = _SECONDS_TO_TRY) -> Iterator[Assignment]:
        """Yield the assignment, written into a course of its own that is deleted afterwards."""
        with tempfile.TemporaryDirectory() as root:
            write(described, sorted(self.packages), seconds, Path(root, "solutions", self.name))
            yield Course(Path(root)).assignment(self.name)

    def plan(self, described: Description) -> Planned:
        """Make the plan. If the reference fails after it used a stand-in, make it again with the real package."""
        with self.written(described) as staged:
            tried = planned(staged)
        reference = tried.reference
        suspects = reference.stand_ins | {name for name in _PLOTTING if name in reference.errors}
        if reference.failing and self._make_real(suspects):
            return self.plan(described)
        return tried

    def probe(self, described: Description) -> DryRun:
        """Run the reference through every step of the tests, whichever of them fail, and return the run.

        If it relied on a stand-in, the real package is added to `packages`, and it is run again.
        """
        with self.written(described) as staged:
            plan = draft_plan(staged, load_tests(staged)).plan
        for trial in plan_steps(plan):
            trial.step.ends_test = False
            trial.save_step()
        with Engine(plan) as engine:
            reference = run_tests(engine, plan.reference)
        if self._make_real(reference.stand_ins):  # the values go into the tests, so none may come from one
            return self.probe(described)
        return reference

    def _make_real(self, stand_ins: set[str]) -> bool:
        """Add the packages that replace these stand-ins, and return whether any of them is new."""
        modules = stand_ins - {"mpl_toolkits", "pylab"}
        if stand_ins & noop_modules.DRAWING:
            modules.add("matplotlib")
        added = _as_pip_names(modules) - self.packages
        self.packages |= added
        return bool(added)


def _move_in(staged: Assignment, course: Course) -> None:
    """Copy the assignment into the course. Each folder appears whole, and the solutions last."""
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


def _code_of(described: Description) -> str:
    """Return all of the assignment's code as one text: the reference's cells, the tests and the modules."""
    files = described.all_files
    cells = [cell for notebook in described.notebooks for cell in notebook.reference if cell.is_code]
    texts = [cell.text for cell in cells] + [test.code for test in described.tests]
    texts += [as_text(files[name]) for name in files if name.endswith(".py")]
    return "\n".join(texts)


def _imported_by(described: Description) -> list[str]:
    """Return the top-level modules that are neither Python's nor the assignment's own."""
    code, modules = _code_of(described), set()
    for origin, names in _IMPORTED.findall(code):  # magics and doctests would not parse
        modules.update(re.findall(r"(?:^|,)\s*(\w+)", origin or names))
    own = {part.removesuffix(".py") for name in described.all_files for part in name.split("/")}
    own.update(_WRITTEN_MODULE.findall(code))
    return sorted(modules - own - _NEVER_NEEDED - sys.stdlib_module_names)


def _packages_at_first(described: Description, modules: list[str]) -> set[str]:
    """Return the packages for these modules. Unless a test depends on a plot, nothing is drawn, which is quicker."""
    real = set(modules) - noop_modules.PACKAGES
    tests = "\n".join(test.code for test in described.tests)
    # A test may only call a function that draws, to see that it raises nothing. A stand-in never would.
    drawing = {name for name, body in _FUNCTION.findall(_code_of(described)) if _DRAWS.search(body)}
    if _LOOKS_AT_A_PLOT.search(tests) or drawing.intersection(re.findall(r"\w+", tests)):
        real |= {"matplotlib", *set(_PLOTTING).intersection(modules)}
    return _as_pip_names(real)


def _as_pip_names(modules: Iterable[str]) -> set[str]:
    """Return the names under which pip installed these modules. One that is not installed is left out."""
    installed = list(filter(find_spec, modules))
    if not installed:  # listing what is installed is slow
        return set()
    providers = packages_distributions()
    return {providers.get(module, [module])[0] for module in installed}
