"""Makes `pytest` run `grader verify` in any course. pytest loads this in every run, a hand-out's too."""

from pathlib import Path

import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    folder = file_path.parent
    if folder.parent.name != "solutions":
        return None
    # An assignment that is one notebook may have no settings yet.
    candidates = [folder / name for name in ("assignment.yaml", f"{folder.name}.ipynb", f"{folder.name}.py")]
    if file_path != next(filter(Path.is_file, candidates), None):
        return None
    from grader.pytest_collection import AssignmentFile

    return AssignmentFile.from_parent(parent, path=file_path)
