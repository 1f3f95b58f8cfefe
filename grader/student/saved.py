"""The notebook that a kernel belongs to. A kernel is sent code alone, and never sees a written answer."""

import json
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.core.terminal import count
from grader.errors import UsageError
from grader.loader.cells import Unreadable, read_cells
from grader.student.handout import Handout, read_work

COLAB_SECONDS = 60


@dataclass
class SavedNotebook:
    path: Path
    content: bytes
    state: str  # which version of it this is


def in_colab() -> bool:
    return "google.colab" in sys.modules


def find_notebook(handout: Handout, namespace: dict[str, Any]) -> SavedNotebook:
    """Colab gives the page as it stands. Elsewhere there is only the file, as it was last saved."""
    if in_colab():
        return SavedNotebook(Path.cwd() / f"{handout.name}.ipynb", _from_colab(), "as it is on your screen")
    # VS Code and Jupyter name it, but neither follows a renaming.
    named = [namespace.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]
    paths = [Path(name) for name in named if name and name.endswith(".ipynb") and Path(name).is_file()]
    paths = paths or sorted({*Path.cwd().glob("*.ipynb"), *handout.folder.glob("*.ipynb")})
    if not paths:
        raise UsageError(f"No saved notebook is in {Path.cwd()}. Save this one there.")
    history = {cell.strip() for cell in namespace.get("_ih", [])}
    return saved_notebook(max(paths, key=lambda path: (_cells_run(path, history), path.stat().st_mtime)))


def saved_notebook(path: Path) -> SavedNotebook:
    content, seconds = read_work(path), max(int(time.time() - path.stat().st_mtime), 0)
    age = count(seconds, "second") if seconds < 120 else count(seconds // 60, "minute")
    return SavedNotebook(path.resolve(), content, f"as it was saved {age} ago")


def _cells_run(path: Path, history: set[str]) -> int:
    try:
        return len(history & {cell.text.strip() for cell in read_cells(read_work(path))})
    except (Unreadable, UsageError, OSError):
        return -1


def _from_colab() -> bytes:
    try:
        from google.colab import _message  # Not documented, but it is the only way.

        return json.dumps(_message.blocking_request("get_ipynb", timeout_sec=COLAB_SECONDS)["ipynb"]).encode()
    except Exception:
        raise UsageError(
            "Colab did not hand over the notebook. Choose File > Download > Download .ipynb, and upload that."
        ) from None
