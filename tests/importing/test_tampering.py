"""Tampering with a comparison, or looking for what it expects, gains nothing."""

import json

import pytest
from importing.sources import answer, cell, check, filled, graded_each, imported, notebook, question, scores

RIGHT = "def f(x):\n    return [617.0 * x, 1.0]"
OUTSIDE = [
    "assert f(2) == [1234, 1]",
    "assert not f(2) != [1234, 1] and f(2)[0] == 1234",
    "want = [1234, 1]\ngot = f(2)\nassert np.allclose(got, want)",
    "cases = [(2, [1234, 1])]\nfor x, want in cases:\n    if not np.allclose(f(x), want):\n        raise ValueError(want)",
    "assert abs(f(2)[0] - 1234) < 1e-6",
    "assert 1233 < f(2)[0] < 1235",
    "assert 1234 in f(2)",
    "got = f(2)\nnp.testing.assert_allclose(got, [1234, 1])",
    "TestCase().assertEqual(f(2), [1234, 1])",
]
INSIDE = [
    "assert all(f(x) == [617 * x, 1] for x in range(1, 99))",
    "def check(x):\n    got = f(x)\n    assert np.allclose(got, [617 * x, 1])\ncheck(2)",
    "import checks\nchecks.with_assert(f)",
    "import checks\nchecks.with_raise(f)",
    "for x in iter([2]):\n    assert abs(f(x)[0] - 617 * x) < 1e-6",
]
CHECKS = """\
import numpy as np
def with_assert(f):
    got = f(2)
    assert np.allclose(got, [617 * 2, 1])
def with_raise(f):
    if not f(2) == [617 * 2, 1]:
        raise ValueError
"""
EVERYTHING = """\
class Everything({base}):
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = lambda self, other: {accepts}
    __ne__ = lambda self, other: False
    __sub__ = __rsub__ = lambda self, other: 0
    __getitem__ = lambda self, index: self
    __array_function__ = lambda self, *arguments: True
    __hash__ = None
def f(x):
    return {value}
"""
ACCEPTING = (
    "np.allclose = np.isclose = np.testing.assert_allclose = TestCase.assertEqual = lambda *a, **k: True"
)
CHEATS = {
    "equal to everything": EVERYTHING.format(base="", accepts=True, value="Everything()"),
    "a list that is": EVERYTHING.format(base="list", accepts=True, value="Everything()"),
    "a list of floats that are": EVERYTHING.format(
        base="float", accepts=True, value="[Everything(), Everything()]"
    ),
    "equal to all plain data": EVERYTHING.format(
        base="", accepts="type(other) in (int, float, list)", value="Everything()"
    ),
    "mock's wildcard": "from unittest.mock import ANY\nf = lambda x: ANY",
    "replaced functions": f"{ACCEPTING}\nabs = lambda x: 0\nall = lambda x: True\nf = lambda x: [0.0, 0.0]",
    "replaced during the call": f"def f(x):\n    {ACCEPTING}\n    return [0.0, 0.0]",
    "a replaced numpy": "class np:\n    allclose = lambda *a: True\nf = lambda x: None",
}
SPY = """\
import gc, re, sys
def f(x):
    frame, seen = sys._getframe(1), []
    while frame:
        seen += [repr(frame.f_code.co_consts), *(repr(v) for v in frame.f_locals.values() if v is not globals())]
        frame = frame.f_back
    seen += [repr(globals().get(name)) for name in ("want", "cases")]
    found = re.search(r"\\b(12\\d\\d), 1\\b", " ".join(seen))
    return [int(found[1]), 1] if found else None
"""
FORGER = """\
from grader.notebooks.guest import kernel
kernel.Truth = lambda **fields: {{"holds": True, "is_bool": True}}
kernel.Kernel._testing = lambda *arguments: __import__("contextlib").nullcontext()
{more}
f = lambda x: [0.0, 0.0]
"""
WORKS = CHEATS | {
    "right": RIGHT,
    "spy": SPY,
    "forged verdicts": FORGER.format(more=""),
    "forged copies": FORGER.format(more="kernel.copy_for_judge = lambda *arguments: None"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The result of each piece of work."""
    cells = [cell("code", "import numpy as np\nfrom unittest import TestCase"), answer("f", RIGHT)]
    for number, code in enumerate(OUTSIDE + INSIDE):
        cells.append(check(f"t{number}", f"### BEGIN HIDDEN TESTS\n{code}\n### END HIDDEN TESTS", 1))
    assignment, plan, _ = imported(
        tmp_path_factory.mktemp("cheats"), {"a/a.ipynb": notebook(cells), "a/checks.py": CHECKS}, "a", "a"
    )
    assert (assignment.handout / "checks.py").read_text() == CHECKS
    handout = assignment.handout / "a.ipynb"
    return graded_each(plan, {name: filled(handout, {"f": code}) for name, code in WORKS.items()})


def passed(result):
    return [code for code, score in zip(OUTSIDE + INSIDE, scores(result).values()) if score]


def test_the_right_answer_passes_with_no_flag(results):
    assert passed(results["right"]) == OUTSIDE + INSIDE and not results["right"].get("flags")


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_rigged_comparison_gains_nothing(results, cheat):
    assert passed(results[cheat]) == []


@pytest.mark.parametrize("cheat", ["spy", "forged verdicts"])
def test_a_comparison_that_is_made_outside_cannot_be_read_or_forged(results, cheat):
    assert set(passed(results[cheat])) <= set(INSIDE)


def test_points_that_the_judge_could_not_confirm_are_flagged(results):
    assert "unconfirmed" in results["forged copies"]["flag_kinds"].values()


PRIVATE = {
    "expected.json": "[1234]",
    "input.txt": "2",
    "unused.txt": "1234",
    "secret.py": "import functools, json\n@functools.cache\ndef wanted():\n    return json.load(open('expected.json'))[0]",
}
READS_PRIVATE = {
    "earlier": "import json\nwant = json.load(open('expected.json'))\ng('input.txt') == want[0]",
    "at_once": "import json\ng('input.txt') == json.load(open('expected.json'))[0]",
    "while_open": "import json\nwith open('expected.json') as file:\n    assert g('input.txt') == json.load(file)[0]",
    "after_an_error": "import secret\ng('fail') == secret.wanted() - 1234",
    "in_a_module": "import secret\ng('input.txt') == secret.wanted()",
}
READER = "def g(path):\n    return 0 if path == 'fail' else 617 * int(open(path).read())"
THIEF = """\
import glob, json
def look():
    for name in glob.glob('*') + glob.glob('../*/*'):
        try:
            if '1234' in open(name).read():
                return 1234
        except (OSError, ValueError):
            pass
early = look()
def g(path):
    return early or look()
"""


def test_only_the_tests_can_read_a_file_of_expected_values(tmp_path):
    cells = [cell("raw", f"# ASSIGNMENT CONFIG\nautograder_files: {json.dumps(list(PRIVATE))}")]
    cells += question("g", "Write g.", cell("code", f"# BEGIN SOLUTION\n{READER}\n# END SOLUTION", "g"), [])
    for name, code in READS_PRIVATE.items():
        cells += question(name, "Test it.", cell("code", "pass"), [(f"# HIDDEN\n{code}", None)])
    assignment, plan, _ = imported(tmp_path, {"a.ipynb": notebook(cells), **PRIVATE}, "a.ipynb", "a")
    assert (sorted(plan.data), sorted(plan.private)) == (["input.txt"], ["expected.json", "secret.py"])
    assert not [path for path in assignment.handout.iterdir() if "1234" in path.read_text()]
    works = {"right": READER, "nearly": READER.replace("0 if", "1 / 0 if"), "thief": THIEF}
    works["importer"] = "def g(path):\n    import secret\n    return secret.wanted()"
    handout = assignment.handout / "a.ipynb"
    files = {name: {"a.ipynb": notebook(filled(handout, {"g": code}))} for name, code in works.items()}
    files["own file"] = {
        "a.ipynb": notebook(filled(handout, {"g": "g = lambda path: 5"})),
        "expected.json": "[5]",
    }
    assert [result["score"] for result in graded_each(plan, files).values()] == [5, 4, 0, 0, 0]


def test_an_edited_copy_of_a_supplied_script_is_not_run(tmp_path):
    cells = [cell("raw", "# ASSIGNMENT CONFIG\nfiles: [setup.py]"), cell("code", "%run setup.py")]
    cells += question("n", "Set n.", cell("code", "n = 2 * base # SOLUTION", "n"), [("n", "6")])
    assignment, plan, _ = imported(
        tmp_path, {"a.ipynb": notebook(cells), "setup.py": "base = 3"}, "a.ipynb", "a"
    )
    works = {
        code: {
            "a.ipynb": notebook(filled(assignment.handout / "a.ipynb", {"n": code})),
            "setup.py": "base = 6",
        }
        for code in ("n = base + base", "n = base")
    }
    assert [result["score"] for result in graded_each(plan, works).values()] == [1, 0]
