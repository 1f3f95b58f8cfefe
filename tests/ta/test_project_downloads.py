"""A project's files, as platforms deliver them and as the commands treat them."""

import shutil

import pytest
import workshop
from classroom import write, zipped
from crossing.routes import command

from grader import read_grades
from grader.author.course import Course
from grader.author.release.handout import write_handout
from grader.grading.run import Options, grade_class
from grader.platforms.download import open_download
from grader.student.handout import Handout
from grader.student.submission import submit
from grader.verify import verify

EXAMPLE = workshop.files_in("authors/projects.md")
TREE = {path.removeprefix("reference/"): text for path, text in EXAMPLE.items() if "reference/" in path}
WORK = {path: TREE[path] for path in ("nets/layers.py", "nets/model.py", "q1.py", "q2.py")}
WRITTEN = """\
questions:
  - {name: why, title: Why, points: 1, question: 'Why a ReLU?', model_answer: It is not linear., rubric: []}
"""
PATHS = ["nets/layers.py", "q1/main.py", "q2/main.py"]


@pytest.fixture(scope="module")
def nets(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    settings = EXAMPLE["assignment.yaml"].replace("points: 10", "points: 11")
    text = "### `q1.main`: Predict\n\nUse the network.\n"
    files = EXAMPLE | {"assignment.yaml": settings, "written.yaml": WRITTEN, "handout.md": text}
    write(root / "solutions/nets", files)
    return Course(root).assignment("nets")


def attempts_in(folder, names):
    write(folder, dict.fromkeys(names, "x = 1\n"))
    with open_download(folder, "nets", project=PATHS) as download:
        return sorted((one.senders[0].sender_id, len(one.entries)) for one in download.attempts)


@pytest.mark.parametrize(
    "pattern",
    [
        "{who}_{file}.py",
        "{file}-{who}.py",
        "{who}/{file}.py",
        "{who}_{id}_{id}{number}_{file}.py",
        "{who}_{id}_assignsubmission_file_{file}.py",
        "Nets_{who}_attempt_2026-02-03-10-04-00_{file}.py",
        "{id}-77120 - {who} - Feb 3, 2026 1004 AM - {file}.py",
    ],
)
def test_loose_files_of_one_student_are_one_attempt(tmp_path, pattern):
    second = "main" if pattern.startswith("{file}") else "main-1"
    names = [
        pattern.format(who=who, id=id, number=number, file=file)
        for who, id in (("ada", 4417), ("bo", 5120))
        for number, file in enumerate(["layers", "main", second])
    ]
    assert [count for _, count in attempts_in(tmp_path, names)] == [len(set(names)) // 2] * 2


def test_each_folder_may_send_canvas_its_own_init_file(tmp_path):
    first = ["layers", "__init__", "main", "__init__-1", "main-1", "__init__-2"]
    names = [f"ada_4417_{9000 + number}_{file}.py" for number, file in enumerate(first)]
    assert attempts_in(tmp_path, names) == [("4417", 6)]
    later = ["ada_4417_9500___init__-3.py", "ada_4417_9501_layers-1.py"]
    assert attempts_in(tmp_path, later) == [("4417", 2), ("4417", 6)]


def test_one_students_tree_is_not_a_class(tmp_path):
    assert attempts_in(tmp_path / "one", [*PATHS, "helpers.py"]) == [("nets", 4)]
    strayed = ["layers.py", "ada/nets/layers.py", "bo/nets/layers.py"]
    assert attempts_in(tmp_path / "class", strayed) == [("ada", 1), ("bo", 1), ("layers", 1)]


def test_a_file_that_was_uploaded_by_itself_earlier_is_flagged(nets, tmp_path):
    name = "Nets_ada_attempt_2026-02-03-10-0{}-00_{}".format
    write(tmp_path / "in", {name(1, "q2.py"): WORK["q2.py"], name(2, "layers.py"): WORK["nets/layers.py"]})
    grade_class(nets, tmp_path / "in", tmp_path / "out", Options(jobs=1))
    (grade,) = read_grades(tmp_path / "out")
    assert any("q2.py is in another attempt" in flag for flag in grade["flags"])


def test_a_student_checks_a_file_and_hands_in_the_tree(nets, tmp_path):
    write_handout(nets)
    handout = Handout(shutil.copytree(nets.handout, tmp_path / "nets"))
    layers = WORK["nets/layers.py"].replace("np.maximum(x, 0)", "clip(x)") + "from .mine import clip\n"
    answers = (handout.folder / "written_answers.py").read_text() + '\nwhy = "It bends."\n'
    own = {"nets/mine.py": "def clip(x):\n    return x * (x > 0)\n", "written_answers.py": answers}
    write(handout.folder, WORK | own | {"nets/layers.py": layers, "unused.py": ""})
    assert handout.named(["nets/layers.py", "main"]) == ["affine", "relu", "q1.main", "q2.main"]
    assert "Use the network." in (handout.folder / "notes.md").read_text()

    submitted = submit(handout, handout.work())
    grade_class(nets, submitted.archive, tmp_path / "out", Options(jobs=1))
    (grade,) = read_grades(tmp_path / "out")
    assert [p["outcome"] for p in grade["problems"]] == ["passed"] * 5 + ["unmarked"]
    assert grade["checksum"] == submitted.result["checksum"]


def test_a_made_up_class_is_graded_and_compared(nets, tmp_path):
    command(nets.course, "simulate", "nets", "--students", "8", "--out", tmp_path / "in")
    shutil.rmtree(tmp_path / "in/5-looping")
    write(tmp_path / "in", {"9-right.zip": zipped(TREE)})
    grade_class(nets, tmp_path / "in", tmp_path / "out", Options(jobs=1))
    for grade in read_grades(tmp_path / "out"):
        kind = grade["student"].partition("-")[2]
        passed = sum(p["outcome"] == "passed" for p in grade["problems"])
        assert passed in {"right": [5], "blank": [0], "unreadable": [0]}.get(kind, [1, 2, 3, 4]), kind
    command(nets.course, "similar", tmp_path / "out")


def test_verify_lays_each_alternative_over_the_reference(tmp_path):
    files = EXAMPLE | {
        "alternatives/naive/nets/model.py": WORK["nets/model.py"].replace("(x, self.w)", "(x, 1 * self.w)"),
        "alternatives/wrong/q2.py": WORK["q2.py"].replace("axis=1", "axis=0"),
        # An answer may write into a folder of the tree.
        "reference/output/.gitkeep": "",
        "checks.py": EXAMPLE["checks.py"].replace("pred.txt", "output/pred.txt"),
    }
    write(tmp_path / "solutions/nets", files)
    faults = verify(Course(tmp_path).assignment("nets"), seeds=1).all_findings()
    assert {(fault.problem, fault.kind) for fault in faults if fault.is_fault} == {
        ("q2.main", "right_answer_fails")
    }
    assert not list(tmp_path.rglob("pred.txt"))
