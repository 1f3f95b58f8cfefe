"""Measures floors: the least work that a job needs, done by a plain script."""

import json
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands.fixtures import Fixtures, fixture
from benchmarks.commands.rows import Timing, grader, python
from benchmarks.environment import CHILDREN
from benchmarks.measure import Cost
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.gradebook.schema import FILE_NAME


class Reading(NamedTuple):
    """What must be read from a gradebook. The query gives one column of JSON."""

    words: str
    query: str


ONE_ROW = Reading("one row", "SELECT row FROM students LIMIT 1")
ONE_RESULT = Reading("one result", "SELECT result FROM results LIMIT 1")
ALL_ROWS = Reading("each student's row", "SELECT row FROM students WHERE row NOTNULL")
ALL_RESULTS = Reading("each result", "SELECT result FROM results")


def start(*modules: str) -> float:
    """Return the CPU seconds of starting Python and importing these modules."""
    return min(python("-c", f"import {', '.join(modules)}").cpu for _ in range(3))


def words_for(reading: Reading) -> str:
    return f"Python reads {reading.words}, and writes as many bytes"


def gradebooks_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob(FILE_NAME), *folder.glob(f"*/{FILE_NAME}")])


def read_and_write(
    fixtures: Fixtures, reading: Reading, books: Sequence[Path], written: Sequence[Path]
) -> float:
    """Return the CPU seconds of a script that reads these gradebooks, and writes files of the same sizes as those."""
    job = {
        "query": reading.query,
        "books": list(map(str, books)),
        "sizes": [path.stat().st_size for path in written],
    }
    (fixtures.scratch / "floor").mkdir()
    (fixtures.scratch / "floor/job.json").write_text(json.dumps(job))
    return python(CHILDREN / "read_and_write.py", cwd=fixtures.scratch / "floor").cpu


def beside_reading(fixtures: Fixtures, reading: Reading, folder: Path, *words: str | Path) -> Timing:
    """Time a command in the scratch folder. Its floor reads the gradebooks in `folder`, and writes what it wrote.

    A database that is changed in place does not count as written.
    """
    before = set(fixtures.scratch.rglob("*.sqlite"))
    started = time.time()
    time.sleep(0.01)  # A file's time is coarse.
    cost = grader(*words, cwd=fixtures.scratch)
    files = [path for path in fixtures.scratch.rglob("*") if path.is_file() and path not in before]
    written = [path for path in files if path.stat().st_mtime > started]
    return Timing(cost, read_and_write(fixtures, reading, gradebooks_in(folder), written))


@fixture
def plan(fixtures: Fixtures, folder: Path, course: str, name: str) -> None:
    """Store the plan of an assignment. `course` is the name of the fixture that holds it."""
    (folder / "plan").write_bytes(build_plan(Course(fixtures.made / course).assignment(name)).dumps())


def own_code(
    fixtures: Fixtures, course: Path, name: str, scripts: Sequence[Path], cases: str = "all"
) -> float:
    """Return the CPU seconds of starting Python with numpy, and calling these scripts' answers on the cases."""
    stored = plan(fixtures, course.name, name) / "plan"
    called = python(CHILDREN / "call_on_plan.py", stored, cases, *scripts, cwd=course / "solutions" / name)
    return start("numpy") + _seconds_printed(called)


def one_plan(course: Path, name: str, *modules: str) -> float:
    """Return the CPU seconds of starting Python with numpy, and running the reference and each mistake once."""
    return start("numpy", *modules) + _seconds_printed(
        python(CHILDREN / "time_plan.py", course, name, *modules)
    )


def _seconds_printed(cost: Cost) -> float:
    return float(cost.output.split()[-1])


def unzipping(path: Path) -> float:
    """Return the CPU seconds of reading every file of a zip."""
    started = time.process_time()
    with zipfile.ZipFile(path) as archive:
        archive.testzip()
    return time.process_time() - started
