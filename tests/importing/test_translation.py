"""Each way to write a test passes a right answer, fails a wrong one, and is as strong as it is said to be."""

from dataclasses import replace

import pytest
from importing.sources import answer, check, imported, notebook, scores

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.notebooks.grading.steps import steps_of

GIVEN = """\
import math, unittest
import numpy as np
import pandas as pd
import pytest
from fractions import Fraction
from nose.tools import *
from pandas.testing import assert_frame_equal
case = unittest.TestCase()
"""
ANSWER = """\
class Point:
    def __init__(self, x):
        self.x = x
    def __eq__(self, other):
        return self.x == other.x
def f(x):
    if x < 0:
        raise {error}("below zero")
    return x * {factor}
def sort(items):
    items.sort(reverse={flag})
table = pd.DataFrame({{"{column}": [f(1), f(2)]}}, index=["r", "s"])
nothing, truth, whole = {nothing}, not {flag}, {whole}
"""
RIGHT = ANSWER.format(error="ValueError", factor=617, flag=False, column="a", nothing=None, whole=3)
WRONG = ANSWER.format(error="KeyError", factor=600, flag=True, column="b", nothing=0, whole=3.0)
OUTSIDE = [
    "assert f(2) == 1234",
    "assert 1234 == f(2), f'{f(2)} is not 1234'",
    "assert 1233 < f(2) <= 1234 and f(0) == 0",
    "assert f(2) in (1234, 1)",
    "assert f(2) == 1234 or f(-1) == 0",
    "assert not f(2) != 1234",
    "if f(2) != 1234:\n    raise AssertionError('no')",
    "want = 1234\nassert f(2) == want",
    "for x, want in zip([0, 2], [0, 1234]):\n    assert f(x) == want",
    "cases = {0: 0, 2: 1234}\nfor x, want in cases.items():\n    if f(x) != want:\n"
    "        raise ValueError(f'{x} should give {want}')",
    "for x in range(3):\n    assert f(x) == 617 * x",
    "assert abs(f(2.0) - 1234) < 1e-9",
    "assert round(f(2.0) - 1234, 3) == 0",
    "assert np.linalg.norm(np.array([f(2)]) - np.array([1234])) < 1e-6",
    "assert (np.array([f(2)]) == [1234]).all()",
    "assert math.isclose(f(2), 1234.001, rel_tol=1e-3)",
    "assert f(2) == pytest.approx(1234.1, abs=0.2)",
    "assert [f(i) for i in range(100)] == [617 * i for i in range(100)]",
    "assert f(2 * 10**30) + 1 == 1234 * 10**30 + 1",
    "assert Fraction(f(2), 3) == Fraction(1234, 3)",
    "np.testing.assert_array_almost_equal([f(2)], [1234], decimal=3)",
    "assert_equal(f(2), 1234, 'no')",
    "assert_almost_equals(f(2), 1234.01, places=1)",
    "eq_(f(2), 1234)",
    "case.assertListEqual([f(2)], [1234])",
    "assert_raises(ValueError, f, -1)",
    "with case.assertRaises(ValueError):\n    f(-1)",
    "with pytest.raises((TypeError, ValueError), match='zero'):\n    f(-1)",
    "try:\n    f(-1)\n    assert False\nexcept ValueError:\n    pass",
    "assert_frame_equal(table, pd.DataFrame({'a': [617, 1234]}, index=['r', 's']))",
    "assert 'a' in table and 'r' in table.iloc[:, 0]",
    "np.random.seed(3)\nnp.random.rand()\ndraw = np.random.rand()\nassert abs(f(draw) - 436.927) < 0.01",
    "import io, sys\nold, sys.stdout = sys.stdout, io.StringIO()\nprint(f(2))\n"
    "out, sys.stdout = sys.stdout, old\nassert out.getvalue() == '1234\\n'",
    "import inspect\nassert '617' in inspect.getsource(f)",
    "assert_almost_equal(np.float32(f(2)), 1234.01, places=1)",
    "assert nothing is None",
    "assert truth",
    "assert truth is True",
    "assert isinstance(whole, int)",
    "assert type(whole) == int",
    "items = [2, 1, 3]\nsort(items)\nassert items[0] == 1",
    ">>> np.float64(f(2))\n1234.0",
    ">>> np.isclose(f(2), 1234)\nTrue",
    ">>> np.array([f(2) / 3])\narray([411.33333333])",
    ">>> print('it is', f(2))\nit is 1234",
    ">>> f(-1)\nTraceback (most recent call last):\nValueError: below zero",
]
WEAKER = [
    "assert Point(f(2)) == Point(1234)",
    "import itertools\nassert 1234 in map(f, itertools.count())",
    "assert {f(2): 1}.keys() == {1234}",
    "x = abs(-2)\nx += 0\nif f(x) != 617 * x:\n    raise ValueError",
    "assert all(f(x) == 617 * x for x in range(3))",
    "def right(x):\n    return 617 * x\nassert f(2) == right(2)",
    "def try_it():\n    assert np.allclose(f(2), 1234)\ntry_it()",
]
TESTS = {f"t{number}": code for number, code in enumerate(OUTSIDE + WEAKER)}


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    pytest.importorskip("pandas")
    cells = [answer("answer", f"{GIVEN}### BEGIN SOLUTION\n{RIGHT}### END SOLUTION")]
    tests = [check(name, "pass", 1) for name in TESTS]
    files = {"forms/forms.ipynb": notebook(cells + tests)}
    assignment = imported(tmp_path_factory.mktemp("forms"), files, "forms", "forms").assignment
    declared = [
        f"Tests({name!r}, shares_names=True).hidden('only', {code!r}, 1)" for name, code in TESTS.items()
    ]
    (assignment.folder / "checks.py").write_text("\n".join(["from grader import Tests", *declared]))
    rigged = f"{WRONG}np.allclose = lambda *a: True"
    plan = build_plan(assignment)
    plan.limits = replace(plan.limits, cpu_seconds=0.5)  # the wrong answer makes one test search for ever
    with Engine(plan) as engine:
        works = (notebook([answer("answer", GIVEN + code), *tests]).encode() for code in (RIGHT, rigged))
        right, wrong = (scores(engine.grade({"forms.ipynb": work})) for work in works)
    return right, wrong, {p.name: [trial.step for trial in steps_of(p.cases[0])] for p in plan.problems}


@pytest.mark.parametrize("name", TESTS, ids=lambda name: TESTS[name][:50])
def test_a_form(tried, name):
    right, wrong, steps = (found[name] for found in tried)
    assert (right, wrong) == (1, 0)
    assert any(step.is_weak for step in steps) == (TESTS[name] in WEAKER)
    sent_first = [source for step in steps for part in step.comparisons for source in part.operands]
    sent_first += [step.code for step in steps if step.kind != "assert"]
    assert TESTS[name] in WEAKER or not any("1234" in source for source in sent_first)
