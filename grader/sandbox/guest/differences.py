"""Notices when the sandbox has treated student code otherwise than the student's own machine may have."""

import socket
import sys
from typing import Any

from grader.core.result import Difference

_noticed: list[Difference] = []


def watch_libraries() -> None:
    """Notice an assignment such as `table[a][b] += 1`, which pandas 2 carries out and pandas 3 ignores."""
    pandas = sys.modules.get("pandas")
    if not pandas or int(pandas.__version__.partition(".")[0]) < 3:
        return

    # Python makes a warning's object before it looks at the filters, so this works though warnings are off.
    def notice(warning: Warning, *arguments: Any) -> None:
        Warning.__init__(warning, *arguments)
        _noticed[:] = ["chained_assignment"]

    pandas.errors.ChainedAssignmentError.__init__ = notice


def take_difference(error: BaseException | None) -> Difference | None:
    """Return the difference that the code has met since the last call of this. `error` is what it raised."""
    if _was_refused(error):
        _noticed[:] = ["not_permitted"]
    return _noticed.pop() if _noticed else None


def _was_refused(error: BaseException | None) -> bool:
    """Return whether the error, or one that led to it, is the sandbox refusing a file, a program or the network."""
    for _ in range(20):  # a chain of causes can be a circle
        if error is None:
            break
        if isinstance(error, socket.gaierror) or (isinstance(error, PermissionError) and error.errno):
            return True
        error = error.__cause__ or error.__context__
    return False
