"""Finds the files of trained results, such as predictions or weights, among a student's files."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

# What a browser or a platform adds to a name that is taken: "(1)", " (2)" or "-3".
_COPY_NUMBER = r"(?: ?\((\d{1,4})\)|-(\d{1,4}))?"
_OLD_FOLDER = re.compile(r"(^|/)(old|backup|datasets|\.[^/]*)/", re.IGNORECASE)


def find_result_file(name: str, paths: Collection[str], wanted: Collection[str]) -> str | None:
    """Return the path of the student's file `name`, at any depth and in any case. `wanted` has all such names."""
    file = PurePosixPath(name)
    pattern = re.compile(re.escape(file.stem) + _COPY_NUMBER + re.escape(file.suffix), re.IGNORECASE)
    found = []
    for path in paths:
        own_name = PurePosixPath(path).name
        match = pattern.fullmatch(own_name)
        if match and (own_name == name or own_name not in wanted):
            copy = int(match[1] or match[2] or 0)
            # The exact name comes first, since the student's check reads that. Of the copies, the latest does.
            found.append((bool(_OLD_FOLDER.search(path)), own_name != name, path.count("/"), -copy, path))
    if not found:
        return None
    return min(found)[-1]
