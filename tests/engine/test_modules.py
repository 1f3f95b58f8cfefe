"""A student's torch module, as `self` and as an argument."""

import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine

pytestmark = pytest.mark.torch

SETTINGS = "format: 2\ntitle: Modules\nseed: the-secret-seed\npoints: 4\npackages: [torch]\n"
RIGHT = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, size, dim):
        super().__init__()
        self.embed, self.out = nn.Embedding(size, dim), nn.Linear(dim, size)

    def forward(self, ids):
        return self.out(torch.tanh(self.embed(ids)))

    def best(self, ids):
        return self(ids).max(dim=1).values

def train_step(model, optimizer, ids):
    optimizer.zero_grad()
    loss = (model(ids) ** 2).mean()
    loss.backward()
    optimizer.step()
    return loss.item()
"""
CHECKS = """
import reference
import torch
from grader import Problem, Repeated

ids = torch.tensor([0, 3, 1])
init = Problem(reference.Net.__init__)
init.case("sizes", "Sizes.", points=1, size=5, dim=3)
init.mistake("swapped", "Swapped.", given=lambda size, dim: dict(size=dim, dim=size))
for method in reference.Net.forward, reference.Net.best:
    Problem(method).case("three", "Three.", points=1, self=lambda rng: reference.Net(5, 3), ids=ids)
step = Problem(reference.train_step, Repeated(3, rtol=1e-4))

@step.case(points=1)
def three_steps(rng):
    model = reference.Net(5, 3)
    return dict(model=model, optimizer=torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.5), ids=ids)
"""


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    return workshop.assignment(root, settings=SETTINGS, reference=RIGHT, checks=CHECKS)


@pytest.fixture(scope="module")
def grade(assignment):
    with Engine(build_plan(assignment)) as engine:
        yield lambda code: engine.grade(as_files(code))


def test_random_weights_are_the_same_in_every_plan(assignment):
    assert build_plan(assignment).fingerprint == build_plan(assignment).fingerprint


def test_layers_of_the_students_own_and_clearing_the_gradient_last(grade):
    code = RIGHT.replace(
        "size)\n", "size)\n        self.net = nn.Sequential(self.embed, nn.Tanh(), self.out)\n"
    )
    code = code.replace("self.out(torch.tanh(self.embed(ids)))", "self.net(ids)")
    code = code.replace("    optimizer.zero_grad()\n", "").replace(".step()", ".step(); model.zero_grad()")
    assert grade(RIGHT)["score"] == grade(code)["score"] == 4


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("Net.__init__", "Linear(dim, size)", "Linear(size, dim)"),
        ("Net.__init__", "Linear(dim, size)", "Linear(dim, size, bias=False)"),
        ("Net.__init__", "super().__init__()", "pass"),
        ("Net.__init__", "self.embed, self.out =", "self.table, self.out ="),
        ("Net.__init__", "self.embed", "self.embedding"),
        ("Net.__init__", "self.out", "self.fc"),
        ("train_step", "optimizer.zero_grad()", "pass"),
        ("train_step", "optimizer.step()", "pass"),
    ],
)
def test_a_slip_costs_its_own_problem(grade, name, old, new):
    result = grade(RIGHT.replace(old, new))
    assert [found["name"] for found in result["problems"] if not found["score"]] == [name]


def test_a_constructor_is_known_by_its_layers(grade):
    found = problem(grade(RIGHT.replace("self, size, dim", "self, dim, size")), "Net.__init__")
    assert (
        "self.embed is 'Embedding(3, 5)' and should be 'Embedding(5, 3)'"
        in found["cases"][0]["evidence"]["message"]
    )
