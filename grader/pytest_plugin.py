"""Makes `pytest` run `grader verify` in any course. pytest loads this in every run, a hand-out's too."""

from pathlib import Path

import pytest


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if file_path.name == "assignment.yaml" and file_path.parents[1].name == "solutions":
        from grader.pytest_collection import AssignmentFile

        return AssignmentFile.from_parent(parent, path=file_path)
    return None
