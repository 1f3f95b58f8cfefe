"""Holds the words and the forms of numbers that the reports use, and finds a name that is typed on any keyboard."""

import re
import unicodedata
from functools import lru_cache

from grader.core.parsing import format_number
from grader.core.view import OUTCOMES
from grader.gradebook.types import Change, GradedProblem, ProblemOutcome

STATUSES = {
    "graded": "Graded",
    "awaiting_marks": "Awaiting marks",
    "missing": "Nothing handed in",
    "unreadable": "Could not be read",
    "withheld": "Grade withheld",
    "dropped": "Dropped",
    "excused": "Excused",
}

# A frame's lines are indented, and the error follows the last frame.
_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+")


# Letters that Unicode does not split into a plain letter and an accent, and the marks used as apostrophes.
# static/words.js searches with this table too.
PLAIN_LETTERS = {
    **dict(zip("łøđðħıŧ", "loddhit")),
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    **dict.fromkeys("'’‘ʼʻ`", ""),
}
_TO_PLAIN = str.maketrans(PLAIN_LETTERS)


@lru_cache(maxsize=1024)
def number(value: float) -> str:
    return format_number(value).replace("-", "−")


def signed(value: float) -> str:
    """Write a number with its sign, as in "+2" or "−1.5". Zero has none."""
    if value > 0:
        return f"+{number(value)}"
    return number(value)


def points(value: float) -> str:
    """Write a number of points with its noun, as in "1 point" or "2.5 points"."""
    if value == 1:
        return "1 point"
    return f"{number(value)} points"


def percent(part: int, whole: int) -> str:
    """Return a share in percent. It is 100% only for all, and 0% only for none."""
    if not whole:
        return "–"
    rounded = round(100 * part / whole)
    if 0 < part < whole:
        rounded = min(max(rounded, 1), 99)
    return f"{rounded}%"


def move(change: Change) -> str:
    """Return a change of score as "from 5 to 8"."""
    return f"from {_score(change['before'])} to {_score(change['after'])}"


def _score(score: float | None) -> str:
    return "no score" if score is None else number(score)


def error_first(fault: str) -> tuple[str, str]:
    """Split why a grade is withheld into the error itself and its traceback, which is empty if it has none."""
    tracebacks = list(_TRACEBACK.finditer(fault))
    if not tracebacks:
        return fault, ""
    start, end = tracebacks[0].start(), tracebacks[-1].end()
    return f"{fault[:start].strip()} {fault[end:].strip()}".strip(), fault[start:].rstrip()


def lost(problem: GradedProblem | ProblemOutcome) -> float:
    """Return the points that a problem lost."""
    return max(0, round(problem["max_score"] - problem["score"], 6))


def tone(problem: GradedProblem | ProblemOutcome) -> str:
    """Return a problem's colour, as a CSS class."""
    if problem["outcome"] == "unmarked":
        return "wait"
    if problem["score"] > 0:
        return "part" if lost(problem) else "good"
    return {"not_attempted": "idle", "passed": "good"}.get(problem["outcome"], "bad")


def verdict(problem: GradedProblem) -> str:
    """Return a problem's outcome in two or three words."""
    if "automatic_score" in problem:
        return "Set by staff"
    if problem.get("carried") and not lost(problem):
        return "Carried forward"
    if problem["outcome"] == "wrong" and problem["score"] > 0:
        return "Partly right"
    return OUTCOMES[problem["outcome"]]


def matches(query: str, text: str) -> bool:
    """Say whether each word of `query` is in `text`, in any order."""
    folded = " ".join(fold_words(text))
    return all(word in folded for word in fold_words(query))


def fold_words(text: str) -> list[str]:
    """Return the words of a text, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text).lower()
    if not letters.isascii():
        letters = "".join(letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    return re.findall(r"[^\W_]+", letters.translate(_TO_PLAIN))
