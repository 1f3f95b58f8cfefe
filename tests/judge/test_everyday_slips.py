"""Hints for slips in plain Python. Here the edits are run in this process."""

import contextlib
import copy

import numpy as np
import pytest
from hinting import call_of, hint_for

from grader.hints.code import Code
from grader.hints.edits.search import propose

ARGUMENTS = {"s": "An Owl and an owl", "xs": [3, 8, 1, 5, 8, 7]}
FIBONACCI = "a, b = 0, 1\nfor _ in xs:\n\ta, b = b, a + b\nreturn a"
RUNNING = "out, t = [], 0\nfor x in xs:\n\tt += x\n\tout.append(t)\nreturn out"
BRANCHES = "t = 0\nfor x in xs:\n\tif x > 6:\n\t\tt += 5\n\telif x > 2:\n\t\tt += 3\nreturn t"
SLIPS = [
    ("lost_result", "s = s.upper()\nreturn s", "s = s.", "s."),
    ("lost_result", "return sum(xs)", "return ", ""),
    ("assigns_none", "xs.append(2)\nreturn xs", "xs.append", "xs = xs.append"),
    ("changed_in_loop", "for x in xs[:]:\n\tif x % 2:\n\t\txs.remove(x)\nreturn xs", "[:]", ""),
    ("or_with_constant", "return [c for c in s if c == 'a' or c == 'o']", "or c ==", "or"),
    ("if_for_elif", BRANCHES, "elif", "if"),
    ("statements_reversed", RUNNING, "t += x\n\tout.append(t)", "out.append(t)\n\tt += x"),
    ("overwritten_too_soon", FIBONACCI, "a, b = b, a + b", "a = b\n\tb = a + b"),
    ("wrong_start", "t = 1\nfor x in xs:\n\tt *= x\nreturn t", "1", "0"),
    ("true_division", "return xs[0] // 2", "//", "/"),
    ("letter_case", "return s.lower().count('o')", ".lower()", ""),
    ("letters_for_words", "return len(s.split())", ".split()", ""),
    ("not_sorted", "return sorted(xs)[2]", "sorted(xs)", "xs"),
    ("missing_key", "return max(s.split(), key=len)", ", key=len", ""),
    ("sort_direction", "return sorted(xs, reverse=True)", ", reverse=True", ""),
    ("wrong_ddof", "return np.std(xs, ddof=1)", ", ddof=1", ""),
    ("mean_or_median", "return np.median(xs)", "median", "mean"),
    ("sign_or_brackets", "return xs[1] - 97 + xs[0]", "+", "-"),
]


def source(body):
    return "def f(s, xs):\n" + "".join(f"\t{line}\n" for line in body.split("\n"))


def result(text):
    with contextlib.suppress(Exception):
        exec(text, names := {"np": np})
        return repr(names["f"](**copy.deepcopy(ARGUMENTS)))


@pytest.mark.parametrize(("name", "body", "old", "new"), SLIPS)
def test_the_first_edit_that_undoes_a_slip_names_it(name, body, old, new):
    right, wrong = source(body), source(body.replace(old, new))
    assert result(right) not in (None, result(wrong))
    edits = propose(Code([{"file": "f.py", "cell": None, "line": 1, "text": wrong}], "f"), ARGUMENTS)
    assert next(edit.hint.name for edit in edits if result(edit.source) == result(right)) == name


@pytest.mark.parametrize(
    ("words", "results"),
    [
        ("capital", [("an owl", "An Owl"), ("b", "B")]),
        ("start or its end", [("an owl ", "an owl"), (" b", "b")]),
        ("spaces", [("anowl", "an owl"), ("b ", "b")]),
        ("a list, but it should be text", [(["an", "owl"], "an owl")]),
        ("backwards", [(list("abcde"), list("edcba"))]),
        ("wrong order", [(["a", "b"], ["b", "a"]), (["a", "b", "c"], ["c", "b", "a"])]),
        ("lacks its last item", [(["a"], ["a", "b"]), ([], ["c"])]),
        ("too few characters", [("an owl", "a barn owl"), ("two", "two owls")]),
    ],
)
def test_what_is_true_of_every_wrong_text_or_list_is_said(words, results):
    assert words in hint_for([call_of(got, right) for got, right in results]).text


def test_nothing_is_said_of_a_label():
    assert hint_for([call_of("no", "yes")]) is None
