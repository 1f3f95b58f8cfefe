"""Makes large graded classes of PS1 cheaply: a few students are really graded, and their answers are dealt out."""

import random
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

from benchmarks.commands.courses import DUE, problem_set, ps1_work
from benchmarks.commands.fixtures import Fixtures, fixture, write
from benchmarks.commands.rows import grader
from grader.author.course import Course
from grader.core.hashing import sha256
from grader.core.result import Result, status_of
from grader.engine import batch
from grader.gradebook import Gradebook, marking
from grader.grading import outputs
from grader.grading.run import Options, grade_class

SAMPLE = 40  # students
CLASS_SIZES = (100, 1000)
SHARE_LATE = 0.1
FIRST_ID = 10_000
TITLE = "Problem set 1: maximum likelihood"


def student_id(number: int) -> str:
    return str(FIRST_ID + number)


def time_handed_in(rng: random.Random, due: datetime = DUE) -> str:
    hours = rng.uniform(1, 72)
    if rng.random() > SHARE_LATE:
        hours = -hours
    return (due + timedelta(hours=hours)).isoformat(timespec="seconds")


def uploads(fixtures: Fixtures, students: int) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of a file for each student. No two are the same."""
    paths = sorted((ps1_work(fixtures, SAMPLE) / "sent").iterdir())
    for number in range(students):
        path = paths[number % SAMPLE]
        yield f"ps1{path.suffix}", path.read_text("utf-8") + "\n" * (number // SAMPLE)


@fixture
def graded_sample(fixtures: Fixtures, folder: Path) -> None:
    grader(
        "grade", "ps1", ps1_work(fixtures, SAMPLE) / "sent", "--out", folder, cwd=problem_set(fixtures, "ps1")
    )


@contextmanager
def dealt_results(fixtures: Fixtures) -> Iterator[None]:
    """During the block, grading runs no code. Each problem gets its result from a random student of the sample."""
    with Gradebook(graded_sample(fixtures)) as book:
        sample = [result for student in book.students() if (result := book.result(student))]

    def deal(plan: object, jobs: Iterable[batch.Job], *rest: object) -> Iterator[tuple[str, Result]]:
        for job in jobs:
            rng, result = random.Random(job.key), sample[0].copy()
            problems = [rng.choice(sample)["problems"][at] for at in range(len(result["problems"]))]
            result["problems"], result["status"] = problems, status_of(problems)
            result["score"] = round(sum(problem["score"] for problem in problems), 6)
            result["file"], result["checksum"] = next(iter(job.upload.files)), sha256(job.key)
            yield job.key, result

    with mock.patch.object(batch, "grade_all", deal):
        yield


def mark_most(folder: Path) -> None:
    """Mark the written answers of nine students in ten, and bring the reports up to date."""
    with Gradebook(folder) as book:
        with book.transaction():
            for student, question in book.db.execute("SELECT student, question FROM answers").fetchall():
                if not student.endswith("9"):
                    items = [item["id"] for item in book.rubric(question)][: int(student) % 3]
                    marking.save_mark(book, student, question, marker="Sam", items=items, revision=None)
        outputs.refresh(book)


def write_canvas_zip(path: Path, files: Iterable[tuple[str, str]]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, (name, text) in enumerate(files):
            late = "_LATE" if number % 10 == 5 else ""
            archive.writestr(f"upmade{late}_{student_id(number)}_{500_000 + 1000 * number}_{name}", text)


@fixture
def canvas_download(fixtures: Fixtures, folder: Path, students: int) -> None:
    """Write Canvas's submissions.zip and gradebook.csv. The last student on the roster has handed in nothing."""
    write_canvas_zip(folder / "submissions.zip", uploads(fixtures, students - 1))
    rows = [f'"Up, Made",{student_id(number)},A,' for number in range(students)]
    heading = [f"Student,ID,Section,{TITLE} (345)", "Points Possible,,,100"]
    write(folder, {"gradebook.csv": "\n".join(heading + rows)})


@fixture
def graded_class(fixtures: Fixtures, folder: Path, students: int) -> None:
    download, ps1 = (
        canvas_download(fixtures, students),
        Course(problem_set(fixtures, "ps1")).assignment("ps1"),
    )
    with dealt_results(fixtures):
        grade_class(ps1, download / "submissions.zip", folder, Options(roster=download / "gradebook.csv"))
    mark_most(folder)
