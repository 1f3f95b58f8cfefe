"""Finds the time limit on top-level statements, where some are meant to be slow, such as a grid search.

The reference is timed where the grading is done, so that no plan or hand-out holds a time.
"""

import contextlib
from dataclasses import replace

from grader.engine.plan import Plan
from grader.sandbox.host.backends import Backend
from grader.sandbox.host.session import Session

TIMES_THE_REFERENCE = 10
MOST_SECONDS = 600


def statement_seconds(plan: Plan, backend: Backend) -> float:
    """Return the limit on one statement, or 0 if it is the usual one. A hand-out has no reference, and allows the most."""
    slow = [problem.name for problem in plan.problems if problem.details.get("slow")]
    if not slow:
        return 0
    if not plan.reference:
        return MOST_SECONDS
    spec = replace(plan.loader_spec(backend.modules), forbidden=[], statement_seconds=MOST_SECONDS)
    with contextlib.closing(Session(backend, spec, plan.reference, only=slow)) as session:
        session.open()
        seconds = session.cpu_time()
    if session.stuck or session.did_not_load:  # No student may lose by a fault of the reference.
        return MOST_SECONDS
    return min(max(round(TIMES_THE_REFERENCE * seconds), 1), MOST_SECONDS)
