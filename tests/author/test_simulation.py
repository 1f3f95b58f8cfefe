"""A made-up student's code has the declared mistake, and reads as a student would write it."""

import re
from pathlib import Path

import pytest

from grader.author.course import Course
from grader.author.planning import Planner
from grader.simulation.maker import Maker

REFERENCE = '''
def shift(x, k):
    """Add k, or return 0 for a negative x."""
    if x < 0:
        return 0
    x = x + k
    return x
'''
CHECKS = """
import reference
from grader import Problem, Variable

def in_two_steps(right):
    doubled = right * 2
    return doubled

shift = Problem(reference.shift)
shift.example(x=1, k=2)
shift.case("any", "Any.", points=1, x=5, k=3)
shift.mistake("product", "Hint.", answer=lambda x, k: x * k)
shift.mistake("swapped", "Hint.", given=lambda x, k: dict(x=k, k=-x))
shift.mistake("fixed", "Hint.", given=dict(k=1))
shift.mistake("less", "Hint.", result=lambda right, x: right - x)
shift.mistake("both", "Hint.", given=lambda k: {"k": 2 * k}, result=lambda right, k: right + k)
shift.mistake("doubled", "Hint.", result=in_two_steps)
"""


@pytest.fixture(scope="module")
def maker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course") / "solutions" / "toy"
    folder.mkdir(parents=True)
    (folder / "assignment.yaml").write_text("title: Toy\nseed: a-secret-seed\npoints: 1\n")
    (folder / "reference.py").write_text(REFERENCE)
    (folder / "checks.py").write_text(CHECKS)
    return Maker(Course(folder.parents[1]).assignment("toy"))


def test_every_short_form_is_written_out_and_computes_the_same(maker):
    (problem,) = maker.problems
    for name, declared in problem.mistakes.items():
        code = maker.with_mistake(maker.styles[0], problem, name)["shift"]
        namespace = {}
        exec(code, namespace)
        for x, k in [(-2, 3), (5, 3), (0, -1)]:
            assert namespace["shift"](x, k) == declared(x, k), code
        assert not re.search(r"lambda|\b_", code)
        assert code.count("def ") == (3 if name == "doubled" else 1), code


def test_each_mistake_of_ps0_fails_as_it_was_declared_to():
    assignment = Course(Path(__file__).parents[2]).assignment("ps0")
    maker, planner = Maker(assignment), Planner(assignment, public_only=True)

    def failures(planned, answer):
        return [(seen.case.name, seen.cause) for seen in planned.run(answer, planned.plan.cases).failures]

    for declared in maker.problems:
        planned = planner.planned(declared.name)
        for name, wrong in declared.mistakes.items():
            namespace = {}
            exec("\n".join(maker.with_mistake(maker.styles[0], declared, name).values()), namespace)
            assert failures(planned, namespace[declared.name]) == failures(planned, wrong), name
