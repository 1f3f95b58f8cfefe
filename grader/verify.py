"""Tests an assignment: that its checks separate right answers from wrong ones, and by how much."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import overload

from grader.author.course import Assignment, Course, form_of
from grader.author.verify.report import Finding, ProblemReport, Report

__all__ = ["ProblemReport", "Report", "verify"]

SEEDS = 3


@overload
def verify(
    assignment: str | Assignment,
    seeds: int = SEEDS,
    *,
    reuse: bool = True,
    course: str | os.PathLike[str] | None = None,
) -> Report: ...
@overload
def verify(*, seeds: int = SEEDS) -> None: ...
def verify(
    assignment: str | Assignment | None = None,
    seeds: int = SEEDS,
    *,
    reuse: bool = True,
    course: str | os.PathLike[str] | None = None,
) -> Report | None:
    """Return what `grader verify` finds in an assignment, over that many sets of hidden inputs.

    A name is looked up in the folder `course`, or else in the nearest course at or above the working directory.
    Problems that have not changed since they were last proved are not proved again, unless `reuse` is false.
    Called with no assignment in an author's notebook, it prints the verdict on that notebook.
    """
    if assignment is None:
        from grader.author.notebook.kernel import show_verdict

        show_verdict(seeds)
        return None
    if isinstance(assignment, str):
        assignment = Course.find(Path(course) if course else None).assignment(assignment)
    with assignment.errors_in_own_terms():
        report = form_of(assignment).verify(seeds, reuse)
    for findings in (report.findings, *(problem.findings for problem in report.problems.values())):
        findings[:] = [_in_own_terms(found, assignment) for found in findings]
    return report


def _in_own_terms(found: Finding, assignment: Assignment) -> Finding:
    """Return a finding with its places as the author knows them. A problem's fault also gets the cell to edit."""
    text = assignment.in_own_terms(found.text)
    if found.is_fault and found.problem and (place := assignment.place_of(found.problem)):
        text += f" See {place}."
    return replace(found, text=text)


class _CallableModule(ModuleType):
    """Makes `verify()` work after `from grader import verify`, which gives this module and not its function."""

    __call__ = staticmethod(verify)


sys.modules[__name__].__class__ = _CallableModule
