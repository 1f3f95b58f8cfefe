"""Each slip has an edit that undoes it. Here the edits are run in this process."""

import contextlib

import numpy as np
import pytest

from grader.hints.code import Code
from grader.hints.edits.search import propose

A, B = np.random.default_rng(0).normal(size=(2, 3, 3))
LOOP = "t = 0\nfor i in range(len(a)):\n\tt += a[i]\n\tu = t\nt = t / 2\nreturn t"
NESTED = "t = 0\nfor r in a:\n\ts = 0\n\tfor x in r:\n\t\ts += x\n\tt += s * s\nreturn t"
SLIPS = [
    ("inside_loop", LOOP, "\nt = t / 2", "\n\tt = t / 2"),
    ("outside_loop", NESTED, "\n\tt += s", "\nt += s"),
    ("reset_in_loop", LOOP, "\tt +=", "\tt = 0\n\tt +="),
    ("not_reset_in_loop", NESTED, "for r in a:\n\ts = 0", "s = 0\nfor r in a:"),
    ("fixed_index", LOOP, "a[i]", "a[0]"),
    ("bound_off_by_one", LOOP, "len(a)", "len(a) - 1"),
    ("break_for_continue", LOOP.replace("\tt +=", "\tif i == 1: continue\n\tt +="), "continue", "break"),
    ("wrong_end", "return a[1:]", "1:", ":-1"),
    ("position_for_value", "s = [2, 2]\nreturn [a[s[t]] for t in range(len(s))]", "s[t]", "t"),
    ("wrong_axis", "return a.sum(axis=0)", "0", "1"),
    ("no_axis", "return a - a.mean(axis=0)", "axis=0", ""),
    ("lost_axis", "return a / a.sum(1, keepdims=True)", ", keepdims=True", ""),
    ("wrong_transpose", "return np.dot(a.T, b)", ".T", ""),
    ("only_the_diagonal", "return a + (b)", "(b)", "b * np.eye(3)"),
    ("product_reversed", "return a.dot(b)", "a.dot(b)", "b.dot(a)"),
    ("indices_swapped", "return a[0, 2]", "0, 2", "2, 0"),
    ("integer_array", "t = np.zeros(3, dtype=float)\nt[:] = a[0]\nreturn t", "float", "int"),
    ("wrong_extreme", "return a.min()", "min", "max"),
    ("extra_abs", "é = a\nreturn é + (b)", "(b)", "abs(b)"),
    ("floor_division", "return a / 2", "/", "//"),
    ("reversed_comparison", "return a[a > b].sum()", ">", "<"),
    ("misplaced_brackets", "return a / (2 * b)", "(2 * b)", "2 * b"),
    ("misplaced_brackets", "return np.sum(a ** 2)", "(a ** 2)", "(a) ** 2"),
    ("swapped_operands", "return np.linalg.solve(a, b)", "a, b", "b, a"),
    ("wrong_sign_of_term", "return (a\n + b * b)", "+", "-"),
]


def code_of(body):
    text = "def f(a, b):\n\t" + body.replace("\n", "\n\t")
    return Code([{"file": "f.py", "cell": 7, "line": 10, "text": text}], "f")


def result(source):
    namespace = {"np": np}
    exec(source, namespace)
    return namespace["f"](A.copy(), B.copy())


def first_mend(right, wrong):
    expected = result(code_of(right).text)
    for edit in propose(code_of(wrong), {"a": A, "b": B}):
        compiled = compile(edit.source, "<edited>", "exec")
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            if np.shape(got := result(compiled)) == np.shape(expected) and np.allclose(got, expected):
                return edit
    return None


@pytest.mark.parametrize(("name", "right", "old", "new"), SLIPS, ids=[slip[0] for slip in SLIPS])
def test_a_slip_is_undone(name, right, old, new):
    assert first_mend(right, right.replace(old, new)).hint.name == name


def test_an_edit_knows_its_place_in_the_students_file():
    wrong = LOOP.replace("a[i]", "a[0]")
    assert code_of(wrong).place(first_mend(LOOP, wrong).line) == {"file": "f.py", "cell": 7, "line": 13}


@pytest.mark.parametrize(
    "body",
    [
        "%time x = 1",
        "for x in a:\n\treturn " + "+".join("a" * 2500),
        "return f'''é{a\n- b}é{a @ b!r:{a - b}}'''",
        "return '\\d\0'",
    ],
    ids=["magic", "deep", "f-string", "null"],
)
def test_awkward_code_raises_nothing(body):
    assert all(edit.hint.text for _, edit in zip(range(60), propose(code_of(body), {"a": A, "b": B})))
