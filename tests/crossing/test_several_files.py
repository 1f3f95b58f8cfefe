"""A project gets the same result by every route, however its files arrive."""

import sys

import pytest
import workshop
from classroom import write, zipped
from crossing.routes import ROUTES

from grader.author.course import Course

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the site and Gradescope need Linux"),
]

EXAMPLE = workshop.files_in("authors/projects.md")
TREE = {path.removeprefix("reference/"): text for path, text in EXAMPLE.items() if "reference/" in path}
LAYERS = "nets/layers.py"
# Each student's files, and the problems that they lose.
WORK = {
    "deep": ({f"final/{path}": text for path, text in TREE.items()}, set()),
    "flat": (
        {path.removeprefix("nets/").replace(".py", "-1.py"): text for path, text in TREE.items()},
        set(),
    ),
    "slip": (TREE | {LAYERS: TREE[LAYERS].replace("(x) @ w", "(x @ w")}, {"affine"}),
    "missing": ({path: text for path, text in TREE.items() if path != LAYERS}, {"affine", "relu"}),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    write(root / "solutions/nets", EXAMPLE)
    write(root, {f"{student}/project.zip": zipped(files) for student, (files, _) in WORK.items()})
    return Course(root)


@pytest.mark.parametrize("route", sorted(ROUTES.keys() - {"check"}))  # The student's check takes no zip.
def test_a_fault_costs_only_its_own_problems(course, route):
    uploads = {student: course.root / student / "project.zip" for student in WORK}
    for student, seen in ROUTES[route](course, "nets", [uploads]).items():
        lost = {name for name, score in seen.scores.items() if score < 2}
        assert len(seen.scores) == 5 and lost == WORK[student][1], student
