"""What a release writes, what it keeps out, and what it refuses to overwrite."""

import re
import zipfile
from pathlib import Path

import nbformat
import pytest

from grader.author.planning import build_plan
from grader.author.release.handout import (
    check_destinations,
    handout_files,
    stale_files,
    student_zip,
    write_handout,
)
from grader.author.release.leaks import require_no_leak
from grader.author.release.notebook import stub_script
from grader.errors import AuthorError, UsageError


def cells(files):
    notebook = nbformat.reads(files["toy.ipynb"].decode(), as_version=4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells]


def test_stubs_keep_the_specification_and_nothing_else(toy):
    script = stub_script(toy)
    for kept in ("SCALE = 2", "Vector = np.ndarray", "    x: Vector,\n) -> float:", "dividing by N"):
        assert kept in script
    for dropped in ("staff_tools", "_SECRET", "broadcasting", "_start", "np.sum"):
        assert dropped not in script
    stubs = {}
    exec(script, stubs)
    assert stubs["BEST"] is ...
    assert stubs["Tally"].add.__doc__ == "The number of calls so far."
    with pytest.raises(NotImplementedError, match="spread is not written yet"):
        stubs["spread"]([1])


def test_the_script_alone_tells_a_variables_task_and_what_is_forbidden(toy):
    prose = "## One\n\n### `BEST` The best\n\nSet it to the best size.\n\n## Demos\n\nLook.\n\n## Two\n"
    (toy.folder / "handout.md").write_text(prose)
    script = stub_script(toy)
    assert "# Set it to the best size.\nBEST = ..." in script and "may not use scipy." in script
    assert re.findall(r"# ---- (\w+)", script) == ["One", "Two"]


def test_without_prose_the_notebook_has_every_problem_and_its_check(toy):
    files = handout_files(toy)
    checks = [cell for cell in cells(files) if cell.startswith("check(")]
    assert checks == ['check("centre")', 'check("spread")', 'check("Tally")', 'check("BEST")', "check()"]
    assert not {"notes.md", "demos.py"} & files.keys()


def test_the_documented_prose_places_problems_and_cells(toy):
    page = (Path(__file__).parents[2] / "docs/authors/release.md").read_text(encoding="utf-8")
    (toy.folder / "handout.md").write_text(re.search(r"````markdown\n(.*?)````", page, re.DOTALL)[1])
    files = handout_files(toy)
    starts = ["## Part 1", "### The variance (`spread`, 2 points)", "def spread", 'check("spread")']
    starts += ["### See it", "def see_", "### Written question", "**Your answer**", "def centre"]
    found = [next(i for i, cell in enumerate(cells(files)) if cell.startswith(start)) for start in starts]
    assert found == sorted(found)
    assert b"Use numpy alone" in files["README.md"]
    assert b"def see_" in files["demos.py"]
    assert b"def see_" not in files["notes.md"]


@pytest.mark.parametrize(
    ("prose", "message"),
    [
        (b"Hello.\n\n### `sprad`", "line 3: sprad is not a problem"),
        (b"### `spread`\n### `spread`", "line 2: .* two headings"),
        (b"### `why_centre`\nThink.", "taken for the student's answer"),
    ],
)
def test_faulty_prose_is_named(toy, prose, message):
    (toy.folder / "handout.md").write_bytes(prose)
    with pytest.raises(UsageError, match=message):
        handout_files(toy)


def test_prose_gives_the_same_handout_however_it_is_saved(toy):
    def handout(encoding):
        (toy.folder / "handout.md").write_bytes("A “café”.\r\n\r\n### `spread`\r\nDo it.".encode(encoding))
        return {name: content for name, content in handout_files(toy).items() if name.endswith(".ipynb")}

    assert handout("utf-8") == handout("utf-8-sig") == handout("utf-16") == handout("cp1252") != {}


def test_a_second_release_changes_nothing(toy):
    assert stale_files(toy) == sorted(handout_files(toy))
    write_handout(toy)
    script = toy.handout / "toy.py"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    assert write_handout(toy) == []


def test_a_release_follows_the_solutions(toy):
    prose = toy.folder / "handout.md"
    prose.write_text("## Part one")
    write_handout(toy)
    (toy.handout / "mine.txt").write_text("Not generated.")
    prose.unlink()
    assert "Removed notes.md" in write_handout(toy)
    assert "Part one" not in (toy.handout / "toy.py").read_text()
    assert (toy.handout / "mine.txt").exists()


def test_edits_stop_a_release_and_force_keeps_them(toy, run):
    write_handout(toy)
    (toy.handout / "toy.py").write_text("my work")
    status, said = run(toy.course.root, "grader", "release", "toy")
    assert (status, (toy.handout / "toy.py").read_text()) == (2, "my work")
    assert "would overwrite, in toy.py" in said
    status, said = run(toy.folder.anchor, "grader", "release", "toy", "--force", "--course", toy.course.root)
    assert (status, stale_files(toy)) == (0, [])
    assert "Kept the edited toy.py as toy.py.edited-1" in said
    assert (toy.handout / "toy.py.edited-1").read_text() == "my work"


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("variance=np.sum(square(centre(x)))/len(x)\n\treturn variance", "the code of spread"),
        ("a-secret-seed", "the seed"),
        (
            "spread is measured about the mean,\nand would otherwise grow when the data are",
            "the model answer",
        ),
        ("return dict(x=rng.normal(loc=3, scale=7, size=9) + rng.uniform(size=9))", "the code of many"),
    ],
)
@pytest.mark.parametrize("file", ["handout.md", "given.py"])
def test_a_leak_fails_the_build(toy, file, text, what):
    (toy.folder / file).write_text(f"'''\n{text}\n'''")
    with pytest.raises(AuthorError, match=f"would give away {what}"):
        write_handout(toy)
    assert not toy.handout.exists()


def test_a_plan_with_hidden_cases_fails_the_build(toy):
    with pytest.raises(AuthorError, match="hidden cases"):
        require_no_leak(toy, {"public_cases.json": build_plan(toy).to_json().encode()})


def test_the_zip_is_scanned_too(toy, tmp_path):
    (toy.course.root / "datasets").mkdir()
    (toy.course.root / "datasets" / "notes.txt").write_text("Made with a-secret-seed.")
    toy.settings.datasets = ["notes.txt"]
    with pytest.raises(AuthorError, match="datasets/notes.txt would give away the seed"):
        student_zip(toy, handout_files(toy), tmp_path / "toy.zip")
    toy.settings.datasets = ["../solutions"]
    with pytest.raises(UsageError, match="not in datasets/"):
        student_zip(toy, handout_files(toy), tmp_path / "toy.zip")
    assert not (tmp_path / "toy.zip").exists()


def test_the_zip_holds_no_staff_tools_and_is_repeatable(toy, tmp_path):
    for name in ("a.zip", "b.zip"):
        student_zip(toy, handout_files(toy), tmp_path / name)
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        names = archive.namelist()
    assert "toy/grader/student/live.py" in names
    assert not [name for name in names if re.search("author|release|gradebook|batch|staff|reference", name)]


def test_harmful_destinations_are_refused(toy, tmp_path):
    for paths, message in [
        ((toy.folder / "reference.py", None), "is not a zip"),
        ((tmp_path / "a.zip", tmp_path / "a.zip"), "named for both"),
        ((None, toy.handout / "autograder.zip"), "among the hand-outs"),
    ]:
        with pytest.raises(UsageError, match=message):
            check_destinations(toy, *paths)
