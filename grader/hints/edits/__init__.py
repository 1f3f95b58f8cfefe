"""Proposes small edits to a student's code. `search` lists them in order, and runs them."""
