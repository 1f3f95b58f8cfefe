"""Keeps each module of an earlier release importable where it was."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# A package stands for its modules too. The longest match holds.
MOVED = {
    **{name: f"core.{name}" for name in ("errors", "result", "settings", "terminal", "wire")},
    **{name: f"author.{name}" for name in ("release", "scaffold", "verify")},
    **{f"sandbox.{n}": f"sandbox.host.{n}" for n in ("backends", "calls", "doctor", "process", "session")},
    **{
        f"sandbox.{n}": f"sandbox.guest.{n}"
        for n in ("canary", "child", "confine", "linux", "runner", "values", "warm")
    },
    "engine.attempt": "engine.problem_run",
    "engine.findings": "engine.dependencies",
    "engine.grading": "engine.engine",
    "exports": "platforms.exports",
    "intake": "platforms",
    "intake.gradescope": "platforms.known.gradescope",
    "intake.platforms": "platforms.naming",
    "loader": "sandbox.loader",
    "loader.inert": "sandbox.loader.noop_modules",
    "loader.survey": "sandbox.loader.analysis",
    "plan": "engine.plan",
    "review": "marking",
    "review.follower": "marking.refresher",
    "run": "grading",
    "run.dispute": "grading.show",
    "run.grading": "grading.run",
    "run.moves": "gradebook.score_changes",
    "spelling": "core.parsing",
}


def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
    """This module is itself the finder and the loader."""
    for old in sorted(MOVED, key=len, reverse=True) if name.startswith("grader.") else ():
        if f"{name}.".startswith(f"grader.{old}."):
            new = name.replace(f"grader.{old}", f"grader.{MOVED[old]}", 1)
            return ModuleSpec(name, sys.modules[__name__], loader_state=new)  # type: ignore[arg-type]
    return None


def create_module(spec: ModuleSpec) -> None:
    return None


def exec_module(module: ModuleType) -> None:
    assert module.__spec__
    sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
