"""Writes every input of PS3's plan, with its expected value and tolerance, into the folder given."""

import pickle
import sys
from pathlib import Path

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.core.values import live

cases: dict[str, list] = {}
for problem in build_plan(Course(Path(__file__).parents[2]).assignment("ps3")).problems:
    for case in (case for case in problem.cases if not case.is_property):
        for trial in case.trials:
            optimizer = trial.options.get("objects", {}).get("optimizer")
            settings = {k: v for k, v in optimizer["groups"][0].items() if k != "params"} if optimizer else {}
            tolerance = {name: getattr(case.judge, name, None) for name in ("rtol", "atol")}
            one = problem.name, live(trial.arguments), trial.expected, tolerance, settings
            name = f"{problem.name.partition('.')[0]}.{'public' if case.public else 'hidden'}"
            cases.setdefault(name, []).append(one)
for name, listed in cases.items():
    Path(sys.argv[1], f"{name}.pickle").write_bytes(pickle.dumps(listed))
