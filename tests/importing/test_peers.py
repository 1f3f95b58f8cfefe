"""The real nbgrader and Otter give the same scores, on the notebooks that they themselves release."""

import os
import shutil

import pytest
from importing import generated
from importing.sources import (
    NBGRADER,
    NBGRADER_FULL,
    NBGRADER_STUDENTS,
    OTTER,
    OTTER_FULL,
    OTTER_STUDENTS,
    filled,
    graded_each,
    imported,
    named,
    notebook,
    scores,
    write,
)

from benchmarks import real_peers
from benchmarks.environment import VENV

pytestmark = pytest.mark.peer


@pytest.fixture(autouse=True)
def _peers():
    if not all((VENV / "bin" / peer).exists() for peer in ("nbgrader", "otter")):
        how = "python -c 'from benchmarks.environment import install; install()'"
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"The peers are not installed. Run: {how}")


def test_nbgrader(cubes, tmp_path):
    released = real_peers.release_with_nbgrader(write(tmp_path, NBGRADER), "cubes")
    ours = {}
    for student, (answers, _) in NBGRADER_STUDENTS.items():
        folder = shutil.copytree(released, tmp_path / "submitted" / student / "cubes")
        (folder / "one.ipynb").write_text(notebook(filled(released / "one.ipynb", answers)))
        ours[student] = scores(cubes.grade({path.name: path.read_bytes() for path in folder.iterdir()}))
    _, theirs = real_peers.grade_with_nbgrader(tmp_path, "cubes")
    assert ours == {
        student: {name: found[name] for name in NBGRADER_FULL} for student, found in theirs.items()
    }
    assert ours == {student: NBGRADER_FULL | lost for student, (_, lost) in NBGRADER_STUDENTS.items()}


def test_otter(lab, tmp_path):
    released = real_peers.release_with_otter(write(tmp_path, OTTER) / "lab.ipynb", tmp_path / "dist")
    ours = {}
    for student, (answers, _) in OTTER_STUDENTS.items():
        work = notebook(filled(released / "lab.ipynb", answers))
        write(tmp_path / "submissions", {f"{student}/lab.ipynb": work})  # Otter needs that name
        ours[student] = scores(result := lab.grade({"lab.ipynb": work.encode()}))
        assert named(result, "q4")["outcome"] == "not_attempted"  # Otter's own cells are no answer
    assert ours == real_peers.grade_with_otter(tmp_path / "dist", tmp_path / "submissions")[1]
    assert ours == {student: OTTER_FULL | lost for student, (_, lost) in OTTER_STUDENTS.items()}


def generated_class(released, folder, layout, for_doctests):
    """Write three generated students as the peer wants them, and return their work."""
    works = {}
    for number in range(3):
        work = notebook(filled(released / "a.ipynb", generated.student(number, for_doctests)))
        write(folder, {layout.format(f"s{number}"): work})
        works[f"s{number}"] = {"a.ipynb": work}
    return works


def test_generated_assertions_with_nbgrader(tmp_path):
    files = {"source/a/a.ipynb": generated.nbgrader_source(generated.assertion_tests(7, 60))}
    files["nbgrader_config.py"] = 'c = get_config()\nc.CourseDirectory.course_id = "made-up"\n'
    plan = imported(tmp_path, files, "source/a", "a").plan
    released = real_peers.release_with_nbgrader(course := tmp_path / "theirs", "a")
    works = generated_class(released, course, "submitted/{}/a/a.ipynb", for_doctests=False)
    ours = {student: scores(result) for student, result in graded_each(plan, works).items()}
    assert ours == real_peers.grade_with_nbgrader(course, "a")[1]
    assert sum(ours["s0"].values()) == 60 > sum(ours["s1"].values()) > 0


def test_generated_doctests_with_otter(tmp_path):
    master = generated.otter_master(generated.doctests(7, 40))
    plan = imported(tmp_path, {"a.ipynb": master}, "a.ipynb", "a").plan
    released = real_peers.release_with_otter(tmp_path / "theirs/a.ipynb", tmp_path / "dist")
    works = generated_class(released, tmp_path / "submissions", "{}/a.ipynb", for_doctests=True)
    ours = {student: scores(result) for student, result in graded_each(plan, works).items()}
    assert ours == real_peers.grade_with_otter(tmp_path / "dist", tmp_path / "submissions")[1]
    assert sum(ours["s0"].values()) == 40 > sum(ours["s1"].values()) > 0
