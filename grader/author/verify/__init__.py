"""Holds the proofs that `grader verify` makes. `grader.verify` is the way in, and `run.py` runs them in order."""
