"""A file of trained results that `submit` packs gets the same score by every route."""

import io
import sys
import zipfile

import pytest
from classroom import write
from crossing import routes

from grader.author.course import Course
from grader.author.release.handout import write_handout
from grader.loader.cells import checksum
from grader.student.handout import Handout
from grader.student.submission import submit

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the site needs Linux")]

CODE = "def double(x):\n    return 2 * x\n"
CHECKS = """\
import reference
from grader import Problem, Trained

Problem(reference.double).inputs(points=1, x=lambda rng: rng.normal())
Trained("guesses.csv", lambda got, labels: (got == labels).mean(), [0, 1, 1, 0], at_least={0.7: 1, 1: 3})
"""
# Each student's file, with its outcome in their check, and its outcome and score in grading.
FILES = {
    "right": ("0\n1\n1\n0\n", "passed", "passed", 3),
    "partly": ("0\n1\n1\n1\n", "passed", "wrong", 1),
    "short": ("0\n1\n", "wrong", "wrong", 0),
    "damaged": (b"\xff\0", "wrong", "wrong", 0),
    "missing": (None, "not_attempted", "not_attempted", 0),
}


@pytest.fixture(scope="module")
def handed_in(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("trained"))
    files = {"assignment.yaml": "title: T\nseed: hush-hush\npoints: 4\n", "guesses.csv": FILES["right"][0]}
    write(course.root / "solutions/ps1", files | {"reference.py": CODE, "checks.py": CHECKS})
    write_handout(course.assignment("ps1"))
    handout, uploads = Handout(course.assignment("ps1").handout), {}
    for student, (content, outcome, _, _) in FILES.items():
        (handout.folder / "guesses.csv").unlink(missing_ok=True)
        write(handout.folder, {"ps1.py": CODE} | ({"guesses.csv": content} if content else {}))
        submitted = submit(handout, handout.work())
        assert [problem["outcome"] for problem in submitted.result["problems"]] == ["passed", outcome]
        uploads[student] = submitted.archive.rename(course.root / f"{student}.zip")
    write_handout(course.assignment("ps1"), force=True)
    return course, uploads


@pytest.mark.parametrize("route", sorted(routes.ROUTES.keys() - {"check"}))
def test_every_route(handed_in, route, monkeypatch):
    # The site's route waits for the checksum of the script, which is inside the zip.
    monkeypatch.setattr(
        routes, "checksum", lambda zipped: checksum(zipfile.ZipFile(io.BytesIO(zipped)).read("ps1.py"))
    )
    course, uploads = handed_in
    for student, seen in routes.ROUTES[route](course, "ps1", [uploads]).items():
        assert (seen.outcomes["guesses"], seen.scores["guesses"]) == FILES[student][2:], student
        assert seen.scores["double"] == 1
