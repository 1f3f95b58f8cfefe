"""Integers that a float cannot hold, from a student's process to the judge."""

import pytest
import workshop
from workshop import problem

from grader.author.planning import build_plan
from grader.engine import Engine

SETTINGS = "format: 2\ntitle: Counting\nseed: the-secret-seed\npoints: 5\n"
REFERENCE = """
import math

def ways(n):
    return math.factorial(n)

def powers(n):
    return [2**k for k in range(n)]
"""
CHECKS = """
import reference
from grader import Problem

ways, powers = Problem(reference.ways), Problem(reference.powers)
for n in 20, 30, 200:
    ways.case(f"of_{n}", "Counts.", points=1, n=n)
for n in 64, 300:
    powers.case(f"of_{n}", "Doubles.", points=1, n=n)
"""


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    assignment = workshop.assignment(folder, settings=SETTINGS, reference=REFERENCE, checks=CHECKS)
    with Engine(build_plan(assignment)) as engine:
        yield engine


@pytest.mark.parametrize(
    ("name", "body", "score"),
    [
        ("ways", "math.prod(range(1, n + 1))", 3),
        ("ways", "math.factorial(n) + 1", 0),
        ("ways", "math.factorial(n - 1)", 0),
        ("ways", "math.gamma(min(n, 30) + 1)", 1),  # 20! happens to fit in a float
        ("ways", "str(math.factorial(n))", 0),
        ("powers", "[1 << k for k in range(n)]", 2),
        ("powers", "[2**k + (k == 63) for k in range(n)]", 0),
        ("powers", "[2**k + (k == 60) for k in range(n)]", 0),
    ],
)
def test_every_digit_counts(engine, name, body, score):
    result = engine.grade({"work.py": f"import math\ndef {name}(n):\n    return {body}\n".encode()})
    assert problem(result, name)["score"] == score
