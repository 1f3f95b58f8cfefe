"""Holds what a student runs: `check` and `submit`, in a terminal or a notebook.

This package is copied into every hand-out, so it may import only what a hand-out's requirements.txt lists.
"""
