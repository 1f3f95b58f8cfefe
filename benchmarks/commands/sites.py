"""Makes terms on the course site. PS1 is open for hand-in, and the earlier weeks are published copies of it."""

import csv
import io
import json
import random
import shutil
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from PIL import Image

from benchmarks.commands import classes
from benchmarks.commands.classes import student_id, time_handed_in
from benchmarks.commands.courses import DUE, problem_set
from benchmarks.commands.fixtures import Fixtures, fixture, write
from benchmarks.commands.rows import grader, require
from grader.core.limits import MEGABYTE
from grader.gradebook import Gradebook, published, results
from grader.gradebook.schema import FILE_NAME
from grader.grading import enrolment
from grader.site import tables, uploads
from grader.site.grading_worker import GradingWorker
from grader.site.links import Changes, make_links
from grader.site.workers import Checker
from grader.term.run import total_term
from grader.term.store import TermStore

VISITOR = student_id(0)  # the student whose pages are read, and who has also handed in a photograph
TA = "Sam"
PAST = "week1"
QUESTION, PROBLEM = "why_blurry", "entropy"
STUDENTS_PER_REQUEST = 10
_UPLOAD_COLUMNS = "filename, size, sha256, found, kept, has_work, summary, report"


def photograph() -> bytes:
    saved = io.BytesIO()
    Image.effect_mandelbrot((1200, 1600), (-2, -2, 1, 2), 50).save(saved, "JPEG")
    return saved.getvalue()


def links_in(term: Path) -> dict[str, str]:
    """Return the secret of each person's link."""
    with (term / "links.csv").open(encoding="utf-8-sig") as file:
        return {row["student"] or row["name"]: row["link"].rpartition("/")[2] for row in csv.DictReader(file)}


def write_roster(folder: Path, students: int) -> Path:
    rows = [f"{student_id(number)},Made Up{number},s{number}@example.edu\n" for number in range(students)]
    return write(folder, {"roster.csv": "student,name,email\n" + "".join(rows)}) / "roster.csv"


@fixture
def empty_site(fixtures: Fixtures, folder: Path) -> None:
    grader("open", folder, "ps1", cwd=problem_set(fixtures, "ps1"))


@fixture
def one_week(fixtures: Fixtures, folder: Path, students: int, attempts: int) -> None:
    """Make a term in which everyone has handed in PS1, and the visitor has made this many attempts."""
    shutil.copytree(empty_site(fixtures), folder, dirs_exist_ok=True)
    make_links(
        folder, Changes(write_roster(folder, students), [TA]), "http://localhost", folder / "links.csv"
    )
    files, rng = list(classes.uploads(fixtures, max(students, attempts))), random.Random(0)
    senders = [(VISITOR, number) for number in range(2, attempts)]
    with TermStore(folder) as site, closing(Checker(folder, [], 0)) as checker:
        _hand_in(site, checker, {files[0][0]: files[0][1].encode()})
        with site.transaction():
            for (student, number), file in zip(senders, files[1:]):
                _store_checked_upload(site, student, number, file, time_handed_in(rng))
            for at in range(1, students):
                _store_checked_upload(site, student_id(at), 1, files[at], time_handed_in(rng))
        with classes.dealt_results(fixtures):
            _grade_queue(site)
        _hand_in(site, checker, {f"{QUESTION}.jpg": photograph()})
        _grade_queue(site)
    classes.mark_most(folder / "ps1")


def _hand_in(site: TermStore, checker: Checker, files: dict[str, bytes]) -> None:
    """Take an upload from the visitor, and really check it."""
    earlier = uploads.to_build_on(site, VISITOR, "ps1", is_partners=False)
    opened, time = site.assignments()["ps1"], DUE.isoformat()
    uploads.receive(site, opened, VISITOR, files, time, 20 * MEGABYTE, [QUESTION], earlier=earlier)
    require(checker.step(site), "The visitor's upload was not checked.")


def _store_checked_upload(
    site: TermStore, student: str, number: int, file: tuple[str, str], time: str
) -> None:
    """Queue an upload for the gradebook, with the report of the first upload's check."""
    name, content = file[0], file[1].encode()
    site.db.execute(
        f"INSERT INTO uploads (student, assignment, number, received, state, {_UPLOAD_COLUMNS})"
        " SELECT ?, 'ps1', ?, ?, 'to_admit', ?, ?, ?, ?, kept, has_work, summary, report FROM uploads LIMIT 1",
        (student, number, time, name, len(content), site.keep(content), json.dumps([name])),
    )


def _grade_queue(site: TermStore) -> None:
    worker = GradingWorker(site.folder, [], jobs=100, scheduler=None)  # so many, for large batches
    while uploads.waiting(site)["to_admit"]:
        worker.step(site)
    with Gradebook(site.folder / "ps1") as book:
        require(not results.pending(book), "Some uploads were not graded.")


@fixture
def untotalled_term(fixtures: Fixtures, folder: Path, students: int, assignments: int, attempts: int) -> None:
    shutil.copytree(one_week(fixtures, students, attempts), folder, dirs_exist_ok=True)
    with TermStore(folder) as site:
        for week in range(1, assignments):
            _add_past_week(site, week)
        for number in range(0, students * (assignments > 1), STUDENTS_PER_REQUEST):
            tables.store_request(site, student_id(number), PAST, PROBLEM, "Please look at this again.", 0)


def _add_past_week(site: TermStore, week: int) -> None:
    """Publish a copy of PS1 that was due some weeks earlier, and in which other students were late.

    Its feedback is not written, but the gradebook takes it to be.
    """
    name, due, rng = f"week{week}", DUE - timedelta(weeks=week), random.Random(week)
    (site.folder / name).mkdir()
    shutil.copy(site.folder / "ps1" / FILE_NAME, site.folder / name)
    opened = site.assignments()["ps1"]
    with site.transaction(), Gradebook(site.folder / name) as book, book.transaction():
        tables.store_assignment(
            site, name, opened.opens, site.content(opened.handout), site.content(opened.public_plan)
        )
        tables.store_teams(site, name, tables.teams(site, "ps1"))
        tables.set_time(site, name, "published", DUE.isoformat())
        outline = book.outline()
        policy = {**(outline["policy"] or {}), "due": due.isoformat()}
        book.set_metadata("outline", {**outline, "assignment": name, "title": name, "policy": policy})
        for student in book.students():
            time = time_handed_in(rng, due)
            book.db.execute(
                "UPDATE attempts SET details = json_set(details, '$.submitted', ?) WHERE handle = ?",
                (time, student),
            )
            site.db.execute(
                f"INSERT INTO uploads (student, assignment, number, received, state, {_UPLOAD_COLUMNS})"
                f" SELECT student, ?, number, ?, state, {_UPLOAD_COLUMNS} FROM uploads"
                " WHERE student = ? AND assignment = 'ps1'",
                (name, time, student),
            )
        enrolment.enrol(book)
        book.mark_stale()
        for student in book.students():
            published.note_written(book, book.grade(student), published.changes_behind(book, student))


@fixture
def policy(fixtures: Fixtures, folder: Path, slip_days: int) -> None:
    write(folder, {"course.yaml": f"slip_days: {slip_days}\n"})


@fixture
def term(
    fixtures: Fixtures, folder: Path, students: int, assignments: int, attempts: int, slip_days: int
) -> None:
    shutil.copytree(untotalled_term(fixtures, students, assignments, attempts), folder, dirs_exist_ok=True)
    total_term(folder, policy(fixtures, slip_days))


def usual_term(
    fixtures: Fixtures, students: int = 100, assignments: int = 2, attempts: int = 3, slip_days: int = 3
) -> Path:
    return term(fixtures, students, assignments, attempts, slip_days)
