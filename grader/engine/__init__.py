"""Grades a student's files against a plan, and returns a result.

The student's check, bulk grading, `verify` and Gradescope differ only in the plan.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.engine.engine import Engine

__all__ = ["Engine"]


def __getattr__(name: str) -> Any:
    """Import `Engine` on first use, so that a run with nothing to grade does not pay for it."""
    if name != "Engine":
        raise AttributeError(f"module 'grader.engine' has no attribute {name!r}")
    from grader.engine.engine import Engine

    return Engine
