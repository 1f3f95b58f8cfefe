"""Runs the `grader` command as `python -m grader`."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"This is Python {sys.version.split()[0]}, and the grader needs Python 3.10 or later.")
    # `python -m` searches the working directory first, where a student's random.py would hide Python's.
    if sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))
    try:
        from grader.cli import main
    except KeyboardInterrupt:
        sys.exit(130)
    main()
