"""Each way in which an assignment can be unsound, and what `grader verify` says of it."""

import hashlib
import json
import re

import pytest

CASE = "@rows.case(points=0)\ndef extra(rng):\n    "
PROPERTY = "@rows.property()\ndef extra(softmax):\n    "
MISTAKE = '@rows.mistake\ndef extra(z):\n    "A hint."\n    '
ORDINARY = "rng.normal(size=(4, 7))"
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
    ("file", "old", "new", "cause"),
    [
        ("alternatives/other.py", "np.mean", "np.sum", "log_loss: other.py fails the case example_1"),
        ("alternatives/other.py", "def log_loss", "def helper", "log_loss: No file in alternatives/"),
        ("alternatives/naive.py", "def log_loss", "def helper", "log_loss: alternatives/naive.py has no answer"),
        ("assignment.yaml", "[scipy]", "[math.log]", "log_loss: naive.py is refused. It uses math.log"),
        ("assignment.yaml", "points: 10", "points: 12", "The points add up to 10, and assignment.yaml says 12."),
        ("checks.py", "size=(count, 4)), labels=rng.integers(4,", "size=(count, 1)), labels=rng.integers(1,",
         "log_loss: Always returning 0 earns the case several_batches"),
        ("checks.py", ORDINARY, "np.log([[1, 1, 2], [1, 2, 5]])",
         "softmax: A table of the public answers earns the case ordinary"),
        ("checks.py", "loss.example", "dict", "log_loss: It has no public case"),
        ("checks.py", "rng.normal(size=(4, 7))", "rng.normal(size=(4, 7)) + __import__('time').time() % 1",
         "softmax: The case ordinary has other inputs on each run"),
        ("checks.py", "", MISTAKE + "return reference.softmax(z)", "softmax: The mistake extra gets full marks"),
        ("checks.py", "", MISTAKE + "return reference.softmax(z.T).T",
         "softmax: The mistake extra fails just as wrong_axis does"),
        ("checks.py", "", MISTAKE + "return nq.exp(z)", "softmax: The mistake extra cannot run: NameError"),
        ("checks.py", "", MISTAKE.replace("(z)", "()") + "pass", "softmax: The mistake extra cannot run: TypeError"),
        ("checks.py", "dict(z=z.T)", "dict(x=z.T)", "softmax: The mistake wrong_axis cannot run: TypeError"),
        ("checks.py", "dict(z=z.T)", "z.T", "softmax: The mistake wrong_axis cannot run: TypeError"),
    ],
)  # fmt: skip
def test_an_unsound_assignment(author, file, old, new, cause):
    author.edit(file, old, new)
    assert any(fault.startswith(cause) for fault in faults(author.verify()))


def test_a_stale_hand_out(author):
    author.edit("reference.py", "Use the natural", "Take the natural")
    (fault,) = faults(author.run("verify", "--seeds", "1", status=1))
    assert re.fullmatch(
        r"assignments/example is out of date \(.*example\.py.*\): run `grader release`\.", fault
    )
    assert "example: verified" in author.verify(status=0)


def test_datasets(author):
    entry = {"sha256": hashlib.sha256(b"1 2").hexdigest(), "source": "-", "licence": "CC0", "credit": "-"}
    manifest = {"files": [{"path": f"{name}.txt", **entry} for name in ("good", "changed", "lost")]}
    files = {"manifest.yaml": json.dumps(manifest), "good.txt": "1 2", "changed.txt": "1 3", "new.txt": ""}
    author.write({f"datasets/{name}": text for name, text in files.items()})
    author.edit("assignment.yaml", "", "datasets: [good.txt, new.txt]\n")
    assert faults(author.verify()) == [
        "datasets/changed.txt does not have the checksum that the manifest gives.",
        "datasets/lost.txt is in the manifest, and is missing.",
        "datasets/new.txt is not in datasets/manifest.yaml.",
    ]


def test_a_slow_naive_answer_needs_a_time_factor(author):
    author.edit("assignment.yaml", "cpu_seconds: 5", "cpu_seconds: 1")
    author.edit("alternatives/naive.py", "", SLOW)
    (fault,) = faults(author.verify())
    assert fault.startswith("softmax: alternatives/naive.py needs over a fifth of the time limit")
    author.edit("checks.py", "points=2", "points=2, time_factor=10")
    assert "example: verified" in author.verify(status=0)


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
    assert re.search(r"^0 of \d\d mutants kept full marks", author.verify("--mutate", status=0), re.MULTILINE)
    # With rows of one size, the largest score of all does as well as each row's own.
    author.edit(
        "checks.py", "400 * rng.normal(size=(3, 5)) + [[2000], [0], [-2000]]", "rng.normal(2000, size=(3, 5))"
    )
    survivor = "line 10, softmax: z.max(axis=1, keepdims=True)  ->  z.max(keepdims=True)"
    assert survivor in author.verify("--mutate", status=0)


def test_mutation_waits_for_a_sound_assignment(author):
    author.edit("assignment.yaml", "[scipy]", "[numpy.exp]")
    assert "No mutants were tried" in author.verify("--mutate")


@pytest.mark.parametrize(
    ("file", "addition", "lines_up", "cause"),
    [
        ("reference.py", "def f(:", 0, "SyntaxError"),
        ("alternatives/other.py", "def f(:", 0, "SyntaxError"),
        ("checks.py", "Problem('softmax')", 0, "write Problem(reference.name)"),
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
            "missing a required argument: 'z'",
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
