import pytest
from classroom import write
from workshop import ENTROPY, NUMPY, SEED, VARIANCE, as_files, problem, scores

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.engine import Engine

WRONG_MEAN = "def mean(x):\n    return np.sum(x) / (len(x) + 1)\n"


@pytest.mark.parametrize(
    "mean",
    [
        WRONG_MEAN,
        "def mean(x):\n    return x[99]",
        "def mean(x):\n    return (",
        "def mean(x):\n    while True: pass",
        "import scipy\ndef mean(x):\n    return scipy.mean(x)",
    ],
)
def test_a_fault_is_charged_once(grade_quickly, mean):
    result = grade_quickly([NUMPY, mean, VARIANCE, ENTROPY])
    assert scores(result) == [0, 2, 2]
    assert problem(result, "variance")["carried"] == ["mean"]


def test_the_reference_stands_in_on_both_back_ends(grade):
    assert scores(grade([NUMPY, WRONG_MEAN, VARIANCE, ENTROPY])) == [0, 2, 2]


def test_a_stand_in_takes_the_students_keywords_and_lists(grade_quickly):
    mean = "def mean(values, verbose=False):\n    return 0"
    variance = "def variance(x):\n    return mean(values=[(a - mean(list(x))) ** 2 for a in x])"
    assert scores(grade_quickly([mean, variance])) == [0, 2, 0]


@pytest.mark.parametrize("copies", [30, 30_000])
def test_a_stand_in_takes_large_arguments(grade_quickly, copies):
    variance = f"def variance(x):\n    return np.mean((x - mean(np.tile(x, {copies}))) ** 2)"
    assert scores(grade_quickly([NUMPY, WRONG_MEAN, variance])) == [0, 2, 0]


def test_a_retry_has_more_time_since_calls_to_a_stand_in_are_slow(grade_quickly):
    variance = """def variance(x):
    import time
    end = time.process_time() + 0.4 * (len(x) == 4 and mean([2.0]) == 2)
    while time.process_time() < end:
        pass
    return np.mean((x - mean(x)) ** 2)"""
    assert scores(grade_quickly([NUMPY, WRONG_MEAN, variance])) == [0, 2, 0]


def test_it_reaches_through_a_helper_and_an_alias(grade_quickly):
    cells = [WRONG_MEAN, "average = mean", "def centred(x):\n    return x - average(x)"]
    result = grade_quickly([NUMPY, *cells, "def variance(x):\n    return np.mean(centred(x) ** 2)"])
    assert scores(result) == [0, 2, 0]


def test_a_second_mistake_is_charged_and_named(grade_quickly):
    variance = "def variance(x):\n    return np.sum((x - mean(x)) ** 2) / (len(x) - 1)"
    found = problem(grade_quickly([NUMPY, WRONG_MEAN, variance]), "variance")
    assert (found["score"], found["mistake"]) == (0, "unbiased")


def test_a_function_that_was_not_attempted_is_not_stood_in_for(grade_quickly):
    found = problem(grade_quickly(["def mean(x):\n    raise NotImplementedError", VARIANCE]), "variance")
    assert found["score"] == 0
    assert "It calls mean, which is not written yet." in found["notes"]


def test_a_later_problem_is_not_stood_in_for(grade_quickly):
    mean = "def mean(x):\n    return x.mean() * variance(x) / x.var()"
    assert scores(grade_quickly([mean, "def variance(x):\n    return 0"])) == [0, 0, 0]


def test_functions_in_a_circle_do_not_all_earn_marks(grade_quickly):
    mean = "def mean(x):\n    return x.mean() + 0 * variance(x)"
    assert problem(grade_quickly([mean, VARIANCE]), "mean")["score"] == 0


def test_a_retry_discloses_nothing(grade_quickly):
    variance = (
        "def variance(x):\n    print('oracle', mean(x))\n    return mean((x - mean(x)) ** 2) + (len(x) == 3)"
    )
    found = problem(grade_quickly([NUMPY, WRONG_MEAN, variance]), "variance")
    assert found["carried"] == ["mean"]
    assert not any(case["disclosed"] for case in found["cases"])


def test_only_the_function_at_fault_is_blamed(grade_quickly):
    entropy = ENTROPY.replace("-p @", "-variance(np.array([1.0, 3.0])) * p @")
    result = grade_quickly([NUMPY, WRONG_MEAN, VARIANCE, entropy])
    assert scores(result) == [0, 2, 2]
    assert problem(result, "entropy")["carried"] == ["mean"]


HALF = "def half(x):\n    return x / 2\n"
BASE = "class Base:\n    def thrice(self, x):\n        return 3 * x\n"
WHOLE = "class Whole:\n    def size(self):\n        return 5\n"
PARTS = f"""{HALF}{BASE}{WHOLE}
def quarter(x):
    return half(half(x))

STEPS = dict(half=half, up=abs)  # given

def pick(x):
    return 0 if isinstance(x, Whole) else STEPS["up"](x) + 1

class Child(Base):
    def twice(self, x):
        return 2 * x
"""
OTHER_FILE = "from parts import Child, half\n\ndef far(x):\n    return half(Child().thrice(x))\n"
PARTS_CHECKS = """
from grader import Problem

def number(rng):
    return rng.random()

for function in parts.half, parts.quarter, parts.pick:
    Problem(function).inputs(points=1, x=number)
Problem(parts.Base.thrice).inputs(points=1, self=parts.Base(), x=number)
Problem(parts.Child.twice).inputs(points=1, self=parts.Child(), x=number)

@Problem(parts.Whole).property(points=1)
def has_a_size(Whole):
    assert Whole().size() == 5
"""


@pytest.mark.parametrize("is_project", [False, True])
def test_a_deleted_answer_costs_as_much_as_a_blank_one(tmp_path, is_project):
    files = {"reference.py": PARTS, "checks.py": f"import reference as parts{PARTS_CHECKS}"}
    if is_project:
        checks = f"import parts, other{PARTS_CHECKS}Problem(other.far).inputs(points=1, x=number)"
        files = {"reference/parts.py": PARTS, "reference/other.py": OTHER_FILE, "checks.py": checks}
    files["assignment.yaml"] = f"title: Parts\nseed: {SEED}\npoints: {6 + is_project}\n"
    write(tmp_path / "solutions/ps1", files)
    with Engine(build_plan(Course(tmp_path).assignment("ps1"))) as engine:
        for answer, cost in (HALF, {"half", "quarter"}), (BASE, {"Base.thrice"}), (WHOLE, {"Whole"}):
            for left in "", answer.partition("return")[0] + "raise NotImplementedError\n":
                work = {"parts.py": PARTS.replace(answer, left), "other.py": OTHER_FILE}
                result = engine.grade(as_files(work if is_project else work["parts.py"]))
                assert {p["name"] for p in result["problems"] if not p["score"]} == cost, left
