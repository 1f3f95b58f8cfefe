"""A slow wrong answer is run only where it can earn points, and gets the score of a quick one."""

from collections import Counter

import pytest
import workshop
from workshop import CHECKS, ENTROPY, MEAN, NUMPY, SETTINGS, VARIANCE, as_files, problem, scores

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.engine.problem_run import MAX_TIMEOUTS
from grader.sandbox.host.session import Session

INPUTS = 30
MANY = f"""
for declared in mean, variance:
    for size in range(2, 8):
        declared.example(x=np.arange(float(size)))
    declared.case("short", "Short.", lambda rng: [dict(x=rng.random(3)) for _ in range({INPUTS})], points=1)
    declared.case("single", "One.", points=1, x=lambda rng: rng.random(1))
"""
SLOWLY = """
import time
def slowly():
    until = time.process_time() + 0.06
    while time.process_time() < until: pass
"""


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    files = {"checks": CHECKS + MANY, "settings": SETTINGS.replace("points: 6", "points: 10")}
    with Engine(build_plan(workshop.assignment(tmp_path_factory.mktemp("course"), **files))) as opened:
        yield opened


@pytest.fixture
def calls(monkeypatch):
    """How many replies have been waited for, without carry-forward."""
    counted, call = Counter(), Session.call

    def counting(session, *arguments, **options):
        replies = call(session, *arguments, **options)
        counted["own"] += 0 if session.stand_ins or "reference.py" in session.files else len(replies)
        return replies

    monkeypatch.setattr(Session, "call", counting)
    return counted


@pytest.mark.parametrize(
    ("mean", "variance", "expected"),
    [
        ("np.sum(x)", VARIANCE, [1, 4, 2]),  # It is right for a single number, and variance is carried.
        ("np.mean(x)", "def variance(x):\n    return mean(x) * 0 + np.ptp(x)\n", [4, 1, 2]),
        ("np.sum(x)", "def variance(x):\n    return mean(x) * 0 + np.ptp(x)\n", [1, 1, 2]),
    ],
    ids=["earlier", "later", "both"],
)
def test_the_scores_are_those_of_a_quick_answer(engine, calls, mean, variance, expected):
    quick = NUMPY + SLOWLY + MEAN.replace("np.sum(x) / len(x)", mean) + variance + ENTROPY
    slow = quick.replace(f"return {mean}\n", f"return slowly() or {mean}\n")
    fast_result = engine.grade(as_files(quick))
    calls.clear()
    result = engine.grade(as_files(slow))
    assert scores(result) == scores(fast_result) == expected
    for name in "mean", "variance":
        found, usual = problem(result, name), problem(fast_result, name)
        assert (found["outcome"], found.get("carried")) == (usual["outcome"], usual.get("carried"))
    right_ones = INPUTS if mean == "np.mean(x)" else 0
    assert calls["own"] < 2 * INPUTS + right_ones


def test_the_caller_of_an_endless_loop_waits_for_it_once(engine, calls):
    endless = "def mean(x):\n    while True: pass\n"
    result = engine.grade(as_files(NUMPY + endless + VARIANCE + ENTROPY), only=["mean", "variance"])
    assert (scores(result), problem(result, "variance")["carried"]) == ([0, 4], ["mean"])
    assert calls["own"] == MAX_TIMEOUTS + 1


def test_such_a_caller_gets_its_whole_time_if_carry_forward_fails(engine):
    # Only the student's own `mean` takes the second argument.
    mean = "def mean(x, quickly=False):\n    while not quickly: pass\n    return np.mean(x)\n"
    variance = "def variance(x):\n    len(x) == 1 and (slowly(), slowly())\n    return mean((x - x.mean()) ** 2, True)\n"
    result = engine.grade(as_files(NUMPY + SLOWLY + mean + variance + ENTROPY))
    assert scores(result) == [0, 4, 2]


def test_being_cut_short_gives_no_more_time(engine):
    # `variance` is too slow by its own fault on one input, whether or not its other calls are slow.
    mean = MEAN.replace("len(x)", "len(x) + (len(x) == 1)")
    quick = "def variance(x):\n    len(x) == 9 and time.sleep(0.7)\n    return mean((x - x.mean()) ** 2)\n"
    slow = quick.replace("    return", "    len(x) in (1, 3) or slowly()\n    return")
    found = [scores(engine.grade(as_files(NUMPY + SLOWLY + mean + one + ENTROPY))) for one in (quick, slow)]
    assert found == [[3, 2, 2], [3, 2, 2]]


def test_a_slow_answer_that_loops_is_given_up_like_a_quick_one(engine):
    quick = "def mean(x):\n    len(x) == 3 and x.max() < 1 and time.sleep(9)\n    return np.mean(x)\n"
    slow = quick.replace("    return", "    len(x) == 1 or slowly()\n    return")
    found = [scores(engine.grade(as_files(NUMPY + SLOWLY + one), only=["mean"])) for one in (quick, slow)]
    assert found == [[2], [2]]
