"""Checks what `grader verify` requires of a native assignment. `grader.verify` is the way in."""
