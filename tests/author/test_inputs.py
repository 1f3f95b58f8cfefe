"""`inputs` makes a public example and a hidden case of several draws from one line."""

import pytest
from classroom import write

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.problem import DRAWS
from grader.errors import AuthorError

REFERENCE = """
def scaled(x, k=2):
    return k * x

class Tin:
    def __init__(self, coins):  # given
        self.coins = coins

    def share(self, people):
        return self.coins / people

rate = 0.25
"""


def plan_of(root, checks, seed="the-first-seed"):
    files = {
        "reference.py": REFERENCE,
        "checks.py": f"from reference import *\nfrom grader import Problem, Variable\n{checks}\n",
        "assignment.yaml": f"title: T\nseed: {seed}\npoints: 3\n",
    }
    write(root / "solutions/a", files)
    return build_plan(Course(root).assignment("a"))


def arguments(case, name):
    return [trial.arguments[name] for trial in case.trials]


def test_no_hidden_input_is_public_or_known_without_the_seed(tmp_path):
    checks = """
problem = Problem(scaled).inputs(points=2, x=lambda rng: rng.normal(), k=3)
problem.inputs("Tied.", lambda rng: dict(x=(x := rng.normal()), k=-x), points=1)
"""
    (problem,) = plan_of(tmp_path, checks).problems
    (other,) = plan_of(tmp_path, checks, "the-second-seed").problems
    assert [(case.public, case.points, len(case.trials)) for case in problem.cases] == [
        *[(True, 0, 1)] * 2,
        (False, 2, DRAWS),
        (False, 1, DRAWS),
    ]
    drawn = [x for case in problem.cases for x in arguments(case, "x")]
    assert len(set(drawn)) == len(drawn)
    assert set(drawn) & {x for case in other.cases for x in arguments(case, "x")} == set(drawn[:2])
    tied = problem.cases[-1]
    assert tied.title == "Tied." and arguments(tied, "k") == [-x for x in arguments(tied, "x")]


def test_a_method_takes_inputs(tmp_path):
    checks = "Problem(Tin.share).inputs(points=3, self=lambda rng: Tin(rng.random()), people=3)"
    (problem,) = plan_of(tmp_path, checks).problems
    assert len({trial.expected for trial in problem.cases[-1].trials}) == DRAWS


@pytest.mark.parametrize(
    "checks",
    [
        "Problem(scaled).inputs(points=1, x=3)",
        "Problem(scaled).inputs(points=1, x=lambda r: r.normal())",
        "Problem(scaled).inputs(x=lambda rng: rng.normal())",
        "Problem(scaled).inputs(1, x=lambda rng: rng.normal())",
        "Variable('rate').inputs(points=1, x=lambda rng: rng.normal())",
    ],
)
def test_inputs_that_cannot_be_drawn_are_refused_at_their_line(tmp_path, checks):
    with pytest.raises(AuthorError, match=r"checks\.py, line 3"):
        plan_of(tmp_path, checks)
