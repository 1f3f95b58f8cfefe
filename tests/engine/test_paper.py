"""Which PDF or photograph answers which question, and what a faulty one costs."""

import base64
import io
import json
import zipfile
from dataclasses import replace

import pytest
import scans
from classroom import RIGHT, Desk, write
from PIL import Image

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.core.view import not_passing
from grader.engine import Engine, paper_files
from grader.engine.paper_files import question_names
from grader.engine.unpack import unpack_path
from grader.gradebook.flags import holding_kinds
from grader.sandbox.host import pages as drawing
from grader.student.text import not_written

pytest.importorskip("pypdfium2")
pytest.importorskip("pillow_heif")

QUESTIONS = "questions:\n" + "".join(
    f"  - {{name: {name}, title: {title}, points: 1, question: 'Well?', model_answer: So.,"
    " rubric: [{text: Right, points: 1}]}\n"
    for name, title in (("why_so", "The reason"), ("proof", "Deriving the estimate"))
)
TYPED = f'{RIGHT}\nwhy_so = "It maximises the likelihood."\n'
PHOTO = scans.photograph()


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("paper"))
    desk.write({"solutions/ps1/written.yaml": QUESTIONS})
    plan = build_plan(Course(desk.root).assignment("ps1"))

    def grade(files, code=TYPED, previous=None):
        folder = write(tmp_path_factory.mktemp("upload"), {"ps1.py": code, **files} if code else files)
        return engine.grade_upload(unpack_path(folder, question_names(plan)), previous=previous)

    with Engine(plan) as engine:
        yield grade


def pages(result):
    """Return the file of each page, by question."""
    answers = {p["name"]: p["answer"] or {} for p in result["problems"] if p["kind"] == "written"}
    return {name: [page["file"] for page in one["pages"]] for name, one in answers.items() if "pages" in one}


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("Q1.JPG", ["q1"]),
        ("q 01 (2).jpg", ["q1"]),
        ("kingada_LATE_41_9021_q1-3.jpg", ["q1"]),
        ("hw1Q1.pdf", ["q1"]),
        ("q1_2.png", ["q1_2"]),
        ("q12.png", ["q12"]),
        ("q1-2.png", ["q1_2", "q1"]),
        ("q10.png", []),
        ("seq1.png", []),
        ("q1 and q12.pdf", ["q1", "q12"]),
        ("Q1 - Q12.pdf", ["q1", "q1_2", "q12"]),
        ("myBowDerivation2.heic", ["bow_derivation"]),
        ("work.zip/BOW-derivation/IMG_1.heic", ["bow_derivation"]),
        ("IMG_2041.HEIC", []),
    ],
)
def test_a_name_says_which_questions_a_file_answers(path, named):
    assert paper_files.questions_named(path, ["q1", "q1_2", "q12", "bow_derivation"]) == named


def test_every_kind_of_file_is_upright_and_in_order(grade):
    files = {
        "Proof.JPG": PHOTO,
        "proof (2).heic": scans.photograph(kind="HEIF"),
        "proof-3.webp": scans.photograph(kind="WEBP"),
        "proof_4.jpg": scans.photograph(kind="PNG"),
        "PROOF 10.pdf": scans.scanned(1),
    }
    result = grade(files)
    assert pages(result) == {"proof": list(files)} and not result.get("flags")
    images = [base64.b64decode(result["images"][page["image"]]) for page in result["paper"]]
    assert all(scans.is_upright(image) and b"THE-OWNER" not in image for image in images)
    again = grade(files, previous=result)
    assert again["problems"][-1] == result["problems"][-1] and not again["images"]


def test_files_whose_names_say_nothing_serve_the_questions_with_no_other_answer(grade):
    files = {"IMG_2041.jpg": PHOTO, "scan.pdf": scans.typeset("First", "2. Deriving the estimate")}
    result = grade(files)
    assert pages(result) == {"proof": ["IMG_2041.jpg", "scan.pdf", "scan.pdf"]}
    assert [page["starts"] for page in result["paper"]] == [[], [], ["proof"]]
    assert "IMG_2041.jpg" in result["notes"][0]


@pytest.mark.parametrize(
    ("typed", "files"),
    [
        ("See the attached photo.", ["IMG_1.jpg"]),
        ("As ![this](IMG_1.jpg) shows", ["IMG_1.jpg"]),
        ("No.", None),
    ],
)
def test_pages_go_with_a_typed_answer_that_points_to_them(grade, typed, files):
    result = grade({"IMG_1.jpg": PHOTO}, f"{TYPED}\nproof = {typed!r}\n")
    assert pages(result).get("proof") == files and result["problems"][-1]["answer"]["text"] == typed
    assert len(result["paper"]) == 1


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"why_so.pdf": scans.scanned(1)}, RIGHT),
        ({"why_so-1.jpg": PHOTO, "why_so-2.png": scans.photograph(kind="PNG")}, TYPED),
        ({"why_so/IMG_1.jpg": PHOTO}, None),
        ({"IMG_1.jpg": PHOTO}, f"{RIGHT}\nwhy_so = '![](IMG_1.jpg)'\n"),
        ({"why_so.docx": b"PK"}, TYPED),
    ],
)
def test_a_blank_question_waits_for_a_marker_while_another_has_pages(grade, files, code):
    result = grade(files, code)
    proof = result["problems"][-1]
    assert proof["outcome"] == "unmarked" and pages(result)["proof"] == list(files)
    assert "proof" in not_written(result["problems"]) and not_passing([proof])


def test_the_codes_own_pictures_are_no_answers(grade):
    code = f'{TYPED}\ndef show():\n    plt.savefig("loss.png")\n    return load("cats/1.jpg")\n'
    result = grade({"loss.png": PHOTO, "cats/1.jpg": PHOTO, "cats/2.jpg": PHOTO}, code)
    assert "paper" not in result and result["problems"][-1]["outcome"] == "not_attempted"


def test_a_print_of_the_notebook_is_no_answer_unless_it_adds_something(grade):
    prose = "Here the mean and the variance are estimated from data, and each function takes some numbers."
    cells = [{"cell_type": "markdown", "source": prose}, {"cell_type": "code", "source": TYPED}]
    notebook = {"ps1.ipynb": json.dumps({"nbformat": 4, "metadata": {}, "cells": cells})}
    printed = f"{prose} {TYPED}"
    assert pages(grade(notebook | {"ps1.pdf": scans.typeset(printed)}, None)) == {}
    for more in (
        scans.typeset(printed, stroke=True),
        scans.typeset(printed, "Set the gradient equal to zero"),
    ):
        assert list(pages(grade(notebook | {"ps1.pdf": more}, None))) == ["proof"]


def huge_picture():
    saved = io.BytesIO()
    Image.new("1", (9000, 9000)).save(saved, "PNG")
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "fault"),
    [
        ("proof.jpg", lambda: PHOTO[: len(PHOTO) // 2], "damaged"),
        ("proof.heic", lambda: scans.photograph(kind="HEIF")[:-200], "damaged"),
        ("proof.pdf", lambda: b"", "damaged"),
        ("scan.pdf", lambda: scans.scanned()[:900], "damaged"),
        ("proof.pdf", lambda: scans.LOCKED, "locked"),
        ("proof.pdf", lambda: scans.empty_pages(500), "too_long"),
        ("proof.png", huge_picture, "too_large"),
        ("proof.pdf", lambda: bytes(paper_files.MAX_FILE_BYTES + 1), "unread"),
        ("proof.docx", lambda: b"PK", "other_kind"),
        ("Homework 1.docx", lambda: b"PK", "other_kind"),
        ("answers.md", lambda: b"It follows.", "other_kind"),
    ],
)
def test_a_faulty_file_costs_only_its_question_and_is_never_a_silent_zero(grade, name, make, fault):
    result = grade({name: make(), "why_so.jpg": PHOTO})
    why_so, proof = result["problems"][-2:]
    (page,) = proof["answer"]["pages"]
    assert (page["fault"], proof["outcome"], result["score"]) == (fault, "unmarked", 8)
    assert name in page["message"] and page["message"] in result["notes"]
    assert holding_kinds(result) == ["unread_file"] and "image" in why_so["answer"]["pages"][0]


def test_a_pdf_is_preferred_to_its_source_and_needs_no_ending(grade):
    result = grade({"answers.docx": b"PK", "answers": scans.scanned(1), "README.md": b"Hello"})
    assert pages(result) == {"proof": ["answers.pdf"]} and not result.get("flags")


def test_a_file_that_is_slow_to_draw_costs_only_its_question(grade, monkeypatch):
    monkeypatch.setattr(drawing, "LIMITS", replace(drawing.LIMITS, cpu_seconds=1))
    result = grade({"proof.pdf": scans.slow_to_draw(), "why_so.jpg": PHOTO})
    assert [page.get("fault") for page in result["paper"]] == ["too_slow", None]
    assert holding_kinds(result) == ["unread_file"] and result["score"] == 8


def test_paper_with_no_code_is_marked_and_flagged(grade):
    result = grade({"proof.jpg": PHOTO}, None)
    assert pages(result)["proof"] == ["proof.jpg"] and holding_kinds(result) == ["no_work"]


def test_without_the_extra_the_machine_is_blamed(tmp_path, monkeypatch):
    from grader.sandbox.host import backends

    hide = "import sys; sys.modules['pypdfium2'] = sys.modules['pillow_heif'] = None\n"
    monkeypatch.setattr(backends, "_BOOT", hide + backends._BOOT)
    plan = build_plan(Course(Desk(tmp_path).root).assignment("ps1"))
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        files = {
            "why-1.jpg": PHOTO,
            "why-2.pdf": scans.scanned(),
            "why-3.heic": scans.photograph(kind="HEIF"),
        }
        for name, content in (files | {"ps1.py": RIGHT}).items():
            archive.writestr(name, content)
    with Engine(plan) as engine:
        result = engine.grade_upload(unpack_path(tmp_path / "work.zip", question_names(plan)))
    assert [page.get("fault") for page in result["paper"]] == [None, "no_extra", "no_extra"]
    assert set(holding_kinds(result)) == {"machine"} and result["status"] == "awaiting_marks"
