"""Holds the proofs that `grader verify` makes. `grader.verify` is the way in, and `author/native.py` runs them in order."""
