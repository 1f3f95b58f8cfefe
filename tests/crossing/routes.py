"""The routes from an upload to a result. A new route joins the table with one entry in ROUTES.

Each takes the course, an assignment's name, and rounds of uploads, each a dict from student to file. It returns
each student's last result, as a `Seen`.
"""

import contextlib
import csv
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from typing import NamedTuple

from classroom import write
from typer.testing import CliRunner

from grader import grade_files, read_grades
from grader.author.release.handout import handout_files, write_handout
from grader.cli import build_app
from grader.errors import UsageError
from grader.gradescope import autograder
from grader.gradescope.package import gradescope_zip
from grader.grading.run import Options, grade_class
from grader.loader.cells import checksum
from grader.student.handout import Handout


class Seen(NamedTuple):
    """What every route must agree on. Work that cannot be graded has no problems."""

    scores: dict[str, float]
    outcomes: dict[str, str]
    mistakes: dict[str, str | None]


def seen_in(result):
    assert result["status"] in ("graded", "unreadable"), result
    assert (result["score"] is None) == (result["status"] == "unreadable")
    problems = result["problems"]
    return Seen(
        *({problem["name"]: problem[key] for problem in problems} for key in ("score", "outcome", "mistake"))
    )


def last_uploads(rounds):
    return {student: path for uploads in rounds for student, path in uploads.items()}


def by_python(course, name, rounds):
    uploads = last_uploads(rounds)
    return dict(zip(uploads, map(seen_in, grade_files(name, uploads.values(), course.root))))


def by_grade(course, name, rounds):
    """Later rounds reuse the results of earlier ones."""
    download, out = course.root / f"{name}-download", course.root / f"{name}-graded"
    for uploads in rounds:
        write(download, {f"{student}/{path.name}": path.read_bytes() for student, path in uploads.items()})
        grade_class(course.assignment(name), download, out, Options(jobs=1))
    return {grade["student"]: seen_in(grade) for grade in read_grades(out)}


def by_gradescope(course, name, rounds):
    root, assignment, seen = course.root / f"{name}-gradescope", course.assignment(name), {}
    gradescope_zip(assignment, handout_files(assignment), root / "autograder.zip")
    shutil.unpack_archive(root / "autograder.zip", root / "source")
    (root / "source").chmod(0o700)
    for student, path in last_uploads(rounds).items():
        shutil.rmtree(root / "submission", ignore_errors=True)
        results = autograder.grade(write(root, {f"submission/{path.name}": path.read_bytes()}), seconds=3000)
        status = "withheld" if student == "blank" else "graded"  # `grade` holds a blank upload back too
        assert results["extra_data"]["status"] == (status if "tests" in results else "unreadable"), student
        rows = {row["name"].partition(":")[0]: row for row in results.get("tests", []) if "score" in row}
        seen[student] = Seen(
            {problem: row["score"] for problem, row in rows.items()},
            *(
                {problem: row["extra_data"][key] for problem, row in rows.items()}
                for key in ("outcome", "mistake")
            ),
        )
    return seen


def by_site(course, name, rounds):
    """Over HTTP, to `grader serve`. An upload that is refused counts as one that cannot be graded."""
    term, students = course.root / f"{name}-term", list(last_uploads(rounds))
    write(course.root, {"roster.csv": "\n".join(["student", *students])})
    command(
        course, "links", term, "--roster", "roster.csv", "--url", "http://127.0.0.1", "--out", f"{name}.csv"
    )
    command(course, "open", term, name)
    with (course.root / f"{name}.csv").open(encoding="utf-8-sig") as file:
        links = {
            row["student"]: row["link"].removeprefix("http://127.0.0.1/") for row in csv.DictReader(file)
        }
    with _served(course, term) as address:
        taken = {}
        for uploads in rounds:
            taken |= {s: path for s, path in uploads.items() if _hand_in(f"{address}{links[s]}/{name}", path)}
        grades = _once_graded(term / name, taken)
    return {s: seen_in(grades[s]) if s in taken else Seen({}, {}, {}) for s in students}


def by_check(course, name, rounds):
    """The student's own check has no hidden case, and so gives no score."""
    write_handout(course.assignment(name))
    handout = Handout(course.assignment(name).handout)
    seen = dict.fromkeys(last_uploads(rounds), Seen({}, {}, {}))
    for student, path in last_uploads(rounds).items():
        with contextlib.suppress(UsageError):  # it refuses an archive
            seen[student] = seen_in(handout.check(handout.work(path)))
    return seen


ROUTES = {
    "python": by_python,
    "grade": by_grade,
    "gradescope": by_gradescope,
    "site": by_site,
    "check": by_check,
}


def command(course, *words):
    """Run a command of the grader in this process, which is quicker."""
    before = os.getcwd()
    os.chdir(course.root)
    try:
        done = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
    finally:
        os.chdir(before)
    assert done.exit_code == 0, done.output


@contextlib.contextmanager
def _served(course, term):
    words = [sys.executable, "-m", "grader", "serve", term, "--port", "0", "--jobs", "1"]
    with subprocess.Popen(words, cwd=course.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[^/\s]+", server.stdout.readline())[0] + "/"
        finally:
            server.terminate()


def _hand_in(address, path):
    request = urllib.request.Request(
        f"{address}?filename={path.name}", path.read_bytes(), {"Content-Type": "application/octet-stream"}
    )
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120).close()
    except urllib.error.HTTPError as error:
        assert error.code == 400, error.read()
        return False
    return True


def _is_of(grade, upload):
    """A project's checksum is of the files in its zip, which each student hands in only once."""
    if upload.name == "project.zip":
        return "checksum" in grade
    return grade.get("checksum") == checksum(upload.read_bytes())


def _once_graded(folder, uploads):
    """Wait until the site has graded these very files."""
    end = time.monotonic() + 900
    while True:
        grades = {grade["student"]: grade for grade in read_grades(folder)}
        if all(_is_of(grades.get(student, {}), path) for student, path in uploads.items()):
            return grades
        assert time.monotonic() < end, grades
        time.sleep(0.5)
