"""The author's commands, the pytest plugin, and what an author's error does to a class."""

import csv
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
import workshop

from grader.cli import build_app

PAGE = (Path(__file__).parents[2] / "docs/authors/start.md").read_text(encoding="utf-8")
COMMANDS = typer.main.get_command(build_app()).commands
FRAGILE_JUDGE = """
from grader import Close

class Fragile(Close):
    def compare(self, got, question):
        got.sum()
        return super().compare(got, question)

rows.example(z=np.eye(2), judge=Fragile())
"""


def grades(folder):
    with (folder / "graded/grades.csv").open(newline="", encoding="utf-8") as file:
        return {row["student"]: (row["status"], row["score"]) for row in csv.DictReader(file)}


def test_the_manuals_first_commands(author, monkeypatch):
    for line in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)[0].splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
            continue
        author.run(*arguments)
        if arguments[0] == "new":  # the made-up class has an endless loop
            settings = Path("solutions/ps1/assignment.yaml")
            settings.write_text("points: 10\nlimits: {cpu_seconds: 0.3}\n")
    found = grades(author.root / "my-course")
    assert len(found) == 8
    assert (found["1-right"], found["3-blank"]) == (("awaiting_marks", "9"), ("graded", "0"))
    assert found["8-unreadable"] == ("unreadable", "")


def test_a_new_assignment_verifies_and_has_its_own_seed(author, monkeypatch):
    monkeypatch.undo()
    course = ("--course", str(author.root))
    author.run("new", "ps-2", "--files", *course)
    output = author.run("verify", "--seeds", "1", *course)
    assert "example: verified" in output and "ps-2: verified" in output
    seeds = {re.search("seed: .*", path.read_text())[0] for path in author.root.glob("solutions/*/*.yaml")}
    assert len(seeds) == 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("new example", "already exists"),
        ("new ../ps2", "cannot name an assignment"),
        ("new statistics", "would hide Python's own statistics"),
        ("init .", "is already a course"),
        ("verify ps9", "has no assignment ps9; it has example"),
    ],
)
def test_a_wrong_call_writes_nothing(author, command, cause):
    before = sorted(author.root.rglob("*"))
    assert cause in author.run(*command.split(), status=2)
    assert sorted(author.root.rglob("*")) == before


def test_init_keeps_what_is_there(author):
    author.write({"old/README.md": "Mine."})
    author.run("init", "old")
    assert (author.root / "old/README.md").read_text() == "Mine."
    assert "grader verify" in (author.root / "old/.github/workflows/verify.yml").read_text()
    assert "/graded/" in (author.root / "old/.gitignore").read_text()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(author, name):
    assert re.search(rf"Examples?:\s+(python -m )?grader {name}\b", author.run(name, "--help"))


def test_the_pytest_plugin(author):
    for name in ("unsound", "broken"):
        author.run("new", name, "--files")
    author.edit("../unsound/alternatives/other.py", "np.mean", "np.sum")

    def run_pytest(*arguments):
        command = [sys.executable, "-m", "pytest", "-rA", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        return (
            done.returncode,
            re.findall(r"^(\w+) solutions/(\w+)/\S+::(\w+)", done.stdout, re.M),
            done.stdout,
        )

    line = author.edit("../broken/checks.py", "", "1 / 0")
    status, tests, output = run_pytest("--continue-on-collection-errors", "-k", "not example")
    assert status == 1
    assert tests == [
        ("PASSED", "unsound", "softmax"),
        ("PASSED", "unsound", "assignment"),
        ("FAILED", "unsound", "log_loss"),
    ]
    assert "other.py fails the case example_1" in output
    assert f"solutions/broken/checks.py, line {line}: ZeroDivisionError" in output


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_pytest_skips_an_assignment_whose_package_is_missing_except_in_ci(tmp_path, ci, outcome):
    workshop.assignment(tmp_path, settings="title: A\nseed: the-secret-seed\npoints: 1\npackages: [absent]\n")
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-p", "grader.pytest_plugin", "solutions"]
    variables = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    output = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True).stdout
    assert outcome in output and "needs the package absent" in output


@pytest.fixture
def grade(author):
    answers = {"ada": "reference.py", "bo": "alternatives/naive.py"}
    author.write({f"class/{name}.py": (author.folder / file).read_text() for name, file in answers.items()})
    return lambda status: author.run(
        "grade", "example", "class", "--out", "graded", "--jobs", "1", status=status
    )


def test_an_authors_error_withholds_grades_until_it_is_mended(author, grade):
    author.edit("checks.py", "size=(4, 7)", "shape=(4, 7)")
    assert "solutions/example/checks.py, line 11: TypeError" in grade(status=1)
    assert grades(author.root) == {"ada": ("withheld", ""), "bo": ("withheld", "")}
    author.edit("checks.py", "shape=(4, 7)", "size=(4, 7)")
    grade(status=0)
    assert grades(author.root) == {"ada": ("graded", "10"), "bo": ("graded", "10")}


def test_a_judge_that_fails_on_one_answer_withholds_that_grade(author, grade):
    author.edit("checks.py", "", FRAGILE_JUDGE)
    assert "Fragile, judging the case example_3, at `got.sum()`" in grade(status=1)
    assert grades(author.root) == {"ada": ("graded", "10"), "bo": ("withheld", "")}


def test_no_command_accepts_a_problem_on_which_doing_nothing_earns_points(author, grade):
    author.edit("reference.py", "", "def save(x):\n    np.sum(x)\n")
    author.edit("checks.py", "", "Problem(reference.save).case('kept', 'Keeps it.', points=1, x=[1])\n")
    for output in grade(status=1), author.run("release", "example", status=1), author.run("verify", status=1):
        assert "save: an answer that does nothing earns the points of the case kept" in output
    assert grades(author.root) == {"ada": ("withheld", ""), "bo": ("withheld", "")}
