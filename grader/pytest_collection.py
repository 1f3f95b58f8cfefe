"""Runs `grader verify` under pytest, as one test for each problem and one for the assignment as a whole."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

from grader.author.course import Assignment, Course, form_of
from grader.errors import GraderError, UsageError
from grader.sandbox.host.libraries import import_names
from grader.verify import verify

WHOLE = "assignment"


def _require_packages(assignment: Assignment) -> None:
    """Skip the assignment if a package is missing. In CI raise instead, so that nothing passes unverified."""
    try:
        import_names(assignment.settings.packages)
    except UsageError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{assignment.name} is not verified. {error}")


class AssignmentFile(pytest.File):
    """An assignment.yaml, which pytest collects as if it were a file of tests."""

    def collect(self) -> Iterator[pytest.Item]:
        """Yield a test for each problem, and one for the whole assignment. A fault becomes a CollectError."""
        try:
            self.assignment = Course(self.path.parents[2]).assignment(self.path.parent.name)
            _require_packages(self.assignment)
            names = form_of(self.assignment).problem_names()
        except GraderError as error:
            raise self.CollectError(str(error)) from None
        # The tests share one run of `verify`, so they must all go to the same worker.
        if self.config.pluginmanager.hasplugin("xdist"):
            self.add_marker(pytest.mark.xdist_group(self.assignment.name))
        self.test_names = [*names, WHOLE]
        for name in self.test_names:
            yield Verification.from_parent(self, name=name)

    @cached_property
    def faults(self) -> dict[str, list[str]]:
        """The faults that fail each test, by the test's name."""
        try:
            report = verify(self.assignment, reuse=False)
        except GraderError as error:
            return {name: [str(error)] for name in self.test_names}
        for warning in report.all_warnings():
            self.warn(pytest.PytestWarning(warning))
        return {WHOLE: report.faults} | {name: problem.faults for name, problem in report.problems.items()}


class Verification(pytest.Item):
    """The test of one problem, or of the assignment as a whole."""

    def runtest(self) -> None:
        assert isinstance(self.parent, AssignmentFile)
        if faults := self.parent.faults[self.name]:
            pytest.fail("\n".join(faults), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.parent.name}: {self.name}"
