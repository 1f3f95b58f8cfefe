import pytest
import workshop
from workshop import as_files

from grader.author.planning import build_plan
from grader.engine import Engine

REFERENCE = '''\
def split(x):
    """The sum, its first term and the rest."""
    total, first, rest = x.sum(), x[0], x[1:].sum()
    return total, first, rest
'''
CHECKS = '''\
import numpy as np
import reference

from grader import Identity, Problem

split = Problem(reference.split, Identity("total == first + rest"))
split.example(x=np.array([1.0, 2.0, 6.0]))


@split.case(points=6)
def longer(rng):
    """Splits more numbers."""
    return dict(x=rng.normal(size=5))
'''


@pytest.mark.parametrize(
    ("terms", "remark"),
    [
        ("x.sum(), x[0], x[1:].sum()", "Your terms satisfy"),
        ("x.sum(), x[-1], x[:-1].sum()", "Your terms satisfy"),
        ("x.sum(), x[0], x[1:3].sum()", "Your terms satisfy"),
        ("x.sum(), x[0], x.sum()", "Your terms do not satisfy"),
    ],
    ids=["right", "wrong but consistent", "wrong on a hidden case", "inconsistent"],
)
def test_a_student_is_told_once_whether_their_terms_satisfy_the_identity(tmp_path, terms, remark):
    plan = build_plan(workshop.assignment(tmp_path, reference=REFERENCE, checks=CHECKS))
    with Engine(plan) as engine:
        (result,) = engine.grade(as_files(f"def split(x):\n    return {terms}\n"))["problems"]
    told = " ".join([result["message"] or "", *result["notes"]])
    assert remark in told and told.count("Your terms") == 1
