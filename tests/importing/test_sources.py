"""What `import` writes, says and refuses."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from importing.sources import (
    MASTER,
    NBGRADER,
    NBGRADER_STUDENTS,
    OTTER,
    PART_ONE,
    answer,
    cell,
    check,
    filled,
    imported,
    named,
    notebook,
    question,
    scores,
    write,
)

from grader.author.course import Course
from grader.author.release.handout import handout_files, student_zip
from grader.engine import Engine
from grader.errors import UsageError
from grader.notebooks.importers.importing import import_assignment, read_source
from grader.verify import verify

PAGE = Path(__file__).parents[2] / "docs/authors/importing.md"
STUB = answer("a", "# YOUR CODE HERE\nraise NotImplementedError()")
HANDED_IN = answer("a", "x = 1")
HANDED_IN["metadata"]["nbgrader"]["checksum"] = "0f"
SOLVED = answer("a", "### BEGIN SOLUTION\nx = 1\n### END SOLUTION")
IN_R = {"kernelspec": {"name": "ir", "language": "R"}}
WRONG_SOURCES = {
    "student's copy, with no solutions": notebook([STUB, check("t", "assert x", 1)]),
    "is a student's copy": notebook([HANDED_IN, check("t", "assert x", 1)]),
    "Name the master notebook": notebook([cell("code", "import otter\ngrader = otter.Notebook()")]),
    "a notebook in R": notebook(PART_ONE, **IN_R),
    "cut short or damaged": notebook(PART_ONE)[:200],
    "is empty": "",
    "is not a Jupyter notebook": '{"cells": 3}',
    "neither nbgrader's": notebook([cell("code", "x = 1")]),
    "cell 1, line 1: this BEGIN SOLUTION has no END": notebook([answer("a", "### BEGIN SOLUTION\nx = 1")]),
    "cell 2: the test t is not Python": notebook([SOLVED, check("t", "assert x ==", 1)]),
    "cell 2: its points are 'many'": notebook([SOLVED, check("t", "assert x", "many")]),
    "no autotests.yml": notebook([SOLVED, check("t", "### AUTOTEST x", 1)]),
    "needs not_a_package": notebook([SOLVED, check("t", "import not_a_package", 1)]),
    "nothing to grade": notebook([SOLVED]),
    "cell 4 has BEGIN QUESTION, and there is no END": notebook(MASTER[:8]),
    "cell 4 has BEGIN SOLUTION outside any question": notebook(MASTER[:3] + MASTER[5:]),
    "two questions named q1": notebook(MASTER + MASTER[3:]),
    "no solutions that pass them": notebook(question("q", "", cell("code", "x = ..."), [("x", "1")])),
    "names prices.txt, which is not in its folder": notebook(MASTER),
    "not valid YAML": notebook([cell("raw", "# BEGIN QUESTION\nname: [q1"), cell("raw", "# END QUESTION")]),
    "lists points for 2 tests, and has 1": notebook(
        question("q", "", cell("code", "x = 1"), [("x", "1")], "points: [1, 2]")
    ),
}


@pytest.mark.parametrize("cause", WRONG_SOURCES)
def test_a_wrong_source_is_named_and_nothing_is_written(tmp_path, cause):
    with pytest.raises(UsageError, match=re.escape(cause)):
        imported(tmp_path, {"a/a.ipynb": WRONG_SOURCES[cause]}, "a/a.ipynb", "a")
    assert not (tmp_path / "ours").exists()


def test_a_whole_course_gets_the_list_of_its_assignments(cubes):
    with pytest.raises(UsageError, match=r"Name one of: .*source/cubes"):
        read_source(cubes.root / "theirs")


def test_a_notebook_that_is_named_alone_takes_only_the_files_that_it_mentions(tmp_path):
    write(tmp_path, NBGRADER | {"source/cubes/marks.csv": ""})
    assert sorted(read_source(tmp_path / "source/cubes/one.ipynb").supplied) == ["heights.txt", "helpers.py"]


def test_importing_again_overwrites_nothing(cubes):
    with pytest.raises(UsageError, match="already exists"):
        import_assignment(cubes.root / "theirs/source/cubes", "cubes", cubes.assignment.course)


def test_it_says_what_is_weaker_with_its_cell(cubes):
    weaker = cubes.said.partition("Weaker")[2].partition("\n\n")[0]
    assert re.findall(r"one.ipynb, cell (\d+): (\w+)", weaker) == [("17", "scaled_credit")]
    assert "8 problems and 2 written questions, 14.5 points" in cubes.said


def test_students_get_the_text_and_no_secret(cubes, lab, tmp_path):
    given = b""
    for assignment in (cubes.assignment, lab.assignment):
        student_zip(assignment, handout_files(assignment), tmp_path / "out.zip")
        with zipfile.ZipFile(tmp_path / "out.zip") as archive:
            given += b"".join(archive.read(name) for name in archive.namelist() if "/grader/" not in name)
    for secret in (
        "i**3",
        "1331",
        "total(9)",
        "triangular",
        "each shell",
        "x / 2",
        "2.65",
        "seed(7)",
        "secret = ",
    ):
        assert secret.encode() not in given
    for text in (
        "Run every cell",
        "def cubes(n):",
        "total(2)",
        "1.6 1.71",
        "x = ...",
        "assert halve(3) == 1.5",
    ):
        assert text.encode() in given
    models = [q.model_answer for q in cubes.assignment.questions + lab.assignment.questions]
    assert models == [
        "It is the square of a triangular number.",
        "One point for each shell.",
        "To repeat a run.",
    ]


def test_a_reference_that_fails_is_named_and_pointless_tests_get_a_point(tmp_path):
    files = {
        "a/a.ipynb": notebook([SOLVED, check("good", "assert x == 1", 0), check("bad", "assert x == 2", 0)])
    }
    assignment, _, said = imported(tmp_path, files, "a", "a")
    assert (
        "a.ipynb, cell 3: bad" in said.partition("The reference fails")[2] and "each test is given 1" in said
    )
    (fault,) = verify(assignment).all_faults()
    assert fault.startswith("bad: The reference fails") and assignment.settings.points == 2


def test_otters_other_forms(tmp_path):
    function = "def test_it(twice, env):\n    assert twice(env['n']) == 8\ntest_it(twice, globals())"
    solution = cell(
        "code", "n = 4\ndef twice(x):\n    # BEGIN SOLUTION\n    return 2 * x\n    # END SOLUTION", "s"
    )
    cells = [
        cell("raw", "# ASSIGNMENT CONFIG\ntests: {ok_format: false}"),
        *question("q", "?", solution, [(function, None)]),
    ]
    fenced = [
        cell("markdown", f"```otter\n{c['source']}\n```") if c["cell_type"] == "raw" else c for c in cells
    ]
    stored = {"name": "q", "points": 1, "suites": [{"cases": [{"code": ">>> twice(n)\n8", "hidden": False}]}]}
    solved = notebook([solution, cell("code", 'grader.check("q")')], otter={"tests": {"q": stored}})
    for name, text in {"functions": notebook(fenced), "stored": solved}.items():
        assignment, plan, said = imported(tmp_path, {f"{name}.ipynb": text}, f"{name}.ipynb", name)
        assert (
            "1 of 1 test keep" in said and "2 * x" not in (assignment.handout / f"{name}.ipynb").read_text()
        )
        with Engine(plan) as engine:
            for factor, score in (2, 1), (3, 0):
                work = [
                    cell("code", f"n = 4\ntwice = lambda x: {factor} * x"),
                    cell("code", 'grader.check("q")'),
                ]
                assert scores(
                    engine.grade({"work.ipynb": notebook([*work, cell("code", "n = 0")]).encode()})
                ) == {"q": score}


@pytest.mark.slow
def test_the_manual_from_import_to_a_first_mistake(tmp_path):
    def grader(*words):
        done = subprocess.run(
            [sys.executable, "-m", "grader", *words], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    write(tmp_path, NBGRADER)
    grader("import", "source/cubes", "--name", "cubes")
    assignment = Course(tmp_path).assignment("cubes")
    with (assignment.folder / "checks.py").open("a") as checks:
        checks.write(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[-1])
    grader("release", "cubes")
    assert verify(assignment).all_faults() == []
    from_zero = {"cubes": "def cubes(n):\n    return [k * k * k for k in range(n)]"}
    for student, answers in {"ada": from_zero, "bo": NBGRADER_STUDENTS["right"][0]}.items():
        work = notebook(filled(assignment.handout / "one.ipynb", answers))
        write(
            tmp_path / "submitted" / student / "cubes",
            {"one.ipynb": work, "timestamp.txt": "2026-02-03 10:00:00 UTC"},
        )
    assert "nbgrader's folders" in grader("grade", "cubes", "submitted", "--out", "graded")
    result = json.loads((tmp_path / "graded/results/ada.json").read_text())
    assert named(result, "cubes_right")["mistake"] == "from_zero"
    assert "the first cube is 1" in (tmp_path / "graded/feedback/ada.html").read_text()


def test_a_notebook_as_other_editors_save_it(tmp_path):
    windows = json.loads(OTTER["lab.ipynb"])
    for own in windows["cells"]:
        own["source"] = own["source"].replace("\n", "\r\n").splitlines(keepends=True)
    write(tmp_path, OTTER)
    usual = read_source(tmp_path / "lab.ipynb")
    (tmp_path / "lab.ipynb").write_text(json.dumps(windows), encoding="utf-8-sig")
    other = read_source(tmp_path / "lab.ipynb")
    assert usual.notebooks[0].handout == other.notebooks[0].handout
    assert [t.code for p in usual.problems for t in p.tests] == [
        t.code for p in other.problems for t in p.tests
    ]
