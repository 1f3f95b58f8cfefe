"""Prints the CPU seconds of running scripts and calling their functions on a plan's cases, with no judging."""

import copy
import inspect
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from grader.engine.plan import Plan
from grader.sandbox.guest.runner import revive

plan_file, cases, *scripts = sys.argv[1:]
plan = Plan.loads(Path(plan_file).read_bytes())
calls = [
    (problem.name, case.is_property, trial.arguments)
    for problem in plan.problems
    for case in problem.cases
    if case.public or cases == "all"
    for trial in case.trials
    for _ in trial.runs
]
sys.path.append(".")
np.seterr(all="ignore")
seconds, completed = 0.0, 0
for script in scripts:
    answers: dict[str, Any] = {}
    started = time.process_time()
    exec(Path(script).read_text("utf-8"), answers)
    seconds += time.process_time() - started
    for name, is_property, stored in calls:
        arguments = {key: revive(copy.deepcopy(value)) for key, value in stored.items()}
        function, values = answers[name], list(arguments.values())
        if is_property:
            function = arguments["check"]
            values = [(answers | arguments)[key] for key in inspect.signature(function).parameters]
        started = time.process_time()
        with suppress(Exception):  # Some answers are wrong.
            function(*values)
            completed += 1
        seconds += time.process_time() - started
if completed < 0.8 * len(calls) * len(scripts):
    sys.exit(f"Only {completed} calls of {len(calls) * len(scripts)} ran to their end.")
print(seconds)
