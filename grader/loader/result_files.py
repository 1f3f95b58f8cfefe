"""Finds the files of trained results, such as predictions or weights, among a student's files."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from grader.loader.project import has_name_of

_COPY_NUMBER = re.compile(r"[(-](\d{1,4})\)?\.")  # "(1)" or "-3", which is added to a name that is taken
_OLD_FOLDER = re.compile(r"(^|/)(old|backup|datasets|\.[^/]*)/", re.IGNORECASE)
_FOR_ANOTHER_USE = re.compile(r"(?<![a-z])(sample|example|train|val|dev)", re.IGNORECASE)


def find_result_files(name: str, paths: Collection[str], wanted: Collection[str]) -> list[str]:
    """Return the paths that may be the student's file `name`, with the likeliest first. `wanted` has all such names."""
    stem, suffix = PurePosixPath(name).stem, PurePosixPath(name).suffix.lower()
    others = {other.lower() for other in wanted} - {name.lower()}
    # np.save and Windows may add the ending a second time.
    names = {path: PurePosixPath(path).name.lower().replace(suffix * 2, suffix) for path in paths}
    names = {path: own for path, own in names.items() if own.endswith(suffix) and own not in others}
    found = [path for path, own in names.items() if has_name_of(own.removesuffix(suffix), stem)]
    found = found or [path for path in names if _has_more_words(path, name, others)]
    return sorted(found, key=lambda path: _unlikeliness(path, name))


def _has_more_words(path: str, name: str, others: Collection[str]) -> bool:
    """Return whether a file is named as `ada_predictions.csv` is, and is not plainly something else."""
    own, stem = PurePosixPath(path).name.lower(), PurePosixPath(name).stem.lower()
    if _OLD_FOLDER.search(path) or _FOR_ANOTHER_USE.search(own.replace(stem, "")):
        return False
    if any(PurePosixPath(other).stem in own for other in others if stem in other):
        return False
    return bool(re.search(rf"(?<![a-z]){re.escape(stem)}(?![a-z\d])", PurePosixPath(own).stem))


def _unlikeliness(path: str, name: str) -> tuple[object, ...]:
    """Return a sort key. The exact name comes first, since the student's check reads that, and then the latest copy."""
    own = PurePosixPath(path).name
    copy = max(map(int, _COPY_NUMBER.findall(own)), default=0)
    return bool(_OLD_FOLDER.search(path)), own != name, path.count("/"), -copy, path


def handed_in(wanted: Collection[str], paths: Collection[str]) -> set[str]:
    """Return those of the `wanted` names for which there is a file."""
    return {name for name in wanted if find_result_files(name, paths, wanted)}
