"""Lets an author's notebook run in Jupyter: it keeps the answers' names, and shows the verdict of `verify()`."""

import functools
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from grader.author.notebook.cells import read_notebook, role_of_code
from grader.errors import GraderError


class _Watcher:
    """Follows the cells that a kernel runs.

    As in the reader, the checks have names of their own: after `mean = Variable("mean")`, only they see the problem.
    """

    def __init__(self, shell: Any) -> None:
        self._names: dict[str, object] = shell.user_ns
        self._before = dict(self._names)
        self._problems: dict[str, object] = {}
        # When each cell was last run. For those that ran before now, that is not known more exactly.
        self.runs: dict[str, float] = dict.fromkeys(shell.history_manager.input_hist_raw, time.time())
        shell.events.register("pre_run_cell", self._start_cell)
        shell.events.register("post_run_cell", self._end_cell)

    def _start_cell(self, info: Any) -> None:
        self.runs[info.raw_cell] = time.time()
        self._before = dict(self._names)
        if role_of_code(_tidy(info.raw_cell)) == "checks":
            self._names.update(self._problems)

    def _end_cell(self, result: object) -> None:
        for name, value in self._before.items():
            if _is_problem(self._names.get(name)) and not _is_problem(value) and not name.startswith("_"):
                self._problems[name], self._names[name] = self._names[name], value
        self._before = {}


def _is_problem(value: object) -> bool:
    return any(kind.__module__ == "grader.author.problem" for kind in type(value).__mro__)


def _tidy(code: str) -> str:
    """Return a cell's code without empty lines, and without the mark that an editor sends with a cell of a .py file."""
    return "\n".join(line.rstrip() for line in code.splitlines() if not re.match(r"#\s*%%|\s*$", line))


@functools.cache
def watch() -> _Watcher | None:
    """Start to follow this process's kernel, if it has one."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return _Watcher(shell) if shell else None


def show_verdict(seeds: int) -> None:
    """Verify the saved notebook in the working directory, and print what `grader verify` prints."""
    folder = Path(getattr(sys.modules["__main__"], "__file__", "notebook")).absolute().parent
    paths = [path for suffix in ("ipynb", "py") if (path := folder / f"{folder.name}.{suffix}").is_file()]
    if not paths or folder.parent.name != "solutions":
        print(
            f"Not verified: this notebook must be saved as solutions/NAME/NAME.ipynb, and it runs in {folder}."
        )
        return
    saved_at = paths[0].stat().st_mtime
    if unsaved := _unsaved_cell(paths[0], saved_at):
        print(
            f"Not verified: the notebook is not saved. {paths[0].name} lacks this cell, which you have run:"
        )
        print("".join(f"\n    {line}" for line in unsaved.split("\n")[:3]))
        print("\nSave the notebook (Ctrl+S, or Cmd+S), and run verify() again.")
        return
    print(
        f"Verifying {paths[0].name} as it was saved at {time.strftime('%X', time.localtime(saved_at))}.\n",
        flush=True,
    )
    # It has a process of its own, so that nothing in the kernel can change the verdict.
    command = [sys.executable, "-m", "grader", "verify", folder.name, "--seeds", str(seeds)]
    done = subprocess.run(
        command, cwd=folder.parents[1], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    print(done.stdout.strip())


def _unsaved_cell(path: Path, saved_at: float) -> str | None:
    """Return the code of a cell that was run after the last save, and is not in the file."""
    try:
        saved = {_tidy(cell.text) for cell in read_notebook(path)}
    except GraderError:
        return None  # `grader verify` says what is wrong with the file.
    watcher = watch()
    for code, run_at in reversed(watcher.runs.items() if watcher else {}.items()):
        only_verifies = re.fullmatch(r"(#.*\n|(from|import) grader.*\n)*(grader\.)?verify\(.*\)", _tidy(code))
        if run_at > saved_at and _tidy(code) not in {"", *saved} and not only_verifies:
            return _tidy(code)
    return None
