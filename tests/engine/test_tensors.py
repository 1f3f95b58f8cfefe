"""Tensors and gradients, on the examples of docs/authors/values.md."""

import re
from pathlib import Path

import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.core import wire
from grader.engine import Engine
from grader.errors import AuthorError
from grader.verify import verify

PAGE = (Path(__file__).parents[2] / "docs/authors/values.md").read_text(encoding="utf-8")
TABLE, TABLE_CHECKS, RIGHT, CHECKS = re.findall(r"```python\n(.*?)```", PAGE, re.S)[:4]
SETTINGS = "format: 2\ntitle: Values\nseed: the-secret-seed\npoints: {}\npackages: [{}]\n"
RIGHT += """
def gated(x):
    return (x * softplus(x)).sum()

def doubled(rate):
    return 2 * exponential(rate)

def network(n):
    return torch.nn.Sequential(torch.nn.Linear(n, 3), torch.nn.ReLU(), torch.nn.Linear(3, 1))

def optimizer_for(model):
    return torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

def moves(x):
    (model := network(len(x)))(x).backward()
    before = model[2].bias.item()
    torch.optim.SGD(model.parameters(), lr=0.37).step()
    return model[2].bias.item() - before
"""
CHECKS += """
Problem(reference.gated, Gradients()).case("one", "One.", points=1, x=torch.tensor([0.3, -1.1], requires_grad=True))
Problem(reference.doubled).case("law", "Law.", points=1, rate=torch.ones(500),
    judge=Continuous(lambda draws, arguments: 1 - np.exp(-draws / 2)))
Problem(reference.network).case("one", "One.", points=1, n=2)
Problem(reference.optimizer_for).case("one", "One.", points=1, model=torch.nn.Linear(2, 1))
Problem(reference.moves).case("one", "One.", points=1, x=torch.ones(2))

@softplus.property(points=1)
def keeps_the_dtype(softplus):
    twice = softplus(softplus(torch.zeros(2, dtype=torch.bfloat16)))
    assert twice.dtype == torch.bfloat16 and twice.gt(1).all()
"""
BODY = "torch.logaddexp(x, torch.zeros_like(x))"


def plan_of(folder, reference=RIGHT, checks=CHECKS, settings=(9, "torch")):
    settings = SETTINGS.format(*settings)
    return build_plan(workshop.assignment(folder, settings=settings, reference=reference, checks=checks))


def test_the_pages_table(tmp_path):
    with Engine(plan_of(tmp_path, TABLE, TABLE_CHECKS, (1, "pandas"))) as engine:
        assert engine.grade(as_files(TABLE.replace(".sum()", ".sum().sort_values()")))["score"] == 1
        (case,) = engine.grade(as_files(TABLE.replace(">=", ">")))["problems"][0]["cases"]
    assert re.search(r"at row 'C' is [\d.]+ and should be", case["evidence"]["message"])


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with Engine(plan_of(tmp_path_factory.mktemp("course"))) as engine:
        yield lambda old, new: engine.grade(as_files(RIGHT.replace(old, new)))


@pytest.mark.torch
def test_another_route_in_single_precision_is_right(grade):
    assert grade(BODY, "x + (1 + (-x).exp()).log()")["score"] == 9


@pytest.mark.torch
@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("return torch.nn.Sequential", "torch.rand(1); return torch.nn.Sequential", []),
        ("torch.nn.ReLU()", "torch.nn.Sequential(torch.nn.ReLU(inplace=True))", []),
        ("torch.nn.ReLU()", "torch.nn.Tanh()", ["network"]),
        ("Linear(3, 1)", "Linear(3, 2)", ["network"]),
        ("momentum=0.9", "momentum=0.9, foreach=False", []),
        ("momentum=0.9", "momentum=0.99", ["optimizer_for"]),
    ],
)
def test_a_new_module_or_optimizer_is_judged_on_its_design(grade, old, new, lost):
    assert [
        found["name"] for found in grade(old, new)["problems"] if found["score"] < found["max_score"]
    ] == lost


@pytest.mark.torch
@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        (f"{BODY}.detach()", "cut_graph"),
        (f"torch.tensor({BODY}.tolist())", "cut_graph"),
        ("torch.tensor(__import__('numpy').logaddexp(x.numpy(), 0))", "cut_graph"),
        ("x + (1 + (-x.detach()).exp()).log()", "wrong_gradient"),
        ("x.exp_().log1p()", "in_place_on_graph"),
        (f"-{BODY}", "sign_flipped"),
        (f"{BODY}.detach().to('meta')", "cannot_be_sent"),
    ],
)
def test_a_slip_is_named_and_gradients_pass_through_its_stand_in(grade, body, mistake):
    result = grade(BODY, body)
    assert problem(result, "softplus")["mistake"] == mistake
    assert (problem(result, "gated")["score"], problem(result, "gated")["carried"]) == (1, ["softplus"])


@pytest.mark.torch
@pytest.mark.parametrize(
    ("old", "new", "score", "mistake"),
    [
        ("return -torch.rand", "torch.manual_seed(0); return -torch.rand", 1, "draws_rng"),
        (".log() / rate", ".log() / rate.detach()", 1, "cut_graph"),
    ],
)
def test_a_sampler_is_judged_on_the_global_generator(grade, old, new, score, mistake):
    result = grade(old, new)
    assert (problem(result, "exponential")["score"], problem(result, "exponential")["mistake"]) == (
        score,
        mistake,
    )
    assert problem(result, "doubled")["score"] == 1


@pytest.mark.torch
def test_a_changed_tensor_is_noticed_and_one_that_only_asks_for_a_gradient_is_not(grade):
    old = "return 2 * exponential(rate)"
    assert problem(grade(old, "return exponential(rate.div_(2))"), "doubled")["score"] == 0.5
    assert problem(grade(old, "return 2 * exponential(rate.requires_grad_())"), "doubled")["score"] == 1


@pytest.mark.torch
def test_torchs_own_allocator_meets_the_memory_limit(grade):
    assert (
        problem(grade("2 * exponential(rate)", "torch.ones(10**9)"), "doubled")["outcome"] == "out_of_memory"
    )


@pytest.mark.torch
def test_an_optimizer_needs_no_import_and_no_thread_after_the_fork(grade):
    body = """
    import sys
    before = set(sys.modules)
    optimizer = torch.optim.AdamW([w := torch.ones(200, 200, requires_grad=True)])
    (w @ w).sum().backward()
    optimizer.step()
    assert set(sys.modules) == before and torch.get_num_threads() == 1
    return 2 * exponential(rate)"""
    assert problem(grade("\n    return 2 * exponential(rate)", body), "doubled")["score"] == 1


@pytest.mark.torch
def test_the_author_is_told_of_a_tensor_on_another_device(tmp_path):
    with pytest.raises(AuthorError, match=r"a tensor on a GPU or another device: move it with \.cpu\(\)"):
        plan_of(tmp_path, RIGHT.replace("2 * exponential(rate)", "rate.to('meta')"))


@pytest.mark.torch
def test_a_tensor_keeps_its_type():
    import torch

    values = [torch.arange(6).reshape(2, 3).T, torch.tensor(0.5, requires_grad=True), torch.tensor([True])]
    values += [
        torch.nn.Parameter(torch.ones(2)),
        torch.ones(1).bfloat16(),
        torch.float16,
        torch.device("cpu"),
    ]
    assert repr(wire.decode(wire.encode(values), [])) == repr(values)


@pytest.mark.torch
def test_a_declared_mistake_that_only_cuts_the_graph_is_no_fault(tmp_path):
    checks = (
        CHECKS.partition("draws =")[0] + "softplus.mistake('cut', 'Keep it.', result=lambda r: r.detach())"
    )
    settings = SETTINGS.format(1, "torch")
    assignment = workshop.assignment(tmp_path, settings=settings, reference=RIGHT, checks=checks)
    report = verify(assignment, seeds=1)
    assert "mistake cut" not in str(report.all_faults()) and "general hint" in report.all_warnings()[0]
