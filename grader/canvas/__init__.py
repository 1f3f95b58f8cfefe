"""Talks to Canvas's API, for `grader pull` and `grader push`."""
