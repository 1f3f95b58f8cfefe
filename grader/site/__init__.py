"""Runs the course site, for handing in, marking together and handing back.

`web` has its pages, and `tables` its part of the term's store. The web process only stores an upload. `checker`
then runs its public check, and `grading_worker` takes it into the gradebook and grades it, each in a process of
its own.
"""
