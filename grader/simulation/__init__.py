"""Makes up a class of students, or a whole term, for a dry run of the grader.

`maker.py` writes one student's work from the assignment's own right answers and declared mistakes.
`cohort.py` uses it for one assignment, and `term.py` for several. Only `cli` imports this package.
"""
