"""Keeps gradebook.sqlite, the record of one assignment's grading, from which every other output is made.

Its SQL and its migrations are all here.
"""

from grader.gradebook.book import Gradebook

__all__ = ["Gradebook"]
