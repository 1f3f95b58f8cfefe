"""A small course with every kind of problem, and hand-outs unpacked as a student has them."""

import compileall
import os
import py_compile
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from classroom import write

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files, student_zip
from grader.core import layout
from grader.engine import Engine

TOY = {
    "assignment.yaml": """
title: Toy "set"
seed: a-secret-seed
points: 6
forbidden: [scipy]
supplied: [given.py]
limits: {cpu_seconds: 1}
""",
    "written.yaml": """
questions:
  - name: why_centre
    title: Why centre
    points: 1
    question: Why subtract $\\mu$?
    model_answer: A spread is measured about the mean, and would otherwise grow when the data are shifted.
    rubric: [{text: Mentions the shift, points: 1}]
""",
    "given.py": "GREETING = 'hello'\n",
    "staff_tools.py": "def square(x):\n    return x * x\n",
    "reference.py": '''
import numpy as np
from staff_tools import square

Vector = np.ndarray
SCALE = 2; _SECRET = 41


def centre(x: Vector) -> Vector:
    # The trick is broadcasting.
    """Subtract the mean."""
    centred = x - np.sum(x) / len(x)
    return centred


def spread(
    x: Vector,
) -> float:
    """The variance, dividing by N."""
    variance = np.sum(square(centre(x))) / len(x)
    return variance


class Tally:
    """Counts calls."""

    def __init__(self) -> None:
        self.calls = self._start()

    def add(self) -> int:
        """The number of calls so far."""
        self.calls += 1
        return self.calls

    def _start(self) -> int:
        return 0


BEST = _SECRET + 1
''',
    "checks.py": '''
import numpy as np
import reference
from grader import Problem, Variable

centre, spread, tally = Problem(reference.centre), Problem(reference.spread), Problem(reference.Tally)
centre.example("Three numbers.", x=np.array([1.0, 2.0, 6.0]))
spread.example("Three numbers.", x=np.array([1.0, 2.0, 6.0]))
Variable("BEST", points=1)

@centre.case(points=1)
def many(rng):
    """Many numbers."""
    return dict(x=rng.normal(loc=3, scale=7, size=9) + rng.uniform(size=9))

@spread.case(points=2)
def several(rng):
    """Several numbers."""
    return dict(x=rng.normal(size=5))

@spread.mistake
def unbiased(x):
    """You divide by N - 1."""
    return np.var(x, ddof=1)

@tally.property(public=True)
def starts(Tally):
    """Starts at one."""
    assert Tally().add() == 1

@tally.property(points=1)
def goes_on(Tally):
    """Goes on."""
    counter = Tally()
    assert [counter.add() for _ in range(3)] == [1, 2, 3]
''',
}


def make_toy(root):
    write(root / "solutions" / "toy", TOY)
    return Course.find(root).assignment("toy")


@pytest.fixture
def toy(tmp_path):
    return make_toy(tmp_path / "course")


@pytest.fixture(scope="session")
def shared_toy(tmp_path_factory):
    """The toy for tests that do not change it."""
    return make_toy(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def toy_engine(shared_toy):
    with Engine(build_plan(shared_toy)) as engine:
        yield engine


@pytest.fixture(scope="session")
def course():
    return Course.find(Path(__file__).parents[2])


@pytest.fixture(scope="session")
def zipped(tmp_path_factory):
    """Each assignment's zip is built once."""
    built = {}

    def zip_of(assignment):
        if assignment.folder not in built:
            built[assignment.folder] = tmp_path_factory.mktemp("release") / "handout.zip"
            student_zip(assignment, handout_files(assignment), built[assignment.folder])
        return built[assignment.folder]

    return zip_of


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    """The compiled modules of a hand-out's grader. Python uses each only beside the very source that made it."""
    folder = tmp_path_factory.mktemp("bytecode")
    for name, content in layout.copy_of(layout.FOR_STUDENTS).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    compileall.compile_dir(folder, quiet=1, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    return folder


@pytest.fixture
def unpacked(zipped, bytecode, tmp_path):
    def unpack(assignment):
        folder = tmp_path / "mes devoirs d'été" / assignment.name
        with zipfile.ZipFile(zipped(assignment)) as archive:
            archive.extractall(folder.parent)
        shutil.copytree(bytecode, folder, ignore=shutil.ignore_patterns("*.py"), dirs_exist_ok=True)
        return folder

    return unpack


@pytest.fixture
def folder(shared_toy, unpacked):
    """The toy's hand-out, as a student has it."""
    return unpacked(shared_toy)


@pytest.fixture(scope="session")
def run():
    """Runs a module in a folder. In an unpacked hand-out, `grader` is the copy that came in the zip."""

    def run_module(folder, *arguments, python=sys.executable, **environment):
        command = [python, "-m", *map(str, arguments)]
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace"}
        done = subprocess.run(command, cwd=folder, env=os.environ | environment, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run_module


@pytest.fixture
def kernel_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    for name in ("MPLBACKEND", "JPY_SESSION_NAME"):
        monkeypatch.delenv(name, raising=False)
