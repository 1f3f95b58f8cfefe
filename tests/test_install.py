"""The package as a course installs it, away from the checkout."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from grader.sandbox.host.doctor import PROTECTIONS

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
NOBODY = 65534


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def venv(wheel):
    """With the wheel installed, and open to every user, as pytest's folders and root's own Python may not be."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        run(sys.executable if os.geteuid() else "/usr/bin/python3", "-m", "venv", "--without-pip", folder)
        run(sys.executable, "-m", "pip", "--python", folder, "install", "-q", "--no-compile", wheel)
        yield Path(folder)


def test_an_install_from_git_gives_the_wheels_files(wheel, tmp_path):
    """From a new repository, so that uncommitted work is tested too."""
    source, target = tmp_path / "repository", tmp_path / "installed"
    for name in ("grader", "solutions"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "A copy"]):
        run("git", *step, cwd=source)
    options = "-q", "--no-deps", "--no-compile", "--target", target
    run(sys.executable, "-m", "pip", "install", *options, f"git+{source.as_uri()}")
    paths = [path for path in (target / "grader").rglob("*") if path.is_file()]
    with zipfile.ZipFile(wheel) as archive:
        built = {name: archive.read(name) for name in archive.namelist() if name.startswith("grader/")}
    assert {path.relative_to(target).as_posix(): path.read_bytes() for path in paths} == built
    assert (target / "bin" / "grader").exists()


def test_the_wheel_holds_the_package_alone(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"grader"}
        assert not [
            name for name in names if b"gaussian_logpdf" in archive.read(name) and name[:7] == "grader/"
        ]


@pytest.mark.parametrize("user", [None, NOBODY])
def test_a_new_course_from_start_to_grades(venv, user, open_folder):
    if user and os.geteuid():
        pytest.skip("the other case already runs as an ordinary user")
    course = open_folder / "my course"
    course.mkdir()
    os.chown(course, user or -1, -1)

    def grader(*arguments):
        identity = {"user": user, "group": user, "extra_groups": []} if user else {}
        return run(venv / "bin/grader", *arguments, cwd=course, **identity)

    grader("init", ".")
    assert "verified" in grader("verify")
    assert grader("doctor").count(" holds ") == len(PROTECTIONS)
    grader("release", "example", "--zip", "example.zip", "--gradescope", "autograder.zip")
    grader("simulate", "example", "--students", "4", "--out", "class")
    grader("grade", "example", "class", "--out", "graded")
    with (course / "graded/grades.csv").open() as file:
        right, nearly, blank, crashing = (float(row["score"]) for row in csv.DictReader(file))
    assert (right, blank) == (9, 0) and max(nearly, crashing) < 9
