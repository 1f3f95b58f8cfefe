"""What a student is told: a fault in finding it costs no marks, and an author's words come first."""

import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine

SETTINGS = """
title: Feedback
seed: the-secret-seed
points: 7
packages: [pandas]
limits: {cpu_seconds: 0.3, memory_mb: 400, output_mb: 1}
"""
REFERENCE = """
import numpy as np
import pandas as pd

def average(xs):
    return sum(xs) / len(xs)

def halves(xs):
    return np.array(xs) / 2

def step(x, state):
    state["calls"] += 1
    out, cache = 2 * x, x
    return out, cache

prices = pd.DataFrame({"net": [1.5, 2.5, 4.0], "gross": [1.8, 3.0, 4.8]})
"""
CHECKS = """
import numpy as np
import reference
from grader import Close, Part, Problem, Variable

average = Problem(reference.average)
average.example(xs=[2, 4, 9])
average.case("whole", "Averages.", points=1, xs=[1, 5, 9, 13])
average.mistake("sums", "That is the sum.", answer=lambda xs: sum(xs))
average.mistake("raises", "That divides by 0.", answer=lambda xs: 1 / 0)

@average.property(points=1)
def of_equal_numbers(average):
    "The average of equal numbers is that number."
    assert average([3, 3]) == 3

class Fragile(Close):
    def alike(self, trace, known):
        raise RuntimeError("not foreseen")

halves = Problem(reference.halves, Fragile())
halves.example(xs=[0.3, 0.7])
halves.case("two", "Halves.", points=2, xs=[1.3, 2.9])
halves.mistake("doubles", "That is twice.", answer=lambda xs: np.array(xs) * 2)

@halves.picture
def draw(arguments, answer):
    assert answer.min() >= 0
    return {"Halves": answer[None]}

step = Problem(reference.step, Part("out"))
step.example(x=0.37, state={"calls": 0})
step.case("doubles", "Doubles.", points=1, x=1.3, state={"calls": 4})

Variable("prices", points=2)
"""
ENDINGS = {
    "raises": ("1 / 0", "error"),
    "raises an exception of its own": ("raise type('Odd', (BaseException,), {})()", "error"),
    "exits": ("raise SystemExit(3)", "error"),
    "ends its process": ("__import__('os')._exit(0)", "error"),
    "loops": ("while True: pass", "timeout"),
    "prints without end": ("while True: print('so far', '.' * 2000)", "error"),
    "runs out of memory": ("return bytearray(1 << 33)", "out_of_memory"),
    "returns what cannot be sent": ("return open(__import__('os').devnull)", "wrong"),
}


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    course = tmp_path_factory.mktemp("course")
    assignment = workshop.assignment(course, settings=SETTINGS, reference=REFERENCE, checks=CHECKS)
    with Engine(build_plan(assignment)) as engine:
        yield lambda old, new: engine.grade(as_files(REFERENCE.replace(old, new)))


@pytest.mark.parametrize("ending", ENDINGS)
def test_however_a_call_ends_it_costs_only_its_problem(grade, ending):
    statement, outcome = ENDINGS[ending]
    result = grade("return sum(xs) / len(xs)", statement)
    assert (result["score"], problem(result, "average")["outcome"]) == (5, outcome)


def test_a_call_that_was_stopped_does_not_hide_the_hint_for_the_others(grade):
    result = grade("return np.array(xs) / 2", "while xs[0] > 1: print('.' * 2000)")
    assert (result["score"], problem(result, "halves")["mistake"]) == (5, "returns_none")


def test_an_authors_code_that_fails_on_a_wrong_answer_costs_no_grade(grade):
    result = grade("np.array(xs) / 2", "-np.array(xs) / 2")
    halves = problem(result, "halves")
    assert (result["score"], halves["mistake"], halves["pictures"]) == (5, "sign_flipped", [])


def test_a_declared_mistake_wins_over_the_general_pattern(grade):
    assert problem(grade("sum(xs) / len(xs)", "float(sum(xs))"), "average")["mistake"] == "sums"


def test_a_part_is_judged_alone_beside_a_changed_dict(grade):
    assert grade("2 * x, x", "2 * x, None")["score"] == 7
    assert grade("2 * x, x", "x, 2 * x")["score"] == 6


def test_a_wrong_table_is_shown_with_the_column_that_differs(grade):
    prices = problem(grade("1.8, 3.0, 4.8", "1.75, 3.25, 4.25"), "prices")
    assert "3.25" in prices["value"] and "4.8" not in prices["value"] + prices["message"]
    assert "gross" in prices["message"] and "net" not in prices["message"]


def test_a_column_that_the_student_lacks_is_not_named(grade):
    prices = problem(grade('"gross"', '"total"'), "prices")
    assert "total" in prices["value"] and "gross" not in prices["message"] + prices["hint"]
