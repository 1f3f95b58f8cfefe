"""Finds the notebook that a kernel belongs to. The kernel is sent only code, so it never sees a written answer."""

import json
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from grader.core.terminal import count
from grader.errors import UsageError
from grader.loader.cells import Unreadable, read_cells
from grader.loader.kinds import Namespace
from grader.student.handout import Handout, read_work

COLAB_SECONDS = 60


@dataclass
class SavedNotebook:
    """A notebook as it would be handed in."""

    path: Path
    content: bytes
    state: str  # which version of it this is, such as "as it was saved 5 seconds ago"


def in_colab() -> bool:
    """Return whether this code runs in Google Colab."""
    return "google.colab" in sys.modules


def find_notebook(handout: Handout, namespace: Namespace) -> SavedNotebook:
    """Return the running notebook: in Colab as it is on the screen, and elsewhere as it was last saved."""
    if in_colab():
        return SavedNotebook(Path.cwd() / f"{handout.name}.ipynb", _from_colab(), "as it is on your screen")
    paths = _named_by_the_editor(namespace) or sorted(
        {*Path.cwd().glob("*.ipynb"), *handout.folder.glob("*.ipynb")}
    )
    if not paths:
        raise UsageError(f"No saved notebook is in {Path.cwd()}. Save this one there.")
    # Among several, it is the one with the most cells that this kernel has run.
    history = {cell.strip() for cell in cells_run(namespace)}
    return saved_notebook(
        max(paths, key=lambda path: (_cells_in_common(path, history), path.stat().st_mtime))
    )


def saved_notebook(path: Path) -> SavedNotebook:
    """Read a notebook's file, and note how long ago it was saved."""
    content = read_work(path)
    seconds = max(int(time.time() - path.stat().st_mtime), 0)
    age = count(seconds, "second") if seconds < 120 else count(seconds // 60, "minute")
    return SavedNotebook(path.resolve(), content, f"as it was saved {age} ago")


def cells_run(namespace: Namespace) -> list[str]:
    """Return the code of every cell that this kernel has run, which IPython keeps in `_ih`."""
    return list(namespace.get("_ih", []))


def _named_by_the_editor(namespace: Namespace) -> list[Path]:
    """Return the notebook's path as VS Code or Jupyter gave it. Neither updates it when the file is renamed."""
    names = [namespace.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]
    return [Path(name) for name in names if name and name.endswith(".ipynb") and Path(name).is_file()]


def _cells_in_common(path: Path, history: set[str]) -> int:
    """Return how many of a notebook's cells are in the history, or -1 if the notebook cannot be read."""
    try:
        return len(history & {cell.text.strip() for cell in read_cells(read_work(path))})
    except (Unreadable, UsageError, OSError):
        return -1


def _from_colab() -> bytes:
    """Return the notebook that is open in Colab, as the bytes of its file."""
    try:
        from google.colab import _message  # Not documented, but it is the only way.

        return json.dumps(_message.blocking_request("get_ipynb", timeout_sec=COLAB_SECONDS)["ipynb"]).encode()
    except Exception:
        raise UsageError(
            "Colab did not give us the notebook. Choose File > Download > Download .ipynb, and upload that."
        ) from None
