"""What `grader verify` shows from the reference alone: the tolerance, the time and the strength of the cases."""

import pytest

from grader import AnyOrder, Variable
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release import handout
from grader.engine import Engine
from grader.errors import AuthorError
from grader.verify import verify

NORMAL = "x=lambda rng: rng.normal(size=7)"


@pytest.fixture
def findings(tmp_path):
    """Verify functions that are given as {name: (signature and body, checks)}. Return their findings by name."""

    def run(problems, settings="", top=""):
        reference = [f"def {name}{code}\n" for name, (code, _) in problems.items()]
        checks = [f"p = Problem(reference.{name})\n{lines}\n" for name, (_, lines) in problems.items()]
        files = {
            "assignment.yaml": f"title: A\nseed: a-made-up-seed\npoints: {len(problems)}\n{settings}",
            "reference.py": "\n".join(["import numpy as np", top, *reference]),
            "checks.py": "\n".join(["import numpy as np, reference\nfrom grader import *", *checks]),
        }
        (tmp_path / "solutions/a").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (tmp_path / "solutions/a" / name).write_text(text)
        report = verify(Course(tmp_path).assignment("a"), seeds=2, reuse=False)
        return {None: report.findings} | {name: problem.findings for name, problem in report.problems.items()}

    return run


def inputs(arguments):
    return f"p.inputs(points=1, {arguments})"


def case(arguments, example="x=np.array([0.3, 1.9, -0.7])"):
    return f"p.example({example})\np.case('only', 'A case.', points=1, {arguments})"


def kinds(found, faults_only=False):
    named = {name: {f.kind for f in own if f.is_fault or not faults_only} for name, own in found.items()}
    return {name: own for name, own in named.items() if own}


def test_a_good_first_draft_passes(findings):
    matrix = "lambda rng: rng.normal(size=(5, 3))"
    problems = {
        "variance": ("(x): return np.mean((x - x.mean()) ** 2)", inputs(NORMAL)),
        "relu": ("(x): return np.maximum(x, 0)", inputs(NORMAL)),
        "fit": ("(X, y): return np.linalg.solve(X.T @ X, X.T @ y)", inputs(f"X={matrix}, y=lambda rng: rng.normal(size=5)")),
        "digits": (
            "(n):\n    count = 0\n    while n > 0:\n        n //= 10\n        count += 1\n    return count",
            inputs("n=lambda rng: int(10 ** rng.uniform(0, 9))"),
        ),
        "shout": ("(text): return text.upper() + '!'", inputs("text=lambda rng: ''.join(rng.choice(list('aB c'), 6))")),
    }  # fmt: skip
    assert kinds(findings(problems), faults_only=True) == {}


def test_a_broken_reference_fails(findings):
    with pytest.raises(AuthorError, match=r"reference\.py, line 3.*AttributeError"):
        findings({"mean": ("(x): return x.average()", inputs(NORMAL))})
    found = findings({"spread": ("(x): return np.std(x)", inputs(NORMAL))}, "forbidden: [numpy.std]")
    assert kinds(found) == {"spread": {"right_answer_refused"}}


def test_a_tolerance_that_honest_rounding_would_miss_fails(findings):
    hilbert = "A=1 / (np.arange(1, 12) + np.arange(11)[:, None])"
    single = "x=lambda rng: (1000 + rng.normal(size=9)).astype(np.float32)"
    problems = {
        "mean": ("(x): return x.mean()", inputs(f"judge=Close(rtol=0, atol=0), {NORMAL}")),
        "mean_of_counts": ("(x): return x.mean()", case("judge=Close(1e-16, 0), x=np.array([1, 2, 4])")),
        "inverse": ("(A): return np.linalg.inv(A)", case(hilbert, "A=np.eye(2)")),
        "centred": ("(x): return x - x.mean()", inputs("x=lambda rng: rng.normal(1e12, size=5)")),
        "in_float32": ("(x): return x - x.mean()", inputs(single)),
    }
    assert kinds(findings(problems), faults_only=True) == {
        **{name: {"tolerance_too_tight"} for name in ("mean", "mean_of_counts")},
        **{name: {"ill_conditioned"} for name in ("inverse", "centred", "in_float32")},
    }


def test_inputs_that_are_exact_on_purpose_raise_no_alarm(findings):
    exactly = "judge=Close(rtol=0, atol=0)"
    problems = {
        "share_of_ties": ("(x): return np.mean(x == x.max())", case("x=np.array([0.7, 0.1, 0.7])")),
        "boundary": ("(x): return np.where(x >= 0.1, x / 3, -x / 7)", case("x=np.array([0.1, 0.3, -0.1])")),
        "bins": ("(x): return np.floor(x * 10) / 3", case("x=np.arange(1, 30) / 10")),
        "total": ("(x): return x.sum()", case(f"{exactly}, x=np.array([3.0, 0.5, 14.0])")),
        "ordered": ("(x): return np.sort(x)", inputs(f"{exactly}, {NORMAL}")),
        "in_float32": ("(x): return np.exp(x).sum()", inputs("x=lambda rng: rng.random(50, np.float32)")),
        "near_one": ("(x): return np.log(1 - x)", case("x=np.array([1 - 1e-13, 0.3])", "x=np.array([0.4])")),
        "large_scores": (
            "(x): return np.exp(x - x.max()) / np.exp(x - x.max()).sum()",
            inputs("x=lambda rng: rng.normal(1000, size=5).astype(np.float32)"),
        ),
        "guarded": (
            "(x):\n    assert x.sum() == 1\n    return x / 3",
            case("x=np.array([0.3, 0.7])", "x=np.array([0.2, 0.8])"),
        ),
    }
    assert kinds(findings(problems), faults_only=True) == {}


def test_inputs_are_drawn_until_their_answers_differ(findings):
    rarely = ("(x): return x > 0.95", inputs("x=lambda rng: rng.random()"))
    assert kinds(findings(dict.fromkeys(["f", "g", "h"], rarely)), faults_only=True) == {}


def test_each_shortcut_has_its_own_cause(findings):
    problems = {
        "always_zero": ("(x): return np.maximum(x, 0).sum()", case("x=lambda rng: -rng.random(3)")),
        "tiny": ("(x): return x.prod()", inputs("x=lambda rng: rng.random(3) / 1e5")),
        "repeated": ("(x): return x.sum()", case("x=np.array([0.3, 1.9, -0.7])")),
        "always_seven": ("(x): return len(x)", case(NORMAL)),
    }
    found = findings(problems)
    assert kinds(found) == {name: {"shortcut_earns_points"} for name in problems}
    causes = ["right answer is 0", "less than the tolerance", "repeats the input", "Always returning 7"]
    for name, cause in zip(problems, causes):
        assert cause in found[name][0].text


COUNTS = "p.inputs(points=0.5, x=lambda rng: rng.integers(2, 99, size=4).tolist())\n"
EDGE_CASES = {
    "none": "(x): return max(x) if x else None",
    "unchanged": "(x): x.extend(x)",
    "silent": "(x):\n    for item in x:\n        print(item)",
}


def test_an_edge_case_gets_an_input_that_a_shortcut_fails(findings, tmp_path):
    checks = COUNTS + "p.case('edge', 'Takes no items.', points=0.5, x=[])"
    found = findings({name: (code, checks) for name, code in EDGE_CASES.items()})
    assert set().union(*kinds(found).values()) <= {"mutant_passes"}
    lazy = "".join(f"def {name}(x): return None\n" for name in EDGE_CASES)
    plan = build_plan(Course(tmp_path).assignment("a"))
    with Engine(plan) as engine:
        assert engine.grade(dict.fromkeys(plan.reference, lazy.encode()))["score"] == 0
        assert engine.grade(plan.reference)["score"] == len(EDGE_CASES)


def test_a_small_edge_case_that_a_constant_passes_is_only_a_warning(findings):
    checks = "p.inputs(points=0.75, x=lambda rng: rng.normal())\np.case('zero', 'Zero.', points=0.25, x=0.0)"
    found = findings({"positive": ("(x): return x > 0", checks)})
    assert kinds(found, faults_only=True) == {}
    assert found["positive"][0].text.startswith("Always returning False earns the case zero")


def test_edge_cases_alone_are_refused(findings):
    checks = case("x=[]", "x=[3, 4]").replace("=1", "=0.5") + "\np.case('too', 'Too.', points=0.5, x=())"
    assert kinds(findings({"zero": ("(x): return sum(x)", checks)})) == {"zero": {"shortcut_earns_points"}}
    with pytest.raises(AuthorError, match="does nothing earns"):
        findings({"none": (EDGE_CASES["none"], checks)})


def test_a_property_that_a_constant_passes_by_luck_gets_another_seed(findings):
    checks = (
        "p.example(x=9)\n@p.property(points=1)\ndef near(rng, {0}):\n"
        "    x = rng.uniform(2, 12)\n    assert abs({0}(x) - x / 2) < 0.05 + (x < 4)"
    )
    problems = {f"half{n}": ("(x): return x / 2", checks.format(f"half{n}")) for n in range(8)}
    assert kinds(findings(problems)) == {}


def test_a_judge_in_the_place_of_a_variables_points_is_explained():
    with pytest.raises(ValueError, match=r'Variable\("days", points=1, judge=AnyOrder'):
        Variable("days", AnyOrder(), points=1)


def test_a_warning_names_the_line_the_whole_input_and_the_authors_own_call(findings):
    fixed = "p.inputs(lambda rng: dict(x=np.array([0.2, 0.7]), k=5), points=0.25)"
    checks = f"p.inputs(points=0.75, x=lambda rng: rng.random(4), k=3)\n{fixed}"
    found = findings({"norm": ("(x, k):\n    return k * np.abs(x).sum()", checks)})
    text = " ".join(finding.text for finding in found["norm"])
    assert "`inputs` call 2" in text and "random_inputs" not in text
    assert "the line `return k * np.abs(x).sum()`" in text and "k = " in text


def test_a_mutant_is_reported_with_the_input_that_would_catch_it(findings):
    weak = ("(x): return np.abs(x).sum()", inputs("x=lambda rng: rng.random(4)"))
    (warning,) = findings({"norm": weak})["norm"]
    assert (warning.kind, warning.is_fault) == ("mutant_passes", False)
    assert "`x` in place of `np.abs(x)`" in warning.text and "x has a negative entry" in warning.text
    assert kinds(findings({"norm": (weak[0], inputs(NORMAL))})) == {}  # as it advises


def test_cases_that_miss_most_of_the_code_fail(findings):
    code = "(x):\n    if x < 0:\n        return 3 * x**2 - 2 * x + 7\n    return x"
    in_property = "\n@p.property(points=0.5)\ndef negative(seen):\n    assert seen(-3.0) == 40"
    problems = {
        "unseen": (code, inputs("x=lambda rng: rng.uniform(2, 3)")),
        "seen": (code, "p.inputs(points=0.5, x=lambda rng: rng.uniform(2, 3))" + in_property),
    }
    assert kinds(findings(problems), faults_only=True) == {"unseen": {"cases_too_weak"}}


def test_the_time_limit_must_leave_room(findings):
    busy = """(x):
    end = time.process_time() + 0.05 * (len(x) > 3)
    while time.process_time() < end:
        pass
    return x * 2"""
    large = "x=lambda rng: rng.normal(size=(300, 300))"
    problems = {
        "busy": (busy, case(NORMAL)),
        "product": ("(x): return (x @ x).trace()", case(large, "x=np.eye(2)")),
        "allowed": ("(x): return (x @ x).trace()", case(f"time_factor=100, {large}", "x=np.eye(2)")),
    }
    found = kinds(findings(problems, "limits: {cpu_seconds: 0.2}", "import time"))
    assert found == {"busy": {"reference_too_slow"}, "product": {"no_time_for_loops"}}


def test_a_sampler_whose_few_draws_cannot_show_that_it_ignores_rng(findings):
    sampler = "(n, rng): return rng.random(n)"
    checks = "p.judge = Mine()\n" + case("n=3", "n=2")
    judge = (
        "from grader.judge.base import Judge, Verdict\n"
        "class Mine(Judge):\n    by_chance = True\n    def compare(self, got, trial):\n"
        "        return Verdict() if np.shape(got[0]) == np.shape(trial.expected) else Verdict('shape')\n"
    )
    assert kinds(findings({"draw": (sampler, judge + checks)})) == {"draw": {"rng_ignored"}}


@pytest.mark.parametrize(
    ("script", "kind"), [("def (", "blank_not_graded"), ("def double(x): return x", "blank_is_an_attempt")]
)
def test_a_faulty_blank(findings, monkeypatch, script, kind):
    monkeypatch.setattr(handout, "stub_script", lambda *arguments: script)
    assert kinds(findings({"double": ("(x): return 2 * x", inputs(NORMAL))})) == {None: {kind}}


def test_a_random_reference_needs_a_judge_or_a_docstring_that_names_its_draws(findings):
    body = "\n    return x + np.random.normal(size=7)"
    problems = {
        "noisy": (f"(x):{body}", inputs(NORMAL)),
        "named": (f"(x):\n    'Add np.random.normal(size=7).'{body}", inputs(NORMAL)),
        "seeded": (f"(x):\n    np.random.seed(3){body}", inputs(NORMAL)),
        "judged": (f"(x):{body}", inputs(f"judge=Estimate(100), {NORMAL}")),
    }
    assert kinds(findings(problems), faults_only=True) == {"noisy": {"reference_is_random"}}
