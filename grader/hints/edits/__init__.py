"""Finds a fault by making one small edit to the student's code, and running the edited code.

An edit is only a guess. Its hint is given once the edited code has been run and found right.
"""

from grader.hints.edits.proposals import propose
from grader.hints.edits.search import edit_that_fixes_it, harmful_epsilon

__all__ = ["edit_that_fixes_it", "harmful_epsilon", "propose"]
