"""Makes the courses that the rows use, and their made-up students' work."""

import random
import re
import shutil
import string
import zipfile
from datetime import datetime, timezone
from pathlib import Path

from benchmarks.commands.fixtures import Fixtures, fixture, write
from benchmarks.commands.rows import grader
from benchmarks.workloads import REPOSITORY
from grader.author.course import Course
from grader.simulation.maker import KINDS, Maker, draw_in_turn

DUE = datetime(2026, 9, 1, 23, 59, tzinfo=timezone.utc)
SCAFFOLD = REPOSITORY / "grader/author/scaffold/assignment"
# An endless loop has a row of its own. The other kinds that are left out cost next to nothing.
WORK = {kind: KINDS[kind] for kind in ("nearly-right", "right", "unfinished", "crashing", "syntax-error")}


@fixture
def problem_set(fixtures: Fixtures, folder: Path, name: str) -> None:
    """Make a course with slip days and one of this repository's problem sets, released with a due time."""
    for part in f"solutions/{name}", "datasets":
        shutil.copytree(REPOSITORY / part, folder / part, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    with (folder / "solutions" / name / "assignment.yaml").open("a") as settings:
        settings.write(f"late: {{due: '{DUE:%F %T%z}', percent_per_day: 10}}\n")
    write(folder, {"course.yaml": "slip_days: 3\n"})
    _release(folder, name)


@fixture
def lab(fixtures: Fixtures, folder: Path, problems: int) -> None:
    """Make a released assignment, `lab`, by repeating the two problems that `grader new` writes."""
    settings = string.Template((SCAFFOLD / "assignment.yaml.txt").read_text())
    text = settings.substitute(name="lab", seed="5f0c1d7e9a3b48c2b6e4d8a1f7c3905e")
    files = {"assignment.yaml": text.replace("points: 10", f"points: {5 * problems}")}
    for name in "reference.py", "checks.py", "alternatives/naive.py", "alternatives/other.py":
        source = (SCAFFOLD / f"{name}.txt").read_text()
        copies = [re.sub(r"\b(softmax|log_loss)\b", rf"\1_{n}", source) for n in range(problems // 2)]
        files[name] = "\n\n".join(copies)
    write(folder / "solutions/lab", files)
    _release(folder, "lab")


def _release(course: Path, name: str) -> None:
    """Release an assignment, and unpack it into student/ as a student would."""
    grader("release", name, "--zip", "handout.zip", cwd=course)
    with zipfile.ZipFile(course / "handout.zip") as archive:
        archive.extractall(course / "student")


@fixture
def ps1_work(fixtures: Fixtures, folder: Path, students: int) -> None:
    """Write a class's scripts and notebooks in sent/, and each student's bare code in code/.

    Each blends the author's solutions, and most have mistakes. A smaller class is the start of a larger one.
    """
    maker = Maker(Course(problem_set(fixtures, "ps1")).assignment("ps1"))
    for number, kind in enumerate(draw_in_turn(WORK, students, random.Random(0))):
        rng, name = random.Random(number), f"{number:04}-{kind}"
        code = maker.with_faults(maker.blend(number, rng), kind, rng)
        suffix = rng.choice([".ipynb", ".ipynb", ".py"])
        sent = maker.file(code, kind, suffix, f"# Made-up student {number}\n", rng)
        write(folder, {f"sent/{name}{suffix}": sent, f"code/{name}.py": "\n\n\n".join(code.values())})
