"""The folders in which an author's code runs."""

import os
from pathlib import Path

from grader.author.importing import Workspace, in_fresh_folder


def test_no_run_sees_what_an_earlier_one_did(tmp_path):
    (tmp_path / "datasets").mkdir()
    changes = [
        lambda: None,
        lambda: Path("kept.txt").write_text("1"),
        lambda: os.unlink("datasets"),
        lambda: (os.unlink("datasets"), os.mkdir("datasets")),
        lambda: None,
    ]
    with Workspace({tmp_path / "datasets"}).entered():
        for change in changes:
            with in_fresh_folder():
                assert [path.resolve() for path in Path().iterdir()] == [tmp_path.resolve() / "datasets"]
                change()
