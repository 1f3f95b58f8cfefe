"""Tests an assignment: that its checks separate right answers from wrong ones, and by how much."""

from grader.author.course import Assignment, form_of
from grader.author.verify.report import ProblemReport, Report

__all__ = ["ProblemReport", "Report", "verify"]

SEEDS = 3


def verify(assignment: Assignment, seeds: int = SEEDS) -> Report:
    """Return what `grader verify` finds in an assignment, over that many sets of hidden inputs."""
    return form_of(assignment).verify(seeds)
