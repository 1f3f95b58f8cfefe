"""Reads an assignment that is written as one notebook, and gives it to the rest of `author` as ordinary files."""
