"""A student's commands, run in the unpacked zip."""

import json
import sys
import venv
import zipfile

import pytest

from grader.author.release.handout import write_handout
from grader.engine.receipt import as_attribute
from grader.errors import UsageError
from grader.simulation.maker import answer_in_notebook, answer_in_script, code_in_notebook
from grader.student.handout import Handout

CENTRE = "import numpy as np\ndef centre(x):\n    return x - np.mean(x)\n"
SPREAD = "def spread(x):\n    return np.mean(centre(x) ** 2)\n"
REST = "class Tally:\n    n = 0\n    def add(self):\n        self.n += 1\n        return self.n\nBEST = 42\n"


def edit(path, change):
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")


def packed(folder):
    with zipfile.ZipFile(folder / f"{folder.name}-submission.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.install
def test_ps1_in_an_empty_environment_on_an_old_console(course, unpacked, run, tmp_path):
    ps1 = course.assignment("ps1")
    folder = unpacked(ps1)
    venv.create(tmp_path / "empty")
    python = tmp_path / "empty" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    status, said = run(folder, "pip", "--python", python, "install", "--no-compile", "-r", "requirements.txt")
    assert status == 0, said
    console = {"python": python, "PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0"}

    status, said = run(folder, "grader", "check", **console)
    assert (status, said.count("not written yet")) == (1, 26)
    assert "The points come from hidden cases" in said

    script = (ps1.folder / "reference.py").read_text(encoding="utf-8")
    for question in ps1.questions:
        script = answer_in_script(script, question.name, "Parce que θ.")
    (folder / "ps1.py").write_text(script, encoding="utf-8")
    assert run(folder, "grader", "check", **console)[0] == 0
    assert "26 passed" in run(folder, "pytest", **console)[1]
    assert run(folder, "grader", "submit", **console)[0] == 0
    assert list(packed(folder)) == ["ps1.py", "ps1.receipt"]
    assert packed(folder)["ps1.py"] == (folder / "ps1.py").read_bytes()

    edit(folder / "ps1.py", lambda script: script + "\ndef entropy(p):\n    raise ValueError('θ\\x1b[2J')\n")
    status, said = run(folder, "grader", "check", "entropy", **console)
    assert status == 1
    assert "ValueError: ?" in said
    assert "\x1b" not in said


def test_a_failure_shows_the_input_both_answers_and_the_hint(folder, run):
    (folder / "toy.py").write_text(CENTRE + "def spread(x):\n    return np.var(x, ddof=1)\n")
    status, said = run(folder, "grader", "check", "spread")
    assert status == 1
    assert "Input x = [1, 2, 6] Yours 7 Expected 4.66667" in said
    assert "Hint You divide by N - 1." in said
    assert "centre" not in said
    status, said = run(folder, "pytest", "-k", "spread or centre")
    assert "You divide by N - 1." in said
    assert "1 failed, 1 passed" in said


def test_a_slip_in_an_earlier_problem_is_pointed_to(folder, run):
    (folder / "toy.py").write_text(CENTRE.replace("mean", "median") + SPREAD)
    said = run(folder, "grader", "check", "spread")[1]
    assert "It calls centre, which fails" in said


def test_a_wrong_call_gets_one_sentence(folder, run):
    status, said = run(folder, "grader", "check", "sprad")
    assert status == 2 and "Did you mean spread?" in said
    handout = Handout(folder)
    with pytest.raises(UsageError, match="write --file toy.py"):
        handout.named(["toy.py"])
    for name in ("absent.py", "grader"):
        with pytest.raises(UsageError, match=f"{name} is not a file"):
            handout.work(folder / name)


def test_a_damaged_or_newer_hand_out_is_named(folder):
    edit(folder / "public_cases.json", lambda text: text[:100])
    with pytest.raises(UsageError, match="public_cases.json is missing or damaged"):
        Handout(folder).work()
    edit(folder / "handout.json", lambda text: text.replace('"format": 1', '"format": 2'))
    with pytest.raises(UsageError, match="made by a newer grader"):
        Handout(folder)


def test_the_installed_grader_checks_inside_a_course(toy, run, monkeypatch):
    write_handout(toy)
    (toy.handout / "toy (1).py").write_text(CENTRE)
    assert 'add --file "toy (1).py"' in run(toy.handout, "grader", "check")[1]
    assert run(toy.course.root, "grader", "check", "centre", "--file", toy.handout / "toy (1).py")[0] == 0
    monkeypatch.chdir(toy.course.root)
    with pytest.raises(UsageError, match="is not a hand-out"):
        Handout.find()


def test_submit_packs_unfinished_work_with_the_checksum_of_the_feedback(toy_engine, folder, run):
    work = "import mine, given\ndef centre(x):\n    return x - mine.mean(x)\ndef spread(x):\n    return 0\n"
    edit(folder / "toy.ipynb", lambda notebook: code_in_notebook(notebook, work))
    edit(folder / "toy.ipynb", lambda notebook: answer_in_notebook(notebook, "why_centre", "![](scan.png)"))
    (folder / "mine.py").write_text("from deeper import mean\n")
    (folder / "deeper.py").write_text("from numpy import mean\n")
    (folder / "scratch.py").write_text(CENTRE + SPREAD + REST)
    status, said = run(folder, "grader", "submit")
    assert (status, sorted(packed(folder))) == (0, ["deeper.py", "mine.py", "toy.ipynb", "toy.receipt"])
    assert "Failing: spread. Blank: Tally, BEST." in said
    assert "why_centre links to scan.png" in said
    result = toy_engine.grade(packed(folder))
    assert result["score"] == 1
    assert f"The checksum of toy.ipynb is {result['checksum']}" in said


def test_submit_warns_of_what_only_the_kernel_had(folder, run):
    work = CENTRE.replace("np.mean", "deleted") + "def spread(x):\n    return 0\n"
    notebook = json.loads(code_in_notebook((folder / "toy.ipynb").read_text(encoding="utf-8"), work))
    (cell,) = (cell for cell in notebook["cells"] if cell["id"] == "check-spread")
    passed = {"format": 1, "versions": {}, "problems": {"spread": {"passed": ["example_1"], "code": None}}}
    box = f"<div {as_attribute(json.dumps(passed))}></div>"
    cell["outputs"] = [{"output_type": "display_data", "data": {"text/html": [box]}}]
    (folder / "toy.ipynb").write_text(json.dumps(notebook))
    said = run(folder, "grader", "submit")[1]
    assert "centre uses a name that the saved file does not define" in said
    assert "spread passed in the running notebook, but fails from the saved file" in said


def test_submit_packs_even_a_damaged_file_and_says_so(folder, run):
    edit(folder / "toy.ipynb", lambda notebook: notebook[:500])
    status, said = run(folder, "grader", "submit")
    assert (status, list(packed(folder))) == (1, ["toy.ipynb"])
    assert "cut short" in said
