"""The short forms mean what the decorators mean, in one file or in a folder."""

import sys

import numpy as np
import pytest
from classroom import write

from grader.author.checks import load_checks
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.titles import first_sentence
from grader.errors import AuthorError
from grader.sandbox.guest.runner import load_code
from grader.sandbox.packing import pack

REFERENCE = """
import numpy as np

def apply(f, x, y, power=2):
    return f(x) * y ** power

rate = 0.25
"""
HEAD = """
import numpy as np
import reference
from grader import Close, Problem, Variable

problem, rate = Problem(reference.apply), Variable("rate", points=1)
problem.example(f=np.exp, x=1.0, y=3.0)
"""
SHORT = """
problem.case("drawn", "Draws in order.", points=2, y=lambda rng: rng.random(), f=np.sin, x=lambda rng: rng.random(2))
problem.case("made", "Makes them all.", lambda rng: [dict(f=lambda t: t + 1, x=rng.random(), y=y) for y in (2, 3)],
    points=1, judge=Close(rtol=1e-3), time_factor=2)
halved = problem.mistake("halved", "Half.", result=lambda right: right / 2)
problem.mistake("swapped", "Swapped.", given=lambda y, x: dict(x=y, y=x), result=lambda right, y: right + y)
problem.mistake("cubed", given=dict(power=3), hint="Cubed.")
problem.mistake("adds", "Adds.", lambda y, f, x: halved(f, x, y) + offset(), hidden_only=True)
rate.mistake("percent", "Per cent.", result=lambda right: 100 * right)
"""
LONG = '''
@problem.case(2)
def drawn(rng):
    """Draws in order."""
    return dict(y=rng.random(), f=np.sin, x=rng.random(2))

@problem.case(1, Close(rtol=1e-3), 2)
def made(rng):
    """Makes them all."""
    for y in 2, 3:
        yield dict(f=lambda t: t + 1, x=rng.random(), y=y)

@problem.mistake
def halved(f, x, y, power=2):
    """Half."""
    return reference.apply(f, x, y, power) / 2

@problem.mistake
def swapped(f, x, y, power=2):
    """Swapped."""
    return reference.apply(f, y, x, power) + y

@problem.mistake(name="cubed")
def third_power(f, x, y, power=2):
    """Cubed."""
    return reference.apply(f, x, y, 3)

@problem.mistake(hidden_only=True)
def adds(f, x, y, power=2):
    """Adds."""
    return halved(f, x, y) + offset()

@rate.mistake
def percent():
    """Per cent."""
    return 100 * reference.rate
'''
TAIL = "\ndef offset():\n    return 7\n"
LOOP = """
for k in 1.5, 2.5:
    problem.case(f"short_{k}", "Short.", points=1, f=lambda t: k * t, x=1, y=lambda rng: k)
    problem.mistake(f"times_{k}", "Scaled.", result=lambda right: k * right)

    @problem.case(points=1, name=f"long_{k}")
    def soft(rng):
        return dict(f=np.abs, x=k, y=1)

    @problem.property(points=1, name=f"holds_{k}")
    def holds(apply):
        assert apply(np.abs, k, 1) == k
"""


def assignment(root, files):
    fixed = {"assignment.yaml": "title: T\nseed: the-secret\npoints: 4\n", "reference.py": REFERENCE}
    write(root / "solutions/ps", fixed | files)
    return Course(root).assignment("ps")


@pytest.mark.parametrize(
    "files",
    [
        {"checks.py": HEAD + SHORT + TAIL},
        {"checks/z.py": HEAD, "checks/a.py": "from .z import *" + SHORT + TAIL, "checks/._a.py": "\0"},
        {"checks/__init__.py": HEAD, "checks/part/1-a.py": "from checks import *" + SHORT + TAIL},
        {"checks.py": HEAD, "checks/a.py": "from checks import *" + SHORT + TAIL},
    ],
)
def test_the_same_plan_as_with_decorators(tmp_path, files):
    long = build_plan(assignment(tmp_path / "long", {"checks.py": HEAD + LONG + TAIL}))
    assert [len(problem.hints) for problem in long.problems] == [4, 1]
    assert build_plan(assignment(tmp_path / "short", files)).to_json() == long.to_json()
    assert not [name for name in sys.modules if name.partition(".")[0] == "checks"]


def test_short_mistakes_are_packed_as_a_students_code(tmp_path):
    head = HEAD + "import checks.shared\n"
    files = {
        "checks/a.py": head + SHORT.replace("offset()", "checks.shared.offset()"),
        "checks/shared.py": TAIL,
    }
    function, variable = load_checks(assignment(tmp_path, files)).problems
    packed = [pack(wrong, secret=True, name="apply") for wrong in function.mistakes.values()]
    assert [load_code(code)(np.negative, 2, y=3) for code in packed] == [-9, -9, -54, -2]
    assert not [code for code in packed if "import" in code.source]
    assert load_code(pack(variable.mistakes["percent"], secret=True))() == 25


@pytest.mark.parametrize("loop", [LOOP, "def declare():" + LOOP.replace("\n", "\n    ") + "\ndeclare()"])
def test_a_loop_gives_each_turn_its_own_values(tmp_path, loop):
    problem = build_plan(assignment(tmp_path, {"checks.py": HEAD + loop})).problems[0]
    trials = {case.name: case.trials[0] for case in problem.cases}
    for k in 1.5, 2.5:
        assert (trials[f"short_{k}"].expected, trials[f"long_{k}"].expected) == (k**3, k)
        assert f"k = {k}" in trials[f"holds_{k}"].arguments["check"].source
        assert trials["long_1.5"].mistakes[f"times_{k}"]["trace"] == 1.5 * k


def test_an_error_in_the_folder_names_its_file(tmp_path):
    files = {"checks/a.py": HEAD, "checks/b.py": "from .a import *\nproblem.case('c', 'C.', points=1, x=1)"}
    with pytest.raises(
        AuthorError, match=r"^solutions/ps/checks/b.py, line 2: the case gives no value for f"
    ):
        build_plan(assignment(tmp_path, files))


@pytest.mark.parametrize(
    ("docstring", "title"),
    [
        ("The mean of x. Divide by N.", "The mean of x."),
        ("The mean of x\n    Args:\n        x: numbers", "The mean of x"),
        ("\n    The mean\n    x: an array\n    ", "The mean"),
        ("The mean\n    >>> mean([1])", "The mean"),
        ("The mean of the\n    numbers in x.\n    x is an array.", "The mean of the numbers in x."),
        ("The slope w.r.t. w, e.g. 0.5 in Eq. 3. Return it.", "The slope w.r.t. w, e.g. 0.5 in Eq. 3."),
        ("Is n prime? n is positive.", "Is n prime?"),
        (None, ""),
    ],
)
def test_a_title_is_the_first_sentence_or_line(docstring, title):
    assert first_sentence(docstring) == title
