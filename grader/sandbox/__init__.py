"""Runs student code in a confined process, which is given arguments and gives back plain data.

`host` is the judge's side, `guest` the confined side, and `protocol.py` what passes between them.
"""
