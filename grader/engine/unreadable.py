"""Work that could not be read gets no score, and never a 0.

A cause is found where the bytes are opened: an archive's by `engine.unpack`, outside the sandbox, and a script's
or a notebook's by the loader, inside it. Only here does either become a result.
"""

from grader.core.result import Result, is_blank, ungraded
from grader.engine.plan import Plan


def unreadable(plan: Plan, cause: str, student: str = "") -> Result:
    return ungraded(plan.assignment, student, "unreadable", plan.max_score, cause)


def never_a_false_zero(plan: Plan, result: Result, unopened: list[str], student: str = "") -> Result:
    """Beside an untouched hand-out, a file that could not be opened is probably the work."""
    if unopened and result["score"] == 0 and is_blank(result):
        return unreadable(plan, "No work was found.", student)
    return result
