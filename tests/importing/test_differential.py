"""On generated tests and answers, our scores are those of plain Python.

`IMPORT_SEEDS=200 pytest tests/importing/test_differential.py` tries more.
"""

import os

import pytest
from importing import generated
from importing.sources import filled, imported, notebook, scores

from grader.engine import Engine
from grader.notebooks.grading.steps import steps_of

SEEDS = range(int(os.environ.get("IMPORT_SEEDS", "1")))
TESTS, STUDENTS = 60, 8


def compare(made, seed, expected_scores, for_doctests):
    assignment, plan, outcomes = made.assignment, made.plan, set()
    with Engine(plan) as engine:
        for number in [0, *range(seed * STUDENTS + 1, (seed + 1) * STUDENTS)]:
            answers = generated.student(number, for_doctests)
            work = notebook(filled(assignment.handout / "a.ipynb", answers))
            expected = expected_scores(answers)
            assert scores(engine.grade({"a.ipynb": work.encode()})) == expected, answers
            outcomes.update(expected.values())
    assert outcomes == {0, 1}
    # A test that the translation broke would be run as it is written, and would agree with Python for nothing.
    steps = [trial.step for problem in plan.problems for case in problem.cases for trial in steps_of(case)]
    assert not [step.text for step in steps if step.kind == "run" and step.code.startswith("assert")]
    assert sum(bool(part.outside) for step in steps for part in step.comparisons) >= TESTS // 4


@pytest.mark.parametrize("seed", SEEDS)
def test_assertions(tmp_path, seed):
    tests = generated.assertion_tests(seed, TESTS)
    made = imported(tmp_path, {"a/a.ipynb": generated.nbgrader_source(tests)}, "a", "a")
    compare(made, seed, lambda answers: generated.assertion_scores(tests, answers), for_doctests=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_doctests(tmp_path, seed):
    tests = generated.doctests(seed, TESTS)
    made = imported(tmp_path, {"a.ipynb": generated.otter_master(tests)}, "a.ipynb", "a")
    compare(made, seed, lambda answers: generated.doctest_scores(tests, answers), for_doctests=True)
