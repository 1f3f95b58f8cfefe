"""An imported test means what it meant in Jupyter, but for the kindnesses that the manual lists."""

from typing import NamedTuple

import pytest
from importing.sources import (
    answer,
    cell,
    check,
    filled,
    graded_each,
    imported,
    marked,
    notebook,
    question,
    scores,
    write,
)

from grader.errors import UsageError
from grader.notebooks.importers.importing import read_source
from grader.student.handout import Handout
from grader.verify import verify


class Row(NamedTuple):
    solution: str
    test: str | tuple[str, str | None]  # for Otter, with its saved output
    right: str | None = None  # another right answer
    wrong: str = "pass"
    given: str = ""  # a locked cell between the answer and the test


NBGRADER_ROWS = {
    "an_import_is_an_answer": Row("from math import e", "assert abs(e - 2.718) < 0.01", "e = 2.72", "e = 5"),
    "so_is_an_imported_function": Row(
        "from math import factorial", "assert factorial(5) == 120", wrong="factorial = abs"
    ),
    "a_visible_test_defines": Row("root = 2**0.5", "tol = 1e-6\nassert abs(root - 1.4142135) < tol"),
    "what_a_later_answer_uses": Row("small = 1e-7", "assert small < 1e-6", "small = tol / 2", "small = tol"),
    "an_error_ends_its_cell": Row("v = 5", "assert v == 5", "v = 5\nprint(vv)\nv = None", "v = 4\nvv\nv = 3"),
    "or_is_forgiven": Row("w = 5", "assert w == 5", "print(vv)\nw = 5"),
    "a_broken_cell_does_nothing": Row("u = 5", "assert u == 5", "u = 5", "u = 4", given="u = 0\n1 +"),
    "a_numpy_number_is_no_credit": Row("half = np.float64(0.5)", "assert half == 0.5\nnp.array([half])"),
    "capture": Row(
        "def stars(n):\n    print('*' * n)",
        "assert got.stdout == '***\\n'",
        wrong="stars = print",
        given="%%capture got\nstars(3)",
    ),
    "a_redirect_lasts": Row(
        "def hello():\n    print('hi')",
        "assert out.getvalue() == 'hi\\n'",
        given="import io, sys\nold = sys.stdout\nout = sys.stdout = io.StringIO()\nhello()\nsys.stdout = old",
    ),
    "the_last_value": Row("6 * 7", "assert _ == 42", wrong="6 * 8"),
    "a_constant_as_the_last_value": Row("42", "assert _ == 42 == Out[len(In) - 2]", wrong="41"),
    "the_value_before": Row("5", "assert __ == 5", wrong="4", given="6"),
    "await": Row(
        "async def later():\n    return 1\nfirst = await later()",
        "import asyncio\nawait asyncio.sleep(0)\nassert await later() == first == 1",
        wrong="async def later():\n    return 2\nfirst = 2",
    ),
    "timeit_runs_its_statement": Row(
        "inverse = abs", "for n in 1, 0:\n    %timeit -n 1 inverse(n)", wrong="inverse = lambda n: 1 / n"
    ),
    "timeit_gives_times": Row(
        "times = %timeit -o -n2 -r 3 1 + 1", "assert (times.loops, len(times.timings)) == (2, 3)"
    ),
    "a_test_sets_env": Row(
        "mode = lambda: __import__('os').environ['MODE']",
        "%env MODE=slow\nassert mode() == 'slow'",
        wrong="mode = str",
    ),
    "a_test_captures": Row("shout = lambda: print('A')", "%%capture heard\nshout()"),
    "for_the_next_test": Row("letter = 'A'", "assert heard.stdout == letter + '\\n'", wrong="letter = 'B'"),
    "a_test_runs_a_script": Row("given = 7", "%run -i checks/given.py 7", wrong="given = 8"),
    "and_runs_it_again": Row("given = 8", "%run -i checks/given 8", wrong="given = 7"),
    "the_last_cell": Row("sorted([2, 1])", "assert 'sorted' in In[-2]"),
    "env": Row("%env MODE=fast", "import os\nassert os.environ['MODE'] == 'fast'"),
    "annotations": Row(
        "def typed(x: int): ...", "assert typed.__annotations__ == {'x': int}", wrong="typed = abs"
    ),
    "a_module_beside_it": Row("n = 3", "from tests import test_n\ntest_n(n)", wrong="n = 4"),
    "even_with_our_name": Row("m = 3", "import grader\nassert grader.is_three(m)", wrong="m = 4"),
    "a_supplied_file_is_overwritten": Row(
        "np.savetxt('out.txt', [1])", "assert np.loadtxt('out.txt') == 1", wrong="np.savetxt('out.txt', [2])"
    ),
    "the_notebooks_own_file": Row("'mine'.upper()", "assert \"'mi\" + \"ne'\" in open('a.ipynb').read()"),
    "warnings_as_errors": Row(
        "def quiet(): ...",
        "import warnings\nwarnings.simplefilter('error')\nquiet()",
        wrong="def quiet():\n    warnings.warn('loud')",
    ),
    "a_warning_is_free": Row(
        "def one():\n    return 1",
        "warnings.resetwarnings()\nassert one() == 1",
        "def one():\n    print('x')\n    warnings.warn('loud')\n    return 1",
    ),
    "a_complaint_on_stderr": Row("k = 1", "if k != 1:\n    print('no', file=sys.stderr)", wrong="k = 2"),
    "a_deleted_name": Row("kept = 1", "old = kept\ndel kept\nassert old == 1\nkept = old", wrong="kept = 2"),
    "comes_back": Row("again = kept * 0", "assert again == 0", wrong="again = None"),
    "a_library_that_the_course_mocks": Row(
        "def solved():\n    return 2 / 4",
        "assert solved() == 0.5",
        wrong="def solved():\n    return np.linalg.solve([[4]], [2])[0]",
        given="np.linalg.solve = None",
    ),
    "a_far_larger_answer": Row(
        "evens, draws = [0, 6], np.zeros(3)",
        "assert 6 in evens\nassert np.all(draws < 1)",
        "evens, draws = list(range(0, 600_000, 2)), np.zeros(1_000_000)",
        "evens, draws = list(range(0, 600_000, 2)), np.ones(1_000_000)",
    ),
    "nan_in_a_list": Row("gaps = [np.nan, 1]", "assert gaps == [np.nan, 1]", wrong="gaps = [0, 1]"),
    "a_str_of_its_own": Row(
        "word = 'yes'",
        "assert word == 'yes'",
        "class Word(str):\n    def __eq__(self, other):\n        return self.lower() == other.lower()\nword = Word('YES')",
    ),
    "an_endless_sequence": Row(
        "import itertools\nclass Evens:\n    __iter__ = lambda self: itertools.count(0, 2)",
        "assert 4 in Evens()",
    ),
    "an_enum_as_a_key": Row(
        "import enum\nSuit = enum.Enum('Suit', 'A B')\ncount = {Suit.A: 1}",
        "assert Suit.A in count",
        wrong="import enum\nSuit = enum.Enum('Suit', 'A B')\ncount = {}",
    ),
    "the_tests_own_wildcard": Row(
        "pair = [1, 9]", "from unittest.mock import ANY\nassert pair[0] == 1 and pair[1] == ANY"
    ),
    "counted_comparisons": Row(
        "def least(a, b):\n    return min(a, b)",
        "class Spy:\n    count = 0\n    def __lt__(self, other):\n        Spy.count += 1\n        return True\n"
        "least(Spy(), Spy())\nassert Spy() < 1 and Spy.count == 2",
        wrong="def least(a, b):\n    return a",
    ),
}
PLOT_ROWS = {
    "a_cell_closes_its_figures": Row("plt.plot([0, 1])", "assert not plt.get_fignums()", wrong="del plt"),
    "so_the_next_starts_afresh": Row("plt.plot([1, 0])\nax = plt.gca()", "assert len(ax.lines) == 1"),
    "as_after_show": Row(
        "plt.plot([1, 0])\nown = plt.gca()",
        "assert len(own.lines) == 1",
        "plt.plot([5, 5])\nplt.show()\nplt.plot([1, 0])\nown = plt.gca()",
    ),
}
OTTER_ROWS = {
    "no_output_means_none": Row("find = lambda: None", ("find()", None), wrong="find = lambda: -1"),
    "also_from_an_and": Row("none = None", ("none and none == 1", None), wrong="none = 1"),
    "true_is_not_an_array": Row("k = 3", ("k == 3", "True"), "k = np.int64(3)", "k = np.array([3])"),
    "nor_is_false": Row("j = 3", ("j == 4 or j > 5", "False"), wrong="j = np.array([3])"),
    "a_class_as_jupyter_shows_it": Row("n = 3", ("type(n)", "int"), wrong="n = '3'"),
    "as_python_shows_it": Row("m = 3", ("type(m)", "<class 'int'>"), wrong="m = 3.0"),
    "of_a_library": Row("a = np.ones(2)", ("type(a)", "numpy.ndarray"), wrong="a = [1, 1]"),
    "a_value_and_not_its_text": Row(
        "d = {'a': [2], 'b': 1}",
        ("d", "{'a': [2],\n 'b': 1}"),
        "d = {'b': 1.0, 'a': [np.int64(2)]}",
        "d = {'a': (2,), 'b': 1}",
    ),
    "printing_is_free": Row(
        "f = lambda: 2", ("f()", "2"), "f = lambda: print('hi') or 2", "f = lambda: print(3)"
    ),
    "an_unsaved_output": Row("g = lambda: [7]", ("g()", None), wrong="g = lambda: [8]"),
    "an_unsaved_print": Row("h = lambda: print(7)", ("h()", None), wrong="h = lambda: print(8)"),
    "an_unsaved_object": Row("make = object", ("make()", None)),
    "ignore_does_not_cut_a_test": Row(
        "c = 8", ("def test(c):\n    assert c == 8\ntest(c) # IGNORE", None), wrong="c = 9"
    ),
    "a_value_on_the_way": Row("s = [1, 2]", ("s.pop()\ns", "[1]"), wrong="s = [1]"),
}
BESIDE = {
    "a/out.txt": "1",
    "a/checks/given.py": "import sys\nif __name__ == '__main__':\n    assert given == int(sys.argv[1])\n    sys.exit(0)",
    "a/tests.py": "def test_n(n):\n    assert n == 3",
    "a/grader.py": "def is_three(n):\n    return n == 3",
}


def right_and_wrong(made, rows):
    assignment = made.assignment
    works = {
        "right": filled(assignment.handout / "a.ipynb", {n: r.right or r.solution for n, r in rows.items()}),
        "wrong": filled(assignment.handout / "a.ipynb", {name: row.wrong for name, row in rows.items()}),
    }
    return {student: scores(result) for student, result in graded_each(made.plan, works).items()}


def for_nbgrader(root, rows, imports):
    cells = [marked("code", "imports", imports, locked=True)]
    for name, row in rows.items():
        cells.append(answer(name, f"### BEGIN SOLUTION\n{row.solution}\n### END SOLUTION"))
        if row.given:
            cells.append(marked("code", f"{name}_given", row.given, locked=True))
        cells.append(check(f"{name}_test", row.test, 1))
    return imported(root, {"a/a.ipynb": notebook(cells), **BESIDE}, "a", "a")


@pytest.fixture(scope="module")
def with_nbgrader(tmp_path_factory):
    made = for_nbgrader(tmp_path_factory.mktemp("rows"), NBGRADER_ROWS, "import numpy as np")
    return right_and_wrong(made, NBGRADER_ROWS)


@pytest.fixture(scope="module")
def with_otter(tmp_path_factory):
    cells = [cell("code", "import numpy as np")]
    for name, row in OTTER_ROWS.items():
        cells += question(name, "Write it.", cell("code", f"{row.solution} # SOLUTION", name), [row.test])
    made = imported(tmp_path_factory.mktemp("rows"), {"a.ipynb": notebook(cells)}, "a.ipynb", "a")
    return right_and_wrong(made, OTTER_ROWS)


@pytest.mark.parametrize("name", NBGRADER_ROWS)
def test_a_test_cell(with_nbgrader, name):
    assert (with_nbgrader["right"][f"{name}_test"], with_nbgrader["wrong"][f"{name}_test"]) == (1, 0)


@pytest.mark.parametrize("name", OTTER_ROWS)
def test_a_doctest(with_otter, name):
    assert (with_otter["right"][name], with_otter["wrong"][name]) == (1, 0)


def test_a_test_cell_in_another_language_is_refused(tmp_path):
    with pytest.raises(UsageError, match="%%bash"):
        for_nbgrader(tmp_path, {"shell": Row("x = 1", "%%bash\ngrep 1 out.txt")}, "")


def test_a_plot_that_a_test_draws_is_real(tmp_path):
    draws = "def draw():\n    size = 2\n\n    plt.plot(range(size), {})"
    rows = {"drawn": Row(draws.format([3, 4]), "draw()", wrong=draws.format([3]))}
    found = right_and_wrong(for_nbgrader(tmp_path, rows, "import matplotlib.pyplot as plt"), rows)
    assert found == {"right": {"drawn_test": 1}, "wrong": {"drawn_test": 0}}


def test_figures_are_closed_as_in_jupyter(tmp_path):
    found = right_and_wrong(for_nbgrader(tmp_path, PLOT_ROWS, "import matplotlib.pyplot as plt"), PLOT_ROWS)
    assert (set(found["right"].values()), set(found["wrong"].values())) == ({1}, {0})


def test_credit_is_read_from_the_text_of_the_last_value(cubes):
    texts = {"1.5": 1.5, "0": 0, "True": 3, "'1'": 3, "-1": 3, "np.array([1])": 3}
    for value, points in texts.items():
        cells = filled(cubes.assignment.handout / "one.ipynb", {})
        cells.insert(0, cell("code", f"import helpers\nhelpers.credit = lambda x: {value}", "first"))
        assert scores(cubes.grade({"one.ipynb": notebook(cells).encode()}))["scaled_credit"] == points


SHAPES = "SIDES = 4\n\n\ndef area(a, b):\n    ### BEGIN SOLUTION\n    return a * b\n    ### END SOLUTION\n"


def test_a_module_with_solutions_is_the_students(tmp_path):
    cells = [
        marked("code", "imports", "from shapes import SIDES, area", locked=True),
        check("area", "assert area(2, 3) == 6", 2),
        check("sides", "assert SIDES == 4", 1),
    ]
    assignment, plan, _ = imported(tmp_path, {"a/a.ipynb": notebook(cells), "a/shapes.py": SHAPES}, "a", "a")
    assert not [path for path in assignment.handout.iterdir() if "a * b" in path.read_text()]
    assert verify(assignment).all_faults() == []
    blank = {"a.ipynb": (assignment.handout / "a.ipynb").read_text()}
    works = {
        "right": blank | {"shapes.py": SHAPES},
        "renamed": blank | {"shapes-1.py": SHAPES},
        "wrong": blank | {"shapes.py": SHAPES.replace("*", "+")},
        "blank": blank | {"shapes.py": (assignment.handout / "shapes.py").read_text()},
        "missing": blank,
    }
    results = graded_each(plan, works)
    assert [result["score"] for result in results.values()] == [3, 3, 1, 1, 1]
    assert results["wrong"]["problems"][0]["outcome"] == "wrong" and not results["wrong"].get("flags")
    assert "misplaced_work" in results["missing"]["flag_kinds"].values()
    (assignment.handout / "shapes.py").write_text(SHAPES)
    handout = Handout(assignment.handout)
    assert handout.check(handout.work())["score"] == 3 and handout.changed() == []


def test_another_assignments_notebook_gets_no_score(lab):
    other = [cell("markdown", "# Another lab"), cell("code", "def unrelated():\n    return 1")]
    assert lab.grade({"lab.ipynb": notebook(other).encode()})["status"] == "unreadable"


def test_the_seed_beside_a_solved_notebook_is_used(tmp_path):
    stored = {"name": "q", "points": 1, "suites": [{"cases": [{"code": ">>> round(x, 4)\n0.0763"}]}]}
    cells = [
        cell("code", "import numpy as np\nx = np.random.rand() # SOLUTION"),
        cell("code", 'grader.check("q")'),
    ]
    files = {"a.ipynb": notebook(cells, otter={"tests": {"q": stored}}), "otter_config.json": '{"seed": 7}'}
    assert verify(imported(tmp_path, files, "a.ipynb", "a").assignment).all_faults() == []


def test_manual_questions_may_share_a_name(tmp_path):
    manual = question("q1", "Why?", cell("markdown", "Because."), [], "manual: true")
    tested = question("q1", "Set x.", cell("code", "x = 1 # SOLUTION"), [("x", "1")])
    write(tmp_path, {"a.ipynb": notebook(manual + manual + tested)})
    assert [own.name for own in read_source(tmp_path / "a.ipynb").written] == ["q1_2", "q1_3"]


def test_answers_that_are_assigned_together_have_a_fixed_order(tmp_path):
    """Otherwise the hand-out would depend on the hash seed, and `verify` would call it out of date."""
    names = ", ".join("hgfedcba")
    cells = [answer("all", f"{names} = range(8)"), check("t", f"assert sum([{names}]) == 28", 1)]
    plan = imported(tmp_path, {"a/a.ipynb": notebook(cells)}, "a", "a").plan
    assert plan.notebooks[0]["answers"] == {"t": list("abcdefgh")}


def test_only_a_constant_counts_as_kept_outside(tmp_path):
    tests = [
        "assert f(2) == 4",
        "if f(2) != 4:\n    raise ValueError",
        "assert f(2) == sum(map(abs, [f(1), 2]))",
    ]
    tests += ["assert callable(f)", "def check():\n    if f(2) != 4:\n        raise ValueError\ncheck()"]
    cells = [answer("f", "f = lambda x: 2 * x"), *(check(f"t{n}", code, 1) for n, code in enumerate(tests))]
    assert "2 of 5 tests keep" in imported(tmp_path, {"a/a.ipynb": notebook(cells)}, "a", "a").said
