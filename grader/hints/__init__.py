"""Explains why an answer is wrong. `rules.RULES` lists every way of doing that, in the order in which they are tried.

Two things hold for every hint:

- It is true or absent. It states what was observed, and a cause only where the code or the evidence proves it.
- It never quotes a number or a text that the student's code chose, since that could carry a hidden input out.
"""
