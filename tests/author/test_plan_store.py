"""A stored plan is used only while it equals a fresh one."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest
from classroom import write
from workshop import notebook

from grader import grade_files, read_grades
from grader.author import planning
from grader.author.course import Course
from grader.author.plan_store import current_plan
from grader.author.planning import build_plan
from grader.core import layout
from grader.grading.run import Options, grade_class

CHECKS = """import glob, os, sqlite3
from pathlib import Path

import numpy as np
import reference
import tools

from grader import Problem

COURSE = Path(__file__).parents[2]


def hidden(rng):
    return dict(x=float(VALUE))


double = Problem(reference.double)
double.example(x=1.0)
double.case("hidden", "Works.", hidden, points=1)
"""
FILES = {
    "solutions/a/assignment.yaml": "title: A\nseed: a-made-up-seed\npoints: 1\n",
    "solutions/a/reference.py": "def double(x):\n    return 2 * x\n",
    "solutions/a/tools.py": "N = 3\n",
    "solutions/a/.held/n.txt": "3",
    "datasets/n.txt": "3",
    "private/n.txt": "3",
    "ada.py": "def double(x):\n    return 6.0\n",
}
# How the hidden case comes by its value, and the file that is then written with another.
DEPENDENCIES = {
    "own module": ("tools.N", "solutions/a/tools.py", "N = 4\n"),
    "reference": ("3", "solutions/a/reference.py", "def double(x):\n    return 3 * x\n"),
    "seed": ("rng.random()", "solutions/a/assignment.yaml", "title: A\nseed: another-seed\npoints: 1\n"),
    "dataset": ("np.loadtxt('datasets/n.txt')", "datasets/n.txt", "4"),
    "dot folder": ("(Path(__file__).parent / '.held/n.txt').read_text()", "solutions/a/.held/n.txt", "4"),
    "computed path": ("open('txt.n/etavirp'[::-1]).read()", "private/n.txt", "4"),
    "never opened": ("os.stat(COURSE / 'private' / 'n.txt').st_size", "private/n.txt", "44"),
    "new file": ("3 + os.path.exists('more.txt')", "more.txt", ""),
    "listing": ("3 + len(glob.glob('*.csv'))", "more.csv", ""),
    "new folder": ("3 + len(glob.glob('more/*.csv'))", "more/1.csv", ""),
    "new file, by a built name": ("3 + os.path.exists(f'part_{tools.N}.csv')", "part_3.csv", ""),
    "new file, by pathlib": ("3 + (COURSE / f'part_{tools.N}.csv').exists()", "part_3.csv", ""),
    "new folder without files": ("len(os.listdir('private'))", "private/more/.hidden/x", ""),
    "new file beside the course": ("3 + os.path.exists(COURSE.parent / 'more.csv')", "../more.csv", ""),
}


@pytest.fixture
def course(tmp_path):
    write(tmp_path / "course", FILES | {"solutions/a/checks.py": CHECKS.replace("VALUE", "3")})
    return Course(tmp_path / "course")


@pytest.fixture
def built(monkeypatch):
    """The list of the assignments that are planned from now on."""
    names = []

    def counting(assignment, public_only=False):
        if not public_only:
            names.append(assignment.name)
        return build_plan(assignment, public_only)

    monkeypatch.setattr(planning, "build_plan", counting)
    return names


def take_value_from(course, expression):
    write(course.root, {"solutions/a/checks.py": CHECKS.replace("VALUE", expression)})


def packed(course):
    return current_plan(course.assignment("a")).packed


@pytest.mark.parametrize("kind", DEPENDENCIES)
def test_a_reused_plan_equals_a_fresh_one(course, built, kind):
    expression, path, text = DEPENDENCIES[kind]
    take_value_from(course, expression)
    first = packed(course)
    assert packed(course) == first == build_plan(course.assignment("a")).dumps()
    assert len(built) == 1
    write(course.root, {path: text})
    assert first != packed(course) == build_plan(course.assignment("a")).dumps()


def test_a_link_that_is_pointed_elsewhere(course):
    write(course.root.parent, {"old/n": "3", "new/n": "4"})
    take_value_from(course, "open('n/knil'[::-1]).read()")
    plans = []
    for target in "../old", "../new":
        (course.root / "link").unlink(missing_ok=True)
        (course.root / "link").symlink_to(target)
        plans.append(packed(course))
    assert plans[0] != plans[1]


def test_a_notebook_is_planned_again_only_once_its_code_or_data_changes(course, built):
    answer = "def double(x):\n    'Twice x.'\n    return 2 * x\n"
    checks = """# checks
from grader import Problem
Problem(double).inputs(points=1, x=lambda rng: rng.random() + float(open("datasets/n.txt").read()))
"""
    write(course.root, {"solutions/b/assignment.yaml": "seed: a-made-up-seed\ndatasets: [n.txt]\n"})
    changes = [
        {"solutions/b/b.ipynb": notebook(answer, checks)},
        {"solutions/b/b.ipynb": notebook(answer.replace("2", "3"), checks)},
        {"datasets/n.txt": "4"},
    ]
    plans = set()
    for change in changes:
        write(course.root, change)
        plans |= {current_plan(course.assignment("b")).fingerprint for _ in range(2)}
    assert len(plans) == len(built) == len(changes)


def test_a_copy_of_a_course_follows_its_own_files(course):
    take_value_from(course, "np.loadtxt('private/n.txt')")
    first = packed(course)
    copy = Course(shutil.copytree(course.root, course.root.with_name("next-year")))
    write(copy.root, {"private/n.txt": "4"})
    assert first != packed(copy) == build_plan(copy.assignment("a")).dumps()


def test_what_a_helper_read_for_an_earlier_assignment(course, monkeypatch):
    write(course.root, {"lib/common.py": f"N = open({str(course.root / 'private/n.txt')!r}).read()\n"})
    monkeypatch.syspath_prepend(course.root / "lib")
    checks = "import common\n" + CHECKS.replace("VALUE", "common.N")
    write(course.root, {"solutions/a/checks.py": checks})
    build_plan(course.assignment("a"))
    first = packed(course)
    del sys.modules["common"]  # as in a new process
    write(course.root, {"private/n.txt": "4"})
    assert packed(course) != first
    del sys.modules["common"]


def test_a_helper_that_may_be_absent(course, monkeypatch):
    monkeypatch.syspath_prepend(course.root)
    optional = "try:\n    from extras import N\nexcept ImportError:\n    N = 3\n"
    write(course.root, {"solutions/a/checks.py": optional + CHECKS.replace("VALUE", "N")})
    first = packed(course)
    write(course.root, {"extras.py": "N = 4\n"})
    importlib.invalidate_caches()
    assert packed(course) != first
    del sys.modules["extras"]


@pytest.mark.parametrize(
    "expression",
    ["os.environ.get('N', 3)", "3 + os.system('exit 0')", "os.popen('echo 3').read()", "3 if psutil else 4"],
)
def test_what_cannot_be_followed_is_planned_each_time(course, built, expression):
    take_value_from(course, expression)
    if "psutil" in expression:  # It stands for any compiled package.
        checks = course.root / "solutions/a/checks.py"
        checks.write_text("import psutil\n" + checks.read_text())
    assert packed(course) == packed(course)
    assert len(built) == 2


@pytest.mark.parametrize(
    "changed", ["site/made_up-1.1.dist-info/RECORD", "site/helper.py", "grader/author/x.py"]
)
def test_another_package_or_grader_plans_again(course, built, tmp_path, monkeypatch, changed):
    write(tmp_path, {"site/made_up-1.0.dist-info/RECORD": "", "site/helper.py": "N = 3"})
    shutil.copytree(layout.PACKAGE, tmp_path / "grader", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(layout, "PACKAGE", tmp_path / "grader")
    monkeypatch.syspath_prepend(tmp_path / "site")
    take_value_from(course, "__import__('helper').N")
    assert packed(course) == packed(course)
    del sys.modules["helper"]
    assert len(built) == 1
    write(tmp_path, {changed: "N = 44"})
    packed(course)
    del sys.modules["helper"]
    assert len(built) == 2


def test_the_plan_is_private_and_may_be_damaged(course, built):
    right, stored = packed(course), course.cache / "a.plan"
    subprocess.run(["git", "init", "-q"], cwd=course.root, check=True)
    assert b"cache" not in subprocess.check_output(["git", "status", "-suall"], cwd=course.root)
    assert os.stat(course.cache).st_mode & 0o077 == 0
    whole = stored.read_bytes()
    damages = [
        b"",
        whole[:-9],
        whole.replace(b"Works.", b"Fails."),
        whole.replace(b'"files": {"', b'"files": {"x'),
    ]
    for damaged in damages:
        stored.write_bytes(damaged)
        assert packed(course) == right
    assert len(built) == 1 + len(damages)
    write(course.root, {"ada.py": f"def double(x):\n    return len(open({str(stored)!r}, 'rb').read())\n"})
    (result,) = grade_files("a", [course.root / "ada.py"], course.root)
    assert "PermissionError" in str(result["problems"][0])


def test_every_route_takes_the_plan_of_a_release(author, built):
    author.run("release", "example")
    author.write({"ada.py": (author.folder / "reference.py").read_text()})
    del built[:]
    author.run("grade", "example", "ada.py", "--out", "graded", "--jobs", "1")
    author.run("open", "term", "example")
    (result,) = grade_files("example", [author.root / "ada.py"], author.root)
    assert (built, result["score"]) == ([], read_grades(author.root / "graded")[0]["score"])


def test_a_gradebook_follows_the_same_decision(course, built, tmp_path, monkeypatch):
    def grade():
        summary = grade_class(
            course.assignment("a"), course.root / "ada.py", tmp_path / "out", Options(jobs=1)
        )
        return (
            read_grades(tmp_path / "out")[0]["score"],
            len(built),
            "graded 1 now" in " ".join(summary.lines),
        )

    take_value_from(course, "np.loadtxt('private/n.txt')")
    assert grade() == (1, 1, True)
    shutil.rmtree(course.cache)
    assert grade() == (1, 1, False)
    # Another package gives the same plan, so nobody is graded again.
    write(tmp_path, {"site/made_up-1.0.dist-info/RECORD": ""})
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert grade() == (1, 2, False)
    write(course.root, {"private/n.txt": "4"})
    assert grade() == (0, 3, True)
