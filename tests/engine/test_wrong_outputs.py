"""Which wrong answers fall into one group, and which groups may share a score."""

import pytest
from workshop import SETTINGS, as_files, assignment, problem

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.gradebook.groups import group_id

REFERENCE = '''\
import numpy as np


def centred(x):
    """The numbers, less their mean."""
    return x - x.mean()


def counts(text):
    """How often each word occurs."""
    return {word: text.split().count(word) for word in text.split()}


def factorial(n):
    """The product of 1 to n."""
    return n * factorial(n - 1) if n else 1


def means(table):
    """The mean price in each shop."""
    return table.groupby("shop")["price"].mean()


def double():
    """Ask for a number, and print its double."""
    print(2 * int(input("Number: ")))
'''
CHECKS = """\
import numpy as np
import pandas as pd
import reference

from grader import Output, Problem

centred, counts = Problem(reference.centred), Problem(reference.counts)
factorial = Problem(reference.factorial)
centred.example(x=np.array([0.1, 0.2, 0.6]))
counts.example(text="b a b")
factorial.example(n=3)


@centred.case(points=2)
def long(rng):
    "Many numbers."
    for size in (100, 200):
        yield dict(x=rng.normal(3, size=size))


@counts.case(points=2)
def words(rng):
    "Words."
    yield dict(text="to be or not to be")
    yield dict(text="")


@factorial.case(points=2)
def large(rng):
    "Large numbers."
    for n in (0, 17, 30):
        yield dict(n=n)


Problem(reference.means).inputs(
    points=1, table=lambda rng: pd.DataFrame({"shop": list("abab"), "price": rng.normal(size=4)})
)
double = Problem(reference.double, judge=Output())
double.example(stdin="3")
double.case("other", "Another number.", points=1, stdin="41")
"""
HEADS = {"centred": "x", "counts": "text", "factorial": "n", "means": "table", "double": ""}


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    files = {"reference": REFERENCE, "checks": CHECKS, "settings": SETTINGS + "packages: [pandas]\n"}
    plan = build_plan(assignment(tmp_path_factory.mktemp("outputs"), **files))
    with Engine(plan) as engine:

        def failed(name, body):
            code = f"import math\nimport numpy as np\ndef {name}({HEADS[name]}):\n    {body}\n"
            found = problem(engine.grade(as_files(code)), name)
            assert found["score"] < found["max_score"]
            return found

        yield failed


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("centred", "return x / x.sum() * 3", "return [3 * v * (1 / math.fsum(x)) for v in x]"),
        ("centred", "return x - x[0]", "return (x * 3 + 0.7) / 3 - 0.7 / 3 - x[0]"),  # 0 and 1e-17
        (
            "counts",
            "return {word: 1 for word in text.split()}",
            "return dict.fromkeys(sorted(text.split()), 1.0)",
        ),
        (
            "means",
            "return table.groupby('shop').price.sum()",
            "return table.price.groupby(list('abab')).sum().rename('x')",
        ),
        ("double", "print(2 * input('Number: '))", "print(input('Type one: ') * 2)"),
        ("factorial", "return math.prod(range(1, n))", "return math.factorial(max(n - 1, 0))"),
    ],
)
def test_one_slip_written_in_two_ways_is_one_group(failed, name, one, other):
    first, second = failed(name, one), failed(name, other)
    assert group_id(first, "ada") == group_id(second, "ben") and first["likeness"] == "values"


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("centred", "return x - x[0]", "return x - x[0] + (len(x) == 200)"),  # on a case's second input
        ("centred", "return x - x[0]", "return x - x[0] + (np.arange(len(x)) == 90)"),  # past what is shown
        ("factorial", "return 2 * math.factorial(n)", "return 2 * math.factorial(n) + (n == 17)"),
        (
            "means",
            "return table.groupby('shop').price.sum()",
            "return table.groupby('shop').price.sum().rename(str.upper)",
        ),
        ("counts", "return wrds", "return cnts"),
        ("factorial", "while n: pass", "while n: n += 1"),
    ],
)
def test_work_that_differs_anywhere_or_is_stopped_is_not(failed, name, one, other):
    assert group_id(failed(name, one), "ada") != group_id(failed(name, other), "ben")


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("counts", "return text.words()"),
        ("factorial", "return math.factorial(n) * n // n"),
        ("factorial", "return 1"),  # which is right for one input
        ("factorial", "print(math.factorial(n))"),
        ("centred", "return x * np.nan"),
        ("centred", "return np.zeros(len(x))"),
        ("centred", "return lambda: x"),
        ("double", "input()"),
        ("double", "while True: print(input())"),
    ],
)
def test_a_failure_that_unrelated_work_shares_earns_no_shared_score(failed, name, body):
    assert failed(name, body)["likeness"] == "symptoms"
