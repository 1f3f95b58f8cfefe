"""Runs an imported assignment's tests from the judge's side, each at its place in the notebook."""
