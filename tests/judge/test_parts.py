"""Answers with several parts, as in `return means, variances`."""

import numpy as np
import pytest

from grader import AnyOrder, Close, Identity, Part, UpToSign
from grader.judge.base import Trial

MEANS, VARIANCES = np.array([0.5, 1.5, 2.5]), np.array([3.5, 4.5, 5.5])
SHUFFLE = [2, 0, 1]


def passes(judge, got, expected, parts):
    return judge.compare(got, Trial({}, expected, parts)).failure_kind is None


@pytest.mark.parametrize("parts", [["means", "variances"], []])
@pytest.mark.parametrize(
    ("got", "right"),
    [
        ((MEANS[SHUFFLE], VARIANCES[SHUFFLE]), True),
        ([list(MEANS[SHUFFLE].tolist()), VARIANCES[SHUFFLE]], True),
        ({"means": MEANS[SHUFFLE], "variances": VARIANCES[SHUFFLE]}, True),
        ((VARIANCES, MEANS), False),
        ((MEANS[SHUFFLE], VARIANCES), False),
        ((MEANS, VARIANCES[:2]), False),
        (MEANS, False),
    ],
)
def test_in_any_order_parts_keep_their_places_and_components_move_together(got, right, parts):
    assert passes(AnyOrder(), got, (MEANS, VARIANCES), parts) is right


def test_in_any_order_a_number_beside_the_components_stays_where_it_is():
    expected, parts = (MEANS, np.diag(VARIANCES), 0.25), ["means", "rows", "score"]
    assert passes(AnyOrder(), (MEANS[SHUFFLE], expected[1][SHUFFLE], 0.25), expected, parts)
    assert not passes(AnyOrder(), (0.25, *expected[:2]), expected, parts)


def test_in_any_order_a_tuple_of_items_is_still_items():
    assert passes(AnyOrder(), (2.0, 1.0), (1.0, 2.0), ["low_root", "high_root"])
    assert passes(AnyOrder(), ([3], [1, 2]), ([1, 2], [3]), ["clusters"])
    assert passes(AnyOrder(), [(3, 4), (1, 2)], ((1, 2), (3, 4)), [])


@pytest.mark.parametrize("judge", [Close(), Part("mu"), Identity("mu == 3 * sigma"), UpToSign()])
@pytest.mark.parametrize(
    ("got", "right"),
    [
        ({"sigma": 0.5, "mu": 1.5}, True),
        ({"Sigma": 0.5, "MU": 1.5}, True),
        ({"mean": 1.5, "std": 0.5}, True),
        ({"sigma": 0.5, "mean": 1.5}, True),
        ({"sigma": 1.5, "mu": 0.5}, False),
        ({"std": 0.5, "mean": 1.5}, False),
        ({"mu": 1.5, "sigma": 0.5, "n": 3}, False),
        ({0: 1.5, 1: 0.5}, False),
    ],
)
def test_a_dict_stands_for_the_parts_by_name_or_else_in_order(judge, got, right):
    assert passes(judge, got, (1.5, 0.5), ["mu", "sigma"]) is right


def test_parts_whose_names_differ_only_in_case_are_kept_apart():
    assert passes(Close(), {"n": 2, "N": 1}, (1, 2), ["N", "n"])


@pytest.mark.parametrize(
    ("returned", "right"),
    [((2.5, 0.5), True), ({"cache": 9.0, "out": 2.5}, True), ((1.5, 2.5), False), (2.5, False)],
)
def test_a_part_of_what_is_returned_beside_a_changed_argument(returned, right):
    trial = Trial({}, ((2.5, 1.5), {"n": 1}), ["the result", "state"], returned_parts=["out", "cache"])
    assert (Part("out").compare((returned, {"n": 7}), trial).failure_kind is None) is right
    assert Part("state").compare((returned, {"n": 1}), trial).failure_kind is None
