"""Runs the course site, for handing in, marking together and handing back.

`web` has its pages. The web process only stores an upload, in the term's store. A checker in `workers` then runs its
public check, and `grading_worker` takes it into the gradebook and grades it, each in a process of its own.
"""
