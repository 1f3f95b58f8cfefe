"""Serves the pages on which staff mark written answers and override scores.

They are a Flask blueprint. `grader review` serves it on a laptop, and the course site registers it too.
"""
