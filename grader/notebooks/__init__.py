"""Handles imported assignments: nbgrader's or Otter's notebooks, which run from the top with tests among their cells.

The core reaches this package only through `form.py` and `authoring/form.py`.

    importers   `grader import`: from nbgrader's or Otter's files to an assignment
    authoring   from that assignment to a plan, a hand-out and a verdict of `verify`
    grading     the judge's side of running the tests
    guest       the sandbox's side
"""
