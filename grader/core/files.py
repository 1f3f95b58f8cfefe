"""Tells which files are code and which are clutter, and writes files."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CODE = re.compile(r"\.(py|ipynb)(\.(txt|json))*$", re.IGNORECASE)
MAYBE_CODE = re.compile(r"(\.(txt|json)|(^|/)[^./]+|\.(py|ipynb)(\W[^/]*)?)$", re.IGNORECASE)
"""Code, and the names under which it is handed in by mistake."""
RESULT_FILE = re.compile(r"\.(csv|npy|npz|pt|pth)$", re.IGNORECASE)  # may hold predictions or weights
RECEIPT_SUFFIX = ".receipt"
# Among an upload's files, work on paper is in this folder. No student's file is, since a dot marks clutter.
PAPER_FOLDER = ".paper/"
CHOICE_SUFFIX = ".page-choice"  # of the file in which the site keeps which pages answer which question
CHECKPOINTS = ".ipynb_checkpoints"  # the folder of Jupyter's automatic copies
_CLUTTER = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def is_clutter(name: str) -> bool:
    """Return whether a file or folder of this name was made by a tool, and not by the student."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def clutter_in(path: str) -> set[str]:
    """Return the parts of a path that are clutter."""
    return set(filter(is_clutter, path.split("/")))


def is_checkpoint(path: str) -> bool:
    return f"{CHECKPOINTS}/" in path


def is_page_choice(path: str) -> bool:
    return path.startswith(PAPER_FOLDER) and path.endswith(CHOICE_SUFFIX)


@contextmanager
def atomic_write(path: Path, partial_name: str = "") -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(partial_name or f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
