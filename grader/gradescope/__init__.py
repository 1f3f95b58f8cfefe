"""Grades on Gradescope. `package.py` builds the autograder's zip, and the other modules run inside Gradescope."""
