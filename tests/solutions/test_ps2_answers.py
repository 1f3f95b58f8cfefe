"""Answers that PS2's checks do not declare."""

import ast
from pathlib import Path

import pytest
from ps2_answers import RIGHT, WRONG

from grader.author.course import Course
from grader.author.planning import Planner
from grader.engine import Engine
from grader.engine.diagnosis import diagnose

ROOT = Path(__file__).parents[2]
HINTS = {
    "Mixture.bic": ["K weights", "number of free parameters"],
    "fit_mixture": [
        "has not converged",
        "from rng",
        "changes an argument",
        "stay equal",
        "for covs is 0",
        "k-means",
        "has converged",
    ],
    "bootstrap_means": ["with replacement", "together", "same seed", "together", "together", "together"],
}


def with_answers(answers):
    tree = ast.parse((ROOT / "solutions/ps2/reference.py").read_bytes())
    methods = next(node.body for node in tree.body if isinstance(node, ast.ClassDef))
    for prefix, node in [("", node) for node in tree.body] + [("Mixture.", node) for node in methods]:
        if isinstance(node, ast.FunctionDef) and prefix + node.name in answers:
            node.body = ast.parse(answers[prefix + node.name]).body
        elif isinstance(node, ast.Assign) and node.targets[0].id in answers:
            node.value = ast.parse(answers[node.targets[0].id], mode="eval").body
    return ast.unparse(tree)


@pytest.fixture(scope="module")
def planner():
    return Planner(Course(ROOT).assignment("ps2"))


@pytest.fixture(scope="module")
def engine(planner):
    with Engine(planner.plan()) as engine:
        yield engine


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", WRONG)
@pytest.mark.slow
def test_the_right_answers_and_no_others_get_full_marks(planner, name, monkeypatch):
    monkeypatch.chdir(ROOT)
    planned = planner.planned(name)
    problem = planned.plan
    hints = []

    def passes(answer):
        exec(with_answers({name: answer}), scope := {})
        run = planned.run(problem.traits.find(name, scope), problem.cases)
        if name in HINTS and run.failures:
            hints.append(diagnose(run).text)
        return run.score() == problem.points

    assert list(filter(passes, RIGHT.get(name, []) + WRONG[name])) == RIGHT.get(name, [])
    assert all(said in hint for said, hint in zip(HINTS.get(name, []), hints, strict=True)), hints


def test_in_the_sandbox_a_slip_is_charged_once(engine):
    slips = {name: WRONG[name][0] for name in ("log_sum_exp", "Mixture.em_step", "complete")}
    problems = engine.grade({"ps2.py": with_answers(slips).encode()})["problems"]
    assert [p["name"] for p in problems if p["kind"] == "code" and p["score"] < p["max_score"]] == list(slips)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("Mixture.log_likelihood", "return log_sum_exp(log_joint(X, *old))"),
        ("Mixture.bic", "k, d = old[1].shape; return -2 * log_sum_exp(log_joint(X, *old)).sum() + "
                        "(k * (d + 1) * (d + 2) / 2 - 1) * np.log(len(X))"),
    ],
)  # fmt: skip
def test_a_method_that_keeps_old_attributes_is_charged_alone(engine, name, body):
    keeps = "old = vars(self).setdefault('_old', (self.weights, self.means, self.covs)); "
    problems = engine.grade({"ps2.py": with_answers({name: keeps + body}).encode()})["problems"]
    assert [p["name"] for p in problems if p["kind"] == "code" and p["score"] < p["max_score"]] == [name]
