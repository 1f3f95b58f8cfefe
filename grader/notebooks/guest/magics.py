"""Runs the magics that a test or an answer can depend on: `%%capture`, `%run`, `%timeit`, `%env` and `%cd`."""

import ast
import itertools
import os
import re
import shlex
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from grader.loader.noop_modules import Inert

_MAGIC = re.compile(r"\s*(?P<target>\w+ *= *)?%(?P<name>%capture|run|timeit|env|set_env|cd)\b *(?P<line>.*)")
_TIMEIT_OPTIONS = re.compile(r"(?:(?:-[qoct]*[nrp] *\d+|-[qoct]+) +)*")
_VARIABLE = re.compile(r"(\w+)(?: *= *| +)(.*)")
_DEFAULT_RUNS = 7  # as in IPython


def as_python(line: str) -> ast.stmt | None:
    """Return the call that runs a line of magic, or None if the line is not one of these magics."""
    magic = _MAGIC.match(line)
    if magic is None:
        return None
    call = f"get_ipython().run_line_magic({magic['name'].lstrip('%')!r}, {magic['line'].strip()!r})"
    return ast.parse((magic["target"] or "") + call).body[0]


class InteractiveShell(Inert):
    """What `get_ipython()` returns. All but these magics does nothing."""

    def __init__(self, capture: Callable[[str], None]) -> None:
        super().__init__("")
        self._capture = capture

    def run_line_magic(self, name: str, line: str = "") -> object:
        caller = sys._getframe(1)
        if name == "timeit":
            return _time(line, {**caller.f_globals, **caller.f_locals})
        if name == "run":
            _run_script(line, caller.f_globals)
        if name == "capture":
            self._capture(line)
        if name in ("env", "set_env") and (variable := _VARIABLE.match(line)):
            os.environ[variable[1]] = variable[2]
        folder = line.removeprefix("-q ").strip(" \"'")
        if name == "cd" and os.path.isdir(folder):
            os.chdir(folder)
        return None


def _run_script(line: str, names: dict[str, Any]) -> None:
    """Run a script as the main program, and keep what it defines. With `-i`, it also sees the notebook's names."""
    words = shlex.split(line, comments=True)
    options = list(itertools.takewhile(lambda word: word.startswith("-"), words))
    script, *arguments = words[len(options) :]
    if script.endswith(".ipynb") or "-m" in options:  # these are skipped, like other magics
        return
    path = Path(script if os.path.isfile(script) else f"{script}.py").absolute()
    own_names = names if "-i" in options else {"__name__": "__main__", "__file__": str(path)}
    usual_arguments, sys.argv = sys.argv, [script, *arguments]
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), own_names)
    except SystemExit as stop:
        if stop.code and "-e" not in options:
            raise
    finally:
        sys.argv = usual_arguments
        sys.path.remove(str(path.parent))
    names.update({name: value for name, value in own_names.items() if not name.startswith("__")})


def _time(line: str, names: dict[str, Any]) -> SimpleNamespace | None:
    """Run the statement of a `%timeit`. It runs only once, unless the option `-o` asks for the times."""
    statement = _TIMEIT_OPTIONS.sub("", line, count=1)
    options = line.removesuffix(statement)
    timer = timeit.Timer(statement, globals=names)
    if "o" not in options:
        timer.timeit(1)
        return None
    counts = {letter: int(count) for letter, count in re.findall(r"([nr]) *(\d+)", options)}
    loops, runs = counts.get("n", 1), counts.get("r", _DEFAULT_RUNS)
    all_runs = timer.repeat(runs, loops)
    timings = [seconds / loops for seconds in all_runs]
    return SimpleNamespace(
        loops=loops,
        repeat=runs,
        all_runs=all_runs,
        timings=timings,
        best=min(timings),
        worst=max(timings),
        average=statistics.fmean(timings),
        stdev=statistics.pstdev(timings),
    )
