"""Holds the plain data and small helpers that every package shares.

These are results and how they are shown, settings, limits, the wire format with its values, hashes and the names of
files. It imports no other package.
"""
