import pytest
from workshop import ENTROPY, NUMPY, VARIANCE, problem, scores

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
