import numpy as np
import pytest
from hinting import call_of, hint_for
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from values import PLAIN

from grader import AnyOrder, Close, UpToSign
from grader.judge.base import FAILURE_KINDS, Trial
from grader.judge.compare import Tolerance, compare, matches

SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, max_side=4)
FINITE = arrays.arrays(float, SHAPES, elements=st.floats(-1e12, 1e12))
ANSWERS = [
    1.5,
    3,
    True,
    np.eye(2),
    np.arange(3),
    np.zeros(0),
    np.zeros((0, 2)),
    (),
    (np.ones(2), 0.5),
    {("a", "b"): 1},
    [np.ones(1), np.ones(2)],
]


def judge(got, expected, parts=(), by=None):
    return (by or Close()).compare(got, Trial({}, expected, list(parts)))


@given(FINITE, st.floats(-0.9, 0.9))
def test_an_answer_within_the_tolerance_passes_as_an_array_or_a_list(expected, share):
    got = np.asarray(expected + share * (1e-9 + 1e-6 * np.abs(expected)))
    assert judge(got, expected).failure_kind is judge(got.tolist(), expected).failure_kind is None


@given(FINITE, st.integers(0, 63), st.sampled_from([1.1, -1.1, 1e6, np.inf, np.nan]))
def test_one_entry_outside_the_tolerance_fails(expected, index, share):
    got, index = expected.copy(), index % expected.size
    got.flat[index] += share * (1e-9 + 1e-6 * abs(got.flat[index]))
    assert judge(got, expected).failure_kind == ("close" if np.isfinite(share) else "finite")


@given(SHAPES, SHAPES)
def test_it_never_broadcasts(one, other):
    assume(one != other)
    assert judge(np.ones(one), np.ones(other)).failure_kind == "shape"


@given(PLAIN, st.sampled_from(ANSWERS), st.sampled_from([Close(), UpToSign(), AnyOrder()]))
def test_any_plain_value_gets_a_verdict_and_survives_diagnosis(got, expected, by):
    verdict = judge(got, expected, by=by)
    assert (verdict.failure_kind in FAILURE_KINDS and verdict.message) or verdict.margin <= 1
    if verdict.failure_kind:
        hint = hint_for([call_of(got, expected, judge=by)] * 3)
        assert hint is None or hint.text


@given(st.floats() | st.sampled_from([1.5, 1.5 + 1e-7, 3.0]) | PLAIN, st.booleans(), st.data())
def test_the_quick_comparison_agrees_with_the_full_one(got, nan_matches, data):
    expected = data.draw(
        st.floats() | st.sampled_from([*ANSWERS, np.array(1.5), np.array([1.5]), [1.5], None])
    )
    tolerance = Tolerance(1e-6, 1e-9, nan_matches)
    assert matches(got, expected, tolerance) is (compare(got, expected, tolerance, []).failure_kind is None)


@pytest.mark.parametrize(
    ("got", "expected", "step"),
    [
        (None, 1.0, "present"),
        ("1.0", 1.0, "type"),
        (True, 1.0, "type"),
        ([[1.0], [1.0, 2.0]], np.ones((2, 2)), "shape"),
        (np.nan, np.nan, "close"),
        (np.inf, np.inf, None),
        (-np.inf, np.inf, "close"),
        (1e308, np.inf, "close"),
        (10**9 + 1, 10**9, "close"),
        (10**400, 1.0, "type"),
        (2**60 + 1, 2**60, "close"),
        (np.array([1, 2**60 + 1]), np.array([1, 2**60]), "close"),
        (10**30 + 1, 10**30, "close"),
        (1e30, 10**30, "close"),
        (2.0**70, 2**70, None),
        (10**30, 1e30, None),
        ([10**400 + 1], [10**400], "close"),
        (np.array([1.0, 2.0]), np.array([1, 2]), None),
        (1 + 1j, 1.0, "close"),
        ([1.0, 2.0], (1.0, 2.0), None),
        ({"a": 1, "b": 0}, {"a": 1}, "keys"),
    ],
)
def test_edges(got, expected, step):
    assert judge(got, expected).failure_kind == step


def test_a_failure_says_what_where_and_by_how_much():
    got, expected = np.array([[2.1, 2.1], [2.5, 2.1]]), np.full((2, 2), 2.0)
    verdict = judge((0.0, got), (0.0, expected), ["mu", "cov"])
    assert verdict.message == "cov[1, 0] is 2.5 and should be 2 (4 of 4 entries differ)"


@given(st.permutations([1.0, 1.0, 2.0, 3.0]))
def test_any_order_counts_repeats(got):
    assert judge(got, np.array([1.0, 1.0, 2.0, 3.0]), by=AnyOrder()).failure_kind is None
    assert judge(got, np.array([1.0, 2.0, 2.0, 3.0]), by=AnyOrder()).failure_kind


def test_any_order_pairs_numbers_that_lie_closer_together_than_the_tolerance():
    rng = np.random.default_rng(0)
    expected = rng.uniform(1, 2, 500)
    got = rng.permutation(expected) * rng.normal(1, 1e-4, 500)
    assert judge(got, expected, by=AnyOrder(rtol=1e-2)).failure_kind is None
    assert judge(got * 1.1, expected, by=AnyOrder(rtol=1e-2)).failure_kind == "close"


@pytest.mark.parametrize("wrong_rows", [0, 1, 700])
def test_any_order_names_a_row_of_a_long_list_that_is_really_missing(wrong_rows):
    rng = np.random.default_rng(0)
    expected = [(float(rng.normal()), f"w{row}", {"count": row % 7}) for row in range(2000)]
    got = [(x * (1 + 4e-7), word, count) for x, word, count in expected]
    got[1000 : 1000 + wrong_rows] = [(x, "other", count) for x, _, count in got[1000 : 1000 + wrong_rows]]
    verdict = judge([got[row] for row in rng.permutation(2000)], expected, ["rows"], AnyOrder())
    assert verdict.message.startswith("rows[1000]") if wrong_rows else verdict.failure_kind is None
