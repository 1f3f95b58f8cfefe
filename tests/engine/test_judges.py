"""What a judge may ask of the engine."""

import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine

REFERENCE = """
def double(x):
    return 2 * x
"""
CHECKS = """
import reference
from grader import Close, Problem

class AlsoAt(Close):
    def __init__(self, other):
        super().__init__()
        self.other = other

    def around(self, public):
        other = self.other
        return lambda call, arguments: [call(), call(x=arguments["x"] + other)]

double = Problem(reference.double, AlsoAt(1.5))
double.case("two", "Two.", points=1, x=2.0)
double.mistake("squares", "It squares.", answer=lambda x: x * x)
"""


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    assignment = workshop.assignment(tmp_path_factory.mktemp("course"), reference=REFERENCE, checks=CHECKS)
    with Engine(build_plan(assignment)) as engine:
        yield lambda code, name: problem(engine.grade(as_files(code)), name)


def test_a_judge_makes_the_call_for_the_reference_the_mistakes_and_the_student(grade):
    assert grade(REFERENCE, "double")["outcome"] == "passed"
    assert grade("def double(x):\n    return x ** 2", "double")["mistake"] == "squares"


FINES = """
def fine(days):
    if days < 0:
        raise ValueError(days)
    return 0.37 * days

def in_one(a, b):
    return a ^ b
"""
CHECKS_OF_FINES = """
import reference
from grader import Problem

fine, in_one = Problem(reference.fine), Problem(reference.in_one)
fine.example(days=0.0)
fine.case("late", "Late.", points=1, days=lambda rng: rng.uniform(1, 9))
fine.case("early", "Early.", points=1, days=lambda rng: -rng.uniform(1, 9))
fine.mistake("clamps", "You return 0.", given=lambda days: dict(days=max(days, 0)))
fine.mistake("absolute", "You drop the sign.", given=lambda days: dict(days=abs(days)))
fine.mistake("looks_up", "That is a KeyError.", answer=lambda days: {}[days] if days < 0 else 0.37 * days)
in_one.case("letters", "Letters.", points=1, a=set("abcd"), b=set("cdef"))
in_one.mistake("one_side", "Some are only in b.", answer=lambda a, b: a - b)
"""


@pytest.fixture(scope="module")
def grade_fines(tmp_path_factory):
    root, settings = (
        tmp_path_factory.mktemp("fines"),
        "format: 2\ntitle: Fines\nseed: a-secret-seed\npoints: 3\n",
    )
    assignment = workshop.assignment(root, reference=FINES, checks=CHECKS_OF_FINES, settings=settings)
    with Engine(build_plan(assignment)) as engine:
        yield lambda old, new: engine.grade(as_files(FINES.replace(old, new)))


@pytest.mark.parametrize(
    ("instead", "mistake"),
    [
        ("return 0", "clamps"),
        ("days = -days", "absolute"),
        ("raise KeyError", "looks_up"),
        ("pass", "should_raise"),
        ("return", "should_raise"),
        ("raise TypeError", "other_exception"),
    ],
)
def test_where_an_exception_is_due_a_mistake_is_known_by_what_it_does_instead(grade_fines, instead, mistake):
    assert problem(grade_fines("raise ValueError(days)", instead), "fine")["mistake"] == mistake


def test_one_set_names_a_mistake(grade_fines):
    assert problem(grade_fines("a ^ b", "a - b"), "in_one")["mistake"] == "one_side"
    assert problem(grade_fines("a ^ b", "b - a"), "in_one")["mistake"] != "one_side"


def test_staff_are_told_of_full_marks_for_an_answer_that_fails_an_example(grade_fines):
    result = grade_fines("days < 0", "days <= 0")
    assert result["score"] == 3 and list(result["flag_kinds"].values()) == ["weak_cases"]
    assert result["flags"][0].startswith("fine has full marks")
    assert "flags" not in grade_fines("days < 0", "0 > days")
