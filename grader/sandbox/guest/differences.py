"""Notices when the sandbox has treated student code otherwise than the student's own machine may have."""

import numbers
import socket
import sys
import traceback

from grader.core.result import Difference

_noticed: list[Difference] = []


def watch_libraries() -> None:
    """Notice an assignment such as `table[a][b] += 1`, which pandas 2 carries out and pandas 3 ignores."""
    pandas = sys.modules.get("pandas")
    if not pandas or int(pandas.__version__.partition(".")[0]) < 3:
        return

    # Python makes a warning's object before it looks at the filters, so this works though warnings are off.
    def notice(warning: Warning, *arguments: object) -> None:
        Warning.__init__(warning, *arguments)
        _noticed[:] = ["chained_assignment"]

    pandas.errors.ChainedAssignmentError.__init__ = notice


def take_difference(error: BaseException | None) -> Difference | None:
    """Return the difference that the code has met since the last call of this. `error` is what it raised."""
    if _was_refused(error):
        _noticed[:] = ["not_permitted"]
    elif isinstance(error, KeyError) and _took_position_for_label(error):
        _noticed[:] = ["position_as_label"]
    return _noticed.pop() if _noticed else None


def _took_position_for_label(error: KeyError) -> bool:
    """Return whether the error comes of `series[0]`, where pandas 2 would have given the value at that position."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if (frame.f_globals.get("__name__"), frame.f_code.co_name) == ("pandas.core.series", "__getitem__"):
            series, key = frame.f_locals["self"], frame.f_locals["key"]
            is_position = isinstance(key, numbers.Integral) and -len(series) <= int(key) < len(series)
            return is_position and series.index.inferred_type in ("string", "datetime64", "date", "period")
    return False


def _was_refused(error: BaseException | None) -> bool:
    """Return whether the error, or one that led to it, is the sandbox refusing a file, a program or the network."""
    for _ in range(20):  # a chain of causes can be a circle
        if error is None:
            break
        if isinstance(error, socket.gaierror) or (isinstance(error, PermissionError) and error.errno):
            return True
        error = error.__cause__ or error.__context__
    return False
