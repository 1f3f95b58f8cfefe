"""Finds pairs of submissions that a person should look at, for `grader similar`. It runs no student code.

submissions.py reads a class. flow.py and features.py cut each answer into pieces, scoring.py weighs the pieces
that two answers share, pairs.py ranks the pairs, and report.py writes the files. docs/staff/copying.md has the method.
"""
