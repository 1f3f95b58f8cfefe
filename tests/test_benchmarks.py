"""The benchmarks read the problem sets' plans, so a change to a check can break them. Nothing is timed here."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from benchmarks.environment import Environment
from benchmarks.graders import floor
from benchmarks.students import make_class
from benchmarks.workloads import PS3


@pytest.mark.slow
@pytest.mark.torch
def test_the_peers_checks_of_ps3_tell_right_from_wrong(tmp_path):
    environment, students = Environment(tmp_path, PS3), make_class(21, PS3)
    students = students[:1] + [student for student in students if student.score < len(PS3.reference)]
    # A measurement ends every child of its process, which here would be other tests' too.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        apart.submit(environment.write_cases).result()
        _, scores = apart.submit(floor.grade, students, tmp_path / "class", environment).result()
    assert scores == {student.name: student.score - student.knock_on for student in students}
