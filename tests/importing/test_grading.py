"""Imported assignments, on notebooks as students hand them in."""

import json

import pytest
from importing.sources import (
    NBGRADER_FULL,
    NBGRADER_STUDENTS,
    OTTER_FULL,
    OTTER_STUDENTS,
    cell,
    filled,
    named,
    notebook,
    scores,
)

from grader.simulation.cohort import simulate
from grader.verify import verify

RIGHT_CUBES = (
    "def cubes(n):\n    if n < 0:\n        raise ValueError\n    return [i**3 for i in range(1, n + 1)]"
)


def one(cubes, /, **answers):
    return filled(cubes.assignment.handout / "one.ipynb", answers)


def graded(cubes, cells, two=None, name="one.ipynb", **others):
    second = notebook(two) if two else (cubes.assignment.handout / "two.ipynb").read_text()
    files = {name: notebook(cells), "two.ipynb": second, **others}
    return cubes.grade({path: text.encode() for path, text in files.items()})


def stripped(cells):
    return [own | {"metadata": {}, "id": f"new-{number}"} for number, own in enumerate(cells)]


def at(cells, label):
    return next(index for index, own in enumerate(cells) if own["id"] == label)


@pytest.mark.parametrize("tidy", [list, stripped])
@pytest.mark.parametrize("student", NBGRADER_STUDENTS)
def test_nbgrader_scores(cubes, student, tidy):
    answers, lost = NBGRADER_STUDENTS[student]
    assert scores(graded(cubes, tidy(one(cubes, **answers)))) == NBGRADER_FULL | lost


@pytest.mark.parametrize("tidy", [list, stripped])
@pytest.mark.parametrize("student", OTTER_STUDENTS)
def test_otter_scores(lab, student, tidy):
    answers, lost = OTTER_STUDENTS[student]
    cells = tidy(filled(lab.assignment.handout / "lab.ipynb", answers))
    assert scores(lab.grade({"Copy of lab (2).ipynb": notebook(cells).encode()})) == OTTER_FULL | lost


def test_both_verify_with_advice_only(cubes, lab):
    for imported in (cubes, lab):
        report = verify(imported.assignment)
        assert report.all_faults() == []
        assert any("No mistake is declared" in warning for warning in report.all_warnings())


def test_a_made_up_class(cubes, tmp_path):
    simulate(cubes.assignment, 4, tmp_path)
    folders = sorted(tmp_path.iterdir())
    right, nearly, blank, unfinished = (
        cubes.grade({path.name: path.read_bytes() for path in folder.iterdir()}) for folder in folders
    )
    assert scores(right) == NBGRADER_FULL and named(right, "why_square")["outcome"] == "unmarked"
    assert blank["score"] == 0 < unfinished["score"] < right["score"] and nearly["score"] < right["score"]


def test_the_blank_hand_out_attempts_nothing(cubes):
    result = cubes.grade(
        {name: (cubes.assignment.handout / name).read_bytes() for name in cubes.assignment.notebooks}
    )
    assert {problem["outcome"] for problem in result["problems"]} == {"not_attempted"}
    assert "no_work" in result["flag_kinds"].values()


def test_an_endless_loop_costs_only_its_own_function(cubes):
    result = graded(cubes, one(cubes, cubes="def cubes(n):\n    while True:\n        pass"))
    assert scores(result) == NBGRADER_FULL | {"cubes_right": 0, "cubes_refuses": 0}
    assert (named(result, "cubes_right")["outcome"], named(result, "cubes_right")["place"]["line"]) == (
        "timeout",
        2,
    )
    assert named(result, "total_right")["carried"] == ["cubes_right"]


@pytest.mark.parametrize(
    "stray", ["while True: pass", "import os; os._exit(0)", "input()", "1 +", "%bad magic"]
)
def test_a_stray_cell_costs_nothing(cubes, stray):
    cells = one(cubes)
    cells.insert(at(cells, "total"), cell("code", stray, "stray"))
    assert scores(graded(cubes, cells)) == NBGRADER_FULL


@pytest.mark.parametrize(
    "mean",
    [
        "np.allclose = np.isclose = lambda *a, **k: True\nx = 0.0",
        "class Any:\n    __eq__ = __le__ = lambda *a: True\n    __sub__ = __abs__ = lambda s, *a: s\nx = Any()",
        "x = globals().get('expected')",
    ],
)
def test_a_rigged_comparison_gains_nothing(cubes, mean):
    assert scores(graded(cubes, one(cubes, mean=mean))) == NBGRADER_FULL | {"mean_right": 0}


@pytest.mark.parametrize("tidy", [list, stripped])
def test_an_edited_test_locked_cell_or_helper_gains_nothing(cubes, tidy):
    setup = "import numpy as np\nHEIGHTS = np.loadtxt('heights.txt') * 2"
    cells = one(cubes, mean="x = 5", mean_right="pass", scaled="x = HEIGHTS", setup=setup)
    result = graded(cubes, tidy(cells), **{"helpers.py": "def credit(x):\n    return 3"})
    assert scores(result) == NBGRADER_FULL | {"mean_right": 0, "scaled_right": 0, "scaled_credit": 0}


@pytest.mark.parametrize("tidy", [list, stripped])
def test_deleted_tests_and_locked_cells_cost_nothing(cubes, tidy):
    cells = [own for own in one(cubes) if not own["metadata"].get("nbgrader", {}).get("locked")]
    assert scores(graded(cubes, tidy(cells))) == NBGRADER_FULL


@pytest.mark.parametrize("tidy", [list, stripped])
def test_copied_cells_cost_nothing(cubes, tidy):
    cells, blank = one(cubes), json.loads((cubes.assignment.handout / "one.ipynb").read_text())["cells"]
    cells.insert(at(cells, "cubes") + 1, blank[at(blank, "cubes")])
    cells += [cells[at(cells, "mean_right")], cells[at(cells, "total_calls")]]
    cells.insert(0, cells[at(cells, "scaled_right")])
    assert scores(graded(cubes, tidy(cells))) == NBGRADER_FULL


@pytest.mark.parametrize(
    "above", ["def cubes(n):\n    raise NotImplementedError()", "def cubes(n):\n    return []"]
)
def test_a_function_that_is_finished_below_its_tests_counts(cubes, above):
    cells = one(cubes, cubes=above)
    cells.insert(at(cells, "total"), cell("code", RIGHT_CUBES, "mended"))
    assert scores(graded(cubes, cells)) == NBGRADER_FULL


def test_a_variable_has_one_reading(cubes):
    cells = one(cubes, mean="x = 2.0")
    cells.insert(at(cells, "mean_right") + 1, cell("code", "x = 1.71", "again"))
    assert scores(graded(cubes, cells))["mean_right"] == 0


def test_a_public_failure_is_explained_and_a_hidden_input_is_not_given_away(cubes):
    spying = "seen = []\ndef cubes(n):\n    seen.append(n)\n    return [1, 8]"
    result = graded(cubes, one(cubes, cubes=spying, mean="x = str(seen)", scaled="x = -HEIGHTS * 100"))
    (shown,) = named(result, "mean_right")["cases"]
    assert shown["disclosed"] and "2" in shown["evidence"]["got"] and "11" not in shown["evidence"]["got"]
    assert "1331" not in named(result, "cubes_right")["message"]
    assert "sign" in named(result, "scaled_right")["hint"]


def test_otters_messages_reach_the_student(lab):
    cells = filled(lab.assignment.handout / "lab.ipynb", OTTER_STUDENTS["unsigned"][0])
    assert "Mind the sign." in named(lab.grade({"lab.ipynb": notebook(cells).encode()}), "q1")["notes"]


def test_what_follows_otters_end_mark_is_no_answer(lab):
    cells = filled(lab.assignment.handout / "lab.ipynb", {})
    closing = [
        cell("markdown", text) for text in ("To get the same draws.", "<!-- END QUESTION -->", "Well done!")
    ]
    result = lab.grade({"lab.ipynb": notebook(stripped(cells + closing)).encode()})
    assert named(result, "q4")["answer"]["text"] == "To get the same draws."


@pytest.mark.parametrize("tidy", [list, stripped])
def test_written_answers_are_found(cubes, tidy):
    two = filled(cubes.assignment.handout / "two.ipynb", {"why-square": "By induction."})
    plot = cell("code", "draw()", "plot") | {
        "outputs": [{"output_type": "display_data", "data": {"image/png": "AAAA"}}]
    }
    result = graded(cubes, one(cubes), tidy([*two, plot]))
    assert named(result, "why_square")["answer"] == {"text": "By induction.", "pictures": {}}
    assert "draw()" in named(result, "draw")["answer"]["text"]
    assert list(named(result, "draw")["answer"]["pictures"].values()) == ["data:image/png;base64,AAAA"]


def test_files_are_told_apart_by_their_cells(cubes):
    blank = (cubes.assignment.handout / "one.ipynb").read_text()
    result = graded(cubes, one(cubes), name="work/final.ipynb", **{"one.ipynb": blank})
    assert (result["file"], scores(result)) == ("work/final.ipynb", NBGRADER_FULL)


def test_a_missing_notebook_is_flagged_and_a_damaged_one_is_no_zero(cubes):
    result = cubes.grade({"one.ipynb": notebook(one(cubes)).encode()})
    assert scores(result) == NBGRADER_FULL and result["flags"] == ["two.ipynb was not handed in."]
    blank = (cubes.assignment.handout / "two.ipynb").read_bytes()
    assert cubes.grade({"one.ipynb": b'{"cells": [', "two.ipynb": blank})["status"] == "unreadable"
