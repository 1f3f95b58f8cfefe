"""The autograder for Gradescope. `package.py` builds its zip, and the other modules run inside Gradescope."""
