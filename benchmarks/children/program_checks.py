"""The cases of the four programs, for pytest, for check50, and as a script that runs them with no grader at all."""

import contextlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

CASES = json.loads(Path(os.environ["CASES"]).read_text())


def is_right(case, output):
    """Every prompt in the class is one word and a question mark."""
    return re.sub(r"\w+\? ", "", output).rstrip() == case["printed"].rstrip()


def with_subprocess(case):
    command = [sys.executable, case["file"], *case["args"]]
    done = subprocess.run(command, input=case["stdin"], capture_output=True, text=True, timeout=5)
    assert done.returncode == 0 and is_right(case, done.stdout)


def with_check50(case):
    import check50

    # Typing line by line would add a wait of 0.1 s for each prompt.
    Path("typed.txt").write_text(case["stdin"])
    run = check50.run(f"{shlex.join([sys.executable, case['file'], *case['args']])} < typed.txt")
    if not is_right(case, run.stdout()) or run.exitcode:
        raise check50.Failure("wrong output")


def directly(folder):
    """Return one student's score, from runs in this process, with no confinement and no report."""
    codes, score = {path.name: compile(path.read_text(), path, "exec") for path in folder.iterdir()}, 0
    for case in CASES:
        sys.stdin, sys.argv = io.StringIO(case["stdin"]), [case["file"], *case["args"]]
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(Exception):
            exec(codes[case["file"]], {"__name__": "__main__"})
            score += is_right(case, output.getvalue())
    return score


if __name__ == "__main__":
    started = time.process_time()
    scores = {folder.name: directly(folder) for folder in Path(sys.argv[1]).iterdir()}
    Path(os.environ["CASES"]).with_name("floor.json").write_text(
        json.dumps([time.process_time() - started, scores])
    )
