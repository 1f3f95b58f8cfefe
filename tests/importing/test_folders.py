"""nbgrader's folders are a download like any other."""

from datetime import datetime

import pytest
from importing.sources import write

from grader.errors import UsageError
from grader.notebooks.authoring.notebook import module_stubs
from grader.platforms.download import open_download


def attempts(folder, assignment="ps1"):
    with open_download(folder, assignment) as download:
        assert download.platform == "nbgrader"
        return sorted(
            (
                a.senders[0].sender_id,
                a.submitted and datetime.fromisoformat(a.submitted),
                sorted(a.entries)[0],
            )
            for a in download.attempts
        )


def utc(time):
    return datetime.fromisoformat(f"2026-02-03 {time}+00:00")


TREE = {
    "submitted/ada/ps1/a.ipynb": "{}",
    "submitted/ada/ps1/timestamp.txt": "2026-02-03 10:00:00.000000 America/Los_Angeles\n",
    "submitted/bo/ps1/a.ipynb": "{}",
    "submitted/bo/ps1/timestamp.txt": "2026-02-03 11:00:00",
    "submitted/cy/ps1/a.ipynb": "{}",
}
OTHERS = {
    f"submitted/{who}/ps2/{file}": "2026-03-01 10:00 UTC"
    for who in ("ada", "di")
    for file in ("0.ipynb", "timestamp.txt")
}
FOUND = [("ada", utc("18:00"), "a.ipynb"), ("bo", utc("11:00"), "a.ipynb"), ("cy", None, "a.ipynb")]


def test_the_submitted_tree(tmp_path):
    assert attempts(write(tmp_path, TREE) / "submitted", "another_name") == FOUND
    assert attempts(write(tmp_path, OTHERS) / "submitted") == attempts(tmp_path) == FOUND
    with pytest.raises(UsageError, match="hold ps1, ps2, and no ps3"):
        attempts(tmp_path, "ps3")


def test_a_class_of_one(tmp_path):
    assert (
        attempts(write(tmp_path, {name: text for name, text in TREE.items() if "ada" in name})) == FOUND[:1]
    )


def test_the_exchange(tmp_path):
    names = ["ada+ps1+2026-02-03 10:00:00.000000 UTC+aB3-x_9QzzA1", "ada+ps1+2026-02-03 12_30_00.000000 UTC"]
    names.append("bo+ps2+2026-02-03 10:00:00.000000 UTC")
    files = {
        f"inbound/{name}/{file}": "2020-01-01 00:00"
        for name in names
        for file in ("a.ipynb", "timestamp.txt")
    }
    assert attempts(write(tmp_path, files)) == [
        ("ada", utc("10:00"), "a.ipynb"),
        ("ada", utc("12:30"), "a.ipynb"),
    ]


def test_a_time_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"bo/ps1/timestamp.txt: 'soon' is not a date"):
        attempts(write(tmp_path, TREE | {"submitted/bo/ps1/timestamp.txt": "soon"}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_modules_solution_is_taken_out_however_it_is_saved(encoding):
    code = "def café():\r\n    ### BEGIN SOLUTION\r\n    return 4217\r\n    ### END SOLUTION\r\n"
    stub = module_stubs({"tools.py": code.encode(encoding)})["tools.py"]
    assert stub.startswith("def café():\n") and "4217" not in stub
