import numpy as np
import pytest
from hinting import call_of, hint_for, name_for

from grader import Close, Verdict
from grader.hints.evidence import Evidence
from grader.hints.patterns import explain_results

TIGHT = Close(1e-9, 1e-12)
INPUTS = [np.random.default_rng(rows).uniform(1, 3, (rows, 3)) for rows in (4, 5, 7)]
SLIPS = {
    "transposed": lambda x: x.T,
    "reshaped": lambda x: x.T.reshape(x.shape),
    "sign_flipped": lambda x: -x,
    "squared": lambda x: x * x,
    "rooted": np.sqrt,
    "exponentiated": np.exp,
    "logarithm": np.log,
    "reciprocal": lambda x: 1 / x,
    "summed": lambda x: float(x.sum()),
    "flattened": np.ravel,
    "truncated": lambda x: x.astype(int),
    "log_base_2": lambda x: x / np.log(2),
    "factor_2": lambda x: 2 * x,
    "factor_n": lambda x: x * len(x),
    "factor_n_over_n_minus_1": lambda x: x * len(x) / (len(x) - 1),
    "constant_factor": lambda x: x * np.pi,
    "constant_offset": lambda x: x + 0.92,
    "off_by_one": lambda x: x - 1,
    "extra_axis": lambda x: x[None],
    "nan": lambda x: np.where(x < 1.5, np.nan, x),
    "underflow": lambda x: np.where(x < 1.5, -np.inf, x),
    "single_precision": lambda x: x.astype(np.float32),
    "rounded": lambda x: x.round(3),
    "slightly_off": lambda x: x + 1e-6,
    "constant": lambda x: 0.0,
}


def paired(answer, reference, inputs=INPUTS, parts=()):
    return [call_of(answer(x), reference(x), {"x": x}, parts, TIGHT) for x in inputs]


def named(answer, reference=lambda x: x, inputs=INPUTS):
    return name_for(paired(answer, reference, inputs)) or None


def by_input(failed, passed):
    """Return the hint's name for results that follow no pattern."""
    calls = [call_of("wrong", "right", arguments) for arguments in failed]
    return name_for(calls + [call_of("right", "right", arguments) for arguments in passed])


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_named(name):
    assert named(SLIPS[name]) == name


@pytest.mark.parametrize("name", ["transposed", "sign_flipped", "log_base_2", "single_precision"])
def test_a_slip_is_named_inside_a_tuple(name):
    assert named(lambda x: (x[0], SLIPS[name](x)), lambda x: (x[0], x)) == name


def test_a_tuple_in_the_wrong_order():
    assert named(lambda x: (x, x[0]), lambda x: (x[0], x)) == "wrong_order"


def test_a_lost_axis():
    assert named(lambda x: x[0], lambda x: x[:1]) == "missing_axis"


@pytest.mark.parametrize("answer", [np.sin, lambda x: x * x[0], lambda x: -x if len(x) == 4 else 2 * x])
def test_no_pattern_is_made_up(answer):
    assert explain_results(Evidence(paired(answer, lambda x: x))) is None


def test_one_round_number_proves_nothing():
    assert named(lambda x: 4.0, lambda x: 2.0, INPUTS[:1]) is None


def test_a_kind_of_input_must_tell_every_failure_from_every_success():
    zeros, positive = [{"p": np.array([0.0, 1.0])}] * 5, [{"p": np.array([0.5, 0.5])}] * 10
    assert by_input(zeros, positive) == "fails_on_zeros"
    assert by_input(zeros, positive + zeros[:1]) is None


@pytest.mark.parametrize(("failed", "passed"), [(1, 30), (4, 4), (40, 5)])
def test_a_kind_of_input_needs_enough_failures_and_successes(failed, passed):
    assert by_input([{"a": -2}] * failed, [{"a": 2}] * passed) is None


def test_a_kind_of_input_is_not_named_when_another_fits_as_well():
    failed, passed = [{"p": np.zeros(2), "k": 1}] * 9, [{"p": np.ones(2), "k": 2}] * 9
    assert by_input(failed, passed) is None


def test_an_infinity_of_the_wrong_sign_is_not_called_an_underflow():
    def reference(x):
        return np.inf if len(x) == 4 else float(x.sum())

    assert named(lambda x: -np.inf if len(x) == 4 else reference(x), reference) == "infinity_sign"


def test_one_whole_number_is_not_called_truncation():
    assert named(lambda x: 1.0, lambda x: 5 / 3, INPUTS[:1]) is None


def test_a_part_is_named_in_words_that_suit_a_plural():
    pairs = paired(lambda x: (x, 2 * x), lambda x: (x, x), parts=["means", "variances"])
    assert hint_for(pairs).text.startswith("Your result for variances is twice")


def rows_of_shares(x):
    return x / x.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("answer", "reference", "words"),
    [
        (lambda x: x / x.max(), rows_of_shares, "sum to 1 in each row"),
        (lambda x: np.triu(x.T @ x), lambda x: x.T @ x, "not symmetric"),
        (lambda x: np.roll(x, 1), lambda x: x, "wrong places"),
        (lambda x: np.vstack([x[:-1], x[:1]]), lambda x: x, "only in its last row"),
        (lambda x: x / x.sum(), lambda x: x, "up to one factor"),
        (lambda x: x - x.sum(), lambda x: x, "same amount in every entry"),
        (lambda x: x[1:], lambda x: x, "too few rows"),
        (np.sin, lambda x: x[0], "too many axes"),
        (lambda x: (1.5, float(np.sin(x.sum()))), lambda x: (1.5, 2.5), "Look at item 1"),
        (lambda x: {(1,): 2}, lambda x: {(1,): 2, (2,): 1}, "lacks some keys"),
        (lambda x: {1: 2}, lambda x: {(1,): 2}, "type and length"),
    ],
)
def test_a_fact_is_stated_where_no_cause_is_known(answer, reference, words):
    assert words in hint_for(paired(answer, reference)).text


def test_an_epsilon_is_not_blamed_without_proof():
    calls = paired(lambda x: min(float(x.sum()), 27.6), lambda x: float(x.sum()))
    assert not name_for(calls, "def f(p): return np.log(p + 1e-12)")


def test_a_vector_that_only_looks_like_its_own_transpose():
    counts = np.array([3, 7, 11, 2])
    assert (
        name_for([call_of((counts / 23).astype(np.float32) * np.float32(23.000002), counts)])
        == "inexact_integers"
    )


def test_no_pattern_explains_what_only_an_authors_judge_can_see():
    class SumsToOne(Close):
        def compare(self, got, trial):
            return Verdict(None if got.sum(dtype=float) == 1 else "close")

    shares = np.array([0.1, 0.2, 0.3, 0.4])
    assert name_for([call_of(shares.astype(np.float32), shares, judge=SumsToOne())] * 3) is None


def test_a_factor_must_also_fit_the_answers_that_are_zero():
    calls = [call_of(2 * x, x) for x in (1.3, 2.9, 4.1)]
    assert name_for(calls) == "factor_2"
    assert not name_for([*calls, call_of(5.0, 0.0)])
