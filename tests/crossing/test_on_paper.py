"""Work on paper reaches the same questions by every route, in every form of assignment."""

import json
import shutil
import sys
import zipfile

import pytest
import scans
from classroom import REFERENCE, Desk, write, zipped
from crossing.routes import command
from PIL import Image

from grader import grade_files, read_grades
from grader.author.course import Course
from grader.author.release.handout import handout_files, write_handout
from grader.gradebook import Gradebook, marking, queue
from grader.gradescope import autograder
from grader.gradescope.package import gradescope_zip
from grader.student.handout import Handout
from grader.student.submission import submit

pytest.importorskip("pypdfium2")

ONLY_WRITTEN = {
    "assignment.yaml": "title: Proofs\nseed: a-secret-for-tests\npoints: 2\n",
    "written.yaml": "questions:\n  - {name: why, title: Why, points: 2, question: 'Why?', model_answer: So.,"
    " rubric: [{text: Right, points: 2}]}\n",
}
PAPER = {"Why-1.jpg": scans.photograph("one"), "Why-2.jpg": scans.photograph("two")}


def nbgrader_cell(kind, source, label, **role):
    marks = {"grade": False, "solution": False, "locked": False, "grade_id": label, "schema_version": 3}
    cell = {"cell_type": kind, "metadata": {"nbgrader": marks | role}, "source": source}
    return cell | ({"outputs": [], "execution_count": None} if kind == "code" else {})


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Course(Desk(tmp_path_factory.mktemp("paper")).root)
    cells = [
        nbgrader_cell("code", "### BEGIN SOLUTION\nsize = 12\n### END SOLUTION", "answer", solution=True),
        nbgrader_cell("code", "assert size == 12", "size", grade=True, locked=True, points=1),
        nbgrader_cell("markdown", "Because.", "why", grade=True, solution=True, points=2),
    ]
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})
    write(course.root, {"source/lab/lab.ipynb": notebook})
    command(course, "import", "source/lab", "--name", "lab")
    write(course.root / "solutions/proofs", ONLY_WRITTEN)
    return course


def pages_in(result):
    (why,) = (problem for problem in result["problems"] if problem["name"] == "why")
    assert why["outcome"] == "unmarked"
    return [page["image"] for page in why["answer"]["pages"]]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope needs Linux")
@pytest.mark.parametrize("name", ["ps1", "lab", "proofs"])
def test_what_submit_packs_has_the_same_pages_by_every_route(course, name, tmp_path):
    assignment = course.assignment(name)
    write_handout(assignment)
    handout = Handout(write(assignment.handout, PAPER))
    submitted = submit(handout, handout.work())
    checked = pages_in(submitted.result)
    assert len(checked) == 2 and pages_in(grade_files(name, [submitted.archive], course.root)[0]) == checked

    gradescope_zip(assignment, handout_files(assignment), tmp_path / "autograder.zip")
    shutil.unpack_archive(tmp_path / "autograder.zip", tmp_path / "source")
    shutil.unpack_archive(submitted.archive, tmp_path / "submission")
    (tmp_path / "source").chmod(0o700)
    rows = {row["name"]: row for row in autograder.grade(tmp_path, seconds=3000)["tests"]}
    assert rows["why: written answer"]["output"] == "answered (2 pages)"


DOWNLOADS = {
    "plain": "ada/{name}",
    "loose": "ada_{name}",
    "canvas": "kingada_41_{number}_{name}",
    "moodle": "Ada King_41_assignsubmission_file_/{name}",
    "blackboard": "Proofs_ada_attempt_2026-02-03-10-00-00_{name}",
    "brightspace": "41-77 - Ada King - Feb 3, 2026 1000 AM/{name}",
}


@pytest.mark.parametrize("platform", DOWNLOADS)
def test_a_download_of_photographs_alone_is_graded(course, platform, tmp_path):
    files = {
        DOWNLOADS[platform].format(name=name, number=9000 + at): PAPER[name] for at, name in enumerate(PAPER)
    }
    command(course, "grade", "proofs", write(tmp_path / "in", files), "--out", tmp_path / "out", "--jobs", 1)
    (grade,) = read_grades(tmp_path / "out")
    assert len(pages_in(grade)) == 2 and not grade["flags"] and "images" not in grade


def test_paper_that_no_marker_would_see_holds_the_grade(tmp_path):
    desk, photograph = Desk(tmp_path), PAPER["Why-1.jpg"]
    files = {"ada.py": REFERENCE, "ada scan.jpg": photograph, "bo/ps1.py": REFERENCE}
    files |= {
        "cy/why.jpg": photograph,
        "di/ps1.py": REFERENCE,
        "di/why.jpg": photograph,
        "ed/ps1.py": REFERENCE,
    }
    write(tmp_path / "class", files | {"flo/ps1.py": REFERENCE, "flo/why.jpg": photograph})
    desk.write({"roster.csv": "student,group\nada,\nbo,red\ncy,red\ndi,blue\ned,blue\nflo,\n"})
    desk.grade(roster="roster.csv")
    (tmp_path / "class/flo/why.jpg").unlink()  # She hands in again, and forgets it.
    desk.write({"class/flo/ps1.py": REFERENCE + "# again\n"})
    desk.grade()
    grades = {grade["student"]: grade for grade in read_grades(desk.out)}
    held = [name for name, grade in grades.items() if "which_attempt" in grade["flag_kinds"].values()]
    assert held == ["ada", "bo", "cy", "flo"]
    assert pages_in(grades["di"]) == pages_in(grades["ed"]) and not grades["ed"]["flags"]


def test_canvas_returns_feedback_that_opens_as_the_scan_did(course, tmp_path):
    import pypdfium2

    files = {"kingada_41_9000_a.jpg": PAPER["Why-1.jpg"], "kingada_41_9001_scan.pdf": scans.scanned(1)}
    files["bergbo_42_9002_why.png"] = scans.photograph(kind="PNG")
    command(course, "grade", "proofs", write(tmp_path / "in", files), "--out", tmp_path / "out", "--jobs", 1)
    options = "--to", "canvas", "--feedback", tmp_path / "back.zip", "--include", "awaiting_marks"
    command(course, "export", tmp_path / "out", *options)
    with zipfile.ZipFile(tmp_path / "back.zip") as back:
        assert Image.open(back.open("bergbo_42_9002_why.png")).format == "PNG"
        (page,) = pypdfium2.PdfDocument(back.read("kingada_41_9001_scan.pdf"))
        assert "Score so far: 0 of 2" in page.get_textpage().get_text_bounded()


def test_only_a_changed_file_returns_its_mark_to_the_queue(tmp_path):
    desk = Desk(tmp_path)

    def is_marked_after(files):
        desk.write({"class/ada.zip": zipped({"ps1.py": REFERENCE, **files})})
        desk.grade()
        with Gradebook(desk.out) as book:
            done = queue.answers(book, "why")[0].done
            marking.save_mark(book, "ada", "why", marker="Sam", points=2, revision=None)
        return done

    assert not is_marked_after({"why.jpg": PAPER["Why-1.jpg"]})
    assert is_marked_after({"WHY (1).jpg": PAPER["Why-1.jpg"]})
    assert (desk.out / "feedback/ada.html").read_text().count("data:image/webp") == 1
    assert not is_marked_after({"why.jpg": PAPER["Why-2.jpg"]})
