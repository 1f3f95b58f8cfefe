"""`term.sqlite`: all that a term holds beyond its assignments' gradebooks."""

from grader.gradebook.term.store import TermStore

__all__ = ["TermStore"]
