"""What the comparison of submissions sees through, and how it weighs a match. Nothing here is graded."""

import math
import random

import pytest

from grader.similarity import scoring
from grader.similarity.features import ComparedAnswer, WrongOutput, without_docstrings
from grader.similarity.flow import flow_features
from grader.similarity.pairs import rank
from grader.similarity.scoring import Similarities
from grader.similarity.submissions import MAX_CHARACTERS, Submission

ORIGINAL = """\
def f(p, q):
    n = len(p)
    total = 0
    for i in range(n):
        if p[i] > 0:
            total += p[i] * np.log(p[i] / q[i])
    return total / 2
"""
SAME = {
    "renamed": ORIGINAL.replace("total", "t").replace("p[", "a[").replace("(p)", "(a)").replace("(p,", "(a,"),
    "reformatted": ORIGINAL.replace("    ", "\t").replace("p, q):", "\n p: Array,\n q) -> float:  # mine"),
    "reordered": ORIGINAL.replace("n = len(p)\n    total = 0", "total = 0.0; n = p.shape[0]"),
    "padded": ORIGINAL.replace(
        "    return", "    z = q.sum()\n    print(z)\n    if False: total = z\n    return"
    ),
    "guarded": ORIGINAL.replace(
        "    n =", "    if p is None:\n        raise ValueError\n    p = np.asarray(p)\n    n ="
    ),
    "respelled": ORIGINAL.replace("p[i] > 0", "0 < p[i]").replace("total / 2", "float(0.5 * total)"),
    "imported otherwise": ORIGINAL.replace("np.log", "log"),
    "continue": ORIGINAL.replace(
        "> 0:\n            total +=", "<= 0:\n            continue\n        total = total +"
    ),
    "while": ORIGINAL.replace("for i in range(n)", "i = 0\n    while i < n").replace(
        "    ret", "        i += 1\n    ret"
    ),
    "enumerated": "def f(p, q):\n t = 0\n for i, a in enumerate(p):\n  if a > 0: t += a * log(a / q[i])\n return t / 2",
    "comprehension": "def f(p, q):\n return sum(np.log(p[i] / q[i]) * p[i] for i in range(len(p)) if p[i] > 0) / 2",
    "helper": ORIGINAL.replace("p[i] * np.log(p[i] / q[i])", "g(b=q[i], a=p[i])")
    + "\0g = lambda a, b: a * np.log(a / b)",
    "wrapped": "def f(*, x, y):\n return inner(x, y)\0" + ORIGINAL.replace("f(p", "inner(p"),
}


def flow(text):
    return {piece for piece, _ in flow_features(text.split("\0"), "f")}


@pytest.mark.parametrize("disguise", SAME)
def test_a_disguise_changes_nothing(disguise):
    assert SAME[disguise] != ORIGINAL
    assert flow(SAME[disguise]) == flow(ORIGINAL)


@pytest.mark.parametrize(
    ("old", "new"), [("p[i] / q[i]", "q[i] / p[i]"), ("log", "log2"), ("> 0", ">= 0"), ("+=", "-=")]
)
def test_another_computation_differs(old, new):
    assert flow(ORIGINAL.replace(old, new)) != flow(ORIGINAL)


def test_unfinished_work_is_compared_and_an_empty_answer_is_not():
    assert flow(ORIGINAL.replace("return total / 2", "raise NotImplementedError")) & flow(ORIGINAL)
    assert not flow("def f(p, q):\n    return 0")


def test_docstrings_go_and_lines_keep_their_numbers():
    text = 'def f(x: dict = {1: 2},\n  y=":"):  # a\n    r"""One\n\n    two."""\n    return """kept"""'
    assert without_docstrings(text) == text.replace('r"""One\n\n    two."""', "...\n\n")


def answer(text, digest=None, foreseen=False):
    code = [{"file": "a.py", "cell": None, "line": 1, "text": text}]
    return ComparedAnswer(code, wrong=digest and WrongOutput(digest, "1.23", foreseen))


def ranked(students):
    """From each student's answers, the listed pairs with their scores, and the score that chance reaches."""
    works = [Submission(str(at), "", "", "", "", "", dict(enumerate(own))) for at, own in enumerate(students)]
    outline = {
        "problems": [{"name": at} for at in range(max(map(len, students), default=0))],
        "questions": [],
    }
    pairs, chance = rank(Similarities(outline, works))
    return {(pair.a, pair.b): pair.score for pair in pairs}, chance


def formula(seed):
    rng = random.Random(seed)
    terms = [
        f"{rng.choice(['log', 'exp', 'sin', 'abs'])}({rng.choice('pq')} * {rng.randrange(2, 99)})"
        for _ in range(5)
    ]
    return f"def f(p, q):\n    return {terms[0]} / ({terms[1]} + {terms[2]}) - {terms[3]} @ {terms[4]}"


def test_a_class_of_the_same_answers_has_no_pairs():
    assert ranked([[answer(formula(at)) for at in range(8)]] * 30)[0] == {}


def test_a_lectures_answers_are_no_match_and_a_small_ring_is():
    sources = [n % 3 for n in range(56)] + [7] * 4
    scores, chance = ranked(
        [[answer(formula((source + 1) * 100 + at)) for at in range(8)] for source in sources]
    )
    assert set(scores) == {(a, b) for a in range(56, 60) for b in range(a + 1, 60)}
    assert min(scores.values()) > chance


def test_small_groups_who_chose_one_method_do_not_stand_out_and_a_copy_does():
    """Each choice of method decides four answers, and three or four students make it."""
    rng = random.Random(0)
    choices = [rng.sample(list(range(6)) * 3, 18) for _ in range(4)]
    students = [
        [answer(formula((choices[at // 4][student] + 1) * 100 + at)) for at in range(16)]
        for student in range(18)
    ]
    students += [[answer(formula(9900 + at)) for at in range(16)]] * 2
    scores, chance = ranked(students)
    assert [pair for pair, score in scores.items() if score >= chance] == [(18, 19)]
    assert sum(score > math.log(100 * 190) for score in scores.values()) > 3  # as if answers were independent


def test_a_copy_of_two_answers_in_twelve_is_the_only_pair():
    students = [[answer(formula(student * 100 + at)) for at in range(12)] for student in range(40)]
    students[9][3:5] = students[2][3:5]
    assert list(ranked(students)[0]) == [(2, 9)]


def test_a_wrong_output_counts_by_its_rarity_and_less_if_foreseen():
    outputs = [("rare", False)] * 2 + [("known", True)] * 2 + [("common", False)] * 12 + [(None, False)] * 24
    scores, _ = ranked([[answer(formula(at), *output)] for at, output in enumerate(outputs)])
    assert list(scores) == [(0, 1), (2, 3)]
    assert scores[0, 1] > 2 * scores[2, 3]


def test_code_that_is_not_python_is_compared_by_its_tokens():
    broken = ORIGINAL.replace("range(n):", "range(n)")
    students = [[answer(formula(at))] for at in range(10)] + [
        [answer(broken)],
        [answer(broken.replace("total", "t"))],
    ]
    assert next(iter(ranked(students)[0])) == (10, 11)


@pytest.mark.parametrize("size", range(3))
def test_the_smallest_classes(size):
    scores, chance = ranked([[answer(formula(at)) for at in range(4)]] * size)
    assert [score > chance for score in scores.values()] == [True] * (size == 2)


HOSTILE = {
    "nested": "def f(x): return " + "(" * 5000 + ")" * 5000,
    "chained": "def f(x): return x" + "+x" * 5900,
    "negated": "def f(x): return " + "-" * 11000 + "x",
    "doubling": "def f(x):\n" + " x = x + x\n" * 900 + " return x",
    "calls": "".join(f"def g{n}(x): return g{n + 1}(x) + g{n + 1}(x)\n" for n in range(60))
    + "def f(x): return g0(x)",
    "branches": "def f(x):\n" + " if x:\n  if x: return 1\n" * 400,
    "numbers": f"def f(x): return 9 ** 9 ** 9 ** 9 * 0x{'f' * 9000} / 0 / 1e-320 * 1e999 + (x, x)[1e299]",
    "bytes": "def f(x): return '\0\ud800\\d' + x",
    "quotes": "def f(x):" + "'''\"" * 2900,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_code_costs_nobody_else_their_match(kind):
    hostile = [answer(without_docstrings(HOSTILE[kind])[:MAX_CHARACTERS])]
    assert (0, 1) in ranked([[answer(ORIGINAL)], [answer(SAME["renamed"])], hostile])[0]


def test_the_ranking_does_not_depend_on_how_much_is_compared_at_once(monkeypatch):
    rng = random.Random(0)
    students = [[answer(formula(rng.randrange(9) * 100 + at)) for at in range(4)] for _ in range(30)]
    whole = ranked(students)
    monkeypatch.setattr(scoring, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(scoring, "COMMON_SHARE", 0.3)
    assert whole[0] and ranked(students) == whole
