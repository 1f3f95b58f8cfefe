"""`check()` and `submit()` in a notebook that a student has made beside a project's files."""

import zipfile

import pytest
import workshop
from classroom import write
from kernels import execute, text

from grader.author.course import Course

EXAMPLE = workshop.files_in("authors/projects.md")
PATHS = ["nets/layers.py", "nets/model.py", "q1.py", "q2.py"]
LAYERS = EXAMPLE["reference/nets/layers.py"]


def saving(content):
    return f"with open('nets/layers.py', 'w') as file:\n    file.write({content!r})\n"


@pytest.mark.usefixtures("kernel_environment")
def test_a_notebook_checks_and_packs_the_saved_files(unpacked, tmp_path):
    write(tmp_path / "course/solutions/nets", EXAMPLE)
    folder = unpacked(Course(tmp_path / "course").assignment("nets"))
    write(folder, {path: EXAMPLE[f"reference/{path}"] for path in PATHS[1:]})
    cells = [
        "from grader import check, submit\ncheck('affine')",
        saving(LAYERS.replace("return as_rows", "return -as_rows")) + "check('nets/layers.py')",
        # The kernel's own function of that name is not the answer.
        saving(LAYERS) + "def affine(x, w): return 0\ncheck()",
        "submit()",
    ]
    blank, wrong, right, submitted = map(text, execute(cells, folder))
    assert "not written yet" in blank
    assert "The sign is wrong." in wrong
    assert "5 of 5" in right and "5 of 5" in submitted
    with zipfile.ZipFile(folder / "nets-submission.zip") as archive:
        assert sorted(archive.namelist()) == ["nets.receipt", *PATHS]
        assert archive.read("nets/layers.py").decode() == LAYERS
