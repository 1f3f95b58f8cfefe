"""Grades notebooks that are run from the top, with tests at places in them."""
