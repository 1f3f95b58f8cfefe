"""Each way in which an assignment can be unsound, and what `grader verify` says of it."""

import hashlib
import json
import re
import shutil

import pytest

from grader.hints.evidence import Hint

CASE = "@rows.case(points=0)\ndef extra(rng):\n    "
PROPERTY = "@rows.property()\ndef extra(softmax):\n    "
ORDINARY = "rng.normal(size=(4, 7))"
LARGE_EXAMPLE = 'rows.example("Large scores.", z=np.array([[1000.0, 1000.0]]))'
NEVER_FALLS = """
@loss.property(points=1)
def never_falls(log_loss):
    losses = [log_loss(np.array([[0.0, score]]), np.array([0])) for score in range(4)]
    assert losses == sorted(losses)
"""
# Each name says what is wrong with the mistake.
BAD_MISTAKES = """
rows.mistake("right", "A hint.", answer=lambda z: reference.softmax(z), hidden_only=True)
rows.mistake("twin", "A hint.", answer=lambda z: reference.softmax(z.T).T)
rows.mistake("unknown_name", "A hint.", answer=lambda z: nq.exp(z))
rows.mistake("wrong_key", "A hint.", given=lambda z: dict(x=z.T))
rows.mistake("no_dict", "A hint.", given=lambda z: z.T)

@rows.mistake
def no_parameter():
    "A hint."
"""
FIRST_DRAFT = """
import numpy as np
import reference
from grader import Problem

rows = Problem(reference.softmax)
rows.example(z=np.eye(2))
rows.case("ordinary", "Scores.", points=5, z=lambda rng: rng.normal(size=(4, 7)))
loss = Problem(reference.log_loss)
loss.example(z=np.eye(2), labels=np.arange(2))
loss.case("ordinary", "Scores.", points=5, z=lambda rng: rng.normal(size=(4, 7)), labels=np.arange(4))
"""
# It counts CPU time, so it is as slow on any machine.
SLOW = """
import time

quick = softmax

def softmax(z):
    end = time.process_time() + 0.3 * (len(z) == 3)
    while time.process_time() < end:
        pass
    return quick(z)
"""


def faults(output):
    return [line.removeprefix("FAILED ") for line in output.splitlines() if line.startswith("FAILED")]


@pytest.mark.parametrize(
    ("edits", "kinds"),
    [
        (
            [
                ("alternatives/other.py", "np.mean", "np.sum"),
                ("assignment.yaml", "points: 10", "points: 12"),
                ("checks.py", ORDINARY, "np.log([[1, 1, 2], [1, 2, 5]])"),  # as in a public case
            ],
            {("log_loss", "right_answer_fails"), (None, "points_do_not_add_up"), ("softmax", "shortcut_earns_points")},
        ),
        (
            [
                ("checks.py", ORDINARY, f"{ORDINARY} + __import__('time').time() % 1"),
            ],
            {("softmax", "inputs_vary")},
        ),
        (
            [
                ("assignment.yaml", "[scipy]", "[math.log]"),
                ("checks.py", "loss.example", "dict"),
                ("checks.py", "(count, 4)), labels=rng.integers(4,", "(count, 1)), labels=rng.integers(1,"),  # always 0
            ],
            {("log_loss", "right_answer_refused"), ("log_loss", "no_public_case"), ("log_loss", "shortcut_earns_points")},
        ),
    ],
)  # fmt: skip
def test_an_unsound_assignment(author, edits, kinds):
    for edit in edits:
        author.edit(*edit)
    assert author.kinds() >= kinds


def test_unsound_mistakes(author):
    author.edit("checks.py", "", BAD_MISTAKES)
    assert {(finding.text.split()[2], finding.kind) for finding in author.findings()} >= {
        ("right", "mistake_passes"),
        ("twin", "mistake_has_twin"),
        *((name, "mistake_cannot_run") for name in ("unknown_name", "wrong_key", "no_dict", "no_parameter")),
    }


def test_a_mistake_must_fail_a_public_case(author):
    author.edit("checks.py", LARGE_EXAMPLE, "")
    author.edit("assignment.yaml", "format: 2", "format: 1")  # The rules hold whatever that line says.
    assert author.kinds() == {("softmax", "mistake_passes_publicly")}
    author.edit("checks.py", '"overflows",', '"overflows", hidden_only=True,')
    assert author.kinds() == set()
    author.edit("checks.py", "", LARGE_EXAMPLE)
    author.run("release", "example")
    assert "Warning: softmax: The mistake overflows is marked" in author.run("verify", "--seeds", "1")


def test_a_hint_that_names_another_mistake(author, monkeypatch):
    def first_hint(run):
        return Hint(*next(iter(run.problem.hints.items())))

    monkeypatch.setattr("grader.author.verify.wrong.diagnose", first_hint)
    assert author.kinds() >= {
        ("softmax", "mistake_misdiagnosed"),
        ("softmax", "mistake_misdiagnosed_publicly"),
    }


def test_a_first_draft_needs_no_alternative_mistake_or_release(author):
    shutil.rmtree(author.folder / "alternatives", ignore_errors=True)
    shutil.rmtree(author.root / "assignments")
    author.write({"solutions/example/checks.py": FIRST_DRAFT})
    assert "example: verified" in author.run("verify")


def test_a_property_that_a_constant_passes(author):
    author.edit("checks.py", "", NEVER_FALLS)
    author.edit("assignment.yaml", "points: 10", "points: 11")
    (fault,) = author.findings()
    assert fault.kind == "shortcut_earns_points" and "that two results differ" in fault.text
    author.edit("checks.py", "", "    assert losses[0] < losses[-1]\n")  # as it advises
    assert author.kinds() == set()


def test_each_seed_has_hidden_inputs_of_its_own(author):
    author.edit("checks.py", ORDINARY, f"log({ORDINARY})")
    seen = "def log(z):\n    print('drawn', z[0, 0])\n    return z\n"
    author.edit("checks.py", "rows = ", f"{seen}rows = ")
    author.run("release", "example")
    assert len(set(re.findall("drawn .*", author.run("verify", "--seeds", "3")))) == 3


def test_a_problem_without_points(author):
    assert "Warning" not in author.run("release", "example")
    author.edit("checks.py", "@loss.case(points=4)", "")
    assert author.run("release", "example").count("Warning") == 2
    assert author.kinds() == {("log_loss", "no_points"), (None, "points_do_not_add_up")}


def test_a_stale_hand_out(author):
    author.edit("reference.py", "Use the natural", "Take the natural")
    (fault,) = faults(author.run("verify", "--seeds", "1", status=1))
    assert re.fullmatch(
        r"assignments/example is out of date \(.*example\.py.*\): run `grader release`\.", fault
    )


def test_datasets(author):
    entry = {"sha256": hashlib.sha256(b"1 2").hexdigest(), "source": "-", "licence": "CC0", "credit": "-"}
    manifest = {"files": [{"path": f"{name}.txt", **entry} for name in ("good", "changed", "lost")]}
    files = {"manifest.yaml": json.dumps(manifest), "good.txt": "1 2", "changed.txt": "1 3", "new.txt": ""}
    author.write({f"datasets/{name}": text for name, text in files.items()})
    author.edit("assignment.yaml", "", "datasets: [good.txt, new.txt]\n")
    assert [(finding.text.split()[0], finding.kind) for finding in author.findings()] == [
        ("datasets/changed.txt", "dataset_changed"),
        ("datasets/lost.txt", "dataset_missing"),
        ("datasets/new.txt", "dataset_unlisted"),
    ]


def test_a_slow_naive_answer_needs_a_time_factor(author):
    author.edit("assignment.yaml", "cpu_seconds: 5", "cpu_seconds: 1")
    author.edit("alternatives/naive.py", "", SLOW)
    assert author.kinds() == {("softmax", "naive_too_slow")}
    author.edit("checks.py", "points=2", "points=2, time_factor=10")
    assert author.kinds() == set()


@pytest.mark.parametrize(("case", "outcome"), [("points=2", "passed"), ("points=4", "timeout")])
def test_a_time_factor_is_for_its_own_case(author, case, outcome):
    author.edit("assignment.yaml", "cpu_seconds: 5", "cpu_seconds: 0.1")
    author.edit("checks.py", case, f"{case}, time_factor=20")
    author.write({"ada.py": (author.folder / "reference.py").read_text() + SLOW})
    author.run("grade", "example", "ada.py", "--out", "graded", "--jobs", "1")
    assert (
        json.loads((author.root / "graded/results/ada.json").read_text())["problems"][0]["outcome"] == outcome
    )


def test_mutation_finds_a_weak_case(author):
    # With rows of one size, the largest score of all does as well as each row's own.
    author.edit(
        "checks.py", "400 * rng.normal(size=(3, 5)) + [[2000], [0], [-2000]]", "rng.normal(2000, size=(3, 5))"
    )
    survivor = "line 10, softmax: z.max(axis=1, keepdims=True)  ->  z.max(keepdims=True)"
    author.run("release", "example")
    output = author.run("verify", "--seeds", "1", "--mutate")
    assert survivor in output and re.search(r"^[12] of \d\d mutants kept full marks", output, re.MULTILINE)


def test_mutation_waits_for_a_sound_assignment(author):
    author.edit("assignment.yaml", "[scipy]", "[numpy.exp]")
    assert "No mutants were tried" in author.run("verify", "--seeds", "1", "--mutate", status=1)


@pytest.mark.parametrize(
    ("file", "addition", "lines_up", "cause"),
    [
        ("reference.py", "def f(:", 0, "SyntaxError"),
        ("alternatives/other.py", "def f(:", 0, "SyntaxError"),
        ("checks.py", "Problem('softmax')", 0, "write Problem(name)"),
        ("checks.py", "rows.example(np.eye(2))", 0, "takes its arguments by name"),
        ("checks.py", "rows.example(z=np.eye(2), judge=1e-6)", 0, "1e-06 is not a judge"),
        ("checks.py", "rows.case(points=1, time_factor=0)", 0, "time_factor is a number from 1 to 100"),
        ("checks.py", CASE + "return 1 / 0", 0, "ZeroDivisionError"),
        ("checks.py", CASE + "return 3", 2, "must return a dict of arguments"),
        ("checks.py", CASE + "return dict(z=np.ones(3))", 2, "AxisError"),
        ("checks.py", PROPERTY + "assert not softmax(np.eye(2)).any()", 2, "the reference fails this case"),
        ("checks.py", "@rows.property()\ndef extra(rng): pass", 1, "takes the student's answers"),
        ("checks.py", "rows.case('a', points=1, z=1)", 0, "needs a title"),
        ("checks.py", "rows.case('a', 'A.', z=1)", 0, "needs points="),
        ("checks.py", "rows.case('A title.', 'a', points=1, z=1)", 0, "cannot be a name"),
        ("checks.py", "rows.case('ordinary', 'A.', points=1, z=1)", 0, "give each its own name="),
        ("checks.py", "rows.case('a', 'A.', lambda rng: {}, points=1, z=1)", 0, "or else one function"),
        (
            "checks.py",
            "rows.case('a', 'A.', points=1,\n    y=np.eye(2))",
            1,
            "softmax has no parameter y",
        ),
        ("checks.py", "rows.case('a', 'A.', points=1,\n    z=lambda rng: 1 / 0)", 0, "ZeroDivisionError"),
        ("checks.py", "rows.mistake('a', result=lambda right: -right)", 0, "needs a hint"),
        ("checks.py", "rows.mistake('a', 'A.')", 0, "needs answer= alone"),
        ("checks.py", "rows.mistake('a', 'A.', result=3)", 0, "result= takes a function"),
        ("checks.py", "rows.mistake('a', 'A.', result=lambda: 3)", 0, "the right answer first"),
        (
            "checks.py",
            "rows.mistake('a', 'A.', given=dict(x=1))",
            0,
            "given= names x, and the arguments are: z",
        ),
        ("checks.py", "rows.mistake('a', answer=lambda y: y,\n    hint='A.')", 1, "answer= names y"),
        (
            "checks.py",
            "rows.mistake('overflows', 'A.', answer=lambda z: z)",
            0,
            "two mistakes named overflows",
        ),
    ],
)
def test_an_error_names_its_file_and_line(author, file, addition, lines_up, cause):
    line = author.edit(file, "", addition) - lines_up
    (fault,) = faults(author.run("verify", status=1))
    assert f"solutions/example/{file}, line {line}: " in fault
    assert cause in fault


@pytest.mark.parametrize("body", ["return len(softmax(np.eye(2))) == 3", "yield softmax"])
def test_a_property_that_does_not_assert(author, body):
    author.edit("checks.py", "", PROPERTY + body)
    assert "the property extra: it must assert" in author.run("verify", status=1)
