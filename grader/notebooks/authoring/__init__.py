"""Assignments that keep their own notebooks, with tests at places in them. `grader import` writes such ones."""
