"""Brings an assignment from nbgrader or Otter: a reader for each gives a description, and one writer writes it."""
