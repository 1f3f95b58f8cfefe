"""The judge of random estimates."""

import numpy as np
import pytest
from classroom import write
from workshop import as_files

from grader import Estimate
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.engine import Engine
from grader.judge.base import Trial


def verdict(reference, answer, seed=0, parts=(), **options):
    judge = Estimate(**options)
    ours, yours = (np.random.default_rng([seed, side]) for side in (0, 1))
    summarise = judge.around(public=False)
    expected = judge.expect(summarise(lambda: reference(ours), {}))
    return judge.compare([summarise(lambda: answer(yours), {})], Trial({}, expected, list(parts)))


def normal(rng):
    return rng.normal(1e6, 2)


def in_parts(rng):
    return rng.normal(size=(2, 2)) + [[1, 2], [3, 4]], 0.75


def alternating():
    signs = iter([1, -1] * 1000)
    return lambda rng: 1e6 + 3 + 1e9 * next(signs)


@pytest.mark.parametrize(
    ("reference", "answer", "kind"),
    [
        (normal, normal, None),
        (normal, lambda rng: 1e6, None),
        (normal, lambda rng: rng.normal(1e6, 7), None),
        (normal, lambda rng: np.float64(normal(rng) + 3), "biased"),
        (normal, lambda rng: rng.normal(1e6 + 9, 20), "biased"),
        (normal, lambda rng: rng.normal(0, 1e12), "noisy"),
        (normal, alternating(), "noisy"),
        (normal, lambda rng: None, "present"),
        (normal, lambda rng: "1e6", "type"),
        (normal, lambda rng: np.full(3, 1e6), "shape"),
        (normal, lambda rng: np.nan if rng.random() < 0.05 else 1e6, "finite"),
        (in_parts, lambda rng: [in_parts(rng)[0].tolist(), 0.75], None),
        (in_parts, lambda rng: {"kl": 0.75, "loss": in_parts(rng)[0]}, None),
        (in_parts, lambda rng: (in_parts(rng)[0], rng.normal(0.75)), None),
        (in_parts, lambda rng: (in_parts(rng)[0], 0.76), "biased"),
        (in_parts, lambda rng: (in_parts(rng)[0].T, 0.75), "biased"),
        (lambda rng: 3, lambda rng: rng.normal(3), "noisy"),
    ],
)
def test_verdicts(reference, answer, kind):
    assert verdict(reference, answer, parts=["loss", "kl"] * (reference is in_parts)).failure_kind == kind


def test_heavy_tails_raise_no_false_alarm():
    def weight(rng):
        return rng.lognormal(0, 1.5)

    assert not any(verdict(weight, weight, seed, calls=100).failure_kind for seed in range(100))


REFERENCE = """\
import numpy as np


def loss(x, rng):
    first, second = rng.normal(size=2)
    return (x + first) ** 2 + 0.5 * second


class Model:
    def __init__(self, scale):  # given
        self.scale, self.steps = scale, 0

    def cost(self):
        self.steps += 1
        return abs(self.scale * np.random.normal())
"""
CHECKS = """\
import reference
from grader import Estimate, Problem

loss = Problem(reference.loss, Estimate()).inputs(points=1, x=lambda rng: rng.uniform(0, 0.5))
loss.mistake("no_noise", "It leaves the noise out.", answer=lambda x: x**2)
Problem(reference.Model.cost, Estimate()).inputs(points=1, self=lambda rng: reference.Model(rng.uniform(1, 2)))
"""


def test_in_the_sandbox(tmp_path):
    files = {"assignment.yaml": "title: T\nseed: hush-hush\npoints: 2\n", "reference.py": REFERENCE}
    write(tmp_path / "solutions/ps1", files | {"checks.py": CHECKS})
    with Engine(build_plan(Course(tmp_path).assignment("ps1"))) as engine:

        def grade(old, new):
            return engine.grade(as_files(REFERENCE.replace(old, new)))["problems"]

        assert [p["score"] for p in grade("first, second", "second, first")] == [1, 1]
        assert [p["score"] for p in grade("np.random.normal", "np.random.default_rng().normal")] == [1, 1]
        assert [p["score"] for p in grade("abs(", "(")] == [1, 0]
        assert grade("x + first", "x")[0]["mistake"] == "no_noise"
        assert grade("rng.normal", "np.random.normal")[0]["cases"][0]["step"] == "rng"
