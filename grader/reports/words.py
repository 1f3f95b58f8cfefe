"""How reports put numbers and states."""

from functools import lru_cache

from grader.core.parsing import format_number
from grader.gradebook.types import Change, GradedProblem

OUTCOMES = {
    "passed": "Right",
    "wrong": "Wrong answer",
    "not_attempted": "Not attempted",
    "error": "Raised an error",
    "timeout": "Too slow",
    "out_of_memory": "Out of memory",
    "forbidden": "Not allowed",
    "unmarked": "Not marked yet",
    "marked": "Marked",
}
STATUSES = {
    "graded": "Graded",
    "awaiting_marks": "Awaiting marks",
    "missing": "Nothing handed in",
    "unreadable": "Could not be read",
    "withheld": "Grade withheld",
    "dropped": "Dropped",
    "excused": "Excused",
}


@lru_cache(maxsize=1024)
def number(value: float) -> str:
    return format_number(value).replace("-", "−")


def signed(value: float) -> str:
    return "+" * (value > 0) + number(value)


def points(value: float) -> str:
    return f"{number(value)} point{'' if value == 1 else 's'}"


def percent(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    if not whole:
        return "–"
    rounded = round(100 * part / whole)
    return f"{min(max(rounded, 1), 99) if 0 < part < whole else rounded}%"


def move(change: Change) -> str:
    before, after = (
        "no score" if score is None else number(score) for score in (change["before"], change["after"])
    )
    return f"from {before} to {after}"


def lost(problem: GradedProblem) -> float:
    return max(0, round(problem["max_score"] - problem["score"], 6))


def tone(problem: GradedProblem) -> str:
    """The problem's colour, as a CSS class."""
    if problem["outcome"] == "unmarked":
        return "wait"
    if problem["score"] > 0:
        return "part" if lost(problem) else "good"
    return {"not_attempted": "idle", "passed": "good"}.get(problem["outcome"], "bad")


def verdict(problem: GradedProblem) -> str:
    if "override" in problem:
        return "Set by staff"
    if problem.get("carried") and not lost(problem):
        return "Carried forward"
    if problem["outcome"] == "wrong" and problem["score"] > 0:
        return "Partly right"
    return OUTCOMES[problem["outcome"]]
