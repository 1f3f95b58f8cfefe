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
from grader.verify import verify


def verdict(reference, answer, seed=0, parts=(), **options):
    judge = Estimate(**options)
    ours, yours = (np.random.default_rng([seed, side]) for side in (0, 1))
    summarise = judge.around(public=False)

    def once():
        expected = judge.expect(summarise(lambda: reference(ours), {}))
        return judge.compare([summarise(lambda: answer(yours), {})], Trial({}, expected, list(parts)))

    return judge.confirm(once(), (once() for _ in range(judge.repeats)))


def normal(rng):
    return rng.normal(1e6, 2)


def in_parts(rng):
    return rng.normal(size=(2, 2)) + [[1, 2], [3, 4]], 0.75


def alternating():
    signs = iter([1, -1] * 2000)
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


def test_a_small_term_that_is_left_out_of_a_noisy_sum_is_found():
    def elbo(rng, weight=1):
        reconstruction = rng.normal(800, 60)
        return reconstruction + weight * 2, 2, reconstruction

    def as_dict(rng):
        return dict(zip(parts, elbo(rng)))

    def with_its_own_draws(rng):
        return elbo(rng)[0], *elbo(rng)[1:]

    parts = ["loss", "kl", "error"]
    assert verdict(elbo, lambda rng: elbo(rng, weight=0), parts=parts).failure_kind == "biased"
    assert not verdict(elbo, as_dict, parts=parts).failure_kind
    assert not verdict(elbo, with_its_own_draws, parts=parts).failure_kind


def test_an_answer_that_changes_its_argument_gets_the_same_one_on_every_call():
    arguments = {"x": np.zeros(2), "rng": np.random.default_rng(0)}

    def shift(x, rng):
        x += 1
        return x.sum()

    summary = Estimate().around(public=False)(lambda **others: shift(**arguments | others), arguments)
    assert (summary["mean"], summary["follows_rng"]) == (2, True)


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
        # A run from the top gives it other draws, and the same fault.
        shared = "1 + abs(self.scale * G.normal())\n\nG = np.random.default_rng(0)\nprint(Model(1).cost())"
        cost = grade("abs(self.scale * np.random.normal())", shared)[1]
        assert (cost["outcome"], cost.get("reading")) == ("wrong", None)


# One in eight samples of 100 lacks the rare event, and so looks exact.
RARE = """\
import numpy as np


def by_rng(x, rng):
    return x + (rng.random() < 0.02)


def by_global(x):
    return x + (np.random.random() < 0.02)
"""
RARE_CHECKS = """\
import reference
from grader import Estimate, Problem

for answer in reference.by_rng, reference.by_global:
    problem = Problem(answer, Estimate(100))
    problem.example(x=1.5)
    for number in range(20):
        problem.case(f"c{number}", "Is right.", points=1, x=lambda rng: rng.random())
"""


def test_an_unlucky_sample_is_drawn_again_before_an_answer_fails(tmp_path):
    files = {"assignment.yaml": "title: T\nseed: hush-hush\npoints: 40\n", "reference.py": RARE}
    write(tmp_path / "solutions/ps1", files | {"checks.py": RARE_CHECKS})
    plan = build_plan(Course(tmp_path).assignment("ps1"))
    assert any(case.trials[0].expected["spread"] == 0 for case in plan.problems[0].cases)
    with Engine(plan) as engine:
        assert engine.grade(as_files(RARE))["score"] == 40
        assert engine.grade(as_files(RARE.replace("< 0.02", "> 0.98")))["score"] == 40
        assert engine.grade(as_files(RARE.replace("< 0.02", "< 0.7")))["score"] == 0


def test_verify_says_which_mistakes_it_can_tell_apart(tmp_path):
    checks = """\
import reference
from grader import Estimate, Problem

loss = Problem(reference.loss, Estimate()).inputs(points=1, x=lambda rng: rng.uniform(1, 1.05))
loss.mistake("far", "It is far off.", result=lambda right: right + 3)
loss.mistake("near", "It is a little off.", result=lambda right: right + 1.1, hidden_only=True)
loss.mistake("unseen", "It is hardly off.", result=lambda right: right - 0.01, hidden_only=True)
"""
    files = {"assignment.yaml": "title: T\nseed: hush-hush\npoints: 1\n", "reference.py": REFERENCE}
    write(tmp_path / "solutions/ps1", files | {"checks.py": checks})
    report = verify(Course(tmp_path).assignment("ps1"), seeds=1).problems["loss"]
    assert report.estimated["unseen"] < 1 < report.estimated["near"] < 1.5 < report.estimated["far"]
    assert {fault.kind for fault in report.findings if fault.is_fault} == {
        "mistake_passes",
        "mistake_fails_by_luck",
    }


PROJECT = {
    "assignment.yaml": "title: T\nseed: hush-hush\npoints: 2\n",
    "reference/tools.py": "import numpy as np\nimport model\n\ndef draw(m):\n    return m + np.random.normal()\n",
    "reference/model.py": "import tools\n\ndef loss(m):\n    return tools.draw(m) ** 2\n",
    "checks.py": """\
import model, tools
from grader import Estimate, Problem

for answer in tools.draw, model.loss:
    Problem(answer, Estimate(200)).inputs(points=1, m=lambda rng: rng.uniform(2, 3))
""",
}


def test_a_faulty_sampler_is_charged_once_though_the_files_import_each_other(tmp_path):
    write(tmp_path / "solutions/ps1", PROJECT)
    work = {
        name: PROJECT[f"reference/{name}"].replace("m + np", "3 * m + np")
        for name in ("tools.py", "model.py")
    }
    with Engine(build_plan(Course(tmp_path).assignment("ps1"))) as engine:
        assert {p["name"]: p["score"] for p in engine.grade(as_files(work))["problems"]} == {
            "draw": 0,
            "loss": 1,
        }
