"""Refuses a hand-out that holds the hidden labels of a trained result, or the author's own result.

It finds a copy of their values, in their order, in a column of a table or an array.
"""

from collections.abc import Iterator
from itertools import pairwise, zip_longest
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from grader.author.problem import Problem
from grader.author.trained import Trained
from grader.core.result import Files
from grader.errors import AuthorError
from grader.judge.result_forms import rows_in
from grader.judge.trained import parse_file

# How often the values must change from one row to the next, for a match not to be chance.
_CHANGES_IN_A_WHOLE_COLUMN = 5
_CHANGES_IN_A_PART = 30
_READ_AS = dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".data"], ".csv") | {".npy": ".npy", ".npz": ".npz"}


def require_hidden_labels(problems: list[Problem], handed_out: Files) -> None:
    """Raise AuthorError if one of the files that students get would earn them a trained result's points."""
    trained = [problem for problem in problems if isinstance(problem, Trained)]
    secrets = {}
    for problem in trained:
        secrets[f"the labels of {problem.result_file}"] = _plain(_last_column(problem.labels))
        if not problem.result_file.endswith(".npz"):
            own = list(_columns(problem.result_file, problem.own_result)) or [[]]
            secrets[f"your own {problem.result_file}"] = own[-1][1:]  # The first may be a heading.
    for path, content in handed_out.items():
        found = [f"your own {problem.result_file}" for problem in trained if content == problem.own_result]
        for column in _columns(path, content):
            found += [name for name, values in secrets.items() if _holds(column, values)]
        if found:
            raise AuthorError(
                f"The hand-out's {path} would give away {found[0]}. "
                "Keep that beside the checks, and take it out of what students get."
            )


def _last_column(labels: Any) -> list[object]:
    """Return the part of `labels` that is to be predicted: the last, as in (X, y). Students may have the others."""
    if isinstance(labels, dict):
        labels = tuple(labels.values())
    if isinstance(labels, tuple) and labels and not np.isscalar(labels[-1]):
        return _last_column(labels[-1])
    array = np.array(labels.tolist() if hasattr(labels, "tolist") else labels, object, ndmin=1)
    return list(array[:, -1] if array.ndim == 2 else array.ravel())


def _columns(path: str, content: bytes) -> Iterator[list[str]]:
    """Yield each column of a file that holds a table or arrays."""
    suffix = _READ_AS.get(PurePosixPath(path).suffix.lower())
    parsed: dict[str, Any] = parse_file(content, suffix) if suffix else {}
    rows = rows_in(parsed["cells"]) if "cells" in parsed else []
    yield from map(_plain, rows if len(rows) == 1 else zip_longest(*rows, fillvalue=""))
    value = parsed.get("value", {})
    for array in value.values() if isinstance(value, dict) else [value]:
        if array.ndim in (1, 2):
            yield from map(_plain, np.atleast_2d(array.T).tolist())


def _plain(values: Any) -> list[str]:
    """Return values as text, with each number written in one way."""
    texts = {}
    for value in set(map(str, values)):
        try:
            texts[value] = f"{float({'True': '1', 'False': '0'}.get(value, value)):.7g}"
        except ValueError:
            texts[value] = value
    return [texts[str(value)] for value in values]


def _holds(column: list[str], values: list[str]) -> bool:
    """Return whether the values are a run of the column, and too varied to be there by chance."""
    if len(column) < len(values) or "\0".join(["", *values, ""]) not in "\0".join(["", *column, ""]):
        return False
    are_ids = len(set(values)) == len(values) and not any("." in value for value in values)
    is_whole = len(column) - len(values) <= 2  # but for a heading
    changes = sum(value != following for value, following in pairwise(values))
    return not are_ids and changes >= (_CHANGES_IN_A_WHOLE_COLUMN if is_whole else _CHANGES_IN_A_PART)
