"""Tests an assignment: that its checks separate right answers from wrong ones, and by how much."""

from dataclasses import replace

from grader.author.course import Assignment, form_of
from grader.author.verify.report import ProblemReport, Report

__all__ = ["ProblemReport", "Report", "verify"]

SEEDS = 3


def verify(assignment: Assignment, seeds: int = SEEDS, *, reuse: bool = True) -> Report:
    """Return what `grader verify` finds in an assignment, over that many sets of hidden inputs.

    Problems that have not changed since they were last proved are not proved again, unless `reuse` is false.
    """
    with assignment.errors_in_own_terms():
        report = form_of(assignment).verify(seeds, reuse)
    for findings in (report.findings, *(problem.findings for problem in report.problems.values())):
        findings[:] = [replace(found, text=assignment.in_own_terms(found.text)) for found in findings]
    return report
