"""Runs an imported assignment's notebook and the code of its tests, inside the sandbox."""
