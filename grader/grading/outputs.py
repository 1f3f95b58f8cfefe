"""Writes the files that are derived from the gradebook. Each is replaced whole, and only when it would change."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from grader.core.files import atomic_write
from grader.core.parsing import format_number as number
from grader.core.result import Result
from grader.core.terminal import one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, backups, published, record, results
from grader.gradebook.pages import with_images
from grader.gradebook.types import Grade, Row
from grader.reports.feedback import feedback_page
from grader.reports.overview import class_page

STUDENT_FILES = {"results": ".json", "feedback": ".html"}
REPORTS = ("grades.csv", "files.csv", "class.html", *STUDENT_FILES)
FIRST_COLUMNS = [
    "student",
    "name",
    "status",
    "score",
    "max_score",
    "raw_score",
    "penalty",
    "late",
    "days_late",
    "submitted",
]
LAST_COLUMNS = ["flags", "kept", "adjustment", "other_ids", "slip_days"]  # new ones go at the end
BACKUP_SECONDS = 300  # between backups, while answers are being marked


def refresh(book: Gradebook, overview: bool = True) -> None:
    """Bring the files up to date, and back the gradebook up.

    A backup reads every result, so `overview=False` leaves it for later, along with class.html.
    """
    write_students(book)
    write_tables(book)
    if overview:
        write_overview(book)
    backups.back_up(book, 0 if overview else BACKUP_SECONDS)


def rebuild(book: Gradebook) -> None:
    """Write every file again."""
    book.mark_stale()
    refresh(book)


def commit_result(book: Gradebook, student: str, keep_scores: bool, result: Result | None = None) -> None:
    """Commit what a run has found for one student, and then write their files."""
    with _lock(book, "pages"):
        with book.transaction():
            grade = results.commit_result(book, student, keep_scores, result)
            behind = published.changes_behind(book, student)
        _write_student(book, grade, behind)


def write_students(book: Gradebook) -> None:
    """Write the result and the feedback of each student whose grade has changed."""
    for student in book.outdated():
        with _lock(book, "pages"):
            with book.snapshot():
                behind = published.changes_behind(book, student)
                if not behind:  # Another process has written them meanwhile.
                    continue
                grade = book.grade(student)
            _write_student(book, grade, behind)


def write_tables(book: Gradebook) -> None:
    """Write grades.csv and files.csv."""
    with _lock(book, "pages"), book.snapshot():
        outline = book.outline()
        names = [problem["name"] for problem in outline["problems"]]
        header = [*FIRST_COLUMNS, *map(_problem_heading, names), *LAST_COLUMNS]
        rows = (_cells(row, outline["max_score"], names) for row in book.rows())
        write_file(book.folder / "grades.csv", as_csv(header, rows))
        records = ([cell(str(value)) for value in record.values()] for record in book.files())
        write_file(book.folder / "files.csv", as_csv(["path", "state", "student", "reason"], records))


def _lock(book: Gradebook, job: str) -> FileLock:
    """Return the lock to hold from reading to writing, so that an older file never replaces a newer one."""
    return FileLock(book.folder / f".{job}.lock")


def _write_student(book: Gradebook, grade: Grade, behind: int) -> None:
    stem = grade["stem"]
    write_file(book.folder / "results" / f"{stem}.json", json.dumps(grade, check_circular=False) + "\n")
    write_file(book.folder / "feedback" / f"{stem}.html", feedback_page(with_images(book, grade)))
    published.note_written(book, grade, behind)


def write_overview(book: Gradebook) -> None:
    """Write class.html, if anything has changed since it was last written."""
    with _lock(book, "overview"):
        with book.snapshot():
            changes = book.metadata("changes")
            if changes == book.metadata("overview") and (book.folder / "class.html").exists():
                return
            page = class_page(book.outline(), book.outcomes(), book.grade, list(book.files("unmatched")))
        with _lock(book, "pages"):
            write_file(book.folder / "class.html", page)
        book.set_metadata("overview", changes)


def find_lost_files(book: Gradebook) -> None:
    """Mark the students whose files someone has deleted, so that `refresh` writes them again."""
    students = record.enrolled(book)
    for folder, suffix in STUDENT_FILES.items():
        present = {path.name for path in (book.folder / folder).glob("*")}
        for entry in students:
            if entry.stem + suffix not in present:
                book.mark_stale(entry.student)


def remove_students(book: Gradebook, stems: list[str]) -> None:
    """Delete the files of students who are no longer in the gradebook."""
    for stem in stems:
        for folder, suffix in STUDENT_FILES.items():
            (book.folder / folder / (stem + suffix)).unlink(missing_ok=True)


def cell(text: str) -> str:
    """Return text on one line, in a form that a spreadsheet will not take for a formula."""
    text = one_line(text)
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, unless it already has this content."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if path.stat().st_size == len(data) and path.read_bytes() == data:
            return
    except FileNotFoundError:
        pass
    try:
        # Writers take turns, so one name will do, and a killed run's leftover is reused.
        with atomic_write(path, ".partial") as partial:
            partial.write_bytes(data)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be written: {error.strerror}."
            " Fix that and run the same command again. What was saved is kept."
        ) from None


def _problem_heading(name: str) -> str:
    """Return a heading for a problem's column that no other column of grades.csv has."""
    if name.lower() in (*FIRST_COLUMNS, *LAST_COLUMNS):
        return f"{name} (problem)"
    return cell(name)


def _cells(row: Row, max_score: float, names: list[str]) -> list[str]:
    """Return one student's row of grades.csv. `names` are the problems that have a column."""
    return [
        cell(row["student"]),
        cell(row["name"]),
        row["status"],
        number(row["score"]),
        number(max_score),
        number(row["raw_score"]),
        _part_of(row["raw_score"], row["penalty"]),
        {True: "yes", False: "no", None: ""}[row["late"]],
        str(row["days_late"] or ""),
        row["submitted"] or "",
        *(number(row["scores"].get(name)) for name in names),
        cell(" ".join(row["flags"])),
        _part_of(row["score"], row["kept"]),
        _part_of(row["score"], row["adjustment"]),
        cell("; ".join(row["ids"])),
        str(row["slip_days"] or ""),
    ]


def _part_of(score: float | None, points: float) -> str:
    """Write points that were added to a score or taken from it. If there is no score, the cell is empty."""
    return "" if score is None else number(points)


def as_csv(header: list[str], rows: Iterable[list[str]]) -> str:
    """Return the header and the rows as CSV text, with Unix line ends."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue()
