"""Where no cause is known, a hint says what was seen, for which inputs, and no more."""

import numpy as np
import pandas as pd
import pytest
from hinting import call_of, hint_for, name_for

from grader import AnyOrder, Continuous
from grader.core import wire
from grader.hints.evidence import Call, Evidence
from grader.hints.rules import find_hint
from grader.judge.base import Trial, wrong
from grader.sandbox.host.calls import Reply

ROW = np.array([0.3, 1.9, 0.7, 4.1])
PARTS = ["the result", "self.size", "self.seen"]


def sent(value):
    return wire.decode(wire.encode(value))


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ([(False, True), (False, True), (False, False)], "all the others, your result is False where"),
        ([(False, True), (True, False)], "every input that was tried, your result is the opposite"),
        ([(1.3, 0.7), (5.9, 0.2), (0.1, 8.3)], "some inputs, your result is too high"),
        ([(1.3, 0.7), (0.2, 0.2)], "one of the inputs, your result is too high"),
        ([([1, [2, 3]], [1, 2, 3])], "each item should be a single value"),
        ([("B", "A"), ("B", "B"), ("B", "A"), ("B", "B")], "belongs to other inputs"),
        ([("A", "AB"), ("C", "CD"), ("E", "EFG")], "too few characters"),
        ([({1, 2}, {1, 2, 3})], "lacks some items"),
        ([(ROW - np.sin(ROW) ** 2, ROW)], "too low in each entry"),
        ([(ROW + np.sin(ROW), ROW)], "every entry is wrong"),
        ([(np.minimum(ROW, 3), ROW)], "right in some entries"),
        ([(np.array([0, 0, 4]), 4)], "not a single number"),
    ],
)
def test_a_difference_is_stated_with_the_inputs_that_show_it(results, words):
    assert words in hint_for([call_of(got, right) for got, right in results]).text


@pytest.mark.parametrize(
    ("parts", "words"), [(["xs"], "xs is still as it was"), ([], "equals the argument xs")]
)
def test_an_argument_that_comes_back_unchanged(parts, words):
    assert words in hint_for([call_of([4, 4, 1], [4, 1], {"xs": [4, 4, 1]}, parts)]).text


def test_a_table_that_is_wrong_in_one_column():
    right = pd.DataFrame({"item": ["tea", "bun"], "cost": [1.3, 2.9]})
    hint = hint_for([call_of(sent(right.assign(cost=[7.1, 0.2])), sent(right))])
    assert "only one column" in hint.text and "cost" not in hint.text


def test_a_type_that_the_judge_accepts_is_not_blamed():
    assert name_for([call_of(sent(pd.Series(ROW + np.sin(ROW))), ROW)]) != "wrong_type"
    assert name_for([call_of({1, 2}, [1, 2, 3], judge=AnyOrder())]) != "wrong_type"


@pytest.mark.parametrize(
    ("got", "name"),
    [((7, 2, 5), "not_changed"), ((7, 3, 6), "wrongly_changed"), ((None, 3, 5), "wrong_type")],
)
def test_what_a_method_did_to_its_object(got, name):
    assert name_for([call_of(got, (7, 3, 5), {"self": {"size": 2, "seen": 5}}, PARTS)]) == name


@pytest.mark.parametrize(("got", "right"), [(41, 17), (True, False), ({"a"}, {"a", "b"})])
def test_no_hint_leads_to_the_value_of_a_variable(got, right):
    assert find_hint(Evidence([call_of(got, right)], is_variable=True)) is None


def test_a_pass_on_an_empty_input_says_nothing_of_the_failures():
    failed = [call_of("a", "b", {"items": [1, 2]})] * 8
    assert hint_for([*failed, call_of("", "", {"items": []})]) is None


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (np.sqrt, "draws_too_large"),
        (np.square, "draws_too_small"),
        (lambda u: 0.25 + u / 2, "draws_distribution"),
    ],
)
def test_draws_are_blamed_for_a_side_only_if_they_lean_to_it(change, name):
    draws, judge = change(np.random.default_rng(0).random(3000)), Continuous(lambda x, arguments: x)
    assert name_for([call_of([draws], judge.expect(draws), judge=judge)]) == name


def test_an_unknown_exception_is_reported_without_its_text():
    reply = Reply(failure="error", exception="ValueError", text="ValueError: SECRET")
    raised = Call(AnyOrder(), Trial({}, 1, []), reply, wrong("error", ""))
    text = hint_for([raised, call_of(1, 1)]).text
    assert "exception for some inputs" in text and "SECRET" not in text


@pytest.mark.parametrize(
    ("body", "other_answer", "name"),
    [
        ("if x: return 1", 1, "returns_none"),
        ("for y in x: return 1", 1, "returns_none"),
        ("if x: return 1", None, "wrong_type"),
        ("return 1 if x else None", 1, "wrong_type"),
        ("if x: return 1\n else: return None", 1, "wrong_type"),
        ("while True: return x.get(1)", 1, "wrong_type"),
    ],
)
def test_a_missing_return_is_suspected_only_where_none_is_an_accident(body, other_answer, name):
    calls = [call_of(None, 3), call_of(other_answer, other_answer)]
    assert name_for(calls, f"def f(x):\n {body}") == name


def failed_property(reply):
    return Call(AnyOrder(), Trial({}, None, []), reply, wrong("property", ""), is_property=True)


@pytest.mark.parametrize(
    ("body", "results", "name"),
    [
        ("x.sort()", [None], "returns_none"),
        ("return x.reverse()", [None], "returns_none"),
        ("if x: return 1", [None], "returns_none"),
        ("if x: return 1", [None, 1], None),
        ("return Node(x)", [None], None),  # the None is an attribute that the property read
    ],
)
def test_a_property_that_gets_only_none(body, results, name):
    assert name_for([failed_property(Reply(results))], f"def f(x): \n {body}") == name


def test_an_unknown_exception_in_a_property_is_reported():
    reply = Reply(failure="error", exception="ValueError", text="ValueError: SECRET")
    assert "raises an exception" in hint_for([failed_property(reply)]).text


def test_a_changed_argument_is_not_blamed_for_a_wrong_result():
    call = call_of([5, 6], [], {"self": {"size": 2}})
    call.reply.modified = [0]
    assert "too many" in hint_for([call]).text


def test_durations_in_place_of_numbers_are_a_fault_of_type():
    days = pd.Series([3, 17])
    assert "not numbers" in hint_for([call_of(sent(pd.to_timedelta(days, "D")), sent(days))]).text


def test_one_simple_fraction_shows_no_factor():
    def hint(right):
        return name_for([call_of(right / 2, right)])

    assert hint(0.3519283) and hint(0.35) != hint(0.3519283)
