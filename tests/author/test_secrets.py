"""No byte of a hand-out depends on a hidden value."""

import json
from string import Template

import pytest
from classroom import write

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files, student_zip
from grader.author.verify.whole import release_warnings

COURSE = {
    "solutions/quiz/assignment.yaml": "title: Quiz\nseed: $seed\npoints: 9\ndatasets: [train]\n",
    "solutions/quiz/written.yaml": """
questions:
  - {name: why, title: Why, points: 1, question: Why so, model_answer: $model, rubric: [{text: $rubric, points: 1}]}
""",
    "solutions/quiz/reference.py": '''
import numpy as np

is_convex = $boolean
best_k = $integer
chance = $real
choice = $text
weights = $array
table = $container

def scale(x, k):
    """Multiplies."""
    return x * k
''',
    "solutions/quiz/checks.py": '''
import numpy as np
import reference
from grader import Close, Problem, Variable

for name in "is_convex", "best_k", "choice", "weights", "table":
    Variable(name, points=1)

chance = Variable("chance", points=1, judge=Close(rtol=$tolerance))

@chance.property(public=True)
def is_a_probability(chance):
    assert 0 <= chance <= 1

@chance.mistake
def odds():
    """Those are the odds."""
    return reference.chance / (1 - reference.chance)

scale = Problem(reference.scale)
scale.example(x=2.0, k=3)

@scale.property(public=True)
def with_your_own_k(scale, best_k):
    assert scale(1.0, best_k) == best_k

@scale.case(points=2, time_factor=$factor)
def $case(rng):
    return dict(x=rng.normal(size=$size), k=2)

@scale.mistake
def adds(x, k):
    """It adds."""
    return x + k
''',
    "datasets/train/x.txt": "1 2 3",
    "datasets/test/x.txt": "$held_out",
    "datasets/manifest.yaml": """
files:
  - {path: train/x.txt, sha256: a, source: made up, licence: CC0, credit: Zoë}
  - {path: test/x.txt, sha256: $checksum, source: made up, licence: CC0, credit: none}
""",
}
HIDDEN = {
    "boolean": ["True", "False"],
    "integer": ["3", "0", "10**12"],
    "real": ["0.75", "0.25", "0.9"],
    "text": ["'a'", "'neither of them'"],
    "array": ["np.ones(2)", "np.arange(5000).reshape(50, 100)"],
    "container": ["{'a': 1}", "[(1, 2), {3}]"],
    "seed": ["the-first-seed", "another-seed-altogether"],
    "tolerance": ["0.01", "0.001"],
    "case": ["ordinary", "unusual"],
    "size": ["3", "3000"],
    "factor": ["1", "7"],
    "model": ["Because", "For no reason"],
    "rubric": ["Says because", "Says anything"],
    "held_out": ["4 5", "6 7"],
    "checksum": ["b", "c"],
}


def released(root, **changed):
    values = {name: choices[0] for name, choices in HIDDEN.items()} | changed
    write(root, {path: Template(text).substitute(values) for path, text in COURSE.items()})
    assignment = Course(root).assignment("quiz")
    files = handout_files(assignment)
    student_zip(assignment, files, root / "quiz.zip")
    return files | assignment.datasets | {"zip": (root / "quiz.zip").read_bytes()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return released(tmp_path_factory.mktemp("original"))


@pytest.mark.parametrize(("name", "value"), [(n, v) for n, values in HIDDEN.items() for v in values[1:]])
def test_a_changed_hidden_value_gives_the_same_bytes(original, tmp_path, name, value):
    changed = released(tmp_path, **{name: value})
    assert [path for path in original | changed if original.get(path) != changed.get(path)] == []


def test_what_is_public_is_still_handed_out(original):
    assert "It adds." in json.dumps(json.loads(original["public_cases.json"]))
    assert "credit: Zoë" in original["datasets/manifest.yaml"].decode()


@pytest.mark.parametrize(
    ("reference", "checks", "case"),
    [
        ("", "rows.example(z=np.array([[0, reference.best]]))", "softmax's public case example_3"),
        ("", "rows.mistake('a', f'Not {reference.best}.', result=lambda right: -right)", "the title or a hint of softmax"),
        ("", "best.example()\n@best.property(public=True)\ndef odd(best):\n    assert best % 2",
         "best's public case example_2"),
        ("", "@rows.property(public=True)\ndef shifts(softmax):\n    softmax(np.eye(2) + reference.best)",
         "softmax's public case shifts"),
        ("_twice = 2 * best\ndef grow(x, k=_twice):\n    return x * k", "Problem(reference.grow).example(x=1)",
         "grow's public case example_1"),
    ],
)  # fmt: skip
def test_a_public_case_that_shows_a_variable(author, reference, checks, case):
    author.edit("reference.py", "", f"best = 3\n{reference}\n")
    author.edit(
        "checks.py", "", f"from grader import Variable\nbest = Variable('best', points=1)\n{checks}\n"
    )
    before = (author.root / "assignments/example/public_cases.json").read_bytes()
    leak = f"best: The hand-out would give its value away: {case} depends on it."
    assert leak in author.run("release", "example", status=1)
    assert (author.root / "assignments/example/public_cases.json").read_bytes() == before


def test_variables_that_stay_hidden_give_no_warning(tmp_path):
    released(tmp_path)
    assignment = Course(tmp_path).assignment("quiz")
    assert release_warnings(assignment, build_plan(assignment, public_only=True)) == []


LONG = "np.exp(z - z.min()) / np.exp(z - z.min()).sum(axis=0, keepdims=True)"


@pytest.mark.parametrize(
    ("declaration", "copied"),
    [
        (f"rows.mistake('extra', answer=lambda z:\n    {LONG},\n    hint='é')", LONG),
        (f"rows.mistake('extra', 'é', lambda z: {LONG})", LONG),
        (f"rows.case('extra', 'é', points=0, z=np.array({[[0.5] * 12]}))", f"z=np.array({[[0.5] * 12]})"),
        (
            f"@rows.mistake(hidden_only=True)\ndef extra(z):\n    'A hint.'\n    return {LONG}",
            f"return {LONG}",
        ),
    ],
)
def test_the_scan_knows_every_form(author, declaration, copied):
    author.write({"solutions/example/checks/more/extra.py": f"from checks import np, rows\n{declaration}\n"})
    author.run("release", "example")
    author.write({"solutions/example/handout.md": f"Try `{copied}`."})
    assert "would give away the code of extra in" in author.run("release", "example", status=1)
