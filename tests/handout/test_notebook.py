"""The notebooks, run from top to bottom in a real kernel."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest
from kernels import cells_of, execute, text

from grader.author.planning import build_plan
from grader.author.release.notebook import stub_notebook
from grader.loader.cells import read_cells
from grader.loader.written import find_answers
from grader.simulation.maker import answer_in_notebook, code_in_notebook

# Colab is not at hand, so this plays its part: `upload` puts the chosen file in the working directory,
# and `blocking_request` gives the notebook that is on the page.
COLAB = """
import json, shutil, sys, types
choices = {choices!r}
files = types.SimpleNamespace(
    upload=lambda: shutil.copy(choices.pop(0), "."), download=lambda path: print("Downloading", path)
)
_message = types.SimpleNamespace(blocking_request=lambda request, timeout_sec: dict(ipynb=json.loads({page!r})))
sys.modules["google.colab"] = types.SimpleNamespace(files=files, _message=_message)
"""


pytestmark = pytest.mark.usefixtures("kernel_environment")


@pytest.mark.parametrize(("name", "problems", "pictures"), [("ps0", 13, 3), ("ps1", 26, 14), ("ps2", 12, 9)])
@pytest.mark.slow
def test_the_solved_notebook(course, unpacked, name, problems, pictures):
    assignment = course.assignment(name)
    folder = unpacked(assignment)
    blank = (folder / f"{name}.ipynb").read_text(encoding="utf-8")
    solved = code_in_notebook(blank, (assignment.folder / "reference.py").read_text(encoding="utf-8"))
    outputs = execute(cells_of(solved), folder)
    assert outputs[0] == []
    assert f"Problems that pass: {problems} of {problems}." in text(outputs[-1])
    assert sum("image/png" in output for cell in outputs for output in cell) == pictures
    for trouble in ("Nothing to show", "Do not trust", "This stopped", "Warning", "Problem "):
        assert trouble not in text(*outputs)


@pytest.mark.parametrize("name", ["ps0", "ps1"])
@pytest.mark.slow
def test_the_blank_notebook_and_then_nonsense(course, unpacked, name):
    folder = unpacked(course.assignment(name))
    cells = cells_of((folder / f"{name}.ipynb").read_text(encoding="utf-8"))
    demos = [cell.source for cell in cells if "\ndemo(" in cell.source]
    names = [cell.id.removeprefix("stub-") for cell in cells if cell.id.startswith("stub-")]
    nonsense = "\n".join(f"def {name}(*arguments): return 'nonsense'" for name in names)
    outputs = execute([*cells, nonsense, *demos], folder)
    blank, wrong = outputs[: -len(demos)], outputs[-len(demos) :]
    assert text(*blank).count("Nothing to show yet. Write ") == len(demos)
    assert text(*blank).count(": not written yet") == len(names)
    assert all("Do not trust what follows" in text(cell) for cell in wrong)
    assert "This stopped" in text(*wrong)


def test_colab_sets_up_from_the_zip_and_checks_live_functions(shared_toy, zipped, folder, tmp_path):
    blank = (folder / "toy.ipynb").read_text(encoding="utf-8")
    shutil.copy(zipped(shared_toy), tmp_path / "toy (1).zip")
    (tmp_path / "other.zip").write_text("Something else.")
    (tmp_path / "content").mkdir()
    set_up, _, _, imports, *_ = (cell.source for cell in cells_of(blank))
    page = code_in_notebook(blank, "def spread(x):\n    return np.var(x)\n")
    page = answer_in_notebook(page, "why_centre", "To <b>ignore</b> a shift.")
    steps = {
        "colab": COLAB.format(
            choices=[str(tmp_path / "other.zip"), str(tmp_path / "toy (1).zip")], page=page
        ),
        "wrong file": set_up,
        "right file": set_up,
        "again": set_up,
        "imports": f"{imports}\nimport given, grader\nprint(grader.__file__)",
        "wrong": "def spread(x):\n    print('<b>')\n    return np.var(x, ddof=1)\ncheck('spread')",
        "raises": "def spread(x):\n    y = x[9]\n    return y\ncheck(spread)",
        "loops": "def spread(x):\n    while True: pass\ncheck('spread')",
        "mended": "def spread(x):\n    return np.var(x)\ncheck('spread')",
        "misspelt": "check('sprad')",
        "all": "check()",
        "written": "check('why_centre')",
        "submit": "submit()",
    }
    shown = dict(zip(steps, execute(steps.values(), tmp_path / "content")))
    assert "That was not the hand-out's zip" in text(shown["wrong file"])
    assert text(shown["right file"]).endswith("Ready.")
    assert text(shown["again"]) == "Ready."
    assert "It did not finish within" in text(shown["loops"])
    assert text(shown["imports"]) == str(tmp_path / "content" / "toy" / "grader" / "__init__.py")
    assert "You divide by N - 1." in shown["wrong"][0]["text/html"]
    assert "&lt;b&gt;" in shown["wrong"][0]["text/html"]
    assert "in spread, at: y = x[9]" in text(shown["raises"])
    assert text(shown["mended"]) == "spread: passes 1 public case"
    assert "Did you mean spread?" in text(shown["misspelt"])
    assert "Problems that pass: 1 of 4. Not written yet: centre, Tally, BEST." in text(shown["all"])
    assert "why_centre: answered (4 words)" in text(shown["written"])
    assert "To &lt;b&gt;ignore" in shown["written"][0]["text/html"]
    archive = tmp_path / "content" / "toy" / "toy-submission.zip"
    assert "Problems that pass: 1 of 4. Written answers: 1 of 1." in text(shown["submit"])
    assert f"Downloading {archive}" in text(shown["submit"])
    with zipfile.ZipFile(archive) as packed:
        assert json.loads(packed.read("toy.ipynb")) == json.loads(page)


@pytest.mark.parametrize(
    ("packages", "ready"),
    [(["numpy>=1.26,<9", "pillow; python_version > '3'"], True), (["not a requirement"], False)],
)
def test_colab_installs_packages_as_they_are_written(shared_toy, tmp_path, monkeypatch, packages, ready):
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # both are installed, so pip needs no network
    plan = build_plan(shared_toy, public_only=True)
    plan.packages = packages
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "handout.json").touch()
    cell = COLAB.format(choices=[], page="") + cells_of(stub_notebook(shared_toy, plan))[0].source
    done = subprocess.run(
        [sys.executable, "-c", cell], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert ("Ready." in done.stdout, "could not be installed" in done.stdout) == (ready, not ready)


def test_a_notebook_from_its_checks_to_the_flags(toy_engine, folder, tmp_path):
    (tmp_path / "elsewhere.txt").write_text("42")
    (folder / "random.py").touch()
    work = (
        f"def centre(x):\n    open({str(tmp_path / 'elsewhere.txt')!r}).close()\n    return x - np.mean(x)\n"
        "import yaml\ndef spread(x):\n    yaml.safe_load('')\n    return deleted(x)\n"
    )
    saved = code_in_notebook((folder / "toy.ipynb").read_text(encoding="utf-8"), work)
    notebook = nbformat.reads(saved, as_version=4)
    (folder / "toy.ipynb").rename(folder / "my copy.ipynb")
    (folder / "my copy.ipynb").write_text(saved, encoding="utf-8")
    (folder / "newer.ipynb").write_text(nbformat.writes(nbformat.v4.new_notebook()))
    *outputs, written = execute(
        ["deleted = __import__('numpy').var", *notebook.cells, "check('why_centre')"], folder
    )
    assert text(*outputs).count("Your random.py") == 2  # at the first check, and with everything
    assert text(*outputs).count("spread: It imports yaml") == 2
    assert "why_centre: no answer was found in my copy.ipynb, as it was saved" in text(written)

    (folder / "my copy.ipynb").write_text(
        answer_in_notebook(nbformat.writes(notebook), "why_centre", "Shifts.")
    )
    steps = ["from grader import check, submit", "check('why_centre')", "BEST = 42", "submit()"]
    _, written, _, submitted = execute(steps, folder)
    assert "why_centre: answered (1 word), in my copy.ipynb" in text(written)
    said = text(submitted)
    assert "does not hold what you last ran for BEST" in said
    assert re.search("centre passed in the running notebook, .* a file that is outside its folder", said)
    assert re.search("spread passed in the running notebook, .* only the running kernel had", said)
    with zipfile.ZipFile(folder / "toy-submission.zip") as archive:
        flags = toy_engine.grade({name: archive.read(name) for name in archive.namelist()})["flags"]
    assert [flag.partition(":")[0] for flag in flags] == ["centre", "spread"]


def test_ps1_has_a_place_for_each_written_answer(course):
    ps1 = course.assignment("ps1")
    questions = [question.model_dump() for question in ps1.questions]
    notebook = stub_notebook(ps1)
    assert find_answers(read_cells(notebook.encode()), questions) == {}
    for question in ps1.questions:
        notebook = answer_in_notebook(notebook, question.name, question.model_answer)
    found = find_answers(read_cells(notebook.encode()), questions)
    assert {name: answer["text"] for name, answer in found.items()} == {
        q.name: q.model_answer for q in ps1.questions
    }


def test_the_demonstrations_run_on_the_script(course, unpacked, run):
    ps0 = course.assignment("ps0")
    folder = unpacked(ps0)
    assert "Nothing to show yet. Write pushforward" in run(folder, "demos")[1]
    (folder / "ps0.py").write_bytes((ps0.folder / "reference.py").read_bytes())
    status, said = run(folder, "demos", MPLBACKEND="agg")
    assert status == 0
    assert "strong letter 0.27 0.71 0.02" in said
    assert "This stopped" not in said
