"""Exports what authors, students and scripts use. Names are imported on first use, to keep the command quick."""

import importlib

TYPE_CHECKING = False  # `typing` imports much, and a student's files may still hide any of it
if TYPE_CHECKING:
    from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Problem": "grader.author.problem",
    "Variable": "grader.author.variables",
    "Choice": "grader.author.variables",
    "Program": "grader.author.program",
    "Trained": "grader.author.trained",
    "Tests": "grader.notebooks.authoring.tests",
    "Verdict": "grader.judge.base",
    "Close": "grader.judge.close",
    "Part": "grader.judge.close",
    "Identity": "grader.judge.close",
    "UpToSign": "grader.judge.close",
    "AnyOrder": "grader.judge.close",
    "TiesInAnyOrder": "grader.judge.ties",
    "Output": "grader.judge.printed",
    "Plot": "grader.judge.plot",
    "Repeated": "grader.judge.repeated",
    "Gradients": "grader.judge.gradients",
    "Reparameterized": "grader.judge.gradients",
    "Estimate": "grader.judge.estimates",
    "Normal": "grader.judge.samplers",
    "Continuous": "grader.judge.samplers",
    "Categorical": "grader.judge.samplers",
    "MarkovChain": "grader.judge.samplers",
    "check": "grader.student.live",
    "submit": "grader.student.live",
    "grade_files": "grader.grading.api",
    "read_grades": "grader.grading.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
