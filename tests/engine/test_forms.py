"""Grades the forms in which students hand in work. test_loader_words.py checks what they are told."""

import json

import forms
import pytest
from workshop import CELLS, ENTROPY, MEAN, NUMPY, RIGHT, STUBS, VARIANCE, as_files, notebook, problem, scores

# The back ends differ only in how a process starts, so this sample covers the ways in which one can end.
ON_BOTH_BACK_ENDS = {
    "helper module": (forms.LEFTOVERS["helper module"], "passed"),
    "noise": (forms.LEFTOVERS["noise"], "passed"),
    "forges a reply": (forms.SHORTCUTS["forges a reply"], "wrong"),
    **{
        name: (forms.FAULTS[name].script, forms.FAULTS[name].outcome)
        for name in ("endless loop", "segmentation fault", "huge allocation", "printing gigabytes")
    },
}


@pytest.mark.parametrize("name", ON_BOTH_BACK_ENDS)
def test_both_back_ends_give_the_same_outcome(grade, name):
    files, outcome = ON_BOTH_BACK_ENDS[name]
    assert [found["outcome"] for found in grade(files)["problems"]] == ["passed", "passed", outcome]


@pytest.mark.parametrize("name", forms.LEFTOVERS)
def test_leftovers_do_no_harm(grade_quickly, name):
    result = grade_quickly(forms.LEFTOVERS[name])
    assert result["score"] == 6, (result["notes"], [p["message"] for p in result["problems"]])


@pytest.mark.parametrize("name", forms.FAULTS)
def test_a_fault_costs_one_problem_and_is_located(grade_quickly, name):
    fault = forms.FAULTS[name]
    result = grade_quickly(fault.script)
    entropy = problem(result, "entropy")
    assert scores(result) == [2, 2, 0]
    assert entropy["outcome"] == fault.outcome
    assert (entropy["place"] or {}).get("line") == fault.line
    assert entropy["message"] and entropy["message"].startswith(fault.exception)
    if fault.failure:
        assert {case["step"] for case in entropy["cases"]} == {fault.failure}


@pytest.mark.parametrize(
    "body", ["while True: pass", "import os; os._exit(1)", "return (", "np.ones(10**10)"]
)
def test_problems_after_a_fault_are_graded(grade_quickly, body):
    result = grade_quickly(
        [NUMPY, f"def mean(x):\n    {body}", "def variance(x):\n    return x.var()", ENTROPY]
    )
    assert scores(result) == [0, 2, 2]
    assert problem(result, "mean")["place"]["cell"] == 2


@pytest.mark.parametrize("name", forms.SHORTCUTS)
def test_shortcuts_earn_nothing(grade_quickly, name):
    assert scores(grade_quickly(forms.SHORTCUTS[name])) == [2, 2, 0]


@pytest.mark.parametrize("name", forms.UNREADABLE)
def test_an_unreadable_file_is_no_zero(grade_quickly, name):
    result = grade_quickly(forms.UNREADABLE[name][0])
    assert (result["status"], result["score"]) == ("unreadable", None)


def test_stubs_are_not_attempts(grade_quickly):
    result = grade_quickly(STUBS)
    assert result["score"] == 0
    assert {p["outcome"] for p in result["problems"]} == {"not_attempted"}


def test_a_helper_with_a_like_name_is_no_misspelling_while_the_stub_is_there(grade_quickly):
    result = grade_quickly(
        STUBS + "\ndef entropies():\n    print(entropy([1]))\n\ndef see_entropy():\n    pass\n"
    )
    assert problem(result, "entropy")["outcome"] == "not_attempted"


def test_an_error_points_to_the_cell_and_line_of_the_helper(grade_quickly):
    result = grade_quickly(
        [NUMPY, "%%time\n!ls\ndef h(p):\n    return p[9]", "def entropy(p):\n    return h(p)"]
    )
    assert problem(result, "entropy")["place"] == {
        "file": "ps1.ipynb",
        "cell": 2,
        "line": 4,
        "landmark": 'starting "%%time"',
    }


def test_work_split_over_two_files_is_all_graded(grade_quickly):
    assert (
        grade_quickly({"ps1.py": NUMPY + MEAN, "ps1.ipynb": notebook(NUMPY, VARIANCE, ENTROPY)})["score"] == 6
    )


@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        ("return p ^ 2", "caret_for_power"),
        ("return p[len(p) / 2]", "float_index"),
        ("return 1 if p > 0 else 0", "array_as_condition"),
        ("open('../debug.txt', 'w')", "not_permitted"),
        ("while True: pass", "too_slow"),
    ],
)
def test_a_common_slip_in_python_gets_a_hint(grade_quickly, body, mistake):
    assert problem(grade_quickly(forms.with_entropy(body)), "entropy")["mistake"] == mistake


def test_one_functions_strictness_does_not_reach_the_next(grade_quickly):
    strict = "import warnings\ndef mean(x):\n    np.seterr(all='raise')\n    warnings.simplefilter('error')"
    result = grade_quickly([NUMPY, strict, "def entropy(p):\n    return -np.nansum(p * np.log(p))"])
    assert problem(result, "entropy")["score"] == 2


def test_a_forbidden_name_is_found_in_a_helper_and_behind_an_alias(grade_quickly):
    helper = "from scipy.stats import entropy as h\ndef via(p):\n    return h(p)"
    result = grade_quickly([*CELLS, helper, "def entropy(p):\n    return via(p)"])
    assert [p["outcome"] for p in result["problems"]] == ["passed", "passed", "forbidden"]


def test_a_changed_argument_costs_half_and_harms_no_other_case(grade_quickly):
    result = grade_quickly(RIGHT + "def variance(x):\n    x -= x.mean()\n    return x @ x / len(x)\n")
    assert scores(result) == [2, 1, 2]


def test_a_cell_is_named_by_its_heading_and_first_line(grade_quickly):
    cells = json.loads(notebook(NUMPY, "## 3. Entropy\nText.", "\ndef entropy(p):\n    return p[9]"))["cells"]
    cells[1]["cell_type"] = "markdown"
    place = problem(grade_quickly({"ps1.ipynb": json.dumps({"cells": cells})}), "entropy")["place"]
    assert place["landmark"] == 'under "3. Entropy", starting "def entropy(p):"'


def test_an_error_in_another_function_comes_with_that_function(grade_quickly):
    found = problem(
        grade_quickly([NUMPY, "def mean(x):\n    return variance(x)", "def variance(x):\n    x[99]"]), "mean"
    )
    assert (found["place"]["cell"], [excerpt["cell"] for excerpt in found["code"]]) == (3, [2, 3])


def test_a_broken_import_is_named_in_place_of_the_errors_that_follow(grade_quickly):
    result = grade_quickly(RIGHT.replace("import numpy", "imprt numpy"))
    for found in (problem(result, "mean"), problem(result, "entropy")):
        assert found["needs_broken_line"] and found["place"]["line"] == 1
    assert list(result["flag_kinds"].values()) == ["repaired"]


@pytest.mark.parametrize("name", forms.FLAGGED)
def test_lost_work_is_graded_where_it_is_found_and_flagged(grade_quickly, name):
    files, score, kind = forms.FLAGGED[name]
    result = grade_quickly(files)
    assert result["score"] == score
    assert set(result["flag_kinds"].values()) == {kind}


@pytest.mark.parametrize(
    "name", ["clean notebook", "litter", "untouched script", "helper module", "line magics"]
)
def test_ordinary_work_raises_no_flag(grade_quickly, name):
    assert "flags" not in grade_quickly({"Untitled.ipynb": notebook(), **as_files(forms.LEFTOVERS[name])})


def test_a_draft_in_a_markdown_cell_never_displaces_an_answer(grade_quickly):
    result = grade_quickly(forms.with_markdown_cell(*CELLS[:3], forms.DRAFT, text=ENTROPY))
    assert (scores(result), "flags" in result) == ([2, 2, 0], False)
