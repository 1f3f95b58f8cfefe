"""Code and a file of trained results that are handed in apart."""

from classroom import write

from grader.author.course import Course
from grader.grading.run import Options, grade_class
from grader.site.opening import open_assignment

CODE, RIGHT, WRONG = "def double(x):\n    return 2 * x\n", "0\n1\n1\n0\n", "1\n0\n0\n1\n"
CHECKS = """\
import reference
from grader import Problem, Trained

Problem(reference.double).inputs(points=1, x=lambda rng: rng.normal())
Trained("guesses.csv", lambda got, labels: (got == labels).mean(), [0, 1, 1, 0], at_least={1: 3})
"""
FILES = {
    "assignment.yaml": "title: T\nseed: hush-hush\npoints: 4\n",
    "reference.py": CODE,
    "checks.py": CHECKS,
    "guesses.csv": RIGHT,
}


def test_an_upload_keeps_what_it_does_not_replace(campus):
    write(campus.root / "solutions/fit", FILES)
    open_assignment(campus.term, Course(campus.root).assignment("fit"), None)
    blank = "def double(x):\n    raise NotImplementedError\n"
    for uploads, score in [
        ([("guesses.csv", WRONG), ("fit.py", CODE)], 1),
        ([("guesses (1).csv", RIGHT), ("fit.py", blank)], 4),
    ]:
        for filename, content in uploads:
            assert campus.hand_in("ada", content, filename, "fit").json["receipt"]
            campus.check()
        campus.settle()
        assert campus.grade("ada", "fit")["score"] == score


def test_elsewhere_a_file_that_only_an_earlier_attempt_has_is_flagged(tmp_path):
    write(tmp_path / "solutions/fit", FILES)
    for number, files in enumerate([{"ada/guesses.csv": RIGHT}, {"ada/fit.py": CODE}]):
        download = write(tmp_path / f"download{number}", files)
        grade_class(Course(tmp_path).assignment("fit"), download, tmp_path / "out", Options(jobs=1))
    assert "guesses.csv is in another attempt" in (tmp_path / "out/grades.csv").read_text()
