"""Rewrites grades.csv and the feedback in the background, so that a marker does not wait for them."""

import sys
import threading
from pathlib import Path

from grader.errors import GraderError
from grader.gradebook import Gradebook
from grader.grading.outputs import refresh

PAUSE_SECONDS = 0.5  # A burst of keys then costs one rewrite.


class ReportRefresher:
    """A thread that runs for the length of a `with` block."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.error = ""  # why the files are behind the gradebook
        self._changed = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow_changes, daemon=True)

    def __enter__(self) -> "ReportRefresher":
        self._changed.set()  # An earlier server may have been killed before it caught up.
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._changed.set()
        self._thread.join()

    def notify(self) -> None:
        """Ask for the files to be rewritten soon."""
        self._changed.set()

    def refresh_all(self) -> None:
        """Rewrite the files now, class.html included."""
        with Gradebook(self.folder) as book:
            refresh(book)

    def _follow_changes(self) -> None:
        while not self._stopped.is_set():
            self._changed.wait()
            self._changed.clear()
            try:
                with Gradebook(self.folder) as book:
                    refresh(book, overview=False)
                self.error = ""
            except (GraderError, OSError) as error:
                if str(error) != self.error:
                    print(error, file=sys.stderr)
                self.error = str(error)
            self._stopped.wait(PAUSE_SECONDS)
