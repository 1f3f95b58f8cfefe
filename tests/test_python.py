"""The Python API, and the names that the released manual promises."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from classroom import write
from workshop import files_in

import grader
from grader.core import layout
from grader.errors import UsageError
from grader.verify import verify

ROOT = Path(__file__).parents[1]
RELEASED = {
    "grader": (
        "Problem Variable Verdict Close Part Identity UpToSign "
        "AnyOrder Normal Continuous Categorical MarkovChain check"
    ),
    "grader.cli": "main",
    "grader.engine": "Engine",
    "grader.errors": "UsageError",
    "grader.gradebook": "Gradebook",
    "grader.judge.close": "Close IsSet",
    "grader.judge.samplers": "Normal",
    "grader.pytest_plugin": "pytest_collect_file",
    "grader.student.handout": "Handout",
    "grader.student.live": "check demo",
    "grader.student.text": "failure_for_pytest",
    "grader.verify": "verify Report ProblemReport",
}


def test_the_manuals_example(tmp_path, monkeypatch):
    page = ROOT / "docs/staff/results.md"
    for name in ("solutions", "datasets"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"^grader .*", page.read_text(), re.MULTILINE):
        subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True, capture_output=True)
    assert tuple(doctest.testfile(str(page), module_relative=False)) == (0, 5)


def test_a_damaged_archive_beside_the_untouched_handout_is_no_zero(tmp_path):
    for name in ("blank", "damaged"):
        (tmp_path / name).mkdir()
        shutil.copy(ROOT / "assignments/ps0/ps0.py", tmp_path / name)
    (tmp_path / "damaged/work.zip").write_bytes(b"PK\x03\x04 cut short")
    blank, damaged = grader.grade_files("ps0", [tmp_path / "blank", tmp_path / "damaged"], course=ROOT)
    assert (blank["status"], blank["score"]) == ("graded", 0)
    assert (damaged["status"], damaged["score"]) == ("unreadable", None)
    assert damaged["notes"][-1] == "work.zip was not read: it is damaged or incomplete."


@pytest.mark.parametrize(("given", "words"), [("a.py", "Give a list"), (["absent.py"], "does not exist")])
def test_a_wrong_call_says_what_to_mend(given, words):
    with pytest.raises(UsageError, match=words):
        grader.grade_files("ps0", given, course=ROOT)


def test_verify_takes_an_assignments_name(tmp_path, monkeypatch):
    write(tmp_path / "solutions/ps1", files_in("authors/files.md"))
    report = verify("ps1", seeds=1, course=tmp_path)
    assert (list(report.problems), report.all_faults()) == (["variance"], [])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="it has ps1"):
        verify("ps2")


def test_released_names_are_where_they_were():
    imports = "\n".join(
        f"from {module} import {', '.join(names.split())}" for module, names in RELEASED.items()
    )
    subprocess.run([sys.executable, "-c", imports], check=True)


def test_a_file_that_has_moved_away_from_the_layout_is_an_error():
    with pytest.raises(FileNotFoundError, match="wire.py"):
        layout.sources(("wire.py",))


def test_all_sql_is_in_the_gradebook_and_the_terms_store():
    sources = layout.sources(("**/*.py",))
    with_sql = {path for path, code in sources.items() if re.search(rb"db\.execute|sqlite3\.connect\(", code)}
    stores = ("grader/gradebook/", "grader/term/store.py", "grader/term/schema.py")
    stores += ("grader/site/tables.py", "grader/site/people.py", "grader/site/uploads.py")
    assert with_sql and [path for path in with_sql if not path.startswith(stores)] == []
