"""Turns an assignment under `solutions/` into a plan, a test of that plan (`verify`) and a hand-out (`release`).

This is the only package that runs an author's checks.
"""
