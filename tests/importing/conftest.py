from dataclasses import replace
from types import SimpleNamespace

import pytest
from importing.sources import NBGRADER, OTTER, imported

from grader.engine import Engine

collect_ignore = ["released"]  # our pytest plugin would verify the assignment there


def _ready(root, files, source, name):
    assignment, plan, said = imported(root, files, source, name)
    plan.limits = replace(plan.limits, cpu_seconds=0.5)
    with Engine(plan) as engine:
        yield SimpleNamespace(assignment=assignment, said=said, plan=plan, grade=engine.grade, root=root)


@pytest.fixture(scope="session")
def cubes(tmp_path_factory):
    yield from _ready(tmp_path_factory.mktemp("nbgrader"), NBGRADER, "source/cubes", "cubes")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    yield from _ready(tmp_path_factory.mktemp("otter"), OTTER, "lab.ipynb", "lab")
