"""Times the commands that read or change one graded folder."""

import csv
import shutil
import zipfile
from pathlib import Path

from benchmarks.commands import floors
from benchmarks.commands.classes import CLASS_SIZES, canvas_download, graded_class, student_id
from benchmarks.commands.fixtures import Fixtures, write
from benchmarks.commands.floors import ALL_RESULTS, ALL_ROWS, ONE_RESULT, beside_reading, words_for
from benchmarks.commands.rows import Timing, python, require, row
from benchmarks.environment import CHILDREN
from grader.gradebook import Gradebook, marking

SERVER = "Flask and waitress start, and serve one word"


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _class(fixtures: Fixtures, students: int) -> Path:
    return fixtures.copy(graded_class(fixtures, students))


@row("show", CLASS_SIZES, "students", words_for(ONE_RESULT))
def show(fixtures: Fixtures, students: int) -> Timing:
    folder = graded_class(fixtures, students)
    timing = beside_reading(fixtures, ONE_RESULT, folder, "show", folder, student_id(7))
    require("Handed in" in timing.cost.output, timing.cost.output)
    return timing


def _adjust(fixtures: Fixtures, students: int, changed: int, reading: floors.Reading) -> Timing:
    folder = _class(fixtures, students)
    lines = [f"{student_id(number)},total,12.5,Agreed\n" for number in range(changed)]
    write(fixtures.scratch, {"changes.csv": "student,problem,score,reason\n" + "".join(lines)})
    timing = beside_reading(fixtures, reading, folder, "adjust", folder, "changes.csv")
    scores = [line["score"] for line in read_table(folder / "grades.csv")]
    require(scores[:changed] == ["12.5"] * changed, timing.cost.output)
    return timing


@row("adjust", CLASS_SIZES, "students, one changed", words_for(ALL_ROWS))
def adjust_one(fixtures: Fixtures, students: int) -> Timing:
    return _adjust(fixtures, students, 1, ALL_ROWS)


@row("adjust-everyone", CLASS_SIZES, "students", words_for(ALL_RESULTS))
def adjust_everyone(fixtures: Fixtures, students: int) -> Timing:
    return _adjust(fixtures, students, students - 1, ALL_RESULTS)


@row("accept-list", CLASS_SIZES, "students", words_for(ALL_ROWS))
def list_flags(fixtures: Fixtures, students: int) -> Timing:
    folder = _class(fixtures, students)
    timing = beside_reading(fixtures, ALL_ROWS, folder, "accept", folder)
    require("unknown_time" in timing.cost.output, timing.cost.output)
    return timing


@row("accept", CLASS_SIZES, "students, a tenth flagged", words_for(ALL_ROWS))
def accept(fixtures: Fixtures, students: int) -> Timing:
    folder = _class(fixtures, students)
    before = (folder / "grades.csv").read_bytes()
    timing = beside_reading(
        fixtures, ALL_ROWS, folder, "accept", folder, "unknown_time", "--reason", "A day at most"
    )
    require((folder / "grades.csv").read_bytes() != before, timing.cost.output)
    return timing


@row("export", CLASS_SIZES, "students", words_for(ALL_ROWS))
def export_scores(fixtures: Fixtures, students: int) -> Timing:
    folder, given = _class(fixtures, students), canvas_download(fixtures, students) / "gradebook.csv"
    words = "export", folder, "--to", "canvas", "--gradebook", given, "--out", "upload.csv"
    timing = beside_reading(fixtures, ALL_ROWS, folder, *words)
    filled = [line for line in read_table(fixtures.scratch / "upload.csv") if list(line.values())[-1]]
    require(len(filled) > students / 2, timing.cost.output)
    return timing


@row("export-feedback", CLASS_SIZES, "students", words_for(ALL_RESULTS))
def export_feedback(fixtures: Fixtures, students: int) -> Timing:
    folder = _class(fixtures, students)
    timing = beside_reading(
        fixtures, ALL_RESULTS, folder, "export", folder, "--to", "canvas", "--feedback", "out.zip"
    )
    with zipfile.ZipFile(fixtures.scratch / "out.zip") as archive:
        require(len(archive.namelist()) > students / 2, timing.cost.output)
    return timing


@row("rebuild", CLASS_SIZES, "students", words_for(ALL_RESULTS), shows_memory=True)
def rebuild(fixtures: Fixtures, students: int) -> Timing:
    folder = _class(fixtures, students)
    for name in "feedback", "results":
        shutil.rmtree(folder / name)
    timing = beside_reading(fixtures, ALL_RESULTS, folder, "rebuild", folder)
    require(len(list(folder.glob("feedback/*.html"))) == students, timing.cost.output)
    return timing


@row("restore", CLASS_SIZES, "students", words_for(ALL_RESULTS))
def restore(fixtures: Fixtures, students: int) -> Timing:
    folder = _class(fixtures, students)
    with Gradebook(folder) as book:
        marking.set_override(book, student_id(0), "", 1, reason="To be undone", by="Sam", revision=None)
    timing = beside_reading(fixtures, ALL_RESULTS, folder, "restore", folder)
    with Gradebook(folder) as book:
        require(not book.grade(student_id(0))["override"], timing.cost.output)
    return timing


@row("similar-large", (500, 5000), "students", words_for(ALL_RESULTS), shows_memory=True, is_heavy=True)
@row("similar", CLASS_SIZES, "students", words_for(ALL_RESULTS), shows_memory=True)
def similar(fixtures: Fixtures, students: int) -> Timing:
    folder = _class(fixtures, students)
    timing = beside_reading(fixtures, ALL_RESULTS, folder, "similar", folder)
    require(
        (folder / "similar.html").exists() and f"{students - 1}" in timing.cost.output.replace(",", ""),
        timing.cost.output,
    )
    return timing


def visit_server(fixtures: Fixtures, path: str, expected: str, *words: str | Path) -> Timing:
    """Time a server from its start, through one page, to its end."""
    visitor = CHILDREN / "visit_server.py"
    cost = python(visitor, path, "-m", "grader", *words, cwd=fixtures.scratch)
    require(expected in cost.output, cost.output)
    return Timing(cost, python(visitor, "", CHILDREN / "bare_server.py").cpu)


@row("review", CLASS_SIZES, "students", SERVER)
def review(fixtures: Fixtures, students: int) -> Timing:
    return visit_server(
        fixtures, "students", student_id(0), "review", _class(fixtures, students), "--no-browser"
    )
