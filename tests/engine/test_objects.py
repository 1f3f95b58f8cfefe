"""The other shapes that a class takes in a course."""

# ruff: noqa: E501
import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.errors import AuthorError

SETTINGS = "format: 2\ntitle: Objects\nseed: the-secret-seed\npoints: 18\n"
RIGHT = """
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

class Token:  # given
    def __init__(self, weight):
        self.weight = weight

class Bigram:
    def __init__(self, words):
        self.counts = defaultdict(lambda: defaultdict(int))
        self.add(words)

    def add(self, words):
        for a, b in self.pairs(words):
            self.counts[a][b] += 1
        return self

    @staticmethod
    def pairs(words):
        return list(zip(words, words[1:]))

    @property
    def size(self):
        return sum(sum(row.values()) for row in self.counts.values())

    def share(self, a, b):
        return (self.counts[a][b] + 1) / self.size

    @classmethod
    def from_text(cls, text):
        return cls(text.split())

def total(tokens):
    return sum(token.weight for token in tokens)

@dataclass
class Range:  # given
    low: float
    high: float

class Ends(NamedTuple):  # given
    range: Range
    n: int

def ends(x):
    return Ends(Range(min(x), max(x)), len(x))

def width(x):
    return ends(x).range.high - ends(x).range.low

def count(found):
    return found.n

def trained(text):
    return Bigram(text.split("-"))

def evidence(text):
    return trained(text).share("a", "b") + Bigram.from_text("a b").size

def glide(slope, state):
    state["speed"] = 0.9 * state["speed"] - slope

def twice(slope):
    glide(slope, state := {"speed": 1.0})
    glide(slope, state)
    return state["speed"]

def roll(p):
    return np.random.choice(len(p), 500, p=p)

small = Bigram(list("abab"))
pairs_seen = small.size + 0.5
digits = re.compile("[0-9]+")
"""
CHECKS = """
from reference import *
from grader import Categorical, Problem, Variable

words, model = list("abbab"), Bigram(list("abca"))
for answer, arguments in [
    (Bigram.__init__, dict(words=words)),
    (Bigram.add, dict(self=model, words=words)),
    (Bigram.pairs, dict(words=words)),
    (Bigram.size, dict(self=model)),
    (Bigram.share, dict(self=model, a="unseen", b="b")),
    (Bigram.from_text, dict(text="c d d")),
    (total, dict(tokens=[Token(0.37), Token(2.0)])),
    (ends, dict(x=[0.37, 2.0])),
    (width, dict(x=[0.37, 2.0])),
    (count, dict(found=Ends(Range(0, 1), 4))),
    (trained, dict(text="a-b-c")),
    (evidence, dict(text="a-b-c")),
    (glide, dict(slope=0.37, state={"speed": 2.0})),
    (twice, dict(slope=0.37)),
]:
    Problem(answer).case("one", "One.", points=1, **arguments)
Problem(roll, Categorical("p")).case("one", "One.", points=1, p=np.array([0.2, 0.8]))
Variable("small", points=1), Variable("pairs_seen", points=1)

@Variable("digits").property(points=1)
def finds_numbers(digits):
    assert digits.findall("a12 b3") == ["12", "3"]
"""


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    with Engine(
        build_plan(workshop.assignment(root, settings=SETTINGS, reference=RIGHT, checks=CHECKS))
    ) as engine:
        yield lambda code: engine.grade(as_files(code))


def test_right_answers(grade):
    other = RIGHT.replace("lambda: defaultdict(int))", "__import__('collections').Counter); self.extra = 1")
    other = other.replace("np.random.choice", "np.random.default_rng().choice")
    assert grade(RIGHT)["score"] == grade(other)["score"] == 18


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("Bigram.pairs", "words[1:]", "words[2:]", "a list of 3"),
        ("Bigram.add", "return self\n", "pass\n", "whether it returns the object is False"),
        ("Bigram.__init__", "self.counts = defaultdict(lambda: defaultdict(int))\n        self.add(words)", "self.table = {}", "is not set"),
        ("Bigram.size", "sum(row.values())", "len(row) + 1", "should be 3"),
        ("Bigram.from_text", "text.split()", "text", "the result.counts"),
        ("total", "    return sum(t", "    tokens[0].weight += 1\n    return -1 + sum(t", "changed its argument tokens"),
        ("ends", "return Ends(Range(min(x), max(x)), len(x))", "return x[", None),
        ("trained", 'text.split("-")', "text", "the result.counts"),
        ("glide", "0.9 * state", "0.8 * state", "state['speed'] is 1.23"),
        ("roll", "return np.random.choice", "np.random.seed(0); return np.random.choice", "gave the same draws"),
        ("small", 'list("abab")', 'list("ab")', "counts"),
        ("digits", "[0-9]+", "[0-9]", "findall"),
    ],
)  # fmt: skip
def test_a_slip_is_explained_and_charged_once(grade, name, old, new, said):
    result = grade(RIGHT.replace(old, new))
    assert [found["name"] for found in result["problems"] if found["score"] < 1] == [name]
    assert not said or said in problem(result, name)["cases"][-1]["evidence"]["message"]


def test_a_class_that_students_do_not_get_cannot_be_an_argument(tmp_path):
    with pytest.raises(AuthorError, match="line 9: total takes a Token, so end this line in `# given`"):
        reference = RIGHT.replace("# given", "", 1)
        build_plan(workshop.assignment(tmp_path, settings=SETTINGS, reference=reference, checks=CHECKS))
